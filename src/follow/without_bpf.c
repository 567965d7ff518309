// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The method that counts a cgroup with the kernel's cgroup events, on each CPU of the source. It
 * cannot see what ran where it had no event, so it marks a job whenever that may have happened.
 */
#include "follow/internal.h"

#include <stdlib.h>
#include <sys/param.h>

struct cpu_group {
    int cpu;
    bool is_on;
    struct perf_group *perf;
    uint64_t read_at, enabled; /* As of the last reading. */
    struct perf_reading leaps; /* What the kernel has wrongly added to its times. */
};

/* A group's events for one cgroup. A life's timers are one of these too. */
struct kernel_counter {
    struct cpu_group *cpus; /* In CPU order. */
    size_t n_cpus;
    bool has_leapt;

    /* For each member, the counts of the CPUs that have been closed. */
    struct perf_reading closed[];
};

static struct kernel_counter *counter_new(size_t n_members)
{
    return xcalloc(1, sizeof(struct kernel_counter) + n_members * sizeof(struct perf_reading));
}

void kernel_counter_free(struct kernel_counter *kernel)
{
    if (!kernel)
        return;
    ARRAY_FOREACH (held, kernel->cpus, kernel->n_cpus)
        perf_group_close(held->perf);
    free(kernel->cpus);
    free(kernel);
}

/*
 * If a CPU's first cgroup event is switched on while its cgroup runs there, recent kernels add the
 * uptime to its times at the next context switch. So growth that the clock rules out is dropped.
 */
static int add_readings(struct kernel_counter *kernel, struct cpu_group *held,
                        struct perf_reading *sums)
{
    struct perf_reading readings[PERF_MAX_GROUP];
    uint64_t asked_at = clock_now();
    int r = perf_group_read(held->perf, readings);
    uint64_t growth, passed = clock_now() - held->read_at;

    if (r < 0)
        return r;
    growth = readings[0].enabled - held->enabled;
    if (growth <= INT64_MAX && growth > passed + passed / 100 + 10 * MILLISECOND) {
        held->leaps.enabled += growth;
        held->leaps.running = MIN(held->leaps.enabled, readings[0].running);
        kernel->has_leapt = true;
    }
    held->read_at = asked_at;
    held->enabled = readings[0].enabled;
    readings[0].enabled -= held->leaps.enabled;
    readings[0].running -= held->leaps.running;
    for (size_t i = 0; i < held->perf->count; i++)
        perf_reading_add(&sums[i], &readings[i]);
    return 0;
}

static int add_all_readings(struct kernel_counter *kernel, size_t n_members,
                            struct perf_reading *ret)
{
    int r = 0;

    for (size_t i = 0; i < n_members; i++)
        ret[i] = kernel->closed[i];
    ARRAY_FOREACH (held, kernel->cpus, kernel->n_cpus)
        if (r == 0)
            r = add_readings(kernel, held, ret);
    return r;
}

static void close_all_but(struct kernel_counter *kernel, const struct cpuset *kept)
{
    size_t n_kept = 0;

    ARRAY_FOREACH (held, kernel->cpus, kernel->n_cpus) {
        if (cpuset_has(kept, held->cpu)) {
            kernel->cpus[n_kept++] = *held;
            continue;
        }
        add_readings(kernel, held, kernel->closed);
        perf_group_close(held->perf);
    }
    kernel->n_cpus = n_kept;
}

static bool has_cpu(const struct kernel_counter *kernel, int cpu)
{
    return keyed_find(kernel->cpus, kernel->n_cpus, sizeof(*kernel->cpus), cpu) != NULL;
}

static int open_cpu(struct kernel_counter *kernel, const union perf_attr *attrs, size_t count,
                    struct perf_target target, size_t *ret_failed)
{
    struct perf_group *perf;
    struct cpu_group *added;
    int r =
        target.which < 0 ? target.which : perf_group_open(attrs, count, target, &perf, ret_failed);

    if (r < 0)
        return r;
    added = keyed_add(&kernel->cpus, &kernel->n_cpus, sizeof(*added), target.cpu);
    added->perf = perf;
    added->read_at = clock_now();
    return 0;
}

