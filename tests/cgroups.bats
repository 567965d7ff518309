#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Counts for real cgroups, from the real kernel.
# Runs both ways: with BPF, and with --no-bpf.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/cgroups.bash
. tests/lib/cgroups.bash

shown() { instances $CALLS | sed "s|[0-9]*=$J/||g"; }
descriptors() { find "/proc/$(agent_pid)/fd" -type l | wc -l; }
watches() { cat /proc/"$(agent_pid)"/fdinfo/* | grep -c '^inotify'; }

@test "two jobs' calls come out exactly, with their descendants', as perf stat has them" {
    need_two_cpus
    need_perf
    follow '[half:derived]' 'calls.made 0.5'
    mkdir -p "$cgroups"/{a,b/step/task}
    start
    holds "$(cat "$log")" "counting cgroups with ${NO_BPF:+the kernel}"
    [ -n "${NO_BPF:-}" ] || holds "$(cat "$log")" "counting cgroups with BPF"

    # Both share CPU 0 with each other, with a stranger, and with a client's fetches.
    cat >"$dir/jobs" <<-E
		in_cgroup() { (echo 0 >"$cgroups/\$1/cgroup.procs" && exec "$TOOLS/workload" "\$2" "\$3"); }
		in_cgroup a 0 1000000 & in_cgroup b 0 1500000 & in_cgroup b/step/task 1 500003 &
		"$TOOLS/workload" 0 700000 & "$TOOLS/fetch" 300 $C &
		wait
	E
    with_tracefs perf stat -a -x , -o "$dir/perf" -e "$CALL" \
        --for-each-cgroup "${J#/}/a,${J#/}/b" bash "$dir/jobs"
    same "$(calls_of a) $(calls_of b)" "1000000 2000003"
    same "$(grep sys_enter "$dir/perf" | cut -d , -f 1 | xargs)" "1000000 2000003"
    same "$(value $C.derived.half.value "$J/b")" 1000001.5
    same "$(value $C.hwcounters.calls.made.dutycycle "$J/a")" 1
    same "$(state cgroup.calls.made)/$(reason cgroup.calls.made)" counting/
}

@test "a job that is still running is counted up to the fetch" {
    need_cgroups
    conf '[cgroup]' "$J/*" cpu-clock
    start
    make_cgroups a
    in_cgroup a timeout 20 chrt -i 0 sh -c 'while :; do :; done' "$dir/" 3>&- &
    has_run() { [ "$(value $C.hwcounters.cpu_clock.value "$J/a")" -gt 200000000 ]; }
    wait_until has_run
    pkill -f "while.*$dir/"
}

@test "cgroups are followed with no fetch to prompt it, even under parents that come later" {
    pmu_for_workload
    need_cgroups
    conf '[cgroup]' "/sys/fs/cgroup$J/slurm/uid_*/job_*/" "$J/slurm/uid_1" calls.made
    start
    holds "$(reason cgroup.calls.made)" "no cgroup matches"
    mkdir -p "$cgroups"/slurm/uid_1/{job_7,other}
    # Looking at /proc sends the agent no request.
    is_asleep() { grep -q '^State:.S' "/proc/$(agent_pid)/status"; }
    wait_until is_asleep
    calls_in slurm/uid_1/job_7 11
    calls_in slurm/uid_1/other 100
    same "$(shown)" "slurm/uid_1 slurm/uid_1/job_7"
    same "$(calls_of slurm/uid_1/job_7) $(calls_of slurm/uid_1)" "11 111"
}

# It runs alone, since another test's cgroup or network device would rightly wake the agent.
# bats test_tags=slow
@test "a job costs no descriptor with BPF, and an idle agent does not wake" {
    follow
    start
    before=$(descriptors)
    make_cgroups j{1..20}
    same "$(($(descriptors) - before))" $((${NO_BPF:-0} * 20 * N_CPUS))
    sleep 0.5
    switches=$(grep ^voluntary "/proc/$(agent_pid)/status")
    sleep 1.2
    same "$(grep ^voluntary "/proc/$(agent_pid)/status")" "$switches"
}

@test "a finished job keeps its totals for a while, and a path made again goes on from them" {
    follow keep=1 '[twice:derived]' 'calls.made 2.0'
    start
    make_cgroups a
    calls_in a 1000
    rmdir "$cgroups/a"
    same "$(calls_of a) $(value $C.followed)" "1000 0"

    # Between two looks, so that only the id tells the old from the new.
    make_cgroups a
    calls_in a 20
    kill -STOP "$(agent_pid)"
    rmdir "$cgroups/a"
    mkdir "$cgroups/a"
    kill -CONT "$(agent_pid)"
    wait_until has_settled
    calls_in a 3
    number=$(instances $CALLS)
    rmdir "$cgroups/a"
    same "$(calls_of a)" 1023

    has_gone() { [ -z "$(shown)" ]; }
    wait_until has_gone
    make_cgroups a
    same "$(calls_of a) $(value $C.derived.twice.value "$J/a")" "1023 2046"
    same "$(instances $CALLS)" "$number"
}

