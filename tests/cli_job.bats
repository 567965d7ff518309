#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# pcp perfevent job, on real jobs and real archives.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/cgroups.bash
. tests/lib/cgroups.bash
# shellcheck source=tests/lib/reports.bash
. tests/lib/reports.bash

# figures FILTER ARGUMENT...: of the first job.
figures() { perfevent job --json "${@:2}" | json_words ".jobs[0] | $1"; }
CALLS_KEY='.events["calls.made"]'

begin() {
    follow_with_ratios "$@"
    start
    grep -q 'cgroups with BPF' "$log" || NO_BPF=1
    archive=$dir/logs/one/today
}

# as_node NAME: a copy of the archive, as if from that host.
as_node() {
    mkdir -p "$dir/logs/$1"
    echo "global { hostname -> $1 }" >"$dir/rule"
    pmlogrewrite -c "$dir/rule" "$archive" "$dir/logs/$1/today"
}

@test "a default archive gives exact totals, for a job between two samples and for a long one" {
    begin
    keep_time
    start_logger "$archive" 0.4
    run_job short 1000
    make_cgroups long
    for step in 1 2 3 4 5; do
        calls_in long $((step * 1000))
        await_samples "$archive" 1
    done
    rmdir "$cgroups/long"
    stop_logger "$archive"
    stop

    same "$(figures ".complete, .gaps, .missed, $CALLS_KEY, .formulas.ipc, .formulas.two" -a "$archive" short)" "true  0 1000 1.5 2"
    same "$(figures ".complete, $CALLS_KEY, .formulas.retiring" -a "$archive" "$J/l*")" "true 15000 0.25"
    near "$(figures '.node.joules / (.ended - .started)' -a "$archive" long)" 90 5
    near "$(figures '.node.memory_bytes / (.ended - .started)' -a "$archive" long)" 3e9 5

    report=$(perfevent job -a "$archive" long)
    holds "$(head -n 2 <<<"$report")" "Counts are whole"
    for part in '15,000  calls.made' '1.5  ipc' '25%  retiring        #######' 'Over time   CPUs |' 'of which an estimated'; do
        holds "$report" "$part"
    done
    table=$(PCP_ARCHIVE=$dir/logs perfevent job)
    same "$(awk '{ sub(".*/", "", $1); print $1, $NF }' <<<"$table" | xargs)" "Job Counts short whole long whole"
    fits "$report"
    fits "$table"
}

@test "the account of a real job adds up, and has the kernel's figures, live and from an archive" {
    begin
    need_bpf
    start_logger "$archive" 0.2
    make_cgroups a
    read -r ran waited _ < <(taskset -c 0 "$TOOLS/mix" "$cgroups/a" 500 spin@0 spin@0 3>&-)
    rmdir "$cgroups/a"
    stop_logger "$archive"
    for source in "-h127.0.0.1:$PMCD_PORT" "-a$archive"; do
        same "$(figures '.user, .cpus, .programs[0].name, .cpu_use[].name, .partial.waits' "$source" a)" "root 1 spin 0 null"
        near "$(figures '.time.used * 1e9' "$source" a)" "$ran" 10
        near "$(figures '(.waits.own + .waits.others) * 1e9' "$source" a)" "$waited" 10
        same "$(figures '.time | ([.[]] | add) - 2 * .allocated | fabs < 1e-9' "$source" a)" true
    done
    fits "$(perfevent job a)"
}

@test "ratios come from a job's sums, and not from the mean of its intervals" {
    begin 'per_cpu_second = calls.made / cpu\-clock'
    start_logger "$archive" 0.2
    make_cgroups a
    calls_in a 300000
    await_samples "$archive" 2
    in_cgroup a true
    rmdir "$cgroups/a"
    stop_logger "$archive"
    same "$(figures '.formulas.per_cpu_second * .events.cpu_clock | round' -a "$archive" a)" 300000
}

@test "the live agent gives a job that has just ended, and says when one is still running or was paused" {
    begin
    run_job 'done' 123
    make_cgroups going held
    calls_in going 5
    "$BUILD/perfalloc" --strict sh -c "echo 0 >$cgroups/held/cgroup.procs"
    same "$(figures ".complete, .running, $CALLS_KEY" 'done')" "true false 123"
    holds "$(perfevent job -h "127.0.0.1:$PMCD_PORT" going)" "whole so far: it had not ended"
    same "$(figures '.complete, .gaps, .missed > 0' held)" "false paused true"
    holds "$(perfevent job held)" "paused: it ran on a CPU that perfalloc held"
}

