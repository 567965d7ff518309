// SPDX-License-Identifier: GPL-2.0-or-later
/* A flame graph. Each function is a box as wide as its share, below the one that called it. */
#include "pages/pages.h"

#include <stdlib.h>
#include <string.h>

#include "pages/html.h"

/* A narrower box is less than a pixel wide. */
#define LEAST_SHARE 0.001

enum {
    ROW_HEIGHT = 20, /* As flame.html has it. */
    N_TINTS = 4,     /* As page.css has them. */
    MAX_DEPTH = 200,
    MAX_FUNCTIONS = 20,
};

struct chain {
    struct strings frames;
    double count;
};

struct flame {
    json_t *boxes;
    double total;
    size_t depth;
};

static int compare_chains(const void *a, const void *b)
{
    const struct strings *one = &((const struct chain *) a)->frames,
                         *other = &((const struct chain *) b)->frames;

    for (size_t i = 0; i < one->count && i < other->count; i++)
        if (strcmp(one->items[i], other->items[i]) != 0)
            return strcmp(one->items[i], other->items[i]);
    return COMPARE(other->count, one->count);
}

static const char *frame_at(const struct chain *chain, size_t depth)
{
    return depth < chain->frames.count ? chain->frames.items[depth] : NULL;
}

/* The chains are sorted, and are the same above that depth. */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it. */
static void add_boxes(struct flame *flame, const struct chain *chains, size_t count, size_t depth,
                      double x)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        const char *name = frame_at(&chains[first], depth);
        double share = 0;

        for (; end < count && text_equal(frame_at(&chains[end], depth), name); end++)
            share += chains[end].count / flame->total;
        if (name && share >= LEAST_SHARE && depth < MAX_DEPTH) {
            json_array_append_new(flame->boxes,
                                  OBJECT({"name", text_json(name)}, {"share", number_json(share)},
                                         {"x", number_json(100 * x)},
                                         {"width", number_json(100 * share)},
                                         {"y", whole_json(ROW_HEIGHT * depth)},
                                         {"tint", whole_json(text_hash(name) % N_TINTS)},
                                         {"has_label", json_boolean(share >= 30 * LEAST_SHARE)}));
            flame->depth = depth >= flame->depth ? depth + 1 : flame->depth;
            add_boxes(flame, &chains[first], end - first, depth + 1, x);
        }
        x += share;
    }
}

void page_write_flame(const char *path, const json_t *report, const struct strings *folded)
{
    AUTO_FREE struct chain *chains = xcalloc(folded->count + 1, sizeof(*chains));
    struct flame flame = {json_array()};
    json_t *hottest = json_array(), *function;
    AUTO_FREE char *command = joined_at(report, "command", " ");

    for (size_t i = 0; i < folded->count; i++) {
        const char *line = folded->items[i], *space = strrchr(line, ' ');
        AUTO_FREE char *frames = xstrndup(line, (size_t) (space - line));

        chains[i] = (struct chain){strings_split(frames, ";"), strtod(space, NULL)};
        flame.total += chains[i].count;
    }
    array_sort(chains, folded->count, sizeof(*chains), compare_chains);
    add_boxes(&flame, chains, folded->count, 0, 0);
    ARRAY_FOREACH (chain, chains, folded->count)
        strings_clear(&chain->frames);
    for (size_t i = 0;
         i < MAX_FUNCTIONS && (function = json_array_get(value_at(report, "functions"), i)); i++)
        if (number_at(function, "self_share") > 0)
            json_array_append(hottest, function);
    html_write(path, "flame",
               OBJECT({"title", taken_text_json(
                                    xasprintf("Profile of %s", command ? command : "a command"))},
                      {"report", json_incref((json_t *) report)}, {"boxes", flame.boxes},
                      {"height", whole_json(ROW_HEIGHT * flame.depth)}, {"hottest", hottest},
                      {"first", json_incref(json_array_get(hottest, 0))}));
}
