// SPDX-License-Identifier: GPL-2.0-or-later
/* The numbers here are those of the attempts' JSON. */
#include "jobs/report.h"

#include <sys/param.h>

#include "config/presets.h"
#include "jobs/account.h"

enum {
    BAR_WIDTH = 28,
    RANGE_WIDTH = 22, /* Beside a plot. */
    MAX_NODES_SHOWN = 8,
    USER_WIDTH = 10,
};

static const char *const topdown_names[] = {"retiring", "backend_bound", "frontend_bound",
                                            "bad_speculation"};

static void show_verdict(struct printer *printer, const struct attempt *attempt)
{
    const struct job_record *record = &attempt->record;
    long double missed = record->facts[FIELD_MISSED];

    if (record->gaps != 0 && missed > 0)
        print_item(printer, "Counts", TONE_BAD, "partial: they lack %s of CPU time, which is %s",
                   NUMBER(missed / 1e9, STYLE_SECONDS),
                   NUMBER(missed / job_record_cpu_time(record), STYLE_PERCENT));
    else if (record->gaps != 0)
        print_item(printer, "Counts", TONE_BAD, "partial: they may lack a part, of unknown size");
    else if (record->doubts != 0)
        print_item(printer, "Counts", TONE_DOUBT, "unknown: they may not be the whole job's");
    else if (record->is_running)
        print_item(printer, "Counts", TONE_GOOD,
                   "whole so far: it had not ended by the last sample");
    else
        print_item(printer, "Counts", TONE_GOOD, "whole%s",
                   attempt->may_resume ? " so far: its steps have ended, but more may follow" : "");
    for (enum job_gap gap = 0; gap < N_GAPS; gap++)
        if (record->gaps >> gap & 1)
            print_item(printer, NULL, TONE_PLAIN, "%s: %s", gap_kinds[gap].word,
                       gap_kinds[gap].meaning);
    for (enum doubt doubt = 0; doubt < N_DOUBTS; doubt++)
        if ((record->doubts >> doubt & 1) && doubt != DOUBT_UNWATCHED &&
            doubt != DOUBT_MISSING_NODES)
            print_item(printer, NULL, TONE_PLAIN, "%s", doubt_meanings[doubt]);
    if (attempt->n_unwatched > 0)
        print_item(printer, NULL, TONE_PLAIN, "it may also have run on %s%s not watched then",
                   attempt->first_unwatched,
                   attempt->n_unwatched > 1 ? " and other nodes, which were" : ", which was");
    if (attempt->missing_nodes.count > 0)
        print_item(printer, NULL, TONE_PLAIN,
                   "Slurm also gave it %s%s, of which no samples were read",
                   attempt->missing_nodes.items[0],
                   attempt->missing_nodes.count > 1 ? " and other nodes" : "");
}

static void show_name(struct printer *printer, const struct attempt *attempt)
{
    const struct job_life *life = attempt->lives[0];
    AUTO_FREE char *name = life->id ? xasprintf("%s (%s)", life->id, life->kind) : NULL;

    if (attempt->number > 1)
        text_append(&name, ", ", "attempt %u", attempt->number);
    text_append(&name, ": ", "%s", life->path);
    if (attempt->n_nodes > 1)
        print_item(printer, "Job", TONE_PLAIN, "%s, on %zu nodes", name, attempt->n_nodes);
    else
        print_item(printer, "Job", TONE_PLAIN, "%s, on %s", name, life->host);
    if (attempt->slurm)
        print_item(printer, "Slurm", TONE_PLAIN, "%s, \"%s\": %s, on %.60s%s", attempt->slurm->id,
                   attempt->slurm->name, attempt->slurm->state, attempt->slurm->nodes,
                   strlen(attempt->slurm->nodes) > 60 ? "..." : "");
}

