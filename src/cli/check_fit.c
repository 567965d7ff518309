// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/check_fit.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/trial.h"
#include "counter/counter.h"
#include "plan/group.h"

/* From best to worst. */
enum verdict_on_turns {
    TURNS_NO,
    TURNS_MAYBE,
    TURNS_YES,
};

/* What nearly every uncore PMU has. */
enum {
    UNCORE_COUNTERS = 4
};

struct user {
    union perf_attr attr;
    struct cpuset cpus;
};

struct pool {
    uint32_t id;
    struct user *users;
    size_t n_users;
};

/* Intel has a counter set aside for each of these, and Arm for the first. Generic, and then raw. */
static size_t count_fixed(const struct host *host, const union perf_attr *attrs, size_t count)
{
    static const uint64_t intel[][2] = {{PERF_COUNT_HW_CPU_CYCLES, 0x3c},
                                        {PERF_COUNT_HW_INSTRUCTIONS, 0xc0},
                                        {PERF_COUNT_HW_REF_CPU_CYCLES, 0x300},
                                        {UINT64_MAX, 0x400}};
    static const uint64_t arm[][2] = {{PERF_COUNT_HW_CPU_CYCLES, 0x11}};
    bool is_intel = host->cpu.vendor == VENDOR_INTEL;
    size_t n_kinds = is_intel ? ARRAY_SIZE(intel) : host->cpu.vendor == VENDOR_OTHER;
    size_t n_fixed = 0;

    ARRAY_FOREACH (codes, is_intel ? intel : arm, n_kinds) {
        bool is_used = false;

        /* libpfm4 adds Intel's enable and interrupt bits. */
        ARRAY_FOREACH (attr, attrs, count)
            is_used |= attr->fields.type != PERF_TYPE_HW_CACHE &&
                       (attr->fields.config & ~0x530000ULL) ==
                           (*codes)[attr->fields.type != PERF_TYPE_HARDWARE];
        n_fixed += is_used;
    }
    return n_fixed;
}

static enum verdict_on_turns estimate(const struct host *host, uint32_t pool,
                                      const union perf_attr *attrs, size_t count)
{
    /* The general counters of a core: the fewest that one has, and the most. */
    static const size_t ranges[][2] = {
        [VENDOR_INTEL] = {4, 8}, [VENDOR_AMD] = {6, 6}, [VENDOR_OTHER] = {4, 31}};
    const size_t *range = ranges[host->cpu.vendor];

    if (pool != PERF_TYPE_RAW)
        return count > UNCORE_COUNTERS ? TURNS_MAYBE : TURNS_NO;
    count -= count_fixed(host, attrs, count);
    return count <= range[0] ? TURNS_NO : count > range[1] ? TURNS_YES : TURNS_MAYBE;
}

/* A driver refuses a group that could never have all its counters at once. */
static enum verdict_on_turns ask_kernel(const struct host *host, uint32_t pool, int cpu,
                                        const union perf_attr *attrs, size_t count)
{
    int r = trial_open(attrs, count, (struct perf_target){PERF_MACHINE, .cpu = cpu});

    if (r == -EINVAL || r == -ENOSPC || r == -E2BIG)
        return TURNS_YES;

    /* AMD's uncore drivers accept any group. */
    if (r < 0 || (pool != PERF_TYPE_RAW && host->cpu.vendor == VENDOR_AMD))
        return estimate(host, pool, attrs, count);
    return TURNS_NO;
}

static json_t *judge_pool(const struct plan *plan, const struct pool *pool, bool may_open)
{
    static const char *const words[] = {"no", "maybe", "yes"};
    const struct host *host = plan->host;
    bool has_watchdog = pool->id == PERF_TYPE_RAW && host->has_watchdog;
    AUTO_FREE union perf_attr *attrs = xcalloc(pool->n_users + 1, sizeof(*attrs));
    enum verdict_on_turns worst = TURNS_NO;
    size_t most = 0;

    CPUSET_FOREACH (cpu, &plan->usable) {
        enum verdict_on_turns verdict;
        size_t count = 0;

        ARRAY_FOREACH (user, pool->users, pool->n_users)
            if (cpuset_has(&user->cpus, cpu))
                attrs[count++] = user->attr;
        if (count == 0)
            continue;
        most = MAX(most, count);

        /* All zeroes is the generic cycles event, which is the watchdog's. */
        if (has_watchdog)
            attrs[count++] = (union perf_attr){.words = {0}};
        verdict = may_open ? ask_kernel(host, pool->id, cpu, attrs, count)
                           : estimate(host, pool->id, attrs, count);
        worst = MAX(worst, verdict);
    }
    return RECORD({"pmu", record_text(pool->id == PERF_TYPE_RAW
                                          ? "core"
                                          : pmus_find_type(&host->pmus, pool->id)->name)},
                  {"events", record_whole(most)}, {"watchdog", json_boolean(has_watchdog)},
                  {"multiplexed", record_text(words[worst])});
}

static struct pool *pool_with_id(struct pool **pools, size_t *n_pools, uint32_t id)
{
    struct pool *added;

    ARRAY_FOREACH (pool, *pools, *n_pools)
        if (pool->id == id)
            return pool;
    added = ARRAY_APPEND(*pools, *n_pools);
    added->id = id;
    return added;
}

json_t *fit_judge(const struct plan *plan, const struct map *opened)
{
    AUTO_FREE struct pool *pools = NULL;
    json_t *verdicts = json_array();
    size_t n_pools = 0;

    ARRAY_FOREACH (item, plan->events, plan->n_events) {
        const struct event *event = &(*item)->event;
        struct user user = {event->attr, open_cpus_of(*item, opened)};
        uint32_t id = host_pool_of(plan->host, event->attr.fields.type);
        struct pool *pool;

        if (id == 0 || user.cpus.n_ranges == 0 || event_needs_slots(event)) {
            cpuset_clear(&user.cpus);
            continue;
        }
        user.attr.fields.pinned = user.attr.fields.exclusive = 0; /* For a leader only. */
        pool = pool_with_id(&pools, &n_pools, id);
        *ARRAY_APPEND(pool->users, pool->n_users) = user;
    }
    ARRAY_FOREACH (pool, pools, n_pools) {
        json_array_append_new(verdicts, judge_pool(plan, pool, opened != NULL));
        ARRAY_FOREACH (user, pool->users, pool->n_users)
            cpuset_clear(&user->cpus);
        free(pool->users);
    }
    return verdicts;
}
