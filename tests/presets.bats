#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# How presets find jobs, on real cgroups. The agent takes the test's cgroup for the root.
# Runs both ways: with BPF, and with --no-bpf.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/cgroups.bash
. tests/lib/cgroups.bash
# shellcheck source=tests/lib/reports.bash
. tests/lib/reports.bash

ID=$(printf '0123456789abcdef%.0s' 1 2 3 4)
ROOTLESS=user.slice/user-65534.slice/user@65534.service

# follow_presets NAME...
follow_presets() {
    pmu_for_workload
    need_cgroups

    # Other tests' agents would find these jobs, and their look at cgroup.procs passes for a task's
    # visit. They search no user's cgroup, so this one is a user's from its birth.
    rmdir "$cgroups"
    setpriv --reuid 1 --inh-caps +dac_override --ambient-caps +dac_override mkdir -m 755 "$cgroups"
    ln -sfn "$cgroups" "$dir/root/sys/fs/cgroup"
    conf '[cgroup]' "${@/#/preset=}" calls.made
}

# Each job's kind, id, calls and verdict.
reports() {
    "$CLI" job --json "$@" | json_words '[.jobs[] | [.kind, .id, .events["calls.made"], .complete]] | sort[][]'
}

# Without BPF, a job may be marked late if a user made it, or if it is inside another job.
same_but_for_doubt() {
    if [ -n "${NO_BPF:-}" ]; then same "${1% *}" "${2% *}"; else same "$1" "$2"; fi
}

# run_calls PATH CALLS. With BPF, the agent is stopped meanwhile.
run_calls() {
    [ -n "${NO_BPF:-}" ] || kill -STOP "$(agent_pid)"
    mkdir -p "$cgroups/$1"
    [ -z "${NO_BPF:-}" ] || wait_until has_settled
    calls_in "$1" "$2"
    kill -CONT "$(agent_pid)"
    wait_until has_settled
}

@test "each preset finds its jobs under any root, old or new, with their kinds and ids" {
    follow_presets slurm pbs lsf htcondor kubernetes containers
    mkdir -p "$cgroups"/hpc.slice/slurmstepd.scope/{job_1,system}
    start
    pod=kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-burstable.slice/kubelet-kubepods-burstable-poda_b.slice
    run_calls hpc.slice/slurmstepd.scope/job_1 1
    run_calls "$pod/cri-containerd-$ID.scope/system.slice/slurmstepd.scope/job_2/step_batch" 20
    run_calls pbs_jobs.service/jobs/3.1/1 3
    run_calls lsf/cluster/job.4.100.1700000000 4
    run_calls system.slice/htcondor/_condor_slot1_5@node.slice/_condor_slot1_5@node.scope 5
    run_calls "machine.slice/libpod-$ID.scope/container" 6
    run_calls "machine.slice/libpod-conmon-$ID.scope" 7
    same_but_for_doubt "$(reports)" "containers $ID 6 true htcondor slot1_5@node 5 true kubernetes a-b 20 true \
lsf 4 4 true pbs 3 3 true slurm 1 1 true slurm 2 20 true"
    holds "$(pminfo -l $CALLS)" '"job":"2"'
}

@test "a user's cgroups never pass for a scheduler's, before or after the start" {
    follow_presets slurm kubernetes containers
    trees=("$ROOTLESS" system.slice/delegated.service hpc.slice/slurmstepd.scope/job_1/step_batch)
    forge() {
        for tree in "${trees[@]}"; do
            as_nobody mkdir -p "$cgroups/$tree"/{"slurmstepd.scope/job_$1","kubepods-pod$1.slice"}
        done
    }
    for tree in "${trees[@]}"; do mkdir -p "$cgroups/$tree" && chown nobody "$cgroups/$tree"; done
    forge 1
    start
    since=$(value $C.watched_since)
    forge 2
    as_nobody mkdir -p "$cgroups/system.slice/delegated.service/$(printf "$ID%.0s" {1..20})"
    wait_until has_settled
    same "$(value $C.followed) $(value $C.watched_since)" "1 $since"

    as_nobody mkdir -p "$cgroups/$ROOTLESS/user.slice/libpod-$ID.scope"
    run_calls "$ROOTLESS/user.slice/libpod-$ID.scope" 9
    same_but_for_doubt "$(reports "$ID")" "containers $ID 9 true"
}

