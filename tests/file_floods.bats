#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016,SC2119 # Code for perl and inner shells; functions with optional arguments.
# What a user can do to the agent's files, at ten times each limit. The kernel caps the agent's CPU
# time and memory, so a test fails by the agent's death, and never by a slow machine.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/cgroups.bash
. tests/lib/cgroups.bash
# shellcheck source=tests/lib/perfalloc.bash
. tests/lib/perfalloc.bash

NOBODY=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)

# start_capped CPU-SECONDS MEGABYTES [OPTION...]
start_capped() {
    lock=$dir/perfevent/perflock
    before_locker=("${NOBODY[@]}")
    [ -e "$dir/perfevent/perfevent.conf" ] || conf '[perf]' cs
    [ ! -d "$dir/root" ] || set -- "$@" --sysroot "$dir/root"
    start_command prlimit --cpu="$1" --data=$(($2 << 20)) "$BUILD/pmdaperfevent" "${@:3}"
}

# fetch_often METRIC
fetch_often() { same "$(pmval -r -t 0.02 -s 100 "$1" | grep -cE '^ *[0-9"]')" 100; }

# keeps_to_a_tenth COMMAND...: past its burst, the agent uses under a fifth of the time that passes.
keeps_to_a_tenth() {
    local began=$SECONDS ticks
    ticks() { awk '{ print $14 + $15 }' "/proc/$(agent_pid)/stat"; }
    ticks=$(ticks)
    "$@"
    ticks=$(($(ticks) - ticks))
    ((ticks < 20 + (SECONDS - began + 1) * 20)) || same "$ticks ticks in $((SECONDS - began)) s" "a tenth of a CPU"
}

# These locks fill /proc/locks for the whole machine, so they must not run beside other tests.
# bats test_tags=slow
@test "40,000 locks, and 2,100 more for absent CPUs, pause nothing and hold up nobody" {
    need_confined_user 1
    start_capped 8 16

    # The kernel takes them fastest from the highest byte down.
    take_locks 'take shift, F_SETLK, reverse map(3990 + 2 * $_, 1 .. 2100), map(10000 + 2 * $_, 1 .. 40000)' "$lock"
    flood=$locker
    keeps_to_a_tenth fetch_often perfevent.active
    same "$(value perfevent.perfalloc.pauses) $(value perfevent.perfalloc.holders)" \
        "0 pid $flood uid $(id -u nobody), and possibly others"
    "$PERFALLOC" --strict true

    # This lock makes the agent search /proc/locks.
    before_locker=("${CONFINED[@]}")
    take_locks 'take shift, F_SETLK, 0' "$lock"
    wait_until page_says "paused on CPU 1"
    keeps_to_a_tenth fetch_often perfevent.active
    kill "$locker" "$flood"
}

# bats test_tags=slow
@test "640 holders with 4,000 open files each are searched for a limited time" {
    need_confined_user 1
    start_capped 4 16
    ulimit -n 8192 || skip "the limit on open files is too low"
    "${CONFINED[@]}" perl -MPOSIX -MFcntl=:DEFAULT,:seek -e 'POSIX::dup 2 for 1 .. 4000;
        open $file, "<", shift or die;
        for (1 .. 640) {
            next if fork // die;
            fcntl $file, F_SETLK, $flock = pack "s s x![q] q q i x4", F_RDLCK, SEEK_SET, 0, 1, 0;
            last;
        }
        syswrite STDOUT, "x"; sleep' "$lock" >"$dir/locked" 3>&- &
    disown
    have_locked() { [ "$(wc -c <"$dir/locked")" = 641 ]; }
    wait_until have_locked
    keeps_to_a_tenth fetch_often perfevent.active
    wait_until has_said "too many locks to search"
    holds "$(value perfevent.perfalloc.holders)" "and 576 more"
    same "$(value perfevent.perfalloc.cpus)" 1
}

