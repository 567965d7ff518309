// SPDX-License-Identifier: GPL-2.0-or-later
/* The agent's whole state, and the one operation that changes what it counts. */
#pragma once

#include "agent/catalog.h"
#include "agent/pause.h"

struct agent {
    const char *config_path;
    struct sysroot root;
    enum naming naming;
    pmdaExt *pmda;

    struct ids *ids;
    unsigned config_errors;
    struct host *host;
    struct plan *plan;
    struct counter_set counters;
    struct pause pause;
    struct catalog catalog;
    pmdaNameSpace *tree; /* The listed names; NULL until a client asks for them. */
};

/* The saved ids, the lock file and the status page. They are root's, so this comes before -U. */
void agent_open_files(struct agent *agent);

/* Reads the file, looks at the machine, and makes the counters and the catalog match. */
void agent_load(struct agent *agent);

void agent_clear(struct agent *agent);
