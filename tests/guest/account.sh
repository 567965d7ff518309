# shellcheck shell=dash
# SPDX-License-Identifier: GPL-2.0-or-later
# A job's memory, quota and cpuset, on a kernel that has only cgroup v2, beside the cgroup's own files.

top=/sys/fs/cgroup
echo +memory +cpu +cpuset >$top/cgroup.subtree_control

fact() { value "perfevent.cgroup.$2" "/$1"; }
field() { sed -n "s/^$2 //p" "$top/$1"; }

# is TITLE GOT EXPECTED
is() { echo "$1: $2, of $3" && [ "$2" = "$3" ]; }

# is_near TITLE GOT EXPECTED PERCENT
is_near() { echo "$1: $2, of $3" && between $(($3 * (100 - $4) / 100)) $(($3 * (100 + $4) / 100)) "$2"; }

# The agent is stopped, so it hears of the job only after its files have gone.
begin() {
    conf '[cgroup]' '/j?' '/held/j?' faults
    start && kill -STOP "$(agent_pid)"
}

finish() { rmdir "$top/$1" && kill -CONT "$(agent_pid)" && wait_until has_ended "/$1"; }
agent_pid() { pidof pmdaperfevent; }
allocation() { echo "$(fact "$1" cpus) $(fact "$1" cpuset) [$(fact "$1" cores)]"; }
ready_waits() { echo $(($(fact "$1" wait.own) + $(fact "$1" wait.others) + $(fact "$1" wait.throttled))); }

overflow() {
    mkdir "$top/$1" && echo 32M >"$top/$1/memory.max" || return
    ! in_cgroup "$1" dd if=/dev/zero of=/dev/null bs=64M count=1
    files="$(cat "$top/$1/memory.peak") 33554432 $(field "$1/memory.events" oom_kill)"
}

has_its_memory() {
    is 'peak, limit and kills' "$(fact "$1" memory.peak) $(fact "$1" memory.limit) $(fact "$1" memory.oom_kills)" "$files" &&
        [ "${files##* }" = 1 ]
}

keeps_memory_of_a_removed_job() { begin && overflow j1 && finish j1 && has_its_memory j1; }

# dd keeps its 16 MB while nothing empties the pipe.
tells_anonymous_memory() {
    conf '[cgroup]' '/j?' faults
    start && mkdir $top/ja /tmp/shared && mount -t tmpfs none /tmp/shared && mkfifo /tmp/full &&
        in_cgroup ja dd if=/dev/zero of=/tmp/shared/file bs=1M count=8 || return
    in_cgroup ja dd if=/dev/zero bs=16M count=1 1<>/tmp/full &
    head -c 1 /tmp/full >/dev/null && wait_until holds_24_mb && echo 1 >$top/ja/cgroup.kill || return
    wait $!
    wait_until rmdir $top/ja && wait_until has_ended /ja && is 'once it has gone' "[$(fact ja memory.anon)]" '[]'
}

holds_24_mb() { is_near anonymous "$(fact ja memory.anon)" $((24 << 20)) 4; }

keeps_throttled_time() {
    begin && mkdir $top/j2 && echo 25000 100000 >$top/j2/cpu.max && mix $top/j2 2000 spin@0 >/tmp/mix || return
    read -r _ waited _ </tmp/mix
    throttled=$(field j2/cpu.stat throttled_usec)
    finish j2 && is 'throttled' $(($(fact j2 wait.throttled) / 1000)) "$throttled" && [ "$throttled" -gt 1000000 ] &&
        is_near 'all waits' "$(ready_waits j2)" "$waited" 2 && is CPUs "$(allocation j2)" '0.25 0 []' &&
        [ -z "$(fact j2 memory.limit)" ] && [ -n "$(fact j2 memory.peak)" ]
}

sees_a_quota_above() {
    mkdir $top/held && echo 25000 100000 >$top/held/cpu.max && begin || return
    mkdir $top/held/j3 && mix $top/held/j3 2000 spin@1 >/tmp/mix && finish held/j3 || return
    read -r _ waited _ </tmp/mix
    is_near throttled "$(fact held/j3 wait.throttled)" $(($(field held/cpu.stat throttled_usec) * 1000)) 10 &&
        is_near 'all waits' "$(ready_waits held/j3)" "$waited" 2
}

