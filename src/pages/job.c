// SPDX-License-Identifier: GPL-2.0-or-later
/* The page of one job, and of two side by side. */
#include "pages/pages.h"

#include <math.h>
#include <string.h>

#include "findings/judge.h"
#include "pages/parts.h"
#include "views/words.h"

/* A smaller share of the allocation has no line in the legend, and a narrower part no label. */
#define LEAST_SHARE 0.0005
#define LEAST_LABELLED 0.12

enum {
    MAX_NAMES = 8
};

static const char *const topdown_words[N_TOPDOWN] = {
    "used, on useful work", "used, waiting for data", "used, fetching code",
    "used, on wrong guesses"};

static void add_part(json_t *parts, const char *key, const char *words, long double seconds,
                     long double allocated)
{
    const json_t *last = json_array_get(parts, json_array_size(parts) - 1);
    double x = last ? (double) (number_at(last, "x") + number_at(last, "width")) : 0;
    double share = (double) (seconds / allocated);

    if (share >= LEAST_SHARE)
        json_array_append_new(parts, OBJECT({"key", text_json(key)}, {"words", text_json(words)},
                                            {"seconds", number_json((double) seconds)},
                                            {"share", number_json(share)}, {"x", number_json(x)},
                                            {"width", number_json(100 * share)},
                                            {"has_label", json_boolean(share >= LEAST_LABELLED)}));
}

/* A CPU may count only some of top-down's shares. What is left of the used part stays plain. */
static json_t *parts_json(const json_t *job)
{
    long double allocated = number_at(job, "time/allocated"), used = number_at(job, "time/used");
    long double rest = used;
    json_t *parts = json_array();

    for (size_t i = 0; i < N_TOPDOWN; i++) {
        long double seconds =
            fminl(used * fmaxl(number_at(value_at(job, "formulas"), topdown_names[i]), 0), rest);

        add_part(parts, topdown_names[i], topdown_words[i], seconds, allocated);
        rest -= seconds;
    }
    add_part(parts, "used", rest < used ? "used, on the rest" : "used", rest, allocated);
    ARRAY_FOREACH (part, time_parts + 1, N_TIME_PARTS - 1)
        add_part(parts, part->key, part->words, number_at(value_at(job, "time"), part->key),
                 allocated);
    return parts;
}

/* Its title, its verdict and the bar of its time. */
static json_t *heading_json(const json_t *job)
{
    static const char *const looks[] = {
        [TONE_GOOD] = "good", [TONE_DOUBT] = "doubt", [TONE_BAD] = "bad"};
    const json_t *findings = json_object_get(job, "findings");
    struct cell verdict = job_verdict(job);
    json_t *found = json_array();

    for (size_t i = 0; i < MAX_FINDINGS_SHOWN && finding_is_found(json_array_get(findings, i)); i++)
        json_array_append(found, json_array_get(findings, i));
    return OBJECT({"job", json_incref((json_t *) job)}, {"title", taken_text_json(job_title(job))},
                  {"extent", taken_text_json(job_extent(job))},
                  {"sentence", taken_text_json(job_sentence(job))},
                  {"verdict", taken_text_json(verdict.text)},
                  {"trust", text_json(looks[verdict.tone])},
                  {"caveats", taken_strings_json(job_caveats(job))}, {"parts", parts_json(job)},
                  {"found", found});
}

static struct chart_series series_of(const json_t *job, const char *key, const char *name,
                                     const char *look)
{
    const json_t *levels = value_at(value_at(job, "timeline"), key);

    return (struct chart_series){name,
                                 look,
                                 real_at(job, "timeline/step"),
                                 value_at(levels, "mean"),
                                 value_at(levels, "low"),
                                 value_at(levels, "high"),
                                 value_at(job, "timeline/watched/low")};
}

static double length_of(const json_t *job)
{
    return (double) (number_at(job, "to") - number_at(job, "from"));
}

static double for_each_node(const json_t *job, const char *key)
{
    return key ? (double) (number_at(job, key) / json_array_size(value_at(job, "nodes"))) : NAN;
}

/* A chart of waits that are all tiny would only magnify noise. */
static bool has_waits(const struct chart *chart)
{
    ARRAY_FOREACH (series, chart->series + 0, ARRAY_SIZE(chart->series))
        for (size_t i = 0; i < json_array_size(series->highs); i++)
            if (number_in(series->highs, i) >= 0.1)
                return true;
    return false;
}

