#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016,SC2119 # Code for perl and inner shells; functions with optional arguments.
# Who may pause what. The confined user is nobody, in a real cpuset of CPU 1.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/cgroups.bash
. tests/lib/cgroups.bash
# shellcheck source=tests/lib/perfalloc.bash
. tests/lib/perfalloc.bash

OUTSIDE="only root may pause CPUs outside its cpuset, which is CPU 1"

# counted: how many of 100 calls are counted on CPU 0, and how many on CPU 1.
counted() {
    local cpu before
    for cpu in 0 1; do
        before=$(value $H.calls.made.value cpu$cpu)
        workload $cpu 100
        echo $(($(value $H.calls.made.value cpu$cpu) - before))
    done | xargs
}

@test "a confined user's perfalloc pauses its cpuset, and a job on the other CPU stays complete" {
    need_confined_user 1
    pmu uncore 1 cpumask=1 events/clock=event=0
    follow '[dynamic]' calls.made uncore.clock
    start
    make_cgroups far near
    "${CONFINED[@]}" "$dir/perfalloc" --strict sleep 600 2>"$dir/said" 3>&- &
    holder=$!
    wait_until page_says "paused on CPU 1"
    (taskset -pc 0 $BASHPID >/dev/null && calls_in far 1000 0)
    calls_in near 1000 1
    same "$(calls_of far) $(value $C.complete "$J/far") $(value $C.gaps "$J/near")" "1000 1 paused"
    same "$(value perfevent.perfalloc.cpus) $(value perfevent.active) $(state uncore.clock)" "1 0 counting"
    holds "$(value perfevent.perfalloc.holders)" "pid $holder uid $(id -u nobody)"
    kill "$holder"
    wait_until page_says counting
    "${CONFINED[@]}" "$dir/perfalloc" --strict true
    same "$(cat "$dir/said")" ""
}

@test "root in a cpuset, and a user who has only narrowed the affinity, get the whole machine" {
    need_confined_user 1
    begin
    show=(sh -c 'grep Cpus_allowed_list /proc/self/status | cut -f 2; "$0" --status | grep counters' "$dir/perfalloc")
    same "$("${IN_CPUSET[@]}" "$dir/perfalloc" --strict "${show[@]}" | xargs)" "1 counters: paused"
    wait_until page_says counting
    same "$(taskset -c 0 "${AS_NOBODY[@]}" "$dir/perfalloc" --strict "${show[@]}" | xargs)" "0 counters: paused"
    wait_until page_says counting
    before_locker=(taskset -c 0 "${AS_NOBODY[@]}")
    take_locks 'take shift, F_SETLK, 0' "$lock"
    wait_until page_says paused
    kill "$locker"
}

@test "--cpus outside the cpuset is refused" {
    need_confined_user 1
    begin
    run "${CONFINED[@]}" "$dir/perfalloc" --cpus 0-1 true
    same "$status $output" "1 perfalloc: --cpus 0-1: $OUTSIDE"
    same "$(value perfevent.perfalloc.pauses)" 0
}

@test "the agent holds a confined user's own locks to the cpuset, whatever the bytes" {
    need_confined_user 1
    begin
    before_locker=("${CONFINED[@]}")
    for bytes in 0 1,2 0,1,2; do
        take_locks "take shift, F_SETLK, $bytes" "$lock"
        wait_until page_says "paused on CPU 1"
        same "$bytes: $(counted)" "$bytes: 100 0"
        has_said "pid $locker uid $(id -u nobody) pauses only CPU 1: the rest is outside its cpuset"
        kill "$locker"
        wait_until page_says counting
    done
    take_locks 'take shift, F_SETLK, 1' "$lock"
    same "$(counted) $(value perfevent.perfalloc.paused)" "100 100 0"
}

@test "stock's perfalloc pauses only a confined user's cpuset" {
    need_stock
    need_confined_user 1
    begin
    "${CONFINED[@]}" "$(stock perfalloc)" -f "$lock" 3>&- &
    wait_until page_says "paused on CPU 1"
    same "$(counted)" "100 0"
}

@test "a confined user's lock neither hides a later holder nor prolongs that one's pause" {
    need_confined_user 1
    begin
    before_locker=("${CONFINED[@]}")
    take_locks 'take shift, F_SETLK, 0, 1, 2' "$lock"
    wait_until page_says "paused on CPU 1"
    for option in -D --cpus=0; do
        same "$option: $("$PERFALLOC" --strict $option "$PERFALLOC" --status | grep -cE 'paused( on CPU 0-1)?$')" "$option: 1"
        wait_until page_says "paused on CPU 1"
    done
    same "$(counted)" "100 0"
}

