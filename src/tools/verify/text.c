// SPDX-License-Identifier: GPL-2.0-or-later
/* What verify found, for people. */
#include "tools/verify/verify.h"

#include "render/table.h"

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
               count_with(checks, "result", "passed"), count_with(checks, "result", "failed"),
               count_with(checks, "result", "skipped"),
               NUMBER(number_at(report, "seconds"), STYLE_SECONDS));
}
