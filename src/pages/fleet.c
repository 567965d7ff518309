// SPDX-License-Identifier: GPL-2.0-or-later
/* The page of many jobs. */
#include "pages/pages.h"

#include <math.h>
#include <string.h>

#include "config/presets.h"
#include "pages/chart.h"
#include "views/words.h"

/* A node is a suspect if the same programs take this much longer on it. */
#define LEAST_SLOWDOWN 0.1

enum {
    MAX_ROWS = 10,
    MAX_ROWS_ASKED_FOR = 50, /* Of the kind that --by names. */
};

/* The first few groups, each with a bar that is as long as its value for the key. */
static json_t *top_json(const json_t *fleet, const char *kind, const char *key, double least)
{
    const json_t *groups = value_at(fleet, kind), *group;
    bool is_asked_for = text_equal(text_at(fleet, "by"), kind);
    json_t *rows = json_array(), *row;
    long double most = 0;

    for (size_t i = 0; (group = json_array_get(groups, i)); i++) {
        if (json_array_size(rows) < (is_asked_for ? MAX_ROWS_ASKED_FOR : MAX_ROWS) &&
            (is_asked_for || fmaxl(number_at(group, key), 0) >= least)) {
            json_array_append_new(rows, json_deep_copy(group));
            most = fmaxl(most, number_at(group, key));
        }
    }
    for (size_t i = 0; (row = json_array_get(rows, i)); i++) {
        set_at(row, "width", number_json((double) (100 * fmaxl(number_at(row, key), 0) / most)));
        set_at(row, "used_width", number_json((double) (100 * number_at(row, "used") / most)));
    }
    return OBJECT({"kind", text_json(kind)}, {"rows", rows},
                  {"n_shown", whole_json(json_array_size(rows))},
                  {"n_all", whole_json(json_array_size(rows) < json_array_size(groups)
                                           ? json_array_size(groups)
                                           : 0)});
}

/* With the options that lead to the same source. */
static json_t *command_json(const json_t *fleet, const json_t *row)
{
    const json_t *files = value_at(fleet, "files");
    const char *id = text_at(row, "id");
    char *command = xstrdup("pcp perfevent job");

    if (text_at(fleet, "archives")) {
        text_append(&command, " ", "-a");
        text_append_quoted(&command, text_at(fleet, "archives"));
    }
    for (size_t i = 0; i < json_array_size(files); i++) {
        text_append(&command, " ", "--db");
        text_append_quoted(&command, json_string_value(json_array_get(files, i)));
    }
    text_append_quoted(&command, id && id[0] != '-' ? id : text_at(row, "path"));
    if (!kind_spans_nodes(text_at(row, "kind"))) {
        text_append(&command, " ", "--node");
        text_append_quoted(&command, text_at(row, "host"));
    }
    text_append(&command, " ", "--attempt %s", NUMBER(number_at(row, "attempt"), STYLE_DIGITS));
    return taken_text_json(command);
}

static json_t *course_json(const json_t *course)
{
    double step = real_at(course, "step");
    const json_t *used = value_at(course, "used");
    json_t *charts = json_array();

    chart_add(charts, &(struct chart){
                          "CPUs allocated",
                          STYLE_CPUS,
                          NULL,
                          {step * (double) json_array_size(used), real_at(course, "from")},
                          {{"used", "used", step, used},
                           {"wasted", "wasted", step, value_at(course, "wasted"), .floor = used}}});
    return charts;
}

void page_write_fleet(const char *path, json_t *fleet)
{
    const json_t *course = value_at(fleet, "course");
    long double from = number_at(course, "from");
    long double to = from + number_at(course, "step") * json_array_size(value_at(course, "used"));
    json_t *row;

    for (size_t i = 0; (row = json_array_get(json_object_get(fleet, "jobs"), i)); i++) {
        struct cell verdict = verdict_cell(row);

        set_at(row, "command", command_json(fleet, row));
        set_at(row, "verdict", taken_text_json(verdict.text));
    }
    json_object_update_new(
        fleet,
        OBJECT({"title", text_json("Where the CPUs went")}, {"from", number_json((double) from)},
               {"to", number_json((double) to)}, {"charts", course_json(course)},
               {"is_one",
                json_boolean(number_at(json_array_get(value_at(fleet, "all"), 0), "jobs") == 1)},
               {"n_shown", whole_json(json_array_size(value_at(fleet, "jobs")))},
               {"rankings", json_pack("[oo]", top_json(fleet, "user", "allocated", 0),
                                      top_json(fleet, "program", "allocated", 0))},
               {"findings", top_json(fleet, "finding", "lost", 0)},
               {"suspects", top_json(fleet, "node", "slowdown", LEAST_SLOWDOWN)}));
    html_write(path, "fleet", fleet);
}
