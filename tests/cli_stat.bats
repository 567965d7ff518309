#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# pcp perfevent stat.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

medians() { with_tracefs "$CLI" stat --json "$@" | jq -r '[.events[].median] | join(" ")'; }

# Hardware events then open as page fault counters, and $dir/attrs has what was asked for.
fake_the_pmu() { FAKE=(env "LD_PRELOAD=$TOOLS/fake_pmu.so" "FAKE_PMU_LOG=$dir/attrs"); }

@test "it agrees with perf stat exactly, on a command and on one that forks" {
    pmu_for_workload
    need_perf
    events=$CALL,syscalls:sys_enter_openat,sched:sched_process_fork,syscalls:sys_enter_execve
    for command in "exec $TOOLS/workload 0 12345" \
        "$TOOLS/workload 0 12000 & ($TOOLS/workload 0 300; $TOOLS/workload 0 45) & wait"; do
        with_tracefs perf stat -x , -o "$dir/perf" -e "$events" -- sh -c "$command"
        same "$(medians -e "$events" -- sh -c "$command")" "$(grep '^[0-9]' "$dir/perf" | cut -d , -f 1 | xargs)"
        same "$(medians -e "{$CALL,cs},$CALL" -- sh -c "$command" | cut -d ' ' -f 1,3)" "12345 12345"
    done
}

@test "-a counts other processes too, and an uncore event once" {
    pmu_for_workload
    mkfifo "$dir/go" "$dir/done"
    (cat "$dir/go" && workload 0 700 && : >"$dir/done") 3>&- &
    same "$(medians -a -e "$CALL" -- sh -c ": >$dir/go; cat $dir/done; $TOOLS/workload $((N_CPUS - 1)) 77")" 777

    pmu uncore_x_0 2 cpumask=0 "events/made=$(cat "$pmus/calls/events/made")"
    on_pmus "$CLI" stat --json -a -e 'uncore_x_*.made' -- "$TOOLS/workload" 0 5 >"$dir/out"
    same "$(jq -c '.events[] | [.event, .cpus, .median]' "$dir/out")" '["uncore_x_0.made","0",5]'
}

@test "-a counts a package's energy once, across a wrap" {
    [ "$(uname -m)" = x86_64 ] || skip "RAPL is x86's"
    zone=$dir/class/powercap/intel-rapl:0
    mkdir -p "$zone" "$dir/none"
    echo package-0 >"$zone/name"
    echo 99999999 >"$zone/max_energy_range_uj"
    echo 98000000 >"$zone/energy_uj"
    [ "$(sort -u /sys/devices/system/cpu/cpu*/topology/physical_package_id)" = 0 ] || skip "this needs one package"
    unshare --mount sh -c "mount --bind $dir/class /sys/class && { mount --bind $dir/none /dev/cpu || true; } &&
        $CLI stat --json -a -e RAPL:PACKAGE_ENERGY -- sh -c 'echo 1000000 | dd of=$zone/energy_uj'" >"$dir/out"
    same "$(jq -c '.events[] | [.median, .unit]' "$dir/out")" '[3000,"mJ"]'
}

@test "-r gives the median and the spread, and the record has each run" {
    pmu_for_workload
    printf '%s\n' 100 400 110 90 120 >"$dir/sizes"
    # shellcheck disable=SC2016 # For the inner shell.
    command=(sh -c 'read -r n; exec "$0" 0 "$n"' "$TOOLS/workload")
    with_tracefs "$CLI" stat --json -o "$dir/out" -r 5 -e "$CALL" "${command[@]}" <"$dir/sizes"
    same "$(jq -c '[.runs[].counts[0].raw], (.events[0] | [.median, .min, .max, (.spread * 110 | round)])' "$dir/out")" \
        $'[100,400,110,90,120]\n[110,90,400,310]'
    output=$(with_tracefs "$CLI" stat -r 5 -e "$CALL" "${command[@]}" <"$dir/sizes" 2>&1)
    holds "$(xargs <<<"$output")" "110 $CALL spread 281.8%"
    fits "$output"
}

