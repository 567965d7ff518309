// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/event.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/spell.h"
#include "host/pfm.h"
#include "plan/energy.h"
#include "plan/sysfs_event.h"

/* Keeps a long file of unknown events from delaying the start by seconds. */
enum {
    MOST_COMPARISONS = 1000000
};

/* The exclusions are those that libpfm4 gives the same event written as rNNNN. */
static int resolve_raw(const struct config_line *line, struct event *event)
{
    event->attr.fields.type = PERF_TYPE_RAW;
    event->attr.fields.config = line->rawcode;
    event->attr.fields.exclude_hv = 1;
    event->attr.fields.exclude_guest = 1;
    event->description = xasprintf("Raw core event %#llx", (unsigned long long) line->rawcode);
    return 0;
}

static void gather_spellings(struct resolver *resolver)
{
    const struct pmus *pmus = &resolver->host->pmus;

    ARRAY_FOREACH (pmu, pmus->items, pmus->count)
        ARRAY_FOREACH (event, pmu->events, pmu->n_events)
            strings_take(&resolver->spellings, xasprintf("%s.%s", pmu->name, event->name));
    libpfm_list_events(&resolver->spellings);
}

static int no_such_event(struct resolver *resolver, const char *spelling, const struct pmu *pmu,
                         char **why)
{
    const char *nearest = NULL;

    if (!resolver->host->has_core_pmu && !pmu && text_after(spelling, "cpu."))
        return fail(why, -ENOENT, NO_HARDWARE_PMU);
    if (resolver->spellings.count == 0)
        gather_spellings(resolver);
    resolver->n_compared += resolver->spellings.count;
    if (resolver->n_compared < MOST_COMPARISONS)
        nearest = spell_nearest(spelling, &resolver->spellings);
    if (nearest)
        return fail(why, -ENOENT, "this host has no such event; the nearest spelling is %s",
                    nearest);
    if (pmu)
        return fail(why, -ENOENT,
                    "this host's %s PMU lacks %s; the events that it has are in " PMU_DIR
                    "/%s/events",
                    pmu->name, spelling + strlen(pmu->name) + 1, pmu->name);
    return fail(why, -ENOENT,
                "this host has no such event, in libpfm4 or under " PMU_DIR "; check the "
                "spelling, or remove the line");
}

static void note_unused_terms(struct resolver *resolver, const struct config_line *line)
{
    if (resolver->diags && line->n_terms > 0)
        diag_add(resolver->diags, DIAG_NOTE, line->number,
                 "%s: is ignored: only a sysfs event takes such terms", line->terms[0].name);
}

int event_resolve(struct resolver *resolver, const struct config_line *line, bool sysfs_first,
                  struct event *event, char **why)
{
    const struct host *host = resolver->host;
    const struct pmu_event *listed;
    const struct pmu *pmu;
    int r = -ENOENT;

    *event = (struct event){.spelling = xstrdup(line->event)};
    if (host->fault)
        return fail(why, -EIO, "%s", host->fault);

    listed = sysfs_event_find(&host->pmus, line->event, &pmu);
    if (text_after(line->event, "RAW:"))
        r = resolve_raw(line, event);
    else if (energy_is_spelled(line->event))
        r = energy_resolve(host, line, event, why);
    else if (!listed || !sysfs_first)
        r = libpfm_encode(line->event, &event->attr, &event->description, why);
    if (r == 0) {
        event->pmu = pmus_find_type(&host->pmus, event->attr.fields.type);
        note_unused_terms(resolver, line);
        return 0;
    }

    if (listed)
        return sysfs_event_resolve(pmu, listed, line, resolver->diags, event, why);
    if (r != -ENOENT)
        return r;
    if (pmu && pmu->fault)
        return fail(why, -EIO, "%s", pmu->fault);
    return no_such_event(resolver, line->event, pmu, why);
}

void event_clear(struct event *event)
{
    free(event->spelling);
    free(event->unit);
    free(event->description);
    *event = (struct event){0};
}

void resolver_clear(struct resolver *resolver)
{
    strings_clear(&resolver->spellings);
}
