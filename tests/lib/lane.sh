#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: lane.sh [-l LOCK]... COMMAND...
# Runs the command in a free lane, once it has the named locks. A lane has a system call to count
# and a range of ports that no other lane on this machine uses, whichever checkout it runs from.
set -eu

# Every architecture has these, and neither the tests' programs nor a quiet host make them.
CALLS=(getitimer timer_getoverrun timer_gettime timerfd_gettime tee vmsplice readahead
    get_robust_list mq_getsetattr mq_notify mq_timedsend mq_timedreceive)
LOCKS=/run/lock/pmdaperfevent-tests-$UID
[ -w /run/lock ] || LOCKS=/tmp/${LOCKS##*/}
mkdir -p "$LOCKS"

if [ "$1" = -l ]; then
    exec flock --close "$LOCKS/$2" "$0" "${@:3}"
fi

take_lane() {
    for LANE in $(seq ${#CALLS[@]}); do
        exec 9>"$LOCKS/lane$LANE"
        if flock --nonblock 9; then return; fi
    done
    return 1
}

until take_lane; do sleep 0.5; done
LANE_CALL=${CALLS[LANE - 1]}
LANE_CALL_NUMBER=$(($(echo "SYS_$LANE_CALL" | cc -E -P -include sys/syscall.h - | tail -n 1)))
export LANE LANE_CALL LANE_CALL_NUMBER
"$@" 9>&-
