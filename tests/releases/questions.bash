# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What store.sh asks of a release once, and releases.bats asks of today's programs. Each ask_*
# function reads the release's folder, $release, and writes its answers in the folder $answers.
# shellcheck disable=SC2154 # The callers set those two, and helpers.bash the rest.

CALLS=perfevent.cgroup.hwcounters.calls.made.value

put() { mkdir -p "$(dirname "$dir/root/$1")" && printf '%s\n' "${@:2}" >"$dir/root/$1"; }

# In the made-up file, the energy register overlaps the one that says 150 W.
put_energy() { put_msr 0x611 "$(printf %x $((0x4b0 << 24 | $1)))"; }

# A machine with two CPUs and every kind of event. Its root cgroup is the test's own.
make_site() {
    local resctrl=sys/fs/resctrl
    need_two_cpus
    pmu_for_workload
    need_cgroups
    ln -sfn "$cgroups" "$dir/root/sys/fs/cgroup"
    mkdir -p "$cgroups"/batch/{a,b}
    pmu p 1 events/{ms,level,not-configured}=event=0x7 events/ms.scale=1e-6 events/ms.unit=ms events/level.snapshot=1
    pmu uncore_x_0 1 cpumask=0 events/reads=event=0x7
    pmu uncore_x_1 1 cpumask=0 events/reads=event=0x7
    make_xeon
    put libpfm-pmus perf
    rm "$dir/root/sys/devices"
    put sys/devices/system/cpu/online 0-1
    put sys/devices/system/cpu/cpu0/topology/physical_package_id 0
    put sys/devices/system/cpu/cpu1/topology/physical_package_id 0
    put sys/devices/system/node/node0/cpulist 0-1
    put_msr 0x606 0xa0e03
    put_msr 0x614 0x4b0
    put_energy 0x1
    put $resctrl/info/PERF_PKG_MON/mon_features core_energy uops_retired
    put $resctrl/info/PERF_PKG_MON/num_rmids 384
    put $resctrl/info/L3_MON/mon_features llc_occupancy
    put $resctrl/info/L3_MON/num_rmids 576
    put $resctrl/mon_data/mon_PERF_PKG_00/core_energy 2.500000
    put $resctrl/mon_data/mon_PERF_PKG_00/uops_retired 77
    put $resctrl/mon_groups/job/mon_data/mon_L3_08/llc_occupancy 4096
}

# run_agent [OPTION...]: a start, and some known work.
run_agent() {
    put_energy 0x1
    start "$@"
    workload 0 1000
    in_cgroup batch/a "$TOOLS/workload" 0 234
    put_energy 0x8001
    same "$(value "$H.calls.made.value" cpu0) $(value perfevent.cgroup.derived.twice.value /batch/a)" "1234 468"
}

# by_metric PMINFO-ARGUMENT...: its lines, each led by the metric's name.
by_metric() { pminfo "$@" | awk '/^perfevent/ { name = $1; print; next } NF { print name, $0 }'; }

# A line for each of the agent's labels. The others are pmcd's, and describe the host.
labels() {
    by_metric -fl perfevent | jq -Rr 'capture("(?<of>.*) labels (?<set>{.*)") |
        "\(.of) label \(.set | fromjson | del(.hostname, .domainname, .machineid, .userid, .groupid) |
            to_entries[] | "\(.key)=\(.value | tojson)")"'
}

# answer NAME SUBCOMMAND ARGUMENT...: the exit status and then the JSON, a value on each line.
answer() {
    local status=0
    "${cli_wrapper[@]}" "$CLI" "$2" --json "${@:3}" >"$dir/json" 2>"$dir/said" || status=$?
    { echo "{\"exit\":$status}" && jq -c . "$dir/json"; } >"$answers/$1.json"
}

# ask_names NAME [OPTION...]: of an agent that has no id file yet.
ask_names() {
    rm -f "$dir"/config/pmda/*
    run_agent "${@:2}"
    {
        by_metric -md perfevent
        by_metric -f perfevent | sed 's/ value .*//'
        pmprobe "$H" perfevent.{derived,times}
        labels
        pminfo -t perfevent | sed -n 's/ \[..*\]$/ has a summary/p'
        by_metric -T perfevent | sed -n 's/ Help:$/ has help/p'
        by_metric -f perfevent.{active,config.errors,perfalloc,event.state,event.counting,resctrl.{rmids,energy,perf,l3}} \
            perfevent.derived.{half,joules} perfevent.cgroup.followed $CALLS
        by_metric -f "$H" | grep -E "^$H.(calls|p\.|uncore_x_0|RAPL)"
        by_metric -f perfevent.event.reason | sed 's/ value "..*"$/ has a reason/'
    } | LC_ALL=C sort -u >"$answers/$1.txt"
    stop
}

