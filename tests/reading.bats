#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# How counters are read: which system calls a fetch makes, and what happens without BPF.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/cgroups.bash
. tests/lib/cgroups.bash

start_traced() {
    start_command strace -y -e trace=read,bpf -o "$dir/trace" "$BUILD/pmdaperfevent" "$@"
}

# calls_for METRIC...: "READS RUNS", for one fetch.
calls_for() {
    local before
    before=$(wc -l <"$dir/trace")
    "$TOOLS/fetch" 1 "$@" >/dev/null
    tail -n +$((before + 1)) "$dir/trace" |
        awk '/^read.*perf_event/ { reads++ } /BPF_PROG_TEST_RUN/ { runs++ } END { print reads + 0, runs + 0 }'
}

@test "without BPF, a fetch reads each counter that it asks for once, and no other" {
    conf '[perf]' 'cs 0' 'faults 0' 'cpu-clock 0' '[x:derived]' cs faults
    start_traced --no-bpf
    same "$(calls_for perfevent.version $H.cs perfevent.times.cs)" "1 0"
    same "$(calls_for perfevent.derived.x $H.cs)" "2 0"
    same "$(grep -c 'reading counters' "$log")" 1
    holds "$(cat "$log")" "with read(), one interrupt for each: --no-bpf was given"
}

@test "with BPF, a fetch makes one call for each CPU, whatever the number of events" {
    mapfile -t lines < <(seq -f 'software.alignment-faults name=e%g' 600)
    conf '[dynamic]' "${lines[@]}" 'cs 0'
    start_traced
    wait_until is_counting
    need_bpf
    same "$(calls_for $H)" "0 $N_CPUS"
    same "$(calls_for $H.cs)" "0 1"
    same "$(calls_for perfevent.version)" "0 0"
    same "$(grep -c 'reading counters' "$log")" 1
}

@test "with BPF, a fetch reads 32 jobs in one call, and each gets its own value" {
    follow page-faults
    start_traced --sysroot "$dir/root"
    grep -q 'counting cgroups with BPF' "$log" || skip "the agent does not count cgroups with BPF here"
    make_cgroups {01..40}
    for job in {01..40}; do calls_in "$job" $((10#$job)); done
    lookups=$(grep -c BPF_MAP_LOOKUP_ELEM "$dir/trace")
    same "$(pminfo -f "$CALLS" | awk '/ value / { print $NF }' | xargs)" "$(seq 40 | xargs)"
    same "$(calls_for "$CALLS")" "0 $((N_CPUS + 2))"
    same "$(grep -c BPF_MAP_LOOKUP_ELEM "$dir/trace")" "$lookups"
}

@test "each of many counters gets its own value from BPF" {
    need_two_cpus
    pmu_for_workload
    conf '[dynamic]' 'calls.made name=a' software.alignment-faults 'calls.made 1 name=b' 'calls.made name=c'
    start
    need_bpf
    workload 0 5
    workload 1 7
    same "$(pmprobe -v $H.{a,software.alignment_faults,b,c}.value | cut -d ' ' -f 3,4 | xargs)" "5 7 0 0 7 5 7"
}

@test "where BPF is refused, plain reads count the same, and the log says why" {
    has_bpf || skip "the agent was built without BPF"
    pmu_for_workload
    conf '[dynamic]' calls.made
    start_command strace -o /dev/null -e trace=bpf -e inject=bpf:error=EPERM "$BUILD/pmdaperfevent" \
        --sysroot "$dir/root"
    workload 0 1234
    same "$(value $H.calls.made.value cpu0)" 1234
    same "$(grep -c 'reading counters' "$log")" 1
    grep -E 'with read\(\).*(not permitted|built without)' "$log"
}

@test "if BPF stops working later, plain reads take over with no gap" {
    pmu_for_workload
    conf '[dynamic]' calls.made
    start
    need_bpf
    workload 0 100
    same "$(value $H.calls.made.value cpu0)" 100
    strace -p "$(agent_pid)" -o "$dir/trace" -e trace=bpf -e inject=bpf:error=EACCES 3>&- &
    wait_until grep -q 'TracerPid:.[1-9]' "/proc/$(agent_pid)/status"
    workload 0 11
    same "$(value $H.calls.made.value cpu0)" 111
    wait_until grep -q INJECTED "$dir/trace"
    kill $!
    wait $! || true
    workload 0 1
    same "$(value $H.calls.made.value cpu0)" 112
}

@test "a build without BPF says so, and counts" {
    # Only the loader differs, so the other objects are spared a second build.
    mkdir "$dir/build"
    cp -a "$BUILD/src" "$dir/build"
    touch -d @0 "$dir/build/with-bpf-no"
    make -s BUILD="$dir/build" BPF=no "$dir/build/pmdaperfevent"
    conf '[perf]' 'cs 0'
    start_command "$dir/build/pmdaperfevent"
    holds "$(cat "$log")" "built without BPF"
    same "$(instances $H.cs.value)" 0=cpu0
}

@test "a fetch honours the client's choice of instances, and survives unknown PMIDs" {
    need_two_cpus
    conf '[perf]' cs faults
    start
    same "$(pmval -r -s 1 -i cpu1 $H.cs.value | tail -n 2 | awk '{ print NF }' | xargs)" "1 1"
    echo "log mandatory on once { $H.cs.value [ cpu1 ] perfevent.event.state [ faults ] }" >"$dir/logger.conf"
    pmlogger -c "$dir/logger.conf" -l "$dir/pmlogger.log" -T 0.2 "$dir/some"
    same "$(dump_archive "$dir/some" perfevent | grep -o 'or "[a-z0-9]*"' | sort | xargs)" "or cpu1 or faults"
    printf 'root { stray 127:4000:7 }\n' >"$dir/stray"
    holds "$(pminfo -n "$dir/stray" -f stray 2>&1)" "Unknown or illegal metric identifier"
}

@test "a load of BPF that failed is tried again at a reload" {
    conf '[perf]' 'cs 0'
    start
    need_bpf
    conf '[perf]' "$(seq -f 'cs 0 name=e%g' 200)"
    strace -p "$(agent_pid)" -o "$dir/trace" -e trace=bpf -e inject=bpf:error=ENOMEM 3>&- &
    wait_until grep -q 'TracerPid:.[1-9]' "/proc/$(agent_pid)/status"
    reload
    kill $!
    wait $! || true
    grep 'reading counters' "$log" | tail -n 1 | grep 'with read(), .* says .*Cannot allocate memory'
    reload
    holds "$(grep 'reading counters' "$log" | tail -n 1)" "with BPF"
    strace -y -p "$(agent_pid)" -o "$dir/trace" -e trace=read,bpf 3>&- &
    wait_until grep -q 'TracerPid:.[1-9]' "/proc/$(agent_pid)/status"
    same "$(calls_for $H)" "0 1"
    kill $!
    wait $! || true
}
