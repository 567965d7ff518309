// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows each job through a node's samples, adding up its totals across the agent's restarts. */
#include "cli/job/reader.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "base/keyed.h"
#include "config/presets.h"

static bool is_asked_for(const char *pattern, const char *path, const char *id)
{
    const char *names[] = {path, id ? id : path,
                           strrchr(path, '/') ? strrchr(path, '/') + 1 : path};

    ARRAY_FOREACH (name, names, pattern ? ARRAY_SIZE(names) : 0)
        if (strcmp(pattern, *name) == 0 || fnmatch(pattern, *name, 0) == 0)
            return true;
    return !pattern;
}

static struct run *add_run(struct reader *reader, const char *path)
{
    AUTO_FREE char *id = presets_find_job(ALL_PRESETS, path);
    struct run *run;

    if (!is_asked_for(reader->records->pattern, path, id))
        return NULL;
    run = xcalloc(1, sizeof(*run));
    *run = (struct run){reader->node,
                        xstrdup(path),
                        take_pointer(&id),
                        NAN,
                        NAN,
                        reader->feed->time,
                        .agent_start = reader->node->agent_start,
                        NAN,
                        NAN};
    *ARRAY_APPEND(reader->records->runs, reader->records->n_runs) = run;
    map_remove(&reader->by_path, path);
    map_add(&reader->by_path, run->path, run);
    return run;
}

static bool has_new_agent(const struct run *run)
{
    double start = run->node->agent_start;

    return run->agent_start > 0 ? start != run->agent_start
                                : run->last_seen > 0 && start > run->last_seen;
}

/* A path that is made again goes on from its totals, unless the agent has forgotten them. */
static bool is_another_job(const struct reader *reader, const struct run *run, int instance)
{
    double started = feed_number(reader->started, instance);

    if (!isnan(started))
        return isnan(run->started) ? started > run->last_seen : started != run->started;
    return !isnan(run->ended) && has_new_agent(run);
}

/* The first release does not say when it started, but its counts then fall. */
static bool has_restarted(const struct reader *reader, const struct run *run, int instance)
{
    ARRAY_FOREACH (counted, reader->counts, reader->since ? 0 : reader->n_counts)
        if (counted->index < run->n_counts &&
            feed_number(counted->value, instance) < (double) run->counts[counted->index].value)
            return true;
    return has_new_agent(run);
}

/* Metrics that are logged apart may be older than the sample that has the job's end. */
static bool is_before_end(const struct reader *reader, const struct feed_metric *metric,
                          int instance)
{
    double time = metric->history.newer.time;

    return time < feed_number(reader->ended, instance) && time < reader->ended->history.newer.time;
}

static void take_counts(const struct reader *reader, struct run *run, int instance, bool has_run)
{
    while (run->n_counts < run->node->counts.count)
        *ARRAY_APPEND(run->counts, run->n_counts) = (struct count){.duty = NAN, NAN};
    ARRAY_FOREACH (count, run->counts, run->n_counts)
        count->is_stale |= has_run;
    ARRAY_FOREACH (counted, reader->counts, reader->n_counts) {
        const struct value *value = feed_value(counted->value, instance);
        struct count *count = &run->counts[counted->index];

        if (!value)
            continue;
        count->value = value->number;
        count->duty = fmin(count->duty_before, feed_number(counted->duty, instance));
        count->is_partial |= !count->has_value && run->cputime_before > 0;
        count->is_stale = is_before_end(reader, counted->value, instance);
        count->has_value = true;
    }
}

static void take_verdict(const struct reader *reader, struct run *run, int instance, bool has_run)
{
    const struct value *words = feed_value(reader->gaps, instance);
    double complete = feed_number(reader->complete, instance);
    unsigned gaps = 0;

    for (unsigned gap = 0; gap < N_AGENT_GAPS && words && words->text; gap++)
        gaps |= strstr(words->text, old_gap_word(gap)) ? 1U << gap : 0;
    if (complete == 0 && gaps == 0)
        gaps = 1U << JOB_LOST;

    /* To an agent that has been restarted, every job is late. */
    run->gaps |= run->gaps >> GAP_WORD_RESTART & 1 ? gaps & ~(1U << JOB_LATE) : gaps;
    run->has_verdict = !isnan(complete) || (run->has_verdict && !has_run);
}

