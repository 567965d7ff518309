# shellcheck shell=dash
# shellcheck disable=SC2086 # The prefix of metric names has no blanks.
# SPDX-License-Identifier: GPL-2.0-or-later
# Tests for the guests that have sixteen CPUs on two NUMA nodes, which go offline and come back.

set_online() { echo "$2" >"/sys/devices/system/cpu/cpu$1/online"; }
cpus_of() { pminfo -f "$1" | sed -n 's/.* or "cpu\([0-9]*\)".*/\1/p' | xargs; }
is_on() { [ "$(cpus_of "$1")" = "$2" ]; }
agent_pid() { pidof pmdaperfevent; }
perf_fds() { find "/proc/$(agent_pid)/fd" -type l -exec readlink {} \; | grep -c perf_event; }
has_perf_fds() { [ "$(perf_fds)" = "$1" ]; }

# The cycle counter is the 64-bit one. With a thread for each CPU, QEMU's 32-bit one now and then
# leaps ahead by up to 2^31, which a bare read() shows too.
survives_churn() {
    conf '[perf]' '{faults, cpu-clock name=watched.clock}' 'cs node' \
        'armv8_pmuv3/cpu_cycles,long/ name=watched.cycles' '[watched:derived]' cpu-clock
    start "$@" || return
    churn 1 100 "$(agent_pid)"
}

moves_node_and_package_events() {
    conf '[perf]' 'cs node' 'faults package' 'migrations 8'
    start && is_on $H.cs.value "0 8" || return
    set_online 8 0
    # No fetch tells the agent: it must close a counter by itself.
    wait_until has_perf_fds 4 && is_on $H.cs.value "0 9" && is_on $H.faults.value "0 9" &&
        state_is migrations unavailable || return
    set_online 8 1
    wait_until has_perf_fds 5 && is_on $H.cs.value "0 8" && is_on $H.migrations.value 8
}

notices_off_and_on_while_stopped() {
    conf '[perf]' 'cpu-clock 5'
    start || return
    before=$(value $H.cpu_clock.value cpu5)
    kill -STOP "$(agent_pid)"
    set_online 5 0 && set_online 5 1
    kill -CONT "$(agent_pid)"
    first=$(value $H.cpu_clock.value cpu5)
    sleep 1
    second=$(value $H.cpu_clock.value cpu5)
    echo "$before, then $first, then $second"
    [ "$first" -gt "$before" ] && [ $((second - first)) -ge 1000000000 ]
}

# dd's buffer alone is 256 faults.
counts_a_job_across_hotplug() {
    conf '[cgroup]' /job_a faults
    start "$@" || return
    last=0
    for round in 1 2 3; do
        in_cgroup job_a taskset -c 5 dd if=/dev/zero of=/dev/null bs=1M count=1 2>/dev/null || return
        [ $round != 1 ] || set_online 5 0
        now=$(value $C.faults.value /job_a)
        echo "after round $round: $now"
        between $((last + 256)) $((last + 1000)) "$now" || return
        last=$now
        set_online 5 0 && set_online 5 1 && wait_until is_on $H.faults.value "$(seq 0 15 | xargs)" || return
    done
}

has_settled_on() { is_on $H.syncs.value "$1" && [ "$(host_value perfevent.control.reload)" = 0 ]; }

