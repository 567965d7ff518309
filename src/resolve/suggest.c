// SPDX-License-Identifier: GPL-2.0-or-later
/* What to tell someone whose event or PMU this host has never heard of. */
#include "resolve/source.h"

#include <errno.h>
#include <string.h>

#include "base/spell.h"

/* Keeps a long file of unknown events from delaying the start by seconds. */
enum {
    MAX_COMPARISONS = 1000000
};

const char *resolve_nearest(struct resolver *resolver, const char *spelling)
{
    const struct pmus *pmus = &resolver->host->pmus;

    if (resolver->spellings.count == 0) {
        struct vendor_table vendors = tables_find(resolver_tables(resolver), TABLE_EVENT, NULL);

        ARRAY_FOREACH (entry, vendors.items, vendors.count)
            strings_take(&resolver->spellings, xstrdup(entry->name));
        ARRAY_FOREACH (pmu, pmus->items, pmus->count)
            ARRAY_FOREACH (event, pmu->events, pmu->n_events)
                strings_take(&resolver->spellings, xasprintf("%s.%s", pmu->name, event->name));
        libpfm_add_spellings(&resolver->spellings);
    }
    resolver->n_compared += resolver->spellings.count;
    return resolver->n_compared < MAX_COMPARISONS ? spell_mistyped(spelling, &resolver->spellings)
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

static char *suggest_for_amd(const struct host *host, const char *pmu)
{
    const struct pmu *channel = pmus_find_name(&host->pmus, "amd_dram_0");

    if (!text_after(pmu, "amd_umc") && !text_after(pmu, "amd_dram") && !text_after(pmu, "amd_df") &&
        !text_after(pmu, "amd_l3"))
        return NULL;
    if (!pmus_have(&host->pmus, "amd_df"))
        return xstrdup("the kernel has none of AMD's uncore PMUs; run 'modprobe amd-uncore'");
    if (channel && text_after(pmu, "amd_umc"))
        return xasprintf("this CPU or kernel has no amd_umc; for memory traffic, write %s",
                         pmu_find_event(channel, "data") ? "amd_dram_*.data"
                                                         : "amd_dram_*.read and amd_dram_*.write");
    if (pmus_have(&host->pmus, "amd_umc") && text_after(pmu, "amd_dram"))
        return xstrdup("this host's memory controllers have PMUs of their own; write "
                       "amd_umc/event=0x0a,rdwrmask=1/ for reads, and rdwrmask=2 for writes");
    if (!channel && !pmus_have(&host->pmus, "amd_umc") && !text_after(pmu, "amd_l3"))
        return xstrdup("memory traffic needs an EPYC of Zen 2 or 3, one of Zen 4 or 5 with Linux "
                       "6.1, or any Zen from 4 with Linux 6.7");
    return NULL;
}

/* For the PMUs of energy and memory traffic, why this host lacks one; or NULL. */
static char *suggest_driver(const struct host *host, const char *spelling)
{
    AUTO_FREE char *pmu = xstrndup(spelling, strcspn(spelling, "./"));
    AUTO_FREE char *text = NULL;

    if (host->cpu.vendor == VENDOR_OTHER)
        return NULL;
    if (strcmp(pmu, "power") == 0)
        text = xasprintf("this host has no PMU 'power'; run 'modprobe %s, or write "
                         "'RAPL:PACKAGE_ENERGY package'",
                         rapl_is_tpmi(&host->cpu) ? "intel_rapl_tpmi' on Linux 6.10 or later"
                                                  : "rapl'");
    else if (host->cpu.vendor == VENDOR_AMD)
        text = suggest_for_amd(host, pmu);
    else if (text_after(pmu, "uncore_imc") && !pmus_have(&host->pmus, "uncore_imc"))
        text = xstrdup("the kernel has no PMU for the memory controllers; run 'modprobe "
                       "intel-uncore', on a kernel that knows this CPU");
    if (text && host->cpu.is_virtual)
        text_append(&text, "; ", "a virtual machine seldom has one");
    return take_pointer(&text);
}

char *suggest_event(const struct lookup *lookup)
{
    const struct host *host = lookup->resolver->host;
    const char *spelling = lookup->spelling;
    const struct pmu *pmu, *unnamed;
    const char *nearest;
    char *advice;

    sysfs_find(&host->pmus, spelling, &pmu);
    if (!host->has_core_pmu && !pmu && text_after(spelling, "cpu."))
        return xstrdup(NO_HARDWARE_PMU);

    if (!pmu && (advice = suggest_driver(host, spelling)))
        return advice;

    /* The nearest spelling would count half of the traffic. */
    if (pmu && pmu_find_event(pmu, "cas_count_read_sch1") && strstr(spelling, ".cas_count"))
        return xstrdup(
            "each channel of this CPU has two halves; write uncore_imc_*.cas_count_read_sch0, "
            "and likewise _read_sch1, _write_sch0 and _write_sch1");
    unnamed = pmu && pmu->n_events == 0 ? pmu : find_unnamed_pmu(&host->pmus, spelling);
    if (unnamed && !resolver_tables(lookup->resolver))
        return xasprintf("the kernel names no events for PMU %s; write %s/event=...,umask=.../",
                         unnamed->name, unnamed->name);
    nearest = lookup->notes ? resolve_nearest(lookup->resolver, spelling) : NULL;
    if (nearest)
        return xasprintf("this host has no such event; the nearest spelling is %s", nearest);
    if (pmu)
        return xasprintf("this host's %s PMU lacks %s; see 'pcp perfevent list %s.'", pmu->name,
                         spelling + strlen(pmu->name) + 1, pmu->name);
    if (strchr(spelling, '.') && !resolver_tables(lookup->resolver))
        return xasprintf(
            "this host has no PMU '%.*s', and no such event; load the PMU's driver, or "
            "see 'pcp perfevent list'",
            (int) strcspn(spelling, "."), spelling);
    return xstrdup("this host has no such event; see 'pcp perfevent list'");
}

/* That there are no tables is news only for a name that looks like a vendor's. */
void suggest_tables(const struct lookup *lookup, char **why)
{
    const struct resolver *resolver = lookup->resolver;
    const struct pmu *pmu;

    if (resolver->ignores_tables || !resolver->tables_fault)
        return;
    sysfs_find(&resolver->host->pmus, lookup->spelling, &pmu);
    if (resolver->tables_error != -ENOENT)
        text_append(why, "; ", "%s", resolver->tables_fault);
    else if (strchr(lookup->spelling, '_') && !strpbrk(lookup->spelling, "*=") &&
             !strstr(lookup->spelling, "::") && resolver->host->has_core_pmu && !pmu)
        text_append(why, "; ",
                    "for a name from 'perf list', run 'pcp perfevent tables' and reload");
}

enum resolution no_such_pmu(const struct host *host, const char *pattern, char **why)
{
    AUTO_FREE char *advice = suggest_driver(host, pattern);
    AUTO_FREE char *list = NULL;
    const char *previous = "";

    if (advice)
        return ANSWER(why, RESOLVE_UNAVAILABLE, "%s", advice);
    if (!host->has_core_pmu && text_after(pattern, "cpu"))
        return ANSWER(why, RESOLVE_UNAVAILABLE, NO_HARDWARE_PMU);

    /* A server has hundreds, in a few numbered series. */
    ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count) {
        size_t stem = strcspn(pmu->name, DIGITS);

        if (stem != strcspn(previous, DIGITS) || strncmp(pmu->name, previous, stem) != 0)
            text_append(&list, ", ", "%s", pmu->name);
        previous = pmu->name;
    }
    return ANSWER(why, RESOLVE_UNAVAILABLE,
                  "no PMU on this host matches '%s'; among those it has are %s", pattern, list);
}
