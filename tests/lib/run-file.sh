#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: run-file.sh RESULTS TITLE COMMAND...
# Runs a command that speaks TAP. Prints its output in one piece, and adds that to the file RESULTS.
set -u

results=$1
title=$2
shift 2
output=$(mktemp)
trap 'rm -f "$output"' EXIT

TIMEFORMAT="# $title: %0R s, with %0U s of user and %0S s of system time"
heading=$({ time "$@" >"$output" 2>&1; } 2>&1)
status=$?

# A program that fails without blaming a test, as after a sanitizer's report, is a failure too.
if [ $status != 0 ] && ! grep -q '^not ok' "$output"; then
    echo "not ok - $title ended badly" >>"$output"
fi
flock "$results" tee -a "$results" < <(echo "$heading" && cat "$output")