/* With a base, both jobs are on the same axes. */
static json_t *timelines_json(const json_t *job, const json_t *base)
{
    static const struct plot {
        const char *key, *title, *name, *look;
        enum style style;
        const char *unit, *limit, *limit_name;
    } plots[] = {
        {"cpus", "CPUs in use", "used", "used", STYLE_CPUS, NULL, "cpus", "allocated"},
        {"cpu_waits", "Threads waiting for a CPU", "threads", "others", STYLE_ROUGH},
        {"io_waits", "Threads waiting for I/O or memory", "threads", "io", STYLE_ROUGH},
        {"memory", "Memory, without the page cache", "held", "memory", STYLE_SCALED, "B",
         "memory/limit", "limit"},
        {"ipc", "Instructions a cycle (IPC)", "IPC", "plain", STYLE_FIXED},
        {"watts", "Power of the whole node", "power", "throttled", STYLE_SCALED, "W"},
    };
    json_t *charts = json_array();

    ARRAY_FOREACH (plot, plots, ARRAY_SIZE(plots)) {
        struct chart chart = {plot->title,
                              plot->style,
                              plot->unit,
                              {fmax(length_of(job), length_of(base))},
                              {series_of(job, plot->key, plot->name, plot->look)},
                              for_each_node(job, plot->limit),
                              plot->limit_name,
                              value_at(job, "timeline"),
                              strstr(plot->key, "waits") ? 1 : 0};

        if (base) {
            chart.series[0] = series_of(base, plot->key, "before", "before");
            chart.series[1] = series_of(job, plot->key, "after", "after");
            chart.limit = chart.limit == for_each_node(base, plot->limit) ? chart.limit : NAN;
        }
        if (json_array_size(chart.series[0].means) + json_array_size(chart.series[1].means) > 2 &&
            (chart.least_top == 0 || has_waits(&chart)))
            chart_add(charts, &chart);
    }
    return charts;
}

static void add_list(json_t *lists, const json_t *job, const char *key, const char *title)
{
    const json_t *list = value_at(job, key), *entry;
    long double whole =
        fmaxl(number_at(job, "time/used"), number_at(json_array_get(list, 0), "used"));
    json_auto_t *rows = json_array();

    for (size_t i = 0; i < MAX_NAMES && (entry = json_array_get(list, i)); i++) {
        const char *name = text_at(entry, "name");

        if (number_at(entry, "used") >= 10 * LEAST_SHARE * whole)
            json_array_append_new(
                rows,
                OBJECT({"name", text_json(text_equal(name, "*") ? "(the rest)" : name)},
                       {"kind", text_json(text_at(entry, "kind"))},
                       {"used", json_deep_copy(value_at(entry, "used"))},
                       {"width", number_json((double) (100 * number_at(entry, "used") / whole))}));
    }
    if (json_array_size(rows) > 0)
        json_array_append_new(
            lists, OBJECT({"title", text_json(title)}, {"rows", json_incref(rows)},
                          {"partial", text_json(text_at(value_at(job, "partial"), key))}));
}

void page_write_job(const char *path, const json_t *job)
{
    json_t *model = heading_json(job), *lists = json_array();
    json_t *unknown = taken_strings_json(job_unknown_topics(job));
    json_auto_t *facts = taken_strings_json(job_unknown_facts(job));

    json_array_extend(unknown, facts);
    add_list(lists, job, "programs", "Programs");
    add_list(lists, job, "steps", "Steps");
    add_list(lists, job, "neighbours", "Neighbours that took its CPUs");
    json_object_update_new(
        model, OBJECT({"fine", taken_text_json(job_fine_topics(job))},
                      {"charts", timelines_json(job, NULL)},
                      {"is_wide", json_boolean(json_array_size(value_at(job, "nodes")) > 1)},
                      {"node_map", node_map_json(job)}, {"cpu_map", cpu_map_json(job)},
                      {"roofline", roofline_json(job)}, {"lists", lists},
                      {"counters", job_counter_rows(job)}, {"unknown", unknown}));
    html_write(path, "job", model);
}

/* Each part of the change is a bar from the middle: to the right if it cost time, or else left. */
static json_t *change_bars_json(const json_t *job, const json_t *base, const json_t *changes)
{
    long double most = fabsl(number_at(json_array_get(changes, 0), "seconds"));
    json_t *rows = change_rows(job, base, changes), *row;

    for (size_t i = 0; (row = json_array_get(rows, i)); i++) {
        double width = (double) (50 * number_at(row, "seconds") / most);

        json_object_update_new(row, OBJECT({"x", number_json(50 + fmin(width, 0))},
                                           {"width", number_json(fabs(width))},
                                           {"look", text_json(width > 0 ? "others" : "used")}));
    }
    return rows;
}

void page_write_changes(const char *path, const json_t *job, const json_t *base,
                        const json_t *changes)
{
    json_t *after = heading_json(job), *before = heading_json(base);
    char *title =
        xasprintf("%s against j%s", text_at(after, "title"), text_at(before, "title") + 1);

    set_at(after, "role", text_json("After"));
    set_at(before, "role", text_json("Before"));
    html_write(path, "against",
               OBJECT({"title", taken_text_json(title)},
                      {"sentence", taken_text_json(changes_sentence(job, base, changes))},
                      {"both", json_pack("[oo]", before, after)},
                      {"changes", change_bars_json(job, base, changes)},
                      {"charts", timelines_json(job, base)}));
}
