# shellcheck shell=dash
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: dash schedule.sh TABLE
# A small scheduler. It runs each workload of the table at each of its sizes, in a cgroup with CPUs
# of its own, and prints a line for each job: its id, its cause, its workload and its size.

# shellcheck source=tests/planted/programs.sh
. /project/planted/programs.sh

top=/sys/fs/cgroup
slurm=$top/system.slice/slurmstepd.scope

enter() { { [ -d "$1" ] || mkdir -p "$1"; } && echo 0 >"$1/cgroup.procs"; }

# pin INDEX CPU...: binds this shell to one of the CPUs.
pin() { shift $((1 + $1 % ($# - 1))) && read -r pid _ </proc/self/stat && taskset -pc "$1" "$pid" >/dev/null; }

# copies COUNT SCRIPT: runs that many at once. Each has its number in $i, from 0.
copies() (
    i=0
    while [ $i -lt "$1" ]; do
        eval "$2" &
        i=$((i + 1))
    done
    wait
)

# ranks COUNT SCRIPT: the same as a step of Slurm's, with a cgroup and a CPU for each.
ranks() {
    step=$((${step:--1} + 1))
    copies "$1" "{ pin \$i $cpus && enter $job/step_$step/user/task_\$i && $2; }"
}

# beside CGROUP SCRIPT: starts something that is not the job's, on the job's CPUs.
beside() {
    (
        other=$top/$1
        mkdir "$other" && echo "$cpus" >"$other/cpuset.cpus" && enter "$other" && eval "$2"
        enter $top/init.scope && rmdir "$other"
    ) &
}

# Only a job that is to wait for memory may swap.
make_cgroup() {
    mkdir -p "$first" && echo "$cpus" >"$job/cpuset.cpus" &&
        { [ "$cause" = memory_wait ] || echo 0 >"$job/memory.swap.max"; } &&
        { [ -z "$m" ] || echo "${m}M" >"$job/memory.max"; } &&
        { [ -z "$quota" ] || echo "${quota}000 100000" >"$job/cpu.max"; }
}

run_job() {
    case $kind in
    slurm) job=$slurm/job_$id first=$job/step_batch/user/task_0 ;;
    docker) id=$(printf %064d "$id") job=$top/system.slice/docker-$id.scope first=$job ;;
    podman) id=$(printf %064d "$id") job=$top/machine.slice/libpod-$id.scope first=$job/container ;;
    esac
    # shellcheck disable=SC2086 # A list of CPUs.
    pin 0 $cpus && make_cgroup || echo "not ok - cannot make $job" >/dev/console
    (enter "$first" && eval "$script" && wait) </dev/null >/dev/null 2>"/tmp/out/errors/$id"
    echo 1 >"$job/cgroup.kill"
    while read -r _ populated <"$job/cgroup.events" && [ "$populated" = 1 ]; do sleep 0.1; done
    find "$job" -depth -type d -delete
    rm -f "/fast/$id"
    echo "$id $cause $workload $size"
}

# Prints the table with one size on each line. The widest jobs come first, so that few CPUs stand idle.
list_jobs() {
    grep '^[a-z]' "$1" | while read -r cause workload kind sizes script; do
        for size in $(echo "$sizes" | tr , ' '); do
            printf '%s\n' "$size $cause $workload $kind $script"
        done
    done | sort -s -t : -k 1,1nr
}

# The free CPUs wait in a pipe. CPU 0 is for PCP and this script.
mkfifo /tmp/free
exec 3<>/tmp/free
cat /tmp/cpus >&3
list_jobs "$1" >/tmp/jobs
id=100
while read -r size cause workload kind script; do
    IFS=: read -r n t m quota <<END
$size
END
    id=$((id + 1)) cpus='' taken=0
    while [ $taken -lt "$n" ] && read -r cpu <&3; do cpus="$cpus $cpu" taken=$((taken + 1)); done
    export t # The scripts use it.
    {
        run_job
        # shellcheck disable=SC2086 # A list of CPUs.
        printf '%s\n' $cpus >&3
    } &
done </tmp/jobs
wait
