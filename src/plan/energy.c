// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/energy.h"

#include <errno.h>
#include <stdlib.h>

#include "base/spell.h"

#define RAPL_PREFIX "RAPL:"

bool energy_is_spelled(const char *spelling)
{
    const char *name = text_after(spelling, RAPL_PREFIX);

    return name && name[0] != ':';
}

int energy_resolve(const struct host *host, const struct config_line *line, struct event *event,
                   char **why)
{
    AUTO_FREE char *valid = NULL;
    enum rapl_kind kind = 0;

    for (; kind < N_RAPL_KINDS; kind++) {
        if (spelled_alike(text_after(line->event, RAPL_PREFIX), rapl_name(kind)))
            break;
        text_append(&valid, ", ", "%s", rapl_name(kind));
    }
    if (kind == N_RAPL_KINDS)
        return fail(why, -ENODEV, "there is no such RAPL event; choose from %s", valid);
    if (rapl_is_per_core(&host->cpu, kind) &&
        (line->placement == PLACE_NODE || line->placement == PLACE_PACKAGE))
        return fail(
            why, -ENODEV,
            "on AMD this is the energy of one core, not of the package's cores; place it on "
            "one CPU of each core, or use RAPL:PACKAGE_ENERGY");

    event->attr.fields.type = EVENT_TYPE_RAPL;
    event->attr.fields.config = kind;
    event->is_gauge = kind >= RAPL_THERMAL_SPEC;
    event->unit = xstrdup(event->is_gauge ? "mW" : "mJ");
    event->description = rapl_describe(&host->cpu, kind);
    return 0;
}

void energy_locate(const struct host *host, struct plan_event *event, struct diags *diags)
{
    AUTO(cpuset_clear) struct cpuset asked = event->cpus;
    AUTO(cpuset_clear) struct cpuset failed = {0};
    AUTO_FREE char *list = NULL;
    AUTO_FREE char *why = NULL;

    event->cpus = (struct cpuset){0};
    CPUSET_FOREACH (cpu, &asked) {
        enum rapl_kind kind = (enum rapl_kind) event->event.attr.fields.config;
        struct meter meter;
        int r = rapl_locate(host, kind, cpu, &meter, &why);

        cpuset_add(r < 0 ? &failed : &event->cpus, cpu);
        if (r == 0)
            *ARRAY_APPEND(event->meters, event->n_meters) = meter;
    }
    if (failed.n_ranges == 0)
        return;
    if (event->n_meters == 0) {
        plan_withdraw(event, why, diags);
        return;
    }
    list = cpuset_format(&failed);
    text_append(&event->reason, "; ", "on CPU %s, %s", list, why);
    diag_add(diags, DIAG_UNAVAILABLE, event->line, "%s: on CPU %s, %s", event->event.spelling, list,
             why);
}
