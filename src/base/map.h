// SPDX-License-Identifier: GPL-2.0-or-later
/* A map from names to pointers. It borrows both, but for map_make(). All zeroes is an empty map. */
#pragma once

#include "base/alloc.h"

struct map {
    void *root;
};

void *map_get(const struct map *map, const char *key);

/* A key that is already there keeps its value. */
void map_add(struct map *map, const char *key, const void *value);

/* The key's value, or else a new one of `size` zeroes. The map owns that, and a copy of the key. */
void *map_make(struct map *map, const char *key, size_t size);

/* For a map that is a set of texts: adds one, and returns whether it is new. */
bool map_mark(struct map *map, const char *format, ...) PRINTF_LIKE(2, 3);

/* Where the keys are paths: whether one is of a folder that holds this path. */
bool map_has_ancestor(const struct map *map, const char *path);

void map_remove(struct map *map, const char *key);
void map_clear(struct map *map);
