// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes what verify found, as text or as JSON. */
#include <math.h>
#include <sys/utsname.h>

#include "cli/verify/verify.h"
#include "render/json.h"
#include "tools/describe.h"

enum {
    VALUE_COLUMN = 11,
    RESULT_COLUMN = 14,
    EXPECTED_END = 36,
    GOT_END = 50,
    RANGE_END = 72,
    DUTY_END = 80,
    DETAIL_COLUMN = 4,
};

static const char *const result_names[] = {
    [RESULT_SKIPPED] = "skipped", [RESULT_PASSED] = "passed", [RESULT_FAILED] = "failed"};

static void show_figure(struct printer *printer, int end, double figure)
{
    print_before(printer, end, TONE_PLAIN, "%.*f", figure < 1000 ? 2 : 0, figure);
}

static void show_trial(struct printer *printer, const struct check *check)
{
    const struct trial *trial = check->shown;

    show_figure(printer, EXPECTED_END, trial->expected);
    show_figure(printer, GOT_END, trial->got);
    print_before(printer, RANGE_END, TONE_PLAIN, "%+.1f%% to %+.1f%%",
                 100 * (trial->min / trial->expected - 1),
                 100 * (trial->max / trial->expected - 1));
    if (isfinite(trial->duty))
        print_before(printer, DUTY_END, trial->duty < 1 ? TONE_DOUBT : TONE_PLAIN, "%.1f%%",
                     floor(trial->duty * 1000) / 10);
    print_at(printer, DETAIL_COLUMN, TONE_PLAIN, "on CPU %d: %s", trial->cpu, check->workload);
    print_at(printer, DETAIL_COLUMN, TONE_PLAIN, "%s from %s", check->unit, check->metric);
    if (trial->background >= 0.0005 * trial->expected)
        print_at(printer, DETAIL_COLUMN, TONE_PLAIN, "the range allows %.1f%% for other load",
                 100 * trial->background / trial->expected);
}

static void show_check(struct printer *printer, const struct check *check, struct map *told)
{
    static const enum tone tones[] = {
        [RESULT_SKIPPED] = TONE_DOUBT, [RESULT_PASSED] = TONE_GOOD, [RESULT_FAILED] = TONE_BAD};

    print_at(printer, 0, TONE_PLAIN, "%s", check->name);
    print_at(printer, RESULT_COLUMN, tones[check->result], "%s", result_names[check->result]);
    if (check->shown && isfinite(check->shown->max))
        show_trial(printer, check);
    if (check->reason)
        print_reason(printer, DETAIL_COLUMN, check->name, check->reason, told);
    print_newline(printer);
}

void verify_write_text(const struct verify_report *report)
{
    AUTO(printer_close) struct printer printer = printer_open(stdout);
    AUTO(map_clear) struct map told = {0};
    AUTO_FREE char *time = time_text(report->time);
    struct utsname names = {0};

    uname(&names);
    print_at(&printer, 0, TONE_BOLD, "Agent");
    print_at(&printer, VALUE_COLUMN, TONE_PLAIN, "%s on %s, at %s", report->version, names.nodename,
             time);
    print_at(&printer, 0, TONE_BOLD, "Machine");
    print_at(&printer, VALUE_COLUMN, TONE_PLAIN, "%s, Linux %s", report->host->cpu.name,
             names.release);
    print_newline(&printer);
    print_newline(&printer);

    print_at(&printer, 0, TONE_BOLD, "Check");
    print_at(&printer, RESULT_COLUMN, TONE_BOLD, "Result");
    print_before(&printer, EXPECTED_END, TONE_BOLD, "Expected");
    print_before(&printer, GOT_END, TONE_BOLD, "Got");
    print_before(&printer, RANGE_END, TONE_BOLD, "Range that passes");
    print_before(&printer, DUTY_END, TONE_BOLD, "Duty");
    print_newline(&printer);
    ARRAY_FOREACH (check, report->checks, report->n_checks)
        show_check(&printer, check, &told);

    print_newline(&printer);
    print_at(&printer, 0, TONE_BOLD, "%zu passed, %zu failed, %zu skipped, in %.0f s",
             verify_count(report, RESULT_PASSED), verify_count(report, RESULT_FAILED),
             verify_count(report, RESULT_SKIPPED), report->seconds);
    print_newline(&printer);
}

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

static json_t *check_json(const struct check *check)
{
    const struct trial none = trial_without_figures();
    json_t *trials = json_array();
    json_t *object =
        OBJECT({"name", text_json(check->name)}, {"result", text_json(result_names[check->result])},
               {"reason", text_json(check->reason)}, {"workload", text_json(check->workload)},
               {"metric", text_json(check->metric)}, {"events", strings_json(&check->events)},
               {"unit", text_json(check->unit)});

    json_object_update_new(object, figures_json(check->shown ? check->shown : &none));
    ARRAY_FOREACH (trial, check->trials, check->n_trials)
        json_array_append_new(trials, trial_json(trial));
    json_object_set_new(object, "trials", trials);
    return object;
}

void verify_write_json(const struct verify_report *report)
{
    json_t *checks = json_array();

    ARRAY_FOREACH (check, report->checks, report->n_checks)
        json_array_append_new(checks, check_json(check));
    write_json(stdout,
               OBJECT({"version", text_json(report->version)}, {"time", time_json(report->time)},
                      {"seconds", number_json(report->seconds)}, {"host", host_json(report->host)},
                      {"checks", checks}));
}
