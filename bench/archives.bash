# shellcheck shell=bash
# shellcheck disable=SC2154 # bench.bash sets $dir, and $base if there is one.
# SPDX-License-Identifier: GPL-2.0-or-later
# The part of the benchmark that measures reading a fleet's archives.

# make_fleet NAME NODES SAMPLES: each node has a part of the same 12 jobs, one after another.
make_fleet() {
    local node job
    {
        echo 'node n0 release=2.1'
        echo "archive n0 0 $((60 * $3))"
        for job in {0..11}; do
            echo "life n0 /system.slice/slurmstepd.scope/job_$job $((5 * $3 * job + 1)) $((5 * $3 * (job + 1) - 1)) 1000"
        done
    } | perl tests/lib/fleet.pl "$dir/$1" >"$dir/lines"
    for ((node = 0; node < $2; node++)); do
        mkdir -p "$dir/$1/n$node"
        sed "1s/n0/n$node/g" "$dir/lines"
    done | "$TOOLS/archive"
}

# read_fleet PROGRAM NAME [JOB]: prints the median of its milliseconds, and of its peak memory in MB.
read_fleet() {
    local round
    for ((round = 0; round < ROUNDS; round++)); do
        command time -f '%e %M' "$1" job -a "$dir/$2" "${@:3}" 2>&1 >/dev/null
    done | sort -n | awk -v middle=$((ROUNDS / 2 + 1)) 'NR == middle { printf " %8.0f %6.1f", $1 * 1000, $2 / 1024 }'
}

part_nodes() {
    local size program programs=("$BUILD/pcp-perfevent")
    [ -z "${base:-}" ] || programs+=("$base/pcp-perfevent")
    printf '\npcp perfevent job on a fleet: ms and MB for one job, and for all 12%s\n' "${base:+; then the same for the base}"
    printf '%6s %8s\n' nodes samples
    for size in '500 120' '1000 120' '500 480'; do
        # shellcheck disable=SC2086 # Two words.
        make_fleet fleet $size
        printf '%6d %8d' "${size% *}" "${size#* }"
        for program in "${programs[@]}"; do
            read_fleet "$program" fleet 5
            read_fleet "$program" fleet
        done
        echo
        rm -r "$dir/fleet"
    done
}
