// SPDX-License-Identifier: GPL-2.0-or-later
#include "jobs/attempt.h"

#include "config/presets.h"
#include "jobs/account.h"
#include "jobs/traits.h"

/* A step seems this far outside its job at most, since nodes' clocks differ. */
#define CLOCK_SKEW 5.0

/* Steps with no batch script around them are one attempt, unless they are this far apart. */
#define LONGEST_PAUSE 86400.0

/* The next step of an attempt is expected within this time. */
#define USUAL_PAUSE 300.0

static int compare_jobs(const struct job_life *a, const struct job_life *b)
{
    int order = strcmp(a->kind ? a->kind : "", b->kind ? b->kind : "");

    if (order == 0)
        order = strverscmp(a->id ? a->id : a->path, b->id ? b->id : b->path);
    if (order == 0 && !kind_spans_nodes(a->kind))
        order = COMPARE((uintptr_t) a->node, (uintptr_t) b->node);

    /* A user can give a rootless container the id of another's. */
    if (order == 0 && !kind_spans_nodes(a->kind) && !kind_is_pod(a->kind))
        order = strcmp(a->path, b->path);
    return order;
}

bool attempts_are_of_one_job(const struct attempt *a, const struct attempt *b)
{
    if (a->slurm && b->slurm)
        return strcmp(a->slurm->number, b->slurm->number) == 0;
    return compare_jobs(a->lives[0], b->lives[0]) == 0;
}

static int compare_by_job(const void *a, const void *b)
{
    const struct job_life *one = *(struct job_life *const *) a,
                          *other = *(struct job_life *const *) b;
    int order = compare_jobs(one, other);

    return order != 0 ? order : COMPARE(one->record.from, other->record.from);
}

static int compare_by_node(const void *a, const void *b)
{
    const struct job_life *one = *(struct job_life *const *) a,
                          *other = *(struct job_life *const *) b;
    int order = strverscmp(one->node->name, other->node->name);

    if (order == 0)
        order = COMPARE((uintptr_t) one->node, (uintptr_t) other->node);
    return order != 0 ? order : COMPARE(one->record.from, other->record.from);
}

static int compare_starts(const void *a, const void *b)
{
    const struct attempt *one = a, *other = b;
    int order = COMPARE(one->record.from, other->record.from);

    if (order == 0)
        order = strverscmp(one->lives[0]->path, other->lives[0]->path);
    return order != 0 ? order : compare_by_node(one->lives, other->lives);
}

/* Without PrologFlags=Contain, a Slurm job's cgroup is on a node only while a step runs there. */
static bool is_one_step(const struct job_life *life)
{
    return life->first_step >= 0;
}

/* While attempts are being joined, their records have only these two times. */
static void add_life(struct attempt *attempt, struct job_life *life)
{
    *ARRAY_APPEND(attempt->lives, attempt->n_lives) = life;
    attempt->record.from = fmin(attempt->record.from, life->record.from);
    attempt->record.to = fmax(attempt->record.to, life->record.to);
}

static struct attempt *add_attempt(struct attempts *attempts)
{
    struct attempt *attempt = ARRAY_APPEND(attempts->items, attempts->count);

    attempt->record.from = attempt->record.to = NAN;
    return attempt;
}

/* A path has one cgroup at a time, though without BPF the agent hears of its removal late. */
static bool overlaps(const struct attempt *attempt, const struct job_life *life)
{
    for (size_t i = attempt->n_lives; i-- > 0;) {
        const struct job_life *other = attempt->lives[i];

        if (other->record.to >= life->record.from &&
            (other->node != life->node || strcmp(other->path, life->path) != 0))
            return true;
    }
    return false;
}

/* Lives that stand for the whole job on their nodes are one attempt if they overlap. */
static void join_whole_lives(struct attempts *attempts, struct job_life **lives, size_t count)
{
    struct attempt *last = NULL;

    ARRAY_FOREACH (life, lives, count) {
        bool has_parts = kind_spans_nodes((*life)->kind) || kind_is_pod((*life)->kind);

        if (is_one_step(*life))
            continue;
        if (!last || !has_parts || !overlaps(last, *life))
            last = add_attempt(attempts);
        add_life(last, *life);
    }
}

/* Negative if the life overlaps it, by the length of the overlap. */
static double distance(const struct attempt *attempt, const struct job_life *life)
{
    return fmax(attempt->record.from, life->record.from) -
           fmin(attempt->record.to, life->record.to);
}

