// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/terms.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct cached_file {
    int error;
    char *text;
};

/* The number of "config", "config1" and so on, or -EINVAL. */
static int format_word(const char *name)
{
    for (int n = 0; n < PERF_CONFIG_WORDS; n++)
        if (strcmp(name, encoding_config_names[n]) == 0)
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
    for (char *rest = strings_take(&terms->texts, xstrdup(text)); rest;) {
        char *value = strsep(&rest, ",");
        const char *name = strsep(&value, "=");

        /* Some drivers write a space after each comma. */
        name += strspn(name, " ");
        if (!text_made_of(name, WORD_CHARACTERS "-.") || name[0] == '.')
            return fail(why, -EINVAL, "'%s' in '%s' is not the name of a term", name, text);
        *ARRAY_APPEND(terms->items, terms->count) = (struct term){name, value};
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
    strings_clear(&terms->texts);
    free(terms->items);
}

int pmu_read(struct resolver *resolver, const struct pmu *pmu, const char *folder, const char *name,
             const char **ret)
{
    AUTO_FREE char *path = xasprintf(PMU_DIR "/%s/%s/%s", pmu->directory, folder, name);
    struct cached_file *file = map_get(&resolver->files, path);

    if (!file) {
        file = map_make(&resolver->files, path, sizeof(*file));
        file->error = sysroot_read(resolver->host->root, &file->text, "%s", path);
        strings_take(&resolver->texts, file->text);
    }
    *ret = file->text;
    return file->error;
}

/* Terms that tell perf how to sample or to print, and set no bits. */
static bool is_for_perf_alone(const char *term)
{
    static const char *const names[] = {"period", "freq", "name", "percore", "metric-id"};

    ARRAY_FOREACH (name, names, ARRAY_SIZE(names))
        if (strcmp(term, *name) == 0)
            return true;
    return false;
}

static int unknown_term(struct resolver *resolver, const struct pmu *pmu, const char *term,
                        char **why)
{
    AUTO(strings_clear) struct strings names = {0};
    AUTO_FREE char *valid = NULL;

    sysroot_list(resolver->host->root, &names, PMU_DIR "/%s/format", pmu->directory);
    valid = strings_join(&names, ", ");
    text_append(&valid, ", ", "config");
    return fail(why, -ENOENT, "PMU %s has no term '%s', nor such an event; its terms are %s",
                pmu->name, term, valid);
}

/* A mask of 0 means that the term is to be ignored. */
static int read_format(struct resolver *resolver, const struct pmu *pmu, const char *term,
                       struct format *ret, char **why)
{
    const char *text;
    int r = pmu_read(resolver, pmu, "format", term, &text);

    if (r == -ENOENT && format_word(term) >= 0)
        *ret = (struct format){(unsigned) format_word(term), UINT64_MAX};
    else if (r == -ENOENT && is_for_perf_alone(term))
        *ret = (struct format){0};
    else if (r == -ENOENT)
        return unknown_term(resolver, pmu, term, why);
    else if (r < 0 || format_parse(text, ret) < 0)
        return fail(why, -EIO, "cannot use " PMU_DIR "/%s/format/%s: %s", pmu->directory, term,
                    r < 0 ? strerror(-r) : "it is not like config:0-7");
    return 0;
}

static int encode_term(struct resolver *resolver, const struct pmu *pmu, const struct term *term,
                       union perf_attr *attr, char **why)
{
    struct format format = {0};
    uint64_t value = 1;
    uint64_t bits;
    int width;
    int r;

    r = read_format(resolver, pmu, term->name, &format, why);
    if (r < 0 || format.mask == 0)
        return r;

    width = __builtin_popcountll(format.mask);
    if (!term->value && width > 1)
        return fail(why, -EINVAL, "the term '%s' has %d bits and needs a value", term->name, width);
    if (term->value && parse_u64(term->value, &value) < 0)
        return fail(why, -EINVAL, "%s=%s: the value must be a decimal or 0x number of 64 bits",
                    term->name, term->value);
    if (format_pack(format.mask, value, &bits) < 0)
        return fail(why, -EINVAL, "%s=%s does not fit: on PMU %s the largest value is %#llx",
                    term->name, term->value, pmu->name, ~0ULL >> (64 - width));
    attr->words[perf_config_word(format.word)] |= bits;
    return 0;
}

int terms_encode(struct resolver *resolver, const struct pmu *pmu, const struct terms *terms,
                 union perf_attr *attr, char **why)
{
    attr->fields.type = pmu->type;
    ARRAY_FOREACH (term, terms->items, terms->count) {
        int r = encode_term(resolver, pmu, term, attr, why);

        if (r < 0)
            return r;
    }
    return 0;
}
