#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# pcp perfevent record and report, with the perf that is on PATH.
# shellcheck disable=SC2016 # Many commands are for an inner shell, or for jq.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

CALL=syscalls:sys_enter_getppid

need_tracepoints() {
    need_perf
    with_tracefs test -d /sys/kernel/tracing/events/${CALL/://} || skip "this kernel has no system call tracepoints"
}

# sample OPTION... COMMAND...: a new recording, in $dir/out.
sample() {
    rm -rf "$dir/out"
    with_tracefs "$CLI" record -o "$dir/out" "$@"
}

# query FILTER: of that recording's report. f(NAME) is a function.
query() { perfevent report --json "$dir/out" | jq -cr 'def f($name): .functions[] | select(.name == $name); '"$1"; }

warning() { query ".warnings[] | select(.kind == \"$1\").text"; }

# within POINTS SHARE PERCENT
within() { awk -v points="$1" -v got="$2" -v due="$3" 'BEGIN { exit !((100 * got - due) ^ 2 <= points ^ 2) }' || same "$2" "about $3%"; }

# build NAME OPTION...: another build of tools/hotspots.
build() { cc -Isrc -O0 -o "$dir/$1" "${@:2}" tests/tools/hotspots.c; }

# Hardware events then open as page fault counters, and $dir/attrs has what was asked for.
on_fake_pmus() { on_pmus env "LD_PRELOAD=$TOOLS/fake_pmu.so" "FAKE_PMU_LOG=$dir/attrs" "$@"; }
start_on_fake_pmus() { start_command env "LD_PRELOAD=$TOOLS/fake_pmu.so" "FAKE_PMU_LOG=$dir/attrs" "$AGENT" --sysroot "$dir/root"; }

# A folder as format 1 has it. Later releases must still read it.
write_format_1() {
    mkdir "$dir/out"
    cat >"$dir/out/record.json" <<'END'
{"format": 1, "version": "2.1.0", "time": "2026-01-31T09:00:00Z", "host": {"name": "node7"}, "mode": "command",
 "command": ["./job", "-n"], "event": "cache-misses", "events": [{"user_only": true}], "partial": false,
 "frequency": 1999, "period": null, "call_graph": "fp", "max_stack": 127,
 "runs": [{"interrupted": false, "elapsed": 2000000000, "exit_status": 0}],
 "samples": 1000, "weight": 10000, "lost": 0, "throttled": 0}
END
    cat >"$dir/out/stacks.jsonl" <<'END'
{"function":"main","file":"/gone/job","kernel":false,"changed":false}
{"function":"walk","file":"/gone/job","kernel":false,"changed":false}
{"function":"add","file":"/gone/libm.so","kernel":false,"changed":false}
{"process":"job","samples":400,"weight":9000,"frames":[1,1,1,0]}
{"process":"job","samples":600,"weight":1000,"frames":[2,1,0]}
END
}

@test "an ordinary user's program with 75% of its time in one function is reported so" {
    need_perf
    need_paranoid_2
    install -d -o nobody "$dir/home"
    cp "$TOOLS/hotspots" "$dir/job"
    as_nobody "$dir/cli" record -o "$dir/home/out" "$dir/job" 1000 2>"$dir/said"
    ln -s home/out "$dir/out"
    if [ "$(query .event)" = cpu-clock ]; then holds "$(cat "$dir/said")" "sampling cpu-clock, since"; else same "$(query .event)" cycles; fi
    same "$(query '[.functions[:2][].name, .lost, .warnings, .events[0].user_only]')" '["hot","cold",0,[],true]'
    within 5 "$(query 'f("hot").self / .samples')" 75
    within 5 "$(query 'f("cold").self_share')" 25
    within 5 "$(query 'f("main").total / .samples')" 100
    same "$(query '[f("hot").callers[:2][].name]')" '["often","seldom"]'
    within 5 "$(query 'f("hot").callers[0].share')" 50
    same "$(query '[.functions[].self] | add')" "$(query .samples)"

    output=$(as_nobody "$dir/cli" report --callers "$dir/out")
    fits "$output"
    holds "$output" "at 1999 Hz, user mode only"
    grep -A 1 -E '^ 7[0-9]\.[0-9]% .* hot +job$' <<<"$output" | grep -E '% +from often +job$'
    perfevent report --folded "$dir/out" | grep -E '^job;.*main;descend;seldom;hot [0-9]+$'
}

@test "every hit of a tracepoint is a sample, and perf's own report agrees" {
    need_tracepoints
    sample -e "$CALL" -- sh -c '"$0" 1 & "$0" 1; wait' "$TOOLS/hotspots"
    # The shell asks for its parent too.
    same "$(perfevent report --folded "$dir/out" | awk '/^hotspots;/ { n += $NF } END { print n }')" 60
    same "$(query '[.period, .frequency, .lost]')" '[1,null,0]'
    same "$(query .samples)" "$(perf script -i "$dir/out/perf.data" -F comm | grep -c -e '^ *sh' -e hotspots)"
    same "$(warning few_samples)" ""

    sample -e "$CALL" -- perl -Mthreads -e '$_->join for map threads->create(sub { getppid for 1..100 }), 1..3'
    same "$(query .samples)" 300

    # Nothing from before the exec is the command's.
    sample -e syscalls:sys_enter_execve true
    same "$(query .samples)" 0
    holds "$(warning few_samples)" "there are no samples"

    taskset -c 0 "${WITH_TRACEFS[@]}" "$CLI" record -o "$dir/tenth" -e "$CALL" -c 10 "$TOOLS/hotspots" 1
    same "$(jq -c '[.samples, .weight]' "$dir/tenth/record.json")" '[3,30]'
}

@test "-a samples other processes, and a placement only its CPUs" {
    need_tracepoints
    need_two_cpus
    cp "$TOOLS/hotspots" "$dir/other"
    mkfifo "$dir/go" "$dir/done"
    hits() {
        (cat "$dir/go" && taskset -c 0 "$dir/other" 1 && taskset -c 1 "$dir/other" 1 && : >"$dir/done") >&2 3>&- &
        sample -a -e "$1" -- sh -c ": >$dir/go; cat $dir/done"
        perfevent report --folded "$dir/out" | awk '/^other;/ { n += $NF } END { print n }'
    }
    same "$(hits "$CALL") $(hits "$CALL 1") $(query .mode)" "60 30 system"
}

@test "the folder has stat's record, and reads the same without the program, perf or perf.data" {
    need_perf
    cp "$TOOLS/hotspots" "$dir/job"
    HOME=$dir/home sample --json -F 3001 -e cpu-clock:u "$dir/job" 200 >"$dir/printed"
    cmp "$dir/printed" "$dir/out/record.json"
    shared='[.version, .host, .mode, .reserved, .command, .executable, .events[0].encoding]'
    same "$(query "$shared")" "$(perfevent stat --json -e cpu-clock:u "$dir/job" 200 | jq -c "$shared")"
    same "$(query '[.format, .frequency, .runs[0].exit_status, .runs[0].elapsed > 2e8, .functions[0].name]')" '[1,3001,0,true,"hot"]'

    reports() { for form in --callers --folded --json; do PATH=/nonexistent "$CLI" report $form "$1"; done; }
    before=$(reports "$dir/out")
    cp /bin/true "$dir/job"
    same "$(reports "$dir/out")" "$before"
    rm "$dir/job" "$dir"/out/perf.*
    mv "$dir/out" "$dir/moved"
    same "$(reports "$dir/moved")" "$before"
}

@test "shares go by the events that samples stand for, and recursion counts once" {
    write_format_1
    same "$(perfevent report --callers "$dir/out" | sed 's/  */ /g')" "./job -n
2 s on node7, at 2026-01-31T09:00:00Z
1,000 samples of cache-misses, at 1999 Hz, user mode only

 Self Total Samples Function File
 90.0% 100.0% 400 walk job
 100.0% from main job
 90.0% from walk job
 10.0% 10.0% 600 add libm.so
 10.0% from walk job
 0.0% 100.0% 0 main job"
    same "$(query '[.functions[] | [.name, .self, .total]]')" '[["walk",400,1000],["add",600,600],["main",0,1000]]'
    same "$(perfevent report --folded "$dir/out")" $'job;main;walk;add 1000\njob;main;walk;walk;walk 9000'
    same "$(perfevent report --folded --json "$dir/out" | jq -r '.folded[]')" "$(perfevent report --folded "$dir/out")"
}

@test "a folder that is damaged, cut short or of a later format is refused" {
    refuses() {
        rm -rf "$dir/out" && write_format_1 && (cd "$dir/out" && eval "$1")
        run perfevent report "$dir/out"
        same "$status" 1
        holds "$output" "$2"
    }
    refuses "sed -i '\$d' stacks.jsonl" "cut short"
    refuses "truncate -s -9 stacks.jsonl" "damaged at line 5"
    refuses "sed -i 's/2,1,0/3,1,0/' stacks.jsonl" "damaged at line 5"
    refuses "rm stacks.jsonl" "stacks.jsonl: No such file"
    refuses "truncate -s -9 record.json" "record.json is damaged"
    refuses "rm stacks.jsonl; sed -i 's/format\": 1/format\": 2/' record.json" "format 2, which needs a later"
    refuses "rm ./*" "give a folder that 'pcp perfevent record' has made"
}

@test "lost samples are counted" {
    need_tracepoints
    # perf's buffer fills while it is stopped. The last call lets an older kernel report that.
    sample -e "$CALL" taskset -c 0 sh -c 'perf=$(pgrep -P $PPID | grep -vx $$); kill -STOP $perf
        perl -e "getppid for 1..50000"; kill -CONT $perf; sleep 0.3; perl -e getppid' 2>"$dir/said"
    query '.samples, .lost'

    # The kernel's count includes its few records of forks and mappings.
    same "$(query '.lost > 10000 and (.samples + .lost | . > 50000 and . < 50200)')" true
    holds "$(cat "$dir/said")" "and lost $(query .lost);"
    holds "$(warning lost)" "a lower -F"
    holds "$(perfevent report "$dir/out")" "Warning: $(query .lost) samples"
    holds "$(perfevent report --folded "$dir/out" 2>&1 >/dev/null)" "were lost"
}

@test "throttling is reported" {
    need_tracepoints
    # Each hit of this one adds nanoseconds, so it overflows thousands of times in one tick.
    sample -e sched:sched_stat_runtime -c 2 "$TOOLS/hotspots" 20
    same "$(query '.throttled > 0')" true
    holds "$(warning throttled)" kernel.perf_event_max_sample_rate

    # At a period of 1 it is one sample, which weighs that much.
    sample -e sched:sched_stat_runtime "$TOOLS/hotspots" 100
    same "$(query '[.throttled, .weight > 9e7, .samples < 1e5]')" '[0,true,true]'
}

@test "too few samples, and call chains that are too deep, are reported" {
    need_perf
    sample -F 200 "$TOOLS/hotspots" 100 "$(cat /proc/sys/kernel/perf_event_max_stack)"
    holds "$(warning few_samples)" "too few samples to mean much: with $(query .samples), "
    holds "$(warning deep_stacks)" "raise kernel.perf_event_max_stack"
}

@test "missing symbols are reported, and a program that the run replaces gets no wrong ones" {
    need_perf
    build stripped -s
    sample "$dir/stripped" 100
    holds "$(warning no_symbols)" "in $dir/stripped; build it without stripping"
    perfevent report --folded "$dir/out" | grep -F ';[stripped];[stripped] '

    build renamed -Dhot=wrong
    for change in "cp $dir/renamed" rm; do
        build job
        sample sh -c "$dir/job 100; $change $dir/job"
        same "$(query '[f("wrong")]')" '[]'
        holds "$(warning no_symbols)" "in $dir/job; it had been changed or removed"
    done

    # One that the run makes before it uses it is in order.
    sample sh -c "cp $TOOLS/hotspots $dir/job; $dir/job 100"
    same "$(query '[f("hot").file]')" "[\"$dir/job\"]"
}

@test "missing frame pointers are reported, and the remedy works" {
    need_perf
    [ "$(uname -m)" = x86_64 ] || skip "other CPUs keep a caller in a register, or always have a chain"
    build job -fomit-frame-pointer
    sample "$dir/job" 100
    holds "$(warning no_frame_pointers)" "$dir/job seems to lack frame pointers: build it with -fno-omit-frame-pointer"
    sample --call-graph dwarf -F 499 "$dir/job" 300
    same "$(warning no_frame_pointers)" ""
    same "$(query '[f("hot").callers[].name] | sort')" '["often","seldom"]'
}

@test "a stack that is deeper than dwarf's copy of it is reported" {
    need_perf
    cc -O0 -o "$dir/job" -x c - <<'END'
void leaf(void) { for (volatile int i = 0; i < 100000000; i++) continue; }
void large(void) { volatile char frame[20000]; for (int i = 0; i < 20000; i++) frame[i] = 0; leaf(); }
int main(void) { large(); return 0; }
END
    sample --call-graph dwarf -F 499 "$dir/job"
    same "$(query '[f("main") | select(.total_share > 0.5)]')" '[]'
    holds "$(warning no_frame_pointers)" "if its stack is deep, record with --call-graph dwarf,65528"
    sample --call-graph dwarf,32768 -F 499 "$dir/job"
    same "$(query '[.call_graph, .stack_bytes, f("main").total_share > 0.5]')" '["dwarf",32768,true]'
}

@test "dwarf finds the caller of the C library, wherever that is loaded" {
    need_tracepoints
    is_at_least 5.16 "$(perf --version | cut -d ' ' -f 3)" || skip "perf has had --synth since 5.16"
    cc -O0 -o "$dir/job" -x c - <<<'int getppid(void); void ask(void) { getppid(); } int main(void) { ask(); }'
    for _ in 1 2 3 4 5 6; do
        sample -e "$CALL" --call-graph dwarf "$dir/job"
        same "$(query '[f("ask").total]')" '[1]'
    done
}

@test "C++ overloads have a row each" {
    need_perf
    need c++
    c++ -O0 -o "$dir/job" -x c++ - <<END
#include <sys/prctl.h>
char memory[600][131072];
void work(int) { for (int i = 0; i < 100; i++) memory[i][65536] = 1; }
void work(double) { for (int i = 100; i < 600; i++) memory[i][65536] = 1; }
int main() { prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); work(1); work(1.0); }
END
    sample -e page-faults:u -c 1 "$dir/job"
    same "$(query '[f("work(int)", "work(double)").self]')" '[100,500]'
}

