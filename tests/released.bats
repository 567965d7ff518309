#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The current code beside the released commit. It may add to what that gave, and reword messages.
# shellcheck disable=SC2317 # compare calls the functions that it is given.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

# use released|current: whose programs are in $bin, and whose pmns and help the next pmcd gets.
use() {
    local source=.
    bin=$BUILD/sanitized
    [ "$1" = current ] || source=$RELEASED bin=$RELEASED/build
    AGENT=$bin/pmdaperfevent
    CLI=$bin/pcp-perfevent
    [ -z "${pmcd_pid:-}" ] || return 0
    rm -f "$dir"/perfevent/help.*
    pmcd_prepare "$dir" "$source"
}

# compare COMMAND...: each line that it prints with the released programs, it prints with ours too.
compare() {
    local version
    for version in released current; do
        use $version
        "$@" >"$dir/$version"
    done
    [ -s "$dir/released" ]
    grep -vxFf "$dir/current" "$dir/released" >"$dir/lost" || [ $? = 1 ]
    [ -s "$dir/lost" ] || return 0
    echo "$(wc -l <"$dir/lost") lines from the released commit are missing. The first, and what is new:"
    head "$dir/lost" | sed 's/^/- /'
    grep -vxFf "$dir/released" "$dir/current" | head | sed 's/^/+ /'
    return 1
}

put() { mkdir -p "$(dirname "$dir/root/$1")" && printf '%s\n' "${@:2}" >"$dir/root/$1"; }

# A machine and a file with every kind of event, and a line of each kind that cannot count.
configure() {
    local resctrl=sys/fs/resctrl
    pmu_for_workload
    need_cgroups
    mkdir "$cgroups"/{a,b}
    pmu p 1 events/{ms,level,not-configured}=event=0x7 events/ms.scale=1e-6 events/ms.unit=ms events/level.snapshot=1
    pmu uncore_x_0 1 cpumask=0 events/reads=event=0x7
    pmu uncore_x_1 1 cpumask=0 events/reads=event=0x7
    make_xeon
    put_msr 0x606 0xa0e03
    put_msr 0x611 0x1
    put_msr 0x614 0x4b0
    put $resctrl/info/PERF_PKG_MON/mon_features core_energy uops_retired
    put $resctrl/info/PERF_PKG_MON/num_rmids 384
    put $resctrl/info/L3_MON/mon_features llc_occupancy
    put $resctrl/info/L3_MON/num_rmids 576
    put $resctrl/mon_data/mon_PERF_PKG_00/core_energy 2.500000
    put $resctrl/mon_data/mon_PERF_PKG_00/uops_retired 77
    put $resctrl/mon_groups/job/mon_data/mon_L3_08/llc_occupancy 4096
    conf '[perf]' calls.made cpu-clock 'page-faults node' 'minor-faults package' 'major-faults 0 name=major' \
        '{cs,migrations}' 'p/event=0x7,name=slashed/' 'p.ms perf_scale' p.level 'uncore_x_*.reads' \
        'RAPL:PACKAGE_ENERGY 0' 'RAPL:THERMAL_SPEC 0' no.such 'task-clock nod' \
        '[half:derived]' 'calls.made 0.5' '[reads:derived]' 'uncore_x_*.reads' '[joules:derived]' \
        'RAPL:PACKAGE_ENERGY 1e-3' '[broken:derived]' no.such \
        '[cgroup]' "$J/*" calls.made '[twice:derived]' 'calls.made 2.0'
}

