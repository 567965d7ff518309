// SPDX-License-Identifier: GPL-2.0-or-later
/* The events of the PMUs in sysfs, in their three spellings. */
#include "resolve/source.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/spell.h"

/* On POWER, domains 1 and 2 are a chip and a core; the rest belong to a partition. */
enum {
    LAST_PHYSICAL_DOMAIN = 2
};

/* Both a PMU's name and an event's may hold dots, so every PMU is tried. */
const struct pmu_event *sysfs_find(const struct pmus *pmus, const char *spelling,
                                   const struct pmu **ret_pmu)
{
    *ret_pmu = NULL;
    ARRAY_FOREACH (pmu, pmus->items, pmus->count) {
        size_t length = strlen(pmu->name);
        AUTO_FREE char *head = NULL;
        const struct pmu_event *found;

        if (strlen(spelling) <= length || spelling[length] != '.')
            continue;
        head = xstrndup(spelling, length);
        if (!spelled_alike(head, pmu->name))
            continue;
        *ret_pmu = pmu;
        found = pmu_find_event(pmu, spelling + length + 1);
        if (found)
            return found;
    }
    return NULL;
}

static const struct config_term *find_given(const struct config_line *line, const char *name)
{
    const struct config_term *last = NULL;

    ARRAY_FOREACH (given, line->terms, line->n_terms)
        if (strcasecmp(given->name, name) == 0)
            last = given;
    return last;
}

static bool is_open(const struct term *term)
{
    return term->value && strcmp(term->value, "?") == 0;
}

static bool has_virtual_domain(const struct terms *terms, const struct config_line *line)
{
    const struct config_term *given = find_given(line, "domain");
    uint64_t domain = 0;

    ARRAY_FOREACH (term, terms->items, terms->count) {
        if (strcmp(term->name, "domain") != 0 || !term->value)
            continue;
        if (is_open(term) && given)
            domain = given->value;
        else
            parse_u64(term->value, &domain);
    }
    return domain > LAST_PHYSICAL_DOMAIN;
}

/* Each value that is taken becomes part of the spelling, in the order of the kernel's file. */
static int fill_terms(struct terms *terms, const struct config_line *line, bool *used,
                      struct encoding *encoding, char **why)
{
    bool lpar_applies = has_virtual_domain(terms, line);
    AUTO_FREE char *missing = NULL;

    ARRAY_FOREACH (term, terms->items, terms->count) {
        const struct config_term *given = find_given(line, term->name);
        bool is_lpar = strcmp(term->name, "lpar") == 0;

        if (given && (is_lpar ? lpar_applies && given->value != 0 : is_open(term))) {
            term->value = strings_take(&terms->texts, xasprintf("%" PRIu64, given->value));
            text_append(&encoding->spelling, "_", "%s_%s", term->name, term->value);
            used[given - line->terms] = true;
        } else if (is_lpar && is_open(term)) {
            term->value = "0";
        } else if (is_open(term)) {
            text_append(&missing, " ", "%s:N", term->name);
        }
    }
    if (missing)
        return fail(why, -EINVAL, "the kernel leaves a term open; add %s to the line", missing);
    return 0;
}

static int read_terms(struct resolver *resolver, const struct pmu *pmu,
                      const struct pmu_event *named, struct terms *terms, char **why)
{
    AUTO_FREE char *config = NULL;
    const char *text;
    int r;

    if (named->software) {
        config = xasprintf("config=%td", named->software - software_events);
        return terms_parse(config, terms, why);
    }
    if (named->terms)
        return terms_parse(named->terms, terms, why);
    r = pmu_read(resolver, pmu, "events", named->name, &text);
    if (r < 0)
        return fail(why, r, "cannot read " PMU_DIR "/%s/events/%s: %s", pmu->name, named->name,
                    strerror(-r));
    return terms_parse(text, terms, why);
}

/* The text of a file such as EVENT.scale, or NULL. */
static const char *read_beside(struct resolver *resolver, const struct pmu *pmu,
                               const struct pmu_event *named, const char *suffix)
{
    AUTO_FREE char *file = xasprintf("%s.%s", named->name, suffix);
    const char *text;

    return pmu_read(resolver, pmu, "events", file, &text) == 0 ? text : NULL;
}

