# shellcheck shell=dash
# shellcheck disable=SC2086 # The prefix of metric names has no blanks.
# SPDX-License-Identifier: GPL-2.0-or-later
# pmcd confined by selinux.cil, enforcing, without and with the project's module.

selinux=/sys/fs/selinux
advice='SELinux.*module pmdaperfevent'
cpu1=/sys/devices/system/cpu/cpu1/online

# load_policy without|with|old [BOOLEAN...]
load_policy() {
    dd if="$1.policy" of=$selinux/load bs=1M 2>/dev/null || return # The kernel wants one write.
    for boolean in pcp_counts pcp_bpf; do
        case " $* " in *" $boolean "*) echo 1 ;; *) echo 0 ;; esac >$selinux/booleans/$boolean
    done
    echo 1 >$selinux/commit_pending_bools
    dmesg -c >/dev/null
}

start_either_way() { pmcd_start pipe binary /project/bin/pmdaperfevent && wait_until has_settled; }
denials() { dmesg | grep 'avc: .*scontext=u:r:pcp_pmcd_t'; }
logged() { grep "$1" /tmp/perfevent.log; }
is_counting_on() { [ -n "$(value $H.syncs.value "$1")" ]; }
is_listed() { [ -n "$(value perfevent.cgroup.complete "$1")" ]; }
verdict() { echo "$(value $C.syncs.value "$1") $(value perfevent.cgroup.complete "$1")"; }

# verdict_is JOB PATTERN: its count, and whether it is complete.
verdict_is() {
    echo "$1: $(verdict "$1") [$(value perfevent.cgroup.gaps "$1")]"
    verdict "$1" | grep -qx "$2"
}

follow_jobs() { conf '[cgroup]' '/short_*' 'syscalls:sys_enter_sync name=syncs'; }

# run_job NAME [CPU]: the agent has had its chance to hear of the cgroup before anything runs there.
run_job() {
    mkdir -p "/sys/fs/cgroup/$1" && wait_until has_settled &&
        in_cgroup "$1" taskset -c "${2:-0}" sh -c 'sync; sync; sync' && rmdir "/sys/fs/cgroup/$1"
}

counts_a_job() { run_job "$@" && wait_until has_ended "/$1" && verdict_is "/$1" '3 1'; }

# A Xeon whose registers read as noise, behind a device with the label of /dev/cpu/N/msr.
make_xeon() {
    mkdir -p /mnt /xeon/proc /xeon/dev/cpu/0
    ln -s /sys /xeon/sys
    printf 'vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\n' >/xeon/proc/cpuinfo
    mount -t tmpfs -o context=u:object_r:cpu_device_t tmpfs /mnt
    mknod /mnt/msr c 1 9
    touch /xeon/dev/cpu/0/msr
    mount -o bind /mnt/msr /xeon/dev/cpu/0/msr
}

# needs_only_the_module [OPTION...]
needs_only_the_module() {
    load_policy with && follow_jobs && echo 0 >$cpu1 && start "$@" || return
    echo 1 >$cpu1 && wait_until is_counting_on cpu1 && counts_a_job short_a 1 &&
        perfalloc --strict true && counts_a_job short_b && ! logged 'Warning\|Error\|SELinux' && ! denials
}

# holds_a_user_to_the_cpuset [OPTION...]. Root's lock is behind the user's.
holds_a_user_to_the_cpuset() {
    load_policy with && conf '[perf]' cs && start "$@" || return
    confined "$STOCK_PERFALLOC" -f /tmp/perfevent/perflock &
    wait_until is_paused_on 1 && perfalloc --strict true && logged 'outside its cpuset' && ! denials
    status=$?
    kill $!
    return $status
}

reads_registers() {
    load_policy with && conf '[perf]' 'RAPL:PACKAGE_ENERGY 0' && start --sysroot /xeon &&
        state_is RAPL_PACKAGE_ENERGY counting && ! denials
}

fits_an_old_policy() {
    load_policy old && follow_jobs && start && counts_a_job short_c && ! logged 'cannot hear'
}

refuses_registers() {
    load_policy without pcp_counts && conf '[perf]' 'RAPL:PACKAGE_ENERGY 0' && start --sysroot /xeon &&
        value perfevent.event.reason RAPL_PACKAGE_ENERGY | grep "msr.*$advice"
}

