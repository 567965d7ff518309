// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The status page is a small file beside the lock file, in which the agent says whether it is
 * counting or paused. Only the agent writes the page, and it holds a write lock on the page to
 * show that it is alive.
 *
 * Agent and clients map the page only to have an address for a futex, and use pread() and pwrite()
 * for its contents. So truncating the file cannot crash them.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/cpuset.h"

enum agent_state {
    /* The two values that the agent writes in the page. */
    AGENT_COUNTING = 1, /* Some CPUs may be paused. */
    AGENT_PAUSED = 2,   /* The whole machine is paused. */

    /* The reasons why a reader cannot use the page. */
    AGENT_PAGE_DAMAGED, /* The agent is alive, and will rewrite the page. */
    AGENT_TOO_NEW,      /* The agent is alive, but writes a later version of the page. */
    AGENT_ABSENT,       /* No agent is running, or only PCP's own, which writes no page. */
};

struct agent_status {
    enum agent_state state;
    pid_t pid; /* 0 unless the agent is counting or paused. */

    /*
     * The PMUs that the agent counts on: bit (type % 64) for each, and bit 4 for the core PMUs.
     * No bit is set if the agent is absent, and every bit if its page cannot be understood.
     */
    uint64_t pmu_mask;
};

char *status_page_path(const char *lock_path);

/* Replaces any page at `path` with one that is filled and locked, and returns its descriptor. */
int status_page_create(const char *path, const struct cpuset *paused, uint64_t pmu_mask);

/* Rewrites the page, and wakes the clients that are in status_page_wait(). */
int status_page_write(int fd, const struct cpuset *paused, uint64_t pmu_mask);

/* Trusts only a page of root's or `owner`'s. What is paused is added to `paused`, unless NULL. */
struct agent_status status_page_read(const char *path, uid_t owner, struct cpuset *paused);

/* Sleeps until the timeout or, if `seen` is AGENT_COUNTING, until the agent rewrites the page. */
void status_page_wait(const char *path, enum agent_state seen, uint64_t timeout_ns);
