#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Size, time, crashes, full disks and failing system calls.
# shellcheck source=bench/soak.bash
. bench/soak.bash

pmids() { pminfo -m "$H" | sort; }
ids_file() { echo "$dir/config/pmda/perfevent.ids"; }

# events PREFIX N: counters that never fire, on CPU 0.
events() { seq -f "software.alignment-faults 0 name=$1%g" "$2"; }

# bats test_tags=slow
@test "pmcd gets every reply in time while 10,000 counters open, pause and resume" {
    [ "$(ulimit -Hn)" -gt 10100 ] || skip "the hard limit on open files is too low"
    n=$((10000 / N_CPUS))
    mapfile -t lines < <(seq -f 'software.alignment-faults name=e%g' $n)
    conf '[dynamic]' "${lines[@]}"

    # pmcd drops an agent that takes longer than this over any reply. Its default is 5 s.
    pmcd_options="-t 3" start_command "$BUILD/pmdaperfevent"
    active_is() { [ "$(value perfevent.active)" = "$1" ]; }
    wait_until has_settled
    active_is $((n * N_CPUS))
    "$BUILD/perfalloc" --strict --timeout 120 true &
    wait_until has_ended $!
    wait $!
    wait_until active_is $((n * N_CPUS))
    same "$(pminfo $H | grep -c '\.e[0-9]*\.value')" $n
    lacks "$(cat "$dir/pmcd.log")" 'Cleanup "perfevent"'
}

@test "a short soak leaks neither memory nor descriptors" {
    soak "$AGENT" 5000 60
}

@test "SIGKILL at random moments never moves a PMID" {
    conf '[dynamic]' "$(events kept 50)"
    start_command "$BUILD/pmdaperfevent"
    pmids >"$dir/seen"
    RANDOM=${SEED:-1}
    for round in $(seq 25); do
        conf '[dynamic]' "$(events "r${round}_" 200)" "$(events kept 50)"
        kill -HUP "$(agent_pid)"
        sleep "0.0$((RANDOM % 3))$((RANDOM % 10))"
        [ $((round % 2)) = 0 ] || pmids >>"$dir/seen"
        conf '[dynamic]' "$(events kept 50)"
        restart_agent KILL
    done
    grep ' PMID: 127\.[0-9]' "$dir/seen" | sort -u >"$dir/expected"
    [ "$(wc -l <"$dir/expected")" -gt 1000 ]
    cut -d ' ' -f 1 "$dir/expected" | xargs pminfo -m | sort | diff - "$dir/expected"
    same "$(cut -d ' ' -f 3 "$dir/expected" | sort | uniq -d)" ""
}

# Runs the agent with the id file on a small tmpfs of its own, which in_agent then reaches.
start_on_small_disk() {
    # shellcheck disable=SC2016 # For the inner shell.
    start_command unshare --mount sh -c 'mount -t tmpfs -o size=16k tmpfs "$0" && exec "$@"' \
        "$dir/config/pmda" "$AGENT"
}

in_agent() { nsenter --mount --root --target "$(agent_pid)" "$@"; }

@test "a full disk costs no saved id, and the new ones are saved once there is room" {
    conf '[dynamic]' "$(events old 5)"
    start_on_small_disk
    saved=$(in_agent cat "$(ids_file)")
    in_agent dd if=/dev/zero of="$dir/config/pmda/filler" bs=1k status=none || true
    conf '[dynamic]' "$(events new 150)" "$(events old 5)"
    reload
    same "$(value perfevent.active) $(grep -c 'cannot save new metric ids: No space' "$log")" "155 1"
    same "$(in_agent cat "$(ids_file)")" "$saved"

    served=$(pmids)
    in_agent rm "$dir/config/pmda/filler"
    reload
    saved=$(in_agent cat "$(ids_file)")
    echo "$saved" >"$(ids_file)"
    same "$(grep -c hwcounters.new "$(ids_file)")" 150
    stop
    start
    same "$(pmids)" "$served"
    lacks "$(cat "$log")" damaged
}

@test "a read-only folder still gives the saved ids, and the same new ones each time" {
    conf '[perf]' 'cs name=e1880'
    start
    stop
    # This name has the same hash, and would take the number if the file were not read.
    conf '[perf]' 'cs name=e1880' 'faults name=e555'
    # shellcheck disable=SC2016 # For the inner shell.
    start_command unshare --mount sh -c 'mount --bind -o ro "$0" "$0" && exec "$@"' "$dir/config/pmda" "$AGENT"
    holds "$(cat "$log")" "cannot save new metric ids: Read-only"
    served=$(pmids)
    holds "$served" "$H.e1880.value PMID: 127.730.616"
    stop
    start
    same "$(pmids)" "$served"
}

