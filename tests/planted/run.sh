#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: run.sh BUILD SET
# Runs the workloads of SET.txt in a guest. BUILD/planted/SET gets the archive, the list of jobs,
# and what each job wrote to its standard error.
set -euo pipefail

disk=$1/guest/planted-$2.tar
out=$1/planted/$2

rm -rf "$out" "$disk"
mkdir -p "$out" "$1/guest"
truncate -s 1G "$disk"
tests/guest/run.sh "$1" "planted-$2"
tar -C "$out" -mxf "$disk"
rm "$disk"
