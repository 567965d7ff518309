// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows one cgroup through a node's samples, and adds up its totals across restarts. */
#include "jobs/ledger.h"

#include "config/presets.h"
#include "jobs/account.h"
#include "plan/plan.h"

/* A running job's last sample may be this much later than that of the node's counters. */
#define RECORDS_APART 0.1

/* Stands in for twice the logger's interval, where a node has only one sample. */
#define USUAL_SILENCE 300.0

/* An ended life that no sample has had for so long is not looked for again. */
#define LONGEST_ABSENCE 86400.0

enum {
    TIMELINE_POINTS = 128
};

/* NAN unless this sample has it. An older value may be of the path's previous life. */
static long double seen(const struct sighting *sighting, const struct pcp_metric *metric)
{
    return metric_is_fresh(metric) ? metric_number(metric, sighting->instance) : NAN;
}

static const char *seen_text(const struct sighting *sighting, const struct pcp_metric *metric)
{
    return metric_is_fresh(metric) ? metric_text(metric, sighting->instance) : NULL;
}

static bool has_ended(const struct job_life *life)
{
    return !isnan(life->record.facts[FIELD_ENDED]);
}

static bool has_new_agent(const struct job_life *life)
{
    double agent = life->node->agent;

    return life->agent > 0 ? agent != life->agent : agent > life->last_seen;
}

/* A cgroup that is older than its agent has no start, and archives from before 2.2 have no ids. */
static bool is_same_life(const struct job_life *life, const struct sighting *sighting)
{
    long double id = seen(sighting, sighting->metrics->id);
    long double started = seen(sighting, sighting->metrics->facts[FIELD_STARTED]);
    long double known_start = life->record.facts[FIELD_STARTED];

    if (!isnan(id) && !isnan(life->cgroup_id) && id != life->cgroup_id)
        return false;
    if (isnan(started))
        return !has_ended(life) || !has_new_agent(life);
    return isnan(known_start) ? !has_new_agent(life) && started <= life->record.from
                              : started == known_start;
}

static struct job_life *add_life(struct ledger *ledger, struct job_node *node, const char *path,
                                 double time)
{
    struct job_life *life = xcalloc(1, sizeof(*life));

    *life = (struct job_life){.node = node,
                              .path = xstrdup(path),
                              .kind = presets_find_kind(path),
                              .id = presets_find_job(ALL_PRESETS, path),
                              .record = job_record_new(),
                              .agent = node->agent,
                              .cgroup_id = NAN,
                              .last_seen = time};
    life->first_step = text_equal(life->kind, "slurm") ? STEP_UNKNOWN : STEP_WHOLE_JOB;
    life->record.from = time;
    life->record.doubts = 1U << DOUBT_NO_VERDICT;
    *ARRAY_APPEND(ledger->lives, ledger->n_lives) = life;
    *ARRAY_APPEND(node->uncharged, node->n_uncharged) = life;
    return life;
}

struct job_life *life_sighted(struct ledger *ledger, struct job_node *node, const char *path,
                              const struct sighting *sighting)
{
    struct job_life **latest = map_make(&node->by_path, path, sizeof(*latest));
    struct job_life *life;

    for (struct job_life **link = latest; (life = *link);) {
        if (has_ended(life) && life->last_seen < node->last_time - LONGEST_ABSENCE)
            *link = life->namesake;
        else if (is_same_life(life, sighting))
            return life;
        else
            link = &life->namesake;
    }
    life = add_life(ledger, node, path, sighting->time);
    life->namesake = *latest;
    *latest = life;
    return life;
}

/* Leaves in `record` all that has been counted of the life, by this agent and those before. */
static void add_up_agents(struct job_life *life)
{
    struct job_record *record = &life->record, *earlier = &life->earlier;
    long double started = record->facts[FIELD_STARTED], ended = record->facts[FIELD_ENDED];
    long double missed = record->facts[FIELD_MISSED];

    ARRAY_FOREACH (count, record->counts, record->n_counts)
        if (count->time < life->ran_until)
            count->figure.value = NAN;
    if (!earlier->facts)
        return;

    /* To a new agent the job is late, and all the CPU time before its own start was missed. */
    record->gaps = (record->gaps & ~(1U << JOB_LATE)) | 1U << JOB_RESTART;
    missed -= earlier->facts[FIELD_CPUTIME];
    job_record_merge(record, earlier, MEET_RESTART);
    record->facts[FIELD_STARTED] = started;
    record->facts[FIELD_ENDED] = ended;
    record->facts[FIELD_MISSED] = missed < 0 ? 0 : missed;
    job_record_clear(earlier);
}

