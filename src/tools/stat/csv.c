// SPDX-License-Identifier: GPL-2.0-or-later
/* The report for -x, in the columns of perf stat's. */
#include "tools/stat/stat.h"

#include <inttypes.h>
#include <string.h>

static void add_field(const struct experiment *experiment, char **line, const char *text)
{
    const char *separator = experiment->options->separator;
    AUTO_FREE char *printable = text_printable(text ? text : "");

    if (!strstr(printable, separator) && !strchr(printable, '"')) {
        text_append(line, separator, "%s", printable);
        return;
    }
    text_append(line, separator, "\"");
    for (const char *c = printable; *c != '\0'; c++)
        text_append(line, "", "%c%s", *c, *c == '"' ? "\"" : "");
    text_append(line, "", "\"");
}

static char *format_field(struct figure figure, double scale)
{
    if (figure.reason)
        return xstrdup("<not counted>");
    return scale > 0 ? xasprintf("%.2Lf", figure.value * scale) : xasprintf("%.0Lf", figure.value);
}

/* As in perf, a clock is in milliseconds, and an event that lacks kernel mode ends with :u. */
static void add_event(const struct experiment *experiment, const struct measure *measure,
                      const struct summary *summary, char **line)
{
    const char *separator = experiment->options->separator;
    bool is_time = is_clock(event_of(measure)) && !measure->is_standard;
    AUTO_FREE char *value = format_field(summary->median, is_time ? 1e-6 : measure->sums->scale);
    AUTO_FREE char *name = xasprintf("%s%s", measure->name, measure->lacks_kernel ? ":u" : "");

    add_field(experiment, line, value);
    add_field(experiment, line, is_time ? "msec" : measure->unit);
    add_field(experiment, line, name);
    if (experiment->options->n_runs > 1)
        text_append(line, separator, "%.2f%%", 100 * summary->error);
    text_append(line, separator, "%" PRIu64 "%s%.2f%s%s", summary->running, separator,
                summary->median.reason ? 0 : floor(10000 * summary->median.duty) / 100, separator,
                separator);
}

/* A formula has only the last two columns. */
static void add_formula(const struct experiment *experiment, const char *name, struct figure figure,
                        char **line)
{
    AUTO_FREE char *value = figure.reason ? NULL : xasprintf("%.6Lg", figure.value);

    for (int i = experiment->options->n_runs > 1 ? 6 : 5; i > 0; i--)
        add_field(experiment, line, NULL);
    add_field(experiment, line, value);
    add_field(experiment, line, name);
}

static void write_row(FILE *out, const struct experiment *experiment, const struct sheet *interval,
                      const struct place *place, const struct measure *measure)
{
    const char *separator = experiment->options->separator;
    const struct cpuset *counted =
        is_event(measure) ? &event_of(measure)->group->cpus : &place->cpus;
    struct summary summary = summarize_measure(experiment, interval, place, measure);
    AUTO_FREE char *line = NULL;

    if (is_absent(summary.median))
        return;
    if (interval)
        text_append(&line, separator, "%.9f", (double) interval->time / (double) SECOND);
    if (place->label)
        text_append(&line, separator, "%s", place->label);
    if (place->label && experiment->options->breakdown != BY_CPU)
        text_append(&line, separator, "%zu", cpuset_count_common(&place->cpus, counted));
    if (is_event(measure))
        add_event(experiment, measure, &summary, &line);
    else
        add_formula(experiment, measure->name, summary.median, &line);
    fprintf(out, "%s\n", line);
}

void csv_write(const struct experiment *experiment, const struct sheet *interval)
{
    AUTO(printer_close) struct printer printer = printer_open(experiment->out);

    /* With a breakdown the whole is left out, so that a column can be added up. */
    ARRAY_FOREACH (measure, experiment->measures, experiment->n_measures)
        ARRAY_FOREACH (place, experiment->places, experiment->n_places)
            if (experiment->n_places == 1 || place != experiment->places)
                write_row(printer.out, experiment, interval, place, measure);
}
