// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/counters.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* In a mask of counters, the general ones have the low 32 bits. */
#define GENERAL(count) ((UINT64_C(1) << (count)) - 1)
#define SPECIAL(number) (UINT64_C(1) << (32 + (number)))

/* Fixed counters, and the registers that some events need beside a counter. */
enum {
    FIXED_INSTRUCTIONS,
    FIXED_CYCLES,
    FIXED_REFERENCE,
    FIXED_SLOTS,
    FIRST_TOPDOWN,
    OFFCORE = FIRST_TOPDOWN + 8, /* There are two. */
    LATENCY = OFFCORE + 2,
    FRONTEND,

    MAX_GENERAL = 32,
    MAX_NEEDS = 64,
    POWER10 = 0x80,          /* The high half of its version register. */
    ANY_COUNTER_CODE = 0xc5, /* Every driver lets this raw event have any general counter. */
    LIBPFM_BITS = 0x530000,  /* libpfm4 sets Intel's enable and interrupt bits itself. */
};

/* For each counter or register that a load needs, a mask of those that would do. */
struct needs {
    uint64_t any_general; /* More counters, for every event that takes a general one. */
    uint64_t masks[MAX_NEEDS];
    size_t count;
};

static void need(struct needs *needs, uint64_t mask)
{
    if (mask & GENERAL(32))
        mask |= needs->any_general;
    if (needs->count < MAX_NEEDS)
        needs->masks[needs->count] = mask;
    needs->count++;
}

static bool is_event(const struct perf_event_attr *attr, uint64_t generic, uint64_t code)
{
    if (attr->type == PERF_TYPE_HARDWARE)
        return attr->config == generic;
    return attr->type != PERF_TYPE_HW_CACHE && (attr->config & ~(uint64_t) LIBPFM_BITS) == code;
}

/* From Ice Lake a core has eight general counters, but its caches' events can use only four. */
static uint64_t intel_general(const struct host *host, const struct encoding *encoding)
{
    const struct perf_event_attr *attr = &encoding->attr.fields;
    const struct pmu *pmu = encoding->pmu ? encoding->pmu : pmus_find_name(&host->pmus, "cpu");
    uint64_t code = attr->config & 0xff;
    bool is_free = code == 0x2e || code == 0x3c || (code >= 0x90 && code < 0xd0 && code != 0xa3);

    if (cpu_model_is(&host->cpu, "sierraforest"))
        return GENERAL(8);
    if (pmu ? pmu_is(pmu, "cpu_atom") : attr->type == PERF_TYPE_HARDWARE && host_is_hybrid(host))
        return GENERAL(6);
    if (cpu_model_is(&host->cpu, "icelakex"))
        is_free = (is_free && (code < 0xa8 || code > 0xbd)) || code == 0x0d || code == 0x0e;
    if (pmu && (pmu_find_event(pmu, "slots") || pmu_is(pmu, "cpu_core")) &&
        (attr->type == PERF_TYPE_HARDWARE || (attr->type != PERF_TYPE_HW_CACHE && is_free)))
        return GENERAL(8);
    return GENERAL(4);
}

/* Narrows the mask to the counters that the vendor's tables allow. */
static uint64_t within(uint64_t mask, const struct encoding *encoding)
{
    return mask & encoding->counters ? mask & encoding->counters : mask;
}

static void add_intel(const struct host *host, const struct encoding *encoding, struct needs *needs)
{
    const struct perf_event_attr *attr = &encoding->attr.fields;
    uint64_t general = within(intel_general(host, encoding), encoding);
    uint64_t code = attr->config & 0xff;

    if (encoding_needs_slots(encoding))
        need(needs, SPECIAL(FIRST_TOPDOWN + (attr->config >> 8 & 7)));
    else if (encoding_is_slots(encoding))
        need(needs, SPECIAL(FIXED_SLOTS));
    else if (is_event(attr, PERF_COUNT_HW_REF_CPU_CYCLES, 0x300))
        need(needs, SPECIAL(FIXED_REFERENCE));
    else if (is_event(attr, PERF_COUNT_HW_CPU_CYCLES, 0x3c))
        need(needs, general | SPECIAL(FIXED_CYCLES));
    else if (is_event(attr, PERF_COUNT_HW_INSTRUCTIONS, 0xc0))
        need(needs, general | SPECIAL(FIXED_INSTRUCTIONS));
    else
        need(needs, general);

    if (attr->config1 != 0 && (code == 0xcd || code == 0xc6))
        need(needs, SPECIAL(code == 0xcd ? LATENCY : FRONTEND));
    else if (attr->config1 != 0)
        need(needs, SPECIAL(OFFCORE) | SPECIAL(OFFCORE + 1));
}

