// SPDX-License-Identifier: GPL-2.0-or-later
/* The request: a POSIX read lock on the first byte of the lock file. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define LOCK_NAME "perflock"

/* Where the agent has it. */
char *lock_usual_path(void);

int lock_open(const char *path);
int lock_take(int fd);

/* Whether another process holds it. *ret_pid is 0 or less for a holder that cannot be named. */
bool lock_is_held(int fd, pid_t *ret_pid);

/* Whether the path still leads to this open file. */
bool is_file_at(int fd, const char *path);

/* "pid 7 uid 1000" */
char *holder_describe(pid_t pid);

/* Appends each holder to a list that may be NULL. This reads /proc/locks, which is slow. */
void lock_list_holders(int fd, char **list);
