// SPDX-License-Identifier: GPL-2.0-or-later
#include "tools/status/status.h"

#include "base/clock.h"
#include "base/map.h"
#include "client/breaks.h"
#include "formula/figure.h"
#include "render/message.h"

/* One event's metrics. Any of them may be NULL. */
struct event_metrics {
    char *name;
    int instance; /* Of perfevent.event.state. */
    bool is_per_cgroup;
    const struct pcp_metric *value, *duty, *enabled, *running;
    const struct pcp_metric *total; /* The host's. */
};

struct survey {
    struct reader *reader;
    struct breaks breaks;
    const struct pcp_metric *version, *errors, *stale, *differs, *faults, *holders;
    const struct pcp_metric *bpf_reads, *bpf_jobs, *bpf_lost, *bpf_reason;
    const struct pcp_metric *states, *reasons, *optional, *enabled, *running, *free_counters;
    struct event_metrics *events;
    size_t n_events;
};

json_t *lines_json(const struct pcp_metric *metric)
{
    AUTO(strings_clear)
    struct strings lines = strings_split(metric_text(metric, NO_INSTANCE), "\n");

    return strings_json(&lines);
}

const char *nonempty_text(const struct pcp_metric *metric, int instance)
{
    const char *text = metric_text(metric, instance);

    return text && text[0] != '\0' ? text : NULL;
}

/* The name is an instance of perfevent.event.state, such as cycles, derived.X or cgroup.cycles. */
static void want_event(struct survey *survey, const char *name, int instance)
{
    struct event_metrics *event = ARRAY_APPEND(survey->events, survey->n_events);
    const char *for_cgroups = text_after(name, "cgroup.");
    struct reader *reader = survey->reader;

    *event = (struct event_metrics){xstrdup(name), instance};
    event->value = reader_want(reader, "perfevent.hwcounters.%s.value", name);
    if (event->value) {
        event->duty = reader_want(reader, "perfevent.hwcounters.%s.dutycycle", name);
        event->total = reader_want(reader, "perfevent.host.hwcounters.%s.value", name);

        /* Each name costs a host two requests, and an agent that has these times added up will do.
         */
        if (reader->archive || !survey->enabled) {
            event->enabled = reader_want(reader, "perfevent.times.%s.enabled", name);
            event->running = reader_want(reader, "perfevent.times.%s.running", name);
        }
    } else if (for_cgroups) {
        event->is_per_cgroup = true;
        event->value = reader_want(reader, "perfevent.cgroup.hwcounters.%s.value", for_cgroups);
        event->duty = reader_want(reader, "perfevent.cgroup.hwcounters.%s.dutycycle", for_cgroups);
    } else if (text_after(name, "formula.")) {
        event->value = reader_want(reader, "perfevent.host.%s.value", name);
    } else {
        event->value = reader_want(reader, "perfevent.%s.value", name);
        event->total = reader_want(reader, "perfevent.host.%s.value", name);
    }
}

static void want_events_under(struct survey *survey, const char *subtree, const char *prefix)
{
    AUTO(strings_clear) struct strings names = reader_list(survey->reader, subtree, "value");

    ARRAY_FOREACH (name, names.items, names.count) {
        AUTO_FREE char *full = xasprintf("%s%s", prefix, *name);

        want_event(survey, full, NO_INSTANCE);
    }
}

/* Stock has no states, and an archive may lack them. The metrics' names must do then. */
static void want_events(struct survey *survey)
{
    for (size_t i = 0; i < metric_count(survey->states); i++) {
        int instance = sample_instance(&survey->states->newer, i);
        const char *name = reader_instance_name(survey->reader, survey->states, instance);

        if (name)
            want_event(survey, name, instance);
    }
    if (survey->n_events == 0) {
        want_events_under(survey, "perfevent.hwcounters", "");
        want_events_under(survey, "perfevent.derived", "derived.");
    }
}

/* Over all its instances. There is no value if those have changed. */
static long double total_growth(const struct pcp_metric *metric)
{
    long double total = 0;

    if (!metric || metric->newer.count == 0 || metric->newer.count != metric->older.count)
        return NAN;
    for (size_t i = 0; i < metric->newer.count; i++)
        total += metric_growth(metric, sample_instance(&metric->newer, i));
    return total;
}

