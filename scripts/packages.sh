#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: packages.sh GROUP...
# Installs whichever packages of the groups are missing, and says so.
# Their services are left stopped and disabled.
set -eu

apt_packages() {
    case $1 in
    build) echo gcc make libc6-dev pcp "$(apt_libpcp)" libpcp-pmda3-dev libpfm4-dev libcap-dev \
        libjansson-dev libsmartcols-dev libssl-dev libsqlite3-dev libzstd-dev ;;
    bpf) echo clang libbpf-dev "$(on_debian bpftool)" ;;
    test) echo bats tzdata bsdutils libcmocka-dev libpcp-import1-dev strace iproute2 procps mount e2fsprogs jq sqlite3 \
        "$(on_debian linux-perf)" ;;
    clients) echo chromium curl prometheus redis-server pcp-gui xvfb xauth tmux ;;
    deb) echo build-essential debhelper lintian ;;
    rpm) echo rpm rpmlint dnf createrepo-c ;;
    chroot) echo mmdebstrap debian-archive-keyring ;;
    vendor) echo qemu-user-static xz-utils debian-archive-keyring ;;
    bench) echo gawk curl time sqlite3 libpcp-import1-dev git openmpi-bin libopenmpi-dev "$(on_debian linux-perf)" ;;
    lint) echo clang clang-format clang-tidy shellcheck mandoc ;;
    fuzz) echo clang libclang-rt-dev ;;
    guest) echo qemu-system-arm gcc-aarch64-linux-gnu libc6-dev-arm64-cross cpio debian-archive-keyring secilc ;;
    x86-guest) echo qemu-system-x86 ;;
    esac
}

# PCP 7 renamed it.
apt_libpcp() {
    if apt-cache show libpcp4-dev >/dev/null 2>&1; then echo libpcp4-dev; else echo libpcp3-dev; fi
}

# Ubuntu packages the kernel's tools for each kernel instead, and we can do without them.
on_debian() {
    if grep -qx ID=debian /etc/os-release; then echo "$1"; fi
}

# On RHEL, only bats, ShellCheck and mandoc are EPEL's. RHEL 8's libbpf is too old.
dnf_packages() {
    case $1 in
    build) echo gcc make perl pcp pcp-system-tools pcp-libs-devel libpfm-devel libcap-devel \
        jansson-devel libsmartcols-devel openssl-devel sqlite-devel libzstd-devel ;;
    bpf) [ "$(rpm --eval '%{?rhel}')" = 8 ] || echo clang libbpf-devel bpftool ;;
    test) echo bats libcmocka-devel libasan libubsan strace iproute procps-ng e2fsprogs perf jq sqlite pcp-pmda-perfevent ;;
    rpm) echo rpm-build perl-generators ;;
    bench) echo git ;;
    lint) echo clang clang-tools-extra ShellCheck mandoc ;;
    fuzz) echo clang compiler-rt ;;
    esac
}

apt_has() { dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed; }
dnf_has() { rpm -q --whatprovides "$1" >/dev/null 2>&1; }

# Packages start their services with invoke-rc.d, so they get one that does nothing. A policy-rc.d
# would serve too, but it displaces the site's own, and outlives a script that is killed.
apt_install() {
    ln -s /bin/true "$work/invoke-rc.d"
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        -o DPkg::Path="$work:/usr/sbin:/usr/bin:/sbin:/bin" "$@"
}

# RHEL keeps some headers in a repository that is off by default. This uses it, and leaves it off.
dnf_install() {
    builder=$(dnf -q repolist --disabled | awk '
        $1 ~ /^(powertools|crb|codeready-builder-for-rhel-[0-9]+-[a-z0-9_]+-rpms)$/ { print $1; exit }')
    dnf install -y -q ${builder:+--enablerepo="$builder"} "$@"
}

list_missing() {
    for group; do
        for package in $("${manager}_packages" "$group"); do
            "${manager}_has" "$package" || printf ' %s' "$package"
        done
    done
}

# Prints "SERVICE LINK" for each link that enables a service, under systemd or SysV init.
enabling_links() {
    find /etc/systemd /etc/rc?.d/S* -type l -xtype f -printf '%l %p\n' 2>/dev/null |
        sed 's|^[^ ]*/||; s|\.service | |'
}

disable_new_services() {
    new=$(enabling_links | awk 'FILENAME != "-" { old[$1]; next } !($1 in old)' "$work/enabled" -)
    [ -n "$new" ] || return 0
    echo "$new" | while read -r _ link; do
        case $link in
        # Were the link removed, the package's next upgrade would make it again.
        /etc/rc*) mv "$link" "${link%/*}/K${link##*/S}" ;;
        *) rm "$link" ;;
        esac
    done
    echo "These new services are disabled: $(echo "$new" | cut -d ' ' -f 1 | sort -u | xargs)"
}

if command -v apt-get >/dev/null; then
    manager=apt
elif command -v dnf >/dev/null; then
    manager=dnf
else
    echo "Neither apt nor dnf is here, so the packages in $0 are taken to be installed." >&2
    exit 0
fi

missing=$(list_missing "$@")
[ -n "$missing" ] || exit 0
if [ "$(id -u)" != 0 ]; then
    echo "These packages are missing; run the command again with sudo:$missing" >&2
    exit 1
fi

work=$(mktemp -d)
log=$work/log
enabling_links >"$work/enabled"
trap 'trap "" HUP INT TERM PIPE; disable_new_services || true; rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM PIPE
if [ $manager = apt ]; then
    # One unreachable repository need not stop us.
    apt-get update -qq >"$log" 2>&1 || true
    missing=$(list_missing "$@")
fi
echo "Installing with $manager:$missing"

# This makes "systemctl start" do nothing. The pcp package calls it directly.
export SYSTEMD_OFFLINE=1
# shellcheck disable=SC2086 # A list of words.
"${manager}_install" $missing >>"$log" 2>&1 || {
    cat "$log" >&2
    exit 1
}
