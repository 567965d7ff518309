// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: orphan LOCKFILE gone|reused. Keeps a lock on byte 0 whose process has ended, and prints
 * that pid. With "reused", a process that holds nothing then has the pid; it prints 0 if none can.
 */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "perfalloc/lock.h"

enum {
    CLONE3 = 435 /* Old headers lack the call. It has this number on every common architecture. */
};

static int take_lock(void *fd)
{
    return lock_take(*(int *) fd, &whole_machine) < 0;
}

static bool reuse(pid_t pid, int fd)
{
    /* struct clone_args, with exit_signal, set_tid and set_tid_size. */
    uint64_t arguments[10] = {[4] = SIGCHLD, [8] = (uintptr_t) &pid, [9] = 1};
    int ready[2];
    long child = pipe(ready) == 0 ? syscall(CLONE3, arguments, sizeof(arguments)) : -1;
    char byte;

    if (child != 0)
        return child > 0 && read(ready[0], &byte, 1) == 1;
    close(fd);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && write(ready[1], "", 1) == 1)
        pause();
    _exit(1);
}

int main(int argc, char **argv)
{
    static _Alignas(16) char stack[1 << 16];
    int fd = argc == 3 ? lock_open(argv[1]) : -1;
    pid_t pid = clone(take_lock, stack + sizeof(stack), CLONE_FILES | SIGCHLD, &fd);
    int status;

    if (pid < 0 || waitpid(pid, &status, 0) != pid || status != 0)
        errx(1, "cannot lock");
    if (strcmp(argv[2], "reused") == 0 && !reuse(pid, fd))
        pid = 0;
    printf("%d\n", pid);
    fflush(stdout);
    pause();
    return 0;
}
