// SPDX-License-Identifier: GPL-2.0-or-later
/* Facts that follow from an encoding. */
#include "resolve/resolve.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Intel's event 0 with these unit masks is read from one register, which the slots counter owns. */
enum {
    SLOTS_CONFIG = 0x400,
    FIRST_TOPDOWN_CONFIG = 0x8000,
    LAST_TOPDOWN_CONFIG = 0x8700,
};

/* What the generic cache events are on Intel. */
enum {
    LLC_REFERENCES_CODE = 0x4f2e,
    LLC_MISSES_CODE = 0x412e,
};

struct encoding encoding_copy(const struct encoding *encoding)
{
    struct encoding copy = *encoding;

    copy.spelling = xstrdup(encoding->spelling);
    copy.description = text_copy(encoding->description);
    copy.scale_unit = text_copy(encoding->scale_unit);
    return copy;
}

void encoding_clear(struct encoding *encoding)
{
    free(encoding->spelling);
    free(encoding->description);
    free(encoding->scale_unit);
    *encoding = (struct encoding){0};
}

bool encoding_equal(const struct encoding *a, const struct encoding *b)
{
    return a->kind == b->kind && a->rapl == b->rapl &&
           memcmp(a->attr.words, b->attr.words, sizeof(a->attr.words)) == 0;
}

bool encoding_is_core(const struct encoding *encoding, const struct host *host)
{
    return encoding->kind == ENCODING_PERF && host_is_core_type(host, encoding->attr.fields.type);
}

bool encoding_is_uncore(const struct encoding *encoding)
{
    return encoding->kind == ENCODING_RAPL ||
           (encoding->pmu && encoding->pmu->reach == PMU_UNCORE) ||
           (encoding->named && encoding->named->per_package);
}

bool encoding_needs_slots(const struct encoding *encoding)
{
    uint64_t config = encoding->attr.fields.config;

    return config % 0x100 == 0 && config >= FIRST_TOPDOWN_CONFIG && config <= LAST_TOPDOWN_CONFIG &&
           encoding->pmu && pmu_find_event(encoding->pmu, "slots");
}

bool encoding_is_slots(const struct encoding *encoding)
{
    return encoding->attr.fields.config == SLOTS_CONFIG && encoding->pmu &&
           pmu_find_event(encoding->pmu, "slots");
}

const char *encoding_cache_level(const struct encoding *encoding, const struct host *host)
{
    const struct perf_event_attr *attr = &encoding->attr.fields;
    uint64_t code = attr->config & 0xffff;
    bool is_generic = attr->type == PERF_TYPE_HARDWARE && (code == PERF_COUNT_HW_CACHE_REFERENCES ||
                                                           code == PERF_COUNT_HW_CACHE_MISSES);
    bool is_named = encoding->named && text_after(encoding->named->name, "cache-");
    bool is_intels = host->cpu.vendor == VENDOR_INTEL &&
                     (code == LLC_REFERENCES_CODE || code == LLC_MISSES_CODE);

    return encoding_is_core(encoding, host) && (is_generic || is_named || is_intels)
               ? host_cache_level(host)
               : NULL;
}

uint32_t encoding_pool(const struct encoding *encoding, const struct host *host)
{
    const struct pmu *pmu = pmus_find_type(&host->pmus, encoding->attr.fields.type);

    if (encoding_is_core(encoding, host))
        return PERF_TYPE_RAW;
    if (!pmu || pmu->reach != PMU_UNCORE || text_after(pmu->name, "power") ||
        text_after(pmu->name, "cstate") || strstr(pmu->name, "free_running"))
        return 0;
    return pmu->type;
}

uint64_t encoding_pool_bit(const struct encoding *encoding, const struct host *host)
{
    uint32_t pool = encoding_pool(encoding, host);

    return pool == 0 ? 0 : UINT64_C(1) << pool % 64;
}

const char *const encoding_config_names[PERF_CONFIG_WORDS] = {"config", "config1", "config2",
                                                              "config3", "config4"};

struct strings encoding_exclusions(const struct encoding *encoding)
{
    const struct perf_event_attr *attr = &encoding->attr.fields;
    const struct {
        bool is_excluded;
        const char *name;
    } modes[] = {
        {attr->exclude_user, "user"}, {attr->exclude_kernel, "kernel"},
        {attr->exclude_hv, "hv"},     {attr->exclude_idle, "idle"},
        {attr->exclude_host, "host"}, {attr->exclude_guest, "guest"},
    };
    struct strings names = {0};

    ARRAY_FOREACH (mode, modes, ARRAY_SIZE(modes))
        if (mode->is_excluded)
            strings_take(&names, xstrdup(mode->name));
    return names;
}

char *encoding_text(const struct encoding *encoding)
{
    const union perf_attr *attr = &encoding->attr;
    AUTO(strings_clear) struct strings excluded = encoding_exclusions(encoding);
    char *text;

    if (encoding->kind == ENCODING_RAPL)
        return xasprintf("RAPL's %s", rapl_name(encoding->rapl));
    text = xasprintf("type=%u", attr->fields.type);
    for (unsigned n = 0; n < PERF_CONFIG_WORDS; n++)
        if (n == 0 || perf_attr_config(attr, n) != 0)
            text_append(&text, " ", "%s=0x%" PRIx64, encoding_config_names[n],
                        perf_attr_config(attr, n));
    ARRAY_FOREACH (mode, excluded.items, excluded.count)
        text_append(&text, mode == excluded.items ? " exclude=" : ",", "%s", *mode);
    if (attr->fields.pinned)
        text_append(&text, " ", "pinned");
    return text;
}
