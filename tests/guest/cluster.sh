# shellcheck shell=dash
# shellcheck disable=SC2016,SC2086 # The jobs' shells and jq have variables of their own, and ids have no blanks.
# SPDX-License-Identifier: GPL-2.0-or-later
# Slurm as a site runs it, with slurmdbd, OpenMPI and our epilog. The installed files are unedited,
# and the jobs are an ordinary user's.
# shellcheck source=tests/guest/slurm-node.sh
. ./slurm-node.sh

start_accounting() {
    mariadb-install-db --no-defaults --datadir=/tmp/db --user=root --skip-test-db >/tmp/db.log 2>&1 || return
    mariadbd --no-defaults --datadir=/tmp/db --user=root --socket=/tmp/db.socket --bind-address=127.0.0.1 \
        --skip-grant-tables >/tmp/db.log 2>&1 &
    printf '%s\n' DbdHost=node1 SlurmUser=root StorageType=accounting_storage/mysql StorageHost=127.0.0.1 \
        LogFile=/tmp/slurmdbd.log >/etc/slurm/slurmdbd.conf
    chmod 600 /etc/slurm/slurmdbd.conf
    wait_until test -S /tmp/db.socket && slurmdbd && wait_until sacctmgr -i add cluster test >/dev/null 2>&1
}

start_site() {
    mkdir -p /dev/shm /dev/pts /run/pcp /home/ann && mount -t devpts devpts /dev/pts && chmod 1777 /dev/shm /tmp
    echo ann:x:1000:1000::/home/ann: >>/etc/passwd && echo ann:x:1000: >>/etc/group && chown 1000 /home/ann
    rm /bin/setpriv && syslogd -O /tmp/syslog # Busybox's would hide util-linux's.
    # The epilog has none of our environment, so it finds these where a site has them.
    ln -s /project/bin/pcp-perfevent "$(pcp_setting PCP_BINADM_DIR)" && ln -s "$PMCD_SOCKET" /run/pcp &&
        configure_slurm AccountingStorageType=accounting_storage/slurmdbd AccountingStorageHost=node1 \
            JobAcctGatherType=jobacct_gather/cgroup SelectType=select/cons_tres SelectTypeParameters=CR_CPU \
            SchedulerParameters=bf_interval=1 Epilog=/project/epilog.sh \
            'NodeName=node1.b NodeHostname=node1 Port=6820 CPUs=2' 'PartitionName=second Nodes=node1.b' &&
        start_accounting && start_slurm && slurmd -N node1.b
}

is_accounted() { has_no_jobs && [ "$(sacct -nX -j $1 -o state | sort -u | grep -cE 'RUNNING|PENDING|^$')" = 0 ]; }

# submit OPTION...: runs a job of Ann's to its end, and sets $id.
submit() {
    id=$(as_user sbatch --parsable -D /home/ann "$@") && wait_until is_accounted $id
}

# of_job ID FILTER: a warning fails it.
of_job() { pcp-perfevent job --json $1 | jq -r ".warnings[], (.jobs[] | $2)" | tr '\n' ' ' | sed 's/ $//'; }

# Each task ends by writing its step, its rank, and the CPU time of its cgroup as the kernel has it.
cat >/tmp/task <<'END'
#!/bin/sh
"$@" >/dev/null
read -r _ used <"/sys/fs/cgroup$(cut -d : -f 3 /proc/self/cgroup)/cpu.stat"
echo "$SLURM_STEP_ID $SLURM_PROCID $used" >>used.$SLURM_JOB_ID
END
chmod +x /tmp/task
MPI='srun --mpi=pmix -n 2 /tmp/task NPopenmpi -u 8 -n 10 -p 0 -o /dev/null'
UNEVEN='srun -n 2 /tmp/task sh -c "dd if=/dev/zero of=/dev/null bs=1M count=\$((2000 + SLURM_PROCID * 20000))"'

# ratios LIST COLUMN PREFIX: for each step or rank, the report's time in percent of the tasks' own.
ratios() {
    for part in 0 1; do
        awk -v column=$2 -v part=$part -v got="$(of_job $id ".$1[] | select(.name == \"$3$part\").used")" \
            '$column == part { sum += $3 } END { print 1e8 * got / sum }' /home/ann/used.$id
    done | xargs
}

# A step also holds its slurmstepd.
tells_ranks_and_steps() {
    start_as_installed && submit -n 2 --wrap "$MPI && $UNEVEN" || return
    ranks=$(ratios ranks 2 '') steps=$(ratios steps 1 step_)
    echo "in percent of the kernel's, ranks: $ranks, steps: $steps"
    expect job "$(of_job $id '.complete, .user, .cpus, .slurm.state, ([.steps[].name] | sort[]), .ranks[].name')" \
        "true ann 2 COMPLETED step_0 step_1 step_batch 1 0" &&
        of_job $id '.programs[].name' | grep -qw NPopenmpi && between 99 103 $ranks && between 99 160 $steps
}

