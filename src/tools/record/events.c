// SPDX-License-Identifier: GPL-2.0-or-later
/* From the user's spelling of an event to encodings that the kernel has agreed to sample. */
#include "tools/record/record.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "engine/engine.h"
#include "render/message.h"
#include "tools/host.h"

enum {
    DEFAULT_FREQUENCY = 1999, /* A prime, so that it keeps step with no timer of the program's. */
    MAX_PRECISION = 3,
};

static void check_event(const struct plan_event *event, bool is_system_wide)
{
    const struct encoding *encoding = &event->encoding;
    const char *spelling = encoding->spelling;

    if (event->resolution != RESOLVE_FOUND)
        quit(event->resolution == RESOLVE_DENIED ? EXIT_FAILURE : EXIT_USAGE, "%s: %s", spelling,
             event->reason);
    if (encoding_is_uncore(encoding) || encoding->is_gauge)
        quit(EXIT_USAGE,
             "%s measures a whole package and not the code on a CPU, so it cannot be sampled; "
             "count it with 'pcp perfevent stat -a'",
             spelling);
    if (encoding_needs_slots(encoding))
        quit(EXIT_USAGE,
             "%s is read from the slots counter, so it cannot be sampled; count it with "
             "'pcp perfevent stat'",
             spelling);
    if (!is_system_wide && event->was_placed)
        quit(EXIT_USAGE, "%s: a command is sampled on every CPU; remove the placement, or add -a",
             spelling);
    if (event->reason)
        quit(event->was_placed ? EXIT_USAGE : EXIT_FAILURE, "%s: %s", spelling, event->reason);
}

/* A generic event needs a PMU only on a hybrid CPU, where it is on each unless it names one. */
static void add_samplers(struct sampling *sampling, const struct plan_event *event)
{
    const struct host *host = sampling->host;
    const struct pmu *named = event->encoding.pmu;
    bool is_generic = perf_attr_is_generic(&event->encoding.attr);

    if (!is_generic || !host_is_hybrid(host)) {
        *ARRAY_APPEND(sampling->samplers, sampling->n_samplers) =
            (struct sampler){event, is_generic ? NULL : named, event->encoding.attr};
        return;
    }
    ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count) {
        struct sampler sampler = {event, pmu, event->encoding.attr};

        if (!pmu_is_core(pmu) || (named && named != pmu) ||
            (event->was_placed && cpuset_count_common(&pmu->cpus, &event->group->cpus) == 0))
            continue;
        sampler.attr.fields.config |= (uint64_t) pmu->type << PMU_TYPE_SHIFT;
        *ARRAY_APPEND(sampling->samplers, sampling->n_samplers) = sampler;
    }
}

/* Each p asks for a level, and P for the highest that the PMU has. */
static void ask_for_precision(struct sampling *sampling, const char *letters)
{
    size_t level = strchr(letters, 'P') ? MAX_PRECISION : MIN(strlen(letters), MAX_PRECISION);

    sampling->wants_most_precise = strchr(letters, 'P');
    if (level > 0)
        ARRAY_FOREACH (sampler, sampling->samplers, sampling->n_samplers)
            sampler->attr.fields.precise_ip = level & MAX_PRECISION;
}

static void resolve_event(struct sampling *sampling, const char *text)
{
    struct plan_options options = {.scope = sampling->target.mode == MODE_SYSTEM ? SCOPE_CPU
                                                                                 : SCOPE_TASK};
    AUTO(diags_clear) struct diags diags = {0};
    AUTO(strings_clear) struct strings items = {0};
    AUTO_FREE char *plain = xstrdup(text);
    AUTO_FREE char *precision = take_modifiers(plain, "pP");
    const struct plan_events *events;

    split_events(text, &items);
    sampling->name = text;
    sampling->plan = plan_one(sampling->host, plain, options, &diags);
    events = &sampling->plan->events;
    if (items.count > 1 || (events->count > 0 && events->groups[0]->n_members > 1) ||
        (events->count > 1 && !events->items[0]->is_from_pattern))
        quit(EXIT_USAGE, "%s: " ONE_EVENT, text);
    ARRAY_FOREACH (diag, diags.items, diags.count)
        if (diag->severity == DIAG_ERROR)
            quit(EXIT_USAGE, "%s", diag->text);
    if (events->count == 0)
        quit(EXIT_USAGE, "-e lacks an event");
    ARRAY_FOREACH (event, events->items, events->count) {
        check_event(*event, sampling->target.mode == MODE_SYSTEM);
        add_samplers(sampling, *event);
        if ((*event)->was_placed && sampling->target.cpus.n_ranges > 0)
            quit(EXIT_USAGE, "%s: give a placement or -C, not both", text);
        if ((*event)->was_placed)
            cpuset_add_all(&sampling->placement, &(*event)->group->cpus);
    }
    cpuset_add_all(&sampling->placement, &sampling->target.cpus);
    ask_for_precision(sampling, precision);
    ARRAY_FOREACH (diag, diags.items, diags.count)
        say("%s: %s", text, diag->text);
}