/* From POWER10, the generic cycles and instructions have counters of their own. */
static uint64_t power_mask(const struct host *host, const struct perf_event_attr *attr)
{
    bool has_fixed = host->cpu.pvr >> 16 >= POWER10;

    if (has_fixed && is_event(attr, PERF_COUNT_HW_CPU_CYCLES, 0x600f4))
        return GENERAL(4) | SPECIAL(FIXED_CYCLES);
    if (has_fixed && is_event(attr, PERF_COUNT_HW_INSTRUCTIONS, 0x500fa))
        return GENERAL(4) | SPECIAL(FIXED_INSTRUCTIONS);
    return GENERAL(4);
}

static uint64_t uncore_mask(const struct host *host, const struct encoding *encoding)
{
    const struct pmu *pmu = pmus_find_type(&host->pmus, encoding->attr.fields.type);

    if (text_after(pmu->name, "uncore_") && encoding->attr.fields.config == 0xff)
        return SPECIAL(FIXED_CYCLES);
    if (pmu_is(pmu, "uncore_irp") || pmu_is(pmu, "uncore_ubox"))
        return GENERAL(2);
    if (pmu_is(pmu, "amd_df") &&
        (cpu_model_is(&host->cpu, "zen4") || cpu_model_is(&host->cpu, "zen5")))
        return GENERAL(16);
    return GENERAL(pmu_is(pmu, "amd_l3") ? 6 : 4);
}

/* As in the kernel's drivers. Where CPUs of one kind differ, it takes the fewest counters. */
static void add_needs(const struct host *host, const struct encoding *encoding, struct needs *needs)
{
    const struct perf_event_attr *attr = &encoding->attr.fields;

    if (!encoding_is_core(encoding, host)) {
        need(needs, within(uncore_mask(host, encoding), encoding));
    } else if (host->cpu.vendor == VENDOR_INTEL || pmus_have(&host->pmus, "cpu_core")) {
        add_intel(host, encoding, needs);
    } else if (host->cpu.vendor == VENDOR_AMD) {
        need(needs, GENERAL(6));
        if (attr->type == PERF_TYPE_RAW && (attr->config & 0xf000000ff) == 0x03)
            need(needs, GENERAL(6)); /* FLOPS take a pair. */
    } else if (pmus_have(&host->pmus, "cpu")) {
        need(needs, power_mask(host, attr));
    } else if (is_event(attr, PERF_COUNT_HW_CPU_CYCLES, 0x11)) {
        need(needs, GENERAL(6) | SPECIAL(FIXED_CYCLES)); /* Arm */
    } else {
        need(needs, GENERAL(6));
    }
}

/* The most general counters that a core of this maker's has. Intel's have 8 when SMT is off. */
static uint64_t most_general(enum vendor vendor)
{
    static const unsigned counts[] = {[VENDOR_INTEL] = 8, [VENDOR_AMD] = 6, [VENDOR_OTHER] = 31};

    return GENERAL(counts[vendor]);
}

static bool has_watchdog(const struct host *host, const struct encoding *encoding)
{
    return host->has_watchdog && encoding_is_core(encoding, host);
}

static int compare_choices(const void *a, const void *b)
{
    return COMPARE(__builtin_popcountll(*(const uint64_t *) a & UINT32_MAX),
                   __builtin_popcountll(*(const uint64_t *) b & UINT32_MAX));
}

/* As in the kernel, events with fewer choices go first, and fixed counters are preferred. */
static bool can_assign(const struct host *host, const struct load *load, uint64_t any_general)
{
    struct needs needs = {any_general};
    uint64_t used = 0;

    /* The watchdog counts the generic cycles event, whose attributes are all zeroes. */
    if (has_watchdog(host, load->events[0]))
        add_needs(host, &(struct encoding){.pmu = load->events[0]->pmu}, &needs);
    ARRAY_FOREACH (event, load->events, load->count)
        add_needs(host, *event, &needs);
    if (needs.count > MAX_NEEDS)
        return false;
    array_sort(needs.masks, needs.count, sizeof(*needs.masks), compare_choices);
    ARRAY_FOREACH (mask, needs.masks + 0, needs.count) {
        uint64_t left = *mask & ~used;

        if (left == 0)
            return false;
        if (left & ~GENERAL(32))
            left &= ~GENERAL(32);
        used |= left & -left;
    }
    return true;
}

