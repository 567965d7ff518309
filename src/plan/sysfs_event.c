// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/sysfs_event.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/spell.h"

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

int sysfs_event_resolve(const struct pmu *pmu, const struct pmu_event *listed,
                        const struct config_line *line, struct diags *diags, struct event *event,
                        char **why)
{
    AUTO_FREE bool *used = xcalloc(line->n_terms, sizeof(*used));
    AUTO(terms_clear) struct terms terms = {0};
    AUTO_FREE char *text = NULL;
    int r;

    free(event->spelling);
    *event = (struct event){
        .spelling = xasprintf("%s.%s", pmu->name, listed->name),
        .pmu = pmu,
        .listed = listed,
        .follows_pmu = true,
        .is_gauge = listed->snapshot,
    };
    if (pmu->fault)
        return fail(why, -EIO, "%s", pmu->fault);
    if (pmu_read_terms(pmu, listed, &text, why) < 0 || terms_parse(text, &terms, why) < 0)
        return -EIO;
    r = fill_terms(&terms, line, used, event, why);
    if (r < 0)
        return r;

    /* Only a value of the user's own can make the line wrong; the rest is the kernel's doing. */
    r = pmu_encode(pmu, &terms, &event->attr, why);
    if (r < 0)
        return r == -ERANGE && line->n_terms > 0 ? -EINVAL : -EIO;

    ARRAY_FOREACH (given, line->terms, line->n_terms)
        if (diags && !used[given - line->terms] && given->value != 0)
            diag_add(diags, DIAG_NOTE, line->number,
                     "%s:%" PRIu64 " is ignored: the kernel defines the event as %s", given->name,
                     given->value, text);
    pmu_read_scale(pmu, listed, &event->scale);
    pmu_read_unit(pmu, listed, &event->unit);
    event->description =
        xasprintf("The kernel's event %s of PMU %s (%s)", listed->name, pmu->name, text);
    return 0;
}
