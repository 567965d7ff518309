#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Findings and comparisons, on made-up archives. tests/planted has those of real programs.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/reports.bash
. tests/lib/reports.bash

FOUND='.findings[] | select(.state == "found") | .name'
state_of() { echo ".findings[] | select(.name == \"$1\") | .state"; }

# one [KEY=VALUE...]: a job of 1000 s on 4 CPUs, which is healthy unless those say otherwise.
one() { story "node a $XEON" 'archive a 0 1200' "life a ${SLURM}1 30 1030 1 $HEALTHY $*"; }

# wide SEED [NODE KEY=VALUE...]: a job on 24 nodes that differ by a few per cent, and on one more.
wide() {
    awk -v seed="$1" -v odd="${2:-}" -v how="${*:3}" -v node="$XEON" -v life="${SLURM}1 30 1030 1 $HEALTHY" '
        function near(value) { return value * (0.96 + 0.04 * (rand() + rand())) }
        BEGIN {
            srand(seed)
            for (n = 1; n <= 24; n++)
                printf "node n%d %s\narchive n%d 0 1200\nlife n%d %s child=step_extern cpus=%f ipc=%f ghz=%f wait.others=%f %s\n",
                    n, node, n, n, life, near(3.8), near(1.5), near(2.5), 40 * rand(), "n" n == odd ? how : ""
        }' >"$dir/story"
    story "$(cat "$dir/story")"
}

@test "each cause gives its one finding, with its cost" {
    one
    same "$(each "[$FOUND], (.findings | length)")" "[] 18"
    while read -r name lost how; do
        one "$how"
        same "$how: $(each '.findings[] | select(.state == "found") | .name, (.lost | round)')" "$how: $name $lost"
    done <<END
serial          3000 cpus=1
idle_cores      2000 cpus=2
idle_cores      3900 cpus=0.1
imbalance       1800 cpus=2.2 used.ranks=0=1000,1=400,2=400,3=400
imbalance       1800 cpus=2.2 used.cpus=0=1000,1=400,2=400,3=400
imbalance       2250 cpus=1 pace=4,1,1,1
oversubscribed  0    wait.own=8000
oversubscribed  3000 cpus=1 wait.own=3000
neighbour       2000 cpus=2 wait.others=2000
throttled       3000 wait.throttled=3000 wait.own=9000
throttled       4000 wait.throttled=20000
io_wait         2000 cpus=2 wait.io=2000
io_wait         3600 cpus=0.1 wait.io=900
memory_wait     1500 cpus=1 wait.memory=1500 wait.io=1500
memory_wait     3000 cpus=1 wait.io=3000 memory.anon=3900000000
stalled         1960 pace=1,0
oom             4000 memory.oom_kills=1 memory.anon=1000000,4000000000
memory_growth   0    memory.anon=100000000,3000000000
memory_unused   0    memory.limit=64000000000
backend_bound   2800 backend_bound=0.7
frontend_bound  2000 frontend_bound=0.5
bad_speculation 1200 bad_speculation=0.3
END
    story "node a $XEON cpu_bytes=4e9" 'archive a 0 1200' "life a ${SLURM}1 30 1030 1 $HEALTHY backend_bound=0.7"
    same "$(each "$FOUND")" bandwidth
}

@test "one thread on each of a node's cores is not idle" {
    one alloc=8 cores=4
    same "$(each "[$FOUND]")" "[]"
    holds "$(report 1)" "It used 4.0 of its 8 CPUs, which are the threads of 4 cores."
    one alloc=2 cores=1 cpus=1
    same "$(each "[$FOUND]")" "[]"
    one alloc=8 cores=4 cpus=1
    same "$(each "$FOUND")" serial
    one alloc=32 cores=16 cpus=8
    holds "$(each '.findings[0].advice')" "(-c 16)"
}

# four FIRST OTHERS: a job on four nodes of 32 CPUs and 64 GB, of which the first differs.
four() {
    local life="${SLURM}1 30 1030 1 $HEALTHY alloc=32 cpus=32 memory.limit=64000000000"
    story "node "{a,b,c,d}" $XEON ncpu=32" "archive "{a,b,c,d}" 0 1200" "life a $life $1" "life "{b,c,d}" $life child=step_extern $2"
}