@test "past max, cgroups are left out visibly, and taken up when there is room" {
    follow 'MAX = 2'
    start
    make_cgroups a b c d
    same "$(shown) $(value $C.followed) $(value $C.omitted)" "a b 2 2"
    holds "$(reason cgroup.calls.made)" "past max=2"
    rmdir "$cgroups/a"
    make_cgroups e
    same "$(shown) $(value $C.omitted)" "a b c 2"
    same "$(grep -c 'past max=2' "$log")" 1

    # One that runs on uncounted must not seem idle.
    sed -i 's/MAX = 2/max=1/' "$dir/perfevent/perfevent.conf"
    reload
    same "$(shown) $(value $C.omitted)" "a b 3"
}

@test "short of descriptors, each cgroup is counted whole or left out" {
    follow
    mkdir "$cgroups"/j{10..49}
    start_command prlimit --nofile=$((30 + 5 * N_CPUS)) "$AGENT" --sysroot "$dir/root" --no-bpf
    followed=$(value $C.followed)
    ((followed > 0 && followed < 40))
    same "$(value $C.omitted) $(shown | wc -w)" "$((40 - followed)) $followed"
    holds "$(cat "$log")" "raise the hard limit to $(($(value perfevent.active) * 257 + 32)) for max=256 cgroups"
    last=j$((9 + followed))
    calls_in $last 5 $((N_CPUS - 1))
    same "$(calls_of $last)" 5
    rmdir "$cgroups/j10"
    same "$(calls_of j$((10 + followed)))" 0
}

@test "perfalloc pauses the jobs' counts, also of a job that starts meanwhile" {
    follow 'calls.made:D name=pinned'
    start
    make_cgroups a
    calls_in a 100
    "$BUILD/perfalloc" -d --strict -f "$dir/perfevent/perflock" 3>&-
    make_cgroups b
    calls_in a 5000
    calls_in b 5000
    same "$(calls_of a) $(calls_of b) $(state cgroup.calls.made)" "100 0 paused"
    pkill -f "perfalloc.*$dir/"
    wait_until is_counting
    calls_in a 7
    calls_in b 8
    same "$(calls_of a) $(calls_of b)" "107 8"
    same "$(value $C.hwcounters.pinned.value "$J/a") $(value perfevent.active)" "107 $((2 * N_CPUS))"
}

@test "reloads that add and remove other events cost a running job nothing" {
    follow '[sum:derived]' 'calls.made 2.0'
    start
    make_cgroups a
    calls_in a 6000000 &
    for extra in cs '{faults,migrations}' '' cs; do
        conf '[cgroup]' "$extra" "$J/*" calls.made '[sum:derived]' 'calls.made 2.0'
        reload
    done
    wait $!
    same "$(calls_of a) $(value $C.derived.sum.value "$J/a")" "6000000 12000000"
    [ -n "$(value $C.hwcounters.cs.value "$J/a")" ]
    same "$(pmprobe $C.hwcounters.faults.value)" "$C.hwcounters.faults.value 0"

    conf '[dynamic]' calls.made
    reload
    same "$(shown)$(value $C.followed) $(watches)" "0 2"
    conf '[cgroup]' "$J/*" calls.made
    reload
    calls_in a 1
    same "$(calls_of a)" 6000001
}

@test "with BPF, a job's event counts on while the rest of its group joins [cgroup]" {
    follow '[dynamic]' '{calls.made,cs}'
    NO_BPF='' start # The kernel's cgroup events must be reopened to change their group.
    need_bpf
    make_cgroups a
    calls_in a 6000000 &
    for extra in cs '' cs; do
        conf '[dynamic]' '{calls.made,cs}' "$(seq -f "cpu-clock name=$extra.e%g" 300 | sed 's/=\./=/')" \
            '[cgroup]' "$J/*" calls.made "$extra"
        reload
    done
    wait $!
    same "$(calls_of a)" 6000000
}

@test "an event that the file counts already is shared, under either name" {
    pmu_for_workload
    need_cgroups
    conf '[dynamic]' 'calls.made name=MADE' '[cgroup]' "$J" calls.made MADE
    start
    calls_in . 9
    same "$(value $CALLS "$J") $(value $C.hwcounters.MADE.value "$J")" "9 9"
    same "$(value perfevent.active)" "$N_CPUS"
}

@test "skip_cpus leaves out what a job does there" {
    need_two_cpus
    follow '[options]' skip_cpus=1
    start
    make_cgroups a
    calls_in a 30 0
    calls_in a 400 1
    same "$(calls_of a)" 30
}

