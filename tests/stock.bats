#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Ours beside PCP's own agent, on the same files. A preloaded library stands in for the hardware.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

# observe AGENT OUTPUT [OPTION...]
observe() {
    local out=$dir/$2
    start_on_mounted_pmus env LD_PRELOAD="$TOOLS/fake_pmu.so" FAKE_PMU_LOG="$out.attrs" "$1" -U root "${@:3}"
    {
        pminfo -d perfevent.{version,active,hwcounters,derived} |
            awk -v RS= '{ sub(/InDom: 127\.[0-9]+ 0x[0-9a-f]+/, "per CPU"); gsub(/\n/, ""); print }'
        pminfo -f perfevent.{hwcounters,derived} |
            awk '/^perfevent/ { name = $1 } /^    inst/ { print name, $4 }'
        pmprobe -v perfevent.active perfevent.derived.active
        # The structure's size depends on the headers that each was built with.
        sed -E 's/(group=-1) ..(.{8}) /\1 \2 /; s/( 0)+$//' "$out.attrs"
    } | grep -vE '^perfevent.derived.(instructions|cycles|(cache|branch)[a-z_]*|flops|memory_bytes|joules)\.' |
        sort >"$out" # Stock has no standard names.
    stop
}

# compare N-COUNTERS [OPTION...]
compare() {
    need_stock
    observe "$(stock pmdaperfevent)" stock "${@:2}"
    observe "$AGENT" ours "${@:2}"
    diff "$dir/stock" "$dir/ours"
    same "$(grep -c ^pid= "$dir/ours")" "$1"
}

@test "libpfm4's events, raw events and every placement" {
    need_two_cpus
    nodes=$(cat /sys/devices/system/node/node*/cpulist | grep -c .)
    conf '[no_such_pmu]' branches '[perf perf_raw]' cycles 'instructions:u cpu' '[]' \
        'perf::PERF_COUNT_HW_CACHE_L1D:READ:MISS node' 'cs:k=1 1' 'faults cpu_rr' 'no_such cpu_rr' \
        'migrations cpu_rr' 'cpu-clock node_rr' 'task-clock node_rr' 'RAW:my_name rawcode=0x01c2' \
        'r00c0 0' 'cycles:mg=1 0' '[perf_raw]' r1
    compare $((3 * N_CPUS + 3 * nodes + 5))
}

@test "derived events" {
    conf '[perf]' cycles instructions 'cs 0' '[mix:derived]' branches '||' 'cycles 0.5' \
        'instructions cpu 1.5e3' '[one-cpu:derived]' 'cs 0'
    compare $((2 * N_CPUS + 1))
}

@test "sysfs events, with terms from the user and the other events listed" {
    pmu uncore_imc_0 77 cpumask=0 format/event=config:0-7 format/umask=config:8-15 \
        events/cas_count_read=event=0x04,umask=0x03 events/cas_count_read.scale=6.103515625e-5 \
        events/cas_count_read.unit=MiB events/cas_count_write=event=0x04,umask=0x0c
    pmu hv_24x7 78 cpumask=0 format/domain=config:0-3 format/{chip,core}=config:16-31 \
        format/offset=config:32-63 format/lpar=config1:0-15 \
        'events/CHIP=domain=0x1,offset=0x118,chip=?,lpar=0x0' \
        'events/CORE=domain=?,offset=0x18,core=?,lpar=0x0'
    conf '[perf]' 'cs 0' '[dynamic]' uncore_imc_0.cas_count_read software.page-faults \
        'hv_24x7.CHIP chip:1' 'hv_24x7.CORE domain:2 core:3 lpar:5' 'hv_24x7.CORE lpar:5 core:3 domain:3'
    compare $((N_CPUS + 5))
}

@test "the old names of -C" {
    conf '[perf]' 'cpu-clock:u 0' 'perf::cs:k=1 0' '[dynamic]' software.page-faults
    compare $((N_CPUS + 2)) -C
}

@test "a Xeon's own events" {
    [ "$(uname -m)" = x86_64 ] || skip "libpfm4 has Intel's tables on x86 only"
    export LIBPFM_FORCE_PMU=skx
    conf '[skx]' INSTRUCTIONS_RETIRED UNHALTED_REFERENCE_CYCLES 'FP_ARITH:512B_PACKED_DOUBLE 0' \
        'INST_RETIRED.ANY_P 0' 'UOPS_ISSUED:ANY:c=1:i=1 0' 'OFFCORE_RESPONSE_0:DMND_DATA_RD:ANY_RESPONSE 0'
    compare $((2 * N_CPUS + 4))
}
