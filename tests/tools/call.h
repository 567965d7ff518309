// SPDX-License-Identifier: GPL-2.0-or-later
/* The system call that the tests count. */
#pragma once

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * Makes the call of the test's lane, which tests/lib/lane.sh has put in the environment. Outside a
 * lane, as in a guest, it is sched_rr_get_interval. The arguments make it fail with no effect.
 */
static inline void make_calls(long n_calls)
{
    const char *lane = getenv("LANE_CALL_NUMBER");
    long number = lane ? strtol(lane, NULL, 10) : SYS_sched_rr_get_interval;

    for (; n_calls > 0; n_calls--)
        syscall(number, -1L, 0L, 0L, 0L, 0L);
}
