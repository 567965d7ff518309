// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfalloc/command.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "perfalloc/lock.h"

/*
 * If we are killed, the kernel drops our lock first and kills the command afterwards. So the
 * command holds a lock of its own, which its children do not inherit.
 */
static _Noreturn void become_command(char **argv, const struct reservation *reservation,
                                     pid_t parent)
{
    close(reservation->wake_fd);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || fcntl(reservation->lock_fd, F_SETFD, 0) < 0 ||
        lock_take(reservation->lock_fd) < 0)
        err(EXIT_FAILURE, "cannot pass the reservation to %s", argv[0]);

    /* The parent's lock may be gone just before this shows, so look for that lock itself. */
    if (getppid() != parent || !lock_is_held(reservation->lock_fd, &parent))
        _exit(EXIT_FAILURE);
    execvp(argv[0], argv);
    err(EXIT_FAILURE, "cannot run %s", argv[0]);
}

void command_run(char **argv, const struct reservation *reservation)
{
    pid_t parent = getpid();
    struct child child;

    child_prepare(&child);
    if (child_fork(&child) < 0)
        err(EXIT_FAILURE, "cannot start %s", argv[0]);
    if (child.pid == 0)
        become_command(argv, reservation, parent);
    child_wait(&child, NEVER);
    end_like(child.status);
}
