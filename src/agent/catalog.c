// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/catalog.h"

/* The kernel's other events come after the file's, and before the formulas. */
static int turn_of(const struct catalog_entry *entry)
{
    return entry->series ? 2 * (int) entry->family : 2 * FAMILY_FORMULA - 1;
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

static void add_entry(struct catalog *catalog, const struct engine *engine, enum family family,
                      const char *name, struct series *series)
{
    struct catalog_entry entry = {family, name, series};

    /* The engine also keeps series that only an earlier plan had. */
    for (enum scope scope = 0; scope < N_SCOPES; scope++) {
        struct series *other = engine_find(engine, scope, series->kind, series->name);

        if (other && (other == series || other->per_cpu == series || other->formula))
            entry.at[scope] = other;
    }
    *ARRAY_APPEND(catalog->entries, catalog->n_entries) = entry;
}

/* An event that is open nowhere has no metrics of its own. */
static void add_event(struct catalog *catalog, const struct engine *engine, enum family family,
                      struct series *series)
{
    AUTO(cpuset_clear) struct cpuset cpus = cpus_of(engine, series);

    if (cpus.n_ranges == 0)
        return;
    add_entry(catalog, engine, family, series->name, series);
    if (series->event->alias)
        add_entry(catalog, engine, family, series->event->alias, series);
}

static struct series *add_sum(struct instances *sums, const struct engine *engine, enum scope scope,
                              const char *prefix, const char *name)
{
    struct series *series = engine_find(engine, scope, SERIES_DERIVED, name);

    instances_add(sums, xasprintf("%sderived.%s", prefix, name), series);
    return series;
}

/* One walk of the plan gives the entries, and the instances of perfevent.event and .about. */
static void gather(struct catalog *catalog, const struct plan *plan, const struct engine *engine)
{
    struct instances events = {0}, sums = {0};

    if (plan->why_empty)
        instances_add(&events, xstrdup("perfevent.conf"), NULL);
    ARRAY_FOREACH (event, plan->events.items, plan->events.count) {
        struct series *series = engine_find(engine, SCOPE_CPU, SERIES_EVENT, (*event)->name);

        add_event(catalog, engine, FAMILY_EVENT, series);
        instances_add(&events, xstrdup(series->name), series);
        if ((*event)->alias)
            instances_add(&events, xstrdup((*event)->alias), series);
    }
    ARRAY_FOREACH (derived, plan->derived, plan->n_derived) {
        const char *name = (*derived)->name;
        struct series *series = engine_find(engine, SCOPE_CPU, SERIES_DERIVED, name);

        add_entry(catalog, engine, FAMILY_DERIVED, name, series);
        if (!(*derived)->is_builtin)
            instances_add(&events, xasprintf("derived.%s", name), series);
        add_sum(&sums, engine, SCOPE_CPU, "", name);
        add_sum(&sums, engine, SCOPE_PACKAGE, "package.", name);
        add_sum(&sums, engine, SCOPE_HOST, "host.", name);
        if ((*derived)->is_per_cgroup) {
            series = add_sum(&sums, engine, SCOPE_CGROUP, "cgroup.", name);
            add_entry(catalog, engine, FAMILY_CGROUP_DERIVED, name, series);
        }
    }
    ARRAY_FOREACH (event, plan->cgroup_events.items, plan->cgroup_events.count) {
        struct series *series = engine_find(engine, SCOPE_CGROUP, SERIES_EVENT, (*event)->name);

        add_event(catalog, engine, FAMILY_CGROUP_EVENT, series);
        instances_add(&events, xasprintf("cgroup.%s", series->name), series);
    }
    ARRAY_FOREACH (formula, plan->formulas, plan->n_formulas) {
        struct series *series = engine_find_formula(engine, *formula);

        if ((*formula)->verdict == PLAN_COUNT)
            add_entry(catalog, engine, FAMILY_FORMULA, series->name, series);
        if ((*formula)->is_requested)
            instances_add(&events, xasprintf("formula.%s", series->name), series);
    }
    ARRAY_FOREACH (event, plan->unconfigured, plan->n_unconfigured)
        *ARRAY_APPEND(catalog->entries, catalog->n_entries) =
            (struct catalog_entry){FAMILY_EVENT, event->name, .unconfigured = event};
    array_sort(catalog->entries, catalog->n_entries, sizeof(*catalog->entries), compare_entries);
    indoms_replace(&catalog->indoms, INDOM_EVENTS, events, NULL);
    indoms_replace(&catalog->indoms, INDOM_DERIVED, sums, NULL);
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
    AUTO_FREE char *name = xasprintf("%s%s", family_prefixes[entry->family], entry->name);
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

static int compare_names(const void *a, const void *b)
{
    return strverscmp((*(const struct catalog_entry *const *) a)->name,
                      (*(const struct catalog_entry *const *) b)->name);
}

/* Drops the entries with no id. Two of the kernel's names, such as a-b and a_b, may share one. */
static void index_entries(struct catalog *catalog, size_t n_ids)
{
    size_t n_kept = 0;

    free(catalog->by_id);
    catalog->n_ids = n_ids;
    catalog->by_id = xcalloc(n_ids, sizeof(*catalog->by_id));
    ARRAY_FOREACH (entry, catalog->entries, catalog->n_entries) {
        if (!entry->id || catalog->by_id[entry->id->index])
            continue;
        catalog->entries[n_kept] = *entry;
        catalog->by_id[entry->id->index] = &catalog->entries[n_kept++];
    }
    catalog->n_entries = n_kept;
    catalog->in_order = xreallocarray(catalog->in_order, n_kept, sizeof(void *));
    for (size_t i = 0; i < n_kept; i++)
        catalog->in_order[i] = &catalog->entries[i];
    array_sort(catalog->in_order, n_kept, sizeof(void *), compare_names);
}

static void list_numbers(struct catalog *catalog, enum indom indom, const char *noun,
                         const struct cpuset *numbers)
{
    struct instances fresh = {0};

    CPUSET_FOREACH (each, numbers)
        *ARRAY_APPEND(fresh.items, fresh.count) =
            (struct instance){each, xasprintf("%s%d", noun, each)};
    indoms_replace(&catalog->indoms, indom, fresh, NULL);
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
    list_numbers(catalog, indom, "cpu", &cpus);
}

void catalog_build(struct catalog *catalog, struct ids *ids, const struct plan *plan,
                   const struct engine *engine)
{
    AUTO(cpuset_clear) struct cpuset packages = engine_instances(engine, SCOPE_PACKAGE);

    catalog->n_entries = 0;
    gather(catalog, plan, engine);
    ARRAY_FOREACH (entry, catalog->entries, catalog->n_entries)
        entry->id = engine_is_settled(engine) ? assign_id(ids, plan, entry)
                                              : ids_in_family(ids, entry->family, entry->name);
    index_entries(catalog, ids->count);
    list_cpus(catalog, engine, INDOM_EVERY_CPU);
    list_cpus(catalog, engine, INDOM_SOME_CPUS);
    list_numbers(catalog, INDOM_PACKAGES, "package", &packages);
}

const struct catalog_entry *catalog_find(const struct catalog *catalog, const struct id *id)
{
    return id->index < catalog->n_ids ? catalog->by_id[id->index] : NULL;
}
