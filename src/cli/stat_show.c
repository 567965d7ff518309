// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/stat_show.h"

#include <locale.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"

enum {
    FIGURE_END = 22,
    NAME_COLUMN = 24,
    SPREAD_END = 80,
    REMARK_COLUMN = 28,
};

static void show_figure(struct printer *printer, const json_t *event)
{
    json_int_t median = json_integer_value(json_object_get(event, "median"));

    if (is_set(event, "reason"))
        print_before(printer, FIGURE_END, TONE_BAD, "not counted");
    else if (is_set(event, "scale"))
        print_before(printer, FIGURE_END, TONE_PLAIN, "%#.6g",
                     (double) median * number_at(event, "scale"));
    else
        print_before(printer, FIGURE_END, TONE_PLAIN, "%'" JSON_INTEGER_FORMAT, median);
}

static void show_spread(struct printer *printer, const json_t *summary, size_t n_runs)
{
    if (n_runs > 1 && is_set(summary, "spread"))
        print_before(printer, SPREAD_END, TONE_PLAIN, "spread %.2f%%",
                     100 * number_at(summary, "spread"));
    else if (n_runs > 1 && is_set(summary, "max"))
        print_before(printer, SPREAD_END, TONE_PLAIN, "up to %.0f", number_at(summary, "max"));
}

static void show_event(struct printer *printer, const json_t *event, size_t n_runs, json_t *told)
{
    AUTO_FREE char *title = xstrdup(text_at(event, "name"));
    double percent = floor(1000 * number_at(event, "duty")) / 10;

    if (is_set(event, "unit"))
        text_append(&title, ", ", "%s", text_at(event, "unit"));
    if (is_set(event, "user_only"))
        text_append(&title, ", ", "user mode only");
    show_figure(printer, event);
    print_at(printer, NAME_COLUMN, TONE_PLAIN, "%s", title);
    show_spread(printer, event, n_runs);

    if (number_at(event, "duty") < 1)
        print_newline(printer);
    if (is_set(event, "reason"))
        record_show_reason(printer, REMARK_COLUMN, event, told);
    else if (is_set(event, "estimated"))
        print_at(printer, REMARK_COLUMN, TONE_DOUBT,
                 "an estimate: multiplexed, counted %.1f%% of the time", percent);
    else if (number_at(event, "duty") < 1)
        print_at(printer, REMARK_COLUMN, TONE_DOUBT,
                 "only the %.1f%% of the time that it counted on CPU %s", percent,
                 text_at(event, "cpus"));
    print_newline(printer);
}

void stat_show(struct printer *printer, const json_t *record)
{
    const json_t *elapsed = json_object_get(record, "elapsed");
    const char *paranoid = text_at(json_object_get(record, "host"), "perf_event_paranoid");
    size_t n_runs = (size_t) number_at(record, "summarized");
    AUTO_JSON json_t *told = json_object();
    AUTO_FREE char *title = NULL;
    bool lacks_kernel = false;

    /* For the thousands, as in perf. Nothing is parsed after this. */
    setlocale(LC_NUMERIC, "");
    if (text_equal(text_at(record, "mode"), "system"))
        title = xstrdup("The whole system, during");
    RECORD_FOREACH (word, record, "command")
        text_append(&title, " ", "%s", json_string_value(word));
    if (n_runs > 1)
        text_append(&title, " ", "(the median of %zu runs)", n_runs);
    RECORD_FOREACH (run, record, "runs")
        if (is_set(run, "interrupted"))
            text_append(&title, " ", "(%s)",
                        run_index > n_runs ? "one more was cut short" : "cut short");
    print_newline(printer);
    print_at(printer, 0, TONE_BOLD, "%s", title);
    print_newline(printer);
    print_newline(printer);

    RECORD_FOREACH (event, record, "events") {
        show_event(printer, event, n_runs, told);
        lacks_kernel |= is_set(event, "user_only");
    }
    print_before(printer, FIGURE_END, TONE_PLAIN, "%.6f",
                 number_at(elapsed, "median") / (double) SECOND);
    print_at(printer, NAME_COLUMN, TONE_PLAIN, "seconds elapsed");
    show_spread(printer, elapsed, n_runs);
    print_newline(printer);
    if (!lacks_kernel)
        return;
    print_newline(printer);
    print_at(
        printer, 0, TONE_DOUBT,
        "kernel.perf_event_paranoid is %s. To count kernel mode too, run as root or set it to 1.",
        paranoid ? paranoid : "unknown");
    print_newline(printer);
}
