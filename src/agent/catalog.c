// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/catalog.h"

#include <search.h>

static int compare_rows(const void *a, const void *b)
{
    return COMPARE(((const struct row *) a)->instance, ((const struct row *) b)->instance);
}

const struct row *catalog_find_row(const struct catalog *catalog, int instance)
{
    return array_search(&(struct row){.instance = instance}, catalog->rows, catalog->n_rows,
                        sizeof(struct row), compare_rows);
}

static const struct id *find_event_id(const struct ids *ids, const char *event_name)
{
    AUTO_FREE char *name = xasprintf(EVENT_PREFIX "%s", event_name);

    return ids_by_name(ids, name);
}

void catalog_vet(const struct ids *ids, struct plan *plan, struct diags *diags)
{
    ARRAY_FOREACH (event, plan->events, plan->n_events) {
        const struct id *id = find_event_id(ids, (*event)->name);

        if (!id || (*event)->verdict != PLAN_COUNT)
            continue;
        if (!id->on_every_cpu && plan_is_on_every_cpu(plan, *event))
            diag_add(diags, DIAG_NOTE, (*event)->line,
                     "%s keeps the instance domain that it got when it was on fewer CPUs; for PCP "
                     "to divide it by other events, give it a new name with name=",
                     (*event)->name);
        if (id->is_gauge != (*event)->event.is_gauge)
            plan_withdraw(*event,
                          id->is_gauge ? "archives know this name as a gauge, and the event is a "
                                         "counter; give it another with name="
                                       : "archives know this name as a counter, and the event is a "
                                         "gauge; give it another with name=",
                          diags);
    }
}

static const char *name_of(const struct catalog_entry *entry)
{
    return entry->event ? entry->event->name : entry->sum ? entry->sum->name : entry->spare->name;
}

static int rank_of(const struct catalog_entry *entry)
{
    return entry->event ? 0 : entry->sum ? 1 : 2;
}

/* Hashes can collide, so the order of asking must not depend on the order of the file's lines. */
static int compare_claims(const void *a, const void *b)
{
    int by_rank = COMPARE(rank_of(a), rank_of(b));

    return by_rank != 0 ? by_rank : strcmp(name_of(a), name_of(b));
}

static bool sum_is_on_every_cpu(const struct ids *ids, const struct sum *sum)
{
    const struct id *first = NULL;

    if (sum->n_members > 0)
        first = find_event_id(ids, sum->members[0].event->name);
    ARRAY_FOREACH (alternative, sum->plan->alternatives, sum->plan->n_alternatives)
        if (!first && alternative->n_members > 0)
            first = find_event_id(ids, alternative->members[0].event->name);
    return !first || first->on_every_cpu;
}

static struct id *claim(struct ids *ids, const struct counter_set *set,
                        const struct catalog_entry *entry)
{
    AUTO_FREE char *name =
        xasprintf("%s%s", entry->sum ? DERIVED_PREFIX : EVENT_PREFIX, name_of(entry));

    if (set->phase != PHASE_SETTLED)
        return ids_by_name(ids, name);
    if (entry->event)
        return ids_assign(ids, name, plan_is_on_every_cpu(set->plan, entry->event->plan),
                          entry->event->is_gauge);
    if (entry->sum)
        return ids_assign(ids, name, sum_is_on_every_cpu(ids, entry->sum), false);
    return ids_assign(ids, name, entry->spare->on_every_cpu, entry->spare->event->snapshot);
}

static void add_entries(struct catalog *catalog, struct ids *ids, const struct counter_set *set,
                        struct diags *diags)
{
    AUTO_FREE struct catalog_entry *claims = NULL;
    size_t n_claims = 0;

    ARRAY_FOREACH (event, set->events, set->n_events) {
        AUTO(cpuset_clear) struct cpuset open = counted_event_open_cpus(*event);

        if ((*event)->plan && open.n_ranges > 0)
            ARRAY_APPEND(claims, n_claims)->event = *event;
    }
    ARRAY_FOREACH (sum, set->sums, set->n_sums)
        if ((*sum)->plan)
            ARRAY_APPEND(claims, n_claims)->sum = *sum;
    ARRAY_FOREACH (spare, set->plan->spares, set->plan->n_spares)
        ARRAY_APPEND(claims, n_claims)->spare = spare;
    array_sort(claims, n_claims, sizeof(*claims), compare_claims);

