// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a workload on a quiet CPU while the agent counts. */
#include "tools/verify/verify.h"

#include <errno.h>
#include <sys/resource.h>

/* No trial starts after this, so that all the checks together stay under a minute. */
#define TIME_FOR_TRIALS (7 * SECOND)

/* The agent scales a multiplexed count once 50 ms have passed, so this leaves none pending. */
#define IDLE_TIME (100 * MILLISECOND)

enum {
    MAX_TRIALS = 8,
    IDLE_FIELD = 4, /* Of a CPU's line in /proc/stat. */
};

int affinity_pin(int cpu)
{
    return affinity_set(&CPUSET_OF(cpu));
}

static uint64_t idle_ticks(const char *stat, int cpu)
{
    AUTO_FREE char *label = xasprintf("\ncpu%d ", cpu);
    const char *line = stat ? strstr(stat, label) : NULL;
    char *rest;
    uint64_t ticks;

    if (!line)
        return 0;
    ticks = strtoull(line + strlen(label), &rest, 10);
    for (int field = 2; field <= IDLE_FIELD; field++)
        ticks = strtoull(rest, &rest, 10);
    return ticks;
}

int find_idlest_cpu(const struct host *host, const struct cpuset *candidates)
{
    AUTO(cpuset_clear) struct cpuset shared = cpuset_without(candidates, &host->topology.isolated);
    AUTO_FREE char *before = NULL, *after = NULL;
    int best = -1;

    sysroot_read(host->root, &before, "/proc/stat");
    clock_sleep(IDLE_TIME);
    sysroot_read(host->root, &after, "/proc/stat");

    /* A tie goes to the higher number, since the first CPUs take most interrupts. */
    CPUSET_FOREACH (cpu, shared.n_ranges > 0 ? &shared : candidates)
        if (best < 0 || idle_ticks(after, cpu) - idle_ticks(before, cpu) >=
                            idle_ticks(after, best) - idle_ticks(before, best))
            best = cpu;
    return best;
}

int run_steps(const struct workload *workload, char **why)
{
    for (unsigned n = 0; n < workload->n_steps; n++) {
        int r = signals_caught() ? -EINTR : workload->step(workload->context);

        if (r < 0)
            return fail(why, r, "cannot run %s: %s", workload->description, strerror(-r));
    }
    return 0;
}

/* With the children's, since a cgroup's job is a child. */
static double cpu_seconds_now(void)
{
    struct rusage children = {0};

    getrusage(RUSAGE_CHILDREN, &children);
    return (double) clock_read(CLOCK_PROCESS_CPUTIME_ID) / (double) SECOND +
           pmtimevalToReal(&children.ru_utime) + pmtimevalToReal(&children.ru_stime);
}

/* The agent reads at some moment during a fetch, so the reference is read on both sides of it. */
static struct growth fetch(struct tap *tap, const struct workload *workload, int instance,
                           double *reference)
{
    struct growth growth;

    reference[0] = workload->read_reference ? workload->read_reference(workload->context) : NAN;
    growth = tap_fetch(tap, instance);
    reference[1] = workload->read_reference ? workload->read_reference(workload->context) : NAN;
    return growth;
}

static int refuse_pause(char **why)
{
    AUTO_FREE char *holders = agent_text("perfalloc.holders", NULL);
    bool is_held = holders && holders[0] != '\0';

    return fail(why, -EBUSY, "perfalloc paused the counters%s%s; try again when it has ended",
                is_held ? " for " : "", is_held ? holders : "");
}

/* Fails if the agent was not counting throughout, which is no fault of its counts. */
static int check_coverage(const struct tap *tap, const struct workload *workload,
                          const struct observation *seen, char **why)
{
    bool was_paused = seen->during.was_paused || seen->after.was_paused;
    bool has_gap = seen->during.enabled < 0.99 * seen->during.seconds;

    if (was_paused && (has_gap || !workload->outlasts_pauses))
        return refuse_pause(why);
    if (isnan(seen->before.count + seen->during.count + seen->after.count))
        return tap_explain_absence(tap, why);
    if (has_gap)
        return fail(why, -EAGAIN, "the event was off for part of the time, as during a reload");
    return 0;
}

static int observe(struct tap *tap, const struct workload *workload, int cpu,
                   struct observation *seen, char **why)
{
    int instance = workload->other_load == LOAD_OF_CPU ? cpu : workload->instance;
    double reference[4]; /* Just before and after the first fetch, and then the second. */
    double cpu_start;
    uint64_t start;
    int r = affinity_pin(cpu);

    if (r < 0)
        return fail(why, r, "cannot run on CPU %d: %s", cpu, strerror(-r));
    tap_fetch(tap, instance);
    clock_sleep(IDLE_TIME);

    start = clock_now();
    cpu_start = cpu_seconds_now();
    seen->before = fetch(tap, workload, instance, &reference[0]);
    if (seen->before.was_paused && !workload->outlasts_pauses)
        return refuse_pause(why);
    r = workload->cgroup ? run_in_cgroup(workload, why) : run_steps(workload, why);
    if (r < 0)
        return r;
    seen->during = fetch(tap, workload, instance, &reference[2]);
    seen->cpu_seconds = cpu_seconds_now() - cpu_start;
    seen->seconds = (double) (clock_now() - start) / (double) SECOND;
    if (workload->read_reference) {
        seen->min = reference[2] - reference[1];
        seen->max = reference[3] - reference[0];
    }

    clock_sleep(IDLE_TIME);
    seen->after = tap_fetch(tap, instance);
    return check_coverage(tap, workload, seen, why);
}

static void run_trial(struct check *check, const struct workload *workload, int cpu)
{
    struct observation seen = {.min = workload->expected * (1 - workload->below),
                               .max = workload->expected * (1 + workload->above)};
    json_t *trial = add_trial(check);
    AUTO_FREE char *why = NULL;

    set_at(trial, "cpu", json_integer(cpu));
    if (!workload->read_reference)
        set_at(trial, "expected", json_real(workload->expected));
    if (observe(&check->tap, workload, cpu, &seen, &why) == 0)
        why = judge_trial(trial, workload, &seen);
    set_at(trial, "reason", text_json(why));
}

void run_trials(struct check *check, const struct workload *workload, const struct cpuset *cpus)
{
    AUTO(cpuset_clear) struct cpuset allowed = affinity_get();
    AUTO(cpuset_clear) struct cpuset usable = cpuset_common(&allowed, cpus);
    uint64_t deadline = clock_now() + TIME_FOR_TRIALS;
    const json_t *trials = value_at(check->found, "trials");

    json_object_update_new(check->found, OBJECT({"workload", text_json(workload->description)},
                                                {"metric", text_json(check->tap.value->name)},
                                                {"events", strings_json(&check->tap.events)},
                                                {"unit", text_json(workload->unit)}));
    if (usable.n_ranges == 0) {
        check->reason = xasprintf("this process may not run on any CPU that is counted; start it "
                                  "with 'taskset -c %s'",
                                  CPU_LIST(cpus));
        return;
    }
    do {
        run_trial(check, workload, find_idlest_cpu(check->host, &usable));
        affinity_set(&allowed);
    } while (!is_settled(trials) && json_array_size(trials) < MAX_TRIALS &&
             clock_now() < deadline && !signals_caught());
    judge_check(check);
}