@test "a tree that comes and goes while the agent is stopped is counted, or said to be missing" {
    follow_presets slurm
    mkdir -p "$cgroups"/slurmstepd.scope/job_1/step_{0..9} "$cgroups/user.slice/user-1.slice"
    start
    watches() { cat /proc/"$(agent_pid)"/fdinfo/* | grep -c '^inotify'; }
    before=$(watches)
    mkdir "$cgroups"/slurmstepd.scope/job_1/step_batch "$cgroups/user.slice/user-2.slice"
    wait_until has_settled
    same "$(watches)" "$before"
    ((before <= 4)) # The root, the scope, and two for the agent's own files.

    # Without BPF, that holds only if the agent sees it promptly.
    service_leaves_no_doubt() {
        local since
        since=$(value $C.watched_since)
        mktemp -d "$cgroups/XXXXXX.service"
        wait_until has_settled
        [ "$(value $C.watched_since)" = "$since" ]
    }
    wait_until service_leaves_no_doubt

    kill -STOP "$(agent_pid)"
    mkdir -p "$cgroups/new.service/slurmstepd.scope/job_2"
    calls_in new.service/slurmstepd.scope/job_2 5
    rmdir "$cgroups"/new.service/slurmstepd.scope{/job_2,}
    ended=$EPOCHREALTIME
    sleep 0.1
    kill -CONT "$(agent_pid)"
    wait_until has_settled
    if [ -n "${NO_BPF:-}" ]; then
        awk "BEGIN { exit !($(value $C.watched_since) > $ended) }"
    else
        same "$(reports 2)" "slurm 2 5 true"
    fi
}

@test "a pod whose containers are outside its cgroup is their sum, and no part passes for it" {
    follow_presets kubernetes
    start
    slice=kubepods-burstable-poda_b.slice
    make_cgroups kubepods.slice/kubepods-burstable.slice/$slice
    same "$(reports a-b)" "kubernetes a-b 0 null"
    stray=system.slice/containerd.service/$slice:cri-containerd
    make_cgroups "${stray%/*}"
    run_calls $stray:1 1000
    rmdir "$cgroups/$stray:1"
    run_calls $stray:2 50
    same_but_for_doubt "$(reports a-b)" "kubernetes a-b 1050 true"
    same "$(reports $slice) $(reports $slice:cri-containerd:2)" "kubernetes a-b 0 null kubernetes a-b 50 null"

    echo keep=0 >>"$dir/perfevent/perfevent.conf"
    reload
    run_calls $stray:3 7
    rmdir "$cgroups/$stray:3"
    wait_until has_settled
    same "$(reports a-b)" "kubernetes a-b 1050 null"
    holds "$("$CLI" job a-b)" "its containers may be outside its cgroup"
}

@test "a scheduler on cgroup v1 is named by check, the log, the reasons and job" {
    follow_presets slurm containers
    top=$dir/root/sys/fs/cgroup
    rm "$top"
    mkdir -p "$top"/freezer/{docker,lsf} "$cgroups/docker"
    ln -s "$cgroups" "$top/unified"
    start
    same "$(value $C.reason)" ""

    mkdir "$top/freezer/slurm_node1"
    reload
    why="Slurm has its jobs in cgroup v1, under /sys/fs/cgroup/freezer, where they cannot be followed; \
boot with systemd.unified_cgroup_hierarchy=1, and set CgroupPlugin=autodetect in cgroup.conf"
    same "$(value $C.reason)/$(reason cgroup.calls.made)" "$why/$why"
    holds "$(cat "$log")" "$why"
    holds "$("$CLI" job 1 2>&1 | xargs)" "$why"
    holds "$("$CLI" check --json --sysroot "$dir/root" "$dir/perfevent/perfevent.conf")" "$why"
    before=$EPOCHREALTIME
    awk "BEGIN { exit !($(value $C.watched_since) > $before) }"
}
