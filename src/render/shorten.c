// SPDX-License-Identifier: GPL-2.0-or-later
#include "render/shorten.h"

#include <string.h>
#include <sys/param.h>

#include "base/map.h"

#define CUT ".."

/* The part that ends `back` characters before the name does. */
static char *cut(const char *name, size_t width, size_t back)
{
    size_t length = strlen(name), room = width - strlen(CUT) * (back > 0 ? 2 : 1);

    if (length <= width)
        return xstrdup(name);
    if (length <= back + room)
        return xasprintf("%.*s" CUT, (int) (width - strlen(CUT)), name);
    return xasprintf(CUT "%.*s%s", (int) room, name + length - back - room, back > 0 ? CUT : "");
}

static bool are_distinct(const struct strings *names, const struct strings *cuts)
{
    AUTO(map_clear) struct map seen = {0};

    for (size_t i = 0; i < cuts->count; i++) {
        const char *other = map_get(&seen, cuts->items[i]);

        if (other && strcmp(other, names->items[i]) != 0)
            return false;
        map_add(&seen, cuts->items[i], names->items[i]);
    }
    return true;
}

/* The end of a path says the most, so the search for a telling part starts there. */
void shorten_names(struct strings *names, size_t width)
{
    size_t longest = 0;

    ARRAY_FOREACH (name, names->items, names->count)
        longest = MAX(longest, strlen(*name));
    if (longest <= width)
        return;
    for (size_t back = 0; back < longest; back += width / 4) {
        struct strings cuts = {0};

        ARRAY_FOREACH (name, names->items, names->count)
            strings_take(&cuts, cut(*name, width, back));
        if (are_distinct(names, &cuts)) {
            strings_clear(names);
            *names = cuts;
            return;
        }
        strings_clear(&cuts);
    }
}
