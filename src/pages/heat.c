// SPDX-License-Identifier: GPL-2.0-or-later
/* Heat maps of how busy a job kept each of its nodes, or each of its CPUs. */
#include <math.h>
#include <string.h>

#include "pages/parts.h"

enum {
    MAX_ROWS = 40,
    N_SHADES = 8, /* As page.css has them. */
};

struct map_row {
    size_t node;
    double oddness;
};

static json_t *shade_json(long double share)
{
    return isnan(share) ? text_json("none")
                        : whole_json((uint64_t) fminl(share * N_SHADES, N_SHADES - 1));
}

static int compare_oddness(const void *a, const void *b)
{
    const struct map_row *one = a, *other = b;

    return one->oddness != other->oddness ? COMPARE(other->oddness, one->oddness)
                                          : COMPARE(one->node, other->node);
}

static int compare_nodes(const void *a, const void *b)
{
    return COMPARE(((const struct map_row *) a)->node, ((const struct map_row *) b)->node);
}

/* Of too many nodes, those that are furthest from the mean are kept. */
static struct map_row *choose_rows(const json_t *timeline, size_t n_shown)
{
    const json_t *nodes = value_at(timeline, "nodes"), *means = value_at(timeline, "cpus/mean");
    struct map_row *rows = xcalloc(json_array_size(nodes), sizeof(*rows));

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        rows[i].node = i;
        for (size_t step = 0; step < json_array_size(means); step++)
            rows[i].oddness += pow(fmax((double) number_in(json_array_get(nodes, i), step), 0) -
                                       fmax((double) number_in(means, step), 0),
                                   2);
    }
    array_sort(rows, json_array_size(nodes), sizeof(*rows), compare_oddness);
    array_sort(rows, n_shown, sizeof(*rows), compare_nodes);
    return rows;
}

static json_t *cells_json(const json_t *values, double step, long double cpus)
{
    double width = 100.0 / (double) json_array_size(values);
    json_t *cells = json_array();

    for (size_t i = 0; i < json_array_size(values); i++)
        json_array_append_new(
            cells,
            OBJECT({"x", number_json(width * (double) i)}, {"width", number_json(width)},
                   {"shade", shade_json(number_in(values, i) / cpus)},
                   {"cpus", json_deep_copy(json_array_get(values, i))},
                   {"time", taken_text_json(describe_step((struct time_axis){0}, step, i))}));
    return cells;
}

json_t *node_map_json(const json_t *job)
{
    const json_t *timeline = value_at(job, "timeline"), *series = value_at(timeline, "nodes");
    size_t count = json_array_size(series), n_shown = count < MAX_ROWS ? count : MAX_ROWS;
    size_t n_steps = json_array_size(value_at(timeline, "cpus/mean"));
    double step = real_at(timeline, "step");
    AUTO_FREE struct map_row *chosen = NULL;
    json_t *rows;

    if (count < 2 || n_steps == 0)
        return json_null();
    chosen = choose_rows(timeline, n_shown);
    rows = json_array();
    ARRAY_FOREACH (row, chosen, n_shown) {
        const json_t *node = json_array_get(value_at(job, "nodes"), row->node);
        long double cpus =
            isnan(number_at(node, "cpus")) ? number_at(job, "busiest") : number_at(node, "cpus");

        json_array_append_new(
            rows, OBJECT({"host", text_json(text_at(node, "host"))},
                         {"efficiency", json_deep_copy(value_at(node, "efficiency"))},
                         {"cells", cells_json(json_array_get(series, row->node), step, cpus)}));
    }
    return OBJECT({"rows", rows}, {"n_shown", whole_json(n_shown)},
                  {"n_nodes", whole_json(n_shown < count ? count : 0)},
                  {"ticks", ticks_json((struct time_axis){step * (double) n_steps})});
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(text_at(*(json_t *const *) a, "name"), text_at(*(json_t *const *) b, "name"));
}

json_t *cpu_map_json(const json_t *job)
{
    const json_t *list = value_at(job, "cpu_use"), *entry;
    AUTO_FREE json_t **cells = NULL;
    size_t count = 0;
    json_t *array;

    if (json_array_size(list) < 2 || !(number_at(job, "elapsed") > 0))
        return json_null();
    for (size_t i = 0; (entry = json_array_get(list, i)); i++) {
        long double share = number_at(entry, "used") / number_at(job, "elapsed");

        if (!text_equal(text_at(entry, "name"), "*"))
            *ARRAY_APPEND(cells, count) =
                OBJECT({"name", text_json(text_at(entry, "name"))},
                       {"used", json_deep_copy(value_at(entry, "used"))},
                       {"share", number_json((double) share)}, {"shade", shade_json(share)});
    }
    array_sort(cells, count, sizeof(*cells), compare_names);
    array = json_array();
    ARRAY_FOREACH (cell, cells, count)
        json_array_append_new(array, *cell);
    return OBJECT({"cells", array});
}
