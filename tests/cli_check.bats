#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# pcp perfevent check.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

# on MACHINE FILTER: the agent's file, checked for a made-up machine.
on() { perfevent check --json --sysroot "$1" 2>/dev/null | jq -rc "$2"; }

# like MACHINE VENDOR PMU...: a copy, with that maker's CPU and those PMUs of libpfm4's.
like() {
    cp -r "$MACHINES/$1" "$dir/like"
    mkdir -p "$dir/like/proc"
    echo "vendor_id : $2" >"$dir/like/proc/cpuinfo"
    printf '%s\n' "${@:3}" perf perf_raw >"$dir/like/libpfm-pmus"
}

agrees_with_the_agent() {
    local file=$dir/perfevent/perfevent.conf
    on_pmus "$CLI" check --json >"$dir/record" || true
    on_pmus "$CLI" check >/dev/null 2>"$dir/said" || true
    diff <(sed -En "s|^($file(:[0-9]+)?): [a-z]+:|\\1:|p" "$dir/said") \
        <(grep -v 'events are open' "$log" | sed -n "s|.*: \\($file:\\)|\\1|p")
    same "$(jq .errors "$dir/record")" "$(value perfevent.config.errors)"
    same "$(jq .descriptors "$dir/record")" "$(value perfevent.active)"
    diff <(jq -r '.events[] | select(.line > 0) | "\(.name) \(.state)"' "$dir/record") \
        <(pminfo -f perfevent.event.state | sed -n '/"perfevent.conf"/d; s/.* or "\(.*\)"\] value "\(.*\)"/\1 \2/p')
    while read -r metric cpus; do
        same "$metric $(instances "$metric" | sed 's/=cpu[0-9]*//g')" "$metric $(eval echo "${cpus/*-*/{${cpus/-/..}\}}")"
    done < <(jq -r '.events[] | select(.cpus != "" and .source == null) | "\(.metric) \(.cpus)"' "$dir/record")
}

