// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/catalog.h"

/* An entry that asks for its id. */
struct claim {
    enum family family;
    const char *name;
    struct catalog_entry entry;
};

struct claims {
    struct claim *items;
    size_t count;
};

static int rank_of(const struct claim *claim)
{
    return claim->entry.spare ? N_FAMILIES : (int) claim->family;
}

/* Hashes can collide, so the order of asking must not depend on the order of the file's lines. */
static int compare_claims(const void *a, const void *b)
{
    int by_rank = COMPARE(rank_of(a), rank_of(b));

    return by_rank != 0
               ? by_rank
               : strcmp(((const struct claim *) a)->name, ((const struct claim *) b)->name);
}

static bool sum_is_on_every_cpu(const struct ids *ids, const struct sum *sum)
{
    const struct id *first = NULL;

    /* PCP can then divide one standard name by another, whatever fills them. */
    if (derived_is_built_in(sum->plan))
        return !sum->plan->is_package_wide;
    if (sum->n_members > 0)
        first = ids_in_family(ids, FAMILY_EVENT, sum->members[0].event->name);
    ARRAY_FOREACH (alternative, sum->plan->alternatives, sum->plan->n_alternatives)
        if (!first && alternative->n_members > 0)
            first = ids_in_family(ids, FAMILY_EVENT, alternative->members[0].event->name);
    return first ? first->on_every_cpu : !sum->plan->is_package_wide;
}

static struct id *find_id(struct ids *ids, const struct counter_set *set, const struct claim *claim)
{
    AUTO_FREE char *name = xasprintf("%s%s", family_prefixes[claim->family], claim->name);
    const struct catalog_entry *entry = &claim->entry;

    if (set->phase != PHASE_SETTLED)
        return ids_by_name(ids, name);
    if (entry->event)
        return ids_assign(ids, name, plan_is_on_every_cpu(set->plan, entry->event->plan),
                          entry->event->is_gauge);
    if (entry->spare)
        return ids_assign(ids, name, entry->spare->on_every_cpu, entry->spare->event->snapshot);
    return ids_assign(ids, name, !entry->sum || sum_is_on_every_cpu(ids, entry->sum), false);
}

static struct catalog_entry *add_claim(struct claims *claims, enum family family, const char *name)
{
    struct claim *claim = ARRAY_APPEND(claims->items, claims->count);

    *claim = (struct claim){family, name};
    return &claim->entry;
}

static struct claims gather_claims(const struct cgroup_set *cgroups)
{
    const struct counter_set *set = cgroups->machine;
    struct claims claims = {0};

    ARRAY_FOREACH (event, set->events, set->n_events) {
        AUTO(cpuset_clear) struct cpuset open = counted_event_open_cpus(*event);

        if ((*event)->plan && open.n_ranges > 0)
            add_claim(&claims, FAMILY_EVENT, (*event)->name)->event = *event;
    }
    ARRAY_FOREACH (sum, set->sums, set->n_sums)
        if ((*sum)->plan)
            add_claim(&claims, FAMILY_SUM, (*sum)->name)->sum = *sum;
    ARRAY_FOREACH (event, cgroups->events, cgroups->n_events)
        if ((*event)->plan && (*event)->plan->source && (*event)->taps.count > 0)
            add_claim(&claims, FAMILY_CGROUP_EVENT, (*event)->name)->cgroup_event = *event;
    ARRAY_FOREACH (sum, cgroups->sums, cgroups->n_sums)
        if ((*sum)->plan)
            add_claim(&claims, FAMILY_CGROUP_SUM, (*sum)->name)->cgroup_sum = *sum;
    ARRAY_FOREACH (spare, set->plan->spares, set->plan->n_spares)
        add_claim(&claims, FAMILY_EVENT, spare->name)->spare = spare;
    array_sort(claims.items, claims.count, sizeof(*claims.items), compare_claims);
    return claims;
}

static void add_entries(struct catalog *catalog, struct ids *ids, const struct cgroup_set *cgroups,
                        struct diags *diags)
{
    struct claims claims = gather_claims(cgroups);

    catalog->entries = xcalloc(claims.count, sizeof(*catalog->entries));
    ARRAY_FOREACH (claim, claims.items, claims.count) {
        struct id *id = find_id(ids, cgroups->machine, claim);

        if (!id && !claim->entry.spare && cgroups->machine->phase == PHASE_SETTLED)
            diag_add(diags, DIAG_UNAVAILABLE, 0, "%s: every metric id is used; move %s aside",
                     claim->name, ids->path);
        /* Two of the kernel's names, such as a-b and a_b, may have become one. */
        if (id && !id->entry) {
            claim->entry.id = id;
            catalog->entries[catalog->n_entries] = claim->entry;
            id->entry = &catalog->entries[catalog->n_entries++];
        }
    }
    free(claims.items);
}

static void list_cpus(struct catalog *catalog, enum indom indom)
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
    indoms_list_cpus(&catalog->indoms, indom, &cpus);
}

static void clear_entries(struct catalog *catalog)
{
    ARRAY_FOREACH (entry, catalog->entries, catalog->n_entries)
        entry->id->entry = NULL;
    free_pointer(&catalog->entries);
    catalog->n_entries = 0;
}

void catalog_build(struct catalog *catalog, struct ids *ids, const struct cgroup_set *cgroups,
                   struct diags *diags)
{
    clear_entries(catalog);
    add_entries(catalog, ids, cgroups, diags);
    list_cpus(catalog, INDOM_EVERY_CPU);
    list_cpus(catalog, INDOM_SOME_CPUS);
    indoms_list_events(&catalog->indoms, cgroups);
}

void catalog_clear(struct catalog *catalog)
{
    clear_entries(catalog);
    indoms_clear(&catalog->indoms);
}