/* A step that comes to a node again is of the next attempt. */
static bool has_step(const struct attempt *attempt, const struct job_life *life)
{
    ARRAY_FOREACH (other, attempt->lives, attempt->n_lives)
        if ((*other)->node == life->node && (*other)->first_step == life->first_step)
            return true;
    return false;
}

/* A step belongs to the attempt around it. Steps with none, as under salloc, make their own. */
static void join_steps(struct attempts *attempts, struct job_life **lives, size_t count)
{
    size_t n_whole = attempts->count;

    ARRAY_FOREACH (life, lives, count) {
        struct attempt *found = NULL;

        if (!is_one_step(*life))
            continue;
        ARRAY_FOREACH (attempt, attempts->items, n_whole)
            if (distance(attempt, *life) < (found ? distance(found, *life) : CLOCK_SKEW))
                found = attempt;
        if (!found && attempts->count > n_whole) {
            struct attempt *last = &attempts->items[attempts->count - 1];

            if (distance(last, *life) < LONGEST_PAUSE && !has_step(last, *life))
                found = last;
        }
        add_life(found ? found : add_attempt(attempts), *life);
    }
}

/* Time in which none of the lives existed is not elapsed time. */
static double find_elapsed(struct job_life *const *lives, size_t count)
{
    AUTO(periods_clear) struct periods existed = {0};

    ARRAY_FOREACH (life, lives, count) {
        if (isnan((*life)->record.elapsed))
            return NAN;
        periods_add(&existed, (*life)->record.from, (*life)->record.to);
    }
    return periods_length(&existed);
}

/* The lives are those of one node, in the order that they started. */
static struct job_record add_up(struct job_life *const *lives, size_t count)
{
    struct job_record record = job_record_copy(&lives[0]->record);

    for (size_t i = 1; i < count; i++) {
        bool is_beside =
            lives[i]->record.from < record.to && strcmp(lives[i]->path, lives[i - 1]->path) != 0;

        job_record_merge(&record, &lives[i]->record, is_beside ? MEET_SIDE_BY_SIDE : MEET_IN_TURN);
    }
    record.elapsed = find_elapsed(lives, count);
    return record;
}

size_t attempt_count_on_node(const struct attempt *attempt, size_t first)
{
    size_t end = first;

    while (end < attempt->n_lives && attempt->lives[end]->node == attempt->lives[first]->node)
        end++;
    return end - first;
}

static void add_up_nodes(struct attempt *attempt)
{
    size_t count = attempt_count_on_node(attempt, 0);

    attempt->record = add_up(attempt->lives, count);
    attempt->n_nodes = 1;
    for (size_t i = count; i < attempt->n_lives; i += count) {
        struct job_record part;

        count = attempt_count_on_node(attempt, i);
        part = add_up(&attempt->lives[i], count);
        job_record_merge(&attempt->record, &part, MEET_NODES);
        job_record_clear(&part);
        attempt->n_nodes++;
    }
    attempt->record.elapsed = find_elapsed(attempt->lives, attempt->n_lives);
}

/* Such an attempt has no life that lasts to its end, so one more step may always follow. */
static bool has_only_steps(const struct attempt *attempt)
{
    ARRAY_FOREACH (life, attempt->lives, attempt->n_lives)
        if (!is_one_step(*life))
            return false;
    return true;
}

static size_t count_made_for(const struct attempt *attempt, int step)
{
    size_t count = 0;

    ARRAY_FOREACH (life, attempt->lives, attempt->n_lives)
        if ((*life)->first_step == step)
            count++;
    return count;
}

/*
 * A pod that runs has a sandbox, so if its own cgroup is idle, its containers are elsewhere. Those
 * come and go, and only its own cgroup tells for how long the node must have been watched.
 */
static bool may_lack_containers(const struct attempt *pod)
{
    size_t n_stray = 0;

    ARRAY_FOREACH (life, pod->lives, pod->n_lives)
        n_stray += path_is_stray_container((*life)->path);
    if (n_stray == 0)
        return job_record_cpu_time(&pod->record) == 0;
    return n_stray == pod->n_lives || isnan(pod->record.elapsed) ||
           node_may_hide_job(pod->lives[0]->node, pod->record.from, pod->record.to);
}