@test "the record has the digest of an empty file, and none of a file that cannot be read" {
    install -m 755 /dev/null "$dir/empty"
    same "$(perfevent stat --json -e faults:u "$dir/empty" | jq -r .executable.sha256)" "$(sha256sum </dev/null | cut -c 1-64)"
    need_paranoid_2
    install -m 711 /bin/true "$dir/secret"
    same "$(as_nobody "$dir/cli" stat --json -e faults:u "$dir/secret" | jq -c '.executable | [.path, .sha256]')" "[\"$dir/secret\",null]"
}

@test "the record describes the experiment, whatever the names" {
    cp /bin/echo "$dir/"$'odd"\xff'
    perfevent stat --json -e 'software/config=2,name=faults/u' -- "$dir/"$'odd"\xff' é $'\n' >"$dir/out" 2>"$dir/said"
    same "$(cat "$dir/said")" "é "
    same "$(jq -c '.command[1:], .mode, .reserved' "$dir/out")" $'["é","\\n"]\n"command"\nfalse'
    same "$(jq -r '.executable | .path, .sha256' "$dir/out")" "$dir/"'odd"\xff'$'\n'"$(sha256sum </bin/echo | cut -c 1-64)"
    same "$(jq -r '"pcp-perfevent \(.version) \(.host.kernel)"' "$dir/out")" "$(perfevent --version) $(uname -r)"
    jq -e '(.host.cpu_model | length > 0) and (.runs[0] | .elapsed > 0 and (.load | length == 3))' "$dir/out"
    same "$(jq -c '.events[0] | [.name, .encoding.config, .encoding.exclude]' "$dir/out")" '["faults","0x2",["kernel","hv","guest"]]'
}

@test "the command keeps its input, its output, its limits and its exit status" {
    ulimit -Sn 999
    show='cat; ulimit -n; ls /proc/self/fd'
    same "$(echo in | perfevent stat -o /dev/null -r 2 -e cs sh -c "$show")" "$(echo in | sh -c "$show; $show")"
    run perfevent stat -r 2 -e cs sh -c 'exit 42'
    same "$status" 42
    holds "$output" "2 runs"
    run perfevent stat -r 9 --json -o "$dir/out" -e cs sh -c 'kill -TERM $$'
    same "$status $(jq -c '[.runs[].signal]' "$dir/out")" "143 [15]"
}

@test "a signal reaches the command, and the report still comes" {
    "$CLI" stat -r 9 -o "$dir/out" -e cs sh -c "trap 'exit 7' TERM; touch $dir/began; while :; do sleep 0.05; done" 3>&- &
    wait_until test -e "$dir/began"
    kill $!
    wait $! || status=$?
    same "$status" 7
    holds "$(cat "$dir/out")" "seconds elapsed"
}

@test "a signal during or between runs keeps those that finished" {
    for delay in 0.20 0.21 0.22 0.23 0.24; do
        "$BUILD/pcp-perfevent" stat -r 100000 --json -o "$dir/out" -e faults sh -c "echo >>$dir/$delay" 3>&- &
        has_run_twice() { [ "$(wc -l <"$dir/$delay")" -ge 2 ]; }
        wait_until has_run_twice
        sleep $delay
        kill $!
        wait $! || true
        jq -e '.events[0].min > 10 and .summarized == ([.runs[] | select(.interrupted | not)] | length)' "$dir/out"
    done
}

@test "a wrong call or event is refused before the command runs" {
    pmu box 1 cpumask=0 events/{e,level}=event=2 events/level.snapshot=1
    refuses() {
        run on_pmus "$CLI" stat "${@:2}" touch "$dir/ran"
        same "$status" 2
        holds "$output" "$1"
        [ ! -e "$dir/ran" ]
    }
    refuses "nearest spelling is page-faults" -e cs,pagefaults
    refuses "a comma too many" -e cs,
    refuses "lacks its closing }" -e '{cs,faults'
    refuses "not an event" -e $'cs\n[x:derived]'
    refuses "add -a" -e box.e
    refuses "add -a" -e 'cs 0'
    refuses "no CPU 9999" -a -e 'cs 0,9999'
    refuses "is a gauge" -a -e box.level
    refuses "number of runs" -e cs -r 0
    refuses "cannot write" -e cs -o "$dir/no/file"
    run perfevent stat -e cs
    same "$status" 2
    printf '#!/nonexistent\n' >"$dir/script"
    run perfevent stat -e cs "$dir/script"
    same "$status" 126
    chmod +x "$dir/script"
    for command in no-such-command "$dir/script"; do
        output=$(perfevent stat -e cs "$command" 2>&1) || status=$?
        same "$status $output" "127 pcp perfevent: cannot run $command: No such file or directory"
    done
}