# Each online CPU calls sync() once after each step. Package 1 goes wholly offline on the way.
totals_are_exact_through_hotplug() {
    mount | grep -q tracefs || mount -t tracefs tracefs /sys/kernel/tracing || return
    conf '[dynamic]' 'syscalls:sys_enter_sync name=syncs' '[twice:derived]' 'syncs 2.0'
    start || return
    first=0 second=0
    for offline in '' '3 12' '3 8 9 10 11 12 13 14 15' '9' ''; do
        online=0
        for cpu in $(seq 15); do
            case " $offline " in
            *" $cpu "*) set_online "$cpu" 0 ;;
            *) set_online "$cpu" 1 && online="$online $cpu" ;;
            esac
        done
        wait_until has_settled_on "$online" || return
        for cpu in $online; do
            taskset -c "$cpu" sync
            if [ "$cpu" -lt 8 ]; then first=$((first + 1)); else second=$((second + 1)); fi
        done
        expected="$((first + second)) $((2 * (first + second))) $first $second"
        [ "$cpu" -ge 8 ] || expected="${expected% *} "
        got="$(host_value perfevent.host.hwcounters.syncs.value) $(host_value perfevent.host.derived.twice.value)"
        got="$got $(value perfevent.package.hwcounters.syncs.value package0) $(value perfevent.package.hwcounters.syncs.value package1)"
        echo "with CPUs $online: $got, of $expected"
        [ "$got" = "$expected" ] || return
    done
}

# run_chaos CGROUP OPTION ROUNDS WORD...: the option is the agent's, and the words are the test's.
run_chaos() {
    mount | grep -q tracefs || mount -t tracefs tracefs /sys/kernel/tracing || return
    # Each restart would patch the kernel's code twice, which QEMU's other CPUs now and then miss.
    echo 1 >/sys/kernel/tracing/events/syscalls/sys_enter_sched_rr_get_interval/enable
    conf '[dynamic]' cs
    mkdir "/sys/fs/cgroup/$1"
    pmcd_options='-q 60 -t 60' start ${2:+"$2"} || return # With 16 busy CPUs, the emulation is slow.
    local parent=$1 rounds=$3
    shift 3
    chaos 1 "$rounds" /tmp/perfevent "${pmcd_pid:?}" /sys/fs/cgroup "/$parent" syscalls:sys_enter_sched_rr_get_interval "$@"
}

# survives_chaos bpf|no-bpf [OPTION]
survives_chaos() { run_chaos "$1" "${2:-}" 24 "$1" hotplug; }

# completes_moves CGROUP LEAST MOST: the percentage of jobs with a moved task that are complete.
completes_moves() {
    local complete moved
    run_chaos "$1" '' 4 bpf moves >/tmp/score && cat /tmp/score && read -r complete _ moved _ </tmp/score || return
    [ $((100 * complete)) -ge $(($2 * moved)) ] && [ $((100 * complete)) -le $(($3 * moved)) ]
}

# With the controller on a v1 hierarchy, the kernel moves a running task without an interrupt.
marks_silent_moves() {
    mkdir /tmp/v1 && mount -t cgroup -o perf_event none /tmp/v1 && completes_moves silent 0 50
}

# The kernel's side keeps a CPU's latest gains on that CPU, and must give them up before it goes.
keeps_a_job_whole_when_its_cpu_goes() {
    conf '[cgroup]' /job_c faults
    start && mkdir /sys/fs/cgroup/job_c || return
    kill -STOP "$(agent_pid)"
    taskset -c 5 sh -c 'echo 0 >/sys/fs/cgroup/job_c/cgroup.procs; exec dd if=/dev/zero of=/dev/null bs=1M count=1' &&
        set_online 5 0 && rmdir /sys/fs/cgroup/job_c
    kill -CONT "$(agent_pid)"
    wait_until has_ended /job_c
    faults=$(value $C.faults.value /job_c)
    set_online 5 1
    between 256 1000 "$faults" && [ "$(value perfevent.cgroup.complete /job_c)" = 1 ]
}

# QEMU has no PMU that can be added, so the files are made up and only the announcement is real.
picks_up_a_new_pmu() {
    late=/tmp/root/sys/bus/event_source/devices/late
    mkdir -p "${late%/*}"
    ln -s /sys/devices /tmp/root/sys/devices
    conf '[dynamic]' late.x
    start --sysroot /tmp/root && state_is late.x unavailable || return
    mkdir -p $late/events
    echo 1 >$late/type
    echo config=2 >$late/events/x
    echo add >/sys/bus/event_source/devices/software/uevent
    wait_until has_perf_fds 16 && state_is late.x counting
}
