#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# resctrl's monitoring files, on a made-up tree.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

R=perfevent.resctrl

start_without_resctrl() {
    pmu none 4000
    conf '[perf]' cs
    tree=$dir/root/sys/fs/resctrl
    start
}

# put FILE TEXT...
put() {
    mkdir -p "$(dirname "$tree/$1")"
    printf '%s\n' "${@:2}" >"$tree/$1"
}

energy() { put "$1/mon_data/mon_PERF_PKG_$2/core_energy" "$3"; }
joules() { value $R.energy.core_energy "$1"; }

mount_tree() {
    put info/PERF_PKG_MON/mon_features core_energy activity uops_retired
    put info/PERF_PKG_MON/num_rmids 384
    put info/L3_MON/mon_features llc_occupancy mbm_total_bytes mbm_total_bytes_config
    put info/L3_MON/num_rmids 576
    put schemata L3:0=ffff
    energy . 00 54446119.644974
}

@test "each group and domain is served, with its file's type" {
    start_without_resctrl
    mount_tree
    energy . 01 2.500000
    energy mon_groups/job7 01 1.250000
    energy 'my "class"' 00 7.000000
    energy 'my "class"/mon_groups/.a b' 10 3.000000
    put mon_data/mon_PERF_PKG_00/uops_retired 9223372036854775807
    put mon_data/mon_L3_08/llc_occupancy 4096
    put mon_data/mon_L3_08/mon_sub_L3_00/llc_occupancy 1024
    same "$(joules /::0) $(joules /::1) $(joules /mon_groups/job7::1)" "54446119.644974 2.5 1.25"
    same "$(joules '/my\x20\x22class\x22::0') $(joules '/my\x20\x22class\x22/mon_groups/.a\x20b::10')" "7 3"
    same "$(value $R.perf.uops_retired /::0)" 9223372036854775807
    same "$(instances $R.l3.llc_occupancy | cut -d = -f 2-) $(value $R.l3.llc_occupancy /::8)" "/::8 4096"
    holds "$(pminfo -d $R.l3.llc_occupancy)" "instant  Units: byte"
    holds "$(pminfo -dl $R.energy.core_energy)" '"unit":"Joules"'
    same "$(value $R.rmids)/$(value $R.reason)" 384/
    omits Error pminfo -tT $R

    record archive $R
    same "$(logged_values "$dir/archive" $R.energy.core_energy /mon_groups/job7::1)" 1.25
}

@test "the kernel's three words, and a file that mon_features lacks, give no value" {
    start_without_resctrl
    mount_tree
    put mon_data/mon_PERF_PKG_00/c1_res 5
    has_no_value $R.perf.c1_res /::0
    for word in Unavailable Error Unassigned '' -1; do
        energy . 00 "$word"
        put mon_data/mon_L3_00/mbm_total_bytes "$word"
        has_no_value $R.energy.core_energy /::0
        has_no_value $R.l3.mbm_total_bytes /::0
    done
    energy . 00 0.000000
    same "$(joules /::0)" 0
    put mon_data/mon_L3_00/mbm_total_bytes Unassigned
    holds "$(value $R.reason)" "mbm_total_bytes of /::0, and perhaps of others, has no counter assigned"
}

@test "a later mount is picked up, and what is absent has a reason" {
    start_without_resctrl
    holds "$(value $R.reason)" "has no resctrl"
    mkdir -p "$tree"
    holds "$(value $R.reason)" "mount -t resctrl"
    same "$(pmprobe $R.energy.core_energy $R.rmids | xargs)" "$R.energy.core_energy 0 $R.rmids 0"
    mount_tree
    same "$(joules /::0)" 54446119.644974
    put info/PERF_PKG_MON/mon_features uops_retired
    has_no_value $R.energy.core_energy /::0
    holds "$(value $R.reason)" rdt=energy
    lacks "$(value $R.reason)" rdt=perf
}

@test "a counter neither falls with its group's file, nor jumps when the group is made again" {
    start_without_resctrl
    mount_tree
    energy class 00 100.0
    same "$(joules /class::0)" 100
    energy class 00 60.0
    same "$(joules /class::0)" 100
    energy class 00 65.0
    same "$(joules /class::0)" 105
    mv "$tree/class" "$dir/old"
    energy class 00 90000.0
    same "$(joules /class::0)" 105
    rm -r "$tree/class"
    has_no_value $R.energy.core_energy /class::0
}

@test "a client gets no value over the interval in which a group's count fell" {
    start_without_resctrl
    mount_tree
    energy class 00 100.0
    pmval -r -t 0.1 -f 0 -i /class::0 $R.energy.core_energy >"$dir/values" 3>&- &
    wait_until grep -qw 100 "$dir/values"
    energy class 00 60.0
    wait_until grep -q 'No values\|?' "$dir/values"
    energy class 00 65.0
    wait_until grep -qw 105 "$dir/values"
    kill $!
}

@test "nothing looks at resctrl until a client asks for it" {
    pmu none 4000
    conf '[perf]' cs
    start_command strace -o "$dir/trace" -e trace=%file "$BUILD/pmdaperfevent" --sysroot "$dir/root"
    pminfo -f $H perfevent.event >/dev/null
    lacks "$(cat "$dir/trace")" fs/resctrl
    pminfo -f $R >/dev/null
    same "$(grep -c fs/resctrl "$dir/trace")" 1
}
