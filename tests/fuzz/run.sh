#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: run.sh BUILD SECONDS RUNS TARGET...
# Fuzzes each target, from the inputs in tests/fuzz/seeds. A finding is left in BUILD.
# With RUNS empty, it explores for SECONDS, and adds to the corpus that it keeps in BUILD.
# Otherwise it makes that many runs, which are the same each time.
set -euo pipefail

build=$1 seconds=$2 runs=$3
MACHINES=$(mktemp -d -p /dev/shm) # The id file is synced, which on a disk is slow.
export MACHINES
trap 'rm -rf "$MACHINES"' EXIT
for machine in tests/machines/*.txt; do
    tests/lib/unpack-machine.sh "$machine" "$MACHINES/$(basename "$machine" .txt)"
done

# With fewer of libpfm4's names to search for each unknown event, the time goes to our own code.
export LIBPFM_FORCE_PMU=perf

for target in "${@:4}"; do
    if [ -n "$runs" ]; then
        # The operands of comparisons include addresses, which would steer each run another way.
        options=(-seed=1 -runs="$runs" -use_cmp=0 -use_memmem=0
            -seed_inputs="$(printf '%s\n' "tests/fuzz/seeds/$target"/* | LC_ALL=C sort | paste -sd ,)")
    else
        mkdir -p "$build/corpus/$target"
        options=(-max_total_time="$seconds" "$build/corpus/$target" "tests/fuzz/seeds/$target")
    fi
    "$build/tests/fuzz/fuzz_$target" -timeout=60 -max_len=2048 -artifact_prefix="$build/$target-" \
        "${options[@]}" 2>"$build/$target.log" || {
        tail -n 40 "$build/$target.log"
        exit 1
    }
    echo "$target: $(tail -n 1 "$build/$target.log")"
done
