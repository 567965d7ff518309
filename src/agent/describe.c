// SPDX-License-Identifier: GPL-2.0-or-later
/* Help text and labels. */
#include "agent/metrics.h"

#include "config/presets.h"

/* PCP's limit on a label's value, with its quotes. */
enum {
    MAX_LABEL_VALUE = 255
};

/* What the metric's value counts, if it is an event's value that is counted now. */
static const struct encoding *encoding_of(const struct metric *metric)
{
    const struct series *series = metric->entry ? metric->entry->series : NULL;

    return metric->series && series && series->group && !metric->def->summary
               ? &series->event->encoding
               : NULL;
}

/* The cache that the series counts, or would count if the file had its events; or NULL. */
static const char *cache_level_of(const struct series *series)
{
    static const char *const standard[] = {"cache_references", "cache_misses", "cache_miss_ratio"};
    const struct host *host = the_agent.plan->host;
    const char *level = NULL;

    if (series->per_cpu)
        series = series->per_cpu;
    if (series->kind == SERIES_EVENT)
        return series->event ? encoding_cache_level(&series->event->encoding, host) : NULL;
    ARRAY_FOREACH (member, series->members, series->n_members)
        if (!level && member->event->event)
            level = encoding_cache_level(&member->event->event->encoding, host);
    ARRAY_FOREACH (name, standard, ARRAY_SIZE(standard))
        if (series->n_members == 0 && strcmp(series->name, *name) == 0)
            level = host_cache_level(host);
    return level;
}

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

static const struct {
    const char *noun;
    const char *count;
} scope_words[N_SCOPES] = {
    [SCOPE_CPU] = {"each CPU", "on each CPU since the agent started"},
    [SCOPE_CGROUP] = {"each cgroup", "of each cgroup and its descendants, over all CPUs"},
    [SCOPE_PACKAGE] = {"each package", "of each package, with each physical unit counted once"},
    [SCOPE_HOST] = {"the host", "of the host, with each physical unit counted once"},
};

/* A sum or a formula has no dutycycle of its own, to show that it is an estimate. */
static void add_estimate(const struct series *series, char **text)
{
    ARRAY_FOREACH (member, series->members, series->n_members) {
        struct perf_reading times = series_raw(member->event);

        if (times.running < times.enabled) {
            text_append(text, "\n", "It includes estimates, since %s has been multiplexed.",
                        member->event->name);
            return;
        }
    }
}

/* What the series leaves out, and why it has no value. */
static void add_caveats(const struct series *series, char **text)
{
    AUTO_FREE char *skipped = cpuset_format(&the_agent.plan->skipped);
    const struct series *basis = series->formula ? series : series->per_cpu;
    AUTO_FREE char *fault = basis ? series_fault(basis) : NULL;

    add_estimate(series, text);
    if (series->scope >= SCOPE_PACKAGE && the_agent.plan->skipped.n_ranges > 0)
        text_append(text, "\n",
                    "What is counted on each CPU or core leaves out CPU %s, by skip_cpus.",
                    skipped);
    if (series->why_unusable && !series->formula)
        text_append(text, "\n", "It has no values%s: %s",
                    series->scope == SCOPE_PACKAGE && series->n_members > 0 ? " for some packages"
                                                                            : "",
                    series->why_unusable);
    else if (fault)
        text_append(text, "\n", "It may lack values: %s", fault);
}

static char *describe_event(const struct encoding *encoding, const struct series *series,
                            bool is_brief)
{
    AUTO_FREE char *excluded = describe_exclusions(&encoding->attr.fields);
    AUTO_FREE char *what = text_printable(encoding->description);
    AUTO_FREE char *unit =
        text_printable(encoding->scale_unit ? encoding->scale_unit : "its true unit");
    char *text = NULL;

    if (is_brief)
        return take_pointer(&what);
    text_append(&text, "\n", "%s.", what);
    if (encoding->kind == ENCODING_PERF)
        text_append(&text, "\n", "Excludes: %s.", excluded);
    if (encoding->is_gauge)
        text_append(&text, "\n", "The value is the latest reading.");
    else
        text_append(&text, "\n",
                    "The value is the count %s.\nIf dutycycle is below 1, it includes an estimate "
                    "for the time spent waiting\nfor a counter.",
                    scope_words[series->scope].count);
    if (encoding->scale > 0)
        text_append(&text, "\n", "Multiply it by %.17g for %s.", encoding->scale, unit);
    else if (encoding->scale_unit)
        text_append(&text, "\n", "Its unit is %s.", unit);
    if (series->scope == SCOPE_CPU && plan_has_repeats(series->event))
        text_append(&text, "\n", "Several CPUs show one unit's count, so do not add them up.");
    add_caveats(series, &text);
    return text;
}

