// SPDX-License-Identifier: GPL-2.0-or-later
/* The counters that the agent leaves to other programs. */
#include "agent/agent.h"

#include <sys/param.h>

#include "engine/claims.h"

/* The followed cgroups that a task of this one is in: itself, and some of its ancestors. */
static unsigned count_layers(const struct map *followed, const char *path)
{
    AUTO_FREE char *ancestor = xstrdup(path);
    unsigned count = path[1] != '\0' && map_get(followed, "/") ? 2 : 1;

    for (char *slash; (slash = strrchr(ancestor, '/')) != ancestor;) {
        *slash = '\0';
        count += map_get(followed, ancestor) != NULL;
    }
    return count;
}

/* Without BPF, each followed cgroup that a task is in takes counters for its events. */
static unsigned count_job_copies(const struct agent *agent)
{
    AUTO(map_clear) struct map followed = {0};
    struct jobs paths = {0}, lives = {0};
    unsigned most = 0;

    if (follow_bpf_use(agent->follower).counts_jobs)
        return 0;
    follow_list(agent->follower, &paths, &lives);
    ARRAY_FOREACH (job, paths.items, paths.count)
        if (job->is_followed)
            map_add(&followed, job->path, job);
    ARRAY_FOREACH (job, paths.items, paths.count)
        if (job->is_followed)
            most = MAX(most, count_layers(&followed, job->path));
    free(paths.items);
    free(lives.items);
    return most;
}

static int count_free(const struct agent *agent, unsigned n_job_copies)
{
    AUTO(claims_clear) struct claims claims = {0};

    engine_add_claims(agent->engine, &agent->plan->events, &claims);
    engine_add_job_claims(agent->engine, agent->plan, n_job_copies, &claims);
    ARRAY_FOREACH (claim, claims.items, claims.count) {
        AUTO(cpuset_clear) struct cpuset open = claim->cpus;

        claim->cpus = cpuset_without(&open, &agent->pause.cpus);
    }
    return counters_count_free(agent->plan, &claims);
}

/* The plan knows the watchdog only as it was when the host was scanned. */
bool spare_count(struct agent *agent, uint32_t *ret)
{
    struct spare *spare = &agent->spare;
    unsigned n_job_copies;

    if (!agent->host->has_core_pmu || !engine_is_settled(agent->engine) ||
        agent->pause.is_switching || watchdog_is_on(&agent->root) != agent->host->is_watchdog_on)
        return false;
    n_job_copies = count_job_copies(agent);
    if (!spare->is_current || spare->n_job_copies != n_job_copies ||
        !cpuset_equal(&spare->paused, &agent->pause.cpus)) {
        cpuset_clear(&spare->paused);
        *spare = (struct spare){true, count_free(agent, n_job_copies), n_job_copies,
                                cpuset_copy(&agent->pause.cpus)};
    }
    *ret = (uint32_t) spare->count;
    return spare->count >= 0;
}
