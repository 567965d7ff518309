#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# How job and top tell jobs, attempts and nodes apart, on made-up archives.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/reports.bash
. tests/lib/reports.bash

DAY=86400

# pair LINE...: the nodes a and b, with ten minutes of samples unless the lines say otherwise.
pair() {
    local lines=('node a' 'node b') node
    for node in a b; do [[ $* == *"archive $node "* ]] || lines+=("archive $node 0 600"); done
    story "${lines[@]}" "$@"
}

WHO='.complete, .events.calls, ([.nodes[].host] | join("+"))'
ON_BOTH=("life a ${SLURM}1 130 140 1000 child=step_batch" "life b ${SLURM}1 131 139 1000 child=step_0")

random_fleets() {
    output=$(perl tests/lib/random-fleet.pl "$1" "$TOOLS/archive" "$dir/logs" "$2" "$3")
    for part in complete doubted agentless damaged down renamed restarted shortened unlogged growing late killed; do
        holds "$output" "$part="
    done
}

@test "in random fleets, a complete attempt is the truth, an undisturbed one is complete, and the history agrees" {
    random_fleets "$CLI" "${SEED:-1}" $((${SEED:-1} + 24))
}

# bats test_tags=slow
@test "the same holds in 400 more" {
    random_fleets "$BUILD/pcp-perfevent" 1000 1399
}

@test "a requeue is a new attempt, and its time in the queue costs nothing" {
    pair "life a ${SLURM}1 70 70.5 10 child=step_batch" "life a ${SLURM}1 74.5 75 20 child=step_batch"
    same "$(each '.kind, .attempt, .complete, .events.calls, .elapsed, .node.joules')" \
        "slurm 1 true 10 0.5 50 | slurm 2 true 20 0.5 50"
    holds "$(report 1)" "Job 1 #2 500 ms on a Counts are whole"
    holds "$(report 1)" "or 1.00 CPUs"
    holds "$(report 1)" "It ran 2 times. --attempt N shows another"
    holds "$(report 1 --attempt 1)" "Events 10 calls"
    run perfevent job -a "$logs" 1 --attempt 3
    same "$status $output" "1 pcp perfevent: there is no attempt 3; without --attempt, all are listed"

    pair "life a ${SLURM}1 70 80 1000 child=step_batch" "life b ${SLURM}1 80.1 90 2000 child=step_batch"
    same "$(each ".attempt, $WHO")" "1 true 1000 a | 2 true 2000 b"
}

@test "steps whose cgroup comes and goes are one attempt, which lasts only while one exists" {
    steps=("life b ${SLURM}1 71 72 1 child=step_0" "life b ${SLURM}1 75 77 2 child=step_1")
    pair "life a ${SLURM}1 70 80 4 child=step_batch" "${steps[@]}"
    same "$(each "$WHO, .elapsed, .node.joules, .nodes[1].elapsed")" "true 7 a+b 10 1300 3"
    pair "${steps[@]}"
    same "$(each "$WHO, .elapsed, .node.joules")" "true 3 b 3 300"

    pair "${steps[@]}" 'archive a 0 120' 'archive b 0 120'
    same "$(each '.running, .may_resume')" "false true"
    holds "$(report 1)" "Counts whole so far: its steps have ended, but more may follow"
    pair "${steps[@]}" "life b ${SLURM}1 200 201 10 child=step_0" "life b ${SLURM}1 205 206 20 child=step_1"
    same "$(each "$WHO")" "true 3 b | true 30 b"
    pair "${steps[@]}" 'archive a 0 120'
    same "$(each "$WHO, .unseen_nodes")" "null 3 b 1"

    # Without the batch step's node: a step that comes again, and a first step that is absent.
    pair "${steps[@]}" "life b ${SLURM}1 200 201 8 child=step_1"
    same "$(each "$WHO, .doubts")" 'true 3 b [] | null 8 b ["its first steps ran on other nodes, or before these samples"]'
}

@test "a path that is used again is another job, which inherits no gap" {
    pair 'life a /condor/slot1 70 71 1000' 'life a /condor/slot1 72 73 50'
    same "$(each ".kind, $WHO")" "null true 1000 a | null true 50 a"
    pair 'life a /condor/slot1 70 72.004 1000' 'life a /condor/slot1 72 73 50' # As heard without BPF.
    same "$(each "$WHO")" "true 1000 a | true 50 a"
    pair 'life a /system.slice/x.service -2000 70 207' 'life a /system.slice/x.service 71 130 5'
    same "$(each '.complete, .gaps')" "false late | true "
    perfevent top --json -a "$logs/a" -S +50 -s 1 >"$dir/top"
    same "$(json_words '.rows[].complete' <"$dir/top")" true
}