/* Opens the load and the watchdog's event as one group. Only slots can lead top-down events. */
static int ask_kernel(const struct plan *plan, const struct load *load, int cpu)
{
    AUTO_FREE union perf_attr *attrs = xcalloc(load->count + 1, sizeof(*attrs));
    size_t count = 0;

    ARRAY_FOREACH (event, load->events, load->count) {
        if (encoding_needs_slots(*event) && !encoding_is_slots(load->events[0]))
            continue;
        attrs[count] = (*event)->attr;
        attrs[count].fields.pinned = attrs[count].fields.exclusive = 0;
        count++;
    }
    if (has_watchdog(plan->host, load->events[0]))
        count++;
    return plan->probe(attrs, count, cpu);
}

/* A driver refuses a group that could never have all its counters at once. */
static bool means_too_many(int error)
{
    return error == -EINVAL || error == -ENOSPC || error == -E2BIG;
}

/* The kernel has the last word, except that AMD's uncore drivers accept any group. */
static enum multiplexing judge(const struct plan *plan, const struct load *load, int cpu)
{
    const struct host *host = plan->host;
    bool is_core;

    if (load->count == 0)
        return MULTIPLEXED_NO;
    is_core = encoding_is_core(load->events[0], host);
    if (plan->probe) {
        int r = ask_kernel(plan, load, cpu);

        if (means_too_many(r))
            return MULTIPLEXED_YES;
        if (r == 0 && (is_core || host->cpu.vendor != VENDOR_AMD))
            return MULTIPLEXED_NO;
    }
    if (can_assign(host, load, 0))
        return MULTIPLEXED_NO;
    if (!is_core || can_assign(host, load, most_general(host->cpu.vendor)))
        return MULTIPLEXED_MAYBE;
    return MULTIPLEXED_YES;
}

bool counters_are_shared(const struct host *host, const struct encoding *a,
                         const struct encoding *b)
{
    uint32_t pool = encoding_pool(a, host);

    if (pool == 0 || pool != encoding_pool(b, host))
        return false;
    return pool != PERF_TYPE_RAW || !a->pmu || !b->pmu || a->pmu == b->pmu;
}

void load_add(struct load *load, const struct encoding *event)
{
    *ARRAY_APPEND(load->events, load->count) = event;
}

void load_clear(struct load *load)
{
    free(load->events);
}

static void add_group(const struct host *host, const struct plan_group *group, uint32_t pool,
                      struct load *load)
{
    ARRAY_FOREACH (member, group->members, group->n_members)
        if (encoding_pool(&(*member)->encoding, host) == pool)
            load_add(load, &(*member)->encoding);
}

static bool is_pinned(const struct plan_group *group)
{
    return group->members[0]->encoding.attr.fields.pinned;
}

static bool load_holds(const struct load *load, const struct encoding *encoding)
{
    ARRAY_FOREACH (event, load->events, load->count)
        if (*event == encoding)
            return true;
    return false;
}

bool counters_fit(const struct plan *plan, const struct load *load)
{
    AUTO(load_clear) struct load whole = {0};

    ARRAY_FOREACH (event, load->events, load->count)
        load_add(&whole, *event);
    ARRAY_FOREACH (event, plan->events.items, plan->events.count)
        if (is_pinned((*event)->group) && (*event)->verdict == PLAN_COUNT &&
            counters_are_shared(plan->host, &(*event)->encoding, load->events[0]) &&
            !load_holds(load, &(*event)->encoding))
            load_add(&whole, &(*event)->encoding);
    return can_assign(plan->host, &whole, 0);
}

/* A virtual machine may have fewer counters than its CPU, and only the kernel knows every rule. */
bool counters_can_group(const struct plan *plan, const struct load *load, int cpu)
{
    int r;

    if (!counters_fit(plan, load))
        return false;
    r = plan->probe ? ask_kernel(plan, load, cpu) : 0;
    return !means_too_many(r) && r != -ENOENT && r != -EOPNOTSUPP;
}

