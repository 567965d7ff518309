#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A site's own rules for findings.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/reports.bash
. tests/lib/reports.bash

MINE='[big_reader]
when = io.read_bytes > 1e9  # a gigabyte
    & elapsed > 60
evidence = it read {io.read_bytes as bytes}[ from {neighbour}]; see #storage.
advice = Copy it first.
advice.slurm = Use sbcast.'

begin() {
    story "node a $XEON" 'archive a 0 1200' "life a ${SLURM}1 30 1030 1 $HEALTHY cpus=2 io.read_bytes=5000000000"
    rules=$dir/rules.conf
}

found() { each '.findings[] | select(.state == "found") | .name, .evidence, .advice' --rules "$rules"; }
names() { each '[.findings[] | select(.state == "found") | .name] | join(",")' --rules "$rules"; }

@test "a site adds a rule, and changes or drops a shipped one" {
    begin
    echo "$MINE" >"$rules"
    holds "$(found)" "big_reader it read 5 GB; see #storage. Use sbcast."
    same "$(said)" ""
    printf '[idle_cores]\nadvice = See the wiki.\n' >"$rules"
    holds "$(found)" "core-minutes idle. See the wiki."
    printf '[idle_cores]\nadvice = Grüße\033\302\233!\n' >"$rules"
    holds "$(report 1 --rules "$rules")" "Grüße!"
    printf '[values]\nleast_idle = 0.6\n' >"$rules"
    same "$(names)" ""
    printf '[values]\nleast_idle.kubernetes = 0.6\n' >"$rules"
    same "$(names)" idle_cores

    mkdir -p "$dir/etc/perfevent/rules.conf.d"
    printf '[idle_cores]\nonly = 0\n' >"$dir/etc/perfevent/rules.conf.d/quiet.conf"
    lacks "$(PCP_SYSCONF_DIR=$dir/etc report 1)" idle_cores

    story "node a $XEON" 'archive a 0 1200' \
        "life a ${SLURM}1 30 1030 1 $HEALTHY cpus=1.1 wait.others=1000 used.ranks=0=800,1=100,2=100,3=100"
    printf '[neighbour]\nadvice = See the wiki.\n' >"$rules"
    same "$(names)" imbalance,neighbour
    holds "$(found)" "See the wiki."
    printf '[imbalance]\nonly = 0\n' >"$rules"
    lacks "$(names)" imbalance
}

@test "a file as people save it means the same" {
    begin
    echo "$MINE" >"$rules"
    expected=$(found)
    for change in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/ = /\t=\t/' 's/ > /\xc2\xa0> /' 's/^/  /' 's/$/  /' \
        's/^when/WHEN/; s/big_reader/ Big_Reader /' 's/$/\n/' 's/it read/it\xc2\xa0read/' \
        's/= \(Use.*\)/= "\1"/'; do
        sed "$change" <<<"$MINE" >"$rules"
        same "$change: $(found)$(said)" "$change: $expected"
    done
}

@test "a bad rule gets FILE:LINE, and costs only itself" {
    begin
    while IFS='|' read -r line message text; do
        printf '%b\n%s\n' "$text" "$MINE" >"$rules"
        same "$text: $(names)" "$text: idle_cores,big_reader"
        holds "$(said)" "$rules:$line: error: "
        holds "$(said)" "$message"
    done <<'END'
2|the nearest is time.idle|[x]\nwhen = time.idel > 1\nevidence = x
2|the formula ends where|[idle_cores]\nwhen = 1 >
2|the only comparisons are|[idle_cores]\nwhen = cpus == 1
2|is not a key of a rule|[idle_cores]\nwhne = 0
1|needs a line when|[x]\nevidence = x
1|no rule [y] before|[y.z]\nwhen = 1
3|has no } after it|[x]\nwhen = 1\nevidence = {cpus
3|is not a style|[x]\nwhen = 1\nevidence = {cpus as feet}
2|cannot use it|[values]\nleast_idle = idle
2|already has a meaning|[values]\ncpus = 1
2|is not a field|[idle_cores]\nlost = lost + 1
2|no rule [nonesuch]|[idle_cores]\nunless = nonesuch
2|slrum|[idle_cores]\nadvice.slrum = x
2|write KEY = TEXT|[idle_cores]\nonly 0
1|write a header like|[idle cores\nonly = 0
1|before any section|least_idle = 1
END
    printf 'format = 2\n%s\n' "$MINE" >"$rules"
    same "$(names)" idle_cores
    holds "$(said)" "reads only format 1"
    iconv -t UTF-16 <<<"$MINE" >"$rules"
    same "$(names)" idle_cores
    holds "$(said)" "save it as UTF-8"
    run perfevent job -a "$logs" --rules "$dir/nonesuch"
    same "$status" 1
}
