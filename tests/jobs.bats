#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A job's total is exact, or is marked. cgroups.bats has the rest of counting for cgroups.
# Runs both ways: with BPF, and with --no-bpf.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/cgroups.bash
. tests/lib/cgroups.bash

gaps_of() { value $C.gaps "$J/$1"; }

# verdict NAME: its calls, whether it is complete, and its gaps.
verdict() { echo "$(calls_of "$1") $(value $C.complete "$J/$1") [$(gaps_of "$1")]"; }

# Prints how many of the jobs of tools/jobs are listed, complete, and complete without being exact.
tally() {
    pminfo -f $C.complete $CALLS | awk -F '"' '
        /^perfevent/ { metric++ }
        $2 ~ /\/job[0-9]+$/ {
            sub(/.* /, "", $3)
            if (metric == 1) { listed++; complete[$2] = $3 + 0; n_complete += $3 } else calls[$2] = $3
        }
        END {
            for (path in complete) {
                n = path; sub(/.*job/, "", n)
                wrong += complete[path] && calls[path] != n % 1000 + 1
            }
            print listed + 0, n_complete + 0, wrong + 0
        }'
}

# expect_jobs COUNT AWAITED: with BPF all are complete. Without it, at least those that waited for the agent are.
expect_jobs() {
    wait_until has_settled
    read -r listed complete wrong < <(tally)
    echo "# $listed jobs listed, $complete complete, $wrong of them wrong" >&3
    same "$listed $wrong" "$1 0"
    if [ -n "${NO_BPF:-}" ]; then ((complete >= $2)); else same "$complete" "$1"; fi
}

make_many() { seq -f "$1" "$2" | "${@:3}" xargs mkdir; }

as_user() { setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@"; }

delegate() {
    mkdir "$cgroups/$1"
    chown nobody "$cgroups/$1"
}

# run_jobs COUNT IDLE: jobs with no wait, half of them while the agent is stopped, and then five that wait for it.
run_jobs() {
    pmu_for_workload
    need_cgroups
    conf '[cgroup]' "$J/*/job*" max=16384 calls.made
    make_many "$cgroups/idle%g" "$2"
    start
    "$TOOLS/jobs" "$cgroups/idle7/job" 1 $(($1 / 2))
    kill -STOP "$(agent_pid)"
    "$TOOLS/jobs" "$cgroups/idle9/job" $(($1 / 2 + 1)) "$1"
    kill -CONT "$(agent_pid)"
    for n in $(seq $(($1 + 1)) $(($1 + 5))); do
        make_cgroups "idle8/job$n"
        calls_in "idle8/job$n" $((n % 1000 + 1))
        rmdir "$cgroups/idle8/job$n"
    done
    expect_jobs $(($1 + 5)) 5
}

# run_chaos ROUNDS [floods | moves]
run_chaos() {
    need_two_cpus
    follow
    start
    way=bpf
    [ -z "${NO_BPF:-}" ] || way=no-bpf
    score=$("$TOOLS/chaos" "${SEED:-1}" "${ROUNDS:-$1}" "$dir/perfevent" "$pmcd_pid" "${cgroups%/*}" "$J" \
        calls.made $way "${@:2}" 3>&-)
    echo "# $score" >&3
}

@test "400 jobs with no wait, half of them while the agent is stopped" {
    run_jobs 400 10
}

# bats test_tags=slow
@test "10,000 jobs with no wait, among 20,000 idle cgroups, half of them while the agent is stopped" {
    run_jobs 10000 20000
}

@test "through reloads, pauses, max and restarts, a complete job is exact" {
    run_chaos 30
}

# bats test_tags=slow
@test "through reloads, pauses, max, full maps and restarts, a complete job is exact" {
    run_chaos 150 floods
}

# bats test_tags=slow
@test "20,000 cgroups of a user's, under broad paths, cost another job nothing" {
    follow
    conf '[cgroup]' "$J/*" "$J/*/*" "$J/*/*/*" "$J/*/*/*/*" max=64 calls.made
    delegate user
    start
    first=$(agent_pid)
    make_many "$cgroups/user/c%g" 20000 as_user
    wait_until has_settled
    make_cgroups a
    calls_in a 77
    same "$(verdict a) $(value $C.followed)" "77 1 [] 64"
    rmdir "$cgroups/a"

    # Nor does their churn push out its last total.
    seq -f "$cgroups/user/c%g" 20000 | as_user xargs rmdir
    wait_until has_settled
    same "$(verdict a) $(agent_pid)" "77 1 [] $first"
}

@test "a user's cgroup that the agent may not read costs no other job" {
    follow
    conf '[cgroup]' "$J/*" "$J/*/job*" calls.made
    delegate user
    start -U "$(id -un daemon)"
    (umask 077 && mkdir "$cgroups/closed" && as_user mkdir "$cgroups/user/job0")
    make_cgroups a
    calls_in a 5
    same "$(verdict a)" "5 1 []"
    [ -z "${NO_BPF:-}" ] || holds "$(reason cgroup.calls.made)" "more, the agent may not read its directory"
    [ -z "${NO_BPF:-}" ] || holds "$(reason cgroup.calls.made)" "cannot read or watch $J/closed: Permission denied"
}

# timed_calls_in ARGUMENT...: as calls_in. It sets $elapsed, and $usage from cpu.stat, in microseconds.
timed_calls_in() {
    local start=${EPOCHREALTIME/./}
    calls_in "$@"
    elapsed=$((${EPOCHREALTIME/./} - start))
    usage=$(sed -n 's/^usage_usec //p' "$cgroups/$1/cpu.stat")
}

# is_its_time NANOSECONDS: of that job. cpu.stat may leave out interrupts and a hypervisor's share,
# which on a busy machine are large, so the elapsed time is the upper bound.
is_its_time() {
    (($1 > usage * 900 && $1 < elapsed * 1000)) || same "$1" "between $((usage * 900)) and $((elapsed * 1000))"
}

@test "a job that has run before the agent is late, by what cpu.stat says; one that has not is whole" {
    follow
    mkdir "$cgroups"/{old,unused}
    calls_in old 100000
    usage=$(sed -n 's/^usage_usec //p' "$cgroups/old/cpu.stat")
    start
    calls_in old 7
    calls_in unused 8
    same "$(verdict old), $(verdict unused)" "7 0 [late], 8 1 []"
    near "$(value $C.missed "$J/old")" $((usage * 1000)) 1
    same "$(value $C.missed "$J/unused") [$(value $C.started "$J/old")]" "0 []"

    restart_agent KILL
    wait_until has_settled
    same "$(verdict unused)" "0 0 [late]"
}

@test "a job has its start, its end and its CPU time" {
    follow
    start
    before=$EPOCHREALTIME
    make_cgroups a
    between=$EPOCHREALTIME
    timed_calls_in a 1000000
    has_no_value $C.ended "$J/a"
    last=$EPOCHREALTIME
    rmdir "$cgroups/a"
    ended=$(value $C.ended "$J/a")

    # A directory's times come from a clock that is up to a tick behind.
    awk "BEGIN { started = $(value $C.started "$J/a")
        exit !(started > $before - 0.011 && started < $between && $ended > $last && $ended < $EPOCHREALTIME) }"
    is_its_time "$(value $C.cputime "$J/a")"
    same "$(verdict a) $(value $C.missed "$J/a")" "1000000 1 [] 0"
}