ask_live_status() {
    run_agent
    answer live-status status -t 0.1
    stop
}

ask_site() {
    answer site-probe list --probe software.
    answer site-pmus list --pmus --sysroot "$dir/root"
    answer site-list list --sysroot "$dir/root" '*.*'
    answer site-check check --sysroot "$dir/root"
    answer site-check-C check -C --sysroot "$dir/root"
}

ask_machines() {
    local file machine
    # Without these, libpfm4 would answer for the real CPU.
    local -A libpfm=([xeon]='skx ix86arch' [sapphire]=ix86arch [alderlake]=ix86arch [zen]=amd64_fam19h_zen4)
    for file in "$release"/machines/*.txt; do
        machine=$(basename "$file" .txt)
        tests/lib/unpack-machine.sh "$file" "$dir/$machine"
        echo "${libpfm[$machine]:-} perf perf_raw" >"$dir/$machine/libpfm-pmus"
        answer "machine-$machine-list" list --sysroot "$dir/$machine" '*.*'
        answer "machine-$machine-examples" check --sysroot "$dir/$machine" "$release/examples.conf"
        answer "machine-$machine-shipped" check --sysroot "$dir/$machine" "$release/shipped.conf"
    done
}

# The answers are also records that a user might have stored.
ask_stat() {
    local cli_wrapper=(on_pmus)
    answer stat-group stat -r 2 -e '{calls.made,alignment-faults},emulation-faults:u' "$TOOLS/workload" 0 321
    answer stat-system stat -a -e calls.made "$TOOLS/workload" 0 45
    answer stat-failed stat -e alignment-faults sh -c 'exit 3'
    answer stat-five-runs stat -r 5 -e calls.made "$TOOLS/workload" 0 100
}

# ask_archive VERSION SUBCOMMAND: about the archive of that release.
ask_archive() { (cd "$release/.." && answer "archive-$1-$2" "$2" -a "$1/archive"); }

ask_recording() {
    (cd "$release" && answer recording report recording && "$CLI" report --folded recording) >"$answers/recording.txt"
}

make_sapphire_rapids() {
    tests/lib/unpack-machine.sh tests/vendor/sapphirerapids.txt "$dir/vendor"
    echo none >"$dir/vendor/libpfm-pmus"
}

ask_tables() {
    cp "$release/perfevent.tables" "$dir/vendor"
    printf '%s\n' '[dynamic]' PLAIN.EVENT FAR.EVENT BOX.EVENT '[formulas]' a_share >"$dir/vendor.conf"
    answer tables-events list --sysroot "$dir/vendor" .event
    answer tables-metrics list --sysroot "$dir/vendor" a_share
    answer tables-check check --sysroot "$dir/vendor" "$dir/vendor.conf"
}

# try PROGRAM ARGUMENTS...: a call for each list of words.
try() {
    local words status
    for words in "${@:2}"; do
        status=0
        # shellcheck disable=SC2086 # A list of words.
        (cd "$dir" && timeout 60 "${AGENT%/*}/$1" $words) </dev/null >/dev/null 2>&1 || status=$?
        echo "$1 $words: $status"
    done
}

ask_exit_codes() {
    conf '[perf]' cs
    printf '[perf]\ncs nod\n' >"$dir/invalid"
    printf '[perf]\nno.such\n' >"$dir/unavailable"
    touch "$dir/unused"
    try pmdaperfevent --help --version --nope extra '-d x' '-i x' '-p -u socket' '-U no-such-user' '--sysroot absent' -c
    start_command "$AGENT"
    try perfalloc --help -v --nope --status true false '--strict true' ./absent ./unused '-f absent true' \
        '-f unused true' '-f unused --strict true' '--timeout x true'
    try pcp-perfevent '' --help --version nope {list,check,status,stat}\ --{help,nope} \
        'list software.' 'list no-such-thing' 'list a b' 'list --sysroot absent' \
        check 'check '{invalid,unavailable,absent} 'check --strict unavailable' \
        'status -t 0.1' 'status -t x' 'status -a absent' \
        stat 'stat -e cs' 'stat -e cs '{true,false,./absent,./unused} 'stat -e no.such true' 'stat -r 0 -e cs true'
    stop
    try pcp-perfevent 'status -t 0.1 --json'
} >"$answers/exit-codes.txt"

# The names and encodings of hardware events are libpfm4's, which has tables for each architecture.
libpfm_build() { echo "$(basename "$(realpath "$(cc -print-file-name=libpfm.so)")") on $(uname -m)"; }
