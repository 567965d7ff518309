// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The method that counts cgroups with BPF. The programs read the sources' own counters, and keep an
 * entry for each cgroup from its birth. So a cgroup's counter is only a view of that entry.
 */
#include "follow/internal.h"

#include <sys/param.h>

_Static_assert((int) CONFIG_MAX_CGROUPS <= (int) CGROUP_BPF_CGROUPS / 2, "users' must fit too");
_Static_assert((int) CONFIG_MAX_CGROUP_DEPTH <= (int) CGROUP_BPF_DEPTH, "each depth has a bit");
_Static_assert((int) MAX_CPUS <= (int) CGROUP_BPF_CPUS, "each CPU has its settings");

/* In nanoseconds: the most that a switch between jobs should take, and its cost with no event. */
enum {
    MAX_SWITCH_COST = 2000,
    BARE_SWITCH_COST = 400,
};

struct entry_copy {
    uint64_t flushed_at; /* The flush that `entry` is a copy after. */
    struct cgroup_entry entry;

    /* The parts of the entry that the life's facts, and its closed counters, have taken. */
    uint64_t sums[N_CGROUP_SUMS];
    struct cgroup_count taken[CGROUP_BPF_SLOTS];
};

static struct entry_copy *copy_of(struct life *life)
{
    if (!life->copy)
        life->copy = xcalloc(1, sizeof(struct entry_copy));
    return life->copy;
}

/* Copies a batch of entries at once, which spares read_entry() a system call for each. */
static void read_ahead(const struct follower *follower, struct life *const *lives, size_t count)
{
    struct cgroup_entry *entries[CGROUP_BPF_BATCH];
    uint64_t ids[CGROUP_BPF_BATCH];
    uint32_t found;

    for (size_t i = 0; i < count; i++) {
        ids[i] = lives[i]->share.id;
        entries[i] = &copy_of(lives[i])->entry;
    }
    found = cgroup_bpf_read_batch(follower->bpf, ids, count, entries);
    for (size_t i = 0; i < count; i++)
        if (found >> i & 1)
            copy_of(lives[i])->flushed_at = follower->flushed_at;
}

/* NULL if it has no entry. */
static struct entry_copy *read_entry(const struct follower *follower, struct life *life)
{
    if (copy_of(life)->flushed_at != follower->flushed_at)
        read_ahead(follower, &life, 1);
    return life->copy->flushed_at == follower->flushed_at ? life->copy : NULL;
}

static int bpf_open(struct group *group, struct counter *counter)
{
    return life_of(group, counter)->directory == -EMEDIUMTYPE ? -EMEDIUMTYPE : 0;
}

/* With this method a group has one member. */
static int bpf_read(struct group *group, struct counter *counter, struct perf_reading *ret)
{
    const struct entry_copy *copy = read_entry(group->engine->follower, life_of(group, counter));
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
    struct entry_copy *copy = life_of(group, counter)->copy;
    int slot = group->members[0]->slot;

    if (copy)
        copy->taken[slot] = copy->entry.counts[slot];
}

const struct method bpf_method = {bpf_open, bpf_read, bpf_close, .reads_source = true};

static void flush_cpus(struct follower *follower)
{
    follower->flushed_at = clock_now();
    CPUSET_FOREACH (cpu, &follower->engine->plan->usable)
        cgroup_bpf_flush(follower->bpf, cpu);
}

/* Only a source's own read tells why it has stopped, and has it opened again. */
void bpf_flush(struct follower *follower)
{
    CPUSET_FOREACH (cpu, &follower->engine->plan->usable) {
        uint32_t stopped =
            cgroup_bpf_cpus(follower->bpf)[cpu].slots & ~cgroup_bpf_flush(follower->bpf, cpu);

        for (unsigned slot = 0; slot < CGROUP_BPF_SLOTS; slot++)
            if ((stopped >> slot & 1) && follower->slots[slot].series->source)
                series_want(follower->slots[slot].series->source);
    }
}