@test "-p samples a running process until it ends, -t a thread, and -C some CPUs" {
    need_tracepoints
    need_two_cpus
    mkfifo "$dir/go" "$dir/done"
    is_sampling() { pgrep -x -P "$(pgrep -P "$1" perf || echo 0)" sh; }
    for option in --pid --tid; do
        perl -e 'open F, shift; getppid for 1..40' "$dir/go" 3>&- &
        "${WITH_TRACEFS[@]}" "$CLI" record -o "$dir/out$option" -e "$CALL" $option $! 3>&- &
        wait_until is_sampling $!
        : >"$dir/go"
        wait $!
        same "$(jq -c '[.samples, .mode, .duty > 0.98]' "$dir/out$option/record.json")" '[40,"process",true]'
    done
    holds "$(perfevent report "$dir/out--tid")" "Thread $(jq '.pids[0]' "$dir/out--tid/record.json")"

    cp "$TOOLS/hotspots" "$dir/other"
    sample -C 1 --event "$CALL" -- sh -c "taskset -c 0 $dir/other 1; taskset -c 1 $dir/other 1"
    same "$(perfevent report --folded "$dir/out" | awk '/^other;/ { n += $NF } END { print n }')" 30
}

@test "without -o, the folder is perfevent.data, and the one before it is kept" {
    need_perf
    cli=$(realpath "$CLI")
    cd "$dir"
    for n in 1 2 3; do same "$("$cli" record -q -g -F max -m 16 -e cpu-clock:P true $n 2>&1)" ""; done
    same "$(jq -r '.command[1]' perfevent.data/record.json perfevent.data.old/record.json | xargs)" "3 2"
    same "$("$cli" report | head -n 1)" "true 3"
    same "$(jq .frequency perfevent.data/record.json)" "$(cat /proc/sys/kernel/perf_event_max_sample_rate)"
}

