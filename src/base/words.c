// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/words.h"

#include "base/text.h"

char *words_format(const struct word *table, unsigned count, unsigned bits)
{
    char *text = NULL;

    for (unsigned bit = 0; bit < count; bit++)
        if (bits >> bit & 1)
            text_append(&text, " ", "%s", table[bit].word);
    return text ? text : xstrdup("");
}

unsigned words_parse(const struct word *table, unsigned count, const char *text, unsigned unknown)
{
    AUTO(strings_clear) struct strings list = strings_split(text, " ");
    unsigned bits = 0;

    ARRAY_FOREACH (word, list.items, list.count) {
        unsigned bit = 0;

        while (bit < count && !text_equal(*word, table[bit].word))
            bit++;
        bits |= bit < count ? 1U << bit : unknown;
    }
    return bits;
}
