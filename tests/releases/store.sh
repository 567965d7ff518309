#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: store.sh TREE
# Runs the release that is built in the checkout TREE, and keeps the files that it makes and the
# answers that it gives in tests/releases/VERSION. It needs root, and this checkout's "make tools".
set -euo pipefail

# In namespaces, the host is called node1 and all that the release sees is under /srv.
if [ -z "${LANE:-}" ]; then
    exec tests/lib/lane.sh unshare --mount --uts "$0" "$(realpath "$1")"
fi
version=$("$1/build/pmdaperfevent" --version | cut -d ' ' -f 2)
hostname node1
mount -t tmpfs tmpfs /srv
mkdir -p /srv/{tree,releases,build/tests/tools} "tests/releases/$version"
mount --bind "$1" /srv/tree
mount --bind tests/releases /srv/releases
mount --bind build/tests/tools /srv/build/tests/tools
printf '%032d\n' 1 >/srv/machine-id
mount --bind /srv/machine-id /etc/machine-id
ln -s ../tree/build /srv/build/sanitized
touch /srv/build/with-bpf-yes
export BUILD=/srv/build TMPDIR=/srv TZ=UTC PCP_ARCHIVE_VERSION=2

# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/releases/questions.bash
. tests/releases/questions.bash
begin_outside_bats
rm "$dir"/perfevent/help.*
pmcd_prepare "$dir" /srv/tree
release=/srv/releases/$version
answers=$release/answers
rm -rf "${release:?}"/*
mkdir "$answers" "$release/machines"

SLURM=system.slice/node1_slurmstepd.scope

has_subcommand() { "$CLI" "$1" --help &>/dev/null; }

# A line of each kind, and of each kind that cannot count.
store_configuration() {
    printf '%s\n' '[perf]' calls.made cpu-clock 'page-faults node' 'minor-faults package' 'major-faults 0 name=major' \
        '{cs,migrations}' 'p/event=0x7,name=slashed/' 'p.ms perf_scale' p.level 'uncore_x_*.reads' \
        'RAPL:PACKAGE_ENERGY 0' 'RAPL:THERMAL_SPEC 0' no.such 'task-clock nod' 'p/event=0x7,name=e555/' \
        '[half:derived]' 'calls.made 0.5' '[reads:derived]' 'uncore_x_*.reads' \
        '[joules:derived]' 'RAPL:PACKAGE_ENERGY 1e-3' '[broken:derived]' no.such \
        '[instructions:derived]' 'calls.made 1.5' '[cycles:derived]' calls.made \
        '[cgroup]' '/batch/*' calls.made '[twice:derived]' 'calls.made 2.0' >"$release/perfevent.conf"
    if is_at_least 2.1.0 "$version"; then
        printf '%s\n' '[cgroup]' preset=slurm '[formulas]' 'three = 3 * calls.made / calls.made'
    else
        printf '%s\n' '[cgroup]' "/$SLURM/job_*"
    fi >>"$release/perfevent.conf"
    cp /srv/tree/perfevent.conf "$release/shipped.conf"
    cat /srv/tree/docs/examples/*.conf >"$release/examples.conf"
    cp /srv/tree/tests/machines/*.txt "$release/machines"
    libpfm_build >"$release/libpfm"
}

count_samples() { dump_archive "$release/archive" perfevent.cgroup.followed 2>/dev/null | grep -c ': value' || true; }
has_samples() { [ "$(count_samples)" -ge "$1" ]; }
await_sample() { wait_until has_samples $(($(count_samples) + 1)); }
is_followed() { [ -n "$(value $CALLS "/$1")" ]; }

# start_job CGROUP CALLS
start_job() {
    mkdir -p "$cgroups/$1/step_0"
    wait_until is_followed "$1"
    in_cgroup "$1/step_0" "$TOOLS/workload" 0 "$2"
}

# /batch/a makes 234 calls and /batch/b none. Of the later jobs, /batch/short makes 77 and ends,
# Slurm's 1234 makes 3,000 over three samples and ends, and 1235 makes 500 and runs on.
store_archive() {
    local logger
    run_agent
    pmlogconf -c -q -d /srv/tree/share/pcp/pmlogconf "$release/pmlogger.conf"
    pmlogger -c "$release/pmlogger.conf" -l "$dir/pmlogger.log" -t 1 "$release/archive" &
    logger=$!
    wait_until has_samples 1
    start_job batch/short 77
    rmdir "$cgroups"/batch/short{/step_0,}
    start_job $SLURM/job_1234 1000
    await_sample
    in_cgroup $SLURM/job_1234/step_0 "$TOOLS/workload" 0 2000
    start_job $SLURM/job_1235 500
    put_energy 0x168001
    await_sample
    rmdir "$cgroups/$SLURM"/job_1234{/step_0,}
    await_sample
    await_sample
    kill $logger
    wait $logger || true
    stop
    cp "$dir"/config/pmda/* "$release"
    find "$release" -name perfevent.instances -exec gzip -9n {} +
}

store_recording() {
    with_tracefs "$CLI" record -o "$release/recording" -e syscalls:sys_enter_getppid "$TOOLS/hotspots" 1
    chmod 644 "$release"/recording/*
    ask_recording
}

store_tables() {
    make_sapphire_rapids
    mkdir -p "$dir/arch/x86/ours"
    printf '%s\n' Family-model,Version,Filename,EventType GenuineIntel-6-8F,v1,ours,core >"$dir/arch/x86/mapfile.csv"
    echo '[{"EventName": "PLAIN.EVENT", "EventCode": "0x11", "UMask": "0x2", "CounterMask": "10", "BriefDescription": "Plain"},
        {"EventName": "FAR.EVENT", "EventCode": "0x2A", "MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x73C000001"},
        {"EventName": "BOX.EVENT", "Unit": "CHA", "EventCode": "0x35", "UMask": "0xc817fe01"},
        {"MetricName": "a_share", "MetricExpr": "PLAIN.EVENT / FAR.EVENT", "MetricGroup": "Memory", "ScaleUnit": "100%"}]' \
        >"$dir/arch/x86/ours/events.json"
    "$CLI" tables --sysroot "$dir/vendor" --from "$dir/arch" -o "$release/perfevent.tables"
    ask_tables
}

store_configuration
make_site
cp "$release/perfevent.conf" "$dir/perfevent"
ask_names names
ask_names names-C -C
ask_live_status
ask_site
ask_machines
ask_stat
rm "$dir"/config/pmda/*
store_archive
for meta in /srv/releases/*/archive.meta; do
    for subcommand in status job top; do
        if has_subcommand $subcommand; then ask_archive "$(basename "${meta%/*}")" $subcommand; fi
    done
done
if has_subcommand record; then store_recording; fi
if has_subcommand tables; then store_tables; fi
ask_exit_codes
gzip -9n "$answers"/{names,site-,machine-}*