# The last task of an array has the array's own number.
tells_an_array() {
    start_as_installed && submit -n 2 -J 'a|b' --array=1-2 --wrap "$MPI; exit \$((SLURM_ARRAY_TASK_ID - 1))" || return
    facts='.id, .complete, (.slurm | .id, .name, .state, .nodes), (.ranks | length)'
    expect first "$(of_job ${id}_1 "$facts")" "$((id + 1)) true ${id}_1 a|b COMPLETED node1 2" &&
        expect last "$(of_job ${id}_2 "$facts")" "$id true ${id}_2 a|b FAILED node1 2" &&
        expect step "$(of_job $((id + 1)).0 .slurm.id) $(of_job ${id}_1.batch .id)" "${id}_1 $((id + 1))"
}

# Its parts need a node each, so a second slurmd runs here.
tells_a_heterogeneous_job() {
    start_as_installed && submit -n 1 : -n 1 -p second --wrap 'srun --het-group=1 true' || return
    expect parts "$(of_job $id+0 '.id, .slurm.id, .cpus') $(of_job $id+1 '.id, .slurm.id, .cpus')" \
        "$id $id+0 1 $((id + 1)) $id+1 1"
}

has_no_epilog() { is_idle && ! pgrep -f /project/epilog.sh >/dev/null; }

has_said() { wait_until has_no_epilog && grep "job $id.*$1" /tmp/syslog; }

# has_report FOLDER
has_report() {
    wait_until has_no_epilog && report=$1/slurm-$id.perfevent.txt &&
        expect report "$(stat -c '%U %F' $report): $(grep -m 1 ^Job $report | awk '{ print $1, $2 }')" "ann regular file: Job $id"
}

leaves_reports() {
    start_as_installed && as_user mkdir /home/ann/logs || return
    submit --wrap true && has_report /home/ann && submit -o logs/%j.out --wrap true && has_report /home/ann/logs
}

follows_no_link() {
    start_as_installed && echo "root's" >/tmp/precious && mkdir /tmp/roots || return
    submit --wrap 'ln -s /tmp/precious slurm-$SLURM_JOB_ID.perfevent.txt' && has_report /home/ann &&
        as_user mkdir /home/ann/moved && submit -o moved/out --wrap 'rm -r moved && ln -s /tmp/roots moved' &&
        has_said 'Permission denied' && expect untouched "$(cat /tmp/precious) $(ls /tmp/roots)" "root's "
}

outlasts_full_and_closed_folders() {
    start_as_installed && mkdir /tmp/full && mount -t tmpfs -o size=4k tmpfs /tmp/full || return
    submit -o /tmp/full/out --wrap 'echo full' && has_said 'No space left' &&
        as_user mkdir /home/ann/closed && submit -o closed/out --wrap 'chmod 500 closed' &&
        has_said 'Permission denied' && expect left "$(ls /tmp/full) $(ls /home/ann/closed)" "out out"
}

# The node is idle again while the report still waits for pmcd.
frees_the_node() {
    start_as_installed && kill -STOP "${pmcd_pid:?}" || return
    submit --wrap true && wait_until is_idle && pgrep -f 'pcp-perfevent job' >/dev/null
    was_waiting=$?
    kill -CONT $pmcd_pid
    wait_until has_no_epilog && return $was_waiting
}

has_one_cgroup() { as_user srun -n 2 cat /proc/self/cgroup | uniq | grep -qx '.*/task_special'; }

invents_no_ranks() {
    sed -i /ConstrainDevices/d /etc/slurm/cgroup.conf && killall slurmd && wait_until eval '! pidof slurmd >/dev/null' &&
        slurmd -N node1 && start_as_installed && has_one_cgroup && submit -n 2 --wrap "$MPI" || return
    expect job "$(of_job $id '.complete, .steps[0].name, (.ranks | length)')" "true step_0 0"
}

warns_without_slurmdbd() {
    start_as_installed && submit --wrap true && killall slurmdbd && wait_until eval '! pidof slurmdbd >/dev/null' || return
    of_job $id '.complete, .slurm' | grep '^sacct failed (.*Connection refused).* true null$'
}

mount -t tracefs tracefs /sys/kernel/tracing
check "Slurm starts, with slurmdbd" start_site
check "the ranks and steps of an MPI job have the kernel's times" tells_ranks_and_steps
check "sacct gives an array's tasks their ids, names, states and nodes" tells_an_array
check "each part of a heterogeneous job is found by its own id" tells_a_heterogeneous_job
check "the epilog leaves the report beside the job's output" leaves_reports
check "it writes through no link of the user's" follows_no_link
check "a full or closed folder gets nothing, and the node stays up" outlasts_full_and_closed_folders
check "a pmcd that hangs does not hold up the node" frees_the_node
check "where Slurm keeps a step's ranks in one cgroup, the job has none" invents_no_ranks
check "a slurmdbd that is down costs a warning" warns_without_slurmdbd
