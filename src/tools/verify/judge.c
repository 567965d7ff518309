// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Other load can only add to a count. So a low count is wrong however busy the machine is, while a
 * right or a high one means something only if the machine was quiet.
 */
#include "tools/verify/internal.h"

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

static char *describe_load(const struct truth *truth, double got)
{
    double load = fmax(truth->likely_load, got - truth->max);

    return xasprintf("other load may have added %.0f%% to the count; try again when the machine "
                     "is quieter",
                     100 * load / truth->min);
}

void judge_trial(struct trial *trial, const struct truth *truth, double tolerance)
{
    const double got = trial->got, duty = trial->duty;
    bool is_multiplexed = duty < 0.9999;
    bool is_noisy;
    double ceiling;

    /* At worst, all the time that the workload lost falls in the event's turns on a counter. */
    trial->tolerance = tolerance;
    if (is_multiplexed)
        trial->tolerance += MULTIPLEXED_TOLERANCE + truth->lost_share / duty;
    ceiling = truth->max * (1 + trial->tolerance);
    trial->background = truth->likely_load;
    trial->min = fmax(0, truth->min * (1 - trial->tolerance));
    trial->max = ceiling + trial->background;

    /* A range is of use only if it tells the truth from its half. */
    is_noisy = trial->background > MAX_LOAD * truth->min || trial->max >= 2 * trial->min;

    if (is_multiplexed &&
        (duty * trial->seconds < MIN_RUNNING_SECONDS || ceiling >= 2 * trial->min))
        trial->reason = xasprintf("the event had a counter for %.0f%% of the time, so its estimate "
                                  "is too rough; count fewer events, or try when the machine is "
                                  "quieter",
                                  100 * duty);
    else if (got < trial->min)
        trial->outcome = OUTCOME_LOW;
    else if (!is_noisy && got <= trial->max)
        trial->outcome = OUTCOME_RIGHT;
    else if (!is_noisy && got > ceiling + truth->worst_load)
        trial->outcome = OUTCOME_HIGH;
    else
        trial->reason = describe_load(truth, got);
}

static size_t count_outcomes(const struct check *check, enum outcome outcome)
{
    size_t count = 0;

    ARRAY_FOREACH (trial, check->trials, check->n_trials)
        if (trial->outcome == outcome)
            count++;
    return count;
}

static const struct trial *last_with(const struct check *check, enum outcome outcome)
{
    const struct trial *last = NULL;

    ARRAY_FOREACH (trial, check->trials, check->n_trials)
        if (trial->outcome == outcome)
            last = trial;
    return last;
}

/* High counts settle nothing early: a later, quieter trial may still come out right. */
bool is_settled(const struct check *check)
{
    return count_outcomes(check, OUTCOME_RIGHT) >= N_TO_SETTLE ||
           count_outcomes(check, OUTCOME_LOW) >= N_TO_SETTLE;
}

static void set_failed(struct check *check, enum outcome outcome)
{
    check->result = RESULT_FAILED;
    check->shown = last_with(check, outcome);
    check->reason = xasprintf("the agent counted %.0f%% of what was expected, and was too %s in "
                              "%zu of %zu trials",
                              100 * check->shown->got / check->shown->expected,
                              outcome == OUTCOME_LOW ? "low" : "high",
                              count_outcomes(check, outcome), check->n_trials);
}

/* Reasons are alike if they are the same up to their first figure. */
static size_t count_alike(const struct check *check, const char *reason)
{
    size_t count = 0;

    ARRAY_FOREACH (trial, check->trials, check->n_trials)
        if (trial->outcome == OUTCOME_UNCLEAR &&
            strncmp(trial->reason, reason, strcspn(reason, DIGITS)) == 0)
            count++;
    return count;
}

/* One trial that a busy machine held up must not hide why all the others were unclear. */
static const struct trial *most_typical_unclear(const struct check *check)
{
    const struct trial *best = NULL;

    ARRAY_FOREACH (trial, check->trials, check->n_trials)
        if (trial->outcome == OUTCOME_UNCLEAR &&
            (!best || count_alike(check, trial->reason) >= count_alike(check, best->reason)))
            best = trial;
    return best;
}

void judge_check(struct check *check)
{
    size_t n_right = count_outcomes(check, OUTCOME_RIGHT);
    const struct trial *unclear = most_typical_unclear(check);

    if (count_outcomes(check, OUTCOME_LOW) >= N_TO_SETTLE) {
        set_failed(check, OUTCOME_LOW);
    } else if (n_right >= N_TO_SETTLE) {
        check->result = RESULT_PASSED;
        check->shown = last_with(check, OUTCOME_RIGHT);
    } else if (n_right == 0 && count_outcomes(check, OUTCOME_HIGH) >= N_TO_FAIL_HIGH) {
        set_failed(check, OUTCOME_HIGH);
    } else {
        check->shown = unclear ? unclear : &check->trials[check->n_trials - 1];
        check->reason = xstrdup(unclear ? unclear->reason
                                        : "too few trials agreed; try again when the machine is "
                                          "quieter");
    }
}
