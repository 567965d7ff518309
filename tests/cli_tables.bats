#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# pcp perfevent tables, on a few made-up events. vendor/perf.bats has the real tables.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

machine() {
    root=$dir/root
    tests/lib/unpack-machine.sh "tests/vendor/$1.txt" "$root"
    echo none >"$root/libpfm-pmus"
}

# in_folder PATH TEXT...: a file of the made-up pmu-events/arch.
in_folder() {
    mkdir -p "$(dirname "$dir/arch/$1")"
    printf '%s\n' "${@:2}" >"$dir/arch/$1"
}

# perf_that_lists TEXT
perf_that_lists() {
    printf '%s\n' "$1" >"$dir/list"
    # shellcheck disable=SC2016 # For the script.
    printf '#!/bin/sh\n[ "$1" = list ] && cat %s || echo perf version 9.9\n' "$dir/list" >"$dir/perf"
    chmod +x "$dir/perf"
}

listed() { printf '{"Unit": "%s", "Topic": "t", "EventName": "%s", "Encoding": "%s"}' "$@"; }
import() { perfevent tables --sysroot "$root" --from "$@"; }

# encodings EVENT...: "TYPE:CONFIG:CONFIG1" for each of their PMUs.
encodings() {
    printf '%s\n' '[dynamic]' "$@" | perfevent check --json --sysroot "$root" /dev/stdin |
        jq -r '.events[] | select(.line > 0) | .reason // (.encoding | "\(.type):\(.config):\(.config1)")' | xargs
}

xeon_folder() {
    machine sapphirerapids
    in_folder x86/mapfile.csv Family-model,Version,Filename,EventType '# A comment' \
        'GenuineIntel-6-8,v1,other,core' 'GenuineIntel-6-(8F|CF),v1,ours,core' 'GenuineIntel-6-8F,v1,other,core'
    in_folder x86/other/a.json '[{"EventName": "FOREIGN.EVENT"}]'
    in_folder x86/ours/metricgroups.json '{"Memory": "A group"}'
    in_folder x86/ours/a.json '[
        {"EventName": "PLAIN.EVENT", "EventCode": "0x11, 0x12", "UMask": "0x2", "CounterMask": "10", "Invert": "1",
         "EdgeDetect": "0", "SampleAfterValue": "100003", "BriefDescription": "Counts\twalruses"},
        {"EventName": "FAR.EVENT", "EventCode": "0x2A", "MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x73C000001"},
        {"EventName": "ODD.EVENT", "EventCode": "1", "MSRIndex": "0x3e0", "MSRValue": "1"},
        {"EventName": "INST_RETIRED.ANY", "UMask": "0x1"},
        {"EventName": "BOX.EVENT", "Unit": "CHA", "EventCode": "0x35", "UMask": "0xc817fe01"},
        {"EventName": "WIDE.EVENT", "Unit": "PCU", "EventCode": "0x1", "ExtSel": "1"},
        {"EventName": "LOST.EVENT", "Unit": "QPI LL", "EventCode": "0x1"},
        {"MetricName": "a_share", "MetricExpr": "PLAIN.EVENT / FAR.EVENT", "MetricGroup": "Memory", "ScaleUnit": "100%",
         "BriefDescription": "Share of narwhals"}]'
}

@test "the kernel's files give each field its term, and the report says what was left" {
    xeon_folder
    output=$(import "$dir/arch")
    fits "${output//$dir/}"
    holds "$(xargs <<<"$output")" "Took 6 events and 1 metrics for GenuineIntel-6-8F-8"
    holds "$(xargs <<<"$output")" "absent now: uncore_qpi 1 events need another kernel: wide.event"
    holds "$(xargs <<<"$output")" "Left odd.event: it needs the register 0x3e0"
    same "$(encodings plain.event FAR.EVENT inst_retired.any box.event)" \
        "100:0xa800211:0x0 100:0x2a:0x73c000001 100:0xc0:0x0 110:0xc817fe00000135:0x0 111:0xc817fe00000135:0x0 112:0xc817fe00000135:0x0"
    holds "$(encodings foreign.event)" "no such event"
    same "$(import "$dir/arch/x86" --json | jq -c '[.events, .usable_events, .absent_pmus, (.left | length)]')" '[6,4,["uncore_qpi"],1]'
}