/* The doubts that come from how its lives fit together. A path of no known kind may be reused. */
static void add_doubts(struct attempt *attempt)
{
    if (count_made_for(attempt, STEP_BATCH) > 1 ||
        (!attempt->lives[0]->kind && attempt->n_lives > attempt->n_nodes))
        attempt->record.doubts |= 1U << DOUBT_MIXED;
    if (has_only_steps(attempt) && count_made_for(attempt, 0) == 0)
        attempt->record.doubts |= 1U << DOUBT_EARLIER_STEPS;
    if (kind_is_pod(attempt->lives[0]->kind) && may_lack_containers(attempt))
        attempt->record.doubts |= 1U << DOUBT_CONTAINERS;
}

/* On a node that has some of its steps, only the times between those can hide another. */
static bool may_hide_steps(struct job_life *const *lives, size_t count, double from, double to)
{
    ARRAY_FOREACH (life, lives, count) {
        if (!is_one_step(*life))
            return false;
        if (from < (*life)->record.from &&
            node_may_hide_job((*life)->node, from, fmin(to, (*life)->record.from)))
            return true;
        from = fmax(from, (*life)->record.to);
    }
    return from < to && node_may_hide_job(lives[0]->node, from, to);
}

static void note_unwatched(struct attempt *attempt, const struct job_node *node)
{
    if (attempt->n_unwatched++ == 0 || strverscmp(node->name, attempt->first_unwatched) < 0)
        attempt->first_unwatched = node->name;
    attempt->record.doubts |= 1U << DOUBT_UNWATCHED;
}

/* These nodes were the job's, so even one that has long been silent is not taken to be down. */
static void check_slurm_nodes(const struct ledger *ledger, struct attempt *attempt, double from,
                              double to)
{
    size_t count;
    AUTO_FREE struct job_node **nodes = slurm_find_nodes(ledger, attempt, &count);

    ARRAY_FOREACH (node, nodes, count)
        if ((*node)->latest_attempt != attempt && !periods_cover(&(*node)->watched, from, to))
            note_unwatched(attempt, *node);
    if (attempt->missing_nodes.count > 0)
        attempt->record.doubts |= 1U << DOUBT_MISSING_NODES;
}

static void find_unwatched_nodes(const struct ledger *ledger, struct attempt *attempt)
{
    double from = attempt->record.from, to = attempt->record.to;

    /* Nodes take their samples at different moments, so some have yet to take the latest. */
    double latest = ledger->last_time - 2 * attempt->lives[0]->node->interval;

    /* The time until which another step may have followed. */
    double end =
        attempt->slurm && isfinite(attempt->slurm->end) ? attempt->slurm->end : to + USUAL_PAUSE;

    attempt->may_resume = has_only_steps(attempt) && end > ledger->last_time;
    if (attempt->record.is_running)
        to = fmax(from, fmin(to, latest));
    else if (has_only_steps(attempt))
        to = fmax(to, fmin(end, latest));
    for (size_t i = 0, count; i < attempt->n_lives; i += count) {
        count = attempt_count_on_node(attempt, i);
        attempt->lives[i]->node->latest_attempt = attempt;
        if (may_hide_steps(&attempt->lives[i], count, from, to))
            note_unwatched(attempt, attempt->lives[i]->node);
    }
    if (attempt->slurm) {
        check_slurm_nodes(ledger, attempt, from, to);
        return;
    }
    ARRAY_FOREACH (node, ledger->nodes, ledger->n_nodes)
        if ((*node)->latest_attempt != attempt && node_may_hide_job(*node, from, to))
            note_unwatched(attempt, *node);
}

/* Two attempts that are close in time may be two steps of one, if their steps are unknown. */
static void doubt_split(struct attempt *earlier, struct attempt *later)
{
    if (later->record.from < earlier->record.to + USUAL_PAUSE &&
        (count_made_for(earlier, STEP_UNKNOWN) > 0 || count_made_for(later, STEP_UNKNOWN) > 0)) {
        earlier->record.doubts |= 1U << DOUBT_SPLIT;
        later->record.doubts |= 1U << DOUBT_SPLIT;
    }
}

