#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Each user's readings a second, and the host's pmlogger under a flood.
# shellcheck disable=SC2030,SC2031,SC2154 # A flood sets $answered and the like.
# shellcheck source=tests/lib/floods.bash
. tests/lib/floods.bash

ENERGY=perfevent.host.hwcounters.meter.value
COUNT=perfevent.host.hwcounters.clock.value

# start_with_energy [OPTION...]: the meter is a clock, so each of its readings is higher.
start_with_energy() {
    pmu clocks 1
    pmu power 1 cpumask=0 events/energy-pkg=event=0
    conf '[perf]' 'cpu-clock name=clock' 'power/energy-pkg/ name=meter' "${more[@]}"
    start "$@"
}

# kept_to RATE: the flood got its burst of one second's readings, and no more than the rate allows.
# The built-in events and formulas add a few to the burst of counts.
kept_to() {
    echo "$answered readings and $refused refusals in $took ms, at $1 a second"
    at_most "$1" "$answered"
    at_most "$answered" $(($1 + $1 * took / 1000 + ($1 == 100 ? 3 : 0)))
    at_most 1 "$refused"
}

# beside_the_logger USER HOST
beside_the_logger() {
    local metric rate
    for metric in "$ENERGY 20" "$COUNT 100"; do
        read -r metric rate <<<"$metric"
        before=$(value perfevent.refused)
        start_flood "$1" -h "$2" -c 50 fetch "$metric"
        wait_until has_refused "$before"
        logs_each_second $ENERGY $COUNT
        stop_flood
        kept_to "$rate"
        same "$old" 0
        echo "the logger's longest interval was $longest ms"
    done
}

# As PCP starts it, but with one worker: with more, version 6.0 crashes under a flood.
start_pmproxy() {
    need pmproxy curl
    proxy=127.0.0.1:$(free_port)
    rm -rf "$dir/proxy"
    install -d -o pcp "$dir/proxy"
    printf '%s\n' '[pmproxy]' {pcp,redis,resp,secure}.enabled=false \
        '['{discover,pmseries,pmsearch,redis,keys}$']\nenabled=false' >"$dir/pmproxy.conf"
    UV_THREADPOOL_SIZE=1 as_uid pcp pmproxy -f -A -c "$dir/pmproxy.conf" -i 127.0.0.1 -p "${proxy#*:}" \
        -s "$dir/proxy/socket" -l "$dir/proxy/log" -x "$dir/proxy/fatal" 3>&- &
    proxy_pid=$!
    disown
    wait_until get -o /dev/null "$proxy/metrics?names=perfevent.refused"
}

get() { curl -sf --noproxy '*' "$@"; }

