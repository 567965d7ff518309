// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/indoms.h"

static void replace(struct indoms *indoms, enum indom indom, struct named_items *fresh)
{
    instances_replace(&indoms->held[indom], fresh, &indoms->table[indom]);
}

void indoms_list_cpus(struct indoms *indoms, enum indom indom, const struct cpuset *cpus)
{
    struct named_items fresh = {0};

    CPUSET_FOREACH (cpu, cpus)
        *ARRAY_APPEND(fresh.items, fresh.count) =
            (struct named_item){xasprintf("cpu%d", cpu), NULL, cpu};
    replace(indoms, indom, &fresh);
}

void indoms_list_events(struct indoms *indoms, const struct cgroup_set *cgroups)
{
    const struct counter_set *set = cgroups->machine;
    const struct plan *plan = set->plan;
    struct named_items fresh = {0};
    struct row *row;

    free(indoms->rows);
    row = indoms->rows =
        xcalloc(1 + plan->n_events + plan->n_derived + cgroups->n_events, sizeof(*row));
    if (plan->why_empty)
        named_items_add(&fresh, xstrdup("perfevent.conf"), row++);
    ARRAY_FOREACH (event, plan->events, plan->n_events) {
        row->event = map_get(&set->events_by_name, (*event)->name);
        named_items_add(&fresh, xstrdup((*event)->name), row++);
    }
    ARRAY_FOREACH (derived, plan->derived, plan->n_derived) {
        if (derived_is_built_in(derived))
            continue;
        row->sum = map_get(&set->sums_by_name, derived->name);
        named_items_add(&fresh, xasprintf("derived.%s", derived->name), row++);
    }
    ARRAY_FOREACH (event, cgroups->events, cgroups->n_events) {
        if (!(*event)->plan)
            continue;
        row->cgroup_event = *event;
        named_items_add(&fresh, xasprintf("cgroup.%s", (*event)->name), row++);
    }
    replace(indoms, INDOM_EVENTS, &fresh);
}

void indoms_list_cgroups(struct indoms *indoms, struct cgroup_set *cgroups)
{
    struct named_items fresh = {0};

    cgroup_set_expire(cgroups);
    if (indoms->cgroup_changes == cgroups->n_changes)
        return;
    indoms->cgroup_changes = cgroups->n_changes;
    ARRAY_FOREACH (cgroup, cgroups->ended.items, cgroups->ended.count)
        if ((*cgroup)->shown_until > 0)
            named_items_add(&fresh, instance_name((*cgroup)->path), *cgroup);
    ARRAY_FOREACH (cgroup, cgroups->followed.items, cgroups->followed.count)
        named_items_add(&fresh, instance_name((*cgroup)->path), *cgroup);
    replace(indoms, INDOM_CGROUPS, &fresh);
}

void indoms_list_resctrl(struct indoms *indoms, struct resctrl *resctrl)
{
    resctrl_scan(resctrl);
    for (enum resctrl_resource resource = 0; resource < N_RESCTRL_RESOURCES; resource++) {
        const struct resctrl_domains *domains = &resctrl->domains[resource];
        struct named_items fresh = {0};

        ARRAY_FOREACH (domain, domains->items, domains->count)
            named_items_add(&fresh, instance_name(domain->name), domain);
        replace(indoms, INDOM_RESCTRL_PACKAGES + (unsigned) resource, &fresh);
    }
}

enum indom indoms_identify(const struct indoms *indoms, pmInDom number)
{
    enum indom indom = 0;

    while (indom < N_INDOMS && indoms->table[indom].it_indom != number)
        indom++;
    return indom;
}

void *indoms_item(const struct indoms *indoms, enum indom indom, int instance)
{
    return instances_find(&indoms->held[indom], instance)->item;
}

void indoms_clear(struct indoms *indoms)
{
    for (enum indom indom = 0; indom < N_INDOMS; indom++)
        replace(indoms, indom, &(struct named_items){0});
    free_pointer(&indoms->rows);
}
