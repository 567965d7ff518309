#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: switch.sh ours | stock | none
# Once an agent's files are in place, makes pmcd, perfevent.conf, the pmloggers, the day's archives
# and the timer follow. Every step may be repeated, so running it again completes one that was cut short.
set -eu
umask 022
here=$(dirname "$(readlink -f "$0")")

# PCP's scripts are not written for set -eu.
set +eu
# shellcheck source=/dev/null
. "$PCP_DIR/etc/pcp.env"
set -eu
export PCP_DERIVED_CONFIG=
hostname=$(uname -n)

# shellcheck source=packaging/takeover.sh
. "$here/takeover.sh"
# shellcheck source=packaging/switch/agent.sh
. "$here/agent.sh"
# shellcheck source=packaging/switch/config.sh
. "$here/config.sh"
# shellcheck source=packaging/switch/loggers.sh
. "$here/loggers.sh"

# replace FILE <CONTENTS: the file is whole at every moment, and keeps its owner, mode and links to it.
replace() {
    file=$(readlink -m "$1")
    draft=${file%/*}/.${file##*/}.new
    if { [ ! -e "$file" ] || cp -p --attributes-only "$file" "$draft"; } && cat >"$draft" &&
        [ -s "$draft" ] && sync "$draft"; then
        mv "$draft" "$file"
    else
        rm -f "$draft"
        return 1
    fi
}

# wait_for SECONDS COMMAND...
wait_for() {
    deadline=$(($(date +%s) + $1))
    shift
    until "$@"; do
        [ "$(date +%s)" -lt "$deadline" ] || return 1
        sleep 0.1
    done
}

has_ended() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

end_process() {
    kill "$1" 2>/dev/null || true
    wait_for 30 has_ended "$1" || {
        echo "Process $1 does not end." >&2
        return 1
    }
}

# Whatever goes wrong, logging goes on.
recover() {
    trap '' HUP INT TERM PIPE
    in_each_directory unlock || true
    if [ "$loggers_are_stopped" = yes ]; then start_loggers || true; fi
    echo "The switch is not complete, but nothing is lost. To complete it, run: $here/switch.sh $next" >&2
}

report_agent() {
    if version=$(agent_version); then
        # Stock starts its counters a moment after it answers.
        wait_for 3 is_counting || true
        echo "Restarted the agent: $title $version, with $(active_counters) counters."
    else
        echo "Restarted the agent, but it does not answer; see $PCP_LOG_DIR/pmcd/perfevent.log." >&2
    fi
}

# pmlogger ends when PMIDs change, and pmlogger_daily cannot merge archives that disagree on them.
# So the old agent's archives are out of its sight before the new agent starts.
change_agent() {
    in_each_directory lock
    loggers_are_stopped=yes
    stop_loggers
    warn_of_other_loggers
    in_each_directory set-aside "$previous"
    update_namespace
    if pmcd_runs; then
        restart_agent
        if [ "$next" = stock ] && ! agent_version >/dev/null; then
            replace_with_reduced
            restart_agent
        fi
        report_agent
    else
        echo "pmcd is not running. It will start $title."
    fi
    in_each_directory unlock
    loggers_are_stopped=no
    start_loggers

    in_each_directory lock
    in_each_directory convert || is_complete=no
    in_each_directory unlock
}

# The history's timer runs while our files are installed, unless the site has masked it.
follow_with_timer() {
    has_systemd || return 0
    [ "$next" = ours ] || systemctl stop perfevent-index.timer perfevent-index.service 2>/dev/null || true
    systemctl daemon-reload
    if [ "$next" = ours ] && [ "$(systemctl is-enabled perfevent-index.timer)" = static ]; then
        systemctl start perfevent-index.timer
    fi
}

switch_to_ours() {
    previous=stock title=pmdaperfevent
    restore_line
    config_for_ours
    rm -f "$stock_group"
    if is_active; then
        line_for_ours
        change_agent
    else
        echo "To start the agent: cd $home && sudo ./Install"
    fi
}

switch_to_stock() {
    previous=ours title="PCP's own perfevent"
    restore_line
    config_for_stock
    if is_active; then
        line_for_stock
        keep_logging_stock
        change_agent
    fi
    rm -f /etc/modules-load.d/pmdaperfevent.conf "$home/perflock.status" "$home/perflock.cpus"
}

switch_to_none() {
    if [ -s "$pending/line" ]; then
        set_line ''
        update_namespace
        if pmcd_runs; then restart_agent; fi
        echo "Took the agent out of pmcd, since there is no other to go back to."
    fi
    rm -f /etc/modules-load.d/pmdaperfevent.conf "$home/perflock.status" "$home/perflock.cpus" "$home/help.dir" "$home/help.pag"
}

next=${1:-}
case $next in
ours | stock | none) ;;
*) echo "Usage: switch.sh ours | stock | none" >&2 && exit 2 ;;
esac
is_complete=yes loggers_are_stopped=no
remember
trap recover EXIT
trap 'exit 1' HUP INT TERM PIPE
follow_with_timer || echo "systemd did not follow; see: systemctl status perfevent-index.timer" >&2
"switch_to_$next"
trap - EXIT

# A damaged archive must not hold up a package for ever, so this is not a failure.
rm -f "$pending/line" "$pending/loggers"
if [ "$is_complete" = yes ]; then
    rm -r "$pending"
else
    echo "To try those archives again, run: $here/switch.sh $next" >&2
fi
