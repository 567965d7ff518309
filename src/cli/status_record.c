// SPDX-License-Identifier: GPL-2.0-or-later
/* perfevent.active is never fetched: that would take a 0 from the client that it was meant for. */
#include "cli/status_record.h"

#include <math.h>

#include "base/map.h"
#include "base/text.h"
#include "cli/cli.h"

struct row {
    char *name;
    int instance; /* Of perfevent.event.state. */
    bool is_per_cgroup;
    struct series *value, *duty, *enabled, *running;
};

struct survey {
    struct source *source;
    struct series *version, *errors, *paused, *pauses, *holders, *states, *reasons;
    struct row *rows;
    size_t n_rows;
    bool was_paused; /* Between the two samples. */
};

static void add_row(struct survey *survey, char *name, int instance)
{
    struct source *source = survey->source;
    struct row *row = ARRAY_APPEND(survey->rows, survey->n_rows);
    const char *for_cgroups = text_after(name, "cgroup.");

    *row = (struct row){name, instance, .value = source_want(source, "hwcounters.%s.value", name)};
    if (row->value) {
        row->duty = source_want(source, "hwcounters.%s.dutycycle", name);
        row->enabled = source_want(source, "times.%s.enabled", name);
        row->running = source_want(source, "times.%s.running", name);
    } else if (for_cgroups) {
        row->is_per_cgroup = true;
        row->value = source_want(source, "cgroup.hwcounters.%s.value", for_cgroups);
        row->duty = source_want(source, "cgroup.hwcounters.%s.dutycycle", for_cgroups);
    } else {
        row->value = source_want(source, "%s.value", name);
    }
}

static void add_row_for_metric(const char *metric, void *survey)
{
    const char *name = text_after(metric, "perfevent.hwcounters.");
    const char *leaf = strrchr(metric, '.');

    name = name ? name : text_after(metric, "perfevent.");
    if (strcmp(leaf, ".value") == 0 && leaf > name)
        add_row(survey, xstrndup(name, (size_t) (leaf - name)), (int) PM_IN_NULL);
}

/* Stock has no states, and an archive may lack them. The metrics' names must do then. */
static void find_rows(struct survey *survey)
{
    if (survey->states)
        source_read_latest(survey->source, survey->states);
    if (!survey->states || survey->states->newer.count == 0) {
        pmTraversePMNS_r("perfevent.hwcounters", add_row_for_metric, survey);
        pmTraversePMNS_r("perfevent.derived", add_row_for_metric, survey);
        return;
    }
    ARRAY_FOREACH (state, survey->states->newer.values, survey->states->newer.count) {
        char *name = series_instance_name(survey->source, survey->states, state->instance);

        if (name)
            add_row(survey, name, state->instance);
    }
}

static double span_of(const struct series *series)
{
    return series->older.time > 0 ? series->newer.time - series->older.time : NAN;
}

/* A count that fell belongs to an agent that has been restarted. */
static double growth_of(const struct series *series, const struct value *newer)
{
    const struct value *older = sample_value(&series->older, newer->instance);

    return older && older->number <= newer->number ? (double) (newer->number - older->number) : NAN;
}

static double total_growth(const struct series *series)
{
    double total = 0;

    if (!series || series->newer.count == 0 || series->newer.count != series->older.count)
        return NAN;
    ARRAY_FOREACH (value, series->newer.values, series->newer.count)
        total += growth_of(series, value);
    return total;
}

static bool has_ancestor_in(const struct map *paths, const char *path)
{
    AUTO_FREE char *ancestor = xstrdup(path);

    for (char *slash; (slash = strrchr(ancestor, '/')) && slash > ancestor;) {
        *slash = '\0';
        if (map_get(paths, ancestor))
            return true;
    }
    return strcmp(path, "/") != 0 && map_get(paths, "/");
}

/* A cgroup includes its descendants. */
static double growth_of_cgroups(const struct source *source, const struct series *series)
{
    AUTO(strings_clear) struct strings names = {0};
    AUTO(map_clear) struct map paths = {0};
    double total = 0;

    ARRAY_FOREACH (value, series->newer.values, series->newer.count) {
        char *name = series_instance_name(source, series, value->instance);

        strings_take(&names, name ? name : xstrdup(""));
        map_add(&paths, names.items[names.count - 1], value);
    }
    ARRAY_FOREACH (name, names.items, names.count) {
        const struct value *value = &series->newer.values[name - names.items];

        if (!has_ancestor_in(&paths, *name))
            total += growth_of(series, value);
    }
    return names.count > 0 ? total : NAN;
}

static double mean_of(const struct series *series)
{
    long double total = 0;

    if (!series || series->newer.count == 0)
        return NAN;
    ARRAY_FOREACH (value, series->newer.values, series->newer.count)
        total += value->number;
    return (double) (total / series->newer.count);
}

