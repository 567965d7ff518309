# shellcheck shell=dash
# shellcheck disable=SC2086 # The prefix of metric names has no blanks.
# SPDX-License-Identifier: GPL-2.0-or-later
# One Neoverse N1 with the kernel's own PMU driver: six counters and a cycle counter.

# is_reading WAY: the agent did not fall back from what was asked.
is_reading() { grep -q "reading counters with $1" /tmp/perfevent.log; }

start_reading() {
    if [ "$1" = BPF ]; then start; else start --no-bpf; fi && is_reading "$1"
}

counts_a_known_loop() {
    conf '[perf]' 'instructions:u name=e'
    start_reading "$1" || return
    counted=$(spin 1000000000 0 $H.e.value) || return
    echo "counted $counted of 2000000000"
    between 2000000000 2002000000 "$counted"
}

# The fetches add instructions of their own, so the truth is a pinned counter that never waits.
estimates_a_shared_counter() {
    conf '[perf]' 'instructions:u:pinned=1 name=truth' cycles \
        "$(for i in $(seq 11); do echo "instructions:u name=shared.e$i"; done)"
    start_reading "$1" || return
    counts=$(spin "$3" "$2" $H.truth.value $H.shared) || return
    ratios=$(echo "$counts" | awk '{ for (i = 2; i <= NF; i += 2) printf "%.4f ", $i / $1 }')
    echo "estimate over truth: $ratios"
    between 0.3 0.7 "$(value $H.shared.e1.dutycycle cpu0)" && between 0.98 1.02 "$ratios"
}

# Both members count the same thing, so any difference at all is ours or the grouping's.
keeps_a_groups_ratio() {
    conf '[perf]' '{instructions name=pair.a, instructions name=pair.b}:u' \
        "$(for i in $(seq 8); do echo "instructions:u name=e$i"; done)"
    start_reading "$1" || return
    counts=$(spin 200000000 10 $H.pair.a.value $H.pair.b.value) || return
    echo "counted $counts of 400000000, at a duty of $(value $H.pair.a.dutycycle cpu0)"
    between 0.1 0.9 "$(value $H.pair.a.dutycycle cpu0)" && between 3.6e8 4.4e8 "$counts" &&
        [ "${counts% *}" = "${counts#* }" ]
}

# counts_two_jobs WAY OTHERS LEAST-DUTY MOST-DUTY: they take turns on the one CPU.
counts_two_jobs() {
    conf '[perf]' "$(for i in $(seq "$2"); do echo "instructions:k name=other$i"; done)" \
        '[cgroup]' '/job_*' 'instructions:u name=e'
    start_reading "$1" || return
    [ "$1" != BPF ] || grep -q 'cgroups with BPF' /tmp/perfevent.log || return
    in_cgroup job_a spin 1000000000 0 $H.e.value >/dev/null &
    in_cgroup job_b spin 500000000 0 $H.e.value >/dev/null && wait $! || return
    a=$(value $C.e.value /job_a) b=$(value $C.e.value /job_b) duty=$(value $C.e.dutycycle /job_a)
    echo "counted $a of 2000000000 and $b of 1000000000, at a duty of $duty"
    between 1.98e9 2.02e9 "$a" && between 0.99e9 1.01e9 "$b" && between "$3" "$4" "$duty"
}

# Here a cycle is an instruction, so the eight events are one count in spellings that cannot share
# a counter. They make two groups, which take turns with each other and with the file's events.
# evaluates_over_multiplexed_groups WAY VALUES
evaluates_over_multiplexed_groups() {
    terms="instructions:u + inst_retired:u + r8:u + cycles:u + cpu_cycles:u + r11:u"
    terms="$terms + armv8_pmuv3@event=8,long@u + armv8_pmuv3@event=0x11,long@u"
    conf '[perf]' "$(for i in $(seq 4); do echo "instructions:k name=other$i"; done)" \
        '[cgroup]' /job_a '[formulas]' "mean = ($terms) / 8" 'ratio = inst_retired:u / r8:u'
    start_reading "$1" || return
    in_cgroup job_a spin 1000000000 0 perfevent.version >/dev/null || return
    values=$(pminfo -f perfevent.host.formula.mean.value perfevent.cgroup.formula.mean.value \
        perfevent.host.formula.ratio.value | sed -n 's/.* value //p' | xargs)
    duty=$(value $H.inst_retired_u.dutycycle cpu0)
    echo "the host's and the job's of 2000000000, and a ratio of 1: $values, at a duty of $duty"
    [ "${values##* }" = 1 ] && between 0.1 0.6 "$duty" && [ "$(echo "$values" | wc -w)" = "$2" ] &&
        between 1.96e9 2.04e9 "${values% *}" &&
        pminfo -T perfevent.host.formula.mean.value | grep 'includes estimates'
}