# All four are held for as long as the kernel's figure, which counts their CPU once.
sees_a_quota_below() {
    begin && mkdir -p $top/j9/inner && echo +cpu >$top/j9/cgroup.subtree_control &&
        echo 25000 100000 >$top/j9/inner/cpu.max && mix $top/j9/inner 2000 spin@1 spin@1 spin@1 spin@1 || return
    throttled=$(field j9/inner/cpu.stat throttled_usec)
    rmdir $top/j9/inner && finish j9 && is_near throttled "$(fact j9 wait.throttled)" $((4000 * throttled)) 15
}

# contain JOB: as crun does, under a scope whose own quota is looser.
contain() {
    mkdir -p "$top/$1/container" && echo +cpu +memory >"$top/$1/cgroup.subtree_control" &&
        echo 15000 20000 >"$top/$1/cpu.max" && echo 25000 100000 >"$top/$1/container/cpu.max" &&
        echo 64M >"$top/$1/container/memory.max"
}

# has_limits JOB CPUS MEBIBYTES
has_limits() { is "limits of $1" "$(fact "$1" cpus) $(fact "$1" memory.limit)" "$2 $(($3 << 20))"; }

# The job je is older than the agent.
takes_the_limits_of_crun() {
    conf '[cgroup]' '/j?' faults
    contain je && start && contain jf && has_limits je 0.25 64 && has_limits jf 0.25 64 || return
    echo 96M >$top/jf/container/memory.max && has_limits jf 0.25 96 &&
        rmdir $top/jf/container && has_limits jf 0.25 96 && finish jf && has_limits jf 0.25 96
}

takes_the_limits_of_crun_without_bpf() {
    conf '[cgroup]' '/j?' faults
    contain jg && start --no-bpf && mix $top/jg/container 500 spin@1 && has_limits jg 0.25 64 &&
        is throttled $(($(fact jg wait.throttled) / 1000)) "$(field jg/container/cpu.stat throttled_usec)"
}

# Its one task uses only a part of it, and another job runs too. The two CPUs are threads of one core.
takes_the_cpuset() {
    begin && mkdir $top/j4 $top/j5 && echo 0-1 >$top/j4/cpuset.cpus || return
    mix $top/j5 500 spin@0 &
    mix $top/j4 500 spin@1 && wait $! && finish j4 && is CPUs "$(allocation j4)" '2 0-1 [1]' &&
        fact j4 used.cpus | tr ' =' '\n ' | awk '{ print; time[$1] = $2 } END { exit !(NR == 2 && 10 * time[0] < time[1]) }'
}

times_the_waits() {
    begin && mkdir $top/j6 && mix $top/j6 2000 spin@0 spin@1 nap@0-1 hop@0-1 shoved@0-1 >/tmp/mix && finish j6 || return
    read -r _ waited _ </tmp/mix
    is_near 'all waits' "$(ready_waits j6)" "$waited" 2 && [ "$(fact j6 wait.own)" -gt "$(fact j6 wait.others)" ]
}

# Past memory.high, and with no swap, the kernel puts the task to sleep. Pressure has its CPU time too.
# The fetches charge parts of the waits early, and no part may count twice.
times_waits_for_memory() {
    conf '[cgroup]' '/j?' faults
    start && mkdir $top/j7 && echo 8M >$top/j7/memory.high || return
    in_cgroup j7 dd if=/dev/zero of=/dev/null bs=12M count=1 &
    for _ in 1 2 3 4 5 6; do sleep 0.5 && fact j7 wait.memory; done
    echo 1 >$top/j7/cgroup.kill
    wait_until grep -qx 'populated 0' $top/j7/cgroup.events
    stalled=$(sed -n 's/^some .*total=//p' $top/j7/memory.pressure)
    finish j7 && is_near 'for memory' "$(fact j7 wait.memory)" $((stalled * 1000)) 20 && is 'for I/O' "$(fact j7 wait.io)" 0
}