@test "what cannot be counted for a cgroup says why" {
    pmu uncore 1 cpumask=0 events/x=event=2
    follow uncore.x RAPL:PACKAGE_ENERGY 'cs 0' faults_typo
    start
    holds "$(reason cgroup.uncore.x)" "uncore unit"
    holds "$(reason cgroup.RAPL_PACKAGE_ENERGY)" "whole package"
    holds "$(state cgroup.cs) $(reason cgroup.cs)" "invalid a cgroup is counted on every CPU"
    holds "$(reason cgroup.faults_typo)" "no such event"
    same "$(value perfevent.config.errors) $(pminfo $C.hwcounters | wc -l)" "1 2"
    stop

    rm "$dir/root/sys/fs/cgroup"
    start
    holds "$(state cgroup.calls.made) $(reason cgroup.calls.made)" "unavailable this host has no cgroup v2"
    stop

    mkdir -p "$dir/root/sys/fs/cgroup$J/a"
    touch "$dir/root/sys/fs/cgroup/cgroup.controllers"
    start
    holds "$(state cgroup.calls.made) $(reason cgroup.calls.made)" "unavailable for $J/a and 0 more, its directory is not"
    same "$(shown)" ""
}

@test "a preset follows a job in Debian's layout for Slurm, and labels it with its id" {
    pmu_for_workload
    need_cgroups
    ln -sfn "$cgroups" "$dir/root/sys/fs/cgroup"
    conf '[cgroup]' preset=slurm calls.made
    start
    job=system.slice/node1_slurmstepd.scope/job_1234
    make_cgroups $job/step_0 "${job%/*}/system"
    calls_in $job/step_0 77
    same "$(value $CALLS /$job) $(value $C.followed)" "77 1"
    holds "$(pminfo -l $CALLS)" '"job":"1234"'
}

@test "odd names stay distinct and stay text, in instances, labels and archives" {
    # shellcheck disable=SC2016 # It must stay text.
    names=('a b' 'a c' 'a\x20b' 'a"b' $'\xff\t' 'a\x2db' '%s$(x)' .hidden)
    # shellcheck disable=SC2016
    escaped=('a\x20b' 'a\x20c' 'a\x5cx20b' 'a\x22b' '\xff\x09' 'a\x2db' '%s$(x)' .hidden)
    follow
    start
    make_cgroups "${names[@]}" "$(printf 'é%.0s' {1..120})"
    for i in "${!names[@]}"; do calls_in "${names[i]}" $((i + 1)); done
    record archive $C
    for i in "${!names[@]}"; do
        same "$(calls_of "${escaped[i]}")" $((i + 1))
        holds "$(pminfo -a "$dir/archive" -f $CALLS)" "\"$J/${escaped[i]}\"] value $((i + 1))"
        holds "$(pminfo -a "$dir/archive" -l $CALLS)" "\"cgroup\":\"$J/${escaped[i]//\\/\\\\}\""
    done
    same "$(pmlogcheck "$dir/archive" 2>&1)" ""
}

@test "a running pmlogger records the end of a job that it never saw start" {
    follow
    start
    echo "log mandatory on 100 msec { $C }" >"$dir/logger.conf"
    pmlogger -c "$dir/logger.conf" -l "$dir/pmlogger.log" "$dir/archive" 3>&- &
    wait_until has_logged "$dir/archive" $C.followed
    kill -STOP $!
    make_cgroups a
    calls_in a 42
    rmdir "$cgroups/a"
    kill -CONT $!
    has_total() { dump_archive "$dir/archive" $CALLS | grep -F "$J/a\"] value 42"; }
    wait_until has_total
}

@test "the manual's example runs as written" {
    pmu none 4000
    need_cgroups
    conf '[dynamic]'
    start
    # Only the places differ: the file, the jobs' cgroup, the program, and the agent's socket.
    awk '/^```/ { is_in = $0 == "```sh"; next } is_in' docs/jobs.md |
        sed "s|/var/lib/pcp/pmdas|$dir|; s|demo.slice|${J#/}|g; s|^pcp perfevent|$CLI|" >"$dir/example"
    run bash -e "$dir/example"
    same "$status" 0
    read -r faults complete < <(sed -n 's/.*job1"\] value //p' <<<"$output" | xargs)
    [ -n "${NO_BPF:-}" ] || ((faults > 256 && complete == 1))
    holds "$output" job2
}

@test "thousands of short jobs leave no descriptor or watch behind, and a bounded list" {
    follow
    conf '[cgroup]' "$J/*" "$J/*/*" calls.made
    start
    before="$(descriptors) $(watches)"
    short_jobs 1 3000
    wait_until has_settled
    same "$(descriptors) $(watches) $(value $C.followed)" "$before 0"
    [ "$(shown | wc -w)" -le 1024 ]
}
