#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Changing the file under a running agent.
# Runs both ways: with BPF, and with --no-bpf.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

@test "an unchanged event counts through reloads without losing a call" {
    pmu_for_workload
    conf '[dynamic]' calls.made '[twice:derived]' 'calls.made 2.0'
    start
    workload 0 4000000 &
    job=$!
    for size in 1 300 0 5 600; do
        mapfile -t lines < <(seq -f 'software.alignment-faults name=e%g' $size)
        conf '[dynamic]' "${lines[@]}" calls.made '[twice:derived]' 'calls.made 2.0'
        reload
        same "$(value perfevent.active)" $(((size + 1) * N_CPUS))
    done
    wait $job
    same "$(value $H.calls.made.value cpu0) $(value perfevent.derived.twice.value cpu0)" "4000000 8000000"
    same "$(grep -c 'reading counters' "$log")" 1
}

@test "an event that is removed and put back goes on from its total" {
    pmu_for_workload
    conf '[dynamic]' calls.made
    start
    workload 0 10
    conf '[perf]' cs
    reload
    workload 0 500
    same "$(pmprobe $H.calls.made.value)" "$H.calls.made.value 0"
    conf '[dynamic]' calls.made
    reload
    workload 0 1
    same "$(value $H.calls.made.value cpu0)" 11
}

@test "a file with an error, or none at all, changes nothing but config.errors" {
    conf '[perf]' cs
    start
    conf '[perf]' faults 'migrations nodes' 'cs -1'
    reload
    same "$(value perfevent.config.errors) $(instances perfevent.event.state | cut -d = -f 2)" "2 cs"
    holds "$(cat "$log")" "perfevent.conf:3: unknown option 'nodes'"
    holds "$(cat "$log")" "not reloaded"
    rm "$dir/perfevent/perfevent.conf"
    reload
    same "$(value perfevent.config.errors) $(state cs)" "1 counting"
    conf '[perf]' faults
    reload
    same "$(value perfevent.config.errors) $(state faults)/$(state cs)" "0 counting/"
}

@test "root may store 1 to reload, and nobody else may store anything" {
    conf '[perf]' cs
    start
    conf '[perf]' faults
    run as_nobody pmstore -h unix: perfevent.control.reload 1
    holds "$output" "No permission"
    run pmstore -h "127.0.0.1:$PMCD_PORT" perfevent.control.reload 1
    holds "$output" "No permission"
    run pmstore -h unix: perfevent.control.reload 2
    holds "$output" "Bad input"
    run pmstore -h unix: perfevent.active 1
    holds "$output" "No permission"
    same "$(state cs)" counting
    pmstore -h unix: perfevent.control.reload 1
    wait_until has_settled
    same "$(state faults)" counting
}

@test "a running pmlogger picks up new events and survives removed ones" {
    conf '[perf]' cs faults
    start
    echo "log mandatory on 100 msec { $H }" >"$dir/logger.conf"
    pmlogger -c "$dir/logger.conf" -l "$dir/pmlogger.log" "$dir/live" 3>&- &
    logger=$!
    wait_until has_logged "$dir/live" hwcounters.faults.value
    conf '[perf]' cs migrations
    reload
    wait_until has_logged "$dir/live" hwcounters.migrations.value
    wait_until has_logged "$dir/live" 'faults.value): No values'
    kill $logger
    wait $logger || true
    omits '<mark>' dump_archive "$dir/live"
}

@test "a logger that comes back after pmcd's restart finds the new events, whoever fetched first" {
    conf '[perf]' cs
    start
    echo 'log mandatory on 200 msec { perfevent.hwcounters }' >"$dir/logger.conf"
    pmlogger -c "$dir/logger.conf" -l "$dir/pmlogger.log" "$dir/archive" 3>&- &
    logger=$!
    wait_until has_logged "$dir/archive" $H.cs.value
    kill -STOP $logger
    stop
    conf '[perf]' cs faults
    start
    is_counting
    kill -CONT $logger
    wait_until has_logged "$dir/archive" $H.faults.value
    kill $logger
}

@test "an event added during a pause stays off until it ends" {
    pmu_for_workload
    conf '[perf]' cs
    start
    "$BUILD/perfalloc" -d -f "$dir/perfevent/perflock" 3>&-
    conf '[dynamic]' calls.made
    reload
    workload 0 100
    same "$(value $H.calls.made.value cpu0) $(state calls.made)" "0 paused"
    pkill -f "perfalloc -d -f $dir/"
    wait_until is_counting
    workload 0 3
    same "$(value $H.calls.made.value cpu0)" 3
}

@test "a PMU whose files could not be read is tried again by itself" {
    pmu p nonsense events/x=event=0x2
    conf '[dynamic]' p.x
    start
    holds "$(reason p.x)" "cannot read the type"
    echo 1 >"$pmus/p/type"
    wait_until is_counting
}

@test "a reload finds a PMU that was not there before, also under -U" {
    pmu other 1
    conf '[dynamic]' late.x
    start_command "$BUILD/pmdaperfevent" --sysroot "$dir/root" -U nobody
    same "$(state late.x)" unavailable
    pmu late 1 events/x=event=0x2
    reload
    [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] || skip "this kernel may want CAP_SYS_ADMIN"
    same "$(state late.x)" counting
    holds "$(cat "$dir/config/pmda/perfevent.ids")" hwcounters.late.x
}
