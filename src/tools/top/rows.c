// SPDX-License-Identifier: GPL-2.0-or-later
/* A row's figures come from the growth of its counts, by the same arithmetic as a job's report. */
#include "tools/top/top.h"

#include "config/presets.h"
#include "jobs/account.h"
#include "render/message.h"

static const char *const prefixes[N_TOP_SCOPES] = {"perfevent.cgroup", "perfevent",
                                                   "perfevent.package"};
static const char *const formula_keys[] = {
    "ghz", "ipc", "retiring", "backend_bound", "frontend_bound", "bad_speculation"};

/* The metrics that may have the rows' instances, with the one that is logged most often first. */
static const char *const leads[] = {"cputime", "derived.cycles.value", "derived.instructions.value",
                                    "derived.cache_misses.value", "formula.retiring.value"};

/* One instance over one interval. */
struct top_row {
    struct top *top;
    int instance;
    double span;
    double seconds; /* The part of the span for which its events were counted. */
    unsigned gaps;
};

/* A metric that is asked for here is read from the next sample on. */
PRINTF_LIKE(2, 3)
static const struct pcp_metric *metric_named(struct top *top, const char *format, ...)
{
    AUTO_FREE char *name = FORMATTED(format);
    bool is_new = !map_get(&top->metrics, name);
    const struct pcp_metric **metric = map_make(&top->metrics, name, sizeof(*metric));

    if (is_new)
        *metric = reader_want(&top->reader, "%s", name);
    return *metric;
}

static const struct pcp_metric *at_scope(struct top *top, const char *name)
{
    return metric_named(top, "%s.%s", prefixes[top->scope], name);
}

static const struct pcp_metric *value_at_scope(struct top *top, const char *family,
                                               const char *name)
{
    return metric_named(top, "%s.%s%s.value", prefixes[top->scope], family, name);
}

static const struct pcp_metric *expression_of(struct top *top, const char *name)
{
    return metric_named(top, "perfevent.formula.%s.expression", name);
}

/* A metric that is logged at another rate would show another interval's figure. */
static bool is_of_interval(const struct pcp_metric *metric, double span)
{
    return metric_is_fresh(metric) && fabs(metric_span(metric) - span) < span / 2;
}

/* A job that began in the interval began at 0. Nothing has growth across a restart of the agent. */
static long double growth_of(const struct top_row *row, const struct pcp_metric *metric)
{
    const struct pcp_metric *started = at_scope(row->top, "started");

    if (!is_of_interval(metric, row->span) || breaks_have_restart(&row->top->breaks))
        return NAN;
    if (metric_number(started, row->instance) >= metric->older.time)
        return metric_number(metric, row->instance);
    return metric_growth(metric, row->instance);
}

static struct figure count_named(const char *name, const void *context)
{
    const struct top_row *row = context;

    return (struct figure){growth_of(row, value_at_scope(row->top, "", name)), NAN, row->gaps};
}

static long double rate_of(const struct top_row *row, const char *name)
{
    return figure_divide(count_named(name, row), figure_of(row->seconds)).value;
}

/* NULL until a sample has had its text. Reading that asks pmcd, so it is done once a sample. */
static const struct definition *definition_named(struct top *top, const char *name)
{
    bool is_known = map_get(&top->in_force, name);
    const struct definition **definition = map_make(&top->in_force, name, sizeof(*definition));

    if (!is_known)
        *definition = definition_read(&top->reader, prefixes[top->scope], expression_of(top, name));
    return *definition;
}

/* An archive may have the agent's own result, but not its text or its operands. */
static long double formula_named(const struct top_row *row, const char *name)
{
    struct top *top = row->top;
    const struct pcp_metric *served = value_at_scope(top, "formula.", name);
    const struct definition *definition = definition_named(top, name);
    long double value = NAN;

    if (!definition && !is_of_interval(served, row->span))
        definition = definition_builtin(name);
    if (definition)
        value = definition_evaluate(definition, count_named, row, row->seconds).value;
    if (isnan(value) && row->gaps == 0 && is_of_interval(served, row->span))
        value = metric_number(served, row->instance);
    return value;
}

/* Whether the totals of the path's latest life lack nothing, or NAN. */
static long double find_complete(const struct top_row *row)
{
    const struct pcp_metric *ids = at_scope(row->top, "life.id");
    const struct pcp_metric *complete = at_scope(row->top, "life.complete");
    long double id = metric_number(at_scope(row->top, "id"), row->instance);

    if (metric_number(at_scope(row->top, "lives"), row->instance) > 1)
        for (size_t i = 0; i < metric_count(ids); i++)
            if (metric_number(ids, sample_instance(&ids->newer, i)) == id)
                return metric_number(complete, sample_instance(&ids->newer, i));
    return metric_number(at_scope(row->top, "complete"), row->instance);
}

