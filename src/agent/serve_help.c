// SPDX-License-Identifier: GPL-2.0-or-later
/* Help text for the metrics that come and go. The `help` file has the fixed ones. */
#include "agent/metrics.h"
#include "agent/serve.h"

static char *describe_exclusions(const struct perf_event_attr *attr)
{
    const struct {
        bool is_excluded;
        const char *name;
    } modes[] = {
        {attr->exclude_user, "user mode"},    {attr->exclude_kernel, "kernel mode"},
        {attr->exclude_hv, "the hypervisor"}, {attr->exclude_idle, "idle time"},
        {attr->exclude_host, "the host"},     {attr->exclude_guest, "guests"},
    };
    char *list = NULL;

    ARRAY_FOREACH (mode, modes, ARRAY_SIZE(modes))
        if (mode->is_excluded)
            text_append(&list, ", ", "%s", mode->name);
    return list ? list : xstrdup("nothing");
}

static char *describe_event(const struct event *event, const char *scope, bool is_brief)
{
    AUTO_FREE char *excluded = describe_exclusions(&event->attr.fields);
    AUTO_FREE char *what = text_printable(event->description);
    AUTO_FREE char *unit = text_printable(event->unit ? event->unit : "its true unit");
    char *text = NULL;

    if (is_brief)
        return take_pointer(&what);
    text_append(&text, "\n", "%s.", what);
    if (event->attr.fields.type != EVENT_TYPE_RAPL)
        text_append(&text, "\n", "Excludes: %s.", excluded);
    if (event->is_gauge)
        text_append(&text, "\n", "The value is the latest reading.");
    else
        text_append(&text, "\n",
                    "The value is the count %s.\nIf dutycycle is below 1, it includes an estimate "
                    "for the time spent waiting\nfor a counter.",
                    scope);
    if (event->scale > 0)
        text_append(&text, "\n", "Multiply it by %.17g for %s.", event->scale, unit);
    else if (event->unit)
        text_append(&text, "\n", "Its unit is %s.", unit);
    return text;
}

static char *describe_sum(const struct sum *sum, bool is_brief)
{
    char *text = xstrdup("Sum of scaled events, for each CPU");

    if (is_brief)
        return text;
    ARRAY_FOREACH (member, sum->members, sum->n_members)
        text_append(&text, "\n", "    %s x %.17g", member->event->name, member->scale);
    if (sum->reason)
        text_append(&text, "\n", "It has no values: %s", sum->reason);
    return text;
}

static char *describe_cgroup_sum(const struct cgroup_sum *sum, bool is_brief)
{
    char *text = xstrdup("Sum of scaled events, for each cgroup");

    if (is_brief)
        return text;
    ARRAY_FOREACH (member, sum->members, sum->n_members)
        text_append(&text, "\n", "    %s x %.17g", member->event->name, member->scale);
    if (sum->n_members == 0)
        text_append(&text, "\n", "It has no values: [cgroup] must list and count each member.");
    return text;
}

static char *describe_spare(const struct plan_spare *spare)
{
    AUTO_FREE char *text = xasprintf("Not counted: add %s.%s to [dynamic] in perfevent.conf",
                                     spare->pmu->name, spare->event->name);

    return text_printable(text);
}

static char *describe(const struct metric *metric, bool is_brief)
{
    const struct catalog_entry *entry = metric->entry;

    if (metric->kind == METRIC_DUTYCYCLE)
        return xstrdup("Share of the time since the start for which the event had a counter");
    if (metric->kind == METRIC_CGROUP_DUTYCYCLE)
        return xstrdup("Share of the cgroup's CPU time for which the event had a counter");
    if (metric->kind == METRIC_ENABLED)
        return xstrdup("Time for which the event has been switched on");
    if (metric->kind == METRIC_RUNNING)
        return xstrdup("Time for which the event has had a counter");
    if (!entry)
        return xstrdup("Not counted now: the name is kept for the loggers that still ask for it");
    if (entry->event)
        return describe_event(&entry->event->plan->event, "on each CPU since the agent started",
                              is_brief);
    if (entry->cgroup_event)
        return describe_event(&entry->cgroup_event->plan->source->event,
                              "of each cgroup and its descendants, over all CPUs", is_brief);
    if (entry->cgroup_sum)
        return describe_cgroup_sum(entry->cgroup_sum, is_brief);
    return entry->sum ? describe_sum(entry->sum, is_brief) : describe_spare(entry->spare);
}

static char *describe_indom(pmInDom indom)
{
    static const char *const texts[INDOM_NONE + 1] = {
        [INDOM_EVERY_CPU] = "CPUs, for the events that are counted on every one",
        [INDOM_SOME_CPUS] = "CPUs, for the events that are counted on only some",
        [INDOM_EVENTS] = "The events and derived events in perfevent.conf",
        [INDOM_CGROUPS] = "The cgroups that [cgroup] follows, and those that have just ended",
        [INDOM_RESCTRL_PACKAGES] = "Each resctrl group on each package, as PATH::PACKAGE",
        [INDOM_RESCTRL_CACHES] = "Each resctrl group on each L3 cache, as PATH::CACHE",
    };
    const char *text = texts[indoms_identify(&the_agent.catalog.indoms, indom)];

    return text ? xstrdup(text) : NULL;
}

static int on_text(int ident, int type, char **ret, pmdaExt *pmda)
{
    static char *text; /* The library sends it after we return, and never frees it. */
    struct metric metric;

    free_pointer(&text);
    if (type & PM_TEXT_INDOM)
        text = describe_indom((pmInDom) ident);
    else if (metric_from_pmid(&the_agent, (pmID) ident, &metric) == 0 && metric.id)
        text = describe(&metric, type & PM_TEXT_ONELINE);
    if (!text)
        return pmdaText(ident, type, ret, pmda);
    *ret = text;
    return 0;
}

void serve_help(pmdaInterface *dispatch)
{
    dispatch->version.seven.text = on_text;
}
