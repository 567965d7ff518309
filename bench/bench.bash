# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: BUILD=DIR [BASE=COMMIT] bash bench/bench.bash [PART...]
# Measures this agent beside its peers. docs/performance.md gives the method.
set -euo pipefail
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=bench/fetches.bash
. bench/fetches.bash
# shellcheck source=bench/jobs.bash
. bench/jobs.bash
# shellcheck source=bench/installed.bash
. bench/installed.bash
# shellcheck source=bench/archives.bash
. bench/archives.bash
# shellcheck source=bench/history.bash
. bench/history.bash
# shellcheck source=bench/upkeep.bash
. bench/upkeep.bash

ROUNDS=${ROUNDS:-7}

begin_outside_bats
trap 'stop_load; teardown' EXIT
pmu bench 1

versions=(ours)
if [ -n "${BASE:-}" ]; then
    base=$(bench/base.sh "$BUILD" "$BASE")
    versions=(base ours)
fi
agents=("${versions[@]}" ours-no-bpf)
if [ -x "$(stock pmdaperfevent)" ]; then
    agents=(stock "${agents[@]}")
else
    echo "Stock is not installed, so it is skipped."
fi

# configure COUNTED LISTED: alignment fault counters, under as many names.
# These never fire, so that thousands of them do not slow down the programs being timed.
# They are of one length, since stock opens an event again for each name that starts with its own.
configure() {
    rm -f "$pmus"/bench/events/* "$dir"/config/pmda/*
    for name in $(seq -f e%04g "$2"); do echo event=0x7 >"$pmus/bench/events/$name"; done
    mapfile -t lines < <(seq -f bench.e%04g "$1")
    n_counters=$(($1 * N_CPUS))
    conf '[dynamic]' "${lines[@]}"
}

is_counting_all() { [ "$("$TOOLS/fetch" 1 perfevent.version >/dev/null && pmprobe -v perfevent.active)" = "perfevent.active 1 $n_counters" ]; }

# Sets $started_in, in milliseconds from launching pmcd until every counter counts.
start_agent() {
    local command=("$BUILD/pmdaperfevent") before
    [[ $1 != base* ]] || command=("$base/pmdaperfevent")
    [[ $1 != *-no-bpf ]] || command+=(--no-bpf)
    [ "$1" != stock ] || command=("$(stock pmdaperfevent)" -U root)
    launch_on_mounted_pmus "${command[@]}"
    before=${EPOCHREALTIME/./}
    pmcd_launch pipe binary "$dir/launch"
    wait_until is_counting_all
    started_in=$(((${EPOCHREALTIME/./} - before) / 1000))
    sleep 0.3 # Ours watches perfalloc's lock for 200 ms after it starts.
}

cpu_time() { cat /proc/"$1"/task/*/schedstat | awk '{ total += $1 } END { printf "%.0f", total / 1000 }'; }
memory() { awk '/^VmRSS/ { printf "%.1f", $2 / 1024 }' "/proc/$1/status"; }
wakeups() { cat /proc/"$1"/task/*/status | awk '/ctxt_switches/ { total += $2 } END { print total }'; }

# find_peer PROGRAM: its path. Debian's package of that name is only unpacked, so no service comes with it.
find_peer() {
    local home=$BUILD/peers/$1
    command -v "$1" && return
    [ -d "$home/usr" ] ||
        (mkdir -p "$home" && cd "$home" && apt-get -qq -o APT::Sandbox::User=root download "$1" &&
            dpkg-deb -x ./*.deb .) >&2 || return
    echo "$home/usr/bin/$1"
}

default_logger_conf() {
    [ -e "$dir/logger.conf" ] || pmlogconf -c -q -d "$PWD/share/pcp/pmlogconf" "$dir/logger.conf" >/dev/null
    echo "$dir/logger.conf"
}

median() { sort -n | sed -n "$((ROUNDS / 2 + 1))p"; }

echo "$(sed -n 's/^model name.*: //p' /proc/cpuinfo | head -n 1), $N_CPUS CPUs, Linux $(uname -r), PCP $(pcp_setting PCP_VERSION)"
configure 1 1
start_agent ours
sed -n 's/.*\(reading counters\)/ours: \1/p' "$log"
stop
[ $# -gt 0 ] || set -- events totals cgroups busy scale exporter perf switches slowdown logged footprint jobs report nodes history sleep perfalloc cli tables
for part; do
    "part_$part"
    rm -rf "$dir/perfevent/perfevent.conf.d"
done
