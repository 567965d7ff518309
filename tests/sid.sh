#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: sid.sh BUILD [MAKE-ARGUMENT...]
# Runs make in a chroot of Debian sid, which has the newest PCP, libpfm4 and compilers.
set -euo pipefail

root=$(realpath -m "$1/sid")
shift

make_chroot() {
    local mirror validity
    # shellcheck disable=SC2016 # apt's own variable.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    validity=$(apt-config dump Acquire::Check-Valid-Until)
    rm -rf "$root.new"
    mkdir -p "${root%/*}"
    SYSTEMD_OFFLINE=1 mmdebstrap --quiet --variant=apt --include=make,passwd,systemd ${validity:+--aptopt="$validity"} \
        sid "$root.new" "deb ${mirror:?apt has no Debian mirror here} sid main"
    printf '#!/bin/sh\nexit 101\n' >"$root.new/usr/sbin/policy-rc.d"
    chmod +x "$root.new/usr/sbin/policy-rc.d"
    mv "$root.new" "$root"
}

[ -d "$root" ] || make_chroot
mkdir -p "$root/project"
find "$root/project" -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
tar -c --exclude=./build --exclude=./.git . | tar -x -C "$root/project"
cp /etc/hosts /etc/resolv.conf "$root/etc"

# The mounts end with the namespace. The root is one too, or the tests could make none private.
# shellcheck disable=SC2016 # For the inner shell.
exec unshare --mount bash -ec '
    mount --bind "$0" "$0"
    for top in proc sys dev; do mount --rbind /$top "$0/$top"; done
    exec chroot "$0" env -i PATH=/usr/sbin:/usr/bin HOME=/root make -C /project --no-print-directory "$@"' "$root" "$@"