@test "a restart of the agent is added across and marked, and so is an end that no sample has" {
    begin
    start_logger "$archive" 0.2
    make_cgroups across unseen
    calls_in across 10
    calls_in unseen 3
    await_samples "$archive" 2
    kill -STOP "$logger"
    rmdir "$cgroups/unseen"
    restart_agent TERM
    wait_until has_settled
    kill -CONT "$logger"
    calls_in across 700
    rmdir "$cgroups/across"
    stop_logger "$archive"
    same "$(figures ".complete, .gaps, $CALLS_KEY, .node.joules" -a "$archive" across)" "false restart 710 null"
    same "$(figures ".complete, .gaps, $CALLS_KEY" -a "$archive" unseen)" "false unlogged 3"
}

@test "a job goes on from one archive to the next, and is added up over nodes" {
    begin
    start_logger "$dir/logs/one/yesterday" 0.2
    make_cgroups wide
    calls_in wide 40
    stop_logger "$dir/logs/one/yesterday"
    calls_in wide 2
    start_logger "$archive" 0.2
    rmdir "$cgroups/wide"
    stop_logger "$archive"
    same "$(figures ".complete, $CALLS_KEY, (.nodes | length)" -a "$dir/logs/one" wide)" "true 42 1"

    as_node node2
    as_node node3
    same "$(figures ".complete, $CALLS_KEY, .formulas.ipc, .nodes[0].host, .nodes[0]$CALLS_KEY" -a "$dir/logs" wide)" \
        "true 126 1.5 node2 42"
    same "$(figures "$CALLS_KEY" -a "$dir/logs/node2" -a "$dir/logs/node3/today" wide)" 84
    holds "$(perfevent job -a "$dir/logs" wide)" "spread: IPC from 1.50 to 1.50"
}

@test "a node whose agent has died, or whose archive stops early, never leaves a job looking whole" {
    begin
    start_logger "$dir/logs/before/today" 0.1
    stop_logger "$dir/logs/before/today"
    start_logger "$dir/logs/dying/today" 0.1
    rm "$dir/launch" # Or pmcd may start it again.
    kill -KILL "$(agent_pid)"
    stop_logger "$dir/logs/dying/today"
    stop

    start
    make_cgroups wide
    calls_in wide 40
    start_logger "$dir/logs/during/today" 0.1
    during=$logger
    start_logger "$archive" 0.1
    logger=$during stop_logger "$dir/logs/during/today"
    await_samples "$archive" 12
    rmdir "$cgroups/wide"
    stop_logger "$archive"
    as_node whole
    for node in before dying; do
        archive=$dir/logs/$node/today as_node "was-$node"
        same "$(figures '.complete, .unseen_nodes' -a "$dir/logs/whole,$dir/logs/was-$node" wide)" "null 1"
        holds "$(perfevent job -a "$dir/logs/whole,$dir/logs/was-$node" wide)" "it may also have run on was-$node"
    done
    same "$(figures '.complete, .gaps' -a "$dir/logs/during" wide)" "true "
    same "$(figures ".complete, $CALLS_KEY, (.nodes | length)" -a "$dir/logs/during,$dir/logs/whole" wide)" "true 40 1"
    omits overlaps perfevent job -a "$archive,$archive"
}

@test "each life of a path reaches the archive, however many fall between two samples" {
    begin
    start_logger "$archive" 0.2
    kill -STOP "$logger"
    for calls in 1000 50 7; do run_job slot $calls; done
    kill -CONT "$logger"
    stop_logger "$archive"
    for source in "-a$archive" -hlocal:; do
        same "$(perfevent job --json "$source" | json_words ".jobs[] | .complete, $CALLS_KEY")" "true 1000 true 50 true 7"
    done
}

