# shellcheck shell=sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Functions for a pmcd of one's own, on loopback, that leaves the system's PCP alone.
# The demo, the tests and the benchmark source this file.

# A setting of the system's PCP, whatever the environment says.
pcp_setting() {
    sed -n "s/^$1=//p" "${PCP_CONF:-/etc/pcp.conf}"
}

# A port below the ephemeral range that nothing listens on. Each lane of the tests has its own 1,000.
free_port() {
    while :; do
        port=$((19000 + ${LANE:-0} * 1000 + $(od -An -N2 -tu2 /dev/urandom) % 1000))
        [ $port != "${PMCD_PORT:-}" ] || continue
        grep -qs ":$(printf %04X "$port") " /proc/net/tcp /proc/net/tcp6 || break
    done
    echo "$port"
}

# wait_until COMMAND...: tries for at least a minute. It slows down, to leave the CPUs to others.
wait_until() {
    tries=0
    until "$@"; do
        tries=$((tries + 1))
        if [ $tries -le 20 ]; then
            sleep 0.02
        elif [ $tries -le 620 ]; then
            sleep 0.1
        else
            echo "gave up waiting for: $*" >&2
            return 1
        fi
    done
}

# pmcd_namespace PMNS: pmcd's own names, and the agent's.
pmcd_namespace() {
    sed '/^root/s/{/{ perfevent/' "$(pcp_setting PCP_VAR_DIR)/pmns/root_pmcd"
    sed s/PERFEVENT/127/ "$1"
}

# pmcd_prepare DIR SOURCE: points every PCP program at DIR, with the pmns and help from SOURCE.
# The agent's configuration goes in $PCP_PMDAS_DIR/perfevent/perfevent.conf.
pmcd_prepare() {
    pmcd_dir=$1
    mkdir -p "$1/perfevent" "$1/config/pmda" "$1/pmlogger"
    export PCP_PMDAS_DIR="$1" PCP_RUN_DIR="$1" PCP_LOG_DIR="$1" PCP_TMP_DIR="$1" PCP_VAR_DIR="$1"
    export PCP_ARCHIVE_DIR="$1/pmlogger"
    export PMCD_SOCKET="$1/pmcd.socket" PMLOGGER_LOCAL=1 PCP_DERIVED_CONFIG=
    # PCP's Python modules belong to the distribution's Python, which may not be first on PATH.
    export PCP_PYTHON_PROG=/usr/bin/python3
    PMCD_PORT=$(free_port)
    export PMCD_PORT
    pmcd_namespace "$2/pmns" >"$1/pmns"
    "$(pcp_setting PCP_BINADM_DIR)/newhelp" -n "$1/pmns" -o "$1/perfevent/help" "$2/help"
}

# pmcd_launch WORD...: the words are the agent's line in pmcd.conf, after its name and domain.
# $pmcd_domain changes the domain, $pmcd_options adds options, and $pmcd_wrapper runs pmcd.
pmcd_launch() {
    {
        echo "pmcd 2 dso pmcd_init $(pcp_setting PCP_PMDAS_DIR)/pmcd/pmda_pmcd.so"
        echo "perfevent ${pmcd_domain:-127} $*"
    } >"$pmcd_dir/pmcd.conf"
    (
        cd "$pmcd_dir" || exit
        # shellcheck disable=SC2086 # A list of words.
        exec ${pmcd_wrapper:-} "$(pcp_setting PCP_BINADM_DIR)/pmcd" -f -A -U "$(id -un)" \
            -i 127.0.0.1 -s "$PMCD_SOCKET" -c pmcd.conf -n pmns -l pmcd.log -x fatal.log \
            ${pmcd_options:-}
    ) </dev/null >"$pmcd_dir/pmcd.out" 2>&1 3>&- &
    pmcd_pid=$!
}

agent_answers() {
    pmprobe perfevent.active 2>/dev/null | grep -q ' 1$'
}

# The same, returning once the agent answers.
pmcd_start() {
    pmcd_launch "$@"
    wait_until agent_answers || {
        cat "$pmcd_dir"/*.log >&2
        return 1
    }
}

pmcd_stop() {
    [ -n "${pmcd_pid:-}" ] || return 0
    kill "$pmcd_pid" 2>/dev/null || true
    wait "$pmcd_pid" || true
    pmcd_pid=
}