/* A cgroup includes its descendants, so only the outermost are added up. */
static long double growth_of_cgroups(struct reader *reader, const struct pcp_metric *metric)
{
    AUTO(map_clear) struct map paths = {0};
    AUTO_FREE const char **names = xcalloc(metric_count(metric), sizeof(*names));
    long double total = metric_count(metric) > 0 ? 0 : NAN;

    for (size_t i = 0; i < metric_count(metric); i++) {
        names[i] = reader_instance_name(reader, metric, sample_instance(&metric->newer, i));
        if (names[i])
            map_add(&paths, names[i], names[i]);
    }
    for (size_t i = 0; i < metric_count(metric); i++)
        if (names[i] && !map_has_ancestor(&paths, names[i]))
            total += metric_growth(metric, sample_instance(&metric->newer, i));
    return total;
}

static long double mean_of(const struct pcp_metric *metric)
{
    return metric_sum(metric) / metric_count(metric);
}

/* The host's total counts each unit once. An event on only some CPUs has none, and is added up. */
static long double rate_of(const struct survey *survey, const struct event_metrics *event,
                           bool is_shared)
{
    const struct pcp_metric *metric =
        is_shared || !isnan(total_growth(event->total)) ? event->total : event->value;
    struct figure growth = figure_of(
        event->is_per_cgroup ? growth_of_cgroups(survey->reader, metric) : total_growth(metric));

    if (breaks_have_pause(&survey->breaks) || breaks_have_restart(&survey->breaks))
        growth.gaps = 1U << JOB_LOST;
    return figure_divide(growth, figure_of(metric_span(metric))).value;
}

/* A logger takes the times of the whole event with each sample, and those of each CPU seldom. */
static long double duty_of(const struct survey *survey, const struct event_metrics *event)
{
    long double duty = metric_growth(survey->running, event->instance) /
                       metric_growth(survey->enabled, event->instance);

    if (isnan(duty))
        duty = total_growth(event->running) / total_growth(event->enabled);
    return isnan(duty) ? mean_of(event->duty) : duty;
}

static json_t *event_json(const struct survey *survey, const struct event_metrics *event)
{
    const char *state = nonempty_text(survey->states, event->instance);
    long double rate = NAN, level = NAN, duty = NAN;
    json_auto_t *labels = NULL;

    if (event->value && (!state || text_equal(state, "counting") || text_equal(state, "starved"))) {
        long double scale;

        labels = reader_labels_of(survey->reader, &event->value->desc);
        scale = isnan(number_at(labels, "scale")) ? 1 : number_at(labels, "scale");
        if (event->value->desc.sem == PM_SEM_COUNTER)
            rate = rate_of(survey, event, flag_at(labels, "shared")) * scale;
        else
            level = mean_of(event->value) * scale;
        duty = duty_of(survey, event);
    }
    return OBJECT({"name", text_json(event->name)}, {"state", text_json(state)},
                  {"reason", text_json(nonempty_text(survey->reasons, event->instance))},
                  {"rate", number_json((double) rate)}, {"level", number_json((double) level)},
                  {"unit", text_json(text_at(labels, "unit"))},
                  {"duty", number_json((double) duty)},
                  {"optional", json_boolean(metric_number(survey->optional, event->instance) > 0)});
}

static json_t *perfalloc_json(const struct survey *survey)
{
    long double paused = metric_number(survey->breaks.paused, NO_INSTANCE);

    return OBJECT({"paused", isnan(paused) ? json_null() : json_boolean(paused > 0)},
                  {"pauses", count_json(metric_number(survey->breaks.pauses, NO_INSTANCE))},
                  {"holders", text_json(nonempty_text(survey->holders, NO_INSTANCE))},
                  {"in_interval", json_boolean(breaks_have_pause(&survey->breaks))});
}

