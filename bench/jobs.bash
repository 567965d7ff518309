# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The parts of the benchmark that measure what following jobs costs.
# shellcheck disable=SC2034,SC2154 # It shares its variables with bench.bash.

JOB=slurmstepd.scope/job_

# make_jobs COUNT: the cgroups of so many Slurm jobs, and no others.
make_jobs() {
    [ -n "${cgroups:-}" ] || need_cgroups
    find "$cgroups" -mindepth 1 -type d -delete
    (cd "$cgroups" && seq -f $JOB%g "$1" | xargs mkdir -p)
}

add_drop_in() { install -Dm644 -t "$dir/perfevent/perfevent.conf.d" share/10-jobs.conf; }

# start_on_cgroups AGENT COUNT: four events for that many jobs or, with 0, for the machine alone.
# Ours finds the jobs by the installed drop-in. The others cannot use that, and are given the path.
start_on_cgroups() {
    local events=(page-faults major-faults context-switches cpu-clock)
    make_jobs $(($2 > 2 ? $2 : 2))
    rm -rf "$dir/perfevent/perfevent.conf.d"
    if [ "$2" = 0 ]; then
        conf '[perf]' "${events[@]}"
    elif [ "$1" = ours ]; then
        conf '[cgroup]' "${events[@]}"
        add_drop_in
    else
        conf '[cgroup]' "$J/$JOB*" "${events[@]}"
    fi
    n_counters=$((4 * N_CPUS))
    start_agent "$1"
    wait_until has_settled
    same "$(value perfevent.cgroup.followed)" "$2"
}

# A setup is an agent, and the number of cgroups that it follows. Its fastest round counts, since a
# neighbour on the same core can slow a whole round.
part_switches() {
    local round setup place setups=("${versions[@]/%/ 0}" "${versions[@]/%/ 2}" "${versions[@]/%/ 256}"
        "ours-no-bpf 2" "ours-no-bpf 256")
    local -A places=([outside]='. .' [within]="${JOB}1 ${JOB}1" [between]="${JOB}1 ${JOB}2")
    for ((round = 0; round < ROUNDS; round++)); do
        for setup in "${setups[@]}"; do
            start_on_cgroups "${setup% *}" "${setup#* }"
            for place in "${!places[@]}"; do
                "$TOOLS/switches" 50000 "$cgroups"/{"${places[$place]% *}","${places[$place]#* }"}/cgroup.procs >>"$dir/$place.$setup"
            done
            stop
        done
    done
    printf '\nA context switch outside all jobs, within one and between two, with 4 events\n%-8s %-15s %8s %7s %8s %14s\n' \
        switch agent followed ns 'added ns' added/base
    for place in outside within between; do
        for setup in "${setups[@]}"; do
            echo "$setup $(sort -n "$dir/$place.$setup" | sed -n 1p)"
        done | gawk -v place=$place '$2 == 0 { alone[$1] = $3 } {
            added[$1, $2] = $3 - alone[gensub(/-no-bpf/, "", 1, $1)]
            printf "%-8s %-15s %8d %7d %8d %14s\n", place, $1, $2, $3, added[$1, $2],
                ($1 == "ours" && added["base", $2] > 0 ? sprintf("%.2f", added[$1, $2] / added["base", $2]) : "-")
        }'
    done
}

# bytes_of_a_sample: under the default groups of pmlogger.
bytes_of_a_sample() {
    local count sizes=()
    for count in 2 6; do
        rm -f "$dir"/sample.*
        pmlogger -c "$(default_logger_conf)" -l "$dir/pmlogger.log" -t 0.2 -s $count "$dir/sample"
        sizes+=("$(stat -c %s "$dir/sample.0")")
    done
    echo $(((sizes[1] - sizes[0]) / 4))
}

# The jobs all run at once, so each has neighbours, and each has several programs.
part_footprint() {
    local without job pids=()
    start_on_cgroups ours 0
    without=$(bytes_of_a_sample)
    stop
    start_on_cgroups ours 256
    for job in {1..256}; do
        in_cgroup "$JOB$job" taskset -c $((job % N_CPUS)) sh -c 'sleep 0.5; seq 200000 | cksum' >/dev/null &
        pids+=($!)
    done
    wait "${pids[@]}"
    printf '\nWith 256 jobs and 4 events, a job adds %d bytes to a sample, and the agent has %s MB\n' \
        $((($(bytes_of_a_sample) - without) / 256)) "$(memory "$(agent_pid)")"
    stop
}

# cost_of_jobs AGENT: its microseconds of CPU for each of 500 jobs. Each lasts long enough for the
# agent to wake for its start and again for its end.
cost_of_jobs() {
    local before job
    conf '[cgroup]' "$J/*/job*" page-faults major-faults context-switches cpu-clock
    n_counters=$((4 * N_CPUS))
    start_agent "$1"
    wait_until has_settled
    before=$(cpu_time "$(agent_pid)")
    for job in {1..500}; do
        mkdir "$cgroups/idle1/job$job"
        in_cgroup "idle1/job$job" sleep 0.002
        rmdir "$cgroups/idle1/job$job"
    done
    wait_until has_settled
    echo $((($(cpu_time "$(agent_pid)") - before) / 500))
    stop
}

part_jobs() {
    local idle agent
    [ -n "${cgroups:-}" ] || need_cgroups
    printf "\nThe agent's CPU time for each new job, with 4 events\n%-15s %12s %7s\n" agent 'idle cgroups' us
    for idle in 100 20000; do
        (cd "$cgroups" && seq -f idle%g $idle | xargs mkdir -p)
        for agent in "${versions[@]}" ours-no-bpf; do
            cost_of_jobs "$agent" >"$dir/cost"
            printf '%-15s %12d %7d\n' "$agent" $idle "$(cat "$dir/cost")"
        done
    done
    find "$cgroups" -mindepth 1 -type d -delete
}

# record_day JOBS: 1,440 samples for 10,000 jobs, as in a day of minutes. Each job is in some 50.
record_day() {
    local first logger
    conf '[cgroup]' "$J/job*" max=4096 keep=1 cs faults migrations cpu-clock
    start_command "$BUILD/pmdaperfevent"
    pmlogger -c "$(default_logger_conf)" -l "$dir/pmlogger.log" -t 0.02 -s $(($1 * 1440 / 10000)) "$dir/day$1" &
    logger=$!
    for ((first = 1; first <= $1; first += 100)); do
        short_jobs $first $((first + 99))
        sleep 0.15
    done
    wait $logger
    stop
}

part_report() {
    local size round before
    [ -n "${cgroups:-}" ] || need_cgroups
    printf '\npcp perfevent job, for one job\n%8s %8s %8s %8s\n' jobs listed MB ms
    for size in 2500 5000 10000; do
        record_day $size
        printf '%8d %8d %8d ' $size "$("$BUILD/pcp-perfevent" job -a "$dir/day$size" | grep -c /job)" \
            "$(du -mc "$dir/day$size".* | awk 'END { print $1 }')"
        for ((round = 0; round < ROUNDS; round++)); do
            before=${EPOCHREALTIME/./}
            "$BUILD/pcp-perfevent" job -a "$dir/day$size" job1000 >/dev/null
            printf '%8d\n' $(((${EPOCHREALTIME/./} - before) / 1000))
        done | sort -n | sed -n "$(((ROUNDS + 1) / 2))p"
    done
}
