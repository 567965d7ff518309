#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Handing the counters over. Whatever the workload does under perfalloc must go uncounted.
# Runs both ways: with BPF, and with --no-bpf.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/perfalloc.bash
. tests/lib/perfalloc.bash

# ends_with STATUS
ends_with() {
    local status=0
    wait "$holder" || status=$?
    same "$status" "$1"
}

@test "values hold at the count reached, with no spike afterwards" {
    begin
    workload 0 1000
    hold
    workload 0 50000
    same "$(calls) $(value perfevent.active) $(state calls.made)" "1000 0 paused"
    same "$(value perfevent.event.counting calls.made)" 0
    holds "$(reason calls.made)" "perfalloc holds"
    same "$(value perfevent.perfalloc.holders)" "pid $holder uid 0"
    holds "$(cat "$log")" "paused by pid $holder uid 0"
    sleep 0.2
    kill -INT "$holder"
    ends_with 0
    wait_until paused_is 0
    workload 0 7
    same "$(calls) $(value $H.calls.made.dutycycle cpu0) $(state calls.made)" "1007 1 counting"
    same "$(value perfevent.perfalloc.pauses)/$(value perfevent.perfalloc.holders)" 1/
}

@test "a command keeps its options, its input, its environment and its exit status" {
    begin
    same "$("$PERFALLOC" ls -d /)" /
    same "$(echo in | "$PERFALLOC" cat)" in
    same "$(env -i "$BUILD/perfalloc" -f "$lock" /usr/bin/env)" ""
    run "$PERFALLOC" sh -c 'exit 42'
    same "$status $output" "42 "
    # shellcheck disable=SC2016 # For the inner shell.
    run "$PERFALLOC" sh -c 'kill -TERM $$'
    same "$status" 143
    timeout 20 "$PERFALLOC" perl -e '1 while wait > 0'
}

@test "a command that cannot run is an error, and holds nothing" {
    begin
    run "$BUILD/perfalloc" no-such-command
    same "$status $output" "1 perfalloc: cannot run no-such-command: No such file or directory"
    wait_until page_says counting
}

@test "signals are passed on to the command" {
    begin
    hold sh -c "trap 'exit 9' USR1; touch $dir/ready; while :; do sleep 0.05; done"
    wait_until test -e "$dir/ready"
    kill -USR1 "$holder"
    ends_with 9
}

@test "under nohup the pause outlasts SIGHUP, and other ignored signals stay ignored" {
    begin
    before_perfalloc=(env '--ignore-signal=QUIT,TERM,USR1' nohup)
    hold >/dev/null
    for signal in HUP QUIT USR1 TERM; do kill "-$signal" "$holder"; done
    workload 0 100
    same "$(calls) $(value perfevent.perfalloc.holders)" "0 pid $holder uid 0"
    kill -USR2 "$holder"
    ends_with $((128 + $(kill -l USR2)))
}

@test "a command inherits ignored signals, and they are not passed on to it" {
    begin
    same "$(nohup "$PERFALLOC" grep SigIgn /proc/self/status)" "$(nohup grep SigIgn /proc/self/status)"
    before_perfalloc=(env '--ignore-signal=HUP,USR1')
    hold env --default-signal sh -c "touch $dir/ready; exec sleep 600"
    wait_until test -e "$dir/ready"
    for signal in HUP USR1 TERM; do kill "-$signal" "$holder"; done
    ends_with 143
}

@test "killing perfalloc ends its command, and counting resumes with no fetch" {
    begin
    hold sh -c "echo \$\$ >$dir/command; exec sleep 600"
    wait_until test -s "$dir/command"
    kill -KILL "$holder"
    wait_until has_ended "$(cat "$dir/command")"
    wait_until page_says counting
}

@test "what a command leaves running holds nothing" {
    begin
    "$PERFALLOC" sh -c "sleep 600 >/dev/null 2>&1 3>&- & echo \$! >$dir/orphan"
    wait_until page_says counting
    kill "$(cat "$dir/orphan")"
}

@test "-d returns once the counters have stopped, even with its input closed" {
    begin
    same "$(env --default-signal "$PERFALLOC" -d -f "$lock" 2>&1 3>&- <&-)" ""
    workload 0 100
    same "$(calls) $(value perfevent.perfalloc.paused)" "0 1"
    kill -HUP "$(value perfevent.perfalloc.holders | cut -d ' ' -f 2)"
    wait_until page_says counting
    run "$PERFALLOC" -d -f "$dir/none"
    same "$status" 1
}

