// SPDX-License-Identifier: GPL-2.0-or-later
/* Names, PMIDs and descriptors. Every name that has an id resolves, but not all are listed. */
#include "agent/metrics.h"

#include <fnmatch.h>
#include <sys/param.h>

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
static int give_names(char *const *names, size_t count, char ***ret)
{
    size_t size = count * sizeof(*names);
    char *space;

    ARRAY_FOREACH (name, names, count)
        size += strlen(*name) + 1;
    *ret = count > 0 ? xcalloc(1, size) : NULL;
    space = count > 0 ? (char *) (*ret + count) : NULL;
    for (size_t i = 0; i < count; i++) {
        (*ret)[i] = space;
        space = stpcpy(space, names[i]) + 1;
    }
    return (int) count;
}

static int give_one_name(const struct metric *metric, char ***ret)
{
    AUTO_FREE char *name = metric_name(metric);

    return give_names(&name, 1, ret);
}

static int on_name(pmID pmid, char ***ret, pmdaExt *pmda)
{
    struct metric metric;
    int r = metric_from_pmid(pmid, &metric);

    (void) pmda;
    return r < 0 ? r : give_one_name(&metric, ret);
}

/* An event that is not configured has the two metrics that stock gives it. */
static bool is_listed(const struct catalog_entry *entry, const struct metric_def *def)
{
    return def->family == entry->id->family &&
           (entry->at[metric_def_scope(def)] || text_after(def->name, "hwcounters."));
}

/* Whether one text starts with the other, as far as the first `length` bytes of `text` go. */
static bool may_lead_to(const char *text, size_t length, const char *other)
{
    return strncmp(text, other, MIN(length, strlen(other))) == 0;
}

static void add_if_under(struct strings *names, const char *stem, const struct metric *metric)
{
    AUTO_FREE char *name = metric_name(metric);

    if (text_after(name, stem))
        strings_take(names, take_pointer(&name));
}

/* Adds each event's metrics of the definitions from `def` to `end`, which differ only in a leaf. */
static void add_events(struct strings *names, const char *stem, const struct metric_def *def,
                       const struct metric_def *end)
{
    size_t length = strlen(ROOT) + strcspn(def->name, "*");
    const char *wanted = stem + MIN(length, strlen(stem));

    ARRAY_FOREACH (entry, the_agent.catalog.in_order, the_agent.catalog.n_entries)
        if (may_lead_to((*entry)->name, strlen((*entry)->name), wanted))
            ARRAY_FOREACH (leaf, def, (size_t) (end - def))
                if (is_listed(*entry, leaf))
                    add_if_under(names, stem, &(struct metric){leaf, (*entry)->id});
}

/* The listed names that start with the stem, which is ROOT or longer. */
static struct strings list_names(const char *stem)
{
    const struct metric_def *last = metric_defs + n_metric_defs, *end;
    struct strings names = {0};

    for (const struct metric_def *def = metric_defs; def < last; def = end) {
        size_t length = strcspn(def->name, "*");

        for (end = def + 1; end < last && strncmp(end->name, def->name, length + 1) == 0;)
            end++;
        if (!may_lead_to(def->name, length, stem + strlen(ROOT)))
            continue;
        if (def->family != N_FAMILIES)
            add_events(&names, stem, def, end);
        else if (metric_name_is_dynamic(def->name))
            add_if_under(&names, stem, &(struct metric){def});
    }
    return names;
}

/* The part of each name that follows the stem, each once, and whether it is a leaf. */
static int give_children(struct strings *names, const char *stem, char ***ret, int **ret_status)
{
    AUTO(map_clear) struct map seen = {0};
    AUTO_FREE char **children = xcalloc(names->count, sizeof(*children));
    size_t count = 0;

    *ret_status = xcalloc(names->count, sizeof(**ret_status));
    ARRAY_FOREACH (name, names->items, names->count) {
        char *rest = *name + strlen(stem), *child = strsep(&rest, ".");

        if (map_mark(&seen, "%s", child)) {
            (*ret_status)[count] = rest ? PMNS_NONLEAF_STATUS : PMNS_LEAF_STATUS;
            children[count++] = child;
        }
    }
    return give_names(children, count, ret);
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
static int traverse_selection(const char *selection, char ***ret)
{
    AUTO(strings_clear) struct strings names = list_names(ROOT);
    AUTO_FREE char **kept = xcalloc(names.count, sizeof(*kept));
    size_t count = 0;

    ARRAY_FOREACH (name, names.items, names.count) {
        struct metric metric;

        if (selection_has(selection, *name) && metric_from_name(*name, &metric) == 0 &&
            !(metric.entry && metric.entry->unconfigured))
            kept[count++] = *name;
    }
    return give_names(kept, count, ret);
}

static int on_children(const char *name, int traverse, char ***ret_names, int **ret_status,
                       pmdaExt *pmda)
{
    AUTO_FREE char *stem = xasprintf("%s.", name);
    AUTO(strings_clear) struct strings names = {0};
    struct metric metric;

    (void) pmda;
    if (metric_from_name(name, &metric) == 0)
        return traverse ? give_one_name(&metric, ret_names) : 0;
    if (selection_named(name) && traverse)
        return traverse_selection(selection_named(name), ret_names);
    if (text_after(stem, ROOT))
        names = list_names(stem);
    if (names.count == 0)
        return is_declared_subtree(name) ? 0 : PM_ERR_NAME;
    return traverse ? give_names(names.items, names.count, ret_names)
                    : give_children(&names, stem, ret_names, ret_status);
}

void serve_names(pmdaInterface *dispatch)
{
    dispatch->version.seven.pmid = on_pmid;
    dispatch->version.seven.name = on_name;
    dispatch->version.seven.children = on_children;
    dispatch->version.seven.desc = on_desc;
}
