#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: run.sh BUILD SECONDS TARGET...
# Fuzzes each target for that long, from the inputs in tests/fuzz/seeds. A finding is left in BUILD.
set -euo pipefail

MACHINES=$(mktemp -d -p /dev/shm) # The id file is synced, which on a disk is slow.
export MACHINES
trap 'rm -rf "$MACHINES"' EXIT
for machine in tests/machines/*.txt; do
    tests/lib/unpack-machine.sh "$machine" "$MACHINES/$(basename "$machine" .txt)"
done

# With fewer of libpfm4's names to search for each unknown event, the time goes to our own code.
export LIBPFM_FORCE_PMU=perf

for target in "${@:3}"; do
    mkdir -p "$1/corpus/$target"
    "$1/tests/fuzz/fuzz_$target" -max_total_time="$2" -timeout=10 -max_len=2048 \
        -artifact_prefix="$1/$target-" "$1/corpus/$target" "tests/fuzz/seeds/$target" \
        2>"$1/$target.log" || {
        tail -n 40 "$1/$target.log"
        exit 1
    }
    echo "$target: $(tail -n 1 "$1/$target.log")"
done
