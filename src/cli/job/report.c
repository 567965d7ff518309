// SPDX-License-Identifier: GPL-2.0-or-later
/* One job, on one screen. */
#include "cli/job/job.h"

#include <math.h>
#include <sys/param.h>

#include "cli/format.h"

enum {
    VALUE_COLUMN = 11,
    NUMBER_END = 32,
    NAME_COLUMN = 34,
    BAR_WIDTH = 40,
    RANGE_WIDTH = 22, /* Beside a plot. */
    MAX_NODES_SHOWN = 8,
};

static const char *const shares[] = {"retiring", "backend_bound", "frontend_bound",
                                     "bad_speculation"};

static const char *const gap_causes[N_GAP_WORDS] = {
    [JOB_LATE] = "it ran before the agent counted it",
    [JOB_PAUSED] = "it ran on a CPU that perfalloc held",
    [JOB_SKIPPED] = "it may have run on a CPU in skip_cpus",
    [JOB_RELOAD] = "one of its events was added or reopened while it ran",
    [JOB_LOST] = "one of its events was not counting for a while",
    [GAP_WORD_RESTART] = "the agent was restarted; the counts before and after are added up",
    [GAP_WORD_UNLOGGED] = "no sample has its end, so it may have done more",
};

#define HEADING(printer, text) print_at(printer, 0, TONE_BOLD, text)
#define LINE(printer, ...) print_at(printer, VALUE_COLUMN, TONE_PLAIN, __VA_ARGS__)

static void show_verdict(struct printer *printer, const struct job_total *job)
{
    AUTO_FREE char *missed = format_seconds(job->missed / 1e9);
    enum tone tone;
    const char *verdict = job_verdict(job, &tone);

    HEADING(printer, "Complete");
    if (job->gaps != 0 && job->missed > 0)
        print_at(printer, VALUE_COLUMN, tone, "no: the counts lack %s of CPU time, which is %.1f%%",
                 missed, 100 * job->missed / (job->missed + job->cputime));
    else if (job->gaps != 0)
        print_at(printer, VALUE_COLUMN, tone, "no: the counts may lack a part, of unknown size");
    else if (!job->has_verdict)
        print_at(printer, VALUE_COLUMN, tone,
                 "unknown: its last samples have no perfevent.cgroup.complete");
    else if (job->n_unseen > 0)
        print_at(printer, VALUE_COLUMN, tone,
                 "unknown: it lacks nothing on the nodes that have it");
    else
        print_at(printer, VALUE_COLUMN, tone, "%s%s", verdict,
                 job->is_running ? ": it had not ended by the last sample" : "");
    for (unsigned gap = 0; gap < N_GAP_WORDS; gap++)
        if (job->gaps >> gap & 1)
            LINE(printer, "%s: %s", old_gap_word(gap), gap_causes[gap]);
    if (job->n_unseen > 0)
        LINE(printer, "it may also have run on %s%s, whose archives have no sample from then",
             job->first_unseen->name, job->n_unseen > 1 ? " and other nodes" : "");
}

static void show_times(struct printer *printer, const struct job_total *job)
{
    const struct run *run = job->runs[0];
    AUTO_FREE char *from = format_date(job->from, "%F %T");
    AUTO_FREE char *to = format_date(job->to, job->to - job->from < 43200 ? "%T %Z" : "%F %T %Z");
    AUTO_FREE char *elapsed = format_seconds(job->to - job->started);
    AUTO_FREE char *cputime = format_seconds(job->cputime / 1e9);
    AUTO_FREE char *nodes =
        job->n_runs > 1 ? xasprintf("%zu nodes", job->n_runs) : xstrdup(run->node->name);

    HEADING(printer, "Job");
    LINE(printer, "%s%s%s, on %s", run->id ? run->id : "", run->id ? ": " : "", run->path, nodes);
    HEADING(printer, "Ran");
    if (isnan(job->started))
        LINE(printer, "since an unknown time; it was seen from %s to %s", from, to);
    else
        LINE(printer, "%s, from %s to %s", elapsed, from, to);
    if (isnan(job->cputime))
        return;
    HEADING(printer, "CPU time");
    if (job->to > job->started)
        LINE(printer, "%s, or %.2f CPUs", cputime, job->cputime / 1e9 / (job->to - job->started));
    else
        LINE(printer, "%s", cputime);
}

