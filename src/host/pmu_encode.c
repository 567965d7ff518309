// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns a PMU's named events and terms into a perf_event_attr. */
#include "host/pmu.h"

#include <errno.h>
#include <string.h>

#include "base/diag.h"

int pmu_read_terms(const struct pmu *pmu, const struct pmu_event *event, char **ret, char **why)
{
    int r;

    if (event->builtin) {
        *ret = xstrdup(event->builtin->terms);
        return 0;
    }
    r = sysroot_read(pmu->root, ret, PMU_DIR "/%s/events/%s", pmu->name, event->name);
    if (r < 0)
        return fail(why, r, "cannot read " PMU_DIR "/%s/events/%s: %s", pmu->name, event->name,
                    strerror(-r));
    return 0;
}

int pmu_read_scale(const struct pmu *pmu, const struct pmu_event *event, double *ret)
{
    AUTO_FREE char *text = NULL;
    int r = -ENOENT;

    if (event->has_scale)
        r = sysroot_read(pmu->root, &text, PMU_DIR "/%s/events/%s.scale", pmu->name, event->name);
    return r < 0 ? r : parse_double(text, ret);
}

int pmu_read_unit(const struct pmu *pmu, const struct pmu_event *event, char **ret)
{
    if (!event->has_unit)
        return -ENOENT;
    return sysroot_read(pmu->root, ret, PMU_DIR "/%s/events/%s.unit", pmu->name, event->name);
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

static int unknown_term(const struct pmu *pmu, const char *term, char **why)
{
    AUTO(strings_clear) struct strings names = {0};
    AUTO_FREE char *valid = NULL;

    sysroot_list(pmu->root, &names, PMU_DIR "/%s/format", pmu->name);
    ARRAY_FOREACH (name, names.items, names.count)
        text_append(&valid, ", ", "%s", *name);
    text_append(&valid, ", ", "config");
    return fail(why, -ENOENT, "PMU %s has no term '%s', nor such an event; its terms are %s",
                pmu->name, term, valid);
}

/* A mask of 0 means that the term is to be ignored. */
static int read_format(const struct pmu *pmu, const char *term, struct format *ret, char **why)
{
    AUTO_FREE char *text = NULL;
    int r = sysroot_read(pmu->root, &text, PMU_DIR "/%s/format/%s", pmu->name, term);

    if (r == -ENOENT && format_word(term) >= 0)
        *ret = (struct format){(unsigned) format_word(term), UINT64_MAX};
    else if (r == -ENOENT && is_for_perf_alone(term))
        *ret = (struct format){0};
    else if (r == -ENOENT)
        return unknown_term(pmu, term, why);
    else if (r < 0 || format_parse(text, ret) < 0)
        return fail(why, -EIO, "cannot use " PMU_DIR "/%s/format/%s: %s", pmu->name, term,
                    r < 0 ? strerror(-r) : "it is not like config:0-7");
    return 0;
}

static int encode_term(const struct pmu *pmu, const struct term *term, union perf_attr *attr,
                       char **why)
{
    struct format format = {0};
    uint64_t value = 1;
    uint64_t bits;
    int width;
    int r;

    r = read_format(pmu, term->name, &format, why);
    if (r < 0 || format.mask == 0)
        return r;

    width = __builtin_popcountll(format.mask);
    if (!term->value && width > 1)
        return fail(why, -EINVAL, "the term '%s' has %d bits and needs a value", term->name, width);
    if (term->value && parse_u64(term->value, &value) < 0)
        return fail(why, -EINVAL, "%s=%s: the value must be a decimal or 0x number of 64 bits",
                    term->name, term->value);
    if (format_pack(format.mask, value, &bits) < 0)
        return fail(why, -ERANGE, "%s=%s does not fit: on PMU %s the largest value is %#llx",
                    term->name, term->value, pmu->name, ~0ULL >> (64 - width));
    *perf_attr_config(attr, format.word) |= bits;
    return 0;
}

int pmu_encode(const struct pmu *pmu, const struct terms *terms, union perf_attr *attr, char **why)
{
    attr->fields.type = pmu->type;
    ARRAY_FOREACH (term, terms->items, terms->count) {
        int r = encode_term(pmu, term, attr, why);

        if (r < 0)
            return r;
    }
    return 0;
}

int pmu_find_scale(const struct pmu *pmu, const union perf_attr *attr, double *ret)
{
    ARRAY_FOREACH (event, pmu->events, pmu->n_events) {
        AUTO(terms_clear) struct terms terms = {0};
        AUTO_FREE char *text = NULL;
        AUTO_FREE char *why = NULL;
        union perf_attr other = {.words = {0}};

        if (event->has_scale && pmu_read_terms(pmu, event, &text, &why) == 0 &&
            terms_parse(text, &terms, &why) == 0 && pmu_encode(pmu, &terms, &other, &why) == 0 &&
            other.fields.config == attr->fields.config &&
            other.fields.config1 == attr->fields.config1)
            return pmu_read_scale(pmu, event, ret);
    }
    return -ENOENT;
}