/* Only a job's missed time says how much of a pause fell on it. */
static json_t *start_row(struct top_row *row, const char *name)
{
    struct top *top = row->top;
    long double cputime = growth_of(row, at_scope(top, "cputime"));
    long double missed = growth_of(row, at_scope(top, "missed"));
    long double complete = find_complete(row);
    const char *gaps = metric_text(at_scope(top, "gaps"), row->instance);
    AUTO_FREE char *id = presets_find_job(ALL_PRESETS, name);

    row->seconds = row->span;
    if (missed > 0) {
        row->gaps = gaps ? gaps_parse(gaps) : 1U << JOB_LOST;
        row->seconds = seconds_counted(row->span, cputime, missed);
    } else if (isnan(missed) && breaks_have_pause(&top->breaks)) {
        row->gaps = 1U << JOB_LOST;
    }
    return OBJECT(
        {"name", text_json(name)}, {"id", text_json(id)},
        {"kind", text_json(presets_find_kind(name))},
        {"complete", isnan(complete) ? json_null() : json_boolean(complete != 0)},
        {"cpus", number_json((double) ((cputime + fmaxl(missed, 0)) / 1e9 / row->span))},
        {"clock",
         number_json((double) job_clock(count_named("derived.cycles", row), cputime).value)},
        {"misses", number_json((double) rate_of(row, "derived.cache_misses"))});
}

/* The waits are in threads, as the use is in CPUs: seconds for each second. */
static void add_account(json_t *object, const struct top_row *row)
{
    struct top *top = row->top;
    long double cpus = metric_number(at_scope(top, "cpus"), row->instance), waiting = NAN;
    long double started = metric_number(at_scope(top, "started"), row->instance);
    long double ended = metric_number(at_scope(top, "ended"), row->instance);
    double now = at_scope(top, "cputime") ? at_scope(top, "cputime")->newer.time : NAN;
    long double existed = fminl(ended, now) - fmaxl(started, now - row->span);

    ARRAY_FOREACH (field, job_fields + FIELD_WAITS, N_WAITS) {
        long double threads = growth_of(row, at_scope(top, field->metric)) / 1e9 / row->span;

        set_at(object, field->key, number_json((double) threads));
        if (!isnan(threads))
            waiting = fmaxl(waiting, 0) + threads;
    }
    json_object_update_new(
        object, OBJECT({"user", user_json(metric_number(at_scope(top, "uid"), row->instance))},
                       {"allocated", number_json((double) cpus)},
                       {"efficiency", number_json((double) (number_at(object, "cpus") * row->span /
                                                            (cpus * existed)))},
                       {"waiting", number_json((double) waiting)}));
}

/* For a --sort that names no column. */
static long double find_sort_figure(const struct top_row *row)
{
    const char *name = row->top->sort_name;
    AUTO_FREE char *count = NULL;

    if (value_at_scope(row->top, "formula.", name))
        return formula_named(row, name);
    count = xasprintf(
        "%s.%s", value_at_scope(row->top, "hwcounters.", name) ? "hwcounters" : "derived", name);
    if (value_at_scope(row->top, "", count)->desc.sem != PM_SEM_COUNTER)
        return metric_number(value_at_scope(row->top, "", count), row->instance);
    return rate_of(row, count);
}

static json_t *row_json(struct top *top, int instance, double span, const char *name)
{
    struct top_row row = {top, instance, span};
    json_t *object = start_row(&row, name);
    long double key = NAN;

    if (top->scope == BY_JOB) {
        add_account(object, &row);
        set_at(object, "finding", top_finding_json(top, name));
    }
    ARRAY_FOREACH (formula, formula_keys, ARRAY_SIZE(formula_keys))
        json_object_set_new(object, *formula, number_json((double) formula_named(&row, *formula)));
    if (text_equal(top->sort_key, "sorted_by"))
        key = find_sort_figure(&row);
    else if (top->sort_key)
        key = number_at(object, top->sort_key);
    json_object_set_new(object, "sorted_by", number_json((double) key));
    return object;
}

static const char *choose_sort_key(struct top *top)
{
    const char *name = top->sort_name;

    if (!name)
        return at_scope(top, "cputime") ? "cpus" : "ghz";
    if (strcmp(name, "name") == 0)
        return NULL;
    ARRAY_FOREACH (column, top_columns, N_TOP_COLUMNS)
        if (column->heading && strcasecmp(name, column->key) == 0)
            return column->key;
    if (!value_at_scope(top, "formula.", name) && !value_at_scope(top, "hwcounters.", name) &&
        !value_at_scope(top, "derived.", name))
        quit(EXIT_USAGE,
             "--sort %s: write name, cpus, efficiency, waiting, clock, ghz, ipc, misses, or the "
             "name of a formula or an event that is counted at this scope",
             name);
    return "sorted_by";
}