/*
 * Lowers the duties of groups that do not all fit one CPU. After the pinned groups, the kernel
 * takes the others in turn until one does not fit, and at each tick it starts one group further on.
 */
static void rotate(const struct plan *plan, const struct pool *pool, int cpu)
{
    AUTO(load_clear) struct load load = {0};
    AUTO_FREE struct claim **queue = NULL;
    AUTO_FREE size_t *n_turns = xcalloc(pool->n_claims, sizeof(*n_turns));
    size_t n_queued = 0, n_pinned;

    ARRAY_FOREACH (claim, pool->claims, pool->n_claims) {
        if (!cpuset_has(&(*claim)->cpus, cpu))
            continue;
        if (is_pinned((*claim)->group))
            add_group(plan->host, (*claim)->group, pool->id, &load);
        else
            *ARRAY_APPEND(queue, n_queued) = *claim;
    }
    n_pinned = load.count;
    for (size_t first = 0; first < n_queued; first++) {
        load.count = n_pinned;
        for (size_t i = first; i < first + n_queued; i++) {
            add_group(plan->host, queue[i % n_queued]->group, pool->id, &load);
            if (judge(plan, &load, cpu) != MULTIPLEXED_NO)
                break;
            n_turns[i % n_queued]++;
        }
    }
    for (size_t i = 0; i < n_queued; i++)
        queue[i]->duty = fmin(queue[i]->duty, (double) n_turns[i] / (double) n_queued);
}

static struct load load_on(const struct plan *plan, const struct pool *pool, int cpu)
{
    struct load load = {0};

    ARRAY_FOREACH (claim, pool->claims, pool->n_claims)
        if (cpuset_has(&(*claim)->cpus, cpu))
            add_group(plan->host, (*claim)->group, pool->id, &load);
    return load;
}

static void share_out_cpu(const struct plan *plan, struct pool *pool, int cpu)
{
    AUTO(load_clear) struct load load = load_on(plan, pool, cpu);
    enum multiplexing multiplexing;
    size_t n_events = 0;

    ARRAY_FOREACH (event, load.events, load.count)
        if (!encoding_needs_slots(*event))
            n_events++;
    multiplexing = judge(plan, &load, cpu);
    pool->n_events = MAX(pool->n_events, n_events);
    pool->multiplexing = MAX(pool->multiplexing, multiplexing);
    if (multiplexing != MULTIPLEXED_NO)
        rotate(plan, pool, cpu);
}

/* NULL unless the host's kinds of core each have a PMU that lists its CPUs. */
static const struct pmu *core_pmu_of(const struct host *host, int cpu)
{
    ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count)
        if (pmu->reach == PMU_CORE && cpuset_has(&pmu->cpus, cpu))
            return pmu;
    return NULL;
}

/* Asking the kernel is slow, and CPUs of one kind with the same claims have one answer. */
static bool differs_from(const struct host *host, const struct pool *pool, int cpu, int previous)
{
    if (previous < 0 || core_pmu_of(host, cpu) != core_pmu_of(host, previous))
        return true;
    ARRAY_FOREACH (claim, pool->claims, pool->n_claims)
        if (cpuset_has(&(*claim)->cpus, cpu) != cpuset_has(&(*claim)->cpus, previous))
            return true;
    return false;
}

/* Adds the claim to the pool of one of its events, which may be a new pool. */
static void add_claim(const struct host *host, const struct encoding *encoding, struct claim *claim,
                      struct pools *pools)
{
    uint32_t id = encoding_pool(encoding, host);
    struct pool *pool = NULL;

    if (id == 0 || claim->cpus.n_ranges == 0)
        return;
    ARRAY_FOREACH (known, pools->items, pools->count)
        if (known->id == id)
            pool = known;
    if (!pool) {
        pool = ARRAY_APPEND(pools->items, pools->count);
        *pool =
            (struct pool){id, id == PERF_TYPE_RAW ? "core" : pmus_find_type(&host->pmus, id)->name,
                          has_watchdog(host, encoding)};
    }
    if (pool->n_claims == 0 || pool->claims[pool->n_claims - 1] != claim)
        *ARRAY_APPEND(pool->claims, pool->n_claims) = claim;
}

struct pools counters_share_out(const struct plan *plan, struct claim *claims, size_t n_claims)
{
    struct pools pools = {0};

