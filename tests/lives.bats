#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Each cgroup of a path that is made again has values of its own, and watched_since says since when none is missing.
# Runs both ways: with BPF, and with --no-bpf.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/cgroups.bash
. tests/lib/cgroups.bash

VALUE=hwcounters.calls.made.value

# of_path NAME METRIC...: the path's values, with a - for each that it lacks.
of_path() {
    local metric
    for metric in "${@:2}"; do value "$C.$metric" "$J/$1" | grep . || echo -; done | xargs
}

# of_lives NAME METRIC: the value of each life that has one, from the first, with commas between.
of_lives() {
    pminfo -f "$C.life.$2" | sed -n "s|.* or \"$J/$1#\([0-9]*\)\"\] value |\1 |p" | sort -n |
        cut -d ' ' -f 2- | tr -d '"' | paste -sd ,
}

# live NAME CALLS [CHILD]: one whole life. Its id is added to $ids.
live() {
    make_cgroups "$1"
    ids+=("$(stat -c %i "$cgroups/$1")")
    [ -z "${3:-}" ] || mkdir "$cgroups/$1/$3"
    calls_in "$1/${3:-}" "$2"
    rmdir ${3:+"$cgroups/$1/$3"} "$cgroups/$1"
}

since() { value $C.watched_since; }

# in_order NUMBER...
in_order() { printf '%s\n' "$@" | sort -Cg || same "$*" "numbers in order"; }

is_watching() { [ "$(since)" = "$(since)" ]; }
is_not_watching() { in_order "$EPOCHREALTIME" "$(since)" "$(date +%s.%N)"; }

@test "a path with one life has its id, and adds no instance to the lives" {
    follow
    start
    live a 5
    same "$(of_path a $VALUE lives id)" "5 1 ${ids[0]}"
    same "$(pminfo -f $C.life | grep -c ' value ')" 0
}

@test "each metric of a job has a twin with the same descriptor, but for the domain" {
    follow '[twice:derived]' 'calls.made 2.0'
    start
    describe() { pminfo -d "$@" | sed 's/InDom: .*//; s/\.life\././'; }
    mapfile -t twins < <(pminfo $C.life | sort)
    same "$(pminfo $C | grep -v '\.life\.\|\.formula\.' | grep -vxF "$(printf '%s\n' "${twins[@]/.life/}")" | sort | sed "s/$C\.//" | xargs)" \
        "dropped followed lives omitted reason since watched_since"
    holds "${twins[*]}" $C.life.derived.twice.value
    same "$(describe "${twins[@]}")" "$(describe "${twins[@]/.life/}")"
    same "$(pminfo -m $C | awk '{ print $3 }' | sort | uniq -d)" ""
    same "$(pminfo -t $C.life | grep -v '\[..*\]$')" ""
}

@test "two and three lives between two fetches each keep their own totals, and the path adds them up" {
    follow '[twice:derived]' 'calls.made 2.0'
    start
    live a 1000
    live a 50
    same "$(of_lives a $VALUE) $(of_path a $VALUE lives)" "1000,50 1050 2"

    ids=()
    times=("$EPOCHREALTIME")
    for calls in 300 20 1; do live b $calls; done
    same "$(of_lives b $VALUE) $(of_lives b derived.twice.value)" "300,20,1 600,40,2"
    same "$(of_lives b id) $(of_lives b complete) $(of_lives b missed)" "${ids[0]},${ids[1]},${ids[2]} 1,1,1 0,0,0"
    same "$(of_lives b hwcounters.calls.made.dutycycle)" 1,1,1
    same "$(of_path b $VALUE derived.twice.value lives id complete)" "321 642 3 ${ids[2]} 1"
    same "$(of_path b cputime)" $(($(of_lives b cputime | tr , +)))

    IFS=, read -ra starts < <(of_lives b started)
    IFS=, read -ra ends < <(of_lives b ended)
    in_order "${starts[0]}" "${ends[0]}" "${ends[1]}" "${ends[2]}"
    in_order "${times[0]}" "${ends[0]}" "${starts[2]}" "${ends[2]}" "$EPOCHREALTIME"
    same "$(of_path b started ended)" "${starts[0]} ${ends[2]}"
}

@test "lives that pass while the agent is stopped are exact with BPF, and listed as late without" {
    follow
    start
    kill -STOP "$(agent_pid)"
    for calls in 300 20; do
        mkdir "$cgroups/a"
        calls_in a $calls
        rmdir "$cgroups/a"
    done
    mkdir "$cgroups/a"
    kill -CONT "$(agent_pid)"
    wait_until has_settled
    calls_in a 1
    same "$(of_path a lives id ended)" "3 $(stat -c %i "$cgroups/a") -"
    if [ -n "${NO_BPF:-}" ]; then
        same "$(of_lives a gaps) $(of_lives a $VALUE) $(of_path a $VALUE gaps)" ",late,late 1 1 late"
    else
        same "$(of_lives a gaps) $(of_lives a $VALUE) $(of_path a $VALUE complete)" ",, 300,20,1 321 1"
    fi
}

