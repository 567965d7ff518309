#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Where a job's time went, beside the kernel's own figures. The guest "account" has memory, quotas and cpusets.
# shellcheck disable=SC2016,SC2119 # Perl expands its own variables, and follow needs no argument.
# shellcheck disable=SC2030,SC2031 # mix and check_waits set variables for the test that calls them.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/cgroups.bash
. tests/lib/cgroups.bash

begin() {
    need_two_cpus
    follow
    start
    need_bpf
}

fact() { value "$C.$2" "$J/$1"; }

# part JOB LIST NAME: in nanoseconds; 0 if the list lacks the name.
part() { fact "$1" "$2" | tr ' ' '\n' | awk -F = -v name="$3" '$1 == name { time = $2 } END { printf "%.0f\n", time * 1e9 }'; }

names() { fact "$1" "$2" | sed 's/=[^ ]*//g'; }

# mix JOB MILLISECONDS KIND@CPUS...: it sets $ran, $waited and $written to the kernel's figures.
mix() {
    local figures
    mkdir -p "$cgroups/$1"
    figures=$("$TOOLS/mix" "$cgroups/$1" "${@:2}" 3>&-)
    read -r ran waited written <<<"$figures"
}

# neighbour JOB KIND@CPUS...: it runs until the test ends, and outweighs the other tests' processes.
neighbour() {
    mkdir -p "$cgroups/$1"
    nice -n -7 "$TOOLS/mix" "$cgroups/$1" 600000 "${@:2}" 3>&- &
    wait_until has_run "$1"
}

has_run() { (($(sed -n 's/^usage_usec //p' "$cgroups/$1/cpu.stat") > 1000)); }

used() { echo $(($(fact "$1" cputime) + $(fact "$1" missed))); }
accounted() { echo $(($(used "$1") + $(fact "$1" wait.own) + $(fact "$1" wait.others) + $(fact "$1" wait.io))); }

# It sets $own and $others, and holds their sum to the kernel's figure for the last mix.
check_waits() {
    own=$(fact "$1" wait.own) others=$(fact "$1" wait.others)
    echo "# waits of $((own / 1000000)) + $((others / 1000000)) ms, and $((waited / 1000000)) by schedstat" >&3
    near $((own + others)) "$waited" 2
}

# is_share PART EXPECTED: within a tenth of all the waits.
is_share() { (($1 > $2 - waited / 10 && $1 < $2 + waited / 10)) || same "$1" "$2, give or take $((waited / 10))"; }

# While one of N spinning threads has the CPU, the other N - 1 wait for it, whatever else runs.
@test "spinning threads wait for each other and for a neighbour, who is named" {
    begin
    neighbour b spin@0
    mix a 1000 spin@0 spin@0 spin@0
    rmdir "$cgroups/a"
    check_waits a
    is_share "$own" $((2 * $(used a)))
    ((others > 0))
    holds " $(names a neighbours) " " $J/b "
    (($(part a neighbours "$J/b") < 1000000000))
}

@test "a thread that sleeps, hops or is shoved between two busy CPUs waits only for others" {
    begin
    neighbour b spin@0 spin@1
    for kind in nap hop shoved; do
        mix $kind 700 $kind@0-1
        check_waits $kind
        is_share "$own" 0
    done
}

# bats test_tags=slow
@test "threads that sleep and migrate on a quiet machine wait only for each other" {
    begin
    renice -n -20 -p $BASHPID # So that whatever else runs takes next to nothing.
    for kinds in 'spin@0 nap@0 nap@0' 'spin@0 spin@1 hop@0-1' 'spin@0 spin@1 shoved@0-1' 'spin@0-1 spin@0-1 spin@0-1'; do
        # shellcheck disable=SC2086 # They are several words.
        mix a 1500 $kinds
        rmdir "$cgroups/a"
        waited=$((waited + ${before:-0})) before=$waited
        check_waits a
        is_share "$others" 0
    done
}

# bats test_tags=slow
@test "a neighbour's time is what it took, once, however many threads waited" {
    begin
    renice -n -13 -p $BASHPID
    neighbour b spin@0
    mix a 2000 spin@0 spin@0
    near "$(part a neighbours "$J/b")" $((2000000000 - $(used a))) 10
    near "$(fact a wait.others)" $((2 * $(part a neighbours "$J/b"))) 10
}

