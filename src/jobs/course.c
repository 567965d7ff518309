// SPDX-License-Identifier: GPL-2.0-or-later
/* How an attempt went over time, from the timelines of its lives. */
#include "jobs/traits.h"

#include <sys/param.h>

enum {
    MAX_STEPS = 64,
    LEAST_FOR_STALL = 4, /* Samples. */
    LEAST_FOR_TREND = 8,
};

static const char *const channel_keys[N_CHANNELS] = {"cpus",   "cpu_waits", "io_waits", "ipc",
                                                     "memory", "watts",     "watched"};

/* The attempt's time, in equal steps. Its levels are those of one node, on average. */
struct course {
    struct period time;
    size_t n_steps, n_samples;
    struct level_sum sums[MAX_STEPS][N_CHANNELS];
    double busiest;
    double unsampled;    /* The most seconds that any node lacks. */
    struct period stall; /* That of every node at once. */
    json_t *nodes;       /* The CPUs that each node used, in each step. */
};

static void empty_sums(struct level_sum (*sums)[N_CHANNELS])
{
    for (size_t i = 0; i < MAX_STEPS; i++)
        for (enum channel channel = 0; channel < N_CHANNELS; channel++)
            sums[i][channel] = LEVEL_SUM_EMPTY;
}

/* It has no more digits than a timeline keeps. */
static json_t *level_json(double value)
{
    double scale = pow(10, 2 - floor(log10(value)));

    return number_json(value > 0 ? round(value * scale) / scale : value);
}

static double step_of(const struct course *course)
{
    return (course->time.to - course->time.from) / (double) course->n_steps;
}

/* Lives that ran side by side, as a pod's containers may, add up in most channels. */
static double node_mean(const struct level_sum *sum, enum channel channel, double step)
{
    bool adds_up = channel != CHANNEL_IPC && channel != CHANNEL_WATTS && channel != CHANNEL_WATCHED;

    return sum->sum / (adds_up ? fmin(sum->weight, step) : sum->weight);
}

static void add_node(struct course *course, struct job_life *const *lives, size_t count)
{
    struct level_sum sums[MAX_STEPS][N_CHANNELS];
    json_t *row = course->nodes ? json_array() : NULL;
    struct period stall = {0};
    double unsampled = 0;

    empty_sums(sums);
    ARRAY_FOREACH (life, lives, count) {
        const struct timeline *timeline = &(*life)->timeline;

        timeline_spread_out(timeline, course->time, course->n_steps, sums);
        if (timeline->stall.to - timeline->stall.from > stall.to - stall.from)
            stall = timeline->stall;
    }
    for (size_t i = 0; i < course->n_steps; i++) {
        double cpus = node_mean(&sums[i][CHANNEL_CPUS], CHANNEL_CPUS, step_of(course));

        for (enum channel channel = 0; channel < N_CHANNELS; channel++) {
            struct level_sum *own = &sums[i][channel];
            struct level_sum *all = &course->sums[i][channel];
            double mean = node_mean(own, channel, step_of(course));

            /* A step as short as a sample only straddles two, and has no range of its own. */
            if (course->n_samples <= course->n_steps && channel != CHANNEL_WATCHED)
                own->low = own->high = NAN;
            if (!isnan(mean))
                *all = (struct level_sum){all->weight + 1, all->sum + mean,
                                          fmin(all->low, fmin(own->low, mean)),
                                          fmax(all->high, fmax(own->high, mean))};
        }
        course->busiest = fmax(course->busiest, cpus);
        unsampled += sums[i][CHANNEL_WATCHED].weight - sums[i][CHANNEL_WATCHED].sum;
        if (row)
            json_array_append_new(row, level_json(cpus));
    }
    course->unsampled = fmax(course->unsampled, unsampled);
    if (row)
        json_array_append_new(course->nodes, row);

    /* Another of the node's cgroups may have worked meanwhile. */
    ARRAY_FOREACH (life, lives, count) {
        const struct timeline *timeline = &(*life)->timeline;

        if (timeline->from < stall.to && timeline_end(timeline) > stall.from)
            stall = (struct period){fmax(stall.from, timeline->stall.from),
                                    fmin(stall.to, timeline->stall.to)};
    }
    course->stall =
        (struct period){fmax(course->stall.from, stall.from), fmin(course->stall.to, stall.to)};
}

