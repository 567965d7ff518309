// SPDX-License-Identifier: GPL-2.0-or-later
/* Keeps the lives in step with the plan, and with the cgroups: by their news, or else by a walk. */
#include "follow/internal.h"

#include <sys/param.h>

/* While a part of the hierarchy cannot be read or watched. */
#define WALK_RETRY SECOND

/* Nothing announces a scheduler that starts to use cgroup v1. */
#define V1_INTERVAL (10 * SECOND)

enum {
    REST_FACTOR = 20,         /* A walk is followed by a rest of so many times its length. */
    MAX_USERS_WAITING = 2048, /* Without BPF, the users' cgroups that are known beyond max=. */
};

static void load_bpf(struct follower *follower, const struct host *host, bool counts)
{
    int r = cgroup_bpf_load(counts, &follower->bpf);

    follower->bpf_counts = r == 0 && counts;
    if (r < 0 && !follower->bpf_refusal)
        follower->bpf_refusal = engine_explain_no_bpf(host->root, r);
}

/* The method changes only while no cgroup is known, since a change would leave a gap. */
enum bpf_lack follow_prepare(struct follower *follower, const struct host *host, bool has_paths)
{
    const struct engine *engine = follower->engine;

    follower->wants_bpf = has_paths && host->cgroup_mount;
    if (follower->wants_bpf && !follower->bpf && follower->known.count == 0 && bpf_is_built &&
        engine->options.may_use_bpf) {
        free_pointer(&follower->bpf_refusal);
        load_bpf(follower, host, true);
        if (!follower->bpf)
            load_bpf(follower, host, false);
    }
    if (!follower->bpf)
        return BPF_LACKS_ALL;
    return follower->bpf_counts ? BPF_LACKS_NOTHING : BPF_LACKS_COUNTS;
}

/* Starts to bring the lives into step with the plan. */
static void apply_plan(struct follower *follower, struct diags *diags)
{
    const struct plan_cgroups *plan = &follower->engine->plan->cgroups;
    const struct scope_state *events = follower->events;
    uint32_t freed;

    engine_set_share_method(follower->engine, follower->bpf_counts ? &bpf_method : &kernel_method);
    if (finder_configure(&follower->finder, plan->mount,
                         plan->mount && (follower->bpf || events->n_groups > 0)
                             ? &plan->globs
                             : &(struct strings){0},
                         !follower->bpf))
        follower->next_walk = follower->walk_began_at = 0;
    else if (follower->finder.error < 0)
        follower->next_walk = follower->no_walk_before;
    freed = slots_assign(follower);
    if (follower->bpf)
        bpf_apply(follower, freed);
    else
        slots_start(follower);
    follower->next_to_review = 0;
    follower->limit_error = 0;
    follower->next_v1_look = 0;
    follower->has_news = follower->has_new_plan = true;
    ARRAY_FOREACH (group, events->groups, events->n_groups)
        if ((*group)->mirror_error < 0 || group_lacks_room(*group, 0))
            series_report((*group)->members[0], diags);
}

struct follower *follower_new(struct engine *engine, merge_fn *merge)
{
    static const struct follower_calls calls = {lives_flush_all, bpf_withdraw, apply_plan};
    struct follower *follower = xcalloc(1, sizeof(*follower));

    *follower = (struct follower){.engine = engine,
                                  .events = &engine->scopes[SCOPE_CGROUP],
                                  .merge = merge,
                                  .next_expiry = NEVER,
                                  .finder = FINDER_OF_NOTHING,
                                  .next_walk = NEVER,
                                  .next_look = NEVER,
                                  .next_v1_look = NEVER,
                                  .next_to_review = NEVER};
    engine->follower = follower;
    engine->follower_calls = &calls;
    return follower;
}

bool follow_pause(struct follower *follower, const struct cpuset *cpus, uint64_t deadline)
{
    if (!cpuset_equal(cpus, &follower->engine->paused)) {
        follower->is_switching = true;
        follower->next_to_pause = 0;
        if (follower->bpf)
            bpf_before_pause(follower, cpus);
    }
    if (!engine_pause(follower->engine, cpus, deadline))
        return false;
    if (follower->is_switching && follower->bpf)
        bpf_after_pause(follower);
    if (follower->is_switching && counts_by_kernel(follower) &&
        !kernel_after_pause(follower, deadline))
        return false;
    follower->is_switching = false;
    return true;
}

/* A cgroup that a walk finds missing has no removal time. */
static void end_unheard(struct follower *follower, struct life *life)
{
    life_end(follower, life, &(struct cgroup_news){.gone_by = clock_now()});
}

/* The life that has not ended and has the news's path or, if it names none, its id; or NULL. */
static struct life *find_known(const struct follower *follower, const struct cgroup_news *news)
{
    struct life *life;

