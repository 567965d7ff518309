#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# pmproxy, Prometheus and pmseries, with the queries in docs/fleet.md; and pmie's rules for jobs.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

get() { curl -sf --noproxy '*' "$@"; }

# query HEADING RATIO
query() { sed -n "/^## $1/,/^## /s/^| \`$2\` | \`\\(.*\\)\` |\$/\\1/p" docs/fleet.md; }

# expected RATIO: for the whole host.
expected() { if [ "$1" = flops ]; then echo "$((2 * N_CPUS))e9"; else echo "${KNOWN_RATIOS[$1]}"; fi; }

# job_queries HEADING: those of its tables that ask about jobs.
job_queries() { sed -n "/^## $1/,/^## /s/^| [A-Z][^|]* | \`\([^\`]*cgroup[._:][a-z][^\`]*\)\` |\$/\1/p" docs/fleet.md; }

# names_real_metrics <QUERIES: even a query that has no answer here must do that.
names_real_metrics() {
    same "$(grep -Eo 'perfevent[._]cgroup[._](memory|wait|io)[a-z._]*' | tr . _ | grep -vxFf <(pminfo perfevent | tr . _))" ''
}

# can_answer QUERY: the test's jobs have no memory controller, and their waits need BPF.
can_answer() {
    case $1 in
    *cgroup?memory*) false ;;
    *wait?memory*) [ -z "${NO_BPF:-}" ] && [ -e /proc/pressure/memory ] ;;
    *cgroup?wait* | *cgroup?io* | *cgroup?cpus* | *cgroup:*) [ -z "${NO_BPF:-}" ] ;;
    esac
}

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
    conf_known_ratios "$2" '[cgroup]' "$J/*" cpu-clock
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
    perl tests/prometheus/jobs.pl "$PWD/share/prometheus/perfevent.rules.yml" >"$dir/jobs.yml"
    promtool test rules tests/prometheus/rules.yml "$dir/jobs.yml"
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
    idle_advice() { get "$server/api/v1/alerts" | jq -er '.data.alerts[].annotations.description'; }
    is_answered() { ask_all "$1" | jq -r '.data.result[].value[1]' | grep '^[0-9]' >/dev/null; }
    jq -r '.panels[].targets[]?.expr, (.templating.list[].query | capture("values.(?<m>.*), (?<l>.*).") | "\(.m){\(.l)!=\"\"}")' \
        share/grafana/perfevent.json | cat - <(job_queries Prometheus) |
        sed "s/\$__rate_interval/1m/g; s/\$node/$(hostname)/g; s|\$job|$J/job|g" >"$dir/queries"
    same "$(wc -l <"$dir/queries")" 47
    names_real_metrics <"$dir/queries"
    while read -r query; do
        if can_answer "$query"; then wait_until is_answered "$query"; else ask_all "$query" >/dev/null; fi
    done <"$dir/queries"

    # A job that is younger than the rates' window seems idle, for less time than the alert waits.
    same "$(ask 'ALERTS unless ALERTS{alertname="PerfeventJobIdle",alertstate="pending"}')" null
    if [ -z "${NO_BPF:-}" ]; then
        advice=$(wait_until idle_advice)
        same "$(eval "${advice#*run: pcp } --json" | jq '.jobs | length')" 1
    fi
    "$BUILD/perfalloc" --strict sleep 0.1
    wait_until is_answered 'ALERTS{alertname="PerfeventJobIncomplete"}'

    # The host's counts lack the pause, and a job's CPU time does not.
    "$BUILD/perfalloc" -d -f "$dir/perfevent/perflock" 3>&-
    wait_until is_answered 'increase(perfevent_host_derived_cycles_value[1m]) == 0'
    while read -r query; do same "$query: $(ask "$query")" "$query: null"; done \
        < <(grep -E '(host|package)_derived_(instructions|memory)' "$dir/queries" && query Prometheus ghz)
    wait_until is_answered "$(grep -m 1 "^topk.*cgroup_cputime" "$dir/queries") > 0"
}

@test "one collector logs two hosts, and pmseries answers each query by host" {
    need redis-server pmseries curl
    need_pcp 6.0 "pmseries' avg_sample()"
    need_cgroups
    (start_node "$dir/node1" 1.5)
    (start_node "$dir/node2" 0.5)
    mkdir "$cgroups/job"
    in_cgroup job taskset -c 0 sh -c 'while :; do sleep 0.1; done' 3>&- &
    disown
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

    same "$(job_queries pmseries | wc -l)" 7
    job_queries pmseries | PMCD_PORT=$(cat "$dir/node1/port") PMCD_SOCKET=$dir/node1/pmcd.socket names_real_metrics
    while read -r query; do
        ! can_answer "$query" || wait_until series "$query"
    done < <(job_queries pmseries)
}

# pmie_rules [DELTA]: pmie.conf has the rules for stalled and idle jobs, as pmieconf writes them.
pmie_rules() {
    local rules=(perfevent.{stalled,idle,idle_quota}{,_no_psi})
    mkdir -p "$dir/rules"
    cp -rL "$(pcp_setting PCP_SYSCONF_DIR)/pmieconf/global" share/pcp/pmieconf/perfevent "$dir/rules"
    printf 'modify %s\n' 'global holdoff 0' 'global syslog_action no' 'global user_action yes' \
        "global user_command \"echo \$rule\$^ \$action_expand\$ >>$dir/alerts\"" \
        "${rules[@]/%/ enabled yes}" ${1:+"${rules[@]/%/ delta $1}"} |
        pmieconf -r "$dir/rules" -f "$dir/pmie.conf" >/dev/null
    with_ratios
    : >"$dir/alerts"
}

