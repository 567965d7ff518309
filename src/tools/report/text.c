// SPDX-License-Identifier: GPL-2.0-or-later
/* A report, for people. */
#include "tools/report/report.h"

#include <string.h>

#include "base/clock.h"
#include "render/table.h"

/* After the first few functions, the text has only those with a share as large as one of these. */
#define MIN_SELF 0.005
#define MIN_TOTAL 0.10

enum {
    ALWAYS_SHOWN = 10,
    MAX_CALLERS = 5,
};

bool is_shown(size_t rank, long double self_share, long double total_share)
{
    return rank < ALWAYS_SHOWN || self_share >= MIN_SELF || total_share >= MIN_TOTAL;
}

static const char *text_or_unknown(const json_t *object, const char *key)
{
    return text_at(object, key) ? text_at(object, key) : "unknown";
}

static void show_command(struct printer *printer, const json_t *report)
{
    const json_t *run = json_array_get(json_object_get(report, "runs"), 0), *word;
    AUTO_FREE char *title = text_copy(text_at(report, "target"));
    size_t i;

    if (!title && text_equal(text_at(report, "mode"), "system")) /* As 2.1 recorded it. */
        title = xstrdup("The whole system");
    if (title && json_array_size(value_at(report, "command")) > 0)
        text_append(&title, ", ", "during");
    json_array_foreach (json_object_get(report, "command"), i, word)
        if (json_is_string(word))
            text_append(&title, " ", "%s", json_string_value(word));
    if (flag_at(run, "interrupted"))
        text_append(&title, " ", "(cut short)");
    else if (number_at(run, "exit_status") > 0)
        text_append(&title, " ", "(exit status %.0Lf)", number_at(run, "exit_status"));
    print_line(printer, 0, TONE_BOLD, "%s", title ? title : "");
    print_line(printer, 0, TONE_PLAIN, "%s on %s, at %s",
               NUMBER(number_at(run, "elapsed") / SECOND, STYLE_SECONDS),
               text_or_unknown(report, "host/name"), text_or_unknown(report, "time"));
}

static void show_sampling(struct printer *printer, const json_t *report)
{
    long double samples = number_at(report, "samples");
    AUTO_FREE char *text = xasprintf("%s sample%s of %s", NUMBER(samples, STYLE_COUNT),
                                     samples == 1 ? "" : "s", text_or_unknown(report, "event"));

    if (number_at(report, "frequency") > 0)
        text_append(&text, ", ", "at %.0Lf Hz", number_at(report, "frequency"));
    else
        text_append(&text, ", ", "at a period of %.0Lf", number_at(report, "period"));
    if (flag_at(json_array_get(json_object_get(report, "events"), 0), "user_only"))
        text_append(&text, ", ", "user mode only");
    print_line(printer, 0, TONE_PLAIN, "%s", text);
}

static struct cell file_cell(const json_t *row)
{
    const char *file = text_at(row, "file");

    if (!json_object_get(row, "file"))
        return (struct cell){0};
    if (!file)
        file = flag_at(row, "kernel") ? "[kernel]" : "[unknown]";
    return (struct cell){xstrdup(basename(file))};
}

static void add_callers(json_t *rows, const json_t *callers)
{
    size_t count = json_array_size(callers);

    for (size_t i = 0; i < count && i < MAX_CALLERS; i++) {
        const json_t *caller = json_array_get(callers, i);

        json_array_append_new(
            rows, OBJECT({"name", json_sprintf("  from %s", text_at(caller, "name"))},
                         {"file", text_json(text_at(caller, "file"))},
                         {"total_share", json_incref(json_object_get(caller, "share"))}));
    }
    if (count > MAX_CALLERS)
        json_array_append_new(
            rows, OBJECT({"name", json_sprintf("  and from %zu more", count - MAX_CALLERS)}));
}

static void show_functions(struct printer *printer, const json_t *functions, bool with_callers)
{
    static const struct column columns[] = {
        {"Self", "self_share", STYLE_PERCENT, .min_width = sizeof("100.0%") - 1,
         .may_be_blank = true},
        {"Total", "total_share", STYLE_PERCENT, .may_be_blank = true},
        {"Samples", "self", STYLE_COUNT, .may_be_blank = true},
        {"Function", "name", .is_text = true, FIT_OWN_LINE},
        {"File", .is_text = true, .cell = file_cell},
    };
    json_auto_t *rows = json_array();
    size_t n_hidden = 0, i;
    json_t *function;

    json_array_foreach (functions, i, function) {
        if (!is_shown(i, number_at(function, "self_share"), number_at(function, "total_share"))) {
            n_hidden++;
            continue;
        }
        json_array_append(rows, function);
        if (with_callers)
            add_callers(rows, json_object_get(function, "callers"));
    }
    if (n_hidden > 0)
        json_array_append_new(
            rows, OBJECT({"name", json_sprintf("and %zu more, which --json lists", n_hidden)}));
    print_newline(printer);
    table_write(printer, &(struct table){columns, ARRAY_SIZE(columns)}, rows);
}

void report_write_text(const json_t *report, bool with_callers, FILE *out)
{
    AUTO(printer_close) struct printer printer = printer_open(out);
    const json_t *functions = json_object_get(report, "functions"), *warning;
    size_t i;

    show_command(&printer, report);
    show_sampling(&printer, report);
    if (json_array_size(functions) > 0)
        show_functions(&printer, functions, with_callers);
    json_array_foreach (json_object_get(report, "warnings"), i, warning) {
        print_newline(&printer);
        print_at(&printer, 0, TONE_DOUBT, "Warning:");
        print_line(&printer, printer.column + 1, TONE_PLAIN, "%s", text_at(warning, "text"));
    }
}
