// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: jobs PREFIX FIRST LAST
 * Runs jobs one after another, with no wait. Job N has the cgroup PREFIX followed by N, and makes
 * N % 1000 + 1 calls there.
 */
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/cpuset.h"
#include "call.h"
#include "job.h"

int main(int argc, char **argv)
{
    AUTO(cpuset_clear) struct cpuset cpus = affinity_get();

    if (argc != 4)
        return 2;
    for (long n = strtol(argv[2], NULL, 10); n <= strtol(argv[3], NULL, 10); n++) {
        AUTO_FREE char *directory = xasprintf("%s%ld", argv[1], n);
        int pid;

        job_make(directory);
        pid = job_fork(directory, cpuset_nth(&cpus, (unsigned) n));
        if (pid == 0) {
            make_calls(n % 1000 + 1);
            _exit(0);
        }
        job_wait(pid);
        job_remove(directory);
    }
    return 0;
}