# run_agent [OPTION...]: a first start, and some known work.
run_agent() {
    rm -f "$dir"/config/pmda/*
    put_msr 0x611 0x1
    start "$@"
    workload 0 1000
    in_cgroup a "$TOOLS/workload" 0 234
    put_msr 0x611 0x8001
}

# by_metric PMINFO-ARGUMENT...: its lines, each led by the metric's name.
by_metric() { pminfo "$@" | awk '/^perfevent/ { name = $1; print; next } NF { print name, $0 }'; }

# A label set becomes a line for each label.
labels() {
    by_metric -fl perfevent | jq -Rr 'capture("(?<of>.*) labels (?<set>{.*)") |
        "\(.of) label \(.set | fromjson | to_entries[] | tojson)"'
}

served() {
    run_agent "$@"
    same "$(value $H.calls.made.value cpu0) $(value perfevent.cgroup.derived.twice.value "$J/a")" "1234 468"
    by_metric -md perfevent
    by_metric -f perfevent | sed 's/ value .*//'
    pmprobe $H perfevent.{derived,times}
    labels
    pminfo -t perfevent | sed -n 's/ \[..*\]$/ has a summary/p'
    by_metric -T perfevent | sed -n 's/ Help:$/ has help/p'
    by_metric -f perfevent.{active,config,perfalloc,event.state,event.counting,resctrl.{rmids,energy,perf,l3}} \
        $H.{calls,p,uncore_x_0,RAPL_PACKAGE_ENERGY,RAPL_THERMAL_SPEC} perfevent.derived.{half,joules} \
        perfevent.cgroup.{followed,hwcounters.calls.made.value}
    by_metric -f perfevent.event.reason | sed 's/ value "..*"$/ has a reason/'
    stop
}

