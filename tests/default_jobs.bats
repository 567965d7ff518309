#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The installed drop-in, and its lines with if_cheap.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/cgroups.bash
. tests/lib/cgroups.bash

JOB=system.slice/slurmstepd.scope/job_7
MANAGER=user.slice/user-65534.slice/user@65534.service

with_drop_in() {
    need_cgroups
    mkdir -p "$dir/perfevent/perfevent.conf.d"
    cp share/10-jobs.conf "$dir/perfevent/perfevent.conf.d"
}

@test "the drop-in follows a Slurm job on the counters that are open already" {
    with_drop_in
    conf '[dynamic]' software.page-faults
    start
    need_bpf
    make_cgroups $JOB
    in_cgroup $JOB dd if=/dev/zero of=/dev/null bs=1M count=1 status=none
    same "$(value $C.complete "$J/$JOB") $(value perfevent.active) $(value perfevent.config.errors)" "1 $N_CPUS 0"
    (($(value $C.hwcounters.page_faults.value "$J/$JOB") > 0))
    omits cycles pminfo -f perfevent.event.state
    lacks "$(cat "$log")" Warning
}

# Each event counts the workload's calls, so each share is 1, and nothing is left for speculation.
@test "on a Xeon, the installed files give a job its top-down" {
    [ "$(uname -m)" = x86_64 ] || skip "these are Intel's events"
    pmu_for_workload
    with_drop_in
    cp perfevent.conf "$dir/perfevent"
    cp -r "$MACHINES/sapphire/proc" "$dir/root"
    cp -r "$MACHINES/sapphire/sys/bus/event_source/devices/cpu" "$pmus"
    start_command env "LD_PRELOAD=$TOOLS/fake_pmu.so" FAKE_PMU_LOG=/dev/null \
        FAKE_PMU_TRACEPOINT="$(cut -d = -f 2 "$pmus/calls/events/made")" "$AGENT" --sysroot "$dir/root"
    need_bpf
    make_cgroups $JOB
    wait_until has_top_down
}

has_top_down() {
    calls_in $JOB 100
    [ "$(for name in backend_bound frontend_bound retiring bad_speculation; do value $C.formula.$name.value "$J/$JOB"; done | xargs)" = "1 1 1 0" ]
}

@test "it follows jobs though nothing counts their events" {
    with_drop_in
    conf '[dynamic]' cs
    start
    need_bpf
    make_cgroups $JOB
    in_cgroup $JOB true
    same "$(value $C.complete "$J/$JOB") $(value $C.uid "$J/$JOB") $(value perfevent.active)" "1 0 $N_CPUS"
    lacks "$(cat "$log")" Warning
}

# with_users_manager [LINE...]: the agent takes the test's cgroup for the root, and nobody has a subtree.
with_users_manager() {
    with_drop_in
    ln -sfn "$cgroups" "$dir/root/sys/fs/cgroup"
    conf '[dynamic]' software.page-faults '[cgroup]' "$@"
    mkdir -p "$cgroups/$MANAGER"/{user,app}.slice "$cgroups/${JOB%/*}"
    chown -R nobody "$cgroups/$MANAGER"
}

container() { printf '%s/user.slice/docker-%064d.scope' $MANAGER "$1"; }

# by_user CODE FIRST LAST: perl runs the code for each number, with that container's folder in $_.
by_user() {
    # shellcheck disable=SC2016 # Perl's.
    as_nobody perl -e '($top, $first, $last) = @ARGV;
        for (map sprintf("$top/docker-%064d.scope", $_), $first .. $last) { '"$1"' or die $! }' \
        "$cgroups/$MANAGER/user.slice" "$2" "$3"
    wait_until has_settled
}

@test "it follows a rootless container, but cannot vouch for a path's sum over several lives" {
    with_users_manager
    start
    need_bpf
    by_user mkdir 1 1
    in_cgroup "$(container 1)" true
    same "$(value $C.complete "/$(container 1)")" 1
    (($(value $C.hwcounters.page_faults.value "/$(container 1)") > 0))
    by_user 'rmdir and mkdir' 1 1
    same "$(value $C.lives "/$(container 1)") $(value $C.gaps "/$(container 1)")" "2 lost"
}

