#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# pcp perfevent verify. tests/guest/pmu.sh has it on a real PMU driver.
# shellcheck disable=SC2030,SC2031 # Each test sets a $wrapper of its own.
# Locks sigpending, since verify's workloads make that call in every lane.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

# verify skips a check that other work disturbs. So all that this file starts runs ahead of the
# machine's other work, and that includes pmcd and the agent, whose fetches are part of each trial.
setup_file() { chrt --rr --pid 1 $BASHPID || renice -n -20 -p $BASHPID || true; }

# $wrapper runs the program.
verify() {
    status=0
    output=$(timeout 60 "${wrapper[@]}" "$CLI" verify --json "$@") || status=$?
}

# of CHECK FILTER: from the record in $output.
of() { jq -rc --arg name "$1" ".checks[] | select(.name == \$name) | $2" <<<"$output"; }

# gives STATUS RESULT CHECK...
gives() {
    local check
    verify "${@:3}"
    for check in "${@:3}"; do
        same "$check $status $(of "$check" .result)" "$check $1 $2" || { echo "$output" && return 1; }
    done
}

passes() { gives 0 passed "$@"; }

# has_ratio CHECK FILTER RATIO: within 5%, which allows for a made-up meter's steps and for other load.
has_ratio() { [ "$(of "$1" "($2) / $3 | . > 0.95 and . < 1.05")" = true ] || same "$(of "$1" "$2")" "about $3"; }

# fails_at RATIO CHECK...: each failed, having got that much of what it expected.
fails_at() {
    local check
    gives 1 failed "${@:2}"
    for check in "${@:2}"; do has_ratio "$check" '.got / .expected' "$1"; done
}

# skips CHECK REASON
skips() { gives 0 skipped "$1" && holds "$(of "$1" .reason)" "$2"; }

start_miscounting() {
    start_command env MISCOUNT="$1" LD_PRELOAD="$TOOLS/miscount.so" "$BUILD/pmdaperfevent" --no-bpf
}

