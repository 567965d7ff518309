#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Requests at ten times each limit. The agent has a cap on its CPU time and on its memory.
# shellcheck disable=SC2030,SC2031,SC2154 # A flood sets $answered and the like.
# shellcheck source=tests/lib/floods.bash
. tests/lib/floods.bash

JOBS=perfevent.cgroup.hwcounters.cs.value

# start_capped SECONDS MEGABYTES: pmcd waits for as long as a busy machine may need.
start_capped() {
    pmcd_options="-t 60" start_command prlimit --cpu="$1" --as=$(($2 << 20)) \
        "$BUILD/pmdaperfevent" --sysroot "$dir/root"
    wait_until has_settled
    [ -z "${cgroups:-}" ] || need_bpf
}

# make_jobs COUNT [PERL]: the expression gives the rest of each name.
make_jobs() { perl -e 'mkdir "$ARGV[0]/$_" . '"${2:-q()}"' or die $! for 1 .. $ARGV[1]' "$cgroups" "$1"; }

follows() { [ "$(value perfevent.cgroup.followed)" = "$1" ]; }
megabytes() { awk '/^RssAnon/ { print int($2 / 1024) }' "/proc/$(agent_pid)/status"; }

@test "a metric that one fetch names 16,000 times is worked out once, and its repeats are limited" {
    need_cgroups
    make_jobs 512
    conf '[perf]' 'context-switches name=cs' '[cgroup]' "$J/*" cs max=512
    start_capped 2 100
    wait_until follows 512
    flood root -n 20 -r 16000 fetch perfevent.perfalloc.holders
    same "$answered" 20

    # Each repeat of these takes over 10 KiB, so 4 MiB has room for fewer than 400.
    for metric in perfevent.cgroup.gaps $JOBS; do
        flood root -n 1 -r 100 fetch "$metric"
        same "$answered" 1
        flood root -n 5 -r 16000 fetch "$metric"
        same "$too_big" 5
    done
    same "$(pminfo -f perfevent.version{,} | grep -c ' value "')" 2
    at_most "$(megabytes)" 20
}

@test "cgroups with long names stall neither labels nor listings, and leave no memory behind" {
    need_cgroups
    make_jobs 512 'q(x) x 3900'

    # Each byte of these takes four in an instance's name.
    make_jobs 512 'qq(\xff) x 3900'
    make_jobs 512 'q(y) x 200'
    conf '[perf]' 'context-switches name=cs' '[cgroup]' "$J/*" cs max=2000
    start_capped 3 100
    wait_until follows 1536
    same "$(pminfo -fl $JOBS | grep -cE 'xxxxx"\] value')" 512
    pminfo -f $JOBS | cut -d '"' -f 2 >"$dir/names"
    same "$(grep -x "$J/\.\.\.[0-9a-f]\{8\}" "$dir/names" | sort -u | wc -l)" 512
    flood nobody -n 20 labels $JOBS
    same "$answered" 20
    flood nobody -n 20 instances $JOBS
    same "$answered" 20
    at_most "$(megabytes)" 30
}

# bats test_tags=slow
@test "a profile of 16,000 instances costs little, even with 16,000 jobs" {
    need_cgroups
    make_jobs 16000
    conf '[perf]' 'context-switches name=cs' '[cgroup]' "$J/*" cs max=16000
    start_capped 30 150
    wait_until follows 16000
    # Starting may take seconds by itself, so the flood has a cap of its own.
    prlimit --pid "$(agent_pid)" --cpu=$(($(ps -o times= -p "$(agent_pid)") + 4))
    flood root -n 40 -p 16000 fetch $JOBS
    same "$answered" 40
}

# bats test_tags=slow
@test "a fetch of 40 million values gets the first 4 million, and a refusal of the rest" {
    need_cgroups
    make_jobs 10000
    conf '[perf]' 'context-switches name=cs' '[cgroup]' "$J/*" cs max=10000 \
        "$(seq -f $'[d%g:derived]\ncs' 4000)"
    start_capped 6 300
    wait_until follows 10000
    pmprobe -b 8000 -f perfevent.cgroup.derived >"$dir/probed"
    same "$(grep -vc 'Result size exceeded' "$dir/probed")" 400
    same "$(grep -v 'Result size exceeded' "$dir/probed" | grep '\.d[0-9]' | cut -d ' ' -f 2 | uniq)" 10000
    at_most "$(megabytes)" 80
}

@test "stores that are refused leave no memory behind" {
    pmu none 4000
    conf '[perf]' context-switches
    start_capped 3 60
    flood nobody -n 2000 -r 3000 store perfevent.control.reload
    same "$answered" 2000
    at_most "$(megabytes)" 10
}

@test "clients' intervals take at most 64 MiB, end with their clients, and spare another user's" {
    need_cgroups
    make_jobs 1000
    conf '[perf]' 'context-switches name=cs' '[cgroup]' "$J/*" cs max=1000 '[many:derived]' \
        "$(yes cs | head -n 400)" '[formulas]' 'rate = many / duration_time'
    start_capped 20 250
    wait_until follows 1000
    cp "$TOOLS/ask" "$dir/ask"
    coproc OTHER { as_uid 40000 "$dir/ask" perfevent.{host.formula.rate.value,formula.rate.interval} 3>&-; }
    ask_other() { echo >&"${OTHER[1]}" && read -r _ interval <&"${OTHER[0]}"; }
    ask_other
    began=$(date +%s%3N)

    # An interval takes 40 bytes for each job and member, so 42 clients' would take 640 MiB.
    flood nobody -c 42 -n 1 fetch perfevent.cgroup.formula.rate.value
    same "$answered" 42
    has_shrunk() { [ "$(megabytes)" -le 64 ]; }
    wait_until has_shrunk

    # A client that had been forgotten would start from this fetch.
    value perfevent.host.formula.rate.value
    sleep 1
    took=$(($(date +%s%3N) - began))
    ask_other
    at_most "$took" "$(awk "BEGIN { print int($interval * 1000) + 1 }")"
    kill "$OTHER_PID"
}

# bats test_tags=slow
@test "a flood of large requests from 50 connections costs the logger no sample" {
    need_cgroups
    make_jobs 4000 'q(x) x 3900'
    conf '[perf]' 'context-switches name=cs' '[cgroup]' "$J/*" cs max=4000
    start_capped 20 200
    wait_until follows 4000
    start_flood nobody -c 50 instances $JOBS
    wait_until has_refused
    logs_each_second perfevent.host.hwcounters.cs.value
    stop_flood
    echo "$answered listings and $refused refusals in $took ms; the logger's longest interval was $longest ms"
    grep "1/5 of the agent's time" "$log"
}
