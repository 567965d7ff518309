# shellcheck shell=dash
# SPDX-License-Identifier: GPL-2.0-or-later
# Debian 13's kernel, on one Neoverse N1. Some of its releases refuse the BPF programs.

export expected_fallback='the verifier says ".*bpf_perf_event_read_value.*boot another release'

counts_either_way() {
    uname -r | grep '^6\.12\.' || return
    conf '[perf]' 'instructions:u name=e' '[cgroup]' /job_a 'instructions:u name=e'
    start && host=$(bursts perfevent.host.hwcounters.e.value /sys/fs/cgroup/job_a 100 5000000) || return
    counted=$(value "$C.e.value" /job_a) reason=$(host_value perfevent.bpf.reason)
    echo "of 1000000000, the host has $host and the job $counted; the reason for no BPF is $reason"
    between 1e9 1.01e9 "$host" "$counted" && [ "$(value perfevent.cgroup.complete /job_a)" = 1 ] || return
    if [ "$reason" = '""' ]; then
        bpf_use_is '1 1 0'
    else
        bpf_use_is '0 0 1' && echo "$reason" | grep -q "$expected_fallback"
    fi
}

check "on Linux 6.12 the agent has BPF or names the missing helper, and counts a job within 1%" counts_either_way

# shellcheck source=tests/guest/fallback.sh
. ./fallback.sh