/* Stock and the earlier releases do not tell. */
static json_t *bpf_json(const struct survey *survey)
{
    if (metric_count(survey->bpf_reads) == 0)
        return json_null();
    return OBJECT({"reads", json_boolean(metric_number(survey->bpf_reads, NO_INSTANCE) > 0)},
                  {"jobs", json_boolean(metric_number(survey->bpf_jobs, NO_INSTANCE) > 0)},
                  {"lost", json_boolean(metric_number(survey->bpf_lost, NO_INSTANCE) > 0)},
                  {"reason", text_json(nonempty_text(survey->bpf_reason, NO_INSTANCE))});
}

static json_t *survey_json(const struct survey *survey)
{
    const struct reader *reader = survey->reader;
    json_t *events = json_array();
    double interval = NAN;

    ARRAY_FOREACH (event, survey->events, survey->n_events) {
        interval = fmin(interval, metric_span(event->value));
        if (nonempty_text(survey->states, event->instance) || metric_count(event->value) > 0)
            json_array_append_new(events, event_json(survey, event));
    }
    return OBJECT({"host", text_json(reader->host)}, {"archive", text_json(reader->archive)},
                  {"time", time_json((time_t) reader->time)}, {"interval", number_json(interval)},
                  {"version", text_json(nonempty_text(survey->version, NO_INSTANCE))},
                  {"errors", count_json(metric_number(survey->errors, NO_INSTANCE))},
                  {"faults", lines_json(survey->faults)},
                  {"stale", count_json(metric_number(survey->stale, NO_INSTANCE))},
                  {"differs", lines_json(survey->differs)}, {"perfalloc", perfalloc_json(survey)},
                  {"bpf", bpf_json(survey)},
                  {"free_counters", count_json(metric_number(survey->free_counters, NO_INSTANCE))},
                  {"events", events});
}

static void want_agent(struct survey *survey)
{
    struct reader *reader = survey->reader;

    survey->breaks = breaks_want(reader);
    survey->version = reader_want(reader, "perfevent.version");
    survey->errors = reader_want(reader, "perfevent.config.errors");
    survey->stale = reader_want(reader, "perfevent.config.stale");
    survey->differs = reader_want(reader, "perfevent.config.differs");
    survey->faults = reader_want(reader, "perfevent.config.reason");
    survey->holders = reader_want(reader, "perfevent.perfalloc.holders");
    survey->bpf_reads = reader_want(reader, "perfevent.bpf.reads");
    survey->bpf_jobs = reader_want(reader, "perfevent.bpf.jobs");
    survey->bpf_lost = reader_want(reader, "perfevent.bpf.lost");
    survey->bpf_reason = reader_want(reader, "perfevent.bpf.reason");
    survey->free_counters = reader_want(reader, "perfevent.counters.free");
    survey->reasons = reader_want(reader, "perfevent.event.reason");
    survey->optional = reader_want(reader, "perfevent.event.optional");
    survey->enabled = reader_want(reader, "perfevent.event.enabled");
    survey->running = reader_want(reader, "perfevent.event.running");
}

static void read_latest(struct reader *reader, double time)
{
    if (reader->archive)
        reader_look_back(reader, time);
    else
        fetch_or_quit(reader);
}

json_t *status_gather(struct reader *reader, uint64_t gap, double time)
{
    struct survey survey = {reader, .states = reader_want(reader, "perfevent.event.state")};
    json_t *status;

    read_latest(reader, time);
    want_agent(&survey);
    want_events(&survey);
    if (reader->n_metrics == 0 && reader->archive)
        quit(EXIT_FAILURE, "the archive has no perfevent metrics");
    if (reader->n_metrics == 0)
        quit_without_agent("pmcd has no perfevent agent running");
    if (!reader->archive) {
        fetch_or_quit(reader);
        clock_sleep(gap);
    }
    read_latest(reader, time);
    if (reader->time == 0)
        quit(EXIT_FAILURE, "the archive has no perfevent values up to that time");
    if (survey.states && survey.states->newer.error < 0)
        quit(EXIT_FAILURE, "the agent is not answering: %s", pmErrStr(survey.states->newer.error));
    status = survey_json(&survey);
    ARRAY_FOREACH (event, survey.events, survey.n_events)
        free(event->name);
    free(survey.events);
    return status;
}
