#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The standard names, perfmetric.*, and the files for pmrep, pmlogconf, pmieconf and pmchart.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

# last_value METRIC [PMVAL-OPTION...]: of the first instance.
last_value() { pmval -f 6 -w 20 -t 0.3 -s 2 "${@:2}" "$1" | awk 'NF { last = $1 ~ /:/ ? $2 : $1 } END { print last }'; }

SHARES=('[formulas]' {retiring,backend_bound,frontend_bound,bad_speculation}' = cpu\-clock / cpu\-clock / 4')

start_with_a_job() {
    need_cgroups
    mkdir "$cgroups/job"
    conf_known_ratios 1.5 '[cgroup]' "$J/*" cpu-clock "${SHARES[@]}"
    start
    with_ratios
    in_cgroup job sh -c 'while :; do :; done' 3>&- &
    disown
}

@test "the standard names always exist, and say what would fill them" {
    conf '[perf]' cs
    start
    for name in instructions cycles cache_misses cache_references branches branch_misses flops memory_bytes joules; do
        same "$(pmprobe "perfevent.derived.$name.value")" "perfevent.derived.$name.value 0"
    done
    advised=RAPL:PACKAGE_ENERGY
    [ ! -d /sys/bus/event_source/devices/power ] || advised=power.energy-pkg
    advised+=": it is not configured; add it"
    [ "$(uname -m)" = x86_64 ] || advised="define it in a section"
    holds "$(pminfo -T perfevent.derived.joules.value)" "$advised"
    same "$(value perfevent.derived.active) $(instances perfevent.event.state | sed 's/.*=//')" "0 cs"
    lacks "$(cat "$log")" derived
}

@test "stock's own file gives IPC with no edit" {
    [ -e "$STOCK_DIR/pmda_perfevent.so" ] || skip "PCP's own perfevent agent is not installed"
    cp "$(pcp_setting PCP_SYSCONF_DIR)/perfevent/perfevent.conf" "$dir/perfevent"
    pmu_for_workload
    start_command env "LD_PRELOAD=$TOOLS/fake_pmu.so" FAKE_PMU_LOG=/dev/null \
        FAKE_PMU_TRACEPOINT="$(cut -d = -f 2 "$pmus/calls/events/made")" "$AGENT"
    pminfo $H | grep -qiE 'hwcounters.(cycles|UNHALTED_CORE_CYCLES).value' || skip "stock's file counts no core cycles on this CPU"
    with_ratios
    # Both then count the workload's calls.
    stdbuf -oL pmval -t 0.3 -i cpu0 -f 6 -w 12 perfmetric.ipc >"$dir/out" 3>&- &
    shows_one() { workload 0 10 && grep -qx ' *1.000000 *' "$dir/out"; }
    wait_until shows_one
    kill $!
}

@test "Intel's floating-point events are weighed, and only all together" {
    [ "$(uname -m)" = x86_64 ] || skip "libpfm4 has Intel's tables only on x86"
    cp -r "$MACHINES/xeon" "$dir/xeon"
    echo skx perf >"$dir/xeon/libpfm-pmus"
    weights() { perfevent check --json --sysroot "$dir/xeon" | jq -c '[.events[] | select(.name == "derived.flops").members[].scale]'; }
    conf '[skx]' FP_ARITH:{SCALAR,{128,256,512}B_PACKED}_{DOUBLE,SINGLE}
    same "$(weights | sed 's/\.0//g')" '[1,1,2,4,4,8,8,16]'
    conf '[skx]' FP_ARITH:{SCALAR,{128,256}B_PACKED}_{DOUBLE,SINGLE}
    same "$(weights)" '[]'
}