static int switch_cpus(struct kernel_counter *kernel, const struct cpuset *off)
{
    int r = 0;

    ARRAY_FOREACH (held, kernel->cpus, kernel->n_cpus) {
        if (r < 0 || held->is_on != cpuset_has(off, held->cpu))
            continue;
        r = perf_enable(held->perf->fds[0], !held->is_on);
        if (r == 0)
            held->is_on = !held->is_on;
    }
    return r;
}

/* A timer is a dummy event, whose time enabled is how long the job ran on that CPU. */
static void start_timers(const struct follower *follower, struct life *life, int directory)
{
    const union perf_attr timer = {.fields = {PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY}};
    AUTO(cpuset_clear)
    struct cpuset cpus = cpuset_common(&follower->engine->paused, &follower->engine->plan->usable);
    size_t failed;
    int r = 0;

    if (!life->timers)
        life->timers = counter_new(1);
    CPUSET_FOREACH (cpu, &cpus)
        if (r == 0 && !has_cpu(life->timers, cpu))
            r = open_cpu(life->timers, &timer, 1, (struct perf_target){PERF_CGROUP, directory, cpu},
                         &failed);
    if (r == 0)
        r = switch_cpus(life->timers, &(struct cpuset){0});

    /* A cgroup that has gone cannot run any more. */
    if (r < 0 && r != -ESTALE) {
        life_mark(life, 1U << JOB_PAUSED);
        life->facts.missed.is_known = false;
    }
}

static void kernel_close(struct group *group, struct counter *counter)
{
    (void) group;
    kernel_counter_free(take_pointer(&counter->handle));
}

static bool lacks_room(const struct group *group, const struct counter *counter)
{
    return group_lacks_room(group, life_of(group, counter)->n_outer);
}

static int kernel_open(struct group *group, struct counter *counter)
{
    struct life *life = life_of(group, counter);
    const struct group *source = group_source(group);
    AUTO(cpuset_clear) struct cpuset unchanged = {0};
    union perf_attr attrs[PERF_MAX_GROUP];
    int r = 0;

    start_timers(group->engine->follower, life, life->directory);
    if (lacks_room(group, counter))
        return -ENOSPC;
    if (!counter->is_open)
        counter->handle = counter_new(group->n_members);

    /* A CPU whose source counter was reopened may have been offline, which stops these too. */
    ARRAY_FOREACH (on_cpu, source->counters, source->n_counters)
        if (on_cpu->is_open && on_cpu->open_serial <= counter->open_serial)
            cpuset_add(&unchanged, on_cpu->instance);
    close_all_but(counter->handle, &unchanged);
    group_attrs(group, attrs);
    ARRAY_FOREACH (on_cpu, source->counters, source->n_counters) {
        if (r < 0 || !on_cpu->is_open || has_cpu(counter->handle, on_cpu->instance))
            continue;
        life->joined_at = clock_now();
        r = open_cpu(counter->handle, attrs, group->n_members,
                     (struct perf_target){PERF_CGROUP, life->directory, on_cpu->instance},
                     &group->failed_member);
    }
    if (r == 0)
        r = switch_cpus(counter->handle, &group->engine->paused);
    if (r < 0 && !counter->is_open)
        kernel_close(group, counter);
    return r;
}

static int kernel_read(struct group *group, struct counter *counter, struct perf_reading *ret)
{
    return add_all_readings(counter->handle, group->n_members, ret);
}

const struct method kernel_method = {kernel_open, kernel_read, kernel_close,
                                     .is_outdated = lacks_room, .makes_copies = true};

/* Jobs may have run on a CPU that had no counters. Only BPF can tell which. */
void follow_notice_hotplug(struct follower *follower)
{
    if (!counts_by_kernel(follower))
        return;
    ARRAY_FOREACH (life, follower->followed.items, follower->followed.count) {
        life_mark(*life, 1U << JOB_LOST);
        (*life)->facts.missed.is_known = false;
    }
}

/* A cgroup's own events stand still while it sleeps, so only the source shows a CPU's loss. */
void kernel_flush(struct follower *follower)
{
    const struct host *host = follower->engine->plan->host;
    AUTO(cpuset_clear) struct cpuset online = {0};

    ARRAY_FOREACH (group, follower->events->groups, follower->events->n_groups)
        if (group_source(*group) && ((*group)->is_wanted || follower->events->n_wanted == 0))
            group_want(group_source(*group));

    /* A CPU runs tasks before the kernel announces it. */
    if (sysroot_read_cpus(host->root, &online, "/sys/devices/system/cpu/online") == 0 &&
        !cpuset_has_all(&host->topology.online, &online))
        follow_notice_hotplug(follower);
}

