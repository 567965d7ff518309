// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/log.h"

#include "agent/pcp.h"
#include "cgroup/status.h"

static int priority_of(enum severity severity)
{
    return severity == DIAG_ERROR ? LOG_ERR : severity == DIAG_NOTE ? LOG_INFO : LOG_WARNING;
}

void log_diags(const struct diags *diags, const struct diags *logged, const char *path)
{
    AUTO(map_clear) struct map old = {0};
    AUTO(map_clear) struct map told = {0};

    if (logged)
        ARRAY_FOREACH (diag, logged->items, logged->count)
            map_add(&old, diag->text, diag);
    ARRAY_FOREACH (diag, diags->items, diags->count) {
        AUTO_FREE char *text = map_get(&old, diag->text) ? NULL : diag_text(diag, &told);

        if (text && diag->line == 0)
            pmNotifyErr(priority_of(diag->severity), "%s: %s", path, text);
        else if (text)
            pmNotifyErr(priority_of(diag->severity), "%s:%u: %s", path, diag->line, text);
    }
}

/* Takes over the text, which may be NULL. */
static void log_news(char **last, char *text)
{
    if (text && !text_equal(text, *last))
        pmNotifyErr(LOG_INFO, "%s", text);
    free(*last);
    *last = text;
}

void log_counters(const struct counter_set *set, const char *path, bool was_loaded)
{
    static char *method, *summary;
    AUTO_FREE char *online = cpuset_format(&set->plan->host->topology.online);
    size_t n_open = 0;

    log_news(&method, batch_describe(&set->batch));
    ARRAY_FOREACH (item, set->events, set->n_events) {
        const struct counted_event *event = *item;
        const struct perf_event_attr *attr = &event->attr.fields;
        AUTO_FREE char *cpus = NULL;

        if (!event->plan)
            continue;
        n_open += event_state(event) <= STATE_PAUSED;
        if (!pmDebugOptions.appl0 || event->plan->verdict != PLAN_COUNT)
            continue;
        cpus = cpuset_format(&event->plan->cpus);
        pmNotifyErr(LOG_DEBUG, "%s: type=%u config=%#llx config1=%#llx config2=%#llx cpus=%s",
                    event->name, attr->type, attr->config, attr->config1, attr->config2, cpus);
    }
    if (was_loaded)
        free_pointer(&summary);
    log_news(&summary, xasprintf("%s: %zu of %zu events are open, with CPUs %s online", path,
                                 n_open, set->plan->n_events, online));
}

void log_cgroups(const struct cgroup_set *set, bool was_loaded)
{
    static char *method, *scan;
    static bool told_omitted, told_dropped;
    AUTO_FREE char *omission = cgroup_set_describe_omission(set);

    log_news(&method, cgroup_set_describe_method(set));
    log_news(&scan, cgroup_set_describe_scan(set));
    if (omission && !told_omitted && !was_loaded)
        pmNotifyErr(LOG_WARNING, "%s; perfevent.cgroup.omitted counts them", omission);
    told_omitted = !was_loaded && (told_omitted || omission);
    if (set->n_dropped > 0 && !told_dropped)
        pmNotifyErr(LOG_WARNING, "cgroups end so often that some are forgotten before keep= has "
                                 "passed; perfevent.cgroup.dropped counts them, and a higher max= "
                                 "makes room");
    told_dropped = set->n_dropped > 0;
}
