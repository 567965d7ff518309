#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Tasks that enter a job and leave within a timer tick, which the job's cpu.stat does not show.
# Runs both ways: with BPF, and with --no-bpf.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/cgroups.bash
. tests/lib/cgroups.bash

follow_visits() {
    pmu_for_workload
    need_cgroups
    conf '[cgroup]' "$J/job*" max=1000 calls.made
    mkdir "$cgroups/home"
}

# visit self|other CGROUP...
visit() { (cd "$cgroups" && "$TOOLS/visits" "$1" home "${@:2}"); }

# Prints how many jobs are exact and complete, marked, and wrong.
verdicts() {
    wait_until has_settled
    pminfo -f $C.complete $CALLS | awk '$1 == "inst" {
        if ($4 in complete) calls[$4] = $NF; else complete[$4] = $NF
    } END {
        for (job in complete) n[!complete[job] ? "marked" : calls[job] == 1000 ? "exact" : "wrong"]++
        print n["exact"] + 0, n["marked"] + 0, n["wrong"] + 0
    }'
}

# is_never_wrong JOBS
is_never_wrong() {
    read -r exact marked wrong < <(verdicts)
    same "$((exact + marked)) and $wrong wrong" "$1 and 0 wrong"
}

@test "a visit that races the agent is exact or marked" {
    follow_visits
    start
    visit self job{1..200}
    visit other job{201..400}
    is_never_wrong 400
}

@test "a visit to a job or its child, while the agent is held up, is exact or marked" {
    follow_visits
    start
    kill -STOP "$(agent_pid)"
    mkdir "$cgroups"/job{101..200}
    visit self job{1..50} job{101..150}/step
    visit other job{51..100} job{151..200}/step
    kill -CONT "$(agent_pid)"
    is_never_wrong 200
}

@test "a visit before the agent started is marked, and an idle job is not" {
    follow_visits
    visit self job{1..100}
    visit other job{101..200}

    # The trace of a visit goes if the kernel reclaims the file's inode, and an open file keeps that.
    for file in "$cgroups"/job*/cgroup.procs; do exec {kept}<"$file" && ((kept > 0)); done
    mkdir -p "$cgroups"/job{201..220}/step
    start
    visit self job{201..220}/step
    same "$(verdicts)" "20 200 0"
}

@test "a visit to a job that is followed is exact and complete, whoever moves the task" {
    follow_visits
    start
    make_cgroups job{1..400}
    visit self job{1..300}
    visit other job{301..400}
    same "$(verdicts)" "400 0 0"
}