void bpf_read_ahead(struct follower *follower)
{
    const struct life_list *followed = &follower->followed;

    for (size_t done = 0; done < followed->count; done += CGROUP_BPF_BATCH)
        read_ahead(follower, &followed->items[done], MIN(followed->count - done, CGROUP_BPF_BATCH));
}

/* A bit for each slot that should count on the CPU. With -1, it is on any CPU. */
static uint32_t slots_on(const struct follower *follower, int cpu)
{
    uint32_t slots = 0;

    for (unsigned slot = 0; slot < CGROUP_BPF_SLOTS; slot++)
        if (follower->slots[slot].cpus.n_ranges > 0 &&
            (cpu < 0 || cpuset_has(&follower->slots[slot].series->group->plan->cpus, cpu)))
            slots |= 1U << slot;
    return slots;
}

/* Tells the programs what should be counting on each CPU, and why else not. */
static void expect_counting(struct follower *follower)
{
    const struct plan *plan = follower->engine->plan;
    struct cgroup_cpu *cpus = cgroup_bpf_cpus(follower->bpf);
    const struct topology *topology = &plan->host->topology;
    AUTO(cpuset_clear) struct cpuset usual = cpuset_without(&topology->online, &topology->isolated);
    uint32_t n_usual = (uint32_t) cpuset_count(&usual);
    bool has_events = slots_on(follower, -1) != 0;

    cgroup_bpf_set_online(follower->bpf, cpuset_count(&topology->online));
    for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
        struct cgroup_cpu expected = {.n_usual = cpuset_has(&usual, cpu) ? n_usual : 0};

        if (cpuset_has(&plan->skipped, cpu)) {
            expected.gaps = 1U << JOB_SKIPPED;
        } else if (!cpuset_has(&plan->usable, cpu)) {
            expected.gaps = 1U << JOB_LOST;
        } else if (has_events) {
            expected.slots = slots_on(follower, cpu);
            if (follower->is_switching)
                expected.gaps = cpus[cpu].gaps & 1U << JOB_PAUSED;
            if (cpuset_has(&follower->engine->paused, cpu))
                expected.gaps = 1U << JOB_PAUSED;
            if (expected.slots == 0)
                expected.gaps |= 1U << JOB_LOST;
        }
        cpus[cpu] = expected;
    }
}

/* A CPU is marked as paused before its counters stop, and stays so until they have started. */
void bpf_before_pause(struct follower *follower, const struct cpuset *paused)
{
    lives_flush(follower);
    if (slots_on(follower, -1) == 0)
        return;
    CPUSET_FOREACH (cpu, &follower->engine->plan->usable)
        if (cpuset_has(paused, cpu))
            cgroup_bpf_cpus(follower->bpf)[cpu].gaps |= 1U << JOB_PAUSED;
}

void bpf_after_pause(struct follower *follower)
{
    CPUSET_FOREACH (cpu, &follower->engine->plan->usable)
        if (!cpuset_has(&follower->engine->paused, cpu))
            cgroup_bpf_cpus(follower->bpf)[cpu].gaps &= ~(1U << JOB_PAUSED);
    flush_cpus(follower);
}

/* The first flush ends the slice under way, and the second makes the program forget the counter. */
static void withdraw(struct follower *follower, unsigned index, int cpu, enum job_gap gap)
{
    struct cgroup_cpu *expected = &cgroup_bpf_cpus(follower->bpf)[cpu];
    struct slot *slot = &follower->slots[index];
    const struct cpuset one = CPUSET_OF(cpu);
    AUTO(cpuset_clear) struct cpuset held = slot->cpus;

    cgroup_bpf_flush(follower->bpf, cpu);
    if (cpuset_has(&follower->engine->plan->skipped, cpu))
        expected->gaps |= 1U << JOB_SKIPPED;
    else if (slot_is_planned(follower, slot))
        expected->gaps |= 1U << gap;
    else
        slot->was_stopped = true;
    expected->slots &= ~(1U << index);
    cgroup_bpf_remove_counter(follower->bpf, index, cpu);
    cgroup_bpf_flush(follower->bpf, cpu);
    slot->cpus = cpuset_without(&held, &one);
}

