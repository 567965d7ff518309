// SPDX-License-Identifier: GPL-2.0-or-later
/* A life waits for room under max=, is followed, ends, and is at last forgotten. */
#include "follow/internal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* How many ended lives to remember, unless max= is higher. */
enum {
    MAX_ENDED = 1024
};

static size_t place_of(const struct life_list *list, uint64_t id)
{
    size_t low = 0;

    for (size_t high = list->count; low < high;) {
        size_t middle = (low + high) / 2;

        if (list->items[middle]->share.id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct life *lives_search(const struct life_list *list, uint64_t id)
{
    size_t place = place_of(list, id);

    return place < list->count ? list->items[place] : NULL;
}

static void put_in(struct life_list *list, struct life *life)
{
    size_t place = life->state == LIFE_ENDED ? list->count : place_of(list, life->share.id);

    (void) ARRAY_APPEND(list->items, list->count);
    memmove(&list->items[place + 1], &list->items[place],
            (list->count - 1 - place) * sizeof(*list->items));
    list->items[place] = life;
    if (life->is_users)
        list->n_users++;
}

static void take_out(struct life_list *list, struct life *life)
{
    size_t place = life->state == LIFE_ENDED ? 0 : place_of(list, life->share.id);

    while (list->items[place] != life)
        place++;
    memmove(&list->items[place], &list->items[place + 1],
            (--list->count - place) * sizeof(*list->items));
    if (life->is_users)
        list->n_users--;
}

/* Puts the life in the lists of its state, or takes it out of them. */
static void update_lists(struct follower *follower, struct life *life,
                         void (*update)(struct life_list *, struct life *))
{
    update(life->state == LIFE_ENDED ? &follower->ended : &follower->known, life);
    if (life->state == LIFE_FOLLOWED)
        update(&follower->followed, life);
    if (life->state == LIFE_WAITING)
        update(&follower->waiting[life->is_users], life);
    else
        follower->report.n_changes++;
}

static void set_state(struct follower *follower, struct life *life, enum life_state state)
{
    update_lists(follower, life, take_out);
    life->state = state;
    update_lists(follower, life, put_in);
}

/*
 * BPF follows rootless containers with nothing configured, so they must not harm other jobs. They
 * get only the room that is left, and one that is missing casts doubt on no other path.
 */
static bool is_spare(const struct follower *follower, const struct life *life)
{
    return follower->bpf && plan_is_rootless(life->path);
}

static void stop_showing(struct follower *follower, struct life *life)
{
    if (life->shown_until > 0 && !is_spare(follower, life))
        follower->whole_since = MAX(follower->whole_since, clock_date(life->share.gone_by));
    life->shown_until = 0;
}

void fact_set_text(struct fact *fact, char *text)
{
    free(fact->text);
    fact->text = text;
    fact->is_known = text != NULL;
}

/* A path is forgotten with its latest life. */
static void forget(struct follower *follower, struct life *life)
{
    stop_showing(follower, life);
    update_lists(follower, life, take_out);
    if (!life->is_earlier)
        map_remove(&follower->by_path, life->path);
    if (life->earlier)
        engine_remove_share(follower->engine, &life->earlier->share);
    engine_remove_share(follower->engine, &life->share);
    for (struct fact *fact = &life->facts.first_child; fact < (struct fact *) (&life->facts + 1);
         fact++)
        free(fact->text);
    free(life->earlier);
    free(life->path);
    free(life);
}

/* A waiting life's totals would stand still as if it were idle, so it is not shown. */
static void unfollow(struct follower *follower, struct life *life, int limit_error)
{
    life_close(follower, life);
    set_state(follower, life, LIFE_WAITING);
    follower->limit_error = limit_error;
}

void life_reopen(struct follower *follower, struct life *life)
{
    int r = life_open(follower, life);

    if (r < 0)
        unfollow(follower, life, r);
}

static void follow(struct follower *follower, struct life *life)
{
    set_state(follower, life, LIFE_FOLLOWED);
    life_reopen(follower, life);
}

static bool has_room(const struct follower *follower)
{
    return follower->followed.count < follower->engine->plan->cgroups.max &&
           follower->limit_error == 0;
}

/* Adds an ended life to the sum that its path's latest life holds. */
static void add_to_earlier(struct follower *follower, struct life *latest, const struct life *life)
{
    if (latest->earlier) {
        follower->merge(&latest->earlier->facts, &life->facts);
    } else {
        latest->earlier = xcalloc(1, sizeof(*latest->earlier));
        *latest->earlier = (struct life){.share.instance = -1, .facts = life->facts};
        engine_add_share(follower->engine, &latest->earlier->share);
    }
    engine_merge_share(follower->engine, &latest->earlier->share, &life->share);
    latest->share.n_breaks++;
    follower->report.n_changes++;
}

static struct life *life_new(struct follower *follower, const struct cgroup_news *news)
{
    struct life *life = xcalloc(1, sizeof(*life));

    *life = (struct life){.share = {.instance = -1, .id = news->id},
                          .path = xstrdup(news->path),
                          .serial = ++follower->n_lives,
                          .is_users = news->is_users,
                          .seeks_child = true};
    life->facts = (struct facts){
        .id = {news->id != 0, .number = news->id},
        .lives = {true, .number = 1},
        .gaps.is_known = true,
        .cputime.is_known = true,
        .missed.is_known = true,
        .started = {news->kind == CGROUP_MADE && news->date > 0, .real = news->date},
        .lacks.is_known = true,
    };
    return life;
}

/* Whether its path may have had another life since this one ended, of which no news came. */
static bool may_hide_successor(const struct follower *follower, const struct life *ended)
{
    return follower->has_lost_news || finder_is_walking(&follower->finder) ||
           !ended->facts.ended.is_known || ended->share.gone_by < follower->searched_at ||
           is_spare(follower, ended);
}

static void make_latest(struct follower *follower, struct life *latest, struct life *previous)
{
    if (previous) {
        previous->is_earlier = true;
        latest->earlier = take_pointer(&previous->earlier);
        add_to_earlier(follower, latest, previous);
        if (may_hide_successor(follower, previous))
            life_mark(latest->earlier, 1U << JOB_LOST);
        map_remove(&follower->by_path, previous->path);
    }
    map_add(&follower->by_path, latest->path, latest);
}

void life_seek_child(const struct follower *follower, struct life *life)
{
    char name[CGROUP_CHILD_BYTES];
    int r;

    if (!life->seeks_child)
        return;
    r = cgroup_read_first_child(follower->finder.mount, life->path, life->share.id, name,
                                sizeof(name));
    life->seeks_child = r == -ENOENT;
    fact_set_text(&life->facts.first_child, r == 0 ? text_as_instance(name) : NULL);
}

struct life *life_add(struct follower *follower, const struct cgroup_news *news)
{
    struct life *previous = map_get(&follower->by_path, news->path);
    struct life *life = previous;

    if (previous && previous->share.id == news->id && previous->share.gone_by == 0) {
        /* The cgroup was dropped by one plan, and matches again. */
        life->seeks_child =
            !life->facts.first_child.is_known || life->facts.first_child.text[0] == '\0';
        set_state(follower, life, LIFE_WAITING);
    } else {
        life = life_new(follower, news);

        /* The owner of a cgroup that went unseen is taken to be that of its path's other lives. */
        if (previous && news->id == 0)
            life->is_users = previous->is_users;
        life->is_earlier = previous && previous->state != LIFE_ENDED;
        if (!life->is_earlier)
            make_latest(follower, life, previous);
        update_lists(follower, life, put_in);
    }
    life->joined_at = news->kind == CGROUP_MADE ? 0 : clock_now();
    if (news->kind == CGROUP_FOUND && follower->bpf)
        account_join(follower, life);
    if (news->kind == CGROUP_FOUND || !follower->bpf)
        life_seek_child(follower, life);
    if (news->kind == CGROUP_MADE && !life->is_earlier && has_room(follower))
        follow(follower, life);
    return life;
}

/* What users have made goes first, so that their churn cannot push out a job's last totals. */
static void forget_one(struct follower *follower)
{
    struct life **oldest = follower->ended.items;
    uint64_t now = clock_now();

    if ((*oldest)->shown_until > now && follower->ended.n_users > 0)
        while (!(*oldest)->is_users)
            oldest++;
    if ((*oldest)->shown_until > now)
        follower->report.n_dropped++;
    forget(follower, *oldest);
}

static void retire(struct follower *follower, struct life *life, uint64_t shown_until)
{
    if (follower->bpf)
        cgroup_bpf_remove(follower->bpf, life->share.id);
    free_pointer(&life->copy);
    lists_forget_neighbours(life);
    if (life->state == LIFE_FOLLOWED)
        follower->limit_error = 0;
    if (life->share.instance < 0 && !life->earlier) {
        forget(follower, life);
        return;
    }
    life->shown_until = shown_until;
    follower->next_expiry = MIN(follower->next_expiry, shown_until);
    set_state(follower, life, LIFE_ENDED);
    while (follower->ended.count > MAX(MAX_ENDED, follower->engine->plan->cgroups.max))
        forget_one(follower);
}

/* A life that has waited all its time is shown too: whole with BPF, and otherwise as late. */
void life_end(struct follower *follower, struct life *life, const struct cgroup_news *news)
{
    life->share.gone_by = news->gone_by;
    life->facts.ended = (struct fact){news->date > 0, .real = news->date};
    if (life->last_plan != follower->engine->n_plans)
        life_open(follower, life);
    life_close(follower, life);
    if (life->is_earlier)
        add_to_earlier(follower, map_get(&follower->by_path, life->path), life);
    retire(follower, life, clock_now() + follower->engine->plan->cgroups.keep);
}

void life_drop(struct follower *follower, struct life *life)
{
    if (life->state == LIFE_FOLLOWED)
        life_close(follower, life);

    /* The path may match again when this cgroup has gone, and nothing would tell then. */
    life_mark(life, 1U << JOB_LATE);
    retire(follower, life, 0);
}

/* The newest that a user made, or else the newest of all. */
static struct life *first_to_unfollow(const struct life_list *followed)
{
    size_t place = followed->count - 1;

    while (followed->n_users > 0 && !followed->items[place]->is_users)
        place--;
    return followed->items[place];
}

/* The oldest come first, but root's before any that a user has made. */
bool lives_balance(struct follower *follower)
{
    struct life *roots = lives_search(&follower->waiting[false], 0);
    struct life *next = roots ? roots : lives_search(&follower->waiting[true], 0);

    if (next && has_room(follower))
        follow(follower, next);
    else if (follower->followed.count > follower->engine->plan->cgroups.max ||
             (roots && follower->followed.n_users > 0))
        unfollow(follower, first_to_unfollow(&follower->followed), 0);
    else if (next && is_spare(follower, next))
        life_drop(follower, next);
    else
        return false;
    return true;
}

/* Expiring on demand needs no timer. */
struct follow_report follow_report(struct follower *follower)
{
    uint64_t now = clock_now();

    if (now >= follower->next_expiry) {
        follower->next_expiry = NEVER;
        follower->report.n_changes++;
        ARRAY_FOREACH (life, follower->ended.items, follower->ended.count) {
            if ((*life)->shown_until > now)
                follower->next_expiry = MIN(follower->next_expiry, (*life)->shown_until);
            else
                stop_showing(follower, *life);
        }
    }
    follower->report.n_followed = (unsigned) follower->followed.count;
    return follower->report;
}

static void list_life(const struct life *life, struct jobs *paths, struct jobs *lives)
{
    struct job job = {life->path, life->serial, &life->facts, life->share.instance,
                      .is_followed = life->state == LIFE_FOLLOWED};

    if (life->is_earlier || life->earlier)
        *ARRAY_APPEND(lives->items, lives->count) = job;
    if (life->earlier) {
        job.earlier = &life->earlier->facts;
        job.earlier_instance = life->earlier->share.instance;
    }
    if (!life->is_earlier)
        *ARRAY_APPEND(paths->items, paths->count) = job;
}

void follow_list(const struct follower *follower, struct jobs *paths, struct jobs *lives)
{
    ARRAY_FOREACH (life, follower->ended.items, follower->ended.count)
        if ((*life)->shown_until > 0)
            list_life(*life, paths, lives);
    ARRAY_FOREACH (life, follower->followed.items, follower->followed.count)
        list_life(*life, paths, lives);
}
