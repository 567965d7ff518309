#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Formulas through pmcd and its clients. The workload's calls make their values exact.
# Runs both ways: with BPF, and with --no-bpf.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/cgroups.bash
. tests/lib/cgroups.bash

F=perfevent.formula
FORMULAS=('[formulas]' 'calls = calls.made' 'two = 2 * calls.made / calls.made' 'busy = cpu\-clock / duration_time / 1e9')

# listen METRIC...: a client that stays, for ask().
listen() {
    coproc CLIENT { "$TOOLS/ask" "$@" 3>&-; }
    ask >/dev/null
}

# That client's next fetch: each metric's values, or - for none.
ask() {
    echo >&"${CLIENT[1]}"
    read -r answer <&"${CLIENT[0]}"
    echo "$answer"
}

# within PERCENT NUMBER EXPECTED
within() {
    awk -v share="$1e-2" -v got="$2" -v due="$3" 'BEGIN { exit !(got >= (1 - share) * due && got <= (1 + share) * due) }' ||
        same "$2" "$3, within $1%"
}

begin() {
    need_two_cpus
    pmu_for_workload
    conf "${FORMULAS[@]}" "$@"
    start
}

@test "a formula has a value at each scope, its text, its interval, help and a state" {
    begin
    workload 0 30
    workload 1 12
    same "$(value $F.calls.value cpu1) $(value perfevent.package.formula.two.value package0) $(value perfevent.host.formula.calls.value)" "12 2 42"
    same "$(value $F.two.expression)" "2 * $H.calls.made.value / $H.calls.made.value"
    same "$(state formula.two) $(value perfevent.event.counting formula.two) [$(reason formula.two)]" "counting 1 []"
    awk -v seconds="$(value $F.busy.interval)" 'BEGIN { exit !(seconds > 0 && seconds < 60) }'
    holds "$(pminfo -d $F.two.value | xargs)" "Data Type: double InDom: 127.1000000"
    holds "$(pminfo -d $F.two.value | xargs)" "Semantics: instant Units: none"
    omits Error pminfo -tT $F perfevent.host.formula
    same "$(pminfo perfevent | grep -E 'formula\.(ipc|watts)\.value' | sort | xargs)" \
        "$(echo perfevent.{cgroup.,,host.}formula.ipc.value perfevent.host.formula.watts.value perfevent.package.formula.{ipc,watts}.value)"
    same "$(PCP_INTERVAL=0.1 perfevent status --json | jq -c '.events[] | select(.name == "formula.calls") | [.state, .level == 0]')" '["counting",true]'
}

@test "two clients at different intervals do not disturb each other" {
    begin
    listen perfevent.host.formula.calls.value $F.calls.value
    "$TOOLS/fetch" 100000000 perfevent.host.formula.calls.value $F.calls.value >/dev/null 3>&- &
    for count in 1000 7 250000; do
        workload 1 $count
        value perfevent.host.formula.calls.value >/dev/null
        holds "$(ask)" "$count; 0 $count"
    done
    kill $!
}

@test "an idle or paused CPU has no value, and the others keep theirs" {
    begin
    listen $F.two.value perfevent.host.formula.two.value
    same "$(ask)" "-; -"
    workload 1 5
    same "$(ask)" "2; 2"
    workload 0 5
    workload 1 5
    "$BUILD/perfalloc" --strict --cpus 0 true
    wait_until has_resumed
    same "$(ask)" "2; -"
    workload 0 5
    workload 1 5
    same "$(ask)" "2 2; 2"
}

has_resumed() { [ "$(value perfevent.perfalloc.paused)" = 0 ]; }

@test "a job has its own value, from its birth, and none if it ran in a pause or has gone" {
    need_two_cpus
    follow "${FORMULAS[@]}"
    sed -i '/^calls.made$/d' "$dir/perfevent/perfevent.conf"
    start
    listen $C.formula.calls.value
    make_cgroups a
    calls_in a 77
    workload 0 1000
    same "$(ask) $(value $C.complete "$J/a")" "77 1"
    calls_in a 5
    "$BUILD/perfalloc" --strict --cpus 1 true
    wait_until has_resumed
    same "$(ask)" 5
    "$BUILD/perfalloc" --strict sh -c "echo 0 >$cgroups/a/cgroup.procs"
    wait_until has_resumed
    calls_in a 5
    same "$(ask)" -
    calls_in a 9
    rmdir "$cgroups/a"
    wait_until has_settled
    same "$(ask), $(ask)" "9, -"
}

