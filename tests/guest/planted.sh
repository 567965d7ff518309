# shellcheck shell=dash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs the jobs of planted/$set.txt under the installed files and a pmlogger. It leaves the archive
# and the list of jobs on the virtio disk, as a tar file.

top=/sys/fs/cgroup
export pmcd_options='-t 120' # This machine is about a hundred times slower than a real one.

# disk NAME MEGABYTES MICROSECONDS: a disk in memory, which takes that long over each request.
disk() (
    mkdir "/sys/kernel/config/nullb/$1" && cd "/sys/kernel/config/nullb/$1" || exit
    echo "$2" >size && echo "${3}000" >completion_nsec && echo 2 >irqmode && echo 64 >hw_queue_depth &&
        echo 1 >memory_backed && echo 1 >power
)

file_system() {
    disk "$@" && mkdir "/$1" && /sbin/mke2fs -q -t ext4 -b 4096 -E lazy_journal_init "/dev/$1" &&
        mount -o noinit_itable "/dev/$1" "/$1" && head -c 4000000 /data/binary >"/$1/input"
}

make_data() {
    mkdir /data && for _ in 1 2 3 4 5 6; do cat /usr/bin/perf; done >/data/binary &&
        head -c 2100000 /data/binary | tail -c 100000 >/data/small && seq 30000 >/data/numbers
}

make_disks() {
    for module in configfs virtio_ring virtio virtio_mmio virtio_blk; do insmod $module.ko || return; done
    insmod null_blk.ko nr_devices=0 && mount -t configfs configfs /sys/kernel/config &&
        file_system fast 2048 100 && file_system slow 512 50000 &&
        disk swap 1024 30000 && mkswap /dev/swap >/dev/null && swapon /dev/swap && sync
}

# Under -icount, QEMU runs its CPUs in turn, and one that comes right after a busy one is starved.
add_every_other_cpu() {
    for cpu in 2 4 6 8 10 12 14 16; do
        echo 1 >/sys/devices/system/cpu/cpu$cpu/online && echo $cpu >>/tmp/cpus || return
    done
}

# The linux agent serves hinv.ncpu. Its line in pmcd.conf follows this agent's options.
start_with_linux() {
    sed -i '/^root/s/{/{ hinv/' /tmp/pmns && echo 'hinv { ncpu 60:0:32 }' >>/tmp/pmns &&
        start "$(printf '\n%s' "linux 60 dso linux_init /var/lib/pcp/pmdas/linux/pmda_linux.so")"
}

make_cgroups() {
    mount -o remount,favordynmods $top || return # Or each move into a cgroup waits for every CPU.
    for slice in . system.slice system.slice/slurmstepd.scope machine.slice user.slice; do
        mkdir -p $top/$slice && echo +cpu +cpuset +memory +io >$top/$slice/cgroup.subtree_control || return
    done
    mkdir $top/init.scope && echo 0 >$top/init.scope/cgroup.procs && taskset -p 1 $$ >/dev/null
}

runs_the_jobs() {
    hostname node1
    mkdir -p /tmp/out/errors /tmp/perfevent/perfevent.conf.d
    cp perfevent.conf /tmp/perfevent && cp 10-jobs.conf /tmp/perfevent/perfevent.conf.d &&
        make_data && make_disks && add_every_other_cpu && make_cgroups && start_with_linux || return
    echo 'log mandatory on 1 sec { perfevent hinv.ncpu }' >/tmp/logger.conf
    pmlogger -c /tmp/logger.conf -l /tmp/out/pmlogger.log /tmp/out/archive &
    logger=$! agent=$(pidof pmdaperfevent)
    wait_until test -s /tmp/out/archive.0 && dash planted/schedule.sh "planted/${set:?}.txt" >/tmp/out/jobs || return
    sleep 3 && kill -0 "$agent" && kill $logger || return # Both must have lasted.
    wait $logger
    cp /tmp/perfevent.log /tmp/out && tar -C /tmp/out -cf /dev/vda . && sync && wc -l </tmp/out/jobs
}

check "the jobs of the set $set ran" runs_the_jobs
