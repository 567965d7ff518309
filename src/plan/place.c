// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/place.h"

#include <errno.h>

struct cpuset place_by_pmu(const struct host *host, const struct pmu *pmu, bool per_package)
{
    const struct topology *topology = &host->topology;
    const struct cpuset *served = pmu->reach == PMU_ANY_CPU ? &topology->online : &pmu->cpus;

    if (per_package)
        return domains_pick(&topology->packages, served, 0);
    return cpuset_common(&topology->online, served);
}

static struct cpuset choose(const struct host *host, const struct event *event,
                            const struct config_line *line, const struct cpuset *able,
                            unsigned turn)
{
    struct cpuset cpus = {0};

    switch (line->placement) {
    case PLACE_DEFAULT:
        if (event->pmu && event->follows_pmu)
            return place_by_pmu(host, event->pmu, event->listed && event->listed->per_package);
        cpuset_add_all(&cpus, able);
        break;
    case PLACE_NODE:
        return domains_pick(&host->topology.nodes, able, 0);
    case PLACE_NODE_RR:
        return domains_pick(&host->topology.nodes, able, turn);
    case PLACE_PACKAGE:
        return domains_pick(&host->topology.packages, able, 0);
    case PLACE_CPU_RR:
        if (able->n_ranges > 0)
            cpuset_add(&cpus, cpuset_in_turn(able, turn));
        break;
    case PLACE_LIST:
        cpus = cpuset_common(&line->cpus, able);
        break;
    }
    return cpus;
}

int place_event(const struct host *host, const struct event *event, const struct config_line *line,
                unsigned turn, struct cpuset *ret, char **why)
{
    const struct cpuset *online = &host->topology.online;
    bool is_bound = event->pmu && event->pmu->reach == PMU_CORE;
    AUTO(cpuset_clear)
    struct cpuset able = cpuset_common(online, is_bound ? &event->pmu->cpus : online);
    AUTO(cpuset_clear) struct cpuset absent = {0};
    AUTO_FREE char *absent_text = NULL;
    AUTO_FREE char *able_text = NULL;

    *ret = choose(host, event, line, &able, turn);
    if (line->placement == PLACE_LIST)
        absent = cpuset_without(&line->cpus, &able);
    if (absent.n_ranges == 0 && ret->n_ranges == 0)
        return fail(why, -ENODEV, "none of its PMU's CPUs is online; bring one online");
    if (absent.n_ranges == 0)
        return 0;

    absent_text = cpuset_format(&absent);
    able_text = cpuset_format(&able);
    if (is_bound)
        return fail(why, -ENODEV, "PMU %s has no CPU %s online; choose from %s", event->pmu->name,
                    absent_text, able_text);
    return fail(why, -ENODEV, "there is no CPU %s online; choose from %s", absent_text, able_text);
}
