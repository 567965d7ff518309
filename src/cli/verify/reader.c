// SPDX-License-Identifier: GPL-2.0-or-later
/* perfevent.active is never fetched: that would take a 0 from the client that it was meant for. */
#include "cli/verify/reader.h"

#include <errno.h>
#include <math.h>

#include "base/clock.h"
#include "base/diag.h"

#define NO_VALUES "It has no values: "
#define MEMBER_INDENT "\n    "

/* The long help text of perfevent.NAME.value, or an empty one. */
static char *help_of(const char *name)
{
    AUTO_FREE char *metric = xasprintf("perfevent.%s.value", name);
    char *text;
    pmID pmid;

    if (pmLookupName(1, (const char *[]){metric}, &pmid) < 0 ||
        pmLookupText(pmid, PM_TEXT_HELP, &text) < 0)
        return xstrdup("");
    return text;
}

static char *why_in_help(const char *name)
{
    AUTO_FREE char *help = help_of(name);
    const char *why = strstr(help, NO_VALUES);

    return why ? xstrdup(why + strlen(NO_VALUES)) : NULL;
}

/* A derived event's help text has a line "    EVENT x SCALE" for each member. */
static struct strings list_events(const char *name)
{
    const char *event = text_after(name, "hwcounters.");
    AUTO_FREE char *help = help_of(name);
    struct strings events = {0};

    event = event ? event : text_after(name, "cgroup.hwcounters.");
    if (event) {
        strings_take(&events, xstrdup(event));
        return events;
    }
    for (const char *line = help; (line = strstr(line, MEMBER_INDENT));) {
        line += strlen(MEMBER_INDENT);
        strings_take(&events, xstrndup(line, strcspn(line, " \n")));
    }
    return events;
}

/* NAME, from perfevent.NAME.value. */
static char *name_of(const char *metric)
{
    const char *name = text_after(metric, "perfevent.");

    return xstrndup(name, strlen(name) - strlen(".value"));
}

char *reader_why_absent(struct reader *reader)
{
    struct history *reasons = source_want(&reader->source, "event.reason");
    AUTO_FREE char *name = name_of(reader->metric);
    AUTO_FREE char *why = why_in_help(name);

    if (why)
        return xasprintf("%s has no values: %s", name, why);
    if (reasons) {
        source_read_latest(&reader->source, reasons);
        ARRAY_FOREACH (event, reader->events.items, reader->events.count) {
            int instance = pmLookupInDom(reasons->desc.indom, *event);
            const struct value *reason = latest_value(reasons, instance);

            if (reason && reason->text[0] != '\0')
                return xasprintf("%s: %s", *event, reason->text);
        }
    }
    return xasprintf("%s had no value, or fell; see 'pcp perfevent status'", name);
}

static void want_times(struct reader *reader, bool is_per_cgroup)
{
    struct source *source = &reader->source;

    reader->times = xcalloc(reader->events.count, sizeof(*reader->times));
    for (size_t i = 0; i < reader->events.count; i++) {
        const char *event = reader->events.items[i];

        if (is_per_cgroup) {
            reader->times[i].duty = source_want(source, "cgroup.hwcounters.%s.dutycycle", event);
        } else {
            reader->times[i].enabled = source_want(source, "times.%s.enabled", event);
            reader->times[i].running = source_want(source, "times.%s.running", event);
        }
    }
}

int count_reader_open(struct reader *reader, const char *name, char **why)
{
    struct source *source = &reader->source;
    bool is_per_cgroup = text_after(name, "cgroup.");
    AUTO_FREE char *flaw = NULL;

    count_reader_close(reader);
    source_open(source);
    reader->metric = xasprintf("perfevent.%s.value", name);
    reader->value = source_want(source, "%s.value", name);
    if (!reader->value)
        return fail(why, -ENOENT, "the agent has no %s; restart it if it has been upgraded",
                    reader->metric);
    reader->paused = source_want(source, "perfalloc.paused");
    reader->pauses = source_want(source, "perfalloc.pauses");
    reader->holders = source_want(source, "perfalloc.holders");
    reader->events = list_events(name);
    want_times(reader, is_per_cgroup);

    source_read_next(source);
    if (reader->value->newer.count > 0)
        return 0;
    flaw = why_in_help(name);
    if (is_per_cgroup && !flaw && reader->events.count > 0)
        return 0;
    free(flaw);
    flaw = reader_why_absent(reader);
    return fail(why, -ENODATA, "%s", flaw);
}

