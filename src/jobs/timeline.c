// SPDX-License-Identifier: GPL-2.0-or-later
#include "jobs/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"

/* A job that runs and waits for less than this is idle. Each allocated CPU may poll a little. */
#define IDLE_CPUS 0.05
#define POLLING_SHARE 0.002

/* Over less time than this, a rate is mostly the delay between a reading and its timestamp. */
#define SHORTEST_SPAN 0.05

/* A logger's restart moves its next sample, and that alone leaves no hole. */
#define SHORTEST_HOLE 300

enum {
    MAX_SPANS = 64,
    MAX_STEP_MARKS = 16,
};

double timeline_end(const struct timeline *timeline)
{
    return timeline->n_spans > 0 ? timeline->spans[timeline->n_spans - 1].to : timeline->from;
}

void timeline_start(struct timeline *timeline, double time)
{
    timeline->from = timeline->active_at = time;
}

static float rounded(double value)
{
    union {
        float number;
        uint32_t bits;
    } both = {(float) value + 0.0F};

    if (!(both.number >= 0 && both.number < 1e30F))
        return NAN;
    both.bits = (both.bits + (1U << LEVEL_SHIFT) / 2) >> LEVEL_SHIFT << LEVEL_SHIFT;
    return both.number;
}

static void add_level(struct level_sum *sum, struct level level, double seconds)
{
    if (isnan(level.mean))
        return;
    sum->weight += seconds;
    sum->sum += level.mean * seconds;
    sum->low = fmin(sum->low, level.low);
    sum->high = fmax(sum->high, level.high);
}

static struct span join_spans(const struct span *spans, size_t count, double from)
{
    struct span joined = {spans[count - 1].to};

    for (enum channel channel = 0; channel < N_CHANNELS; channel++) {
        struct level_sum sum = LEVEL_SUM_EMPTY;

        for (size_t i = 0; i < count; i++)
            add_level(&sum, spans[i].levels[channel],
                      spans[i].to - (i > 0 ? spans[i - 1].to : from));
        joined.levels[channel] =
            (struct level){rounded(sum.sum / sum.weight), (float) sum.low, (float) sum.high};
    }
    return joined;
}

/* About half of the spans go, by being joined to their neighbours. */
static void thin(struct timeline *timeline)
{
    double from = timeline->from, shortest = 2 * (timeline_end(timeline) - from) / MAX_SPANS;
    size_t n_kept = 0, first = 0;

    for (size_t i = 0; i < timeline->n_spans; i++) {
        if (timeline->spans[i].to - from < 0.99 * shortest && i + 1 < timeline->n_spans)
            continue;
        timeline->spans[n_kept] = join_spans(&timeline->spans[first], i + 1 - first, from);
        from = timeline->spans[n_kept++].to;
        first = i + 1;
    }
    timeline->n_spans = n_kept;
}

static void add_span(struct timeline *timeline, double to, const double values[N_CHANNELS])
{
    struct span *span;

    if (timeline->n_spans == MAX_SPANS)
        thin(timeline);
    span = ARRAY_APPEND(timeline->spans, timeline->n_spans);
    span->to = to;
    for (enum channel channel = 0; channel < N_CHANNELS; channel++) {
        float value = rounded(values[channel]);

        span->levels[channel] = (struct level){value, value, value};
    }
}

void timeline_break(struct timeline *timeline, double time)
{
    static const double nothing[N_CHANNELS] = {NAN, NAN, NAN, NAN, NAN, NAN, 0};

    if (timeline->from > 0 && time > timeline_end(timeline))
        add_span(timeline, time, nothing);
    timeline->active_at = timeline_end(timeline);
    timeline->totals = (struct life_totals){NAN, NAN, NAN, NAN, NAN};
}

static bool has_step_mark(const struct timeline *timeline, const char *name, size_t length)
{
    ARRAY_FOREACH (mark, timeline->steps, timeline->n_steps)
        if (strncmp(mark->name, name, length) == 0 && mark->name[length] == '\0')
            return true;
    return false;
}

