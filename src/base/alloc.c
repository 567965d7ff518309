// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void out_of_memory(void)
{
    fputs("out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

static void *checked(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(count > 0 ? count : 1, size));
}

void *xreallocarray(void *array, size_t count, size_t size)
{
    return checked(reallocarray(array, count > 0 ? count : 1, size));
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *xvasprintf(const char *format, va_list args)
{
    char *text;

    if (vasprintf(&text, format, args) < 0)
        out_of_memory();
    return text;
}

char *xasprintf(const char *format, ...)
{
    return FORMATTED(format);
}

FILE *xopen_memstream(char **text, size_t *length)
{
    return checked(open_memstream(text, length));
}

void xclose_memstream(FILE *stream)
{
    if (fclose(stream) != 0)
        out_of_memory();
}

void *take_pointer(void *address_of_pointer)
{
    void *const none = NULL;
    void *pointer;

    memcpy(&pointer, address_of_pointer, sizeof(pointer));
    memcpy(address_of_pointer, &none, sizeof(none));
    return pointer;
}

void free_pointer(void *address_of_pointer)
{
    free(take_pointer(address_of_pointer));
}

int take_fd(int *fd)
{
    int taken = *fd;

    *fd = -1;
    return taken;
}

void close_fd(int *fd)
{
    if (*fd >= 0)
        close(take_fd(fd));
}

/* The capacity is the next power of two, so it needs no field of its own. */
void *array_grow(void *array, size_t count, size_t size)
{
    if ((count & (count - 1)) == 0)
        array = xreallocarray(array, count * 2, size);
    memset((char *) array + count * size, 0, size);
    return array;
}

void *array_copy(const void *array, size_t count, size_t size)
{
    size_t capacity = 1;

    while (capacity < count)
        capacity *= 2;
    return count > 0 ? memcpy(xreallocarray(NULL, capacity, size), array, count * size) : NULL;
}

void array_sort(void *array, size_t count, size_t size, compare_fn *compare)
{
    if (count > 0)
        qsort(array, count, size, compare);
}

void *array_search(const void *key, const void *array, size_t count, size_t size,
                   compare_fn *compare)
{
    return count > 0 ? (void *) bsearch(key, array, count, size, compare) : NULL;
}