# ratios_are_right PMREP-OPTION...: a busy machine holds up the timestamps of samples. So each rate
# is taken over that of its clock, which is in the same samples.
ratios_are_right() {
    local name clock
    pmrep -o csv -P 9 -s 2 -i cpu0,package0 "$@" "$H".{cpu_clock,package}.value perfmetric |
        awk -F , 'NR == 1 { n = split($0, names) } END { for (i = 2; i <= n; i++) print names[i], $i }' >"$dir/figures"
    figure() { sed -n "s/^\"$1-[a-z]*0\" //p" "$dir/figures"; }
    for name in "${!KNOWN_RATIOS[@]}"; do
        case $name in
        ghz | flops) clock=$(figure $H.cpu_clock.value) ;;
        memory_bandwidth | watts) clock=$(figure $H.package.value) ;;
        *) clock=1e9 ;;
        esac
        near "$(figure "perfmetric.$name")" "$(awk "BEGIN { print ${KNOWN_RATIOS[$name]} * $clock / 1e9 }")" 0.01
    done
}

@test "each ratio is right, live and from an archive, and for a job" {
    start_with_a_job
    echo 'log mandatory on 100 msec { perfevent.derived perfevent.cgroup perfevent.perfalloc perfevent.hwcounters }' >"$dir/logger.conf"
    pmlogger -c "$dir/logger.conf" -l "$dir/pmlogger.log" -s 9 "$dir/archive"
    ratios_are_right -t 0.3
    ratios_are_right -a "$dir/archive" -O 0.1 -t 0.3
    same "$(last_value perfmetric.ipc) $(last_value perfmetric.cgroup.ipc)" "1.500000 1.500000"
    same "$(last_value perfmetric.cgroup.cache_miss_ratio -a "$dir/archive" -O 0.1)" 0.250000
    holds "$(pminfo -d perfmetric.memory_bandwidth)" "Units: byte / sec"
    omits Error pminfo -t perfmetric
}

# samples_around METRIC COMMAND...: what pmval shows of the first instance, with repeats left out.
samples_around() {
    local viewer
    : >"$dir/samples"
    stdbuf -oL pmval -t 0.2 -f 3 -w 20 "$1" >"$dir/samples" 2>&1 3>&- &
    viewer=$!
    shown() { sed -E '1,/^samples/d; /^ *(cpu|package|\/|$)/d; s/^ *-?[0-9]+\.[0-9]+.*/value/; /^value/!s/.*/none/' "$dir/samples" | uniq | xargs; }
    has_shown() { [[ $(shown) == *$1 ]]; }
    wait_until has_shown value || same "$(head -n 20 "$dir/samples")" "a value of $1"
    "${@:2}"
    wait_until has_shown "value none value"
    kill $viewer
    same "$(awk '$1 ~ /^-?[0-9]+\.[0-9]+$/ && $1 <= 0' "$dir/samples")" ""
}

@test "perfmetric has no number over a pause or a restart, but for power over a pause" {
    start_with_a_job
    for name in ipc ghz cgroup.ghz memory_bandwidth; do
        samples_around perfmetric.$name "$BUILD/perfalloc" --strict sleep 0.5
    done
    samples_around perfmetric.ghz "$BUILD/perfalloc" --strict true
    for name in ipc watts; do samples_around perfmetric.$name restart_agent TERM; done
    holds "$("$BUILD/perfalloc" --strict pmval -t 0.1 -s 2 -f 1 perfmetric.watts | tail -n 1)" .0
}

@test "no client complains on a host without the operands, or without the agent" {
    use_clients() {
        pminfo -f pmcd.pid
        pminfo -dt
        pmprobe
        pmval -s 1 pmcd.pid
        pmrep -s 1 pmcd.pid
        pminfo -f -a "$dir/archive" pmcd.pid
        echo 'pmcd.pid > 0;' | pmie -C
    }
    complaints() { { use_clients >/dev/null; } 2>&1; }
    conf '[perf]' cs
    start
    record archive pmcd.pid
    for round in agent none; do
        export PCP_DERIVED_CONFIG=
        before=$(complaints) || true
        with_ratios
        same "$round: $(complaints)" "$round: $before"
        cp "$(pcp_setting PCP_VAR_DIR)/pmns/root_pmcd" "$dir/pmns"
        touch -d '1 minute' "$dir/pmns"
        sed -i /^perfevent/d "$dir/pmcd.conf"
        kill -HUP "$pmcd_pid"
        is_unknown() { ! pminfo perfevent &>/dev/null; }
        wait_until is_unknown
    done
}