# Only a walk finds a cgroup, so an earlier one of the same path may have come and gone.
marks_unwatched_jobs() {
    load_policy without pcp_counts && follow_jobs && start_either_way || return
    kill -STOP "$(pidof pmdaperfevent)"
    mkdir /sys/fs/cgroup/short_d && in_cgroup short_d sync && rmdir /sys/fs/cgroup/short_d
    mkdir /sys/fs/cgroup/short_d
    kill -CONT "$(pidof pmdaperfevent)"
    wait_until is_listed /short_d && run_job short_d && verdict_is /short_d '3 0' &&
        denials | grep -m 1 '{ watch }.*cgroup_t' || return
    logged "cannot hear.*$advice" && logged "with read().*$advice" && logged "kernel's cgroup events.*$advice" &&
        logged "or watch /: .*$advice" && value perfevent.event.reason cgroup.syncs | grep "$advice"
}

marks_jobs_on_an_unheard_cpu() {
    load_policy without pcp_counts pcp_bpf && follow_jobs && echo 0 >$cpu1 && start && counts_a_job short_e || return
    echo 1 >$cpu1 && run_job short_f 1 && wait_until has_ended /short_f && verdict_is /short_f '0* 0'
}

marks_jobs_on_a_cpu_that_came_back() {
    load_policy without pcp_counts pcp_bpf && follow_jobs && start && mkdir /sys/fs/cgroup/short_g || return
    kill -STOP "$(pidof pmdaperfevent)"
    echo 0 >$cpu1 && echo 1 >$cpu1 && in_cgroup short_g taskset -c 1 sync && rmdir /sys/fs/cgroup/short_g
    kill -CONT "$(pidof pmdaperfevent)"
    wait_until has_ended /short_g && verdict_is /short_g '1 1\|[01]* 0'
}

# The policy hides the real file from the agent, so a readable one covers it.
blames_selinux_only_if_enforcing() {
    load_policy without pcp_counts && conf '[perf]' 'RAPL:PACKAGE_ENERGY 0' &&
        mount -t tmpfs tmpfs $selinux || return
    blames=
    for mode in 0 1; do
        echo $mode >$selinux/enforce && start --sysroot /xeon &&
            blames="$blames$(value perfevent.event.reason RAPL_PACKAGE_ENERGY | grep -c SELinux)"
        pmcd_stop
    done
    umount $selinux && [ "$blames" = 01 ]
}

mount -t selinuxfs selinuxfs $selinux
mount -t tracefs -o gid=99,mode=750 tracefs /sys/kernel/tracing
echo 2 >/proc/sys/kernel/perf_event_paranoid # As in RHEL.
echo 0 >/proc/sys/kernel/printk_ratelimit # Or the kernel would not log every denial.
printf '%s\n' root:x:0:0::/: pcp:x:99:99::/: >/etc/passwd
load_policy without
mount -t tmpfs -o context=u:object_r:pcp_var_lib_t tmpfs /tmp
pmcd_prepare /tmp .
make_xeon
printf '%s\n' '#!/bin/sh' 'printf u:r:pcp_pmcd_t >/proc/self/attr/exec && exec "$@"' >bin/confine
chmod +x bin/confine
export pmcd_wrapper=confine
echo 1 >$selinux/enforce

check "with the module, jobs, a new CPU and perfalloc meet no denial, with BPF" needs_only_the_module
check "and with the kernel's cgroup events" needs_only_the_module --no-bpf
check "and with -U" needs_only_the_module -U pcp
check "with the module, a user pauses only a cpuset, and root the machine" holds_a_user_to_the_cpuset
check "and with -U" holds_a_user_to_the_cpuset -U pcp
check "with the module, RAPL's registers are read" reads_registers
check "the rest of the module works in a policy that lacks some of its names" fits_an_old_policy
check "without the module, the reason for RAPL names SELinux" refuses_registers
check "without it, a job that could not be watched is never complete, and the reasons name SELinux" marks_unwatched_jobs
check "nor is one on a CPU that came unheard" marks_jobs_on_an_unheard_cpu
check "nor one that lost counts on a CPU that went and came unheard" marks_jobs_on_a_cpu_that_came_back
check "a reason names SELinux only if it is enforcing" blames_selinux_only_if_enforcing
