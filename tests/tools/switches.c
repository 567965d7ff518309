// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: switches N PROCS PROCS
 * Two processes on CPU 0 join the cgroups of those cgroup.procs files, and pass a byte back and
 * forth N times. Prints the nanoseconds for each context switch, in the fastest of many short laps,
 * since whatever else the machine does can only add to them.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    LAP = 500
};

int main(int argc, char **argv)
{
    uint64_t count = argc == 4 ? strtoull(argv[1], NULL, 10) : 0;
    int there[2], back[2];
    uint64_t start = 0, fastest = NEVER;
    cpu_set_t cpus;
    char byte = 0;
    pid_t child;

    CPU_ZERO(&cpus);
    CPU_SET(0, &cpus);
    if (count == 0 || sched_setaffinity(0, sizeof(cpus), &cpus) < 0 || pipe(there) < 0 ||
        pipe(back) < 0 || (child = fork()) < 0 ||
        write(open(argv[child == 0 ? 2 : 3], O_WRONLY | O_CLOEXEC), "0", 1) != 1)
        err(1, "cannot start");

    /* The first turn waits for the child to join. */
    for (uint64_t turn = 0; turn <= count; turn++) {
        if (child == 0 ? read(there[0], &byte, 1) != 1 || write(back[1], &byte, 1) != 1
                       : write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
            err(1, "cannot pass the byte");
        if (turn % LAP != 0)
            continue;
        if (turn > 0 && clock_now() - start < fastest)
            fastest = clock_now() - start;
        start = clock_now();
    }
    if (child > 0)
        printf("%" PRIu64 "\n", fastest / LAP / 2);
    return 0;
}
