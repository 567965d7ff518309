// SPDX-License-Identifier: GPL-2.0-or-later
/* An encoding, as an argument of perf's -e. */
#include "tools/record/record.h"

#include <inttypes.h>

/* Every mode that counts is named, so that none is left to perf's defaults, which have changed. */
static char *spell_modifiers(const struct perf_event_attr *attr)
{
    return xasprintf("%s%s%s%s%s%s%s%s%.*s", attr->exclude_user ? "" : "u",
                     attr->exclude_kernel ? "" : "k", attr->exclude_hv ? "" : "h",
                     attr->exclude_guest ? "" : "G", attr->exclude_host ? "" : "H",
                     attr->exclude_idle ? "I" : "", attr->pinned ? "D" : "",
                     attr->exclusive ? "e" : "", (int) attr->precise_ip, "ppp");
}

static char *spell_generic(const struct perf_event_attr *attr)
{
    static const char *const hardware[] = {"cpu-cycles",
                                           "instructions",
                                           "cache-references",
                                           "cache-misses",
                                           "branch-instructions",
                                           "branch-misses",
                                           "bus-cycles",
                                           "stalled-cycles-frontend",
                                           "stalled-cycles-backend",
                                           "ref-cycles"};
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const accesses[][2] = {
        {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};
    uint32_t id = (uint32_t) attr->config;
    uint32_t cache = id & 0xff, operation = id >> 8 & 0xff, result = id >> 16;

    if (attr->type == PERF_TYPE_HARDWARE)
        return id < ARRAY_SIZE(hardware) ? xstrdup(hardware[id]) : NULL;
    if (cache >= ARRAY_SIZE(caches) || operation >= ARRAY_SIZE(accesses) || result > 1)
        return NULL;
    return xasprintf("%s-%s", caches[cache], accesses[operation][result]);
}

/*
 * perf learns a PMU's CPUs only from its name. It moves a generic event that is given as a number
 * to the wrong kind of core, so on a hybrid CPU those go by name too.
 */
char *sampler_spell(const struct sampler *sampler)
{
    const struct perf_event_attr *attr = &sampler->attr.fields;
    AUTO_FREE char *modifiers = spell_modifiers(attr);
    AUTO_FREE char *terms = NULL;

    if (attr->exclude_user && attr->exclude_kernel && attr->exclude_hv)
        return NULL;
    if (sampler->pmu && perf_attr_is_generic(&sampler->attr)) {
        terms = spell_generic(attr);
        return terms ? xasprintf("%s/%s/%s", sampler->pmu->directory, terms, modifiers) : NULL;
    }
    terms = xasprintf("config=0x%" PRIx64, perf_attr_config(&sampler->attr, 0));
    for (unsigned n = 1; n < PERF_CONFIG_WORDS; n++)
        if (perf_attr_config(&sampler->attr, n) != 0)
            text_append(&terms, ",", "config%u=0x%" PRIx64, n, perf_attr_config(&sampler->attr, n));
    if (sampler->pmu)
        return xasprintf("%s/%s/%s", sampler->pmu->directory, terms, modifiers);
    return xasprintf("%u:0x%" PRIx64 "/%s/%s", attr->type, (uint64_t) attr->config, terms,
                     modifiers);
}
