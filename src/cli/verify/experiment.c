// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/verify/experiment.h"

#include <errno.h>
#include <math.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/diag.h"
#include "cli/verify/affinity.h"
#include "cli/verify/interrupt.h"
#include "cli/verify/judge.h"

/* No trial starts after this, so that all the checks together stay under a minute. */
#define TIME_FOR_TRIALS (7 * SECOND)

/* The agent scales a multiplexed count once 50 ms have passed, so this leaves none pending. */
#define IDLE_TIME (100 * MILLISECOND)

enum {
    MAX_TRIALS = 8
};

/* A workload's run, between two idle spells that show the other load. */
struct observation {
    struct interval before, during, after;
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
static struct interval fetch(const struct experiment *experiment, int instance, double *reference)
{
    double (*read_reference)(void *) = experiment->workload->read_reference;
    struct interval interval;

    reference[0] = read_reference ? read_reference(experiment->ctx) : NAN;
    interval = count_reader_next(experiment->reader, instance);
    reference[1] = read_reference ? read_reference(experiment->ctx) : NAN;
    return interval;
}

static int refuse_pause(const struct experiment *experiment, char **why)
{
    const struct value *holders = latest_value(experiment->reader->holders, (int) PM_IN_NULL);
    bool is_held = holders && holders->text[0] != '\0';

    return fail(why, -EBUSY, "perfalloc paused the counters%s%s; try again when it has ended",
                is_held ? " for " : "", is_held ? holders->text : "");
}

static int observe(const struct experiment *experiment, int cpu, struct observation *seen,
                   char **why)
{
    int instance = experiment->other_load == LOAD_OF_CPU ? cpu : experiment->instance;
    double start, cpu_start;
    int r = affinity_pin(cpu);

    if (r < 0)
        return fail(why, r, "cannot run on CPU %d: %s", cpu, strerror(-r));
    count_reader_next(experiment->reader, instance);
    clock_sleep(IDLE_TIME);

    start = seconds_now();
    cpu_start = cpu_seconds_now();
    seen->before = fetch(experiment, instance, &seen->reference[0]);
    if (seen->before.was_paused && !experiment->outlasts_pauses)
        return refuse_pause(experiment, why);
    r = experiment->workload->run(experiment->ctx, why);
    if (r < 0)
        return r;
    seen->during = fetch(experiment, instance, &seen->reference[2]);
    seen->cpu_seconds = cpu_seconds_now() - cpu_start;
    seen->seconds = seconds_now() - start;

    clock_sleep(IDLE_TIME);
    seen->after = count_reader_next(experiment->reader, instance);
    return 0;
}

/* Fails if the agent was not counting throughout, which is no fault of its counts. */
static int check_coverage(const struct experiment *experiment, const struct observation *seen,
                          char **why)
{
    bool was_paused = seen->during.was_paused || seen->after.was_paused;
    bool has_gap = seen->during.enabled < 0.99 * seen->during.seconds;

    if (was_paused && (has_gap || !experiment->outlasts_pauses))
        return refuse_pause(experiment, why);
    if (isnan(seen->before.count + seen->during.count + seen->after.count)) {
        *why = reader_why_absent(experiment->reader);
        return -ENODATA;
    }
    if (has_gap)
        return fail(why, -EAGAIN, "the event was off for part of the time, as during a reload");
    return 0;
}

static void estimate_load(const struct experiment *experiment, const struct observation *seen,
                          struct measurement *measurement)
{
    double rate =
        fmax(seen->before.count / seen->before.seconds, seen->after.count / seen->after.seconds);
    double by_idle_rate = rate * seen->seconds;
    double by_lost_time = fmax(0, seen->seconds / seen->cpu_seconds - 1) *
                          experiment->workload->others_speed * measurement->max_truth;

