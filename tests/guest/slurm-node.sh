# shellcheck shell=dash
# SPDX-License-Identifier: GPL-2.0-or-later
# Debian's Slurm on one node, with cgroup v2 and without systemd.

is_idle() { [ "$(sinfo -h -p all -o %t)" = idle ]; }
has_no_jobs() { [ -z "$(squeue -h)" ]; }

# configure_slurm [SETTING...]: the settings are added to slurm.conf.
configure_slurm() {
    for program in slurmctld slurmd slurmstepd; do ln -s $program-wlm /usr/sbin/$program; done
    hostname node1
    echo '127.0.0.2 node1' >/etc/hosts
    echo root:x:0: >>/etc/group
    ip addr add 127.0.0.2/32 dev lo # With only 127.0.0.1, the C library resolves no name for Slurm.
    echo '+cpu +cpuset +memory' >/sys/fs/cgroup/cgroup.subtree_control
    mkdir -p /etc/slurm /tmp/slurm /tmp/node1 /run/munge /var/lib/munge /var/log/munge /sys/fs/cgroup/system.slice
    # Slurm 22.05 overlooks the last controller in the list, so that must not be memory.
    echo '+cpu +cpuset +memory +pids' >/sys/fs/cgroup/system.slice/cgroup.subtree_control
    # With ConstrainCores alone, it leaves all of a step's ranks in one cgroup, task_special.
    printf '%s\n' CgroupPlugin=cgroup/v2 IgnoreSystemd=yes ConstrainCores=yes ConstrainDevices=yes >/etc/slurm/cgroup.conf
    printf '%s\n' ClusterName=test SlurmctldHost=node1 SlurmUser=root MpiDefault=none MailProg=/bin/true \
        ProctrackType=proctrack/cgroup TaskPlugin=task/cgroup StateSaveLocation=/tmp/slurm SlurmdSpoolDir=/tmp/%n \
        SlurmdLogFile=/tmp/slurmd-%n.log SlurmdPidFile=/tmp/%n.pid SlurmctldLogFile=/tmp/slurmctld.log MessageTimeout=60 \
        "NodeName=node1 CPUs=$(nproc)" 'PartitionName=all Nodes=node1 Default=YES' "$@" >/etc/slurm/slurm.conf
    head -c 128 /dev/urandom >/tmp/munge.key
    munged --force --key-file=/tmp/munge.key
}

start_slurm() {
    slurmctld && slurmd -N node1 && wait_until is_idle && return
    tail /tmp/slurm*.log
    return 1
}

export SCOPE=/system.slice/node1_slurmstepd.scope
