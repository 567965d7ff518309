// SPDX-License-Identifier: GPL-2.0-or-later
/* What the agent writes to perfevent.log about a file and its counters. */
#include "agent/agent.h"

#include <inttypes.h>
#include <sys/param.h>

#define LOG_GAP (60 * SECOND)
#define LOG_BURST 20

void log_limited(struct log_limit *limit, const char *kind, const char *text)
{
    uint64_t now = clock_now();

    if (limit->due > now + (LOG_BURST - 1) * LOG_GAP) {
        if (limit->n_left_out++ == 0)
            pmNotifyErr(LOG_INFO, "%s are frequent, so only one a minute is logged", kind);
        return;
    }
    limit->due = MAX(limit->due, now) + LOG_GAP;
    if (limit->n_left_out > 0)
        pmNotifyErr(LOG_INFO, "%" PRIu64 " %s were not logged", limit->n_left_out, kind);
    pmNotifyErr(LOG_INFO, "%s", text);
    limit->n_left_out = 0;
}

static int priority_of(enum severity severity)
{
    return severity == DIAG_ERROR ? LOG_ERR : severity == DIAG_NOTE ? LOG_INFO : LOG_WARNING;
}

void log_diags(const struct diags *diags, const struct diags *logged)
{
    AUTO(map_clear) struct map old = {0};
    AUTO(map_clear) struct map told = {0};

    if (logged)
        ARRAY_FOREACH (diag, logged->items, logged->count)
            map_add(&old, diag->text, diag);
    ARRAY_FOREACH (diag, diags->items, diags->count) {
        AUTO_FREE char *text = map_get(&old, diag->text) ? NULL : diag_text(diag, &told);
        AUTO_FREE char *place = origin_format(diag->origin);

        if (text)
            pmNotifyErr(priority_of(diag->severity), "%s: %s", place, text);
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

static void log_encoding(const struct plan_event *event)
{
    AUTO_FREE char *encoding = encoding_text(&event->encoding);
    AUTO_FREE char *cpus = cpuset_format(&event->group->cpus);

    pmNotifyErr(LOG_DEBUG, "%s: %s cpus=%s", event->name, encoding, cpus);
}

void log_plan(struct agent *agent)
{
    const struct plan_events *events = &agent->plan->events;
    struct logged *logged = &agent->logged;
    AUTO_FREE char *online = cpuset_format(&agent->host->topology.online);
    size_t n_open = 0;

    log_diags(&agent->diags, &logged->diags);
    diags_clear(&logged->diags);
    logged->diags = agent->diags;
    agent->diags = (struct diags){0};

    log_news(&logged->reading, engine_describe_reading(agent->engine));
    ARRAY_FOREACH (event, events->items, events->count) {
        n_open += series_state(engine_find(agent->engine, SCOPE_CPU, SERIES_EVENT,
                                           (*event)->name)) <= STATE_PAUSED;
        if (pmDebugOptions.appl0 && (*event)->verdict == PLAN_COUNT)
            log_encoding(*event);
    }
    log_news(&logged->summary, xasprintf("%s: %zu of %zu events are open, with CPUs %s online",
                                         agent->config_path, n_open, events->count, online));
}

/* The text names a cgroup, which a user may have made. */
static void log_scan(struct logged *logged, char *text)
{
    if (text && !text_equal(text, logged->scan))
        log_limited(&logged->scan_lines, "unreadable cgroups", text);
    free(logged->scan);
    logged->scan = text;
}

void log_cgroups(struct agent *agent)
{
    struct follow_report report = follow_report(agent->follower);
    struct logged *logged = &agent->logged;
    AUTO_FREE char *omission = follow_describe_omission(agent->follower);

    log_news(&logged->cgroup_method, follow_describe_method(agent->follower));
    if (!follow_is_busy(agent->follower))
        log_scan(logged, follow_describe_scan(agent->follower));
    if (omission && !logged->has_omitted && !follow_is_busy(agent->follower)) {
        pmNotifyErr(LOG_WARNING, "%s; perfevent.cgroup.omitted counts them", omission);
        logged->has_omitted = true;
    }
    if (report.n_dropped > 0 && !logged->has_dropped)
        pmNotifyErr(LOG_WARNING, "cgroups end so often that some are forgotten before keep= has "
                                 "passed; perfevent.cgroup.dropped counts them, and a higher max= "
                                 "makes room");
    logged->has_dropped = report.n_dropped > 0;
    if (report.may_have_missed && !logged->has_missed)
        pmNotifyErr(LOG_WARNING, "more cgroups came than the kernel could announce, so some are "
                                 "late, and any that has gone already is absent; narrow the paths "
                                 "in [cgroup]");
    logged->has_missed = report.may_have_missed;
}

void log_instance_file(struct agent *agent)
{
    int error = agent->instance_file.error;

    if (error != agent->logged.instance_error)
        pmNotifyErr(LOG_WARNING,
                    "cannot save cgroups' instance numbers in $PCP_VAR_DIR/" INSTANCES_PATH
                    ": %s; until it can be written, two cgroups may share one in an archive",
                    strerror(-error));
    agent->logged.instance_error = error;
}

void log_gaps(struct agent *agent)
{
    AUTO(strings_clear) struct strings reports = engine_take_gap_reports(agent->engine);

    ARRAY_FOREACH (report, reports.items, reports.count)
        pmNotifyErr(LOG_WARNING, "%s; perfevent.event.lost adds up all its gaps", *report);
}

void log_start_over(struct logged *logged)
{
    diags_clear(&logged->diags);
    free_pointer(&logged->summary);
    logged->has_omitted = false;
}
