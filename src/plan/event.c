// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/event.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config/spelling.h"
#include "host/pfm.h"
#include "host/tracepoint.h"
#include "plan/energy.h"
#include "plan/modifiers.h"
#include "plan/suggest.h"
#include "plan/sysfs_event.h"

/* The exclusions are those that libpfm4 gives the same event written as rNNNN. */
static int resolve_raw(const struct config_line *line, struct event *event)
{
    event->attr.fields.type = PERF_TYPE_RAW;
    event->attr.fields.config = line->rawcode;
    event->attr.fields.exclude_hv = 1;
    event->attr.fields.exclude_guest = 1;
    event->description = xasprintf("Raw core event %#llx", (unsigned long long) line->rawcode);
    return 0;
}

/* libpfm4's word on an event that it knows is worth more than "tracefs is not mounted". */
static int resolve_tracepoint(const struct host *host, const char *spelling, int libpfm_error,
                              struct event *event, char **why)
{
    AUTO_FREE char *cause = NULL;
    int r = tracepoint_encode(host->root, spelling, &event->attr, &cause);

    if (r == 0)
        event->description = xasprintf("Hits of the kernel's tracepoint %s", spelling);
    if (r == 0 || (cause && libpfm_error == -ENOENT))
        return r == 0 ? 0 : fail(why, r, "%s", cause);
    return libpfm_error;
}

/* Any spelling without slashes or perf's modifiers. -ENOENT leaves the reason to the caller. */
static int resolve_plain(struct resolver *resolver, const struct config_line *line,
                         bool sysfs_first, struct event *event, char **why)
{
    const struct host *host = resolver->host;
    const struct pmu *pmu;
    const struct pmu_event *listed = sysfs_event_find(&host->pmus, line->event, &pmu);
    int r = -ENOENT;

    if (text_after(line->event, "RAW:"))
        r = resolve_raw(line, event);
    else if (energy_is_spelled(line->event))
        r = energy_resolve(host, line, event, why);
    else if (!listed || !sysfs_first)
        r = libpfm_encode(line->event, &event->attr, &event->description, why);
    if (r < 0 && !listed)
        r = resolve_tracepoint(host, line->event, r, event, why);
    if (r == 0) {
        event->pmu = pmus_find_type(&host->pmus, event->attr.fields.type);
        if (resolver->diags && line->n_terms > 0)
            diag_add(resolver->diags, DIAG_NOTE, line->number,
                     "%s: is ignored: only a sysfs event takes such terms", line->terms[0].name);
        return 0;
    }

    if (listed)
        return sysfs_event_resolve(resolver, pmu, listed, line, event, why);
    if (r == -ENOENT && pmu && pmu->fault)
        return fail(why, -EIO, "%s", pmu->fault);
    return r == -ENOENT ? bare_event_resolve(resolver, line, event, why) : r;
}

/* For an event that ends in a colon and perf's modifiers. */
static int resolve_modified(struct resolver *resolver, const struct config_line *line,
                            bool sysfs_first, struct event *event, char **why)
{
    const char *colon = strrchr(line->event, ':');
    AUTO_FREE char *stem = NULL;
    struct config_line bare = *line;
    int r;

    if (!colon || !text_made_of(colon + 1, MODIFIERS) || energy_is_spelled(line->event))
        return -ENOENT;
    stem = xstrndup(line->event, (size_t) (colon - line->event));
    bare.event = stem;
    *event = (struct event){.spelling = xstrdup(stem)};
    r = resolve_plain(resolver, &bare, sysfs_first, event, why);
    text_append(&event->spelling, "", "%s", colon);
    modifiers_apply(colon + 1, &event->attr.fields);
    return r;
}

/*
 * libpfm4 goes first, since stock's files depend on it. But it reads :H as its own :h, and on the
 * kernel's generic and raw events, which people copy from perf, that would count something else.
 */
static bool prefers_perf_modifiers(const char *spelling, const struct event *by_libpfm)
{
    const char *colon = strrchr(spelling, ':');
    uint32_t type = by_libpfm->attr.fields.type;
    bool is_raw_code =
        spelling[0] == 'r' && spelling[1 + strspn(spelling + 1, DIGITS "abcdefABCDEF")] == ':';

    return colon && strcmp(colon, ":H") == 0 && (type < PERF_TYPE_RAW || is_raw_code);
}

static int resolve(struct resolver *resolver, const struct config_line *line, bool sysfs_first,
                   struct event *event, char **why)
{
    struct event modified = {0};
    AUTO_FREE char *modified_why = NULL;
    int r, modified_r;

    if (strchr(line->event, '/'))
        return slashed_event_resolve(resolver, line, event, why);
    r = resolve_plain(resolver, line, sysfs_first, event, why);
    if (r == 0 && !prefers_perf_modifiers(line->event, event))
        return 0;

    modified_r = resolve_modified(resolver, line, sysfs_first, &modified, &modified_why);
    if (modified_r == 0 || (r == -ENOENT && modified_r != -ENOENT)) {
        event_clear(event);
        *event = modified;
        return modified_r == 0 ? 0 : fail(why, modified_r, "%s", modified_why);
    }
    event_clear(&modified);
    return r == -ENOENT ? suggest_event(resolver, line->event, why) : r;
}

int event_resolve(struct resolver *resolver, const struct config_line *line, bool sysfs_first,
                  struct event *event, char **why)
{
    int r;

    *event = (struct event){.spelling = xstrdup(line->event)};
    if (line->error)
        return fail(why, -EINVAL, "%s", line->error);
    if (resolver->host->fault)
        return fail(why, -EIO, "%s", resolver->host->fault);
    r = resolve(resolver, line, sysfs_first, event, why);
    event->attr.fields.pinned |= line->is_pinned;
    return r;
}

bool event_is_package_wide(const struct event *event)
{
    return event->attr.fields.type == EVENT_TYPE_RAPL ||
           (event->pmu && event->pmu->reach == PMU_UNCORE) ||
           (event->listed && event->listed->per_package);
}

void event_clear(struct event *event)
{
    free(event->spelling);
    free(event->unit);
    free(event->description);
    *event = (struct event){0};
}

void resolver_clear(struct resolver *resolver)
{
    strings_clear(&resolver->spellings);
}
