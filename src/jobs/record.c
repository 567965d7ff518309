// SPDX-License-Identifier: GPL-2.0-or-later
#include "jobs/record.h"

/* A new fact about a job is one row here. It is then read, merged and written with the others. */
const struct job_field job_fields[] = {
    [FIELD_STARTED] = {"started", "started", FIELD_REAL, MERGE_MIN},
    [FIELD_ENDED] = {"ended", "ended", FIELD_REAL, MERGE_MAX},
    [FIELD_CPUTIME] = {"cputime", "cputime", FIELD_WHOLE, MERGE_SUM},
    [FIELD_MISSED] = {"missed", "missed", FIELD_WHOLE, MERGE_SUM},
    [FIELD_JOULES] = {"node/joules", NULL, FIELD_REAL, MERGE_SUM},
    [FIELD_BYTES] = {"node/memory_bytes", NULL, FIELD_REAL, MERGE_SUM},
    [FIELD_BUSY] = {NULL, NULL, FIELD_WHOLE, MERGE_SUM}, /* The node's CPU time meanwhile. */
    [FIELD_OWN_JOULES] = {"node/estimated_joules", NULL, FIELD_REAL, MERGE_SUM},
    [FIELD_UID] = {"uid", "uid", FIELD_WHOLE, MERGE_OWNER},
    [FIELD_CPUS] = {"cpus", "cpus", FIELD_REAL, MERGE_LEVEL},
    [FIELD_ALLOCATED] = {"time/allocated", NULL, FIELD_SECONDS, MERGE_SUM},
    [FIELD_LIMIT] = {"memory/limit", "memory.limit", FIELD_WHOLE, MERGE_LEVEL},
    [FIELD_OOM_KILLS] = {"memory/oom_kills", "memory.oom_kills", FIELD_WHOLE, MERGE_TOTAL},
    [FIELD_ANON] = {NULL, "memory.anon", FIELD_WHOLE, MERGE_LEVEL},
    [FIELD_NODE_CPUS] = {"node/cpus", NULL, FIELD_WHOLE, MERGE_LEVEL},
    [FIELD_UNWATCHED] = {"unwatched", NULL, FIELD_REAL, MERGE_SUM},
    [FIELD_WAITS] = {"waits/own", "wait.own", FIELD_SECONDS, MERGE_SUM},
    {"waits/others", "wait.others", FIELD_SECONDS, MERGE_SUM},
    {"waits/throttled", "wait.throttled", FIELD_SECONDS, MERGE_TOTAL},
    {"waits/io", "wait.io", FIELD_SECONDS, MERGE_SUM},
    {"waits/memory", "wait.memory", FIELD_SECONDS, MERGE_SUM},
    [FIELD_UNUSED] = {"time/own", NULL, FIELD_SECONDS, MERGE_SUM},
    {"time/others", NULL, FIELD_SECONDS, MERGE_SUM},
    {"time/throttled", NULL, FIELD_SECONDS, MERGE_SUM},
    {"time/io", NULL, FIELD_SECONDS, MERGE_SUM},
    {"time/memory", NULL, FIELD_SECONDS, MERGE_SUM},
    {"cores", "cores", FIELD_WHOLE, MERGE_LEVEL},
    {"memory/peak", "memory.peak", FIELD_WHOLE, MERGE_LEVEL},
    {"io/read_bytes", "io.read_bytes", FIELD_WHOLE, MERGE_SUM},
    {"io/write_bytes", "io.write_bytes", FIELD_WHOLE, MERGE_SUM},
};

const struct job_field job_lists[N_JOB_LISTS] = {
    [JOB_STEPS] = {"steps", "used.steps"},           [JOB_RANKS] = {"ranks", "used.ranks"},
    [JOB_CPU_USE] = {"cpu_use", "used.cpus"},        [JOB_PROGRAMS] = {"programs", "used.programs"},
    [JOB_NEIGHBOURS] = {"neighbours", "neighbours"},
};

const size_t n_job_fields = ARRAY_SIZE(job_fields);

const char *const doubt_meanings[N_DOUBTS] = {
    [DOUBT_NO_VERDICT] = "its last samples have no perfevent.cgroup.complete",
    [DOUBT_MIXED] = "several jobs may have had this name, and the samples add them up",
    [DOUBT_SPLIT] = "the samples do not tell whether its other attempts are steps of this one",
    [DOUBT_EARLIER_STEPS] = "its first steps ran on other nodes, or before these samples",
    [DOUBT_CONTAINERS] = "its containers may be outside its cgroup, and some may be missing here",
    [DOUBT_UNWATCHED] = "it may also have run on a node that was not watched then",
    [DOUBT_MISSING_NODES] = "Slurm gave it nodes of which no samples were read",
};

