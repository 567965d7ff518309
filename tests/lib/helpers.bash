# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Each test gets a directory of its own, $dir, and starts a private pmcd there.

# shellcheck source=scripts/private-pmcd.sh
. scripts/private-pmcd.sh

AGENT=$BUILD/sanitized/pmdaperfevent
CLI=$BUILD/sanitized/pcp-perfevent
TOOLS=$BUILD/tests/tools
PATH=$PATH:$(pcp_setting PCP_BINADM_DIR)
STOCK_DIR=$(pcp_setting PCP_PMDASADM_DIR)/perfevent
export H=perfevent.hwcounters
# The tracepoint of the system call that tools/workload makes.
CALL=syscalls:sys_enter_${LANE_CALL:-sched_rr_get_interval}

has_bpf() { [ -e "$BUILD/with-bpf-yes" ]; }
has_bpf || NO_BPF=1

setup() {
    [ "$(id -u)" = 0 ] || skip "counting on every CPU needs root"
    dir=$(mktemp -d)
    chmod 755 "$dir"
    pmcd_prepare "$dir" .
    export log=$dir/perfevent.log
    pmus=$dir/root/sys/bus/event_source/devices
    export ASAN_OPTIONS=log_path=$dir/sanitizer:verify_asan_link_order=0
    export UBSAN_OPTIONS=log_path=$dir/sanitizer
    export LSAN_OPTIONS=suppressions=$PWD/tests/lib/leaks.supp:print_suppressions=0
    N_CPUS=$(getconf _NPROCESSORS_ONLN)
}

teardown() {
    [ -n "${dir:-}" ] || return 0
    stop
    pkill -KILL -f "$dir/" || true
    [ -z "${cgroups:-}" ] || wait_until remove_cgroup "$cgroups"
    [ -z "${cpuset:-}" ] || wait_until remove_cgroup "$cpuset"
    [ -z "${blkio:-}" ] || wait_until remove_cgroup "$blkio"
    [ -n "${BATS_TEST_COMPLETED:-}" ] || tail -n 20 "$log" || true
    local reports
    # gcc 10's leak check leaves that line if pmcd kills the agent in the midst of it.
    reports=$(grep -hsv 'Unable to get registers from thread' "$dir"/sanitizer*) || true
    rm -rf "$dir" ${in_memory:+"$in_memory"}
    same "$reports" ""
}

begin_outside_bats() {
    # shellcheck disable=SC2317 # setup calls it.
    skip() { echo "$*" >&2 && exit 1; }
    setup
    BATS_TEST_COMPLETED=1
    trap teardown EXIT
}

# need PROGRAM...
need() {
    for program; do command -v "$program" >/dev/null || skip "$program is not installed"; done
}

# After the agent has started.
need_bpf() {
    grep -q 'with BPF' "$log" || skip "$(sed -n 's/.*interrupt for each: //p' "$log")"
}

# is_at_least MINIMUM VERSION
is_at_least() { printf '%s\n' "$@" | sort -CV; }
has_pcp() { is_at_least "$1" "$(pcp_setting PCP_VERSION)"; }

# need_pcp VERSION WHAT
need_pcp() { has_pcp "$1" || skip "$2 came with PCP $1"; }

need_two_cpus() {
    [ "$N_CPUS" -ge 2 ] || skip "this machine has one CPU"
}

# stock PROGRAM: the path of PCP's own, also after "make install" has put ours in its place.
stock() {
    if [ -e "$STOCK_DIR/perfevent.conf.example" ]; then echo "$STOCK_DIR/$1.stock"; else echo "$STOCK_DIR/$1"; fi
}

need_stock() {
    [ -x "$(stock pmdaperfevent)" ] || skip "PCP's own perfevent agent is not installed"
}

# conf LINE...
conf() {
    printf '%s\n' "$@" >"$dir/perfevent/perfevent.conf"
}

# launcher COMMAND...: a script for pmcd to run, which notes the agent's pid.
launcher() {
    {
        echo '#!/bin/bash'
        echo "echo \$\$ >$dir/agent.pid"
        echo "exec ${*@Q}"
    } >"$dir/launch"
    chmod +x "$dir/launch"
}

