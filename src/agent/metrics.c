// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/metrics.h"

#define ROOT "perfevent."

enum unit {
    UNIT_NONE,
    UNIT_COUNT,
    UNIT_NANOSECONDS,
};

/* Archives hold these numbers and descriptors, so none may ever change. */
static const struct kind {
    const char *name; /* For a fixed metric its name, and otherwise the subtree. */
    const char *leaf;
    unsigned number; /* The PMID's cluster and item, or its leaf. */
    int type;
    int semantics;
    enum unit unit;
    bool is_per_event;
} kinds[N_METRIC_KINDS] = {
    [METRIC_VERSION] = {"version", NULL, PMDA_PMID(0, 0), PM_TYPE_STRING, PM_SEM_DISCRETE},
    [METRIC_ACTIVE] = {"active", NULL, PMDA_PMID(0, 1), PM_TYPE_32, PM_SEM_DISCRETE},
    [METRIC_DERIVED_ACTIVE] = {"derived.active", NULL, PMDA_PMID(1, 0), PM_TYPE_32,
                               PM_SEM_DISCRETE},
    [METRIC_CONFIG_ERRORS] = {"config.errors", NULL, PMDA_PMID(0, 2), PM_TYPE_U32, PM_SEM_DISCRETE},
    [METRIC_STATE] = {"event.state", NULL, PMDA_PMID(0, 3), PM_TYPE_STRING, PM_SEM_INSTANT,
                      .is_per_event = true},
    [METRIC_REASON] = {"event.reason", NULL, PMDA_PMID(0, 4), PM_TYPE_STRING, PM_SEM_INSTANT,
                       .is_per_event = true},
    [METRIC_COUNTING] = {"event.counting", NULL, PMDA_PMID(0, 5), PM_TYPE_U32, PM_SEM_INSTANT,
                         .is_per_event = true},
    [METRIC_PAUSED] = {"perfalloc.paused", NULL, PMDA_PMID(0, 6), PM_TYPE_U32, PM_SEM_INSTANT},
    [METRIC_PAUSES] = {"perfalloc.pauses", NULL, PMDA_PMID(0, 7), PM_TYPE_U64, PM_SEM_COUNTER,
                       UNIT_COUNT},
    [METRIC_HOLDERS] = {"perfalloc.holders", NULL, PMDA_PMID(0, 8), PM_TYPE_STRING, PM_SEM_INSTANT},
    [METRIC_RELOAD] = {"control.reload", NULL, PMDA_PMID(0, 9), PM_TYPE_U32, PM_SEM_INSTANT},

    [METRIC_VALUE] = {EVENT_PREFIX, ".value", 0, PM_TYPE_64, PM_SEM_COUNTER, UNIT_COUNT},
    [METRIC_DUTYCYCLE] = {EVENT_PREFIX, ".dutycycle", 1, PM_TYPE_DOUBLE, PM_SEM_INSTANT},
    [METRIC_ENABLED] = {"times.", ".enabled", 2, PM_TYPE_U64, PM_SEM_COUNTER, UNIT_NANOSECONDS},
    [METRIC_RUNNING] = {"times.", ".running", 3, PM_TYPE_U64, PM_SEM_COUNTER, UNIT_NANOSECONDS},
    [METRIC_SUM] = {DERIVED_PREFIX, ".value", 0, PM_TYPE_DOUBLE, PM_SEM_COUNTER, UNIT_COUNT},
};

static const char *id_prefix(enum metric_kind kind)
{
    return kind == METRIC_SUM ? DERIVED_PREFIX : EVENT_PREFIX;
}

