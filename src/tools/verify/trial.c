// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a workload while the agent counts. */
#include "tools/verify/internal.h"

#include <errno.h>
#include <sys/resource.h>

/* No trial starts after this, so that all the checks together stay under a minute. */
#define TIME_FOR_TRIALS (7 * SECOND)

/* The agent scales a multiplexed count once 50 ms have passed, so this leaves none pending. */
#define IDLE_TIME (100 * MILLISECOND)

enum {
    MAX_TRIALS = 8
};

/* A workload's run, between two idle spells that show the other load. */
struct observation {
    struct growth before, during, after;
    double seconds;
    double cpu_seconds;
    double reference[4]; /* Just before and after the first fetch, and then the second. */
};

static double seconds_now(void)
{
    return (double) clock_now() / (double) SECOND;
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

static int observe(struct tap *tap, const struct workload *workload, int cpu,
                   struct observation *seen, char **why)
{
    int instance = workload->other_load == LOAD_OF_CPU ? cpu : workload->instance;
    double start, cpu_start;
    int r = affinity_pin(cpu);

    if (r < 0)
        return fail(why, r, "cannot run on CPU %d: %s", cpu, strerror(-r));
    tap_fetch(tap, instance);
    clock_sleep(IDLE_TIME);

    start = seconds_now();
    cpu_start = cpu_seconds_now();
    seen->before = fetch(tap, workload, instance, &seen->reference[0]);
    if (seen->before.was_paused && !workload->outlasts_pauses)
        return refuse_pause(why);
    r = workload->run(workload->context, why);
    if (r < 0)
        return r;
    seen->during = fetch(tap, workload, instance, &seen->reference[2]);
    seen->cpu_seconds = cpu_seconds_now() - cpu_start;
    seen->seconds = seconds_now() - start;

    clock_sleep(IDLE_TIME);
    seen->after = tap_fetch(tap, instance);
    return 0;
}

/* Fails if the agent was not counting throughout, which is no fault of its counts. */
static int check_coverage(const struct tap *tap, const struct workload *workload,
                          const struct observation *seen, char **why)
{
    bool was_paused = seen->during.was_paused || seen->after.was_paused;
    bool has_gap = seen->during.enabled < 0.99 * seen->during.seconds;

    if (was_paused && (has_gap || !workload->outlasts_pauses))
        return refuse_pause(why);
    if (isnan(seen->before.count + seen->during.count + seen->after.count)) {
        *why = tap_explain_absence(tap);
        return -ENODATA;
    }
    if (has_gap)
        return fail(why, -EAGAIN, "the event was off for part of the time, as during a reload");
    return 0;
}

static void estimate_load(const struct workload *workload, const struct observation *seen,
                          struct truth *truth)
{
    double rate =
        fmax(seen->before.count / seen->before.seconds, seen->after.count / seen->after.seconds);
    double by_idle_rate = rate * seen->seconds;
    double by_lost_time =
        fmax(0, seen->seconds / seen->cpu_seconds - 1) * workload->others_speed * truth->max;

    /*
     * The idle rate misses a burst, and overstates a count that runs on in the idle loop. The lost
     * time misses interrupts, and overstates a neighbour that seldom causes the event.
     */
    if (workload->other_load == LOAD_OF_CPU) {
        truth->likely_load = fmin(by_idle_rate, by_lost_time);
        truth->worst_load = fmax(by_idle_rate, by_lost_time);
    } else if (workload->other_load == LOAD_OF_HOST) {
        truth->likely_load = by_idle_rate;
        truth->worst_load = 2 * by_idle_rate;
    }
}

static void run_trial(struct tap *tap, const struct workload *workload, struct trial *trial)
{
    struct truth truth = {workload->expected * workload->min_ratio,
                          workload->expected * workload->max_ratio};
    struct observation seen = {0};

    if (observe(tap, workload, trial->cpu, &seen, &trial->reason) < 0 ||
        check_coverage(tap, workload, &seen, &trial->reason) < 0)
        return;
    trial->got = seen.during.count;
    trial->seconds = seen.seconds;
    trial->duty = seen.during.duty;
    truth.lost_share = fmax(0, 1 - seen.cpu_seconds / seen.seconds);
    if (workload->read_reference) {
        truth.min = seen.reference[2] - seen.reference[1];
        truth.max = seen.reference[3] - seen.reference[0];
        trial->expected = (truth.min + truth.max) / 2;
    }
    if (isnan(trial->expected) || truth.min <= 0) {
        trial->reason = xstrdup("the reference stood still or could not be read, so there is "
                                "nothing to compare with");
        return;
    }
    estimate_load(workload, &seen, &truth);
    judge_trial(trial, &truth, workload->tolerance);
}

void run_trials(struct check *check, const struct workload *workload, const struct cpuset *cpus)
{
    AUTO(cpuset_clear) struct cpuset allowed = affinity_get();
    AUTO(cpuset_clear) struct cpuset usable = cpuset_common(&allowed, cpus);
    uint64_t deadline = clock_now() + TIME_FOR_TRIALS;

    check->workload = xstrdup(workload->description);
    check->unit = workload->unit;
    if (usable.n_ranges == 0) {
        AUTO_FREE char *list = cpuset_format(cpus);

        check->reason = xasprintf("this process may not run on any CPU that is counted; start it "
                                  "with 'taskset -c %s'",
                                  list);
        return;
    }
    do {
        struct trial *trial = ARRAY_APPEND(check->trials, check->n_trials);

        *trial = TRIAL_WITHOUT_FIGURES;
        trial->cpu = find_idlest_cpu(check->host, &usable);
        trial->expected = workload->read_reference ? NAN : workload->expected;
        run_trial(&check->tap, workload, trial);
        affinity_set(&allowed);
    } while (!is_settled(check) && check->n_trials < MAX_TRIALS && clock_now() < deadline &&
             !signals_caught());
    judge_check(check);
}
