# shellcheck shell=bash
# shellcheck disable=SC2154 # bench.bash sets $dir.
# SPDX-License-Identifier: GPL-2.0-or-later
# The part of the benchmark that measures the history of jobs, and a large job's page.

CLI=$BUILD/pcp-perfevent
JOB_PATH=/system.slice/slurmstepd.scope/job_

# clone_node FOLDER FIRST LAST <STORY: the story's node n0 as each of those. An id 9N gets the node's number.
clone_node() {
    local node
    perl tests/lib/fleet.pl "$dir/$1" >"$dir/lines"
    rmdir "$dir/$1/n0"
    for ((node = $2; node <= $3; node++)); do
        mkdir -p "$dir/$1/n$node"
        sed "/^archive/s/n0/n$node/g; s/job_9/job_9${node}0/g" "$dir/lines"
    done | "$TOOLS/archive"
}

# job_line ID FROM TO: of 32 CPUs, with noise in each sample.
job_line() {
    awk -v job="$JOB_PATH$1 $2 $3" -v seed="$2" -v n=$((($3 - $2) / 60 + 1)) 'BEGIN {
        srand(seed)
        printf "life n0 %s 1 child=step_extern alloc=32 cpus=32 uid=%d ipc=%f wait.own=9 wait.others=5", job, 1000 + 200 * rand(), 1 + rand()
        printf " wait.throttled=0 wait.io=40 wait.memory=0 memory.anon=1000000000,%.0f memory.peak=9000000000", 2e9 + 6e9 * rand()
        printf " memory.limit=16000000000 memory.oom_kills=0 used.steps=step_0=900,step_batch=1 used.programs=app%d=900,sh=1", 30 * rand()
        for (i = 0; i < 32; i++) printf "%s%d=%f", i ? "," : " used.cpus=", i, 250 * rand()
        for (i = 0; i < n; i++) printf "%s%f", i ? "," : " pace=", 0.3 + 0.7 * rand()
        print ""
    }'
}

# timed COMMAND...: prints its milliseconds of real time and of CPU time, and its peak memory in MB.
timed() {
    local start=$EPOCHREALTIME
    command time -o "$dir/time" -f '%U %S %M' "$@" >/dev/null
    awk -v real="$start $EPOCHREALTIME" '{ split(real, t, " "); print 1000 * (t[2] - t[1]), 1000 * ($1 + $2), $3 / 1024 }' "$dir/time"
}

median_ms() { for _ in 1 2 3 4 5; do timed "$@"; done | sort -n | awk 'NR == 3 { print $1 }'; }

# make_week FOLDER NODES SECONDS CPUS: jobs of that length, and the counts of so many CPUs beside them.
make_week() {
    local day start
    for day in {0..6}; do
        {
            printf '%s\n' "node n0 account=1 core=1 ncpu=32 cpu_watts=5 per_cpu=$4" "archive n0 $((day * 86400)) $((day * 86400 + 86340))"
            for ((start = day * 86400 + 5; start < (day + 1) * 86400 - $3; start += $3)); do
                job_line "9$start" $start $((start + $3 - 10))
            done
        } | clone_node "$1/day$day" 1 "$2"
    done
}

# The rows are copied under other keys until there are a million, and are all within that week.
multiply_jobs() {
    local columns
    columns=$(sqlite3 "$1" "SELECT group_concat(name) FROM pragma_table_info('jobs') WHERE name NOT IN ('job', 'key')")
    sqlite3 "$1" "CREATE TEMP TABLE copies AS WITH RECURSIVE n(i) AS
            (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000 / (SELECT count(*) FROM jobs)) SELECT i FROM n;
        INSERT INTO jobs ($columns, key) SELECT $columns, key || i FROM jobs CROSS JOIN copies ORDER BY job;
        INSERT INTO lives SELECT NULL, key || i, node, 0, data FROM lives CROSS JOIN copies;
        PRAGMA wal_checkpoint(TRUNCATE)" >/dev/null
}

# measure_index NAME NODES SECONDS CPUS [COMPRESSOR...]
measure_index() {
    local db=$dir/$1.db days floor indexed
    make_week "$@"
    [ $# = 4 ] || "${@:5}" "$dir/$1"/*/*/*.0
    days=$(printf '%s,' "$dir/$1"/day*)
    floor=$(timed "$TOOLS/replay" "$dir/$1"/*/*/*.meta)
    indexed=$(timed "$CLI" index --db "$db" -a "$days")
    echo "$2 $3 $floor $indexed $(stat -c %s "$db") $(sqlite3 "$db" 'SELECT count(*) FROM lives')" |
        awk -v cpus="$4" '{ printf "%6d %6d %8d %8d %10.2f %8.1f %12.2f\n", $1, cpus, $2, $10, $7 / $4, $8, $9 / $10 / 1000 }'
}

part_history() {
    local db=$dir/short.db id=9103005 day from_archives
    printf '\nindex on a week of archives, which have the counts of so many CPUs beside the jobs\n'
    printf '%6s %6s %8s %8s %10s %8s %12s\n' nodes CPUs 'job, s' jobs CPU/libpcp MB 'kB for each'
    measure_index long 2 3600 128
    measure_index longxz 2 3600 128 xz -0 --block-size=10MiB # As pmlogger_daily leaves them.
    measure_index longer 10 3600 0
    measure_index short 10 300 0
    from_archives=$(median_ms "$CLI" job -a "$(printf '%s,' "$dir"/short/day*)" $id)

    {
        echo 'node n0'
        for day in {0..13}; do echo "archive n0 $((day * 86400)) $((day * 86400 + 60))"; done
    } | clone_node many 11 510
    "$CLI" index --db "$db" -a "$dir/many" >/dev/null
    multiply_jobs "$db"
    printf '\nms, with %s jobs of 510 nodes in the history\n' "$(sqlite3 "$db" 'SELECT count(*) FROM jobs')"
    printf '%-48s %8.0f\n' 'one job' "$(median_ms "$CLI" job --db "$db" $id)" \
        "the same, from a week of only 10 nodes' archives" "$from_archives" \
        'all of them, by user' "$(median_ms "$CLI" job --db "$db" --since 2023-11-01 --by user)" \
        'the 20 that wasted most' "$(median_ms "$CLI" job --db "$db" --since 2023-11-01 --sort wasted)" \
        'index, with nothing new in 7,000 archives' "$(median_ms "$CLI" index --db "$db" -a "$dir/many")"
    rm -r "$dir"/{long,short,many}*

    printf '%s\n' 'node n0 account=1 core=1 ncpu=32 cpu_watts=5' 'archive n0 0 86460' "$(job_line 1 5 86405)" | clone_node wide 1 "${NODES:-1000}"
    "$CLI" index --db "$dir/wide.db" -a "$dir/wide" >/dev/null
    printf '%-48s %8.0f\n' "a page for ${NODES:-1000} nodes and 24 hours" "$(median_ms "$CLI" job --db "$dir/wide.db" 1 --html "$dir/page.html")" \
        'its size, in kB' $(($(stat -c %s "$dir/page.html") / 1000))
    rm -r "$dir"/wide*
}