@test "many can hold at once, and the pause ends with the last" {
    begin
    holders=()
    for _ in 1 2 3 4 5; do
        hold
        holders+=("$holder")
    done
    same "$(value perfevent.perfalloc.holders | grep -o pid | wc -l)" 5
    kill -KILL "${holders[@]:1}"
    wait "${holders[@]:1}" || true
    same "$(value perfevent.perfalloc.holders)" "pid ${holders[0]} uid 0"
    paused_is 1
    kill -KILL "${holders[0]}"
    wait_until page_says counting
    same "$(value perfevent.perfalloc.pauses)" 1
}

@test "past 64 holders, the list says how many more there are" {
    begin
    for _ in {1..66}; do "$BUILD/perfalloc" -d -f "$lock" 3>&-; done
    list=$(value perfevent.perfalloc.holders)
    same "$(grep -o pid <<<"$list" | wc -l), ${list##*, }" "64, and 2 more"
}

@test "a holder with no pid is listed, and a lock on a byte past any CPU's is not" {
    begin
    hold
    take_locks 'take(shift, F_OFD_SETLK, 0); take(shift, F_SETLK, 100000)' "$lock" "$lock"
    same "$(value perfevent.perfalloc.holders)" "pid $holder uid 0, an unknown process"
    kill "$holder"
    ends_with 143
    same "$(value perfevent.perfalloc.holders)" "an unknown process"
}

# Its locks fill /proc/locks for the whole machine, so it must not run beside other tests.
# bats test_tags=slow
@test "among 100,000 unrelated locks, listing the holders reads few, and says so" {
    [ -r /proc/self/io ] || skip "this kernel does not count the bytes that a process reads"
    bytes_read() { awk '$1 == "rchar:" { print $2 }' "/proc/$(agent_pid)/io"; }
    begin
    hold
    touch "$dir"/other{1..500}
    # shellcheck disable=SC2016 # For perl.
    take_locks 'take($_, F_SETLK, map 2 * $_, 0 .. 199) for @ARGV' "$dir"/other*
    before=$(bytes_read)
    list=$(value perfevent.perfalloc.holders)
    [ $(($(bytes_read) - before)) -lt 500000 ] # All of /proc/locks is over 5 MB.
    same "$list" "pid $holder uid 0, and possibly others"
    holds "$("$PERFALLOC" --status)" "$list"
    kill "$locker"
    wait "$locker" || true
    same "$(value perfevent.perfalloc.holders)" "pid $holder uid 0"
}

@test "where /proc/locks is masked, the list of holders says that it may be partial" {
    begin
    hold
    run unshare --mount sh -ec "mount --bind /dev/null /proc/locks; '$PERFALLOC' --status"
    holds "$output" "pid $holder uid 0, and possibly others"
}

@test "anyone who can read the lock file may pause, and its mode is never reset" {
    umask 077
    begin
    install -m 755 "$BUILD/perfalloc" "$TOOLS/workload" "$dir"
    as_nobody "$dir/perfalloc" --strict "$dir/workload" 0 100
    same "$(calls)" 0
    holds "$(cat "$log")" "uid $(id -u nobody)"
    chmod 600 "$lock"
    restart_agent TERM
    run as_nobody "$dir/perfalloc" touch "$dir/ran"
    same "$status" 1
    holds "$output" "only those who can read it"
}

@test "an agent that has given up root still confirms" {
    conf '[perf]' cs
    start_command "$BUILD/pmdaperfevent" -U nobody
    "$PERFALLOC" --strict true
}

@test "each client sees active 0 for a pause that it missed" {
    begin
    for client in a b; do
        stdbuf -oL pmval -t 0.3 perfevent.active >"$dir/$client" 3>&- &
        clients+=($!)
        wait_until grep -qx " *$N_CPUS *" "$dir/$client"
    done
    "$PERFALLOC" true
    saw_the_gap() { tail -n +6 "$dir/$1" | uniq | xargs | grep -q "$N_CPUS 0 $N_CPUS\$"; }
    wait_until saw_the_gap a
    wait_until saw_the_gap b
    kill "${clients[@]}"
    wait "${clients[@]}" || true

    "$PERFALLOC" true
    wait_until page_says counting
    same "$(value perfevent.active) $(value perfevent.active)" "0 $N_CPUS"
}

