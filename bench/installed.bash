# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The parts of the benchmark that measure what the installed files cost a job, and a node.
# shellcheck disable=SC2034,SC2154 # It shares its variables with bench.bash.

# start_installed JOBS
start_installed() {
    make_jobs "$1"
    cp perfevent.conf "$dir/perfevent"
    add_drop_in
    start_command "$BUILD/pmdaperfevent"
    same "$(value perfevent.cgroup.followed)" "$1"
}

# start_perf_stat JOBS INTERVAL: it counts for each job what the installed files count without a PMU.
start_perf_stat() {
    make_jobs "$1"
    perf stat -a -e page-faults --for-each-cgroup "$(seq -s , -f "${J#/}/$JOB%g" "$1")" -I "$2" -o "$dir/counts" &
    load=($!)
    wait_until grep -qs page-faults "$dir/counts"
}

work_build() {
    local sources=(src/{base,plan}/*.c) objects
    objects=("${sources[@]/%.c/.o}")
    rm -rf "$dir/made"
    CCACHE_DISABLE=1 MAKEFLAGS='' make -s -j"$N_CPUS" BUILD="$dir/made" BPF=no "${objects[@]/#/$dir/made/}"
}

work_mpi() {
    mpirun --allow-run-as-root --use-hwthread-cpus --mca btl self,vader --mca oob_tcp_if_include lo \
        -n "$N_CPUS" "$dir/stencil"
}

work_pipe() { taskset -c 0 perf bench sched pipe -l 100000; }

# time_work WORK: its microseconds, as a job.
time_work() {
    local before=${EPOCHREALTIME/./}
    (echo 0 >"$cgroups/${JOB}1/cgroup.procs" && "work_$1" >/dev/null)
    echo $((${EPOCHREALTIME/./} - before))
}

bpf_time() { cat /proc/"$(agent_pid)"/fdinfo/* | awk '/^run_time_ns/ { total += $2 } END { printf "%.0f", total }'; }
job_time() { sed -n 's/^usage_usec //p' "$cgroups/${JOB}1/cpu.stat"; }

# bpf_share WORK: the time in the agent's BPF programs, as a percentage of the job's CPU time. The
# kernel's timing of them is costly, so it gets a run of its own.
bpf_share() (
    stats=/proc/sys/kernel/bpf_stats_enabled
    # shellcheck disable=SC2064 # It is to restore the present value.
    trap "echo $(cat $stats) >$stats" EXIT
    echo 1 >$stats
    in_bpf=$(bpf_time) in_job=$(job_time)
    time_work "$1" >/dev/null
    awk "BEGIN { printf \"%.3f\n\", ($(bpf_time) - $in_bpf) / ($(job_time) - $in_job) / 10 }"
)

part_slowdown() {
    local round work watcher works=(build pipe)
    need perf
    if mpicc -O2 -o "$dir/stencil" bench/stencil.c; then works+=(mpi); else echo "OpenMPI is not installed, so it is skipped."; fi
    for ((round = 0; round < ROUNDS; round++)); do
        for work in "${works[@]}"; do
            for watcher in none ours 'perf stat -G'; do
                case $watcher in
                none) make_jobs 2 ;;
                ours) start_installed 2 ;;
                *) start_perf_stat 2 1000 ;;
                esac
                time_work "$work" >>"$dir/$work.$watcher"
                [ "$watcher" != ours ] || bpf_share "$work" >>"$dir/$work.share"
                stop
                stop_load
            done
        done
    done
    printf "\nA job's time under the installed files\n%-6s %-13s %10s %9s %10s %9s %9s\n" \
        work watcher 'fastest ms' 'slower %' 'median ms' 'slower %' 'in BPF %'
    for work in "${works[@]}"; do
        for watcher in none ours 'perf stat -G'; do
            echo "$watcher|$(sort -n "$dir/$work.$watcher" | sed -n 1p)|$(median <"$dir/$work.$watcher")"
        done | awk -F '|' -v work="$work" -v share="$(median <"$dir/$work.share")" 'NR == 1 { fastest = $2; middle = $3 } {
            printf "%-6s %-13s %10d %9.1f %10d %9.1f %9s\n", work, $1, $2 / 1000, 100 * $2 / fastest - 100,
                $3 / 1000, 100 * $3 / middle - 100, $1 == "ours" ? share : "-"
        }'
    done
}

# sampling_cost NAME PID: that process takes a sample each 2 s, while each job runs a few programs.
sampling_cost() {
    local job before pids=()
    for job in {1..256}; do
        in_cgroup "$JOB$job" taskset -c $((job % N_CPUS)) sh -c 'seq 20000 | cksum; exec sleep 3600' >/dev/null &
        pids+=($!)
    done
    sleep 5
    before=$(cpu_time "$2")
    sleep $((2 * FETCHES))
    awk -v us=$((($(cpu_time "$2") - before) / FETCHES)) -v name="$1" -v mb="$(memory "$2")" \
        'BEGIN { printf "%-13s %9.1f %12.4f %7s\n", name, us / 1000, us / 600000, mb }'
    cat "$cgroups/$JOB"*/cgroup.procs | xargs kill
    wait "${pids[@]}" || true
} 2> >(grep -v Terminated >&2)

part_logged() {
    local atop
    need perf
    printf '\nA sample of 256 jobs, and its share of a core if it is taken each minute\n%-13s %9s %12s %7s\n' \
        watcher 'CPU ms' '% of a core' 'RSS MB'
    start_installed 256
    pmlogger -c "$(default_logger_conf)" -l "$dir/pmlogger.log" -t 2 "$dir/logged" &
    load=($!)
    sampling_cost ours "$(agent_pid)"
    stop_load
    stop
    start_perf_stat 256 2000
    sampling_cost 'perf stat -G' "${load[0]}"
    stop_load
    atop=$(find_peer atop) || {
        echo "atop is not installed, and apt cannot get it, so it is skipped."
        return
    }
    # With this variable empty, it leaves the machine's process accounting off.
    ATOPACCT='' "$atop" -w "$dir/atop.raw" 2 &
    load=($!)
    sampling_cost atop "${load[0]}"
    stop_load
}
