#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: derived.sh PCP-VERSION
# Writes the definitions of perfmetric.* and perfalert.*, in the dialect of that PCP.
set -eu

# Without a guard, later versions complain in every client on a host that lacks the agent.
# Before 6.2.2 they complain of the guard, and need none.
has_novalue=$(printf '%s\n' 6.2.2 "$1" | sort -V | sed -n '1s/^6\.2\.2$/yes/p')

# unchanged METRIC: a test that the metric has not moved. An archive may lack it.
unchanged() {
    if [ "$has_novalue" ]; then
        echo "(defined($1) ? delta($1) == 0 : 1)"
    else
        echo "(delta($1) == 0)"
    fi
}

same_agent=$(unchanged perfevent.cgroup.since)
no_pause=$(unchanged perfevent.perfalloc.time)

# nan_unless TEST: a factor of 1, or else NaN, as infinity times 0. It stands in for novalue(), which
# is missing before 6.2.2, and mixes up the instances if it is chosen for only some.
nan_unless() { echo "(1 / ($1) * ($1))"; }

# define NAME OPERAND EXPRESSION SUMMARY. The standard names come together, so one stands for all.
# The metric has a value only while $valid is true.
define() {
    echo
    if [ "$has_novalue" ]; then
        echo "perfmetric.$1 = defined($2) ? ($valid ? $3 : novalue()) : novalue()"
    else
        echo "perfmetric.$1 = $3 * $(nan_unless "$valid")"
    fi
    echo "perfmetric.$1(oneline) = $4"
}

# ratio NAME NUMERATOR DENOMINATOR SUMMARY. PCP would take 0/0 as 0.
ratio() {
    divisor="delta($from.$3.value)"
    define "$scope$1" "$from.$2.value" "delta($from.$2.value) / $divisor * $(nan_unless "$divisor > 0")" "$4, $each"
}

# rate NAME COUNTER CONVERSION SUMMARY
rate() {
    define "$scope$1" "$from.$2.value" "rate($from.$2.value)$3" "$4, $each"
}

core_ratios() {
    from=perfevent.${scope}derived
    ratio ipc instructions cycles 'Instructions for each cycle'
    rate ghz cycles ' / mkconst(1000000000, type=double, units="count/sec")' 'Billions of busy cycles a second'
    ratio cache_miss_ratio cache_misses cache_references 'Share of cache references that miss (LLC on Intel, L2 on AMD, L1D on Arm)'
    ratio branch_miss_ratio branch_misses branches 'Share of branches that are mispredicted'
    rate flops flops '' 'Floating-point operations a second'
}

echo "# Ratios over the perfevent agent's standard names, for PCP $1. See pmdaperfevent(1)."
valid="$same_agent && $no_pause"
scope=cgroup. each='by cgroup'
core_ratios
scope='' each='by CPU'
core_ratios
each='by package'
rate memory_bandwidth memory_bytes ' * mkconst(1, type=double, units="byte/count")' 'Bytes to and from memory a second'
valid=$same_agent # Energy is counted through a pause.
rate watts joules ' / mkconst(1, type=double, units="count/sec")' "The processor's power in watts"

# pmie pairs instances by position, and derived metrics pair them by number, so its rules for jobs
# are worked out here. A job that lacks an operand drops out, and nothing can stand in for one: hence
# a form for each set of operands that a host may have. Only a running job has memory.anon.
job=perfevent.cgroup
is_running="instant($job.memory.anon) >= 0 && delta($job.lives) == 0"
has_worked="instant($job.cputime) + instant($job.missed) >= mkconst(60000000000.0, type=double, units=nanosec)"
busy=
for part in cputime missed wait.own wait.others wait.throttled wait.io; do
    busy="$busy${busy:+ + }rate($job.$part)"
done

# verdict NAME TEST SUMMARY
verdict() {
    echo
    if [ "$has_novalue" ]; then
        echo "perfalert.$1 = defined($job.cores) ? ($2) : novalue()"
    else
        echo "perfalert.$1 = $2"
    fi
    echo "perfalert.$1(oneline) = $3"
}

# is_idle BUSY-CPUS ALLOCATION
is_idle() { echo "(!$is_stalled) && $1 < 0.65 * $2 && $1 + 0.5 <= $2"; }

# verdicts SUFFIX TEST BUSY-CPUS
verdicts() {
    is_stalled="($has_worked && $3 < 0.05 + 0.002 * $job.cpus)"
    verdict "stalled$1" "$2 && $is_stalled" '1 for a job that has worked, and now neither runs nor waits'
    verdict "idle$1" "$2 && $(is_idle "$3" $job.cores)" '1 for a job that leaves over 35% of its cores idle'
    verdict "idle_quota$1" "$2 && count($job.cores) == 0 && $(is_idle "$3" $job.cpus)" \
        "1 for a job that leaves over 35% of its CPUs idle, if no job's cores are known"
}

verdicts '' "$is_running" "$busy + rate($job.wait.memory)"
verdicts _no_psi "$is_running && count($job.wait.memory) == 0" "$busy"