# The job's instructions and cycles take turns with other events, so each is an estimate of its own.
reports_a_jobs_ipc() {
    conf '[perf]' "$(for i in $(seq 8); do echo "instructions:k name=other$i"; done)" \
        '[cgroup]' /job_7 instructions cycles
    start || return
    echo 'log mandatory on 200 msec { perfevent.cgroup perfevent.formula }' >/tmp/logger.conf
    pmlogger -c /tmp/logger.conf -l /tmp/pmlogger.log /tmp/jobs &
    logger=$!
    sleep 0.4 && mkdir /sys/fs/cgroup/job_7
    in_cgroup job_7 spin 1000000000 0 perfevent.version >/dev/null && rmdir /sys/fs/cgroup/job_7 || return
    sleep 0.5 && kill $logger && wait $logger
    pcp-perfevent job -a /tmp/jobs job_7 | tee /tmp/report && grep -q 'Counts are whole$' /tmp/report &&
        between 0.99 1.01 "$(pcp-perfevent job -a /tmp/jobs --json job_7 | sed -n 's/.*"ipc": \([0-9.]*\).*/\1/p')"
}

names_the_member_that_does_not_fit() {
    conf '[perf]' "{$(for i in $(seq 7); do printf 'instructions name=e%s,' "$i"; done)cs}" cycles
    start || return
    value perfevent.event.reason e1 | grep 'breaks at its member e7' && state_is cs unavailable &&
        state_is cycles counting
}

hands_the_counters_over() {
    conf '[perf]' "$(for i in $(seq 6); do echo "instructions name=e$i"; done)"
    start || return
    echo 2 >/proc/sys/kernel/perf_event_paranoid
    beside=$(occupy share) && under=$(perfalloc --strict occupy share) || return
    echo "a user's six counters ran for $beside of the time beside the agent, and $under under perfalloc"
    between 0 0.9 "$beside" && between 1 1 "$under"
}

reports_starvation() {
    conf '[perf]' instructions
    start || return
    occupy pin &
    wait_until state_is instructions starved || return
    value perfevent.event.reason instructions | grep pinned && [ -z "$(value $H.instructions.value cpu0)" ] || return
    kill $!
    wait_until state_is instructions counting && [ -n "$(value $H.instructions.value cpu0)" ]
}

serves_the_shipped_file() {
    start -c /project/perfevent.conf || return
    between 1 1 "$(value $H.INSTRUCTIONS_RETIRED.dutycycle cpu0)" "$(value $H.UNHALTED_REFERENCE_CYCLES.dutycycle cpu0)" &&
        between 1 1e18 "$(value $H.INSTRUCTIONS_RETIRED.value cpu0)" && state_is cycles counting
}

free_counters() { pmprobe -v perfevent.counters.free | cut -d ' ' -f 3; }
has_free() { [ "$(free_counters)" = "$1" ]; }

# QEMU lacks three of the events that the shipped file counts on a real Neoverse. Raw events take
# their counters.
start_shipped_in_full() {
    conf "$(cat perfevent.conf)" '[dynamic]' 'r21 if=!event:br_retired' \
        'r22 if=!event:br_mis_pred_retired' 'r24 if=!event:stall_backend'
    start && has_free 2 && pcp-perfevent status | grep '^Free *2 general' &&
        pcp-perfevent check | grep '^Free *2 general' || return
    echo 2 >/proc/sys/kernel/perf_event_paranoid
    chmod 1777 /tmp
}

as_user() { /usr/sbin/chroot --userspec 1000:1000 / "$@"; }