# Each request takes 10 ms. No page was in heavy use, so the kernel sees no stall. The job jb reads one
# page at a time, jc reads ahead, and jd reads a file. From Linux 6.12, a page of zeroes takes no I/O.
times_waits_for_swap() {
    insmod configfs.ko && insmod null_blk.ko nr_devices=2 gb=1 memory_backed=1 irqmode=2 completion_nsec=10000000 &&
        mkswap /dev/nullb0 >/dev/null && swapon /dev/nullb0 && echo 0 >/proc/sys/vm/page-cluster || return
    conf '[cgroup]' '/j?' faults
    start && mkdir $top/jb $top/jc $top/jd /tmp/swapped && mount -t tmpfs none /tmp/swapped && mkfifo /tmp/held || return
    in_cgroup jb dd if=/dev/urandom of=/tmp/swapped/file bs=1M count=1 status=none
    in_cgroup jc dd if=/dev/urandom bs=1M count=1 iflag=fullblock status=none 1<>/tmp/held &
    head -c 1 /tmp/held >/dev/null && wait_until is_swapped_out jb && wait_until is_swapped_out jc || return
    in_cgroup jb cat /tmp/swapped/file >/dev/null && echo 3 >/proc/sys/vm/page-cluster &&
        cat /tmp/held >/dev/null && wait $! || return
    echo 0 >/sys/block/nullb1/queue/read_ahead_kb && in_cgroup jd dd if=/dev/nullb1 of=/dev/null bs=4k count=100 status=none
    waited_for jb memory 256 io && waited_for jc memory 32 io && waited_for jd io 100 memory
}

is_swapped_out() {
    echo 8M 2>/dev/null >"$top/$1/memory.reclaim"
    [ "$(cat "$top/$1/memory.swap.current")" -ge $((1 << 20)) ] && [ "$(field "$1/memory.stat" swapcached)" = 0 ]
}

# waited_for JOB THIS REQUESTS NOT_THAT: for at least so many, less the time that it took to make them.
waited_for() {
    this=$(fact "$1" "wait.$2") that=$(fact "$1" "wait.$4")
    echo "$1: $this for $2, and $that for $4"
    [ "$this" -gt $(($3 * 8000000)) ] && [ "$that" -lt $((this / 20)) ]
}

reads_the_files_without_bpf() {
    conf '[cgroup]' '/j?' faults
    start --no-bpf && overflow j8 && echo 1 >$top/j8/cpuset.cpus && echo 50000 100000 >$top/j8/cpu.max &&
        mix $top/j8 500 spin@1 && has_its_memory j8 && is CPUs "$(allocation j8)" '0.5 1 []' &&
        is throttled $(($(fact j8 wait.throttled) / 1000)) "$(field j8/cpu.stat throttled_usec)" || return
    rmdir $top/j8 && wait_until has_ended /j8 && is 'once it has gone' "[$(fact j8 memory.peak)] $(fact j8 lacks)" '[] bpf gone'
}

check "a job that is removed at once keeps its peak, its limit and its OOM kills" keeps_memory_of_a_removed_job
check "and its quota and its throttled time" keeps_throttled_time
check "a quota above the job throttles it too" sees_a_quota_above
check "and one below it, for each of its threads" sees_a_quota_below
check "a container has the limits of crun's child, while it runs and afterwards" takes_the_limits_of_crun
check "and without BPF, with its throttled time" takes_the_limits_of_crun_without_bpf
check "a cpuset is the allocation, however little of it is used" takes_the_cpuset
check "the waits of threads that spin, sleep and migrate are within 2% of schedstat" times_the_waits
check "anonymous memory includes shared memory, and goes with the job" tells_anonymous_memory
check "a wait for memory is one, and is not I/O" times_waits_for_memory
check "without BPF, the files give the same while they are there" reads_the_files_without_bpf
check "a wait for swap is for memory, and one for a file's page is I/O" times_waits_for_swap
