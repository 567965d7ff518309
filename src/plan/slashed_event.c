// SPDX-License-Identifier: GPL-2.0-or-later
/* perf's PMU/TERMS/MODIFIERS. config/spelling.c has checked the slashes and the modifiers. */
#include "plan/sysfs_event.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "host/pfm.h"
#include "plan/modifiers.h"
#include "plan/pattern.h"

/* A flag may really be one of the PMU's events, or a raw code. What is left is for the formats. */
static int sort_terms(struct terms *written, struct event *event, struct terms *overrides,
                      char **why)
{
    ARRAY_FOREACH (term, written->items, written->count) {
        const struct pmu_event *listed =
            term->value ? NULL : pmu_find_event(event->pmu, term->name);

        if (listed && event->listed)
            return fail(why, -EINVAL, "'%s' is a second event; each needs slashes of its own",
                        term->name);
        if (listed) {
            event->listed = listed;
            continue;
        }
        if (!term->value && term->name[0] == 'r' &&
            text_made_of(term->name + 1, DIGITS "abcdefABCDEF")) {
            term->value = xasprintf("0x%s", term->name + 1);
            free(term->name);
            term->name = xstrdup("config");
        }
        if (terms_find(overrides, term->name))
            return fail(why, -EINVAL, "the term '%s' is given twice", term->name);
        *ARRAY_APPEND(overrides->items, overrides->count) = *term;
        *term = (struct term){0};
    }
    return 0;
}

/* As in cpu_atom/cycles/. Opened on that PMU's CPUs alone, it needs no word of the PMU. */
static bool resolve_generic(const struct host *host, const struct terms *terms, struct event *event)
{
    AUTO_FREE char *description = NULL;
    AUTO_FREE char *spelling = NULL;
    AUTO_FREE char *why = NULL;
    union perf_attr attr;

    if (event->listed || terms->count != 1 || terms->items[0].value ||
        !host_is_core_type(host, event->pmu->type))
        return false;
    spelling = xasprintf("perf::%s", terms->items[0].name);
    if (libpfm_encode(spelling, &attr, &description, &why) < 0 ||
        (attr.fields.type != PERF_TYPE_HARDWARE && attr.fields.type != PERF_TYPE_HW_CACHE))
        return false;
    event->attr.fields.type = attr.fields.type;
    event->attr.fields.config = attr.fields.config;
    event->description = take_pointer(&description);
    return true;
}

int slashed_event_resolve(struct resolver *resolver, const struct config_line *line,
                          struct event *event, char **why)
{
    const struct host *host = resolver->host;
    AUTO(terms_clear) struct terms written = {0};
    AUTO(terms_clear) struct terms overrides = {0};
    AUTO_FREE char *copy = xstrdup(line->event);
    char *letters = copy;
    const char *pmu_name = strsep(&letters, "/");
    const char *text = strsep(&letters, "/");
    int r = 0;

    event->pmu = pmus_find_name(&host->pmus, pmu_name);
    event->follows_pmu = true;
    if (terms_parse(text, &written, why) < 0)
        return -EINVAL;
    if (!event->pmu)
        return pattern_explain_miss(host, pmu_name, why);
    if (sort_terms(&written, event, &overrides, why) < 0)
        return -EINVAL;
    if (!resolve_generic(host, &overrides, event))
        r = sysfs_event_encode(resolver, line, &overrides, event, why);

    /* perf leaves guests out everywhere, and opens again without that where a PMU refuses. */
    event->attr.fields.exclude_guest =
        event->pmu->type < PERF_TYPE_MAX || host_is_core_type(host, event->pmu->type);
    modifiers_apply(letters + (letters[0] == ':'), &event->attr.fields);
    return r;
}