struct job_record job_record_new(void)
{
    struct job_record record = {xcalloc(n_job_fields, sizeof(*record.facts)), NAN, NAN, NAN};

    ARRAY_FOREACH (fact, record.facts, n_job_fields)
        *fact = NAN;
    return record;
}

struct job_record job_record_copy(const struct job_record *record)
{
    struct job_record copy = *record;

    copy.facts = array_copy(record->facts, n_job_fields, sizeof(*copy.facts));
    copy.counts = array_copy(record->counts, record->n_counts, sizeof(*copy.counts));
    copy.formulas = array_copy(record->formulas, record->n_formulas, sizeof(*copy.formulas));
    ARRAY_FOREACH (list, copy.lists + 0, N_JOB_LISTS)
        *list = text_copy(*list);
    return copy;
}

void job_record_clear(struct job_record *record)
{
    ARRAY_FOREACH (list, record->lists + 0, N_JOB_LISTS)
        free(*list);
    free(record->facts);
    free(record->counts);
    free(record->formulas);
    *record = (struct job_record){0};
}

static struct job_count *find_count(const struct job_record *record, const char *name)
{
    ARRAY_FOREACH (count, record->counts, record->n_counts)
        if (strcmp(count->name, name) == 0)
            return count;
    return NULL;
}

struct job_count *job_record_count(struct job_record *record, const char *name)
{
    struct job_count *count = find_count(record, name);

    if (!count) {
        count = ARRAY_APPEND(record->counts, record->n_counts);
        *count = (struct job_count){name, figure_of(NAN)};
    }
    return count;
}

struct figure job_record_figure(const struct job_record *record, const char *name)
{
    const struct job_count *count = find_count(record, name);

    return count ? count->figure : figure_of(NAN);
}

static const char *merge_levels(const char *a, const char *b)
{
    if (!a || !b)
        return a ? a : b;
    return strcmp(a, b) == 0 ? a : MIXED_CACHES;
}

/* The level of the formula's cache events or, if it is NULL, of the record's. NULL for none. */
static const char *job_record_cache_level(const struct job_record *record,
                                          const struct definition *formula)
{
    const char *level = NULL;

    ARRAY_FOREACH (count, record->counts, record->n_counts)
        if (!formula || strings_has(&formula->operands, count->name))
            level = merge_levels(level, count->cache_level);
    return level;
}

long double job_record_cpu_time(const struct job_record *record)
{
    return record->facts[FIELD_CPUTIME] + fmaxl(record->facts[FIELD_MISSED], 0);
}

static long double merge_facts(enum field_merge merge, enum meeting meeting, long double a,
                               long double b)
{
    if (merge == MERGE_OWNER)
        return a > 0 ? a : fmaxl(a, b);
    if (meeting == MEET_RESTART && merge == MERGE_TOTAL)
        return fmaxl(a, b);
    if (meeting == MEET_RESTART && merge == MERGE_LEVEL)
        return isnan(a) ? b : a;
    if (isnan(a) || isnan(b))
        return NAN;
    if (merge == MERGE_MAX || (meeting == MEET_IN_TURN && merge == MERGE_LEVEL))
        return fmaxl(a, b);
    return merge == MERGE_MIN ? fminl(a, b) : a + b;
}

static void merge_lists(char **whole, const char *part)
{
    if (*whole && part)
        text_append(whole, " ", "%s", part);
    else
        free_pointer(whole);
}

static bool has_formula(const struct job_record *record, const struct definition *definition)
{
    ARRAY_FOREACH (formula, record->formulas, record->n_formulas)
        if (*formula == definition)
            return true;
    return false;
}

void job_record_merge(struct job_record *whole, const struct job_record *part, enum meeting meeting)
{
    size_t n_agreed = 0;

    for (size_t i = 0; i < n_job_fields; i++)
        whole->facts[i] =
            merge_facts(job_fields[i].merge, meeting, whole->facts[i], part->facts[i]);
    for (enum job_list list = 0; list < N_JOB_LISTS; list++)
        merge_lists(&whole->lists[list], part->lists[list]);
    whole->lacks |= part->lacks;
    if (meeting == MEET_NODES) {
        free_pointer(&whole->lists[JOB_CPU_USE]);
        whole->lacks |= 1U << LACK_PER_NODE;
    } else if (meeting == MEET_SIDE_BY_SIDE) {
        whole->facts[FIELD_CPUS] = whole->facts[FIELD_ALLOCATED] = NAN;
        for (size_t i = 0; i < N_WAITS; i++)
            whole->facts[FIELD_UNUSED + i] = NAN;
        whole->lacks |= 1U << LACK_SIDE_BY_SIDE;
    }
    whole->from = fmin(whole->from, part->from);
    whole->to = fmax(whole->to, part->to);
    whole->gaps |= part->gaps;
    whole->doubts |= part->doubts;
    whole->is_running |= part->is_running;
    whole->is_share_of_jobs |= part->is_share_of_jobs;
    ARRAY_FOREACH (added, part->counts, part->n_counts) {
        struct job_count *count = job_record_count(whole, added->name);

        count->cache_level = merge_levels(count->cache_level, added->cache_level);
    }
    ARRAY_FOREACH (count, whole->counts, whole->n_counts) {
        figure_add(&count->figure, job_record_figure(part, count->name), 1);
        if (text_equal(count->cache_level, MIXED_CACHES))
            count->figure = figure_of(NAN);
    }
    ARRAY_FOREACH (formula, whole->formulas, whole->n_formulas)
        if (has_formula(part, *formula))
            whole->formulas[n_agreed++] = *formula;
    whole->n_formulas = n_agreed;
}