static double host_rate(struct top *top, const char *name)
{
    const struct pcp_metric *metric = metric_named(top, "perfevent.host.derived.%s.value", name);
    struct top_row host = {top, NO_INSTANCE, metric_span(metric)};

    return (double) growth_of(&host, metric) / host.span;
}

/* A formula's text may come later in an archive, and name any of its counts. */
static void want_all_counts(struct top *top, const char *family)
{
    AUTO_FREE char *subtree = xasprintf("%s.%s", prefixes[top->scope], family);
    AUTO(strings_clear) struct strings names = reader_list(&top->reader, subtree, "value");

    ARRAY_FOREACH (name, names.items, names.count)
        metric_named(top, "%s.%s.value", subtree, *name);
}

void top_start(struct top *top)
{
    const char *archive = top->reader.archive;
    bool has_lead = false;

    ARRAY_FOREACH (formula, formula_keys, ARRAY_SIZE(formula_keys))
        expression_of(top, *formula);
    if (top->sort_name)
        expression_of(top, top->sort_name);
    if (archive) {
        reader_look_back(&top->reader, top->reader.start - 1e-5);
        want_all_counts(top, "hwcounters");
        want_all_counts(top, "derived");
    } else {
        reader_next(&top->reader, NULL);
    }
    ARRAY_FOREACH (lead, leads, ARRAY_SIZE(leads))
        has_lead |= at_scope(top, *lead) != NULL;
    if (!has_lead)
        quit(EXIT_FAILURE, "%s has no %s.derived metrics%s", archive ? "the archive" : "pmcd",
             prefixes[top->scope], archive ? "" : "; see 'pcp perfevent status'");
    top->sort_key = choose_sort_key(top);
    top->breaks = breaks_want(&top->reader);

    /* Making a row of no instance asks for the metrics that the real rows will need. */
    json_decref(row_json(top, NO_INSTANCE, NAN, ""));
    host_rate(top, "joules");
    host_rate(top, "memory_bytes");
    at_scope(top, "ended");
    if (top->scope == BY_JOB)
        top->scan = scan_open(&top->ledger, &top->reader);
}

/* Of the metrics that end an interval in this sample, the one with the most instances. */
static const struct pcp_metric *find_lead(struct top *top)
{
    const struct pcp_metric *first = NULL, *widest = NULL;

    ARRAY_FOREACH (name, leads, ARRAY_SIZE(leads)) {
        const struct pcp_metric *metric = at_scope(top, *name);

        first = first ? first : metric;
        if (is_of_interval(metric, metric_span(first)) &&
            (!widest || metric_count(metric) > metric_count(widest)))
            widest = metric;
    }
    return widest;
}

static int compare_rows(const void *a, const void *b)
{
    const json_t *one = *(json_t *const *) a, *other = *(json_t *const *) b;
    int order = COMPARE(fmaxl(number_at(other, "sorted_by"), -INFINITY),
                        fmaxl(number_at(one, "sorted_by"), -INFINITY));

    return order != 0 ? order : strverscmp(text_at(one, "name"), text_at(other, "name"));
}

static json_t *rows_json(struct top *top, const struct pcp_metric *lead)
{
    AUTO_FREE json_t **rows = NULL;
    json_t *array = json_array();
    size_t count = 0;

    for (size_t i = 0; i < metric_count(lead); i++) {
        int instance = sample_instance(&lead->newer, i);
        const char *name = reader_instance_name(&top->reader, lead, instance);

        if (name && !(metric_number(at_scope(top, "ended"), instance) < lead->older.time))
            *ARRAY_APPEND(rows, count) = row_json(top, instance, metric_span(lead), name);
    }
    array_sort(rows, count, sizeof(*rows), compare_rows);
    ARRAY_FOREACH (row, rows, count)
        json_array_append_new(array, *row);
    return array;
}

bool top_update(struct top *top)
{
    const struct pcp_metric *lead = find_lead(top);
    bool was_paused = breaks_have_pause(&top->breaks);
    double span = metric_span(lead);
    AUTO_FREE char *level = NULL;

    if (top->scan)
        top_take_jobs(top);
    if (!lead)
        return false;
    level = reader_cache_level(&top->reader, at_scope(top, "derived.cache_misses.value"));
    map_clear(&top->in_force);
    json_decref(top->interval);
    top->interval =
        OBJECT({"host", text_json(top->reader.host)}, {"time", number_json(lead->newer.time)},
               {"interval", number_json(span)}, {"watts", number_json(host_rate(top, "joules"))},
               {"memory_bandwidth", number_json(was_paused ? NAN : host_rate(top, "memory_bytes"))},
               {"paused", json_boolean(was_paused)}, {"cache_level", text_json(level)},
               {"error", text_json(lead->newer.error < 0 ? pmErrStr(lead->newer.error) : NULL)},
               {"rows", rows_json(top, lead)});
    return true;
}
