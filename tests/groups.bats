#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Groups, globs, tracepoints and skipped CPUs, on the real kernel.
# Runs both ways: with BPF, and with --no-bpf.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

counts() { pmprobe -v "$@" | cut -d ' ' -f 3 | xargs; }

@test "a group counts exactly, through a pause, and through being regrouped" {
    pmu_for_workload
    conf '[dynamic]' '{calls.made name=a, cs, calls/made,name=b/}'
    start
    workload 0 1000
    "$BUILD/perfalloc" --strict taskset -c 0 "$TOOLS/workload" 0 50
    wait_until is_counting
    workload 0 1
    same "$(counts $H.b.value $H.a.value) $(value perfevent.active)" "1001 1001 $((3 * N_CPUS))"
    same "$(counts perfevent.times.{a,cs,b}.enabled | tr ' ' '\n' | uniq | wc -l)" 1

    conf '[dynamic]' 'calls.made name=a' '{calls.made name=b, faults} 0'
    reload
    workload 0 10
    same "$(counts $H.b.value $H.a.value) $(value perfevent.active)" "1011 1011 $((N_CPUS + 2))"
}

@test "a group that the kernel refuses names the member, and counts nothing" {
    pmu absent 4000 events/x=event=0x1
    conf '[dynamic]' '{cs,absent.x,faults}' migrations
    start
    holds "$(reason faults)" "the group breaks at its member absent.x"
    same "$(state cs) $(value perfevent.active)" "unavailable $N_CPUS"
    same "$(grep -c 'breaks at' "$log")" 1
}

@test "a glob counts each PMU, and as a member their sum" {
    pmu_for_workload
    for box in 0 1 2; do cp -r "$pmus/calls" "$pmus/uncore_box_$box"; done
    conf '[dynamic]' 'uncore_box_*.made' '[all:derived]' 'uncore_box_*.made 64.0'
    start
    workload 0 100
    same "$(counts $H.uncore_box_{0,1,2}.made.value perfevent.derived.all.value)" "100 100 100 19200"
}

@test "a tracepoint counts by its name" {
    pmu_for_workload
    conf '[perf]' "$CALL"
    start_command "${WITH_TRACEFS[@]}" "$AGENT" ${NO_BPF:+--no-bpf}
    workload 0 777
    same "$(value "$H.${CALL/:/_}.value" cpu0)" 777
}

@test "the help says whether guests and the host are counted" {
    conf '[perf]' cs:H cs:G cs:GH
    start
    same "$(pminfo -T $H.cs_{H,G,GH}.value | grep Excludes | xargs)" \
        "Excludes: guests. Excludes: the host. Excludes: nothing."
}

@test "nothing is opened or run on a skipped CPU" {
    need_two_cpus
    conf '[options]' "skip_cpus=1-$((N_CPUS - 1))" '[perf]' cs '{faults,cpu-clock}' 'migrations cpu_rr' 'task-clock cpu_rr'
    start_command taskset -c 0 strace -v -o "$dir/trace" -e trace=perf_event_open,bpf "$BUILD/pmdaperfevent" ${NO_BPF:+--no-bpf}
    same "$(pminfo -f $H | grep -c 'cpu0"\] value') $(value perfevent.active)" "10 5"
    same "$(sed -n 's/^perf_event_open.*}, -1, \([0-9]*\),.*/\1/p; s/.*TEST_RUN.* cpu=\([0-9]*\).*/\1/p' "$dir/trace" | sort -u)" 0
}

@test "groups that repeat an event all count, and each repeat has a name of its own" {
    pmu_for_workload
    conf '[dynamic]' '{faults,calls.made}' '{cs,calls.made} 0' '{migrations,calls.made,nosuch}' calls.made \
        '{cs,calls.made}' "{calls/made,name='N'/,cpu-clock}" "{calls/made,name='N'/,task-clock}" 'faults name=N_2'
    start
    workload 0 25
    for name in calls.made calls.made_2 calls.made_4 N N_3; do
        same "$name $(value "$H.$name.value" cpu0) $(state $name)" "$name 25 counting"
    done
    same "$(state cs) $(state calls.made_3) $(value perfevent.config.errors)" "counting unavailable 0"
    same "$(instances $H.calls.made_2.value)" "$(instances $H.faults.value)"
}