# users_count PERF-OPTION...: of the instructions in a loop of 2,000,000,000.
users_count() {
    as_user perf stat -x , "$@" spin 1000000000 0 perfevent.version 2>&1 >/dev/null |
        tee /tmp/counts | awk -F , '$3 ~ /^instructions/ { print $1; exit }'
}

users_perf_stat_works() {
    start_shipped_in_full || return
    for options in '' '-e cycles,instructions' '-e instructions,cycles,r21,r22'; do
        counted=$(users_count $options)
        echo "perf stat $options: $(grep -E 'instructions|,cycles' /tmp/counts | cut -d , -f 1,3,5 | xargs)"
        between 1.96e9 2.04e9 "$counted" "$(awk -F , '$3 ~ /^cycles/ { print $1 }' /tmp/counts)" || return
    done
    between 1 1 "$(value $H.INSTRUCTIONS_RETIRED.dutycycle cpu0)" && [ "$(value perfevent.event.state cycles)" = counting ]
}

# The loop takes 2,000,000,000 cycles.
users_samples() {
    rm -f /tmp/user.data
    as_user perf record -q -e cycles -c 10000000 -o /tmp/user.data spin 1000000000 0 perfevent.version >/dev/null
    as_user perf script -F period -i /tmp/user.data 2>/dev/null | wc -l
}

users_perf_record_works() {
    start_shipped_in_full || return
    samples=$(users_samples)
    echo "perf record got $samples samples of 200"
    between 196 204 "$samples"
}

# So the two tests above cannot pass for want of competition.
users_get_nothing_at_none_free() {
    conf '[perf]' cycles "$(for i in $(seq 6); do echo "instructions name=e$i"; done)"
    start && has_free 0 && pcp-perfevent status | grep '^Free *warning' &&
        pcp-perfevent check | grep '^Free *warning' || return
    [ "$(users_count -e instructions)" = '<not counted>' ] && [ "$(users_samples)" = 0 ] &&
        [ "$(perfalloc --strict pmprobe -v perfevent.counters.free)" = 'perfevent.counters.free 1 6' ] &&
        wait_until has_free 0
}

# frees_beside_jobs WAY WITH-ONE WITH-TWO: the second job is inside the first.
frees_beside_jobs() {
    conf '[perf]' instructions '[cgroup]' /outer /outer/inner instructions
    start_reading "$1" && has_free 5 || return
    mkdir /sys/fs/cgroup/outer && wait_until has_free "$2" &&
        mkdir /sys/fs/cgroup/outer/inner && wait_until has_free "$3" &&
        rmdir /sys/fs/cgroup/outer/inner /sys/fs/cgroup/outer && wait_until has_free 5
}

# median EVENTS COMMAND...: the first event's.
median() {
    pcp-perfevent stat --json -o /tmp/record -e "$@" >/dev/null && sed -n 's/.*"median": \(.*\),/\1/p' /tmp/record | head -n 1
}

# spin forks, and the agent has every counter.
stat_agrees_with_perf() {
    conf '[perf]' "$(for i in $(seq 6); do echo "instructions name=e$i"; done)"
    start || return
    ours=$(median instructions:u spin 1000000000 0 perfevent.version) || return
    theirs=$(perfalloc perf stat -x , -e instructions:u spin 1000000000 0 perfevent.version 2>&1 >/dev/null | cut -d , -f 1)
    echo "stat counted $ours, and perf $theirs"
    between 2e9 2.01e9 "$ours" && between $((theirs - theirs / 1000)) $((theirs + theirs / 1000)) "$ours" &&
        grep -q '"reserved": true' /tmp/record && grep -q '"estimated": false' /tmp/record
}

# With -icount, QEMU runs one instruction in each cycle.
stat_gives_ipc() {
    ipc=$(pcp-perfevent stat -x , spin 100000000 0 perfevent.version 2>&1 | sed -n 's/^,*\(.*\),ipc$/\1/p')
    echo "the IPC is $ipc"
    between 0.99 1.01 "$ipc"
}

stat_flags_estimates() {
    conf '[perf]' cs
    start || return
    events=$(seq 12 | sed s/.*/instructions:u/ | xargs | tr ' ' ,)
    for option in -r1 -a; do
        ours=$(median "$events" $option spin 500000000 0 perfevent.version) || return
        echo "stat $option estimated $ours of 1000000000"
        between 0.98e9 1.02e9 "$ours" && grep -q '"estimated": true' /tmp/record || return
    done
    pcp-perfevent stat -e "$events" spin 50000000 0 perfevent.version 2>&1 | grep -m 1 'an estimate: multiplexed'
}