static void show_times(struct printer *printer, const struct job_record *record, const json_t *job)
{
    long double seconds = number_at(job, "cpu_seconds"), clock = number_at(job, "clock");
    double allocated = (double) number_at(job, "time/allocated"),
           mean = allocated / record->elapsed;
    double cpus = (double) record->facts[FIELD_CPUS];
    bool is_steady = mean > 0.99 * cpus;
    bool is_a_part = record->gaps != 0 && isnan(record->facts[FIELD_MISSED]);
    AUTO_FREE char *text =
        xasprintf("%s%s", is_a_part ? "at least " : "", NUMBER(seconds, STYLE_SECONDS));

    print_item(printer, "Ran", TONE_PLAIN, "%s from %s to %s",
               isnan(record->elapsed) ? "for an unknown time; it was seen"
                                      : NUMBER(record->elapsed, STYLE_SECONDS),
               NUMBER(record->from, STYLE_DATE), NUMBER(record->to, STYLE_DATE));
    if (allocated > 0)
        text_append(&text, ", ", "or %s of %.6g CPUs%s (%s)",
                    NUMBER(seconds / record->elapsed, STYLE_FIXED),
                    is_steady ? cpus : round(100 * mean) / 100, is_steady ? "" : " on average",
                    NUMBER(seconds / allocated, STYLE_SHARE));
    else if (record->elapsed > 0)
        text_append(&text, ", ", "or %s CPUs", NUMBER(seconds / record->elapsed, STYLE_FIXED));
    if (isnan(allocated) && !isnan(cpus))
        text_append(&text, ", ", "with %.6g allocated", cpus);
    if (isfinite(clock))
        text_append(&text, ", ", "at %s GHz", NUMBER(clock, STYLE_FIXED));
    if (!isnan(seconds))
        print_item(printer, "CPU time", TONE_PLAIN, "%s", text);
}

