// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/suggest.h"

#include <errno.h>
#include <string.h>

#include "base/spell.h"
#include "host/pfm.h"
#include "plan/sysfs_event.h"

/* Keeps a long file of unknown events from delaying the start by seconds. */
enum {
    MOST_COMPARISONS = 1000000
};

static void gather(const char *spelling, const char *description, void *spellings)
{
    (void) description;
    strings_take(spellings, xstrdup(spelling));
}

static const char *find_nearest(struct resolver *resolver, const char *spelling)
{
    const struct pmus *pmus = &resolver->host->pmus;

    if (!resolver->diags)
        return NULL;
    if (resolver->spellings.count == 0) {
        ARRAY_FOREACH (pmu, pmus->items, pmus->count)
            ARRAY_FOREACH (event, pmu->events, pmu->n_events)
                strings_take(&resolver->spellings, xasprintf("%s.%s", pmu->name, event->name));
        libpfm_visit_events(gather, &resolver->spellings);
    }
    resolver->n_compared += resolver->spellings.count;
    return resolver->n_compared < MOST_COMPARISONS ? spell_nearest(spelling, &resolver->spellings)
                                                   : NULL;
}

/* A PMU that names no events and shares the spelling's first word, as amd_l3 does l3_accesses's. */
static const struct pmu *find_unnamed_pmu(const struct pmus *pmus, const char *spelling)
{
    AUTO_FREE char *word = xasprintf("_%.*s", (int) strcspn(spelling, "_."), spelling);

    ARRAY_FOREACH (pmu, pmus->items, pmus->count)
        if (pmu->reach == PMU_UNCORE && pmu->n_events == 0 && strcasestr(pmu->name, word))
            return pmu;
    return NULL;
}

int suggest_event(struct resolver *resolver, const char *spelling, char **why)
{
    const struct host *host = resolver->host;
    const struct pmu *pmu, *unnamed;
    const char *nearest;

    sysfs_event_find(&host->pmus, spelling, &pmu);
    if (!host->has_core_pmu && !pmu && text_after(spelling, "cpu."))
        return fail(why, -ENOENT, NO_HARDWARE_PMU);

    unnamed = pmu && pmu->n_events == 0 ? pmu : find_unnamed_pmu(&host->pmus, spelling);
    if (unnamed)
        return fail(why, -ENOENT,
                    "the kernel names no events for PMU %s, and perf's own tables are not used; "
                    "write %s/event=...,umask=.../ as 'perf list --details' shows it",
                    unnamed->name, unnamed->name);
    nearest = find_nearest(resolver, spelling);
    if (nearest)
        return fail(why, -ENOENT, "this host has no such event; the nearest spelling is %s",
                    nearest);
    if (pmu)
        return fail(why, -ENOENT, "this host's %s PMU lacks %s; see 'pcp perfevent list %s.'",
                    pmu->name, spelling + strlen(pmu->name) + 1, pmu->name);
    if (strchr(spelling, '.'))
        return fail(why, -ENOENT,
                    "this host has no PMU '%.*s', and libpfm4 no such event; load the PMU's driver "
                    "or, for a name from perf's own tables, write the terms that 'perf list "
                    "--details' shows",
                    (int) strcspn(spelling, "."), spelling);
    return fail(why, -ENOENT,
                "this host has no such event, in libpfm4 or under " PMU_DIR "; write one from "
                "perf's own tables as pmu/event=...,umask=.../, which 'perf list --details' shows");
}