@test "only a kind that can span nodes is joined, and only with its own kind" {
    pair "life a ${SLURM}1001 70 90 1 child=step_batch" 'life b /user.slice/user-1001.slice 60 100 2' \
        'life a /user.slice/user-1001.slice 65 100 4'
    same "$(each ".kind, .attempt, $WHO" 1001)" "users 1 true 2 b | users 1 true 4 a | slurm 1 true 1 a"
    same "$(perfevent job -a "$logs" 1001 | cut -c 1-14 | paste -sd '|' | tr -s ' ')" "Job |uid 1001 on b |uid 1001 on a |1001 "
}

@test "jobs that the samples cannot tell apart are never called complete" {
    pair "life a ${SLURM}1 70 90 1 child=step_batch" "life b ${SLURM}1 80 95 2 child=step_batch"
    same "$(each .complete)" null
    story 'node a release=2.1' 'archive a 0 600' 'life a /x 70 80 1' 'life a /x 130 140 2'
    same "$(each '.complete, .events.calls, .elapsed, .node.joules')" "null 3 null null"
    story 'node a release=2.1' 'node b release=2.1' 'archive a 0 600' 'archive b 0 600' \
        "life a ${SLURM}1 70 80 1" "life b ${SLURM}1 90 95 2"
    same "$(each "$WHO")" "null 1 a | null 2 b"
}

@test "a node that was not watched keeps a job from looking whole" {
    pair "${ON_BOTH[@]}"
    same "$(each "$WHO")" "true 2000 a+b"
    pair "${ON_BOTH[@]}" 'agent b -1000 100'
    same "$(each "$WHO, .unseen_nodes")" "null 1000 a 1"
    holds "$(report 1)" "Counts unknown: they may not be the whole job's it may also have run on b, which was not watched then"
    pair "${ON_BOTH[@]}" 'agent b -1000 150' 'agent b 151 inf'
    same "$(each "$WHO")" "null 1000 a"
    pair "${ON_BOTH[@]}" 'archive b 0 120' 'archive b 500 600'
    same "$(each "$WHO")" "null 1000 a"
    for release in '' release=2.1; do
        story 'node a' "node b $release" 'archive a 0 600' 'archive b 0 600' "${ON_BOTH[0]}" \
            "life b ${SLURM}1 131 700 1000 child=step_0 omitted=1"
        same "$(each "$WHO")" "null 1000 a"
    done
}

@test "a .meta that is cut anywhere gives the whole job, or a warning and no claim" {
    pair "${ON_BOTH[@]}"
    cp "$logs/b/2-0.meta" "$dir/meta"
    # shellcheck disable=SC2016 # For perl.
    ends=$(perl -0777 -ne 'for ($at = 0; $at < length; $at += unpack "N", substr $_, $at) { print $at, "\n" }' "$dir/meta")
    for size in $(sed -n '1,3p; 0~6p; $p' <<<"$ends") $(($(tail -n 1 <<<"$ends") + 9)); do
        head -c "$size" "$dir/meta" >"$logs/b/2-0.meta"
        [ "$(each "$WHO")" != "true 2000 a+b" ] || continue
        same "$(each .complete)" null
        holds "$(said)" "archive $logs/b/2-0"
    done
}

@test "a node that has been down for a day is no suspect" {
    pair "archive a $((30 * DAY)) $((30 * DAY + 120))" "life a ${SLURM}1 $((30 * DAY + 5)) $((30 * DAY + 9)) 7"
    same "$(each "$WHO")" "true 7 a"
    pair "archive a $DAY $((DAY + 120))" "life a ${SLURM}1 $((DAY + 5)) $((DAY + 9)) 7"
    same "$(each "$WHO")" "null 7 a"
}