    catalog->entries = xcalloc(n_claims, sizeof(*claims));
    ARRAY_FOREACH (entry, claims, n_claims) {
        entry->id = claim(ids, set, entry);
        if (!entry->id && !entry->spare && set->phase == PHASE_SETTLED)
            diag_add(diags, DIAG_UNAVAILABLE, 0, "%s: every metric id is used; move %s aside",
                     name_of(entry), ids->path);
        /* Two of the kernel's names, such as a-b and a_b, may have become one. */
        if (entry->id && !entry->id->entry) {
            catalog->entries[catalog->n_entries] = *entry;
            entry->id->entry = &catalog->entries[catalog->n_entries++];
        }
    }
}

static void add_instance(pmdaIndom *indom, pmdaInstid instance)
{
    size_t count = (size_t) indom->it_numinst;

    *ARRAY_APPEND(indom->it_set, count) = instance;
    indom->it_numinst = (int) count;
}

static void add_cpus(struct catalog *catalog, enum indom indom)
{
    AUTO(cpuset_clear) struct cpuset cpus = {0};

    ARRAY_FOREACH (entry, catalog->entries, catalog->n_entries) {
        AUTO(cpuset_clear) struct cpuset open = {0};

        if (entry->id->on_every_cpu != (indom == INDOM_EVERY_CPU))
            continue;
        if (entry->event)
            open = counted_event_open_cpus(entry->event);
        cpuset_add_all(&cpus, &open);
        if (entry->sum)
            ARRAY_FOREACH (member, entry->sum->members, entry->sum->n_members)
                cpuset_add_all(&cpus, &member->cpus);
    }
    CPUSET_FOREACH (cpu, &cpus)
        add_instance(&catalog->indoms[indom], (pmdaInstid){cpu, xasprintf("cpu%d", cpu)});
}

/* The number comes from the name, so that editing the file does not move it. */
static void add_row(struct catalog *catalog, void **taken, char *name, struct row row)
{
    struct row *key = xcalloc(1, sizeof(*key));

    key->instance = (int) (text_hash(name) & INT32_MAX);
    while (tfind(key, taken, compare_rows))
        key->instance = (int) (((uint32_t) key->instance + 1) & INT32_MAX);
    if (!tsearch(key, taken, compare_rows))
        out_of_memory();
    row.instance = key->instance;
    *ARRAY_APPEND(catalog->rows, catalog->n_rows) = row;
    add_instance(&catalog->indoms[INDOM_EVENTS], (pmdaInstid){row.instance, name});
}

static void add_rows(struct catalog *catalog, const struct counter_set *set)
{
    const struct plan *plan = set->plan;
    void *taken = NULL;

    if (plan->why_empty)
        add_row(catalog, &taken, xstrdup("perfevent.conf"), (struct row){0});
    ARRAY_FOREACH (event, plan->events, plan->n_events)
        add_row(catalog, &taken, xstrdup((*event)->name),
                (struct row){.event = map_get(&set->events_by_name, (*event)->name)});
    ARRAY_FOREACH (derived, plan->derived, plan->n_derived)
        add_row(catalog, &taken, xasprintf(DERIVED_PREFIX "%s", derived->name),
                (struct row){.sum = map_get(&set->sums_by_name, derived->name)});
    tdestroy(taken, free);
    array_sort(catalog->rows, catalog->n_rows, sizeof(struct row), compare_rows);
}

void catalog_build(struct catalog *catalog, struct ids *ids, const struct counter_set *set,
                   struct diags *diags)
{
    catalog_clear(catalog);
    add_entries(catalog, ids, set, diags);
    add_cpus(catalog, INDOM_EVERY_CPU);
    add_cpus(catalog, INDOM_SOME_CPUS);
    add_rows(catalog, set);
}

/* The instance domains keep their numbers, and their place, which libpcp_pmda knows. */
void catalog_clear(struct catalog *catalog)
{
    for (pmdaIndom *indom = catalog->indoms; indom < &catalog->indoms[N_INDOMS]; indom++) {
        ARRAY_FOREACH (instance, indom->it_set, indom->it_numinst)
            free(instance->i_name);
        free_pointer(&indom->it_set);
        indom->it_numinst = 0;
    }
    ARRAY_FOREACH (entry, catalog->entries, catalog->n_entries)
        entry->id->entry = NULL;
    free_pointer(&catalog->entries);
    free_pointer(&catalog->rows);
    catalog->n_entries = 0;
    catalog->n_rows = 0;
}