/* The lives are those of one job, in the order that they started. */
static void join_job(struct attempts *all, struct job_life **lives, size_t count)
{
    struct attempts own = {0};

    join_whole_lives(&own, lives, count);
    join_steps(&own, lives, count);
    array_sort(own.items, own.count, sizeof(*own.items), compare_starts);
    ARRAY_FOREACH (attempt, own.items, own.count) {
        attempt->number = (unsigned) (attempt - own.items) + 1;
        array_sort(attempt->lives, attempt->n_lives, sizeof(*attempt->lives), compare_by_node);
        add_up_nodes(attempt);
        add_doubts(attempt);
        if (attempt > own.items)
            doubt_split(attempt - 1, attempt);
    }
    ARRAY_FOREACH (attempt, own.items, own.count)
        *ARRAY_APPEND(all->items, all->count) = *attempt;
    free(own.items);
}

struct attempts attempts_join(struct ledger *ledger)
{
    struct job_life **lives = ledger->lives;
    struct attempts attempts = {0};

    ARRAY_FOREACH (node, ledger->nodes, ledger->n_nodes)
        (*node)->latest_attempt = NULL;
    ARRAY_FOREACH (life, lives, ledger->n_lives)
        life_finish(ledger, *life);
    array_sort(lives, ledger->n_lives, sizeof(*lives), compare_by_job);
    for (size_t first = 0, end = 0; first < ledger->n_lives; first = end) {
        while (end < ledger->n_lives && compare_jobs(lives[first], lives[end]) == 0)
            end++;
        join_job(&attempts, &lives[first], end - first);
    }
    array_sort(attempts.items, attempts.count, sizeof(*attempts.items), compare_starts);
    slurm_match(ledger, &attempts);
    ARRAY_FOREACH (attempt, attempts.items, attempts.count)
        if (kind_spans_nodes(attempt->lives[0]->kind))
            find_unwatched_nodes(ledger, attempt);
    return attempts;
}

static json_t *named_record_json(const struct job_life *life, const struct job_record *record)
{
    json_t *object = OBJECT({"path", text_json(life->path)}, {"id", text_json(life->id)},
                            {"kind", text_json(life->kind)});

    json_object_update_new(object, job_record_json(record));
    account_add_json(object, record);
    return object;
}

static json_t *nodes_json(const struct attempt *attempt)
{
    json_t *nodes = json_array();

    for (size_t i = 0, count; i < attempt->n_lives; i += count) {
        const struct job_life *life = attempt->lives[i];
        json_t *node =
            OBJECT({"host", text_json(life->host)}, {"cpu_model", text_json(life->cpu_model)});

        count = attempt_count_on_node(attempt, i);
        if (attempt->n_nodes > 1) {
            AUTO(job_record_clear) struct job_record part = add_up(&attempt->lives[i], count);

            json_object_update_new(node, named_record_json(life, &part));
        }
        json_array_append_new(nodes, node);
    }
    return nodes;
}

json_t *attempt_json(const struct attempt *attempt, bool with_timeline)
{
    json_t *object = named_record_json(attempt->lives[0], &attempt->record);

    json_object_update_new(
        object, OBJECT({"attempt", whole_json(attempt->number)},
                       {"may_resume", json_boolean(attempt->may_resume)},
                       {"nodes", nodes_json(attempt)}, {"slurm", sacct_job_json(attempt->slurm)},
                       {"missing_nodes", strings_json(&attempt->missing_nodes)},
                       {"unseen_nodes", whole_json(attempt->n_unwatched)},
                       {"first_unseen_node", text_json(attempt->first_unwatched)},
                       {"usual", OBJECT({"runs", json_null()}, {"elapsed", json_null()},
                                        {"deviation", json_null()}, {"like", json_null()})}));
    set_at(object, "unknown/usual", text_json("too few earlier runs like it are known"));
    traits_add_spreads(object);
    traits_add_course(object, attempt, with_timeline);
    return object;
}

json_t *attempt_blank_json(void)
{
    AUTO(job_record_clear) struct job_record blank = job_record_new();
    struct job_life life = {.record = blank, .host = ""}, *lives = &life;

    return attempt_json(&(struct attempt){1, &lives, 1, 1, blank}, false);
}

void attempts_clear(struct attempts *attempts)
{
    ARRAY_FOREACH (attempt, attempts->items, attempts->count) {
        job_record_clear(&attempt->record);
        strings_clear(&attempt->missing_nodes);
        free(attempt->lives);
    }
    free(attempts->items);
    *attempts = (struct attempts){0};
}
