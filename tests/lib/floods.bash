# shellcheck shell=bash disable=SC2034,SC2154
# SPDX-License-Identifier: GPL-2.0-or-later
# For the tests of what users may ask of the agent.

# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

# as_uid USER COMMAND...: it replaces the shell, so that $! is the command's pid.
as_uid() { exec setpriv --reuid="$1" --regid="$(id -g nobody)" --clear-groups "${@:2}"; }

# start_flood USER ARGUMENT...: see tools/flood.c. $dir has a copy that any user can reach.
start_flood() {
    [ -e "$dir/flood" ] || cp "$TOOLS/flood" "$dir/flood"
    as_uid "$1" "$dir/flood" "${@:2}" >"$dir/flood.out" 3>&- &
    flood_pid=$!
}

finish_flood() {
    wait "$flood_pid"
    read -r answered refused too_big took old <"$dir/flood.out"
}

stop_flood() {
    kill "$flood_pid"
    finish_flood
}

flood() {
    start_flood "$@"
    finish_flood
}

# at_most NUMBER LIMIT
at_most() { [ "$1" -le "$2" ] || same "$1" "at most $2"; }

has_refused() { [ "$(value perfevent.refused)" -gt "${1:-0}" ]; }

# log_as_pcp SAMPLES LINE...: the host's pmlogger, as PCP starts it. It writes $dir/logs/archive.
log_as_pcp() {
    mkdir -p "$dir/logs"
    rm -f "$dir/logs/"*
    chown pcp "$dir/logs" "$dir/pmlogger"
    printf '%s\n' "${@:2}" >"$dir/logger.conf"
    (PCP_RUN_DIR=$dir/logs PMLOGGER_PORT=$(free_port) as_uid pcp pmlogger -h local: -c "$dir/logger.conf" \
        -l "$dir/logs/log" -s "$1" "$dir/logs/archive") ||
        same "$(cat "$dir/logs/log")" "a logger that ends well"
}

# logs_each_second METRIC...: six samples, with a value of each metric and no second left out.
# The first interval is not timed, since the logger then asks for each name, label and help text.
logs_each_second() {
    local metric
    log_as_pcp 6 "log mandatory on 1 sec { $* }"
    for metric; do
        same "$metric $(dump_archive "$dir/logs/archive" "$metric" | grep -A 1 "($metric)" | grep -cE '\(.*\): value|inst ')" "$metric 6"
    done
    longest=$(dump_archive -xxx "$dir/logs/archive" "$1" | awk '
        /^[0-9A-Z].*metric/ { for (i = 1; i <= NF; i++) if (split($i, t, ":") == 3) now = (t[1] * 60 + t[2]) * 60 + t[3]
            if (n++ > 1 && now - last > most) most = now - last; last = now }
        END { printf "%d", n == 6 ? most * 1000 : 1e6 }')
    at_most "$longest" 1999
}
