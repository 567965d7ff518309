// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The method that counts cgroups with BPF. The programs read the sources' own counters, and keep an
 * entry for each cgroup from its birth. So a cgroup's counter is only a view of that entry.
 */
#include "engine/internal.h"

#include <stdlib.h>
#include <sys/param.h>

_Static_assert((int) CONFIG_MAX_CGROUPS <= (int) CGROUP_BPF_CGROUPS / 2, "users' must fit too");
_Static_assert((int) CONFIG_MAX_CGROUP_DEPTH <= (int) CGROUP_BPF_DEPTH, "each depth has a bit");
_Static_assert((int) MAX_CPUS <= (int) CGROUP_BPF_CPUS, "each CPU has its settings");

struct bpf_cgroup {
    uint64_t flushed_at; /* The flush that `entry` is a copy after. */
    struct cgroup_entry entry;

    /* The parts of the entry that the job, and the counters that have closed, have taken. */
    uint64_t cputime, missed;
    struct cgroup_count taken[CGROUP_BPF_SLOTS];
};

static struct bpf_cgroup *copy_of(struct cgroup *cgroup)
{
    if (!cgroup->handle)
        cgroup->handle = xcalloc(1, sizeof(struct bpf_cgroup));
    return cgroup->handle;
}

/* NULL if it has no entry. */
static struct bpf_cgroup *read_entry(const struct engine *engine, struct cgroup *cgroup)
{
    struct bpf_cgroup *copy = copy_of(cgroup);

    if (copy->flushed_at != engine->cgroups.flushed_at &&
        cgroup_bpf_read(engine->cgroup_bpf, cgroup->id, &copy->entry) < 0)
        return NULL;
    copy->flushed_at = engine->cgroups.flushed_at;
    return copy;
}

/* Spares read_entry() a system call for each of these. */
static void read_ahead(const struct engine *engine, struct cgroup *const *cgroups, size_t count)
{
    struct cgroup_entry *entries[CGROUP_BPF_BATCH];
    uint64_t ids[CGROUP_BPF_BATCH];
    uint32_t found;

    for (size_t i = 0; i < count; i++) {
        ids[i] = cgroups[i]->id;
        entries[i] = &copy_of(cgroups[i])->entry;
    }
    found = cgroup_bpf_read_batch(engine->cgroup_bpf, ids, count, entries);
    for (size_t i = 0; i < count; i++)
        if (found >> i & 1)
            copy_of(cgroups[i])->flushed_at = engine->cgroups.flushed_at;
}

static int bpf_open(struct group *group, struct counter *counter)
{
    return cgroup_of(group, counter)->directory == -EMEDIUMTYPE ? -EMEDIUMTYPE : 0;
}

/* With this method a group has one member. */
static int bpf_read(struct group *group, struct counter *counter, struct perf_reading *ret)
{
    const struct bpf_cgroup *copy = read_entry(group->engine, cgroup_of(group, counter));
    const struct cgroup_count *count, *taken;

    if (!copy)
        return -ENOENT;
    count = &copy->entry.counts[group->members[0]->slot];
    taken = &copy->taken[group->members[0]->slot];
    ret->value = count->value - taken->value;
    ret->running = count->running - taken->running;
    ret->enabled = ret->running + count->waiting - taken->waiting;
    return 0;
}

static void bpf_close(struct group *group, struct counter *counter)
{
    struct bpf_cgroup *copy = cgroup_of(group, counter)->handle;
    int slot = group->members[0]->slot;

    if (copy)
        copy->taken[slot] = copy->entry.counts[slot];
}

static void flush_cpus(struct engine *engine, const struct cpuset *cpus)
{
    engine->cgroups.flushed_at = clock_now();
    CPUSET_FOREACH (cpu, cpus)
        cgroup_bpf_flush(engine->cgroup_bpf, cpu);
}

/* Only a source's own read tells why it has stopped, and has it opened again. */
static void bpf_flush(struct engine *engine)
{
    const struct cgroup_list *followed = &engine->cgroups.followed;

    CPUSET_FOREACH (cpu, &engine->plan->usable) {
        uint32_t stopped = cgroup_bpf_cpus(engine->cgroup_bpf)[cpu].slots &
                           ~cgroup_bpf_flush(engine->cgroup_bpf, cpu);

        for (unsigned slot = 0; slot < CGROUP_BPF_SLOTS; slot++)
            if ((stopped >> slot & 1) && engine->slots[slot].series->source)
                engine_want(engine, engine->slots[slot].series->source);
    }
    if (engine->scopes[SCOPE_CGROUP].n_wanted == 0)
        return;
    for (size_t done = 0; done < followed->count; done += CGROUP_BPF_BATCH)
        read_ahead(engine, &followed->items[done], MIN(followed->count - done, CGROUP_BPF_BATCH));
}