# bats test_tags=slow
@test "a flood on the socket keeps to the rates, even from PCP's user, and the logger loses nothing" {
    start_with_energy
    beside_the_logger pcp unix:
    same "$(grep -c "refused uid $(id -u pcp) (pid .*20 readings of energy" "$log")" 1
    at_most "$(grep -c refused "$log")" $((1 + SECONDS / 60))
}

# bats test_tags=slow
@test "so does a flood over TCP, with an agent that runs as PCP's user" {
    start_with_energy -U pcp
    beside_the_logger root "127.0.0.1:$PMCD_PORT"
    grep 'refused a client with no known user' "$log"
}

# bats test_tags=slow
@test "so does a flood through pmproxy, which has the logger's uid" {
    start_with_energy
    for metric in "$ENERGY 20" "$COUNT 100"; do
        start_pmproxy
        read -r metric rate <<<"$metric"
        before=$(value perfevent.refused)
        began=$(date +%s%3N)
        for context in $(get "$proxy/pmapi/context?hostspec=local:&polltimeout=60&n=[1-50]" | jq .context); do
            curl -sN --fail-early --noproxy '*' "$proxy/pmapi/$context/fetch?names=$metric&n=[1-99999]" >>"$dir/fetched$rate" 3>&- &
            disown
        done
        wait_until has_refused "$before"
        logs_each_second $ENERGY $COUNT
        kill -KILL "$proxy_pid"
        took=$(($(date +%s%3N) - began))
        # After a refusal, pmproxy repeats the context's last value, or 0.
        answered=$(grep -o '"value":[1-9][0-9]*' "$dir/fetched$rate" | sort -u | wc -l)
        refused=$(($(value perfevent.refused) - before))
        kept_to "$rate"
        echo "the logger's longest interval was $longest ms"
    done
    grep "refused uid $(id -u pcp) " "$log"
}

@test "each road to a reading has its limit, however the event is spelled" {
    need_cgroups
    make_xeon
    put_msr 0x606 a0e03
    put_msr 0x611 1
    mkdir -p "$cgroups/a" "$dir/root/sys/fs/resctrl"
    pmu odd 1 events/e=event=1 events/e.unit=Joules
    more=('power/event=0/ name=raw' 'odd.e name=odd' 'RAPL:PACKAGE_ENERGY 0 name=rapl'
        '[mixed:derived]' raw meter '[plain:derived]' clock '[joules:derived]' clock
        '[formulas]' 'heat = mixed / clock' 'load = clock / duration_time' '[cgroup]' "$J/*" clock)
    start_with_energy
    uid=40000
    for metric in hwcounters.{meter,raw,odd,rapl}.value hwcounters.meter.dutycycle times.meter.{enabled,running} \
        {package,host}.hwcounters.meter.value {,package.,host.}derived.{mixed,joules}.value \
        {package,host}.formula.{heat,watts}.value \
        resctrl.energy.{core_energy,activity}; do
        flood $((++uid)) -q 20 fetch "perfevent.$metric"
        echo "$metric"
        kept_to 20
    done
    for metric in hwcounters.clock.{value,dutycycle} times.clock.running event.{state,reason,counting,enabled,lost} \
        {,package.,host.,cgroup.}{derived.plain,formula.load}.value cgroup.hwcounters.clock.value \
        cgroup.{cputime,gaps,life.cputime} resctrl.{reason,l3.llc_occupancy}; do
        flood $((++uid)) -q 20 fetch "perfevent.$metric"
        echo "$metric"
        kept_to 100
    done
}

@test "a refusal reads no counter, and neither does a metric that has no limit" {
    need strace
    more=('[formulas]' 'load = clock / duration_time')
    NO_BPF=1 start_with_energy
    strace -y -e trace=read -o "$dir/trace" -p "$(agent_pid)" 2>"$dir/strace.log" 3>&- &
    tracer=$!
    wait_until grep -qs attached "$dir/strace.log"
    flood nobody -n 300 fetch perfevent.{version,active,about,config,perfalloc,formula.load.interval,cgroup.followed}
    same "$answered $refused" "300 0"
    flood nobody -q 300 fetch $ENERGY
    kill $tracer
    wait $tracer || true
    kept_to 20
    same "$(grep -c perf_event "$dir/trace")" "$answered"
}

@test "users have limits of their own, root has none, and nobody can claim another's" {
    start_with_energy
    mkdir "$dir/root/etc"
    printf '%s\n' '# Ranges' alice:1 alice:100000:65536 >"$dir/root/etc/subuid"
    flood root -n 2000 fetch $ENERGY
    same "$answered $refused" "2000 0"
    flood nobody -h "unix:$PMCD_SOCKET?userid=0&processid=1" -q 20 fetch $ENERGY
    kept_to 20

    # A user's subordinate uids are one with the clients on TCP.
    began=$(date +%s%3N)
    all=0
    for uid in {100000..100004} 165535; do
        flood "$uid" -q 1 fetch $ENERGY
        all=$((all + answered))
    done
    flood root -h "127.0.0.1:$PMCD_PORT?userid=0" -q 1 fetch $ENERGY
    answered=$((all + answered)) took=$(($(date +%s%3N) - began)) kept_to 20
    flood 165536 -q 1 fetch $ENERGY
    kept_to 20
}

@test "a user who is out of energy still gets counts, and our tools wait or say why" {
    start_with_energy
    start_flood nobody -c 4 fetch $ENERGY
    wait_until has_refused
    is_refused() { as_nobody pminfo -f $ENERGY $COUNT >"$dir/both" && grep -q 'Try again' "$dir/both"; }
    wait_until is_refused
    grep -A 1 "$COUNT" "$dir/both" | grep ' value [0-9]'
    run as_nobody "$dir/cli" status -t 0.1
    if [ "$status" = 0 ]; then holds "$output" meter; else holds "$output" "limits each user's readings"; fi
    stop_flood

    flood nobody -q 1 fetch $ENERGY
    as_nobody "$dir/cli" status -t 0.001 --json | jq -e '.events[] | select(.name == "meter") | .rate > 0'
}

# bats test_tags=slow
@test "ordinary clients are never refused, though they split a large scrape and count as one user" {
    need pmrep pmie
    [ "$(ulimit -Hn)" -gt $((1100 * N_CPUS)) ] || skip "the hard limit on open files is too low"
    mapfile -t more < <(seq -f 'alignment-faults name=e%g' 1000)
    more+=('[joules:derived]' meter)
    AGENT=$BUILD/pmdaperfevent start_with_energy
    start_pmproxy
    tcp=127.0.0.1:$PMCD_PORT
    pmval -h "$tcp" -t 0.1 $ENERGY >"$dir/pmval" 3>&- &
    pmval_pid=$!
    get "$proxy/metrics?names=perfevent" | grep -c '^perfevent_hwcounters_e[0-9]*_value{.*"cpu0"' | grep -x 1000
    pminfo -h "$tcp" -f perfevent >"$dir/scrape"
    pmrep -h "$tcp" -t 0.5 -s 2 perfevent.host.derived >"$dir/pmrep"
    pmie -h "$tcp" -t 0.5 -T 1 -v <<<"$ENERGY; $COUNT;"
    log_as_pcp 8 'log mandatory on 1 sec { perfevent.'{hwcounters,derived,host,event}' }'
    as_nobody "$dir/cli" status -t 0.1 >"$dir/status"
    kill $pmval_pid
    same "$(value perfevent.refused)" 0

    # The burst has grown by the 50 fetches of one scrape.
    flood 40000 -q 1 fetch $COUNT
    at_most 150 "$answered"
}