static bool is_share(const char *name)
{
    ARRAY_FOREACH (share, shares, ARRAY_SIZE(shares))
        if (strcmp(*share, name) == 0)
            return true;
    return false;
}

static void show_figures(struct printer *printer, const struct job_total *job)
{
    bool has_heading = false;

    if (job->events.count > 0)
        HEADING(printer, "Events");
    ARRAY_FOREACH (event, job->events.items, job->events.count) {
        AUTO_FREE char *count = format_count(event->value);
        AUTO_FREE char *name = xstrdup(event->name);

        if (isnan(event->value))
            text_append(&name, " ", "(it lacks a node, or a part of the job)");
        else if (event->duty < 1)
            text_append(&name, " ", "(an estimate, from %.0f%% of the time)",
                        floor(100 * event->duty));
        print_before(printer, MAX(NUMBER_END, VALUE_COLUMN + (int) strlen(count)), TONE_PLAIN, "%s",
                     count);
        print_at(printer, NAME_COLUMN, event->duty < 1 ? TONE_DOUBT : TONE_PLAIN, "%s", name);
        print_newline(printer);
    }
    if (!job_has_even_counts(job)) {
        HEADING(printer, "Formulas");
        LINE(printer, "none, since its events may cover different times");
    }
    ARRAY_FOREACH (formula, job->formulas.items, job->formulas.count) {
        AUTO_FREE char *value = format_figure((double) formula->value, formula->unit, "");

        if (is_share(formula->name))
            continue;
        if (!has_heading)
            HEADING(printer, "Formulas");
        has_heading = true;
        print_before(printer, NUMBER_END, TONE_PLAIN, "%s", value);
        print_at(printer, NAME_COLUMN, TONE_PLAIN, "%s", formula->name);
        print_newline(printer);
    }
}

static void show_topdown(struct printer *printer, const struct job_total *job)
{
    bool has_heading = false;

    ARRAY_FOREACH (name, shares, ARRAY_SIZE(shares)) {
        double share = figure_of(&job->formulas, *name);
        char bar[BAR_WIDTH + 1] = {0};

        if (isnan(share))
            continue;
        if (!has_heading)
            HEADING(printer, "Top-down");
        has_heading = true;
        memset(bar, '#', (size_t) lround((double) BAR_WIDTH * fmin(1, fmax(0, share))));
        LINE(printer, "%s", *name);
        print_before(printer, NUMBER_END, TONE_PLAIN, "%.0f%%", 100 * share);
        print_at(printer, NAME_COLUMN, TONE_PLAIN, "%s", bar);
        print_newline(printer);
    }
}

/* Over all nodes. A node adds nothing outside the time that the job ran there. */
static double growth_of(const struct job_total *job, enum run_track which, double from, double to)
{
    double growth = 0;

    ARRAY_FOREACH (run, job->runs, job->n_runs) {
        const struct track *track = &(*run)->tracks[which];
        double first = track->count > 0 ? fmax(from, track->points[0].time) : NAN;
        double last = track->count > 0 ? fmin(to, track->points[track->count - 1].time) : NAN;

        growth += last <= first ? 0 : track_growth(track, first, last);
    }
    return growth;
}

/* Each column is one step of time, with a mark as tall as its value. A blank has no value. */
static void show_plot(struct printer *printer, const struct job_total *job, bool is_ipc,
                      size_t n_steps)
{
    static const char marks[] = "_.:-=+*#";
    AUTO_FREE double *values = xcalloc(n_steps, sizeof(*values));
    AUTO_FREE char *plot = xcalloc(n_steps + 1, 1);
    double step = (job->to - job->from) / (double) n_steps, max = 0;

    for (size_t i = 0; i < n_steps; i++) {
        double from = job->from + step * (double) i;

        values[i] = is_ipc ? growth_of(job, TRACK_INSTRUCTIONS, from, from + step) /
                                 growth_of(job, TRACK_CYCLES, from, from + step)
                           : growth_of(job, TRACK_CPUTIME, from, from + step) / 1e9 / step;
        max = isfinite(values[i]) ? fmax(max, values[i]) : max;
    }
    if (max == 0)
        return;
    for (size_t i = 0; i < n_steps; i++)
        plot[i] = (char) (isfinite(values[i])
                              ? marks[lround(fmax(0, values[i]) / max * (sizeof(marks) - 2))]
                              : ' ');
    LINE(printer, "%-4s |%s| 0 to %.2f", is_ipc ? "IPC" : "CPUs", plot, max);
}

