# shellcheck shell=sh
# SPDX-License-Identifier: GPL-2.0-or-later
# What ./Install does so that the agent counts with nothing configured. The RPM embeds it too.
# shellcheck disable=SC2154 # takeover.sh sets these.

modules=/etc/modules-load.d/pmdaperfevent.conf

# is_as_packaged FILE: it is just as PCP's package brought it.
is_as_packaged() {
    dpkg-query -W -f '${Conffiles}\n' pcp 2>/dev/null | grep -qxF " $1 $(md5sum <"$1" | cut -d ' ' -f 1)" ||
        rpm -q --dump pcp-pmda-perfevent 2>/dev/null | grep -q "^$1 [0-9]* [0-9]* $(sha256sum <"$1" | cut -d ' ' -f 1) "
}

# Sets $conf. The file of ids shows that this agent has run here before.
has_unused_configuration() {
    conf=$(readlink -m "$home/perfevent.conf")
    ! is_active && [ ! -e "$PCP_VAR_DIR/config/pmda/perfevent.ids" ] && [ -f "$conf" ] && is_as_packaged "$conf"
}

replace_unused_configuration() {
    has_unused_configuration || return 0
    cp -p "$conf" "$conf.pcp" && cp "$programs/perfevent.conf.example" "$conf.new" && chmod 644 "$conf.new" &&
        mv "$conf.new" "$conf" && echo "Replaced PCP's unused $conf with ours. PCP's is kept as $conf.pcp."
}

# The agent's own advice names the drivers that the files need.
load_drivers() {
    for driver in $("$PCP_BINADM_DIR/pcp-perfevent" check --json </dev/null 2>/dev/null |
        grep -o "modprobe [-a-z0-9_]*'" | sed "s/.* //; s/'//" | sort -u); do
        modprobe -q "$driver" 2>/dev/null || continue
        mkdir -p "${modules%/*}"
        grep -qsx -- "$driver" "$modules" || echo "$driver" >>"$modules"
        echo "Loaded the driver $driver. $modules loads it at boot."
    done
}
