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

/* NAN unless this sample has it. An older value may be of the path's previous life. */
static long double seen(const struct sighting *sighting, const struct pcp_metric *metric)
{
    return metric_is_fresh(metric) ? metric_number(metric, sighting->instance) : NAN;
}

static const char *seen_text(const struct sighting *sighting, const struct pcp_metric *metric)
{
    return metric_is_fresh(metric) ? metric_text(metric, sighting->instance) : NULL;
}

bool life_has_ended(const struct job_life *life)
{
    return !isnan(life->latest.facts[FIELD_ENDED]);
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
    long double known_start = life->latest.facts[FIELD_STARTED];

    if (!isnan(id) && !isnan(life->cgroup_id) && id != life->cgroup_id)
        return false;
    if (isnan(started))
        return !life_has_ended(life) || !has_new_agent(life);
    return isnan(known_start) ? !has_new_agent(life) && started <= life->latest.from
                              : started == known_start;
}

struct job_life *ledger_add_life(struct ledger *ledger, struct job_node *node, const char *path)
{
    struct job_life *life = xcalloc(1, sizeof(*life));

    *life = (struct job_life){.node = node,
                              .path = xstrdup(path),
                              .kind = presets_find_kind(path),
                              .id = presets_find_job(ALL_PRESETS, path),
                              .latest = job_record_new(),
                              .agent = node->agent,
                              .cgroup_id = NAN};
    life->first_step = text_equal(life->kind, "slurm") ? STEP_UNKNOWN : STEP_WHOLE_JOB;
    life->latest.doubts = 1U << DOUBT_NO_VERDICT;
    *ARRAY_APPEND(ledger->lives, ledger->n_lives) = life;
    return life;
}

bool lives_are_same(const struct job_life *a, const struct job_life *b)
{
    long double one = a->latest.facts[FIELD_STARTED], other = b->latest.facts[FIELD_STARTED];

    if (a->node != b->node || strcmp(a->path, b->path) != 0)
        return false;
    if (!isnan(one) && !isnan(other))
        return one == other;
    if (!isnan(a->cgroup_id) && !isnan(b->cgroup_id))
        return a->cgroup_id == b->cgroup_id &&
               (a->agent == b->agent ||
                (a->first_seen <= b->last_seen && b->first_seen <= a->last_seen));
    return a->first_seen <= b->last_seen && b->first_seen <= a->last_seen;
}

void life_free(struct job_life *life)
{
    job_record_clear(&life->record);
    job_record_clear(&life->latest);
    job_record_clear(&life->earlier);
    timeline_clear(&life->timeline);
    free(life->path);
    free(life->id);
    free(life);
}

struct job_life *life_sighted(struct ledger *ledger, struct job_node *node, const char *path,
                              const struct sighting *sighting)
{
    struct job_life **latest = map_make(&node->by_path, path, sizeof(*latest));
    struct job_life *life;

    for (struct job_life **link = latest; (life = *link);) {
        if (life_has_ended(life) && life->last_seen < node->last_time - LONGEST_ABSENCE)
            *link = life->namesake;
        else if (is_same_life(life, sighting))
            return life;
        else
            link = &life->namesake;
    }
    life = ledger_add_life(ledger, node, path);
    life->latest.from = life->first_seen = life->last_seen = sighting->time;
    node_resume_life(node, life);
    return life;
}

/* All that has been counted of the life, by this agent and those before. */
static struct job_record add_up_agents(const struct job_life *life)
{
    const long double *latest = life->latest.facts, *earlier = life->earlier.facts;
    struct job_record record = job_record_copy(&life->latest);
    long double missed;

    ARRAY_FOREACH (count, record.counts, record.n_counts)
        if (count->time < life->ran_until)
            count->figure.value = NAN;
    if (!earlier)
        return record;

    /* To a new agent the job is late, and all the CPU time before its own start was missed. */
    record.gaps = (record.gaps & ~(1U << JOB_LATE)) | 1U << JOB_RESTART;
    missed = latest[FIELD_MISSED] - earlier[FIELD_CPUTIME];
    job_record_merge(&record, &life->earlier, MEET_RESTART);
    record.facts[FIELD_STARTED] = latest[FIELD_STARTED];
    record.facts[FIELD_ENDED] = latest[FIELD_ENDED];
    record.facts[FIELD_MISSED] = missed < 0 ? 0 : missed;
    return record;
}

/* Version 2.0 does not say when it started, so it is taken to have done so just now. */
static void start_anew(struct job_life *life, double now)
{
    struct job_record so_far = add_up_agents(life);
    double since = life->node->agent > 0 ? life->node->agent : now;

    job_record_clear(&life->earlier);
    job_record_clear(&life->latest);
    life->earlier = so_far;
    life->latest = job_record_new();
    life->latest.from = so_far.from;
    life->latest.facts[FIELD_STARTED] = so_far.facts[FIELD_STARTED];
    life->unwatched += fmax(since - life->last_seen, 0);
    timeline_break(&life->timeline, since);
}