@test "a set-user-ID program that inherits a lock gains nothing" {
    need_confined_user 1
    begin
    install -m 4755 "$(command -v sleep)" "$dir/setuid"
    "${CONFINED[@]}" perl -MFcntl=:DEFAULT,:seek -e '$^F = 9; open $file, "<", shift or die;
        fcntl $file, F_SETLK, $flock = pack "s s x![q] q q i x4", F_RDLCK, SEEK_SET, 0, 1, 0 or die;
        exec @ARGV' "$lock" "$dir/setuid" 600 3>&- &
    wait_until grep -qx setuid "/proc/$!/comm"
    [ "$(stat -c %u "/proc/$!")" = 0 ] || skip "set-user-ID has no effect in $dir"
    restart_agent TERM
    same "$(counted)" "100 0"
}

@test "a lock that names no process pauses nothing, and hides no holder" {
    need_two_cpus
    begin
    take_locks 'take shift, F_OFD_SETLK, 0, 1' "$lock"
    wait_until has_said "a lock of an unknown process pauses nothing"
    same "$(counted)" "100 100"
    "$PERFALLOC" --strict "$TOOLS/workload" 0 1000
    same "$(calls)" 100
    kill "$locker"
}

@test "a holder in a pid namespace of its own is held to its cpuset" {
    need_confined_user 1
    begin
    before_locker=(unshare --pid --fork --kill-child "${CONFINED[@]}")
    take_locks 'take shift, F_SETLK, 0' "$lock"
    wait_until page_says "paused on CPU 1"
}

@test "a holder outside the agent's pid namespace pauses nothing" {
    conf '[perf]' cs
    start_command unshare --pid --fork --kill-child --mount-proc "$BUILD/pmdaperfevent"
    take_locks 'take shift, F_SETLK, 0' "$dir/perfevent/perflock"
    wait_until has_said "a lock of an unknown process pauses nothing"
    paused_is 0
    kill "$locker"
}

# A lock belongs to a table of descriptors, so it outlives a process that shares its table.
@test "a lock whose process has gone pauses nothing, even when root gets that pid" {
    conf '[perf]' cs
    start
    for fate in gone reused; do
        "$TOOLS/orphan" "$dir/perfevent/perflock" $fate >"$dir/$fate" 3>&- &
        orphan=$!
        wait_until test -s "$dir/$fate"
        pid=$(cat "$dir/$fate")
        [ "$pid" != 0 ] || skip "this kernel cannot give a process a chosen pid"
        restart_agent TERM
        wait_until grep -q "a lock of pid $pid.* pauses nothing" "$log"
        paused_is 0
        kill "$orphan"
        wait "$orphan" || true
    done
}

@test "under -U and hidepid, root and a confined user still get their due" {
    need_confined_user 1
    [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] || skip "this kernel may want CAP_SYS_ADMIN"
    is_at_least 5.8 "$(uname -r)" || skip "before Linux 5.8, hidepid would apply to the whole system"
    lock=$dir/perfevent/perflock
    conf '[perf]' cs
    before_locker=("${CONFINED[@]}")
    for hidepid in 0 2; do
        start_command unshare --mount sh -c 'mount -t proc -o "hidepid=$0" proc /proc && exec "$@"' $hidepid \
            "$BUILD/pmdaperfevent" -U daemon
        take_locks 'take shift, F_SETLK, 0' "$lock"
        wait_until page_says "paused on CPU 1"
        holds "$(cat "$log")" "only CPU 1: $([ $hidepid = 0 ] && echo the rest is || echo its cpuset cannot be read)"
        taskset -c 0 "$PERFALLOC" --strict true
        kill "$locker"
        stop
    done
}

@test "stat takes a confined user's cpuset, and says what it must share" {
    local fake=(env "LD_PRELOAD=$dir/fake_pmu.so" FAKE_PMU_LOG=/dev/null)
    need_confined_user 1
    cp "$TOOLS/fake_pmu.so" "$BUILD/pcp-perfevent" "$dir"
    pmu cpu 4
    conf '[perf]' instructions
    start_command "${fake[@]}" "$AGENT" --sysroot "$dir/root"
    stat=(--inh-caps=+sys_admin --ambient-caps=+sys_admin "${fake[@]}" "$dir/pcp-perfevent" stat -o /dev/null -e cycles)
    run on_pmus "${CONFINED[@]}" "${stat[@]}" true
    same "$status ${output##*; }" "0 the agent is paused on CPU 1 until this ends"
    run on_pmus "${CONFINED[@]}" "${stat[@]}" -a true
    holds "$output" "paused on CPU 1"
    holds "$output" "outside your cpuset"
}