static double read_scale(struct resolver *resolver, const struct pmu *pmu,
                         const struct pmu_event *named)
{
    const char *text = named->has_scale ? read_beside(resolver, pmu, named, "scale") : NULL;
    double scale = 0;

    if (text)
        parse_double(text, &scale);
    return scale;
}

static char *format_terms(const struct terms *terms)
{
    char *list = NULL;

    ARRAY_FOREACH (term, terms->items, terms->count)
        text_append(&list, ",", "%s%s%s", term->name, term->value ? "=" : "",
                    term->value ? term->value : "");
    return list;
}

static void describe(struct resolver *resolver, const struct table_entry *vendor,
                     struct encoding *encoding, const struct terms *terms)
{
    const struct pmu_event *named = encoding->named;
    const struct pmu *pmu = encoding->pmu;
    AUTO_FREE char *list = format_terms(terms);
    const char *unit;

    if (vendor) {
        vendor_describe(vendor, list, encoding);
        return;
    }
    if (!named) {
        encoding->description = xasprintf("The event %s of PMU %s", list, pmu->name);
        return;
    }
    unit = named->has_unit ? read_beside(resolver, pmu, named, "unit") : NULL;
    encoding->scale_unit = text_copy(unit);
    encoding->scale = read_scale(resolver, pmu, named);
    encoding->description =
        xasprintf("The %sevent %s of PMU %s (%s)", named->terms ? "" : "kernel's ", named->name,
                  pmu->name, list);
}

enum resolution sysfs_encode(const struct lookup *lookup, const struct table_entry *vendor,
                             const struct terms *overrides, struct encoding *encoding, char **why)
{
    const struct config_line *line = lookup->line;
    AUTO_FREE bool *used = xcalloc(line->n_terms, sizeof(*used));
    AUTO(terms_clear) struct terms terms = {0};
    const struct pmu *pmu = encoding->pmu;
    int r;

    encoding->follows_pmu = true;
    encoding->is_gauge = encoding->named && encoding->named->snapshot;
    if (pmu->fault)
        return ANSWER(why, RESOLVE_UNAVAILABLE, "%s", pmu->fault);
    if (encoding->named && read_terms(lookup->resolver, pmu, encoding->named, &terms, why) < 0)
        return RESOLVE_UNAVAILABLE;
    if (vendor && terms_parse(vendor->definition, &terms, why) < 0)
        return RESOLVE_UNAVAILABLE;

    /* The user's value replaces the kernel's. perf would OR the two, which gives a third event. */
    ARRAY_FOREACH (given, overrides->items, overrides->count) {
        struct term *term = terms_find(&terms, given->name);

        if (!term)
            term = ARRAY_APPEND(terms.items, terms.count);
        *term = *given;
    }
    if (fill_terms(&terms, line, used, encoding, why) < 0)
        return RESOLVE_INVALID;

    /* Only a value of the user's own can make the line wrong; the rest is down to the host. */
    r = terms_encode(lookup->resolver, pmu, &terms, &encoding->attr, why);
    if (r < 0)
        return r == -EINVAL && line->n_terms + overrides->count > 0 ? RESOLVE_INVALID
                                                                    : RESOLVE_UNAVAILABLE;

    ARRAY_FOREACH (given, line->terms, line->n_terms)
        if (lookup->notes && !used[given - line->terms] && given->value != 0)
            diag_add(lookup->notes, DIAG_NOTE, line->origin,
                     "%s:%" PRIu64 " is ignored: the event does not leave that term open",
                     given->name, given->value);
    describe(lookup->resolver, vendor, encoding, &terms);
    return RESOLVE_FOUND;
}

enum resolution sysfs_resolve_dotted(const struct lookup *lookup, struct encoding *ret, char **why)
{
    ret->named = sysfs_find(&lookup->resolver->host->pmus, lookup->spelling, &ret->pmu);
    if (!ret->named && !(ret->pmu && ret->pmu->fault))
        return RESOLVE_NOT_MINE;
    if (ret->named) {
        free(ret->spelling);
        ret->spelling = xasprintf("%s.%s", ret->pmu->name, ret->named->name);
    }
    return sysfs_encode(lookup, NULL, &(struct terms){0}, ret, why);
}