# An outer perf counts twelve events of the same tasks, so the sampled one has about half the turns.
record_flags_multiplexing() {
    conf '[perf]' cs
    start || return
    pcp-perfevent record -e instructions:u -c 10000000 -o /tmp/alone spin 100000000 0 perfevent.version &&
        perf stat -o /dev/null -e "$(seq 12 | sed s/.*/instructions:u/ | xargs | tr ' ' ,)" \
            pcp-perfevent record -e instructions:u -c 10000000 -o /tmp/crowded spin 250000000 0 perfevent.version || return
    duty=$(sed -n 's/.*"duty": \(.*\),/\1/p' /tmp/crowded/record.json)
    share=$(sed -n 's/.*"samples": \(.*\),/\1/p' /tmp/crowded/record.json | awk -v duty="$duty" '{ print $1 / 50 / duty }')
    echo "the duty was $duty, and the samples were $share of what it foretells"
    between 0.2 0.8 "$duty" && between 0.9 1.1 "$share" && pcp-perfevent report /tmp/crowded | grep 'had a counter for only' &&
        grep -E '"duty": (1|0\.99)' /tmp/alone/record.json
}

check_foretells_multiplexing() {
    for case in 6:no 7:yes; do
        conf '[perf]' cycles "$(for i in $(seq "${case%:*}"); do echo "instructions name=e$i"; done)"
        start && pcp-perfevent check | grep "^Multiplexed *${case#*:}" || return
        sleep 0.2
        duty=$(value $H.e1.dutycycle cpu0)
        if [ "${case#*:}" = no ]; then between 1 1 "$duty"; else between 0.1 0.99 "$duty"; fi || return
        pmcd_stop
    done
}

# QEMU runs an instruction a nanosecond, and its cycles are nanoseconds.
gives_ipc_from_stocks_file() {
    start -c /etc/pcp/perfevent/perfevent.conf || return
    spin 500000000 0 perfevent.version >/dev/null &
    ratios=$(for name in ipc ghz; do
        PCP_DERIVED_CONFIG=derived.conf pmval -t 0.2 -s 2 perfmetric.$name | tail -n 1
    done | xargs)
    wait $!
    echo "IPC and GHz: $ratios"
    between 0.98 1.02 "$ratios"
}

# alerts EVENTS
alerts() {
    conf '[perf]' "$(for i in $(seq "$1"); do echo "instructions name=e$i"; done)"
    start && pmie -v -c /tmp/pmie.conf -T 1.1 | grep -c ': true'
    pmcd_stop
}

pmie_notices_multiplexing() {
    mkdir -p /tmp/rules && cp -r /etc/pcp/pmieconf/global /tmp/rules && cp -r rules /tmp/rules/perfevent
    printf 'modify %s\n' 'global delta 0.5' 'perfevent.multiplexed enabled yes' |
        pmieconf -r /tmp/rules -f /tmp/pmie.conf || return
    [ "$(alerts 8)" = 0 ] && [ "$(alerts 16)" -gt 0 ]
}

# verifies STATUS RESULT CHECK...: verify exits so, and each of the checks has that result.
verifies() {
    local wanted=$1 result=$2 name
    shift 2
    pcp-perfevent verify "$@" >/tmp/verified
    status=$?
    cat /tmp/verified
    for name; do grep -q "^$name  *$result " /tmp/verified || return; done
    [ $status = "$wanted" ]
}

verify_passes() {
    conf "$(cat perfevent.conf)" '[cgroup]' '/job_*' instructions
    start && verifies 0 passed instructions cycles page-faults cgroup
}

# verify_with_scale SCALE OTHERS STATUS RESULT: OTHERS more events compete for the counters.
verify_with_scale() {
    conf '[perf]' 'instructions name=e' cycles "$(for i in $(seq "$2"); do echo "instructions name=e$i"; done)" \
        '[instructions:derived]' "e $1" '[cycles:derived]' "cycles $1"
    start && verifies "$3" "$4" instructions cycles
}

