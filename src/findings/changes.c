// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A job's elapsed time is a product:
 *
 *     instructions / IPC / clock  *  (1 + waits / CPU time)  /  parallelism
 *
 * So the change in its logarithm is a sum, with a term for each factor. Multiplying each term by
 * the logarithmic mean of the two times turns that into seconds, and leaves nothing over.
 */
#include "findings/changes.h"

#include "jobs/record.h"

enum {
    MAX_NAMES = 3
};

static const char *const wait_names[N_WAITS] = {"own", "others", "throttled", "io", "memory"};

struct factors {
    double elapsed, used;
    double instructions, ipc, clock;
    double waits[N_WAITS], stretch, parallelism;
};

/*
 * A wait counts where it left one of the job's CPUs idle. With no known allocation nothing tells
 * that, and it is true of all but the waits for its own threads. A wait that either job lacks is 0.
 */
static struct factors factors_of(const json_t *one, const json_t *other)
{
    bool has_account = real_at(one, "time/allocated") + real_at(other, "time/allocated") > 0;
    const char *group = has_account ? "time" : "waits";
    struct factors factors = {
        real_at(one, "elapsed"), real_at(one, "time/used"),
        real_at(one, "missed") > 0 ? NAN : real_at(one, "derived/instructions"), .stretch = 1};

    factors.ipc = factors.instructions / real_at(one, "derived/cycles");
    factors.clock = real_at(one, "derived/cycles") / factors.used / 1e9;
    for (size_t i = has_account ? 0 : 1; i < N_WAITS; i++) {
        if (!isnan(number_at(value_at(other, group), wait_names[i])))
            factors.waits[i] = fmax(real_at(value_at(one, group), wait_names[i]), 0);
        factors.stretch += factors.waits[i] / factors.used;
    }
    factors.parallelism = factors.used * factors.stretch / factors.elapsed;
    return factors;
}

static double log_mean(double a, double b)
{
    return fabs(a - b) < 1e-9 * a ? a : (a - b) / log(a / b);
}

static void add_part(json_t *changes, const char *name, double before, double after, double seconds)
{
    size_t place = 0;

    while (fabsl(number_at(json_array_get(changes, place), "seconds")) >= fabs(seconds))
        place++;
    json_array_insert_new(changes, place,
                          OBJECT({"name", text_json(name)}, {"before", number_json(before)},
                                 {"after", number_json(after)},
                                 {"seconds", number_json(seconds + 0)}));
}

static void add_parts(json_t *changes, const struct factors *a, const struct factors *b)
{
    double scale = log_mean(a->elapsed, b->elapsed);

    if (a->ipc > 0 && b->ipc > 0 && isfinite(a->ipc + b->ipc)) {
        add_part(changes, "instructions", b->instructions, a->instructions,
                 scale * log(a->instructions / b->instructions));
        add_part(changes, "ipc", b->ipc, a->ipc, scale * log(b->ipc / a->ipc));
        add_part(changes, "clock", b->clock, a->clock, scale * log(b->clock / a->clock));
    } else {
        add_part(changes, "cpu_time", b->used, a->used, scale * log(a->used / b->used));
    }
    for (size_t i = 0; i < N_WAITS; i++)
        if (a->waits[i] > 0 || b->waits[i] > 0)
            add_part(changes, wait_names[i], b->waits[i], a->waits[i],
                     scale * (a->waits[i] / a->used - b->waits[i] / b->used) /
                         log_mean(a->stretch, b->stretch));
    add_part(changes, "parallelism", b->parallelism, a->parallelism,
             scale * log(b->parallelism / a->parallelism));
}

/* Takes over the values. */
static void add_if_different(json_t *changes, const char *name, json_t *before, json_t *after)
{
    json_auto_t *change = OBJECT({"name", text_json(name)}, {"before", before}, {"after", after},
                                 {"seconds", json_null()});

    if (!json_equal(before, after))
        json_array_append(changes, change);
}

/* Of a list's entries, the first few different values of one key. */
static json_t *names_json(const json_t *job, const char *list, const char *key)
{
    AUTO(strings_clear) struct strings names = {0};
    AUTO_FREE char *text = NULL;
    const json_t *entry;

    /* A neighbour that took less than a hundredth of the job's time is no news. */
    for (size_t i = 0; (entry = json_array_get(value_at(job, list), i)); i++)
        if (text_at(entry, key) && !text_equal(text_at(entry, key), "*") &&
            (strcmp(list, "neighbours") != 0 ||
             number_at(entry, "used") > number_at(job, "time/used") / 100))
            strings_find_or_add(&names, text_at(entry, key));
    for (size_t i = 0; i < names.count && i < MAX_NAMES; i++)
        text_append(&text, ", ", "%s", names.items[i]);
    if (names.count > MAX_NAMES)
        text_append(&text, " ", "and %zu more", names.count - MAX_NAMES);
    return text_json(text);
}

json_t *changes_json(const json_t *job, const json_t *base)
{
    static const char *const facts[][2] = {
        {"program", "program"}, {"cpus", "cpus"}, {"memory_limit", "memory/limit"}};
    static const char *const lists[][3] = {{"cpu_model", "nodes", "cpu_model"},
                                           {"neighbours", "neighbours", "name"},
                                           {"nodes", "nodes", "host"}};
    struct factors after = factors_of(job, base), before = factors_of(base, job);
    json_t *changes = json_array();

    if (after.elapsed > 0 && before.elapsed > 0 && after.used > 0 && before.used > 0)
        add_parts(changes, &after, &before);
    ARRAY_FOREACH (fact, facts, ARRAY_SIZE(facts))
        add_if_different(changes, (*fact)[0], json_deep_copy(value_at(base, (*fact)[1])),
                         json_deep_copy(value_at(job, (*fact)[1])));
    ARRAY_FOREACH (list, lists, ARRAY_SIZE(lists))
        add_if_different(changes, (*list)[0], names_json(base, (*list)[1], (*list)[2]),
                         names_json(job, (*list)[1], (*list)[2]));
    return changes;
}
