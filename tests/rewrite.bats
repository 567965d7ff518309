#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# perfevent-makerewrite.pl, on archives really recorded from stock.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

MAKEREWRITE=$PWD/perfevent-makerewrite.pl

# Each CPU makes its own number of calls, so a value shows which CPU it came from.
events=('[perf]' 'cpu-clock:u' 'cs 1' '[dynamic]' calls.made 'calls.zero 0' 'calls.one 1')

make_pmu() {
    need_two_cpus
    pmu_for_workload
    cp "$pmus/calls/events/"{made,zero}
    cp "$pmus/calls/events/"{made,one}
}

start_stock() {
    need_stock
    start_on_mounted_pmus "$(stock pmdaperfevent)" -U root "$@"
}

# record_calls ARCHIVE CALLS-ON-CPU-0 CALLS-ON-CPU-1
record_calls() {
    workload 0 "$2"
    workload 1 "$3"
    record "$1" perfevent
    stop
}

# values METRIC CPU: from the merged archive, as a client that asks for the CPU by name sees them.
values() {
    pmval -a "$dir/merged" -r -t 0.02 -i "$2" "$H.$1.value" | awk 'NF == 2 && $1 ~ /^[0-9:.]+$/ { print $2 }' | uniq | xargs
}

rewrite_and_merge() {
    pmlogrewrite -c "$dir/rules" "$dir/old" "$dir/rewritten"
    pmlogextract "$dir/rewritten" "$dir/new" "$dir/merged"
    same "$(values calls.made cpu0), $(values calls.made cpu1)" "10 20, 11 21"
    same "$(values calls.zero cpu0), $(values calls.zero cpu1)" "10 20, "
    same "$(values calls.one cpu0), $(values calls.one cpu1)" ", 11 21"
    same "$(pminfo -a "$dir/merged" $H | grep -c cpu.clock.u.value)" 1
}

is_unchanged_by_the_rules() {
    pmlogrewrite -c "$dir/rules" "$dir/$1" "$dir/$1-again"
    diff <(dump_archive -a "$dir/$1") <(dump_archive -a "$dir/$1-again")
}

# upgrade [STOCK-OPTION...]
upgrade() {
    make_pmu
    conf "${events[@]}"
    start_stock "$@"
    record_calls old 10 11
    start
    record_calls new 20 21
    "$MAKEREWRITE" -o "$dir/rules" "$dir/old"
    rewrite_and_merge
    is_unchanged_by_the_rules rewritten
    is_unchanged_by_the_rules new
}

@test "stock's archive merges with ours, with every value on its CPU" {
    upgrade
    # Stock labels cpu1's instance as CPU 0, which must not follow it to its new number.
    holds "$(pminfo -l -a "$dir/old" $H.calls.one.value)" '"cpu":0'
    labels=$(pminfo -l -a "$dir/rewritten" $H.calls.one.value)
    holds "$labels" '"agent":"perfevent"'
    same "$(grep -c 'inst \[1 .*"cpu":0' <<<"$labels")" 0
}

@test "so does one with the old dashed names" {
    upgrade -C
}

@test "rules from stock's running agent, made before ours has ever run, work too" {
    make_pmu
    conf "${events[@]}"
    start_stock
    (cd "$dir" && "$MAKEREWRITE" && mv perfevent_rewrite.conf rules)
    record_calls old 10 11
    start
    record_calls new 20 21
    rewrite_and_merge
}

@test "a gauge becomes instant, and a derived event merges" {
    pmu p 1 events/level=event=0x2 events/level.snapshot=1
    conf '[perf]' cs '[twice:derived]' 'cs 2.0' '[dynamic]' p.level
    start_stock
    record old perfevent
    stop
    start
    record new perfevent
    "$MAKEREWRITE" -o "$dir/rules" "$dir/old"
    pmlogrewrite -c "$dir/rules" "$dir/old" "$dir/rewritten"
    pmlogextract "$dir/rewritten" "$dir/new" "$dir/merged"
    holds "$(pminfo -d -a "$dir/rewritten" $H.p.level.value)" "Semantics: instant"

    "$MAKEREWRITE" -o "$dir/rules" 2>"$dir/said"
    holds "$(cat "$dir/said")" "PMIDs and gauges only"
    pmlogrewrite -c "$dir/rules" "$dir/old" "$dir/renumbered"
    same "$(pminfo -m -a "$dir/renumbered" $H.cs.value)" "$(pminfo -m $H.cs.value)"
    is_unchanged_by_the_rules new
}

