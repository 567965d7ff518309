// SPDX-License-Identifier: GPL-2.0-or-later
/* Advice about lines that are valid, but may not do what their author meant. */
#include "plan/planner.h"

#include <string.h>

#include "base/spell.h"

/* libpfm4 has the PMUs of one architecture only. Those of x86 have no prefix of their own. */
static int architecture_of(const char *pmu)
{
    static const char *const prefixes[][3] = {
        {"perf"}, {"arm", "hisi"}, {"power", "ppc"}, {"cpum_"}};

    for (int i = 0; i < (int) ARRAY_SIZE(prefixes); i++)
        for (const char *const *prefix = prefixes[i]; *prefix; prefix++)
            if (text_after(pmu, *prefix))
                return i;
    return -1;
}

/* Whether a header could match on some host. One name is enough: the rest may be newer. */
static bool could_match(const struct strings *names, const struct strings *known)
{
    ARRAY_FOREACH (name, names->items, names->count) {
        bool is_foreign = true;

        ARRAY_FOREACH (pmu, known->items, known->count) {
            if (strcasecmp(*name, *pmu) == 0)
                return true;
            if (architecture_of(*name) == architecture_of(*pmu))
                is_foreign = false;
        }
        if (is_foreign)
            return true;
    }
    return false;
}

void advise_on_header(const struct config_section *section, const struct strings *known_pmus,
                      struct diags *diags)
{
    const struct strings keywords = {(char **) section_keywords, N_SECTION_KEYWORDS};
    const char *nearest;

    ARRAY_FOREACH (name, section->names.items, section->names.count) {
        const char *meant = spell_nearest(*name, &keywords);

        if (!meant)
            continue;
        diag_add(diags, DIAG_WARNING, section->origin,
                 "'%s' is taken as the name of a PMU, so the section is not used; did you mean "
                 "[%s]?",
                 *name, meant);
        return;
    }
    if (could_match(&section->names, known_pmus))
        return;
    nearest = spell_nearest(section->names.items[0], known_pmus);
    diag_add(diags, DIAG_WARNING, section->origin,
             "this libpfm4 knows no PMU '%s' on any CPU, so the section is never used; %s%s",
             section->names.items[0],
             nearest ? "the nearest name is " : "see 'pcp perfevent list --pmus', or use if=",
             nearest ? nearest : "");
}

/* A list of CPUs says what its author wants. Any other placement was meant to cover the host. */
void advise_on_coverage(const struct plan *plan, const struct plan_event *event,
                        struct diags *diags)
{
    const struct coverage *coverage = &event->coverage;
    AUTO_FREE char *advice = NULL;

    if (event->verdict != PLAN_COUNT || event->encoding.is_gauge ||
        !encoding_is_uncore(&event->encoding))
        return;
    if (!event->encoding.follows_pmu && event->encoding.pmu &&
        strchr(event->encoding.spelling, '.') && !strstr(event->encoding.spelling, "::"))
        diag_add(diags, DIAG_WARNING, event->origin,
                 "%s: libpfm4 counts this on PMU %s alone; for every PMU that the vendor's tables "
                 "give it, write *.%s",
                 event->encoding.spelling, event->encoding.pmu->name, event->encoding.spelling);
    advice = units_advice(plan, event);
    if (plan_has_repeats(event))
        diag_add(diags, DIAG_WARNING, event->origin,
                 "%s: several of its CPUs show the count of one unit, such as a package, so a sum "
                 "over CPUs is too high; %s, or use perfevent.host",
                 event->encoding.spelling, advice);
    if (coverage->missed.n_ranges > 0 && event->was_placed && !event->has_cpu_list &&
        !event->reason)
        diag_add(diags, DIAG_WARNING, event->origin,
                 "%s: the placement leaves out the units of CPU %s, so there is no total; %s",
                 event->encoding.spelling, CPU_LIST(&coverage->missed), advice);
}

static void advise_on_isolation(const struct plan *plan, struct diags *diags)
{
    ARRAY_FOREACH (event, plan->events.items, plan->events.count) {
        AUTO(cpuset_clear)
        struct cpuset disturbed =
            cpuset_common(&(*event)->group->cpus, &plan->host->topology.isolated);

        if (disturbed.n_ranges == 0)
            continue;
        diag_add(diags, DIAG_NOTE, (*event)->origin,
                 "CPU %s is isolated, and each fetch interrupts it; to leave it alone, put "
                 "skip_cpus=isolated under [options]",
                 CPU_LIST(&disturbed));
        return;
    }
}

/* The event that a built-in derived event is counted from, or NULL. */
static const struct plan_event *member_of(const struct plan *plan, const char *name)
{
    const struct plan_derived *derived = plan_find_derived(plan, name);

    if (!derived || !derived->is_builtin || derived->alternatives->flaw)
        return NULL;
    return derived->alternatives->members->event;
}

static void advise_on_ratio(const struct plan *plan, const char *over, const char *under,
                            struct diags *diags)
{
    const struct plan_event *a = member_of(plan, over), *b = member_of(plan, under);

    if (a && b && a->encoding.attr.fields.exclude_guest != b->encoding.attr.fields.exclude_guest)
        diag_add(diags, DIAG_WARNING, b->origin,
                 "only one of %s and %s counts guests, so on a hypervisor their ratio is wrong; "
                 "spell the two in the same way",
                 a->encoding.spelling, b->encoding.spelling);
}

void advise_on_events(const struct plan *plan, struct diags *diags)
{
    const struct host *host = plan->host;
    const struct plan_event *first_core = NULL;

    advise_on_ratio(plan, "instructions", "cycles", diags);
    advise_on_ratio(plan, "cache_misses", "cache_references", diags);
    advise_on_ratio(plan, "branch_misses", "branches", diags);
    ARRAY_FOREACH (event, plan->events.items, plan->events.count)
        if (!first_core && (*event)->verdict == PLAN_COUNT &&
            encoding_is_core(&(*event)->encoding, host))
            first_core = *event;
    advise_on_isolation(plan, diags);
    if (first_core && host->cpu.is_virtual && host->has_core_pmu)
        diag_add(diags, DIAG_NOTE, first_core->origin,
                 "this is a virtual machine, and a virtual PMU may be costly or count wrongly; "
                 "measure a known workload before relying on it");
}