@test "what is not counted is never 0" {
    pmu lost 4000 events/e=event=1
    for option in -a ''; do
        run on_pmus "$CLI" stat $option -e 'lost.e,{cs,lost.e},alignment-faults' true
        same "$status $(grep -c 'not counted' <<<"$output")" "0 3"
        holds "$(xargs <<<"$output")" "the group breaks at its member lost.e"
        on_pmus "$CLI" stat --json $option -e lost.e,alignment-faults true >"$dir/out"
        same "$(jq -c '[.events[].median, .runs[0].counts[].raw]' "$dir/out")" '[null,0,null,0]'
    done
}

@test "on a hybrid CPU, a generic event gets a counter for each kind of core" {
    need_two_cpus
    fake_the_pmu
    pmu cpu_core 4 cpus=0
    pmu cpu_atom 10 "cpus=1-$((N_CPUS - 1))"
    on_pmus "${FAKE[@]}" "$CLI" stat --json -e instructions,cpu_atom/branches/,cpu_core/event=0xc0/ true >"$dir/out"
    same "$(awk '$2 == "cpu=-1" { print $5 }' "$dir/attrs" | xargs)" "a00000001 400000001 a00000004 c0"
    same "$(jq -c '[.events[].partial], .events[0].median == 2 * .events[1].median' "$dir/out")" $'[false,true,true]\ntrue'
}

@test "it takes the reservation only for counters that the agent holds" {
    fake_the_pmu
    pmu cpu 4
    pmu uncore_a 20 cpumask=0
    pmu uncore_b 21 cpumask=0
    paused_by() {
        on_pmus "${FAKE[@]}" "$CLI" stat -o /dev/null "$@" -- pmprobe -v perfevent.perfalloc.paused 2>&1 | xargs
    }
    conf '[perf]' cs uncore_a/event=1/
    start_command "${FAKE[@]}" "$AGENT" --sysroot "$dir/root"
    same "$(paused_by -e cs,cycles)" "perfevent.perfalloc.paused 1 0"
    same "$(paused_by -a -e uncore_b/event=1/)" "perfevent.perfalloc.paused 1 0"
    same "$(value perfevent.perfalloc.pauses)" 0
    holds "$(paused_by -a -e uncore_a/event=2/)" "took the perfalloc reservation; the agent is paused until this ends perfevent.perfalloc.paused 1 1"

    conf '[perf]' instructions
    reload
    holds "$(paused_by -e cycles)" "paused 1 1"
    same "$(value perfevent.perfalloc.paused) $(paused_by -e cs)" "0 perfevent.perfalloc.paused 1 0"
}

@test "a command's reservation is its own CPUs, and none if nothing would open" {
    need_two_cpus
    fake_the_pmu
    pmu cpu 4
    conf '[perf]' instructions
    start_command "${FAKE[@]}" "$AGENT" --sysroot "$dir/root"
    held_by() { on_pmus taskset -c 1 "$@" -o /dev/null -e cycles -- pmprobe -v perfevent.perfalloc.cpus 2>&1 | xargs; }
    holds "$(held_by "${FAKE[@]}" "$CLI" stat)" "paused on CPU 1 until this ends perfevent.perfalloc.cpus 1 1"
    holds "$(held_by "${FAKE[@]}" "$CLI" stat -a)" "perfevent.perfalloc.cpus 1 0-$((N_CPUS - 1))"

    # An ordinary user may not count every CPU.
    need_paranoid_2
    is_resumed() { [ "$(value perfevent.perfalloc.paused)" = 0 ]; }
    wait_until is_resumed
    pauses=$(value perfevent.perfalloc.pauses)
    run as_nobody "$dir/cli" stat -a -e cycles true
    lacks "$output" reservation
    same "$(value perfevent.perfalloc.pauses)" "$pauses"
}