@test "on another host, one of our archives supplies the ids" {
    make_pmu
    conf '[dynamic]' 'calls.made 0'
    start
    stop
    conf "${events[@]}"
    start_stock
    record_calls old 10 11
    start
    record_calls new 20 21
    rm "$dir/config/pmda/perfevent.ids"
    "$MAKEREWRITE" -o "$dir/rules" "$dir/old" "$dir/new"
    rewrite_and_merge
}

@test "archives that number things differently get no common rules" {
    make_pmu
    for archive in 0 1; do
        conf '[perf]' "cs $archive"
        start_stock
        record "on-$archive" perfevent
        stop
    done
    run "$MAKEREWRITE" -o "$dir/rules" "$dir/on-0" "$dir/on-1"
    same "$status" 1
    holds "$output" "make a file of rules for each"
    [ ! -e "$dir/rules" ]
}

@test "an unreadable archive is an error, and leaves the file as it was" {
    conf '[perf]' cs
    start
    record good perfevent
    mkdir "$dir/out"
    echo before >"$dir/out/rules"
    cp "$dir"/{good,cut}.0
    head -c 150 "$dir/good.meta" >"$dir/cut.meta"
    for archive in "$dir/cut" "$dir/no such; \$(archive)"; do
        run "$MAKEREWRITE" -o "$dir/out/rules" "$dir/good" "$archive"
        same "$status" 1
        holds "$output" "cannot read $archive"
        same "$(ls -A "$dir/out") $(cat "$dir/out/rules")" "rules before"
    done
}

@test "events on different CPUs, none of them the first, keep their CPUs in one round or in two" {
    make_pmu
    conf '[perf]' cpu-clock '[dynamic]' 'calls.zero 0' 'calls.one 1'
    start_stock
    record_calls small 10 11
    # As if on a larger machine.
    echo "indom $(pminfo -da "$dir/small" $H.calls.zero.value | grep -o '127\.[0-9]*') { iname \"cpu0\" -> \"cpu5\" }" >"$dir/rules"
    pmlogrewrite -c "$dir/rules" "$dir/small" "$dir/round0"
    for round in 1 2; do
        "$MAKEREWRITE" -o "$dir/rules" "$dir/round$((round - 1))" 2>"$dir/said"
        pmlogrewrite -c "$dir/rules" "$dir/round$((round - 1))" "$dir/round$round"
        is_unchanged_by_the_rules round$round
        grep -q 'two rounds' "$dir/said" || break
    done
    holds "$(dump_archive "$dir/round$round" $H.calls.zero.value)" 'inst [5 or '
    holds "$(dump_archive "$dir/round$round" $H.calls.one.value)" 'inst [1 or '
    same "$(pminfo -da "$dir/round$round" $H.calls.{zero,one}.value | grep -c 'InDom: 127.1000001')" 2
}

CONVERT=$PWD/packaging/switch/convert-archive.pl

# convert_and_merge MODEL ARCHIVE, whose times must not overlap.
convert_and_merge() {
    "$CONVERT" "$dir/$1" "$dir/$2" "$dir/converted"
    is_silent pmlogcheck "$dir/converted"
    pmlogextract "$dir/converted" "$dir/$1" "$dir/merged"
    same "$(logged_values "$dir/merged" $H.calls.zero.value cpu0)" "10 20"
    same "$(logged_values "$dir/merged" $H.calls.one.value cpu1)" "11 21"
    omits '???' dump_archive "$dir/merged"
}

@test "converting names the instances of events that share no CPU, in both directions" {
    make_pmu
    conf '[dynamic]' 'calls.zero 0' 'calls.one 1'
    start_stock
    record_calls old 10 11
    start
    record_calls new 20 21
    convert_and_merge new old
    rm "$dir"/{converted,merged}.*
    convert_and_merge old new
    same "$(pminfo -ma "$dir/converted" perfevent.event)" "$(pminfo -ma "$dir/new" perfevent.event)"
}

@test "converting refuses a clash of PMIDs, a damaged archive and an existing output, and leaves nothing" {
    for event in cs page-faults; do
        conf '[perf]' $event
        start_stock
        record $event perfevent
        stop
    done
    cp "$dir"/{cs,cut}.meta
    head -c -10 "$dir/cs.0" >"$dir/cut.0"
    mkdir "$dir/out"
    for case in 'page-faults out/x has its PMID' 'cut out/x cut.0 is cut short' 'cs page-faults exists'; do
        read -r archive to message <<<"$case"
        run "$CONVERT" "$dir/cs" "$dir/$archive" "$dir/$to"
        same "$status" 1
        holds "$output" "$message"
    done
    same "$(ls -A "$dir/out")" ""
}

