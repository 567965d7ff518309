// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/metrics.h"

#define ROOT "perfevent."

enum unit {
    UNIT_NONE,
    UNIT_COUNT,
    UNIT_NANOSECONDS,
    UNIT_BYTES,
};

enum {
    RESCTRL_CLUSTER = 4,
    FIRST_OWN_ITEM = 2, /* In stock's archives, items 0 and 1 of any cluster may be an event's. */
};

#define FIXED(name, cluster, item, indom) name, NULL, N_FAMILIES, PMDA_PMID(cluster, item), indom

/* Archives hold these numbers and descriptors, so none may ever change. */
static const struct kind {
    const char *name; /* For a fixed metric its name, and otherwise the subtree. */
    const char *leaf;
    enum family family;
    unsigned number;  /* The PMID's cluster and item, or its leaf. */
    enum indom indom; /* For CPUs, the id says which of the two. */
    int type;
    int semantics;
    enum unit unit;
} kinds[N_METRIC_KINDS] = {
    [METRIC_VERSION] = {FIXED("version", 0, 0, INDOM_NONE), PM_TYPE_STRING, PM_SEM_DISCRETE},
    [METRIC_ACTIVE] = {FIXED("active", 0, 1, INDOM_NONE), PM_TYPE_32, PM_SEM_DISCRETE},
    [METRIC_DERIVED_ACTIVE] = {FIXED("derived.active", 1, 0, INDOM_NONE), PM_TYPE_32,
                               PM_SEM_DISCRETE},
    [METRIC_CONFIG_ERRORS] = {FIXED("config.errors", 0, 2, INDOM_NONE), PM_TYPE_U32,
                              PM_SEM_DISCRETE},
    [METRIC_STATE] = {FIXED("event.state", 0, 3, INDOM_EVENTS), PM_TYPE_STRING, PM_SEM_INSTANT},
    [METRIC_REASON] = {FIXED("event.reason", 0, 4, INDOM_EVENTS), PM_TYPE_STRING, PM_SEM_INSTANT},
    [METRIC_COUNTING] = {FIXED("event.counting", 0, 5, INDOM_EVENTS), PM_TYPE_U32, PM_SEM_INSTANT},
    [METRIC_EVENT_ENABLED] = {FIXED("event.enabled", 0, 10, INDOM_EVENTS), PM_TYPE_U64,
                              PM_SEM_COUNTER, UNIT_NANOSECONDS},
    [METRIC_EVENT_RUNNING] = {FIXED("event.running", 0, 11, INDOM_EVENTS), PM_TYPE_U64,
                              PM_SEM_COUNTER, UNIT_NANOSECONDS},
    [METRIC_PAUSED] = {FIXED("perfalloc.paused", 0, 6, INDOM_NONE), PM_TYPE_U32, PM_SEM_INSTANT},
    [METRIC_PAUSES] = {FIXED("perfalloc.pauses", 0, 7, INDOM_NONE), PM_TYPE_U64, PM_SEM_COUNTER,
                       UNIT_COUNT},
    [METRIC_HOLDERS] = {FIXED("perfalloc.holders", 0, 8, INDOM_NONE), PM_TYPE_STRING,
                        PM_SEM_INSTANT},
    [METRIC_RELOAD] = {FIXED("control.reload", 0, 9, INDOM_NONE), PM_TYPE_U32, PM_SEM_INSTANT},
    [METRIC_FOLLOWED] = {FIXED("cgroup.followed", 2, 2, INDOM_NONE), PM_TYPE_U32, PM_SEM_INSTANT},
    [METRIC_OMITTED] = {FIXED("cgroup.omitted", 2, 3, INDOM_NONE), PM_TYPE_U32, PM_SEM_INSTANT},
    [METRIC_DROPPED] = {FIXED("cgroup.dropped", 2, 4, INDOM_NONE), PM_TYPE_U64, PM_SEM_COUNTER,
                        UNIT_COUNT},
    [METRIC_RESCTRL_REASON] = {FIXED("resctrl.reason", 3, 2, INDOM_NONE), PM_TYPE_STRING,
                               PM_SEM_INSTANT},
    [METRIC_RESCTRL_RMIDS] = {FIXED("resctrl.rmids", 3, 3, INDOM_NONE), PM_TYPE_U32,
                              PM_SEM_DISCRETE},

    [METRIC_VALUE] = {"hwcounters.", ".value", FAMILY_EVENT, 0, INDOM_EVERY_CPU, PM_TYPE_64,
                      PM_SEM_COUNTER, UNIT_COUNT},
    [METRIC_DUTYCYCLE] = {"hwcounters.", ".dutycycle", FAMILY_EVENT, 1, INDOM_EVERY_CPU,
                          PM_TYPE_DOUBLE, PM_SEM_INSTANT},
    [METRIC_ENABLED] = {"times.", ".enabled", FAMILY_EVENT, 2, INDOM_EVERY_CPU, PM_TYPE_U64,
                        PM_SEM_COUNTER, UNIT_NANOSECONDS},
    [METRIC_RUNNING] = {"times.", ".running", FAMILY_EVENT, 3, INDOM_EVERY_CPU, PM_TYPE_U64,
                        PM_SEM_COUNTER, UNIT_NANOSECONDS},
    [METRIC_SUM] = {"derived.", ".value", FAMILY_SUM, 0, INDOM_EVERY_CPU, PM_TYPE_DOUBLE,
                    PM_SEM_COUNTER, UNIT_COUNT},
    [METRIC_CGROUP_VALUE] = {"cgroup.hwcounters.", ".value", FAMILY_CGROUP_EVENT, 0, INDOM_CGROUPS,
                             PM_TYPE_64, PM_SEM_COUNTER, UNIT_COUNT},
    [METRIC_CGROUP_DUTYCYCLE] = {"cgroup.hwcounters.", ".dutycycle", FAMILY_CGROUP_EVENT, 1,
                                 INDOM_CGROUPS, PM_TYPE_DOUBLE, PM_SEM_INSTANT},
    [METRIC_CGROUP_SUM] = {"cgroup.derived.", ".value", FAMILY_CGROUP_SUM, 0, INDOM_CGROUPS,
                           PM_TYPE_DOUBLE, PM_SEM_COUNTER, UNIT_COUNT},
};

