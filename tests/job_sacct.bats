#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What job takes from Slurm's accounting, with a stand-in for sacct and made-up archives.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/reports.bash
. tests/lib/reports.bash

SCOPE=/system.slice/slurmstepd.scope
EPOCH=1700000000
NODES=('node n01 account=1' 'node n02' 'archive n01 0 600' 'archive n02 0 600')
JOB="life n01 $SCOPE/job_10 130 140 1 child=step_batch uid=7 alloc=2"

# Like sacct, it writes no errors to a socket from which it reads an end of file.
stand_in() {
    mkdir -p "$dir/bin"
    printf '#!/bin/bash\n! read -t 0 <&2 || exec 2>/dev/null\n%s\n' "$1" >"$dir/bin/sacct"
    chmod +x "$dir/bin/sacct"
    PATH=$dir/bin:$PATH
}

# accounts 'NUMBER ID START END NODES [SLUID]'...: without SLUIDs, it is a sacct from before 26.05.
accounts() {
    local record number id start end nodes sluid refusal=
    for record; do
        read -r number id start end nodes sluid <<<"$record"
        [ "$end" = Unknown ] || end=$((EPOCH + end))
        echo "$number|$id|COMPLETED|$((EPOCH + start))|$end|${owner:-7}|$nodes|${sluid:+$sluid|$sluid|}"$'a|b\e'
    done >"$dir/records"
    printf '%s\n' '8|8_[3-4]|PENDING|Unknown|Unknown|7|None assigned|a' \
        "8|8_[3-4]|CANCELLED by 0|None|$EPOCH|7|None assigned|a" >>"$dir/records"
    [ -n "$sluid" ] || refusal='[[ $* != *SLUID* ]] || { echo "sacct: error: Invalid field requested: \"SLUID\"" >&2; exit 1; }'
    stand_in "$refusal"$'\n'"[ \"\$SLURM_TIME_FORMAT\" = %s ] && cat $dir/records"
}

@test "sacct gives a job its name, its state and its other ids" {
    story "${NODES[@]}" "$JOB"
    same "$(each '.id, .slurm' 10.batch) $(said)" "10 null "
    for id in 8_2 8+1; do
        accounts "10 $id 129 140 n01"
        for asked in 10 $id $id.0 'job_*'; do
            same "$(each '.id, .complete, .slurm.id, .slurm.state' "$asked") $(said)" "10 true $id COMPLETED "
        done
    done
    holds "$(report 10)" 'Slurm 8+1, "a|b\x1b": COMPLETED, on n01'
    holds "$(report)" "Counts 8+1 "
}

@test "a job whose cgroups are named by SLUIDs is found by its number" {
    story "${NODES[@]}" "life n01 $SCOPE/s5K1KKYAYG5D00 130 140 1 child=step_batch" \
        "life n02 $SCOPE/s5K1KKYAYG5E00 142 150 2 child=step_batch"
    same "$(each .id 10)" ""
    same "$(SLURM_JOB_ID=10 SLURM_JOB_SLUID=s5K1KKYAYG5E00 each .events.calls 10)" 2
    accounts '10 10 130 140 n01 s5K1KKYAYG5D00' '10 10 142 Unknown n02 s5K1KKYAYG5E00'
    same "$(each '.attempt, .events.calls, .slurm.number' 10)" "1 1 10 | 2 2 10"
    holds "$(report 10)" "It ran 2 times"
}

@test "only the job's own nodes can cast doubt, and one with no archive does" {
    story "${NODES[@]}" "$JOB" 'agent n02 -1000 100'
    same "$(each .complete 10)" null
    accounts '10 10 129 140 n01'
    same "$(each .complete 10) $(each .complete)" "true true"
    accounts '10 10 129 140 n[01-02]'
    same "$(each '.complete, .unseen_nodes, .missing_nodes' 10)" "null 1 []"
    accounts '10 10 129 140 n[01,09-10],r[1-2]x,gpu'
    same "$(each '.complete, .unseen_nodes, .missing_nodes[]' 10)" "null 0 n09 n10 r1x r2x gpu"
    holds "$(each .partial.time.allocated 10)" "nodes of which no samples"
    holds "$(report 10)" "Slurm also gave it n09 and other nodes, of which no samples were read"
}

@test "another job with the same id lends nothing" {
    story "${NODES[@]}" "$JOB"
    for other in '10 100 n01' '200 300 n01' '-9000 Unknown n01' '129 140 m01' '129 140 n[01' '129 140 n[01-999999999]'; do
        accounts "10 8_2 $other"
        same "$(each '.id, .slurm' 10)" "10 null"
        holds "$(said)" "taken to be other jobs"
        same "$(each .id 8_2)" ""
    done
    owner=8 accounts '10 10 129 140 n01'
    same "$(each .slurm 10)" null
}

@test "a Slurm that stores no accounts gives no warning" {
    story "${NODES[@]}" "$JOB"
    stand_in 'echo "Slurm accounting storage is disabled" >&2; exit 1'
    same "$(each '.complete, .slurm' 10) $(said)" "true null "
}

@test "a sacct that fails or hangs costs only its own facts, and a warning" {
    story "${NODES[@]}" "$JOB"
    stand_in 'echo "sacct: error: Problem talking to the database: Connection refused" >&2; exit 1'
    same "$(each '.complete, .slurm' 10)" "true null"
    holds "$(said)" "sacct failed (sacct: error: Problem talking to the database: Connection refused)"
    stand_in 'printf "|||\n10|\xff\n"'
    same "$(each '.complete, .slurm' 10)" "true null"
    stand_in 'exec sleep 600'
    same "$(each '.complete, .slurm' 10)" "true null"
    same "$(grep -c 'sacct did not answer in 3 s' "$dir/said")" 1
}
