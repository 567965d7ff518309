#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# pcp perfevent status.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

# of NAME FILTER: from the record in $output.
of() { jq -rc --arg name "$1" ".events[] | select(.name == \$name) | $2" <<<"$output"; }

# A CPU's clock gains a second each second.
is_clock_rate() { same "$(of "$1" ".rate / ${2:-1e9} / $N_CPUS | . > 0.5 and . < 2")" true; }

begin() {
    pmu p 1 events/ms=event=0 events/ms.scale=1e-6 events/ms.unit=ms events/level=event=7 events/level.snapshot=1
    conf '[dynamic]' cpu-clock p.ms p.level pagefaults 'cs nod' '[twice:derived]' 'cpu-clock 2.0'
    start
}

shows_the_events() {
    is_clock_rate cpu_clock
    is_clock_rate p.ms 1e3
    is_clock_rate derived.twice 2e9
    same "$(of cpu_clock '[.state, .reason, .duty * 1]')" '["counting",null,1]'
    same "$(of p.ms .unit) $(of p.level '[.rate, .level * 1]')" 'ms [null,0]'
    same "$(of pagefaults '[.state, .rate]') $(of cs .state)" '["unavailable",null] invalid'
    holds "$(of pagefaults .reason)" "the nearest spelling is page-faults"
    same "$(jq .errors <<<"$output")" 1
}

@test "a live agent's events, here and through pcp -h" {
    begin
    output=$(perfevent status --json -t 0.3)
    shows_the_events
    output=$(pcp -h "127.0.0.1:$PMCD_PORT" -t 0.3 "$CLI" status --json)
    shows_the_events
    output=$(as_nobody "$dir/cli" status -t 0.1)
    fits "$output"
    grep -E '^cpu_clock +counting +[0-9.]+G/s +100.0%$' <<<"$output"
}

@test "an archive's, at its end or earlier" {
    begin
    record first perfevent
    output=$(pcp -a "$dir/first" "$CLI" status --json)
    shows_the_events
    conf '[perf]' cs
    reload
    record second perfevent
    pmlogextract "$dir"/{first,second,both} 2>/dev/null
    same "$(perfevent status --json -a "$dir/both" | jq -r '.events[].name')" cs
    output=$(perfevent status --json -a "$dir/both" -O +0.25)
    same "$(of cpu_clock .state)" counting
}

@test "it names the holder, gives no rate for a pause, and leaves the 0 in active for others" {
    begin
    output=$("$BUILD/perfalloc" --strict "$CLI" status -t 0.1)
    grep -E '^Counters +paused; held by pid [0-9]+ uid 0' <<<"$output"
    grep -E '^cpu_clock +paused +- +-$' <<<"$output"
    perfevent status -t 0.1
    same "$(value perfevent.active)" 0

    perfevent status --json -t 2 >"$dir/out" &
    until has_ended $!; do "$BUILD/perfalloc" true; done
    output=$(cat "$dir/out")
    same "$(of cpu_clock .rate)" null
}

@test "nested cgroups are not counted twice" {
    need_cgroups
    mkdir -p "$cgroups/job/step"
    conf '[cgroup]' "$J/job" "$J/job/step" cpu-clock
    start
    in_cgroup job/step timeout 20 sh -c "while :; do :; done # $dir/" 3>&- &
    output=$(perfevent status --json -t 0.5)
    same "$(of cgroup.cpu_clock '.rate > 1e7 and .rate < 1.3e9')" true
}

@test "stock's agent, and its archives, give rates without states" {
    need_stock
    conf '[perf]' cpu-clock
    start_on_mounted_pmus "$(stock pmdaperfevent)" -U root
    record old $H
    for source in '-t 0.3' "-a $dir/old"; do
        # shellcheck disable=SC2086 # A list of words.
        output=$(perfevent status --json $source)
        is_clock_rate cpu_clock
        same "$(of cpu_clock '[.state, .duty * 1]')" '[null,1]'
    done
}

@test "no pmcd, no agent and no archive each get a message" {
    run perfevent status -h "127.0.0.1:$PMCD_PORT"
    same "$status ${output%% on *}" "1 pcp perfevent: cannot reach pmcd"
    run perfevent status -a "$dir/absent"
    same "$status ${output%% /*}" "1 pcp perfevent: cannot open the archive"
    begin
    record other pmcd.pid
    run perfevent status -a "$dir/other"
    same "$status $output" "1 pcp perfevent: the archive has no perfevent metrics"
    rm "$dir/launch" # Or pmcd may start it again.
    kill -KILL "$(agent_pid)"
    run perfevent status
    same "$status" 1
    holds "$output" "no perfevent agent"
}

has_free() { [ "$(value perfevent.counters.free) $(perfevent status --json -t 0.01 | jq .free_counters)" = "$1 ${1:-null}" ]; }

@test "it says how many counters are free, where that is known, and warns at none" {
    pmu none 4000
    conf '[dynamic]' cs
    start
    has_no_value perfevent.counters.free
    lacks "$(perfevent status -t 0.01)" Free
    stop

    pmu cpu 4
    mkdir -p "$dir/root/proc/sys/kernel"
    conf '[dynamic]' r01 'r02 0' cs
    start_command env LD_PRELOAD="$TOOLS/fake_pmu.so" FAKE_PMU_LOG=/dev/null FAKE_PMU_COUNTERS=3 \
        "$BUILD/pmdaperfevent" --no-bpf --sysroot "$dir/root"
    has_free 1
    holds "$(perfevent status -t 0.01 | tr -s ' ')" "Free 1 general counter,"
    same "$("$BUILD/perfalloc" --strict pmprobe -v perfevent.counters.free)" "perfevent.counters.free 1 3"
    wait_until has_free 1

    echo 1 >"$dir/root/proc/sys/kernel/nmi_watchdog"
    has_free ""
    perfevent reload
    has_free 0
    holds "$(perfevent status -t 0.01)" "warning: no general counter"

    conf '[options]' skip_cpus=0 '[dynamic]' 'r01 0' cs
    perfevent reload
    has_free 2
}
