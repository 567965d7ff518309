#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# RAPL through pmcd, on made-up registers and powercap files.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

@test "the total stays right across wraps with no client fetching" {
    make_xeon
    put_msr 0x606 0xa1803 # In units of 2^-24 J, it wraps at 256 J, so the agent must look often.
    put_msr 0x611 0x1
    conf '[perf]' 'RAPL:PACKAGE_ENERGY 0'
    start
    reads() { sed -n 's/^syscr: //p' "/proc/$(agent_pid)/io"; }
    has_read_twice_since() { [ "$(reads)" -ge $(($1 + 2)) ]; }
    for value in 0xc0000001 0x80000001 0x40000001 0x1; do
        put_msr 0x611 $value
        wait_until has_read_twice_since "$(reads)"
    done
    same "$(value $H.RAPL_PACKAGE_ENERGY.value cpu0)" $((3 * 256000))
}

@test "powercap serves without the MSRs, and is not paused" {
    make_xeon
    zone=$dir/root/sys/class/powercap/intel-rapl:0
    mkdir -p "$zone"
    echo package-0 >"$zone/name"
    echo 262143328850 >"$zone/max_energy_range_uj"
    echo 2000000 >"$zone/energy_uj"
    conf '[perf]' 'RAPL:PACKAGE_ENERGY 0' '[joules:derived]' 'RAPL:PACKAGE_ENERGY 1e-3'
    start
    echo 5000000 >"$zone/energy_uj"
    "$BUILD/perfalloc" --strict pminfo -f $H.RAPL_PACKAGE_ENERGY.value perfevent.event.state >"$dir/out"
    holds "$(cat "$dir/out")" '"cpu0"] value 3000'
    holds "$(cat "$dir/out")" '"RAPL_PACKAGE_ENERGY"] value "counting"'
    same "$(value perfevent.derived.joules.value cpu0)" 3
    holds "$(pminfo -l $H.RAPL_PACKAGE_ENERGY.value)" '"unit":"mJ"'
    rm "$zone/energy_uj"
    has_no_value $H.RAPL_PACKAGE_ENERGY.value cpu0
    holds "$(reason RAPL_PACKAGE_ENERGY)" "cannot read the meter"
}

@test "a power limit is instant" {
    make_xeon
    put_msr 0x606 0xa0e03
    put_msr 0x614 0x4b0
    conf '[perf]' 'RAPL:THERMAL_SPEC 0'
    start
    same "$(value $H.RAPL_THERMAL_SPEC.value cpu0)" 150000
    holds "$(pminfo -d $H.RAPL_THERMAL_SPEC.value)" "Semantics: instant"
}

@test "without root the reason says so" {
    make_xeon
    put_msr 0x606 0xa0e03
    put_msr 0x611 0x1
    chmod 600 "$msr"
    conf '[perf]' 'RAPL:PACKAGE_ENERGY 0'
    start_command "$BUILD/pmdaperfevent" --sysroot "$dir/root" -U nobody
    holds "$(reason RAPL_PACKAGE_ENERGY)" "run the agent without -U"
}
