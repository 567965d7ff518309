// SPDX-License-Identifier: GPL-2.0-or-later
/* Monotonic time, in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
#define NEVER UINT64_MAX

static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t) now.tv_sec * SECOND + (uint64_t) now.tv_nsec;
}

static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* The CPU time that this thread has used. */
static inline uint64_t clock_cpu_time(void)
{
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

/* A time of clock_now()'s, in seconds since the epoch. */
static inline double clock_date(uint64_t time)
{
    return (double) (clock_read(CLOCK_REALTIME) - (clock_now() - time)) / (double) SECOND;
}

/* Whether the machine has been suspended since the last call with this mark, which starts at 0. */
static inline bool clock_was_suspended(int64_t *mark)
{
    uint64_t with_sleep = clock_read(CLOCK_BOOTTIME);
    int64_t slept = (int64_t) (with_sleep - clock_now());

    /* Being preempted between the two can only make it seem less. */
    if (slept < *mark + (int64_t) (100 * MILLISECOND))
        return false;
    *mark = slept;
    return true;
}

static inline struct timespec clock_span(uint64_t span)
{
    return (struct timespec){(time_t) (span / SECOND), (long) (span % SECOND)};
}

/* A signal may end it early. */
static inline void clock_sleep(uint64_t span)
{
    struct timespec time = clock_span(span);

    nanosleep(&time, NULL);
}