    if (news->path) {
        life = map_get(&follower->by_path, news->path);
        return life && life->state != LIFE_ENDED ? life : NULL;
    }
    life = lives_search(&follower->known, news->id);
    return life && life->share.id == news->id ? life : NULL;
}

static bool has_gone(const struct follower *follower, const struct life *life)
{
    AUTO_CLOSE int directory = life_open_directory(follower, life);

    return directory == -ESTALE;
}

/* A walk may meet any number of rootless containers, and none of those ever waits for room. */
static bool lacks_spare_room(const struct follower *follower, const struct cgroup_news *news)
{
    return follower->known.count >= follower->engine->plan->cgroups.max &&
           plan_is_rootless(news->path);
}

/* One that is made during a walk may be both heard of and met, and must not count twice. */
static void count_unfitting(struct follower *follower, const struct cgroup_news *news)
{
    if (news->kind == CGROUP_MADE && follower->n_unfitting > 0 &&
        (follower->walk_began_at > 0 || news->id <= follower->last_unfitting))
        return;
    follower->n_unfitting++;
    follower->last_unfitting = MAX(follower->last_unfitting, news->id);
}

static void take_arrival(struct follower *follower, const struct cgroup_news *news)
{
    struct life *known = find_known(follower, news);
    struct life *added;

    /* Each mkdir makes one life, even if the cgroup that was met early has gone by now. */
    if (known && known->awaits_news && news->kind == CGROUP_MADE) {
        known->awaits_news = false;
        return;
    }
    if (known && known->share.id == news->id)
        return;
    if (news->kind == CGROUP_FOUND && follower->bpf &&
        (lacks_spare_room(follower, news) || bpf_add_found(follower, news) < 0))
        return;
    if (known && has_gone(follower, known))
        end_unheard(follower, known);
    if (news->is_users && !follower->bpf &&
        follower->known.n_users >= follower->engine->plan->cgroups.max + MAX_USERS_WAITING) {
        count_unfitting(follower, news);
        return;
    }
    added = life_add(follower, news);

    /* Between two walks, another cgroup of this path may come and go unseen. */
    if (finder_misses(&follower->finder, added->path))
        life_mark(added, 1U << JOB_LOST);

    /* The cgroup went before its id could be read, or a walk has already found the next one. */
    if (news->id == 0 || added->is_earlier) {
        uint64_t now = clock_now();

        life_end(follower, added, &(struct cgroup_news){.date = clock_date(now), .gone_by = now});
    }
}

static void take_removal(struct follower *follower, const struct cgroup_news *news)
{
    struct life *life = find_known(follower, news);

    /* Inotify names only a path. If our cgroup is still there, another came and went before it. */
    if (life && news->id == 0 && !has_gone(follower, life)) {
        life->awaits_news = true;
        life = life_add(follower, news);
    }
    if (life)
        life_end(follower, life, news);
}

static void take_news(struct follower *follower, struct cgroup_news news)
{
    if (news.kind == CGROUP_MADE || news.kind == CGROUP_FOUND)
        take_arrival(follower, &news);
    if (news.kind == CGROUP_REMOVED)
        take_removal(follower, &news);
    if (news.kind == CGROUP_NEWS_LOST) {
        follower->has_lost_news = follower->report.may_have_missed = true;
        follower->next_walk = MIN(follower->next_walk, follower->no_walk_before);
    }
    free_pointer(&news.path);
}

/* A user may make more pods or services than a walk can list, and so hide only rootless containers.
 */
static void excuse_users_managers(struct follower *follower)
{
    struct cgroup_finder *finder = &follower->finder;

    if (follower->bpf && finder->error == -E2BIG &&
        text_after(finder->error_path, "/user.slice/")) {
        finder->error = 0;
        free_pointer(&finder->error_path);
    }
}

/* A walk looks where nothing was watching, and misses a cgroup that goes before it gets there. */
static void take_finding(struct follower *follower, struct cgroup_news news)
{
    take_news(follower, news);
    excuse_users_managers(follower);
    if (follower->finder.listing.is_in_time)
        return;
    follower->searched_at = clock_now();
    follower->whole_since = MAX(follower->whole_since, clock_date(follower->searched_at));
}

static void start_walk(struct follower *follower)
{
    bool has_lost_news = follower->has_lost_news;

    follower->has_lost_news = false;
    follower->next_walk = NEVER;
    follower->walk_began_at = clock_now();
    follower->next_to_review = 0;
    follower->n_unfitting = 0;
    take_finding(follower, finder_start_walk(&follower->finder, has_lost_news));
}

static void finish_walk(struct follower *follower)
{
    uint64_t now = clock_now();

    follower->no_walk_before = now + REST_FACTOR * (now - follower->walk_began_at);
    follower->next_walk = MAX(follower->next_walk, follower->no_walk_before);
    follower->walk_began_at = 0;
}