static void start_anew(struct job_life *life)
{
    add_up_agents(life);
    life->earlier = life->record;
    life->record = job_record_new();
    life->record.from = life->earlier.from;
    life->record.facts[FIELD_STARTED] = life->earlier.facts[FIELD_STARTED];
    ARRAY_FOREACH (track, life->timeline + 0, N_LIFE_TRACKS)
        track->is_broken = true;
}

/* Version 2.0 does not say when it started, but its counts then fall. */
static bool has_restarted(struct job_life *life, const struct sighting *sighting)
{
    const struct job_metrics *metrics = sighting->metrics;

    if (life->node->agent > 0)
        return has_new_agent(life);
    ARRAY_FOREACH (count, life->record.counts, life->record.n_counts)
        ARRAY_FOREACH (metric, metrics->counts, metrics->n_counts)
            if (metric->name == count->name && seen(sighting, metric->value) < count->figure.value)
                return true;
    return false;
}

static int step_of(const char *child)
{
    const char *step = text_after(child, "step_");
    uint64_t number;

    if (step && parse_u64(step, &number) == 0 && number <= INT_MAX)
        return (int) number;
    return text_equal(step, "batch") ? STEP_BATCH : STEP_WHOLE_JOB;
}

static void take_verdict(struct job_life *life, const struct sighting *sighting, bool has_run)
{
    struct job_record *record = &life->record;
    long double complete = seen(sighting, sighting->metrics->complete);

    if (complete != 1)
        record->gaps |= gaps_parse(seen_text(sighting, sighting->metrics->gaps));
    if (complete == 0 && record->gaps == 0)
        record->gaps = 1U << JOB_LOST;
    if (!isnan(complete))
        record->doubts &= ~(1U << DOUBT_NO_VERDICT);
    else if (has_run)
        record->doubts |= 1U << DOUBT_NO_VERDICT;
}

/* Without the lives' own metrics, a path that is made again goes on from its old totals. */
static bool holds_several_lives(const struct job_life *life, const struct sighting *sighting)
{
    const struct pcp_metric *ended = sighting->metrics->facts[FIELD_ENDED];

    return seen(sighting, sighting->metrics->lives) > 1 ||
           (has_ended(life) && metric_is_fresh(ended) &&
            seen(sighting, ended) != life->record.facts[FIELD_ENDED]);
}

static void take_texts(struct job_record *record, const struct sighting *sighting)
{
    const struct job_metrics *metrics = sighting->metrics;
    const char *lacks = seen_text(sighting, metrics->lacks);

    if (lacks)
        record->lacks = words_parse(lack_kinds, N_LACKS, lacks, 0);
    for (enum job_list list = 0; list < N_JOB_LISTS; list++) {
        if (metric_is_fresh(metrics->lists[list])) {
            free(record->lists[list]);
            record->lists[list] = text_copy(seen_text(sighting, metrics->lists[list]));
        }
    }
}

void life_take_facts(struct job_life *life, const struct sighting *sighting)
{
    const struct job_metrics *metrics = sighting->metrics;
    const char *child = seen_text(sighting, metrics->first_child);
    long double *facts;
    bool has_run;

    if (has_restarted(life, sighting))
        start_anew(life);
    if (holds_several_lives(life, sighting))
        life->record.doubts |= 1U << DOUBT_MIXED;
    facts = life->record.facts;
    has_run = seen(sighting, metrics->facts[FIELD_CPUTIME]) > fmaxl(facts[FIELD_CPUTIME], 0);
    for (size_t i = 0; i < n_job_fields; i++)
        if (metric_is_fresh(metrics->facts[i]) && (i != FIELD_STARTED || isnan(facts[i])))
            facts[i] = seen(sighting, metrics->facts[i]);
    take_texts(&life->record, sighting);
    take_verdict(life, sighting, has_run);
    if (child && !life->earlier.facts && text_equal(life->kind, "slurm"))
        life->first_step = step_of(child);

    life->host = life->node->name;
    life->agent = life->node->agent;
    life->cgroup_id = seen(sighting, metrics->id);
    life->last_seen = sighting->time;
    life->record.from = fmin(life->record.from, (double) facts[FIELD_STARTED]);
    life->record.to = has_ended(life) ? (double) facts[FIELD_ENDED] : sighting->time;
    life->ran_until = fmin(has_run ? sighting->time : life->ran_until, life->record.to);
}

/* A sample from before its start has an earlier agent's counts, or an earlier life's. */
static bool is_before_start(const struct job_life *life, double time)
{
    return time < life->agent || time < life->record.facts[FIELD_STARTED];
}