static const char *skip(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

int metric_from_pmid(const struct agent *agent, pmID pmid, struct metric *ret)
{
    unsigned number = PMDA_PMID(pmID_cluster(pmid), pmID_item(pmid));
    const struct id *id = ids_by_slot(agent->ids, number >> ID_LEAF_BITS);
    enum metric_kind first = 0, end = METRIC_VALUE;

    if (id) {
        number %= 1U << ID_LEAF_BITS;
        first = id->is_derived ? METRIC_SUM : METRIC_VALUE;
        end = id->is_derived ? N_METRIC_KINDS : METRIC_SUM;
    }
    for (enum metric_kind kind = first; kind < end; kind++) {
        if (kinds[kind].number == number) {
            *ret = (struct metric){kind, id, id ? id->entry : NULL};
            return 0;
        }
    }
    return PM_ERR_PMID;
}

static const struct id *find_id(const struct agent *agent, enum metric_kind kind, const char *rest)
{
    const char *leaf = strrchr(rest, '.');
    AUTO_FREE char *name = NULL;

    if (!leaf || strcmp(leaf, kinds[kind].leaf) != 0)
        return NULL;
    name = xasprintf("%s%.*s", id_prefix(kind), (int) (leaf - rest), rest);
    return ids_by_name(agent->ids, name);
}

int metric_from_name(const struct agent *agent, const char *name, struct metric *ret)
{
    for (enum metric_kind kind = 0; kind < N_METRIC_KINDS; kind++) {
        const char *rest = skip(skip(name, ROOT), kinds[kind].name);
        const struct id *id = rest && kinds[kind].leaf ? find_id(agent, kind, rest) : NULL;

        if (id || (rest && !kinds[kind].leaf && rest[0] == '\0')) {
            *ret = (struct metric){kind, id, id ? id->entry : NULL};
            return 0;
        }
    }
    return PM_ERR_NAME;
}

pmID metric_pmid(const struct agent *agent, const struct metric *metric)
{
    unsigned number = kinds[metric->kind].number;

    if (metric->id)
        number |= metric->id->slot << ID_LEAF_BITS;
    return pmID_build((unsigned) agent->pmda->e_domain, number >> 10, number & 1023);
}

char *metric_name(const struct metric *metric)
{
    const struct kind *kind = &kinds[metric->kind];

    if (!metric->id)
        return xasprintf(ROOT "%s", kind->name);
    return xasprintf(ROOT "%s%s%s", kind->name, strchr(metric->id->name, '.') + 1, kind->leaf);
}

enum indom metric_indom(const struct metric *metric)
{
    if (metric->id)
        return metric->id->on_every_cpu ? INDOM_EVERY_CPU : INDOM_SOME_CPUS;
    return kinds[metric->kind].is_per_event ? INDOM_EVENTS : INDOM_NONE;
}

int metric_type(const struct metric *metric)
{
    return kinds[metric->kind].type;
}

pmDesc metric_desc(const struct agent *agent, const struct metric *metric)
{
    static const pmUnits units[] = {
        [UNIT_NONE] = PMDA_PMUNITS(0, 0, 0, 0, 0, 0),
        [UNIT_COUNT] = PMDA_PMUNITS(0, 0, 1, 0, 0, PM_COUNT_ONE),
        [UNIT_NANOSECONDS] = PMDA_PMUNITS(0, 1, 0, 0, PM_TIME_NSEC, 0),
    };
    const struct kind *kind = &kinds[metric->kind];
    const pmdaIndom *indoms = agent->catalog.indoms;
    const struct id *id = metric->id;
    pmDesc desc = {metric_pmid(agent, metric), kind->type, PM_INDOM_NULL, kind->semantics,
                   units[kind->unit]};

    if (metric_indom(metric) != INDOM_NONE)
        desc.indom = indoms[metric_indom(metric)].it_indom;
    if (id && id->is_gauge && metric->kind == METRIC_VALUE)
        desc.sem = PM_SEM_INSTANT;
    return desc;
}

bool metric_is_listed(const struct catalog_entry *entry, enum metric_kind kind)
{
    switch (kind) {
    case METRIC_VALUE:
    case METRIC_DUTYCYCLE:
        return !entry->sum;
    case METRIC_ENABLED:
    case METRIC_RUNNING:
        return entry->event;
    case METRIC_SUM:
        return entry->sum;
    default:
        return false;
    }
}