@test "check and the agent report the same for each file" {
    pmu cpu 1 events/instructions=event=2 events/level=event=3 events/level.snapshot=1
    pmu uncore_imc_0 1 cpumask=0 events/cas_count_{read,write}=event=4
    pmu lost 4000 events/e=event=1
    printf '%s\r\n' stray '[perf]' 'cs 0' 'cs 9999' 'faults nod' pagefaults '{cpu-clock,lost.e}' '[perf]' \
        '[dynamc]' '[a:derived]' lost.e '||' 'cs 2.0' '[b:derived]' cpu.level '[dynamic]' lost.e cpu.level \
        '[cgroup]' '/none/*' task-clock uncore_imc_0.cas_count_read >"$dir/faulty.conf"
    : >"$dir/empty.conf"
    for file in "$dir"/{faulty,empty}.conf perfevent.conf docs/examples/*.conf tests/fuzz/seeds/config/*; do
        echo "$file"
        cp "$file" "$dir/perfevent/perfevent.conf"
        start_command "${ON_PMUS[@]}" "$pmus" "$AGENT"
        agrees_with_the_agent
        stop
    done
}

@test "an error reads like a compiler's, and sets the exit status" {
    conf '[perf]' cs 'faults nod'
    run perfevent check
    same "$status" 1
    holds "$output" "$dir/perfevent/perfevent.conf:3: error: unknown option 'nod'; an event may be followed by"
    holds "$output" "     3 | faults nod"
    fits "$(perfevent check 2>/dev/null)"
    run perfevent check "$dir/absent"
    same "$status ${output%%;*}" "1 $dir/absent: error: cannot read the file: No such file or directory"
    printf '[perf]\ncs\n' | perfevent check --strict /dev/stdin
}

@test "only --strict fails on an unavailable event, or on none" {
    for line in pagefaults ''; do
        conf '[perf]' "$line"
        perfevent check
        run perfevent check --strict
        same "$status" 1
    done
}

@test "it shows the section, the names, the CPUs, the encodings and the descriptors" {
    conf '[skx]' cs '[perf]' 'cpu/event=0xc0,name=retired/u node' '[dynamic]' 'uncore_imc_*.cas_count_read' \
        '[bytes:derived]' 'uncore_imc_*.cas_count_read 64.0'
    like xeon GenuineIntel
    output=$(perfevent check --sysroot "$dir/like" | xargs)
    holds "$output" "Section line 3, the first to name a PMU of this machine (perf)"
    holds "$output" "perfevent.hwcounters.retired.value CPU 0,2,4,6 type=4 config=0xc0 exclude=kernel,hv,guest"
    holds "$output" "perfevent.derived.bytes.value CPU 0,4 uncore_imc_0.cas_count_read x 64 + uncore_imc_1"
    holds "$output" "Descriptors 8,"
}

@test "libpfm4 answers for the described machine" {
    [ "$(uname -m)" = x86_64 ] || skip "libpfm4 has Intel's tables only on x86"
    conf '[amd64_fam19h_zen3]' cs '[skx]' BR_MISP_RETIRED:ALL_BRANCHES RETIRED_SSE_AVX_FLOPS:ANY snb::UOPS_ISSUED:ANY
    like xeon GenuineIntel skx
    same "$(on "$dir/like" '[.section.pmu, .events[:3][].state]')" '["skx","counting","unavailable","unavailable"]'
    holds "$(on "$dir/like" '.events[0].encoding.config')" c5
    holds "$(perfevent list --sysroot "$dir/like" BR_MISP_RETIRED:ALL)" "ispredicted"
}

@test "it estimates multiplexing from the kind of CPU, and counts the watchdog" {
    verdict() {
        conf '[perf]' instructions cycles "$(seq -f 'r%g' 111 $((110 + $1)))"
        on "$dir/like" '.counters[0].multiplexed'
    }
    like xeon GenuineIntel
    same "$(verdict 3) $(verdict 4) $(verdict 7) $(verdict 8)" "no maybe maybe yes"
    echo 'vendor_id : AuthenticAMD' >"$dir/like/proc/cpuinfo"
    same "$(verdict 3) $(verdict 4)" "no yes"
    holds "$(perfevent check --sysroot "$dir/like" | xargs)" "yes: 6 events and the NMI watchdog share"
    echo 0 >"$dir/like/proc/sys/kernel/nmi_watchdog"
    same "$(verdict 4)" no
}

@test "the duty and the verdict on multiplexing are one answer, where FLOPS take two counters" {
    like zen AuthenticAMD
    answer() {
        conf '[dynamic]' "$@" cpu/event=3,umask=0xff/ '[formulas]' 'f = cpu@event=3,umask=0xff@ / duration_time'
        on "$dir/like" '[.groups[].duty, .counters[].multiplexed]'
    }
    same "$(answer r01 r02 r04)" '[1,"no"]'
    same "$(answer r01 r02 r04 r05)" '[0.8,"yes"]'
    holds "$(perfevent check --sysroot "$dir/like" | xargs)" "80.0% cpu_event_3_umask_0xff_ Multiplexed yes: 5 events"
}

@test "an alias takes no second counter" {
    like zen AuthenticAMD
    conf '[dynamic]' 'r01 alias=a' 'r02 alias=b' 'r04 alias=c'
    same "$(on "$dir/like" '.counters[0] | [.events, .multiplexed]')" '[3,"no"]'
}

@test "a line without a valid name is an error, and has no metric" {
    conf '[formulas]' '= faults / 2' '[dynamic]' 'faults name=a..b' cs
    run perfevent check
    holds "$status $output" "1 $dir/perfevent/perfevent.conf:2: error: the formula has no name"
    same "$(grep -o '^perfevent\.[^ ]*' <<<"$output")" perfevent.hwcounters.cs.value
}

@test "a captured description gives the same answers as the machine" {
    pmu made 1 cpumask=0 events/e=event=2 events/e.unit=faults
    conf '[perf]' 'cs node' sched:sched_switch '[dynamic]' made.e made.f '[cgroup]' '/*' cpu-clock
    mkdir -p "$dir/home/.pcp/bin"
    cp "$CLI" "$dir/home/.pcp/bin"
    HOME=$dir/home on_pmus "${WITH_TRACEFS[@]}" share/perfevent-capture "$dir/captured"
    same "$(on "$dir/captured" 'del(.opened, .sysroot)')" "$(on_pmus "${WITH_TRACEFS[@]}" "$CLI" check --json | jq -c 'del(.opened, .sysroot)')"
    run share/perfevent-capture "$dir/captured"
    same "$status" 1
}

@test "it switches no counter on, and leaves a running agent and its files alone" {
    conf '[perf]' cs
    start
    before=$(cat "$dir/config/pmda/perfevent.ids" "$log")
    printf '[perf]\n{faults,cpu-clock}\n' >"$dir/new.conf"
    strace -o "$dir/calls" -e trace=perf_event_open,ioctl,openat "$BUILD/pcp-perfevent" check "$dir/new.conf"
    holds "$(cat "$dir/calls")" perf_event_open
    same "$(grep -E 'IOC_ENABLE|perflock|O_WRONLY|O_RDWR' "$dir/calls")" ""
    same "$(cat "$dir/config/pmda/perfevent.ids" "$log")" "$before"
    same "$(value perfevent.perfalloc.pauses)" 0
}

@test "it knows what the saved ids forbid" {
    pmu p 1 events/e=event=2
    conf '[dynamic]' p.e
    start
    echo 1 >"$pmus/p/events/e.snapshot"
    holds "$(on_pmus "$CLI" check 2>&1)" "archives know this name as a counter"
}

@test "an unprivileged user gets the plan, and the setting that blocks the rest" {
    need_paranoid_2
    conf '[perf]' cs
    run as_nobody "$dir/cli" check --strict
    same "$status" 0
    holds "$output" "kernel.perf_event_paranoid is 2"
    holds "$output" perfevent.hwcounters.cs.value
}

@test "it waits for a file that comes through a pipe" {
    holds "$(perfevent check --strict <(sleep 0.3 && printf '[perf]\ncs\n'))" perfevent.hwcounters.cs.value
    mkfifo "$dir/fifo"
    (sleep 0.3 && printf '[perf]\nfaults\n' >"$dir/fifo") 3>&- &
    holds "$(perfevent check --strict "$dir/fifo")" perfevent.hwcounters.faults.value
}

@test "an event of another CPU gets no suggestion that counts something else" {
    conf '[dynamic]' UNHALTED_REFERENCE_CYCLES L2-dcache-loads instrucions
    like zen AuthenticAMD amd64_fam19h_zen3
    same "$(on "$dir/like" '[.events[:3][].reason | capture("spelling is (?<s>[a-zA-Z_]+)").s] | join(" ") | ascii_downcase')" instructions
}

@test "the section for any Intel CPU can be checked from any x86 host" {
    [ "$(uname -m)" = x86_64 ] || skip "libpfm4 has Intel's tables only on x86"
    conf '[ix86arch]' UNHALTED_CORE_CYCLES INSTRUCTION_RETIRED:u ix86arch::LLC_MISSES UOPS_ISSUED:ANY
    like xeon GenuineIntel ix86arch
    same "$(on "$dir/like" '[.events[:4][] | .encoding.config]')" '["0x3c","0xc0","0x412e",null]'
}

@test "it counts the counters that jobs take where there is no BPF" {
    conf '[perf]' r101 r102 r104 '[cgroup]' '/job*' max=10 r101 r102 r104
    like xeon AuthenticAMD
    mkdir -p "$dir/like/sys/fs/cgroup"
    touch "$dir/like/sys/fs/cgroup/cgroup.controllers"
    same "$(on "$dir/like" '[.job_descriptors == .descriptors, (.counters[0] | .multiplexed, .multiplexed_without_bpf)]')" \
        '[true,"no","no"]'
    same "$(on "$dir/like" .crowded_without_bpf)" '[{"name":"r104","levels":0}]'
    holds "$(perfevent check --sysroot "$dir/like" | tr -s ' \n' ' ')" "no counter is left for jobs' r104 Result"

    conf '[perf]' r101 r102 '[cgroup]' '/job*' '/job*/step*' r101 r102 cs
    same "$(on "$dir/like" .crowded_without_bpf)" '[{"name":"r102","levels":1}]'
    holds "$(perfevent check --sysroot "$dir/like" | tr -s ' \n' ' ')" "followed cgroups may lack r102 Result"
}

