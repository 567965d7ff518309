#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# stat's processes, intervals, breakdowns, formulas and comparisons. cli_stat.bats has the rest.
# shellcheck disable=SC2016 # For the inner shells.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

ours() { with_tracefs "$CLI" stat "$@"; }

# both OPTION... COMMAND...: perf stat and ours count the same run, into $dir/perf and $dir/ours.
both() {
    with_tracefs perf stat -x , -o "$dir/perf" -e "$CALL" "$@" "$CLI" stat -x , -o "$dir/ours" -e "$CALL" "$@" "${command[@]}"
    sed -i '/^#\|^$/d; s/^ *//' "$dir/perf"
}

# Sets $pid, and a $command that makes the process do its 5 x 1,000 calls.
start_threads() {
    mkfifo "$dir/in" "$dir/out"
    exec 7<>"$dir/in" 8<>"$dir/out"
    "$TOOLS/threads" 1000 <&7 >&8 3>&- &
    pid=$!
    read -r _ <&8
    command=(sh -c 'echo >&7; read -r _ <&8; sleep 0.25')
}

sum_of() { awk -F , -v field="$1" '{ total += $field } END { print total }' "$2"; }

@test "-p agrees with perf stat, on threads that run already and on new ones" {
    pmu_for_workload
    need_perf
    start_threads
    both -p $pid
    echo >&7
    same "$(cut -d , -f 1-3 "$dir/ours")" "5000,,$CALL"
    same "$(cut -d , -f 1-3 "$dir/perf")" "5000,,$CALL"
}

@test "-I agrees with perf stat, and its intervals add up to the whole" {
    pmu_for_workload
    need_perf
    start_threads
    both -I 100 -p $pid
    echo >&7
    same "$(sum_of 2 "$dir/ours") $(sum_of 2 "$dir/perf")" "5000 5000"
    (($(wc -l <"$dir/ours") >= 2))
    ours --json -I 10 -e "$CALL" -- sh -c '"$0" 0 70; sleep 0.3; "$0" 0 7' "$TOOLS/workload" >"$dir/record"
    same "$(jq -c '[([.intervals[].counts[0].value] | add, length > 1), .events[0].median, .intervals[-1].time == .runs[0].elapsed]' "$dir/record")" \
        '[77,true,77,true]'
}

@test "-A and --per-socket agree with perf stat, column for column" {
    pmu_for_workload
    need_perf
    need_two_cpus
    command=(sh -c 'taskset -c 0 "$0" 100 </dev/null; taskset -c 1 "$0" 7 </dev/null' "$TOOLS/threads")
    both -a -A >/dev/null
    same "$(cut -d , -f 1-4,6 "$dir/ours")" "$(cut -d , -f 1-4,6 "$dir/perf")"
    same "$(head -n 2 "$dir/ours" | cut -d , -f 1,2 | xargs)" "CPU0,500 CPU1,35"
    both -a --per-socket >/dev/null
    same "$(cut -d , -f 1-5,7 "$dir/ours")" "$(cut -d , -f 1-5,7 "$dir/perf")"
}

@test "a breakdown leaves an uncore event out where it is not counted, and has the whole too" {
    need_two_cpus
    pmu_for_workload
    pmu box 2 cpumask=0 "events/made=$(cat "$pmus/calls/events/made")"
    on_pmus "$CLI" stat --json -a -A -e box.made -M 'per_call = 3 * calls.made / calls.made' "$TOOLS/workload" 0 9 >"$dir/record"
    same "$(jq -c '[(., .places[:2][]) | [.events[].median, .formulas[].median]]' "$dir/record")" '[[9,9,3],[9,9,3],[null,0,null]]'
    output=$(on_pmus "$CLI" stat -a -A -e box.made "$TOOLS/workload" 0 9 2>&1)
    same "$(grep box.made <<<"$output" | xargs)" "all 9 box.made cpu0 9 box.made"
}

@test "without a command, -p ends with the process, and -a with a signal" {
    pmu_for_workload
    start_threads
    ours -I 10 -x , -o "$dir/ours" -e "$CALL" -p "$pid,$pid" 3>&- &
    wait_until test -s "$dir/ours"
    printf '\n\n' >&7
    wait $!
    same "$(sum_of 2 "$dir/ours")" 5000

    "$CLI" stat -a -I 10 -o "$dir/system" -e cs 3>&- &
    wait_until test -s "$dir/system"
    kill -INT $!
    wait $!
    holds "$(cat "$dir/system")" "seconds elapsed"
}

