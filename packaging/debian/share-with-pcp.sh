#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: share-with-pcp.sh STAGE
# Settles each staged path that the pcp package has too. Its links and its perfevent.conf serve us
# as they are, and its other files are diverted, by maintainer scripts that this writes.
set -eu
# shellcheck source=/dev/null
. /etc/pcp.conf
# shellcheck source=packaging/takeover.sh
. packaging/takeover.sh

diverted=
while read -r path; do
    if ! dpkg-query -L pcp | grep -qxF "$path"; then
        continue
    elif [ -L "$1$path" ]; then
        rm "$1$path"
    else
        diverted="$diverted $path"
    fi
done <"$1$programs/installed-files"
rm "$1$programs/installed-files" "$1$home/perfevent.conf"
rm "$1$PCP_SYSCONF_DIR/perfevent/perfevent.conf"

# The scripts stand alone: they also run before PCP is configured, and after our files have gone.
for script in preinst postinst prerm postrm; do
    {
        printf '#!/bin/sh\nset -e\ndiverted="%s"\n' "$diverted"
        grep -E '^PCP_((MAN|PMDAS|PMDASADM|TMP|VAR)_DIR|PMCDCONF_PATH)=' /etc/pcp.conf
        cat packaging/takeover.sh "debian/$script.in"
        echo '#DEBHELPER#'
    } >"debian/$script"
done
