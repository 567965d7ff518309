// SPDX-License-Identifier: GPL-2.0-or-later
/* A group of perf events for any target, and the method that counts a CPU with one. */
#include "engine/internal.h"

#include <stdlib.h>
#include <unistd.h>

/* The batch is indexed by descriptor, and the program has other descriptors too. */
enum {
    OTHER_FDS = 64
};

int perf_group_open(const union perf_attr *attrs, size_t count, struct perf_target target,
                    struct perf_group **ret, size_t *ret_failed)
{
    struct perf_group *perf = xcalloc(1, sizeof(*perf) + count * sizeof(perf->fds[0]));

    perf->read_on = -1;

    /* The kernel refuses to read an inherited group at once while a child is forking or ending. */
    perf->is_read_at_once = count > 1 && target.kind != PERF_TASK;
    for (; perf->count < count; perf->count++) {
        union perf_attr attr = attrs[perf->count];
        int fd;

        if (perf->count == 0 && perf->is_read_at_once)
            attr.fields.read_format = PERF_FORMAT_GROUP;
        fd = perf_open(&attr, target, perf->count == 0 ? -1 : perf->fds[0]);
        if (fd < 0) {
            *ret_failed = perf->count;
            perf_group_close(perf);
            return fd;
        }
        perf->fds[perf->count] = fd;
    }
    *ret = perf;
    return 0;
}

/* A CPU that goes offline dissolves its groups, and each member then has its own last count. */
int perf_group_read(const struct perf_group *perf, struct perf_reading *ret)
{
    for (size_t done = 0; done < perf->count;) {
        size_t count = done == 0 && perf->is_read_at_once ? perf->count : 1;
        int r = perf->read_on < 0 ? perf_read(perf->fds[done], &ret[done], count)
                                  : perf_read_on(perf->read_on, perf->fds[done], &ret[done], count);

        if (r < 0)
            return r;
        done += (size_t) r;
    }
    return 0;
}

/* Without their leader the members would start to count, so it goes last. */
void perf_group_close(struct perf_group *perf)
{
    while (perf->count > 0)
        close(perf->fds[--perf->count]);
    free(perf);
}

int engine_probe(const union perf_attr *attrs, size_t count, int cpu)
{
    struct perf_group *perf;
    size_t failed;
    int r =
        perf_group_open(attrs, count, (struct perf_target){PERF_CPU, .cpu = cpu}, &perf, &failed);

    if (r == 0)
        perf_group_close(perf);
    return r;
}

void group_attrs(const struct group *group, union perf_attr *ret)
{
    for (size_t i = 0; i < group->n_members; i++)
        ret[i] = group->plan->members[i]->encoding.attr;
}

/*
 * The kernel lets any CPU of the package do a read(). On Cascade Lake-AP, one on the other die
 * would take that die's register.
 */
static bool needs_local_read(const struct group *group)
{
    const struct host *host = group->engine->plan->host;
    const struct cpu_domains *units = host->topology.units;

    return group->is_uncore && cpu_model_is(&host->cpu, "skylakex") &&
           units[UNIT_DIE].count > units[UNIT_PACKAGE].count;
}

static void add_to_batch(struct batch *batch, const struct perf_group *perf)
{
    ARRAY_FOREACH (fd, perf->fds + 0, perf->count)
        batch_add(batch, *fd);
}

static int cpu_open(struct group *group, struct counter *counter)
{
    union perf_attr attrs[PERF_MAX_GROUP];
    struct perf_group *perf;
    int r;

    group_attrs(group, attrs);
    r = perf_group_open(attrs, group->n_members,
                        (struct perf_target){PERF_CPU, .cpu = counter->instance}, &perf,
                        &group->failed_member);
    if (r < 0)
        return r;
    add_to_batch(group->engine->batch, perf);
    if (needs_local_read(group))
        perf->read_on = counter->instance;
    counter->handle = perf;
    counter->leader_fd = perf->fds[0];
    return 0;
}