static void follow_course(struct course *course, const struct attempt *attempt)
{
    for (size_t i = 0, count; i < attempt->n_lives; i += count) {
        size_t n_spans = 0, n_samples = 0;

        count = attempt_count_on_node(attempt, i);
        ARRAY_FOREACH (life, attempt->lives + i, count) {
            n_spans += (*life)->timeline.n_spans;
            n_samples += (*life)->timeline.n_samples;
        }
        course->n_steps = MIN(MAX(course->n_steps, n_spans), MAX_STEPS);
        course->n_samples = MAX(course->n_samples, n_samples);
    }
    if (!(course->time.from < course->time.to))
        course->n_steps = 0;
    empty_sums(course->sums);
    for (size_t i = 0, count; i < attempt->n_lives && course->n_steps > 0; i += count) {
        count = attempt_count_on_node(attempt, i);
        add_node(course, &attempt->lives[i], count);
    }
}

static json_t *stall_json(const struct course *course)
{
    bool is_known = course->n_samples >= LEAST_FOR_STALL;
    double seconds = is_known ? fmax(course->stall.to - course->stall.from, 0) : NAN;

    return OBJECT(
        {"seconds", number_json(seconds)},
        {"after", number_json(seconds > 0 ? course->stall.from - course->time.from : seconds)});
}

/* The most that any node had held by the end of each quarter of the time. */
static json_t *trend_json(const struct course *course)
{
    static const char *const quarters[] = {"first", "second", "third", "last"};
    json_t *trend = json_object();
    double most = NAN;
    size_t step = 0;

    for (size_t i = 0; i < ARRAY_SIZE(quarters); i++) {
        for (; step < (i + 1) * course->n_steps / ARRAY_SIZE(quarters); step++)
            most = fmax(most, course->sums[step][CHANNEL_MEMORY].high);
        set_at(trend, quarters[i], number_json(most));
    }
    return trend;
}

static json_t *channel_json(const struct course *course, enum channel channel)
{
    json_t *means = json_array(), *lows = json_array(), *highs = json_array();
    json_t *levels = OBJECT({"mean", means}, {"low", lows}, {"high", highs});
    bool has_any = false;

    for (size_t i = 0; i < course->n_steps; i++) {
        const struct level_sum *sum = &course->sums[i][channel];

        json_array_append_new(means, level_json(sum->sum / sum->weight));
        json_array_append_new(lows, level_json(sum->low));
        json_array_append_new(highs, level_json(sum->high));
        has_any |= sum->weight > 0;
    }
    if (has_any)
        return levels;
    json_decref(levels);
    return json_null();
}

/* When each step was first seen on any node. */
static json_t *marks_json(const struct attempt *attempt)
{
    json_t *marks = json_object();

    ARRAY_FOREACH (life, attempt->lives, attempt->n_lives) {
        ARRAY_FOREACH (mark, (*life)->timeline.steps, (*life)->timeline.n_steps) {
            const json_t *known = json_object_get(marks, mark->name);

            if (!known || mark->time < json_number_value(known))
                json_object_set_new(marks, mark->name, number_json(mark->time));
        }
    }
    return marks;
}

static json_t *timeline_json(const struct course *course, const struct attempt *attempt)
{
    json_t *timeline =
        OBJECT({"from", number_json(course->time.from)}, {"step", number_json(step_of(course))},
               {"steps", marks_json(attempt)}, {"nodes", json_incref(course->nodes)});

    for (enum channel channel = 0; channel < N_CHANNELS; channel++)
        set_at(timeline, channel_keys[channel], channel_json(course, channel));
    return timeline;
}

void traits_add_course(json_t *job, const struct attempt *attempt, bool with_timeline)
{
    static const char too_few[] = "it has too few samples to show how it went over time";
    json_auto_t *nodes = with_timeline ? json_array() : NULL;
    struct course course = {{attempt->record.from, attempt->record.to},
                            .busiest = NAN,
                            .stall = {-INFINITY, INFINITY},
                            .nodes = nodes};

    follow_course(&course, attempt);
    set_at(job, "busiest", level_json(course.busiest));
    set_at(job, "unsampled", level_json(course.unsampled));
    set_at(job, "stall", stall_json(&course));
    if (with_timeline)
        set_at(job, "timeline", course.n_steps > 0 ? timeline_json(&course, attempt) : json_null());
    if (course.n_samples < LEAST_FOR_STALL)
        set_at(job, "unknown/stall", text_json(too_few));
    if (course.n_samples < LEAST_FOR_TREND) {
        empty_sums(course.sums);
        set_at(job, "unknown/memory_trend", text_json(too_few));
    }
    set_at(job, "memory_trend", trend_json(&course));
}