@test "a holder with up to 40,000 open files is not searched to the end" {
    local n_files
    n_files=$(($(ulimit -Hn) < 41000 ? $(ulimit -Hn) - 100 : 40960))
    ((n_files > 4096)) || skip "the limit on open files is too low"
    start_capped 2 16
    ulimit -n hard
    take_locks "use POSIX (); POSIX::dup 2 for 1 .. $n_files; take shift, F_SETLK, 0" "$lock"
    wait_until has_said "does not have the lock file open"
    keeps_to_a_tenth fetch_often perfevent.active
    kill "$locker"
}

@test "opening the lock file in a loop takes a tenth of a CPU, and perfalloc still works" {
    start_capped 4 16
    "${NOBODY[@]}" perl -e 'open $file, "<", $ARGV[0] while 1' "$lock" 3>&- &
    keeps_to_a_tenth sleep 3
    "$PERFALLOC" --strict true
    kill $!
}

@test "a user can neither lease the lock file or the page, nor lock the page" {
    start_capped 2 16
    same "$("${NOBODY[@]}" perl -MFcntl=:DEFAULT,:seek -e 'use constant F_SETLEASE => 1024;
        for (@ARGV) { open $file, "<", $_ or die; print fcntl($file, F_SETLEASE, F_RDLCK + 0) ? "leased " : "no " }
        $flock = pack "s s x![q] q q i x4", F_RDLCK, SEEK_SET, 1e9, 1, 0;
        print fcntl($file, F_SETLK, $flock) ? "locked" : "no"' "$lock" "$lock.cpus")" "no no no"
}

# bats test_tags=slow
@test "200 refused locks cannot fill the log" {
    start_capped 4 16
    for _ in {1..200}; do
        "${NOBODY[@]}" perl -MFcntl=:DEFAULT,:seek -e 'open $file, "<", shift or die;
            fcntl $file, 37, $flock = pack "s s x![q] q q i x4", F_RDLCK, SEEK_SET, 0, 1, 0 or die;
            system @ARGV' "$lock" pmprobe perfevent.active
        pmprobe perfevent.active
    done >/dev/null
    has_said "refused locks are frequent"
    (($(wc -l <"$log") < 40))
}

# mkdir_in DIRECTORY LENGTH: a user makes a cgroup whose name is too long for a path.
mkdir_in() { (cd "$1" && "${NOBODY[@]}" mkdir "$(printf "%0$2d" 0)"); }

@test "a user's cgroups with the longest names harm no other job" {
    follow
    conf '[cgroup]' "$J/*" "$J/user/*" calls.made
    mkdir "$cgroups/user"
    chown nobody "$cgroups/user"
    mkdir_in "$cgroups/user" 3000 || skip "this kernel limits a cgroup's name"
    start_capped 4 16 --no-bpf
    mkdir_in "$cgroups/user" 4095
    make_cgroups a
    calls_in a 7
    same "$(calls_of a) $(value $C.complete "$J/a") $(value $C.first_child "$J/user" | wc -c)" "7 1 64"
}

# bats test_tags=slow
@test "without BPF, 40,960 cgroups of a user's, with long names, take bounded memory" {
    follow
    conf '[cgroup]' "$J/*" "$J/*/*" "$J/*/*/*" max=64 calls.made
    mkdir "$cgroups/user"
    chown nobody "$cgroups/user"
    start_capped 30 128 --no-bpf # Their names alone take 120 MB.
    first=$(agent_pid)
    "${NOBODY[@]}" perl -e 'mkdir sprintf "%s/%03000d", $ARGV[0], $_ or die $! for 1 .. 40960' "$cgroups/user"
    make_cgroups a
    calls_in a 7
    same "$(calls_of a) $(agent_pid)" "7 $first"
    omits_most() { [ "$(value $C.omitted)" -gt 20480 ]; }
    wait_until has_settled
    wait_until omits_most
    omitted=$(value $C.omitted)
    ((omitted <= 40962 - 64)) || same "$omitted" "at most all but the 64 that it follows"
    holds "$(reason cgroup.calls.made)" "users have made too many cgroups"
    watches=$(cat "/proc/$(agent_pid)"/fdinfo/* | grep -c '^inotify')
    ((watches < 4110)) || same "$watches watches" "4,096, and a few for root's cgroups and the lock file"
}
