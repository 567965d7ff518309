#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What PCP's clients see.
# Runs both ways: with BPF, and with --no-bpf.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

@test "pminfo lists the metrics, each with help" {
    conf '[perf]' cpu-clock '[twice:derived]' 'cpu-clock 2.0'
    start
    same "$(pminfo perfevent | sed -E '/resctrl|cgroup\.life\.|formula\.(branch|cache|flops|ghz|memory|watts)|derived\.(ins|cyc|cache|branch|flops|memory|joules)/d; s/^perfevent.//' | LC_ALL=C sort | xargs)" "about.encoding \
about.fault about.members active bpf.jobs bpf.lost bpf.reads bpf.reason \
cgroup.complete cgroup.cores cgroup.cpus cgroup.cpuset cgroup.cputime cgroup.dropped cgroup.ended cgroup.first_child cgroup.followed \
cgroup.formula.ipc.value cgroup.gaps cgroup.id cgroup.io.read_bytes cgroup.io.write_bytes cgroup.lacks cgroup.lives \
cgroup.memory.anon cgroup.memory.current cgroup.memory.limit cgroup.memory.oom_kills cgroup.memory.peak cgroup.missed cgroup.neighbours \
cgroup.omitted cgroup.reason cgroup.since cgroup.started cgroup.uid cgroup.used.cpus cgroup.used.programs cgroup.used.ranks \
cgroup.used.steps cgroup.wait.io cgroup.wait.memory cgroup.wait.others cgroup.wait.own cgroup.wait.throttled \
cgroup.watched_since config.differs config.errors config.reason config.stale control.reload \
counters.free derived.active derived.twice.value event.counting event.enabled event.lost event.optional event.reason event.running \
event.state \
formula.ipc.expression formula.ipc.interval formula.ipc.value \
host.derived.twice.value host.formula.ipc.value host.hwcounters.cpu_clock.value \
hwcounters.cpu_clock.dutycycle hwcounters.cpu_clock.value \
package.derived.twice.value package.formula.ipc.value package.hwcounters.cpu_clock.value \
perfalloc.cpus perfalloc.holders perfalloc.paused perfalloc.pauses perfalloc.time refused \
times.cpu_clock.enabled times.cpu_clock.running version"
    omits Error pminfo -tT perfevent
    # libpfm4 excludes the hypervisor too, on a CPU that can tell it apart.
    pminfo -T $H.cpu_clock.value | grep -E "Excludes: (the hypervisor, )?guests\."
    holds "$(pminfo -T perfevent.derived.twice.value)" "cpu_clock x 2"
    same "pmdaperfevent $(value perfevent.version)" "$("$AGENT" --version)"
    same "$(value perfevent.active)" "$N_CPUS"
    same "$(value perfevent.derived.active)" 1
    same "$(value perfevent.event.counting cpu_clock)" 1
    same "$(value $H.cpu_clock.dutycycle cpu0)" 1
    holds "$(pminfo -d perfevent.times.cpu_clock.running)" "Semantics: counter  Units: nanosec"
}

@test "pmval and pmrep turn the CPU clock into a billion a second" {
    conf '[perf]' cpu-clock
    start
    pmval -t 0.5 -s 1 -f 0 -w 12 -i cpu0 $H.cpu_clock.value | tail -n 1 >"$dir/rates"
    pmrep -t 0.5 -s 2 -H -U -P 0 -w 12 -i cpu0 $H.cpu_clock.value | tail -n 1 >>"$dir/rates"
    cat "$dir/rates"
    same "$(awk '$1 > 5e8 && $1 < 2e9' "$dir/rates" | wc -l)" 2
}

@test "PCP can divide one event by another" {
    pmu_for_workload
    conf '[dynamic]' calls.made 'calls.made name=again'
    start
    echo "ratio = delta($H.again.value) / delta($H.calls.made.value)" >"$dir/derived"
    PCP_DERIVED_CONFIG=$dir/derived stdbuf -oL pmval -t 0.3 -i cpu0 -f 1 ratio >"$dir/out" 3>&- &
    shows_one() { workload 0 10 && grep -qx ' *1.0 *' "$dir/out"; }
    wait_until shows_one
    kill $!
}

@test "an instance's number and label are its CPU's" {
    need_two_cpus
    conf '[perf]' 'cs 1' 'faults 0-1' cpu-clock
    start
    same "$(instances $H.cs.value)" 1=cpu1
    holds "$(pminfo -d $H.cs.value)" "InDom: 127.1000001"
    holds "$(pminfo -d $H.cpu_clock.value)" "InDom: 127.1000000"
    labels=$(pminfo -l $H.cs.value | grep 'inst \[1')
    for label in '"cpu":1' '"device_type":"cpu"' '"indom_name":"per cpu"' '"node":' '"package":'; do
        holds "$labels" "$label"
    done
}

@test "a scale and a unit are labels, and never change the value" {
    pmu_for_workload
    echo 6.103515625e-5 >"$pmus/calls/events/made.scale"
    printf 'M"i\\B%%s\n' >"$pmus/calls/events/made.unit"
    conf '[dynamic]' calls.made '[mib:derived]' 'calls.made perf_scale'
    start
    workload 0 16384
    same "$(value $H.calls.made.value cpu0)" 16384
    same "$(value perfevent.derived.mib.value cpu0)" 1
    holds "$(pminfo -l $H.calls.made.value)" '"scale":6.103515625e-05,"unit":"M\"i\\B%s"'
}

@test "a gauge is instant, and its description files are not events" {
    pmu p 1 events/x=event=0x0 events/x.snapshot=1 events/x.per-pkg=1
    conf '[dynamic]' p.x
    start
    same "$(pminfo $H.p | xargs)" "$H.p.x.value $H.p.x.dutycycle"
    holds "$(pminfo -d $H.p.x.value)" "Semantics: instant"
}

@test "the kernel's other events are listed without values" {
    conf '[dynamic]' software.page_faults
    start
    same "$(pmprobe $H.software.page_faults.value $H.software.cpu_clock.value | cut -d ' ' -f 2 | xargs)" \
        "$N_CPUS 0"
    holds "$(pminfo -t $H.software.cpu_clock.value)" "add software.cpu-clock to [dynamic]"
}

@test "an event that will not open is not listed" {
    pmu absent 4000 events/x=event=0x1
    conf '[dynamic]' absent.x
    start
    omits absent pminfo perfevent
    holds "$(pminfo $H.absent.x.value 2>&1)" "Unknown metric name"
    same "$(state absent.x)" unavailable
}

@test "a PMU with 4,200 events has as many PMIDs" {
    pmu big 1
    (cd "$pmus/big/events" && seq -f e%g 4200 | xargs touch)
    conf '[dynamic]'
    start
    same "$(pminfo -m $H.big | awk '{ print $3 }' | sort -u | wc -l)" 8400
}

@test "no metric has a PMID that stock gives to another" {
    conf '[dynamic]' cpu-clock '[twice:derived]' 'cpu-clock 2.0'
    start
    same "$(pminfo -m perfevent | awk '$3 ~ /\.[01]$/ { print $1 }' | LC_ALL=C sort | xargs)" \
        "perfevent.active perfevent.derived.active perfevent.version"
}
