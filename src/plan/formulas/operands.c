// SPDX-License-Identifier: GPL-2.0-or-later
/* From a word of a formula to the events that it adds up, one for each PMU. */
#include "plan/formulas/formulas.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config/spelling.h"

static void drop_from(struct parts *parts, size_t first)
{
    while (parts->count > first) {
        encoding_clear(&parts->items[--parts->count].encoding);
        free(parts->items[parts->count].name);
    }
}

void parts_clear(struct parts *parts)
{
    drop_from(parts, 0);
    free_pointer(&parts->items);
}

static const char *modifiers_of(const char *spelling)
{
    const char *mark = strrchr(spelling, strchr(spelling, '/') ? '/' : ':');

    return mark && text_made_of(mark + 1, MODIFIERS "R") ? mark + 1 : "";
}

static bool names_guests(const char *spelling)
{
    return strpbrk(modifiers_of(spelling), "GH") != NULL;
}

static struct part *add_part(struct parts *parts, const struct encoding *encoding, const char *name)
{
    struct part *part = ARRAY_APPEND(parts->items, parts->count);

    *part = (struct part){0, encoding_copy(encoding), xstrdup(name)};
    part->encoding.attr.fields.pinned = 0;
    part->names_guests = names_guests(encoding->spelling);
    return part;
}

/* An event on only some CPUs is used as it is. Any other may be counted again, in a group. */
static int add_configured(const struct plan *plan, const struct plan_event *event,
                          struct parts *parts, char **why)
{
    AUTO(cpuset_clear) struct cpuset all = {0};
    struct part *part;

    if (event->verdict != PLAN_COUNT)
        return fail(why, -ENODEV, "%s", event->reason);
    all = place_by_pmu(plan, &event->encoding);
    part = add_part(parts, &event->encoding, event->name);
    if (!cpuset_equal(&all, &event->group->cpus))
        part->event = event;
    return 0;
}

static int find_configured(const struct plan *plan, const char *name, struct parts *parts,
                           char **why)
{
    const struct plan_event *named = map_get(&plan->events.by_name, name);

    if (named)
        return add_configured(plan, named, parts, why);
    ARRAY_FOREACH (event, plan->events.items, plan->events.count)
        if (event_is_part_of(*event, name) && add_configured(plan, *event, parts, why) < 0)
            return -ENODEV;
    return 0;
}

/* On a hybrid CPU, a vendor's metric is about one kind of core. */
static bool is_of_other_core(const struct host *host, const struct definition *definition,
                             const struct pmu *pmu)
{
    const struct pmu *own =
        definition->entry ? pmus_find_name(&host->pmus, definition->entry->pmu) : NULL;

    return own && own != pmu && pmu_is_core(own) && pmu_is_core(pmu);
}

/*
 * The PMUs that have an event of that bare name. A vendor's formula means the vendor's events. So
 * does any name of an uncore event, since libpfm4 would give only the first of its PMUs.
 */
static void find_pmus(struct planner *planner, const struct definition *definition, char *spelling,
                      struct strings *ret)
{
    const struct host *host = planner->plan->host;
    AUTO_FREE char *name = xstrndup(spelling, strcspn(spelling, ":"));
    bool is_vendors = definition->entry && !definition->is_builtin;

    ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count) {
        const struct pmu_event *named = pmu_find_event(pmu, name);
        bool asks_tables = is_vendors || (definition->line && pmu->reach == PMU_UNCORE);
        const struct table_entry *entry =
            asks_tables ? vendor_find(&planner->resolver, pmu, name) : NULL;

        if (is_of_other_core(host, definition, pmu))
            continue;
        if (entry)
            memcpy(spelling, entry->name, strlen(name)); /* In the tables' letter case. */
        if (entry ||
            (named && !named->software && !resolves_without_tables(&planner->resolver, name)))
            strings_take(ret, pattern_expand(spelling, pmu));
    }
}

/* Sources differ on guests, and a ratio is right only if its operands agree. */
static void count_host_only(struct perf_event_attr *attr, const char *spelling)
{
    if (!names_guests(spelling))
        attr->exclude_guest = 1;
    if (!attr->exclude_user && !attr->exclude_kernel)
        attr->exclude_hv = 0;
}

