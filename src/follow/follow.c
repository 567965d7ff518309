// SPDX-License-Identifier: GPL-2.0-or-later
/* Joins a follower to its engine, and chooses the way of counting for each plan. */
#include "follow/internal.h"

#include <stdlib.h>

static void flush_followed(struct follower *follower)
{
    if (follower->followed.count > 0)
        lives_flush(follower);
}

/*
 * The method changes only while no cgroup is known, since a change would leave a gap. If read.bpf.c
 * did not load, the cgroups' programs are not tried: an old kernel would log a warning about them.
 */
static void choose_method(struct follower *follower)
{
    if (!follower->bpf && follower->events->n_groups > 0 && follower->known.count == 0 &&
        follower->engine->batch)
        follower->bpf_error = cgroup_bpf_load(&follower->bpf);
    follower->method = follower->bpf ? &with_bpf : &without_bpf;
    engine_set_share_method(follower->engine, &follower->method->counter);
}

/* Starts to bring the lives into step with the plan. */
static void apply_plan(struct follower *follower, struct diags *diags)
{
    const struct plan_cgroups *plan = &follower->engine->plan->cgroups;
    const struct scope_state *events = follower->events;

    choose_method(follower);
    if (finder_configure(&follower->finder, plan->mount,
                         events->n_groups > 0 ? &plan->globs : &(struct strings){0},
                         !follower->bpf))
        follower->next_walk = follower->walk_began_at = 0;
    else if (follower->finder.error < 0)
        follower->next_walk = follower->no_walk_before;
    follower->method->apply(follower, slots_assign(follower));
    follower->next_to_review = 0;
    follower->limit_error = 0;
    follower->has_news = follower->has_new_plan = true;
    ARRAY_FOREACH (group, events->groups, events->n_groups)
        if ((*group)->mirror_error < 0)
            series_report((*group)->members[0], diags);
}

struct follower *follower_new(struct engine *engine, merge_fn *merge)
{
    static const struct follower_calls calls = {flush_followed, bpf_withdraw, apply_plan};
    struct follower *follower = xcalloc(1, sizeof(*follower));

    *follower = (struct follower){.engine = engine,
                                  .events = &engine->scopes[SCOPE_CGROUP],
                                  .merge = merge,
                                  .method = &without_bpf,
                                  .next_expiry = NEVER,
                                  .finder = FINDER_OF_NOTHING,
                                  .next_walk = NEVER,
                                  .next_to_review = NEVER};
    engine->follower = follower;
    engine->follower_calls = &calls;
    return follower;
}

void follower_free(struct follower *follower)
{
    lives_clear(follower);
    finder_clear(&follower->finder);
    ARRAY_FOREACH (slot, follower->slots + 0, CGROUP_BPF_SLOTS)
        cpuset_clear(&slot->cpus);
    cgroup_bpf_free(follower->bpf);
    free(follower);
}

bool follow_pause(struct follower *follower, const struct cpuset *cpus, uint64_t deadline)
{
    if (!cpuset_equal(cpus, &follower->engine->paused)) {
        follower->is_switching = true;
        follower->method->before_pause(follower, cpus);
    }
    if (!engine_pause(follower->engine, cpus, deadline))
        return false;
    if (follower->is_switching && follower->method->after_pause(follower, deadline))
        follower->is_switching = false;
    return !follower->is_switching;
}
