// SPDX-License-Identifier: GPL-2.0-or-later
#include "findings/fields.h"

#include "jobs/record.h"

/* A job's shape, over its parts and over time, is still known if no more than this is missing. */
#define SMALL_GAP 0.05

/* How a gap can change a field. */
enum doubt_kind {
    IS_EXACT,
    IS_USE,   /* Core-seconds, which the kernel counts while no agent does. */
    IS_WAIT,  /* Core-seconds, which only an agent counts. */
    IS_IDLE,  /* What is left of the allocation. */
    IS_RATIO, /* Of the counts, or of the allocation. */
    IS_MOST,  /* A peak, which an unseen part may have passed. */
    IS_LEAST, /* A minimum, which an unseen part may have gone below. */
    IS_SHAPE, /* Anything may have happened in a large gap. */
};

/* The first row that a field's name starts or, with a dot in front, ends with. */
static const struct {
    const char *name;
    enum doubt_kind kind;
} doubt_kinds[] = {
    {"time.allocated", IS_EXACT}, {"time.used", IS_USE},   {"cpu_seconds", IS_USE},
    {"time.idle", IS_IDLE},       {"time.", IS_WAIT},      {"waits.", IS_WAIT},
    {"efficiency", IS_RATIO},     {"formulas.", IS_RATIO}, {"memory.peak", IS_MOST},
    {"memory.oom", IS_MOST},      {"io.", IS_MOST},        {"busiest", IS_MOST},
    {".count", IS_EXACT},         {".most", IS_MOST},      {".least", IS_LEAST},
    {"spread.", IS_SHAPE},        {"stall.", IS_SHAPE},    {"memory_trend.", IS_SHAPE},
};

/* Each host has its own names below these. */
static const char *const open_families[] = {"formulas.", "events.", "derived.", "duty."};

static const json_t *step_into(const json_t *object, const char **name)
{
    size_t length = strcspn(*name, ".");
    char key[256] = {0};

    memcpy(key, *name, length < sizeof(key) ? length : 0);
    *name += length + ((*name)[length] == '.');
    return json_object_get(object, key);
}

const json_t *field_value(const json_t *job, const char *name)
{
    while (job && *name != '\0')
        job = step_into(job, &name);
    return job;
}

static bool is_of_open_family(const char *name)
{
    ARRAY_FOREACH (family, open_families, ARRAY_SIZE(open_families))
        if (text_after(name, *family))
            return true;
    return false;
}

bool field_exists(const json_t *blank_job, const char *name)
{
    const json_t *value = field_value(blank_job, name);

    return is_of_open_family(name) || (value && !json_is_object(value));
}

/* NOLINTNEXTLINE(misc-no-recursion): a job's keys are three deep. */
static void list_below(const json_t *object, const char *prefix, struct strings *names)
{
    const char *key;
    json_t *value;

    json_object_foreach ((json_t *) object, key, value) {
        AUTO_FREE char *name = xasprintf("%s%s%s", prefix, key, json_is_object(value) ? "." : "");

        if (json_is_object(value))
            list_below(value, name, names);
        else
            strings_take(names, take_pointer(&name));
    }
}

void fields_list(const json_t *blank_job, struct strings *names)
{
    list_below(blank_job, "", names);
}

struct unseen unseen_of(const json_t *job)
{
    unsigned gaps = gaps_parse(text_at(job, "gaps"));
    const json_t *doubts = json_object_get(job, "doubts");
    double n_nodes = (double) json_array_size(json_object_get(job, "nodes"));
    double n_unseen = real_at(job, "unseen_nodes") +
                      (double) json_array_size(json_object_get(job, "missing_nodes"));
    struct unseen unseen = {0, n_unseen / n_nodes, text_at(job, "partial/waits/io"),
                            json_string_value(json_array_get(doubts, 0))};

    if (gaps >> JOB_RESTART & 1)
        unseen.waits = (double) (number_at(job, "unwatched") / number_at(job, "elapsed")) / n_nodes;
    if ((gaps >> JOB_LATE & 1) || isnan(unseen.waits))
        unseen.waits = INFINITY;
    if (!unseen.why_waits)
        unseen.why_waits = "no agent followed it for a part of its time";
    for (size_t i = 0; i < json_array_size(doubts); i++) {
        const char *doubt = json_string_value(json_array_get(doubts, i));

        if (!text_equal(doubt, doubt_meanings[DOUBT_UNWATCHED]) &&
            !text_equal(doubt, doubt_meanings[DOUBT_MISSING_NODES]))
            unseen.rest = INFINITY;
    }
    if (gaps >> JOB_UNLOGGED & 1) {
        unseen.rest = INFINITY;
        unseen.why_rest = gap_kinds[JOB_UNLOGGED].meaning;
    }
    return unseen;
}

static const char *explain_count(const json_t *job)
{
    if (gaps_parse(text_at(job, "gaps")) & UNEVEN_GAPS)
        return "its events may cover different times";
    if (isnan(number_at(job, "derived/cycles")))
        return "no cycles were counted for it, as on a machine with no PMU";
    return "the events that show it were not counted";
}