@test "Arm's files give shared events, and a device's only for its own version" {
    machine neoverse-v2
    pmu hisi_sccl1_ddrc2 120 cpumask=0 identifier=0x30
    in_folder arm64/mapfile.csv 0x00000000410fd4f2,v1,arm/later,core 0x00000000410fd4f0,v1,arm/ours,core
    in_folder arm64/common.json '[{"EventName": "SHARED_EVENT", "EventCode": "0x4005", "BriefDescription": "d"}]'
    in_folder arm64/arm/ours/a.json '[{"ArchStdEvent": "shared_event"}, {"ArchStdEvent": "UNDEFINED"}]'
    in_folder arm64/maker/chip/sys/a.json '[
        {"EventName": "for_this", "ConfigCode": "0x83", "Unit": "hisi_sccl,ddrc", "Compat": "0x3."},
        {"EventName": "for_another", "ConfigCode": "0x84", "Unit": "hisi_sccl,ddrc", "Compat": "0x3"}]'
    same "$(import "$dir/arch" --json | jq -c '[.events, .left]')" '[2,["undefined: no shared file defines it"]]'
    same "$(encodings shared_event for_this)" "100:0x4005:0x0 120:0x83:0x0"
}

@test "POWER's and s390's files are found by their CPUs' ids" {
    machine zen4
    printf 'cpu : POWER10\nrevision : 2.0 (pvr 0080 0200)\n' >"$root/proc/cpuinfo"
    in_folder powerpc/mapfile.csv '0x0080[[:xdigit:]]{4},1,power10,core'
    in_folder powerpc/power10/a.json '[{"EventName": "PM_ONE", "EventCode": "0xF4"}]'
    import "$dir/arch"
    same "$(encodings pm_one)" 100:0xf4:0x0

    echo 'vendor_id : IBM/S390' >"$root/proc/cpuinfo"
    printf 'Manufacturer: IBM\nType: 3931\nModel: 704 A01\n' >"$root/proc/sysinfo"
    holds "$(encodings pm_one)" "it is for the CPU 0x0080, and this one is IBM,3931"
    pmu cpum_cf 121
    in_folder s390/mapfile.csv Family-model,Version,Filename,EventType '^IBM.393[12].*$,3,cf_z16,core'
    in_folder s390/cf_z16/a.json '[{"EventName": "DCW_REQ", "EventCode": "145", "Unit": "CPU-M-CF"}]'
    import "$dir/arch"
    same "$(encodings dcw_req)" 121:0x91:0x0
}

@test "perf's list gives the vendor's events, and not the kernel's or perf's own" {
    machine zen4
    perf_that_lists "[$(listed cpu one.event cpu/event=0x1a0,period=100,umask=1/),
        $(listed amd_umc_0 amd_umc_0/umc.event/ amd_umc_0/event=5,rdwrmask=2/), $(listed tool duration_time tool/config=1/),"'
        {"Unit": "msr", "EventName": "msr/tsc/", "Encoding": "msr/event=0/"},
        {"MetricName": "m", "MetricGroup": "A", "MetricExpr": "one.event"},
        {"MetricName": "m", "MetricGroup": "B", "MetricExpr": "one.event"}]'
    same "$(import "$dir/perf" --json | jq -c '[.source, .events, .metrics]')" '["perf version 9.9",2,1]'
    same "$(encodings one.event umc.event)" "100:0x1000001a0:0x0 112:0x205:0x0 113:0x205:0x0"
    same "$(perfevent list --json --sysroot "$root" one.ev | jq -c '[.formulas[].groups]')" '[["A","B"]]'
}

@test "a source that would count the wrong thing is refused with the remedy, and the old file stays" {
    xeon_folder
    import "$dir/arch"
    cp "$root/perfevent.tables" "$dir/before"
    refuses() {
        run import "$1"
        holds "$status $output" "1 pcp perfevent: "
        holds "$output" "$2"
        holds "$output" "${3:-tools/perf/pmu-events/arch}"
        cmp "$root/perfevent.tables" "$dir/before"
    }
    perf_that_lists "[$(listed cpu far.event cpu/event=0x2a,offcore_rsp=0x3c000001/)]"
    refuses "$dir/perf" "perf version 9.9 cuts events' values to 32 bits"
    perf_that_lists $'[{"EventName": "raw\x01"}]'
    refuses "$dir/perf" "is not valid JSON"
    perf_that_lists '[]'
    refuses "$dir/perf" "has no events for GenuineIntel-6-8F-8"
    refuses /bin/false "fails on 'list -j'"
    refuses "$dir/absent" "cannot run $dir/absent"
    refuses "$dir/perfevent" "cannot read $dir/perfevent/mapfile.csv"
    echo '[{"EventName":' >"$dir/arch/x86/ours/b.json"
    refuses "$dir/arch" "ours/b.json:2: " "copy the folder again"

    machine zen4
    perf_that_lists "[$(listed cpu de_dis_uop_queue_empty_di0 cpu/event=0xa9/)]"
    refuses "$dir/perf" "is older than this CPU, and gives it the events of Zen 3"
    sed -i 's/model : 17/model : 1/' "$root/proc/cpuinfo"
    import "$dir/perf"
}

