#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Archives, and the ids that let them merge.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

describe() { pminfo -md "$@" | grep .; }

@test "an archive replays the values, instances, labels and help" {
    pmu_for_workload
    conf '[dynamic]' calls.made no.such '[half:derived]' 'calls.made 0.5'
    start
    workload 0 4321
    record first perfevent
    stop
    same "$(value $H.calls.made.value cpu0 -a "$dir/first")" 4321
    same "$(value perfevent.derived.half.value cpu0 -a "$dir/first")" 2160.5
    same "$(value perfevent.event.state no.such -a "$dir/first")" unavailable
    holds "$(pminfo -a "$dir/first" -lt $H.calls.made.value)" '"cpu":0'
    holds "$(pmval -a "$dir/first" -r -t 0.05 -i cpu0 $H.calls.made.value)" 4321
    pmlogcheck "$dir/first"
}

@test "archives from before and after an edit and a new PMU merge" {
    need_two_cpus
    pmu_for_workload
    conf '[dynamic]' calls.made 'cs 1' faults '[x:derived]' cs
    start
    workload 0 111
    record before perfevent
    kept=("$H".{calls.made,cs,software.cpu_clock}.value perfevent.derived.x.value)
    described=$(describe "${kept[@]}")
    stop

    pmu added 1 events/{a,b}=event=0x2
    conf '[y:derived]' cs '[dynamic]' added.b cs 'calls.made 0' 'software.cpu-clock 0' '[x:derived]' calls.made
    start
    workload 0 222
    same "$(describe "${kept[@]}")" "$described"
    record after perfevent
    stop

    pmlogextract "$dir/before" "$dir/after" "$dir/merged"
    same "$(logged_values "$dir/merged" $H.calls.made.value cpu0)" "111 222"
    same "$(pminfo -a "$dir/merged" $H.faults.value $H.added.b.value | wc -l)" 2
}

@test "a removed name resolves with no values and is not listed" {
    conf '[perf]' cs faults
    start
    described=$(describe $H.faults.value perfevent.times.faults.enabled)
    stop
    conf '[perf]' cs
    start
    same "$(describe $H.faults.value perfevent.times.faults.enabled)" "$described"
    same "$(pmprobe $H.faults.value)" "$H.faults.value 0"
    omits faults pminfo perfevent
}

@test "pmlogger outlives a restart of the agent without one of its events" {
    conf '[perf]' cs faults
    start
    echo "log mandatory on 100 msec { $H }" >"$dir/logger.conf"
    pmlogger -c "$dir/logger.conf" -l "$dir/pmlogger.log" "$dir/live" 3>&- &
    logger=$!
    wait_until has_logged "$dir/live" 'hwcounters.faults.value'
    conf '[perf]' cs migrations
    restart_agent TERM
    wait_until has_logged "$dir/live" '<mark>'
    wait_until has_logged "$dir/live" 'faults.value): No values'
    wait_until has_logged "$dir/live" 'hwcounters.migrations.value'
    # First, since a signal in the midst of a request makes pmlogger log an error.
    lacks "$(cat "$dir/pmlogger.log")" Error
    kill $logger
    wait $logger || true
}

@test "a counter's name is never served as a gauge" {
    pmu p 1 events/{count,level}=event=0x2 events/level.snapshot=1
    conf '[dynamic]' 'p.count name=x'
    start
    stop
    conf '[dynamic]' 'p.level name=x'
    start
    holds "$(reason x)" "archives know this name as a counter"
    same "$(pmprobe $H.x.value)" "$H.x.value 0"
}

@test "two fresh hosts agree, whatever the order of the lines" {
    # These two names have the same hash.
    conf '[perf]' 'cs name=e555' 'faults name=e1880'
    start
    described=$(describe $H)
    stop
    rm "$dir/config/pmda/perfevent.ids"
    conf '[perf]' 'faults name=e1880' 'cs name=e555'
    start
    same "$(describe $H)" "$described"
}

@test "archives from with and without -C merge" {
    conf '[perf]' cs cpu-clock
    start
    record strict $H
    stop
    start -C
    record dashed $H
    pmlogextract "$dir/strict" "$dir/dashed" "$dir/merged"
    same "$(pminfo -a "$dir/merged" $H | grep -c value)" 3
}
