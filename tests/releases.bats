#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Today's programs on the files that each release made, beside the answers that it gave. They may
# add names and keys, and reword messages.
# shellcheck disable=SC2086 # A metric's name is one word.
# shellcheck disable=SC2317 # for_each_release calls the functions that it is given.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/releases/questions.bash
. tests/releases/questions.bash

# for_each_release FILE FUNCTION: each release that has that file is in turn $release.
for_each_release() {
    local file
    for file in "$PWD"/tests/releases/*/"$1"; do
        [ -e "$file" ]
        release=${file%/"$1"}
        answers=$dir/answers-${release##*/}
        echo "Release ${release##*/}"
        mkdir "$answers"
        "$2"
    done
}

# facts VARYING: a line for each value in the JSON documents on its input. Of a key that matches the
# pattern VARYING, or holds a message, it gives only the type. So it does for check's forecast of
# multiplexing, which a release may correct. Whether libpfm4 leaves out the hypervisor depends on
# the real CPU.
facts() {
    jq -rs --arg varying "^(reason|text|description|$1)\$" '
        def rounded: if . == floor then . + 0 else pow(10; 12 - (fabs | log10 | floor)) as $unit | (. * $unit | round) / $unit end;
        def comparable($key):
            if $key == "host" and type == "object" then map_values("there")
            elif $key | test($varying) then (.. | scalars) |= type
            elif $key | test("^(file|sysroot|tables)$") and type == "string" then sub(".*/"; "")
            elif $key == "counters" then map(with_entries(if .key | test("^(events|multiplexed)") then .value |= type else . end))
            elif $key == "exclude" then . - ["hv"]
            else . end;
        def facts($path):
            if type == "object" then
                to_entries[] | .key as $key | .value | comparable($key) | facts("\($path).\($key)")
            elif type == "array" and (.[0] | type) == "object" then
                to_entries[] | ((.value | .name // .event // .formula // .path // .line) // .key) as $id |
                .value | facts("\($path)[\($id)]")
            elif type == "number" then "\($path) = \(rounded)"
            else "\($path) = \(tojson)" end;
        facts("")'
}

# lines_of FILE [VARYING]
lines_of() {
    case $1 in
    *.json*) zcat -f "$1" | facts "${2:-}" ;;
    *) zcat -f "$1" ;;
    esac
}

# holds_all STORED TODAY: today's file has each line of the stored one.
holds_all() {
    [ -s "$1" ]
    grep -vxFf "$2" "$1" >"$dir/lost" || [ $? = 1 ]
    [ -s "$dir/lost" ] || return 0
    echo "$(wc -l <"$dir/lost") lines of ${1##*/} are missing. The first, and what is new:"
    head "$dir/lost" | sed 's/^/- /'
    grep -vxFf "$1" "$2" | head | sed 's/^/+ /'
    return 1
}

# answers_hold [VARYING]: each of today's answers has all that the release's had.
answers_hold() {
    local answer name
    for answer in "$answers"/*; do
        name=${answer##*/}
        lines_of "$release/answers/$name"* "$@" >"$dir/$name"
        lines_of "$answer" "$@" >"$dir/today"
        holds_all "$dir/$name" "$dir/today"
    done
}

# at_site FILE FUNCTION: as for_each_release, on the made-up site, with the release's perfevent.conf.
at_site() {
    local function=$2
    with_its_file() {
        cp "$release/perfevent.conf" "$dir/perfevent"
        "$function"
    }
    make_site
    for_each_release "$1" with_its_file
}

@test "metrics keep their names, descriptors, instances, labels, help and values" {
    check() {
        ask_names names
        answers_hold
    }
    at_site perfevent.conf check
    grep -qx "$H.calls.made.value  *inst .0 or \"cpu0\". value 1234" "$dir/names.txt"
}

@test "and so they do with -C" {
    check() {
        ask_names names-C -C
        answers_hold
    }
    at_site perfevent.conf check
    grep -q "^$H.page-faults.value" "$dir/names-C.txt"
}

@test "list and check keep their JSON, for the site's file" {
    check() {
        ask_site
        answers_hold config
    }
    at_site perfevent.conf check
    grep -q 'events\[calls.made\].encoding.type = 2$' "$dir/site-check.json"
}

@test "and for the shipped file and the examples, on each made-up machine" {
    same_libpfm() { [ "$(cat "$release/libpfm")" = "$(libpfm_build)" ]; }
    check() {
        same_libpfm || skip "the answers are those of $(cat "$release/libpfm")"
        ask_machines
        answers_hold
    }
    for_each_release shipped.conf check
}

@test "stat keeps its JSON and its counts" {
    pmu_for_workload
    check() {
        ask_stat
        answers_hold 'version|time|elapsed|load|enabled|running|command|executable|cpus|config'
    }
    for_each_release answers/stat-group.json check
    grep -q 'median = 321$' "$dir/stat-group.json"
}

@test "stat --against reads a stored record, and takes its events and its runs" {
    pmu_for_workload
    check() {
        # The tracepoint's number and the host are those of the day, so they would add warnings.
        sed 1d "$release/answers/stat-five-runs.json" | jq --argjson now "$(on_pmus "$CLI" stat --json -e calls.made true)" \
            '.host = $now.host | .events[0].encoding.config = $now.events[0].encoding.config' >"$dir/before"
        on_pmus "$CLI" stat --json --against "$dir/before" "$TOOLS/workload" 0 105 >"$dir/record"
        same "$(jq -c '.against | [.runs_after, (.changes[1] | .before, .after, .verdict), (.warnings | length)]' "$dir/record")" \
            '[5,100,105,"higher",1]'
    }
    for_each_release answers/stat-five-runs.json check
}

