// SPDX-License-Identifier: GPL-2.0-or-later
/* libpfm4's event names. */
#include "resolve/source.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdlib.h>
#include <string.h>

#define OS PFM_OS_PERF_EVENT_EXT

/* The library at run time may know more PMUs than its header did. */
#define MAX_PMUS (4 * PFM_PMU_MAX)

/* One of the library's functions, once it is loaded. */
#define CALL(function) ((__typeof__(function) *) dlsym(library, #function))

typedef void event_visitor(const char *spelling, const char *description, void *context);

static struct strings pmu_names;
static bool is_assumed;
static void *library;

/*
 * The library has tables for every CPU that it knows, and loading it writes to a megabyte of them.
 * That is as much as all the agent's other data. Only planning needs them, so it is not linked in.
 */
int libpfm_load(char **why)
{
    if (!library)
        library = dlopen("libpfm.so.4", RTLD_NOW);
    return library ? 0 : fail(why, -ELIBACC, "cannot load libpfm4: %s", dlerror());
}

void libpfm_unload(void)
{
    if (!library)
        return;
    CALL(pfm_terminate)();
    dlclose(take_pointer(&library));
}

void libpfm_assume(struct strings pmus)
{
    strings_clear(&pmu_names);
    pmu_names = pmus;
    is_assumed = true;
    setenv("LIBPFM_ENCODE_INACTIVE", "1", true);
}

static bool is_present(const pfm_pmu_info_t *info)
{
    return is_assumed ? strings_has(&pmu_names, info->name) : info->is_present;
}

/* The library does its work only on the first call. */
static bool ready(void)
{
    return libpfm_load(NULL) == 0 && CALL(pfm_initialize)() == PFM_SUCCESS;
}

static bool get_pmu(pfm_pmu_t pmu, pfm_pmu_info_t *info)
{
    *info = (pfm_pmu_info_t){.size = sizeof(*info)};
    return CALL(pfm_get_pmu_info)(pmu, info) == PFM_SUCCESS;
}

static bool get_event(int index, pfm_event_info_t *info)
{
    *info = (pfm_event_info_t){.size = sizeof(*info)};
    return CALL(pfm_get_event_info)(index, OS, info) == PFM_SUCCESS;
}

/* Steps through the PMUs that are present. Start with PFM_PMU_NONE in info->pmu. */
static bool next_pmu(pfm_pmu_info_t *info)
{
    for (unsigned pmu = info->pmu + 1; ready() && pmu < MAX_PMUS; pmu++)
        if (get_pmu((pfm_pmu_t) pmu, info) && is_present(info))
            return true;
    return false;
}

const struct strings *libpfm_pmus(void)
{
    if (!is_assumed && pmu_names.count == 0)
        for (pfm_pmu_info_t pmu = {.pmu = PFM_PMU_NONE}; next_pmu(&pmu);)
            strings_take(&pmu_names, xstrdup(pmu.name));
    return &pmu_names;
}

struct strings libpfm_known_pmus(void)
{
    struct strings names = {0};
    pfm_pmu_info_t info;

    for (unsigned pmu = 1; ready() && pmu < MAX_PMUS; pmu++)
        if (get_pmu((pfm_pmu_t) pmu, &info))
            strings_take(&names, xstrdup(info.name));
    return names;
}

/* Steps through an event's unit masks. Start with 0 in *index. */
static bool next_umask(const pfm_event_info_t *event, int *index, pfm_event_attr_info_t *umask)
{
    while (*index < event->nattrs) {
        *umask = (pfm_event_attr_info_t){.size = sizeof(*umask)};
        if (CALL(pfm_get_event_attr_info)(event->idx, (*index)++, OS, umask) == PFM_SUCCESS &&
            umask->type == PFM_ATTR_UMASK)
            return true;
    }
    return false;
}

static void visit_event(const pfm_pmu_info_t *pmu, const pfm_event_info_t *event,
                        event_visitor *visit, void *context)
{
    AUTO_FREE char *name = pmu->type == PFM_PMU_TYPE_UNCORE
                               ? xasprintf("%s::%s", pmu->name, event->name)
                               : xstrdup(event->name);
    const char *description = event->desc ? event->desc : event->name;
    pfm_event_attr_info_t umask;

    /* The table has the kernel's generic events in capitals, which no one types. */
    if (pmu->pmu == PFM_PMU_PERF_EVENT && !strchr(name, '_'))
        for (char *c = name; *c != '\0'; c++)
            *c = (char) tolower(*c);
    visit(name, description, context);
    for (int i = 0; next_umask(event, &i, &umask);) {
        AUTO_FREE char *spelling = xasprintf("%s:%s", name, umask.name);
        AUTO_FREE char *both =
            xasprintf("%s: %s", description, umask.desc ? umask.desc : umask.name);

        visit(spelling, both, context);
    }
}

