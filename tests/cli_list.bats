#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# pcp perfevent list, and what all the subcommands share.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

names() { perfevent list --json "$@" 2>/dev/null | jq -r '.events[].event'; }

@test "every event that list prints is accepted by check, here and on each made-up machine" {
    with_tracefs "$CLI" list --json >"$dir/list"
    same "$(jq -r '.events[].source' "$dir/list" | grep -v 'rapl\|sysfs' | sort -u | xargs)" "libpfm4 software tracepoint"
    # Opening each tracepoint would take minutes, and a sysroot opens nothing.
    (echo '[dynamic]' && jq -r '.events[].event' "$dir/list") >"$dir/all.conf"
    with_tracefs "$CLI" check --json --sysroot / "$dir/all.conf" >"$dir/out" 2>/dev/null
    same "$(jq '[.events[] | select(.encoding == null)] | length' "$dir/out")" 0

    for file in tests/machines/*.txt; do
        machine=$MACHINES/$(basename "$file" .txt)
        (echo '[dynamic]' && names --sysroot "$machine") >"$dir/all.conf"
        perfevent check --json --sysroot "$machine" "$dir/all.conf" >"$dir/out" 2>/dev/null
        same "$(jq '[.events[] | select(.encoding != null)] | length' "$dir/out")" "$(($(wc -l <"$dir/all.conf") - 1))"
    done
}

@test "a pattern is any part of a name, in any case, or a glob" {
    same "$(names --sysroot "$MACHINES/xeon" CAS_COUNT_r | xargs)" "uncore_imc_0.cas_count_read uncore_imc_1.cas_count_read"
    same "$(names 'software.m*faults' | xargs)" "software.major-faults software.minor-faults"
    run perfevent list no-such-thing
    same "$status" 1
    holds "$output" "no event or formula matches 'no-such-thing'"
}

@test "an event comes with its description, its unit and the terms that it leaves open" {
    holds "$(perfevent list LLC-LOAD-MISSES)" "Last-level cache read misses"
    holds "$(perfevent list --sysroot "$MACHINES/sapphire" energy-pkg | xargs)" "in units of 2.32831e-10 Joules"
    holds "$(perfevent list --sysroot "$MACHINES/sapphire" retiring | xargs)" "{cpu.slots,cpu.topdown-retiring}"
    same "$(names --sysroot "$MACHINES/power" PM_PB_CYC)" "hv_24x7.PM_PB_CYC chip:0"
    fits "$(with_tracefs "$CLI" list)"
}

@test "a name that no file could hold is left out, and odd bytes stay text" {
    pmu odd 1 events/{fine,'a b','a#b',x.value}=event=0 $'events/\xff=event=0' $'events/fine.unit=\xff\e[31m"'
    same "$(names --sysroot "$dir/root" odd.)" odd.fine
    fits "$(perfevent list --sysroot "$dir/root" odd.)"
}

@test "--probe tells what opens from what does not, and why" {
    pmu good 1 events/e=event=2
    pmu bad 4000 events/e=event=2
    same "$(on_pmus "$CLI" list --probe --json d.e | jq -r '.events[] | "\(.event) \(.opens) \(.reason)"')" \
        $'bad.e no the PMU does not support this event; choose another\ngood.e yes null'
    fits "$(on_pmus "$CLI" list --probe)"
    same "$(with_tracefs "$CLI" list --probe --json sched:sched_switch | jq -r '.events[].opens')" yes
}

@test "--probe tells an unprivileged user what they can have, and which setting blocks the rest" {
    need_paranoid_2
    run as_nobody "$dir/cli" list --probe software.
    output=$(tr -s ' \n' ' ' <<<"$output")
    holds "$output" "software.page-faults for your own commands Page faults"
    holds "$output" "software.context-switches no Context switches"
    holds "$output" "kernel.perf_event_paranoid is 2"
}

@test "each subcommand has help with an example, and a wrong call exits with 2" {
    for subcommand in list check reload status stat record report verify tables job index top; do
        holds "$(perfevent $subcommand --help)" "Example: "
        fits "$(perfevent $subcommand --help)"
        run perfevent $subcommand --nonsense
        same "$subcommand $status" "$subcommand 2"
    done
    for call in '' lsit 'list a b' 'list --probe --sysroot /' 'check a b' 'check --sysroot /nonexistent' \
        'status now' 'status -t soon' 'status -h a -a b'; do
        # shellcheck disable=SC2086 # A list of words.
        run perfevent $call
        same "$call: $status" "$call: 2"
    done
}

@test "only status, job, index and top take pcp's -h and -a" {
    for subcommand in list check reload stat record report verify tables; do
        run pcp -h 127.0.0.1 "$CLI" $subcommand
        same "$status $output" "2 pcp perfevent: $subcommand is for this machine; only status, job, index and top take -h HOST or -a ARCHIVE"
    done
}

@test "colour is for terminals, a closed pipe is quiet, and a full disk is not" {
    need script
    on_terminal() { script -qec "env TERM=xterm $1 $CLI list software.cpu-clock" /dev/null; }
    holds "$(on_terminal NO_COLOR=)" $'\e[1msoftware.cpu-clock'
    fits "$(on_terminal NO_COLOR=1)"
    (trap '' PIPE && with_tracefs "$CLI" list 2>"$dir/said" | true)
    same "$(cat "$dir/said")" ""
    run bash -c "$CLI list software >/dev/full"
    same "$status" 1
    holds "$output" "No space left"
}

@test "bash completes subcommands, options and events" {
    # shellcheck source=share/completion.bash
    . share/completion.bash
    # shellcheck disable=SC2317 # The completion calls it.
    pcp() { shift && "$CLI" "$@"; }
    completions() {
        COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDBREAKS=' :' _pcp_perfevent
        echo "${COMPREPLY[*]}"
    }
    same "$(completions 'pcp -h x perfevent st')" "status stat"
    same "$(completions 'pcp perfevent check --st')" --strict
    same "$(completions 'pcp perfevent stat -e cs,software.cpu-')" "cs,software.cpu-clock cs,software.cpu-migrations"
    same "$(completions 'pcp perfevent stat -e PERF_COUNT_HW_CACHE_LL:MI')" MISS
    same "$(completions 'pcp perfevent check ')" ""
}
