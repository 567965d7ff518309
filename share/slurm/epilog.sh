#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# An Epilog for slurm.conf. It leaves the job's report beside its output, as slurm-ID.perfevent.txt.
# An epilog that fails drains its node, and one that waits keeps the next job out. So this one
# returns 0 at once, and works on in the background. What goes wrong there is told to syslog.
PATH=${PATH:+$PATH:}/usr/bin:/bin:/usr/sbin:/sbin:/usr/local/bin
export PATH
PATIENCE=60 # Seconds.

list_nodes() { scontrol show hostnames "${SLURM_JOB_NODELIST:-${SLURM_NODELIST:-}}" 2>/dev/null; }

# The first node speaks for the job, or a large one would leave a file for each.
is_first_node() {
    first=$(list_nodes | head -n 1)
    [ "${first:-$SLURMD_NODENAME}" = "$SLURMD_NODENAME" ]
}

# A node has only its own counts, and without sacct the report cannot know that there are more.
warn_of_other_nodes() {
    count=$(list_nodes | wc -l)
    [ "$count" -lt 2 ] || printf '%s\n' "This is only the first of the job's $count nodes. For all of them, run" \
        "'pcp perfevent job $SLURM_JOB_ID' where the history of jobs is kept." ''
}

# Slurm names the output only if the job chose it, and leaves patterns such as %j as they are.
output_folder() {
    case ${SLURM_JOB_STDOUT:-} in
    *%*/* | [!/]* | '') echo "$SLURM_JOB_WORK_DIR" ;;
    *) dirname "$SLURM_JOB_STDOUT" ;;
    esac
}

# The rename replaces a link rather than following it, and no reader sees half a report.
write_report() {
    # shellcheck source=/dev/null
    . "${PCP_CONF:-/etc/pcp.conf}"
    report=$(output_folder)/slurm-$SLURM_JOB_ID.perfevent.txt
    draft=$(mktemp "$report.XXXXXX") || return
    trap 'rm -f "$draft"' EXIT
    trap 'exit 1' TERM
    warn_of_other_nodes >"$draft"
    "$PCP_BINADM_DIR/pcp-perfevent" job "$SLURM_JOB_ID" >>"$draft" && mv -fT "$draft" "$report"
}

# Root neither opens the user's paths nor asks for the report, which so holds only what its owner may see.
report_as_owner() {
    [ "${SLURM_JOB_STDOUT:-}" != /dev/null ] && is_first_node || return 0
    timeout -k 5 $PATIENCE nice setpriv --reuid="$SLURM_JOB_UID" --regid="$SLURM_JOB_GID" --init-groups \
        --no-new-privs "$0" --write || echo "no report was left"
}

case ${1:-} in
--write) set -u && write_report ;;
--detach) (cd / && set -u && report_as_owner) 2>&1 | logger -t "perfevent-epilog[job ${SLURM_JOB_ID:-}]" & ;;
# slurmd kills an epilog's process group when it returns, and waits for its output to close.
*) setsid "$(readlink -f "$0")" --detach </dev/null >/dev/null 2>&1 || true ;;
esac