@test "-D leaves out the start" {
    need_tracepoints
    sample -e "$CALL" -D 1000 perl -e 'getppid for 1..5; sleep 2; getppid for 1..7'
    same "$(query .samples)" 7
}

@test "names stay text" {
    need_perf
    need objcopy
    name=$'a;b\n\e[1m (c)\xff' symbol=$'f<void (int)>;"\e[2J\n\ng'
    mkdir "$dir/x (old)"
    objcopy --redefine-sym "hot=$symbol" "$TOOLS/hotspots" "$dir/x (old)/$name"
    sample "$dir/x (old)/$name" 100
    same "$(query '.functions[0].name')" "$symbol"
    same "$(query '.functions[0].file, .lost')" "$dir"'/x (old)/a;b\x0a\x1b[1m (c)\xff'$'\n0'
    omits $'\e' perfevent report --callers "$dir/out"
    output=$(perfevent report --folded "$dir/out" 2>/dev/null)
    holds "$output" ';often;f<void (int)>\x3b"\x1b[2J\x0a\x0ag '
    same "$(grep -cv '^a\\x3bb\\x0a\\x1b\[1m (c)\\xff;.* [0-9]*$' <<<"$output")" 0
}

# vendor_names PMU...: the agent's tables then have VENDOR.EVENT for each, with the codes 0x71, 0x72...
vendor_names() {
    jq -n '[$ARGS.positional | to_entries[] |
        {Unit: .value, Topic: "t", EventName: "vendor.event", Encoding: "\(.value)/event=0x7\(.key + 1)/"}]' --args "$@" >"$dir/list"
    printf '#!/bin/sh\n[ "$1" = list ] && cat %s || echo perf version 9.9\n' "$dir/list" >"$dir/lister"
    chmod +x "$dir/lister"
    on_pmus "$CLI" tables --from "$dir/lister" -o "$dir/tables"
    conf '[options]' "tables=$dir/tables"
}