double seconds_counted(double seconds, long double cputime, long double missed)
{
    return missed == 0 ? seconds : (double) (seconds * cputime / (cputime + missed));
}

static struct figure count_named(const char *name, const void *record)
{
    return job_record_figure(record, name);
}

static struct figure job_record_formula(const struct job_record *record,
                                        const struct definition *definition)
{
    long double missed = record->gaps == 0 ? 0 : record->facts[FIELD_MISSED];

    return definition_evaluate(
        definition, count_named, record,
        seconds_counted(record->elapsed, record->facts[FIELD_CPUTIME], missed));
}

struct figure job_clock(struct figure cycles, long double cputime)
{
    return figure_divide(cycles, figure_of(cputime));
}

static void add_cache_level(json_t *object, const char *family, const char *name, const char *level)
{
    if (level)
        json_object_set_new(inner_object(inner_object(object, "cache_levels"), family), name,
                            text_json(level));
}

static void add_counts(json_t *object, const struct job_record *record)
{
    json_t *events = inner_object(object, "events"), *duty = inner_object(object, "duty");
    json_t *derived = inner_object(object, "derived"), *formulas = inner_object(object, "formulas");

    ARRAY_FOREACH (count, record->counts, record->n_counts) {
        const char *name = strchr(count->name, '.') + 1;

        if (text_after(count->name, "derived.")) {
            json_object_set_new(derived, name, number_json((double) count->figure.value));
            continue;
        }
        json_object_set_new(events, name, count_json(count->figure.value));
        json_object_set_new(duty, name, number_json(count->figure.duty));
        add_cache_level(object, "events", name, count->cache_level);
    }
    ARRAY_FOREACH (formula, record->formulas, record->n_formulas) {
        double value = (double) job_record_formula(record, *formula).value;

        if (!isfinite(value))
            continue;
        json_object_set_new(formulas, (*formula)->name, number_json(value));
        add_cache_level(object, "formulas", (*formula)->name,
                        job_record_cache_level(record, *formula));
        if ((*formula)->unit)
            json_object_set_new(inner_object(object, "units"), (*formula)->name,
                                text_json((*formula)->unit));
    }
}

static json_t *fact_json(enum field_unit unit, long double fact)
{
    if (unit == FIELD_WHOLE)
        return count_json(fact);
    return number_json((double) (unit == FIELD_SECONDS ? fact / 1e9 : fact));
}

json_t *job_record_json(const struct job_record *record)
{
    const long double *facts = record->facts;
    long double used = job_record_cpu_time(record);
    struct figure clock =
        job_clock(job_record_figure(record, "derived.cycles"), facts[FIELD_CPUTIME]);
    bool is_known = record->gaps != 0 || record->doubts == 0;
    AUTO_FREE char *gaps = gaps_format(record->gaps);
    json_t *doubts = json_array();
    json_t *object = OBJECT({"running", json_boolean(record->is_running)},
                            {"complete", is_known ? json_boolean(record->gaps == 0) : json_null()},
                            {"gaps", text_json(is_known ? gaps : NULL)}, {"doubts", doubts},
                            {"from", number_json(record->from)}, {"to", number_json(record->to)},
                            {"elapsed", number_json(record->elapsed)},
                            {"cpu_seconds", number_json((double) (used / 1e9))},
                            {"clock", number_json((double) clock.value)},
                            {"cache_level", text_json(job_record_cache_level(record, NULL))});

    for (enum doubt doubt = 0; doubt < N_DOUBTS; doubt++)
        if (record->doubts >> doubt & 1)
            json_array_append_new(doubts, text_json(doubt_meanings[doubt]));
    for (size_t i = 0; i < n_job_fields; i++)
        if (job_fields[i].key)
            set_at(object, job_fields[i].key, fact_json(job_fields[i].unit, facts[i]));
    set_at(object, "node/estimated_share", number_json((double) (used / facts[FIELD_BUSY])));
    set_at(object, "node/share_is_of_jobs", json_boolean(record->is_share_of_jobs));
    add_counts(object, record);
    return object;
}