enum resolution sysfs_resolve_bare(const struct lookup *lookup, struct encoding *ret, char **why)
{
    const struct pmus *pmus = &lookup->resolver->host->pmus;
    const char *name = lookup->spelling;
    AUTO_FREE char *head = xstrndup(name, strcspn(name, "."));

    if (pattern_is_dotted_glob(name))
        return no_such_pmu(lookup->resolver->host, head, why);
    if (lookup->leader_pmu && (ret->named = pmu_find_event(lookup->leader_pmu, name))) {
        ret->pmu = lookup->leader_pmu;
        return sysfs_encode(lookup, NULL, &(struct terms){0}, ret, why);
    }
    ARRAY_FOREACH (pmu, pmus->items, pmus->count) {
        const struct pmu_event *found = pmu_find_event(pmu, name);

        /* libpfm4 has most software events, and a near miss of one is a typing slip. */
        if (!found || (found->software && strcmp(found->name, name) != 0))
            continue;
        if (ret->pmu)
            return ANSWER(why, RESOLVE_UNAVAILABLE,
                          "several PMUs have this event; write %s.%s for one, or a glob such as "
                          "*.%s for all",
                          ret->pmu->name, name, name);
        ret->pmu = pmu;
        ret->named = found;
    }
    return ret->pmu ? sysfs_encode(lookup, NULL, &(struct terms){0}, ret, why) : RESOLVE_NOT_MINE;
}

/* A flag may really be one of the PMU's events, or a raw code. What is left is for the formats. */
static int sort_terms(struct terms *terms, struct encoding *encoding, char **why)
{
    struct terms left = {terms->items};

    ARRAY_FOREACH (term, terms->items, terms->count) {
        const struct pmu_event *named =
            term->value ? NULL : pmu_find_event(encoding->pmu, term->name);

        if (named && encoding->named)
            return fail(why, -EINVAL, "'%s' is a second event; each needs slashes of its own",
                        term->name);
        if (named) {
            encoding->named = named;
            continue;
        }
        if (!term->value && term->name[0] == 'r' &&
            text_made_of(term->name + 1, DIGITS "abcdefABCDEF"))
            *term = (struct term){"config",
                                  strings_take(&terms->texts, xasprintf("0x%s", term->name + 1))};
        if (terms_find(&left, term->name))
            return fail(why, -EINVAL, "the term '%s' is given twice", term->name);
        left.items[left.count++] = *term;
    }
    terms->count = left.count;
    return 0;
}

/* As in cpu_atom/cycles/. Opened on that PMU's CPUs alone, it needs no word of the PMU. */
static bool resolve_generic(const struct host *host, const struct terms *terms,
                            struct encoding *encoding)
{
    AUTO(encoding_clear) struct encoding generic = {0};
    const struct perf_event_attr *attr = &generic.attr.fields;

    if (encoding->named || terms->count != 1 || terms->items[0].value ||
        !host_is_core_type(host, encoding->pmu->type))
        return false;
    generic.spelling = xasprintf("perf::%s", terms->items[0].name);
    if (libpfm_resolve(&(struct lookup){.spelling = generic.spelling}, &generic, NULL) !=
            RESOLVE_FOUND ||
        (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE))
        return false;
    encoding->attr.fields.type = attr->type;
    encoding->attr.fields.config = attr->config;
    encoding->description = take_pointer(&generic.description);
    encoding->follows_pmu = true;
    return true;
}

/* Takes the tables' event out of the terms, if a flag that the PMU has no format for is one. */
static const struct table_entry *
take_vendor_event(struct resolver *resolver, const struct encoding *encoding, struct terms *terms)
{
    if (encoding->named)
        return NULL;
    ARRAY_FOREACH (term, terms->items, terms->count) {
        const struct table_entry *entry = NULL;
        const char *format;

        if (!term->value && pmu_read(resolver, encoding->pmu, "format", term->name, &format) < 0)
            entry = vendor_find(resolver, encoding->pmu, term->name);
        if (!entry)
            continue;
        *term = terms->items[--terms->count];
        return entry;
    }
    return NULL;
}

