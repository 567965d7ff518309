#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# pmproxy, Prometheus and pmseries, with the queries in docs/fleet.md.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

get() { curl -sf --noproxy '*' "$@"; }

# query HEADING RATIO
query() { sed -n "/^## $1/,/^## /s/^| \`$2\` | \`\\(.*\\)\` |\$/\\1/p" docs/fleet.md; }

# expected RATIO: for the whole host.
expected() { if [ "$1" = flops ]; then echo "$((2 * N_CPUS))e9"; else echo "${KNOWN_RATIOS[$1]}"; fi; }

is_a_share() { [[ $1 == ipc || $1 == *_ratio ]]; }

# start_pmproxy [REDIS-PORT]: with a port, it loads the archives in $dir/archives as they grow.
start_pmproxy() {
    local loads=false
    [ $# = 0 ] || loads=true
    proxy=127.0.0.1:$(free_port)
    mkdir -p "$dir/archives"
    # PCP 7 has other words for Redis.
    printf '%s\n' '[pmproxy]' {pcp,redis,resp,secure}.enabled=false '[pmsearch]' enabled=false \
        '['{discover,pmseries}"]"$'\n'"enabled=$loads" \
        '['{redis,keys}"]"$'\n'"enabled=$loads"$'\n'"servers=127.0.0.1:${1:-1}" >"$dir/pmproxy.conf"
    PCP_ARCHIVE_DIR=$dir/archives pmproxy -f -A -U root -c "$dir/pmproxy.conf" -i 127.0.0.1 -p "${proxy#*:}" \
        -s "$dir/pmproxy.socket" -l "$dir/pmproxy.log" -x "$dir/fatal.log" 3>&- &
    disown
    wait_until get -o "$dir/scrape" "$proxy/metrics?names=perfevent"
}

ask_all() { get --data-urlencode "query=${1//\[1m\]/[4s]}" "$server/api/v1/query"; }
ask() { ask_all "$1" | jq -r '.data.result[0].value[1]'; }

has_answer() { ask "$1" | grep '^[0-9]'; }

# answer_to QUERY: its first answer, which comes once a window has two scrapes.
answer_to() { wait_until has_answer "$1"; }

start_prometheus() {
    server=127.0.0.1:$(free_port)
    {
        echo 'global: {scrape_interval: 1s, evaluation_interval: 500ms}'
        echo "rule_files: [$PWD/share/prometheus/perfevent.rules.yml]"
        # shellcheck disable=SC2016 # Markdown's fences.
        sed -n '/^```yaml/,/^```$/{/```/d; s/targets: .*/targets: ["'"$proxy"'"]/; p}' docs/fleet.md
    } >"$dir/prometheus.yml"
    prometheus --config.file="$dir/prometheus.yml" --storage.tsdb.path="$dir/tsdb" \
        --web.listen-address="$server" 2>"$dir/prometheus.log" 3>&- &
    disown
    has_a_window() { [ "$(ask 'count_over_time(perfevent_config_errors[1h]) > bool 3')" = 1 ]; }
    wait_until has_a_window
}

# start_node DIR IPC: a pmcd whose host is named after its directory.
start_node() {
    local dir=$1
    pmcd_prepare "$dir" .
    conf_known_ratios "$2"
    # The host has no total of an event that only CPU 0 counts, so every CPU gets a share.
    perl -i -pe "s|^package (\\S+)|sprintf 'cpu-clock %e', \$1 / $N_CPUS|e" "$dir/perfevent/perfevent.conf"
    launcher "$AGENT"
    printf 'hostname %s && exec "$@"\n' "${dir##*/}" >"$dir/rename"
    pmcd_wrapper="unshare --uts sh $dir/rename" pmcd_start pipe binary "$dir/launch"
    echo "$PMCD_PORT" >"$dir/port"
}

@test "pmproxy's /metrics passes promtool, but for the names that pmproxy gives counters" {
    need promtool curl
    need_cgroups
    mkdir "$cgroups/a \"b\"\\c"
    pmu p 1 events/e=event=2 'events/e.unit=M"i\B'
    conf_known_ratios 1.5 '[dynamic]' p.e nonesuch '[cgroup]' "$J/*" cpu-clock
    start
    start_pmproxy
    grep -E '^perfevent_derived_cycles_value\{.*cpu="0".*\} [0-9]' "$dir/scrape"
    grep -E '^perfevent_event_counting\{.*"nonesuch".*\} 0$' "$dir/scrape"
    grep -F 'perfevent_cgroup_hwcounters_cpu_clock_value{' "$dir/scrape"
    run promtool check metrics <"$dir/scrape"
    holds "$output" 'should have "_total" suffix'
    same "$(grep -v 'should have "_total" suffix' <<<"$output")" ""
}

@test "Prometheus answers each query" {
    need prometheus curl
    conf_known_ratios 1.5
    start
    start_pmproxy
    keep_time "$(pgrep -f "^pmproxy .*$dir/")"
    start_prometheus

    for ratio in "${!KNOWN_RATIOS[@]}"; do
        # Prometheus stretches a rate to its window, so it is taken over the clock's in the same window.
        clock=1
        is_a_share "$ratio" || clock="scalar(rate(perfevent_host_hwcounters_cpu_clock_value[1m])) / ${N_CPUS}e9"
        near "$(answer_to "($(query Prometheus "$ratio")) / ($clock)")" "$(expected "$ratio")" 2
    done
    near "$(answer_to perfevent_host_formula_ipc_value)" 1.5 0.01
    near "$(answer_to 'perfevent_formula_ghz_value{cpu="0"}')" 1 2
}

@test "the alert rules pass promtool's tests" {
    need promtool
    is_at_least 2.25 "$(promtool --version 2>&1 | awk 'NR == 1 { print $3 }')" || skip "promtool is too old for named tests"
    promtool test rules tests/prometheus/rules.yml
}

@test "each of the dashboard's queries has an answer, and a job's gap raises the only alert" {
    need prometheus curl
    need_cgroups
    pmu socket 1 cpumask=0 events/clock=event=0
    conf '[dynamic]' 'socket.clock name=package' cycles '[cgroup]' "$J/*" cpu-clock \
        '['{instructions,cycles}$':derived]\ncpu-clock' '['{joules,memory_bytes}$':derived]\npackage' \
        '[formulas]' {retiring,backend_bound,frontend_bound,bad_speculation}' = cpu\-clock / cpu\-clock / 4'
    start
    mkdir "$cgroups/job"
    wait_until has_settled
    in_cgroup job sh -c 'while :; do :; done' 3>&- &
    disown
    start_pmproxy
    start_prometheus
    is_answered() { ask_all "$1" | jq -r '.data.result[].value[1]' | grep '^[0-9]' >/dev/null; }
    jq -r '.panels[].targets[]?.expr, (.templating.list[].query | capture("values.(?<m>.*), (?<l>.*).") | "\(.m){\(.l)!=\"\"}")' \
        share/grafana/perfevent.json |
        sed "s/\$__rate_interval/1m/g; s/\$node/$(hostname)/g; s|\$job|$J/job|g" >"$dir/queries"
    same "$(wc -l <"$dir/queries")" 21
    while read -r query; do wait_until is_answered "$query"; done <"$dir/queries"

    same "$(ask ALERTS)" null
    "$BUILD/perfalloc" --strict sleep 0.1
    wait_until is_answered 'ALERTS{alertname="PerfeventJobIncomplete"}'

    # The host's counts lack the pause, and a job's CPU time does not.
    "$BUILD/perfalloc" -d -f "$dir/perfevent/perflock" 3>&-
    wait_until is_answered 'increase(perfevent_host_derived_cycles_value[1m]) == 0'
    while read -r query; do same "$query: $(ask "$query")" "$query: null"; done \
        < <(grep -E '(host|package)_derived_(instructions|memory)' "$dir/queries" && query Prometheus ghz)
    wait_until is_answered "$(grep -m 1 cgroup_cputime "$dir/queries") > 0"
}

@test "one collector logs two hosts, and pmseries answers each query by host" {
    need redis-server pmseries curl
    need_pcp 6.0 "pmseries' avg_sample()"
    (start_node "$dir/node1" 1.5)
    (start_node "$dir/node2" 0.5)
    port=$(free_port)
    redis-server --bind 127.0.0.1 --port "$port" --dir "$dir" --save '' --pidfile "$dir/redis.pid" \
        --set-proc-title no >"$dir/redis.log" 3>&- &
    disown
    wait_until grep -q 'Ready to accept' "$dir/redis.log"
    PMCD_PORT=$(cat "$dir/node1/port") PMCD_SOCKET=$dir/node1/pmcd.socket start_pmproxy "$port"
    for node in node1 node2; do
        host=127.0.0.1:$(cat "$dir/$node/port")
        pmlogconf -c -q -h "$host" -d "$PWD/share/pcp/pmlogconf" "$dir/$node/logger.conf"
        pmlogger -h "$host" -c "$dir/$node/logger.conf" -l "$dir/$node/log" -t 0.5 "$dir/archives/$node" 3>&- &
        disown
    done

    # series QUERY: "TIME|VALUE" for its latest sample.
    series() { pmseries -h 127.0.0.1 -p "$port" "$1" | sed -n 's/^    \[\(.*\)\] \([0-9][^ ]*\).*/\1|\2/p' | grep .; }
    # The samples take a while to arrive. A rate is taken over the clock's, between the same two.
    has_both() {
        answer=$(series "$1") && clock=$(series "rate(perfevent.host.hwcounters.cpu_clock.value{hostname==\"$2\"}[samples:2])") &&
            [ "${answer%|*}" = "${clock%|*}" ]
    }
    for ratio in "${!KNOWN_RATIOS[@]}"; do
        wait_until has_both "$(query pmseries "$ratio")" node1
        due=$(expected "$ratio")
        is_a_share "$ratio" || due=$(awk "BEGIN { print $due * ${clock#*|} / ${N_CPUS}e9 }")
        [ "$ratio" != ghz ] || due+=e9
        near "${answer#*|}" "$due" 0.01
    done
    wait_until has_both "$(query pmseries ipc | sed s/node1/node2/g)" node2
    near "${answer#*|}" 0.5 0.01
}