    /*
     * The idle rate misses a burst, and overstates a count that runs on in the idle loop. The lost
     * time misses interrupts, and overstates a neighbour that seldom causes the event.
     */
    if (experiment->other_load == LOAD_OF_CPU) {
        measurement->likely_load = fmin(by_idle_rate, by_lost_time);
        measurement->worst_load = fmax(by_idle_rate, by_lost_time);
    } else if (experiment->other_load == LOAD_OF_HOST) {
        measurement->likely_load = by_idle_rate;
        measurement->worst_load = 2 * by_idle_rate;
    }
}

static void run_trial(const struct experiment *experiment, struct trial *trial)
{
    const struct workload *workload = experiment->workload;
    struct measurement measurement;
    struct observation seen = {0};

    if (observe(experiment, trial->cpu, &seen, &trial->reason) < 0 ||
        check_coverage(experiment, &seen, &trial->reason) < 0)
        return;
    measurement = (struct measurement){
        .got = trial->got = seen.during.count,
        .min_truth = workload->expected * workload->min_ratio,
        .max_truth = workload->expected * workload->max_ratio,
        .tolerance = workload->tolerance,
        .seconds = trial->seconds = seen.seconds,
        .duty = trial->duty = seen.during.duty,
        .lost_share = fmax(0, 1 - seen.cpu_seconds / seen.seconds),
    };
    if (workload->read_reference) {
        measurement.min_truth = seen.reference[2] - seen.reference[1];
        measurement.max_truth = seen.reference[3] - seen.reference[0];
        trial->expected = (measurement.min_truth + measurement.max_truth) / 2;
    }
    if (isnan(trial->expected) || measurement.min_truth <= 0) {
        trial->reason = xstrdup("the reference stood still or could not be read, so there is "
                                "nothing to compare with");
        return;
    }
    estimate_load(experiment, &seen, &measurement);
    judge_trial(&measurement, trial);
}

static void describe(const struct experiment *experiment, struct check *check)
{
    const struct reader *reader = experiment->reader;

    check->workload = xstrdup(experiment->workload->description);
    check->unit = experiment->workload->unit;
    check->metric = xstrdup(reader->metric);
    ARRAY_FOREACH (event, reader->events.items, reader->events.count)
        strings_take(&check->events, xstrdup(*event));
}

void run_trials(const struct experiment *experiment, struct check *check)
{
    const struct workload *workload = experiment->workload;
    AUTO(cpuset_clear) struct cpuset allowed = affinity_get();
    AUTO(cpuset_clear) struct cpuset cpus = cpuset_common(&allowed, experiment->cpus);
    uint64_t deadline = clock_now() + TIME_FOR_TRIALS;

    describe(experiment, check);
    if (cpus.n_ranges == 0) {
        AUTO_FREE char *list = cpuset_format(experiment->cpus);

        check->reason = xasprintf("this process may not run on any CPU that is counted; start it "
                                  "with 'taskset -c %s'",
                                  list);
        return;
    }
    do {
        struct trial *trial = ARRAY_APPEND(check->trials, check->n_trials);

        *trial = trial_without_figures();
        trial->cpu = find_idlest_cpu(experiment->host, &cpus);
        trial->expected = workload->read_reference ? NAN : workload->expected;
        run_trial(experiment, trial);
        affinity_set(&allowed);
    } while (!is_settled(check) && check->n_trials < MAX_TRIALS && clock_now() < deadline &&
             !is_interrupted());
    judge_check(check);
}

int open_host_total(const struct host *host, struct reader *reader, const char *name, char **why)
{
    AUTO_FREE char *total = xasprintf("host.derived.%s", name);
    int r = count_reader_open(reader, total, why);
    struct history *packages;

    if (r < 0)
        return r;
    packages = source_want(&reader->source, "package.derived.%s.value", name);
    source_read_next(&reader->source);
    if (packages && packages->newer.count < host->topology.units[UNIT_PACKAGE].count)
        return fail(why, -ENODATA,
                    "%s covers %zu of the %zu packages; leave a CPU of each out of skip_cpus",
                    total, packages->newer.count, host->topology.units[UNIT_PACKAGE].count);
    return 0;
}
