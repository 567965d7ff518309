// SPDX-License-Identifier: GPL-2.0-or-later
/* --against, which compares two records. One from an older release may lack some keys. */
#include "tools/stat/stat.h"

#include <stdlib.h>

#define MAX_CHANCE 0.01

/* A machine drifts by about this much between two sets of runs, and drift looks like a change. */
#define MIN_CHANGE 0.01

#define TEST                                                                                       \
    "A change is beyond the noise if the Mann-Whitney test gives p < 0.01, and the medians "       \
    "differ by at least 1%."

enum {
    /* With four runs on each side, not even two sets that do not overlap reach MAX_CHANCE. */
    MIN_RUNS = 5,
};

static size_t count_runs(const json_t *record)
{
    return (size_t) json_integer_value(value_at(record, "summarized"));
}

/* A run's values are matched with the events by their order. */
static bool has_all_columns(const json_t *record)
{
    for (size_t i = 0; i < count_runs(record); i++) {
        const json_t *run = json_array_get(value_at(record, "runs"), i);

        if (json_array_size(value_at(run, "counts")) !=
                json_array_size(value_at(record, "events")) ||
            json_array_size(value_at(run, "formulas")) !=
                json_array_size(value_at(record, "formulas")))
            return false;
    }
    return true;
}

json_t *baseline_read(const char *path)
{
    json_error_t error;
    json_t *record = json_load_file(path, 0, &error);

    if (!record && json_error_code(&error) == json_error_cannot_open_file)
        quit(EXIT_USAGE, "--against: %s", error.text);
    if (!record)
        quit(EXIT_USAGE, "%s:%d: %s; --against takes a record that stat --json wrote", path,
             error.line, error.text);
    if (!json_is_array(value_at(record, "events")) || count_runs(record) == 0 ||
        count_runs(record) > json_array_size(value_at(record, "runs")))
        quit(EXIT_USAGE, "%s has no runs; --against takes a record that stat --json wrote", path);
    if (!has_all_columns(record))
        quit(EXIT_USAGE, "%s has been edited: its runs do not match its events", path);
    return record;
}

static void take_texts(struct strings *list, const json_t *array, const char *key)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        const char *text = key ? text_at(item, key) : json_string_value(item);

        if (text)
            strings_take(list, xstrdup(text));
    }
}

void baseline_complete_options(const json_t *baseline, struct stat_options *options)
{
    if (options->n_runs == 0 && options->interval == 0)
        options->n_runs = count_runs(baseline);
    if (options->events.count + options->formulas.count + options->detail > 0)
        return;
    options->detail = (unsigned) json_integer_value(value_at(baseline, "request/detail"));
    take_texts(&options->events, value_at(baseline, "request/events"), NULL);
    take_texts(&options->formulas, value_at(baseline, "request/formulas"), NULL);
    if (!value_at(baseline, "request"))
        take_texts(&options->events, value_at(baseline, "events"), "event");
}

/* The values at that place of the runs' lists, or with no list their times. NULL if one has none.
 */
static long double *values_of(const json_t *record, const char *list, size_t index)
{
    AUTO_FREE long double *values = xcalloc(count_runs(record), sizeof(*values));

    for (size_t i = 0; i < count_runs(record); i++) {
        const json_t *run = json_array_get(value_at(record, "runs"), i);

        values[i] = list ? number_at(json_array_get(value_at(run, list), index), "value")
                         : number_at(run, "elapsed");
        if (isnan(values[i]))
            return NULL;
    }
    return take_pointer(&values);
}

static const char *judge(double before, double after, double chance)
{
    if (isnan(chance))
        return NULL;
    if (chance >= MAX_CHANCE || fabs(after - before) < MIN_CHANGE * fabs(before) || after == before)
        return "same";
    return after > before ? "higher" : "lower";
}