# Makes $dir/intel and $dir/amd.
two_machines() {
    like xeon GenuineIntel ix86arch skx
    mv "$dir/like" "$dir/intel"
    like zen AuthenticAMD amd64_fam19h_zen3
    mv "$dir/like" "$dir/amd"
}

# gate OPTION...: the exit status.
gate() { perfevent check "$@" >/dev/null 2>&1 && echo 0 || echo $?; }

@test "a roll-out gate catches a wrong event, header or path" {
    [ "$(uname -m)" = x86_64 ] || skip "libpfm4 has AMD's PMUs only on x86"
    for lines in instrucions '[dynamc]' '[amd64_fam19h_zen44]' $'[cgroup]\n/sys/fs/cgroup/cpuacct/slurm/uid_*/job_*\ncs'; do
        conf '[perf]' cs "$lines"
        same "$lines $(gate) $(gate --fail-on error) $(gate --fail-on warning)" "$lines 0 0 1"
    done
    conf '[arm_n1]' cs '[power9]' cs '[skx not_yet_made]' cs '[perf]' cs
    same "$(gate --fail-on warning) $(gate --fail-on warnings)" "0 2"
}

@test "an optional line fails nothing on one machine, and is an error if none of several counts it" {
    two_machines
    both=(--sysroot "$dir/intel" --sysroot "$dir/amd")
    conf '[dynamic]' cs 'uncore_imc_*.cas_count_read optional' '{faults,uncore_imc_0.cas_count_write} optional' \
        'nosuch if=icelakex' '[bytes:derived]' 'uncore_imc_*.cas_count_read 64.0 optional' \
        '[formulas]' 'reads = uncore_imc_0.cas_count_read / duration_time optional'
    same "$(gate --fail-on warning --sysroot "$dir/amd") $(gate --fail-on warning "${both[@]}")" "0 0"
    same "$(on "$dir/amd" '[.events[] | select(.state != "counting") | .optional] | unique')" '[true]'

    printf '%s\n' '[dynamic]' 'instrucions optional' uncore_imc_1.cas_count_write >>"$dir/perfevent/perfevent.conf"
    run perfevent check "${both[@]}"
    same "$status $(grep -c ': error:' <<<"$output")" "1 1"
    holds "$output" "perfevent.conf:11: error: none of the machines can count this line; on $dir/intel, "
    holds "$output" "perfevent.conf:12: unavailable: on $dir/amd, uncore_imc_1.cas_count_write"
    same "$(perfevent check --json --strict "${both[@]}" | jq -c '[.passed, .machines[].passed, .messages[].line]')" \
        '[false,true,false,11]'
    same "$(gate "${both[@]}" --sysroot "$dir/absent")" 2
}

