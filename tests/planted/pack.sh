#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: pack.sh WORK STAGE
# Adds the workloads, their programs and the disks' drivers to the files of a guest.
set -euo pipefail

packages=(bc bzip2 coreutils dash e2fsprogs findutils gawk gzip libgomp1 lua5.4 make openssl pbzip2 perl-base
    pigz python3-minimal sqlite3 stress-ng util-linux xz-utils zstd)
programs=$1/programs-$(cksum <<<"${packages[*]}" | cut -d ' ' -f 1)

[ -d "$programs" ] || scripts/unpack-debian.sh "$programs" arm64 '' "${packages[@]}"
tar -C "$programs" --exclude=./usr/share -c . | tar -C "$2" -x
cp -r tests/planted "$2/project"
for module in virtio_ring virtio virtio_mmio virtio_blk; do
    find "$1/root/lib/modules" -name $module.ko -exec cp {} "$2/project" \;
done
aarch64-linux-gnu-gcc -O2 -Wall -Werror -fopenmp -o "$2/project/bin/solve" tests/planted/solve.c
