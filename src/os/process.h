// SPDX-License-Identifier: GPL-2.0-or-later
/* Other processes, as /proc shows them. hidepid or a security module can make any call fail. */
#pragma once

#include <sys/types.h>

#include "base/cpuset.h"

/* The real uid, which running a set-user-ID program does not change. */
int process_read_uid(pid_t pid, uid_t *ret);

/* Whether the process is known not to have a file of this name among its first 4,096. */
bool process_lacks_file(pid_t pid, const char *name);

/* Where the cpuset controller is mounted. */
struct cpuset_mount {
    char *path;       /* NULL if there is none. */
    const char *file; /* The file of each cgroup that lists its CPUs. */
    bool is_v1;
};

struct cpuset_mount cpuset_mount_find(void);

/* The online CPUs of the process's cpuset, to which it could widen its affinity. */
int process_read_cpuset(const struct cpuset_mount *mount, pid_t pid, struct cpuset *ret);
