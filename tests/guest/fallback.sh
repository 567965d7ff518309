# shellcheck shell=dash
# shellcheck disable=SC2086 # The prefix of metric names has no blanks.
# SPDX-License-Identifier: GPL-2.0-or-later
# Tests of counting without BPF, for the guests that have one Neoverse N1 and count instructions.
# With six counters, the jobs' copies of the events soon do not fit beside the host's.

HOST=perfevent.host.hwcounters

# count_for_jobs OTHERS LINE...: the host counts e, f, and so many other events.
count_for_jobs() {
    conf '[perf]' 'instructions:u name=e' 'inst_retired:u name=f' \
        "$(for i in $(seq "$1"); do echo "instructions:k name=other$i"; done)" \
        '[cgroup]' "/$job" "$(shift && printf '%s\n' "$@")" 'instructions:u name=e' 'inst_retired:u name=f'
    mkdir -p "/sys/fs/cgroup/$job/step" && start --no-bpf
}

new_job() { job=busy_$((n_jobs = ${n_jobs:-0} + 1)); }

# Runs 10^9 instructions in the job's step, on a quarter of the CPU, and prints the host's count.
# That is "absent" if the client that was fetching got no value.
run_quarter_busy() { bursts $HOST.e.value "/sys/fs/cgroup/$job/step" 100 5000000; }

is_near_truth() { between 0.98e9 1.02e9 "$@"; }
verdict_of() { echo "$(value $C.e.value "$1")/$(value $C.f.value "$1")/$(value perfevent.cgroup.gaps "$1")"; }

# beside_a_job OTHERS VERDICT: the job's e, f and gaps must match the pattern.
beside_a_job() {
    new_job && count_for_jobs "$1" && host=$(run_quarter_busy) || return
    verdict=$(verdict_of /$job)
    echo "of 1000000000, the host has $host at a duty of $(value $H.e.dutycycle cpu0), and the job $verdict"
    is_near_truth "$host" && echo "$verdict" | grep -qx "$2"
}

WHOLE='100[0-9]\{7\}'

counts_what_fits() {
    beside_a_job 3 "$WHOLE//lost" && state_is cgroup.e counting && state_is cgroup.f unavailable &&
        value perfevent.event.reason cgroup.f | grep 'none is left' &&
        pcp-perfevent check | tr -s ' \n' ' ' | grep -q "left for jobs' f Result"
}

spares_the_outer_job() {
    new_job && count_for_jobs 1 "/$job/step" && host=$(run_quarter_busy) || return
    echo "the host has $host, the job $(verdict_of /$job), and its step $(verdict_of /$job/step)"
    is_near_truth "$host" && verdict_of /$job | grep -qx "$WHOLE/$WHOLE/" &&
        verdict_of /$job/step | grep -qx "$WHOLE//lost" && value perfevent.event.reason cgroup.f | grep inside
}

# A profiler takes counters that the plan had counted on.
withholds_what_is_biased() {
    new_job && count_for_jobs 2 || return
    host=$(perf stat -a -o /dev/null -e instructions,instructions -G $job,$job \
        bursts $HOST.e.value "/sys/fs/cgroup/$job/step" 100 5000000) || return
    echo "the host's count is $host, and the job has $(verdict_of /$job)"
    [ "$host" = absent ] && verdict_of /$job | grep -q 'lost$' && value perfevent.event.reason e | grep biased &&
        is_near_truth "$(run_quarter_busy)"
}

makes_room_at_a_reload() {
    beside_a_job 2 "$WHOLE/$WHOLE/" || return
    sed -i 's/^\[cgroup\]/r8:k name=more1\nr8:k name=more2\n&/' /tmp/perfevent/perfevent.conf
    pcp-perfevent reload >/dev/null && host=$(run_quarter_busy) || return
    echo "then the host has $host, and the job $(verdict_of /$job)"
    is_near_truth "$host" && [ "$(verdict_of /$job)" = //lost ]
}

serves_jobs_beside_the_shipped_file() {
    new_job && mkdir -p /sys/fs/cgroup/$job/step || return
    conf "$(cat perfevent.conf)" '[cgroup]' /$job instructions cycles
    start --no-bpf && run_in=$(bursts $HOST.INSTRUCTIONS_RETIRED.value /sys/fs/cgroup/$job/step 100 5000000) || return
    counted=$(value $C.instructions.value /$job)
    echo "the host has $run_in, and the job $counted"
    is_near_truth "$run_in" "$counted" && [ "$(value perfevent.cgroup.complete /$job)" = 1 ]
}

check "without BPF, the shipped file has room for a job's instructions and cycles" serves_jobs_beside_the_shipped_file
check "the host and a job that is 25% busy are within 2% if the job's copies fit" beside_a_job 2 "$WHOLE/$WHOLE/"
check "a job gets only the events that fit, as check foretells" counts_what_fits
check "it gets none if the host has every counter" beside_a_job 4 //lost
check "or if the host's events take turns" beside_a_job 7 //lost
check "a job comes before a followed cgroup inside it" spares_the_outer_job
check "a reload takes counters back from the jobs" makes_room_at_a_reload
check "counts that another program's cgroup events would bias are withheld" withholds_what_is_biased