# alerts_for JOB...: what pmie says of an hour of those jobs, while a short one starts every five minutes.
# A job is NAME,KEY=VALUE,... with its allocation, its rates in CPUs, and the minutes at which it
# "stops" working or "ends". The value - is none, and $ALL has settings for every job.
alerts_for() {
    rm -f "$dir"/hour.*
    # shellcheck disable=SC2016 # Perl's variables.
    perl -e '@rates = qw(cputime missed wait.own wait.others wait.throttled wait.io wait.memory);
        @facts = qw(cpus cores lives memory.anon);
        push @ARGV, map { "short$_,cpus=1,cores=-,cputime=1,starts=" . 5 * $_ . ",ends=" . (5 * $_ + 2) } 0 .. 11;
        @jobs = map { +{starts => -5, stops => 99, ends => 99, lives => 1, "memory.anon" => 1, name => split /[,=]/, "$_$ENV{ALL}"} } @ARGV;
        $, = "\t", $\ = "\n";
        print archive => "$ENV{dir}/hour", qw(n1 n1 UTC);
        print metric => "perfevent.cgroup.$_", qw(u64 counter 1) for @rates;
        print metric => "perfevent.cgroup.$_", qw(double instant 1) for @facts;
        print metric => qw(perfevent.cgroup.since double instant 0);
        for $now (0 .. 61) {
            print record => 1700000000 + 60 * $now;
            print "perfevent.cgroup.since", "", 1;
            for $key (@rates, @facts) {
                print "perfevent.cgroup.$key", map {
                    ($end) = sort { $a <=> $b } $now, @$_{qw(stops ends)};
                    $value = grep($_ eq $key, @rates) ? sprintf "%.0f", $_->{$key} * 6e10 * ($end - $_->{starts}) : $_->{$key};
                    $_->{$key} eq "-" || $key =~ /anon/ && $now >= $_->{ends} ? () : ("/$_->{name}", $value)
                } grep { $_->{starts} <= $now && ($_->{name} !~ /^short/ || $now < $_->{ends} + 5) } @jobs;
            }
        }' "$@" | "$TOOLS/archive"
    printf 'metric perfevent.cgroup.%s { units -> 0,1,0,0,NSEC,0 }\n' cputime missed wait.{own,others,throttled,io,memory} >"$dir/units"
    pmlogrewrite -i -c "$dir/units" "$dir/hour"
    pmie_rules
    pmie -z -a "$dir/hour" -c "$dir/pmie.conf" 2>&1 | tee "$dir/pmie.out" |
        perl -ne '($rule) = /(stalled|idle)/; print "$rule $_\n" for /on n1 run: pcp perfevent job (\S+)\]/g' | sort -u | xargs
}

# shellcheck disable=SC2054 # A job is one word.
@test "pmie tells a stalled job from an idle one, and from those that are neither" {
    export dir
    jobs=(unknown,cpus=-,cores=- busy,cpus=8,cores=8,cputime=5.3 smt,cpus=8,cores=4,cputime=3,missed=1
        small,cpus=1,cores=1,cputime=0.55 ended,cpus=8,cores=8,cputime=8,ends=12 nested,cpus=8,cores=8,wait.own=-)
    for wait in own others throttled io; do jobs+=("$wait,cpus=8,cores=8,wait.$wait=6"); done
    for ALL in '' ,wait.memory=-; do
        export ALL
        same "$(alerts_for "${jobs[@]}" hung,cpus=8,cores=8,cputime=8,stops=13)" 'stalled /hung'
        same "$(alerts_for "${jobs[@]}" half,cpus=8,cores=4,cputime=2.5 asleep,cpus=1,cores=1,cputime=0.01)" 'idle /asleep idle /half'
        same "$(alerts_for quota,cpus=2,cores=-,cputime=1 full,cpus=2,cores=-,cputime=2)" 'idle /quota'
    done
    same "$(ALL='' alerts_for swaps,cpus=8,cores=8,wait.memory=6 hung,cpus=1,cores=1,cputime=1,stops=2)" 'stalled /hung'
}

# Where the memory controller is in cgroup v1, another metric must stand in for memory.anon.
@test "pmie names a real job that sleeps on its CPU" {
    need_cgroups
    conf '[cgroup]' "$J/*" cpu-clock
    start
    need_bpf
    mkdir "$cgroups/asleep"
    taskset -c 0 sh -c "echo 0 >$cgroups/asleep/cgroup.procs; exec sleep 600" 3>&- &
    disown
    pmie_rules 0.2
    [ -e "$cgroups/asleep/memory.stat" ] || sed -i s/memory.anon/cputime/ "$PCP_DERIVED_CONFIG"
    pmie -c "$dir/pmie.conf" 2>"$dir/said" 3>&- &
    disown
    wait_until test -s "$dir/alerts"
    same "$(sort -u "$dir/alerts" "$dir/said")" "A job leaves its CPUs idle [on $(hostname) run: pcp perfevent job $J/asleep]"
}
