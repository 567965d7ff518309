// SPDX-License-Identifier: GPL-2.0-or-later
/* Names, PMIDs and descriptors. Every name that has an id resolves, but not all are listed. */
#include "agent/metrics.h"

#include <fnmatch.h>

#define ROOT "perfevent."

static inline struct metric metric_of(const struct metric_def *def, const struct id *id)
{
    const struct catalog_entry *entry = id ? catalog_find(&the_agent.catalog, id) : NULL;

    return (struct metric){def, id, entry, entry ? entry->at[metric_def_scope(def)] : NULL};
}

static const struct metric_def *find_def(enum family family, unsigned number)
{
    ARRAY_FOREACH (def, metric_defs, n_metric_defs)
        if (def->number == number && def->family == family)
            return def;
    return NULL;
}

/* The metrics with a * are most of what is fetched, so each is searched for only once. */
static const struct metric_def *find_leaf(enum family family, unsigned leaf)
{
    static const struct metric_def *found[N_FAMILIES][1 << ID_LEAF_BITS];

    if (!found[family][leaf])
        found[family][leaf] = find_def(family, leaf);
    return found[family][leaf];
}

int metric_from_pmid(pmID pmid, struct metric *ret)
{
    unsigned number = PMDA_PMID(pmID_cluster(pmid), pmID_item(pmid));
    const struct id *id = ids_by_slot(the_agent.ids, number >> ID_LEAF_BITS);
    const struct metric_def *def =
        id ? find_leaf(id->family, number % (1U << ID_LEAF_BITS)) : find_def(N_FAMILIES, number);

    if (!def)
        return PM_ERR_PMID;
    *ret = metric_of(def, id);
    return 0;
}

/* The id of what the * stands for, if the name fits the definition's. */
static const struct id *match_id(const struct metric_def *def, const char *name)
{
    const char *star = strchr(def->name, '*');
    const char *leaf = strrchr(name, '.');
    size_t length = star ? (size_t) (star - def->name) : 0;
    AUTO_FREE char *event = NULL;

    if (!star || strncmp(name, def->name, length) != 0 || leaf < name + length ||
        strcmp(leaf, star + 1) != 0)
        return NULL;
    event = xstrndup(name + length, (size_t) (leaf - name) - length);
    return ids_in_family(the_agent.ids, def->family, event);
}

static int metric_from_name(const char *name, struct metric *ret)
{
    if (strncmp(name, ROOT, strlen(ROOT)) != 0)
        return PM_ERR_NAME;
    name += strlen(ROOT);
    ARRAY_FOREACH (def, metric_defs, n_metric_defs) {
        const struct id *id = match_id(def, name);

        if (id || (def->family == N_FAMILIES && strcmp(name, def->name) == 0)) {
            *ret = metric_of(def, id);
            return 0;
        }
    }
    return PM_ERR_NAME;
}

pmID metric_pmid(const struct metric *metric)
{
    unsigned number = metric->def->number | (metric->id ? metric->id->slot << ID_LEAF_BITS : 0);

    return pmID_build((unsigned) the_agent.pmda->e_domain, number >> 10, number & 1023);
}

static char *metric_name(const struct metric *metric)
{
    const char *name = metric->def->name;
    const char *star = strchr(name, '*');

    if (!metric->id)
        return xasprintf(ROOT "%s", name);
    return xasprintf(ROOT "%.*s%s%s", (int) (star - name), name,
                     metric->id->name + strlen(family_prefixes[metric->id->family]), star + 1);
}

enum indom metric_indom(const struct metric *metric)
{
    enum indom indom = metric->def->indom;

    return metric->id && indom == INDOM_EVERY_CPU && !metric->id->on_every_cpu ? INDOM_SOME_CPUS
                                                                               : indom;
}

static int on_pmid(const char *name, pmID *ret, pmdaExt *pmda)
{
    struct metric metric;
    int r = metric_from_name(name, &metric);

    (void) pmda;
    if (r == 0)
        *ret = metric_pmid(&metric);

    /* The name may be that of an event that is still being opened. */
    return r < 0 && agent_is_changing(&the_agent) ? PM_ERR_AGAIN : r;
}

static int on_desc(pmID pmid, pmDesc *ret, pmdaExt *pmda)
{
    static const pmUnits units[UNITS_FARADS + 1] = {
        [UNITS_COUNT] = PMDA_PMUNITS(0, 0, 1, 0, 0, PM_COUNT_ONE),
        [UNITS_NANOSECONDS] = PMDA_PMUNITS(0, 1, 0, 0, PM_TIME_NSEC, 0),
        [UNITS_SECONDS] = PMDA_PMUNITS(0, 1, 0, 0, PM_TIME_SEC, 0),
        [UNITS_BYTES] = PMDA_PMUNITS(1, 0, 0, PM_SPACE_BYTE, 0, 0),
    };
    struct metric metric;

    (void) pmda;
    if (metric_from_pmid(pmid, &metric) < 0)
        return PM_ERR_PMID;
    *ret = (pmDesc){metric_pmid(&metric), metric.def->type, PM_INDOM_NULL, metric.def->semantics,
                    units[metric.def->units]};
    if (metric.def->indom != INDOM_NONE)
        ret->indom = the_agent.catalog.indoms.table[metric_indom(&metric)].it_indom;
    if (metric.id && metric.id->is_gauge && metric.def->units == UNITS_COUNT &&
        metric_def_scope(metric.def) == SCOPE_CPU)
        ret->sem = PM_SEM_INSTANT;
    return 0;
}

/* libpcp_pmda frees a list of names as one block. */
static int give_one_name(const struct metric *metric, char ***ret)
{
    AUTO_FREE char *name = metric_name(metric);
    char **list = xcalloc(1, sizeof(*list) + strlen(name) + 1);

    list[0] = memcpy(&list[1], name, strlen(name) + 1);
    *ret = list;
    return 1;
}