/* A count may be logged apart from the facts, so each keeps the time of its own sample. */
void life_take_counts(struct job_life *life, const struct sighting *sighting)
{
    const struct job_metrics *metrics = sighting->metrics;
    bool is_with_facts = sighting->time == life->last_seen;

    ARRAY_FOREACH (metric, metrics->counts, metrics->n_counts) {
        long double value = metric_number(metric->value, sighting->instance);
        double time = metric->value->newer.time;
        struct job_count *count;

        if (isnan(value) || (!metric->value->is_fresh && is_before_start(life, time)))
            continue;
        count = job_record_count(&life->record, metric->name);
        count->cache_level = metric->cache_level;
        count->figure.value = value;
        count->figure.duty = (double) metric_number(metric->duty, sighting->instance);
        count->time = time;

        /* The records of one sample are moments apart. That matters only if the job ended then. */
        if (is_with_facts && metric->value->is_fresh && !has_ended(life))
            count->time = fmax(time, sighting->time);
    }
}

void life_extend_timeline(struct job_life *life)
{
    static const char *const names[N_LIFE_TRACKS] = {
        [TRACK_INSTRUCTIONS] = "derived.instructions", [TRACK_CYCLES] = "derived.cycles"};
    const long double *facts = life->record.facts;

    for (enum life_track which = 0; which < N_LIFE_TRACKS; which++) {
        struct track *track = &life->timeline[which];
        long double value = names[which] ? job_record_figure(&life->record, names[which]).value
                                         : job_record_cpu_time(&life->record);

        if (track->count == 0 && !isnan(value) && !isnan(facts[FIELD_STARTED]))
            track_add(track, life->record.from, 0);
        track_add(track, life->record.to, (double) value);
        track_thin(track, TIMELINE_POINTS);
    }
}

/* NAN unless the node's samples cover the whole life. */
static double charged(const struct job_life *life, enum node_track track)
{
    double slack = has_ended(life) ? 0 : RECORDS_APART;

    if (isnan(life->record.elapsed) || life->charged[track].until < life->record.to - slack)
        return NAN;
    return life->charged[track].growth;
}

/* Energy is counted through a pause, and memory traffic is not. */
static void set_node_use(struct job_life *life)
{
    long double *facts = life->record.facts;
    long double used = job_record_cpu_time(&life->record);
    double busy = charged(life, TRACK_BUSY);

    if (!(charged(life, TRACK_LOST) > 0)) {
        facts[FIELD_JOULES] = charged(life, TRACK_JOULES);
        facts[FIELD_BYTES] = charged(life, TRACK_PAUSED) > 0 ? NAN : charged(life, TRACK_BYTES);
        facts[FIELD_OWN_JOULES] = energy_estimate(life);
    }

    /* The node's time is spread evenly between two samples, and a short job's is not. */
    facts[FIELD_BUSY] = busy < used ? used : busy;
    life->record.is_share_of_jobs = life->node->is_share_of_jobs;
}

static const struct definition **find_formula(struct job_record *record, const char *name)
{
    ARRAY_FOREACH (formula, record->formulas, record->n_formulas)
        if (strcmp((*formula)->name, name) == 0)
            return formula;
    return NULL;
}

/* Each is the text in force at the life's last sample or, before any was logged, the first. */
static void set_formulas(struct job_life *life)
{
    struct job_record *record = &life->record;

    ARRAY_FOREACH (dated, life->node->formulas, life->node->n_formulas) {
        const struct definition **known = find_formula(record, dated->definition->name);

        if (!known)
            *ARRAY_APPEND(record->formulas, record->n_formulas) = dated->definition;
        else if (dated->since <= life->last_seen)
            *known = dated->definition;
    }
    ARRAY_FOREACH (entry, builtin_formulas().items, builtin_formulas().count) {
        const struct definition *builtin =
            find_formula(record, entry->name) ? NULL : definition_builtin(entry->name);

        if (builtin)
            *ARRAY_APPEND(record->formulas, record->n_formulas) = builtin;
    }
}

/* Whether it was in its node's last sample, and no sample of any node came much later. */
static bool is_running(const struct ledger *ledger, const struct job_life *life)
{
    const struct job_node *node = life->node;
    double silence = node->interval > 0 ? 2 * node->interval : USUAL_SILENCE;

    return !has_ended(life) && life->last_seen >= node->last_time &&
           ledger->last_time <= life->last_seen + silence;
}

void life_finish(struct ledger *ledger, struct job_life *life)
{
    struct job_record *record = &life->record;

    add_up_agents(life);
    record->is_running = is_running(ledger, life);
    if (!has_ended(life) && !record->is_running && !(record->doubts >> DOUBT_NO_VERDICT & 1))
        record->gaps |= 1U << JOB_UNLOGGED;
    if (record->facts[FIELD_MISSED] > 0 && record->gaps == 0)
        record->gaps = 1U << JOB_LOST;
    if (!(record->doubts >> DOUBT_MIXED & 1))
        record->elapsed = record->to - (double) record->facts[FIELD_STARTED];
    ARRAY_FOREACH (count, record->counts, record->n_counts)
        count->figure.gaps = record->gaps;
    account_settle(record);
    set_node_use(life);
    set_formulas(life);
}