@test "a process that is absent, or another user's, is named" {
    run perfevent stat -p 2147483647 true
    same "$status $output" "1 pcp perfevent: cannot count process 2147483647: No such process"
    run as_nobody "$dir/cli" stat -e faults -p $$ true
    same "$status" 1
    holds "$output" "process $$ is another user's"
}

@test "with no -e it counts what this machine can, and gives the ratios" {
    pmu cpu 4
    fake=(env "LD_PRELOAD=$TOOLS/fake_pmu.so" FAKE_PMU_LOG=/dev/null)
    on_pmus "${fake[@]}" "$CLI" stat --json true >"$dir/record"
    holds "$(jq -r '[.events[].name] | join(" ")' "$dir/record")" \
        "task-clock context-switches cpu-migrations page-faults cycles instructions branches branch-misses"
    same "$(jq -c '.formulas | map({(.name): .median}) | add | [.ipc, .branch_miss_ratio, .cpus > 0]' "$dir/record")" '[1,1,true]'
    fits "$(on_pmus "${fake[@]}" "$CLI" stat -r 2 true 2>&1)"

    # A ratio of user mode to all modes would mean nothing.
    on_pmus "${fake[@]}" "$CLI" stat --json -e cycles,instructions:u,cache_misses,cache_references true >"$dir/record"
    same "$(jq -c '[.formulas[].name]' "$dir/record")" '["ghz","cache_miss_ratio"]'

    need_paranoid_2
    output=$(as_nobody "$dir/cli" stat true 2>&1)
    holds "$output" "page-faults, user mode only"
    lacks "$output" "not counted"
}

@test "a standard name adds up its events, each times its weight" {
    [ "$(uname -m)" = x86_64 ] || skip "these are Intel's memory controllers"
    pmu_for_workload
    for box in 0 1; do
        pmu uncore_imc_$box 2 cpumask=0 events/cas_count_{read,write}="$(cat "$pmus/calls/events/made")"
    done
    printf 'vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 106\n' >"$dir/cpuinfo"
    on_pmus sh -c 'mount --bind "$0" /proc/cpuinfo && exec "$@"' "$dir/cpuinfo" \
        "$CLI" stat --json -a -e memory_bytes "$TOOLS/workload" 0 10 >"$dir/record"
    same "$(jq -c '[(.events[] | .name, .median, (.members | length)), .formulas[].name]' "$dir/record")" \
        '["memory_bytes",2560,4,"memory_bandwidth"]'
}

@test "-M takes a definition, or the site's formula with just the lines that it needs" {
    pmu_for_workload
    conf '[dynamic]' 'calls.made name=work' cs 'broken nod' '[triple:derived]' 'work 3.0' '[cgroup]' '/*' faults \
        '[formulas]' 'unused = cs' 'half = work / 2' 'mine = triple + half' topdown
    formulas() { on_pmus "$CLI" stat --json "$@" "$TOOLS/workload" 0 10 | jq -c '[.events[].name, (.formulas[] | .name, .median)]'; }
    same "$(formulas -M mine)" '["work","half",5,"mine",35]'
    same "$(formulas -M 'low = min(calls.made, 4)')" '["work","low",4]'
    printf '%s\n' '[instructions:derived]' 'work 3.0' '[cycles:derived]' 'work 2.0' >>"$dir/perfevent/perfevent.conf"
    same "$(formulas -M ipc)" '["work","ipc",1.5]'
    output=$(on_pmus "$CLI" stat -M 'big = 123456789012 + 0 * calls.made' -M 'none = 1 / calls.made' true 2>&1)
    holds "$output" "123,456,789,012  big"
    holds "$output" "no value  none"
}

