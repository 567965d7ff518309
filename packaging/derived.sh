#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: derived.sh PCP-VERSION
# Writes the definitions of perfmetric.*, in the dialect of that PCP.
set -eu

# Without a guard, later versions complain in every client on a host that lacks the agent.
# Before 6.2.2 they complain of the guard, and need none.
has_novalue=$(printf '%s\n' 6.2.2 "$1" | sort -V | sed -n '1s/^6\.2\.2$/yes/p')

# A restart of the agent makes counters fall. Those later versions then give rate() no value.
growth='delta'
[ -z "$has_novalue" ] || growth='rate'

# define NAME OPERAND EXPRESSION SUMMARY. The standard names come together, so one stands for all.
define() {
    echo
    if [ "$has_novalue" ]; then
        echo "perfmetric.$1 = defined($2) ? $3 : novalue()"
    else
        echo "perfmetric.$1 = $3"
    fi
    echo "perfmetric.$1(oneline) = $4"
}

# ratio NAME NUMERATOR DENOMINATOR SUMMARY
ratio() {
    define "$scope$1" "$from.$2.value" "$growth($from.$2.value) / $growth($from.$3.value)" "$4, $each"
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
scope=cgroup. each='by cgroup'
core_ratios
scope='' each='by CPU'
core_ratios
each='by package'
rate memory_bandwidth memory_bytes ' * mkconst(1, type=double, units="byte/count")' 'Bytes to and from memory a second'
rate watts joules ' / mkconst(1, type=double, units="count/sec")' "The processor's power in watts"