# share FUNCTION: its own part of the profile, in percent.
share() { pcp-perfevent report /tmp/profile | awk -v name="$1" '$4 == name { print $1 + 0 }'; }

# record_finds_the_hot_function OPTION...: as an ordinary user, while the agent has every counter.
record_finds_the_hot_function() {
    conf '[perf]' cycles "$(for i in $(seq 6); do echo "instructions name=e$i"; done)"
    start || return
    echo 2 >/proc/sys/kernel/perf_event_paranoid
    rm -rf /tmp/profile && chmod 1777 /tmp || return
    as_user pcp-perfevent record -o /tmp/profile "$@" hotspots 300 || return
    pcp-perfevent report /tmp/profile | tee /tmp/report | head -n 7
    between 70 80 "$(share hot)" && between 20 30 "$(share cold)" && ! grep Warning /tmp/report &&
        grep -q "samples of ${2:-cycles}, .*user mode only" /tmp/report && grep -q '"reserved": true' /tmp/profile/record.json
}

record_tells_of_throttling() {
    rate=/proc/sys/kernel/perf_event_max_sample_rate
    before=$(cat $rate)
    rm -rf /tmp/profile && echo 1000 >$rate || return
    pcp-perfevent record -o /tmp/profile -e cycles -c 100000 hotspots 100
    echo "$before" >$rate
    pcp-perfevent report /tmp/profile | grep 'the kernel throttled sampling'
}

check "the shipped file gives atop's names at full duty" serves_the_shipped_file
check "beside the shipped file, a user's perf stat is within 2%" users_perf_stat_works
check "and a user's perf record gets its samples" users_perf_record_works
check "with no counter free they get nothing, and status and check warn" users_get_nothing_at_none_free
check "jobs take none of the free counters with BPF" frees_beside_jobs BPF 5 5
check "and without it, each level of jobs takes its own" frees_beside_jobs 'read()' 4 3
for way in BPF 'read()'; do
    check "a loop of known length is counted within 0.1%, with $way" counts_a_known_loop "$way"
    check "12 events on the counters are within 2% at 1 ms, with $way" estimates_a_shared_counter "$way" 1 1500000000
    check "a multiplexed group's members keep their exact ratio, with $way" keeps_a_groups_ratio "$way"
    check "two jobs' instructions are counted within 1%, with $way" counts_two_jobs "$way" 0 1 1
done
check "a formula over multiplexed groups is within 2% for the host and a job" evaluates_over_multiplexed_groups BPF 3
check "without BPF it is for the host, and the job has none" evaluates_over_multiplexed_groups 'read()' 2
check "and when their event is multiplexed" counts_two_jobs BPF 8 0.3 0.9
check "a job's report has its IPC within 1%" reports_a_jobs_ipc
check "a group that is too large names the member that broke it" names_the_member_that_does_not_fit
check "12 events are within 2% at 10 ms" estimates_a_shared_counter BPF 10 1500000000
check "and at 1 s" estimates_a_shared_counter BPF 1000 2000000000
check "under perfalloc a user gets the full counters" hands_the_counters_over
check "a counter that pinned users crowd out is starved, and then recovers" reports_starvation
check "stat takes the counters, and agrees with perf within 0.1%" stat_agrees_with_perf
check "stat with no events gives the IPC" stat_gives_ipc
check "stat flags multiplexed counts, and estimates them within 2%" stat_flags_estimates
check "record flags a multiplexed event, with its duty" record_flags_multiplexing
check "record finds a function with 75% of the cycles, within 5 points" record_finds_the_hot_function
check "and with the cycles in libpfm4's spelling" record_finds_the_hot_function -e arm_n1::CPU_CYCLES
check "report tells of a throttled PMU" record_tells_of_throttling
check "check foretells multiplexing" check_foretells_multiplexing
check "stock's own file gives IPC" gives_ipc_from_stocks_file
check "pmie fires on heavy multiplexing, and not on light" pmie_notices_multiplexing
check "verify passes with the shipped file" verify_passes
check "verify fails counters that read half" verify_with_scale 0.5 0 1 failed
check "verify passes multiplexed counters" verify_with_scale 1.0 11 0 passed
check "and fails them when they read half" verify_with_scale 0.5 11 1 failed

# shellcheck source=tests/guest/fallback.sh
. ./fallback.sh
