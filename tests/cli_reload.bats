#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# pcp perfevent reload, and what status says of a file that is not in force.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

flat() { tr -s ' \n' ' '; }

@test "it waits for the reload, and shows what changed" {
    pmu other 1
    conf '[dynamic]' cs faults late.x
    start
    pmu late 1 events/x=event=0x2
    mapfile -t many < <(seq -f 'alignment-faults name=e%g' 300)
    conf '[dynamic]' cs late.x pagefaults "${many[@]}"
    output=$(perfevent reload)
    same "$(value perfevent.active)" $((302 * N_CPUS))
    fits "$output"
    output=$(flat <<<"$output")
    holds "$output" "applied $dir/perfevent/perfevent.conf changed late.x counting added pagefaults unavailable this host has no"
    holds "$output" "added e300 counting removed faults Every file is in force."
    same "$(perfevent reload --json | jq -c .)" '{"in_force":true,"applied":[],"refused":[],"errors":[],"events":[]}'
}

@test "a refused file is plain to see, in reload's exit status and in status" {
    file=$dir/perfevent/perfevent.conf
    conf '[perf]' cs
    start
    omits File perfevent status -t 0.01
    conf '[perf]' 'faults nod'
    mkdir "$file.d"
    printf '[perf]\nmigrations\n' >"$file.d/a.conf"
    holds "$(perfevent status -t 0.01 | flat)" "not the one on disk: run 'pcp perfevent reload' on that host $file $file.d/a.conf"

    run perfevent reload
    same "$status" 1
    holds "$output" "$file:2: unknown option 'nod'"
    holds "$(flat <<<"$output")" "applied $file.d/a.conf refused $file added migrations counting A refused file"
    holds "$(perfevent status -t 0.01 | flat)" "not the one on disk: a reload was refused"
    same "$(perfevent status -t 0.01 --json | jq -c '[.stale, .differs]')" "[1,[\"$file\"]]"
}

@test "it fails while a line that was wrong at the start still is" {
    conf '[perf]' cs 'faults nod'
    start
    run perfevent reload
    same "$status ${lines[-1]}" "1 The lines with errors are not in force."
}

@test "without root, the agent or pmcd, it says which is missing" {
    run perfevent reload
    same "$status" 1
    holds "$output" "cannot reach pmcd"
    conf '[perf]' cs
    start
    run as_nobody "$dir/cli" reload
    same "$status" 1
    holds "$output" "run this as root"
    kill -KILL "$(agent_pid)"
    wait_until has_ended "$(agent_pid)"
    run perfevent reload
    same "$status" 1
    holds "$output" "pmcd is not running this agent"
}

@test "an optional event that this host lacks has its reason, and no warning" {
    conf '[perf]' 'cs optional' cs 'nosuch optional' '{faults,absent} optional' '[formulas]' 'topdown optional'
    start
    for name in cs:0 nosuch:1 faults:1 formula.retiring:1; do
        same "${name%:*}:$(value perfevent.event.optional "${name%:*}")" "$name"
    done
    holds "$(reason nosuch)" "no such event"
    lacks "$(cat "$log")" Warning
    holds "$(perfevent status -t 0.01 | flat)" "nosuch unavailable (optional)"
}
