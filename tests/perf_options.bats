#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# perf's own command lines, given to stat and record and to the perf that is on PATH.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

# columns FIELDS PROGRAM ARGUMENT...: those fields of each event's line.
columns() {
    with_tracefs "$2" stat --field-separator , --output "$dir/csv" "${@:3}" >/dev/null
    grep -v -e '^#' -e '^$' -e ',,,,' "$dir/csv" | cut -d , -f "$1" | xargs
}

# agrees FIELDS ARGUMENT...: it prints what both gave.
agrees() {
    local ours
    ours=$(columns "$1" "$CLI" "${@:2}")
    same "$ours" "$(columns "$1" perf "${@:2}")" >&2 && echo "$ours"
}

@test "each option that perf's help lists is taken, or refused with what to do instead" {
    need_perf
    for tool in stat record; do
        options=$(perf $tool -h 2>&1 | sed -En 's/^ +(-[a-zA-Z])?,? *(--[a-z-]+)?.*/\1 \2/p' | xargs)
        holds "$options" "-e --event"
        for option in $options; do
            # Without a command, nothing runs but what -a starts, and the wrong CPU stops that.
            run "$BUILD/pcp-perfevent" $tool -C 9999 "$option" 1
            same "$status" 2
            lacks "$output" "--help"
        done
    done
    run perfevent stat --cgroup=x true
    holds "$output" "stat lacks perf's --cgroup; list the cgroup under [cgroup]"
    run perfevent record -b true
    holds "$output" "record lacks perf's -b; run 'perfalloc perf record ...'"
}

@test "globs of tracepoints, weak groups and -d give perf's events" {
    pmu_for_workload
    need_perf
    for events in "${CALL%?}?" "{${CALL%?}*,sched:sched_process_exec}" "{$CALL,sched:sched_process_fork}:W"; do
        holds "$(agrees 1,3 --event "$events" "$TOOLS/workload" 0 123)" "123,$CALL"
    done
    sorted() { columns 1,3 "$1" -e 'syscalls:sys_enter_getp*' perl -e 'getpgrp for 1..7' | xargs -n 1 | sort; }
    same "$(sorted "$CLI")" "$(sorted perf)"
    holds "$(sorted "$CLI")" 7,syscalls:sys_enter_getpgid
    for detail in -d -dd -ddd; do
        same "$(columns 3 "$CLI" $detail -e cs true)" "$(columns 3 perf $detail -e cs true)"
    done

    # A group that cannot open is split only if it is weak.
    pmu lost 4000 events/e=event=1
    counts() { on_pmus "$CLI" stat --json -e "$1" "$TOOLS/workload" 0 5 | jq -c '[.events[].median]'; }
    same "$(counts '{calls.made,lost.e}') $(counts '{calls.made,lost.e}:W')" "[null,null] [5,null]"
}

@test "a glob of tracepoints works in the file, and a name may start with a digit" {
    mkdir -p "$dir"/root/sys/kernel/tracing/events/9p/9p_client_{req,res}
    cp -r "$MACHINES"/xeon/. "$dir/root"
    echo 7 >"$dir/root/sys/kernel/tracing/events/9p/9p_client_req/id"
    echo 8 >"$dir/root/sys/kernel/tracing/events/9p/9p_client_res/id"
    conf '[dynamic]' '9p:9p_client_re* 0' '9p:none*' '[both:derived]' '9p:9p_client_re?'
    perfevent check --json --sysroot "$dir/root" "$dir/perfevent/perfevent.conf" >"$dir/out"
    same "$(jq -c '[.events[] | select(.line > 0) | [.name, .encoding.config // (.members | length)]]' "$dir/out")" \
        '[["9p_9p_client_req","0x7"],["9p_9p_client_res","0x8"],["9p_none_",0],["derived.both",2]]'
    holds "$(cat "$dir/out")" "no tracepoint matches"

    id=$(with_tracefs cat /sys/kernel/tracing/events/sched/sched_process_exec/id) || skip "there is no tracefs"
    echo "$id" >"$dir/root/sys/kernel/tracing/events/9p/9p_client_req/id"
    unshare --mount sh -c "mount --bind $dir/root/sys/kernel/tracing /sys/kernel/tracing &&
        $CLI stat --json -e cs,9p:9p_client_req sh -c /bin/true" >"$dir/out"
    same "$(jq -c '[.events[].name, .events[1].median > 0]' "$dir/out")" '["cs","9p:9p_client_req",true]'
}

