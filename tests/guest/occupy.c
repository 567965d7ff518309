// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: occupy share | pin
 * "share" counts its own instructions six times over as an ordinary user, and prints the least
 * share of the time that any of them ran. "pin" holds all six counters of CPU 0 until it is killed.
 */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "os/perf.h"

enum {
    N_COUNTERS = 6,
    NOBODY = 65534,
};

int main(int argc, char **argv)
{
    bool pins = argc > 1 && strcmp(argv[1], "pin") == 0;
    struct perf_event_attr attr = {
        .size = sizeof(attr),
        .config = PERF_COUNT_HW_INSTRUCTIONS,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .exclude_kernel = 1,
        .pinned = pins,
    };
    int fds[N_COUNTERS];
    double least = 1;

    if (!pins && setuid(NOBODY) < 0)
        err(1, "setuid");
    for (int i = 0; i < N_COUNTERS; i++) {
        fds[i] = (int) syscall(SYS_perf_event_open, &attr, pins ? -1 : 0, pins ? 0 : -1, -1, 0);
        if (fds[i] < 0)
            err(1, "perf_event_open");
    }
    if (pins)
        pause();
    for (uint64_t end = clock_now() + 100 * MILLISECOND; clock_now() < end;)
        continue;
    for (int i = 0; i < N_COUNTERS; i++) {
        struct perf_reading reading;

        if (read(fds[i], &reading, sizeof(reading)) != sizeof(reading))
            err(1, "read");
        if ((double) reading.running < least * (double) reading.enabled)
            least = (double) reading.running / (double) reading.enabled;
    }
    printf("%g\n", least);
    return 0;
}