static char *describe_sum(const struct series *sum, bool is_brief)
{
    char *text = NULL;
    size_t length;
    FILE *stream = xopen_memstream(&text, &length);

    fprintf(stream, "Sum of scaled events, for %s", scope_words[sum->scope].noun);
    if (!is_brief)
        ARRAY_FOREACH (member, sum->members, sum->n_members)
            fprintf(stream, "\n    %s x %.17g", member->event->name, member->scale);
    xclose_memstream(stream);
    if (!is_brief)
        add_caveats(sum, &text);
    return text;
}

static char *describe_formula(const struct series *series, bool is_brief)
{
    const struct plan_formula *formula = series->formula;
    char *text = text_printable(formula->description[0] != '\0' ? formula->description
                                                                : "A formula of perfevent.conf");

    if (is_brief)
        return text;
    text_append(&text, "",
                ".\nThe value is for %s, over the interval since this client last fetched it.\n"
                "perfevent.formula.%s.expression has the formula.",
                scope_words[series->scope].noun, formula->name);
    add_caveats(series, &text);
    return text;
}

static char *describe_unconfigured(const struct plan_unconfigured *event)
{
    AUTO_FREE char *text = xasprintf("Not counted: add %s.%s to [dynamic] in perfevent.conf",
                                     event->pmu->name, event->event->name);

    return text_printable(text);
}

static char *describe_series(const struct metric *metric, bool is_brief)
{
    const struct series *series = metric->series;
    const char *level = cache_level_of(series);
    char *text;

    if (encoding_of(metric))
        text = describe_event(encoding_of(metric), series, is_brief);
    else if (series->kind == SERIES_FORMULA)
        text = describe_formula(series, is_brief);
    else
        text = describe_sum(series, is_brief);
    if (level && is_brief)
        text_append(&text, " ", "(cache level %s)", level);
    else if (level)
        text_append(&text, "\n",
                    "The cache level is %s here. It differs between CPUs, so compare only hosts\n"
                    "that have the same label cache_level.",
                    level);
    return text;
}

static char *describe(const struct metric *metric, bool is_brief)
{
    const struct catalog_entry *entry = metric->entry;
    const struct metric_def *def = metric->def;

    if (def->summary)
        return xstrdup(is_brief || !def->help ? def->summary : def->help);
    if (encoding_of(metric) || (metric->series && metric->series->kind != SERIES_EVENT))
        return describe_series(metric, is_brief);
    if (entry && entry->unconfigured)
        return describe_unconfigured(entry->unconfigured);
    return xstrdup("Not counted now: the name is kept for the loggers that still ask for it");
}

static char *describe_indom(pmInDom indom)
{
    static const char *const texts[INDOM_NONE + 1] = {
        [INDOM_EVERY_CPU] = "CPUs, for the events that are counted on every one",
        [INDOM_SOME_CPUS] = "CPUs, for the events that are counted on only some",
        [INDOM_EVENTS] = "The events, derived events and formulas in perfevent.conf",
        [INDOM_CGROUPS] = "The cgroups that [cgroup] follows, and those that have just ended",
        [INDOM_RESCTRL_PACKAGES] = "Each resctrl group on each package, as PATH::PACKAGE",
        [INDOM_RESCTRL_CACHES] = "Each resctrl group on each L3 cache, as PATH::CACHE",
        [INDOM_PACKAGES] = "The processor packages, or sockets, that have a CPU online",
        [INDOM_DERIVED] = "Each derived event at each scope, such as host.derived.joules",
        [INDOM_LIVES] = "Each cgroup of a path that has been made more than once, as PATH#N",
    };
    const char *text = texts[indoms_identify(&the_agent.catalog.indoms, indom)];

    return text ? xstrdup(text) : NULL;
}

static int on_text(int ident, int type, char **ret, pmdaExt *pmda)
{
    static char *text; /* The library sends it after we return, and never frees it. */
    struct metric metric;

    (void) pmda;
    free_pointer(&text);
    if (type & PM_TEXT_INDOM)
        text = describe_indom((pmInDom) ident);
    else if (metric_from_pmid((pmID) ident, &metric) == 0)
        text = describe(&metric, type & PM_TEXT_ONELINE);
    *ret = text;
    return text ? 0 : PM_ERR_TEXT;
}

/* A value that is too long is left out, since a part of it could pass for another. */
static void add_text(pmLabelSet **labels, const char *name, const char *text)
{
    char value[MAX_LABEL_VALUE + sizeof("\\uNNNN")] = "";
    int length = 0;

    for (; *text != '\0' && length < MAX_LABEL_VALUE; text++) {
        if (*text < ' ' || *text > '~') {
            length += sprintf(value + length, "\\u%04x", (unsigned char) *text);
            continue;
        }
        if (*text == '"' || *text == '\\')
            value[length++] = '\\';
        value[length++] = *text;
    }
    if (length + 2 < MAX_LABEL_VALUE)
        pmdaAddLabels(labels, "{\"%s\":\"%s\"}", name, value);
}