@test "with no lock file the command is not run" {
    run "$PERFALLOC" touch "$dir/ran"
    same "$status" 1
    holds "$output" "there is no lock file $dir/perfevent/perflock"
    [ ! -e "$dir/ran" ]
}

@test "the lock file is found through pcp.conf, which stays out of the command's environment" {
    local pcp_conf=$dir/etc/pcp.conf
    mkdir "$dir/etc"
    sed "s|^PCP_PMDAS_DIR=.*|PCP_PMDAS_DIR='$dir'|" "${PCP_CONF:-/etc/pcp.conf}" >"$pcp_conf"
    conf '[perf]' cs
    start_command env -u PCP_PMDAS_DIR "PCP_CONF=$pcp_conf" "$AGENT"
    for setting in "PCP_CONF=$pcp_conf" "PCP_DIR=$dir" "PCP_PMDAS_DIR=$dir"; do
        same "$(env -i "$setting" "$BUILD/perfalloc" --strict /usr/bin/env)" "$setting"
    done
    run env "PCP_CONF=$pcp_conf" "PCP_PMDAS_DIR=$dir/other" "$PERFALLOC" true
    holds "$status $output" "1 perfalloc: there is no lock file $dir/other/perfevent/perflock"
    unset PCP_PMDAS_DIR
    run env "PCP_CONF=$dir/none" "$PERFALLOC" true
    holds "$status $output" "1 perfalloc: cannot read PCP_PMDAS_DIR"
    env "PCP_CONF=$dir/none" "$PERFALLOC" --strict -f "$dir/perfevent/perflock" true
}

@test "pcp perfevent stat finds the lock file through pcp.conf, and counts without one" {
    local fake=(env "LD_PRELOAD=$TOOLS/fake_pmu.so" "FAKE_PMU_LOG=$dir/attrs")
    echo "PCP_PMDAS_DIR=$dir" >"$dir/pcp.conf"
    pmu cpu 4
    conf '[perf]' instructions
    start_command "${fake[@]}" "$AGENT" --sysroot "$dir/root"
    unset PCP_PMDAS_DIR
    run on_pmus "${fake[@]}" "PCP_CONF=$dir/pcp.conf" "$CLI" stat -o /dev/null -e cycles env
    holds "$output" "the agent is paused"
    same "$status" 0
    holds "$output" "PCP_CONF=$dir/pcp.conf"
    lacks "$output" PCP_PMDAS_DIR
    on_pmus "${fake[@]}" "PCP_CONF=$dir/none" "$CLI" stat -o /dev/null -e cycles true
    same "$(value perfevent.perfalloc.pauses)" 1
}

@test "an agent that does not answer is an error, and a dead one a warning" {
    begin
    kill -STOP "$(agent_pid)"
    run "$PERFALLOC" --timeout 0.4 touch "$dir/ran"
    same "$status" 1
    holds "$output" "within 0.4 s"
    kill -KILL "$(agent_pid)"
    wait_until page_says unknown
    run "$PERFALLOC" --strict touch "$dir/ran"
    same "$status" 1
    [ ! -e "$dir/ran" ]
    run "$PERFALLOC" touch "$dir/ran"
    same "$status" 0
    holds "$output" "warning: nothing was confirmed"
    [ -e "$dir/ran" ]
}

@test "an agent that is killed during a pause starts again paused" {
    begin
    hold
    restart_agent KILL
    workload 0 100
    same "$(calls) $(state calls.made)" "0 paused"
    "$PERFALLOC" --strict true
    kill "$holder"
    wait_until paused_is 0
    workload 0 5
    same "$(calls)" 5
}

@test "a lock file that is made again is honoured, and so is a holder of the old one" {
    begin
    hold
    rm "$lock"
    touch "$lock"
    "$PERFALLOC" --strict true
    workload 0 100
    same "$(calls) $(value perfevent.perfalloc.holders)" "0 pid $holder uid 0"
    kill "$holder"
    wait_until page_says counting
    "$PERFALLOC" --strict "$TOOLS/workload" 0 100
    same "$(calls)" 0
}