@test "a pause marks only the jobs that ran on its CPUs" {
    need_two_cpus
    follow
    start
    make_cgroups there elsewhere asleep
    calls_in asleep 3 1
    "$BUILD/perfalloc" -d --strict -f "$dir/perfevent/perflock" --cpus 1 3>&-
    taskset -pc 1 $BASHPID
    timed_calls_in there 300000 1
    taskset -pc 0 $BASHPID
    calls_in elsewhere 20 0
    rmdir "$cgroups/there"
    same "$(verdict there), $(verdict elsewhere), $(verdict asleep)" "0 0 [paused], 20 1 [], 3 1 []"
    is_its_time "$(value $C.missed "$J/there")"
}

@test "a job on a skipped CPU is marked" {
    need_two_cpus
    follow '[options]' skip_cpus=1
    start
    make_cgroups a b
    timed_calls_in a 300000 1
    taskset -pc 0 $BASHPID
    calls_in b 5 0
    same "$(verdict a)" "0 0 [skipped]"
    is_its_time $(($(value $C.missed "$J/a") + $(value $C.cputime "$J/a")))
    [ -n "${NO_BPF:-}" ] || same "$(verdict b)" "5 1 []"
}

@test "a job that waits past max is whole with BPF, and late without" {
    follow max=1
    start
    make_cgroups a b c
    calls_in b 100
    calls_in c 30
    rmdir "$cgroups"/{c,a}
    wait_until has_settled
    calls_in b 1
    if [ -n "${NO_BPF:-}" ]; then
        same "$(verdict b), $(verdict c)" "1 0 [late],  0 [late]"
    else
        same "$(verdict b), $(verdict c)" "101 1 [], 30 1 []"
    fi
}