static void visit_events(event_visitor *visit, void *context)
{
    for (pfm_pmu_info_t pmu = {.pmu = PFM_PMU_NONE}; next_pmu(&pmu);) {
        pfm_event_info_t event;

        for (int i = pmu.first_event; i >= 0 && get_event(i, &event);
             i = CALL(pfm_get_event_next)(i))
            visit_event(&pmu, &event, visit, context);
    }
}

/* Finds the event alone, whatever is wrong with the words after it. */
static bool find_bare_event(const char *spelling, pfm_event_info_t *info)
{
    const char *separator = strstr(spelling, "::");
    const char *name = separator ? separator + 2 : spelling;
    AUTO_FREE char *bare = xstrndup(spelling, (size_t) (name - spelling) + strcspn(name, ":."));
    int index = CALL(pfm_find_event)(bare);

    return index >= 0 && get_event(index, info);
}

/* The library fills ix86arch's table from this host's CPU. Westmere's has the same events. */
static char *on_architectural_pmu(const char *spelling)
{
    static const char *const events[] = {"UNHALTED_CORE_CYCLES",
                                         "INSTRUCTION_RETIRED",
                                         "INSTRUCTIONS_RETIRED",
                                         "UNHALTED_REFERENCE_CYCLES",
                                         "LLC_REFERENCES",
                                         "LLC_MISSES",
                                         "BRANCH_INSTRUCTIONS_RETIRED",
                                         "MISPREDICTED_BRANCH_RETIRED"};
    const char *bare = text_after(spelling, "ix86arch::");

    ARRAY_FOREACH (event, events, ARRAY_SIZE(events)) {
        const char *rest = text_after(bare ? bare : spelling, *event);

        if (rest && strchr(":.", rest[0]))
            return xasprintf("wsm::%s%s", *event, rest);
    }
    return NULL;
}

/* The event with the first assumed PMU that has it, since the library would try this host's. */
static char *on_assumed_pmu(const char *spelling)
{
    for (pfm_pmu_info_t pmu = {.pmu = PFM_PMU_NONE}; next_pmu(&pmu);) {
        AUTO_FREE char *full =
            strstr(spelling, "::") ? xstrdup(spelling) : xasprintf("%s::%s", pmu.name, spelling);
        pfm_event_info_t event;
        char *architectural;

        if (find_bare_event(full, &event) && event.pmu == pmu.pmu)
            return take_pointer(&full);
        if (pmu.pmu == PFM_PMU_INTEL_X86_ARCH && (architectural = on_architectural_pmu(spelling)))
            return architectural;
    }
    return NULL;
}

static enum resolution explain(const char *spelling, int error, char **why)
{
    AUTO_FREE char *list = NULL;
    pfm_event_attr_info_t umask;
    pfm_event_info_t event;

    if (error == PFM_ERR_NOTSUPP && is_assumed)
        return ANSWER(why, RESOLVE_UNAVAILABLE,
                      "libpfm4 encodes an uncore event only on the machine that has it; check it "
                      "there, or write it as PMU.EVENT or PMU/TERMS/");
    if (error == PFM_ERR_NOTSUPP)
        return ANSWER(why, RESOLVE_UNAVAILABLE,
                      "the kernel has no PMU for this event; virtual machines have no uncore or "
                      "energy PMUs, and elsewhere the driver's module must be loaded");
    if (!find_bare_event(spelling, &event))
        return RESOLVE_NOT_MINE;
    for (int i = 0; next_umask(&event, &i, &umask);)
        text_append(&list, ", ", "%s", umask.name);
    return ANSWER(why, RESOLVE_UNAVAILABLE, "libpfm4 says \"%s\"; on this host %s takes %s%s",
                  CALL(pfm_strerror)(error), event.name, list ? "the unit masks " : "no unit mask",
                  list ? list : "");
}