@test "a damaged, truncated or foreign status page is mended" {
    begin
    page=$lock.cpus
    for damage in ": >$page" "head -c 99 /dev/urandom >$page" "truncate -s 17 $page" "rm $page" \
        "rm $page; mkfifo $page.x; mv $page.x $page" "echo mine >$page.x; mv $page.x $page"; do
        sh -c "$damage"
        wait_until page_says counting
        "$PERFALLOC" --strict "$TOOLS/workload" 0 100
    done
    same "$(calls)" 0
}

@test "a page that no agent of ours stands behind confirms nothing" {
    begin
    hold
    cp "$lock.cpus" "$dir/paused"
    stop
    for make in "cp $dir/paused" mkfifo mkdir "ln -s /dev/zero"; do
        rm -r "$lock.cpus"
        $make "$lock.cpus"
        run "$PERFALLOC" --strict true
        same "$make: $status" "$make: 1"
    done
}

@test "the status page has the layout of version 1" {
    begin
    same "$(head -c 8 "$lock.cpus") $(od -An -j 12 -N 20 -t u4 "$lock.cpus" | xargs)" "perfcpus 1 1 $(agent_pid) 0 0"
    same "$(stat -c %s "$lock".*)" $((32 + 8192 / 8))
}

@test "a live page confirms a pause only under this name and version" {
    file=$dir/perfevent/perflock
    touch "$file"
    # confirms SUFFIX MAGIC VERSION: the status of perfalloc, beside a locked page that says paused.
    confirms() {
        perl -MFcntl=:DEFAULT,:seek -e '($path, $magic, $version, @command) = @ARGV;
            open $page, "+>", $path or die $!;
            syswrite $page, pack "a12 L L l Q x1024", "$magic\n", $version, 2, $$, 0;
            $flock = pack "s s x![q] q q i x4", F_WRLCK, SEEK_SET, 0, 0, 0;
            fcntl $page, F_SETLK, $flock or die $!;
            print system(@command) >> 8' "$file.$1" "$2" "$3" "$PERFALLOC" --strict true
        rm "$file.$1"
    }
    same "$(confirms cpus perfcpus 1) $(confirms cpus perfcpus 2) $(confirms status perfalloc 1)" "0 1 1"
}

@test "--cpus stops those CPUs' counters, and no other CPU's or uncore one" {
    need_two_cpus
    pmu uncore 1 cpumask=1 events/clock=event=0
    begin uncore.clock
    hold --cpus 1
    workload 0 30
    workload 1 5000
    same "$(calls) $(value $H.calls.made.value cpu1) $(state calls.made) $(state uncore.clock)" "30 0 paused counting"
    same "$(value perfevent.active) $(value perfevent.perfalloc.cpus)" "0 1"
    page_says "paused on CPU 1"
    same "$(value perfevent.perfalloc.holders)" "pid $holder uid 0"

    # Overlapping holders add up, and each gives back only its own.
    taskset -c 0 "$PERFALLOC" --strict --cpus mine "$TOOLS/workload" 0 5000
    same "$("$PERFALLOC" --strict pmprobe -v perfevent.event.counting)" "perfevent.event.counting 2 0 0"
    wait_until page_says "paused on CPU 1"
    paused_is 1
    workload 0 4
    workload 1 5000
    kill "$holder"
    wait_until paused_is 0
    workload 1 7
    same "$(calls) $(value $H.calls.made.value cpu1) [$(value perfevent.perfalloc.cpus)]" "34 7 []"
    same "$(value perfevent.perfalloc.pauses)" 1
}

@test "byte 1 + N of the lock file asks for CPU N, from any program, unless there is no such CPU" {
    need_two_cpus
    begin
    # shellcheck disable=SC2016 # For perl.
    take_locks 'take $ARGV[0], F_SETLK, 2, 8000, 8192' "$lock"
    wait_until page_says "paused on CPU 1"
    same "$("$PERFALLOC" --status | grep -o "pid $locker " | wc -l)" 1
    kill "$locker"
    wait_until page_says counting
}

@test "perfalloc.time grows during a pause, and only then" {
    begin
    same "$(value perfevent.perfalloc.time)" 0
    "$PERFALLOC" --strict --cpus 0 sleep 0.3
    wait_until paused_is 0
    time=$(value perfevent.perfalloc.time)
    ((time >= 300000000))
    same "$(value perfevent.perfalloc.time)" "$time"
}

