#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The numbers themselves, from the real kernel.
# Runs both ways: with BPF, and with --no-bpf.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

@test "N system calls count as exactly N, on the CPU that made them" {
    need_two_cpus
    pmu_for_workload
    conf '[dynamic]' calls.made '[half:derived]' 'calls.made 0.5'
    start
    workload 0 1000003
    workload 1 77
    same "$(value $H.calls.made.value cpu0) $(value $H.calls.made.value cpu1)" "1000003 77"
    same "$(value perfevent.derived.half.value cpu1)" 38.5
}

@test "perf stat counts the same" {
    need_perf
    pmu_for_workload
    conf '[dynamic]' calls.made
    start
    with_tracefs perf stat -x , -o "$dir/perf" -C 0 -e "$CALL" \
        "$TOOLS/workload" 0 54321
    same "$(value $H.calls.made.value cpu0)" "$(grep sys_enter "$dir/perf" | cut -d , -f 1)"
}

@test "the count is exact while a client fetches as fast as it can" {
    pmu_for_workload
    conf '[dynamic]' calls.made
    start
    "$TOOLS/fetch" 2000 $H.calls.made &
    workload 0 3000000
    wait $!
    same "$(value $H.calls.made.value cpu0)" 3000000
}
