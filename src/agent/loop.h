// SPDX-License-Identifier: GPL-2.0-or-later
/* The agent's one loop. With nothing to do, it sleeps. */
#pragma once

#include "agent/agent.h"

/* Returns when pmcd hangs up. */
void loop_run(struct agent *agent, pmdaInterface *dispatch);
