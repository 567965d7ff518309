# shellcheck shell=dash disable=SC2016 # The quoted programs are not the shell's.
# SPDX-License-Identifier: GPL-2.0-or-later
# The real programs of the workloads. Each is stopped by the clock, since the guest's speed varies.

# work PROGRAM SECONDS [THREADS]: computes. Those that ignore THREADS have one.
work() {
    local stop="timeout $2" threads="${3:-1}" data='/data/binary /data/binary /data/binary'
    # shellcheck disable=SC2086 # A list of files.
    case $1 in
    gzip | bzip2) $stop "$1" -9 -c $data ;;
    xz) $stop xz -1 -T "$threads" --block-size=256K -c $data ;;
    zstd) $stop zstd -9 -T"$threads" -B512K -c $data ;;
    pigz) $stop pigz -9 -p "$threads" -c $data ;;
    pbzip2) $stop pbzip2 -1 -b1 -p"$threads" -c $data ;;
    sha256sum | b2sum) $stop "$1" /dev/zero ;;
    openssl) $stop openssl speed -seconds 999 -multi "$threads" rsa2048 ;;
    stress-ng) $stop stress-ng --cpu "$threads" --cpu-method queens ;;
    solve) OMP_NUM_THREADS=$threads $stop solve even ;;
    make) seq -f 'part%g' 500 | $stop xargs make -j "$threads" -f /dev/null -E 'part%:; @gzip -9 -c /data/small' ;;
    xargs) seq 500 | $stop xargs -P "$threads" -I {} bzip2 -c /data/small ;;
    sort) $stop dash -c 'while sort --parallel=1 -R /data/numbers; do :; done' ;;
    gawk) $stop gawk 'BEGIN { for (;;) count[i++ % 997 ""]++ }' ;;
    sqlite3) $stop sqlite3 :memory: "$ROWS SELECT sum(i % 7) FROM rows" ;;
    perl) $stop perl -e '$count{$i++ % 997}++ while 1' ;;
    python3) $stop python3 -Sc 'while True: sorted(str(i) for i in range(999))' ;;
    lua) $stop lua5.4 -e 'while true do string.rep("ab", 99):gsub("a", "c") end' ;;
    bc) echo 'scale = 99999; a(1)' | $stop bc -l ;;
    *) echo "not ok - no program $1" >/dev/console ;;
    esac
}

ROWS='WITH RECURSIVE rows(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM rows)'

# hold PROGRAM SECONDS RATE [MOST]: gains RATE MB a second, up to MOST, and keeps reading all of it.
hold() {
    local stop="timeout $2" rate="$(($3 * 16))" most="$((${4:-9999} * 16))" # In pieces of 64 kB.
    case $1 in
    gawk) $stop gawk "BEGIN { piece = \"x\"; while (length(piece) < 65536) piece = piece piece; start = systime()
        for (;;) if (n < $most && n <= (systime() - start) * $rate) kept[n++] = piece n
            else sum += index(kept[int(rand() * n)], \"y\") }" ;;
    perl) $stop perl -e 'my ($rate, $most) = @ARGV; while (1) {
        if (@kept < $most && @kept <= (time - $^T) * $rate) { push @kept, "x" x (65536 + @kept % 2) }
        else { $sum += index $kept[rand @kept], "y" } }' $rate $most ;;
    python3) $stop python3 -Sc "import time
kept, start, i = [], time.time(), 0
while True:
    if len(kept) < $most and len(kept) <= (time.time() - start) * $rate: kept.append(bytearray(b'x') * 65536)
    else: i += 7919; kept[i % len(kept)].find(b'y')" ;;
    lua) $stop lua5.4 -e "local kept, start, piece = {}, os.time(), string.rep('x', 65536) while true do
        if #kept < $most and #kept <= (os.time() - start) * $rate then kept[#kept + 1] = piece .. #kept
        else kept[math.random(#kept)]:find('y', 1, true) end end" ;;
    *) echo "not ok - no program $1" >/dev/console ;;
    esac
}

# store PROGRAM SECONDS FILE: reads or writes the file's disk, and waits for it each time.
store() {
    local stop="timeout $2"
    case $1 in
    dd) $stop dd if=/dev/zero of="$3" bs=16K oflag=dsync ;;
    dd-read) $stop dash -c 'while dd if="$0" bs=16K iflag=direct; do :; done' "${3%/*}/input" ;;
    sqlite3) { echo 'CREATE TABLE log(line);' && yes 'INSERT INTO log VALUES (1);' | head -n 2000; } | $stop sqlite3 "$3" ;;
    shred) : >"$3" && $stop shred -n 99999 -s 8K "$3" ;;
    perl) $stop perl -MFcntl -e 'sysopen F, shift, O_WRONLY | O_CREAT | O_SYNC or die; 1 while syswrite F, "x" x 999' "$3" ;;
    python3) $stop python3 -Sc "import posix
with open('$3', 'wb', 0) as log:
    while log.write(bytes(20000)): posix.fsync(log)" ;;
    *) echo "not ok - no program $1" >/dev/console ;;
    esac
}