# The file of pmrep's views. PCP 5.2, which stands in for 5.3, lacks one of their settings.
views() {
    cp share/pcp/pmrep/perfevent.conf "$dir/views"
    has_pcp 5.3.1 || sed -i '/^repeat_header = auto/d' "$dir/views"
    echo "$dir/views"
}

@test "pmrep's views show the ratios, or N/A where nothing fills them" {
    view() { pmrep -c "$(views)" -t 0.3 -s 2 ":$1" "${@:2}"; }
    start_with_a_job
    view perfevent | grep -E 'cpu0 +1.50 +[0-9.]+ +0.25 +0.125 +[0-9]{10}$'
    view perfevent-jobs | grep -E "$J/job +1.50 +[0-9.]+ +0.25 +[01]$"
    # Beside the view's columns is the rate of the clock that stands for its energy.
    near "$(view perfevent-energy $H.package.value,,,,,12 | awk '$2 ~ /0$/ && $3 + 0 { watts = $3 } $NF > 1e8 { clock = $NF } END { print watts * 1e9 / clock }')" 90 0.1
    view perfevent-sockets | grep -E 'package0 +1.50 +0.25 +N/A +N/A$'
    view perfevent-topdown | grep -E 'cpu0( +0.25){4}$'
    fits "$(view perfevent && view perfevent-sockets && view perfevent-topdown)"

    conf '[perf]' cpu-clock '[instructions:derived]' 'cpu-clock 2.0' '[cycles:derived]' cpu-clock
    reload
    view perfevent | grep -E 'cpu0 +2.00 +[0-9.]+ +N/A +N/A +N/A$'
}

@test "pmrep's view of jobs takes in a new one, keeps pods apart, and has no ratio for an idle one" {
    local pod=kubepods-burstable.slice-kubepods-burstable-pod01234567_89ab_cdef_0123_45678
    start_with_a_job
    PYTHONUNBUFFERED=1 pmrep -c "$(views)" -t 0.2 :perfevent-jobs >"$dir/out" 3>&- &
    wait_until grep -q "$J/job " "$dir/out"
    mkdir "$cgroups/$pod"{a,b}
    wait_until grep -Eq "${pod}a +(N/A|~) +0.00 +(N/A|~) +1" "$dir/out"
    wait_until grep -q "${pod}b " "$dir/out"
    kill $!
}

@test "pmlogconf records the agent, and its archive gives the ratios and the status" {
    start_with_a_job
    pmlogconf -c -q -d "$PWD/share/pcp/pmlogconf" "$dir/logger.conf"
    lacks "$(grep -v '^#' "$dir/logger.conf")" perfevent.resctrl
    pmlogger -c "$dir/logger.conf" -l "$dir/pmlogger.log" -t 0.1 -s 9 "$dir/archive"
    lacks "$(cat "$dir/pmlogger.log")" Warning
    pmlogcheck "$dir/archive"
    same "$(last_value perfmetric.cgroup.ipc -a "$dir/archive" -O 0.1)" 1.500000
    same "$(perfevent status --json -a "$dir/archive" | jq -c '.events[0] | [.state, .duty * 1]')" '["counting",1]'
}

