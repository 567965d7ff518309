// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/map.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct pair {
    const char *key;
    const void *value;
};

static int compare_pairs(const void *a, const void *b)
{
    return strcmp(((const struct pair *) a)->key, ((const struct pair *) b)->key);
}

void *map_get(const struct map *map, const char *key)
{
    struct pair **found = tfind(&(struct pair){.key = key}, &map->root, compare_pairs);

    return found ? (void *) (*found)->value : NULL;
}

/* Takes over the pair. */
static void insert(struct map *map, struct pair *pair)
{
    struct pair **found = tsearch(pair, &map->root, compare_pairs);

    if (!found)
        out_of_memory();
    if (*found != pair)
        free(pair);
}

void map_add(struct map *map, const char *key, const void *value)
{
    struct pair *pair = xcalloc(1, sizeof(*pair));

    *pair = (struct pair){key, value};
    insert(map, pair);
}

/* One block holds the pair, the value and the key, so freeing the pair frees all three. */
void *map_make(struct map *map, const char *key, size_t size)
{
    char *value = map_get(map, key);
    struct pair *pair;

    if (value)
        return value;
    pair = xcalloc(1, sizeof(*pair) + size + strlen(key) + 1);
    value = (char *) (pair + 1);
    *pair = (struct pair){memcpy(value + size, key, strlen(key) + 1), value};
    insert(map, pair);
    return map_get(map, key);
}

bool map_mark(struct map *map, const char *format, ...)
{
    AUTO_FREE char *key = FORMATTED(format);
    bool is_new = !map_get(map, key);

    map_make(map, key, 0);
    return is_new;
}

bool map_has_ancestor(const struct map *map, const char *path)
{
    AUTO_FREE char *ancestor = xstrdup(path);

    for (char *slash; (slash = strrchr(ancestor, '/')) && slash > ancestor;) {
        *slash = '\0';
        if (map_get(map, ancestor))
            return true;
    }
    return strcmp(path, "/") != 0 && map_get(map, "/");
}

void map_remove(struct map *map, const char *key)
{
    struct pair **found = tfind(&(struct pair){.key = key}, &map->root, compare_pairs);
    AUTO_FREE struct pair *pair = found ? *found : NULL;

    if (pair)
        tdelete(pair, &map->root, compare_pairs);
}

void map_clear(struct map *map)
{
    tdestroy(map->root, free);
    map->root = NULL;
}
