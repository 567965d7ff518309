// SPDX-License-Identifier: GPL-2.0-or-later
/* The figures of a job's report, below its answer. */
#include "views/text.h"

#include <sys/param.h>

enum {
    BAR_WIDTH = 28,
    RANGE_WIDTH = 22, /* Beside a plot. */
    MAX_NODES_SHOWN = 8,
    MAX_NODES_SINGLED_OUT = 3,
    LEAST_STEPS_PLOTTED = 3,
};

const char *const topdown_names[N_TOPDOWN] = {"retiring", "backend_bound", "frontend_bound",
                                              "bad_speculation"};

static void show_name(struct printer *printer, const json_t *job)
{
    const char *nodes = text_at(job, "slurm/nodes");

    if (text_at(job, "id"))
        print_item(printer, "Cgroup", TONE_PLAIN, "%s (%s)", text_at(job, "path"),
                   text_at(job, "kind"));
    if (nodes)
        print_item(printer, "Slurm", TONE_PLAIN, "%s, \"%s\": %s, on %.60s%s",
                   text_at(job, "slurm/id"), text_at(job, "slurm/name"),
                   text_at(job, "slurm/state"), nodes, strlen(nodes) > 60 ? "..." : "");
}

static void show_times(struct printer *printer, const json_t *job)
{
    long double seconds = number_at(job, "cpu_seconds"), clock = number_at(job, "clock");
    long double elapsed = number_at(job, "elapsed");
    bool is_a_part = json_is_false(value_at(job, "complete")) && isnan(number_at(job, "missed"));
    AUTO_FREE char *text =
        xasprintf("%s%s", is_a_part ? "at least " : "", NUMBER(seconds, STYLE_SECONDS));

    print_item(printer, "Ran", TONE_PLAIN, "%sfrom %s to %s",
               isnan(elapsed) ? "for an unknown time; it was seen " : "",
               NUMBER(number_at(job, "from"), STYLE_DATE),
               NUMBER(number_at(job, "to"), STYLE_DATE));
    if (elapsed > 0)
        text_append(&text, ", ", "or %s CPUs", NUMBER(seconds / elapsed, STYLE_FIXED));
    if (isfinite(clock))
        text_append(&text, ", ", "at %s GHz", NUMBER(clock, STYLE_FIXED));
    if (!isnan(seconds))
        print_item(printer, "CPU time", TONE_PLAIN, "%s", text);
}

static bool is_topdown(const char *name)
{
    ARRAY_FOREACH (share, topdown_names, N_TOPDOWN)
        if (strcmp(*share, name) == 0)
            return true;
    return false;
}

/* The first row of each kind has its heading. Takes over the remark. */
static void add_row(json_t *rows, const char **heading, const char *value, char *remark)
{
    json_array_append_new(rows, OBJECT({"heading", text_json(*heading)},
                                       {"value", text_json(value)}, {"name", text_json(remark)}));
    *heading = NULL;
    free(remark);
}

static char *title_of(const json_t *job, const char *family, const char *name)
{
    const json_t *levels = json_object_get(json_object_get(job, "cache_levels"), family);
    const char *level = json_string_value(json_object_get(levels, name));
    char *title = xstrdup(name);

    if (level)
        text_append(&title, ", ", "cache level %s", level);
    if (text_equal(level, MIXED_CACHES))
        text_append(&title, " ", "(its nodes count different caches)");
    return title;
}

static void add_events(json_t *rows, const json_t *job)
{
    const char *heading = "Events", *event;
    json_t *events = json_object_get(job, "events"), *count;

    json_object_foreach (events, event, count) {
        char *name = title_of(job, "events", event);
        long double duty = number_at(json_object_get(job, "duty"), event);

        if (json_is_null(count) && !strchr(name, '('))
            text_append(&name, " ", "(it lacks a node, or a part of the job)");
        else if (duty < 1)
            text_append(&name, " ", "(an estimate, from %s of the time)", NUMBER(duty, STYLE_DUTY));
        add_row(rows, &heading, NUMBER(number_at(events, event), STYLE_COUNT), name);
    }
}

/* ghz is a sum over the CPUs, which passes for a clock rate. The report has the clock instead. */
static void add_formulas(json_t *rows, const json_t *job)
{
    const char *heading = "Formulas", *name;
    json_t *value;

    json_object_foreach (json_object_get(job, "formulas"), name, value) {
        const char *unit = text_at(json_object_get(job, "units"), name);

        if (!is_topdown(name) && strcmp(name, "ghz") != 0)
            add_row(rows, &heading, NUMBER_IN(json_number_value(value), STYLE_SHORT, unit),
                    title_of(job, "formulas", name));
    }
    if (gaps_parse(text_at(job, "gaps")) & UNEVEN_GAPS)
        add_row(rows, &heading, "none", xstrdup("(its events may cover different times)"));
}