/* Tells the programs what should be counting on each CPU, and why else not. */
static void expect_counting(struct engine *engine, bool is_switching)
{
    struct cgroup_cpu *cpus = cgroup_bpf_cpus(engine->cgroup_bpf);

    for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
        struct cgroup_cpu expected = {0, is_switching ? cpus[cpu].gaps & 1U << JOB_PAUSED : 0};

        if (cpuset_has(&engine->plan->skipped, cpu))
            expected.gaps = 1U << JOB_SKIPPED;
        else if (!cpuset_has(&engine->plan->usable, cpu))
            expected.gaps = 1U << JOB_LOST;
        if (cpuset_has(&engine->plan->usable, cpu)) {
            expected.gaps |= (uint32_t) cpuset_has(&engine->paused, cpu) << JOB_PAUSED;
            for (unsigned slot = 0; slot < CGROUP_BPF_SLOTS; slot++)
                if (engine->slots[slot].cpus.n_ranges > 0 &&
                    cpuset_has(&engine->slots[slot].series->group->plan->cpus, cpu))
                    expected.slots |= 1U << slot;
        }
        cpus[cpu] = expected;
    }
}

/* The CPUs' counters are switched between these two, and any slice that overlaps that is marked. */
static void bpf_before_pause(struct engine *engine)
{
    struct cgroup_cpu *cpus = cgroup_bpf_cpus(engine->cgroup_bpf);

    cgroups_flush(engine);
    CPUSET_FOREACH (cpu, &engine->plan->usable)
        cpus[cpu].gaps |= (uint32_t) cpuset_has(&engine->paused, cpu) << JOB_PAUSED;
}

static bool bpf_after_pause(struct engine *engine, uint64_t deadline)
{
    struct cgroup_cpu *cpus = cgroup_bpf_cpus(engine->cgroup_bpf);

    (void) deadline;
    CPUSET_FOREACH (cpu, &engine->plan->usable)
        cpus[cpu].gaps &= ~((uint32_t) !cpuset_has(&engine->paused, cpu) << JOB_PAUSED);
    flush_cpus(engine, &engine->plan->usable);
    return true;
}

/* The first flush ends the slice under way, and the second makes the program forget the counter. */
static void withdraw(struct engine *engine, unsigned index, int cpu, enum job_gap gap)
{
    struct cgroup_cpu *expected = &cgroup_bpf_cpus(engine->cgroup_bpf)[cpu];
    struct slot *slot = &engine->slots[index];
    const struct cpuset one = {&(struct cpu_range){cpu, cpu}, 1};
    AUTO(cpuset_clear) struct cpuset held = slot->cpus;

    cgroup_bpf_flush(engine->cgroup_bpf, cpu);
    if (cpuset_has(&engine->plan->skipped, cpu))
        expected->gaps |= 1U << JOB_SKIPPED;
    else if (slot_is_planned(engine, slot))
        expected->gaps |= 1U << gap;
    else
        slot->was_stopped = true;
    expected->slots &= ~(1U << index);
    cgroup_bpf_remove_counter(engine->cgroup_bpf, index, cpu);
    cgroup_bpf_flush(engine->cgroup_bpf, cpu);
    slot->cpus = cpuset_without(&held, &one);
}

void cgroup_bpf_withdraw(struct group *group, int cpu)
{
    struct engine *engine = group->engine;

    ARRAY_FOREACH (member, group->members, group->n_members)
        for (unsigned slot = 0; slot < CGROUP_BPF_SLOTS; slot++)
            if (engine->slots[slot].source == *member && cpuset_has(&engine->slots[slot].cpus, cpu))
                withdraw(engine, slot, cpu, group->plan ? JOB_LOST : JOB_RELOAD);
}

/* For a slot whose source counts on, but for the CPUs alone. */
static void withdraw_everywhere(struct engine *engine, unsigned slot)
{
    while (engine->slots[slot].cpus.n_ranges > 0)
        withdraw(engine, slot, cpuset_next(&engine->slots[slot].cpus, -1), JOB_RELOAD);
    engine->slots[slot].was_stopped = false;
}

static void clear_slot(struct engine *engine, unsigned slot)
{
    cgroup_bpf_clear_slot(engine->cgroup_bpf, slot);
    ARRAY_FOREACH (cgroup, engine->cgroups.known.items, engine->cgroups.known.count) {
        struct bpf_cgroup *copy = (*cgroup)->handle;

        if (copy)
            copy->taken[slot] = (struct cgroup_count){0};
    }
}

