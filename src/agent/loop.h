// SPDX-License-Identifier: GPL-2.0-or-later
/* The agent's one loop. With nothing to do, it sleeps. */
#pragma once

#include "agent/agent.h"

struct loop {
    int hangup_fd;
    int uevent_fd;
};

/* Comes before the first look at the machine, so that no change or SIGHUP falls in between. */
struct loop loop_open(void);
void loop_close(struct loop *loop);

/* Returns when pmcd hangs up. */
void loop_run(const struct loop *loop, struct agent *agent, pmdaInterface *dispatch);