static void show_plots(struct printer *printer, const struct job_total *job)
{
    const struct track *tracks = job->runs[0]->tracks;
    size_t n_points = MAX(tracks[TRACK_CPUTIME].count, tracks[TRACK_CYCLES].count);
    size_t n_steps = MIN(n_points - 1, (size_t) (printer->width - VALUE_COLUMN - RANGE_WIDTH));

    if (n_points < 4)
        return;
    HEADING(printer, "Over time");
    show_plot(printer, job, false, n_steps);
    show_plot(printer, job, true, n_steps);
}

static void show_use(struct printer *printer, const char *what, double total, const char *unit,
                     double share)
{
    AUTO_FREE char *whole = format_scaled(total, unit);
    AUTO_FREE char *part = format_scaled(total * share, unit);

    if (isnan(total))
        LINE(printer, "%s: the samples do not have it for the whole job", what);
    else if (isnan(share))
        LINE(printer, "%s: %s", what, whole);
    else
        LINE(printer, "%s: %s, of which an estimated %s is the job's", what, whole, part);
}

static void show_node(struct printer *printer, const struct job_total *job, bool is_live)
{
    struct node_use use = job_node_use(job);

    HEADING(printer, "Node");
    if (is_live) {
        LINE(printer, "for its energy and memory traffic, and a plot, read an archive");
        return;
    }
    if (isnan(use.joules) && isnan(use.bytes)) {
        LINE(printer, "the samples have no energy or memory traffic for the whole job");
        return;
    }
    show_use(printer, "energy", use.joules, "J", use.share);
    show_use(printer, "memory traffic", use.bytes, "B", use.share);
    if (!isnan(use.share))
        LINE(printer, "the estimates go by its %.0f%% of the %s CPU time", 100 * use.share,
             use.is_share_of_jobs ? "followed jobs'" : "node's");
}

static void show_spread(struct printer *printer, const struct job_total *job)
{
    double min[] = {NAN, NAN}, max[] = {NAN, NAN};
    AUTO_FREE char *low = NULL;
    AUTO_FREE char *high = NULL;
    size_t n_shown = 0;

    HEADING(printer, "Nodes");
    ARRAY_FOREACH (run, job->runs, job->n_runs) {
        AUTO(job_total_clear) struct job_total part = job_total_of(run, 1);
        const double figures[] = {part.cputime / 1e9, figure_of(&part.formulas, "ipc")};
        AUTO_FREE char *cputime = format_seconds(figures[0]);
        AUTO_FREE char *ipc = format_fixed(figures[1]);
        AUTO_FREE char *gaps = job_gap_words(&part);

        for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
            min[i] = fmin(min[i], figures[i]);
            max[i] = fmax(max[i], figures[i]);
        }
        if ((job->n_runs <= MAX_NODES_SHOWN || part.gaps != 0) && n_shown++ < MAX_NODES_SHOWN)
            LINE(printer, "%s: %s of CPU time, IPC %s%s%s", (*run)->node->name, cputime, ipc,
                 gaps[0] ? ", incomplete: " : "", gaps);
    }
    low = format_seconds(min[0]);
    high = format_seconds(max[0]);
    if (!isnan(max[0]))
        LINE(printer, "spread: CPU time from %s to %s", low, high);
    if (!isnan(max[1]))
        LINE(printer, "spread: IPC from %.2f to %.2f", min[1], max[1]);
}

void job_write_report(const struct job_total *job, bool is_live)
{
    AUTO(printer_close) struct printer printer = printer_open_wide(stdout);

    show_verdict(&printer, job);
    show_times(&printer, job);
    show_figures(&printer, job);
    show_topdown(&printer, job);
    show_plots(&printer, job);
    show_node(&printer, job, is_live);
    if (job->n_runs > 1)
        show_spread(&printer, job);
    print_newline(&printer);
}