# agrees OPTION...: perf opens just what the record says. It prints each type and config, with the CPUs.
agrees() {
    local pid cpu words flags i modes=([4]=user [5]=kernel [6]=hv [7]=idle [19]=host [20]=guest) excluded
    rm -rf "$dir/out" "$dir/attrs"
    on_fake_pmus "$CLI" record -o "$dir/out" "$@" -- sh -c 'echo $$' >"$dir/pid" || return
    while read -r pid cpu _ words; do
        read -ra words <<<"$words"
        # perf adds a dummy event of its own.
        [[ $pid == "pid=$(cat "$dir/pid")" && ${words[0]: -8}:${words[1]} != 00000001:9 ]] || continue
        flags=$((16#${words[5]})) excluded=
        for i in "${!modes[@]}"; do ((flags >> i & 1)) && excluded+=" ${modes[i]}"; done
        echo "$cpu $((16#${words[0]: -8})) 0x${words[1]} 0x${words[7]} 0x${words[8]} $((flags >> 2 & 1))$excluded"
    done <"$dir/attrs" | sort -u >"$dir/opened"
    same "$(cut -d ' ' -f 2- "$dir/opened" | sort -u)" "$(query '.events[].encoding |
        [.type, .config, .config1, .config2, if .pinned then 1 else 0 end, .exclude[]] | map(tostring) | join(" ")' | sort)" || return
    awk '{ print $2 ":" $3 "@" substr($1, 5) }' "$dir/opened" | xargs
}

# bats test_tags=slow
@test "perf opens our encoding of each kind of spelling" {
    need_perf
    pmu cpu 4 format/event=config:0-7 format/umask=config:8-15 format/ldlat=config1:0-15 format/x=config2:0-7 \
        events/loads=event=0xcd,umask=1,ldlat=3
    vendor_names cpu
    while read -r expected event; do
        echo "$event"
        opened=$(agrees -e "$event" </dev/null)
        same "${opened%%@*}" "$expected"
    done <<'END'
0:0x0 cycles
0:0x1 instructions:k
0:0x5 branch-misses:uD
0:0x3 PERF_COUNT_HW_CACHE_MISSES:u=1
3:0x10002 PERF_COUNT_HW_CACHE_LL:READ:MISS
4:0x1c2 RAW:mine rawcode=0x1c2
4:0x3c r3c:G
4:0x1cd cpu.loads
4:0x2a1 cpu/event=0xa1,umask=2,x=7/uH
4:0x71 VENDOR.EVENT:u
1:0x2 page-faults:u
END
    for case in PERF_COUNT_HW_CPU_CYCLES:precise=2@2 cycles:pp@2 cycles:up@1 cycles:P@3; do
        agrees -e "${case%@*}"
        flags=$(awk -v pid="pid=$(cat "$dir/pid")" '$1 == pid && $4 ~ /00000000$/ { print $9; exit }' "$dir/attrs")
        same $((16#$flags >> 15 & 3)) "${case#*@}"
    done
    agrees
    same "$(query .event)" cycles
}

@test "on a hybrid CPU, each kind of core is sampled, or the report says that one is not" {
    need_perf
    need_two_cpus
    is_at_least 5.13 "$(perf --version | cut -d ' ' -f 3)" || skip "perf has known hybrid CPUs since 5.13"
    pmu cpu_core 4 cpus=0 events/slots=event=0x400 events/topdown-retiring=event=0x8000
    pmu cpu_atom 10 cpus=1 events/made=event=0x22
    same "$(agrees -e branch-misses:u)" "0:0x400000005@0 0:0xa00000005@1"
    same "$(agrees -e LLC-load-misses)" "3:0x400010002@0 3:0xa00010002@1"
    vendor_names cpu_core cpu_atom
    same "$(agrees -e VENDOR.EVENT)" "4:0x71@0 10:0x72@1"
    [ "$N_CPUS" != 2 ] || same "$(warning partial)" ""
    same "$(agrees -e cpu_core/branch-misses/)" "0:0x400000005@0"
    same "$(agrees -e cpu_atom/made/)" "10:0x22@1"
    holds "$(warning partial)" "only one kind of core"
    run on_fake_pmus "$CLI" record -o "$dir/none" -e cpu_core/topdown-retiring/ true
    holds "$status $output" "2 pcp perfevent: cpu_core/topdown-retiring/ is read from the slots counter"
}

@test "it reserves only the CPUs that it needs, and nothing for a software event" {
    need_perf
    need_two_cpus
    pmu cpu 4
    conf '[perf]' instructions
    start_on_fake_pmus
    is_resumed() { [ "$(value perfevent.perfalloc.paused)" = 0 ]; }
    held_by() {
        rm -rf "$dir/out"
        wait_until is_resumed
        on_fake_pmus taskset -c 1 "$CLI" record -o "$dir/out" "$@" -- pmprobe -v perfevent.perfalloc.cpus | cut -d ' ' -f 3- | xargs
    }
    same "$(held_by -e cpu-clock) $(query .reserved) $(value perfevent.perfalloc.pauses)" " false 0"
    same "$(held_by -e cycles) $(query .reserved)" "1 true"
    same "$(held_by -a -e 'cycles 0')" 0
    same "$(held_by -a)" "0-$((N_CPUS - 1))"
}

@test "the agent has its counters back while the symbols are found" {
    need_perf
    pmu cpu 4
    conf '[perf]' instructions
    start_on_fake_pmus

    # The stand-in for the PMU takes no samples, so this perf samples the clock.
    mkdir "$dir/bin"
    cat >"$dir/bin/perf" <<END
#!/bin/bash
[ \$1 != script ] || pmprobe -v perfevent.perfalloc.paused >$dir/paused
LD_PRELOAD= exec $(command -v perf) "\${@/#0:0x0*/cpu-clock}"
END
    chmod +x "$dir/bin/perf"
    PATH=$dir/bin:$PATH on_fake_pmus "$CLI" record -o "$dir/out" -e cycles "$TOOLS/hotspots" 50
    same "$(query .reserved) $(cat "$dir/paused")" "true perfevent.perfalloc.paused 1 0"
}

# refused STATUS MESSAGE COMMAND...: the user's command is not run, and no folder is left.
refused() {
    local said ended=0
    said=$("${@:3}" -o "$dir/home/out" touch "$dir/home/ran" 2>&1) || ended=$?
    holds "$said" "$2"
    same "$ended $(ls "$dir/home")" "$1 "
}

@test "what cannot be sampled is refused before the command runs" {
    need_perf
    mkdir "$dir/home"
    pmu uncore_imc_0 20 cpumask=0 events/reads=event=4
    pmu power 21 cpumask=0 events/energy-pkg=event=2
    for event in 'uncore_imc_*.reads' power/energy-pkg/; do
        refused 2 "cannot be sampled; count it with 'pcp perfevent stat -a'" on_pmus "$CLI" record -a -e "$event"
    done
    refused 2 "RAPL:PACKAGE_ENERGY" perfevent record -a -e RAPL:PACKAGE_ENERGY
    refused 2 "cycles" perfevent record -e cylces
    refused 2 "one event" perfevent record -e cs,faults
    refused 2 "one event" perfevent record -e '{cs,faults}'
    refused 2 "one event" perfevent record -e cs -e faults
    refused 2 "give fp, dwarf or dwarf,BYTES" perfevent record --call-graph lbr
    refused 2 "no CPU 9999" perfevent record -C 9999
    refused 2 "remove the placement" perfevent record -e 'cs 0'
    refused 2 "not both" perfevent record -F 9 -c 9
    refused 2 "from 1 to" perfevent record -c 0
    refused 2 "kernel.perf_event_max_sample_rate is" perfevent record -F 4000000000
    [ ! -d /sys/bus/event_source/devices/msr ] || refused 1 "can only be counted" perfevent record -e msr/tsc/
}

@test "without perf or permission, it says so before the command runs" {
    need_perf
    install -d -o nobody "$dir/home" "$dir/bin"
    ln -s "$(command -v touch)" "$dir/bin"
    refused 1 "record needs Linux's perf, which cannot be run: No such file or directory; install" env PATH="$dir/bin" "$CLI" record
    printf '#!/bin/sh\n[ "$1" = "$WORKS" ] && exit\necho no perf for this kernel >&2\nexit 2\n' >"$dir/bin/perf"
    chmod +x "$dir/bin/perf"
    refused 1 "fails and says: no perf for this kernel; install" env PATH="$dir/bin" "$CLI" record
    refused 1 "perf record failed, and said: no perf for this kernel" env WORKS=--version PATH="$dir/bin" "$CLI" record

    need_paranoid_2
    for options in -a '-e faults:k' '-e cs'; do
        # shellcheck disable=SC2086 # A list of words.
        refused 1 "kernel.perf_event_paranoid is 2" as_nobody "$dir/cli" record $options
    done
}

@test "an existing folder is never touched" {
    need_perf
    mkdir "$dir/out"
    echo mine >"$dir/out/perf.data"
    run perfevent record -o "$dir/out" touch "$dir/ran"
    holds "$status $output" "it exists, and record never overwrites"
    same "$status $(ls "$dir/out") $(cat "$dir/out/perf.data")" "2 perf.data mine"
    [ ! -e "$dir/ran" ]
}

@test "the command keeps its input, output, environment, limits and exit status" {
    need_perf
    ulimit -Sn 999
    show='cat; ulimit -n; ls /proc/self/fd; env | grep -v ^_= | sort; grep "^Sig[BI]" /proc/self/status'
    same "$(echo in | "$CLI" record -o "$dir/first" sh -c "$show")" "$(echo in | sh -c "$show")"
    run sample sh -c 'exit 42'
    same "$status" 42
    holds "$(perfevent report "$dir/out")" "(exit status 42)"
    sample "$dir/nothing" || status=$?
    same "$status" 127
    [ ! -e "$dir/out" ]
}

@test "a signal reaches the command, and the folder is still whole" {
    need_perf
    "$CLI" record -o "$dir/out" sh -c "trap '$TOOLS/hotspots 100; exit 7' TERM; touch $dir/began; while :; do sleep 0.05; done" 3>&- &
    wait_until test -e "$dir/began"
    kill $!
    wait $! || status=$?
    same "$status $(query '[.runs[0].interrupted, f("hot").self > 0]')" "7 [true,true]"
    holds "$(perfevent report "$dir/out" | xargs)" "(cut short)"
}

@test "killing it ends the command and perf, and leaves a folder that does not look whole" {
    need_perf
    "$CLI" record -o "$dir/out" sh -c "touch $dir/began; exec sleep 600" 3>&- &
    wait_until test -e "$dir/began"
    recorder=$!
    mapfile -t children < <(pgrep -P $recorder)
    same "${#children[@]}" 2
    kill -KILL $recorder
    for pid in "${children[@]}"; do wait_until has_ended "$pid"; done
    run perfevent report "$dir/out"
    holds "$status $output" "1 pcp perfevent: cannot read $dir/out: it is unfinished"
}

@test "if perf ends before the command, or the disk fills, the folder is unfinished" {
    need_perf
    for signal in INT KILL; do
        run sample sh -c 'kill -$0 $(pgrep -P $PPID | grep -vx $$); sleep 0.2' $signal
        same "$status" 1
        holds "$output" "$dir/out is unfinished: perf record ended early"
        [ ! -e "$dir/out/record.json" ]
    done
    mkdir "$dir/small"
    run unshare --mount sh -c 'mount -t tmpfs -o size=256k tmpfs "$0"
        "$1" record -o "$0/out" "$2" 400 100; echo "status $?"; "$1" report "$0/out"' "$dir/small" "$CLI" "$TOOLS/hotspots"
    holds "$output" "status 1"
    holds "$output" "it is unfinished"
}
