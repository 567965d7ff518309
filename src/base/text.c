// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *strings_take(struct strings *list, char *item)
{
    *ARRAY_APPEND(list->items, list->count) = item;
    return item;
}

void strings_clear(struct strings *list)
{
    ARRAY_FOREACH (item, list->items, list->count)
        free(*item);
    free(list->items);
    *list = (struct strings){0};
}

/* The list's count if it lacks the text. */
static size_t strings_find(const struct strings *list, const char *text)
{
    size_t index = 0;

    while (index < list->count && strcmp(list->items[index], text) != 0)
        index++;
    return index;
}

bool strings_has(const struct strings *list, const char *text)
{
    return strings_find(list, text) < list->count;
}

size_t strings_find_or_add(struct strings *list, const char *text)
{
    size_t index = strings_find(list, text);

    if (index == list->count)
        strings_take(list, xstrdup(text));
    return index;
}

struct strings strings_split(const char *text, const char *separators)
{
    struct strings pieces = {0};

    while (text && *(text += strspn(text, separators)) != '\0') {
        size_t length = strcspn(text, separators);

        strings_take(&pieces, xstrndup(text, length));
        text += length;
    }
    return pieces;
}

char *strings_join(const struct strings *list, const char *separator)
{
    char *text = NULL;
    size_t length;
    FILE *stream;

    if (list->count == 0)
        return NULL;
    stream = xopen_memstream(&text, &length);
    ARRAY_FOREACH (item, list->items, list->count)
        fprintf(stream, "%s%s", item == list->items ? "" : separator, *item);
    xclose_memstream(stream);
    return text;
}

int compare_versions(const void *a, const void *b)
{
    return strverscmp(*(char *const *) a, *(char *const *) b);
}

char *text_copy(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

void text_append(char **text, const char *separator, const char *format, ...)
{
    AUTO_FREE char *head = *text;
    AUTO_FREE char *tail = FORMATTED(format);

    *text = head ? xasprintf("%s%s%s", head, separator, tail) : take_pointer(&tail);
}

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_made_of(const char *text, const char *characters)
{
    return text[0] != '\0' && text[strspn(text, characters)] == '\0';
}

const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncasecmp(text, prefix, length) == 0 ? text + length : NULL;
}

void text_append_quoted(char **text, const char *word)
{
    const char *quote = text_made_of(word, WORD_CHARACTERS "+,-./:@") ? "" : "'";

    text_append(text, " ", "%s", quote);
    for (; *word != '\0'; word++)
        text_append(text, "", "%c%s", *word, *word == '\'' ? "\\''" : "");
    text_append(text, "", "%s", quote);
}

bool text_is_listed(const char *text, const char *list)
{
    AUTO(strings_clear) struct strings words = strings_split(list, ", ");

    return text && strings_has(&words, text);
}

const char *path_last_part(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

char *text_lowered(const char *text)
{
    char *copy = xstrdup(text);

    for (char *c = copy; *c != '\0'; c++)
        *c = (char) tolower((unsigned char) *c);
    return copy;
}

char *text_trim(char *text)
{
    size_t length = strlen(text);

    while (length > 0 && text[length - 1] == ' ')
        text[--length] = '\0';
    return text + strspn(text, " ");
}

char *text_printable(const char *text)
{
    char *copy = xcalloc(strlen(text) + 1, sizeof("\\xNN"));
    char *end = copy;

    for (; *text != '\0'; text++) {
        if (*text >= ' ' && *text <= '~')
            *end++ = *text;
        else
            end += sprintf(end, "\\x%02x", (unsigned char) *text);
    }
    return copy;
}

/* Those from U+0080 to U+009F have two bytes. */
char *text_without_controls(const char *text)
{
    char *copy = xstrdup(text), *end = copy;

    for (const unsigned char *c = (const unsigned char *) text; *c != '\0'; c++) {
        if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0)
            c++;
        else if (*c >= ' ' && *c != 0x7f)
            *end++ = (char) *c;
    }
    *end = '\0';
    return copy;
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

char *text_as_instance(const char *text)
{
    static const char hex[] = DIGITS "abcdef";
    char *name = xreallocarray(NULL, strlen(text) + 1, strlen("\\xNN"));
    char *end = name;

    for (; *text != '\0'; text++) {
        unsigned byte = (unsigned char) *text;

        if (is_unsafe(byte) || looks_escaped(text))
            end = mempcpy(end, (char[]){'\\', 'x', hex[byte / 16], hex[byte % 16]}, 4);
        else
            *end++ = *text;
    }
    *end++ = '\0';
    return xreallocarray(name, (size_t) (end - name), 1);
}

uint32_t text_hash(const char *text)
{
    uint32_t hash = 2166136261U;

    for (; *text != '\0'; text++)
        hash = (hash ^ (unsigned char) *text) * 16777619U;
    return hash;
}

int parse_u64(const char *text, uint64_t *ret)
{
    const char *hex = text_after(text, "0x");
    uint64_t value;

    if (hex ? !text_made_of(hex, DIGITS "abcdefABCDEF") : !text_made_of(text, DIGITS))
        return -EINVAL;
    errno = 0;
    value = strtoull(text, NULL, hex ? 16 : 10);
    if (errno != 0)
        return -ERANGE;

    *ret = value;
    return 0;
}

/* No program here has called setlocale() by now, so the decimal mark is always a point. */
int parse_double(const char *text, double *ret)
{
    double value;
    char *end;

    if (!text_made_of(text, DIGITS ".eE+-"))
        return -EINVAL;
    errno = 0;
    value = strtod(text, &end);
    if (*end != '\0')
        return -EINVAL;
    if (errno != 0)
        return -ERANGE;

    *ret = value;
    return 0;
}