/* The job's own reason, for the field or for a group that it is in. */
static const char *explain(const json_t *job, const char *name)
{
    static const char *const stand_ins[][2] = {
        {"time.idle", "time.allocated"}, {"efficiency", "time.allocated"},
        {"spread.ranks.", "ranks"},      {"spread.cpus.", "cpu_use"},
        {"spread.nodes.", "cpus"},       {"spread.service.", "waits.others"},
        {"elapsed", "time.allocated"},   {"memory", "memory.peak"}};
    const json_t *unknown = json_object_get(job, "unknown"), *reason = unknown;
    AUTO_FREE char *wait =
        text_after(name, "time.") ? xasprintf("waits%s", strchr(name, '.')) : NULL;

    if (is_of_open_family(name) || text_equal(name, "clock") || text_after(name, "spread.speed.") ||
        text_after(name, "spread.clock."))
        return explain_count(job);
    for (const char *rest = name; json_is_object(reason) && *rest != '\0';)
        reason = step_into(reason, &rest);
    if (!reason && wait)
        reason = field_value(unknown, field_value(unknown, wait) ? wait : "time.allocated");
    ARRAY_FOREACH (pair, stand_ins, ARRAY_SIZE(stand_ins))
        if (!reason && text_after(name, (*pair)[0]))
            reason = field_value(unknown, (*pair)[1]);
    return json_is_string(reason) ? json_string_value(reason) : "the samples do not have it";
}

static enum doubt_kind doubt_kind_of(const char *name)
{
    const char *last = strrchr(name, '.');

    ARRAY_FOREACH (row, doubt_kinds, ARRAY_SIZE(doubt_kinds))
        if (text_equal(last, row->name) || strncmp(name, row->name, strlen(row->name)) == 0)
            return row->kind;
    return IS_EXACT;
}

/* Zero times an unknown amount is still zero. */
static double part_of(double share, long double whole)
{
    return share == 0 ? 0 : fmin(share * (double) whole, INFINITY);
}

static const char *main_reason(const struct unseen *unseen)
{
    return unseen->waits > unseen->rest ? unseen->why_waits : unseen->why_rest;
}

/* Idle time hides the waits that were not measured. Few kernels measure those for memory. */
static struct range widen_idle(const json_t *job, const struct unseen *unseen, double idle)
{
    static const char *const waits[] = {"waits.own", "waits.io"};
    long double allocated = number_at(job, "time/allocated");
    struct range range = {fmax(idle - part_of(unseen->waits, allocated), 0),
                          idle + part_of(unseen->rest, allocated), main_reason(unseen)};

    ARRAY_FOREACH (wait, waits, ARRAY_SIZE(waits))
        if (json_is_null(field_value(job, *wait)))
            return (struct range){0, range.high, explain(job, *wait)};
    return range;
}

/* The totals go on through a time with no samples, but its course is unknown. */
static struct range widen_course(const json_t *job, const char *name, struct range range)
{
    double seconds = real_at(job, "unsampled");
    bool is_long = seconds > SMALL_GAP * real_at(job, "elapsed");
    const char *why = range.why ? range.why : "no samples show a part of its time";

    if (seconds > 0 && text_equal(name, "stall.seconds"))
        return (struct range){range.low, range.high + seconds, why};
    if (is_long && (text_equal(name, "busiest") || text_after(name, "memory_trend.")))
        return (struct range){range.low, INFINITY, why};
    return range;
}

static struct range widen(const json_t *job, const struct unseen *unseen, const char *name,
                          double value)
{
    const char *why = main_reason(unseen);
    bool has_large_gap = unseen->waits + unseen->rest > SMALL_GAP;
    enum doubt_kind kind = doubt_kind_of(name);
    long double whole = fmaxl(number_at(job, "time/allocated"), number_at(job, "time/used"));
    double share = fmin(unseen->rest, 1);

    if (kind == IS_USE)
        return (struct range){value, value + part_of(unseen->rest, whole), unseen->why_rest};
    if (kind == IS_WAIT)
        return (struct range){value, value + part_of(unseen->waits + unseen->rest, whole), why};
    if (kind == IS_IDLE)
        return widen_idle(job, unseen, value);
    if (kind == IS_RATIO && text_after(name, "formulas.") && number_at(job, "missed") > 0) {
        share += (double) (number_at(job, "missed") / 1e9 / number_at(job, "cpu_seconds"));
        why = "its counts lack a part of its time";
    }
    if (kind == IS_RATIO)
        return (struct range){value * fmax(1 - share, 0), value + share * fmax(value, 1), why};
    if (kind == IS_EXACT || (!has_large_gap && (kind == IS_SHAPE || unseen->rest == 0)))
        return range_of(value);
    if (unseen->rest == 0 && text_after(name, "memory.")) /* The kernel keeps these. */
        return range_of(value);
    return (struct range){kind == IS_MOST ? value : 0, kind == IS_LEAST ? value : INFINITY, why};
}

struct range field_range(const json_t *job, const struct unseen *unseen, const char *name)
{
    const json_t *value = field_value(job, name);

    if (json_is_number(value) && unseen)
        return widen_course(job, name, widen(job, unseen, name, json_number_value(value)));
    if (json_is_number(value))
        return range_of(json_number_value(value));
    if (json_is_array(value))
        return range_of((double) json_array_size(value));
    if (value && !json_is_null(value))
        return range_of(!json_is_false(value));

    /* A wait that was not measured can have taken only the time that seems idle. */
    if (unseen && doubt_kind_of(name) == IS_WAIT && text_after(name, "time.") &&
        !isnan(number_at(job, "time/idle")))
        return (struct range){0, widen_idle(job, unseen, real_at(job, "time/idle")).high,
                              explain(job, name)};
    return (struct range){0, INFINITY, explain(job, name)};
}
