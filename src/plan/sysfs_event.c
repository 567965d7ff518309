// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/sysfs_event.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/spell.h"
#include "plan/pattern.h"

/* On POWER, domains 1 and 2 are a chip and a core; the rest belong to a partition. */
enum {
    LAST_PHYSICAL_DOMAIN = 2
};

/* Either name may hold dots, so every PMU is tried. */
const struct pmu_event *sysfs_event_find(const struct pmus *pmus, const char *spelling,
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

static void set_value(struct term *term, uint64_t value)
{
    free(term->value);
    term->value = xasprintf("%" PRIu64, value);
}

/* Each value that is taken becomes part of the spelling, in the order of the kernel's file. */
static int fill_terms(struct terms *terms, const struct config_line *line, bool *used,
                      struct event *event, char **why)
{
    bool lpar_applies = has_virtual_domain(terms, line);
    AUTO_FREE char *missing = NULL;

    ARRAY_FOREACH (term, terms->items, terms->count) {
        const struct config_term *given = find_given(line, term->name);
        bool is_lpar = strcmp(term->name, "lpar") == 0;

        if (given && (is_lpar ? lpar_applies && given->value != 0 : is_open(term))) {
            set_value(term, given->value);
            text_append(&event->spelling, "_", "%s_%s", term->name, term->value);
            used[given - line->terms] = true;
        } else if (is_lpar && is_open(term)) {
            set_value(term, 0);
        } else if (is_open(term)) {
            text_append(&missing, " ", "%s:N", term->name);
        }
    }
    if (missing)
        return fail(why, -EINVAL, "the kernel leaves a term open; add %s to the line", missing);
    return 0;
}

/* perf ORs the user's value into the kernel's, which gives neither. */
static void override(struct terms *terms, const struct term *given)
{
    struct term *term = terms_find(terms, given->name);

    if (!term) {
        term = ARRAY_APPEND(terms->items, terms->count);
        term->name = xstrdup(given->name);
    }
    free(term->value);
    term->value = given->value ? xstrdup(given->value) : NULL;
}

static void describe(struct event *event, const struct terms *terms)
{
    AUTO_FREE char *list = NULL;

    ARRAY_FOREACH (term, terms->items, terms->count)
        text_append(&list, ",", "%s%s%s", term->name, term->value ? "=" : "",
                    term->value ? term->value : "");
    if (!event->listed) {
        event->description = xasprintf("The event %s of PMU %s", list, event->pmu->name);
        return;
    }
    pmu_read_scale(event->pmu, event->listed, &event->scale);
    pmu_read_unit(event->pmu, event->listed, &event->unit);
    event->description = xasprintf("The kernel's event %s of PMU %s (%s)", event->listed->name,
                                   event->pmu->name, list);
}

int sysfs_event_encode(struct resolver *resolver, const struct config_line *line,
                       const struct terms *overrides, struct event *event, char **why)
{
    AUTO_FREE bool *used = xcalloc(line->n_terms, sizeof(*used));
    AUTO(terms_clear) struct terms terms = {0};
    AUTO_FREE char *text = NULL;
    const struct pmu *pmu = event->pmu;
    int r;

    event->is_gauge = event->listed && event->listed->snapshot;
    if (pmu->fault)
        return fail(why, -EIO, "%s", pmu->fault);
    if (event->listed &&
        (pmu_read_terms(pmu, event->listed, &text, why) < 0 || terms_parse(text, &terms, why) < 0))
        return -EIO;
    ARRAY_FOREACH (given, overrides->items, overrides->count)
        override(&terms, given);
    r = fill_terms(&terms, line, used, event, why);
    if (r < 0)
        return r;

    /* Only a value of the user's own can make the line wrong; the rest is down to the host. */
    r = pmu_encode(pmu, &terms, &event->attr, why);
    if (r < 0)
        return (r == -ERANGE || r == -EINVAL) && line->n_terms + overrides->count > 0 ? -EINVAL
                                                                                      : -EIO;

    ARRAY_FOREACH (given, line->terms, line->n_terms)
        if (resolver->diags && !used[given - line->terms] && given->value != 0)
            diag_add(resolver->diags, DIAG_NOTE, line->number,
                     "%s:%" PRIu64 " is ignored: the event does not leave that term open",
                     given->name, given->value);
    describe(event, &terms);
    return 0;
}

int sysfs_event_resolve(struct resolver *resolver, const struct pmu *pmu,
                        const struct pmu_event *listed, const struct config_line *line,
                        struct event *event, char **why)
{
    free(event->spelling);
    *event = (struct event){
        .spelling = xasprintf("%s.%s", pmu->name, listed->name),
        .pmu = pmu,
        .listed = listed,
        .follows_pmu = true,
    };
    return sysfs_event_encode(resolver, line, &(struct terms){0}, event, why);
}

int bare_event_resolve(struct resolver *resolver, const struct config_line *line,
                       struct event *event, char **why)
{
    const struct pmus *pmus = &resolver->host->pmus;
    const struct pmu *home = resolver->leader_pmu;

    if (pattern_is_dotted_glob(line->event)) {
        AUTO_FREE char *pattern = xstrndup(line->event, strcspn(line->event, "."));

        return pattern_explain_miss(resolver->host, pattern, why);
    }

    if (!home || !pmu_find_event(home, line->event)) {
        home = NULL;
        ARRAY_FOREACH (pmu, pmus->items, pmus->count) {
            const struct pmu_event *found = pmu_find_event(pmu, line->event);

            /* libpfm4 has most software events, and a near miss of one is a typing slip. */
            if (!found || (found->builtin && strcmp(found->name, line->event) != 0))
                continue;
            if (home)
                return fail(why, -ENODEV,
                            "several PMUs have this event; write %s.%s for one, or a glob such as "
                            "*.%s for all",
                            home->name, line->event, line->event);
            home = pmu;
        }
    }
    if (!home)
        return -ENOENT;
    event->pmu = home;
    event->listed = pmu_find_event(home, line->event);
    event->follows_pmu = true;
    return sysfs_event_encode(resolver, line, &(struct terms){0}, event, why);
}