@test "the advice for several nodes suits the fullest, and names those that were left idle" {
    four memory.peak=60000000000 ''
    same "$(each "[$FOUND], .memory.peak_on_node")" "[] 60000000000"
    four memory.peak=10000000000 ''
    holds "$(each '.findings[0] | .evidence, .advice')" "10 GB of the 64 GB that it asked for on each of its 4 nodes. Ask for less (--mem=12398M)"
    four 'memory.peak=64000000000 memory.oom_kills=1' ''
    same "$(each "$FOUND")" oom
    holds "$(each '.findings[0].evidence')" "at its limit of 64 GB on one of its 4 nodes"
    for threads in 1 12; do
        four "cpus=$threads" cpus=0.001
        holds "$(each '.findings[0] | .name, .lost > 100000, .advice')" "imbalance true Start the program on all its nodes with srun, or ask for fewer (-N 1)"
    done
    four cpus=1 cpus=1
    holds "$(each '.findings[0].evidence')" "one thread at a time on each of its 4 nodes"
}

@test "the report opens with the answer, has three findings at most, and speaks the scheduler's words" {
    one cpus=1 alloc=32 uid=0 used.programs=gmx_mpi=1000
    same "$(perfevent job -a "$logs" 1 | head -n 8)" "$(
        cat <<END
Job 1  root  gmx_mpi  0:16:40 on 32 CPUs of a    Counts are whole

It used 1.0 of its 32 CPUs.

Time        used 3%  #.......................................  idle 97%
Found       serial: it ran only one thread at a time, which left 8.6 core-hours
            idle.
            Ask for one CPU (-c 1), or start the program with its threads.
END
    )"
    one alloc=1 cpus=0.4
    holds "$(each '.findings[0] | .name, .advice')" "idle_cores Find what it waits for"
    one cpus=1.5 wait.others=1000 wait.io=1500 backend_bound=0.7 memory.limit=64000000000
    same "$(each "$FOUND")" "io_wait backend_bound neighbour memory_unused"
    lacks "$(report 1)" memory_unused
    holds "$(report 1)" "--json has more findings"
    story "node a $XEON" 'archive a 0 1200' "life a /system.slice/docker-$(printf '%064d' 7).scope 30 1030 1 $HEALTHY cpus=2"
    holds "$(each '.findings[0].advice')" "Ask for fewer CPUs (--cpus 2)"
}

@test "a finding is unknown when a gap could overturn it, and only then" {
    restarted() { story "node a $XEON" "agent a -1000 $1" "agent a $2 inf" 'archive a 0 1200' "life a ${SLURM}1 30 1030 1 $HEALTHY ${*:3}"; }
    restarted 500 530 cpus=2
    same "$(each ".gaps, ($FOUND), ($(state_of io_wait))")" "restart idle_cores ruled_out"
    restarted 200 700 cpus=2
    same "$(each "[$FOUND], ($(state_of idle_cores)), ($(state_of io_wait))")" "[] unknown unknown"
    holds "$(report 1)" "the agent was restarted while it ran"
    restarted 500 700 cpus=1 wait.io=3000
    same "$(each "$FOUND")" io_wait
    story "node a $XEON" 'archive a 0 600' 'archive a 2460 3600' "life a ${SLURM}1 100 3000 1 $HEALTHY pace=1,0,0,1"
    same "$(each "[$FOUND], ($(state_of stalled)), .complete, .unsampled")" "[] unknown true 1860"

    story 'node a account=1' 'archive a 0 1200' "life a ${SLURM}1 30 1030 1 alloc=4"
    same "$(each "[$FOUND], ($(state_of serial))")" "[] unknown"
    story 'node a account=1 no_events=1' 'archive a 0 1200' "life a ${SLURM}1 30 1030 1 $HEALTHY"
    holds "$(report 1)" "the core's limits: no cycles were counted for it, as on a machine with no PMU"
    story "node a $XEON" 'archive a 0 600' "life a ${SLURM}1 30 1030 1 $HEALTHY memory.limit=64000000000"
    same "$(each "$(state_of memory_unused)")" unknown
    one used.ranks=0=1000,1=1000,2=1000,3=1000
    holds "$(report 1)" "balance: ranks that wait by spinning"
}

@test "a job that is too short is not judged, unless it was killed" {
    story "node a $XEON" 'archive a 0 600' "life a ${SLURM}1 30 32 1 $HEALTHY cpus=1" \
        "life a ${SLURM}2 40 42 1 $HEALTHY memory.oom_kills=1"
    same "$(each "[$FOUND]")" '[] | ["oom"]'
    holds "$(report 1)" "it is too short to judge"
    story "node a $XEON" 'archive a 0 600' "life a ${SLURM}1 10 50 1 $HEALTHY pace=1,0,0,0,0,0"
    same "$(each "$FOUND")" idle_cores # One sample cannot tell this from one thread.
}

