# shellcheck shell=dash
# shellcheck disable=SC2086 # The prefix of metric names has no blanks.
# SPDX-License-Identifier: GPL-2.0-or-later
# Debian 11's kernel, which refuses the BPF programs that the agent is built with.

# shellcheck source=tests/guest/cpus.sh
. ./cpus.sh
export expected_fallback='the verifier says .*lacks bpf_loop'

falls_back_and_counts_a_job() {
    uname -r | grep '^5\.10\.' && mount -t tracefs tracefs /sys/kernel/tracing || return
    conf '[dynamic]' 'syscalls:sys_enter_sync name=syncs' '[cgroup]' '/job_*' 'syscalls:sys_enter_sync name=syncs'
    start && [ "$(grep -c "$expected_fallback" /tmp/perfevent.log)" = 2 ] || return
    for cpu in 0 5 15; do in_cgroup job_b taskset -c $cpu sync || return; done
    sync
    rmdir /sys/fs/cgroup/job_b && wait_until has_ended /job_b || return
    got="$(host_value perfevent.host.hwcounters.syncs.value) $(value $C.syncs.value /job_a) $(value $C.syncs.value /job_b)"
    echo "$got"
    [ "$got" = "4 0 3" ]
}

check "on Linux 5.10 the agent says why it has no BPF, and counts the host and a job exactly" falls_back_and_counts_a_job
check "node and package events move" moves_node_and_package_events
check "a job's total goes on while its CPU goes and comes" counts_a_job_across_hotplug
check "the host's and the packages' totals are exact while CPUs go and come" totals_are_exact_through_hotplug
