#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: base.sh BUILD COMMIT
# Unpacks the commit under BUILD and builds it there, once. Prints the folder of its programs.
set -eu

commit=$(git rev-parse --verify --quiet "$2^{commit}") || {
    echo "git has no commit '$2'." >&2
    exit 1
}
tree=$1/base/$commit

if [ ! -d "$tree" ]; then
    rm -rf "$tree.new"
    mkdir -p "$tree.new"
    git archive "$commit" | tar -x -C "$tree.new"
    # The variables of a make that runs this script are not meant for that commit's Makefile.
    env -i PATH="$PATH" make -s -j"$(nproc)" -C "$tree.new" all >&2
    mv "$tree.new" "$tree"
fi
echo "$tree/build"