@test "among racing clients that each hold one CPU, no command is counted" {
    need_two_cpus
    begin
    for cpu in 0 1; do
        "$TOOLS/race" $((cpu + 1)) 40 "$lock" "$BUILD/perfalloc" --strict --cpus $cpu "$TOOLS/workload" $cpu 1000 \
            >"$dir/fates" 3>&- &
        racers+=($!)
    done
    for racer in "${racers[@]}"; do wait "$racer"; done
    same "$(calls) $(value $H.calls.made.value cpu1)" "0 0"
}

@test "stock's perfalloc works with our agent" {
    need_stock
    begin
    "$(stock perfalloc)" -f "$lock" 3>&- &
    wait_until page_says paused
    kill -INT $!
    wait_until page_says counting
}

@test "our perfalloc works with stock's agent" {
    need_stock
    conf '[perf]' cs
    start_on_mounted_pmus "$(stock pmdaperfevent)" -U root
    is_idle() { [ "$(value perfevent.active)$(value perfevent.active)" = 00 ]; }
    for option in -D --cpus=0; do
        "$PERFALLOC" $option 2>"$dir/said$option" 3>&- &
        wait_until grep -q "nothing was confirmed" "$dir/said$option"
        wait_until is_idle
        kill $!
        wait_until is_counting
    done
}

@test "a wrong call is refused" {
    begin
    for call in -x '--timeout 0' '--timeout 1,5' '--status true' --cpus= '--cpus 1-0' '--cpus all' '--cpus 0,99999'; do
        # shellcheck disable=SC2086 # A list of words.
        run "$PERFALLOC" $call
        same "$call $status" "$call 1"
    done
    holds "$("$PERFALLOC" -h)" --strict
    same "$("$PERFALLOC" -v)" "perfalloc $(value perfevent.version)"
}

@test "output that cannot be written is an error" {
    begin
    to_full_disk() { "$@" >/dev/full; }
    to_closed_fd() { "$@" >&-; }
    to_broken_pipe() { perl -e 'pipe my $in, my $out; close $in; open STDOUT, ">&", $out; exec @ARGV' "$@"; }
    for option in --status --help --version; do
        for output_to in to_full_disk to_closed_fd to_broken_pipe; do
            run "$output_to" "$PERFALLOC" "$option"
            holds "$option $output_to $status $output" " 1 perfalloc: cannot write to standard output: "
        done
    done
}

# hand_over PAUSES
hand_over() {
    begin
    seed=0
    while [ "$(value perfevent.perfalloc.pauses)" -lt "$1" ]; do
        [ $((seed += 1)) -le 20 ]
        "$TOOLS/race" $seed $(($1 / 10)) "$lock" "$BUILD/perfalloc" --strict "$TOOLS/workload" 0 1000 >>"$dir/fates"
    done
    awk -v least=$(($1 / 10)) '{ finished += $1; killed += $2 } END { exit !(finished > least && killed > least) }' \
        "$dir/fates"
    same "$(calls)" 0
    workload 0 3
    same "$(calls)" 3
}

@test "in 100 hand-overs among 8 racing clients, some killed, no command is counted" {
    hand_over 100
}

# bats test_tags=slow
@test "in 1,000 hand-overs among 8 racing clients, some killed, no command is counted" {
    hand_over 1000
}

# It runs alone, since the uevents of other tests would rightly wake the agent.
# bats test_tags=slow
@test "an idle agent does not wake" {
    begin
    "$PERFALLOC" true
    switches() { grep ctxt_switches "/proc/$(agent_pid)/status"; }
    # For 200 ms after an open of the lock file, the agent's ppoll() has a timeout. Then it has none.
    is_asleep_for_good() {
        local timeout
        read -r _ _ _ timeout _ <"/proc/$(agent_pid)/syscall"
        [ "$timeout" = 0x0 ]
    }
    wait_until is_asleep_for_good
    before=$(switches)
    sleep 1
    same "$(switches)" "$before"
}

@test "pausing in a loop cannot fill the log" {
    conf '[perf]' cs
    start
    logged=$(wc -l <"$log")
    for _ in {1..100}; do
        "$BUILD/perfalloc" --strict true
        wait_until is_counting
    done
    same "$(value perfevent.perfalloc.pauses)" 100
    holds "$(cat "$log")" "only one a minute is logged"
    (($(wc -l <"$log") - logged < 50))
}