/* The timers overlap the pause at both ends, so that no moment goes unseen. */
static void switch_life(struct follower *follower, struct life *life)
{
    AUTO_CLOSE int directory = life_open_directory(follower, life);

    start_timers(follower, life, directory);
    ARRAY_FOREACH (group, follower->events->groups, follower->events->n_groups) {
        struct counter *counter = group_counter(*group, life->share.instance);

        /* A counter that will not stop is closed, since perfalloc's client expects a free PMU. */
        if (counter && counter->is_open &&
            switch_cpus(counter->handle, &follower->engine->paused) < 0) {
            counter_finish(*group, counter);
            counter_release(*group, counter);
        }
    }
    close_all_but(life->timers, &follower->engine->paused);
}

bool kernel_after_pause(struct follower *follower, uint64_t deadline)
{
    struct life *next;

    while ((next = lives_search(&follower->followed, follower->next_to_pause))) {
        switch_life(follower, next);
        follower->next_to_pause = next->share.id + 1;
        if (clock_now() >= deadline)
            return false;
    }
    return true;
}

/* A leap shows that the job was running when its events began. cpu.stat can tell for how long. */
static void account_leap(struct life *life, struct kernel_counter *kernel)
{
    if (!kernel || !kernel->has_leapt)
        return;
    if (life->facts.gaps.number == 0)
        life_mark(life, 1U << JOB_LATE);
    life->facts.missed.is_known = false;
    kernel->has_leapt = false;
}

static void account_timers(struct life *life)
{
    struct kernel_counter *timers = life->timers;
    struct perf_reading time;

    if (!timers || add_all_readings(timers, 1, &time) < 0 || time.enabled == 0)
        return;
    life_mark(life, 1U << JOB_PAUSED);
    life_add_missed(life, time.enabled);
    timers->closed[0].enabled -= time.enabled; /* The next reading starts from here. */
}

/* An event that no job needs may be absent, but a part of its count may not. */
static bool is_excused(const struct follower *follower, const struct group *group,
                       const struct total *total)
{
    if (total && total->tally.raw.enabled > 0)
        return false;
    ARRAY_FOREACH (member, group->plan->members, group->plan->n_members)
        if (jobs_require(*member))
            return false;
    return follower->slots[group->members[0]->slot].since == NEVER;
}

void kernel_account(struct follower *follower, struct life *life)
{
    struct facts *facts = &life->facts;
    unsigned gaps = 0;

    account_timers(life);
    account_leap(life, life->timers);

    /* A counter that did not open because the cgroup had gone is life_open()'s to mark. */
    ARRAY_FOREACH (group, follower->events->groups, follower->events->n_groups) {
        const struct counter *counter = group_counter(*group, life->share.instance);
        const struct total *total = series_total((*group)->members[0], life->share.instance);
        bool is_open = counter && counter->is_open;

        if (is_open)
            account_leap(life, counter->handle);
        if (total)
            facts->cputime.number = MAX(facts->cputime.number, total->tally.raw.enabled);
        if (!(*group)->plan || (is_open && total && total->is_live) ||
            (counter && counter->error == -ESTALE))
            continue;
        if (is_excused(follower, *group, total))
            continue;
        gaps |= 1U << (life->last_plan == follower->engine->n_plans ? JOB_LOST : JOB_RELOAD);
    }

    /* An event on a skipped CPU would interrupt it, so nothing tells whether the job went there. */
    if (!cpuset_equal(&follower->engine->plan->usable,
                      &follower->engine->plan->host->topology.online))
        gaps |= 1U << JOB_SKIPPED;
    life_mark(life, gaps);
    if (gaps != 0)
        facts->missed.is_known = false;
    if (!facts->missed.is_known)
        life_check_usage(follower, life);
    if (life->share.first_ran_at == 0 && facts->cputime.number + facts->missed.number > 0)
        life->share.first_ran_at = life->idle_until;
}
