# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The parts of the benchmark that time fetches.
# shellcheck disable=SC2034,SC2154 # It shares its variables with bench.bash.

GAP_MS=${GAP_MS:-200}
FETCHES=${FETCHES:-11} # In each round.
EVENTS=$H.bench

start_load() {
    for ((cpu = 0; cpu < N_CPUS; cpu++)); do
        taskset -c $cpu sh -c 'while :; do :; done' &
        load+=($!)
    done
}

stop_load() {
    [ -z "${load:-}" ] || kill "${load[@]}"
    [ -z "${load:-}" ] || wait "${load[@]}" || true
    load=()
}

# measure ROW AGENT VALUES METRIC...: a line of results. The agent must serve that many values.
measure() {
    local median tail interrupts values cpu
    read -r median tail interrupts values cpu < <("$TOOLS/fetch" -g "$GAP_MS" -p "$(agent_pid)" "$FETCHES" "${@:4}")
    same "$values" "$3"
    echo "$1|$2|$median|$tail|$interrupts|$cpu|$(memory "$(agent_pid)")|$started_in"
} >>"$dir/results"

# measure_floor AGENT: a fetch that reads no counter. Stock has none, since it always reads them all.
measure_floor() {
    [[ $1 != ours && $1 != base ]] || measure floor "$1" 1 perfevent.version
}

# Each figure is the median of the rounds, in which the agents take turns.
summarize() {
    printf '\n%s, %d ms apart\n' "$1" "$GAP_MS"
    sort -s -t '|' -k 1,1V "$dir/results" | gawk -F '|' '
        !(($1, $2) in count) { order[++n_rows] = $1 SUBSEP $2 }
        { round = ++count[$1, $2]; for (i = 3; i <= NF; i++) seen[$1, $2, i][round] = $i + 0 }
        function median(row, i, n) { n = asort(seen[row, i]); return seen[row, i][int((n + 1) / 2)] }
        function ratio(above, below) {
            if (above == below || !(above in count) || !(below in count)) return "-"
            return sprintf("%.2f", median(above, 3) / median(below, 3))
        }
        END {
            printf "%-20s %-15s %9s %7s %10s %7s %6s %8s %10s %10s %13s\n", "", "agent", "median us", "p99 us",
                "interrupts", "CPU us", "RSS MB", "start ms", "time/floor", "stock/time", "time/base"
            for (r = 1; r <= n_rows; r++) {
                row = order[r]; split(row, key, SUBSEP)
                printf "%-20s %-15s %9d %7d %10.1f %7d %6.1f %8d %10s %10s %13s\n", key[1], key[2], median(row, 3),
                    median(row, 4), median(row, 5), median(row, 6), median(row, 7), median(row, 8),
                    ratio(row, "floor" SUBSEP "ours"), ratio(key[1] SUBSEP "stock", row),
                    ratio(row, key[1] SUBSEP gensub(/^ours/, "base", 1, key[2]))
            }
        }'
    rm "$dir/results"
}

# one_round COUNT: each agent counts that many events, and serves their values and duty cycles.
one_round() {
    local agent
    configure "$1" "$1"
    for agent in "${agents[@]}"; do
        start_agent "$agent"
        measure "$1 events" "$agent" $((2 * n_counters)) "$EVENTS"
        [ "$1" != 256 ] || measure "1 event of 256" "$agent" $((2 * N_CPUS)) "$EVENTS.e0001"
        measure_floor "$agent"
        stop
    done
}

rounds() {
    local round size
    for ((round = 0; round < ROUNDS; round++)); do
        for size; do one_round "$size"; done
    done
}

part_events() {
    rounds 8 64 256
    summarize "Fetches with the CPUs otherwise idle"
}

part_busy() {
    start_load
    rounds 64
    stop_load
    summarize "Fetches with a busy loop on each CPU"
}

part_scale() {
    ROUNDS=3 rounds 2560
    summarize "Fetches of very many events"
}

