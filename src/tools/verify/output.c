// SPDX-License-Identifier: GPL-2.0-or-later
/* What verify found, as JSON and as text. */
#include "tools/verify/internal.h"

#include "render/table.h"

static json_t *figures_json(const struct trial *trial)
{
    return OBJECT({"expected", number_json(trial->expected)}, {"got", number_json(trial->got)},
                  {"min", number_json(trial->min)}, {"max", number_json(trial->max)},
                  {"tolerance", number_json(trial->tolerance)},
                  {"background", number_json(trial->background)},
                  {"duty", number_json(trial->duty)}, {"seconds", number_json(trial->seconds)},
                  {"cpu", trial->cpu < 0 ? json_null() : json_integer(trial->cpu)});
}

static json_t *trial_json(const struct trial *trial)
{
    static const char *const outcomes[] = {[OUTCOME_UNCLEAR] = "unclear",
                                           [OUTCOME_RIGHT] = "right",
                                           [OUTCOME_LOW] = "low",
                                           [OUTCOME_HIGH] = "high"};
    json_t *object = OBJECT({"outcome", text_json(outcomes[trial->outcome])},
                            {"reason", text_json(trial->reason)});

    json_object_update_new(object, figures_json(trial));
    return object;
}

json_t *verify_check_json(const char *name, const struct check *check)
{
    static const char *const results[] = {
        [RESULT_SKIPPED] = "skipped", [RESULT_PASSED] = "passed", [RESULT_FAILED] = "failed"};
    json_t *trials = json_array();
    json_t *object =
        OBJECT({"name", text_json(name)}, {"result", text_json(results[check->result])},
               {"reason", text_json(check->reason)}, {"workload", text_json(check->workload)},
               {"metric", check->workload ? json_sprintf("perfevent.%s.value", check->tap.name)
                                          : json_null()},
               {"events", check->workload ? strings_json(&check->tap.events) : json_array()},
               {"unit", text_json(check->unit)});

    json_object_update_new(object,
                           figures_json(check->shown ? check->shown : &TRIAL_WITHOUT_FIGURES));
    ARRAY_FOREACH (trial, check->trials, check->n_trials)
        json_array_append_new(trials, trial_json(trial));
    json_object_set_new(object, "trials", trials);
    return object;
}

static struct cell result_cell(const json_t *check)
{
    const char *result = text_at(check, "result");

    if (text_equal(result, "skipped"))
        return (struct cell){xstrdup(result), TONE_DOUBT};
    return (struct cell){xstrdup(result), text_equal(result, "passed") ? TONE_GOOD : TONE_BAD};
}

static struct cell range_cell(const json_t *check)
{
    long double expected = number_at(check, "expected");

    if (isnan(number_at(check, "max")))
        return (struct cell){xstrdup("-")};
    return (struct cell){xasprintf("%s to %s",
                                   NUMBER(number_at(check, "min") / expected - 1, STYLE_CHANGE),
                                   NUMBER(number_at(check, "max") / expected - 1, STYLE_CHANGE))};
}

static char *describe_check(const json_t *check)
{
    long double background = number_at(check, "background") / number_at(check, "expected");
    char *note = text_copy(text_at(check, "reason"));

    if (!isnan(number_at(check, "max")))
        text_append(&note, "; ", "on CPU %.0Lf: %s; %s from %s", number_at(check, "cpu"),
                    text_at(check, "workload"), text_at(check, "unit"), text_at(check, "metric"));
    if (background >= 0.0005)
        text_append(&note, "; ", "the range allows %s for other load",
                    NUMBER(background, STYLE_PERCENT));
    return note;
}

static size_t count_results(const json_t *checks, const char *result)
{
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(checks); i++)
        if (text_equal(text_at(json_array_get(checks, i), "result"), result))
            count++;
    return count;
}

void verify_write_text(const json_t *report)
{
    static const struct column columns[] = {
        {"Check", "name", .is_text = true},        {"Result", .is_text = true, .cell = result_cell},
        {"Expected", "expected", STYLE_PRECISE},   {"Got", "got", STYLE_PRECISE},
        {"Range that passes", .cell = range_cell}, {"Duty", "duty", STYLE_DUTY},
    };
    AUTO(printer_close) struct printer printer = printer_open(stdout);
    const json_t *checks = json_object_get(report, "checks");

    print_item(&printer, "Agent", TONE_PLAIN, "%s on %s, at %s", text_at(report, "version"),
               text_at(report, "host/name"), text_at(report, "time"));
    print_item(&printer, "Machine", TONE_PLAIN, "%s, Linux %s", text_at(report, "host/cpu_model"),
               text_at(report, "host/kernel"));
    print_newline(&printer);
    table_write(&printer, &(struct table){columns, ARRAY_SIZE(columns), .note = describe_check},
                checks);
    print_newline(&printer);
    print_line(&printer, 0, TONE_BOLD, "%zu passed, %zu failed, %zu skipped, in %s",
               count_results(checks, "passed"), count_results(checks, "failed"),
               count_results(checks, "skipped"),
               NUMBER(number_at(report, "seconds"), STYLE_SECONDS));
}
