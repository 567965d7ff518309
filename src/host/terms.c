// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/terms.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/cpuset.h"
#include "base/diag.h"
#include "base/text.h"
#include "os/perf.h"

int format_word(const char *name)
{
    static const char *const words[PERF_CONFIG_WORDS] = {"config", "config1", "config2", "config3",
                                                         "config4"};

    for (int n = 0; n < PERF_CONFIG_WORDS; n++)
        if (strcmp(name, words[n]) == 0)
            return n;
    return -EINVAL;
}

int format_parse(const char *text, struct format *ret)
{
    AUTO(cpuset_clear) struct cpuset bits = {0}; /* Bits are listed just as CPUs are. */
    AUTO_FREE char *copy = xstrdup(text);
    char *list = copy;
    int word = format_word(strsep(&list, ":"));
    uint64_t mask = 0;

    if (word < 0 || !list || cpuset_parse(list, &bits) < 0 || bits.n_ranges == 0 ||
        cpuset_next(&bits, 63) >= 0)
        return -EINVAL;
    CPUSET_FOREACH (bit, &bits)
        mask |= UINT64_C(1) << bit;

    *ret = (struct format){(unsigned) word, mask};
    return 0;
}

/* Deals the value's bits, lowest first, to the places set in the mask. */
int format_pack(uint64_t mask, uint64_t value, uint64_t *ret_bits)
{
    uint64_t bits = 0;

    for (; mask != 0; mask &= mask - 1, value >>= 1)
        if (value & 1)
            bits |= mask & -mask;
    if (value != 0)
        return -ERANGE;

    *ret_bits = bits;
    return 0;
}

int terms_parse(const char *text, struct terms *terms, char **why)
{
    AUTO_FREE char *copy = xstrdup(text);

    for (char *rest = copy; rest;) {
        char *value = strsep(&rest, ",");
        const char *name = strsep(&value, "=");

        /* Some drivers write a blank after each comma. */
        name += strspn(name, " ");
        if (!text_made_of(name, WORD_CHARACTERS "-.") || name[0] == '.')
            return fail(why, -EINVAL, "'%s' in '%s' is not the name of a term", name, text);
        *ARRAY_APPEND(terms->items, terms->count) =
            (struct term){xstrdup(name), value ? xstrdup(value) : NULL};
    }
    return 0;
}

struct term *terms_find(const struct terms *terms, const char *name)
{
    ARRAY_FOREACH (term, terms->items, terms->count)
        if (strcmp(term->name, name) == 0)
            return term;
    return NULL;
}

void terms_clear(struct terms *terms)
{
    ARRAY_FOREACH (term, terms->items, terms->count) {
        free(term->name);
        free(term->value);
    }
    free(terms->items);
    *terms = (struct terms){0};
}