@test "an unprivileged user gets user mode, and the setting that blocks the rest" {
    need_paranoid_2
    cp "$BUILD/pcp-perfevent" "$dir/cli"
    run with_tracefs setpriv --reuid=nobody "$dir/cli" stat -e page-faults,cs,task-clock,sched:sched_switch true
    holds "$(xargs <<<"$output")" "task-clock, ns not counted sched:sched_switch a tracepoint needs tracefs, which only root"
    same "$status" 0
    grep -E '^ +[1-9][0-9]*  page-faults, user mode only$' <<<"$output"
    grep -E 'not counted  cs$' <<<"$output"
    holds "$output" "kernel.perf_event_paranoid is 2"
    run as_nobody "$dir/cli" stat -a -e page-faults echo ran
    same "$status" 1
    holds "$output" "nothing can be counted: permission denied (kernel.perf_event_paranoid is 2)"
    lacks "$output" $'\nran'
}

@test "under nohup, a hangup costs no run" {
    # shellcheck disable=SC2016 # For the inner shell.
    nohup "$CLI" stat -r 3 --json -o "$dir/out" -e cs sh -c 'kill -HUP $PPID' >/dev/null
    same "$(jq .summarized "$dir/out")" 3
}

@test "killing it, even with SIGKILL, ends its command" {
    "$CLI" stat -e cs sh -c "echo \$\$ >$dir/pid; exec sleep 600" 3>&- &
    wait_until test -s "$dir/pid"
    kill -KILL $!
    wait_until has_ended "$(cat "$dir/pid")"
}

@test "a command that changes its user is not counted, rather than counted up to its exec" {
    install -m 4755 -o nobody /bin/true "$dir/setuid"
    [[ $(findmnt -n -o OPTIONS -T "$dir") != *nosuid* ]] || skip "the temporary directory is mounted nosuid"
    same "$(perfevent stat --json -e faults "$dir/setuid" | jq -c '.events[0] | [.median, (.reason | contains("set-user-ID"))]')" '[null,true]'
    holds "$(perfevent record -o "$dir/samples" "$dir/setuid" 2>&1)" set-user-ID
}

@test "a set-user-ID child marks the counts, and no other child does" {
    install -m 4755 -o nobody /bin/true "$dir/setuid"
    [[ $(findmnt -n -o OPTIONS -T "$dir") != *nosuid* ]] || skip "the temporary directory is mounted nosuid"
    [ "$N_CPUS" -le 64 ] || skip "execs are watched on at most 64 CPUs"
    # shellcheck disable=SC2016 # For the inner shell.
    many='for i in $(seq 300); do /bin/true & done; wait'
    same "$(perfevent stat --json -e faults sh -c "$many" | jq .lacks_program)" null
    same "$(perfevent stat --json -e faults sh -c "$dir/setuid; $many" | jq .lacks_program)" '"setuid"'
    chown root "$dir/setuid" && chmod 4755 "$dir/setuid"
    holds "$(as_nobody "$dir/cli" stat -e faults:u sh -c "$dir/setuid; :" 2>&1 | xargs)" "(without the set-user-ID setuid)"
}

@test "an earlier report stays until the new one is whole" {
    mkdir "$dir/disk"
    # shellcheck disable=SC2016 # For the inner shell.
    run unshare --mount bash -c 'mount -t tmpfs -o size=16k tmpfs "$1"; record=$1/b.json
        "$0" stat --json -o "$record" -e cs true; chmod 600 "$record"; cp "$record" "$1/../before"
        again() { "$0" stat --against "$record" --json -o "$record" "$@"; }
        again sh -c "kill -KILL \$PPID"; cmp "$record" "$1/../before" && echo kept when killed
        again sh -c "cat /dev/zero >$1/full; :"; echo "status $?"; cmp "$record" "$1/../before" && echo kept when full
        rm "$1/full"; again true && jq -e .against "$record" >/dev/null && stat -c "replaced as %a" "$record"' "$CLI" "$dir/disk"
    holds "$(xargs <<<"${output//\'/}")" "kept when killed"
    holds "$output" $'status 1\nkept when full\nreplaced as 600'
}