@test "a late service that is restarted is complete in its new life" {
    follow
    mkdir "$cgroups/a"
    calls_in a 100000
    start
    calls_in a 7
    rmdir "$cgroups/a"
    make_cgroups a
    calls_in a 30
    same "$(of_lives a $VALUE) $(of_lives a complete) $(of_lives a gaps)" "7,30 0,1 late,"
    same "$(of_lives a missed)" "$(of_path a missed),0"
    same "$(of_path a $VALUE gaps started)" "37 late -"
}

@test "an earlier life goes after keep, and the latest stays with its path" {
    follow keep=2
    start
    live a 1000
    make_cgroups a
    calls_in a 50
    has_one_life() { [ "$(of_lives a $VALUE)" = 50 ]; }
    wait_until has_one_life
    same "$(of_path a $VALUE lives) $(value $C.dropped)" "1050 2 0"

    conf '[cgroup]' "$J/*" calls.made keep=0
    reload
    rmdir "$cgroups/a"
    same "[$(of_lives a $VALUE)] $(of_path a lives)" "[] -"
}

@test "a pause marks only the life that ran in it" {
    follow
    start
    live a 100
    make_cgroups a
    "$BUILD/perfalloc" --strict -f "$dir/perfevent/perflock" \
        sh -c "echo 0 >$cgroups/a/cgroup.procs && exec $TOOLS/workload 0 5000"
    wait_until is_counting
    rmdir "$cgroups/a"
    live a 3
    same "$(of_lives a $VALUE) $(of_lives a gaps) $(of_path a $VALUE gaps)" "100,0,3 ,paused, 103 paused"
}

@test "an event that is added between two lives marks the path, and neither life" {
    follow '[sum:derived]' 'calls.made 2.0'
    start
    live a 100
    conf '[cgroup]' "$J/*" calls.made faults '[sum:derived]' 'calls.made 3.0'
    reload
    live a 10
    same "$(of_lives a $VALUE) $(of_lives a complete) $(of_path a $VALUE gaps)" "100,10 1,1 110 reload"
    same "$(of_lives a derived.sum.value) $(of_path a derived.sum.value)" "200,30 230"
    same "$(of_lives a hwcounters.faults.value)" "$(of_path a hwcounters.faults.value)"

    conf '[cgroup]' "$J/*" 'calls.made name=renamed'
    reload
    same "$(of_lives a hwcounters.renamed.value) $(of_path a hwcounters.renamed.value)" "100,10 110"
}

@test "a cgroup that leaves the paths and comes back is one life" {
    follow
    start
    make_cgroups a
    calls_in a 100
    conf '[cgroup]' "$J/b" calls.made
    reload
    conf '[cgroup]' "$J/*" calls.made
    reload
    calls_in a 1
    same "$(of_path a $VALUE lives gaps)" "101 1 late"
}

@test "each life has its own first child, which stays when the child goes" {
    follow
    mkdir -p "$cgroups"/{old/{z,a},bare}
    start
    same "$(of_path old first_child) $(of_path bare first_child)" "z -"
    mkdir "$cgroups/bare/later"
    same "$(of_path bare first_child)" later

    make_cgroups a
    if [ -n "${NO_BPF:-}" ]; then expected='No value'; else expected='value ""'; fi
    holds "$(pminfo -f $C.first_child | grep -F "$J/a\"" || echo No value)" "$expected"
    mkdir -p "$cgroups"/a/{step_batch/user,step_0}
    same "$(of_path a first_child)" step_batch
    rmdir "$cgroups"/a/{step_batch/user,step_batch}
    same "$(of_path a first_child)" step_batch
    rmdir "$cgroups"/a/{step_0,}
    make_cgroups "a/x \"$(printf 'y%.0s' {1..200})"
    same "$(of_lives a first_child)" "step_batch,x\\x20\\x22$(printf 'y%.0s' {1..60})"
}

@test "with BPF, a first child is known however short the job" {
    follow
    NO_BPF='' start
    need_bpf
    kill -STOP "$(agent_pid)"
    for step in step_batch step_1; do
        mkdir -p "$cgroups"/a/{$step,step_9}
        rmdir "$cgroups"/a/{$step,step_9,}
    done
    kill -CONT "$(agent_pid)"
    same "$(of_lives a first_child) $(of_path a first_child)" "step_batch,step_1 step_1"
}

