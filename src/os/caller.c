// SPDX-License-Identifier: GPL-2.0-or-later
#include "os/caller.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The kernel's headers before 5.8 lack the first. */
enum {
    PERFMON_BIT = 38,
    SYS_ADMIN_BIT = 21,
};

static uint64_t field_of(const char *status, const char *key)
{
    const char *found = status ? strstr(status, key) : NULL;

    return found ? strtoull(found + strlen(key), NULL, 16) : 0;
}

struct caller caller_describe(void)
{
    const struct sysroot real = {""};
    AUTO_FREE char *status = NULL;
    AUTO_FREE char *uids = NULL;
    bool is_nested = sysroot_read(&real, &uids, "/proc/self/uid_map") == 0 && uids[0] != '\0' &&
                     !strstr(uids, " 4294967295");
    uint64_t capabilities;

    sysroot_read(&real, &status, "/proc/self/status");
    capabilities = is_nested ? 0 : field_of(status, "\nCapEff:");
    return (struct caller){geteuid() == 0, is_nested, capabilities >> PERFMON_BIT & 1,
                           capabilities >> SYS_ADMIN_BIT & 1, field_of(status, "\nSeccomp:") != 0};
}

bool selinux_is_enforcing(const struct sysroot *root)
{
    uint64_t mode = 0;
    int r = sysroot_read_u64(root, &mode, "/sys/fs/selinux/enforce");

    /* The file's mode lets anyone read it, so a refusal comes from a policy that is enforced. */
    return r == -EACCES || mode == 1;
}

bool selinux_may_have_denied(const struct sysroot *root, int error)
{
    return (error == -EACCES || error == -EPERM) && selinux_is_enforcing(root);
}