json_t *job_counter_rows(const json_t *job)
{
    json_t *rows = json_array();

    add_events(rows, job);
    add_formulas(rows, job);
    return rows;
}

static void add_topdown(json_t *rows, const json_t *job)
{
    const char *heading = "Top-down";

    ARRAY_FOREACH (name, topdown_names, N_TOPDOWN) {
        double share = real_at(json_object_get(job, "formulas"), *name);
        char bar[BAR_WIDTH + 1] = {0};

        if (isnan(share))
            continue;
        memset(bar, '#', (size_t) lround((double) BAR_WIDTH * fmin(1, fmax(0, share))));
        add_row(rows, &heading, NUMBER(share, STYLE_SHARE), xasprintf("%-15s %s", *name, bar));
    }
}

static struct cell heading_cell(const json_t *row)
{
    return (struct cell){text_copy(text_at(row, "heading")), TONE_BOLD};
}

static void show_figures(struct printer *printer, const json_t *job)
{
    static const struct column columns[] = {
        {.is_text = true, .min_width = ITEM_COLUMN - 2, .cell = heading_cell},
        {.key = "value"},
        {.key = "name", .is_text = true, .fit = FIT_WRAP},
    };
    json_auto_t *rows = job_counter_rows(job);

    add_topdown(rows, job);
    table_write(printer, &(struct table){columns, ARRAY_SIZE(columns)}, rows);
    if (json_object_size(value_at(job, "events")) + json_object_size(value_at(job, "derived")) == 0)
        print_item(printer, "Events", TONE_PLAIN, "none were counted for it");
}

/* Each column is a part of the time, with a mark as tall as its value. A blank has no value. */
static void show_plot(struct printer *printer, const char *heading, const char *name,
                      const json_t *means)
{
    static const char marks[] = "_.:-=+*#";
    size_t n_steps = json_array_size(means);
    size_t n_columns = MIN(n_steps, (size_t) (printer->width - ITEM_COLUMN - RANGE_WIDTH));
    AUTO_FREE double *values = xcalloc(n_columns + 1, sizeof(*values));
    AUTO_FREE char *plot = memset(xcalloc(n_columns + 1, 1), ' ', n_columns);
    double max = 0;

    for (size_t i = 0; i < n_columns; i++) {
        size_t first = i * n_steps / n_columns, end = (i + 1) * n_steps / n_columns;

        for (size_t step = first; step < end; step++)
            values[i] += (double) (number_in(means, step) / (end - first));
        max = fmax(max, values[i]);
    }
    if (max == 0 || n_steps < LEAST_STEPS_PLOTTED)
        return;
    for (size_t i = 0; i < n_columns; i++)
        if (isfinite(values[i]))
            plot[i] = marks[lround(fmax(0, values[i]) / max * (sizeof(marks) - 2))];
    print_item(printer, heading, TONE_PLAIN, "%-4s |%s| 0 to %s", name, plot,
               NUMBER(max, STYLE_FIXED));
}

static void show_plots(struct printer *printer, const json_t *job)
{
    long double plotted = number_at(job, "derived/instructions") / number_at(job, "derived/cycles");
    const json_t *nodes = value_at(job, "timeline/nodes"), *node;
    json_auto_t *cpus = json_array();

    /* A step may run on only some of the nodes, so their mean will not do. */
    for (size_t step = 0; step < json_array_size(json_array_get(nodes, 0)); step++) {
        long double sum = NAN;

        for (size_t i = 0; (node = json_array_get(nodes, i)); i++)
            if (!isnan(number_in(node, step)))
                sum = fmaxl(sum, 0) + number_in(node, step);
        json_array_append_new(cpus, number_json((double) sum));
    }
    show_plot(printer, "Over time", "CPUs", cpus);

    /* A site may have defined ipc as something else. */
    if (fabsl(plotted / number_at(job, "formulas/ipc") - 1) < 1e-6)
        show_plot(printer, NULL, "IPC", value_at(job, "timeline/ipc/mean"));
}