/* PCP has no unit for energy or capacitance. */
static struct kind kind_of_file(const struct resctrl_file *file)
{
    static const enum unit units[] = {[RESCTRL_EVENTS] = UNIT_COUNT, [RESCTRL_BYTES] = UNIT_BYTES};

    return (struct kind){
        .number = PMDA_PMID(RESCTRL_CLUSTER, FIRST_OWN_ITEM + (unsigned) (file - resctrl_files)),
        .indom = INDOM_RESCTRL_PACKAGES + (unsigned) file->resource,
        .type = file->unit <= RESCTRL_FARADS ? PM_TYPE_DOUBLE : PM_TYPE_U64,
        .semantics = file->is_gauge ? PM_SEM_INSTANT : PM_SEM_COUNTER,
        .unit = units[file->unit],
    };
}

static struct kind kind_of(const struct metric *metric)
{
    return metric->file ? kind_of_file(metric->file) : kinds[metric->kind];
}

static const char *skip(const char *text, const char *prefix)
{
    return text && prefix && strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix)
                                                                        : NULL;
}

int metric_from_pmid(const struct agent *agent, pmID pmid, struct metric *ret)
{
    unsigned number = PMDA_PMID(pmID_cluster(pmid), pmID_item(pmid));
    const struct id *id = ids_by_slot(agent->ids, number >> ID_LEAF_BITS);
    unsigned file = pmID_item(pmid) - FIRST_OWN_ITEM;

    if (pmID_cluster(pmid) == RESCTRL_CLUSTER && file < N_RESCTRL_FILES) {
        *ret = (struct metric){METRIC_RESCTRL_FILE, .file = &resctrl_files[file]};
        return 0;
    }
    if (id)
        number %= 1U << ID_LEAF_BITS;
    for (enum metric_kind kind = id ? METRIC_VALUE : 0; kind < N_METRIC_KINDS; kind++) {
        if (kinds[kind].number == number && kinds[kind].family == (id ? id->family : N_FAMILIES)) {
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
    name = xstrndup(rest, (size_t) (leaf - rest));
    return ids_in_family(agent->ids, kinds[kind].family, name);
}

/* pmcd knows resctrl's files from the pmns file, and never asks. */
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
    unsigned number = kind_of(metric).number;

    if (metric->id)
        number |= metric->id->slot << ID_LEAF_BITS;
    return pmID_build((unsigned) agent->pmda->e_domain, number >> 10, number & 1023);
}

char *metric_name(const struct metric *metric)
{
    const struct kind *kind = &kinds[metric->kind];

    if (metric->file)
        return xasprintf(ROOT "resctrl.%s.%s", metric->file->family, metric->file->name);
    if (!metric->id)
        return xasprintf(ROOT "%s", kind->name);
    return xasprintf(ROOT "%s%s%s", kind->name,
                     metric->id->name + strlen(family_prefixes[kind->family]), kind->leaf);
}

enum indom metric_indom(const struct metric *metric)
{
    enum indom indom = kind_of(metric).indom;

    return metric->id && indom == INDOM_EVERY_CPU && !metric->id->on_every_cpu ? INDOM_SOME_CPUS
                                                                               : indom;
}

int metric_type(const struct metric *metric)
{
    return kind_of(metric).type;
}

pmDesc metric_desc(const struct agent *agent, const struct metric *metric)
{
    static const pmUnits units[] = {
        [UNIT_NONE] = PMDA_PMUNITS(0, 0, 0, 0, 0, 0),
        [UNIT_COUNT] = PMDA_PMUNITS(0, 0, 1, 0, 0, PM_COUNT_ONE),
        [UNIT_NANOSECONDS] = PMDA_PMUNITS(0, 1, 0, 0, PM_TIME_NSEC, 0),
        [UNIT_BYTES] = PMDA_PMUNITS(1, 0, 0, PM_SPACE_BYTE, 0, 0),
    };
    const struct kind kind = kind_of(metric);
    const struct id *id = metric->id;
    pmDesc desc = {metric_pmid(agent, metric), kind.type, PM_INDOM_NULL, kind.semantics,
                   units[kind.unit]};

    if (kind.indom != INDOM_NONE)
        desc.indom = agent->catalog.indoms.table[metric_indom(metric)].it_indom;
    if (id && id->is_gauge && metric->kind == METRIC_VALUE)
        desc.sem = PM_SEM_INSTANT;
    return desc;
}

bool metric_needs_resctrl(const struct metric *metric)
{
    return metric->kind >= METRIC_RESCTRL_REASON && metric->kind <= METRIC_RESCTRL_FILE;
}

bool metric_is_listed(const struct catalog_entry *entry, enum metric_kind kind)
{
    return kind >= METRIC_VALUE && kinds[kind].family == entry->id->family &&
           !(entry->spare && (kind == METRIC_ENABLED || kind == METRIC_RUNNING));
}