# watch RULE [VARIABLE VALUE]: starts pmie on that rule, as pmieconf writes it.
watch() {
    local rules=$dir/rules setting
    mkdir -p "$rules"
    cp -rL "$(pcp_setting PCP_SYSCONF_DIR)/pmieconf/global" share/pcp/pmieconf/perfevent "$rules"
    for setting in 'global delta 0.2' 'global holdoff 0' 'global syslog_action no' 'global user_action yes' \
        "global user_command 'echo \$action_expand\$ >>$dir/alerts'" "perfevent.$1 enabled yes" ${2:+"perfevent.$1 $2 $3"}; do
        echo "modify ${setting//\'/\"}"
    done | pmieconf -r "$rules" -f "$dir/pmie.conf" >/dev/null
    pmie -v -c "$dir/pmie.conf" >"$dir/pmie.out" 2>&1 3>&- &
    disown
    has_judged() { [ "$(grep -c ': false' "$dir/pmie.out")" -ge 2 ]; }
    wait_until has_judged
}

has_fired() { [ -s "$dir/alerts" ]; }

@test "pmie fires when an event stops, but not for a pause or for one that never counted" {
    pmu p 1 events/e=event=2
    conf '[dynamic]' p.e nonesuch cs
    start
    watch stopped
    "$BUILD/perfalloc" sleep 0.6
    lacks "$(cat "$dir/pmie.out")" true
    rm "$pmus/p/events/e"
    reload
    wait_until has_fired
    same "$(cut -d @ -f 1 "$dir/alerts" | sort -u)" p.e
}

@test "pmie fires on a long reservation" {
    conf '[perf]' cs
    start
    watch reserved intervals 5
    "$BUILD/perfalloc" true
    lacks "$(cat "$dir/pmie.out")" true
    "$BUILD/perfalloc" -d -f "$dir/perfevent/perflock" 3>&-
    wait_until has_fired
}

@test "pmie fires on errors in the file" {
    conf '[perf]' cs
    start
    watch errors
    conf '[perf]' 'cs nod'
    reload
    wait_until has_fired
}

@test "pmie fires when BPF is lost, and not when the site does without it" {
    has_bpf || skip "the agent was built without BPF"
    conf '[perf]' cs
    start --no-bpf
    watch bpf_lost
    lacks "$(cat "$dir/pmie.out")" true
    pmcd_stop
    start_command setpriv --bounding-set=-bpf,-sys_admin "$BUILD/pmdaperfevent"
    watch_again() { pmie -v -c "$dir/pmie.conf" -T 0.5 >/dev/null && has_fired; }
    wait_until watch_again
}

@test "pmie fires on a job that is left out" {
    need_cgroups
    conf '[cgroup]' "$J/*" max=1 cs
    start
    mkdir "$cgroups/a"
    watch omitted
    mkdir "$cgroups/b"
    wait_until has_fired
}

@test "pmie fires on an incomplete job, unless it is only late" {
    need_cgroups
    mkdir "$cgroups/old"
    in_cgroup old true
    conf '[cgroup]' "$J/*" cs
    start
    mkdir "$cgroups/new"
    wait_until has_settled
    watch incomplete
    "$BUILD/perfalloc" --strict sh -c "echo 0 >$cgroups/new/cgroup.procs"
    wait_until has_fired
    same "$(cut -d @ -f 1 "$dir/alerts" | sort -u)" "$J/new"
}

@test "pmchart loads its views, and the first even when no ratio has values" {
    need pmchart xvfb-run
    complaints() {
        HOME=$dir XDG_RUNTIME_DIR=$dir/run PCP_STDERR='' timeout 60 xvfb-run -a \
            pmchart -h "127.0.0.1:$PMCD_PORT" -C -C -c "share/pcp/pmchart/$1" 2>&1 3>&- | grep -i 'error\|metric'
    }
    conf_known_ratios 1.5 "${SHARES[@]}"
    start
    with_ratios
    same "$(for view in Perfevent{,.Energy,.Topdown,.Sockets}; do complaints "$view"; done)" ""
    conf '[perf]' cs
    reload
    same "$(complaints Perfevent)" ""
    holds "$(PCP_DERIVED_CONFIG='' complaints Perfevent)" perfmetric.ipc
}
