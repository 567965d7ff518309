// SPDX-License-Identifier: GPL-2.0-or-later
/* Why the kernel may have refused a counter. It names only what is possible for this process. */
#include "engine/engine.h"

#include <stdlib.h>
#include <string.h>

#include "os/caller.h"

/* Debian and Ubuntu add this level, at which CAP_PERFMON may not be enough. */
enum {
    PARANOID_ADMIN_ONLY = 3
};

static const char *privilege_remedy(const struct caller *caller)
{
    if (caller->is_in_user_namespace)
        return "run outside this container's user namespace";
    if (caller->has_perfmon)
        return "run with CAP_SYS_ADMIN";
    return caller->is_root ? "give this container or service CAP_PERFMON"
                           : "run as root or with CAP_PERFMON";
}

char *engine_explain_denial(const struct host *host, enum scope scope, bool is_hardware)
{
    struct caller caller = caller_describe();
    long level = host->paranoid ? strtol(host->paranoid, NULL, 10) : 2;
    int enough = scope == SCOPE_TASK ? 1 : 0;
    char *causes;

    if (level > enough && !caller.has_sys_admin &&
        (!caller.has_perfmon || level >= PARANOID_ADMIN_ONLY))
        return xasprintf(
            "permission denied (kernel.perf_event_paranoid is %s); %s, or set that to %d",
            host->paranoid ? host->paranoid : "unknown", privilege_remedy(&caller), enough);

    causes = xstrdup("permission denied, though this process has the privilege");
    if (selinux_is_enforcing(host->root))
        text_append(&causes, "; ", SELINUX_ADVICE);
    if (caller.is_filtered)
        text_append(&causes, "; ",
                    "its seccomp filter may forbid perf_event_open; allow that in the container's "
                    "or the service's profile");
    if (is_hardware && host->cpu.is_virtual)
        text_append(&causes, "; ", "the hypervisor may keep this PMU to itself");
    if (!strchr(causes, ';'))
        text_append(&causes, "; ",
                    "the driver or a security module forbids it; see the kernel's log with dmesg");
    return causes;
}
