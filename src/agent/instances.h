// SPDX-License-Identifier: GPL-2.0-or-later
/* The instances of one domain. Numbers come from the names, so no edit or restart moves them. */
#pragma once

#include "agent/pcp.h"

struct named_item {
    char *name;
    void *item;
    int number; /* -1 to be given one. */
};

struct named_items {
    struct named_item *items;
    size_t count;
};

/* Takes over the name. */
void named_items_add(struct named_items *list, char *name, void *item);

/* Numbers `fresh` and lists it in `indom`, in its order. It takes the place of `held`. */
void instances_replace(struct named_items *held, struct named_items *fresh, pmdaIndom *indom);

const struct named_item *instances_find(const struct named_items *held, int number);

/* Any text as a distinct name: a blank, a double quote or a byte outside ASCII becomes \xNN. */
char *instance_name(const char *text);
