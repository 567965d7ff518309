// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/format.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "base/map.h"

#define CUT ".."

enum {
    MIN_NAME_WIDTH = 12
};

/* Divides the figure, and gives the prefix for that. */
static const char *scale_down(double *figure)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t index = 0;

    for (; *figure >= 999.5 && index + 1 < ARRAY_SIZE(prefixes); index++)
        *figure /= 1000;
    return prefixes[index];
}

char *format_figure(double figure, const char *unit, const char *per)
{
    const char *prefix = unit ? "" : scale_down(&figure);

    if (!isfinite(figure))
        return xstrdup("-");
    if (!unit)
        return xasprintf("%.3g%s%s", figure, prefix, per);
    return xasprintf(figure >= 999.5 ? "%.0f %s%s" : "%.3g %s%s", figure, unit, per);
}

char *format_scaled(double figure, const char *unit)
{
    const char *prefix = scale_down(&figure);

    return isfinite(figure) ? xasprintf("%.3g %s%s", figure, prefix, unit) : xstrdup("-");
}

char *format_fixed(double figure)
{
    return isfinite(figure) ? xasprintf("%.2f", figure) : xstrdup("-");
}

char *format_count(long double count)
{
    AUTO_FREE char *digits = isfinite(count) ? xasprintf("%.0Lf", fabsl(count)) : xstrdup("-");
    size_t length = strlen(digits);
    char *text = NULL;

    for (size_t done = 0, size = (length + 2) % 3 + 1; done < length; done += size, size = 3)
        text_append(&text, ",", "%s%.*s", done == 0 && count <= -1 ? "-" : "", (int) size,
                    digits + done);
    return text;
}

char *format_seconds(double seconds)
{
    long whole = seconds < 1e15 ? lround(seconds) : 0;

    if (!isfinite(seconds))
        return xstrdup("-");
    if (seconds < 0.9995)
        return xasprintf("%.3g ms", seconds * 1000);
    if (seconds < 99.95)
        return xasprintf("%.3g s", seconds);
    return xasprintf("%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60, whole % 60);
}

char *format_date(double seconds, const char *format)
{
    time_t time = fabs(seconds) < 1e15 ? (time_t) seconds : 0;
    char text[64] = "-";
    struct tm parts;

    tzset();
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* The attribute has the callers' checked. */
    if (localtime_r(&time, &parts))
        strftime(text, sizeof(text), format, &parts);
#pragma GCC diagnostic pop
    return xstrdup(text);
}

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

/* The end of a path says the most. If no part of that width tells them apart, they stay whole. */
int old_shorten_names(struct strings *names, int width)
{
    size_t longest = MIN_NAME_WIDTH, room = (size_t) MAX(width, MIN_NAME_WIDTH);

    ARRAY_FOREACH (name, names->items, names->count)
        longest = MAX(longest, strlen(*name));
    for (size_t back = 0; longest > room && back < longest; back += room / 4) {
        AUTO(strings_clear) struct strings cuts = {0};

        ARRAY_FOREACH (name, names->items, names->count)
            strings_take(&cuts, cut(*name, room, back));
        if (!are_distinct(names, &cuts))
            continue;
        strings_clear(names);
        *names = cuts;
        cuts = (struct strings){0};
        break;
    }
    return (int) MIN(longest, room);
}