@test "a renamed host is one node, and two hosts of one name are two" {
    for name in node7.cluster other; do
        story 'node node7' 'archive node7 0 120' "archive node7 180 600 host=$name" "life node7 ${SLURM}1 70 200 130"
        same "$(each "$WHO, .node.joules")" "true 130 $name 13000"
    done
    story 'node a' 'node b' 'archive a 0 600 host=localhost' 'archive b 7 607 host=localhost' "${ON_BOTH[@]}"
    same "$(each "$WHO") $(said)" "true 2000 localhost+localhost "
    story 'node a machine=clone' 'node b machine=clone' 'archive a 0 600' 'archive b 7 607' "${ON_BOTH[@]}"
    same "$(each "$WHO")" "true 2000 a+b"
    story 'node a machine=clone' 'node b machine=clone' 'archive a 0 600 host=x' 'archive b 7 607 host=x' "${ON_BOTH[@]}"
    same "$(each "$WHO")" "true 2000 x+x"
    holds "$(dump_archive -e "$logs/x/1-0")" '"machineid":"clone"'

    # After a restart, only the machine id and the name together tell that it is the same node.
    restarted=('agent a -1000 130' 'agent a 130 inf' 'archive a 0 120' 'archive b 0 600' "life b ${SLURM}1 300 310 5")
    pair "${restarted[@]}" 'archive a 180 600 host=a.cluster'
    same "$(each "$WHO")" "true 5 b"
    pair "${restarted[@]}" 'archive a 180 600 host=c'
    same "$(each "$WHO")" "null 5 b"
}

@test "a metric in a record of its own moves no other's time" {
    story 'node a watts=200 new_metric=120' 'archive a 0 600' "life a ${SLURM}1 190 237 1"
    same "$(each '.complete, .node.joules')" "true 9400"
}

@test "a paused job has its whole CPU time, and rates over the time that was counted" {
    story 'node a' 'archive a 0 600' "life a ${SLURM}1 60 120 9 ghz=3 paused=30"
    same "$(each '.gaps, .cpu_seconds, .clock, .formulas.ghz')" "paused 60 3 3"
    holds "$(report 1)" "Counts partial: they lack 30 s of CPU time, which is 50.0%"
    holds "$(report 1)" "CPU time 60 s, or 1.00 CPUs, at 3.00 GHz"
    same "$(perfevent top --json -a "$logs/a" -S +55 -s 1 | json_words '.rows[0] | .cpus, .clock, .ghz')" "1 3 3"
}

@test "the clock is that of one CPU while it ran, on many nodes and for an idle job" {
    lines=()
    for node in n{1..16}; do lines+=("node $node" "archive $node 0 120" "life $node ${SLURM}1 10 50 1 cpus=4 ghz=2.5"); done
    story "${lines[@]}" "life n1 ${SLURM}2 10 50 1 cpus=0.0001 ghz=2.5"
    same "$(each .clock)" "2.5 | 2.5"
    for id in 1 2; do
        same "$(report $id | grep -o '[0-9.]* GHz')" "2.50 GHz"
    done
    holds "$(report 1)" "on 16 nodes"
    fits "$(perfevent job -a "$logs" 1)"
    fits "$(perfevent job -a "$logs")"
}

@test "a followed step takes nothing from its job's share of the energy" {
    for options in '' no_kernel=1; do
        story "node a $options" 'archive a 0 600' "life a ${SLURM}2 60 180 1" "life a ${SLURM}2/step_0 60 180 1 inner=1" \
            "life a ${SLURM}3 60 180 1 cpus=3"
        same "$(each .node.estimated_share job_2)" 0.25
    done
}

@test "job and top both take the site's own ipc" {
    story 'node a ipc=perfevent.derived.cycles.value/perfevent.derived.instructions.value' 'archive a 0 600' \
        "life a ${SLURM}1 10 500 1"
    same "$(each .formulas.ipc)" 2
    same "$(perfevent top --json -a "$logs/a" -S +100 -s 1 | json_words '.rows[0].ipc')" 2
    lacks "$(report 1)" "IPC |"
}