static int on_name(pmID pmid, char ***ret, pmdaExt *pmda)
{
    struct metric metric;
    int r = metric_from_pmid(pmid, &metric);

    (void) pmda;
    return r < 0 ? r : give_one_name(&metric, ret);
}

static void insert(pmdaNameSpace *tree, const struct metric *metric)
{
    AUTO_FREE char *name = metric_name(metric);

    if (pmdaTreeInsert(tree, metric_pmid(metric), name) == -ENOMEM)
        out_of_memory();
}

static int compare_backwards(const void *a, const void *b)
{
    return strverscmp(((const struct catalog_entry *) b)->id->name,
                      ((const struct catalog_entry *) a)->id->name);
}

/* An event that is not configured has the two metrics that stock gives it. */
static bool is_listed(const struct catalog_entry *entry, const struct metric_def *def)
{
    return def->family == entry->id->family &&
           (entry->at[metric_def_scope(def)] || text_after(def->name, "hwcounters."));
}

/* The tree lists its names in the reverse of the order that they are put in. */
static pmdaNameSpace *build_tree(const struct catalog *catalog)
{
    AUTO_FREE struct catalog_entry *entries =
        array_copy(catalog->entries, catalog->n_entries, sizeof(*entries));
    pmdaNameSpace *tree;

    if (pmdaTreeCreate(&tree) < 0)
        out_of_memory();
    array_sort(entries, catalog->n_entries, sizeof(*entries), compare_backwards);
    ARRAY_FOREACH (entry, entries, catalog->n_entries)
        for (size_t i = n_metric_defs; i-- > 0;)
            if (is_listed(entry, &metric_defs[i]))
                insert(tree, &(struct metric){&metric_defs[i], entry->id});
    for (size_t i = n_metric_defs; i-- > 0;)
        if (metric_defs[i].family == N_FAMILIES && metric_name_is_dynamic(metric_defs[i].name))
            insert(tree, &(struct metric){&metric_defs[i]});

    /* This also links each node to its parent, which listings need. */
    pmdaTreeRebuildHash(tree, pmdaTreeSize(tree));
    return tree;
}

/* A subtree that the pmns file declares exists even while it is empty. */
static bool is_declared_subtree(const char *name)
{
    return strncmp(name, ROOT, strlen(ROOT)) == 0 && !strchr(name + strlen(ROOT), '.') &&
           metric_name_is_dynamic(name + strlen(ROOT));
}

/*
 * pmlogger can name a subtree, but not one leaf of each event. A selection is a name that no
 * listing shows, and whose traversal gives such leaves. The first glob that fits a metric decides.
 */
static const struct {
    const char *glob;
    const char *selection;
} rules[] = {
    {"perfevent.hwcounters.*.value", "often"},
    {"perfevent.hwcounters.*", "seldom"},
    {"perfevent.times.*", "seldom"},

    /* These four only repeat an event's values, and the totals have their ratios at each sample. */
    {"perfevent.derived.branches.value", "seldom"},
    {"perfevent.derived.branch_misses.value", "seldom"},
    {"perfevent.derived.cache_references.value", "seldom"},
    {"perfevent.derived.cache_misses.value", "seldom"},
    {"perfevent.derived.*", "often"},

    {"perfevent.formula.*.expression", "expressions"},
    {"perfevent.formula.*.interval", "often"},
    {"perfevent.formula.*", "seldom"},
};

/* NULL if the name is no selection's. */
static const char *selection_named(const char *name)
{
    const char *rest = text_after(name, ROOT "host.log_");

    ARRAY_FOREACH (rule, rules, ARRAY_SIZE(rules))
        if (text_equal(rule->selection, rest))
            return rule->selection;
    return NULL;
}

static bool selection_has(const char *selection, const char *metric)
{
    ARRAY_FOREACH (rule, rules, ARRAY_SIZE(rules))
        if (fnmatch(rule->glob, metric, 0) == 0)
            return strcmp(rule->selection, selection) == 0;
    return false;
}

/* An event that is not configured would take room in each record, and never have a value. */
static int traverse_selection(const char *selection, char ***ret_names, int **ret_status)
{
    int count = pmdaTreeChildren(the_agent.tree, "perfevent", true, ret_names, ret_status);
    int n_kept = 0;

    for (int i = 0; i < count; i++) {
        char *name = (*ret_names)[i];
        struct metric metric;

        if (selection_has(selection, name) && metric_from_name(name, &metric) == 0 &&
            !(metric.entry && metric.entry->unconfigured))
            (*ret_names)[n_kept++] = name;
    }
    return count < 0 ? count : n_kept;
}

static int on_children(const char *name, int traverse, char ***ret_names, int **ret_status,
                       pmdaExt *pmda)
{
    struct metric metric;
    int r;

    (void) pmda;
    if (metric_from_name(name, &metric) == 0)
        return traverse ? give_one_name(&metric, ret_names) : 0;
    if (!the_agent.tree)
        the_agent.tree = build_tree(&the_agent.catalog);
    if (selection_named(name) && traverse)
        return traverse_selection(selection_named(name), ret_names, ret_status);
    r = pmdaTreeChildren(the_agent.tree, name, traverse, ret_names, ret_status);
    return r == PM_ERR_NAME && is_declared_subtree(name) ? 0 : r;
}

void serve_names(pmdaInterface *dispatch)
{
    dispatch->version.seven.pmid = on_pmid;
    dispatch->version.seven.name = on_name;
    dispatch->version.seven.children = on_children;
    dispatch->version.seven.desc = on_desc;
}