void engine_reserve_batch(struct engine *engine)
{
    const struct scope_state *state = &engine->scopes[SCOPE_CPU];
    size_t n_counters = plan_count_counters(&engine->plan->events);
    size_t size = engine->batch_size + n_counters + OTHER_FDS;
    int r;

    if (!bpf_is_built || !engine->options.may_use_bpf || n_counters == 0 ||
        n_counters + OTHER_FDS <= engine->batch_size)
        return;

    /* A map cannot grow. The old goes first, since its descriptors may be the last ones. */
    batch_free(take_pointer(&engine->batch));
    free_pointer(&engine->batch_refusal);
    r = batch_load(size, &engine->batch);
    if (r < 0)
        engine->batch_refusal = engine_explain_no_bpf(engine->plan->host->root, r);
    engine->batch_size = engine->batch ? size : 0;
    ARRAY_FOREACH (group, state->groups, state->n_groups)
        ARRAY_FOREACH (counter, (*group)->counters, (*group)->n_counters)
            if (counter->is_open && (*group)->method == &cpu_method)
                add_to_batch(engine->batch, counter->handle);
}

static int fd_of(const struct counter *counter, size_t member)
{
    return member == 0 ? counter->leader_fd
                       : ((const struct perf_group *) counter->handle)->fds[member];
}

static void cpu_queue(struct group *group, struct counter *counter)
{
    for (size_t i = 0; i < group->n_members; i++)
        batch_queue(group->engine->batch, fd_of(counter, i), counter->instance);
}

static const struct tally *leader_tally(const struct group *group, const struct counter *counter)
{
    return &series_total(group->members[0], counter->instance)->tally;
}

static int cpu_read(struct group *group, struct counter *counter, struct perf_reading *ret)
{
    bool is_batched = true;
    int r;

    for (size_t i = 0; i < group->n_members; i++)
        if (!batch_take(group->engine->batch, fd_of(counter, i), &ret[i]))
            is_batched = false;
    r = is_batched ? 0 : perf_group_read(counter->handle, ret);

    /* A CPU that goes offline stops its counters for good, and reads go on succeeding. */
    return r == 0 && ret[0].enabled == leader_tally(group, counter)->last.enabled ? -ESTALE : r;
}

static void cpu_close(struct group *group, struct counter *counter)
{
    struct perf_group *perf = counter->handle;

    /* A counter that the batch held would keep its hardware until the kernel let go of it. */
    ARRAY_FOREACH (fd, perf->fds + 0, perf->count)
        if (batch_remove(group->engine->batch, *fd))
            perf_enable(*fd, false);
    perf_group_close(perf);
}

static int cpu_enable(struct counter *counter, bool on)
{
    return perf_enable(counter->leader_fd, on);
}

static bool cpu_is_outdated(const struct group *group, const struct counter *counter)
{
    return counter->needs_reopen || counter->error < 0 ||
           tally_is_starved(leader_tally(group, counter));
}

const struct method cpu_method = {cpu_open,   cpu_read,  cpu_close,
                                  cpu_enable, cpu_queue, cpu_is_outdated};

/* A dry run can predict only one error: that there is no core PMU. */
static int dry_run_open(struct group *group, struct counter *counter)
{
    const struct host *host = group->engine->plan->host;

    (void) counter;
    for (group->failed_member = 0; group->failed_member < group->n_members; group->failed_member++)
        if (!host->has_core_pmu &&
            encoding_is_core(&group->plan->members[group->failed_member]->encoding, host))
            return -ENOENT;
    group->failed_member = 0;
    return 0;
}

static int dry_run_read(struct group *group, struct counter *counter, struct perf_reading *ret)
{
    (void) counter;
    for (size_t i = 0; i < group->n_members; i++)
        ret[i] = (struct perf_reading){0};
    return 0;
}

const struct method dry_run_method = {dry_run_open, dry_run_read};
