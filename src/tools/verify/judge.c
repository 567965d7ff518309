// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Other load can only add to a count. So a low count is wrong however busy the machine is, while a
 * right or a high one means something only if the machine was quiet.
 */
#include "tools/verify/verify.h"

#include <string.h>

/* More than this share of the truth could hide a counter that reads low. */
#define MAX_LOAD 0.2

/* A multiplexed event gets a counter for some 4 ms at a time, and needs ten turns to be judged. */
#define MIN_RUNNING_SECONDS 0.04
#define MULTIPLEXED_TOLERANCE 0.1

enum {
    N_TO_SETTLE = 2, /* One burst of other load could lift a low count into the range. */
    N_TO_FAIL_HIGH = 3,
};

/* A check has the figures of the trial that stands for it. */
static const char *const figures[] = {"expected",   "got",  "min",     "max", "tolerance",
                                      "background", "duty", "seconds", "cpu"};

/* Without a trial to take them from, they are null. */
static void set_figures(json_t *object, const json_t *trial)
{
    ARRAY_FOREACH (key, figures, ARRAY_SIZE(figures))
        json_object_set(object, *key, trial ? json_object_get(trial, *key) : json_null());
}

void check_reset(struct check *check)
{
    json_object_update_new(check->found,
                           OBJECT({"result", text_json("skipped")}, {"reason", json_null()},
                                  {"workload", json_null()}, {"metric", json_null()},
                                  {"events", json_array()}, {"unit", json_null()}));
    set_figures(check->found, NULL);
    set_at(check->found, "trials", json_array());
}

json_t *add_trial(struct check *check)
{
    json_t *trial = OBJECT({"outcome", text_json("unclear")}, {"reason", json_null()});

    set_figures(trial, NULL);
    json_array_append_new(json_object_get(check->found, "trials"), trial);
    return trial;
}

/* Two estimates of how much other load has added to a count. */
struct load {
    double likely, worst;
};

static struct load estimate_load(const struct workload *workload, const struct observation *seen)
{
    double rate =
        fmax(seen->before.count / seen->before.seconds, seen->after.count / seen->after.seconds);
    double by_idle_rate = rate * seen->seconds;
    double by_lost_time =
        fmax(0, seen->seconds / seen->cpu_seconds - 1) * workload->others_speed * seen->max;

    /*
     * The idle rate misses a burst, and overstates a count that runs on in the idle loop. The lost
     * time misses interrupts, and overstates a neighbour that seldom causes the event.
     */
    if (workload->other_load == LOAD_OF_CPU)
        return (struct load){fmin(by_idle_rate, by_lost_time), fmax(by_idle_rate, by_lost_time)};
    if (workload->other_load == LOAD_OF_HOST)
        return (struct load){by_idle_rate, 2 * by_idle_rate};
    return (struct load){0};
}

char *judge_trial(json_t *trial, const struct workload *workload, const struct observation *seen)
{
    const double got = seen->during.count, duty = seen->during.duty;
    struct load load = estimate_load(workload, seen);
    double tolerance = workload->tolerance, ceiling, min, max;
    bool is_multiplexed = duty < 0.9999, is_noisy;

    json_object_update_new(trial, OBJECT({"got", number_json(got)}, {"duty", number_json(duty)},
                                         {"seconds", number_json(seen->seconds)}));
    if (workload->read_reference)
        set_at(trial, "expected", number_json((seen->min + seen->max) / 2));
    if (isnan(seen->min + seen->max) || seen->min <= 0)
        return xstrdup("the reference stood still or could not be read, so there is nothing to "
                       "compare with");

    /* At worst, all the time that the workload lost falls in the event's turns on a counter. */
    if (is_multiplexed)
        tolerance += MULTIPLEXED_TOLERANCE + fmax(0, 1 - seen->cpu_seconds / seen->seconds) / duty;
    ceiling = seen->max * (1 + tolerance);
    min = fmax(0, seen->min * (1 - tolerance));
    max = ceiling + load.likely;
    json_object_update_new(trial, OBJECT({"min", number_json(min)}, {"max", number_json(max)},
                                         {"tolerance", number_json(tolerance)},
                                         {"background", number_json(load.likely)}));

    /* A range is of use only if it tells the truth from its half. */
    is_noisy = load.likely > MAX_LOAD * seen->min || max >= 2 * min;

    if (is_multiplexed && (duty * seen->seconds < MIN_RUNNING_SECONDS || ceiling >= 2 * min))
        return xasprintf("the event had a counter for %.0f%% of the time, so its estimate is too "
                         "rough; count fewer events, or try when the machine is quieter",
                         100 * duty);
    if (got < min)
        set_at(trial, "outcome", text_json("low"));
    else if (!is_noisy && got <= max)
        set_at(trial, "outcome", text_json("right"));
    else if (!is_noisy && got > ceiling + load.worst)
        set_at(trial, "outcome", text_json("high"));
    else
        return xasprintf("other load may have added %.0f%% to the count; try again when the "
                         "machine is quieter",
                         100 * fmax(load.likely, got - seen->max) / seen->min);
    return NULL;
}

