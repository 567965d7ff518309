// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: visits self | other HOME CGROUP...
 * A task enters each cgroup in turn, makes 1,000 calls there, and returns to the cgroup HOME, where
 * it makes a few more. It never sleeps. It moves itself, or is moved by another process while it
 * runs. A cgroup that is missing is made just before the visit.
 */
#include <err.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "call.h"

/* The cgroup that the task waits to be moved to, or NULL. Both processes have it mapped. */
static const char *_Atomic *request;

static void move(int pid, const char *cgroup)
{
    AUTO_FREE char *path = xasprintf("%s/cgroup.procs", cgroup);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);

    if (fd < 0 || dprintf(fd, "%d", pid) < 0)
        err(1, "cannot enter %s", cgroup);
}

static void go_to(const char *cgroup)
{
    if (!request) {
        move(0, cgroup);
        return;
    }
    for (*request = cgroup; *request;)
        continue;
}

static void start_mover(void)
{
    int task = getpid();

    request =
        mmap(NULL, sizeof(*request), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (fork() != 0)
        return;
    while (getppid() == task) {
        if (*request) {
            move(task, *request);
            *request = NULL;
        }
        usleep(50);
    }
    _exit(0);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    if (strcmp(argv[1], "other") == 0)
        start_mover();
    alarm(60); /* In case the mover has failed. */
    for (int i = 3; i < argc; i++) {
        mkdir(argv[i], 0755);
        go_to(argv[i]);
        make_calls(1000);
        go_to(argv[2]);
        make_calls(3);
    }
    return 0;
}
