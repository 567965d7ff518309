#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: scriptlets.sh DIR
# Writes the RPM's scripts that switch between PCP's own agent and this one. Each holds all of
# takeover.sh, since some run before our files have come or after they have gone.
# shellcheck disable=SC2016 # The variables are the scripts' own.
set -eu
dir=$1

# write NAME LINE...: rpmbuild expands macros in the file, so % is doubled.
write() {
    name=$1
    shift
    {
        grep -E '^PCP_((MAN|PMDAS|PMDASADM|TMP|VAR)_DIR|PMCDCONF_PATH)=' /etc/pcp.conf
        cat packaging/takeover.sh
        printf '%s\n' "$@"
    } | sed 's/%/%%/g' >"$dir/$name"
}

# Only now does rpm still know PCP's file. The spec's post puts ours where there is none.
write pre "$(cat packaging/switch/first.sh)" \
    'if [ -e "$programs/installed-files" ]; then' \
    "    echo \"pmdaperfevent is installed from source here; run 'make uninstall' first.\" >&2" \
    '    exit 1' \
    'fi' \
    'if has_unused_configuration && mv "$conf" "$conf.pcp"; then' \
    '    echo "Ours replaces the unused $conf, which is kept as $conf.pcp."' \
    'fi' \
    before_install
write posttrans after_install

# $1 is the number of versions that will be left, which is 1 in an upgrade.
write preun '[ "$1" != 0 ] || before_remove'
write postun '[ "$1" != 0 ] || after_remove'
