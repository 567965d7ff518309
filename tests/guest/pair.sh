# shellcheck shell=dash
# shellcheck disable=SC2086 # The prefix of metric names has no blanks.
# SPDX-License-Identifier: GPL-2.0-or-later
# Two Neoverse N1s. QEMU gives a busy CPU's instructions to both, so only one is busy at a time.

# on_cpu CPU JOB COMMAND...
on_cpu() {
    local cpu=$1
    shift
    # shellcheck disable=SC2016 # For the inner shell.
    taskset -c "$cpu" sh -c 'echo 0 >"/sys/fs/cgroup/$0/cgroup.procs" && exec "$@"' "$@"
}

# The agent has all six counters, so the profiler gets its own only by the reservation.
spares_a_job_on_another_cpu() {
    conf '[perf]' "$(for i in $(seq 5); do echo "instructions:k name=other$i"; done)" \
        '[cgroup]' '/job_*' 'instructions:u name=e'
    [ $# = 0 ] || sed -i /other/d /tmp/perfevent/perfevent.conf # The kernel's cgroup events need room.
    start "$@" && rm -f /tmp/done && mkfifo /tmp/done || return
    job=job_$#
    mkdir /sys/fs/cgroup/$job.long /sys/fs/cgroup/$job.short /sys/fs/cgroup/$job.beside
    taskset -c 1 pcp-perfevent stat --json -o /tmp/record -e instructions cat /tmp/done &
    wait_until is_paused_on 1 || return
    on_cpu 0 $job.long spin 1000000001 0 perfevent.version >/dev/null
    on_cpu 0 $job.short spin 1 0 perfevent.version >/dev/null
    on_cpu 1 $job.beside spin 1 0 perfevent.version >/dev/null
    echo >/tmp/done && wait $! || return

    # The short job is what it takes to start the program.
    counted=$(($(value $C.e.value /$job.long) - $(value $C.e.value /$job.short)))
    echo "counted $counted of 2000000000"
    between 1998000000 2002000000 "$counted" && grep -q '"estimated": false' /tmp/record &&
        [ "$(value perfevent.cgroup.complete /$job.long) $(value perfevent.cgroup.gaps /$job.beside)" = "1 paused" ]
}

# holds_a_user_to_the_cpuset PERFALLOC
holds_a_user_to_the_cpuset() {
    conf '[cgroup]' '/job_*' 'instructions:u name=e'
    start || return
    job=job_${#1}
    mkdir /sys/fs/cgroup/$job.far /sys/fs/cgroup/$job.near
    confined "$1" -f /tmp/perfevent/perflock &
    wait_until is_paused_on 1 && on_cpu 0 $job.far true && on_cpu 1 $job.near true
    kill $!
    ! grep 'cannot be read' /tmp/perfevent.log &&
        [ "$(value perfevent.cgroup.complete /$job.far) $(value perfevent.cgroup.gaps /$job.near)" = "1 paused" ]
}

# Each fills the socket's buffer several times, while the agent reads nothing.
ignores_virtual_devices() {
    conf '[perf]' 'instructions name=e'
    start || return
    kill -STOP "$(pidof pmdaperfevent)"
    for action in add remove change; do
        for _ in $(seq 1000); do echo $action >/sys/devices/virtual/mem/null/uevent; done
    done
    drops=$(awk '$2 == 15 { sum += $9 } END { print sum }' /proc/net/netlink)
    kill -CONT "$(pidof pmdaperfevent)"
    echo "$drops messages were lost"
    [ "$drops" = 0 ]
}

set_paranoid() { echo "$1" >/proc/sys/kernel/perf_event_paranoid; }

# 0xc000000000 is CAP_PERFMON and CAP_BPF.
counts_as_pcp_at_level_3() {
    set_paranoid 3
    conf '[perf]' 'instructions name=e' '[cgroup]' '/job_*' 'instructions name=e'
    start -U pcp && mkdir /sys/fs/cgroup/job_u && on_cpu 0 job_u true || return
    grep -x 'CapPrm:.000000c000000000' "/proc/$(pidof pmdaperfevent)/status" &&
        between 1 1e15 "$(value $H.e.value cpu0)" && between 1 1e15 "$(value $C.e.value /job_u)" || return

    sed -i '1a cycles name=later' /tmp/perfevent/perfevent.conf
    pcp-perfevent reload >/dev/null
    state_is e counting && value perfevent.event.reason later | grep 'paranoid is 3.* set that to 2$' || return
    set_paranoid 2
    pcp-perfevent reload >/dev/null && state_is later counting
}

# advises LEVEL SUBCOMMAND ARGUMENT...: a user is refused at level 3, and succeeds at the level named.
advises() {
    local level=$1
    shift
    set_paranoid 3
    as_user pcp-perfevent "$@" 2>&1 | tr -s '\n ' ' ' | grep -o "or with CAP_SYS_ADMIN, or set that to $level" || return
    set_paranoid "$level"
    as_user pcp-perfevent "$@" >/tmp/output 2>&1 && ! grep 'permission denied' /tmp/output
}

advises_users_at_level_3() {
    conf '[perf]' instructions
    mkdir -m 777 /tmp/user
    advises 2 stat -e instructions true && advises 0 stat -a -e instructions true &&
        advises 2 record -o /tmp/user/profile hotspots 10 && advises 0 check
}

echo pcp:x:99:99::/: >>/etc/passwd

check "a job is within 0.1% and complete while a user profiles on another CPU, with BPF" spares_a_job_on_another_cpu
check "and with the kernel's cgroup events" spares_a_job_on_another_cpu --no-bpf
check "a user's perfalloc pauses only a cpuset of cgroup v2" holds_a_user_to_the_cpuset perfalloc
check "and so does stock's" holds_a_user_to_the_cpuset "$STOCK_PERFALLOC"
check "a flood of virtual devices overflows nothing" ignores_virtual_devices
check "-U counts at perf_event_paranoid 3, keeps no CAP_SYS_ADMIN, and advises 2 for more" counts_as_pcp_at_level_3
check "at that level, the advice of stat, record and check works" advises_users_at_level_3
