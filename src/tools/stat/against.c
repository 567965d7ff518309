// SPDX-License-Identifier: GPL-2.0-or-later
/* --against, which compares two records. One from an older release may lack some keys. */
#include "tools/stat/experiment.h"

#include <stdlib.h>
#include <string.h>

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
    if (options->events.count + options->formulas.count > 0)
        return;
    take_texts(&options->events, value_at(baseline, "request/events"), NULL);
    take_texts(&options->formulas, value_at(baseline, "request/formulas"), NULL);
    if (!value_at(baseline, "request"))
        take_texts(&options->events, value_at(baseline, "events"), "event");
}

/* One event or formula of a record. With no key it is the elapsed time. */
struct stored_measure {
    const json_t *record;
    const json_t *description;
    const char *key; /* Of its values in each run. */
    size_t index;
};

/* NULL unless every run has a value. */
static long double *values_of(const struct stored_measure *measure)
{
    AUTO_FREE long double *values = xcalloc(count_runs(measure->record), sizeof(*values));

    for (size_t i = 0; i < count_runs(measure->record); i++) {
        const json_t *run = json_array_get(value_at(measure->record, "runs"), i);
        const json_t *value =
            measure->key
                ? value_at(json_array_get(value_at(run, measure->key), measure->index), "value")
                : value_at(run, "elapsed");

        if (!json_is_number(value))
            return NULL;
        values[i] = json_number_value(value);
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

static json_t *change_json(const char *name, const char *kind, const struct stored_measure *old,
                           const struct stored_measure *new)
{
    size_t n_old = count_runs(old->record), n_new = count_runs(new->record);
    AUTO_FREE long double *olds = !old->key || old->description ? values_of(old) : NULL;
    AUTO_FREE long double *news = values_of(new);
    double before = olds ? (double) summarize(olds, n_old).median.value : NAN;
    double after = news ? (double) summarize(news, n_new).median.value : NAN;
    double chance = olds && news && n_old >= MIN_RUNS && n_new >= MIN_RUNS
                        ? chance_of_difference(olds, n_old, news, n_new)
                        : NAN;

    return OBJECT({"name", text_json(name)}, {"kind", text_json(kind)},
                  {"before", number_json(before)}, {"after", number_json(after)},
                  {"scale", number_json(json_number_value(value_at(new->description, "scale")))},
                  {"change", number_json(after == before ? 0 : (after - before) / fabs(before))},
                  {"p", number_json(chance)}, {"verdict", text_json(judge(before, after, chance))});
}

static bool are_equal(const json_t *a, const json_t *b, const char *path)
{
    return value_at(a, path) == value_at(b, path) ||
           json_equal(value_at(a, path), value_at(b, path));
}

/* The measure in the other record that has its name or, failing that, its spelling. */
static struct stored_measure find_twin(const json_t *record, const char *list,
                                       const struct stored_measure *measure)
{
    const json_t *measures = value_at(record, list);
    struct stored_measure twin = {record, NULL, measure->key};

    for (size_t i = json_array_size(measures); i-- > 0;) {
        const json_t *other = json_array_get(measures, i);
        bool has_name = are_equal(other, measure->description, "name");

        if (has_name || (!twin.description && value_at(other, "event") &&
                         are_equal(other, measure->description, "event")))
            twin = (struct stored_measure){record, other, measure->key, i};
        if (has_name && i == measure->index)
            break;
    }
    return twin;
}

static void warn(json_t *warnings, char *text)
{
    json_array_append_new(warnings, text_json(text));
    free(text);
}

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
        warn(warnings,
             xasprintf("%s is not encoded as before, so it may count something else.", name));
    if (old && !are_equal(old, new, "expression"))
        warn(warnings, xasprintf("%s is not defined as before.", name));
    if (old && !are_equal(old, new, "cpus"))
        warn(warnings, xasprintf("%s is not counted on the same CPUs as before.", name));
    if (is_in_either(old, new, "estimated"))
        warn(warnings, xasprintf("%s is an estimate, since it was multiplexed.", name));
    if (is_in_either(old, new, "partial"))
        warn(warnings, xasprintf("%s counts on one kind of core only.", name));
    if (is_in_either(old, new, "user_only"))
        warn(warnings, xasprintf("%s counts user mode only.", name));
    if (text_at(new, "reason"))
        warn(warnings, xasprintf("%s has no value: %s.", name, text_at(new, "reason")));
}

static void compare_measures(const json_t *before, const json_t *after, bool are_events,
                             json_t *changes, json_t *warnings)
{
    const char *list = are_events ? "events" : "formulas";

    for (size_t i = 0; i < json_array_size(value_at(after, list)); i++) {
        struct stored_measure new = {after, json_array_get(value_at(after, list), i),
                                     are_events ? "counts" : "formulas", i};
        struct stored_measure old = find_twin(before, list, &new);
        const char *name = text_at(new.description, "name");

        json_array_append_new(changes,
                              change_json(name, are_events ? "event" : "formula", &old, &new));
        compare_descriptions(old.description, new.description, warnings);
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
            warn(warnings,
                 xasprintf("%s differs: it was %s.", (*condition)[1], old ? old : "not recorded"));
    }
    if (has_failed(before) || has_failed(after))
        warn(warnings, xasprintf("The command failed or was cut short %s.",
                                 has_failed(after) ? "this time" : "before"));
    if (is_in_either(before, after, "may_lack_threads"))
        warn(warnings, xstrdup("Some threads may be missing from the counts."));
    if (count_runs(before) < MIN_RUNS || count_runs(after) < MIN_RUNS)
        warn(warnings,
             xasprintf("There is no verdict from %zu runs and %zu; each side needs -r %d or more.",
                       count_runs(before), count_runs(after), MIN_RUNS));
}

json_t *comparison_json(const char *path, const json_t *before, const json_t *after)
{
    json_t *changes = json_array(), *warnings = json_array();

    compare_conditions(before, after, warnings);
    json_array_append_new(changes, change_json("elapsed", "time", &(struct stored_measure){before},
                                               &(struct stored_measure){after}));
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
