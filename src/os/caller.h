// SPDX-License-Identifier: GPL-2.0-or-later
/* What this process is allowed, by its privileges and by SELinux. */
#pragma once

#include "os/sysroot.h"

/* Debian and Ubuntu add this level of perf_event_paranoid, at which CAP_PERFMON is not enough. */
enum {
    PARANOID_ADMIN_ONLY = 3
};

struct caller {
    bool is_root;
    bool is_in_user_namespace; /* Its capabilities then do not count for perf. */
    bool has_perfmon;
    bool has_sys_admin;
    bool is_filtered; /* By seccomp. */
};

struct caller caller_describe(void);

#define SELINUX_ADVICE "SELinux may have denied it; install the policy module pmdaperfevent"

bool selinux_is_enforcing(const struct sysroot *root);

/* SELinux refuses with -EACCES, or with -EPERM where it withholds a capability. */
bool selinux_may_have_denied(const struct sysroot *root, int error);