# The same 64 events in three forms. Each formula divides one pair of them.
part_totals() {
    local round names
    configure 64 64
    { echo '[formulas]' && seq -f %04g 64 | paste - - | awk '{ print "f" $1 " = (bench.e" $1 " + 1) / (bench.e" $2 " + 1)" }'; } \
        >>"$dir/perfevent/perfevent.conf"
    mapfile -t names < <(seq -f bench.e%04g.value 64)
    for ((round = 0; round < ROUNDS; round++)); do
        start_agent ours
        measure "each CPU's values" ours "$n_counters" "${names[@]/#/$H.}"
        measure "the host's totals" ours 64 "${names[@]/#/perfevent.host.hwcounters.}"
        measure "the host's formulas" ours 32 perfevent.host.formula.f{0001..0064..2}.value
        measure_floor ours
        stop
    done
    summarize "Fetches of 64 events in three forms"
}

part_cgroups() {
    local round agent
    for ((round = 0; round < ROUNDS; round++)); do
        for agent in "${versions[@]}" "${versions[@]/%/-no-bpf}"; do
            start_on_cgroups "$agent" 256
            measure "256 jobs x 4 events" "$agent" 1024 \
                perfevent.cgroup.hwcounters.{page_faults,major_faults,context_switches,cpu_clock}.value
            measure_floor "$agent"
            stop
        done
    done
    summarize "Fetches of jobs' values"
}

call_interrupts() { awk '/Function call interrupts/ { for (i = 2; i <= NF; i++) total += $i } END { print total }' /proc/interrupts; }

# measure_exporter ROW PROGRAM. The first scrape, which connects, is not timed.
measure_exporter() {
    local address pid before interrupts
    address=127.0.0.1:$(free_port)
    before=${EPOCHREALTIME/./}
    "$2" --web.listen-address="$address" --collector.disable-defaults --collector.perf \
        --web.disable-exporter-metrics 2>"$dir/exporter.log" &
    pid=$!
    wait_until curl -sf --noproxy '*' -o "$dir/scrape" "http://$address/metrics"
    started_in=$(((${EPOCHREALTIME/./} - before) / 1000))
    grep -q '^node_perf_page_faults_total' "$dir/scrape"
    before=$(cpu_time $pid)
    interrupts=$(call_interrupts)
    curl -s --noproxy '*' --rate "$((60000 / (GAP_MS + 1)))/m" -w '%{stderr}%{time_total}\n' \
        "http://$address/metrics?[0-$FETCHES]" 2>&1 >/dev/null | sed 1d | sort -n >"$dir/times"
    printf '%s|%s|%s|%d|%d|%s|%d\n' "$1" node_exporter \
        "$(awk '{ us[NR] = $1 * 1e6 } END { printf "%d|%d", us[int(NR / 2) + 1], us[int(NR * 0.99) + 1] }' "$dir/times")" \
        $((($(call_interrupts) - interrupts) / (FETCHES + 1))) $((($(cpu_time $pid) - before) / (FETCHES + 1))) \
        "$(memory $pid)" $started_in >>"$dir/results"
    kill $pid
    wait $pid || true
}

part_exporter() {
    local round exporter
    exporter=$(command -v node_exporter || find_peer prometheus-node-exporter) || {
        printf '\nnode_exporter is not installed, and apt cannot get it, so it is skipped.\n'
        return
    }
    conf '[perf]' {page,minor,major}-faults context-switches cpu-migrations
    n_counters=$((5 * N_CPUS))
    for ((round = 0; round < ROUNDS; round++)); do
        start_agent ours
        measure "5 software events" ours $((2 * n_counters)) "$H"
        measure_floor ours
        stop
        measure_exporter "5 software events" "$exporter"
    done
    summarize "Fetches beside scrapes of node_exporter's perf collector"
}

# The CPU time of so many intervals of 10 ms, in microseconds.
perf_stat_time() {
    local TIMEFORMAT='%3U %3S'
    { time with_tracefs perf stat -a -A -I 10 --interval-count "$1" -o /dev/null -e "$2" 2>/dev/null; } 2>&1 |
        awk '{ printf "%.0f", ($1 + $2) * 1e6 }'
}

part_perf() {
    local size events
    if ! perf --version >/dev/null 2>&1; then
        printf '\nperf is not installed, so it is skipped.\n'
        return
    fi
    echo
    for size in 8 64 256; do
        events=$(seq "$size" | sed s/.*/alignment-faults/ | paste -sd ,)
        echo "perf stat -a -A -I, $size events: $((($(perf_stat_time 410 "$events") - $(perf_stat_time 10 "$events")) / 400)) us of CPU for each interval"
    done
}
