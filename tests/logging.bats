#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What pmlogconf's groups record, and how much room that takes.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

GROUPS_DIR=$PWD/share/pcp/pmlogconf

# start_zen CPUS: the shipped file and all-counters.conf, on a made-up server of two packages.
start_zen() {
    rm -rf "$dir/root"
    {
        grep -E '^(pmu/cpu/|proc/)' tests/machines/zen.txt
        echo "cpu/online 0-$(($1 - 1))"
        echo "cpu/cpu{0..$(($1 / 2 - 1))}/topology/physical_package_id 0"
        echo "cpu/cpu{$(($1 / 2))..$(($1 - 1))}/topology/physical_package_id 1"
    } >"$dir/machine.txt"
    tests/lib/unpack-machine.sh "$dir/machine.txt" "$dir/root"
    cp perfevent.conf "$dir/perfevent"
    mkdir -p "$dir/perfevent/perfevent.conf.d"
    cp docs/examples/all-counters.conf "$dir/perfevent/perfevent.conf.d"
    start_command env LD_PRELOAD="$TOOLS/fake_pmu.so" FAKE_PMU_LOG=/dev/null \
        "$BUILD/pmdaperfevent" --no-bpf --sysroot "$dir/root"
}

# sample_size GROUP: the bytes that one more sample adds to an archive.
sample_size() {
    local count sizes=()
    echo "log mandatory on 10 msec { $(grep $'^\t' "$GROUPS_DIR/perfevent/$1") }" >"$dir/logger.conf"
    for count in 1 2; do
        rm -f "$dir"/sized.*
        pmlogger -c "$dir/logger.conf" -l "$dir/pmlogger.log" -s $count "$dir/sized"
        sizes+=("$(stat -c %s "$dir/sized.0")")
    done
    echo $((sizes[1] - sizes[0]))
}

log_default() {
    rm -f "$dir/logger.conf"
    pmlogconf -c -q -d "$GROUPS_DIR" "$dir/logger.conf"
    pmlogger -c "$dir/logger.conf" -l "$dir/pmlogger.log" -t 0.1 "$@" "$dir/archive"
}

@test "the default groups take under 32 bytes for each event, CPU and minute; the totals do not grow with the CPUs" {
    [ "$(ulimit -Hn)" -gt 4000 ] || skip "the hard limit on open files is too low"
    start_zen 256
    n_counters=$(value perfevent.active)
    same "$n_counters" $((256 * 9))
    totals=$(sample_size totals)
    small=$((totals + $(sample_size definitions) / 60))
    whole=$((small + $(sample_size counters) + $(sample_size details) / 60))
    echo "# bytes a minute on 256 CPUs: $whole by default, $small for the totals alone" >&3
    ((whole < 32 * n_counters && whole > 20 * n_counters))
    stop
    start_zen 4
    ((totals < $(sample_size totals) * 11 / 10))
}

@test "they record every metric that has values, and no name of their own" {
    conf_known_ratios 1.5 '[formulas]' 'mine = cpu\-clock / duration_time' '[dynamic]'
    start
    log_default -T 0.5
    lacks "$(cat "$dir/pmlogger.log")" Warning
    pmlogcheck "$dir/archive"
    pminfo -a "$dir/archive" perfevent >"$dir/logged"
    same "$(pmprobe perfevent | awk '$2 > 0 { print $1 }' | grep -vxFf "$dir/logged" | xargs)" \
        "perfevent.control.reload $(echo perfevent.about.{encoding,members,fault}) perfevent.resctrl.reason"
    lacks "$(cat "$dir/logged")" log_
    omits log_ pminfo perfevent
    same "$(dump_archive "$dir/archive" $H.cpu_clock.dutycycle | grep -c dutycycle)" 1
    (($(dump_archive "$dir/archive" $H.cpu_clock.value | grep -c clock.value) > 1))
}

@test "a running logger picks up an event that a reload adds" {
    conf '[perf]' cs
    start
    log_default 3>&- &
    wait_until has_logged "$dir/archive" $H.cs.value
    conf '[perf]' cs faults
    reload
    wait_until has_logged "$dir/archive" $H.faults.value
}

@test "a logger's file that has a group which is no longer shipped still records the counters" {
    conf '[perf]' cs
    start
    cp -r "$GROUPS_DIR" "$dir/groups"
    printf '#pmlogconf-setup 2.0\nident\tgone\nforce\tinclude\n\tperfevent.hwcounters\n' >"$dir/groups/perfevent/version-2.0"
    pmlogconf -c -q -d "$dir/groups" "$dir/logger.conf"
    grep '^#+ perfevent/version-2.0:y:' "$dir/logger.conf"
    rm "$dir/groups/perfevent/version-2.0"
    pmlogconf -c -q -r -d "$dir/groups" "$dir/logger.conf" # As pmlogger_check does.
    pmlogger -c "$dir/logger.conf" -l "$dir/pmlogger.log" -t 0.1 -T 0.5 "$dir/archive"
    has_logged "$dir/archive" $H.cs.value
    lacks "$(cat "$dir/logger.conf")" version-2.0
}

@test "status and top take no figure from a metric that is logged seldom" {
    conf_known_ratios 1.5
    start
    pmlogconf -c -q -d "$GROUPS_DIR" "$dir/logger.conf"
    sed -i 's/on 1 hour/on 1 sec/' "$dir/logger.conf"
    pmlogger -c "$dir/logger.conf" -l "$dir/pmlogger.log" -t 0.2 "$dir/archive" 3>&- &
    has_two() { [ "$(dump_archive "$dir/archive" perfevent.derived.branches.value 2>/dev/null | grep -c branches)" -ge 3 ]; }
    wait_until has_two
    kill $!
    wait $! || true
    same "$(perfevent status --json -a "$dir/archive" | jq '.events | map({(.name): .rate}) | add |
        .["derived.branches"] / .["derived.cycles"] | round')" 8
    perfevent top --json --by cpu -a "$dir/archive" >"$dir/tables"
    # A logger that has fallen behind may put the seldom metrics in two samples running.
    same "$(jq -s '[.[].rows[].misses] | sort | .[length / 2 | floor], length > 4' "$dir/tables" | xargs)" 'null true'
}

@test "the manual's command leaves the totals and the jobs alone in the logger's file" {
    conf '[perf]' cs
    start
    pmlogconf -c -q -d "$GROUPS_DIR" "$dir/config.default"
    grep '^sed ' docs/fleet.md | (cd "$dir" && sh -e)
    same "$(grep -v '^#' "$dir/config.default" | grep -o 'perfevent.\(host.*\|cgroup\)' | xargs)" \
        "perfevent.host.log_expressions perfevent.host perfevent.cgroup"
    lacks "$(cat "$dir/config.default")" Auto-generated
}
