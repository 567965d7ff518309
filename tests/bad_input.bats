#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Whatever is wrong, the agent stays up and says why.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

@test "a bad line costs that line" {
    conf '[power9]' 'PM_CYC nodes' '[perf]' 'cs nodes' faults 'cpu-clock 8000'
    start
    same "$(value perfevent.config.errors)" 2
    same "$(state cs) $(state faults) $(state cpu_clock)" "invalid counting unavailable"
    same "$(value perfevent.event.counting cs)" 0
    holds "$(pminfo -f perfevent.event.reason)" '"faults"] value ""'
    holds "$(reason cpu_clock)" "no CPU 8000"
    holds "$(cat "$log")" "$dir/perfevent/perfevent.conf:4: unknown option 'nodes'"
    same "$(value perfevent.active)" "$N_CPUS"
}

@test "a file from Windows counts like a clean one" {
    printf '\xef\xbb\xbf[PERF, skx]\r\n\tcs\xc2\xa0CPU ; why\r\nfaults#x' >"$dir/perfevent/perfevent.conf"
    start
    same "$(value perfevent.config.errors) $(value perfevent.active)" "0 $((2 * N_CPUS))"
}

@test "a missing file is named, once in the log" {
    start -c "$dir/none.conf"
    holds "$(reason perfevent.conf)" "$dir/none.conf: cannot read the file: No such file"
    same "$(value perfevent.active) $(value perfevent.config.errors)" "0 1"
    same "$(grep -c 'cannot read the file' "$log")" 1
    same "$(state perfevent.conf)" unavailable
}

@test "odd bytes in a line stay text" {
    conf '[perf]' $'%s%n\033[2J\xff' '%s%n' cs
    start
    same "$(state _s_n__2J_) $(state _s_n)" "invalid unavailable"
    holds "$(cat "$log")" "'%s%n\\x1b[2J\\xff'"
}

@test "with no hardware PMU it says so once, and counts the rest" {
    if compgen -G '/sys/bus/event_source/devices/*/cpus' || [ -d /sys/bus/event_source/devices/cpu ]; then
        skip "this machine has a hardware PMU"
    fi
    start -c "$PWD/perfevent.conf"
    holds "$(reason cycles)" "no hardware PMU"
    holds "$(reason INSTRUCTIONS_RETIRED)" "no hardware PMU"
    same "$(grep -c 'no hardware PMU' "$log")" 1
    same "$(state software.context_switches) $(value perfevent.config.errors)" "counting 0"
}

@test "with too few descriptors it serves what fits and names the limit needed" {
    mapfile -t lines < <(seq -f 'cs 0 name=e%g' 60)
    conf '[perf]' "${lines[@]}"
    start_command prlimit --nofile=32:32 "$AGENT"
    same "$(state e1) $(state e60)" "counting unavailable"
    holds "$(reason e60)" "limit of 32 open files is too low; raise the hard limit to 92"
    same "$(grep -c 'open files' "$log")" 1
    same "$(pminfo $H | grep -c value)" "$(value perfevent.active)"
    stop
    start_command prlimit --nofile=32:92 "$AGENT"
    same "$(value perfevent.active)" 60
}

@test "without permission it names the setting" {
    [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -gt 0 ] || skip "anyone may count here"
    conf '[perf]' cs faults
    start_command setpriv --bounding-set -cap_38,-sys_admin "$AGENT" # An old setpriv has no name for perfmon.
    holds "$(reason cs)" "permission denied (kernel.perf_event_paranoid is"
    same "$(grep -c 'permission denied' "$log")" 1
    same "$(value perfevent.active)" 0
}

@test "a damaged PMU costs only its own events" {
    pmu wide 1 format/event=config:0-7 events/x=event=0x100 events/ok=event=0x2 events/y=nonsense=1
    pmu typeless x events/x=event=0x2
    pmu maskless 1 cpumask=ff events/x=event=0x2
    conf '[dynamic]' wide.x wide.y wide.ok typeless.x maskless.x
    start
    holds "$(reason wide.x)" "event=0x100 does not fit"
    holds "$(reason wide.y)" "no term 'nonsense'"
    holds "$(reason typeless.x)" "cannot read the type"
    holds "$(reason maskless.x)" "cannot read the CPUs"
    same "$(state wide.ok) $(value perfevent.config.errors)" "counting 0"
}

@test "libpfm4's energy event is refused where it would count something else" {
    [ ! -d /sys/bus/event_source/devices/power ] || skip "this machine has a power PMU"
    [ "$(uname -m)" = x86_64 ] || skip "libpfm4 has RAPL events on x86 only"
    conf '[dynamic]' rapl::RAPL_ENERGY_PKG
    start_command env LIBPFM_ENCODE_INACTIVE=1 "$AGENT"
    holds "$(reason rapl__RAPL_ENERGY_PKG)" "the kernel has no PMU for this event"
}

@test "a refusal names only the causes that are possible for this caller" {
    need strace
    need_paranoid_2
    conf '[perf]' cs
    refusal() { "$@" 2>&1 | grep 'no counter is tried'; }
    refused=(strace -o /dev/null -e inject=perf_event_open:error=EACCES "$BUILD/pcp-perfevent" check)
    output=$(refusal "${refused[@]}")
    holds "$output" "though this process has the privilege"
    same "$(grep -E 'as root|paranoid|hypervisor' <<<"$output")" ""
    holds "$(refusal setpriv --bounding-set=-cap_38,-sys_admin "$BUILD/pcp-perfevent" check)" \
        "(kernel.perf_event_paranoid is 2); give this container or service CAP_PERFMON, or set that to 0"
    unshare --map-root-user true || skip "no user namespace can be made here, as in a chroot"
    holds "$(refusal unshare --map-root-user "$BUILD/pcp-perfevent" check)" "outside this container's user namespace"
    holds "$(refusal as_nobody "$dir/cli" check)" "run as root"

    pmu none 4000
    mkdir -p "$dir/root/sys/fs/selinux"
    for mode in 0 1; do
        echo $mode >"$dir/root/sys/fs/selinux/enforce"
        start_command strace -o /dev/null -e inject=perf_event_open:error=EACCES "$BUILD/pmdaperfevent" --sysroot "$dir/root"
        same "$(reason cs | grep -c SELinux)" $mode
        stop
    done
}

@test "libpfm4 is loaded only to plan, and a reload that cannot load it changes nothing" {
    mkdir "$dir/lib"
    conf '[perf]' cpu-clock
    start_command env LD_LIBRARY_PATH="$dir/lib" "$AGENT"
    lacks "$(cat "/proc/$(agent_pid)/maps")" libpfm

    touch "$dir/lib/libpfm.so.4"
    conf '[perf]' cpu-clock page-faults
    reload
    holds "$(value perfevent.config.reason)" "cannot load libpfm4: $dir/lib/libpfm.so.4"
    same "$(state cpu_clock) $(value perfevent.active)" "counting $N_CPUS"
    run env LD_LIBRARY_PATH="$dir/lib" "$CLI" list
    same "$status" 1
    holds "$output" "cannot load libpfm4"

    rm "$dir/lib/libpfm.so.4"
    reload
    same "$(state page_faults)" counting
}
