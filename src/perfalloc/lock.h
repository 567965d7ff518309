// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The lock file. A client asks for a pause with a POSIX read lock: on byte 0 for the whole machine,
 * or on byte 1 + N for CPU N.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/cpuset.h"

#define LOCK_NAME "perflock"

struct lock {
    pid_t pid;              /* 0 or less if the kernel names no process. */
    struct cpu_range bytes; /* Cut off at the last byte that can ask for a CPU. */
};

/* The locks on one file, from the start of /proc/locks. */
struct lock_table {
    struct lock *locks;
    size_t count;
    bool is_whole;
};

int lock_open(const char *path);
int lock_take(int fd, const struct cpuset *cpus);

/* Whether another process holds any byte. *ret_pid is 0 or less if the holder's pid is unknown. */
bool lock_is_held(int fd, pid_t *ret_pid);

/* Finds another process's lock on these bytes, and removes those that need no further query. */
bool lock_find_next(int fd, struct cpuset *unasked, struct lock *ret);

/* What the lock asks for: the whole machine, or some of the CPUs up to last_cpu. */
struct cpuset lock_cpus(const struct lock *lock, int last_cpu);

struct lock_table lock_table_read(int fd);
void lock_table_clear(struct lock_table *table);

/* A process that may run on every online CPU may pause the whole machine. */
void widen_if_all_online(struct cpuset *allowed);

/* Whether `path` still names the file that `fd` has open. */
bool is_file_at(int fd, const char *path);

/* A lock holder as text, such as "pid 7 uid 1000". */
char *holder_describe(pid_t pid);

/*
 * The holders of these lock files, such as "pid 7 uid 0, pid 9 uid 1000", or an empty string.
 * The list ends with "and N more" or "and possibly others" if it may not name every holder.
 */
char *lock_list_holders(const int *fds, size_t n_fds);