@test "job, top, status and stat give the same figure for the same counts" {
    begin 'ipc = 5 * derived.instructions / derived.cycles'
    make_cgroups a
    calls_in a 4000000000 3>&- &
    disown
    same "$(perfevent top --json -s 1 -t 0.2 | json_words '.rows[0] | .ipc, .retiring')" "7.5 0.25"
    same "$(figures '.formulas | .ipc, .retiring' a)" "7.5 0.25"
    same "$(perfevent status --json -t 0.2 | json_words '.events | map({(.name): .level}) | add | .["formula.ipc", "formula.retiring"]')" "7.5 0.25"
    on_pmus "$CLI" stat -M ipc,retiring --json -o "$dir/stat" "$TOOLS/workload" 0 1000
    same "$(json_words '.formulas | sort_by(.name)[].median' <"$dir/stat")" "7.5 0.25"

    # A count, and not only a ratio: top's and status's rates, times their interval, are job's total.
    wait_until remove_cgroup "$cgroups/a"
    make_cgroups b
    start_logger "$archive" 0.5
    kill -STOP "$logger"
    on_pmus "$CLI" stat -e calls.made --json -o "$dir/stat" sh -c "echo 0 >$cgroups/b/cgroup.procs; exec $TOOLS/workload 0 4321"
    kill -CONT "$logger"
    stop_logger "$archive"
    same "$(json_words '.events[0].median' <"$dir/stat") $(figures "$CALLS_KEY" -a "$archive" b)" "4321 4321"
    perfevent top --json --sort calls.made -a "$archive" | jq -s 'map(select(.rows[0].sorted_by > 0))[0]' >"$dir/top"
    same "$(json_words '.rows[0].sorted_by * .interval | round' <"$dir/top")" 4321
    # The host's counts are in records of their own, which a stopped logger may have written later.
    grew=$(dump_archive "$archive" $H.calls.made.value | awk '/^[0-9]/ { time = $1 }
        / value / { if ($2 in first && first[$2] != $NF) { print time; exit } first[$2] = $NF }')
    same "$(perfevent status --json -a "$archive" -O "@$grew" |
        json_words '.interval * (.events[] | select(.name == "calls.made") | .rate) | round')" 4321
}

@test "an event that covers only a part of a job gives no ratio" {
    begin
    start_logger "$archive" 0.2
    make_cgroups a
    calls_in a 10
    await_samples "$archive" 2
    conf '[cgroup]' "$J/*" calls.made cpu-clock '[formulas]' 'per_cpu_second = calls.made / cpu\-clock'
    restart_agent TERM
    wait_until has_settled
    calls_in a 7
    stop_logger "$archive"
    same "$(figures "$CALLS_KEY, .events.cpu_clock, .formulas.per_cpu_second" -a "$archive" a)" "17 null null"

    make_cgroups b
    calls_in b 10
    conf '[cgroup]' "$J/*" calls.made cpu-clock faults '[formulas]' 'per_fault = calls.made / faults'
    reload
    calls_in b 10
    same "$(figures '.gaps, .formulas' b)" "reload {}"
}

@test "metrics that the logger takes up in mid-job add nothing twice" {
    begin
    make_cgroups a
    calls_in a 10
    mkdir -p "$dir/logs"
    record logs/first $CALLS $C.cputime
    record logs/second $C
    same "$(perfevent job --json -a "$dir/logs" | jq -c "[.jobs[] | .complete, $CALLS_KEY]")" "[true,10]"
}

@test "a missing, foreign or cut-off archive, and an unknown job, get a clear message" {
    refuses() {
        run perfevent job "${@:3}"
        same "$status" "$1"
        holds "$output" "$2"
    }
    begin
    run_job early 9
    start_logger "$archive" 0.1
    await_samples "$archive" 3
    stop_logger "$archive"
    record foreign pmcd.pid
    mkdir "$dir/empty"
    refuses 1 "cannot open the archive $dir/none" -a "$dir/none"
    refuses 1 "cannot open the archive README.md" -a README.md
    refuses 1 "the name of the archive is empty" -a ""
    PCP_HOSTZONE=true refuses 1 "the name of the archive is empty" -a ,
    refuses 1 "has no archive that can be read" -a "$dir/empty"
    refuses 1 "the archive has no perfevent.cgroup metrics" -a "$dir/foreign"
    refuses 1 "no job has the id, path or last part 'other'" -a "$archive" other
    refuses 2 "job takes one id or pattern" a b
    truncate -s $(($(stat -c %s "$archive.0") * 2 / 3 + 1)) "$archive.0"
    refuses 0 "is cut off or damaged after" -a "$archive" early
    holds "$output" "9  calls.made"

    conf '[perf]' cs
    reload
    refuses 1 "the agent follows no jobs" other
}

@test "a job's name stays text, and picks it as the user sees it" {
    begin
    for name in 'job a b' 'é\x2d ü'; do
        run_job "$name" ${#name}
        same "$(figures "$CALLS_KEY" "$name") $(figures "$CALLS_KEY" "${name% *} *")" "${#name} ${#name}"
    done
    same "$(figures "$CALLS_KEY" 'job\x20a\x20b')" 7
    run_job $'a\e[31m\xff\a' 1
    for output in "$(COLUMNS=100 perfevent job)" "$(perfevent job 'a*')" "$(figures .path 'a*')"; do
        holds "$output" 'a\x1b[31m\xff\x07'
        same "$(LC_ALL=C tr -d '\n -~' <<<"$output")" ""
    done
}