@test "-e and -M share one plan, in which each event of -e has its own counter and placement" {
    need_two_cpus
    pmu_for_workload
    conf '[dynamic]' 'calls.made name=work' '[formulas]' 'half = work / 2'
    on_pmus "$CLI" stat --json -a -e 'calls.made 1,calls.made 0' -e 'calls.made,{calls.made,cs}' -M half "$TOOLS/workload" 0 10 >"$dir/record"
    same "$(jq -c '[.events[] | select(.name != "cs") | [.name, .median]], [.events[:2][].cpus, .formulas[].median]' "$dir/record")" \
        '[["calls.made",0],["calls.made",10],["calls.made",10],["calls.made",10],["work",10]]'$'\n''["1","0",5]'

    pmu cpu 4
    on_pmus env "LD_PRELOAD=$TOOLS/fake_pmu.so" "FAKE_PMU_LOG=$dir/attrs" "$CLI" stat -e cycles,cycles -e cycles true
    same "$(grep -c cpu=-1 "$dir/attrs")" 3
}

@test "-M topdown counts its events as a group, for a command" {
    [ "$(uname -m)" = x86_64 ] || skip "these are Intel's events"
    pmu cpu 4 events/slots=event=0x400 events/topdown-{retiring=event=0x8000,bad-spec=event=0x8100,fe-bound=event=0x8200,be-bound=event=0x8300}
    on_pmus env "LD_PRELOAD=$TOOLS/fake_pmu.so" "FAKE_PMU_LOG=$dir/attrs" "$CLI" stat --json -M topdown true >"$dir/record"
    same "$(jq -c '[.formulas[] | .name, .median]' "$dir/record")" \
        '["frontend_bound",0.25,"backend_bound",0.25,"bad_speculation",0.25,"retiring",0.25]'
    same "$(grep -c 'cpu=-1 group=-1' "$dir/attrs") $(grep -c cpu=-1 "$dir/attrs")" "1 5"
}

@test "-x keeps a name that has the separator in one column" {
    same "$(perfevent stat -x , -e 'software/config=7,config1=0/' true 2>&1 | cut -d , -f 1-4)" '0,,"software/config=7,config1=0/"'
}

@test "options that cannot go together, and a wrong record, are refused before the command runs" {
    pmu box 1 cpumask=0 events/e=event=2
    echo '{"events": [], "runs": [], "summarized": 1}' >"$dir/empty"
    perfevent stat --json -e faults,cs true | jq 'del(.events[0])' >"$dir/edited"
    for call in '-A:add -a' '-a -p 1:not both' '-a -A --per-socket:not both' '-I 5:milliseconds from 10' \
        '-I 10 -r 2:not both' '-x , --json:cannot go with' '-x 1:no part of a number' '-p x:a process id' \
        '-M nosuch:no formula or group' '-M a=(:column' '-M a=box.e:add -a' '-a -A -M a=box.e:remove -A' \
        "--against $dir/absent:No such file" '--against Makefile:Makefile:1' "--against $dir/empty:has no runs" \
        "--against $dir/edited:has been edited"; do
        # shellcheck disable=SC2086 # A list of words.
        run on_pmus "$CLI" stat ${call%%:*} touch "$dir/ran"
        same "$call $status" "$call 2"
        holds "$output" "${call#*:}"
    done
    [ ! -e "$dir/ran" ]
}

@test "--no-reserve leaves the agent counting" {
    pmu cpu 4
    fake=(env "LD_PRELOAD=$TOOLS/fake_pmu.so" FAKE_PMU_LOG=/dev/null)
    conf '[perf]' instructions
    start_command "${fake[@]}" "$AGENT" --sysroot "$dir/root"
    on_pmus "${fake[@]}" "$CLI" stat --no-reserve -e cycles true
    same "$(value perfevent.perfalloc.pauses)" 0
    taskset -c 0 sleep 600 3>&- &
    wait_until grep -qx sleep /proc/$!/comm
    holds "$(on_pmus "${fake[@]}" "$CLI" stat -p $! -e cycles true 2>&1)" "the agent is paused"
    kill $!
}

# noisy SEED MEAN OPTION...: each run makes MEAN calls, give or take 2% by a normal distribution.
noisy() {
    perl -e 'srand shift; $mean = shift;
        printf "%d\n", $mean * (1 + 0.02 * sqrt(-2 * log(1 - rand)) * cos(6.2831853 * rand)) for 1 .. 100' "$1" "$2" |
        with_tracefs "$BUILD/pcp-perfevent" stat "${@:3}" -- sh -c 'read -r n; exec "$0" 0 "$n"' "$TOOLS/workload"
}

