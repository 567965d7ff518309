// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/metrics.h"

#include <malloc.h>
#include <sys/param.h>

/* Most hosts are ready within this many, so that their first client finds every name. */
#define FIRST_SLICES 10

/* A driver announces itself before it has made all its files. */
#define DRIVER_DELAY (100 * MILLISECOND)

/* Between rescans for counters that stopped unannounced, in case one stops every time. */
#define REVIVAL_GAP SECOND

#define SAVE_RETRY (60 * SECOND)

/* Rescans of a faulty host are 1, 2, 4... seconds apart, so they end after some 17 minutes. */
enum {
    MAX_FAULTY_SCANS = 10
};

void agent_open_files(struct agent *agent, const char *pmdas_dir, const char *var_dir)
{
    AUTO_FREE char *lock = xasprintf("%s/perfevent/" LOCK_NAME, pmdas_dir);
    AUTO_FREE char *ids = xasprintf("%s/" IDS_PATH, var_dir);
    AUTO_FREE char *instances = xasprintf("%s/" INSTANCES_PATH, var_dir);
    AUTO(diags_clear) struct diags diags = {0};

    agent->root.tables = tables_default_path(agent->root.prefix, var_dir);
    agent->pause.server = server_open(lock, &diags);
    agent->ids = ids_open(ids, &diags);
    agent->instance_file = instance_file_open(instances, &diags);
    log_diags(&diags, NULL);
}

static void save_ids(struct agent *agent)
{
    int r = ids_save(agent->ids);

    if (r < 0 && agent->next_save == NEVER)
        pmNotifyErr(LOG_ERR,
                    "%s: cannot save new metric ids: %s; until it can be written, a restart after "
                    "an edit may change the PMID or instance domain of a new name",
                    agent->ids->path, strerror(-r));
    agent->next_save = r < 0 ? clock_now() + SAVE_RETRY : NEVER;
}

static void rebuild_catalog(struct agent *agent)
{
    catalog_build(&agent->catalog, agent->ids, agent->plan, agent->engine);
}

static void rescan_within(struct agent *agent, uint64_t span)
{
    uint64_t due = clock_now() + span;

    agent->next_rescan = MIN(agent->next_rescan, due);
}

/* A file that could not be read may only have met a shortage, or a driver half loaded. */
static struct host *scan_host(struct agent *agent)
{
    struct host *host = host_scan(&agent->root);
    bool is_faulty = host->fault || libpfm_load(&host->fault) < 0;

    ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count)
        if (pmu->fault)
            is_faulty = true;
    if (!is_faulty) {
        agent->n_faulty_scans = 0;
    } else if (agent->n_faulty_scans < MAX_FAULTY_SCANS) {
        rescan_within(agent, SECOND << agent->n_faulty_scans);
        agent->n_faulty_scans++;
    }
    return host;
}

const struct plan *agent_plan(const struct agent *agent, const struct config *config,
                              const struct host *host, struct diags *diags)
{
    struct plan_options options = {agent->naming, agent->ids, .probe = engine_probe};

    options.bpf_lack =
        follow_prepare(agent->follower, host,
                       config->cgroups.globs.count + config->cgroups.cheap_presets.count > 0);
    return plan_build(config, host, &options, diags);
}

/* Takes over the plan, its host and its diagnostics. */
static void adopt(struct agent *agent, struct host *host, const struct plan *plan,
                  struct diags *diags)
{
    diags_clear(&agent->diags);
    agent->diags = *diags;
    *diags = (struct diags){0};

    engine_apply(agent->engine, plan);
    plan_free(agent->plan);
    host_free(agent->host);
    agent->plan = plan;
    agent->host = host;
    agent->spare.is_current = false;
    rebuild_catalog(agent);
}

static void free_planning_memory(void)
{
    libpfm_unload();
    malloc_trim(0);
}

static void run_engine(struct agent *agent, uint64_t span)
{
    uint64_t deadline = clock_now() + span;
    bool has_applied_plan = engine_work(agent->engine, deadline, &agent->diags);

    follow_work(agent->follower, deadline);
    if (has_applied_plan) {
        privilege_finish(agent);
        server_announce(agent->pause.server, engine_summarize(agent->engine).pool_mask);
        rebuild_catalog(agent);
        save_ids(agent);
        pmdaExtSetFlags(agent->pmda, PMDA_EXT_NAMES_CHANGE);
        log_plan(agent);
        free_planning_memory();
    }
    if (engine_is_settled(agent->engine))
        log_cgroups(agent);
}

