// SPDX-License-Identifier: GPL-2.0-or-later
#include "job.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cpuset.h"
#include "base/file.h"
#include "base/text.h"
#include "call.h"

void job_make(const char *directory)
{
    if (mkdir(directory, 0755) < 0)
        err(1, "cannot make %s", directory);
}

void job_enter(const char *directory, int pid)
{
    AUTO_FREE char *path = xasprintf("%s/cgroup.procs", directory);
    AUTO_CLOSE int procs = open(path, O_WRONLY | O_CLOEXEC);

    if (dprintf(procs, "%d", pid) < 0)
        err(1, "cannot enter %s", directory);
}

int job_fork(const char *directory, int cpu)
{
    pid_t pid = fork();

    if (pid < 0)
        err(1, "cannot fork");
    if (pid > 0)
        return pid;
    if (affinity_set(&CPUSET_OF(cpu)) < 0)
        err(1, "cannot move to CPU %d", cpu);
    make_calls(3);
    job_enter(directory, 0);
    return 0;
}

void job_wait(int pid)
{
    int status;

    if (waitpid(pid, &status, 0) < 0 || status != 0)
        errx(1, "a job has failed");
}

uint64_t job_remove(const char *directory)
{
    AUTO_FREE char *path = xasprintf("%s/cpu.stat", directory);
    AUTO_FREE char *text = NULL;

    if (file_read(path, FILE_WAIT, 1 << 16, &text, NULL) < 0 || rmdir(directory) < 0)
        err(1, "cannot end %s", directory);
    return strtoull(text_after(text, "usage_usec "), NULL, 10) * 1000;
}
