// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/catalog.h"

static enum family family_of(const struct catalog_entry *entry)
{
    static const enum family families[N_SCOPES][N_SERIES_KINDS] = {
        [SCOPE_CPU] = {FAMILY_EVENT, FAMILY_DERIVED, FAMILY_FORMULA},
        [SCOPE_HOST] = {[SERIES_FORMULA] = FAMILY_FORMULA},
        [SCOPE_CGROUP] = {FAMILY_CGROUP_EVENT, FAMILY_CGROUP_DERIVED},
    };

    return entry->series ? families[entry->series->scope][entry->series->kind] : FAMILY_EVENT;
}

/* The kernel's other events come after the file's, and before the formulas. */
static int turn_of(const struct catalog_entry *entry)
{
    return entry->series ? 2 * (int) family_of(entry) : 2 * FAMILY_FORMULA - 1;
}

/* Hashes can collide, so the order of asking for ids must not depend on the order of the lines. */
static int compare_entries(const void *a, const void *b)
{
    const struct catalog_entry *one = a, *other = b;
    int by_turn = COMPARE(turn_of(one), turn_of(other));

    return by_turn != 0 ? by_turn : strcmp(one->name, other->name);
}

/* Until a plan has settled, a changed event stays listed, to have values as soon as it reopens. */
static struct cpuset cpus_of(const struct engine *engine, const struct series *series)
{
    return series->group && !engine_is_settled(engine) ? cpuset_copy(&series->event->group->cpus)
                                                       : series_cpus(series);
}

static struct series *find_aggregate(const struct engine *engine, enum scope scope,
                                     const struct series *series)
{
    struct series *sum = engine_find(engine, scope, series->kind, series->name);

    return sum && sum->per_cpu == series ? sum : NULL;
}

static void add_series(struct catalog *catalog, const struct engine *engine, enum scope scope,
                       enum series_kind kind, const char *name)
{
    struct series *series = engine_find(engine, scope, kind, name);
    AUTO(cpuset_clear) struct cpuset cpus = cpus_of(engine, series);
    struct catalog_entry entry = {.name = series->name, .series = series};

    entry.at[scope] = series;
    entry.at[SCOPE_PACKAGE] = find_aggregate(engine, SCOPE_PACKAGE, series);
    entry.at[SCOPE_HOST] = find_aggregate(engine, SCOPE_HOST, series);
    if (kind == SERIES_EVENT && cpus.n_ranges == 0)
        return;
    *ARRAY_APPEND(catalog->entries, catalog->n_entries) = entry;
    entry.name = series->event ? series->event->alias : NULL;
    if (entry.name)
        *ARRAY_APPEND(catalog->entries, catalog->n_entries) = entry;
}

static void add_formula(struct catalog *catalog, const struct engine *engine,
                        const struct plan_formula *formula)
{
    struct catalog_entry entry = {.series = engine_find_formula(engine, formula)};

    entry.name = entry.series->name;
    for (enum scope scope = 0; scope < N_SCOPES; scope++)
        if (formula->scopes >> scope & 1)
            entry.at[scope] = engine_find(engine, scope, SERIES_FORMULA, formula->name);
    if (formula->verdict == PLAN_COUNT)
        *ARRAY_APPEND(catalog->entries, catalog->n_entries) = entry;
}

static void gather(struct catalog *catalog, const struct plan *plan, const struct engine *engine)
{
    ARRAY_FOREACH (event, plan->events.items, plan->events.count)
        add_series(catalog, engine, SCOPE_CPU, SERIES_EVENT, (*event)->name);
    ARRAY_FOREACH (event, plan->cgroup_events.items, plan->cgroup_events.count)
        add_series(catalog, engine, SCOPE_CGROUP, SERIES_EVENT, (*event)->name);
    ARRAY_FOREACH (derived, plan->derived, plan->n_derived) {
        add_series(catalog, engine, SCOPE_CPU, SERIES_DERIVED, (*derived)->name);
        if ((*derived)->is_per_cgroup)
            add_series(catalog, engine, SCOPE_CGROUP, SERIES_DERIVED, (*derived)->name);
    }
    ARRAY_FOREACH (formula, plan->formulas, plan->n_formulas)
        add_formula(catalog, engine, *formula);
    ARRAY_FOREACH (event, plan->unconfigured, plan->n_unconfigured)
        *ARRAY_APPEND(catalog->entries, catalog->n_entries) =
            (struct catalog_entry){.name = event->name, .unconfigured = event};
    array_sort(catalog->entries, catalog->n_entries, sizeof(*catalog->entries), compare_entries);
}

