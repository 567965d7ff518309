// SPDX-License-Identifier: GPL-2.0-or-later
/* The -U option. */
#include "agent/agent.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "os/caller.h"

/* A container, or a kernel before 5.8, may lack any of them. */
static int keep_capabilities(bool keeps_sys_admin)
{
    static const cap_value_t wanted[] = {CAP_PERFMON, CAP_BPF, CAP_SYS_ADMIN};
    size_t n_wanted = ARRAY_SIZE(wanted) - (keeps_sys_admin ? 0 : 1);
    cap_t held = cap_get_proc();
    cap_t kept = cap_init();
    int r;

    if (!held || !kept)
        out_of_memory();
    ARRAY_FOREACH (capability, wanted, n_wanted) {
        cap_flag_value_t has = CAP_CLEAR;

        cap_get_flag(held, *capability, CAP_PERMITTED, &has);
        cap_set_flag(kept, CAP_PERMITTED, 1, capability, has);
        cap_set_flag(kept, CAP_EFFECTIVE, 1, capability, has);
    }
    r = cap_set_proc(kept) < 0 ? -errno : 0;
    cap_free(held);
    cap_free(kept);
    return r;
}

/* The kernel that counts is the running one, even under --sysroot. */
static bool counting_needs_sys_admin(void)
{
    uint64_t level = 0;

    sysroot_read_u64(&(struct sysroot){""}, &level, "/proc/sys/kernel/perf_event_paranoid");
    return level >= PARANOID_ADMIN_ONLY;
}

int privilege_drop(struct agent *agent, const char *user, char **why)
{
    const struct passwd *account = getpwnam(user);
    int r;

    if (!account)
        return fail(why, -ENOENT, "there is no user '%s'; correct -U in pmcd.conf", user);
    if (account->pw_uid == 0 || account->pw_uid == geteuid())
        return 0;

    agent->borrows_sys_admin = counting_needs_sys_admin();
    if (prctl(PR_SET_KEEPCAPS, 1) < 0 || initgroups(user, account->pw_gid) < 0 ||
        setgid(account->pw_gid) < 0 || setuid(account->pw_uid) < 0)
        r = -errno;
    else
        r = keep_capabilities(agent->borrows_sys_admin);
    if (r < 0)
        return fail(why, r, "cannot become the user '%s': %s; start the agent as root", user,
                    strerror(-r));
    return 0;
}

void privilege_finish(struct agent *agent)
{
    int r = agent->borrows_sys_admin ? keep_capabilities(false) : 0;

    agent->borrows_sys_admin = false;
    if (r < 0) {
        pmNotifyErr(LOG_ERR, "cannot give up CAP_SYS_ADMIN: %s", strerror(-r));
        exit(EXIT_FAILURE);
    }
}
