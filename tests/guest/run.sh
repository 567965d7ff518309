#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: run.sh BUILD GUEST
# Builds the agent for the guest, boots Debian's kernel under QEMU, and runs tests/guest/GUEST.sh there.
# It prints that script's results. The whole console is kept in BUILD/guest/GUEST.log.
# The guest large-N has N CPUs, and runs bench/large.sh.
set -euo pipefail

work=$(realpath -m "$1/guest")
root=$work/root
script=$2
arch=arm64 memory=1G
software=() # What this guest alone needs. With any, it has a root of its own.
time_limit=1h
declare -A suites=(['linux-5.10']=bullseye ['linux-6.12']=trixie) # The rest have this host's kernel.

case $2 in
pmu) machine=(-smp 1 -icount 'shift=0,sleep=off') ;; # Instructions are counted only so.
pair) machine=(-smp 2 -icount 'shift=0,sleep=off') ;;
slurm) machine=(-smp 1) ;;
cluster) machine=(-smp 2) memory=3G software=(slurmdbd mariadb-server openmpi-bin libpmix-dev netpipe-openmpi util-linux jq) ;;
containers)
    machine=(-smp 2) memory=4G arch=amd64 # As is the kubelet.
    software=(systemd dbus-user-session libpam-systemd containerd podman crun uidmap jq)
    ;;
linux-6.12) machine=(-smp 1 -icount 'shift=0,sleep=off') ;;
account) machine=(-smp '2,threads=2') ;;
lockdown) machine=(-smp 1) boot='lockdown=confidentiality' ;;
selinux) machine=(-smp 2) boot='security=selinux enforcing=0' ;;
planted-*)
    machine=(-smp 17 -m 10G -cpu 'neoverse-n1,pmu=off' -icount 'shift=2,sleep=off'
        -device 'virtio-blk-device,drive=out' -drive "if=none,id=out,format=raw,file=$work/$2.tar")
    # A CPU's turn lasts until the next timer. This filter, which has no packets, makes the turns short and even.
    machine+=(-netdev 'hubport,id=hub,hubid=0' -object 'filter-buffer,id=turns,netdev=hub,interval=251')
    script=planted boot="set=${2#planted-} maxcpus=1 nokaslr kpti=0"
    ;;
large-*)
    machine=(-smp "${2#large-}" -icount 'shift=0,sleep=off') script=large time_limit=2h
    # With many CPUs, QEMU is slow at each TLB flush and timer. These options avoid some.
    boot='nokaslr kpti=0 rodata=off nowatchdog cryptomgr.notests'
    ;;
hotplug | linux-5.10)
    machine=(-smp '16,sockets=2,cores=8')
    for node in 0 1; do
        machine+=(-object "memory-backend-ram,id=m$node,size=512M"
            -numa "node,memdev=m$node,cpus=$((8 * node))-$((8 * node + 7))")
    done
    ;;
esac

case $arch in
arm64) cpu=aarch64 console=ttyAMA0 board=(-M 'virt,gic-version=3' -cpu neoverse-n1) ;;
amd64) cpu=x86_64 console=ttyS0 board=(-M q35 -cpu Nehalem) ;;
esac
[ ${#software[@]} = 0 ] || root=$work/$2

packages=("linux-image-cloud-$arch" busybox pcp linux-perf libpcp3-dev libpcp-pmda3-dev libpfm4-dev
    libcap-dev libbpf-dev libjansson-dev libsmartcols-dev libssl-dev libsqlite3-dev libzstd-dev
    slurmctld slurmd slurm-client munge "${software[@]}")
debian=$work/debian-$(cksum <<<"${packages[*]}" | cut -d ' ' -f 1).cpio

# Debian has no kubelet.
add_kubelet() {
    micromamba create -qy -p "$root.conda" --override-channels -c conda-forge --no-deps kubernetes-node=1.34
    cp "$root.conda/bin/kubelet" "$root/usr/bin"
    rm -rf "$root.conda"
}

unpack_debian() {
    scripts/unpack-debian.sh "$root" $arch '' "${packages[@]}"
    [ "$script" != containers ] || add_kubelet
    (cd "$root" && find . | grep -vP '/(boot|modules|include|python3[^/]*|perl[^/]*)/|/share/(?!mysql|containers|dbus)|\.a$' |
        cpio --quiet -o -H newc) >"$debian.new"
    mv "$debian"{.new,}
}

pack_project() {
    local stage=$work/stage programs=("$work/$arch"/{pmdaperfevent,perfalloc,pcp-perfevent})
    # Some of the tools are in Arm's assembly language.
    [ $arch != arm64 ] || programs+=("$work"/arm64/tests/{guest/{spin,bursts,occupy,churn,instructions},tools/{chaos,mix,hotspots,fetch}})
    make -s -j"$(nproc)" BUILD="$work/$arch" CC="$cpu-linux-gnu-gcc --sysroot=$root" \
        CFLAGS='-O2 -Werror' LDFLAGS="-L$root/usr/lib -Wl,-rpath-link=$root/usr/lib" "${programs[@]}"
    rm -rf "$stage"
    mkdir -p "$stage/project/bin"
    cp "${programs[@]}" "$stage/project/bin"
    cp pmns help perfevent.conf share/10-jobs.conf share/slurm/epilog.sh scripts/private-pmcd.sh tests/guest/*.sh bench/large.sh "$stage/project"
    cp -r share/pcp/pmieconf/perfevent "$stage/project/rules"
    packaging/derived.sh "$(sed -n 's/^PCP_VERSION=//p' "$root/etc/pcp.conf")" >"$stage/project/derived.conf"
    find "$root/lib/modules" \( -name configfs.ko -o -name null_blk.ko \) -exec cp {} "$stage/project" \;
    tests/guest/policies.sh "$stage/project"
    [ "$script" != planted ] || tests/planted/pack.sh "$work" "$stage"
    cp tests/guest/init.sh "$stage/init"
    (cat "$debian" && cd "$stage" && find . | cpio --quiet -o -H newc) >"$work/initrd"
}

[ -e "$debian" ] || unpack_debian >&2
kernel=$root
if [ -n "${suites[$2]:-}" ]; then
    kernel=$work/$2
    [ -d "$kernel/boot" ] || scripts/unpack-debian.sh "$kernel" arm64 "${suites[$2]}" linux-image-cloud-arm64 >&2
fi
pack_project >&2
# Without --foreground, QEMU would outlive an interrupted run.
timeout --foreground $time_limit \
    "qemu-system-$cpu" "${board[@]}" -accel tcg -m $memory "${machine[@]}" \
    -nic none -nographic -no-reboot -kernel "$kernel"/boot/vmlinuz-* -initrd "$work/initrd" \
    -append "console=$console quiet loglevel=1 panic=-1 guest=$script ${boot:-}" </dev/null |
    stdbuf -oL tr -d '\r' | tee "$work/$2.log" | grep --line-buffered -E '^(ok|not ok|#) '
grep -qx 'all ran' "$work/$2.log" && ! grep -q '^not ok' "$work/$2.log"
