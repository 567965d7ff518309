// SPDX-License-Identifier: GPL-2.0-or-later
/* The agent's whole state. Starting, reloading and hotplug all change it by adopting a plan. */
#pragma once

#include "agent/catalog.h"
#include "agent/pause.h"
#include "base/clock.h"
#include "os/uevent.h"

/* The longest that the agent works on counters before it looks for a request again. */
#define SLICE (100 * MILLISECOND)

struct agent {
    const char *config_path;
    struct sysroot root;
    enum naming naming;
    pmdaExt *pmda;

    struct config *config;  /* The one in force, */
    unsigned config_errors; /* and the errors of the one last read. */
    struct host *host;
    struct plan *plan;
    struct diags diags;  /* About that plan; logged once its counters are open. */
    struct diags logged; /* About the one before, if it came from the same file. */

    struct counter_set counters;
    struct cgroup_set cgroups;
    struct resctrl resctrl;
    struct pause pause;
    struct ids *ids;
    struct catalog catalog;
    pmdaNameSpace *tree; /* The listed names; NULL until a client asks for them. */

    bool wants_reload;
    bool was_loaded; /* The plan being adopted comes from reading the file, not from a rescan. */
    uint64_t next_rescan;
    uint64_t last_rescan;
    unsigned n_faulty_scans; /* In a row. */
    int64_t suspension_mark;
    uint64_t next_save;
};

/* The saved ids, the lock file and the status page. They are root's, so this comes before -U. */
void agent_open_files(struct agent *agent);

void agent_start(struct agent *agent);
void agent_notice(struct agent *agent, const struct host_changes *changes);

/* When agent_work() next has something to do. It then does one slice of it. */
uint64_t agent_deadline(const struct agent *agent);
void agent_work(struct agent *agent);

/* Updates an instance domain that changes between plans. Both of resctrl's go together. */
void agent_refresh(struct agent *agent, enum indom indom);

/* Whether the counters are not yet as the file and the machine require. */
bool agent_is_changing(const struct agent *agent);

void agent_clear(struct agent *agent);