@test "a neighbour outside all jobs is named by its program" {
    begin
    cp "$(command -v sh)" "$dir/loud one"
    nice -n -7 taskset -c 1 "$dir/loud one" -c 'while :; do :; done' 3>&- &
    mix a 500 spin@1
    (($(part a neighbours 'loud\\x20one') > 10000000))
}

@test "to a step that is followed too, the job's other steps are neighbours" {
    begin
    conf '[cgroup]' "$J/*" "$J/a/step_*" calls.made
    reload
    neighbour a/step_0 spin@0
    mix a/step_1 500 spin@0
    check_waits a/step_1
    is_share "$own" 0
    (($(part a/step_1 neighbours "$J/a/step_0") > 0 && $(fact a wait.own) > $(used a/step_1) / 2))
    same "$(part a neighbours "$J/a/step_0") $(part a neighbours "$J/a/step_1")" "0 0"
}

@test "a sleep is no wait, and the disk is" {
    begin
    make_cgroups asleep
    in_cgroup asleep sleep 0.3
    (($(fact asleep wait.io) < 100000000))
    : >"$BUILD/written.$$"
    exec 4<>"$BUILD/written.$$"
    rm "$BUILD/written.$$"
    mix a 500 sync@0-1 <&4 || skip "the file system of $BUILD takes no direct I/O"
    ((written > 0)) || skip "this kernel does not count a task's I/O"
    same "$(fact a io.write_bytes)" "$written"

    # It did nothing else, so that is where the rest of its time went.
    near "$(accounted a)" 500000000 25
    (($(fact a wait.io) > 0))
}

@test "a wait for the journal is I/O, though the kernel does not call it iowait" {
    begin
    mkdir "$dir/mount"
    mkfs.ext4 -q -J size=4 "$dir/disk" 32M
    mount -o loop "$dir/disk" "$dir/mount" || skip "there is no loop device"
    exec 4>"$dir/mount/log"
    umount -l "$dir/mount"
    began=$(date +%s%N)
    mix a 2000 fsync@0-1 <&4
    lasted=$(($(date +%s%N) - began))
    near "$(accounted a)" "$lasted" 10
}

@test "a wait for vfork's child or for the memory map is not I/O" {
    begin
    for kind in vfork map; do
        mix $kind 500 $kind@0-1
        (($(fact $kind wait.io) < 10000000))
    done
}

@test "nor is a frozen job's" {
    begin
    make_cgroups a
    perl -e 'open PROCS, ">$ARGV[0]/cgroup.procs" or die; syswrite PROCS, 0; 1 while 1' "$cgroups/a" 3>&- &
    wait_until has_run a
    echo 1 >"$cgroups/a/cgroup.freeze"
    wait_until grep -qx 'frozen 1' "$cgroups/a/cgroup.events"
    before=$(fact a wait.io)
    same "$(fact a wait.io)" "$before"
    kill -KILL $! && ! wait $!
}

