#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: demo.sh BUILD [PAGE]
# Shows a few seconds of live counts from the shipped files, through a private pmcd. Then it runs
# some jobs that are each slow in another way, shows why, and writes a page of the last.
set -eu
# shellcheck source=scripts/private-pmcd.sh
. scripts/private-pmcd.sh

dir=$(mktemp -d)
mount=$(findmnt -rn -t cgroup2 -o TARGET | head -n 1)
top=$mount/perfevent-demo.$$
trap '[ -z "${logger:-}" ] || kill "$logger"; pmcd_stop; wait; rm -rf "$dir"; rmdir "$top"/*/ "$top" 2>/dev/null || true' EXIT
trap 'exit 1' HUP INT TERM PIPE

pmcd_prepare "$dir" .
cp "$1/pmdaperfevent" perfevent.conf "$dir/perfevent"
mkdir "$dir/perfevent/perfevent.conf.d"
printf '%s\n' "${top#"$mount"}/*" | cat share/10-jobs.conf - >"$dir/perfevent/perfevent.conf.d/10-jobs.conf"
pmcd_start pipe binary "$dir/perfevent/pmdaperfevent"
echo "A private pmcd is serving pmdaperfevent on 127.0.0.1:$PMCD_PORT."

# Prints "EVENT<tab>VALUE" for each event.
each_event() {
    pminfo -f "perfevent.event.$1" | sed -n 's/.* or "\(.*\)"\] value "\(.*\)"$/\1\t\2/p'
}

echo
each_event state | awk -F '\t' '{ printf "    %-28s %s\n", $1, $2 }'
each_event reason | awk -F '\t' '$2 != "" && !n++ { print "\nWhy not " $1 "? " $2 }' |
    fold -s -w 80

metrics=$(each_event state | awk -F '\t' '$2 == "counting" && $1 !~ /^(cgroup|formula)\./ && n++ < 5 {
    label = $1 == "INSTRUCTIONS_RETIRED" ? "instructions" : $1
    sub(/^software\.|^UNHALTED_/, "", label)
    print "perfevent.hwcounters." $1 ".value," label ",,," length(label) + 1
}')
if [ -z "$metrics" ]; then
    echo "Nothing is counting. Run this with sudo." >&2
    exit 1
fi

printf '\nEvents a second on the first CPUs, from pmrep:\n\n'
# shellcheck disable=SC2086 # A list of words.
pmrep -t 1 -s 5 -X processor -i 'cpu[0-3]' -P 0 -U $metrics

if [ "$(pmprobe -v perfevent.bpf.jobs)" != 'perfevent.bpf.jobs 1 1' ] || ! mkdir "$top"; then
    printf '\nThere are no jobs to show, since those need BPF and cgroup v2.\n'
    exit 0
fi

# A job's course over time is in pmlogger's archive, where job looks for it.
mkdir -p "$PCP_ARCHIVE_DIR/$(uname -n)"
echo 'log mandatory on default { perfevent.cgroup perfevent.host hinv.ncpu }' |
    pmlogger -t 0.25 -l "$dir/pmlogger.log" "$PCP_ARCHIVE_DIR/$(uname -n)/demo" >/dev/null 2>&1 &
logger=$!

# job NAME CPUS SCRIPT: in a cgroup of its own. In the script, "work N" computes for N seconds.
job() {
    mkdir "$top/$1"
    # shellcheck disable=SC2016 # For the inner shell.
    taskset -c "$2" sh -c 'work() { timeout "$1" sha256sum /dev/zero || true; }
        echo 0 >"$0/cgroup.procs"; eval "$1"; wait' "$top/$1" "$3"
    rmdir "$top/$1"
}

# report NAME TITLE: the answer, without the figures below it.
report() {
    printf '\n--- %s\n\n' "$2"
    "$cli" job "$1" | awk '/^Ran / { exit } { print }'
}

cli=$1/pcp-perfevent
page=${2:-$1/demo.html}
job serial "0-$(($(nproc) > 1))" 'work 3.5'
report serial "A job that asked for two CPUs, and has one thread"
job crowded 0 'work 3.5 & work 3.5 & work 3.5'
report crowded "One with three threads, on one CPU"
(sleep 1.5 && job intruder 0 'work 3 & work 3') &
job victim 0 'work 6'
wait $!
report victim "And one whose CPU another job took for a while"
"$cli" job victim --html "$page"
echo "Its page, with pictures, is $(realpath "$page")"
