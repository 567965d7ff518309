// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/spelling.h"

#include <errno.h>
#include <string.h>

#include "base/diag.h"

int spelling_check_ascii(const char *text, char **why)
{
    for (const char *c = text; *c != '\0'; c++)
        if (*c < ' ' || *c > '~')
            return fail(why, -EINVAL, "'%s' holds a character that is not plain ASCII; retype it",
                        text);
    return 0;
}

/* The length up to the first `stop` that is not between slashes. */
static size_t span_outside_slashes(const char *text, char stop)
{
    bool is_inside = false;
    size_t length = 0;

    for (; text[length] != '\0' && (is_inside || text[length] != stop); length++)
        is_inside ^= text[length] == '/';
    return length;
}

char *spelling_take(char **text)
{
    size_t length;
    char *event, *end;

    *text += strspn(*text, " ");
    length = span_outside_slashes(*text, ' ');
    event = end = xcalloc(length + 1, 1);
    for (; length > 0; length--, (*text)++)
        if (**text != ' ')
            *end++ = **text;
    return event;
}

char *spelling_take_member(char **text)
{
    char *member = *text;
    char *end = member + span_outside_slashes(member, ',');

    *text = *end == ',' ? end + 1 : NULL;
    *end = '\0';
    return member;
}

int spelling_check_modifiers(const char *letters, char **why)
{
    const char *wrong = letters + strspn(letters, MODIFIERS);

    if (*wrong == '\0')
        return 0;
    if (*wrong == ',')
        return fail(why, -EINVAL, "a comma follows the event; each event needs a line of its own");
    return fail(why, -EINVAL,
                "'%c' in '%s' is not a modifier for counting; those are u, k, h, G, H "
                "and D",
                *wrong, letters);
}

/* Cuts name=N out of the terms, which end at a slash. perf allows quotes around N. */
static void take_name(char *terms, char **ret_name)
{
    for (char *term = terms; *term != '/'; term += strspn(term, ",")) {
        size_t length = strcspn(term, ",/");
        size_t skipped = strlen("name=");

        if (strncmp(term, "name=", skipped) != 0) {
            term += length;
            continue;
        }
        skipped += strspn(term + skipped, "'\"");
        *ret_name = xstrndup(term + skipped, strcspn(term + skipped, "'\",/"));
        if (term > terms)
            term--, length++;
        else if (term[length] == ',')
            length++;
        memmove(term, term + length, strlen(term + length) + 1);
        return;
    }
}

static int check_slashes(char *event, char *open, char **ret_name, char **why)
{
    char *close = strchr(open + 1, '/');

    if (!close)
        return fail(why, -EINVAL, "'%s' lacks its closing slash; write PMU/TERM=VALUE,.../", event);
    if (spelling_check_modifiers(close + 1 + (close[1] == ':'), why) < 0)
        return -EINVAL;
    take_name(open + 1, ret_name);
    if (open == event || open[1] == '/')
        return fail(why, -EINVAL, "'%s' needs a PMU, and an event or terms: PMU/TERM=VALUE,.../",
                    event);
    return 0;
}

int spelling_check(char *event, char **ret_name, char **why)
{
    char *slash = strchr(event, '/');

    if (event[0] == '\0')
        return fail(why, -EINVAL, "an event is missing; write a group as {cycles,instructions}");
    if (event[span_outside_slashes(event, ',')] == ',')
        return fail(why, -EINVAL,
                    "'%s' holds a comma; each event needs a line of its own, or write {a,b} for a "
                    "group",
                    event);
    if (slash && check_slashes(event, slash, ret_name, why) < 0)
        return -EINVAL;
    if (strpbrk(event, "{}"))
        return fail(why, -EINVAL, "'%s' has a brace out of place; write one group as {a,b}", event);
    if (strpbrk(event, "|\"'"))
        return fail(why, -EINVAL,
                    "'%s' is not an event; write || with two bars, and an event without quotes",
                    event);
    return 0;
}