@test "-C and each breakdown give perf's places and counts" {
    pmu_for_workload
    need_perf
    need_two_cpus
    calls=(-e "$CALL" sh -c "$TOOLS/workload 0 70; $TOOLS/workload 1 5")
    same "$(agrees 1 -C 0 "${calls[@]}") $(agrees 1 --cpu 1 "${calls[@]}")" "70 5"
    same "$(agrees 1,2 --cpu 0,1 --no-aggr "${calls[@]}")" "CPU0,70 CPU1,5"
    for unit in core die socket node; do
        agrees 1-3 --all-cpus --per-$unit "${calls[@]}"
    done
    pmu box 1 cpumask=0 events/e=event=2
    holds "$(on_pmus "$CLI" stat -a --per-core -e box.e true 2>&1)" "use --per-socket"
    holds "$(on_pmus "$CLI" stat -C 1 -e box.e true 2>&1)" "needs a CPU that -C leaves out"
}

@test "--timeout, --interval-count and -D bound the run as perf's do" {
    pmu_for_workload
    need_perf
    same "$(agrees 1 --timeout 700 -e "$CALL" sh -c "$TOOLS/workload 0 9; exec sleep 600")" 9
    same "$(agrees 1 --delay 700 -e "$CALL" sh -c "$TOOLS/workload 0 9; sleep 1.2; $TOOLS/workload 0 4")" 4
    same "$(agrees 2 -a --interval-print 100 --interval-count 3 -e "$CALL")" "0 0 0"

    perfevent stat --json --timeout 10 -r 3 -e cs sleep 600 >"$dir/out"
    same "$(jq .summarized "$dir/out")" 3
    perfevent stat -I 10 --interval-count 1 -e cs sh -c "sleep 0.3; touch $dir/ended"
    [ -e "$dir/ended" ]
    same "$(perfevent stat --json -D 60000 -e cs true | jq -r '.events[0].reason')" "the run ended within the delay of -D"
}

@test "-t counts one thread of a process" {
    need_perf
    with_tracefs test -d /sys/kernel/tracing/events/syscalls || skip "this kernel has no system call tracepoints"
    mkfifo "$dir"/{1,2,done}
    # shellcheck disable=SC2016 # For perl.
    perl -Mthreads -e 'sub serve { for (1..2) { open my $f, "<", "$ARGV[0]/$_[0]"; getpgrp for 1..$_[0]; open $f, ">", "$ARGV[0]/done" } }
        $other = threads->create(\&serve, 2); serve(1); $other->join' "$dir" 3>&- &
    same "$(agrees 1 --tid $! -e syscalls:sys_enter_getpgid sh -c "for n in 2 1; do : >$dir/\$n; cat $dir/done; done")" 1
    wait $!
}

@test "the timers are events, in nanoseconds" {
    need_perf
    same "$(agrees 2,3 -e duration_time true)" ns,duration_time
    perfevent stat --json -e duration_time,user_time,system_time,task-clock "$TOOLS/hotspots" 200 >"$dir/out"
    jq -e '[.events[].median] as [$elapsed, $user, $system, $clock] |
        $elapsed == .elapsed.median and $user > $system and $user + $system > 1.9e8 and $user + $system < 1.5 * $clock' "$dir/out"
    same "$(perfevent stat --json --null true | jq -c '[.events[].name]')" '["duration_time"]'
}

@test "--pre and --post run around each run, uncounted, and --append and --log-fd add to a file" {
    pmu_for_workload
    need_perf
    same "$(agrees 1 --repeat 2 --sync --pre "$TOOLS/workload 0 50; echo a >>$dir/log" --post "echo c >>$dir/log" -e "$CALL" \
        sh -c "$TOOLS/workload 0 3; echo b >>$dir/log") $(xargs <"$dir/log")" "3 a b c a b c a b c a b c"
    run perfevent stat --pre 'exit 9' touch "$dir/ran"
    holds "$status $output" "--pre failed"
    [[ $status = 9 && ! -e $dir/ran ]]

    perfevent stat -x , -o "$dir/both" -e cs true
    perfevent stat -x , -o "$dir/both" --append -e faults true
    perfevent stat -x , --log-fd 5 -e migrations true 5>>"$dir/both"
    same "$(cut -d , -f 3 "$dir/both" | xargs)" "cs faults migrations"
}