/* After a new plan or lost news, each known cgroup gets a look. */
static void review_next(struct follower *follower)
{
    struct life *life = lives_search(&follower->known, follower->next_to_review);

    follower->next_to_review = life ? life->share.id + 1 : NEVER;
    if (!life)
        return;
    if (!finder_matches(&follower->finder, life->path))
        life_drop(follower, life);
    else if (!follower->bpf && has_gone(follower, life))
        end_unheard(follower, life);
    else if (life->state == LIFE_FOLLOWED && life->last_plan != follower->engine->n_plans)
        life_reopen(follower, life);
}

/* Does a little of each kind of work, so that a flood of one cannot starve the others. */
static void step(struct follower *follower)
{
    struct cgroup_news news;

    if (follower->has_news)
        follower->has_news =
            follower->bpf ? bpf_hear(follower, &news) : finder_hear(&follower->finder, &news);
    if (follower->has_news)
        take_news(follower, news);
    if (follower->next_to_review != NEVER)
        review_next(follower);
    if (finder_is_walking(&follower->finder))
        take_finding(follower, finder_walk(&follower->finder));
    else if (follower->walk_began_at > 0)
        finish_walk(follower);

    /* A walk meets cgroups in any order, and the oldest should come first. */
    follower->may_be_unbalanced = follower->walk_began_at > 0 || lives_balance(follower);
}

static bool has_steps(const struct follower *follower)
{
    return follower->has_news || follower->next_to_review != NEVER || follower->may_be_unbalanced ||
           finder_is_walking(&follower->finder);
}

bool follow_is_busy(const struct follower *follower)
{
    return has_steps(follower) || follower->next_look != NEVER;
}

uint64_t follow_deadline(const struct follower *follower)
{
    return has_steps(follower)
               ? 0
               : MIN(MIN(follower->next_walk, follower->next_look), follower->next_v1_look);
}

static void note_omissions(struct follower *follower)
{
    /* BPF hears of a new cgroup wherever it is, so only inotify must look again after an error. */
    bool must_retry = follower->n_unfitting > 0 || follower->finder.error == -E2BIG ||
                      (follower->finder.error < 0 && !follower->bpf);

    follower->report.n_omitted =
        (unsigned) (follower->known.count - follower->followed.count) + follower->n_unfitting;
    if (must_retry && follower->next_walk == NEVER)
        follower->next_walk = MAX(clock_now() + WALK_RETRY, follower->no_walk_before);
}

static void look_for_v1(struct follower *follower)
{
    const struct plan *plan = follower->engine->plan;

    if (follower->why_v1)
        follower->whole_since = clock_date(clock_now());
    free_pointer(&follower->why_v1);
    follower->why_v1 = plan_explain_v1(plan);
    follower->next_v1_look = plan_may_meet_v1(plan) ? clock_now() + V1_INTERVAL : NEVER;
}

void follow_work(struct follower *follower, uint64_t deadline)
{
    if (!engine_is_settled(follower->engine))
        return;
    if (clock_now() >= follower->next_v1_look)
        look_for_v1(follower);
    if (follower->walk_began_at == 0 && clock_now() >= follower->next_walk)
        start_walk(follower);
    do
        step(follower);
    while (has_steps(follower) && clock_now() < deadline);
    visits_look(follower);
    if (!follower->may_be_unbalanced)
        note_omissions(follower);
    if (follower->has_new_plan && !follow_is_busy(follower)) {
        follower->has_new_plan = false;
        follow_read(follower, 0);
        formulas_start(follower->engine, 1U << SCOPE_CGROUP);
    }

    /* The programs stay while any cgroup is known, since no plan could load them again then. */
    if (follower->bpf && follower->known.count + follower->finder.globs.count == 0) {
        cgroup_bpf_free(take_pointer(&follower->bpf));
        follower->bpf_counts = false;
    }
}

/* Whether a cgroup that matches may exist now, or may have ended, without being shown. */
static bool may_lack_cgroups(const struct follower *follower)
{
    bool is_behind =
        !engine_is_settled(follower->engine) || has_steps(follower) || follower->next_walk != NEVER;
    bool is_blind =
        follower->finder.globs.count == 0 || follower->finder.error < 0 || follower->why_v1;

    return is_behind || is_blind || follower->report.n_omitted > 0;
}

bool follow_watched_since(const struct follower *follower, double *ret)
{
    const struct plan *plan = follower->engine->plan;
    double now = clock_date(clock_now());

    if (may_lack_cgroups(follower))
        *ret = now;
    else
        *ret = MAX(follower->whole_since, now - (double) plan->cgroups.keep / (double) SECOND);

    /* A file that was refused may have asked for cgroups. */
    return plan->cgroups.globs.count > 0 || plan->is_refused;
}

int follow_fd(const struct follower *follower)
{
    return follower->bpf ? cgroup_bpf_notice_fd(follower->bpf) : follower->finder.watch.fd;
}

void follow_notice_news(struct follower *follower)
{
    follower->has_news = true;
}