/* A derived event has its first member's instance domain. */
static bool derived_is_on_every_cpu(const struct ids *ids, const struct series *sum)
{
    const struct plan_derived *derived = sum->derived;
    const struct id *first = NULL;

    /* PCP can then divide one built-in name by another, whatever fills them. */
    if (derived->is_builtin)
        return !derived->is_uncore;
    if (sum->n_members > 0)
        first = ids_in_family(ids, FAMILY_EVENT, sum->members[0].event->name);
    ARRAY_FOREACH (alternative, derived->alternatives, derived->n_alternatives)
        if (!first && alternative->n_members > 0)
            first = ids_in_family(ids, FAMILY_EVENT, alternative->members[0].event->name);
    return first ? first->on_every_cpu : !derived->is_uncore;
}

static const struct id *assign_id(struct ids *ids, const struct plan *plan,
                                  const struct catalog_entry *entry)
{
    AUTO_FREE char *name = xasprintf("%s%s", family_prefixes[family_of(entry)], entry->name);
    const struct series *series = entry->series;

    if (!series)
        return ids_assign(ids, name, entry->unconfigured->on_every_cpu,
                          entry->unconfigured->event->snapshot);
    if (series->scope != SCOPE_CPU || series->kind == SERIES_FORMULA)
        return ids_assign(ids, name, true, false);
    if (series->kind == SERIES_DERIVED)
        return ids_assign(ids, name, derived_is_on_every_cpu(ids, series), false);
    return ids_assign(ids, name, plan_is_on_every_cpu(plan, series->event),
                      series->event->encoding.is_gauge);
}

/* Drops the entries with no id. Two of the kernel's names, such as a-b and a_b, may share one. */
static void index_entries(struct catalog *catalog, size_t n_ids)
{
    size_t n_kept = 0;

    catalog->n_ids = n_ids;
    catalog->by_id = xcalloc(n_ids, sizeof(*catalog->by_id));
    ARRAY_FOREACH (entry, catalog->entries, catalog->n_entries) {
        if (!entry->id || catalog->by_id[entry->id->index])
            continue;
        catalog->entries[n_kept] = *entry;
        catalog->by_id[entry->id->index] = &catalog->entries[n_kept++];
    }
    catalog->n_entries = n_kept;
}

static void list_cpus(struct catalog *catalog, const struct engine *engine, enum indom indom)
{
    AUTO(cpuset_clear) struct cpuset cpus = {0};

    ARRAY_FOREACH (entry, catalog->entries, catalog->n_entries) {
        if (entry->series && entry->series->scope == SCOPE_CPU &&
            entry->id->on_every_cpu == (indom == INDOM_EVERY_CPU)) {
            AUTO(cpuset_clear) struct cpuset open = cpus_of(engine, entry->series);

            cpuset_add_all(&cpus, &open);
        }
    }
    indoms_list_numbers(&catalog->indoms, indom, "cpu", &cpus);
}

static void clear_entries(struct catalog *catalog)
{
    free_pointer(&catalog->entries);
    free_pointer(&catalog->by_id);
    catalog->n_entries = catalog->n_ids = 0;
}

void catalog_build(struct catalog *catalog, struct ids *ids, const struct plan *plan,
                   const struct engine *engine)
{
    AUTO(cpuset_clear) struct cpuset packages = engine_instances(engine, SCOPE_PACKAGE);

    clear_entries(catalog);
    gather(catalog, plan, engine);
    ARRAY_FOREACH (entry, catalog->entries, catalog->n_entries)
        entry->id = engine_is_settled(engine) ? assign_id(ids, plan, entry)
                                              : ids_in_family(ids, family_of(entry), entry->name);
    index_entries(catalog, ids->count);
    list_cpus(catalog, engine, INDOM_EVERY_CPU);
    list_cpus(catalog, engine, INDOM_SOME_CPUS);
    indoms_list_numbers(&catalog->indoms, INDOM_PACKAGES, "package", &packages);
    indoms_list_events(&catalog->indoms, plan, engine);
    indoms_list_derived(&catalog->indoms, plan, engine);
}

const struct catalog_entry *catalog_find(const struct catalog *catalog, const struct id *id)
{
    return id->index < catalog->n_ids ? catalog->by_id[id->index] : NULL;
}

void catalog_clear(struct catalog *catalog)
{
    clear_entries(catalog);
    indoms_clear(&catalog->indoms);
}