static void add_missing(struct group *group)
{
    const struct series *series = group->members[0];
    struct engine *engine = group->engine;
    struct cpuset *held = &engine->slots[series->slot].cpus;
    const struct group *source = group_source(group);
    size_t member = 0;

    while (source->members[member] != series->source)
        member++;
    group->mirror_error = 0;
    engine->slots[series->slot].source = series->source;
    ARRAY_FOREACH (counter, source->counters, source->n_counters) {
        const struct perf_group *perf = counter->handle;
        int r;

        if (!counter->is_open || cpuset_has(held, counter->instance))
            continue;
        r = cgroup_bpf_add_counter(engine->cgroup_bpf, (unsigned) series->slot, counter->instance,
                                   perf->fds[member]);
        if (r < 0)
            group->mirror_error = r;
        else
            cpuset_add(held, counter->instance);
    }
}

/* New counters need one flush to start from, and one to end the slice that lacked them. */
static void bpf_apply(struct engine *engine, uint32_t freed)
{
    const struct scope_state *state = &engine->scopes[SCOPE_CGROUP];
    const struct cgroup_finder *finder = &engine->cgroups.finder;
    const struct cpuset *cpus = &engine->plan->usable;
    uint64_t root = 0;

    for (unsigned index = 0; index < CGROUP_BPF_SLOTS; index++) {
        const struct slot *slot = &engine->slots[index];

        if ((freed >> index & 1) || (slot->series && slot->source != slot->series->source))
            withdraw_everywhere(engine, index);
        if (freed >> index & 1)
            clear_slot(engine, index);
    }
    ARRAY_FOREACH (group, state->groups, state->n_groups)
        add_missing(*group);
    flush_cpus(engine, cpus);
    expect_counting(engine, engine->is_switching);
    slots_start(engine);

    cgroup_read_id(finder->mount, "/", &root);
    cgroup_bpf_set_filter(engine->cgroup_bpf, root, &finder->globs);
    flush_cpus(engine, cpus);
}

static bool bpf_hear(struct engine *engine, struct cgroup_news *ret)
{
    const struct cgroup_notice *notice = cgroup_bpf_next_notice(engine->cgroup_bpf);
    struct cgroup_entry entry;

    if (!notice)
        return false;
    *ret = (struct cgroup_news){notice->id == 0 ? CGROUP_NEWS_LOST : CGROUP_NO_NEWS};
    if (cgroup_bpf_read(engine->cgroup_bpf, notice->id, &entry) < 0)
        return true;
    if (notice->path[0] == '\0')
        *ret = (struct cgroup_news){CGROUP_REMOVED, NULL, notice->id, .gone_by = entry.removed_at,
                                    .date = clock_date(entry.removed_at)};
    else if (finder_matches(&engine->cgroups.finder, notice->path))
        *ret = (struct cgroup_news){CGROUP_MADE, xstrdup(notice->path), notice->id, entry.is_users,
                                    clock_date(entry.made_at)};
    else
        cgroup_bpf_remove(engine->cgroup_bpf, notice->id);
    return true;
}

/* One that has an entry already is new, and its notice is still in the ring. */
static int bpf_add(struct engine *engine, const struct cgroup_news *news)
{
    int r = cgroup_bpf_add(engine->cgroup_bpf, news->id, news->is_users);
    uint64_t id = 0;

    /* No notice would come for one that went just before it had its entry. */
    if (r < 0 ||
        (cgroup_read_id(engine->cgroups.finder.mount, news->path, &id) == 0 && id == news->id))
        return r;
    cgroup_bpf_remove(engine->cgroup_bpf, news->id);
    return -ESTALE;
}

static void bpf_account(struct engine *engine, struct cgroup *cgroup)
{
    struct bpf_cgroup *copy = read_entry(engine, cgroup);
    struct job *job = &cgroup->job;

    if (!copy) {
        job_mark(cgroup, JOB_LOST);
        return;
    }
    job->cputime += copy->entry.cputime - copy->cputime;
    job->missed += copy->entry.missed - copy->missed;
    copy->cputime = copy->entry.cputime;
    copy->missed = copy->entry.missed;
    if (job->first_ran_at == 0)
        job->first_ran_at = copy->entry.first_ran_at;
    for (enum job_gap gap = 0; gap < N_AGENT_GAPS; gap++)
        if (copy->entry.has_gap[gap])
            job_mark(cgroup, gap);
}

static void bpf_release(struct engine *engine, struct cgroup *cgroup, bool lives_on)
{
    if (lives_on)
        return;
    cgroup_bpf_remove(engine->cgroup_bpf, cgroup->id);
    free_pointer(&cgroup->handle);
}

const struct cgroup_method cgroup_bpf_method = {
    .counter = {bpf_open, bpf_read, bpf_close},
    .apply = bpf_apply,
    .flush = bpf_flush,
    .before_pause = bpf_before_pause,
    .after_pause = bpf_after_pause,
    .hear = bpf_hear,
    .add = bpf_add,
    .account = bpf_account,
    .release = bpf_release,
};