# facts KEYS ARGUMENT...: a line for each value in a subcommand's JSON. KEYS is a pattern for the
# keys whose values vary, which give only their type.
facts() {
    local status=0
    "$CLI" "$2" --json "${@:3}" >"$dir/json" 2>/dev/null || status=$?
    echo "${*:2}: exit $status"
    jq -r --arg call "${*:2}" --arg varies "^(reason|text|description|$1)\$" '
        def facts($path):
            if type == "object" then
                to_entries[] | .key as $key | .value |
                if $key | test($varies) then (.. | scalars) |= type else . end | facts("\($path).\($key)")
            elif type == "array" and (.[0] | type) == "object" then
                to_entries[] | (.value.name // .value.event // .value.line // .key) as $id |
                .value | facts("\($path)[\($id)]")
            else "\($path) = \(tojson)" end;
        facts("\($call): ")' "$dir/json"
}

@test "metrics keep their names, descriptors, instances, labels, help and values" {
    need_released
    configure
    compare served
}

@test "and so they do with -C" {
    need_released
    configure
    compare served -C
    grep -q "^$H.page-faults.value" "$dir/released"
}

@test "list and check keep their JSON, here and on each made-up machine" {
    need_released
    configure
    records() {
        facts '' list --probe software.
        facts '' list --pmus
        facts '' list --sysroot "$dir/root"
        facts '' check --sysroot "$dir/root"
        facts '' check -C --sysroot "$dir/root"
        facts '' check
        for file in tests/machines/*.txt; do
            machine=$MACHINES/$(basename "$file" .txt)
            facts '' list --sysroot "$machine" '*.*'
            cat "$RELEASED"/docs/examples/*.conf >"$dir/examples.conf"
            facts '' check --sysroot "$machine" "$dir/examples.conf"
            facts '' check --sysroot "$machine" "$RELEASED/perfevent.conf"
        done
    }
    compare records
    grep -q 'events\[calls.made\].encoding.type = 2$' "$dir/released"
}

@test "stat keeps its JSON and its counts" {
    need_released
    pmu_for_workload
    records() {
        local call=$CALL varies='version|time|elapsed|load|enabled|running'
        printf '#!/bin/bash\nexec %s "$@"\n' "${WITH_TRACEFS[*]@Q} $CLI" >"$dir/traced"
        chmod +x "$dir/traced"
        CLI=$dir/traced
        facts "$varies" stat -r 2 -e "{$call,alignment-faults},emulation-faults:u" "$TOOLS/workload" 0 321
        facts "$varies" stat -a -e $call "$TOOLS/workload" 0 45
        facts "$varies" stat -e alignment-faults sh -c 'exit 3'
    }
    compare records
    grep -q 'median = 321$' "$dir/released"
}

@test "status keeps its JSON, for either agent and for the released agent's archive" {
    need_released
    configure
    varies='version|time|interval|rate'
    for agent in released current; do
        use $agent
        run_agent
        record $agent-archive perfevent
        compare facts "$varies" status -t 0.1
        cp "$dir/released" "$dir/of-$agent"
        stop
    done
    same "$(grep -vxFf "$dir/of-current" "$dir/of-released")" ""
    compare facts "$varies" status -a "$dir/released-archive"
    grep -q 'events\[calls.made\].state = "counting"$' "$dir/released"
}

@test "archives of the two agents merge" {
    need_released
    configure
    for agent in released current; do
        use $agent
        run_agent
        [ $agent = released ] || workload 0 1
        record $agent perfevent
        stop
    done
    pmlogextract "$dir"/{released,current,merged}
    same "$(logged_values "$dir/merged" $H.calls.made.value cpu0)" "1234 1235"
    same "$(perfevent status --json -a "$dir/merged" | jq -r '.events[] | select(.name == "calls.made").state')" counting
}

# hand_over_ids FROM TO. e555 and e1880 have the same hash, and e1880 would win it on a fresh host.
hand_over_ids() {
    need_released
    pmu p 1 events/level=event=0x7 events/level.snapshot=1
    kept=("$H".{e555,p.level,gone}.value perfevent.derived.x.value)
    use "$1"
    conf '[perf]' 'cs name=e555' p.level 'faults name=gone' '[x:derived]' e555
    start
    described=$(pminfo -md "${kept[@]}")
    stop

    use "$2"
    conf '[perf]' 'faults name=e1880' 'cs name=e555' p.level '[x:derived]' e555
    start
    same "$(pminfo -md "${kept[@]}")" "$described"
    kept+=("$H.e1880.value")
    described=$(pminfo -md "${kept[@]}")
    stop

    use "$1"
    conf '[perf]' cs
    start
    same "$(pminfo -md "${kept[@]}")" "$described"
}

@test "the released agent's id file serves the current one" { hand_over_ids released current; }
@test "the current agent's id file serves the released one" { hand_over_ids current released; }

# pause AGENT PERFALLOC [OPTION...]
pause() {
    need_released
    pmu_for_workload
    conf '[perf]' calls.made
    use "$1"
    start
    use "$2"
    workload 0 100
    "$bin/perfalloc" --strict "${@:3}" "$TOOLS/workload" 0 5000
    holds "$("$bin/perfalloc" --strict "$bin/perfalloc" --status)" "counters: paused"
    wait_until is_counting
    holds "$("$bin/perfalloc" --status)" "counters: counting"
    workload 0 7
    same "$(value $H.calls.made.value cpu0)" 107
}

@test "the released perfalloc pauses the current agent" { pause current released; }
@test "the current perfalloc pauses the released agent" { pause released current; }
@test "and with --cpus it pauses all of it" { pause released current --cpus 0; }

@test "the three programs keep their exit codes" {
    need_released
    conf '[perf]' cs
    printf '[perf]\ncs nod\n' >"$dir/invalid"
    printf '[perf]\nno.such\n' >"$dir/unavailable"
    touch "$dir/unused"
    # try PROGRAM ARGUMENTS...: a call for each list of words.
    try() {
        local words status
        for words in "${@:2}"; do
            status=0
            # shellcheck disable=SC2086 # A list of words.
            (cd "$dir" && timeout 20 "$bin/$1" $words) </dev/null >/dev/null 2>&1 || status=$?
            echo "$1 $words: $status"
        done
    }
    codes() {
        try pmdaperfevent --help --version --nope extra '-d x' '-i x' '-p -u socket' '-U no-such-user' '--sysroot absent' -c
        start
        try perfalloc --help -v --nope --status true false '--strict true' ./absent ./unused '-f absent true' \
            '-f unused true' '-f unused --strict true' '--timeout x true'
        try pcp-perfevent '' --help --version nope {list,check,status,stat}\ --{help,nope} \
            'list software.' 'list no-such-thing' 'list a b' 'list --sysroot absent' \
            check 'check '{invalid,unavailable,absent} 'check --strict unavailable' \
            'status -t 0.1' 'status -t x' 'status -a absent' \
            stat 'stat -e cs' 'stat -e cs '{true,false,./absent,./unused} 'stat -e no.such true' 'stat -r 0 -e cs true'
        stop
        try pcp-perfevent 'status -t 0.1 --json'
    }
    compare codes
    same "$(sed 's/.*: //' "$dir/released" | sort -nu | xargs)" "0 1 2 126 127"
}
