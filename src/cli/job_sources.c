// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/job_sources.h"

#include <unistd.h>

#include "render/message.h"

/* With -z, the zone is that of the latest archive. */
static void read_archives(struct ledger *ledger, const struct job_options *options)
{
    AUTO(archives_clear) struct archives archives = {0};
    struct pcp_options latest = options->pcp;
    AUTO_FREE char *why = NULL;
    struct reader reader;

    if (archives_find(options->places, &archives, &why) < 0)
        quit(EXIT_FAILURE, "%s", why);
    if (latest.host_zone) {
        latest.archive = archives.items[archives.count - 1].path;
        pcp_options_open(&latest, &reader);
        reader_close(&reader);
    }
    ledger_read_archives(ledger, &archives);
}

static int read_host(struct ledger *ledger, const struct pcp_options *options, char **why)
{
    AUTO(reader_close) struct reader reader;
    AUTO_FREE char *zone = NULL;

    if (reader_open(&reader, NULL, options->host, why) < 0)
        return -EIO;
    zone = options->host_zone ? reader_zone(&reader) : NULL;
    if (zone)
        setenv("TZ", zone, true);
    return scan_samples(ledger, &reader, why) ? 0 : -EIO;
}

/* When the earliest of the jobs that the agent has started. NAN if it has none. */
static double find_live_start(const struct ledger *ledger, const struct pcp_options *options)
{
    AUTO(ledger_clear) struct ledger live = {ledger->pattern};
    double start = NAN;

    ARRAY_FOREACH (alias, ledger->aliases.items, ledger->aliases.count)
        strings_take(&live.aliases, xstrdup(*alias));
    read_host(&live, options, NULL);
    ARRAY_FOREACH (life, live.lives, live.n_lives)
        start = fmin(start, isnan((*life)->latest.facts[FIELD_STARTED]) ? 0 : (*life)->latest.from);
    return start;
}

/* A job that ended well before the history's last sample has no more to come. */
static bool is_settled(const struct ledger *ledger)
{
    double end = -INFINITY;

    ARRAY_FOREACH (life, ledger->lives, ledger->n_lives)
        end = fmax(end, (*life)->last_seen);
    return ledger->n_lives > 0 && end < ledger->last_time - LONGEST_INTERVAL;
}

/* The history, then what the archives have beyond it, and last what the agent has beyond those. */
static void read_all_of_job(struct history *history, const struct job_options *options)
{
    struct ledger *ledger = &history->ledger;
    bool asks_agent = options->files.count == 0 || options->pcp.host;
    char host[HOST_NAME_MAX + 1] = "";
    AUTO_FREE char *place = NULL;
    AUTO_FREE char *why = NULL;
    double start = NAN;

    gethostname(host, sizeof(host) - 1);
    place = xasprintf("%s/%s", pmGetConfig("PCP_ARCHIVE_DIR"), host);
    history_find(history);
    if (asks_agent)
        start = find_live_start(ledger, &options->pcp);
    if (is_settled(ledger) && isnan(start))
        return;
    history_catch_up(history, place, history->n_stores == 0 && start > 0 ? start : -INFINITY);
    if (asks_agent && (!isnan(start) || ledger->n_lives == 0) &&
        read_host(ledger, &options->pcp, &why) < 0 && ledger->n_nodes == 0)
        quit(EXIT_FAILURE, "%s", why);
}

static void open_history(struct history *history, const struct job_options *options)
{
    AUTO_FREE char *usual = usual_history();

    ARRAY_FOREACH (file, options->files.items, options->files.count)
        history_add_store(history, *file, STORE_READ);
    if (options->files.count > 0 || options->places || options->pcp.host ||
        !(options->pattern || options->looks_back))
        return;
    if (access(usual, R_OK) == 0)
        history_add_store(history, usual, STORE_READ);
    else if (errno != ENOENT)
        strings_take(&history->ledger.warnings,
                     xasprintf("cannot read the history %s: %m; older jobs are left out", usual));
}

void job_sources_read(struct search *search, struct job_options *options, const char *pattern)
{
    struct history *history = &search->history;
    struct ledger *ledger = &history->ledger;
    AUTO_FREE char *why = NULL;

    ledger->pattern = pattern;
    search->filter = options->filter;
    open_history(history, options);
    if (options->places) {
        slurm_find_aliases(ledger);
        read_archives(ledger, options);
    } else if (pattern && (history->n_stores > 0 || !options->pcp.host)) {
        read_all_of_job(history, options);
    } else if (history->n_stores > 0) {
        search_history(search);
        return;
    } else {
        if (options->looks_back && !options->pcp.host)
            strings_take(
                &ledger->warnings,
                xstrdup("there is no history yet, so these are only the jobs that the agent "
                        "has now; 'sudo pcp perfevent index' makes one"));
        slurm_find_aliases(ledger);
        if (read_host(ledger, &options->pcp, &why) < 0)
            quit(EXIT_FAILURE, "%s", why);
    }
    search_ledger(search);
}

void job_sources_explain(const struct search *search, const struct job_options *options)
{
    const struct ledger *ledger = &search->history.ledger;
    bool has_history = search->history.n_stores > 1 && !options->places;

    if (!ledger->has_job_metrics && !options->places && !has_history)
        say("pmcd has no perfevent agent that follows jobs; see 'pcp perfevent status'");
    else if (!ledger->has_job_metrics)
        say("the archive has no perfevent.cgroup metrics; it must be of a host whose "
            "perfevent.conf has a [cgroup] section, and whose logger records them");
    else if (!ledger->follows_jobs)
        say("the agent follows no jobs; add a [cgroup] section to perfevent.conf");
    else if (ledger->why_blind)
        say("no such job was seen, but %s", ledger->why_blind);
    else if (ledger->crowded_host)
        say("no such job was seen, but %s left some out; raise max= in its [cgroup] section",
            ledger->crowded_host);
    else if (ledger->pattern && has_history)
        say("no job in the history has the id, path or last part '%s'; --since 7d lists a week's",
            ledger->pattern);
    else if (ledger->pattern)
        say("no job has the id, path or last part '%s'%s; without it, all are listed",
            ledger->pattern,
            options->places ? ""
                            : " now; it is not followed, or it ended more than keep= seconds ago");
    else
        say("there are no jobs; see the [cgroup] section of perfevent.conf");
}