static const char *const hardware_events[] = {
    [PERF_COUNT_HW_CPU_CYCLES] = "Core cycles, at the current frequency",
    [PERF_COUNT_HW_INSTRUCTIONS] = "Instructions retired",
    [PERF_COUNT_HW_CACHE_REFERENCES] =
        "Cache accesses, to the LLC on Intel, L2 on AMD or L1D on Arm",
    [PERF_COUNT_HW_CACHE_MISSES] = "Cache misses, of the LLC on Intel, L2 on AMD or L1D on Arm",
    [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "Branches retired",
    [PERF_COUNT_HW_BRANCH_MISSES] = "Branches mispredicted",
    [PERF_COUNT_HW_BUS_CYCLES] = "Bus cycles",
    [PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "Cycles stalled in issuing instructions",
    [PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "Cycles stalled in retiring instructions",
    [PERF_COUNT_HW_REF_CPU_CYCLES] = "Core cycles, at a fixed frequency",
};

static char *describe_cache_event(uint64_t config)
{
    static const char *const caches[] = {
        "L1 data cache",   "L1 instruction cache", "Last-level cache", "Data TLB",
        "Instruction TLB", "Branch predictor",     "Local memory"};
    static const char *const operations[] = {"read", "write", "prefetch"};
    uint64_t cache = config & 0xff, operation = config >> 8 & 0xff;

    if (cache >= ARRAY_SIZE(caches) || operation >= ARRAY_SIZE(operations))
        return NULL;
    return xasprintf("%s %s %s", caches[cache], operations[operation],
                     config >> 16 == PERF_COUNT_HW_CACHE_RESULT_MISS ? "misses" : "accesses");
}

/* libpfm4 encodes the kernel's generic events, but does not describe them. NULL for any other. */
static char *describe_generic(const union perf_attr *attr)
{
    uint64_t config = attr->fields.config;

    if (attr->fields.type == PERF_TYPE_HARDWARE && config < ARRAY_SIZE(hardware_events))
        return xstrdup(hardware_events[config]);
    if (attr->fields.type == PERF_TYPE_SOFTWARE && config < N_SOFTWARE_EVENTS)
        return xstrdup(software_events[config].description);
    return attr->fields.type == PERF_TYPE_HW_CACHE ? describe_cache_event(config) : NULL;
}

enum resolution libpfm_resolve(const struct lookup *lookup, struct encoding *ret, char **why)
{
    pfm_perf_encode_arg_t request = {.attr = &ret->attr.fields, .size = sizeof(request)};
    AUTO_FREE char *spelling =
        is_assumed ? on_assumed_pmu(lookup->spelling) : xstrdup(lookup->spelling);
    AUTO_FREE char *generic = NULL;
    pfm_event_info_t event;
    pfm_pmu_info_t pmu;
    int r;

    if (!spelling || !ready())
        return RESOLVE_NOT_MINE;
    r = CALL(pfm_get_os_event_encoding)(spelling, PFM_PLM0 | PFM_PLM3, OS, &request);
    if (r != PFM_SUCCESS)
        return explain(spelling, r, why);
    if (!get_event(request.idx, &event) || !get_pmu(event.pmu, &pmu))
        return RESOLVE_NOT_MINE;

    /* Lacking the kernel's PMU, the library may give a core event that counts something else. */
    if (pmu.type == PFM_PMU_TYPE_UNCORE && ret->attr.fields.type == PERF_TYPE_RAW)
        return explain(spelling, PFM_ERR_NOTSUPP, why);

    generic = describe_generic(&ret->attr);
    event.desc = generic ? generic : event.desc;
    ret->description = xasprintf("%s (libpfm4's %s::%s)", event.desc ? event.desc : event.name,
                                 pmu.name, event.name);
    return RESOLVE_FOUND;
}

static void add_spelling(const char *spelling, const char *description, void *spellings)
{
    (void) description;
    strings_take(spellings, xstrdup(spelling));
}

void libpfm_add_spellings(struct strings *spellings)
{
    visit_events(add_spelling, spellings);
}

static void list_event(const char *spelling, const char *description, void *listing)
{
    AUTO(encoding_clear) struct encoding encoding = {0};
    AUTO_FREE char *generic = NULL;

    if (!listing_wants(listing, spelling, description) ||
        libpfm_resolve(&(struct lookup){.spelling = spelling}, &encoding, NULL) != RESOLVE_FOUND ||
        encoding.attr.fields.type == PERF_TYPE_TRACEPOINT)
        return;
    generic = describe_generic(&encoding.attr);
    listing_add(listing, "libpfm4", spelling, generic ? generic : description);
}

void libpfm_list(struct listing *listing)
{
    visit_events(list_event, listing);
}