/* `measure` is the later record's description, or NULL for the time. It frees the values. */
static json_t *change_json(const json_t *measure, const char *kind, long double *olds, size_t n_old,
                           long double *news, size_t n_new)
{
    double before = olds ? (double) summarize(olds, n_old).median.value : NAN;
    double after = news ? (double) summarize(news, n_new).median.value : NAN;
    double chance = olds && news && n_old >= MIN_RUNS && n_new >= MIN_RUNS
                        ? chance_of_difference(olds, n_old, news, n_new)
                        : NAN;

    free(olds);
    free(news);
    return OBJECT({"name", text_json(measure ? text_at(measure, "name") : "elapsed")},
                  {"kind", text_json(kind)}, {"before", number_json(before)},
                  {"after", number_json(after)},
                  {"scale", number_json(json_number_value(value_at(measure, "scale")))},
                  {"change", number_json(after == before ? 0 : (after - before) / fabs(before))},
                  {"p", number_json(chance)}, {"verdict", text_json(judge(before, after, chance))});
}

static bool are_equal(const json_t *a, const json_t *b, const char *path)
{
    return value_at(a, path) == value_at(b, path) ||
           json_equal(value_at(a, path), value_at(b, path));
}

/* The place of the measure that has the same name or, failing that, spelling; or else SIZE_MAX. */
static size_t find_twin(const json_t *olds, const json_t *new, size_t own_place)
{
    size_t twin = SIZE_MAX;

    for (size_t i = json_array_size(olds); i-- > 0;) {
        const json_t *old = json_array_get(olds, i);
        bool has_name = are_equal(old, new, "name");

        if (has_name ||
            (twin == SIZE_MAX && value_at(old, "event") && are_equal(old, new, "event")))
            twin = i;
        if (has_name && i == own_place)
            break;
    }
    return twin;
}

#define WARN(warnings, ...) json_array_append_new(warnings, json_sprintf(__VA_ARGS__))

static bool is_in_either(const json_t *old, const json_t *new, const char *flag)
{
    return flag_at(old, flag) || flag_at(new, flag);
}

/* `old` is NULL if the earlier record lacks the measure. */
static void compare_descriptions(const json_t *old, const json_t *new, json_t *warnings)
{
    const char *name = text_at(new, "name");

    if (old && (!are_equal(old, new, "encoding") ||
                (value_at(old, "members") && !are_equal(old, new, "members"))))
        WARN(warnings, "%s is not encoded as before, so it may count something else.", name);
    if (old && !are_equal(old, new, "expression"))
        WARN(warnings, "%s is not defined as before.", name);
    if (old && !are_equal(old, new, "cpus"))
        WARN(warnings, "%s is not counted on the same CPUs as before.", name);
    if (is_in_either(old, new, "estimated"))
        WARN(warnings, "%s is an estimate, since it was multiplexed.", name);
    if (is_in_either(old, new, "partial"))
        WARN(warnings, "%s counts on one kind of core only.", name);
    if (is_in_either(old, new, "user_only"))
        WARN(warnings, "%s counts user mode only.", name);
    if (text_at(new, "reason"))
        WARN(warnings, "%s has no value: %s.", name, text_at(new, "reason"));
}

static void compare_measures(const json_t *before, const json_t *after, bool are_events,
                             json_t *changes, json_t *warnings)
{
    const char *list = are_events ? "events" : "formulas";
    const char *values = are_events ? "counts" : "formulas";
    const json_t *new;
    size_t i;

    json_array_foreach (value_at(after, list), i, new) {
        size_t twin = find_twin(value_at(before, list), new, i);

        json_array_append_new(changes,
                              change_json(new, are_events ? "event" : "formula",
                                          values_of(before, values, twin), count_runs(before),
                                          values_of(after, values, i), count_runs(after)));
        compare_descriptions(json_array_get(value_at(before, list), twin), new, warnings);
    }
}

static bool has_failed(const json_t *record)
{
    for (size_t i = 0; i < count_runs(record); i++) {
        const json_t *run = json_array_get(value_at(record, "runs"), i);

        if (json_integer_value(value_at(run, "exit_status")) != 0 || flag_at(run, "interrupted"))
            return true;
    }
    return false;
}

