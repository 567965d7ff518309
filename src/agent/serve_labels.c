// SPDX-License-Identifier: GPL-2.0-or-later
/* Labels for CPUs and cgroups, and for an event's scale and unit. */
#include "agent/metrics.h"
#include "agent/serve.h"

/* PCP's limit on a label's value, with its quotes. */
enum {
    LONGEST_VALUE = 255
};

/* A value that is too long is left out, since a part of it could pass for another. */
static int add_text(pmLabelSet **labels, const char *name, const char *text)
{
    AUTO_FREE char *quoted = xstrdup("\"");

    for (; *text != '\0'; text++) {
        if (*text == '"' || *text == '\\')
            text_append(&quoted, "", "\\%c", *text);
        else if (*text < ' ' || *text > '~')
            text_append(&quoted, "", "\\u%04x", (unsigned char) *text);
        else
            text_append(&quoted, "", "%c", *text);
    }
    return strlen(quoted) + 1 < LONGEST_VALUE ? pmdaAddLabels(labels, "{\"%s\":%s\"}", name, quoted)
                                              : 0;
}

static void label_metric(pmID pmid, pmLabelSet **labels)
{
    const struct event *event = NULL;
    struct metric metric;

    if (metric_from_pmid(&the_agent, pmid, &metric) < 0)
        return;
    if (metric.file && metric.file->unit <= RESCTRL_FARADS)
        add_text(labels, "unit", metric.file->unit == RESCTRL_JOULES ? "Joules" : "Farads");
    if (metric.kind == METRIC_VALUE && metric.entry && metric.entry->event)
        event = &metric.entry->event->plan->event;
    if (metric.kind == METRIC_CGROUP_VALUE && metric.entry)
        event = &metric.entry->cgroup_event->plan->source->event;
    if (event && event->scale > 0)
        pmdaAddLabels(labels, "{\"scale\":%.17g}", event->scale);
    if (event && event->unit)
        add_text(labels, "unit", event->unit);
}

static int on_label(int ident, int type, pmLabelSet **labels, pmdaExt *pmda)
{
    enum indom indom = indoms_identify(&the_agent.catalog.indoms, (pmInDom) ident);

    if (type == PM_LABEL_INDOM && indom <= INDOM_SOME_CPUS)
        pmdaAddLabels(labels, "{\"device_type\":\"cpu\",\"indom_name\":\"per cpu\"}");
    else if (type == PM_LABEL_ITEM)
        label_metric((pmID) ident, labels);
    else if (type == PM_LABEL_INSTANCES)
        agent_refresh(&the_agent, indom);
    return pmdaLabel(ident, type, labels, pmda);
}

static int on_instance_label(pmInDom number, unsigned instance, pmLabelSet **labels)
{
    const struct indoms *indoms = &the_agent.catalog.indoms;
    const struct topology *topology = &the_agent.host->topology;
    enum indom indom = indoms_identify(indoms, number);
    int cpu = (int) instance;
    int node = domain_of(&topology->nodes, cpu);

    if (indom == INDOM_CGROUPS)
        return add_text(labels, "cgroup",
                        instances_find(&indoms->held[indom], (int) instance)->name);
    if (indom > INDOM_SOME_CPUS)
        return 0;
    if (node >= 0)
        pmdaAddLabels(labels, "{\"node\":%d}", node);
    return pmdaAddLabels(labels, "{\"cpu\":%d,\"package\":%d}", cpu,
                         domain_of(&topology->packages, cpu));
}

void serve_labels(pmdaInterface *dispatch)
{
    dispatch->version.seven.label = on_label;
    pmdaSetLabelCallBack(dispatch, on_instance_label);
}