void count_reader_close(struct reader *reader)
{
    if (reader->metric)
        source_close(&reader->source);
    free(reader->metric);
    strings_clear(&reader->events);
    free(reader->times);
    *reader = (struct reader){0};
}

/* A site can give an event any name, but its help text says what it counts. */
static bool counts_page_faults(const char *help)
{
    static const char *const openings[] = {
        "Page faults (",
        "Page faults that needed no I/O (",
        "The kernel's event page-faults of PMU software ",
        "The kernel's event minor-faults of PMU software ",
        "The event config=2 of PMU software.",
        "The event config=0x2 of PMU software.",
        "The event config=5 of PMU software.",
        "The event config=0x5 of PMU software.",
    };
    const char *line = strstr(help, "Excludes: ");
    AUTO_FREE char *excluded = line ? xstrndup(line, strcspn(line, "\n")) : xstrdup("");

    if (strstr(excluded, "user mode") || strstr(excluded, "the host"))
        return false;
    ARRAY_FOREACH (opening, openings, ARRAY_SIZE(openings))
        if (text_after(help, *opening))
            return true;
    return false;
}

static struct strings find_page_faults(const char *subtree)
{
    AUTO_FREE char *top = xasprintf("perfevent.%s", subtree);
    AUTO(strings_clear) struct strings metrics = {0};
    AUTO(source_close) struct source source;
    struct strings found = {0};

    source_open(&source);
    metrics = list_metrics(top, ".value");
    ARRAY_FOREACH (metric, metrics.items, metrics.count) {
        AUTO_FREE char *name = name_of(*metric);
        AUTO_FREE char *help = help_of(name);

        if (counts_page_faults(help))
            strings_take(&found, take_pointer(&name));
    }
    return found;
}

int reader_open_page_faults(struct reader *reader, const char *subtree, char **why)
{
    AUTO(strings_clear) struct strings names = {0};

    count_reader_close(reader); /* PCP has one current context, and the search takes it. */
    names = find_page_faults(subtree);
    if (names.count == 0)
        return fail(why, -ENOENT,
                    "the agent counts no page faults; add software.page-faults to [dynamic] in "
                    "perfevent.conf");
    for (size_t i = 0; i + 1 < names.count; i++)
        if (count_reader_open(reader, names.items[i], NULL) == 0)
            return 0;
    return count_reader_open(reader, names.items[names.count - 1], why);
}

/* The host's count has no instance, and depends on the event's times on all its CPUs. */
static void add_times(const struct event_times *times, int instance, struct interval *interval)
{
    const struct value *duty = latest_value(times->duty, instance);
    double longest = NAN;

    if (duty)
        interval->duty = fmin(interval->duty, (double) duty->number);
    if (!times->enabled)
        return;
    ARRAY_FOREACH (value, times->enabled->newer.values, times->enabled->newer.count) {
        double enabled = history_growth(times->enabled, value->instance);

        if (instance != (int) PM_IN_NULL && instance != value->instance)
            continue;
        longest = fmax(longest, enabled / (double) SECOND);
        interval->duty =
            fmin(interval->duty, history_growth(times->running, value->instance) / enabled);
    }
    interval->enabled = fmin(interval->enabled, longest);
}

struct interval count_reader_next(struct reader *reader, int instance)
{
    struct interval interval = {.enabled = NAN, .duty = NAN};

    source_read_next(&reader->source);
    interval.count = history_growth(reader->value, instance);
    interval.seconds = reader->value->newer.time - reader->value->older.time;
    interval.was_paused = was_paused_between(reader->paused, reader->pauses);
    ARRAY_FOREACH (times, reader->times, reader->events.count)
        add_times(times, instance, &interval);
    return interval;
}

struct cpuset reader_cpus(const struct reader *reader)
{
    struct cpuset cpus = {0};

    ARRAY_FOREACH (value, reader->value->newer.values, reader->value->newer.count)
        cpuset_add(&cpus, value->instance);
    return cpus;
}