# record_volumes [PMLOGGER-OPTION...]: $dir/whole has nine samples, in three volumes.
record_volumes() {
    conf '[perf]' cs faults
    start
    echo "log mandatory on 20 msec { $H }" >"$dir/logger.conf"
    pmlogger -c "$dir/logger.conf" -l "$dir/pmlogger.log" -v 3 -s 9 "$@" "$dir/whole"
    stop
    mkdir "$dir/out"
}

# damage COMMANDS: $dir/in/x is a copy of that archive, on which the commands have run.
damage() {
    local file
    rm -rf "$dir/in"
    mkdir "$dir/in"
    for file in "$dir"/whole.*; do cp "$file" "$dir/in/x.${file##*.}"; done
    (cd "$dir/in" && bash -ec "$1")
}

# is_refused COMMANDS MESSAGE: it leaves no output, and the damaged archive as it was.
is_refused() {
    local before said code=0
    damage "$1"
    before=$(md5sum "$dir"/in/*)
    said=$("$CONVERT" "$dir/whole" "$dir/in/x" "$dir/out/x" 2>&1) || code=$?
    same "$1: $code" "$1: 1"
    holds "$said" "$2"
    same "$(ls -A "$dir/out")$(md5sum "$dir"/in/*)" "$before"
}

refuses_damaged_volumes() {
    record_volumes "$@"
    is_refused 'rm x.0' 'x lacks its volume 0'
    is_refused 'rm x.1' 'x lacks its volume 1'
    is_refused 'rm x.1 x.index' 'x lacks its volume 1'
    is_refused 'rm x.2' 'x lacks its volume 2'
    is_refused 'rm x.meta' 'x has no .meta file'
    is_refused 'truncate -s 0 x.1' 'x.1 is empty'
    is_refused 'truncate -s -10 x.1' 'x.1 is cut short'
    is_refused 'xz x.1; truncate -s -4 x.1.xz' 'x.1.xz is cut short'
    is_refused 'xz x.1; truncate -s -100 x.1.xz' 'x.1.xz is cut short'
    is_refused 'xz x.meta; truncate -s -4 x.meta.xz' 'x.meta.xz is cut short'
    is_refused 'printf XXXX | dd of=x.1 bs=1 seek=4 conv=notrunc status=none' 'PCP can read only'
}

@test "converting refuses an archive with a missing, cut or damaged volume, and names it" {
    refuses_damaged_volumes
}

@test "and so it does in the newer format" {
    need_pcp 6.0 "version 3 of the archive format"
    refuses_damaged_volumes -V 3
}

@test "converting keeps every sample of a whole archive, however it is compressed and named" {
    record_volumes
    for case in 'x:true' 'x:xz x.*' 'x.meta.xz:xz x.meta' 'x.0:gzip x.1; xz -k x.2' 'x:rm x.index'; do
        damage "${case#*:}"
        "$CONVERT" "$dir/whole" "$dir/in/${case%%:*}" "$dir/out/x"
        same "$(dump_archive "$dir/out/x" $H)" "$(dump_archive "$dir/whole" $H)"
        rm "$dir"/out/*
    done
}

@test "converting refuses a .meta file that is cut in a record or between two" {
    record_volumes
    # shellcheck disable=SC2016 # For perl.
    mapfile -t ends < <(perl -e 'open META, shift; while (read META, $_, 4) { seek META, unpack("N") - 4, 1; print tell META, "\n" }' \
        "$dir/whole.meta")
    for end in "${ends[@]::${#ends[@]}-1}"; do
        is_refused "truncate -s $end x.meta" 'x.meta is cut short'
    done
    for size in $((ends[1] + 2)) $((ends[1] + 9)); do
        is_refused "truncate -s $size x.meta" 'x.meta is cut short'
    done

    # With no index, a cut between two records shows in the values that it leaves undescribed.
    is_refused "truncate -s ${ends[${#ends[@]} / 2]} x.meta; rm x.index" 'does not describe every value'
}

@test "converting refuses an archive in which one instance number stands for two CPUs" {
    make_pmu
    for cpu in 0 1; do
        conf '[perf]' "cs $cpu"
        start_stock
        record "on-$cpu" perfevent
        stop
    done
    pmlogextract "$dir/on-0" "$dir/on-1" "$dir/day"
    start
    record model perfevent
    run "$CONVERT" "$dir/model" "$dir/day" "$dir/converted"
    same "$status" 1
    holds "$output" "moved to other CPUs"
    [ ! -e "$dir/converted.meta" ]
}