/* A tracepoint may fire seldom, so each one is taken. */
static void settle_rate(struct sampling *sampling)
{
    uint64_t max = UINT64_MAX;

    sysroot_read_u64(sampling->host->root, &max, "/proc/sys/kernel/perf_event_max_sample_rate");
    if (sampling->frequency == HIGHEST_FREQUENCY)
        sampling->frequency = max;
    if (sampling->frequency > max)
        quit(EXIT_USAGE,
             "-F %" PRIu64 ": kernel.perf_event_max_sample_rate is %" PRIu64 "; ask for no more",
             sampling->frequency, max);
    if (sampling->frequency > 0 || sampling->period > 0)
        return;
    if (sampling->samplers[0].attr.fields.type == PERF_TYPE_TRACEPOINT)
        sampling->period = 1;
    else
        sampling->frequency = MIN(DEFAULT_FREQUENCY, max);
}

static int probe(const struct sampling *sampling, const struct sampler *sampler)
{
    const struct cpuset *cpus = sampler->pmu && sampler->pmu->cpus.n_ranges > 0
                                    ? &sampler->pmu->cpus
                                    : &sampler->event->group->cpus;
    struct perf_target target = {PERF_TASK, getpid(), -1};
    union perf_attr attr = sampler->attr;
    AUTO_CLOSE int fd = -1;

    if (sampling->target.mode == MODE_PROCESS)
        target.which = sampling->target.pids[0];
    if (sampling->target.mode == MODE_SYSTEM)
        target = (struct perf_target){PERF_CPU, .cpu = cpuset_nth(cpus, 0)};
    attr.fields.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN;
    attr.fields.freq = sampling->frequency > 0;
    attr.fields.sample_period = attr.fields.freq ? sampling->frequency : sampling->period;
    fd = perf_open(&attr, target, -1);
    return MIN(fd, 0);
}

/* perf would put another event in the place of one that fails, so it gets none that does. */
static int probe_samplers(struct sampling *sampling, char **why)
{
    ARRAY_FOREACH (sampler, sampling->samplers, sampling->n_samplers) {
        int r = probe(sampling, sampler);

        if (perf_is_denial(r) && !sampler->attr.fields.exclude_kernel &&
            attr_leave_out_kernel(&sampler->attr)) {
            sampler->is_user_only = true;
            r = probe(sampling, sampler);
        }
        /* A recent kernel wants its own frames left out too, even from samples of user mode. */
        if (perf_is_denial(r) && sampler->attr.fields.exclude_kernel) {
            sampler->attr.fields.exclude_callchain_kernel = 1;
            r = probe(sampling, sampler);
        }
        while (r < 0 && sampling->wants_most_precise && sampler->attr.fields.precise_ip > 0) {
            sampler->attr.fields.precise_ip--;
            r = probe(sampling, sampler);
        }
        if (r == 0)
            continue;
        if (perf_is_denial(r) && sampling->target.n_pids > 0 &&
            kill(sampling->target.pids[0], 0) < 0)
            return fail(why, r, "process %d is another user's; run as that user, or as root",
                        sampling->target.pids[0]);
        if (sampler->attr.fields.precise_ip > 0 && sampling->host->has_core_pmu &&
            (r == -EOPNOTSUPP || r == -EINVAL))
            return fail(why, r,
                        "its PMU may not be that precise; write :P for the most that it has");
        if (r == -EOPNOTSUPP && sampling->host->has_core_pmu)
            return fail(why, r, "its PMU cannot interrupt the CPU; try -e cpu-clock");
        if (r == -EINVAL)
            return fail(why, r,
                        "the kernel finds it invalid; see whether 'pcp perfevent stat' can count "
                        "it, since some events can only be counted");
        *why = engine_explain(sampling->plan, sampler->event, r);
        return r;
    }
    return 0;
}

static void note_cpus(struct sampling *sampling)
{
    const struct cpuset *online = &sampling->host->topology.online;

    sampling->wanted = sampling->placement.n_ranges > 0 ? &sampling->placement : online;
    cpuset_clear(&sampling->served);
    ARRAY_FOREACH (sampler, sampling->samplers, sampling->n_samplers) {
        const struct pmu *pmu = sampler->pmu;
        bool has_own_cpus = pmu && pmu->reach == PMU_CORE && pmu->cpus.n_ranges > 0;

        cpuset_add_all(&sampling->served, has_own_cpus ? &pmu->cpus : online);
    }
}

static int try_event(struct sampling *sampling, const char *text, char **why)
{
    plan_free(sampling->plan);
    free_pointer(&sampling->samplers);
    sampling->n_samplers = 0;
    resolve_event(sampling, text);
    note_cpus(sampling);
    settle_rate(sampling);
    return probe_samplers(sampling, why);
}

void sampling_prepare(struct sampling *sampling)
{
    const char *text = sampling->event;
    AUTO_FREE char *why_not_cycles = NULL;
    AUTO_FREE char *why = NULL;

    if (!text && sampling->host->has_core_pmu &&
        try_event(sampling, "cycles", &why_not_cycles) == 0)
        return;
    if (try_event(sampling, text ? text : "cpu-clock", &why) < 0)
        quit(EXIT_FAILURE, "cannot sample %s: %s", sampling->name, why);
    if (why_not_cycles)
        say("sampling cpu-clock, since cycles cannot be sampled: %s", why_not_cycles);
    else if (!text)
        say("sampling cpu-clock, since this machine has no hardware PMU to count cycles");
}
