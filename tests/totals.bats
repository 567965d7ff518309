#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The packages' and the host's totals, and gaps, through pmcd on the real kernel's counters.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

HOST=perfevent.host
PACKAGE=perfevent.package

# Two real CPUs, each posing as a package.
make_two_packages() {
    local home=$dir/root/sys/devices/system/cpu cpu
    need_two_cpus
    rm "$dir/root/sys/devices"
    for cpu in 0 1; do
        mkdir -p "$home/cpu$cpu/topology"
        echo $cpu >"$home/cpu$cpu/topology/physical_package_id"
    done
    echo 0-1 >"$home/online"
}

@test "each package and the host add up their CPUs exactly" {
    pmu_for_workload
    make_two_packages
    conf '[dynamic]' calls.made '[double:derived]' 'calls.made 2.0'
    start
    workload 0 1000
    workload 1 234
    same "$(instances $PACKAGE.hwcounters.calls.made.value)" "0=package0 1=package1"
    same "$(value $PACKAGE.hwcounters.calls.made.value package1)" 234
    same "$(value $PACKAGE.derived.double.value package0)" 2000
    same "$(value $HOST.hwcounters.calls.made.value) $(value $HOST.derived.double.value)" "1234 2468"
    holds "$(pminfo -l $PACKAGE.derived.double.value)" '"package":1'
    holds "$(pminfo -d $HOST.hwcounters.calls.made.value)" "Semantics: counter"
}

@test "an event on only some CPUs has no total where it misses one, and the help says why" {
    pmu_for_workload
    make_two_packages
    conf '[dynamic]' 'calls.made 1'
    start
    workload 1 7
    same "$(instances $PACKAGE.hwcounters.calls.made.value)" 1=package1
    has_no_value $HOST.hwcounters.calls.made.value
    holds "$(pminfo -T $HOST.hwcounters.calls.made.value)" "It has no values: calls.made does not cover CPU 0"
}

@test "skip_cpus is left out on purpose, and the help names those CPUs" {
    pmu_for_workload
    make_two_packages
    conf '[dynamic]' calls.made '[options]' skip_cpus=1
    start
    workload 0 5
    workload 1 7
    same "$(value $HOST.hwcounters.calls.made.value)" 5
    holds "$(pminfo -T $HOST.hwcounters.calls.made.value)" "leaves out CPU 1, by skip_cpus"
}

@test "an alias serves one counter under two names" {
    pmu_for_workload
    conf '[dynamic]' 'calls.made alias=CALLS'
    start
    workload 0 42
    same "$(value $H.CALLS.value cpu0) $(value $H.calls.made.value cpu0) $(value $HOST.hwcounters.CALLS.value)" "42 42 42"
    same "$(value perfevent.active) $(state CALLS)" "$N_CPUS counting"
}

@test "a meter that every CPU shows is in the totals and in status once" {
    need_two_cpus
    make_xeon
    zone=$dir/root/sys/class/powercap/intel-rapl:0
    mkdir -p "$zone"
    echo package-0 >"$zone/name"
    echo 262143328850 >"$zone/max_energy_range_uj"
    echo 1000000 >"$zone/energy_uj"
    conf '[perf]' RAPL:PACKAGE_ENERGY
    start
    echo 4000000 >"$zone/energy_uj"
    same "$(value $H.RAPL_PACKAGE_ENERGY.value cpu1) $(value $HOST.hwcounters.RAPL_PACKAGE_ENERGY.value)" "3000 3000"
    holds "$(pminfo -l $H.RAPL_PACKAGE_ENERGY.value)" '"shared":true'

    # A clock stands in for a meter: it gives 1e9 a second on each CPU.
    pmu power 1 cpumask=0-1 events/energy-pkg=event=0x00
    conf '[dynamic]' 'power.energy-pkg 0-1' 'cpu-clock 0'
    reload
    near "$(perfevent status --json | jq '.events | map({(.name): .rate}) | add | .["power.energy_pkg"] / .cpu_clock')" 1 10
}

@test "energy from the power PMU goes on through a pause" {
    pmu power 1 cpumask=0 events/energy-pkg=event=0x00
    conf '[dynamic]' power.energy-pkg cpu-clock
    start
    growth() { pmval -r -s 2 -t 0.2 "$1" | tail -n 2 | xargs | awk '{ print $2 - $1 }'; }
    export -f growth
    "$BUILD/perfalloc" --strict bash -c "growth $HOST.hwcounters.power.energy_pkg.value
        growth $HOST.hwcounters.cpu_clock.value; pminfo -f perfevent.event.state" >"$dir/out"
    [ "$(sed -n 1p "$dir/out")" -gt 0 ]
    same "$(sed -n 2p "$dir/out")" 0
    holds "$(cat "$dir/out")" '"power.energy_pkg"] value "counting"'
}

@test "a meter that is reset leaves a gap: a missing sample, a reason and a log line" {
    make_xeon
    put_msr 0x606 0xa0e03
    put_msr 0x611 0x4000000
    conf '[perf]' 'RAPL:PACKAGE_ENERGY package'
    start
    pmval -r -t 0.1 $HOST.derived.joules.value >"$dir/out" &
    has_lines() { [ "$(grep -c "$1" "$dir/out")" -ge "$2" ]; }
    wait_until has_lines '^ *0\.0' 2
    put_msr 0x611 0x1
    wait_until has_lines 'No values' 1
    wait_until has_lines '^ *0\.0' $(($(grep -c '^ *0\.0' "$dir/out") + 2))
    kill $!
    same "$(grep -c 'No values' "$dir/out")" 1
    same "$(value $HOST.derived.joules.value) $(state RAPL_PACKAGE_ENERGY)" "0 counting"
    holds "$(reason RAPL_PACKAGE_ENERGY)" "its count has a gap: the kernel's count fell"
    [ "$(value perfevent.event.lost RAPL_PACKAGE_ENERGY)" -gt 0 ]
    holds "$(cat "$log")" "RAPL_PACKAGE_ENERGY: its count has a gap of"
}