static void take_values(const struct reader *reader, struct run *run, int instance)
{
    double cputime = feed_number(reader->cputime, instance), time = reader->feed->time;
    bool is_restart = has_restarted(reader, run, instance), has_run;

    if (is_restart) {
        run->gaps |= 1U << GAP_WORD_RESTART;
        run->cputime_before = run->cputime;
        ARRAY_FOREACH (count, run->counts, run->n_counts) {
            count->before += count->value;
            count->value = 0;
            count->duty_before = count->duty;
            count->is_partial |= count->is_stale;
        }
    }
    run->agent_start = run->node->agent_start;
    has_run = run->cputime_before + cputime > run->cputime;
    take_counts(reader, run, instance, has_run);
    take_verdict(reader, run, instance, has_run);
    if (!isnan(cputime)) {
        run->cputime = run->cputime_before + cputime;
        run->missed = feed_number(reader->missed, instance) - run->cputime_before;
        run->ended = feed_number(reader->ended, instance);
    }
    if (isnan(run->started))
        run->started = feed_number(reader->started, instance);
    for (size_t i = 0; i < N_RUN_TRACKS && reader->records->pattern; i++) {
        if (run->tracks[i].count == 0 && !isnan(run->started) && reader->run_tracks[i])
            track_add(&run->tracks[i], run->started, 0, false);
        track_add(&run->tracks[i], fmin(time, run->ended),
                  feed_number(reader->run_tracks[i], instance), is_restart);
    }
    run->last_seen = time;
}

static void take_instance(struct reader *reader, const struct feed_metric *metric, int instance)
{
    struct shown *shown = keyed_add(&reader->shown, &reader->n_shown, sizeof(*shown), instance);
    double cputime = feed_number(reader->cputime, instance);

    if (shown->seen_at == reader->feed->time)
        return;
    if (shown->seen_at == 0) {
        const char *path = feed_instance_name(reader->feed, metric, instance);

        shown->run = path ? map_get(&reader->by_path, path) : NULL;
        if (path && !shown->run)
            shown->run = add_run(reader, path);
        if (!(feed_number(reader->started, instance) > reader->node->last_time))
            shown->cputime = cputime;
    }
    shown->seen_at = reader->feed->time;
    reader->jobs_time += fmax(0, cputime - shown->cputime);
    shown->cputime = cputime;
    if (shown->run && shown->run->last_seen > 0 && is_another_job(reader, shown->run, instance))
        shown->run = add_run(reader, shown->run->path);
    if (shown->run)
        take_values(reader, shown->run, instance);
}

void runs_take_frame(struct reader *reader)
{
    bool has_jobs = false;
    size_t n_kept = 0;

    for (size_t i = 0; i <= reader->n_counts; i++) {
        const struct feed_metric *metric = i == 0 ? reader->cputime : reader->counts[i - 1].value;

        if (!metric || !metric->is_fresh || (i > 0 && reader->cputime))
            continue;
        has_jobs = true;
        ARRAY_FOREACH (value, metric->history.newer.values, metric->history.newer.count)
            take_instance(reader, metric, value->instance);
    }
    if (!has_jobs)
        return;
    ARRAY_FOREACH (shown, reader->shown, reader->n_shown)
        if (shown->seen_at == reader->feed->time)
            reader->shown[n_kept++] = *shown;
    reader->n_shown = n_kept;
    reader->node->interval =
        reader->node->last_time > 0 ? reader->feed->time - reader->node->last_time : INFINITY;
    reader->node->last_time = reader->feed->time;
    if (reader->cputime)
        track_add(&reader->node->tracks[TRACK_JOBS_TIME], reader->feed->time, reader->jobs_time,
                  false);
}

/* A job that went with no end in any sample may have done more after its last. */
void records_finish(struct records *records)
{
    ARRAY_FOREACH (item, records->runs, records->n_runs) {
        struct run *run = *item;

        run->is_running = isnan(run->ended) && run->last_seen == run->node->last_time;
        if (run->has_verdict && isnan(run->ended) && !run->is_running)
            run->gaps |= 1U << GAP_WORD_UNLOGGED;
        if (run->missed < 0)
            run->missed = 0;
        if (run->missed > 0 && run->gaps == 0)
            run->gaps = 1U << JOB_LOST;
    }
}