agent_pid() { cat "$dir/agent.pid"; }

start_command() {
    launcher "$@"
    pmcd_start pipe binary "$dir/launch"
    [ -n "${pmcd_options:-}" ] || wait_until has_settled
}

# Words to put before "$pmus" and a command, which then takes the made-up PMUs for the real ones.
# A recent libpfm4 encodes nothing unless it finds a PMU there that looks real.
# shellcheck disable=SC2016 # For the inner shell.
ON_PMUS=(unshare --mount sh -ec 'mkdir -p "$0/software"
    echo 1 | tee "$0/software/type" >"$0/software/perf_event_mux_interval_ms"
    mount --bind "$0" /sys/bus/event_source/devices && exec "$@"')

on_pmus() { "${ON_PMUS[@]}" "$pmus" "$@"; }

# launch_on_mounted_pmus COMMAND...: a launcher for stock, which has no --sysroot.
launch_on_mounted_pmus() {
    launcher "${ON_PMUS[@]}" "$pmus" "$@"
}

start_on_mounted_pmus() {
    local pmcd_options=${pmcd_options:-}
    if [[ " $* " == *" $(stock pmdaperfevent) "* ]]; then
        pmcd_namespace "$(stock pmns)" >"$dir/stock.pmns"
        pmcd_options+=" -n stock.pmns"
    fi
    launch_on_mounted_pmus "$@"
    pmcd_start pipe binary "$dir/launch"
    wait_until is_counting # Stock enables its counters a moment after it starts to answer.
}

# start [OPTION...]: our agent, on the made-up PMUs if the test has made any.
start() {
    if [ -d "$dir/root" ]; then set -- --sysroot "$dir/root" "$@"; fi
    start_command "$AGENT" ${NO_BPF:+--no-bpf} "$@"
}

has_ended() {
    ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

stop() {
    pmcd_stop
    [ -e "$dir/agent.pid" ] || return 0
    wait_until has_ended "$(agent_pid)"
    rm "$dir/agent.pid"
}

# pmu NAME TYPE [FILE=CONTENTS...]: a made-up PMU. Type 1 opens real software counters.
pmu() {
    local home=$pmus/$1 file
    mkdir -p "$home/format" "$home/events"
    ln -sfn /sys/devices "$dir/root/sys/devices"
    echo "$2" >"$home/type"
    echo config:0-63 >"$home/format/event"
    for file in "${@:3}"; do echo "${file#*=}" >"$home/${file%%=*}"; done
}

# The event calls.made counts what tools/workload does, and nothing else.
pmu_for_workload() {
    local id
    id=$(with_tracefs cat "/sys/kernel/tracing/events/${CALL/://}/id") ||
        skip "this kernel has no system call tracepoints"
    pmu calls 2 "events/made=event=$(printf %#x "$id")"
}

# A cgroup of the test's own: $cgroups is its directory, and $J its path.
need_cgroups() {
    local mount
    mount=$(findmnt -rn -t cgroup2 -o TARGET | head -n 1)
    cgroups=$(mktemp -d "${mount:-/nonexistent}/perfevent-test.XXXXXX") || skip "no cgroup v2 can be made here"
    chmod 755 "$cgroups"
    export J=/${cgroups##*/}
    [ -d "$pmus" ] || pmu none 4000
    mkdir -p "$dir/root/sys/fs"
    ln -s "$mount" "$dir/root/sys/fs/cgroup"
}

remove_cgroup() {
    local pid
    while read -r pid; do kill -KILL "$pid" 2>/dev/null; done < <(find "$1" -name cgroup.procs -exec cat {} +)
    find "$1" -depth -type d -delete 2>/dev/null
}

# in_cgroup NAME COMMAND...
in_cgroup() { (echo 0 >"$cgroups/$1/cgroup.procs" && exec "${@:2}"); }

# short_jobs FIRST LAST: each gets a cgroup, runs in it for a moment, and loses it.
short_jobs() {
    perl -MPOSIX -e '($top, $first, $last) = @ARGV;
        for $job (map "$top/job$_", $first .. $last) {
            mkdir $job or die "$job: $!";
            fork or do { open PROCS, ">$job/cgroup.procs" or die; syswrite PROCS, 0; _exit 0 };
            wait;
            rmdir $job or die "$job: $!";
        }' "$cgroups" "$@"
}

make_xeon() {
    pmu none 4000
    mkdir -p "$dir/root/proc" "$dir/root/dev/cpu/0"
    printf 'vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\n' >"$dir/root/proc/cpuinfo"
    msr=$dir/root/dev/cpu/0/msr
}

# put_msr REGISTER VALUE
put_msr() {
    perl -e 'print pack "Q", hex shift' "$2" |
        dd of="$msr" bs=8 seek=$(($1)) oflag=seek_bytes conv=notrunc status=none
}

# Words to put before a command. perf needs them too, or it mounts tracefs for the whole system.
# shellcheck disable=SC2016 # For the inner shell.
WITH_TRACEFS=(unshare --mount sh -c
    '[ -d /sys/kernel/tracing/events ] || mount -t tracefs tracefs /sys/kernel/tracing; exec "$@"' sh)

with_tracefs() { "${WITH_TRACEFS[@]}" "$@"; }

# in_namespaces [NAME=VALUE...] COMMAND...: its mounts, network and processes end with it.
# Debian 11's unshare would leave SIGINT and SIGTERM ignored in the command.
in_namespaces() {
    unshare --mount --net --pid --fork --kill-child --mount-proc \
        env -i --default-signal PATH="$PATH" BUILD="$BUILD" "$@" 3>&-
}

# For the script that in_namespaces runs: from here on, its changes to the system are thrown away.
enter_overlays() {
    local top
    [ $$ = 1 ] || exit 1
    mount -t tmpfs tmpfs /run
    ip link set lo up
    for top in etc usr var bin sbin lib lib64; do
        # On most systems, the last four are links into /usr.
        [[ -d /$top && ! -L /$top ]] || continue
        mkdir -p /run/cow/$top/{upper,work}
        mount -t overlay overlay -o lowerdir=/$top,upperdir=/run/cow/$top/upper,workdir=/run/cow/$top/work /$top
    done
}

perfevent() { "$CLI" "$@"; }

# as_nobody COMMAND...: $dir/cli is a copy of the program that nobody can reach.
as_nobody() {
    [ -e "$dir/cli" ] || cp "$BUILD/pcp-perfevent" "$dir/cli"
    setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@"
}

need_perf() { perf --version >/dev/null 2>&1 || skip "perf is not installed"; }

need_paranoid_2() {
    [ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "kernel.perf_event_paranoid is not 2"
}

# fits TEXT: no line is wider than 80 columns, or has an escape sequence.
fits() { same "$(grep -E $'^.{81}|\e' <<<"$1")" ""; }

workload() { "$TOOLS/workload" "$@"; }

# value METRIC [INSTANCE] [PMINFO-OPTION...]: prints nothing if there is no value.
value() {
    local mark='    value '
    [ -z "${2:-}" ] || mark=" or \"$2\"] value "
    pminfo -f "${@:3}" "$1" |
        mark=$mark awk 'at = index($0, ENVIRON["mark"]) { print substr($0, at + length(ENVIRON["mark"])) }' |
        sed 's/^"\(.*\)"$/\1/'
}

# has_no_value METRIC [INSTANCE]: the agent has that metric, and answers for it with no such value.
has_no_value() {
    [ "$(pmprobe -v "$1" | cut -d ' ' -f 2)" -ge 0 ] || same "$(pmprobe -v "$1")" "no error" || return
    same "$(value "$@")" ""
}

instances() { pminfo -f "$1" | sed -n 's/^    inst \[\([0-9]*\) or "\(.*\)"\] value .*/\1=\2/p' | xargs; }
is_counting() { [ "$(value perfevent.active)" -gt 0 ]; }
has_settled() { [ "$(value perfevent.control.reload)" = 0 ]; }
state() { value perfevent.event.state "$1"; }
reason() { value perfevent.event.reason "$1"; }

# Gives clients the definitions of perfmetric.*.
with_ratios() {
    packaging/derived.sh "$(pcp_setting PCP_VERSION)" >"$dir/derived.conf"
    export PCP_DERIVED_CONFIG=$dir/derived.conf
}

# conf_known_ratios IPC [LINE...]: every standard name is a multiple of the CPU's nanoseconds.
conf_known_ratios() {
    local name lines=()
    for name in "instructions:$1e0" cycles:1.0 cache_misses:1.0 cache_references:4.0 branch_misses:1.0 \
        branches:8.0 flops:2.0; do
        lines+=("[${name%:*}:derived]" "cpu-clock ${name#*:}")
    done
    conf '[perf]' cpu-clock 'cpu-clock 0 name=package' "${lines[@]}" \
        '[memory_bytes:derived]' 'package 3.0' '[joules:derived]' 'package 9e-8' "${@:2}"
}

# What those give, with an IPC of 1.5.
# shellcheck disable=SC2034
declare -gA KNOWN_RATIOS=([ipc]=1.5 [ghz]=1 [cache_miss_ratio]=0.25 [branch_miss_ratio]=0.125 [flops]=2e9
    [memory_bandwidth]=3e9 [watts]=90)

# keep_time [PID...]: no other work comes between a sample's time and its counts, or between two
# fetches of one scrape. The priority is above that of verify's tests.
# shellcheck disable=SC2120
keep_time() {
    local pid
    for pid in "$pmcd_pid" "$(agent_pid)" "$@"; do
        chrt --all-tasks --fifo --pid 2 "$pid" || skip "real-time priority is not allowed here"
    done
}

# near NUMBER EXPECTED PERCENT
near() {
    awk -v got="$1" -v due="$2" -v share="${3:?near takes a percentage}e-2" 'BEGIN { exit !((got - due) ^ 2 < (share * due) ^ 2) }' ||
        same "$1" "$2, within $3%"
}

# record ARCHIVE METRIC...: three samples.
record() {
    echo "log mandatory on 100 msec { ${*:2} }" >"$dir/logger.conf"
    timeout 60 pmlogger -c "$dir/logger.conf" -l "$dir/pmlogger.log" -s 3 "$dir/$1"
}

# PCP 7 renamed the program.
dump_archive() { "$(command -v pmlogdump || command -v pmdumplog)" "$@"; }

# logged_values ARCHIVE METRIC INSTANCE: each value that differs from the one before.
logged_values() {
    dump_archive "$1" "$2" | sed -n "s|.*inst \\[[0-9]* or \"$3\"\\] value ||p" | uniq | xargs
}

has_logged() { dump_archive "$1" 2>/dev/null | grep -qF "$2"; }

# restart_agent SIGNAL. On SIGHUP, pmcd starts again any agent that has ended.
restart_agent() {
    kill "-$1" "$(agent_pid)"
    wait_until has_ended "$(agent_pid)"
    kill -HUP "$pmcd_pid"
    wait_until agent_answers
}

reload() {
    kill -HUP "$(agent_pid)"
    wait_until has_settled
}

same() {
    [ "$1" = "$2" ] || {
        printf 'got:      %s\nexpected: %s\n' "$1" "$2" >&2
        return 1
    }
}

holds() {
    [[ $1 == *"$2"* ]] || same "$1" "... $2 ..."
}

# lacks TEXT PART. An empty text fails, since that is what a command that died leaves.
lacks() {
    [ -n "$1" ] || same "" "some text without $2" || return
    [[ $1 != *"$2"* ]] || same "$1" "anything without $2"
}

# omits PART COMMAND...: the command succeeds and prints something, on either stream, but not that.
omits() {
    local printed
    printed=$("${@:2}" 2>&1) || same "status $?, after: $printed" "success of ${*:2}" || return
    lacks "$printed" "$1"
}

# is_silent COMMAND...: the command succeeds, and prints nothing on either stream.
is_silent() {
    local printed
    printed=$("$@" 2>&1) || same "status $?, after: $printed" "success of $*" || return
    same "$printed" ""
}
