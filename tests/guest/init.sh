#!/bin/busybox sh
# shellcheck shell=dash
# SPDX-License-Identifier: GPL-2.0-or-later
# A guest's first process, and what its tests share. The kernel's command line sets $guest.

busybox mkdir -p /proc /sys /tmp /var/tmp
busybox mount -t proc proc /proc
busybox --install -s
mount -t sysfs sysfs /sys
mount -t securityfs securityfs /sys/kernel/security
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
echo +pids >/sys/fs/cgroup/cgroup.subtree_control # Or this kernel opens no cgroup event.
mkdir /sys/fs/cgroup/job_a /sys/fs/cgroup/job_b
ip link set lo up
echo root:x:0:0::/: >/etc/passwd
export PATH=/project/bin:/usr/bin:/bin:/usr/sbin:/sbin
cd /project || exit

# shellcheck source=scripts/private-pmcd.sh
. ./private-pmcd.sh
pmcd_prepare /tmp .
export H=perfevent.hwcounters C=perfevent.cgroup.hwcounters

conf() { printf '%s\n' "$@" >/tmp/perfevent/perfevent.conf; }
has_settled() { [ "$(pmprobe -v perfevent.control.reload)" = "perfevent.control.reload 1 0" ]; }

# It fails if cgroups are not counted in the way that was asked for, or that the guest expects.
start() {
    pmcd_start pipe binary /project/bin/pmdaperfevent "$@" && wait_until has_settled || return
    ! grep "cgroups with the kernel's" /tmp/perfevent.log | grep -v -e 'no-bpf was given' -e "${expected_fallback:-^$}"
}

start_as_installed() {
    cp perfevent.conf /tmp/perfevent && mkdir -p /tmp/perfevent/perfevent.conf.d &&
        cp 10-jobs.conf /tmp/perfevent/perfevent.conf.d && start "$@"
}

# in_cgroup NAME COMMAND...
in_cgroup() { (echo 0 >"/sys/fs/cgroup/$1/cgroup.procs" && shift && exec "$@"); }

export STOCK_PERFALLOC=/usr/lib/pcp/pmdas/perfevent/perfalloc
as_user() { /usr/sbin/chroot --userspec 1000:1000 / "$@"; }
is_paused_on() { perfalloc --status | grep -qx "counters: paused on CPU $1"; }

# confined COMMAND...: the shell becomes a user's command, in a cgroup below a cpuset of CPU 1.
confined() {
    cd /sys/fs/cgroup && echo +cpuset >cgroup.subtree_control && mkdir -p confined/inner &&
        echo 1 >confined/cpuset.cpus && echo 0 >confined/inner/cgroup.procs &&
        exec /usr/sbin/chroot --userspec 1000:1000 / "$@"
}

# value METRIC INSTANCE
value() { pminfo -f "$1" | sed -n "s|.* or \"$2\"\\] value ||p" | tr -d '"'; }
host_value() { pminfo -f "$1" | sed -n 's/^ *value //p'; }
bpf_use_is() { [ "$(for name in reads jobs lost; do host_value perfevent.bpf.$name; done | xargs)" = "$1" ]; }
state_is() { [ "$(value perfevent.event.state "$1")" = "$2" ]; }
has_ended() { [ -n "$(value perfevent.cgroup.ended "$1")" ]; }

# expect WHAT GOT EXPECTED
expect() { echo "$1: $2" && [ "$2" = "$3" ]; }

# between LOW HIGH NUMBER...
between() {
    echo "$@" | awk 'NF < 3 { exit 1 } { for (i = 3; i <= NF; i++) if ($i < $1 || $i > $2) exit 1 }'
}

# check TITLE COMMAND...: a test. What it prints is shown as comments.
check() {
    title=$1
    shift
    if "$@" >/tmp/said 2>&1; then
        echo "ok - $title"
    else
        echo "not ok - $title"
        tail -n 15 /tmp/perfevent.log >>/tmp/said
    fi
    sed 's/^/#   /' /tmp/said
    pmcd_stop
}

# shellcheck source=/dev/null
. "./${guest:?}.sh"
echo "all ran"
poweroff -f
