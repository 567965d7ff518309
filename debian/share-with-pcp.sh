#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: share-with-pcp.sh STAGE
# Settles each staged path that the pcp package has too. Its links and its perfevent.conf serve us
# as they are, and its other files are diverted, by maintainer scripts that this writes.
set -eu
# shellcheck source=share/takeover.sh
. share/takeover.sh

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
rm -r "$1$PCP_SYSCONF_DIR/perfevent"

# After the package is removed, these functions are only where dpkg keeps its scripts.
for script in preinst postinst postrm; do
    {
        printf '#!/bin/sh\nset -e\ndiverted="%s"\n' "$diverted"
        cat share/takeover.sh "debian/$script.in"
        echo '#DEBHELPER#'
    } >"debian/$script"
done
