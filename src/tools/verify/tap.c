// SPDX-License-Identifier: GPL-2.0-or-later
/* perfevent.active is never fetched: that would take a 0 from the client that it was meant for. */
#include "tools/verify/verify.h"

#include <errno.h>

struct event_times {
    const struct pcp_metric *enabled, *running; /* Of an event of the CPUs. */
    const struct pcp_metric *duty;              /* Of a cgroup's event, which has no times. */
};

/* It has a reader of its own, so that a tap's fetches stay as light as they can be. */
char *agent_text(const char *name, const char *instance)
{
    AUTO(reader_close) struct reader reader = {0};
    const struct pcp_metric *metric;

    connect_or_quit(&reader);
    metric = reader_want(&reader, "perfevent.%s", name);
    fetch_or_quit(&reader);
    return text_copy(metric_text(metric, instance ? reader_instance_named(&reader, metric, instance)
                                                  : NO_INSTANCE));
}

static bool is_per_cgroup(const struct tap *tap)
{
    return text_after(tap->name, "cgroup.") != NULL;
}

static struct strings list_events(const struct tap *tap)
{
    const char *event =
        text_after(tap->name, is_per_cgroup(tap) ? "cgroup.hwcounters." : "hwcounters.");
    AUTO_FREE char *lines = event ? xstrdup(event) : agent_text("about.members", tap->name);

    return strings_split(lines, "\n");
}

int tap_explain_absence(const struct tap *tap, char **why)
{
    AUTO_FREE char *fault = agent_text("about.fault", tap->name);

    if (fault)
        return fail(why, -ENODATA, "%s has no values: %s", tap->name, fault);
    ARRAY_FOREACH (event, tap->events.items, tap->events.count) {
        AUTO_FREE char *instance = xasprintf("%s%s", is_per_cgroup(tap) ? "cgroup." : "", *event);
        AUTO_FREE char *reason = agent_text("event.reason", instance);

        if (reason && reason[0] != '\0')
            return fail(why, -ENODATA, "%s: %s", *event, reason);
    }
    return fail(why, -ENODATA, "%s had no value, or fell; see 'pcp perfevent status'", tap->name);
}

static struct event_times want_times(struct tap *tap, const char *event)
{
    struct reader *reader = &tap->reader;

    if (is_per_cgroup(tap))
        return (struct event_times){
            .duty = reader_want(reader, "perfevent.cgroup.hwcounters.%s.dutycycle", event)};
    return (struct event_times){reader_want(reader, "perfevent.times.%s.enabled", event),
                                reader_want(reader, "perfevent.times.%s.running", event)};
}

int tap_open(struct tap *tap, const char *name, char **why)
{
    tap_close(tap);
    connect_or_quit(&tap->reader);
    tap->name = xstrdup(name);
    tap->value = reader_want(&tap->reader, "perfevent.%s.value", name);
    if (!tap->value)
        return fail(why, -ENOENT, "the agent has no perfevent.%s.value; see its log", name);
    tap->breaks = breaks_want(&tap->reader);
    tap->events = list_events(tap);
    tap->times = xcalloc(tap->events.count, sizeof(*tap->times));
    for (size_t i = 0; i < tap->events.count; i++)
        tap->times[i] = want_times(tap, tap->events.items[i]);

    fetch_or_quit(&tap->reader);
    if (metric_count(tap->value) > 0 || (is_per_cgroup(tap) && tap->events.count > 0))
        return 0;
    return tap_explain_absence(tap, why);
}

void tap_close(struct tap *tap)
{
    reader_close(&tap->reader);
    free(tap->name);
    strings_clear(&tap->events);
    free(tap->times);
    *tap = (struct tap){0};
}

/* All page faults or the minor ones, in user mode on the host. */
static bool counts_page_faults(const char *encoding)
{
    AUTO(strings_clear) struct strings words = strings_split(encoding, " ,");

    return strings_has(&words, "type=1") &&
           (strings_has(&words, "config=0x2") || strings_has(&words, "config=0x5")) &&
           !strstr(encoding, "user") && !strstr(encoding, "host");
}

/* A site can give an event any name, so each one's encoding is asked for. */
int tap_open_page_faults(struct tap *tap, const char *scope, char **why)
{
    AUTO(reader_close) struct reader reader = {0};
    AUTO(strings_clear) struct strings events = {0};
    AUTO_FREE char *subtree = xasprintf("perfevent.%shwcounters", scope);
    AUTO_FREE char *cause = NULL;
    const struct pcp_metric *encodings;

    connect_or_quit(&reader);
    encodings = reader_want(&reader, "perfevent.about.encoding");
    fetch_or_quit(&reader);
    events = reader_list(&reader, subtree, "value");
    ARRAY_FOREACH (event, events.items, events.count) {
        AUTO_FREE char *instance = xasprintf("%s%s", scope, *event);
        AUTO_FREE char *name = xasprintf("%shwcounters.%s", scope, *event);

        if (counts_page_faults(
                metric_text(encodings, reader_instance_named(&reader, encodings, instance))) &&
            tap_open(tap, name, &cause) == 0)
            return 0;
    }
    return fail(why, -ENOENT, "%s",
                cause ? cause
                      : "the agent counts no page faults; add software.page-faults to [dynamic] in "
                        "perfevent.conf");
}

int tap_open_host_total(struct tap *tap, const struct host *host, const char *name, char **why)
{
    AUTO_FREE char *total = xasprintf("host.derived.%s", name);
    size_t n_packages = host->topology.units[UNIT_PACKAGE].count;
    const struct pcp_metric *packages;
    int r = tap_open(tap, total, why);

    if (r < 0)
        return r;
    packages = reader_want(&tap->reader, "perfevent.package.derived.%s.value", name);
    fetch_or_quit(&tap->reader);
    if (metric_count(packages) < n_packages)
        return fail(why, -ENODATA,
                    "%s covers %zu of the %zu packages; leave a CPU of each out of skip_cpus",
                    total, metric_count(packages), n_packages);
    return 0;
}

/* The host's count has no instance, and depends on the event's times on all its CPUs. */
static void add_times(const struct event_times *times, int instance, struct growth *growth)
{
    double longest = NAN;

    growth->duty = fmin(growth->duty, (double) metric_number(times->duty, instance));
    for (size_t i = 0; i < metric_count(times->enabled); i++) {
        int cpu = sample_instance(&times->enabled->newer, i);
        double enabled = (double) metric_growth(times->enabled, cpu);

        if (instance != NO_INSTANCE && instance != cpu)
            continue;
        longest = fmax(longest, enabled / (double) SECOND);
        growth->duty = fmin(growth->duty, (double) metric_growth(times->running, cpu) / enabled);
    }
    growth->enabled = fmin(growth->enabled, longest);
}

struct growth tap_fetch(struct tap *tap, int instance)
{
    struct growth growth = {.enabled = NAN, .duty = NAN};

    fetch_or_quit(&tap->reader);
    growth.count = (double) metric_growth(tap->value, instance);
    growth.seconds = metric_span(tap->value);
    growth.was_paused = breaks_have_pause(&tap->breaks);
    ARRAY_FOREACH (times, tap->times, tap->events.count)
        add_times(times, instance, &growth);
    return growth;
}

struct cpuset tap_cpus(const struct tap *tap)
{
    struct cpuset cpus = {0};

    for (size_t i = 0; i < metric_count(tap->value); i++)
        cpuset_add(&cpus, sample_instance(&tap->value->newer, i));
    return cpus;
}
