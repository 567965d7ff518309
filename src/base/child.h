// SPDX-License-Identifier: GPL-2.0-or-later
/* A child process that gets our signals, and whose end becomes ours. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct child {
    pid_t pid;          /* 0 in the child itself. */
    int status;         /* As from waitpid(), once it has ended. */
    bool was_signalled; /* We were, while waiting for it. */
    sigset_t awaited;
    sigset_t mask_before;
    sighandler_t handler_before;
};

/* Like fork(), it returns in both. The child has the signal settings that we had. */
int child_fork(struct child *child);

/* Passes signals on until it ends, or until the deadline. True if it has ended. */
bool child_wait(struct child *child, uint64_t deadline);

/* Ends this process in the way that a child with this status did. */
_Noreturn void end_like(int status);
