// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/instances.h"

#include <search.h>

#include "base/map.h"
#include "base/text.h"

void named_items_add(struct named_items *list, char *name, void *item)
{
    struct named_item *added = ARRAY_APPEND(list->items, list->count);

    added->name = name;
    added->item = item;
    added->number = -1;
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(((const struct named_item *) a)->number,
                   ((const struct named_item *) b)->number);
}

static bool claim(void **taken, struct named_item *named)
{
    struct named_item **holder = tsearch(named, taken, compare_numbers);

    if (!holder)
        out_of_memory();
    return *holder == named;
}

static void keep(void *item)
{
    (void) item;
}

/* Where two hashes collide, the name that had the number keeps it. */
static void number(const struct named_items *held, struct named_items *fresh)
{
    AUTO(map_clear) struct map known = {0};
    void *taken = NULL;

    ARRAY_FOREACH (named, held->items, held->count)
        map_add(&known, named->name, named);
    ARRAY_FOREACH (named, fresh->items, fresh->count) {
        const struct named_item *before = map_get(&known, named->name);

        if (before)
            named->number = before->number;
        if (before && !claim(&taken, named))
            named->number = -1;
    }
    ARRAY_FOREACH (named, fresh->items, fresh->count) {
        if (named->number >= 0)
            continue;
        for (uint32_t hash = text_hash(named->name);; hash++) {
            named->number = (int) (hash & INT32_MAX);
            if (claim(&taken, named))
                break;
        }
    }
    tdestroy(taken, keep);
}

void instances_replace(struct named_items *held, struct named_items *fresh, pmdaIndom *indom)
{
    number(held, fresh);
    ARRAY_FOREACH (named, held->items, held->count)
        free(named->name);
    free(held->items);
    *held = *fresh;
    *fresh = (struct named_items){0};

    free(indom->it_set);
    indom->it_set = held->count > 0 ? xcalloc(held->count, sizeof(*indom->it_set)) : NULL;
    indom->it_numinst = (int) held->count;
    for (size_t i = 0; i < held->count; i++)
        indom->it_set[i] = (pmdaInstid){held->items[i].number, held->items[i].name};
    array_sort(held->items, held->count, sizeof(*held->items), compare_numbers);
}

const struct named_item *instances_find(const struct named_items *held, int number)
{
    return array_search(&(struct named_item){.number = number}, held->items, held->count,
                        sizeof(*held->items), compare_numbers);
}

static bool is_unsafe(unsigned byte)
{
    return byte <= ' ' || byte > '~' || byte == '"';
}

/* systemd's own \x2d stays as it is. A backslash is escaped only where it could pass for ours. */
static bool looks_escaped(const char *text)
{
    unsigned long byte;

    if (text[0] != '\\' || text[1] != 'x' || strspn(text + 2, DIGITS "abcdef") < 2)
        return false;
    byte = strtoul((char[]){text[2], text[3], '\0'}, NULL, 16);
    return byte == '\\' || is_unsafe((unsigned) byte);
}

char *instance_name(const char *text)
{
    char *name = xcalloc(strlen(text) + 1, sizeof("\\xNN"));

    for (char *end = name; *text != '\0'; text++) {
        if (is_unsafe((unsigned char) *text) || looks_escaped(text))
            end += sprintf(end, "\\x%02x", (unsigned char) *text);
        else
            *end++ = *text;
    }
    return name;
}
