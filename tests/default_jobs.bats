#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The installed drop-in, and its lines with if_cheap.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/cgroups.bash
. tests/lib/cgroups.bash

JOB=system.slice/slurmstepd.scope/job_7

with_drop_in() {
    need_cgroups
    mkdir -p "$dir/perfevent/perfevent.conf.d"
    cp share/10-jobs.conf "$dir/perfevent/perfevent.conf.d"
}

@test "the drop-in follows a Slurm job on the counters that are open already" {
    with_drop_in
    conf '[dynamic]' software.page-faults
    start
    need_bpf
    make_cgroups $JOB
    in_cgroup $JOB dd if=/dev/zero of=/dev/null bs=1M count=1 status=none
    same "$(value $C.complete "$J/$JOB") $(value perfevent.active) $(value perfevent.config.errors)" "1 $N_CPUS 0"
    (($(value $C.hwcounters.page_faults.value "$J/$JOB") > 0))
    omits cycles pminfo -f perfevent.event.state
    lacks "$(cat "$log")" Warning
}

@test "it follows jobs though nothing counts their events" {
    with_drop_in
    conf '[dynamic]' cs
    start
    need_bpf
    make_cgroups $JOB
    in_cgroup $JOB true
    same "$(value $C.complete "$J/$JOB") $(value $C.uid "$J/$JOB") $(value perfevent.active)" "1 0 $N_CPUS"
    lacks "$(cat "$log")" Warning
}

@test "without BPF it follows nothing, and a site's own lines still hold" {
    with_drop_in
    conf '[dynamic]' software.page-faults '[cgroup]' "$J/own" cs
    NO_BPF=1 start
    make_cgroups $JOB own
    same "$(value $C.followed) $(state cgroup.cs)" "1 counting"
    omits cgroup.page_faults pminfo -f perfevent.event.state
}

@test "events that would make a switch too slow are left out of jobs with a reason, unless the site lists them" {
    need_cgroups
    mapfile -t events < <(for n in {1..32}; do echo "software/config=0,config1=$n/ name=e$n"; done)
    pmu software 1
    conf '[dynamic]' "${events[@]}" '[cgroup]' "$J/*" "${events[@]/%/ if_cheap}"
    start
    need_bpf
    make_cgroups a
    in_cgroup a true
    rmdir "$cgroups/a"
    pminfo -f perfevent.event.reason | sed -n 's/.*"cgroup\.\(e[0-9]*\)".*over 2 us.*/\1/p' >"$dir/costly"
    n_costly=$(wc -l <"$dir/costly")
    ((n_costly > 0)) || skip "32 readings take under 2 us here"
    ((n_costly < 32))
    same "$(pminfo -f $C.hwcounters | grep -c "$J/a.* value [1-9][0-9][0-9]") $(value $C.complete "$J/a")" "$((32 - n_costly)) 1"
    has_no_value "$C.hwcounters.$(head -n 1 "$dir/costly").value" "$J/a"

    conf '[dynamic]' "${events[@]}" '[cgroup]' "$J/*" "${events[@]/%/ if_cheap}" "${events[@]}"
    reload
    make_cgroups b
    in_cgroup b true
    same "$(pminfo -f $C.hwcounters | grep -c "$J/b.* value [1-9][0-9][0-9]") $(value $C.complete "$J/b")" "32 1"
}

@test "if_cheap outside [cgroup], or on no preset, is an error" {
    conf '[dynamic]' 'cs if_cheap' faults '[cgroup]' 'preset=slurn if_cheap'
    start
    same "$(value perfevent.config.errors)" 2
    holds "$(value perfevent.config.reason)" "if_cheap is for [cgroup]"
}
