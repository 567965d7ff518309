// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/indoms.h"

#include <inttypes.h>
#include <search.h>

#include "base/keyed.h"

enum {
    MAX_JOB_NAME = 4096
};

void instances_add(struct instances *list, char *name, void *item)
{
    struct instance *added = ARRAY_APPEND(list->items, list->count);

    *added = (struct instance){.number = -1, .item = item};
    added->name = name;
}

static bool claim(void **taken, struct instance *instance)
{
    struct instance **holder = tsearch(instance, taken, keyed_compare);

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

void indoms_replace(struct indoms *indoms, enum indom which, struct instances fresh,
                    struct instance_file *file)
{
    struct instances *held = &indoms->held[which];
    pmdaIndom *indom = &indoms->table[which];

    number(held, &fresh, file);
    ARRAY_FOREACH (instance, held->items, held->count)
        free(instance->name);
    free(held->items);
    *held = fresh;

    free(indom->it_set);
    indom->it_set = held->count > 0 ? xcalloc(held->count, sizeof(*indom->it_set)) : NULL;
    indom->it_numinst = (int) held->count;
    for (size_t i = 0; i < held->count; i++)
        indom->it_set[i] = (pmdaInstid){held->items[i].number, held->items[i].name};
    array_sort(held->items, held->count, sizeof(*held->items), keyed_compare);
}

const struct instance *indoms_find(const struct indoms *indoms, enum indom indom, int number)
{
    const struct instances *held = &indoms->held[indom];

    return keyed_find(held->items, held->count, sizeof(*held->items), number);
}

static pmInDomProfile profile_of(const pmProfile *profile, pmInDom indom)
{
    if (!profile)
        return (pmInDomProfile){indom, PM_PROFILE_INCLUDE};
    ARRAY_FOREACH (domain, profile->profile, profile->profile_len)
        if (domain->indom == indom)
            return *domain;
    return (pmInDomProfile){indom, profile->state};
}

/* libpcp_pmda would search the whole profile for each instance, and both can be long. */
struct instances indoms_select(const struct indoms *indoms, enum indom indom,
                               const pmProfile *profile)
{
    const pmdaIndom *listed = &indoms->table[indom];
    AUTO_FREE int *exceptions = NULL;
    struct instances selected = {0};
    pmInDomProfile rule;
    size_t n_exceptions;

    if (indom == INDOM_NONE) {
        ARRAY_APPEND(selected.items, selected.count)->number = (int) PM_IN_NULL;
        return selected;
    }
    rule = profile_of(profile, listed->it_indom);
    n_exceptions = (size_t) rule.instances_len;
    exceptions = array_copy(rule.instances, n_exceptions, sizeof(int));
    array_sort(exceptions, n_exceptions, sizeof(int), keyed_compare);
    ARRAY_FOREACH (id, listed->it_set, listed->it_numinst) {
        bool is_exception = keyed_find(exceptions, n_exceptions, sizeof(int), id->i_inst);

        if (is_exception != (rule.state == PM_PROFILE_INCLUDE))
            *ARRAY_APPEND(selected.items, selected.count) = *indoms_find(indoms, indom, id->i_inst);
    }
    return selected;
}

/*
 * A user can give a cgroup a name that takes 16 KB once escaped. A part that would take the
 * instance's name past the limit becomes its hash, so a parent's name still starts its child's.
 */
static char *name_job(const char *path)
{
    char *escaped = text_as_instance(path);
    char *name = NULL;

    if (strlen(escaped) <= MAX_JOB_NAME)
        return escaped;
    for (char *rest = escaped + 1, *part; (part = strsep(&rest, "/"));) {
        if ((name ? strlen(name) : 0) + 1 + strlen(part) <= MAX_JOB_NAME)
            text_append(&name, "", "/%s", part);
        else
            text_append(&name, "", "/...%08" PRIx32, text_hash(part));
    }
    free(escaped);
    return name;
}

void indoms_list_jobs(struct indoms *indoms, struct follower *follower, struct instance_file *file)
{
    uint64_t n_changes = follow_report(follower).n_changes;
    time_t now = time(NULL);
    struct instances paths = {0}, lives = {0};

    if (indoms->n_job_changes == n_changes && !is_due(indoms->jobs_listed_at, now))
        return;
    indoms->jobs_listed_at = now;
    indoms->n_job_changes = n_changes;
    indoms->paths.count = indoms->lives.count = 0;
    follow_list(follower, &indoms->paths, &indoms->lives);
    ARRAY_FOREACH (job, indoms->paths.items, indoms->paths.count)
        instances_add(&paths, name_job(job->path), job);
    indoms_replace(indoms, INDOM_CGROUPS, paths, file);
    ARRAY_FOREACH (job, indoms->lives.items, indoms->lives.count) {
        AUTO_FREE char *path = name_job(job->path);

        instances_add(&lives, xasprintf("%s#%" PRIu64, path, job->serial), job);
    }
    indoms_replace(indoms, INDOM_LIVES, lives, file);
}

void indoms_list_resctrl(struct indoms *indoms, struct resctrl *resctrl)
{
    resctrl_scan(resctrl);
    for (enum resctrl_resource resource = 0; resource < N_RESCTRL_RESOURCES; resource++) {
        const struct resctrl_domains *domains = &resctrl->domains[resource];
        struct instances fresh = {0};

        ARRAY_FOREACH (domain, domains->items, domains->count)
            instances_add(&fresh, text_as_instance(domain->name), domain);
        indoms_replace(indoms, INDOM_RESCTRL_PACKAGES + (unsigned) resource, fresh, NULL);
    }
}

enum indom indoms_identify(const struct indoms *indoms, pmInDom number)
{
    enum indom indom = 0;

    while (indom < N_INDOMS && indoms->table[indom].it_indom != number)
        indom++;
    return indom;
}