@test "a damaged id file is kept, reported, and used as far as it can be read" {
    conf '[dynamic]' "$(events e 100)"
    start
    served=$(pmids)
    stop
    dd if=/dev/zero of="$(ids_file)" bs=1 seek=500 count=700 conv=notrunc status=none
    printf 'xyz\377' | dd of="$(ids_file)" bs=1 seek=2000 conv=notrunc status=none
    cp "$(ids_file)" "$dir/damaged"
    start
    grep -E 'perfevent.ids:[0-9]+: .* damaged' "$log"
    same "$(pmids)" "$served"
    cmp -n "$(stat -c %s "$dir/damaged")" "$dir/damaged" "$(ids_file)"
}

# Each event either has the right value, or no value and a reason.
is_right_or_explained() {
    local count
    workload 0 7
    pminfo -f $H.calls.made.value perfevent.derived.x.value $H.RAPL_THERMAL_SPEC.value \
        perfevent.event.reason >"$dir/out" 2>&1 || true
    for expected in hwcounters.calls.made=7 derived.x=3.5 hwcounters.RAPL_THERMAL_SPEC=150000; do
        count=$(grep -A 1 "^perfevent.${expected%=*}.value$" "$dir/out" | sed -n 's/.*"cpu0"\] value //p')
        name=${expected%=*}
        [ "$count" = "${expected#*=}" ] || { [ -z "$count" ] && grep -q "\"${name#hwcounters.}\"\] value \"." "$dir/out"; } ||
            same "$(cat "$dir/out")" "$expected, or a reason"
    done
}

# bats test_tags=slow
@test "each system call that reaches the machine can fail, and the agent says why" {
    pmu_for_workload
    echo 0.5 >"$pmus/calls/events/made.scale"
    make_xeon
    put_msr 0x606 0xa0e03
    put_msr 0x614 0x4b0
    conf '[dynamic]' 'calls.made 0' 'RAPL:THERMAL_SPEC 0' '[x:derived]' 'calls.made perf_scale'
    calls=openat,read,pread64,getdents64,perf_event_open,ioctl,bpf,prlimit64,socket,bind
    traced() {
        start_command strace -y -o "$dir/trace" -e trace=$calls "$@" "$BUILD/pmdaperfevent" \
            --sysroot "$dir/root" ${NO_BPF:+--no-bpf}
        is_right_or_explained
        stop
    }

    traced # From now on the ids are saved, and every start makes the same calls.
    for NO_BPF in '' 1; do
        traced
        # The place of each of ours among all the calls of its name. The second pass adds only reads.
        awk -F '(' -v ours="${NO_BPF:+^read.*perf_event}" -v all="$dir/root|/sys/devices/system|perf_event|^bpf|NOFILE|NETLINK" \
            '{ n[$1]++ } $0 ~ (ours ? ours : all) { print $1 ":error=EIO:when=" n[$1] }' "$dir/trace" >"$dir/faults"
        [ -s "$dir/faults" ]
        while read -r fault; do
            echo "failing $fault"
            traced -e "inject=$fault" </dev/null
            grep -q INJECTED "$dir/trace"
        done <"$dir/faults"
    done
}

@test "input past a limit is refused at once, under a cap on memory and time" {
    conf=$dir/perfevent/perfevent.conf
    refused() {
        start_command prlimit --as=$((200 << 20)) --cpu=2 "$BUILD/pmdaperfevent"
        holds "$(reason "$1")" "$2"
        stop
    }
    truncate -s 100G "$conf"
    refused perfevent.conf "limit of 1 MiB"
    (echo '[perf]' && seq -f e%g 100000) >"$conf"
    refused perfevent.conf "limit of 10000"
    printf '[perf]\ncs %01000000d\n' 0 >"$conf"
    refused cs "limit of 4 KiB"
    (echo '[perf]' && seq -f 'cs 9000-2000000000 name=e%g' 9999) >"$conf"
    refused e9999 "no CPU 9000-2000000000"
    rm "$conf"
    mkfifo "$conf"
    refused perfevent.conf "no section has events"
}

@test "globs over 300 PMUs cost no more than their events, under a cap on time" {
    for i in {0..299}; do pmu "uncore_box_$i" 1 cpumask=0 events/e=event=7; done
    conf '[dynamic]' 'uncore_box_*.e'
    pmcd_options="-t 3" start_command prlimit --cpu=6 "$BUILD/pmdaperfevent" --sysroot "$dir/root"
    wait_until has_settled

    conf '[dynamic]' "$(yes 'uncore_box_*.e' | head -n 2000)" cs
    reload
    same "$(value perfevent.active)" $((300 + N_CPUS))
    conf '[dynamic]' 'uncore_box_*.e' "$(printf '[d%d:derived]\nuncore_box_*.e\n' {1..2000})"
    reload
    same "$(value perfevent.derived.active) $(value perfevent.derived.d2000.value cpu0)" "2000 0"

    logged=$(wc -l <"$log")
    conf '[dynamic]' "$(seq -f 'uncore_box_*.e name=n%g' 2000)"
    reload
    same "$(tail -n +$((logged + 1)) "$log" | cut -d : -f 5- | xargs)" \
        "by line 35, the file is past the limit of 10000 events; remove some, or narrow the globs not reloaded, so the running configuration stays"
    lacks "$(cat "$dir/pmcd.log")" 'Cleanup "perfevent"'
}
