// SPDX-License-Identifier: GPL-2.0-or-later
/* Cgroups that come and go. */
#include "cgroup/set.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "host/cgroups.h"

/* While the hierarchy cannot be read, or inotify refuses to watch it. */
#define SCAN_RETRY SECOND

static int compare_cgroups(const void *a, const void *b)
{
    return COMPARE((*(struct cgroup *const *) a)->id, (*(struct cgroup *const *) b)->id);
}

static int compare_with_found(const void *cgroup, const void *found)
{
    return COMPARE(((const struct cgroup *) cgroup)->id, ((const struct found_cgroup *) found)->id);
}

static struct cgroup *take_out(struct cgroups *cgroups, size_t index)
{
    struct cgroup *taken = cgroups->items[index];

    memmove(&cgroups->items[index], &cgroups->items[index + 1],
            (--cgroups->count - index) * sizeof(*cgroups->items));
    return taken;
}

/* One that lives on is not shown, since its totals would stand still as if it were idle. */
static void end(struct cgroup_set *set, size_t index)
{
    const struct plan_cgroups *plan = &set->machine->plan->cgroups;
    struct cgroup *cgroup = take_out(&set->followed, index);
    AUTO_CLOSE int directory =
        plan->mount ? cgroup_open(plan->mount, cgroup->path, cgroup->id) : -ENOENT;
    uint64_t now = clock_now();

    ARRAY_FOREACH (event, set->events, set->n_events) {
        cgroup_set_collect(set, cgroup, *event, true);
        cgroup_close(cgroup, *event, set->share);
    }
    if (set->share)
        share_unfollow(set->share, cgroup->id);
    set->n_changes++;
    if (!cgroup->was_counted) {
        cgroup_free(cgroup);
        return;
    }

    cgroup->shown_until = directory == -ESTALE ? now + plan->keep : 0;
    set->next_expiry = MIN(set->next_expiry, cgroup->shown_until);
    *ARRAY_APPEND(set->ended.items, set->ended.count) = cgroup;
    while (set->ended.count > MAX(CGROUPS_REMEMBERED, plan->most)) {
        set->n_dropped += set->ended.items[0]->shown_until > now;
        cgroup_free(take_out(&set->ended, 0));
    }
}

/* Returns false if the deadline came first. */
static bool end_the_missing(struct cgroup_set *set, const struct found_cgroups *found,
                            uint64_t deadline)
{
    bool is_flushed = false;

    for (size_t i = set->followed.count; i-- > 0;) {
        if (i < set->machine->plan->cgroups.most &&
            (found->read_error < 0 ||
             array_search(set->followed.items[i], found->items, found->count, sizeof(*found->items),
                          compare_with_found)))
            continue;
        if (is_flushed && clock_now() >= deadline)
            return false;
        if (!is_flushed)
            cgroup_set_flush(set);
        is_flushed = true;
        end(set, i);
        set->shortage = 0;
    }
    return true;
}

static struct cgroup *recall(struct cgroup_set *set, const char *path)
{
    struct cgroup *added;

    for (size_t i = 0; i < set->ended.count; i++)
        if (strcmp(set->ended.items[i]->path, path) == 0)
            return take_out(&set->ended, i);
    added = xcalloc(1, sizeof(*added));
    added->path = xstrdup(path);
    cgroup_grow(added, set->n_events, set->n_sums);
    return added;
}

static void admit_the_new(struct cgroup_set *set, const struct found_cgroups *found)
{
    size_t n_before = set->followed.count;

    set->n_omitted = 0;
    ARRAY_FOREACH (match, found->items, found->count) {
        struct cgroup *cgroup = &(struct cgroup){.id = match->id};

        if (array_search(&cgroup, set->followed.items, n_before, sizeof(cgroup), compare_cgroups))
            continue;
        if (set->followed.count >= set->machine->plan->cgroups.most || set->shortage < 0) {
            set->n_omitted++;
            continue;
        }
        cgroup = recall(set, match->path);
        cgroup->id = match->id;
        cgroup->is_on = !set->machine->is_paused;
        cgroup->is_stale = set->has_stale = true;
        *ARRAY_APPEND(set->followed.items, set->followed.count) = cgroup;
        set->n_changes++;
    }
    array_sort(set->followed.items, set->followed.count, sizeof(void *), compare_cgroups);
}

