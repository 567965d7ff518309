// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/list_offers.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "config/line.h"
#include "host/pfm.h"
#include "host/tracepoint.h"
#include "plan/group.h"
#include "plan/sysfs_event.h"

struct search {
    const struct host *host;
    char *glob;
    json_t *offers;
    struct map taken; /* The spellings so far, since two of libpfm4's PMUs may share one. */
};

static bool is_sought(const struct search *search, const char *name)
{
    return fnmatch(search->glob, name, FNM_CASEFOLD) == 0;
}

/* The kernel allows names that a file, or PCP's namespace, cannot hold. */
static bool can_be_written(const char *name)
{
    AUTO(config_line_clear) struct config_line line = {0};
    AUTO(diags_clear) struct diags diags = {0};
    AUTO_FREE char *metric = name_from(name, NAMES_STRICT);
    AUTO_FREE char *copy = xstrdup(name);
    AUTO_FREE char *why = NULL;

    config_event_parse(&line, copy, false, &diags);
    return !line.error && !strpbrk(name, " #;[]/*?") && name_check(metric, &why) == 0;
}

static void offer(struct search *search, const char *source, const char *spelling,
                  const char *description)
{
    json_t *record;

    if (map_get(&search->taken, spelling))
        return;
    record = RECORD({"event", record_text(spelling)}, {"source", record_text(source)},
                    {"description", record_text(description)});
    json_array_append_new(search->offers, record);
    map_add(&search->taken, text_at(record, "event"), record);
}

static void offer_from_libpfm(const char *spelling, const char *description, void *context)
{
    AUTO_FREE char *own_description = NULL;
    AUTO_FREE char *generic = NULL;
    AUTO_FREE char *why = NULL;
    union perf_attr attr;

    if (!is_sought(context, spelling) || !can_be_written(spelling) ||
        libpfm_encode(spelling, &attr, &own_description, &why) < 0 ||
        attr.fields.type == PERF_TYPE_TRACEPOINT)
        return;
    generic = generic_describe(&attr);
    offer(context, "libpfm4", spelling, generic ? generic : description);
}

/* Intel's top-down events count only behind slots. */
static bool needs_slots(const struct search *search, const struct pmu *pmu,
                        const struct pmu_event *listed)
{
    struct resolver resolver = {.host = search->host};
    AUTO(event_clear) struct event event = {0};
    AUTO_FREE char *why = NULL;

    return text_after(listed->name, "topdown") &&
           sysfs_event_resolve(&resolver, pmu, listed, &(struct config_line){0}, &event, &why) ==
               0 &&
           event_needs_slots(&event);
}

static void offer_from_sysfs(struct search *search, const struct pmu *pmu,
                             const struct pmu_event *listed)
{
    AUTO(terms_clear) struct terms terms = {0};
    AUTO_FREE char *spelling = xasprintf("%s.%s", pmu->name, listed->name);
    AUTO_FREE char *description = NULL;
    AUTO_FREE char *unit = NULL;
    AUTO_FREE char *text = NULL;
    AUTO_FREE char *why = NULL;
    double scale = 1;

    if (!is_sought(search, spelling) || !can_be_written(spelling) ||
        pmu_read_terms(pmu, listed, &text, &why) < 0 || terms_parse(text, &terms, &why) < 0)
        return;
    description = xstrdup(listed->builtin ? listed->builtin->description : text);
    pmu_read_scale(pmu, listed, &scale);
    if (pmu_read_unit(pmu, listed, &unit) == 0)
        text_append(&description, "; ", "in units of %g %s", scale, unit);
    if (listed->snapshot)
        text_append(&description, "; ", "a gauge");

    ARRAY_FOREACH (term, terms.items, terms.count) {
        if (!text_equal(term->value, "?"))
            continue;
        text_append(&spelling, " ", "%s:0", term->name);
        text_append(&description, "; ", "choose your %s", term->name);
    }
    if (needs_slots(search, pmu, listed))
        text_append(&description, "; ", "write it in a group, as in {%s.slots,%s}", pmu->name,
                    spelling);
    offer(search, listed->builtin ? "software" : "sysfs", spelling, description);
}

static void offer_rapl(struct search *search)
{
    for (enum rapl_kind kind = 0; kind < N_RAPL_KINDS; kind++) {
        AUTO_FREE char *description = rapl_describe(&search->host->cpu, kind);
        AUTO_FREE char *spelling = xasprintf("RAPL:%s", rapl_name(kind));

        if (is_sought(search, spelling))
            offer(search, "rapl", spelling, description);
    }
}

static void offer_tracepoints(struct search *search, bool explains_absence)
{
    AUTO(strings_clear) struct strings spellings = {0};
    AUTO_FREE char *why = NULL;

    if (tracepoints_list(search->host->root, &spellings, &why) < 0 && explains_absence)
        say("no tracepoints are listed: %s", why);
    ARRAY_FOREACH (spelling, spellings.items, spellings.count)
        if (is_sought(search, *spelling) && can_be_written(*spelling))
            offer(search, "tracepoint", *spelling, "Hits of this tracepoint");
}

json_t *offers_find(const struct host *host, const char *pattern)
{
    struct search search = {host, xasprintf("*%s*", pattern ? pattern : ""), json_array()};

    libpfm_visit_events(offer_from_libpfm, &search);
    ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count)
        ARRAY_FOREACH (listed, pmu->events, pmu->n_events)
            offer_from_sysfs(&search, pmu, listed);
    if (host->cpu.vendor != VENDOR_OTHER)
        offer_rapl(&search);
    offer_tracepoints(&search, !pattern || json_array_size(search.offers) == 0);
    map_clear(&search.taken);
    free(search.glob);
    return search.offers;
}