    ARRAY_FOREACH (claim, claims, n_claims) {
        claim->duty = 1;
        ARRAY_FOREACH (member, claim->group->members, claim->group->n_members)
            add_claim(plan->host, &(*member)->encoding, claim, &pools);
    }
    ARRAY_FOREACH (pool, pools.items, pools.count) {
        int previous = -1;

        CPUSET_FOREACH (cpu, &plan->usable) {
            if (differs_from(plan->host, pool, cpu, previous))
                share_out_cpu(plan, pool, cpu);
            previous = cpu;
        }
        free_pointer(&pool->claims);
    }
    return pools;
}

/*
 * A visitor stands for another program's event, which needs a general counter. This gives 0 if that
 * many fit beside the load, and otherwise fails as ask_kernel() does.
 */
static int try_visitors(const struct plan *plan, const struct load *load, int cpu, int n_visitors)
{
    AUTO(load_clear) struct load whole = {0};
    const struct pmu *pmu = core_pmu_of(plan->host, cpu);
    struct encoding visitor = {
        .attr.fields = {.type = pmu ? pmu->type : PERF_TYPE_RAW, .config = ANY_COUNTER_CODE},
        .pmu = pmu};

    ARRAY_FOREACH (event, load->events, load->count) {
        if ((*event)->attr.fields.exclusive)
            return -ENOSPC;
        load_add(&whole, *event);
    }
    for (int i = 0; i < n_visitors; i++)
        load_add(&whole, &visitor);
    if (plan->probe)
        return ask_kernel(plan, &whole, cpu);
    return can_assign(plan->host, &whole, 0) ? 0 : -ENOSPC;
}

bool counters_can_spare(const struct plan *plan, const struct load *load, int cpu)
{
    struct plan by_model = *plan;

    by_model.probe = NULL;
    return try_visitors(&by_model, load, cpu, COUNTERS_FOR_USERS) == 0 &&
           !means_too_many(try_visitors(plan, load, cpu, COUNTERS_FOR_USERS));
}

/* The CPU's free counters, up to `most`; or -errno. */
static int free_on_cpu(const struct plan *plan, const struct pool *pool, int cpu, int most)
{
    AUTO(load_clear) struct load load = load_on(plan, pool, cpu);

    for (int count = most; count > 0; count--) {
        int r = try_visitors(plan, &load, cpu, count);

        if (!means_too_many(r))
            return r < 0 ? r : count;
    }

    /* A driver that refuses even a lone visitor has told us nothing. */
    return try_visitors(plan, &(struct load){0}, cpu, 1);
}

static struct pool core_pool_of(const struct claims *claims)
{
    struct pool core = {PERF_TYPE_RAW};

    ARRAY_FOREACH (claim, claims->items, claims->count)
        *ARRAY_APPEND(core.claims, core.n_claims) = claim;
    return core;
}

static void pool_clear(struct pool *pool)
{
    free(pool->claims);
}

int counters_count_free(const struct plan *plan, const struct claims *claims)
{
    AUTO(pool_clear) struct pool core = core_pool_of(claims);
    int fewest = MAX_GENERAL, previous = -1;

    if (!plan->host->has_core_pmu)
        return -ENODEV;
    CPUSET_FOREACH (cpu, &plan->host->topology.online) {
        if (fewest > 0 && differs_from(plan->host, &core, cpu, previous))
            fewest = free_on_cpu(plan, &core, cpu, fewest);
        previous = cpu;
    }

    /* No core has so many, so its driver accepts any group. */
    return fewest == MAX_GENERAL ? -EOPNOTSUPP : fewest;
}

bool counters_suffice(const struct plan *plan, const struct claims *claims)
{
    AUTO(pool_clear) struct pool core = core_pool_of(claims);
    int previous = -1;

    CPUSET_FOREACH (cpu, &plan->usable) {
        if (differs_from(plan->host, &core, cpu, previous)) {
            AUTO(load_clear) struct load load = load_on(plan, &core, cpu);

            if (judge(plan, &load, cpu) != MULTIPLEXED_NO)
                return false;
        }
        previous = cpu;
    }
    return true;
}

void claims_clear(struct claims *claims)
{
    ARRAY_FOREACH (claim, claims->items, claims->count)
        cpuset_clear(&claim->cpus);
    free(claims->items);
}
