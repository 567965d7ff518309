#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The pages of job and report, in a real browser.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/reports.bash
. tests/lib/reports.bash

# browse: $dir/seen gets what the browser makes of $dir/page.html, on a screen as narrow as a phone's.
browse() {
    need chromium
    perl tests/lib/browse.pl "$dir" "$dir/page.html" >"$dir/seen" 3>&-
    same "$(seen '.requests | length'), $(seen '.errors[]'), $(seen '.scripts, .width')" "1, , 0 360"
    lacks "$(cat "$dir/page.html")" "{{"
    same "$(grep -Eo '[ "MVH]-?(nan|inf)\b' "$dir/page.html")" ""
}

seen() { json_words "$1" <"$dir/seen"; }
page() { perfevent job -a "$logs" --html "$dir/page.html" "$@" && browse; }
figure() { perfevent job -a "$logs" --json "${@:2}" | json_words "$1"; }
headings() { jq -r '.headings | join("|")' "$dir/seen"; }

@test "a job's page has the JSON's figures, and names stay text" {
    name='<img/src=x>&amp;"{cpus}'
    story "node a $XEON cpu_watts=5" 'archive a 0 1200' 'agent a -1000 400' 'agent a 430 inf' \
        "life a ${SLURM}1 30 1030 1 $HEALTHY cpus=2 wait.io=1500 flops=2 used.programs=$name=2000 used.cpus=0=900,1=800,2=200,3=100"
    page 1
    same "$(seen '.parts | .io, .idle, .backend_bound')" \
        "$(figure '.jobs[0] | (.time.io, .time.idle, .time.used * .formulas.backend_bound) / .time.allocated' 1 |
            awk '{ printf "%.1f%% %.1f%% %.1f%%", 100 * $1, 100 * $2, 100 * $3 }')"
    same "$(seen '.figures | .["memory.peak"], .calls')" "3 GB $(figure '.jobs[0].events.calls' 1)"
    for part in "$name" 'Counts are partial' "$(figure '.jobs[0].findings[0].evidence' 1)" \
        "$(figure '.jobs[0].findings[0].advice' 1)" 'allocated: 4 CPUs' 'limit: 4 GB'; do
        holds "$(seen .text)" "$part"
    done
    holds "$(seen '.hovers[]')" "used 2 CPUs; not watched for all of this time"
    same "$(seen .images)" 0
    same "$(headings)" \
        "Where the time went|What to do|Over time|How busy each CPU was|Programs|Figures and counters|What could not be checked"
}

@test "a section with no data is left out or says why" {
    story 'node a no_events=1' 'archive a 0 120' "life a ${SLURM}1 30 32 1"
    page 1
    same "$(seen .charts) $(headings)" "0 Where the time went|What to do|Over time|Figures and counters|What could not be checked"
    holds "$(seen .text)" "too few samples"
    holds "$(seen .text)" "Its allocation is unknown"
}

@test "in a day on many nodes, one node's minute still shows" {
    for node in {1..44}; do
        printf '%s\n' "node n$node $XEON keep=7200 interval=$((node == 41 ? 60 : 3600))" "archive n$node 0 86400"
        echo "life n$node ${SLURM}1 60 84060 1 $HEALTHY child=step_extern flops=2 cpus=1" \
            "pace=$(seq 1400 | awk -v odd=$((node == 41)) '{ print odd && $1 == 700 ? 4 : 1 }' | paste -sd ,)"
    done >"$dir/story"
    story "$(cat "$dir/story")"
    page 1
    holds "$(seen '.hovers[]')" "used 1 CPU (1 CPU to 4 CPUs)"
    holds "$(seen .text)" "the 40 of its 44 nodes that differ most"
    holds "$(seen .text)" n41
    holds "$(headings)" "How busy each node was|Roofline"
}

@test "two jobs, and a week of them" {
    story "node a $XEON" 'archive a 0 3600' "life a ${SLURM}1 30 1030 1 $HEALTHY uid=0 used.programs=a=1" \
        "life a ${SLURM}2 1200 3200 1 $HEALTHY uid=0 cpus=2 wait.io=4000" "life a /it's 100 200 1 $HEALTHY uid=1 cpus=1"
    page 2 --against 1
    holds "$(seen .text)" "It took 0:16:40 longer (+100.0%). It waited more for I/O."
    holds "$(seen '.hovers[]')" "before 4 CPUs; after 2 CPUs"
    lacks "$(seen '.hovers[]')" "not watched"

    page --by user
    holds "$(seen .text)" "3 jobs used 65% of their CPUs"
    holds "$(seen .text)" "root $(figure '.groups[0].wasted' --by user | awk '{ printf "%.1f", $1 / 3600 }')"
    pcp() { "$CLI" "${@:2}"; }
    holds "$(eval "$(jq -r '.commands[1]' "$dir/seen")")" "Job /it's"
    page --by user --user nobody
    holds "$(seen .text)" "No job fits those options."

    story "node a $XEON" 'archive a 0 3600' "life a ${SLURM}1 30 1030 1 $HEALTHY cpus=1 paused=5" "life a ${SLURM}1 2000 3000 1 $HEALTHY"
    page --by user
    holds "$(seen .text)" "1 job used 100% of its CPUs"
    lacks "$(seen .text)" "No job has a finding"
    holds "$(eval "$(jq -r '.commands[0]' "$dir/seen")")" "serial:"
}

@test "a recording's flame graph has its functions' shares" {
    recording=tests/releases/2.1.0/recording
    perfevent report --html "$dir/page.html" $recording
    browse
    holds "$(seen '.hovers[]')" "$(perfevent report --json $recording |
        json_words '.functions[0] | .name, .total_share' | awk '{ printf "%s: %.1f%%", $1, 100 * $2 }')"
    run perfevent report --html /dev/full $recording
    same "$status $output" "1 pcp perfevent: cannot write /dev/full: No space left on device"
}
