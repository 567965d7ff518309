#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# pcp perfevent top, in a pipe and on a real terminal.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/cgroups.bash
. tests/lib/cgroups.bash
# shellcheck source=tests/lib/reports.bash
. tests/lib/reports.bash

LONG=$(printf 'x%.0s' {1..50})

# Two names that differ only in the middle. The second job is busy.
begin() {
    follow_with_ratios 'three = 3 * calls.made / calls.made'
    start
    make_cgroups "$LONG-idle-$LONG" "$LONG-busy-$LONG" $'z\e[2J'
    calls_in "$LONG-busy-$LONG" 4000000000 3>&- &
    disown
}

top_json() { perfevent top --json -s 1 -t 0.3 "${@:2}" | json_words "$1"; }

@test "the busiest job, CPU or package is first, under the host's watts and bandwidth" {
    need_two_cpus
    begin
    keep_time
    same "$(top_json '.rows[0] | .name, .ipc, .retiring')" "$J/$LONG-busy-$LONG 1.5 0.25"
    same "$(top_json '.rows[1] | .cpus, .ipc')" "0 null"
    same "$(top_json '.rows[0] | .name, .ipc' --by cpu -h "127.0.0.1:$PMCD_PORT")" "cpu0 1.5"
    same "$(top_json '.rows[0] | .name, .ipc' --by package)" "package0 1.5"
    same "$(top_json '.rows[0].sorted_by' --sort three)" 3
    near "$(top_json .watts)" 90 5
    near "$(top_json .memory_bandwidth)" 3e9 5

    tables=$(perfevent top -s 2 -t 0.1)
    fits "$tables"
    holds "$tables" xxxxx..
    tables=$(COLUMNS=140 perfevent top -s 2 -t 0.1)
    same "$(grep -o 'busy\|idle\|z.x1b' <<<"$tables" | xargs -d '\n')" 'busy idle z\x1b busy idle z\x1b'
    run perfevent top --sort nonesuch
    same "$status" 2
}

@test "it replays an archive" {
    begin
    start_logger "$dir/archive" 0.2
    stop_logger "$dir/archive"
    stop
    same "$(top_json '.rows[0] | .name, .ipc' -a "$dir/archive")" "$J/$LONG-busy-$LONG 1.5"
    holds "$(PCP_ARCHIVE=$dir/archive COLUMNS=140 perfevent top)" busy
}

@test "it follows a terminal's size, and restores the terminal however it ends" {
    need tmux
    terminal() { tmux -S "$dir/tmux" -f /dev/null "$@" 3>&-; }
    shows() { terminal capture-pane -p | grep -q -- "$1"; }
    is_restored() { [ "$(terminal display -p '#{alternate_on} #{cursor_flag}')" = "0 1" ] && shows "^same$1"; }
    begin
    terminal new-session -d -x 80 -y 24 sh
    terminal send-keys 'trap : INT' Enter
    for ending in q INT TERM HUP pmcd; do
        terminal send-keys "clear; before=\$(stty -g); $CLI top -t 0.2; [ \$before = \$(stty -g) ] && echo same$ending" Enter
        wait_until shows 'busy.* 1.50'
        if [ $ending = q ]; then
            lacks "$(terminal capture-pane -p)" "$LONG-busy-$LONG"
            terminal resize-window -x 300 -y 24
            wait_until shows "$J/$LONG-busy-$LONG .* 1.50"
        fi
        case $ending in
        q) terminal send-keys q ;;
        pmcd) stop ;;
        *) pkill "-$ending" -P "$(terminal display -p '#{pane_pid}')" ;;
        esac
        wait_until is_restored $ending
    done
    terminal kill-server
}