@test "a volume that is missing or cut gets a warning, and the jobs beside it stay whole" {
    need xz
    story 'node a' 'archive a 0 3000' 'life a /early 70 80 1' 'life a /lost 1100 1110 2' 'life a /last 2900 2910 4'
    pmlogextract -v 30 "$logs/a/1-0" "$logs/a/split" 2>/dev/null
    rm "$logs"/a/1-0.*
    xz "$logs"/a/split.[0-9]
    same "$(each '.path, .complete') $(said)" "/early true | /lost true | /last true "
    truncate -s -20 "$logs/a/split.1.xz"
    holds "$(each '.path, .complete')" "/early true"
    holds "$(said)" "split.1.xz is cut off; some jobs may be missing"
    rm "$logs/a/split.1.xz"
    same "$(each '.path, .complete')" "/early true | /last true"
    holds "$(said)" "lacks its volume 1; some jobs may be missing"
    holds "$(perfevent job --json -a "$logs/a/split.meta" 2>/dev/null | jq -r '.warnings[]')" "lacks its volume 1"
    run perfevent top -a "$logs/a/split"
    same "$status ${lines[-1]}" "1 pcp perfevent: the archive $logs/a/split lacks its volume 1"
    rm "$logs"/a/split.[2-9].xz
    same "$(each .path)" /early
    holds "$(said)" "lacks its volume 1"

    story 'node a' 'archive a 0 3000' 'life a /lost 1100 1110 2'
    pmlogextract -v 30 "$logs/a/1-0" "$logs/a/split" 2>/dev/null
    rm "$logs"/a/1-0.*
    gzip "$logs/a/split.1"
    truncate -s 40 "$logs/a/split.1.gz"
    same "$(each .path)" ""
    holds "$(said)" "some jobs may be missing"
}

@test "an agent that dies is not taken for one with no jobs" {
    story 'node a' 'agent a -1000 100' 'archive a 0 180' 'life a /x 10 500 1'
    holds "$(perfevent top -a "$logs/a" | tail -n 1)" "the agent is not answering"
}

@test "a folder that cannot be read is passed over, and only a host's casts doubt" {
    pair "${ON_BOTH[@]}"
    mkdir -m 700 "$logs/lost+found"
    perfevent() { as_nobody "$dir/cli" "$@"; }
    same "$(each "$WHO")" "true 2000 a+b"
    holds "$(said)" "cannot read the folder $logs/lost+found: Permission denied; it is passed over"
    chmod 700 "$logs/b"
    same "$(each "$WHO")" "null 1000 a"
}

@test "a job that is absent gets the real cause" {
    story 'node a follows_none=1' 'archive a 0 120'
    run perfevent job -a "$logs" 1
    same "$status $output" "1 pcp perfevent: the agent follows no jobs; add a [cgroup] section to perfevent.conf"
    story 'node a' 'archive a 0 120' "life a ${SLURM}1 10 500 1 omitted=1"
    run perfevent job -a "$logs" 1
    same "$status $output" "1 pcp perfevent: no such job was seen, but a left some out; raise max= in its [cgroup] section"
}

@test "times are in the zone that pcp is given, and say their offset" {
    story 'node a zone=JST-9' 'archive a 0 600' "life a ${SLURM}1 10 500 1"
    export TZ=UTC
    holds "$(report 1)" "from 2023-11-14 22:13:30 +0000 to"
    for command in job 'job 1' 'top -s 1'; do
        # shellcheck disable=SC2086 # A list of words.
        output=$(pcp -z -a "$logs/a/1-0" "$CLI" $command && pcp -Z EST5 -a "$logs/a/1-0" "$CLI" $command)
        grep -E '2023-11-15 07:1[34](:[0-9]+ )?\+0900' <<<"$output"
        grep -E '2023-11-14 17:1[34](:[0-9]+ )?-0500' <<<"$output"
    done
}

@test "a float and a negative integer from PCP keep their values" {
    logs=$dir/logs
    mkdir "$logs"
    tr ' ' '\t' <<END | "$TOOLS/archive"
archive $logs/odd a id UTC
metric perfevent.hwcounters.float.value float instant 0
metric perfevent.hwcounters.short.value 32 instant 0
metric perfevent.hwcounters.long.value 64 instant 0
record 1700000000
perfevent.hwcounters.float.value - 12.5
perfevent.hwcounters.short.value - -7
perfevent.hwcounters.long.value - -5000000000
END
    same "$(perfevent status --json -a "$logs/odd" | json_words '.events | sort_by(.name)[].level')" "12.5 -5000000000 -7"
}

@test "counts of different caches are never added up" {
    story 'node a cache=L2' 'node b cache=L2' 'archive a 0 600' 'archive b 0 600' "${ON_BOTH[@]}"
    same "$(each '.events.calls, .cache_level')" "2000 L2"
    story 'node a cache=L2' 'node b cache=LLC' 'archive a 0 600' 'archive b 0 600' "${ON_BOTH[@]}"
    same "$(each '.events.calls, .cache_level, .nodes[].cache_level')" "null mixed L2 LLC"
    holds "$(report 1)" "its nodes count different caches"
}
