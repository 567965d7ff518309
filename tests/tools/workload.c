// SPDX-License-Identifier: GPL-2.0-or-later
/* Usage: workload CPU N. Makes a system call that nothing else uses, N times, on that CPU. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "call.h"

int main(int argc, char **argv)
{
    cpu_set_t cpus;

    if (argc != 3)
        return 2;
    CPU_ZERO(&cpus);
    CPU_SET(strtoul(argv[1], NULL, 10), &cpus);
    if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0) {
        perror("sched_setaffinity");
        return 1;
    }
    make_calls(strtol(argv[2], NULL, 10));
    return 0;
}
