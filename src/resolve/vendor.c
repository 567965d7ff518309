// SPDX-License-Identifier: GPL-2.0-or-later
/* The events of the vendor's tables, as NAME or PMU.NAME. sysfs.c takes them between slashes. */
#include "resolve/source.h"

#include <errno.h>
#include <string.h>

const struct tables *resolver_tables(struct resolver *resolver)
{
    AUTO_FREE char *why = NULL;
    struct cpu_id id;

    if (resolver->ignores_tables || !resolver->tables_path)
        return NULL;
    if (!resolver->tables.cpu && resolver->tables_error == 0) {
        id = cpu_id_of_host(resolver->host);
        resolver->tables_error =
            tables_read(resolver->tables_path, id.model, &resolver->tables, &why);
        if (why)
            set_reason(&resolver->tables_fault, "the tables in %s are not used: %s",
                       resolver->tables_path, why);
    }
    return resolver->tables_error == 0 ? &resolver->tables : NULL;
}

static bool serves(const struct table_entry *entry, const struct pmu *pmu)
{
    return entry->pmu[0] == '\0' ? pmu_is_core(pmu) : pattern_matches_pmu(entry->pmu, pmu);
}

const struct table_entry *vendor_find(struct resolver *resolver, const struct pmu *pmu,
                                      const char *name)
{
    struct vendor_table found = tables_find(resolver_tables(resolver), TABLE_EVENT, name);

    ARRAY_FOREACH (entry, found.items, found.count)
        if (serves(entry, pmu))
            return entry;
    return NULL;
}

static enum resolution resolve_on(const struct lookup *lookup, const struct pmu *pmu,
                                  const char *name, struct encoding *ret, char **why)
{
    const struct table_entry *entry = pmu ? vendor_find(lookup->resolver, pmu, name) : NULL;

    if (!entry)
        return RESOLVE_NOT_MINE;
    ret->pmu = pmu;
    return sysfs_encode(lookup, entry, &(struct terms){0}, ret, why);
}

enum resolution vendor_resolve(const struct lookup *lookup, struct encoding *ret, char **why)
{
    const struct host *host = lookup->resolver->host;
    const char *name = lookup->spelling;
    struct vendor_table found = tables_find(resolver_tables(lookup->resolver), TABLE_EVENT, name);
    const struct pmu *pmu = NULL;

    if (found.count == 0) {
        sysfs_find(&host->pmus, name, &pmu);
        return resolve_on(lookup, pmu, pmu ? name + strlen(pmu->name) + 1 : name, ret, why);
    }
    if (lookup->leader_pmu && vendor_find(lookup->resolver, lookup->leader_pmu, name))
        return resolve_on(lookup, lookup->leader_pmu, name, ret, why);
    ARRAY_FOREACH (other, host->pmus.items, host->pmus.count) {
        if (!vendor_find(lookup->resolver, other, name))
            continue;
        if (pmu)
            return ANSWER(why, RESOLVE_UNAVAILABLE,
                          "several PMUs have this event; write %s.%s for one", pmu->name, name);
        pmu = other;
    }
    if (pmu)
        return resolve_on(lookup, pmu, name, ret, why);
    return no_such_pmu(host, found.items->pmu[0] != '\0' ? found.items->pmu : "cpu", why);
}

void vendor_describe(const struct table_entry *entry, const char *terms, struct encoding *encoding)
{
    AUTO(cpuset_clear) struct cpuset counters = {0}; /* They are listed just as CPUs are. */
    const char *unit;

    encoding->description = xasprintf("%s%s%s of PMU %s (%s)", entry->description,
                                      entry->description[0] != '\0' ? ": the event " : "The event ",
                                      entry->name, encoding->pmu->name, terms);
    encoding->scale = entry_scale(entry, &unit);
    encoding->scale_unit = unit[0] != '\0' ? xstrdup(unit) : NULL;
    if (cpuset_parse(entry->constraint, &counters) == 0)
        CPUSET_FOREACH (counter, &counters)
            if (counter < 32)
                encoding->counters |= 1U << counter;
}

int vendor_check(struct resolver *resolver, const struct table_entry *entry)
{
    ARRAY_FOREACH (pmu, resolver->host->pmus.items, resolver->host->pmus.count) {
        AUTO(terms_clear) struct terms terms = {0};
        union perf_attr attr = {.words = {0}};

        if (!serves(entry, pmu))
            continue;
        if (terms_parse(entry->definition, &terms, NULL) < 0)
            return -EINVAL;
        return terms_encode(resolver, pmu, &terms, &attr, NULL);
    }
    return -ENODEV;
}

void vendor_list(struct listing *listing)
{
    struct vendor_table all = tables_find(resolver_tables(&listing->resolver), TABLE_EVENT, NULL);

    ARRAY_FOREACH (entry, all.items, all.count)
        if (listing_wants(listing, entry->name, entry->description) &&
            vendor_check(&listing->resolver, entry) == 0)
            listing_add(listing, "tables", entry->name,
                        entry->description[0] != '\0' ? entry->description : entry->definition);
}
