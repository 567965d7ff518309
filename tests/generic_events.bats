#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The kernel's generic cache and branch events, which count different things on different CPUs.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

# Words to put before a command, whose every event then counts page faults.
FAKED=(env "LD_PRELOAD=$TOOLS/fake_pmu.so" FAKE_PMU_LOG=/dev/null)

# start_on VENDOR
start_on() {
    mkdir -p "$dir/root/proc"
    echo "vendor_id : $1" >"$dir/root/proc/cpuinfo"
    start_command "${FAKED[@]}" "$BUILD/pmdaperfevent" --no-bpf --sysroot "$dir/root"
}

level_of() { pminfo -l "perfevent.$1.value" | sed -n 's/.*"cache_level":"\([^"]*\)".*/\1/p' | sort -u; }

arm_pmu() {
    pmu armv8_pmuv3_0 8 "cpus=$(cat /sys/devices/system/cpu/online)" events/cpu_cycles=event=0x11 \
        events/br_mis_pred=event=0x10 events/br_retired=event=0x21 events/br_mis_pred_retired=event=0x22
}

@test "the cache's level is in the label and the help, at each scope" {
    arm_pmu
    conf '[dynamic]' cycles cache-misses cache-references '[formulas]' 'own = cache_misses / cycles'
    for host in GenuineIntel:LLC AuthenticAMD:L2 none:L1D; do
        start_on "${host%:*}"
        for metric in {,host.,package.}{hwcounters.cache_misses,derived.cache_references,formula.{cache_miss_ratio,own}} \
            cgroup.derived.cache_misses; do
            same "$metric $(level_of "$metric")" "$metric ${host#*:}"
            holds "$(pminfo -t "perfevent.$metric.value")" "(cache level ${host#*:})"
        done
        holds "$(pminfo -T perfevent.formula.cache_miss_ratio.value)" "The cache level is ${host#*:} here"
        same "$(level_of hwcounters.cycles)$(level_of formula.ipc)" ""
        stop
    done
}

@test "and in top and job" {
    need_cgroups
    pmu cpu 4
    mkdir "$cgroups/a"
    conf '[cgroup]' "$J/*" cycles cache-misses cache-references
    start_on AuthenticAMD
    in_cgroup a perl -e 1
    same "$(perfevent top --json -s 1 -t 0.1 --by cpu | jq -r .cache_level)" L2
    holds "$(perfevent top -s 1 -t 0.1 --by cpu)" "L2 miss/s"
    same "$(perfevent job --json a | jq -r '.jobs[0].cache_level')" L2
    report=$(perfevent job a)
    holds "$report" "cache_misses, cache level L2"
    holds "$report" "cache_miss_ratio, cache level L2"
}

@test "and in stat" {
    arm_pmu
    case $(sed -n 's/^vendor_id.*: //p' /proc/cpuinfo | head -n 1) in
    GenuineIntel) level=LLC ;;
    AuthenticAMD | HygonGenuine) level=L2 ;;
    *) level=L1D ;;
    esac
    stat=(on_pmus "${FAKED[@]}" "$CLI" stat -e 'cycles,cache-misses,cache-references')
    same "$("${stat[@]}" --json true | jq -r '[.events[], .formulas[] | "\(.cache_level)"] | join(" ")')" \
        "null $level $level null $level"
    holds "$("${stat[@]}" true 2>&1)" "cache_miss_ratio, cache level $level"
}

@test "on Arm, stat sets only retired misses against retired branches" {
    arm_pmu
    stat=(on_pmus "${FAKED[@]}" "$CLI" stat --json)
    same "$("${stat[@]}" true | jq -r '[.events[], .formulas[] | select(.name | test("branch")) | .encoding.config // .name] | join(" ")')" \
        "0x21 0x22 branch_miss_ratio"
    same "$("${stat[@]}" -e branches,branch-misses true | jq -c .formulas)" "[]"
}
