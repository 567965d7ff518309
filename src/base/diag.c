// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/diag.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static int origin_compare(struct origin a, struct origin b)
{
    int by_name = a.file == b.file ? 0 : strcmp(a.file, b.file);

    if (by_name == 0)
        return COMPARE(a.line, b.line);
    return a.rank != b.rank ? COMPARE(a.rank, b.rank) : by_name;
}

struct line_words origin_line_words(struct origin origin)
{
    struct line_words words;

    snprintf(words.text, sizeof(words.text), "line %u%s%s", origin.line,
             origin.rank > 0 ? " of " : "", origin.rank > 0 ? basename(origin.file) : "");
    return words;
}

char *origin_format(struct origin origin)
{
    return origin.line > 0 ? xasprintf("%s:%u", origin.file, origin.line) : xstrdup(origin.file);
}

void diag_add(struct diags *diags, enum severity severity, struct origin origin, const char *format,
              ...)
{
    struct diag *last = ARRAY_APPEND(diags->items, diags->count);
    struct diag *slot = last;

    if (severity == DIAG_UNAVAILABLE && origin.is_optional)
        severity = DIAG_NOTE;
    while (slot > diags->items && origin_compare(slot[-1].origin, origin) > 0)
        slot--;
    memmove(slot + 1, slot, (size_t) (last - slot) * sizeof(*slot));
    *slot = (struct diag){severity, origin, FORMATTED(format)};
}

void diags_clear(struct diags *diags)
{
    ARRAY_FOREACH (diag, diags->items, diags->count)
        free(diag->text);
    free(diags->items);
    *diags = (struct diags){0};
}

unsigned diags_count(const struct diags *diags, enum severity severity)
{
    return diags_count_in(diags, severity, NULL);
}

unsigned diags_count_in(const struct diags *diags, enum severity severity, const char *file)
{
    const struct diag *previous = NULL;
    unsigned count = 0;

    ARRAY_FOREACH (diag, diags->items, diags->count) {
        if (diag->severity != severity || (file && strcmp(file, diag->origin.file) != 0))
            continue;
        if (!previous || origin_compare(previous->origin, diag->origin) != 0)
            count++;
        previous = diag;
    }
    return count;
}

char *diag_text(const struct diag *diag, struct map *told)
{
    /* These read "EVENT: cause", and an event's name has no spaces. */
    const char *cause = diag->severity == DIAG_UNAVAILABLE ? strstr(diag->text, ": ") : NULL;
    const struct diag *first = cause ? map_get(told, cause) : NULL;
    AUTO_FREE char *brief = NULL;

    if (first)
        brief = xasprintf("%.*s: the same as for %s", (int) (cause - diag->text), diag->text,
                          LINE_WORDS(first->origin));
    else if (cause)
        map_add(told, cause, diag);
    return text_printable(brief ? brief : diag->text);
}

void set_reason(char **reason, const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);

    if (reason) {
        free(*reason);
        *reason = text_printable(text);
    }
}

int fail(char **why, int error, const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);

    set_reason(why, "%s", text);
    return error;
}