static bool is_topdown(const char *name)
{
    ARRAY_FOREACH (share, topdown_names, ARRAY_SIZE(topdown_names))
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

static char *title_of(const char *name, const char *cache_level)
{
    return cache_level ? xasprintf("%s, cache level %s", name, cache_level) : xstrdup(name);
}

static void add_events(json_t *rows, const struct job_record *record)
{
    const char *heading = "Events";

    ARRAY_FOREACH (count, record->counts, record->n_counts) {
        const char *event = text_after(count->name, "hwcounters.");
        char *name;

        if (!event)
            continue;
        name = title_of(event, count->cache_level);
        if (text_equal(count->cache_level, MIXED_CACHES))
            text_append(&name, " ", "(its nodes count different caches)");
        else if (isnan(count->figure.value))
            text_append(&name, " ", "(it lacks a node, or a part of the job)");
        else if (count->figure.duty < 1)
            text_append(&name, " ", "(an estimate, from %s of the time)",
                        NUMBER(count->figure.duty, STYLE_DUTY));
        add_row(rows, &heading, NUMBER(count->figure.value, STYLE_COUNT), name);
    }
}

/* ghz is a sum over the CPUs, which passes for a clock rate. The report has the clock instead. */
static void add_formulas(json_t *rows, const struct job_record *record)
{
    const char *heading = "Formulas";

    ARRAY_FOREACH (item, record->formulas, record->n_formulas) {
        const struct definition *formula = *item;
        long double value = job_record_formula(record, formula).value;

        if (isfinite(value) && !is_topdown(formula->name) && strcmp(formula->name, "ghz") != 0)
            add_row(rows, &heading, NUMBER_IN(value, STYLE_SHORT, formula->unit),
                    title_of(formula->name, job_record_cache_level(record, formula)));
    }
    if (record->gaps & UNEVEN_GAPS)
        add_row(rows, &heading, "none", xstrdup("(its events may cover different times)"));
}

static void add_topdown(json_t *rows, const json_t *job)
{
    const char *heading = "Top-down";

    ARRAY_FOREACH (name, topdown_names, ARRAY_SIZE(topdown_names)) {
        double share = (double) number_at(json_object_get(job, "formulas"), *name);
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

static void show_figures(struct printer *printer, const struct job_record *record,
                         const json_t *job)
{
    static const struct column columns[] = {
        {.is_text = true, .min_width = ITEM_COLUMN - 2, .cell = heading_cell},
        {.key = "value"},
        {.key = "name", .is_text = true, .fit = FIT_WRAP},
    };
    json_auto_t *rows = json_array();

    add_events(rows, record);
    add_formulas(rows, record);
    add_topdown(rows, job);
    table_write(printer, &(struct table){columns, ARRAY_SIZE(columns)}, rows);
    if (record->n_counts == 0)
        print_item(printer, "Events", TONE_PLAIN, "none were counted for it");
}

/* Over all its nodes. A life adds nothing outside its own time. */
static double attempt_growth(const struct attempt *attempt, enum life_track which, double from,
                             double to)
{
    double growth = 0;

    ARRAY_FOREACH (life, attempt->lives, attempt->n_lives) {
        const struct track *track = &(*life)->timeline[which];
        double first = fmax(from, track_start(track)), last = fmin(to, track_end(track));

        if (first < last)
            growth += track_growth(track, first, last);
    }
    return growth;
}

/* Each column is one step of time, with a mark as tall as its value. A blank has no value. */
static void show_plot(struct printer *printer, const struct attempt *attempt, bool is_ipc,
                      size_t n_steps)
{
    static const char marks[] = "_.:-=+*#";
    AUTO_FREE double *values = xcalloc(n_steps, sizeof(*values));
    AUTO_FREE char *plot = memset(xcalloc(n_steps + 1, 1), ' ', n_steps);
    double step = (attempt->record.to - attempt->record.from) / (double) n_steps, max = 0;

    for (size_t i = 0; i < n_steps; i++) {
        double from = attempt->record.from + step * (double) i, to = from + step;

        values[i] = is_ipc ? attempt_growth(attempt, TRACK_INSTRUCTIONS, from, to) /
                                 attempt_growth(attempt, TRACK_CYCLES, from, to)
                           : attempt_growth(attempt, TRACK_CPUTIME, from, to) / 1e9 / step;
        if (isfinite(values[i]))
            max = fmax(max, values[i]);
    }
    if (max == 0)
        return;
    for (size_t i = 0; i < n_steps; i++)
        if (isfinite(values[i]))
            plot[i] = marks[lround(fmax(0, values[i]) / max * (sizeof(marks) - 2))];
    print_item(printer, is_ipc ? NULL : "Over time", TONE_PLAIN, "%-4s |%s| 0 to %s",
               is_ipc ? "IPC" : "CPUs", plot, NUMBER(max, STYLE_FIXED));
}

static void show_plots(struct printer *printer, const struct attempt *attempt, const json_t *job)
{
    long double plotted = number_at(job, "derived/instructions") / number_at(job, "derived/cycles");
    size_t n_points = 0, n_steps;

    ARRAY_FOREACH (life, attempt->lives, attempt->n_lives)
        ARRAY_FOREACH (track, (*life)->timeline + 0, N_LIFE_TRACKS)
            n_points = MAX(n_points, track->count);
    if (n_points < 4)
        return;
    n_steps = MIN(n_points - 1, (size_t) (printer->width - ITEM_COLUMN - RANGE_WIDTH));
    show_plot(printer, attempt, false, n_steps);

    /* A site may have defined ipc as something else. */
    if (fabsl(plotted / number_at(job, "formulas/ipc") - 1) < 1e-6)
        show_plot(printer, attempt, true, n_steps);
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

static void show_node_use(struct printer *printer, const struct job_record *record,
                          const json_t *job)
{
    long double joules = record->facts[FIELD_JOULES], bytes = record->facts[FIELD_BYTES];
    long double share = number_at(job, "node/estimated_share");

    if (isnan(joules) && isnan(bytes)) {
        print_item(printer, "Node", TONE_PLAIN,
                   "the samples have no energy or memory traffic for the whole job");
        return;
    }
    show_use(printer, "Node", "energy", joules, "J", record->facts[FIELD_OWN_JOULES]);
    if (!isnan(record->facts[FIELD_OWN_JOULES]))
        print_item(printer, NULL, TONE_PLAIN, "%s",
                   isnan(record->facts[FIELD_CPUS])
                       ? "that goes by its CPU time, since its allocation is unknown"
                       : "idle power goes by its allocation, and the rest by its CPU time");
    show_use(printer, NULL, "memory traffic", bytes, "B", bytes * share);
    if (!isnan(bytes * share))
        print_item(printer, NULL, TONE_PLAIN, "that goes by its %s of the %s CPU time",
                   NUMBER(share, STYLE_SHARE),
                   record->is_share_of_jobs ? "followed jobs'" : "node's");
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

static struct cell verdict_cell(const json_t *record)
{
    const char *gaps = text_at(record, "gaps");

    if (!gaps)
        return (struct cell){xstrdup("unknown"), TONE_DOUBT};
    if (gaps[0] != '\0')
        return (struct cell){xasprintf("partial: %s", gaps), TONE_BAD};
    return (struct cell){xstrdup(flag_at(record, "running") ? "so far" : "whole"), TONE_GOOD};
}

/* Of many nodes, only those whose counts are partial are shown. */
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

    for (size_t i = 0; i < json_array_size(nodes) && json_array_size(shown) < MAX_NODES_SHOWN;
         i++) {
        json_t *node = json_array_get(nodes, i);

        if (json_array_size(nodes) <= MAX_NODES_SHOWN ||
            json_is_false(json_object_get(node, "complete")))
            json_array_append(shown, node);
    }
    print_at(printer, 0, TONE_BOLD, "Nodes");
    show_spread(printer, nodes, "CPU time", "cpu_seconds", STYLE_SECONDS);
    show_spread(printer, nodes, "IPC", "formulas/ipc", STYLE_FIXED);
    if (json_array_size(shown) > 0)
        table_write(printer, &(struct table){columns, ARRAY_SIZE(columns), ITEM_COLUMN}, shown);
    print_end_line(printer);
}

void attempt_write_report(struct printer *printer, const struct attempt *attempt, bool is_live)
{
    json_auto_t *job = attempt_json(attempt);

    show_verdict(printer, attempt);
    show_name(printer, attempt);
    if (text_at(job, "user"))
        print_item(printer, "User", TONE_PLAIN, "%s", text_at(job, "user"));
    show_times(printer, &attempt->record, job);
    account_write(printer, job);
    show_figures(printer, &attempt->record, job);
    show_plots(printer, attempt, job);
    if (is_live)
        print_item(printer, "Node", TONE_PLAIN,
                   "for its energy and memory traffic, and a plot, read an archive");
    else
        show_node_use(printer, &attempt->record, job);
    if (attempt->n_nodes > 1)
        show_nodes(printer, json_object_get(job, "nodes"));
    account_write_unknown(printer, job);
}

/* A user's id is a number, as a batch job's is, so it needs a word. */
char *job_label(const char *kind, const char *id, const char *path)
{
    return xasprintf("%s%s", text_equal(kind, "users") ? "uid " : "", id ? id : path);
}

struct cell user_cell(const json_t *row)
{
    const char *name = text_at(row, "user");

    if (name && strlen(name) > USER_WIDTH)
        return (struct cell){xasprintf("%.*s+", USER_WIDTH - 1, name)};
    return (struct cell){xstrdup(name ? name : "-")};
}

/* It keeps only what the columns show, since a table may have a million rows. */
static json_t *table_row(const struct attempt *attempt, bool has_several_nodes)
{
    const struct job_life *life = attempt->lives[0];
    const struct job_record *record = &attempt->record;
    AUTO_FREE char *name =
        job_label(life->kind, attempt->slurm ? attempt->slurm->id : life->id, life->path);
    AUTO_FREE char *start = xasprintf("%s%s", isnan(record->facts[FIELD_STARTED]) ? "<" : "",
                                      NUMBER(record->from, STYLE_MINUTE));
    json_auto_t *all = job_record_json(record);

    if (has_several_nodes && !kind_spans_nodes(life->kind))
        text_append(&name, " ", "on %s", life->host);
    if (attempt->number > 1)
        text_append(&name, " ", "#%u", attempt->number);
    if (attempt->n_nodes > 1)
        text_append(&name, " ", "(%zu nodes)", attempt->n_nodes);
    return OBJECT({"name", text_json(name)}, {"start", text_json(start)},
                  {"user", user_json(record->facts[FIELD_UID])},
                  {"efficiency", number_json(account_efficiency(record))},
                  {"elapsed", json_incref(json_object_get(all, "elapsed"))},
                  {"cpu_seconds", json_incref(json_object_get(all, "cpu_seconds"))},
                  {"ipc", number_json((double) number_at(all, "formulas/ipc"))},
                  {"gaps", json_incref(json_object_get(all, "gaps"))},
                  {"running", json_boolean(record->is_running || attempt->may_resume)});
}

void attempts_write_table(struct printer *printer, const struct attempt *attempts, size_t count)
{
    static const struct column columns[] = {
        {"Job", "name", .is_text = true, .fit = FIT_CUT, .name_width = JOB_NAME_WIDTH},
        {"User", "user", .is_text = true, .is_optional = true, .cell = user_cell},
        {"Started", "start"},
        {"Elapsed", "elapsed", STYLE_SECONDS},
        {"CPU time", "cpu_seconds", STYLE_SECONDS, .fit = FIT_DROP},
        {"Used", "efficiency", STYLE_SHARE, .is_optional = true},
        {"IPC", "ipc", STYLE_FIXED, .fit = FIT_DROP, .is_optional = true},
        {"Counts", .is_text = true, .fit = FIT_WRAP, .cell = verdict_cell},
    };
    json_auto_t *rows = json_array();
    bool has_several_nodes = false;

    ARRAY_FOREACH (attempt, attempts, count)
        has_several_nodes |= attempt->lives[0]->node != attempts->lives[0]->node;
    ARRAY_FOREACH (attempt, attempts, count)
        json_array_append_new(rows, table_row(attempt, has_several_nodes));
    table_write(printer, &(struct table){columns, ARRAY_SIZE(columns)}, rows);
}