# bats test_tags=slow
@test "--against finds a change of 5%, and none in a program against itself" {
    pmu_for_workload
    verdict() { noisy "$@" --json --against "$dir/base" | jq -r '.against.changes[1].verdict'; }
    for seed in {1..20}; do
        noisy "$seed" 2000 --json -r 10 -o "$dir/base" -e "$CALL"
        verdict $((100 + seed)) 2000 >>"$dir/itself"
        ((seed > 5)) || verdict $((200 + seed)) 2100 >>"$dir/changed"
    done
    echo "# against itself: $(sort "$dir/itself" | uniq -c | xargs)" >&3
    (($(grep -c same "$dir/itself") >= 19))
    same "$(sort -u "$dir/changed")" higher
}

@test "--against shows a table of the changes, with a verdict for each" {
    pmu_for_workload
    noisy 20 2000 --json -r 10 -o "$dir/base" -e "$CALL"
    output=$(noisy 7 1900 --against "$dir/base" 2>&1)
    fits "$output"
    same "$(sed -n '5s/  .*//p' <<<"$output")" "seconds elapsed"
    grep -E ' -[3-7]\.[0-9]%  lower$' <<<"$output"
}

@test "--against gives no verdict from too few runs, and says what else differs" {
    perfevent stat --json -r 5 -e faults,cs true | jq '.host.kernel = "4.18" | .host.cpu_model = "Other" | .events[0].cpus = "99"' >"$dir/base"
    perfevent stat --json -r 4 --against "$dir/base" -e 'software/config=2,name=faults/u,migrations' false >"$dir/record" || true
    same "$(jq -c '[.against.changes[] | [.name, .verdict, .before != null]]' "$dir/record")" \
        '[["elapsed",null,true],["faults",null,true],["migrations",null,false]]'
    for warning in 'The CPU differs: it was "Other"' 'The kernel differs' 'The command differs' 'failed or was cut short this time' \
        'faults is not encoded as before' 'not counted on the same CPUs' 'no verdict from 5 runs and 4'; do
        holds "$(jq -r '.against.warnings[]' "$dir/record")" "$warning"
    done
}

# bats test_tags=slow
@test "the study in docs/profiling.md runs as written, for an ordinary user" {
    need cc perf
    need_paranoid_2
    mkdir -p "$dir/home/.pcp/bin"
    cp "$BUILD/pcp-perfevent" "$dir/home/.pcp/bin"
    sed -n '/^```sh/,/^```$/{/```/d; p}' docs/profiling.md >"$dir/study"
    chown -R nobody "$dir/home"
    output=$(cd "$dir/home" && as_nobody env HOME="$dir/home" bash -e "$dir/study" 2>&1)
    same "$(sort -k 2n "$dir/home/faults.folded" | tail -n 1 | sed 's/.*;main;//; s/ .*//')" draw
    grep -E '^page-faults .*%  lower$' <<<"$output"
}

@test "an event on some CPUs says so, and gives a formula no value for the whole" {
    need_two_cpus
    conf '[perf]' 'cpu-clock 0 name=one' 'cpu-clock name=all' '[formulas]' 'r = all / one'
    output=$(perfevent stat -a -M r true 2>&1 | xargs)
    holds "$output" "one, ns, CPU 0 only"
    holds "$output" "no value r one is placed on only some of these CPUs"
    same "$(perfevent stat -a --per-socket -x , -e 'cs 0' true 2>&1 | cut -d , -f 1,2)" S0,1
}

@test "repeats end with the process, and keep the runs that it lived through" {
    sleep 600 3>&- &
    perfevent stat --json -r 9 -e faults -p $! -- sh -c 'echo >>"$1"; [ "$(wc -l <"$1")" = 3 ] || exit 0
        kill "$0"; while grep -qs "^State:.[^Z]" "/proc/$0/status"; do :; done' $! "$dir/runs" >"$dir/record"
    same "$(jq -c '[.summarized, (.runs | length)]' "$dir/record")" '[2,3]'
    run perfevent stat -x , -e faults sh -c 'kill $$'
    holds "$output" "cut short"
}