static void load(struct agent *agent)
{
    struct host *host = scan_host(agent);
    struct setup setup = reload_read(agent, host);

    agent->wants_reload = false;
    if (!setup.config) {
        host_free(host);
        free_planning_memory();
        return;
    }
    log_start_over(&agent->logged);
    adopt(agent, host, setup.plan, &setup.diags);
    config_free(agent->config);
    agent->config = setup.config;
    config_drop_sections(agent->config);
}

/* The files in force are parsed again, and stay where the plan's origins point. */
static const struct plan *plan_again(const struct agent *agent, const struct host *host,
                                     struct diags *diags)
{
    AUTO(diags_clear) struct diags known = {0};
    struct config *config = config_of_files(agent->config->files, &known);
    const struct plan *plan = agent_plan(agent, config, host, diags);

    config->files = (struct config_files){0};
    config_free(config);
    return plan;
}

static void rescan(struct agent *agent)
{
    AUTO(diags_clear) struct diags diags = {0};
    struct host *host;

    agent->next_rescan = NEVER;
    agent->last_rescan = clock_now();
    host = scan_host(agent);
    if (!host->fault) {
        adopt(agent, host, plan_again(agent, host, &diags), &diags);
        return;
    }

    /* The last look at the host is a better guide than none. */
    pmNotifyErr(LOG_WARNING, "%s", host->fault);
    host_free(host);
    engine_apply(agent->engine, agent->plan);
}

void agent_start(struct agent *agent)
{
    agent->engine = engine_new((struct engine_options){agent->may_use_bpf});
    agent->follower = follower_new(agent->engine, merge_facts);
    agent->started_at = clock_now();
    agent->start_date = clock_date(agent->started_at);
    agent->resctrl.root = &agent->root;
    agent->next_rescan = NEVER;
    agent->next_save = NEVER;
    clock_was_suspended(&agent->suspension_mark);
    load(agent);
    pause_update(agent);
    run_engine(agent, FIRST_SLICES * agent->slice);
}

void agent_notice(struct agent *agent, const struct host_changes *changes)
{
    if (changes->cpus.n_ranges > 0) {
        engine_cpus_changed(agent->engine, &changes->cpus);
        follow_notice_hotplug(agent->follower);
        agent->next_rescan = 0;
    } else if (changes->has_drivers) {
        rescan_within(agent, DRIVER_DELAY);
    }
}

static uint64_t rescan_deadline(const struct agent *agent)
{
    return MIN(agent->next_rescan,
               engine_has_stopped(agent->engine) ? agent->last_rescan + REVIVAL_GAP : NEVER);
}

void agent_refresh(struct agent *agent, enum indom indom)
{
    if (indom_is_of_jobs(indom)) {
        indoms_list_jobs(&agent->catalog.indoms, agent->follower, &agent->instance_file);
        log_instance_file(agent);
    }
    if (indom == INDOM_RESCTRL_PACKAGES || indom == INDOM_RESCTRL_CACHES)
        indoms_list_resctrl(&agent->catalog.indoms, &agent->resctrl);
}

bool agent_is_changing(const struct agent *agent)
{
    return agent->wants_reload || !engine_is_settled(agent->engine);
}

static uint64_t engine_due(const struct agent *agent)
{
    return MIN(engine_deadline(agent->engine), follow_deadline(agent->follower));
}

uint64_t agent_deadline(const struct agent *agent)
{
    uint64_t counting = MIN(engine_due(agent), pause_deadline(&agent->pause));
    uint64_t upkeep = MIN(rescan_deadline(agent), agent->next_save);

    return agent->wants_reload ? 0 : MIN(counting, upkeep);
}

void agent_work(struct agent *agent)
{
    uint64_t now = clock_now();

    /* A suspend takes the CPUs offline and back, and announces nothing. */
    if (clock_was_suspended(&agent->suspension_mark))
        agent_notice(agent, &(struct host_changes){agent->host->topology.online});
    if (now >= pause_deadline(&agent->pause))
        pause_update(agent);
    if (now >= agent->next_save)
        save_ids(agent);

    if (agent->wants_reload)
        load(agent);
    else if (now >= rescan_deadline(agent))
        rescan(agent);
    if (now >= engine_due(agent))
        run_engine(agent, agent->slice);
}