# casts_no_doubt: a new job is followed in full, and none is said to be missing since $since.
casts_no_doubt() {
    make_cgroups $JOB
    in_cgroup $JOB true
    same "$(value $C.complete /$JOB) $(value $C.omitted) $(value $C.watched_since) [$(value $C.reason)]" "1 0 $since []"
    lacks "$(cat "$log")" Warning
}

@test "floods of a user's containers take only the room that is left, and cast no doubt on a job" {
    with_users_manager max=8
    start
    need_bpf
    since=$(value $C.watched_since) began=$SECONDS
    by_user 'mkdir and rmdir' 1 20
    by_user mkdir 21 40
    same "$(value $C.followed)" 8
    casts_no_doubt
    same "$(value $C.followed)" 8

    by_user rmdir 21 40
    by_user 'mkdir and rmdir' 41 20000
    as_nobody mkdir "$cgroups/$MANAGER/user.slice/$(printf %01100d 0)" || true # Some kernels refuse it.
    casts_no_doubt
    (($(instances $C.complete | wc -w) <= 258 + SECONDS - began + 1))
}

# bats test_tags=slow
@test "nor do the containers and services that a user made before the start" {
    with_users_manager max=8
    # shellcheck disable=SC2016 # Perl's.
    as_nobody perl -e 'for (1 .. 17000) { mkdir sprintf "$ARGV[0]/user.slice/docker-%064d.scope", $_ or die $! }
        for (1 .. 5000) { mkdir "$ARGV[0]/app.slice/$_.service" or die $! }' "$cgroups/$MANAGER"
    start
    need_bpf
    since=$(value $C.watched_since)
    casts_no_doubt
    same "$(value $C.followed)" 8
}

@test "without BPF it follows nothing, and a site's own lines still hold" {
    with_drop_in
    conf '[dynamic]' software.page-faults '[cgroup]' "$J/own" cs
    NO_BPF=1 start
    make_cgroups $JOB own
    same "$(value $C.followed) $(state cgroup.cs)" "1 counting"
    omits cgroup.page_faults pminfo -f perfevent.event.state
}

@test "events that would make a switch too slow are left out of jobs with a reason, unless the site lists them" {
    need_cgroups
    mapfile -t events < <(for n in {1..32}; do echo "software/config=0,config1=$n/ name=e$n"; done)
    pmu software 1
    conf '[dynamic]' "${events[@]}" '[cgroup]' "$J/*" "${events[@]/%/ if_cheap}"
    start
    need_bpf
    make_cgroups a
    in_cgroup a true
    rmdir "$cgroups/a"
    pminfo -f perfevent.event.reason | sed -n 's/.*"cgroup\.\(e[0-9]*\)".*over 2 us.*/\1/p' >"$dir/costly"
    n_costly=$(wc -l <"$dir/costly")
    ((n_costly > 0)) || skip "32 readings take under 2 us here"
    ((n_costly < 32))
    same "$(pminfo -f $C.hwcounters | grep -c "$J/a.* value [1-9][0-9][0-9]") $(value $C.complete "$J/a")" "$((32 - n_costly)) 1"
    has_no_value "$C.hwcounters.$(head -n 1 "$dir/costly").value" "$J/a"

    conf '[dynamic]' "${events[@]}" '[cgroup]' "$J/*" "${events[@]/%/ if_cheap}" "${events[@]}"
    reload
    make_cgroups b
    in_cgroup b true
    same "$(pminfo -f $C.hwcounters | grep -c "$J/b.* value [1-9][0-9][0-9]") $(value $C.complete "$J/b")" "32 1"
}

@test "if_cheap outside [cgroup], or on no preset, is an error" {
    conf '[dynamic]' 'cs if_cheap' faults '[cgroup]' 'preset=slurn if_cheap'
    start
    same "$(value perfevent.config.errors)" 2
    holds "$(value perfevent.config.reason)" "if_cheap is for [cgroup]"
}