@test "several machines get a row each" {
    two_machines
    conf '[dynamic]' r111 r112 r113 r114 r115 r116 'uncore_imc_0.cas_count_read'
    same "$(cd "$dir" && perfevent check --sysroot intel --sysroot amd 2>/dev/null | xargs)" \
        "Machine Counting Unavailable Warnings Multiplexed Free Result intel 7 0 0 maybe 0 passed amd 6 1 0 yes 0 passed All passed"
}

@test "the shipped file passes the strictest check on Intel, on AMD without amd_umc, and on Arm" {
    two_machines
    like neoverse ARM arm_n1
    same "$(gate --fail-on warning --sysroot "$dir/intel" --sysroot "$dir/amd" --sysroot "$dir/like" perfevent.conf)" 0
}

@test "the shipped file leaves two counters free on every made-up machine, with the watchdog or without" {
    for machine in tests/machines/*.txt tests/vendor/*.txt; do
        rm -rf "$dir/like"
        tests/lib/unpack-machine.sh "$machine" "$dir/like"
        mkdir -p "$dir/like/proc/sys/kernel"
        [[ $machine != */power.txt ]] || echo 'revision : 2.0 (pvr 0080 0200)' >"$dir/like/proc/cpuinfo"
        for watchdog in 0 1; do
            echo $watchdog >"$dir/like/proc/sys/kernel/nmi_watchdog"
            same "$machine $(perfevent check --json --sysroot "$dir/like" perfevent.conf 2>/dev/null |
                jq -c '[.free_counters >= 2, .counters[0].multiplexed, .errors]')" "$machine [true,\"no\",0]"
        done
    done
}

@test "it says how many counters are free, also beside a job without BPF, and warns at none" {
    like xeon AuthenticAMD
    conf '[dynamic]' r101 r102 'r104 5' '[cgroup]' '/job*' r101
    same "$(on "$dir/like" '[.free_counters, .free_counters_without_bpf]')" '[2,1]'
    holds "$(perfevent check --sysroot "$dir/like" | tr -s ' \n' ' ')" \
        "Free at least 2 general counters, for profilers without BPF, 1 while"
    conf '[dynamic]' r101 r102 r104 r105 r106
    holds "$(perfevent check --sysroot "$dir/like")" "warning: no general counter"
    rm -r "$dir/like/sys/bus/event_source/devices/cpu"
    same "$(on "$dir/like" .free_counters)" null
}