# hang JOB: it reads one block from a disk that takes half a minute over that, or until release.
hang() {
    blkio=$(findmnt -nt cgroup -O blkio -o TARGET)
    [ -n "$blkio" ] || skip "there is no blkio controller of version 1 to hold a read back"
    blkio+=/${cgroups##*/}
    mkdir "$blkio"
    truncate -s 1M "$dir/disk"
    loop=$(losetup -f --show "$dir/disk") || skip "there is no loop device"
    exec 4<"$loop"
    losetup -d "$loop"
    disk=$(cat "/sys/block/${loop##*/}/dev")
    echo "$disk 2048" >"$blkio/blkio.throttle.read_bps_device"
    make_cgroups "$1"
    (echo 0 >"$blkio/cgroup.procs" && in_cgroup "$1" dd if="$loop" of=/dev/null iflag=direct bs=64k count=1) 2>"$dir/read" 3>&- &
    reader=$!
}

# release JOB: its wait must then be as long as dd says that the read took.
release() {
    [ ! -s "$dir/read" ]
    echo "$disk 0" >"$blkio/blkio.throttle.read_bps_device"
    wait "$reader"
    near "$(fact "$1" wait.io)" "$(awk '/copied/ { printf "%.0f", $(NF - 3) * 1e9 }' "$dir/read")" 10
}

has_waited() { (($(fact "$1" wait.io) > $2 * 1000000)); }

@test "a wait for the disk shows while it lasts, in each job around it, and counts once" {
    begin
    conf '[cgroup]' "$J/*" "$J/a/step_*" calls.made
    reload
    hang a/step_0
    wait_until has_waited a 1500
    has_waited a/step_0 1500
    release a
    same "$(fact a/step_0 wait.io)" "$(fact a wait.io)"
}

# bats test_tags=slow
@test "a wait for the disk outlasts more threads than the agent remembers" {
    ((N_CPUS <= 4)) || skip "with over 4 CPUs, the agent remembers the whole crowd"
    begin
    hang a
    wait_until has_waited a 100
    mix b 0 crowd@0-1
    wait_until has_waited a $(($(fact a wait.io) / 1000000 + 500))
    sleep 1 # This part is left for the end of the wait to charge.
    release a
}

@test "a job's time is told by program, step, rank and CPU, to its last moment" {
    begin
    mix a/step_batch/user/task_0 20 nap@0
    batch=$ran
    mix a/step_0/user/task_0 100 spin@0
    first=$ran
    mix a/step_0/user/task_7 300 hop@1
    find "$cgroups/a" -depth -type d -delete
    for list in programs steps cpus; do
        near "$(fact a used.$list | tr ' ' '\n' | awk -F = '{ sum += $2 } END { printf "%.0f", sum * 1e9 }')" "$(used a)" 0.2
    done
    same "$(names a used.ranks), $(names a used.cpus), $(fact a cpuset) $(fact a cpus)" "0 7, 0 1, 0-1 2"
    same "$(part a used.programs hop) $(part a used.programs spin)" "$(part a used.ranks 7) $(part a used.ranks 0)"
    same "$(part a used.steps step_batch) $(part a used.cpus 1)" "$(part a used.programs nap) $(part a used.ranks 7)"
    (($(part a used.ranks 7) >= ran * 9 / 10 && $(part a used.ranks 0) >= first * 9 / 10 && $(part a used.steps step_batch) >= batch * 9 / 10))
}

@test "among 300 programs and steps, the large one is named and the small ones are the rest" {
    begin
    make_cgroups a
    perl -e '($top) = @ARGV;
        for $n (1 .. 300) {
            mkdir "$top/step_$n" or die;
            fork or do {
                open PROCS, ">$top/step_$n/cgroup.procs" or die; syswrite PROCS, 0;
                $0 = $n == 150 ? "large" : "small$n";
                1 while $n == 150 && (times)[0] < 0.2;
                exit;
            };
            wait;
            rmdir "$top/step_$n" or die;
        }' "$cgroups/a"
    [[ "$(names a used.programs), $(names a used.steps)" =~ ^large(\ [a-z0-9]+){7}\ \*,\ step_150(\ step_[0-9]+){7}\ \*$ ]]
    (($(part a used.programs large) > 180000000))
}

@test "a program's name cannot pass for the rest, for a job or for two names" {
    begin
    for name in '*' '/x' 'a b=1'; do
        make_cgroups "job$((++n))"
        in_cgroup "job$n" perl -e '$0 = shift; 1 while (times)[0] < 0.05' "$name"
    done
    same "$(for n in 1 2 3; do fact job$n used.programs | sed 's/ .*//; s/=[^=]*$//'; done | xargs -d '\n')" '\x2a \x2fx a\x20b=1'
}

@test "the owner is the first user but root, and the allocation is where that user's tasks may run" {
    begin
    make_cgroups root user unused
    in_cgroup root taskset -c 0 perl -e '1 while (times)[0] < 0.2'
    in_cgroup user perl -e '1 while (times)[0] < 0.1;
        for $uid (4321, 4322) { system qw(taskset -c 1 setpriv --reuid), $uid, "true" }'
    rmdir "$cgroups"/{root,user}
    same "$(fact root uid) $(fact root cpuset), $(fact user uid) $(fact user cpuset) $(fact user cpus)" "0 0, 4321 1 1"
    has_no_value $C.uid "$J/unused"
    holds "$(fact unused lacks)" unrun
}

@test "a job that may run anywhere has the machine, unless other jobs run too" {
    begin
    mix alone 100 "spin@0-$((N_CPUS - 1))"
    rmdir "$cgroups/alone"
    neighbour b spin@0
    mix shared 300 "spin@0-$((N_CPUS - 1))"
    same "$(fact alone cpus) $(fact alone cores)" "$N_CPUS $(lscpu -p=CORE | grep -v '^#' | sort -u | wc -l)"
    has_no_value $C.cores "$J/shared"
    has_no_value $C.cpus "$J/shared"
    has_no_value $C.used.cpus "$J/shared"
    holds "$(fact shared lacks)" shared
}

@test "the account needs no event, and goes on through a pause" {
    need_two_cpus
    need_cgroups
    conf '[cgroup]' "$J/*"
    start
    [ "$(value perfevent.bpf.jobs)" = 1 ] || skip "$(value perfevent.bpf.reason)"
    "$BUILD/perfalloc" -d --strict -f "$dir/perfevent/perflock" 3>&-
    mix a 300 spin@0 spin@0
    check_waits a
    same "$(fact a complete) $(fact a missed) $(names a used.programs)" "1 0 spin"
}

@test "without BPF, what only BPF can tell has no value, and the reason" {
    follow
    NO_BPF=1 start
    make_cgroups a
    calls_in a 1000
    for name in uid wait.own wait.others wait.io io.read_bytes used.programs neighbours; do
        has_no_value "$C.$name" "$J/a"
    done
    holds "$(fact a lacks)" bpf
}

@test "a controller that the cgroup lacks gives no value, and the reason" {
    begin
    mix a 10 spin@0
    for name in current anon peak limit oom_kills; do has_no_value "$C.memory.$name" "$J/a"; done
    holds "$(fact a lacks)" memcg
}

# as_user UID COMMAND...
as_user() { setpriv --reuid="$1" --regid="$1" --clear-groups "${@:2}"; }

# sees UID: how many of the owner, the programs and the neighbour's program that user gets, and whether it is told why not.
sees() {
    as_user "$1" pminfo -f $C.{uid,used.programs,neighbours,lacks} >"$dir/seen"
    echo "$(grep -c 'value 4321$\|"secret=\|[" ]private=' "$dir/seen") $(grep -c hidden "$dir/seen")"
}

@test "where /proc hides users, a job's owner and programs go only to root and that owner" {
    need_two_cpus
    follow
    # shellcheck disable=SC2016 # For the inner shell.
    start_command unshare --mount sh -c 'mount -t proc -o hidepid=2 proc /proc && exec "$@"' sh "$AGENT" --sysroot "$dir/root"
    need_bpf
    make_cgroups a
    cp "$(command -v sh)" "$dir/private"
    nice -n -7 taskset -c 1 "$dir/private" -c 'while :; do :; done' 3>&- &
    # shellcheck disable=SC2016 # Perl's.
    in_cgroup a taskset -c 1 setpriv --reuid 4321 perl -e '$0 = "secret"; 1 while (times)[0] < 0.3'
    kill $!
    same "$(sees 0), $(sees 4321), $(sees 4322)" "3 0, 2 0, 0 1"
    in_cgroup a setpriv --reuid 4323 true
    same "$(sees 4321)" "1 1"
    has_no_value $C.uid "$J/a" -h "127.0.0.1:$PMCD_PORT"
    conf '[cgroup]' "$J/*" calls.made '[options]' show_owners=yes
    reload
    same "$(sees 4322)" "3 0"
}

@test "where /proc shows them, so does the agent, unless the site says no" {
    ! grep -q '^[^ ]* /proc .*hidepid' /proc/self/mounts || skip "this host's /proc hides users"
    begin
    make_cgroups a
    in_cgroup a setpriv --reuid 4321 true
    same "$(sees 4322)" "1 0"
    conf '[cgroup]' "$J/*" calls.made '[options]' show_owners=no
    reload
    same "$(sees 4322), $(sees 4321)" "0 1, 1 0"
}