static void compare_conditions(const json_t *before, const json_t *after, json_t *warnings)
{
    static const char *const conditions[][2] = {
        {"host/cpu_model", "The CPU"}, {"host/cpus", "The list of CPUs"},
        {"host/kernel", "The kernel"}, {"mode", "What is counted"},
        {"command", "The command"},
    };

    ARRAY_FOREACH (condition, conditions, ARRAY_SIZE(conditions)) {
        AUTO_FREE char *old = json_dumps(value_at(before, (*condition)[0]), JSON_ENCODE_ANY);

        if (!are_equal(before, after, (*condition)[0]))
            WARN(warnings, "%s differs: it was %s.", (*condition)[1], old ? old : "not recorded");
    }
    if (has_failed(before) || has_failed(after))
        WARN(warnings, "The command failed or was cut short %s.",
             has_failed(after) ? "this time" : "before");
    if (is_in_either(before, after, "may_lack_threads"))
        WARN(warnings, "Some threads may be missing from the counts.");
    if (text_at(before, "lacks_program") || text_at(after, "lacks_program"))
        WARN(warnings, "A set-user-ID program is missing from the counts.");
    if (count_runs(before) < MIN_RUNS || count_runs(after) < MIN_RUNS)
        WARN(warnings, "There is no verdict from %zu runs and %zu; each side needs -r %d or more.",
             count_runs(before), count_runs(after), MIN_RUNS);
}

json_t *comparison_json(const char *path, const json_t *before, const json_t *after)
{
    json_t *changes = json_array(), *warnings = json_array();

    compare_conditions(before, after, warnings);
    json_array_append_new(changes,
                          change_json(NULL, "time", values_of(before, NULL, 0), count_runs(before),
                                      values_of(after, NULL, 0), count_runs(after)));
    compare_measures(before, after, true, changes, warnings);
    compare_measures(before, after, false, changes, warnings);
    return OBJECT({"file", text_json(path)}, {"runs_before", whole_json(count_runs(before))},
                  {"runs_after", whole_json(count_runs(after))}, {"test", text_json(TEST)},
                  {"changes", changes}, {"warnings", warnings});
}

static struct cell name_cell(const json_t *change)
{
    bool is_time = text_equal(text_at(change, "kind"), "time");

    return (struct cell){xstrdup(is_time ? "seconds elapsed" : text_at(change, "name"))};
}

static struct cell before_cell(const json_t *change)
{
    return value_cell(change, "before");
}

static struct cell after_cell(const json_t *change)
{
    return value_cell(change, "after");
}

static struct cell verdict_cell(const json_t *change)
{
    if (text_equal(text_at(change, "verdict"), "same"))
        return (struct cell){xstrdup("in noise")};
    return (struct cell){text_copy(text_at(change, "verdict")), TONE_BOLD};
}

void comparison_write_text(const json_t *comparison, FILE *out)
{
    AUTO(printer_close) struct printer printer = printer_open(out);
    AUTO_FREE char *before = xasprintf("Before (%.0Lf)", number_at(comparison, "runs_before"));
    AUTO_FREE char *after = xasprintf("Now (%.0Lf)", number_at(comparison, "runs_after"));
    const json_t *warnings = value_at(comparison, "warnings");
    const struct column columns[] = {
        {"", .is_text = true, FIT_OWN_LINE, .cell = name_cell},
        {before, .cell = before_cell},
        {after, .cell = after_cell},
        {"Change", "change", STYLE_CHANGE},
        {"", .is_text = true, .cell = verdict_cell},
    };

    print_newline(&printer);
    print_line(&printer, 0, TONE_BOLD, "Against %s", text_at(comparison, "file"));
    print_newline(&printer);
    table_write(&printer, &(struct table){columns, ARRAY_SIZE(columns)},
                value_at(comparison, "changes"));
    print_newline(&printer);
    for (size_t i = 0; i < json_array_size(warnings); i++)
        print_line(&printer, 0, TONE_DOUBT, "%s", json_string_value(json_array_get(warnings, i)));
    print_line(&printer, 0, TONE_PLAIN, "%s", TEST);
}