size_t count_with(const json_t *array, const char *key, const char *text)
{
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(array); i++)
        if (text_equal(text_at(json_array_get(array, i), key), text))
            count++;
    return count;
}

/* High counts settle nothing early: a later, quieter trial may still come out right. */
bool is_settled(const json_t *trials)
{
    return count_with(trials, "outcome", "right") >= N_TO_SETTLE ||
           count_with(trials, "outcome", "low") >= N_TO_SETTLE;
}

/* Reasons are alike if they are the same up to their first figure. */
static size_t count_alike(const json_t *trials, const json_t *trial)
{
    const char *reason = text_at(trial, "reason");
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(trials); i++) {
        const char *other = text_at(json_array_get(trials, i), "reason");

        if (reason && other && strncmp(other, reason, strcspn(reason, DIGITS)) == 0)
            count++;
    }
    return count;
}

/*
 * The last trial with that outcome and the commonest reason, or NULL. One trial that a busy machine
 * held up must not hide why all the others were unclear.
 */
static const json_t *typical_trial(const json_t *trials, const char *outcome)
{
    const json_t *best = NULL, *trial;
    size_t i;

    json_array_foreach (trials, i, trial)
        if (text_equal(text_at(trial, "outcome"), outcome) &&
            count_alike(trials, trial) >= count_alike(trials, best))
            best = trial;
    return best;
}

static void set_failed(struct check *check, const json_t *trials, const char *outcome)
{
    const json_t *trial = typical_trial(trials, outcome);

    set_at(check->found, "result", text_json("failed"));
    set_figures(check->found, trial);
    set_reason(
        &check->reason,
        "the agent counted %.0Lf%% of what was expected, and was too %s in %zu of %zu trials",
        100 * number_at(trial, "got") / number_at(trial, "expected"), outcome,
        count_with(trials, "outcome", outcome), json_array_size(trials));
}

void judge_check(struct check *check)
{
    const json_t *trials = value_at(check->found, "trials");
    const json_t *unclear = typical_trial(trials, "unclear");
    size_t n_right = count_with(trials, "outcome", "right");

    if (count_with(trials, "outcome", "low") >= N_TO_SETTLE) {
        set_failed(check, trials, "low");
    } else if (n_right >= N_TO_SETTLE) {
        set_at(check->found, "result", text_json("passed"));
        set_figures(check->found, typical_trial(trials, "right"));
    } else if (n_right == 0 && count_with(trials, "outcome", "high") >= N_TO_FAIL_HIGH) {
        set_failed(check, trials, "high");
    } else if (unclear) {
        set_figures(check->found, unclear);
        set_reason(&check->reason, "%s", text_at(unclear, "reason"));
    } else {
        set_figures(check->found, json_array_get(trials, json_array_size(trials) - 1));
        set_reason(&check->reason, "too few trials agreed; try again when the machine is quieter");
    }
}