@test "an event that is added marks the jobs that have run, and one that cannot count marks all" {
    follow
    start
    make_cgroups ran ended unused
    calls_in ran 1
    calls_in ended 2
    rmdir "$cgroups/ended"
    conf '[cgroup]' "$J/*" calls.made faults
    reload
    calls_in unused 3
    same "$(verdict ran), $(verdict ended), $(verdict unused)" "1 0 [reload], 2 1 [], 3 1 []"
    conf '[cgroup]' "$J/*" calls.made no_such_event
    reload
    same "$(verdict unused)" "3 0 [lost]"
}

@test "a slot that another event takes over starts from 0" {
    follow
    start
    make_cgroups a
    calls_in a 5000
    conf '[cgroup]' "$J/*" alignment-faults
    reload
    same "$(value $C.hwcounters.alignment_faults.value "$J/a") $(gaps_of a)" "0 reload"
}

@test "a job that ends during a reload that regroups or renames its event keeps its last total" {
    follow
    start
    make_cgroups a b early
    calls_in early 7
    rmdir "$cgroups/early"
    for job in a b; do
        calls_in $job 1000
        same "$(calls_of $job)" 1000
        calls_in $job 9000
        kill -STOP "$(agent_pid)"
        [ $job = b ] || conf '[dynamic]' '{calls.made,cs}' '[cgroup]' "$J/*" calls.made
        [ $job = a ] || conf '[cgroup]' "$J/*" 'calls.made name=renamed'
        rmdir "$cgroups/$job"
        kill -HUP "$(agent_pid)"
        kill -CONT "$(agent_pid)"
        wait_until has_settled
    done
    renamed=$C.hwcounters.renamed.value
    same "$(calls_of early) $(calls_of a) $(value $renamed "$J/a") $(value $renamed "$J/b")" "7 10000 10000 10000"
}

@test "a task that moves itself is counted exactly on both sides" {
    follow
    start
    make_cgroups a a/step b
    perl -e '($top) = @ARGV;
        for (["a", 10], ["a/step", 200], ["b", 3000]) {
            open PROCS, ">$top/$$_[0]/cgroup.procs" or die; syswrite PROCS, 0;
            syscall $ENV{LANE_CALL_NUMBER}, -1, 0, 0, 0, 0 for 1 .. $$_[1];
        }' "$cgroups"
    same "$(verdict a), $(verdict b)" "210 1 [], 3000 1 []"
}

@test "a task that moves itself 3,000 times within a job loses no call" {
    follow
    start
    make_cgroups a a/0 a/1
    perl -e '($top) = @ARGV;
        for (1 .. 3000) {
            open PROCS, ">$top/a/@{[$_ % 2]}/cgroup.procs" or die; syswrite PROCS, 0;
            syscall $ENV{LANE_CALL_NUMBER}, -1, 0, 0, 0, 0 for 1 .. 500;
        }' "$cgroups"
    same "$(verdict a)" "1500000 1 []"
}

@test "running tasks that are moved to and fro leave their jobs exact, and nearly all complete" {
    run_chaos 15 moves
    read -r complete _ moved _ <<<"$score"

    # Without BPF, only the half of the jobs that wait for the agent can be complete.
    if [ -n "${NO_BPF:-}" ]; then ((complete > moved / 4)); else ((complete > moved * 9 / 10)); fi
}

@test "two paths with one hash get two numbers, one after the other and across a restart" {
    follow keep=0
    start
    read -r first second < <(perl -e 'for ($n = 0; ; $n++) {
            $name = sprintf "%x-%d", $n * 2654435761 % 2**32, $n;
            $hash = 2166136261;
            $hash = ($hash ^ $_) * 16777619 & 0xffffffff for unpack "C*", "$ARGV[0]/$name";
            print("$seen{$hash % 2**31} $name\n"), last if $seen{$hash % 2**31};
            $seen{$hash % 2**31} = $name;
        }' "$J")
    number_of() {
        make_cgroups "$1"
        instances $C.complete | cut -d = -f 1
        rmdir "$cgroups/$1"
    }
    number=$(number_of "$first")
    restart_agent KILL
    other=$(number_of "$second")
    [ "$other" != "$number" ]
    restart_agent KILL
    same "$(number_of "$second") $(number_of "$first")" "$other $number"
}

@test "an optional event that this host lacks has no value, and leaves a job complete" {
    follow
    pmu lost 4000 events/e=event=1
    conf '[cgroup]' "$J/*" calls.made 'nosuch optional' 'lost.e optional'
    mkdir "$cgroups/a"
    start
    calls_in a 7 0
    same "$(verdict a) $(state cgroup.lost.e)" "7 1 [] unavailable"
}
