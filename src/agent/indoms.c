// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/indoms.h"

#include <inttypes.h>
#include <search.h>

/* Takes over the name. */
static void add(struct instances *list, char *name, void *item)
{
    struct instance *added = ARRAY_APPEND(list->items, list->count);

    added->name = name;
    added->item = item;
    added->number = -1;
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(((const struct instance *) a)->number, ((const struct instance *) b)->number);
}

static bool claim(void **taken, struct instance *instance)
{
    struct instance **holder = tsearch(instance, taken, compare_numbers);

    if (!holder)
        out_of_memory();
    return *holder == instance;
}

static void keep(void *item)
{
    (void) item;
}

/* Whether a job's number is due to be saved again. The jobs are listed anew as often. */
static bool is_due(time_t last, time_t now)
{
    return now - last >= INSTANCE_RENEWAL_SECONDS / 2 || now < last;
}

/* Where two hashes collide, the name that had the number keeps it. */
static void number(const struct instances *held, struct instances *fresh,
                   struct instance_file *file)
{
    time_t now = time(NULL);
    AUTO(map_clear) struct map known = {0};
    void *taken = NULL;

    ARRAY_FOREACH (instance, held->items, held->count)
        map_add(&known, instance->name, instance);
    ARRAY_FOREACH (instance, fresh->items, fresh->count) {
        const struct instance *before = map_get(&known, instance->name);

        if (before) {
            instance->number = before->number;
            instance->saved_at = before->saved_at;
        }
        if (before && !claim(&taken, instance))
            instance->number = -1;
    }
    ARRAY_FOREACH (instance, fresh->items, fresh->count) {
        uint32_t choice = instance->number < 0 ? text_hash(instance->name) : 0;

        if (file && is_due(instance->saved_at, now)) {
            choice = (uint32_t) instance_file_assign(file, instance->name, now);
            instance->saved_at = now;
        }
        for (bool has_number = instance->number >= 0; !has_number; choice++) {
            instance->number = (int) (choice & INT32_MAX);
            has_number = claim(&taken, instance);
        }
    }
    tdestroy(taken, keep);
}

/* Numbers `fresh`, takes it over, and lists it in its own order. */
static void replace(struct indoms *indoms, enum indom which, struct instances *fresh,
                    struct instance_file *file)
{
    struct instances *held = &indoms->held[which];
    pmdaIndom *indom = &indoms->table[which];

    number(held, fresh, file);
    ARRAY_FOREACH (instance, held->items, held->count)
        free(instance->name);
    free(held->items);
    *held = *fresh;
    *fresh = (struct instances){0};

    free(indom->it_set);
    indom->it_set = held->count > 0 ? xcalloc(held->count, sizeof(*indom->it_set)) : NULL;
    indom->it_numinst = (int) held->count;
    for (size_t i = 0; i < held->count; i++)
        indom->it_set[i] = (pmdaInstid){held->items[i].number, held->items[i].name};
    array_sort(held->items, held->count, sizeof(*held->items), compare_numbers);
}

const struct instance *indoms_find(const struct indoms *indoms, enum indom indom, int number)
{
    const struct instances *held = &indoms->held[indom];

    return array_search(&(struct instance){.number = number}, held->items, held->count,
                        sizeof(*held->items), compare_numbers);
}

void indoms_list_numbers(struct indoms *indoms, enum indom indom, const char *noun,
                         const struct cpuset *numbers)
{
    struct instances fresh = {0};

    CPUSET_FOREACH (each, numbers)
        *ARRAY_APPEND(fresh.items, fresh.count) =
            (struct instance){xasprintf("%s%d", noun, each), NULL, each};
    replace(indoms, indom, &fresh, NULL);
}