@test "status keeps its JSON for a running agent" {
    check() {
        ask_live_status
        answers_hold 'host|version|time|interval|rate'
    }
    at_site perfevent.conf check
    grep -q 'events\[calls.made\].state = "counting"$' "$dir/live-status.json"
}

# archives_hold SUBCOMMAND: on each archive that a release was asked about.
archives_hold() {
    local subcommand=$1
    check() {
        local file
        for file in "$release"/answers/archive-*-"$subcommand".json; do
            [ -e "$file" ] || return 0
            file=${file##*/archive-}
            ask_archive "${file%-*}" "$subcommand"
        done
        answers_hold "${varying:-}"
    }
    for_each_release archive.meta check
}

@test "status gives for each archive what it gave" {
    archives_hold status
    grep -q 'events\[calls.made\].state = "counting"$' "$dir/archive-2.0.0-status.json"
}

# 2.1.0 gave a sample the time of a later record, and so this job a share of 0.566. By hand, its
# 12.08 ms are of 61.3% of one interval's 10.86 ms, and all of the next one's 12.23 ms.
@test "so does job" {
    varying=estimated_share archives_hold job
    holds "$(perfevent job --json -a tests/releases/2.1.0/archive 1234)" '"estimated_share": 0.6394'
    grep -q 'job_1234\].events.calls.made = 3000$' "$dir"/archive-2.0.0-job.json
    grep -q 'job_1234\].complete = true$' "$dir"/archive-2.1.0-job.json
}

@test "so does top" {
    archives_hold top
    grep -q 'job_1234\].ipc = 1.5$' "$dir"/archive-2.1.0-top.json
}

@test "a stored archive merges with one of today's" {
    check() {
        rm -f "$dir"/{here,today,merged}.*
        cp "$release/perfevent.ids" "$dir/config/pmda"
        run_agent
        workload 0 1
        PCP_ARCHIVE_VERSION=2 record here perfevent
        stop
        echo 'global { hostname -> node1 }' >"$dir/rule"
        pmlogrewrite -c "$dir/rule" "$dir/here" "$dir/today"
        pmlogextract -f "$release/archive" "$dir"/{today,merged}
        logged=" $(logged_values "$dir/merged" $H.calls.made.value cpu0) "
        holds "$logged" " 1234 "
        holds "$logged" " 1235 "
        same "$(perfevent status --json -a "$dir/merged" | jq -r '.events[] | select(.name == "calls.made").state')" counting
    }
    at_site archive.meta check
}

# e555 and e1880 have the same hash, and e1880 would win it on a fresh host.
@test "a stored id file keeps each PMID, also of a name that has left perfevent.conf" {
    check() {
        cp "$release/perfevent.ids" "$dir/config/pmda"
        conf '[perf]' 'faults name=e1880' 'cs name=e555'
        start
        zcat "$release/answers/names.txt.gz" | grep -E "^($H.(e555|p.level|major)|perfevent.derived.half).value .*(PMID|Semantics|InDom):" >"$dir/stored"
        same "$(wc -l <"$dir/stored")" 12
        by_metric -md "$H".{e555,p.level,major}.value perfevent.derived.half.value >"$dir/today"
        holds_all "$dir/stored" "$dir/today"
        same "$(state e1880)" counting
        lacks "$(cat "$log")" perfevent.ids
        stop
    }
    pmu none 4000
    for_each_release perfevent.ids check
}

@test "a stored instances file opens, and a job keeps the number that it has in the archive" {
    check() {
        zcat "$release/perfevent.instances.gz" >"$dir/config/pmda/perfevent.instances"
        run_agent
        lacks "$(cat "$log")" perfevent.instances
        holds " $(instances $CALLS) " " $(pminfo -a "$release/archive" -f $CALLS | sed -n 's|.*\[\([0-9]*\) or "/batch/a".*|\1|p')=/batch/a "
        stop
    }
    at_site perfevent.instances.gz check
}

@test "a stored tables file gives each event and metric" {
    make_sapphire_rapids
    check() {
        ask_tables
        answers_hold
    }
    for_each_release perfevent.tables check
    grep -q 'events\[FAR.EVENT\].encoding.config1 = "0x73c000001"$' "$dir/tables-check.json"
}

@test "a stored recording gives its report" {
    check() {
        ask_recording
        answers_hold
    }
    for_each_release recording check
    grep -q 'getppid 30$' "$dir/recording.txt"
}

@test "a stored file of pmlogconf's still logs the counters and the jobs, before and after pmlogconf looks again" {
    logs_all() {
        rm -f "$dir"/archive.*
        pmlogger -c "$dir/logger.conf" -l "$dir/pmlogger.log" -t 0.1 -T 0.5 "$dir/archive"
        same "$(logged_values "$dir/archive" $H.calls.made.value cpu0) $(logged_values "$dir/archive" $CALLS /batch/a)" "1234 234"
    }
    check() {
        run_agent
        sed "s|^#+ groupdir .*|#+ groupdir $PWD/share/pcp/pmlogconf|" "$release/pmlogger.conf" >"$dir/logger.conf"
        logs_all
        pmlogconf -c -q -r -d "$PWD/share/pcp/pmlogconf" "$dir/logger.conf"
        holds "$(cat "$dir/logger.conf")" perfevent.host.log_often
        lacks "$(cat "$dir/logger.conf")" version-2.0
        logs_all
        stop
    }
    at_site pmlogger.conf check
}

@test "the three programs keep their exit codes" {
    check() {
        ask_exit_codes
        answers_hold
    }
    for_each_release answers/exit-codes.txt check
    same "$(sed 's/.*: //' "$dir/exit-codes.txt" | sort -nu | xargs)" "0 1 2 126 127"
}
