#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# index, and job on its history. attempts.bats compares the history with random fleets' archives.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/cgroups.bash
. tests/lib/cgroups.bash
# shellcheck source=tests/lib/reports.bash
. tests/lib/reports.bash

# Job 4 is on both nodes, 5 was paused, and 6 has no known allocation.
week() {
    local end=${1:-3600}
    story "node a $XEON" "node b $XEON" "archive a 0 $end" "archive b 0 $end" \
        "life a ${SLURM}1 100 1100 1 $HEALTHY uid=0 used.programs=solver=4000" \
        "life b ${SLURM}2 100 1100 1 $HEALTHY uid=1 cpus=1 used.programs==cmd\"x=1000" \
        "life a ${SLURM}3 1200 1700 1 $HEALTHY uid=1 cpus=2 used.programs=solver=1000" \
        "life "{a,b}" ${SLURM}4 2000 3000 1 $HEALTHY child=step_extern uid=0 cpus=3 used.programs=solver=3000" \
        "life a ${SLURM}5 3100 3200 1 $HEALTHY uid=0 paused=10" \
        "life b ${SLURM}6 3100 3200 1 $HEALTHY uid=2 lacks=shared" "${@:2}"
    db=$dir/jobs.db
}

index() {
    db=$dir/jobs.db
    perfevent index -a "$logs" --db "$db" "$@"
}
ask() { perfevent job --db "$db" --json "${@:2}" | json_words "$1"; }
ids() { ask '.jobs[].id' "$@"; }

