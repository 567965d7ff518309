// SPDX-License-Identifier: GPL-2.0-or-later
/* The report for people. */
#include "tools/stat/stat.h"

static bool is_kind(const json_t *row, const char *kind)
{
    return text_equal(text_at(row, "kind"), kind);
}

struct cell value_cell(const json_t *row, const char *key)
{
    long double value = number_at(row, key);
    long double scale = is_kind(row, "time") ? 1.0L / SECOND : number_at(row, "scale");

    if (scale > 0)
        return (struct cell){xstrdup(NUMBER(value * scale, STYLE_PRECISE))};
    return (struct cell){
        xstrdup(NUMBER(value, is_kind(row, "event") ? STYLE_COUNT : STYLE_PRECISE))};
}

static struct cell median_cell(const json_t *row)
{
    if (text_at(row, "reason"))
        return (struct cell){xstrdup(is_kind(row, "event") ? "not counted" : "no value"), TONE_BAD};
    return text_at(row, "kind") ? value_cell(row, "median") : (struct cell){0};
}

/* A median of 0 has no spread, so the highest value stands in for it. */
static struct cell spread_cell(const json_t *row)
{
    if (isnan(number_at(row, "median")))
        return (struct cell){0};
    if (isnan(number_at(row, "spread")))
        return (struct cell){xasprintf("up to %s", NUMBER(number_at(row, "max"), STYLE_SHORT))};
    return (struct cell){xasprintf("spread %s", NUMBER(number_at(row, "spread"), STYLE_PERCENT))};
}

static char *note_of(const json_t *row)
{
    long double duty = number_at(row, "duty");

    if (text_at(row, "reason"))
        return xstrdup(text_at(row, "reason"));
    if (duty < 1 && text_at(row, "partial_on"))
        return xasprintf("only the %s of the time that it counted on CPU %s",
                         NUMBER(duty, STYLE_DUTY), text_at(row, "partial_on"));
    if (duty < 1)
        return xasprintf("an estimate: multiplexed, counted %s of the time",
                         NUMBER(duty, STYLE_DUTY));
    return NULL;
}

static char *title_of(const struct experiment *experiment, const struct measure *measure)
{
    char *title = xstrdup(measure->name);

    if (measure->unit)
        text_append(&title, ", ", "%s", measure->unit);
    if (measure->cache_level)
        text_append(&title, ", ", "cache level %s", measure->cache_level);
    if (is_event(measure) &&
        cpuset_count_common(&event_of(measure)->coverage.missed, &experiment->places->cpus) > 0)
        text_append(&title, ", ", "CPU %s only", CPU_LIST(&event_of(measure)->coverage.measured));
    if (measure->lacks_kernel)
        text_append(&title, ", ", "user mode only");
    return title;
}

static void add_rows(json_t *rows, const struct experiment *experiment,
                     const struct sheet *interval, const struct measure *measure)
{
    AUTO_FREE char *title = title_of(experiment, measure);

    ARRAY_FOREACH (place, experiment->places, experiment->n_places) {
        struct summary summary = summarize_measure(experiment, interval, place, measure);
        json_t *row;

        if (is_absent(summary.median))
            continue;
        row = OBJECT(
            {"name", text_json(measure->name)}, {"title", text_json(title)},
            {"kind", text_json(is_event(measure) ? "event" : "formula")},
            {"scale", json_real(is_event(measure) ? measure->sums->scale : 0)},
            {"place", text_json(place->name)},
            {"time", number_json(interval ? (double) interval->time / (double) SECOND : NAN)},
            {"duty", number_json(summary.median.duty)},
            {"reason", text_json(summary.median.reason)});
        if (measure->is_partial)
            json_object_set_new(row, "partial_on", cpus_json(&event_of(measure)->group->cpus));
        json_array_append_new(rows, with_range(row, summary, is_event(measure)));
    }
}

/* A summary has an empty row between its events and its formulas, and ends with the time. */
static json_t *rows_json(const struct experiment *experiment, const struct sheet *interval)
{
    json_t *rows = json_array(), *last;

    ARRAY_FOREACH (measure, experiment->measures, experiment->n_measures) {
        if (!interval && !is_event(measure) && measure != experiment->measures &&
            is_event(measure - 1))
            json_array_append_new(rows, json_object());
        add_rows(rows, experiment, interval, measure);
    }
    if (interval)
        return rows;
    last = OBJECT({"title", text_json("seconds elapsed")}, {"kind", text_json("time")});
    json_array_append_new(rows, with_range(last, summarize_elapsed(experiment), true));
    return rows;
}

/* The least widths keep one interval's table in line with the next. */
static void show_rows(struct printer *printer, const struct experiment *experiment,
                      const struct sheet *interval)
{
    json_auto_t *rows = rows_json(experiment, interval);
    struct column columns[5];
    size_t count = 0;

    if (interval)
        columns[count++] =
            (struct column){.key = "time", STYLE_FIXED, .min_width = sizeof("86400.00")};
    if (experiment->n_places > 1)
        columns[count++] = (struct column){.key = "place", .is_text = true};
    columns[count++] =
        (struct column){.cell = median_cell, .min_width = sizeof("999,999,999,999,999")};
    columns[count++] = (struct column){.key = "title", .is_text = true};
    if (!interval && experiment->n_summarized > 1)
        columns[count++] = (struct column){.cell = spread_cell};
    table_write(printer, &(struct table){columns, count, .note = note_of}, rows);
}

static void show_title(struct printer *printer, const struct experiment *experiment)
{
    AUTO_FREE char *title = target_title(&experiment->options->target);

    if (title && experiment->command.argv[0])
        text_append(&title, ", ", "during");
    for (char **word = experiment->command.argv; *word; word++)
        text_append(&title, " ", "%s", *word);
    if (experiment->n_summarized > 1)
        text_append(&title, " ", "(the median of %zu runs)", experiment->n_summarized);
    if (experiment->command.run.was_interrupted)
        text_append(&title, " ", "(%s)",
                    experiment->n_runs > 1 ? "one more was cut short" : "cut short");
    if (experiment->may_lack_threads)
        text_append(&title, " ", "(some threads may be missing)");
    if (experiment->lacks_program)
        text_append(&title, " ", "(without the set-user-ID %s)", experiment->lacks_program);
    print_newline(printer);
    print_line(printer, 0, TONE_BOLD, "%s", title);
    print_newline(printer);
}

static void show_advice(struct printer *printer, const struct experiment *experiment)
{
    const char *paranoid = experiment->host->paranoid;

    ARRAY_FOREACH (measure, experiment->measures, experiment->n_measures) {
        if (!measure->lacks_kernel)
            continue;
        print_newline(printer);
        print_line(printer, 0, TONE_DOUBT,
                   "kernel.perf_event_paranoid is %s. To count kernel mode too, run as root or set "
                   "it to 1.",
                   paranoid ? paranoid : "unknown");
        return;
    }
}

void text_write(const struct experiment *experiment, const struct sheet *interval)
{
    AUTO(printer_close) struct printer printer = printer_open(experiment->out);

    if (!interval)
        show_title(&printer, experiment);
    show_rows(&printer, experiment, interval);
    if (!interval)
        show_advice(&printer, experiment);
}