void bpf_withdraw(struct follower *follower, struct group *group, int cpu)
{
    if (!follower->bpf || group->scope != SCOPE_CPU)
        return;
    ARRAY_FOREACH (member, group->members, group->n_members)
        for (unsigned slot = 0; slot < CGROUP_BPF_SLOTS; slot++)
            if (follower->slots[slot].source == *member &&
                cpuset_has(&follower->slots[slot].cpus, cpu))
                withdraw(follower, slot, cpu, group->plan ? JOB_LOST : JOB_RELOAD);
}

/* Stops a slot whose source goes on counting for the CPUs. */
static void withdraw_everywhere(struct follower *follower, unsigned slot)
{
    while (follower->slots[slot].cpus.n_ranges > 0)
        withdraw(follower, slot, cpuset_next(&follower->slots[slot].cpus, -1), JOB_RELOAD);
    follower->slots[slot].was_stopped = false;
}

static void clear_slot(struct follower *follower, unsigned slot)
{
    cgroup_bpf_clear_slot(follower->bpf, slot);
    ARRAY_FOREACH (life, follower->known.items, follower->known.count) {
        struct entry_copy *copy = (*life)->copy;

        if (copy)
            copy->taken[slot] = (struct cgroup_count){0};
    }
}

static void add_missing(struct group *group)
{
    const struct series *series = group->members[0];
    struct follower *follower = group->engine->follower;
    struct cpuset *held = &follower->slots[series->slot].cpus;
    const struct group *source = group_source(group);
    size_t member = 0;

    while (source->members[member] != series->source)
        member++;
    follower->slots[series->slot].is_too_costly &= series->event->is_if_cheap;
    group->mirror_error = follower->slots[series->slot].is_too_costly ? -ETIME : 0;
    follower->slots[series->slot].source = series->source;
    if (group->mirror_error < 0)
        return;
    ARRAY_FOREACH (counter, source->counters, source->n_counters) {
        const struct perf_group *perf = counter->handle;
        int r;

        if (!counter->is_open || cpuset_has(held, counter->instance))
            continue;
        r = cgroup_bpf_add_counter(follower->bpf, (unsigned) series->slot, counter->instance,
                                   perf->fds[member]);
        if (r < 0)
            group->mirror_error = r;
        else
            cpuset_add(held, counter->instance);
    }
}

/* Only an event that has yet to start is left out, so that no job has a part of it. */
static bool leave_out_costliest(struct follower *follower)
{
    struct slot *costliest = NULL;
    uint64_t total = BARE_SWITCH_COST;

    ARRAY_FOREACH (slot, follower->slots + 0, CGROUP_BPF_SLOTS) {
        if (slot->cpus.n_ranges == 0)
            continue;
        if (slot->cost == 0)
            slot->cost = cgroup_bpf_time_slot(follower->bpf, (unsigned) (slot - follower->slots),
                                              cpuset_next(&slot->cpus, -1));
        total += slot->cost;
        if (slot->series->event->is_if_cheap && slot->since == NEVER &&
            (!costliest || slot->cost >= costliest->cost))
            costliest = slot;
    }
    if (total <= MAX_SWITCH_COST || !costliest)
        return false;
    withdraw_everywhere(follower, (unsigned) (costliest - follower->slots));
    costliest->is_too_costly = true;
    costliest->series->group->mirror_error = -ETIME;
    return true;
}

/* New counters need one flush to start from, and one to end the slice that lacked them. */
void bpf_apply(struct follower *follower, uint32_t freed)
{
    const struct cgroup_finder *finder = &follower->finder;
    uint64_t root = 0;

    for (unsigned index = 0; index < CGROUP_BPF_SLOTS; index++) {
        const struct slot *slot = &follower->slots[index];

        if ((freed >> index & 1) || (slot->series && slot->source != slot->series->source))
            withdraw_everywhere(follower, index);
        if (freed >> index & 1)
            clear_slot(follower, index);
    }
    ARRAY_FOREACH (group, follower->events->groups, follower->events->n_groups)
        if (follower->bpf_counts)
            add_missing(*group);
    while (leave_out_costliest(follower))
        continue;
    flush_cpus(follower);
    expect_counting(follower);
    slots_start(follower);

    cgroup_read_id(finder->mount, "/", &root);
    cgroup_bpf_set_filter(follower->bpf, root, &finder->globs);
    flush_cpus(follower);
}

