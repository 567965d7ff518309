// SPDX-License-Identifier: GPL-2.0-or-later
/* Memory and ownership. Running out of memory ends the program, so no caller checks. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

/* Calls release(&variable) when the variable goes out of scope. */
#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_FREE AUTO(free_pointer)
#define AUTO_CLOSE AUTO(close_fd)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Adds a zeroed element and gives its address. The array may move. */
#define ARRAY_APPEND(array, count)                                                                 \
    ((array) = array_grow((array), (count), sizeof(*(array))), &(array)[(count)++])

/* Declares `item` and points it at each element in turn. */
#define ARRAY_FOREACH(item, array, count)                                                          \
    for (__typeof__((array)[0]) *item = (array); item && item < (array) + (count); item++)

/* In a function whose last parameters are `format, ...`: the text that they make, to be freed. */
#define FORMATTED(format)                                                                          \
    __extension__({                                                                                \
        va_list arguments;                                                                         \
        char *formatted;                                                                           \
                                                                                                   \
        va_start(arguments, format);                                                               \
        formatted = xvasprintf(format, arguments);                                                 \
        va_end(arguments);                                                                         \
        formatted;                                                                                 \
    })

void *xcalloc(size_t count, size_t size);
void *xreallocarray(void *array, size_t count, size_t size);
char *xstrdup(const char *text);
char *xstrndup(const char *text, size_t length);
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);
char *xvasprintf(const char *format, va_list args) PRINTF_LIKE(1, 0);
FILE *xopen_memstream(char **text, size_t *length);
void xclose_memstream(FILE *stream);
_Noreturn void out_of_memory(void);

void free_pointer(void *address_of_pointer);
void close_fd(int *fd);

/* Move ownership out of an AUTO variable. */
void *take_pointer(void *address_of_pointer);
int take_fd(int *fd);

void *array_grow(void *array, size_t count, size_t size);

/* ARRAY_APPEND() can add to the copy. */
void *array_copy(const void *array, size_t count, size_t size);

/* As qsort() and bsearch(), which must not be given the NULL of an empty array. */
typedef int compare_fn(const void *, const void *);
void array_sort(void *array, size_t count, size_t size, compare_fn *compare);
void *array_search(const void *key, const void *array, size_t count, size_t size,
                   compare_fn *compare);

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
