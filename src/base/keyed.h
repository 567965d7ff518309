// SPDX-License-Identifier: GPL-2.0-or-later
/* Arrays whose elements start with an int, and are sorted by it. */
#pragma once

#include <stddef.h>
#include <string.h>

static inline int key_at(const void *array, size_t index, size_t size)
{
    int key;

    memcpy(&key, (const char *) array + index * size, sizeof(key));
    return key;
}

/* For sorting such an array. */
static inline int keyed_compare(const void *a, const void *b)
{
    return (key_at(a, 0, 0) > key_at(b, 0, 0)) - (key_at(a, 0, 0) < key_at(b, 0, 0));
}

/* The index of the first element whose key is not lower. */
static inline size_t keyed_search(const void *array, size_t count, size_t size, int key)
{
    size_t low = 0;

    /* The keys are often 0, 1, 2 and so on, as CPUs are. */
    if ((size_t) key < count && key_at(array, (size_t) key, size) == key)
        return (size_t) key;
    while (low < count) {
        size_t middle = (low + count) / 2;

        if (key_at(array, middle, size) < key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* NULL if no element has that key. It is inline because each value of a fetch comes through it. */
static inline void *keyed_find(const void *array, size_t count, size_t size, int key)
{
    size_t index = keyed_search(array, count, size, key);

    return index < count && key_at(array, index, size) == key ? (char *) array + index * size
                                                              : NULL;
}

/* Finds the element, or inserts one of zeroes, which may move the array. */
void *keyed_add(void *address_of_array, size_t *count, size_t size, int key);