static void add_figures(const struct survey *survey, const struct row *row, json_t *record)
{
    AUTO_JSON json_t *labels = series_labels(row->value);
    double scale = is_set(labels, "scale") ? number_at(labels, "scale") : 1;
    double duty = total_growth(row->running) / total_growth(row->enabled);
    double growth = row->is_per_cgroup ? growth_of_cgroups(survey->source, row->value)
                                       : total_growth(row->value);

    if (row->value->desc.sem != PM_SEM_COUNTER)
        json_object_set_new(record, "level", record_number(mean_of(row->value) * scale));
    else if (!survey->was_paused)
        json_object_set_new(record, "rate", record_number(growth / span_of(row->value) * scale));
    json_object_set_new(record, "unit", record_text(text_at(labels, "unit")));
    json_object_set_new(record, "duty", record_number(isnan(duty) ? mean_of(row->duty) : duty));
}

static const char *text_of(const struct series *series, int instance)
{
    const struct value *value = latest_value(series, instance);

    return value && value->text && value->text[0] != '\0' ? value->text : NULL;
}

static json_t *describe_rows(const struct survey *survey)
{
    json_t *records = json_array();

    ARRAY_FOREACH (row, survey->rows, survey->n_rows) {
        const char *state = text_of(survey->states, row->instance);
        json_t *record;

        if (!state && (!row->value || row->value->newer.count == 0))
            continue;
        record = RECORD({"name", record_text(row->name)}, {"state", record_text(state)},
                        {"reason", record_text(text_of(survey->reasons, row->instance))},
                        {"rate", json_null()}, {"level", json_null()}, {"unit", json_null()},
                        {"duty", json_null()});
        if (row->value &&
            (!state || strcmp(state, "counting") == 0 || strcmp(state, "starved") == 0))
            add_figures(survey, row, record);
        json_array_append_new(records, record);
    }
    return records;
}

static json_t *whole_number(const struct series *series)
{
    const struct value *value = latest_value(series, (int) PM_IN_NULL);

    return value ? record_whole((uint64_t) value->number) : json_null();
}

static json_t *describe_survey(const struct survey *survey)
{
    const struct value *paused = latest_value(survey->paused, (int) PM_IN_NULL);
    double time = 0, span = NAN;

    ARRAY_FOREACH (series, survey->source->series, survey->source->n_series)
        time = fmax(time, (*series)->newer.time);
    ARRAY_FOREACH (row, survey->rows, survey->n_rows)
        if (row->value)
            span = fmax(span, span_of(row->value));
    if (time == 0)
        quit(EXIT_FAILURE, "the archive has no perfevent values up to that time");
    return RECORD(
        {"host", record_text(pmGetContextHostName(pmWhichContext()))},
        {"archive", record_text(survey->source->archive)}, {"time", record_time((time_t) time)},
        {"interval", record_number(span)},
        {"version", record_text(text_of(survey->version, (int) PM_IN_NULL))},
        {"errors", whole_number(survey->errors)},
        {"perfalloc", RECORD({"paused", paused ? json_boolean(paused->number > 0) : json_null()},
                             {"pauses", whole_number(survey->pauses)},
                             {"holders", record_text(text_of(survey->holders, (int) PM_IN_NULL))},
                             {"in_interval", json_boolean(survey->was_paused)})},
        {"events", describe_rows(survey)});
}

/* An event that was not switched on for the whole interval would show too low a rate. */
static bool was_paused(const struct survey *survey)
{
    const struct value *before =
        survey->paused ? sample_value(&survey->paused->older, (int) PM_IN_NULL) : NULL;

    return total_growth(survey->pauses) > 0 || (before && before->number > 0);
}

json_t *status_gather(struct source *source)
{
    struct survey survey = {source};
    json_t *record;

    survey.version = source_want(source, "version");
    survey.errors = source_want(source, "config.errors");
    survey.paused = source_want(source, "perfalloc.paused");
    survey.pauses = source_want(source, "perfalloc.pauses");
    survey.holders = source_want(source, "perfalloc.holders");
    survey.states = source_want(source, "event.state");
    survey.reasons = source_want(source, "event.reason");
    find_rows(&survey);
    if (source->n_series == 0)
        quit(EXIT_FAILURE, "%s",
             source->archive ? "the archive has no perfevent metrics"
                             : "pmcd has no perfevent agent running; see its log, or run ./Install "
                               "in " PCP_PMDAS_DIR "/perfevent");

    source_read(source);
    survey.was_paused = was_paused(&survey);
    record = describe_survey(&survey);
    ARRAY_FOREACH (row, survey.rows, survey.n_rows)
        free(row->name);
    free(survey.rows);
    return record;
}