static void scan(struct cgroup_set *set, uint64_t deadline)
{
    const struct plan_cgroups *plan = &set->machine->plan->cgroups;
    bool is_used = cgroup_set_is_used(set);
    AUTO(found_cgroups_clear)
    struct found_cgroups found =
        cgroups_find(plan->mount, is_used ? &plan->globs : &(struct strings){0}, &set->watch);

    if (!end_the_missing(set, &found, deadline))
        return;

    /* With a part unread, a path that was made again could be followed twice. */
    if (found.read_error == 0)
        admit_the_new(set, &found);
    set->scan_error = found.read_error < 0 ? found.read_error : found.watch_error;
    set->next_scan = set->scan_error < 0 ? clock_now() + SCAN_RETRY : NEVER;
    if (!is_used)
        share_free(take_pointer(&set->share));
}

static bool is_shortage(int error)
{
    return error == -EMFILE || error == -ENFILE || error == -E2BIG;
}

/* Returns a shortage, which costs the whole cgroup. Any other fault stays with its counter. */
static int tap_all(struct cgroup_set *set, struct cgroup *cgroup)
{
    const char *mount = set->machine->plan->cgroups.mount;
    AUTO_CLOSE int directory = cgroup_open(mount, cgroup->path, cgroup->id);
    int r = directory >= 0 && set->share ? share_follow(set->share, cgroup->id) : 0;

    /* It has gone already, and the next scan takes its last counts. */
    if (directory == -ESTALE)
        return 0;

    /* A group's members need their leader open. */
    for (int pass = 0; pass < 2; pass++) {
        ARRAY_FOREACH (event, set->events, set->n_events) {
            int error;

            if (((*event)->leader != NULL) != pass)
                continue;
            error = cgroup_tap(cgroup, *event, set->share, r < 0 ? r : directory);
            if (is_shortage(error))
                return error;
        }
    }
    return 0;
}

/* Returns false if the deadline came first. */
static bool tap_the_stale(struct cgroup_set *set, uint64_t deadline)
{
    for (size_t i = 0; i < set->followed.count;) {
        struct cgroup *cgroup = set->followed.items[i];
        int r = cgroup->was_counted ? 0 : set->shortage;

        if (!cgroup->is_stale) {
            i++;
            continue;
        }
        cgroup->is_stale = false;
        if (r == 0)
            r = tap_all(set, cgroup);
        if (r < 0) {
            end(set, i);
            set->shortage = r;
            set->n_omitted++;
        }
        if (clock_now() >= deadline)
            return false;
    }
    return true;
}

void cgroup_set_notice(struct cgroup_set *set)
{
    watch_drain(&set->watch);
    set->next_scan = 0;
}

uint64_t cgroup_set_deadline(const struct cgroup_set *set)
{
    return set->has_stale ? 0 : set->next_scan;
}

void cgroup_set_follow(struct cgroup_set *set, uint64_t deadline)
{
    if (clock_now() >= set->next_scan)
        scan(set, deadline);
    if (set->has_stale && set->next_scan != 0)
        set->has_stale = !tap_the_stale(set, deadline);
}

void cgroup_set_expire(struct cgroup_set *set)
{
    uint64_t now = clock_now();

    if (now < set->next_expiry)
        return;
    set->next_expiry = NEVER;
    ARRAY_FOREACH (cgroup, set->ended.items, set->ended.count) {
        if ((*cgroup)->shown_until > now)
            set->next_expiry = MIN(set->next_expiry, (*cgroup)->shown_until);
        else
            (*cgroup)->shown_until = 0;
    }
    set->n_changes++;
}
