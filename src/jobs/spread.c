// SPDX-License-Identifier: GPL-2.0-or-later
/* How evenly a job's ranks, CPUs and nodes worked. It reads the attempt's JSON alone. */
#include "jobs/traits.h"

#include "base/median.h"

/* A node that used less of its allocation than this has too little work to have a speed. */
#define LEAST_EFFICIENCY 0.05

struct members {
    struct member {
        double value;
        const char *name;
        const char *host; /* NULL if the name says enough. */
    } * items;
    size_t count;
};

static void add_member(struct members *members, long double value, const char *name,
                       const char *host)
{
    if (isfinite(value))
        *ARRAY_APPEND(members->items, members->count) = (struct member){(double) value, name, host};
}

static json_t *name_json(const struct member *member)
{
    AUTO_FREE char *name = xstrdup(member->name);

    if (member->host)
        text_append(&name, " ", "on %s", member->host);
    return text_json(name);
}

/* Takes over the members. */
static json_t *spread_json(struct members members)
{
    AUTO_FREE struct member *items = members.items;
    AUTO_FREE double *values = xcalloc(members.count + 1, sizeof(*values));
    const struct member *least = items, *most = items;
    double sum = 0, median;
    size_t n_busy = 0;

    ARRAY_FOREACH (member, items, members.count) {
        sum += values[member - items] = member->value;
        least = member->value < least->value ? member : least;
        most = member->value > most->value ? member : most;
    }
    ARRAY_FOREACH (member, items, members.count)
        n_busy += member->value > most->value / 2;
    median = median_of(values, members.count);
    return OBJECT({"count", whole_json(members.count)}, {"busy", whole_json(n_busy)},
                  {"mean", number_json(sum / (double) members.count)},
                  {"median", number_json(median)},
                  {"deviation", number_json(deviation_of(values, members.count))},
                  {"least", number_json(items ? least->value : NAN)},
                  {"most", number_json(items ? most->value : NAN)},
                  {"least_name", items ? name_json(least) : json_null()},
                  {"most_name", items ? name_json(most) : json_null()});
}

/* A job on one node has its figures only once, and not under `nodes`. */
static const json_t *node_at(const json_t *job, size_t index)
{
    const json_t *nodes = json_object_get(job, "nodes");

    return json_array_size(nodes) > 1 || index > 0 ? json_array_get(nodes, index) : job;
}

static json_t *spread_of_list(const json_t *job, const char *key)
{
    struct members members = {0};
    const json_t *node;

    for (size_t i = 0; (node = node_at(job, i)); i++) {
        const json_t *list = json_object_get(node, key), *entry;

        for (size_t k = 0; (entry = json_array_get(list, k)); k++)
            if (!text_equal(text_at(entry, "name"), "*"))
                add_member(&members, number_at(entry, "used"), text_at(entry, "name"),
                           text_at(node, "host"));
    }
    return spread_json(members);
}

static long double use_of(const json_t *node)
{
    return number_at(node, "efficiency");
}

static long double if_it_worked(const json_t *node, long double value)
{
    return use_of(node) < LEAST_EFFICIENCY ? NAN : value;
}

/* Instructions in a second of CPU time. */
static long double speed_of(const json_t *node)
{
    return if_it_worked(node,
                        number_at(node, "derived/instructions") / number_at(node, "cputime") * 1e9);
}

static long double clock_of(const json_t *node)
{
    return if_it_worked(node, number_at(node, "clock"));
}

/* Of the CPU time that it could have used, the part that its node let it have. */
static long double service_of(const json_t *node)
{
    long double used = number_at(node, "time/used");

    return if_it_worked(node, used / (used + number_at(node, "waits/others") +
                                      fmaxl(number_at(node, "waits/memory"), 0)));
}

static json_t *spread_of_nodes(const json_t *job, long double (*value_of)(const json_t *node))
{
    struct members members = {0};
    const json_t *node;

    for (size_t i = 0; (node = node_at(job, i)); i++)
        add_member(&members, value_of(node),
                   text_at(json_array_get(json_object_get(job, "nodes"), i), "host"), NULL);
    return spread_json(members);
}

/* It is unknown if any node's is. */
static double largest_peak(const json_t *job)
{
    double most = 0;
    const json_t *node;

    for (size_t i = 0; (node = node_at(job, i)); i++)
        most = fmax(most, real_at(node, "memory/peak"));
    return isnan(real_at(job, "memory/peak")) ? NAN : most;
}

/* The list has the largest first. */
static json_t *largest_json(const json_t *job, const char *key)
{
    const json_t *list = json_object_get(job, key), *entry;
    AUTO_FREE char *name = NULL;

    for (size_t i = 0; (entry = json_array_get(list, i)); i++)
        if (!text_equal(text_at(entry, "name"), "*"))
            break;
    if (text_at(entry, "kind"))
        name = xasprintf("%s job", text_at(entry, "kind"));
    if (entry)
        text_append(&name, " ", "%s", text_at(entry, "name"));
    return text_json(name);
}

void traits_add_spreads(json_t *job)
{
    set_at(job, "spread",
           OBJECT({"ranks", spread_of_list(job, "ranks")}, {"cpus", spread_of_list(job, "cpu_use")},
                  {"nodes", spread_of_nodes(job, use_of)},
                  {"speed", spread_of_nodes(job, speed_of)},
                  {"clock", spread_of_nodes(job, clock_of)},
                  {"service", spread_of_nodes(job, service_of)}));
    set_at(job, "memory/peak_on_node", number_json(largest_peak(job)));
    set_at(job, "program", largest_json(job, "programs"));
    set_at(job, "neighbour", largest_json(job, "neighbours"));
    set_at(job, "step", largest_json(job, "steps"));
}