static bool has_repeats(const struct series *series)
{
    ARRAY_FOREACH (member, series->members, series->n_members)
        if (member->event->group && plan_has_repeats(member->event->event))
            return true;
    return series->group && plan_has_repeats(series->event);
}

static void label_metric(pmID pmid, pmLabelSet **labels)
{
    const struct encoding *encoding;
    struct metric metric;

    if (metric_from_pmid(pmid, &metric) < 0)
        return;
    if (metric.def->units >= UNITS_JOULES)
        add_text(labels, "unit", metric.def->units == UNITS_JOULES ? "Joules" : "Farads");
    if (metric.series && metric.series->scope == SCOPE_CPU && !metric.def->summary &&
        has_repeats(metric.series))
        pmdaAddLabels(labels, "{\"shared\":true}");
    if (metric.series && metric.series->formula && metric.series->formula->unit &&
        !metric.def->summary)
        add_text(labels, "unit", metric.series->formula->unit);
    if (metric.series && !metric.def->summary && cache_level_of(metric.series))
        add_text(labels, "cache_level", cache_level_of(metric.series));
    encoding = encoding_of(&metric);
    if (encoding && encoding->scale > 0)
        pmdaAddLabels(labels, "{\"scale\":%.17g}", encoding->scale);
    if (encoding && encoding->scale_unit)
        add_text(labels, "unit", encoding->scale_unit);
}

static int label_instances(int ident, enum indom indom, pmLabelSet **labels, pmdaExt *pmda)
{
    pmProfile *profile;
    int r;

    /* The library would log each such request, and any client can send them. */
    if (indom == INDOM_NONE)
        return PM_ERR_INDOM;
    if (!limits_begin_request(client_numbered(pmda->e_context)))
        return PM_ERR_AGAIN;
    agent_refresh(&the_agent, indom);

    /* The library would search the profile for each instance. Clients ask for them all anyway. */
    profile = take_pointer(&pmda->e_prof);
    r = pmdaLabel(ident, PM_LABEL_INSTANCES, labels, pmda);
    pmda->e_prof = profile;
    return r;
}

static int on_label(int ident, int type, pmLabelSet **labels, pmdaExt *pmda)
{
    enum indom indom = indoms_identify(&the_agent.catalog.indoms, (pmInDom) ident);

    if (type == PM_LABEL_INSTANCES)
        return label_instances(ident, indom, labels, pmda);
    if (type == PM_LABEL_INDOM && indom <= INDOM_SOME_CPUS)
        pmdaAddLabels(labels, "{\"device_type\":\"cpu\",\"indom_name\":\"per cpu\"}");
    else if (type == PM_LABEL_ITEM)
        label_metric((pmID) ident, labels);
    return pmdaLabel(ident, type, labels, pmda);
}

static int label_job(const struct job *job, pmLabelSet **labels)
{
    AUTO_FREE char *id = presets_find_job(the_agent.plan->cgroups.presets, job->path);
    AUTO_FREE char *path = strlen(job->path) < MAX_LABEL_VALUE ? text_as_instance(job->path) : NULL;

    if (id)
        add_text(labels, "job", id);
    if (path)
        add_text(labels, "cgroup", path);
    return (*labels)->nlabels;
}

static int on_instance_label(pmInDom number, unsigned which, pmLabelSet **labels)
{
    const struct indoms *indoms = &the_agent.catalog.indoms;
    const struct topology *topology = &the_agent.host->topology;
    enum indom indom = indoms_identify(indoms, number);
    const struct instance *instance =
        indom == INDOM_NONE ? NULL : indoms_find(indoms, indom, (int) which);
    int cpu = (int) which;
    int node = domain_of(&topology->nodes, cpu);

    if (instance && indom_is_of_jobs(indom))
        return label_job(instance->item, labels);
    if (instance && indom == INDOM_PACKAGES)
        return pmdaAddLabels(labels, "{\"package\":%d}", instance->number);
    if (!instance || indom > INDOM_SOME_CPUS)
        return 0;
    if (node >= 0)
        pmdaAddLabels(labels, "{\"node\":%d}", node);
    return pmdaAddLabels(labels, "{\"cpu\":%d,\"package\":%d}", cpu,
                         domain_of(&topology->units[UNIT_PACKAGE], cpu));
}

void serve_descriptions(pmdaInterface *dispatch)
{
    dispatch->version.seven.text = on_text;
    dispatch->version.seven.label = on_label;
    pmdaSetLabelCallBack(dispatch, on_instance_label);
}