void indoms_list_events(struct indoms *indoms, const struct plan *plan, const struct engine *engine)
{
    struct instances fresh = {0};

    if (plan->why_empty)
        add(&fresh, xstrdup("perfevent.conf"), NULL);
    ARRAY_FOREACH (event, plan->events.items, plan->events.count) {
        struct series *series = engine_find(engine, SCOPE_CPU, SERIES_EVENT, (*event)->name);

        add(&fresh, xstrdup((*event)->name), series);
        if ((*event)->alias)
            add(&fresh, xstrdup((*event)->alias), series);
    }
    ARRAY_FOREACH (derived, plan->derived, plan->n_derived)
        if (!(*derived)->is_builtin)
            add(&fresh, xasprintf("derived.%s", (*derived)->name),
                engine_find(engine, SCOPE_CPU, SERIES_DERIVED, (*derived)->name));
    ARRAY_FOREACH (event, plan->cgroup_events.items, plan->cgroup_events.count)
        add(&fresh, xasprintf("cgroup.%s", (*event)->name),
            engine_find(engine, SCOPE_CGROUP, SERIES_EVENT, (*event)->name));
    ARRAY_FOREACH (formula, plan->formulas, plan->n_formulas)
        if ((*formula)->is_requested)
            add(&fresh, xasprintf("formula.%s", (*formula)->name),
                engine_find_formula(engine, *formula));
    replace(indoms, INDOM_EVENTS, &fresh, NULL);
}

void indoms_list_derived(struct indoms *indoms, const struct plan *plan,
                         const struct engine *engine)
{
    static const struct {
        enum scope scope;
        const char *prefix;
    } scopes[] = {{SCOPE_CPU, ""},
                  {SCOPE_PACKAGE, "package."},
                  {SCOPE_HOST, "host."},
                  {SCOPE_CGROUP, "cgroup."}};
    struct instances fresh = {0};

    ARRAY_FOREACH (derived, plan->derived, plan->n_derived)
        ARRAY_FOREACH (at, scopes, ARRAY_SIZE(scopes))
            if (at->scope != SCOPE_CGROUP || (*derived)->is_per_cgroup)
                add(&fresh, xasprintf("%sderived.%s", at->prefix, (*derived)->name),
                    engine_find(engine, at->scope, SERIES_DERIVED, (*derived)->name));
    replace(indoms, INDOM_DERIVED, &fresh, NULL);
}

void indoms_list_jobs(struct indoms *indoms, struct follower *follower, struct instance_file *file)
{
    uint64_t n_changes = follow_report(follower).n_changes;
    time_t now = time(NULL);
    struct instances fresh = {0};

    if (indoms->n_job_changes == n_changes && !is_due(indoms->jobs_listed_at, now))
        return;
    indoms->jobs_listed_at = now;
    indoms->n_job_changes = n_changes;
    indoms->paths.count = indoms->lives.count = 0;
    follow_list(follower, &indoms->paths, &indoms->lives);
    ARRAY_FOREACH (job, indoms->paths.items, indoms->paths.count)
        add(&fresh, text_as_instance(job->path), job);
    replace(indoms, INDOM_CGROUPS, &fresh, file);
    ARRAY_FOREACH (job, indoms->lives.items, indoms->lives.count) {
        AUTO_FREE char *path = text_as_instance(job->path);

        add(&fresh, xasprintf("%s#%" PRIu64, path, job->serial), job);
    }
    replace(indoms, INDOM_LIVES, &fresh, file);
}

void indoms_list_resctrl(struct indoms *indoms, struct resctrl *resctrl)
{
    resctrl_scan(resctrl);
    for (enum resctrl_resource resource = 0; resource < N_RESCTRL_RESOURCES; resource++) {
        const struct resctrl_domains *domains = &resctrl->domains[resource];
        struct instances fresh = {0};

        ARRAY_FOREACH (domain, domains->items, domains->count)
            add(&fresh, text_as_instance(domain->name), domain);
        replace(indoms, INDOM_RESCTRL_PACKAGES + (unsigned) resource, &fresh, NULL);
    }
}

enum indom indoms_identify(const struct indoms *indoms, pmInDom number)
{
    enum indom indom = 0;

    while (indom < N_INDOMS && indoms->table[indom].it_indom != number)
        indom++;
    return indom;
}

void indoms_clear(struct indoms *indoms)
{
    for (enum indom indom = 0; indom < N_INDOMS; indom++)
        replace(indoms, indom, &(struct instances){0}, NULL);
    free_pointer(&indoms->paths.items);
    free_pointer(&indoms->lives.items);
}
