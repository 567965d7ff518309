# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# For scenarios that in_namespaces runs: the system's own PCP, on overlays, with pmcd started.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
set -E

home=$(pcp_setting PCP_PMDAS_DIR)/perfevent
# shellcheck disable=SC2034 # For the scenarios.
pmcd_conf=$(pcp_setting PCP_PMCDCONF_PATH)
history=$(pcp_setting PCP_LOG_DIR)/perfevent/jobs.db

enter_overlays
install -d -o pcp -g pcp /run/pcp
# The kernel's modules are not ours to load.
rm -f /usr/sbin/modprobe /sbin/modprobe
printf '#!/bin/sh\necho "$*" >>/run/modprobe.log\n' | install -m 755 /dev/stdin /usr/sbin/modprobe
cp "$home/perfevent.conf" /run/perfevent.conf.before
printf '[perf]\ncs\n' >"$home/perfevent.conf"
"$(pcp_setting PCP_RC_DIR)/pmcd" start

is_ours() { [ "pmdaperfevent $(value perfevent.version)" = "$("$BUILD/pmdaperfevent" --version)" ]; }
is_stock() { value perfevent.version | grep -q '^1\.'; }
in_home() { (cd "$home" && "$@"); }

# A package's timer is wanted at boot, and its command makes the history.
timer_is_installed() {
    [ -f /usr/lib/systemd/system/timers.target.wants/perfevent-index.timer ]
    sh -c "$(sed -n 's/^ExecStart=//p' /usr/lib/systemd/system/perfevent-index.service)"
    [ -s "$history" ]
}