/* Version 2.0 does not say when it started, but its counts then fall. */
static bool has_restarted(struct job_life *life, const struct sighting *sighting)
{
    const struct job_metrics *metrics = sighting->metrics;

    if (life->node->agent > 0)
        return has_new_agent(life);
    ARRAY_FOREACH (count, life->latest.counts, life->latest.n_counts)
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
    struct job_record *record = &life->latest;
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
           (life_has_ended(life) && metric_is_fresh(ended) &&
            seen(sighting, ended) != life->latest.facts[FIELD_ENDED]);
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
        start_anew(life, sighting->time);
    if (holds_several_lives(life, sighting))
        life->latest.doubts |= 1U << DOUBT_MIXED;
    facts = life->latest.facts;
    has_run = seen(sighting, metrics->facts[FIELD_CPUTIME]) > fmaxl(facts[FIELD_CPUTIME], 0);
    for (size_t i = 0; i < n_job_fields; i++)
        if (metric_is_fresh(metrics->facts[i]) && (i != FIELD_STARTED || isnan(facts[i])))
            facts[i] = seen(sighting, metrics->facts[i]);
    take_texts(&life->latest, sighting);
    take_verdict(life, sighting, has_run);
    if (child && !life->earlier.facts && text_equal(life->kind, "slurm"))
        life->first_step = step_of(child);

    facts[FIELD_NODE_CPUS] = life->node->n_cpus;
    life->cpu_model = life->node->cpu_model;
    life->host = life->node->name;
    life->agent = life->node->agent;
    life->cgroup_id = seen(sighting, metrics->id);
    life->last_seen = sighting->time;
    life->latest.from = fmin(life->latest.from, (double) facts[FIELD_STARTED]);
    life->latest.to = life_has_ended(life) ? (double) facts[FIELD_ENDED] : sighting->time;
    life->ran_until = fmin(has_run ? sighting->time : life->ran_until, life->latest.to);
}

/* A sample from before its start has an earlier agent's counts, or an earlier life's. */
static bool is_before_start(const struct job_life *life, double time)
{
    return time < life->agent || time < life->latest.facts[FIELD_STARTED];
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
        count = job_record_count(&life->latest, metric->name);
        count->cache_level = metric->cache_level;
        count->figure.value = value;
        count->figure.duty = (double) metric_number(metric->duty, sighting->instance);
        count->time = time;

        /* The records of one sample are moments apart. That matters only if the job ended then. */
        if (is_with_facts && metric->value->is_fresh && !life_has_ended(life))
            count->time = fmax(time, sighting->time);
    }
}

/* In seconds. One that is unknown counts as none, unless all are. */
static double add_up_waits(const long double *waits, size_t count)
{
    long double sum = NAN;

    ARRAY_FOREACH (wait, waits, count)
        if (!isnan(*wait))
            sum = fmaxl(sum, 0) + *wait;
    return (double) (sum / 1e9);
}

void life_extend_timeline(struct job_life *life)
{
    const struct job_record *record = &life->latest;
    const long double *facts = record->facts, *waits = &facts[FIELD_WAITS];
    struct timeline_sample sample = {
        record->to,
        {(double) (job_record_cpu_time(record) / 1e9), add_up_waits(waits, N_CPU_WAITS),
         add_up_waits(waits + N_CPU_WAITS, N_WAITS - N_CPU_WAITS),
         (double) job_record_figure(record, "derived.instructions").value,
         (double) job_record_figure(record, "derived.cycles").value},
        .memory = life_has_ended(life) ? NAN : (double) facts[FIELD_ANON],
        .watts = track_last_rate(&life->node->tracks[TRACK_JOULES]),
        .cpus = (double) facts[FIELD_CPUS],
        .interval = life->node->interval,
        .steps = record->lists[JOB_STEPS]};

    if (life->timeline.from == 0 && !isnan(facts[FIELD_STARTED]))
        timeline_start(&life->timeline, record->from);
    timeline_add(&life->timeline, &sample);
}

/* NAN unless the node's samples cover the whole life. */
static double charged(const struct job_life *life, enum node_track track)
{
    double slack = life_has_ended(life) ? 0 : RECORDS_APART;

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

    return !life_has_ended(life) && life->last_seen >= node->last_time &&
           ledger->last_time <= life->last_seen + silence;
}

void life_finish(struct ledger *ledger, struct job_life *life)
{
    struct job_record *record = &life->record;

    job_record_clear(record);
    *record = add_up_agents(life);
    record->facts[FIELD_UNWATCHED] = life->unwatched;
    record->is_running = is_running(ledger, life);
    if (!life_has_ended(life) && !record->is_running && !(record->doubts >> DOUBT_NO_VERDICT & 1))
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
