// SPDX-License-Identifier: GPL-2.0-or-later
#include "tools/reserve.h"

#include "base/clock.h"
#include "perfalloc/client.h"
#include "render/message.h"

#define AGENT_TIMEOUT (10 * SECOND)

bool agent_uses_pools(uint64_t pools)
{
    AUTO_FREE char *lock_path = client_default_lock_path();

    return lock_path && (client_read_status(lock_path, NULL).pmu_mask & pools) != 0;
}

/* This process can have only one, since any close of the lock file drops all its locks. */
static struct perfalloc_client client = {.lock_fd = -1, .wake_fd = -1};

bool reserve_counters(const struct cpuset *cpus)
{
    AUTO_FREE char *lock_path = client_default_lock_path();
    AUTO_FREE char *list = NULL;
    AUTO_FREE char *why = NULL;

    if (client_lock(lock_path, cpus, &client, &why) < 0) {
        say("sharing the counters with the perfevent agent: %s", why);
        return false;
    }
    if (client_wait(&client, AGENT_TIMEOUT) != CLIENT_CONFIRMED) {
        say("asked the perfevent agent for its counters, but it has not confirmed; see its log");
        return false;
    }
    list = cpuset_is_whole_machine(&client.cpus) ? NULL : cpuset_format(&client.cpus);
    say("took the perfalloc reservation; the agent is paused%s%s until this ends",
        list ? " on CPU " : "", list ? list : "");
    if (!cpuset_equal(&client.cpus, cpus))
        say("sharing the other counters with the agent, since they are outside your cpuset");
    return true;
}

void release_counters(void)
{
    client_unlock(&client);
}
