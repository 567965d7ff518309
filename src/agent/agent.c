// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/agent.h"

#include <malloc.h>

#include "agent/log.h"

static void open_gate(struct agent *agent)
{
    AUTO_FREE char *path = xasprintf("%s/perfevent/" LOCK_NAME, pmGetConfig("PCP_PMDAS_DIR"));
    AUTO(diags_clear) struct diags diags = {0};

    agent->pause.gate = gate_open(path, &diags);
    log_diags(&diags, path);
}

static void open_ids(struct agent *agent)
{
    AUTO_FREE char *path = xasprintf("%s/config/pmda/perfevent.ids", pmGetConfig("PCP_VAR_DIR"));
    AUTO(diags_clear) struct diags diags = {0};

    agent->ids = ids_open(path, &diags);
    log_diags(&diags, path);
}

void agent_open_files(struct agent *agent)
{
    open_gate(agent);
    open_ids(agent);
}

static void save_ids(struct ids *ids)
{
    int r = ids_save(ids);

    if (r < 0)
        pmNotifyErr(LOG_ERR,
                    "%s: cannot save new metric ids: %s; until it can be written, an edit of the "
                    "configuration may change the PMID or instance domain of a new name",
                    ids->path, strerror(-r));
}

void agent_load(struct agent *agent)
{
    AUTO(diags_clear) struct diags diags = {0};
    struct config *config = config_load(agent->config_path, &diags);

    agent->host = host_scan(&agent->root);
    agent->plan = plan_build(config, agent->host, agent->naming, &diags);
    config_free(config);
    agent->config_errors = diags_count_errors(&diags);

    catalog_vet(agent->ids, agent->plan, &diags);
    pause_update(&agent->pause, &agent->counters);
    counter_set_apply(&agent->counters, agent->plan, &diags);
    catalog_build(&agent->catalog, agent->ids, &agent->counters, &diags);
    save_ids(agent->ids);

    log_diags(&diags, agent->config_path);
    log_counters(&agent->counters, agent->config_path);
    malloc_trim(0);
}

void agent_clear(struct agent *agent)
{
    if (agent->tree)
        pmdaTreeRelease(agent->tree);
    catalog_clear(&agent->catalog);
    counter_set_clear(&agent->counters);
    plan_free(agent->plan);
    host_free(agent->host);
    ids_free(agent->ids);
    pause_clear(&agent->pause);
}