@test "pmlogger records each life with its path's labels, though all fall between two samples" {
    pmu_for_workload
    need_cgroups
    ln -sfn "$cgroups" "$dir/root/sys/fs/cgroup"
    conf '[cgroup]' preset=slurm calls.made
    start
    echo "log mandatory on 100 msec { $(sed -n 's/^\t//p' share/pcp/pmlogconf/perfevent/totals) }" >"$dir/logger.conf"
    pmlogger -c "$dir/logger.conf" -l "$dir/pmlogger.log" "$dir/archive" 3>&- &
    wait_until has_logged "$dir/archive" $C.watched_since
    kill -STOP $!
    job=system.slice/slurmstepd.scope/job_7
    for calls in 1000 50 3; do live $job $calls step_batch; done
    kill -CONT $!
    logged() { dump_archive "$dir/archive" $C.life.$VALUE | sed -n "s|.*/$job#[0-9]*\"\] value ||p" | sort -nu | xargs; }
    has_lives() { [ "$(logged)" = "3 50 1000" ]; }
    wait_until has_lives
    kill $!
    wait $! || true
    same "$(dump_archive -e "$dir/archive" | grep -F '"job":"7"' | grep -cF "\"cgroup\":\"/$job\"")" 4
    same "$(pmlogcheck "$dir/archive" 2>&1)" ""
}

@test "watched_since is the end of the first walk, and jobs and reloads leave it there" {
    follow
    before=$EPOCHREALTIME
    start
    first=$(since)
    in_order "$before" "$first" "$EPOCHREALTIME"
    short_jobs 1 200
    live a 1
    live a 2
    conf '[cgroup]' "$J/*" calls.made faults
    reload
    same "$(since)" "$first"

    before=$EPOCHREALTIME
    conf '[cgroup]' "$J/*" "$J/other/*" calls.made
    reload
    is_watching
    in_order "$before" "$(since)" "$EPOCHREALTIME"
}

@test "watched_since has no value without paths, and is now if they cannot be followed" {
    follow
    conf '[dynamic]' calls.made
    start
    same "$(since)" ""
    conf '[cgroup]' "$J/*"
    reload
    if [ -n "${NO_BPF:-}" ]; then is_not_watching; else is_watching; fi # BPF needs no event.
    rm "$dir/root/sys/fs/cgroup"
    conf '[cgroup]' "$J/*" calls.made
    reload
    is_not_watching
}

@test "watched_since is at most keep ago, and a longer keep brings back nothing that has gone" {
    follow keep=0
    start
    is_not_watching
    make_cgroups a
    before=$EPOCHREALTIME
    rmdir "$cgroups/a"
    same "$(of_path a lives)" -
    after=$EPOCHREALTIME
    conf '[cgroup]' "$J/*" calls.made
    reload
    in_order "$before" "$(since)" "$after"
}

@test "watched_since is now while max leaves a cgroup out, and goes back once that is shown" {
    follow max=1
    start
    first=$(since)
    make_cgroups a b
    is_not_watching
    rmdir "$cgroups/b"
    same "$(since) $(of_path b lives)" "$first 1"
}

@test "a life that is forgotten early is counted, moves watched_since to its end, and stays in its path's totals" {
    follow
    start
    live a 1000
    ended=$(of_path a ended)
    live a 50
    for _ in {1..1023}; do echo "$cgroups/a"; done | perl -nle 'mkdir $_ and rmdir $_ or die $!'
    wait_until has_settled
    same "$(value $C.dropped) $(of_path a $VALUE lives)" "1 1050 1025"
    same "$(of_lives a complete | tr , '\n' | wc -l) $(of_lives a $VALUE | cut -d , -f 1)" "1024 50"
    awk "BEGIN { exit !($(since) > $ended - 0.001) }"
    in_order "$(since)" "$(of_lives a ended | cut -d , -f 1)"
}

# More than inotify's queue and BPF's ring hold. With max=16384, no life is forgotten.
flood() {
    perl -e 'mkdir $_ and rmdir $_ or die $! for map sprintf("%s/%0240d", $ARGV[0], $_), 1 .. 9000' "$cgroups"
}

# bats test_tags=slow
@test "a life that falls in lost news marks its path, and not the lives around it" {
    follow max=16384
    start
    live a 1000
    kill -STOP "$(agent_pid)"
    flood
    mkdir "$cgroups/a"
    calls_in a 1000
    rmdir "$cgroups/a"
    kill -CONT "$(agent_pid)"
    wait_until is_watching
    live a 1000
    same "$(of_path a $VALUE gaps) $(of_lives a complete)" "2000 lost 1,1"
}

# bats test_tags=slow
@test "after lost news, watched_since is the end of the walk that follows" {
    follow max=16384
    start
    kill -STOP "$(agent_pid)"
    flood
    before=$EPOCHREALTIME
    kill -CONT "$(agent_pid)"
    wait_until is_watching
    holds "$(cat "$log")" "more cgroups came than the kernel could announce"
    same "$(value $C.dropped)" 0
    in_order "$before" "$(since)"
}

@test "watched_since is now while a directory cannot be read" {
    follow
    conf '[cgroup]' "$J/*/job*" calls.made
    mkdir -m 700 "$cgroups/closed"
    start -U "$(id -un daemon)"
    is_not_watching
    before=$EPOCHREALTIME
    chmod 755 "$cgroups/closed"
    reload
    wait_until is_watching
    in_order "$before" "$(since)"
}