@test "a job's report outlives its archives, merged and compressed or not" {
    week
    expected=$(perfevent job -a "$logs" 4)
    holds "$(index)" "Archives read: 2 of 2. Jobs added or changed: 6."
    holds "$(index)" "Archives read: 0 of 2. Jobs added or changed: 0."
    pmlogextract "$logs/a/1-0" "$logs/a/merged"
    rm "$logs"/a/1-0.*
    xz "$logs"/b/*.0
    holds "$(index)" "Archives read: 2 of 2."
    same "$(perfevent job --db "$db" 4)" "$expected"
    rm -r "$logs"/[ab]
    index
    same "$(perfevent job --db "$db" 4)" "$expected"
    same "$(ids)" "1 2 3 4 5 6"
    same "$(ids job_3) $(ids "${SLURM}2") $(ids '[14]')" "3 2 1 4"
}

@test "job has what is newer than the last index, which a table lacks" {
    week 2500
    index
    week
    same "$(ask '.jobs[] | .running, .elapsed' 4) $(ids 6)" "false 1000 6"
    same "$(ids)" "1 2 3 4"
    holds "$(perfevent job --db "$db")" "The history has jobs up to 2023-11-14"
}

@test "filters, rankings and sums, in which a job with gaps or no allocation is apart" {
    week
    index
    same "$(ids --user root) | $(ids --program solver) | $(ids --node b) | $(ids --finding serial)" "1 4 5 | 1 3 4 | 2 4 6 | 2"
    same "$(TZ=UTC ids --since '2023-11-14 22:35' --until 2023-11-14T22:50:00) |$(ids --since 7d)" "3 4 |"
    same "$(ids --sort wasted) | $(ids --sort efficiency --limit 1)" "2 4 3 1 5 6 | 2"
    same "$(ask '.groups[] | .name, .jobs, .allocated, .used, .wasted, .jobs_apart' --by user)" \
        "$(id -nu 1) 2 6000 2000 4000 0 root 2 12000 10000 2000 1 $(id -nu 2) 0 null null null 1"
    same "$(ask '.groups[] | .name, .lost' --by finding)" "serial 3000 idle_cores 1000"
    same "$(ask '.groups[0].name' --by program --sort energy)" solver
    for options in '--by user' '--by node' '--by finding' '--sort wasted' '--sort energy'; do
        # shellcheck disable=SC2086 # A list of words.
        fits "$(perfevent job --db "$db" $options)"
        # shellcheck disable=SC2086
        same "$(perfevent job --db "$db" --csv $options)" "$(perfevent job -a "$logs" --csv $options)"
    done
    holds "$(perfevent job --db "$db" --csv 2)" ",\"'=cmd\"\"x\","
    sqlite3 "$db" "UPDATE jobs SET name = 'été' || char(27)"
    holds "$(perfevent job --db "$db" --csv)" ',"été",'
    for options in '--by colour' '--sort colour' '--finding colour' '--since 2026-02-30' '--since soon' '--csv --json'; do
        # shellcheck disable=SC2086
        run perfevent job --db "$db" $options
        same "$options $status" "$options 2"
    done
}

@test "--by node finds the node on which the same program runs slower" {
    for node in {1..4}; do
        printf '%s\n' "node n$node $XEON" "archive n$node 0 1200"
        for run in {1..4}; do
            echo "life n$node $SLURM$node$run $((run * 200)) $((run * 200 + 100)) 1 $HEALTHY uid=0 used.programs=solver=400" \
                "ipc=$((node == 3 ? 80 : 100)).$run"
        done
    done >"$dir/story"
    story "$(cat "$dir/story")"
    index
    same "$(ask '.groups[] | select(.slowdown > 0.05) | .name, (100 * .slowdown | round)' --by node)" "n3 25"
}

@test "findings follow the current rules, before the next index and after it" {
    week
    index
    printf '[values]\nleast_idle = 0.6\n' >"$dir/rules.conf"
    same "$(ids --finding idle_cores) |$(ids --finding idle_cores --rules "$dir/rules.conf")" "3 |"
    index --rules "$dir/rules.conf"
    same "$(sqlite3 "$db" 'SELECT group_concat(name) FROM findings')" serial
}

@test "several files are one history, in which a job on both counts once" {
    week
    perfevent index -a "$logs/a" --db "$dir/a.db"
    perfevent index -a "$logs/b" --db "$dir/b.db"
    index
    for question in '--by user' '--sort wasted' 4; do
        # shellcheck disable=SC2086 # A list of words.
        for files in "$dir/a.db --db $dir/b.db" "$db --db $dir/b.db"; do
            same "$(perfevent job --db $files $question)" "$(perfevent job --db "$db" $question)"
        done
    done
}

@test "a damaged archive costs only itself, and a full disk nothing" {
    week
    cp "$logs/a/1-0.0" "$dir/whole"
    truncate -s 3000 "$logs/a/1-0.0"
    holds "$(index 2>&1)" "$logs/a/1-0 is cut off or damaged"
    same "$(ids)" "2 4 6"
    same "$(ask '.jobs[].complete' 4)" null
    cp "$dir/whole" "$logs/a/1-0.0"
    run bash -c "trap '' XFSZ; ulimit -f 40; exec $CLI index -a $logs --db $db"
    same "$status" 1
    holds "$output" "what it had is safe"
    index
    same "$(perfevent job --db "$db" --csv)" "$(perfevent job -a "$logs" --csv)"
}

@test "an archive that cannot be opened leaves older jobs as they were" {
    week
    index
    expected=$(perfevent job --db "$db" --csv)
    mkdir "$logs/c"
    for part in meta 0; do head -c 50 "$logs/a/1-0.$part" >"$logs/c/junk.$part"; done
    holds "$(index 2>&1)" "it is passed over"
    same "$(perfevent job --db "$db" --csv) $(ask '.jobs[].complete' 2)" "$expected true"
}

@test "sums say so if they have jobs in doubt" {
    story "node "{a,b}" $XEON" 'agent b -1000 50' "archive "{a,b}" 0 1200" "life "{a,b}" ${SLURM}1 100 1100 1 $HEALTHY child=step_extern"
    index
    same "$(ask '.groups[] | .jobs, .jobs_in_doubt' --by user)" "1 1"
    holds "$(perfevent job --db "$db" --by user)" "The sums may be too low"
}

@test "a job's energy follows its node's idle power, when a later sample lowers that" {
    for end in 7200 12000; do
        story "node a $XEON ncpu=8 cpu_watts=50" "archive a 0 $end" "life a ${SLURM}4 100 1000 1 $HEALTHY cpus=0.2 alloc=2" \
            "life a ${SLURM}1 -30 1000 1 $HEALTHY cpus=1" "life a ${SLURM}2 -30 9000 1 $HEALTHY cpus=2 alloc=2"
        index
    done
    same "$(perfevent job --db "$db" --csv)" "$(perfevent job -a "$logs" --csv)"
}

@test "a reader does not wait for a writer, and needs no right to write" {
    week
    chmod -R a+rX "$dir"
    index
    coproc sqlite3 "$db" 3>&-
    echo "BEGIN IMMEDIATE; DELETE FROM jobs; SELECT 'held';" >&"${COPROC[1]}"
    read -r _ <&"${COPROC[0]}"
    same "$(timeout 20 "$CLI" job --db "$db" --json | json_words '.jobs | length')" 6
    echo .quit >&"${COPROC[1]}"
    wait
    index
    holds "$(as_nobody "$dir/cli" job --db "$db" 2)" serial
}

@test "the file is no more readable than the archives" {
    week
    chmod -R a+rX "$dir"
    mkdir -m 700 "$logs/lost+found"
    index
    same "$(stat -c %a "$db")" 644
    chmod o-r "$logs"/a/*.0
    index
    same "$(stat -c %a "$db" "$db-wal" | xargs)" "640 640"
    chmod 700 "$logs/b"
    index
    same "$(stat -c %a "$db" "$db-wal" | xargs)" "600 600"
}

@test "jobs go only on request, and a newer or a strange file is refused" {
    week
    index
    for time in 6m 2999-01-01; do
        run index --drop-before $time
        same "$status $(ids)" "2 1 2 3 4 5 6"
    done
    holds "$(TZ=UTC index --drop-before '2023-11-14 22:50')" "dropped 3"
    week 3600 'archive a -600 -60'
    holds "$(index)" "Jobs added or changed: 3."
    same "$(ids) $(sqlite3 "$db" 'SELECT count(*) FROM lives')" "4 5 6 4"
    sqlite3 "$db" 'PRAGMA user_version = 2'
    sqlite3 "$dir/other.db" 'CREATE TABLE mine (x)'
    for call in "index -a $logs" job; do
        # shellcheck disable=SC2086 # A list of words.
        for case in "$db:has version 2" "$dir/other.db:not a history" "$dir/lines:not a database"; do
            run perfevent $call --db "${case%:*}"
            same "$status" 1
            holds "$output" "${case#*:}"
        done
    done
}

# To store one of a new version: sqlite3 FILE .dump, after the two PRAGMAs, and job's JSON for it.
@test "a stored history of each version gives what it gave" {
    for dump in tests/histories/*.sql.gz; do
        zcat "$dump" | sqlite3 "$dir/${dump##*/}.db"
        same "$(perfevent job --db "$dir/${dump##*/}.db" --json 4 | jq --slurpfile old <(zcat "${dump%.sql.gz}.json.gz") '
            . as $new | $old[0] | del(.jobs[].findings) | [tostream | select(length == 2) | . as [$path, $value] |
            select(($new | getpath($path)) != $value)]')" "[]"
        holds "$(perfevent job --db "$dir/${dump##*/}.db" --by program)" solver
    done
}

@test "the queries on index's manual page run" {
    week
    index
    sed -n '/^sqlite3 /,/^\.fi/{/^\./!p}' man/pcp-perfevent-index.1 | sed "s/\\\\(aq/'/g; s/\\\\-/-/g; s|/var/log/pcp/perfevent/jobs.db|$db|" >"$dir/queries"
    holds "$(sh -e "$dir/queries")" solver
}

@test "with nothing named, it joins the usual history, the archives and the agent" {
    follow_with_ratios "keep=1"
    start
    start_logger "$PCP_ARCHIVE_DIR/$(uname -n)/today" 0.2
    run_job old 1000
    mkdir "$cgroups/going"
    calls_in going 20
    await_samples "$PCP_ARCHIVE_DIR/$(uname -n)/today" 2
    perfevent index
    run_job new 300
    stop_logger "$PCP_ARCHIVE_DIR/$(uname -n)/today"
    calls_in going 3
    calls() { perfevent job --json "$1" | json_words '.jobs[] | .events[], (.nodes | length)'; }
    same "$(calls old) $(calls new) $(calls going)" "1000 1 300 1 23 1"
    stop
    same "$(calls old) $(calls new) $(calls going)" "1000 1 300 1 20 1"
}
