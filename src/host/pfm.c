// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/pfm.h"

#include <ctype.h>
#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "base/diag.h"
#include "host/generic.h"

#define OS PFM_OS_PERF_EVENT_EXT

static const struct strings *assumed;

void libpfm_assume(const struct strings *pmus)
{
    assumed = pmus;
    setenv("LIBPFM_ENCODE_INACTIVE", "1", true);
}

static bool is_present(const pfm_pmu_info_t *info)
{
    if (!assumed)
        return info->is_present;
    ARRAY_FOREACH (name, assumed->items, assumed->count)
        if (strcmp(*name, info->name) == 0)
            return true;
    return false;
}

/* The library does its work only on the first call. */
static bool ready(void)
{
    return pfm_initialize() == PFM_SUCCESS;
}

static bool get_pmu(pfm_pmu_t pmu, pfm_pmu_info_t *info)
{
    *info = (pfm_pmu_info_t){.size = sizeof(*info)};
    return pfm_get_pmu_info(pmu, info) == PFM_SUCCESS;
}

static bool get_event(int index, pfm_event_info_t *info)
{
    *info = (pfm_event_info_t){.size = sizeof(*info)};
    return pfm_get_event_info(index, OS, info) == PFM_SUCCESS;
}

/* Steps through the PMUs that are present. Start with PFM_PMU_NONE in info->pmu. */
static bool next_pmu(pfm_pmu_info_t *info)
{
    /* The library at run time may know more PMUs than its header did. */
    for (unsigned pmu = info->pmu + 1; ready() && pmu < 4 * PFM_PMU_MAX; pmu++)
        if (get_pmu((pfm_pmu_t) pmu, info) && is_present(info))
            return true;
    return false;
}

void libpfm_list_pmus(struct strings *names)
{
    if (assumed)
        ARRAY_FOREACH (name, assumed->items, assumed->count)
            strings_take(names, xstrdup(*name));
    else
        for (pfm_pmu_info_t pmu = {.pmu = PFM_PMU_NONE}; next_pmu(&pmu);)
            strings_take(names, xstrdup(pmu.name));
}

/* Steps through an event's unit masks. Start with 0 in *index. */
static bool next_umask(const pfm_event_info_t *event, int *index, pfm_event_attr_info_t *umask)
{
    while (*index < event->nattrs) {
        *umask = (pfm_event_attr_info_t){.size = sizeof(*umask)};
        if (pfm_get_event_attr_info(event->idx, (*index)++, OS, umask) == PFM_SUCCESS &&
            umask->type == PFM_ATTR_UMASK)
            return true;
    }
    return false;
}

static void visit_event(const pfm_pmu_info_t *pmu, const pfm_event_info_t *event,
                        libpfm_visitor *visit, void *context)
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

void libpfm_visit_events(libpfm_visitor *visit, void *context)
{
    for (pfm_pmu_info_t pmu = {.pmu = PFM_PMU_NONE}; next_pmu(&pmu);) {
        pfm_event_info_t event;

        for (int i = pmu.first_event; i >= 0 && get_event(i, &event); i = pfm_get_event_next(i))
            visit_event(&pmu, &event, visit, context);
    }
}

/* Finds the event alone, whatever is wrong with the words after it. */
static bool find_bare_event(const char *spelling, pfm_event_info_t *info)
{
    const char *separator = strstr(spelling, "::");
    const char *name = separator ? separator + 2 : spelling;
    AUTO_FREE char *bare = xstrndup(spelling, (size_t) (name - spelling) + strcspn(name, ":."));
    int index = pfm_find_event(bare);

    return index >= 0 && get_event(index, info);
}

/* The event with the first assumed PMU that has it, since the library would try this host's. */
static char *on_assumed_pmu(const char *spelling)
{
    for (pfm_pmu_info_t pmu = {.pmu = PFM_PMU_NONE}; next_pmu(&pmu);) {
        AUTO_FREE char *full =
            strstr(spelling, "::") ? xstrdup(spelling) : xasprintf("%s::%s", pmu.name, spelling);
        pfm_event_info_t event;

        if (find_bare_event(full, &event) && event.pmu == pmu.pmu)
            return take_pointer(&full);
    }
    return NULL;
}

static int explain(const char *spelling, int error, char **why)
{
    AUTO_FREE char *list = NULL;
    pfm_event_attr_info_t umask;
    pfm_event_info_t event;

    if (error == PFM_ERR_NOTSUPP && assumed)
        return fail(why, -ENODEV,
                    "libpfm4 encodes an uncore event only on the machine that has it; check it "
                    "there, or write it as PMU.EVENT or PMU/TERMS/");
    if (error == PFM_ERR_NOTSUPP)
        return fail(why, -ENODEV,
                    "the kernel has no PMU for this event; virtual machines have no uncore or "
                    "energy PMUs, and elsewhere the driver's module must be loaded");
    if (!find_bare_event(spelling, &event))
        return -ENOENT;
    for (int i = 0; next_umask(&event, &i, &umask);)
        text_append(&list, ", ", "%s", umask.name);
    return fail(why, -ENODEV, "libpfm4 says \"%s\"; on this host %s takes %s%s",
                pfm_strerror(error), event.name, list ? "the unit masks " : "no unit mask",
                list ? list : "");
}

int libpfm_encode(const char *spelling, union perf_attr *ret_attr, char **ret_description,
                  char **why)
{
    union perf_attr attr = {.words = {0}};
    pfm_perf_encode_arg_t request = {.attr = &attr.fields, .size = sizeof(request)};
    AUTO_FREE char *full = assumed ? on_assumed_pmu(spelling) : NULL;
    AUTO_FREE char *generic = NULL;
    pfm_event_info_t event;
    pfm_pmu_info_t pmu;
    int r;

    if (assumed)
        spelling = full;
    if (!spelling || !ready())
        return -ENOENT;
    r = pfm_get_os_event_encoding(spelling, PFM_PLM0 | PFM_PLM3, OS, &request);
    if (r != PFM_SUCCESS)
        return explain(spelling, r, why);
    if (!get_event(request.idx, &event) || !get_pmu(event.pmu, &pmu))
        return -ENOENT;

    /* Lacking the kernel's PMU, the library may give a core event that counts something else. */
    if (pmu.type == PFM_PMU_TYPE_UNCORE && attr.fields.type == PERF_TYPE_RAW)
        return explain(spelling, PFM_ERR_NOTSUPP, why);

    *ret_attr = attr;
    generic = generic_describe(&attr);
    event.desc = generic ? generic : event.desc;
    *ret_description = xasprintf("%s (libpfm4's %s::%s)", event.desc ? event.desc : event.name,
                                 pmu.name, event.name);
    return 0;
}
