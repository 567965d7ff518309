#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Slurm's epilog, with a real agent and a real user. The guest "cluster" runs it under slurmd.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/cgroups.bash
. tests/lib/cgroups.bash

JOB=slurmstepd.scope/job_7
REPORT=slurm-7.perfevent.txt

after_a_job() {
    follow preset=slurm
    start
    make_cgroups $JOB
    calls_in $JOB 5
    rmdir "$cgroups/$JOB"
    wait_until has_settled
    install -d -o nobody "$dir"/work{,/logs}
    cp share/slurm/epilog.sh "$BUILD/pcp-perfevent" "$dir"
    sed "s|^PCP_BINADM_DIR=.*|PCP_BINADM_DIR=$dir|" /etc/pcp.conf >"$dir/pcp.conf"
    # The system's log is not ours to write to.
    mkdir "$dir/bin"
    printf '#!/bin/sh\ncat >>%s\n' "$dir/syslog" | install /dev/stdin "$dir/bin/logger"
}

# launch [NAME=VALUE...]: it succeeds, and says nothing.
launch() {
    is_silent env PATH="$dir/bin" PCP_CONF="$dir/pcp.conf" SLURMD_NODENAME=n1 SLURM_JOB_ID=7 SLURM_JOB_UID="$(id -u nobody)" \
        SLURM_JOB_GID="$(id -g nobody)" SLURM_JOB_WORK_DIR="$dir/work" "$@" "$dir/epilog.sh" 3>&-
}

# The same, but it waits for the background, which holds the pipe open.
epilog() { same "$(launch "$@" 4>&1 2>&1 || echo failed)" ""; }

files() { (cd "$dir/work" && find . -type f -printf '%P %u\n' | sort | xargs); }

@test "the owner gets the report beside the job's output, or else where the job began" {
    after_a_job
    epilog SLURM_JOB_STDOUT=/dev/null
    same "$(files)" ""
    epilog SLURM_JOB_STDOUT="$dir/work/logs/%j.out"
    same "$(files)" "logs/$REPORT nobody"
    epilog SLURM_JOB_STDOUT="$dir/work/%x/out"
    same "$(files)" "logs/$REPORT nobody $REPORT nobody"
    head -n 1 "$dir/work/$REPORT" | grep -E '^Job +7\b'
    printf '#!/bin/sh\necho n1; echo n2\n' | install /dev/stdin "$dir/bin/scontrol"
    epilog
    holds "$(cat "$dir/work/$REPORT")" "only the first of the job's 2 nodes"
}

@test "it follows no link, and writes nowhere that the owner cannot" {
    after_a_job
    mkdir "$dir/roots" && echo kept >"$dir/roots/file"
    as_nobody ln -s "$dir/roots/file" "$dir/work/$REPORT"
    as_nobody ln -s "$dir/roots" "$dir/work/away"
    epilog
    epilog SLURM_JOB_STDOUT="$dir/work/away/out"
    same "$(files); $(ls "$dir/roots") $(cat "$dir/roots/file")" "$REPORT nobody; file kept"
    holds "$(cat "$dir/syslog")" "Permission denied"
}

@test "an unknown job, or an environment that lacks something, leaves only a line in syslog" {
    after_a_job
    for setting in SLURM_JOB_ID=8 SLURM_JOB_UID= SLURM_JOB_WORK_DIR=/nonexistent; do
        : >"$dir/syslog"
        epilog $setting
        same "$(files)" ""
        holds "$(cat "$dir/syslog")" "no report was left"
    done
}

@test "it returns while the report still waits for pmcd" {
    after_a_job
    kill -STOP "$pmcd_pid"
    launch
    wait_until pgrep -f "$dir/pcp-perfevent job"
    kill -CONT "$pmcd_pid"
    wait_until test -s "$dir/work/$REPORT"
}
