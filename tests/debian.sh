#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: debian.sh BUILD SUITE COMMAND...
# Runs the command on a copy of the project, in a chroot of that Debian release.
set -euo pipefail

suite=$2
root=$(realpath -m "$1/debian/$suite")
shift 2

make_chroot() {
    local mirror validity
    # shellcheck disable=SC2016 # apt's own variable.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    validity=$(apt-config dump Acquire::Check-Valid-Until)
    rm -rf "$root.new"
    mkdir -p "${root%/*}"
    SYSTEMD_OFFLINE=1 mmdebstrap --quiet --variant=apt --include=make,passwd,systemd \
        --dpkgopt=force-unsafe-io ${validity:+--aptopt="$validity"} \
        "$suite" "$root.new" "deb ${mirror:?apt has no Debian mirror here} $suite main"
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
# The locks are the host's, so that the tests take lanes that are free there.
# shellcheck disable=SC2016 # For the inner shell.
exec unshare --mount bash -ec '
    mount --bind "$0" "$0"
    mkdir -p "$0/run/lock"
    for top in proc sys dev run/lock; do mount --rbind /$top "$0/$top"; done
    exec chroot "$0" env -i -C /project PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root "$@"' "$root" "$@"
