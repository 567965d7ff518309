# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034 # setup sets $dir, and the tests use $holder and $locker.
# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of perfalloc share.

PERFALLOC=$BUILD/sanitized/perfalloc

# begin [EVENT...]
begin() {
    lock=$dir/perfevent/perflock
    pmu_for_workload
    conf '[dynamic]' calls.made "$@"
    start
}

paused_is() { [ "$(value perfevent.perfalloc.paused)" = "$1" ]; }
calls() { value "$H.calls.made.value" cpu0; }
page_says() { "$PERFALLOC" --status | grep -qx "counters: $1"; }

# hold [COMMAND...]: starts $holder, and waits for the pause. $before_perfalloc may wrap it.
hold() {
    "${before_perfalloc[@]}" "$PERFALLOC" -f "$lock" "$@" 3>&- &
    holder=$!
    wait_until is_listed "$holder"
    wait_until paused_is 1
}

is_listed() { "$PERFALLOC" --status | grep -q "pid $1 "; }

# take_locks PERL FILE...: starts $locker, whose PERL read-locks bytes with take(FILE, HOW, OFFSET...).
# $before_locker may wrap it.
take_locks() {
    [ -p "$dir/locked" ] || mkfifo "$dir/locked"
    # shellcheck disable=SC2016 # For perl.
    "${before_locker[@]}" perl -MFcntl=:DEFAULT,:seek -e 'use constant F_OFD_SETLK => 37;
        sub take {
            my ($path, $how, @offsets) = @_;
            open my $file, "<", $path or die $!;
            for (@offsets) {
                my $flock = pack "s s x![q] q q i x4", F_RDLCK, SEEK_SET, $_, 1, 0;
                fcntl $file, $how, $flock or die $!;
            }
            push @kept_open, $file;
        }' -e "$1;" -e 'print "locked\n"; close STDOUT; sleep' "${@:2}" >"$dir/locked" 3>&- &
    locker=$!
    local said
    read -r said <"$dir/locked"
    same "$said" locked
}

# need_confined_user CPU: $CONFINED is words that run a command as nobody, in a cpuset of that CPU.
need_confined_user() {
    local mount
    need_two_cpus
    mount=$(findmnt -rn -t cgroup -O cpuset -o TARGET | head -n 1)
    if [ -z "$mount" ]; then
        mount=$(findmnt -rn -t cgroup2 -o TARGET | head -n 1)
        grep -qsw cpuset "$mount/cgroup.subtree_control" || skip "the cpuset controller is not in use here"
    fi
    cpuset=$(mktemp -d "$mount/perfevent-test.XXXXXX") || skip "no cpuset can be made here"
    chmod 755 "$cpuset"
    [ ! -e "$mount/cpuset.effective_mems" ] || cat "$mount/cpuset.effective_mems" >"$cpuset/cpuset.mems"
    echo "$1" >"$cpuset/cpuset.cpus"
    install -m 755 "$BUILD/perfalloc" "$TOOLS/workload" "$dir"
    AS_NOBODY=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
    # shellcheck disable=SC2016 # For the inner shell.
    IN_CPUSET=(sh -c 'echo 0 >"$0/cgroup.procs" && exec "$@"' "$cpuset")
    CONFINED=("${IN_CPUSET[@]}" "${AS_NOBODY[@]}")
}

has_said() { grep -qF "$1" "$log"; }
