// SPDX-License-Identifier: GPL-2.0-or-later
/* Adds up a job's runs, and works out its formulas from the sums. */
#include "cli/job/job.h"

#include <math.h>

#include "engine/engine.h"
#include "plan/plan.h"

/* Nodes' clocks and a scheduler's steps differ, but a job's parts start well within this. */
#define MAX_STAGGER 300.0

/* pmlogger's default. */
#define USUAL_INTERVAL 60.0

static const struct figure *find_figure(const struct figures *figures, const char *name)
{
    ARRAY_FOREACH (figure, figures->items, figures->count)
        if (strcmp(figure->name, name) == 0)
            return figure;
    return NULL;
}

double figure_of(const struct figures *figures, const char *name)
{
    const struct figure *figure = find_figure(figures, name);

    return figure ? (double) figure->value : NAN;
}

static const struct count *count_named(const struct run *run, const char *name)
{
    for (size_t i = 0; i < run->n_counts; i++)
        if (strcmp(run->node->counts.items[i], name) == 0)
            return run->counts[i].has_value ? &run->counts[i] : NULL;
    return NULL;
}

/* A count that some node lacks, or that stopped before the job did, has no total. */
static void add_count(struct job_total *job, const char *name)
{
    const char *event = text_after(name, "hwcounters.");
    struct figures *figures = event ? &job->events : &job->derived;
    struct figure total = {event ? event : name + strlen("derived."), 0, NAN};

    if (find_figure(figures, total.name))
        return;
    ARRAY_FOREACH (run, job->runs, job->n_runs) {
        const struct count *count = count_named(*run, name);

        total.value +=
            count && !count->is_stale && !count->is_partial ? count->before + count->value : NAN;
        total.duty = fmin(total.duty, count ? count->duty : NAN);
    }
    *ARRAY_APPEND(figures->items, figures->count) = total;
}

static double total_of(const struct node *word, void *context)
{
    const struct job_total *job = context;
    AUTO_FREE char *name = word->word ? formula_spelling(word->word) : xstrdup("");
    const char *rest = text_after(name, "perfevent.");

    if (rest && strchr(rest, '.'))
        *strrchr(name, '.') = '\0';
    rest = rest ? rest : name;
    if (text_after(rest, "derived."))
        return figure_of(&job->derived, text_after(rest, "derived."));
    return text_after(rest, "hwcounters.")
               ? figure_of(&job->events, text_after(rest, "hwcounters."))
               : NAN;
}

static void add_formula(struct job_total *job, const char *name, const struct formula *formula,
                        const char *unit)
{
    double seconds = (job->is_running ? job->to : job->ended) - job->started;
    double value = formula->n_nodes > 0 ? formula_evaluate(formula, seconds, total_of, job) : NAN;

    if (!isnan(value))
        *ARRAY_APPEND(job->formulas.items, job->formulas.count) =
            (struct figure){name, value, NAN, unit};
}

/* The text that was in force at the job's last sample, or NULL. */
static const struct known_formula *formula_for(const struct run *run, const char *name)
{
    const struct known_formula *found = NULL;

    ARRAY_FOREACH (known, run->node->formulas, run->node->n_formulas)
        if (strcmp(known->name, name) == 0 && (!found || known->since <= run->last_seen))
            found = known;
    return found;
}

/* Nodes that define a name differently have no value for it together. */
static void add_formulas(struct job_total *job)
{
    const struct run *first = job->runs[0];

    ARRAY_FOREACH (entry, builtin_formulas().items, builtin_formulas().count) {
        AUTO(formula_clear) struct formula formula = {0};

        if (!formula_for(first, entry->name) &&
            formula_parse(entry->definition, 1, &formula, NULL) == 0)
            add_formula(job, entry->name, &formula, NULL);
    }
    ARRAY_FOREACH (known, first->node->formulas, first->node->n_formulas) {
        bool is_agreed = true;

        ARRAY_FOREACH (run, job->runs, job->n_runs) {
            const struct known_formula *own = formula_for(*run, known->name);

            is_agreed &= *run == first ? own == known : own && strcmp(own->text, known->text) == 0;
        }
        if (is_agreed)
            add_formula(job, known->name, &known->formula, known->unit);
    }
}

bool job_has_even_counts(const struct job_total *job)
{
    return !(job->gaps & (1U << JOB_RELOAD | 1U << JOB_LOST));
}

static double from_of(const struct run *run)
{
    return isnan(run->started) ? run->first_seen : run->started;
}

static double to_of(const struct run *run)
{
    return isnan(run->ended) ? run->last_seen : run->ended;
}

static int compare_figures(const void *a, const void *b)
{
    return strverscmp(((const struct figure *) a)->name, ((const struct figure *) b)->name);
}

struct job_total job_total_of(struct run *const *runs, size_t n_runs)
{
    struct job_total job = {runs, n_runs, .from = INFINITY, .has_verdict = true};
    bool has_start = true, has_end = true;

    for (size_t index = 0; index < n_runs; index++) {
        const struct run *run = runs[index];

        job.from = fmin(job.from, from_of(run));
        job.to = fmax(job.to, to_of(run));
        has_start &= !isnan(run->started);
        has_end &= !isnan(run->ended);
        job.cputime += run->cputime;
        job.missed += run->missed;
        job.gaps |= run->gaps;
        job.has_verdict &= run->has_verdict;
        job.is_running |= run->is_running;
        for (size_t i = 0; i < run->n_counts; i++)
            if (run->counts[i].has_value)
                add_count(&job, run->node->counts.items[i]);
    }
    job.started = has_start ? job.from : NAN;
    job.ended = has_end ? job.to : NAN;
    if (job_has_even_counts(&job))
        add_formulas(&job);
    array_sort(job.events.items, job.events.count, sizeof(struct figure), compare_figures);
    array_sort(job.formulas.items, job.formulas.count, sizeof(struct figure), compare_figures);
    return job;
}

