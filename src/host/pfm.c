// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/pfm.h"

#include <ctype.h>
#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>
#include <string.h>

#include "base/diag.h"

#define OS PFM_OS_PERF_EVENT_EXT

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
        if (get_pmu((pfm_pmu_t) pmu, info) && info->is_present)
            return true;
    return false;
}

void libpfm_list_pmus(struct strings *names)
{
    for (pfm_pmu_info_t pmu = {.pmu = PFM_PMU_NONE}; next_pmu(&pmu);)
        strings_take(names, xstrdup(pmu.name));
}

static void list_umasks(const pfm_event_info_t *event, const char *prefix, struct strings *names)
{
    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t attr = {.size = sizeof(attr)};

        if (pfm_get_event_attr_info(event->idx, i, OS, &attr) == PFM_SUCCESS &&
            attr.type == PFM_ATTR_UMASK)
            strings_take(names, xasprintf("%s%s", prefix, attr.name));
    }
}

void libpfm_list_events(struct strings *spellings)
{
    for (pfm_pmu_info_t pmu = {.pmu = PFM_PMU_NONE}; next_pmu(&pmu);) {
        bool is_uncore = pmu.type == PFM_PMU_TYPE_UNCORE;
        pfm_event_info_t event;

        for (int i = pmu.first_event; i >= 0 && get_event(i, &event); i = pfm_get_event_next(i)) {
            char *name =
                is_uncore ? xasprintf("%s::%s", pmu.name, event.name) : xstrdup(event.name);
            AUTO_FREE char *prefix = xasprintf("%s:", name);

            /* The table has the kernel's generic events in capitals, which no one types. */
            if (pmu.pmu == PFM_PMU_PERF_EVENT && !strchr(name, '_'))
                for (char *c = name; *c != '\0'; c++)
                    *c = (char) tolower(*c);
            strings_take(spellings, name);
            list_umasks(&event, prefix, spellings);
        }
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

static int explain(const char *spelling, int error, char **why)
{
    AUTO(strings_clear) struct strings umasks = {0};
    AUTO_FREE char *list = NULL;
    pfm_event_info_t event;

    if (error == PFM_ERR_NOTSUPP)
        return fail(why, -ENODEV,
                    "the kernel has no PMU for this event; virtual machines have no uncore or "
                    "energy PMUs, and elsewhere the driver's module must be loaded");
    if (!find_bare_event(spelling, &event))
        return -ENOENT;
    list_umasks(&event, "", &umasks);
    ARRAY_FOREACH (umask, umasks.items, umasks.count)
        text_append(&list, ", ", "%s", *umask);
    return fail(why, -ENODEV, "libpfm4 says \"%s\"; on this host %s takes %s%s",
                pfm_strerror(error), event.name, list ? "the unit masks " : "no unit mask",
                list ? list : "");
}

int libpfm_encode(const char *spelling, union perf_attr *ret_attr, char **ret_description,
                  char **why)
{
    union perf_attr attr = {.words = {0}};
    pfm_perf_encode_arg_t request = {.attr = &attr.fields, .size = sizeof(request)};
    pfm_event_info_t event;
    pfm_pmu_info_t pmu;
    int r;

    if (!ready())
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
    *ret_description = xasprintf("%s (libpfm4's %s::%s)", event.desc ? event.desc : event.name,
                                 pmu.name, event.name);
    return 0;
}