bool bpf_hear(struct follower *follower, struct cgroup_news *ret)
{
    const struct cgroup_notice *notice = cgroup_bpf_next_notice(follower->bpf);
    struct cgroup_entry entry;

    if (!notice)
        return false;
    *ret = (struct cgroup_news){notice->id == 0 ? CGROUP_NEWS_LOST : CGROUP_NO_NEWS};
    if (cgroup_bpf_read(follower->bpf, notice->id, &entry) < 0)
        return true;
    if (notice->path[0] == '\0')
        *ret = (struct cgroup_news){CGROUP_REMOVED, NULL, notice->id, .gone_by = entry.removed_at,
                                    .date = clock_date(entry.removed_at)};
    else if (finder_matches(&follower->finder, notice->path))
        *ret = (struct cgroup_news){CGROUP_MADE, xstrdup(notice->path), notice->id, entry.is_users,
                                    clock_date(entry.made_at)};
    else
        cgroup_bpf_remove(follower->bpf, notice->id);
    return true;
}

/* A cgroup that has an entry already is new, and its notice is still in the ring. */
int bpf_add_found(struct follower *follower, const struct cgroup_news *news)
{
    int r = cgroup_bpf_add(follower->bpf, news->id, news->is_users);
    uint64_t id = 0;

    if (r == -E2BIG || r == -ENOMEM)
        follower->n_unfitting++;

    /* No notice would come for a cgroup that went just before it had its entry. */
    if (r < 0 || (cgroup_read_id(follower->finder.mount, news->path, &id) == 0 && id == news->id))
        return r;
    cgroup_bpf_remove(follower->bpf, news->id);
    return -ESTALE;
}

/* Where the kernel's events do the counting, they tell which part of the CPU time that was. */
static void add_times(const struct follower *follower, struct life *life, uint64_t counted,
                      uint64_t missed)
{
    struct facts *facts = &life->facts;
    uint64_t used = life->sums[SUM_CPUTIME] + life->sums[SUM_MISSED];

    if (counts_by_kernel(follower)) {
        uint64_t unseen = used - MIN(used, facts->cputime.number + facts->missed.number);

        counted = facts->gaps.number == 0 ? unseen : 0;
        missed = unseen - counted;
        facts->missed.is_known |= life->copy->entry.made_at > 0;
    }
    facts->cputime.number += counted;
    life_add_missed(life, missed);
}

const struct cgroup_entry *bpf_account(struct follower *follower, struct life *life)
{
    struct entry_copy *copy = read_entry(follower, life);
    const struct cgroup_entry *entry;
    uint64_t gains[N_CGROUP_SUMS];

    if (!copy) {
        life_mark(life, 1U << JOB_LOST);
        return NULL;
    }
    entry = &copy->entry;
    for (enum cgroup_sum sum = 0; sum < N_CGROUP_SUMS; sum++) {
        gains[sum] = entry->sums[sum] - copy->sums[sum];
        life->sums[sum] += gains[sum];
        copy->sums[sum] = entry->sums[sum];
    }
    add_times(follower, life, gains[SUM_CPUTIME], gains[SUM_MISSED]);
    if (life->share.first_ran_at == 0)
        life->share.first_ran_at = entry->first_ran_at;
    for (enum job_gap gap = 0; gap < N_AGENT_GAPS; gap++)
        if (entry->has_gap[gap])
            life_mark(life, 1U << gap);

    /* Only an entry that was made with its cgroup can tell that there has been no child. */
    if (life->seeks_child &&
        (entry->has_child || (entry->made_at > 0 && !life->facts.first_child.is_known))) {
        fact_set_text(&life->facts.first_child,
                      text_as_instance(entry->has_child ? entry->first_child : ""));
        life->seeks_child = !entry->has_child;
    }
    return entry;
}