void job_total_clear(struct job_total *job)
{
    free(job->events.items);
    free(job->derived.items);
    free(job->formulas.items);
}

static const char *key_of(const struct run *run)
{
    return run->id ? run->id : run->path;
}

static int compare_runs(const void *a, const void *b)
{
    const struct run *one = *(struct run *const *) a, *other = *(struct run *const *) b;
    int by_key = strverscmp(key_of(one), key_of(other));

    return by_key != 0 ? by_key : COMPARE(from_of(one), from_of(other));
}

static int compare_nodes(const void *a, const void *b)
{
    return strverscmp((*(struct run *const *) a)->node->name,
                      (*(struct run *const *) b)->node->name);
}

static int compare_jobs(const void *a, const void *b)
{
    const struct job_total *one = a, *other = b;

    return one->from != other->from ? COMPARE(one->from, other->from)
                                    : strverscmp(one->runs[0]->path, other->runs[0]->path);
}

/* A job has one id, at most one run on each node, and runs that overlap. */
static bool belongs(struct run *const *runs, size_t count, const struct run *next)
{
    double end = 0;

    ARRAY_FOREACH (run, runs, count) {
        if ((*run)->node == next->node)
            return false;
        end = fmax(end, to_of(*run));
    }
    return strcmp(key_of(runs[0]), key_of(next)) == 0 && from_of(next) <= end + MAX_STAGGER;
}

/* A run whose node's samples stop while the job goes on elsewhere is not just running. */
static void mark_stopped_nodes(struct run *const *runs, size_t count)
{
    double end = 0;

    ARRAY_FOREACH (run, runs, count)
        end = fmax(end, to_of(*run));
    ARRAY_FOREACH (run, runs, count) {
        if (!(*run)->is_running ||
            end <= (*run)->last_seen + fmin(2 * (*run)->node->interval, MAX_STAGGER))
            continue;
        (*run)->is_running = false;
        (*run)->gaps |= 1U << GAP_WORD_UNLOGGED;
    }
}

/* An ended job is shown for a while, so a node's sample from soon after it would have had it. */
static void find_unseen_nodes(const struct records *records, struct job_total *job)
{
    double until = job->to + USUAL_INTERVAL;

    ARRAY_FOREACH (run, job->runs, job->n_runs)
        until = fmax(until, (*run)->last_seen);
    ARRAY_FOREACH (node, records->nodes, records->n_nodes) {
        if (!(*node)->follows_jobs || (*node == job->runs[0]->node) ||
            track_has_point(&(*node)->tracks[TRACK_JOBS_TIME], job->from, until))
            continue;
        if (job->n_unseen++ == 0)
            job->first_unseen = *node;
    }
}

struct job_total *jobs_total(struct records *records, size_t *ret_count)
{
    struct job_total *jobs = NULL;

    *ret_count = 0;
    array_sort(records->runs, records->n_runs, sizeof(*records->runs), compare_runs);
    for (size_t first = 0, count; first < records->n_runs; first += count) {
        struct run **runs = &records->runs[first];

        for (count = 1; first + count < records->n_runs && belongs(runs, count, runs[count]);)
            count++;
        array_sort(runs, count, sizeof(*runs), compare_nodes);
        mark_stopped_nodes(runs, count);
        *ARRAY_APPEND(jobs, *ret_count) = job_total_of(runs, count);
        find_unseen_nodes(records, &jobs[*ret_count - 1]);
    }
    array_sort(jobs, *ret_count, sizeof(*jobs), compare_jobs);
    return jobs;
}

/* Memory traffic stops in a pause, and either may have had a gap. */
struct node_use job_node_use(const struct job_total *job)
{
    struct node_use use = {0};
    double busy = 0;

    ARRAY_FOREACH (item, job->runs, job->n_runs) {
        const struct run *run = *item;
        double growth[N_NODE_TRACKS], time;

        for (size_t i = 0; i < N_NODE_TRACKS; i++)
            growth[i] = track_growth(&run->node->tracks[i], run->started, to_of(run));
        use.joules += growth[TRACK_LOST] > 0 ? NAN : growth[TRACK_JOULES];
        use.bytes += growth[TRACK_LOST] > 0 || growth[TRACK_PAUSED] > 0 ? NAN : growth[TRACK_BYTES];
        use.is_share_of_jobs |= isnan(growth[TRACK_BUSY]);
        time = isnan(growth[TRACK_BUSY]) ? growth[TRACK_JOBS_TIME] : growth[TRACK_BUSY] * 1e6;

        /* The node's time is spread evenly between two samples, and a short job's is not. */
        busy += time < run->cputime ? run->cputime : time;
    }
    use.share = busy > 0 ? job->cputime / busy : NAN;
    return use;
}

const char *old_gap_word(unsigned gap)
{
    if (gap < N_AGENT_GAPS)
        return gap_word(gap);
    return gap == GAP_WORD_RESTART ? "restart" : "unlogged";
}

char *job_gap_words(const struct job_total *job)
{
    char *words = NULL;

    for (unsigned gap = 0; gap < N_GAP_WORDS; gap++)
        if (job->gaps >> gap & 1)
            text_append(&words, " ", "%s", old_gap_word(gap));
    return words ? words : xstrdup("");
}

const char *job_verdict(const struct job_total *job, enum tone *ret_tone)
{
    *ret_tone = job->gaps != 0 ? TONE_BAD : TONE_DOUBT;
    if (job->gaps != 0)
        return "no";
    if (!job->has_verdict || job->n_unseen > 0)
        return "unknown";
    *ret_tone = TONE_GOOD;
    return job->is_running ? "so far" : "yes";
}
