# shellcheck shell=bash
# shellcheck disable=SC2154 # helpers.bash sets $dir, and need_cgroups $cgroups.
# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of job and top share.

# json_words FILTER: its results, on one line. From 1.7, jq prints 2.0 as 2 only after arithmetic.
json_words() { jq -r "[$1] | map(if type == \"number\" then . + 0 else . end | tostring) | join(\" \")"; }

# The workload's calls stand for instructions and cycles, and the CPU's clock for 90 W and 3 GB/s.
follow_with_ratios() {
    pmu socket 1 cpumask=0 events/clock=event=0
    follow '[dynamic]' 'socket.clock name=package' \
        '[instructions:derived]' 'calls.made 1.5' '[cycles:derived]' calls.made \
        '[joules:derived]' 'package 9e-8' '[memory_bytes:derived]' 'package 3.0' \
        '[formulas]' 'two = 2 * calls.made / calls.made' 'retiring = calls.made / (4 * calls.made)' "$@"
}

# start_logger ARCHIVE SECONDS: with the configuration that pmlogconf makes by default.
start_logger() {
    mkdir -p "$(dirname "$1")"
    [ -e "$dir/logger.conf" ] || pmlogconf -c -q -d "$PWD/share/pcp/pmlogconf" "$dir/logger.conf"
    pmlogger -c "$dir/logger.conf" -l "$dir/pmlogger.log" -t "$2" "$1" 3>&- &
    logger=$!
    wait_until has_logged "$1" perfevent.cgroup.followed
}

count_samples() { dump_archive "$1" perfevent.cgroup.followed 2>/dev/null | grep -c cgroup.followed; }
has_samples() { [ "$(count_samples "$1")" -ge "$2" ]; }

# await_samples ARCHIVE COUNT: until it has so many more.
await_samples() { wait_until has_samples "$1" $(($(count_samples "$1") + $2)); }

stop_logger() {
    await_samples "$1" 2
    kill "$logger"
    wait "$logger" || true
}

# run_job NAME CALLS: it is made, runs and is removed.
run_job() {
    mkdir "$cgroups/$1"
    [ -z "${NO_BPF:-}" ] || wait_until has_settled
    calls_in "$1" "$2"
    rmdir "$cgroups/$1"
}

# story LINE...: its archives replace any others in $logs. tests/lib/fleet.pl has the language.
story() {
    logs=$dir/logs
    rm -rf "$logs"
    printf '%s\n' "$@" | perl tests/lib/fleet.pl "$logs" >"$dir/lines"
    "$TOOLS/archive" <"$dir/lines"
}

# each FILTER [ARGUMENT...]: of every job, with " | " between the jobs.
each() {
    perfevent job --json -a "$logs" "${@:2}" 2>"$dir/said" |
        jq -r "[.jobs[] | [$1] | map(if type == \"number\" then . * 1000 | round / 1000 else . end | tostring) | join(\" \")] | join(\" | \")"
}

said() { cat "$dir/said"; }
report() { perfevent job -a "$logs" "$@" | tr -s ' \n' ' '; }

# For story: a node that counts top-down, and a job that keeps its four CPUs busy.
# shellcheck disable=SC2034
{
    SLURM=/system.slice/slurmstepd.scope/job_
    XEON='account=1 core=1 ncpu=4 cpu_bytes=1e8'
    HEALTHY="child=step_batch alloc=4 cpus=4 wait.own=0 wait.others=0 wait.throttled=0 wait.io=0 wait.memory=0"
    HEALTHY+=" memory.anon=2000000000 memory.peak=3000000000 memory.limit=4000000000 memory.oom_kills=0"
    HEALTHY+=" retiring=0.5 backend_bound=0.3 frontend_bound=0.1 bad_speculation=0.1"
}
