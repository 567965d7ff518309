// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent job */
#include "cli/cli.h"
#include "cli/pcp_options.h"
#include "jobs/report.h"

struct job_options {
    struct pcp_options pcp;
    char *places; /* Of archives, with commas between; or NULL. */
    const char *pattern;
    uint64_t attempt; /* 0 for all. */
};

static void parse_options(int argc, char **argv, struct job_options *ret)
{
    static const struct option options[] = {
        COMMON_OPTIONS, {"attempt", required_argument, NULL, OPTION_OWN}, {0}};
    struct pcp_options *pcp = &ret->pcp;

    *pcp = pcp_options_inherit();
    ret->places = text_copy(pcp->archive);
    for (int option; (option = next_option(argc, argv, "a:h:", options)) != -1;) {
        if (option == 'a')
            text_append(&ret->places, ",", "%s", optarg);
        else if (option == 'h')
            pcp->host = optarg;
        else if (parse_u64(optarg, &ret->attempt) < 0 || ret->attempt == 0)
            quit(EXIT_USAGE, "--attempt %s: write a number from 1", optarg);
    }
    ret->pattern = argv[optind];
    if (argc - optind > 1)
        quit(EXIT_USAGE,
             "job takes one id or pattern; put quotes around a glob, and -a before each archive");
    if (ret->places && pcp->host)
        quit(EXIT_USAGE, "give a host or archives, not both");
    if (pcp->start || pcp->finish || pcp->origin)
        quit(EXIT_USAGE,
             "job reads whole archives, so that no job is cut; leave out -S, -T and -O");
}

static void read_host(struct ledger *ledger, const struct pcp_options *options)
{
    AUTO(reader_close) struct reader reader;
    AUTO_FREE char *why = NULL;

    pcp_options_open(options, &reader);
    if (!scan_samples(ledger, &reader, &why))
        quit(EXIT_FAILURE, "%s", why);
}

/* With -z, the zone is that of the latest archive. */
static void read_archives(struct ledger *ledger, struct job_options *options)
{
    static struct archives archives;
    AUTO_FREE char *why = NULL;
    struct reader reader;

    if (archives_find(options->places, &archives, &why) < 0)
        quit(EXIT_FAILURE, "%s", why);
    if (options->pcp.zone || options->pcp.host_zone) {
        options->pcp.archive = archives.items[archives.count - 1].path;
        pcp_options_open(&options->pcp, &reader);
        reader_close(&reader);
    }
    ledger_read_archives(ledger, &archives);
}

static void explain_absence(const struct ledger *ledger, bool is_live)
{
    if (!ledger->has_job_metrics && is_live)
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
    else if (ledger->pattern)
        say("no job has the id, path or last part '%s'%s; without it, all are listed",
            ledger->pattern,
            is_live ? " now; it is not followed, or it ended more than keep= seconds ago" : "");
    else
        say("there are no jobs; see the [cgroup] section of perfevent.conf");
}

/* A pattern that picks one job gives the report of its last attempt, and a table of the others. */
static void write_text(const struct attempts *attempts, const struct job_options *options)
{
    AUTO(printer_close) struct printer printer = printer_open_wide(stdout);
    const struct attempt *last = &attempts->items[attempts->count - 1];
    bool is_one_job = options->pattern != NULL;

    ARRAY_FOREACH (attempt, attempts->items, attempts->count)
        is_one_job &= attempts_are_of_one_job(attempt, last);
    if (is_one_job)
        attempt_write_report(&printer, last, !options->places);
    if (is_one_job && attempts->count > 1) {
        print_newline(&printer);
        print_line(&printer, 0, TONE_PLAIN,
                   "It ran %zu times. --attempt N shows another:", attempts->count);
    }
    if (!is_one_job || attempts->count > 1)
        attempts_write_table(&printer, attempts->items, attempts->count);
}

static json_t *jobs_json(const struct ledger *ledger, const struct attempts *attempts)
{
    json_t *jobs = json_array();

    ARRAY_FOREACH (attempt, attempts->items, attempts->count)
        json_array_append_new(jobs, attempt_json(attempt));
    return OBJECT({"jobs", jobs}, {"warnings", strings_json(&ledger->warnings)});
}

static bool show(struct ledger *ledger, const struct job_options *options)
{
    static struct attempts all, attempts;

    all = attempts_join(ledger);
    ARRAY_FOREACH (attempt, all.items, all.count)
        if (options->attempt == 0 || attempt->number == options->attempt)
            *ARRAY_APPEND(attempts.items, attempts.count) = *attempt;
    ARRAY_FOREACH (warning, ledger->warnings.items, ledger->warnings.count)
        say("%s", *warning);
    if (as_json)
        write_json(stdout, jobs_json(ledger, &attempts));
    else if (attempts.count > 0)
        write_text(&attempts, options);
    if (all.count == 0)
        explain_absence(ledger, !options->places);
    else if (attempts.count == 0)
        say("there is no attempt %ju; without --attempt, all are listed",
            (uintmax_t) options->attempt);
    return attempts.count > 0 || (ledger->has_job_metrics && !options->pattern);
}

static int run(int argc, char **argv)
{
    static struct job_options options; /* These last as long as the program. */
    static struct ledger ledger;

    parse_options(argc, argv, &options);
    ledger.pattern = options.pattern;
    ledger.wants_lists = options.pattern || as_json;
    slurm_find_aliases(&ledger);
    if (options.places)
        read_archives(&ledger, &options);
    else
        read_host(&ledger, &options.pcp);
    return show(&ledger, &options) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct subcommand job_subcommand = {
    "job",
    "show the jobs, or one job's report",
    "Usage: pcp perfevent job [options] [ID or PATTERN]\n"
    "Shows a table of jobs, or one job's report: where its time went, its counts\n"
    "and its ratios. A job is named by its id, its path or its path's last part.\n"
    "\n"
    "  -a ARCHIVE   read an archive, or a folder of them; repeat it for more nodes\n"
    "  -h HOST      ask pmcd on HOST, and not on this host\n"
    "  --attempt N  of a job that was requeued or restarted, show that run\n"
    "  --json       write JSON\n"
    "\n"
    "Example: pcp -a /var/log/pcp/pmlogger perfevent job 1234\n",
    run,
    .reads_pcp = true,
};