@test "list searches names, descriptions and formulas, and check shows groups and duty" {
    xeon_folder
    import "$dir/arch"
    found() { perfevent list --json --sysroot "$root" "$1" | jq -r '.events[].event, .formulas[].formula' | xargs; }
    same "$(found WALRUS), $(found narwhal), $(found far.ev), $(found wide.ev)" "plain.event, a_share, far.event a_share, "
    same "$(found topdown_corrected)" "frontend_bound backend_bound bad_speculation retiring"
    fits "$(perfevent list --sysroot "$root" 'e*t')"

    conf '[formulas]' Memory "$(for i in 1 2 3; do echo "f$i = cpu@event=$i@ / cpu@event=0x1$i@"; done)"
    holds "$(perfevent check --sysroot "$root" | xargs)" "duty to expect: 50.0% plain.event far.event 50.0% cpu_event_1_ cpu_event_0x11_"
    same "$(perfevent check --json --sysroot "$root" | jq -c '.groups[0], (.events[] | select(.name == "formula.a_share") | [.state, .scopes, .duty, .split])')" \
        '{"events":["plain.event","far.event"],"duty":0.5}
["counting",["cpu","package","host"],0.5,false]'
}

# tables_for_the_workload FILE: its calls have a name and a metric, on this host's own CPU.
tables_for_the_workload() {
    pmu_for_workload
    mkdir -p "$dir/root/proc"
    printf 'vendor_id : Maker\ncpu family : 1\n' >"$dir/root/proc/cpuinfo"
    in_folder x86/mapfile.csv 'Maker-.*,1,m,core'
    in_folder x86/m/a.json '[{"EventName": "WORK.CALLS", "Unit": "calls", "EventCode": "'"$(cut -d = -f 2 "$pmus/calls/events/made")"'"},
        {"MetricName": "kilocalls", "MetricExpr": "WORK.CALLS / 1e5", "MetricGroup": "Work", "ScaleUnit": "100k\"c"}]'
    perfevent tables --sysroot "$dir/root" --from "$dir/arch" -o "$1" 2>/dev/null
}

@test "the agent counts the tables' names, and a damaged file costs only those" {
    tables=$dir/config/pmda/perfevent.tables
    tables_for_the_workload "$tables"
    conf '[dynamic]' work.calls cs '[formulas]' work
    start
    workload 0 4500
    same "$(value $H.work.calls.value cpu0) $(value perfevent.host.formula.kilocalls.value)" "4500 4.5"
    holds "$(pminfo -l perfevent.host.formula.kilocalls.value)" '"unit":"k\"c"'

    sed -i s/1e5/1e6/ "$tables"
    reload
    same "$(state work.calls) $(state formula.work) $(state cs) $(value perfevent.config.errors)" "unavailable unavailable counting 0"
    holds "$(reason work.calls)" "the tables in $tables are not used: it is damaged"
    holds "$(reason formula.work)" "it is damaged"
}

@test "a file with no vendor's name does not open the tables" {
    need strace
    tables_for_the_workload "$dir/root/perfevent.tables"
    opens() {
        conf '[dynamic]' "$@"
        strace -e trace=openat "$BUILD/pcp-perfevent" check --sysroot "$dir/root" 2>&1 | grep -c 'openat.*perfevent.tables' || true
    }
    same "$(opens cs calls.made 'ca*.made' calls/event=1/) $(opens work.calls nonesuch)" "0 1"
}

@test "perfevent-capture takes along the tables that the agent's file names" {
    tables_for_the_workload "$dir/own.tables"
    conf '[options]' "tables=$dir/own.tables"
    mkdir "$dir/bin"
    # shellcheck disable=SC2016 # For the script.
    printf '#!/bin/sh\nshift\nexec %s "$@"\n' "$CLI" >"$dir/bin/pcp"
    chmod +x "$dir/bin/pcp"
    PATH=$dir/bin:$PATH share/perfevent-capture "$dir/captured"
    cmp "$dir/own.tables" "$dir/captured/perfevent.tables"
}