# A workload calls sigpending() once in each of its steps, so a multiple of those calls is a
# faithful counter. fake_counters FACTOR [LINE...]: each standard name reads FACTOR times the truth.
fake_counters() {
    local id name lines=()
    [[ $(uname -m) =~ x86_64|aarch64 ]] || skip "there is no loop for this architecture"
    id=$(with_tracefs cat /sys/kernel/tracing/events/syscalls/sys_enter_rt_sigpending/id) ||
        skip "this kernel has no system call tracepoints"
    pmu steps 2 "events/taken=event=$(printf %#x "$id")"
    for name in instructions:$((160000 * 66)) cycles:$((160000 * 64)) memory_bytes:$((16 << 20)); do
        lines+=("[${name%:*}:derived]" "steps.taken $(awk "BEGIN { printf \"%.1f\", ${name#*:} * $1 }")")
    done
    conf '[dynamic]' steps.taken "${lines[@]}" "${@:2}"
    start
}

# mounted SOURCE TARGET...: from here on, verify sees each source in the place of its target.
mounted() {
    # shellcheck disable=SC2016 # For the inner shell.
    wrapper=(unshare --mount sh -ec
        'while [ "$1" != -- ]; do mount --bind "$1" "$2"; shift 2; done; shift; exec "$@"' sh "$@" --)
}

# fake_energy VENDOR SCALE ZONE=NAME...: each zone draws 100 W, and wraps every two seconds.
fake_energy() {
    local zone top=$dir/root/sys/class/powercap
    [ "$(sort -u /sys/devices/system/cpu/cpu*/topology/physical_package_id | wc -l)" = 1 ] ||
        skip "this machine has several packages"
    make_xeon
    sed -i "s/GenuineIntel/$1/" "$dir/root/proc/cpuinfo"
    # On a busy disk, or behind other processes, the meters would stand still for a while.
    in_memory=$(mktemp -d -p /dev/shm)
    chmod a+rx "$in_memory"
    mkdir -p "${top%/*}"
    ln -s "$in_memory" "$top"
    for zone in "${@:3}"; do
        mkdir -p "$top/${zone%=*}"
        echo "${zone#*=}" >"$top/${zone%=*}/name"
        echo 199999999 >"$top/${zone%=*}/max_energy_range_uj"
    done
    # shellcheck disable=SC2016 # Perl expands its own variables.
    nice -n -15 perl -e 'require "sys/syscall.ph"; $now = "\0" x 16;
        while (1) {
            syscall(&SYS_gettimeofday, $now, 0);
            ($seconds, $micro) = unpack "l!2", $now;
            for $zone (@ARGV) {
                open NEW, ">$zone/new" or exit;
                print NEW ($seconds % 2 * 1000000 + $micro) * 100, "\n";
                close NEW;
                rename "$zone/new", "$zone/energy_uj";
            }
            select undef, undef, undef, 0.002;
        }' "$top"/* 3>&- &
    wait_until test -e "$(find "$top/" -mindepth 1 -maxdepth 1 | sort | tail -n 1)/energy_uj"
    conf '[perf]' 'RAPL:PACKAGE_ENERGY package' '[joules:derived]' "RAPL:PACKAGE_ENERGY package $2"
    start
    mounted "$dir/root/sys/class" /sys/class "$dir/root/proc/cpuinfo" /proc/cpuinfo
}

follow_jobs() {
    need_cgroups
    conf '[cgroup]' "$J/job_*" page-faults "$@"
}

children() { find "$cgroups" -mindepth 1 -type d -printf '%P\n' | sort | xargs; }

@test "the shipped file fails no check on this machine, within a minute" {
    cp perfevent.conf "$dir/perfevent/perfevent.conf"
    start
    verify
    echo "$output"
    same "$status $(jq -r '[.checks[].name] | join(" ")' <<<"$output")" \
        "0 instructions cycles page-faults cgroup memory energy"
    same "$(of page-faults '[.result, .expected, .events]')" '["passed",250000,["software.page_faults"]]'
    same "$(jq -c '[.checks[] | select(.result != "passed" and .reason == null)]' <<<"$output")" '[]'
    same "$(jq -r '"\(.version) \(.host.kernel)"' <<<"$output")" "$(value perfevent.version) $(uname -r)"
    if perf stat -x , -e instructions true 2>&1 | grep -q '^[1-9]'; then
        same "$(of instructions '.trials | length > 0')" true
    fi
    output=$(perfevent verify)
    fits "$output"
    holds "$output" " 0 failed, "
}

@test "the agent serves an event's encoding, and a derived event's members or its fault" {
    need_two_cpus
    conf '[dynamic]' 'software/config=2/uG name=a' 'cs 0' lost '[sum:derived]' a a '[some:derived]' cs
    start
    same "$(value perfevent.about.encoding a)" "type=1 config=0x2 exclude=kernel,hv,host"
    same "$(instances perfevent.about.encoding | sed 's/[0-9]*=//g')" "a cs"
    same "$(pmprobe -v perfevent.about.members | grep -c '^a"')" 3
    same "$(value perfevent.about.members derived.some)" cs
    holds "$(value perfevent.about.fault host.derived.some)" "cs does not cover CPU 1"
    lacks "$(instances perfevent.about.fault)" =derived.some
}

@test "instructions, cycles and memory pass on faithful counters" {
    fake_counters 1
    passes instructions cycles memory
    same "$(of instructions '[.expected, .got, .tolerance, .duty] | map(. * 1)')" '[1056000000,1056000000,0.02,1]'
    same "$(of memory .metric)" perfevent.host.derived.memory_bytes.value
}

@test "instructions, cycles and memory fail on counters that read half" {
    fake_counters 0.5
    fails_at 0.5 instructions cycles memory
    run perfevent verify instructions
    same "$status" 1
    fits "$output"
    grep -E '^instructions +failed +1,056,000,000 +528,000,000 +-2.0% to \+2.0% +100.0%$' <<<"$output"
    holds "$output" "the agent counted 50% of what was expected"
}

# bats test_tags=slow
@test "instructions and cycles fail on counters that read double" {
    fake_counters 2
    fails_at 2 instructions cycles
}

@test "page faults are found under any name and spelling, unless user mode is left out" {
    for spelling in page-faults minor-faults:u software.page-faults software/config=2/; do
        conf '[dynamic]' 'page-faults:k name=a' 'major-faults name=page_faults' "$spelling name=mine"
        if [ -e "$dir/agent.pid" ]; then reload; else start; fi
        passes page-faults
        same "$(of page-faults .metric)" $H.mine.value
    done
}

@test "page faults and a cgroup fail on counters that read half" {
    follow_jobs
    start_miscounting 0.5
    fails_at 0.5 page-faults cgroup
    same "$(children)" ""
}

@test "the workload runs on a CPU that the agent counts" {
    need_two_cpus
    conf '[dynamic]' 'page-faults 0'
    start
    passes page-faults
    same "$(of page-faults .cpu)" 0
    wrapper=(taskset -c 1)
    skips page-faults "start it with 'taskset -c 0'"
}

@test "a cgroup passes with BPF and without, under a name that is no job's, and is removed" {
    follow_jobs
    for NO_BPF in '' 1; do
        start
        passes cgroup
        holds "$(of cgroup .workload)" "in $J/job_pcp-verify-"
        same "$(children)" ""
        stop
    done
}

@test "a cgroup's instructions are checked where it counts those" {
    need_cgroups
    fake_counters 1 '[cgroup]' "$J/*.service" "$J/pcp-verify-*" steps.taken
    passes cgroup
    same "$(of cgroup .metric)" perfevent.cgroup.derived.instructions.value
    [[ $(of cgroup .workload) =~ in\ $J/pcp-verify-[0-9]+\ and ]]
}

@test "no scratch cgroup is made inside a job, or under a name that could be a job's" {
    need_cgroups
    mkdir "$cgroups"/{job_1,busy}
    in_cgroup busy sleep 60 3>&- &
    wait_until grep -q . "$cgroups/busy/cgroup.procs"
    conf '[cgroup]' "$J/job_[0-9]*" "$J/job_1/*" "$J/*/step_*" "$J/busy/*" "$J/absent/*" page-faults
    start
    skips cgroup "add the line /pcp-verify-* to [cgroup]"
    same "$(children)" "busy job_1"
}

@test "a cgroup is skipped without root, without room, or without the agent's file" {
    follow_jobs max=1
    mkdir "$cgroups/job_1"
    start
    skips cgroup "raise max="
    holds "$(as_nobody "$dir/cli" verify --json cgroup)" "Permission denied; run this as root"
    mv "$dir/perfevent/perfevent.conf" "$dir/other.conf"
    skips cgroup "name the agent's file with -c"
    rmdir "$cgroups/job_1"
    verify -c "$dir/other.conf" cgroup
    same "$(of cgroup .result) $(children)" "passed "
}

@test "a signal, or the loss of pmcd, leaves no cgroup behind" {
    follow_jobs
    start
    has_job() { grep -qs . "$cgroups"/*/cgroup.procs; }
    for signal in INT TERM HUP pmcd; do
        env --default-signal "$CLI" verify cgroup >"$dir/out" 2>&1 3>&- &
        pid=$!
        wait_until has_job
        if [ $signal = pmcd ]; then pmcd_stop; else kill -$signal $pid; fi
        status=0
        wait $pid || status=$?
        if [ $signal = pmcd ]; then
            same $status 1
        else
            same "$(kill -l $status) $(cat "$dir/out")" "$signal "
        fi
        same "$(children)" ""
    done
}

@test "energy passes across wraps, with AMD's copy for each die taken once, and through a pause" {
    fake_energy AuthenticAMD 1e-3 intel-rapl:0=package-0-die-0 intel-rapl:1=package-0-die-1 \
        intel-rapl:0:0=core intel-rapl:2=psys intel-rapl-mmio:0=package-0
    passes energy
    has_ratio energy '.expected / .seconds' 100
    wrapper=("$BUILD/perfalloc" "${wrapper[@]}")
    passes energy
}

@test "energy fails on a meter that reads half" {
    fake_energy GenuineIntel 0.5e-3 intel-rapl:0=package-0
    fails_at 0.5 energy
}

@test "energy is skipped, not failed, if the file's joules has the memory in it" {
    fake_energy GenuineIntel 1e-3 intel-rapl:0=package-0
    conf '[perf]' 'RAPL:PACKAGE_ENERGY package name=dram' '[joules:derived]' 'dram 1e-3'
    reload
    skips energy "joules includes dram"
}

@test "memory is tried on each package" {
    need_two_cpus
    fake_counters 1
    echo 1 >"$dir/package"
    mounted "$dir/package" /sys/devices/system/cpu/cpu1/topology/physical_package_id
    stop
    rm -f "$dir/root/sys/devices"
    for cpu in 0 1; do
        mkdir -p "$dir/root/sys/devices/system/cpu/cpu$cpu/topology"
        echo $cpu >"$dir/root/sys/devices/system/cpu/cpu$cpu/topology/physical_package_id"
    done
    echo 0-1 >"$dir/root/sys/devices/system/cpu/online"
    start
    passes memory
    same "$(of memory '.trials[0].cpu')" 1
}

@test "energy fails if the agent misses one of Intel's dies" {
    fake_energy GenuineIntel 1e-3 intel-rapl:0=package-0-die-0 intel-rapl:1=package-0-die-1
    fails_at 0.5 energy
}

# bats test_tags=slow
@test "energy is skipped if powercap is absent, stands still or is for root alone" {
    fake_energy GenuineIntel 1e-3 intel-rapl:0=package-0
    mkdir "$dir/class"
    mounted "$dir/class" /sys/class
    skips energy "modprobe intel_rapl_msr"
    zone=$dir/class/powercap/intel-rapl:0
    mkdir -p "$zone"
    cp "$dir"/root/sys/class/powercap/intel-rapl:0/{name,max_energy_range_uj} "$zone"
    echo 7 >"$zone/energy_uj"
    skips energy "stood still"
    chmod 400 "$zone/energy_uj"
    as_nobody true
    holds "$("${wrapper[@]}" setpriv --reuid=nobody "$dir/cli" verify --json energy)" "run this as root"
}

# bats test_tags=slow
@test "memory is skipped if too little is available, or if other traffic could hide a fault" {
    conf '[dynamic]' cpu-clock '[memory_bytes:derived]' 'cpu-clock 100.0'
    start
    skips memory "other load may have added"
    echo 'MemAvailable: 1048576 kB' >"$dir/meminfo"
    mounted "$dir/meminfo" /proc/meminfo
    skips memory "over half of the 1024 MiB available"
    mkdir "$dir/cgroup"
    touch "$dir/cgroup/cgroup.controllers"
    echo $((700 << 20)) >"$dir/cgroup/memory.max"
    echo $((200 << 20)) >"$dir/cgroup/memory.current"
    mounted "$dir/cgroup" /sys/fs/cgroup
    grep -q '^0::' /proc/self/cgroup || skip "this process is in no cgroup v2"
    skips memory "over half of the 500 MiB available"
}

# bats test_tags=slow
@test "a neighbour's faults make a right counter skip, and cannot make a wrong one pass" {
    conf '[dynamic]' 'page-faults 0'
    wrapper=(chrt --other 0) # Both then share the CPU evenly.
    # shellcheck disable=SC2016 # For Perl.
    "${wrapper[@]}" taskset -c 0 perl -e 'while (1) { $text = "x" x 4e7; undef $text }' "$dir/" 3>&- &
    start
    skips page-faults "other load may have added"
    stop
    start_miscounting 0.5
    verify page-faults
    [[ $(of page-faults .result) == @(failed|skipped) ]] || same "$output" "no pass"
}

@test "a pause is a skip that names its holder, and pauses that come and go are no failure" {
    conf '[dynamic]' page-faults
    start
    wrapper=("$BUILD/perfalloc")
    skips page-faults "perfalloc paused the counters for pid"
    wrapper=()
    (while [ ! -e "$dir/enough" ]; do "$BUILD/perfalloc" sleep 0.05 && sleep 0.1; done) 3>&- &
    verify page-faults
    touch "$dir/enough"
    wait $!
    same "$status $(of page-faults .result)" "0 skipped"
}

@test "each check that lacks its event says what to do" {
    conf '[dynamic]' cs
    start
    gives 0 skipped instructions cycles page-faults cgroup memory energy
    holds "$(of page-faults .reason)" "add software.page-faults to [dynamic]"
    holds "$(of cgroup .reason)" "to [cgroup]"
    holds "$(of memory .reason)" "memory_bytes has no values: "
    holds "$(of energy .reason)" "joules has no values: "
    same "$(of cycles '[.expected, .got, .trials]')" '[null,null,[]]'
}

@test "verify leaves perfevent.active's 0 for the client that it was meant for" {
    conf '[dynamic]' page-faults
    start
    "$BUILD/perfalloc" true
    verify page-faults
    same "$(value perfevent.active)" 0
}

@test "an agent that serves too little to be judged is refused" {
    need_stock
    pmu none 4000
    conf '[perf]' cpu-clock
    start_on_mounted_pmus "$(stock pmdaperfevent)" -U root
    run perfevent verify
    holds "$status $output" "1 pcp perfevent: pmcd is not running this perfevent agent"
}

@test "an unknown check is a wrong call, and a missing agent an error" {
    run perfevent verify speed
    same "$status" 2
    run perfevent verify
    same "$status" 1
    holds "$output" "cannot reach pmcd"
}