/* config/spelling.c has checked the slashes and the modifiers. */
enum resolution sysfs_resolve_slashed(const struct lookup *lookup, struct encoding *ret, char **why)
{
    const struct host *host = lookup->resolver->host;
    AUTO(terms_clear) struct terms terms = {0};
    AUTO_FREE char *pmu = xstrdup(lookup->spelling);
    enum resolution answer = RESOLVE_FOUND;
    char *letters = pmu;

    ret->pmu = pmus_find_name(&host->pmus, strsep(&letters, "/"));
    if (terms_parse(strsep(&letters, "/"), &terms, why) < 0)
        return RESOLVE_INVALID;
    if (!ret->pmu)
        return no_such_pmu(host, pmu, why);
    if (sort_terms(&terms, ret, why) < 0)
        return RESOLVE_INVALID;
    if (!resolve_generic(host, &terms, ret))
        answer = sysfs_encode(lookup, take_vendor_event(lookup->resolver, ret, &terms), &terms, ret,
                              why);

    /* perf leaves guests out everywhere, and opens again without that where a PMU refuses. */
    ret->attr.fields.exclude_guest =
        ret->pmu->type < PERF_TYPE_MAX || host_is_core_type(host, ret->pmu->type);
    modifiers_apply(letters + (letters[0] == ':'), &ret->attr.fields);
    return answer;
}

double resolve_scale(struct resolver *resolver, const struct encoding *encoding)
{
    const struct pmu *pmu = encoding->pmu;

    if (encoding->named || encoding->scale > 0 || !pmu)
        return encoding->scale;
    ARRAY_FOREACH (named, pmu->events, pmu->n_events) {
        AUTO(terms_clear) struct terms terms = {0};
        union perf_attr other = {.words = {0}};

        if (named->has_scale && read_terms(resolver, pmu, named, &terms, NULL) == 0 &&
            terms_encode(resolver, pmu, &terms, &other, NULL) == 0 &&
            other.fields.config == encoding->attr.fields.config &&
            other.fields.config1 == encoding->attr.fields.config1)
            return read_scale(resolver, pmu, named);
    }
    return 0;
}

static void list_event(struct listing *listing, const struct pmu *pmu,
                       const struct pmu_event *named)
{
    struct resolver *resolver = &listing->resolver;
    AUTO(terms_clear) struct terms terms = {0};
    AUTO_FREE char *spelling = xasprintf("%s.%s", pmu->name, named->name);
    AUTO_FREE char *text = NULL;
    struct encoding encoding = {.pmu = pmu};
    const char *unit;
    double scale;

    if (!listing_wants(listing, spelling, named->software ? named->software->description : "") ||
        read_terms(resolver, pmu, named, &terms, NULL) < 0)
        return;
    text = named->software ? xstrdup(named->software->description) : format_terms(&terms);
    unit = named->has_unit ? read_beside(resolver, pmu, named, "unit") : NULL;
    scale = read_scale(resolver, pmu, named);
    if (unit)
        text_append(&text, "; ", "in units of %g %s", scale > 0 ? scale : 1, unit);
    if (named->snapshot)
        text_append(&text, "; ", "a gauge");
    ARRAY_FOREACH (term, terms.items, terms.count) {
        if (!is_open(term))
            continue;
        text_append(&spelling, " ", "%s:0", term->name);
        text_append(&text, "; ", "choose your %s", term->name);
    }
    if (text_after(named->name, "topdown") &&
        terms_encode(resolver, pmu, &terms, &encoding.attr, NULL) == 0 &&
        encoding_needs_slots(&encoding))
        text_append(&text, "; ", "write it in a group, as in {%s.slots,%s}", pmu->name, spelling);
    listing_add(listing, named->software ? "software" : "sysfs", spelling, text);
}

void sysfs_list(struct listing *listing)
{
    const struct pmus *pmus = &listing->resolver.host->pmus;

    ARRAY_FOREACH (pmu, pmus->items, pmus->count)
        ARRAY_FOREACH (named, pmu->events, pmu->n_events)
            list_event(listing, pmu, named);
}
