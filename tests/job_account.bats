#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A job's account in job and top, on made-up archives.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/reports.bash
. tests/lib/reports.bash

NODE=('node a account=1' 'archive a 0 600')
NO_WAITS='wait.own=0 wait.others=0 wait.throttled=0 wait.io=0 wait.memory=0'
TIME='.time | .allocated, .used, .own, .others, .throttled, .io, .memory, .idle'
FULL="uid=0 alloc=4 $NO_WAITS wait.own=10 wait.others=40 wait.throttled=20 wait.io=30 memory.peak=2000000000
    memory.limit=8000000000 memory.oom_kills=1 io.read_bytes=5000 io.write_bytes=7000 used.steps=step_0=99,step_batch=1
    used.programs=sh=1,a=b=90,*=9 used.ranks=0=70,1=29 used.cpus=4=70,5=30,6=0,7=0 neighbours=rsync=4,${SLURM}9=30"
FULL=${FULL//$'\n'/}

@test "the report has the owner, a bar that adds up, and what the job did" {
    story 'node a account=1 no_events=1' 'archive a 0 600' "life a ${SLURM}1 100 200 1 $FULL"
    same "$(each ".user, .cpus, .efficiency, (.unknown | keys[]), .partial, ($TIME)")" \
        "root 4 0.25 memory_trend stall usual {} 400 100 10 40 20 30 0 200"
    same "$(each '.programs[].name, (.neighbours[] | .name, .kind, .used)')" "a=b * sh 9 slurm 30 rsync null 4"
    for part in 'Job 1 root a=b 0:01:40 on 4 CPUs of a Counts are whole It used 1.0 of its 4 CPUs.' \
        "used 25% ##########oxxxxttiii$(printf '.%.0s' {1..20}) idle 50%" \
        'x waiting for other tasks 10%' 'peak 2 GB, including the page cache; limit 8 GB; 1 killed' \
        '5 kB read, 7 kB written' 'from 29 s (rank 1) to 70 s (rank 0)' 'a=b 90 s, sh 1 s, the rest 9 s' \
        'Neighbours 9 (slurm) 30 s, rsync 4 s' 'Events none were counted'; do
        holds "$(report 1)" "$part"
    done
    fits "$(perfevent job -a "$logs" 1)"
    holds "$(report)" "1 root 2023"
    holds "$(report)" " 25% oom whole"
    same "$(perfevent top --json -a "$logs/a" -S +115 -s 1 | json_words '.rows[0] | .user, .efficiency, .waiting, .waits.io')" \
        "root 0.25 1 0.3"
    holds "$(perfevent top -a "$logs/a" -S +115 -s 1 | tr -s ' ')" "1 root 1.00 25% others 1.00"
}

@test "waits are scaled to the unused time, and the allocation is never less than the use" {
    story "${NODE[@]}" "life a /1 100 200 1 alloc=2 $NO_WAITS wait.own=300 wait.io=100" \
        "life a /2 101 201 1 alloc=1 cpus=1.02 $NO_WAITS wait.own=5" "life a /3 102 202 1 alloc=1 cpus=3 $NO_WAITS"
    same "$(each "$TIME")" "200 100 75 0 0 25 0 0 | 102 102 0 0 0 0 0 0 | null 300 null null null null null null"
    holds "$(report /3)" "efficiency: it used more than its last allocation"
}

@test "what is unknown is null with a reason, and costs no more than itself" {
    story "${NODE[@]}" "life a /1 100 200 1 uid=3999999999 alloc=2 ${NO_WAITS% *} wait.io=25 lacks=psi,memcg" \
        'life a /2 101 201 1 lacks=shared,hidden memory.oom_kills=0'
    same "$(each ".user, .waits.memory, .memory.peak, ($TIME)" /1)" "3999999999 null null 200 100 0 0 0 25 null 75"
    holds "$(report /1)" "idle includes any waits that were not measured"
    holds "$(report /1)" "waits for memory: the kernel does not track"
    holds "$(report /1)" "memory: its cgroup has no memory controller"
    same "$(each '.user, .cpus, .efficiency, .unknown.memory.limit' /2)" "null null null it has no limit"
    holds "$(report /2)" "allocation, efficiency: it could use the whole machine"
    story 'node a release=2.1' 'archive a 0 600' 'life a /1 100 200 1'
    same "$(each '.programs, .waits.own, .unknown.programs')" "null null the samples do not have it"
}

@test "steps in turn share an allocation and a peak, and nodes add theirs up" {
    story "${NODE[@]}" 'node b account=1' 'archive b 0 600' \
        "life a ${SLURM}1 100 200 1 child=step_batch uid=0 alloc=1 memory.peak=5 $NO_WAITS wait.own=500 used.programs=x=9" \
        "life b ${SLURM}1 110 120 1 child=step_0 uid=3999999999 alloc=4 memory.peak=30 $NO_WAITS used.programs=x=1,y=3" \
        "life b ${SLURM}1 130 150 1 child=step_1 uid=0 alloc=2 memory.peak=20 $NO_WAITS used.programs=y=8"
    same "$(each ".uid, .cpus, .memory.peak, (.programs[] | .name, .used), ($TIME)")" \
        "3999999999 5 35 y 11 x 10 180 130 0 0 0 0 0 50"
    same "$(each '.nodes[1] | .cpus, .memory.peak, .time.allocated')" "4 30 80"
    holds "$(report 1)" "1.3 of 1.8 CPUs on average"
}

@test "a restart or a late start leaves the waits partial, and a pause does not" {
    story "${NODE[@]}" 'agent a -1000 130' 'agent a 150 inf' "life a ${SLURM}1 100 200 1 $FULL"
    same "$(each '.cpus, .memory.peak, .memory.oom_kills, .waits.throttled, .waits.io, .io.read_bytes, (.steps[0].used | round)')" \
        "4 2000000000 1 20 21 3500 69"
    same "$(each '.time.used, .partial.io.read_bytes, .partial.memory')" "100 the agent was restarted while it ran null"
    holds "$(report 1)" "Programs (partial) a=b"
    story "${NODE[@]}" 'agent a 150 inf' "life a ${SLURM}1 100 200 1 $FULL"
    same "$(each '.time.allocated, .partial.waits.io')" "null it ran before the agent followed it"
    story "${NODE[@]}" 'agent a -1000 130' "life a ${SLURM}1 100 200 1 $FULL"
    same "$(each '.partial | .memory.peak, .time.idle')" "no sample has its end null"
    story "${NODE[@]}" "life a ${SLURM}1 100 200 1 paused=50 $FULL"
    same "$(each ".gaps, .partial, ($TIME)")" "paused {} 400 100 10 40 20 30 0 200"
}

@test "a job pays for the idle power of its CPUs, and the jobs never pay more than the node drew" {
    node=('node a account=1 ncpu=10 watts=100 cpu_watts=10' 'archive a 0 600')
    story "${node[@]}" 'life a /busy 120 240 1 alloc=8 cpus=8' 'life a /idle 120 240 1 alloc=1 cpus=0'
    same "$(each '.node | .joules, .estimated_joules | round')" "21600 19200 | 21600 1200"
    same "$(each .node.estimated_joules /idle)" 1200
    holds "$(report /idle)" "an estimated 1.2 kJ is the job's idle power goes by its allocation"

    # Allocations that overlap, for a part of one interval, and in a path that is used again.
    story "${node[@]}" 'life a /a 130 142 1 alloc=10 cpus=5' 'life a /b 130 142 1 alloc=10 cpus=5' 'life a /b 150 156 1 alloc=5 cpus=0'
    same "$(each '.node | .joules, .estimated_joules | round')" "1440 720 | 1440 720 | 720 300"
}
