// SPDX-License-Identifier: GPL-2.0-or-later
/* The agent's answers to pmcd. Each function fills in its part of the dispatch table. */
#pragma once

#include "agent/agent.h"

void serve_names(pmdaInterface *dispatch);
void serve_fetch(pmdaInterface *dispatch);
void serve_store(pmdaInterface *dispatch);
void serve_help(pmdaInterface *dispatch);
void serve_labels(pmdaInterface *dispatch);

/* The one agent of this process. libpcp_pmda gives some callbacks no pointer to reach it by. */
extern struct agent the_agent;