static void show_use(struct printer *printer, const char *heading, const char *what,
                     long double total, const char *unit, long double own)
{
    if (isnan(total))
        print_item(printer, heading, TONE_PLAIN, "%s: the samples do not have it for the whole job",
                   what);
    else if (isnan(own))
        print_item(printer, heading, TONE_PLAIN, "%s: %s", what,
                   NUMBER_IN(total, STYLE_SCALED, unit));
    else
        print_item(printer, heading, TONE_PLAIN, "%s: %s, of which an estimated %s is the job's",
                   what, NUMBER_IN(total, STYLE_SCALED, unit), NUMBER_IN(own, STYLE_SCALED, unit));
}

static void show_node_use(struct printer *printer, const json_t *job)
{
    long double joules = number_at(job, "node/joules"), bytes = number_at(job, "node/memory_bytes");
    long double own = number_at(job, "node/estimated_joules");
    long double share = number_at(job, "node/estimated_share");

    if (isnan(joules) && isnan(bytes)) {
        print_item(printer, "Node", TONE_PLAIN,
                   "the samples have no energy or memory traffic for the whole job");
        return;
    }
    show_use(printer, "Node", "energy", joules, "J", own);
    if (!isnan(own))
        print_item(printer, NULL, TONE_PLAIN, "%s",
                   isnan(number_at(job, "cpus"))
                       ? "that goes by its CPU time, since its allocation is unknown"
                       : "idle power goes by its allocation, and the rest by its CPU time");
    show_use(printer, NULL, "memory traffic", bytes, "B", bytes * share);
    if (!isnan(bytes * share))
        print_item(printer, NULL, TONE_PLAIN, "that goes by its %s of the %s CPU time",
                   NUMBER(share, STYLE_SHARE),
                   flag_at(job, "node/share_is_of_jobs") ? "followed jobs'" : "node's");
}

static void show_roofline(struct printer *printer, const json_t *roofline)
{
    if (json_is_object(roofline))
        print_item(printer, "Roofline", TONE_PLAIN, "%s and %s on each node, or %s FLOP a byte",
                   NUMBER_IN(number_at(roofline, "flops"), STYLE_SCALED, "FLOP/s"),
                   NUMBER_IN(number_at(roofline, "bandwidth"), STYLE_SCALED, "B/s"),
                   NUMBER(number_at(roofline, "intensity"), STYLE_ROUGH));
}

static void show_spread(struct printer *printer, const json_t *nodes, const char *what,
                        const char *key, enum style style)
{
    long double min = NAN, max = NAN;

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        min = fminl(min, number_at(json_array_get(nodes, i), key));
        max = fmaxl(max, number_at(json_array_get(nodes, i), key));
    }
    if (!isnan(max))
        print_item(printer, NULL, TONE_PLAIN, "spread: %s from %s to %s", what, NUMBER(min, style),
                   NUMBER(max, style));
}

/* Of many nodes, only a few whose counts are partial are shown. */
static void show_nodes(struct printer *printer, const json_t *nodes)
{
    static const struct column columns[] = {
        {"Node", "host", .is_text = true, .fit = FIT_CUT},
        {"CPU time", "cpu_seconds", STYLE_SECONDS},
        {"Used", "efficiency", STYLE_SHARE, .is_optional = true},
        {"IPC", "formulas/ipc", STYLE_FIXED, .is_optional = true},
        {"Counts", .is_text = true, .fit = FIT_WRAP, .cell = verdict_cell},
    };
    json_auto_t *shown = json_array();

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        json_t *node = json_array_get(nodes, i);

        if (json_array_size(nodes) <= MAX_NODES_SHOWN ||
            (json_is_false(json_object_get(node, "complete")) &&
             json_array_size(shown) < MAX_NODES_SINGLED_OUT))
            json_array_append(shown, node);
    }
    print_at(printer, 0, TONE_BOLD, "Nodes");
    show_spread(printer, nodes, "CPU time", "cpu_seconds", STYLE_SECONDS);
    show_spread(printer, nodes, "IPC", "formulas/ipc", STYLE_FIXED);
    if (json_array_size(shown) > 0)
        table_write(printer, &(struct table){columns, ARRAY_SIZE(columns), ITEM_COLUMN}, shown);
    print_end_line(printer);
}

void details_write(struct printer *printer, const json_t *job)
{
    show_name(printer, job);
    show_times(printer, job);
    account_write(printer, job);
    show_plots(printer, job);
    show_node_use(printer, job);
    show_roofline(printer, value_at(job, "roofline"));
    if (json_array_size(json_object_get(job, "nodes")) > 1)
        show_nodes(printer, json_object_get(job, "nodes"));
    print_items(printer, "Unmeasured", job_unknown_facts(job));
    show_figures(printer, job);
}