/* A group is of one PMU, so a generic event on a hybrid CPU becomes one for each kind of core. */
static int add_spelling(struct planner *planner, const struct definition *definition,
                        const char *spelling, const char *name, struct parts *parts, char **why)
{
    const struct host *host = planner->plan->host;
    struct lookup lookup = {&planner->resolver, &(struct config_line){.event = NULL}, spelling,
                            .prefers_sysfs = true};
    AUTO(encoding_clear) struct encoding encoding = {0};

    if (resolve(&lookup, &encoding, why) != RESOLVE_FOUND)
        return -ENOENT;
    if (encoding_is_core(&encoding, host))
        count_host_only(&encoding.attr.fields, spelling);
    if (encoding.pmu || !encoding_is_core(&encoding, host) || !host_is_hybrid(host)) {
        add_part(parts, &encoding, name);
        return 0;
    }
    encoding.follows_pmu = true;
    ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count) {
        AUTO_FREE char *own_name = pattern_expand(name, pmu);

        encoding.pmu = pmu;
        if (pmu_is_core(pmu) && !is_of_other_core(host, definition, pmu))
            add_part(parts, &encoding, own_name);
    }
    return 0;
}

static int find_spelled(struct planner *planner, const struct definition *definition,
                        char *spelling, struct parts *parts, char **why)
{
    AUTO(strings_clear) struct strings spellings = {0};
    AUTO_FREE char *name = NULL;
    const struct pmu_list *pmus;
    bool names_pmu;

    if (strchr(modifiers_of(spelling), 'R'))
        return fail(why, -ENODEV, "it is a latency, which perf takes from samples, and no count");
    if (spelling_check(spelling, &name, why) < 0)
        return -ENOENT;
    if (!strchr(spelling, '/'))
        find_pmus(planner, definition, spelling, &spellings);
    pmus = pattern_match(&planner->resolver, spellings.count == 0 ? spelling : "");
    for (size_t i = 0; i < pmus->count; i++)
        if (!is_of_other_core(planner->plan->host, definition, pmus->items[i]))
            strings_take(&spellings, pattern_expand(spelling, pmus->items[i]));
    if (spellings.count == 0)
        strings_take(&spellings, xstrdup(spelling));

    names_pmu = pmus->count > 0 || spellings.count > 1 || host_is_hybrid(planner->plan->host);
    ARRAY_FOREACH (each, spellings.items, spellings.count)
        if (add_spelling(planner, definition, *each, names_pmu ? *each : spelling, parts, why) < 0)
            return -ENOENT;
    return 0;
}

/* Intel's top-down events count only in a group that slots leads. */
static void add_leaders(struct planner *planner, const struct definition *definition,
                        struct parts *parts, size_t first)
{
    for (size_t i = parts->count; i-- > first;) {
        const struct encoding *encoding = &parts->items[i].encoding;
        AUTO_FREE char *slots = NULL;

        if (!encoding_needs_slots(encoding))
            continue;
        slots = pattern_expand("slots", encoding->pmu);
        if (add_spelling(planner, definition, slots,
                         host_is_hybrid(planner->plan->host) ? slots : "slots", parts, NULL) == 0)
            parts->items[parts->count - 1].operand = -1;
    }
}

/* A vendor may write an event in the place of the PMU, with further terms: EVENT@thresh\=1@. */
static char *spelling_of(struct planner *planner, const struct definition *definition,
                         const char *word)
{
    AUTO_FREE char *plain = formula_spelling(word);
    AUTO_FREE char *head = xstrndup(plain, strcspn(plain, "/"));
    const char *mark = definition->entry ? strchr(plain, '?') : NULL;

    if (strchr(head, '.') && strchr(plain, '/') &&
        tables_find(resolver_tables(&planner->resolver), TABLE_EVENT, head).count > 0)
        return xasprintf("*/%s,%s", head, plain + strlen(head) + 1);
    return mark ? xasprintf("%.*s%d%s", (int) (mark - plain), plain, definition->index, mark + 1)
                : take_pointer(&plain);
}

int parts_find(struct planner *planner, const struct definition *definition, const char *word,
               struct parts *parts, char **why)
{
    AUTO_FREE char *spelling = spelling_of(planner, definition, word);
    size_t first = parts->count;
    int r = definition->line ? find_configured(planner->plan, spelling, parts, why) : 0;

    if (r == 0 && parts->count == first)
        r = find_spelled(planner, definition, spelling, parts, why);
    for (size_t i = first; i < parts->count; i++)
        if (r == 0 && parts->items[i].encoding.is_gauge)
            r = fail(why, -ENODEV, "it is a gauge, and a formula takes the growth of counters");
    if (r < 0)
        drop_from(parts, first);
    add_leaders(planner, definition, parts, first);
    return r;
}
