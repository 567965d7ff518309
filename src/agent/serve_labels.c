// SPDX-License-Identifier: GPL-2.0-or-later
/* Labels for CPUs, and for an event's scale and unit. */
#include "agent/metrics.h"
#include "agent/serve.h"

/* PCP allows a label 255 bytes of value, and quoting can make six of one. */
enum {
    LONGEST_UNIT = 40
};

static bool is_cpu_indom(pmInDom indom)
{
    const pmdaIndom *indoms = the_agent.catalog.indoms;

    return indom == indoms[INDOM_EVERY_CPU].it_indom || indom == indoms[INDOM_SOME_CPUS].it_indom;
}

/* The inside of a JSON string. */
static char *quote(const char *text)
{
    char *quoted = xstrdup("");

    for (size_t i = 0; text[i] != '\0' && i < LONGEST_UNIT; i++) {
        if (text[i] < ' ' || text[i] > '~' || text[i] == '"' || text[i] == '\\')
            text_append(&quoted, "", "\\u%04x", (unsigned char) text[i]);
        else
            text_append(&quoted, "", "%c", text[i]);
    }
    return quoted;
}

static void label_metric(pmID pmid, pmLabelSet **labels)
{
    const struct event *event;
    struct metric metric;

    if (metric_from_pmid(&the_agent, pmid, &metric) < 0 || metric.kind != METRIC_VALUE ||
        !metric.entry || !metric.entry->event)
        return;
    event = &metric.entry->event->plan->event;
    if (event->scale > 0)
        pmdaAddLabels(labels, "{\"scale\":%.17g}", event->scale);
    if (event->unit) {
        AUTO_FREE char *unit = quote(event->unit);

        pmdaAddLabels(labels, "{\"unit\":\"%s\"}", unit);
    }
}

static int on_label(int ident, int type, pmLabelSet **labels, pmdaExt *pmda)
{
    if (type == PM_LABEL_INDOM && is_cpu_indom((pmInDom) ident))
        pmdaAddLabels(labels, "{\"device_type\":\"cpu\",\"indom_name\":\"per cpu\"}");
    else if (type == PM_LABEL_ITEM)
        label_metric((pmID) ident, labels);
    return pmdaLabel(ident, type, labels, pmda);
}

static int on_instance_label(pmInDom indom, unsigned instance, pmLabelSet **labels)
{
    const struct topology *topology = &the_agent.host->topology;
    int cpu = (int) instance;
    int node = domain_of(&topology->nodes, cpu);

    if (!is_cpu_indom(indom))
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