@test "among noisy nodes it names the one that is slow or idle, and otherwise none" {
    for seed in 1 2 3; do
        wide $seed
        same "$seed $(each "[$FOUND]")" "$seed []"
    done
    while read -r name how; do
        wide 4 n17 "$how"
        same "$how: $(each "$FOUND")" "$how: $name"
        holds "$(each '.findings[0].evidence')" n17
    done <<END
slow_node ipc=1.05
slow_node ghz=2
slow_node cpus=2.4 wait.others=1500
imbalance cpus=0.01
END
    text=$(perfevent job -a "$logs" 1)
    fits "$text"
    [ "$(sed '/^Cgroup/,$d' <<<"$text" | wc -l)" -le 24 ]
    story "node "{a,b}" $XEON" "archive "{a,b}" 0 1200" "life a ${SLURM}1 30 1030 1 $HEALTHY" \
        "life b ${SLURM}1 30 1030 1 $HEALTHY child=step_extern ipc=0.25"
    holds "$(each '.findings[0].evidence')" "b ran instructions at 50% of"
}

@test "it is slower than usual only beside its owner's earlier runs of that program and size" {
    runs() {
        for run in {1..8}; do
            echo "life a $SLURM$run $((run * 200)) $((run * 200 + 100 + run * 7 % 5)) 1 $HEALTHY uid=0 used.programs=solver=400"
        done
    }
    while read -r expected seconds how; do
        story "node a $XEON" 'archive a 0 2400' "$(runs)" \
            "life a ${SLURM}9 1900 $((1900 + seconds)) 1 $HEALTHY uid=0 used.programs=solver=400 $how"
        rm -f "$dir"/jobs.db*
        perfevent index -a "$logs" --db "$dir/jobs.db"
        same "$how $(perfevent job --db "$dir/jobs.db" 9 --json | jq -r ".jobs[0] | $(state_of slower_than_usual)")" "$how $expected"
    done <<END
ruled_out 110
unknown   200 uid=1
unknown   200 used.programs=other=400
unknown   200 alloc=3 cpus=3
found     200
END
    holds "$(perfevent job --db "$dir/jobs.db" 9)" "It took 2.0 times as long as usual."
}

@test "--against names what changed, and its parts add up" {
    while read -r first seconds how; do
        story "node a $XEON model=Xeon" "node b $XEON model=EPYC" 'archive a 0 2400' 'archive b 0 2400' \
            "life a ${SLURM}1 30 1030 1 $HEALTHY" "life b ${SLURM}2 30 $((30 + seconds)) 1 $HEALTHY $how"
        same "$how $(perfevent job -a "$logs" 2 --against 1 --json |
            json_words '.changes[0].name, ([.changes[].seconds // 0] | add | round)')" "$how $first $((seconds - 1000))"
    done <<END
instructions 2000
instructions 500
ipc          2000 ipc=0.25
clock        1250 ghz=1.6
io           2000 cpus=2 wait.io=4000
parallelism  2000 cpus=2 alloc=2
others       2000 cpus=2 wait.others=4000 neighbours=rsync=4000
END
    text=$(perfevent job -a "$logs" 2 --against 1)
    fits "$text"
    for part in 'longer (+100.0%). It lost more CPU time to other tasks.' 'CPU model: Xeon before, and EPYC after' \
        'Neighbours: - before, and rsync after' 'Nodes: a before, and b after'; do
        holds "$text" "$part"
    done
    run perfevent job -a "$logs" 2 --against 3
    same "$status" 1
}

@test "--against gives no verdict on a job that still runs" {
    story "node a $XEON" 'archive a 0 1500' "life a ${SLURM}1 30 1030 1 $HEALTHY" "life a ${SLURM}2 1200 3200 1 $HEALTHY"
    holds "$(report 2 --against 1)" "One is still running"
}

@test "top marks a running job that has a finding" {
    story "node a $XEON" 'archive a 0 600' "life a ${SLURM}1 30 1030 1 $HEALTHY" "life a ${SLURM}2 30 1030 1 $HEALTHY cpus=1"
    same "$(perfevent top --json -a "$logs/a" -S +300 -s 1 | json_words '.rows[] | .id, .finding')" "1 null 2 serial"
    holds "$(perfevent top -a "$logs/a" -s 1)" serial
}