static void mark_steps(struct timeline *timeline, const char *words)
{
    for (; words && timeline->n_steps < MAX_STEP_MARKS; words = strchr(words, ' ')) {
        size_t length;

        words += strspn(words, " ");
        length = MIN(strcspn(words, "="), sizeof(timeline->steps->name) - 1);
        if (length > 0 && words[0] != '*' && !has_step_mark(timeline, words, length)) {
            struct step_mark *mark = ARRAY_APPEND(timeline->steps, timeline->n_steps);

            memcpy(mark->name, words, length);
            mark->time = timeline_end(timeline);
        }
    }
}

static void watch_for_stall(struct timeline *timeline, const struct timeline_sample *sample,
                            const double values[N_CHANNELS])
{
    double activity = values[CHANNEL_CPUS] + fmax(values[CHANNEL_CPU_WAITS], 0) +
                      fmax(values[CHANNEL_IO_WAITS], 0);

    if (!(activity < IDLE_CPUS + POLLING_SHARE * fmax(sample->cpus, 0)))
        timeline->active_at = sample->time;
    if (sample->time - timeline->active_at > timeline->stall.to - timeline->stall.from)
        timeline->stall = (struct period){timeline->active_at, sample->time};
}

static double growth(double now, double before)
{
    return now >= before ? now - before : NAN;
}

void timeline_add(struct timeline *timeline, const struct timeline_sample *sample)
{
    const struct life_totals *now = &sample->totals, *before = &timeline->totals;
    double seconds = sample->time - timeline_end(timeline);
    bool is_hole = sample->interval > 0 && seconds > fmax(3 * sample->interval, SHORTEST_HOLE);
    const double values[N_CHANNELS] = {
        [CHANNEL_CPUS] = growth(now->cpu_time, before->cpu_time) / seconds,
        [CHANNEL_CPU_WAITS] = growth(now->cpu_waits, before->cpu_waits) / seconds,
        [CHANNEL_IO_WAITS] = growth(now->io_waits, before->io_waits) / seconds,
        [CHANNEL_IPC] =
            growth(now->instructions, before->instructions) / growth(now->cycles, before->cycles),
        [CHANNEL_MEMORY] = sample->memory,
        [CHANNEL_WATTS] = sample->watts,
        [CHANNEL_WATCHED] = !is_hole};

    if (!(seconds > (timeline->n_spans > 0 ? SHORTEST_SPAN : 0)))
        return;
    if (timeline->from == 0) {
        timeline_start(timeline, sample->time);
    } else {
        mark_steps(timeline, sample->steps);
        add_span(timeline, sample->time, values);
        watch_for_stall(timeline, sample, values);
        timeline->n_samples++;
    }
    timeline->totals = *now;
}

void timeline_spread_out(const struct timeline *timeline, struct period time, size_t n_steps,
                         struct level_sum (*sums)[N_CHANNELS])
{
    double step = (time.to - time.from) / (double) n_steps, from = timeline->from;

    ARRAY_FOREACH (span, timeline->spans, timeline->n_spans) {
        for (size_t i = (size_t) fmax((from - time.from) / step, 0); i < n_steps; i++) {
            double start = time.from + step * (double) i;
            double seconds = fmin(span->to, start + step) - fmax(from, start);

            if (start >= span->to)
                break;

            /* A sliver is only rounding, and must not carry a peak into the next step. */
            if (seconds > 1e-3 * fmin(step, span->to - from))
                for (enum channel channel = 0; channel < N_CHANNELS; channel++)
                    add_level(&sums[i][channel], span->levels[channel], seconds);
        }
        from = span->to;
    }
}

void timeline_clear(struct timeline *timeline)
{
    free(timeline->spans);
    free(timeline->steps);
    *timeline = (struct timeline){0};
}