@test "a job that had to wait for room has no value for the interval in which it catches up" {
    follow max=2 "${FORMULAS[@]}"
    start
    make_cgroups a b
    wait_until has_settled
    listen $C.formula.calls.value
    sed -i s/max=2/max=1/ "$dir/perfevent/perfevent.conf"
    reload
    calls_in b 1000
    ask >/dev/null
    sed -i s/max=1/max=2/ "$dir/perfevent/perfevent.conf"
    reload
    wait_until has_settled
    calls_in b 5
    same "$(ask)" 0
    calls_in b 7
    same "$(ask)" "0 7"
}

@test "a formula whose event the kernel refuses has a reason, and costs no job its completeness" {
    follow '[formulas]' 'bad = none@event=1@ / calls.made' 'worse = calls.mad'
    pmu none 4000
    start
    make_cgroups a
    calls_in a 3
    same "$(state formula.bad) $(state formula.worse) $(value $C.complete "$J/a") [$(value perfevent.host.formula.bad.value)]" \
        "unavailable unavailable 1 []"
    holds "$(reason formula.bad)" "none_event_1_: the PMU does not support this event"
    holds "$(cat "$log")" "perfevent.conf:6: worse: column 9: calls.mad: "
    holds "$(reason formula.worse)" "the nearest name is calls.made"
}

@test "the formulas that every host has give the known ratios" {
    conf_known_ratios 1.5
    start
    for ratio in ipc cache_miss_ratio branch_miss_ratio; do
        within 1e-6 "$(value $F.$ratio.value cpu0)" "${KNOWN_RATIOS[$ratio]}"
    done

    # A rate's interval is timed beside the counters, so a long one makes a late reading matter little.
    sleep 1
    within 5 "$(value $F.ghz.value cpu0)" "${KNOWN_RATIOS[ghz]}"
    within 5 "$(value $F.flops.value cpu0)" "${KNOWN_RATIOS[flops]}"
    within 5 "$(value perfevent.host.formula.flops.value)" "$((2 * N_CPUS))e9"
}

@test "an archive has the values, and enough to compute them again" {
    begin 'mean = 3 * cpu\-clock / (cpu\-clock + calls.made * 1e5)'
    "$TOOLS/workload" 0 50000000 3>&- &
    record archive perfevent.host $F
    kill $!
    logged() { dump_archive "$dir/archive" "$1" | sed -n 's/.*): *value //p' | tail -n "$2" | tr -d '"'; }
    text=$(logged $F.mean.expression 1)
    growth() { logged "perfevent.host.hwcounters.$1.value" 2 | tac | paste -sd -; }
    for event in cpu_clock calls.made; do text=${text//$H.$event.value/($(growth $event))}; done
    within 0.01 "$(logged perfevent.host.formula.mean.value 1)" "$(awk "BEGIN { print $text }")"
    within 0.01 "$(logged $F.busy.interval 1)" \
        "$(awk "BEGIN { print ($(growth cpu_clock)) / 1e9 / $(logged perfevent.host.formula.busy.value 1) }")"
}

@test "a formula's PMIDs outlive a reload that drops it, and its text may be large" {
    begin 'f0 = calls.made' "$(for i in $(seq 13); do echo "f$i = f$((i - 1)) + f$((i - 1))"; done)"
    workload 0 1
    same "$(value perfevent.host.formula.f13.value) $(value $F.f13.expression | grep -o calls.made | wc -l)" "8192 8192"
    before=$(pminfo -m $F.two.value)
    conf '[dynamic]' cs
    reload
    same "$(pminfo -m $F.two.value) [$(value $F.two.value cpu0)$(value $F.two.expression)]" "$before []"
}
