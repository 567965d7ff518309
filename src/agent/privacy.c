// SPDX-License-Identifier: GPL-2.0-or-later
/* Who may learn a job's owner and its programs. By default, whoever could learn them from /proc. */
#include "agent/agent.h"

#include <mntent.h>

/* Anything in doubt hides them. The last mount on /proc is the one that is seen. */
static bool proc_hides_users(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    bool hides = true;

    if (!mounts)
        return true;
    for (const struct mntent *mount; (mount = getmntent(mounts));)
        if (text_equal(mount->mnt_dir, "/proc"))
            hides = hasmntopt(mount, "hidepid") != NULL;
    endmntent(mounts);
    return hides;
}

void privacy_update(struct agent *agent)
{
    enum show_owners setting = agent->config->show_owners;

    agent->hides_owners = setting == OWNERS_AS_PROC ? proc_hides_users() : setting == OWNERS_HIDDEN;
}

bool client_may_see(const struct client *client, struct fact owner)
{
    return !the_agent.hides_owners || client->is_root ||
           (owner.number != 0 && owner.number == client->user.uid);
}
