# shellcheck shell=dash
# shellcheck disable=SC2086 # The prefix of metric names has no blanks.
# SPDX-License-Identifier: GPL-2.0-or-later
# Real jobs of Slurm, with exact counts.
# shellcheck source=tests/guest/slurm-node.sh
. ./slurm-node.sh

start_with_slurm() {
    conf '[cgroup]' preset=slurm 'syscalls:sys_enter_sync name=syncs'
    start || return
    is_idle 2>/dev/null || { configure_slurm JobRequeue=1 && start_slurm; }
}

# syncs COUNT: a command that makes so many calls.
syncs() { echo "for i in \$(seq $1); do sync; done"; }

# Slurm makes its scope after the agent has started.
counts_slurms_jobs() {
    start_with_slurm || return
    for id in 1 2; do
        job=$SCOPE/job_$id
        srun sh -c "$(syncs $((id * 10)))" && wait_until has_ended $job || return
        got="$(value $C.syncs.value $job) $(value perfevent.cgroup.complete $job) [$(value perfevent.cgroup.gaps $job)]"
        echo "$job: $got"
        [ "$got" = "$((id * 10)) 1 []" ] && pminfo -l $C.syncs.value | grep -q "\"job\":\"$id\"" || return
    done
}

# of_lives METRIC ID: each life's value, from the first.
of_lives() {
    pminfo -f perfevent.cgroup.life.$1 | sed -n "s|.*/job_$2#\([0-9]*\)\"\] value |\1 |p" | sort -n |
        cut -d ' ' -f 2 | xargs
}

has_lives() { [ "$(value perfevent.cgroup.lives $SCOPE/job_$1)" = $2 ] && has_ended $SCOPE/job_$1; }

# attempts ID: each attempt's number, whether it is complete, and its calls, by an archive that begins after its end.
attempts() {
    echo 'log mandatory on 1 sec { perfevent.cgroup perfevent.event perfevent.host }' >/tmp/logger.conf
    pmlogger -c /tmp/logger.conf -l /tmp/pmlogger.log -s 2 /tmp/job_$1 &&
        pcp-perfevent job -a /tmp/job_$1 --json $1 >/tmp/report.json || return
    awk '/^      "complete"/ { complete = $2 } /"events"/ { getline; calls = $2 }
        /^      "attempt"/ { print $2, complete, calls }' /tmp/report.json | tr -d , | xargs
}

has_state() { [ "$(squeue -h -j $1 -o %T)" = $2 ]; }

# Slurm holds a requeued job back for two minutes, unless it is told otherwise.
tells_a_requeue() {
    start_with_slurm || return
    id=$(sbatch --parsable --requeue -o /dev/null --wrap "
        if [ -e /tmp/ran ]; then $(syncs 50); else $(syncs 30); touch /tmp/ran; exec sleep 1000; fi") || return
    wait_until test -e /tmp/ran && scontrol requeue $id && wait_until has_state $id PENDING &&
        scontrol update JobId=$id StartTime=now && wait_until has_lives $id 2 || return
    expect lives "$(of_lives first_child $id): $(of_lives hwcounters.syncs.value $id)" "step_batch step_batch: 30 50" &&
        expect attempts "$(attempts $id)" "1 true 30 2 true 50"
}

# Under salloc, the job's cgroup goes between its steps.
joins_steps() {
    start_with_slurm || return
    id=$(salloc --no-shell 2>&1 | sed -n 's/.*Granted job allocation //p')
    srun --jobid=$id sh -c "$(syncs 7)" && wait_until has_lives $id 1 &&
        srun --jobid=$id sh -c "$(syncs 11)" && wait_until has_lives $id 2 && scancel $id || return
    expect lives "$(of_lives first_child $id): $(of_lives hwcounters.syncs.value $id)" "step_0 step_1: 7 11" &&
        expect attempts "$(attempts $id)" "1 true 18"
}

names() { value perfevent.cgroup.$1 $job | tr ' ' '\n' | sed 's/=.*//' | sort | xargs; }

# Each task of the array has a job id of its own, and the last has the array's. This Slurm stores no
# accounts, so sacct fails, which is no cause for a warning.
accounts_for_an_array() {
    start_as_installed || return
    id=$(sbatch --parsable --array=1-2 -o /dev/null --wrap '
        srun -O -n 3 dd if=/dev/zero of=/dev/null bs=16M count=20; srun true') && wait_until has_no_jobs || return
    for job in $SCOPE/job_$id $SCOPE/job_$((id + 1)); do
        wait_until has_ended $job && pcp-perfevent job --json ${job##*_} >/tmp/report.json &&
            grep -q '"warnings": \[\]' /tmp/report.json || return
        expect account "$(value perfevent.cgroup.complete $job) $(value perfevent.cgroup.cpus $job): $(names used.steps)" \
            "1 1: step_0 step_1 step_batch" && expect ranks "$(names used.ranks)" "0 1 2" && names used.programs | grep -qw dd &&
            [ "$(value perfevent.cgroup.memory.peak $job)" -gt $((16 << 20)) ] &&
            [ "$(value perfevent.cgroup.wait.own $job)" -gt 0 ] || return
    done
}

mount -t tracefs tracefs /sys/kernel/tracing
check "preset=slurm counts real jobs exactly, and labels each with its id" counts_slurms_jobs
check "a requeued job has two attempts, each with its own exact count" tells_a_requeue
check "a job of two steps is one attempt, though its cgroup goes between them" joins_steps
check "with the installed files, each task of an array has its steps, ranks, programs and memory" accounts_for_an_array
