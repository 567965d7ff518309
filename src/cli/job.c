// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent job */
#include "cli/cli.h"
#include "cli/job_sources.h"
#include "findings/changes.h"
#include "pages/pages.h"
#include "render/csv.h"
#include "views/text.h"

#define GROUP_COLUMNS                                                                              \
    "name, jobs, allocated, used, wasted, efficiency, joules, jobs_without_joules, jobs_apart, "   \
    "used_apart, jobs_in_doubt, lost, slowdown, runs_compared"

/* People read only the top of a ranking. */
enum {
    RANKED_ROWS = 20
};

struct answer {
    struct search search;
    json_t *rows;
    size_t n_rows; /* Before any limit. */
};

static void answer_clear(struct answer *answer)
{
    json_decref(answer->rows);
    search_clear(&answer->search);
}

static void check_finding(const struct rules *rules, const char *name)
{
    AUTO(strings_clear) struct strings names = {0};
    AUTO_FREE char *all = NULL;

    ARRAY_FOREACH (section, rules->sections, rules->n_sections)
        if (!strchr(section->name, '.'))
            strings_take(&names, xstrdup(section->name));
    all = strings_join(&names, ", ");
    if (name && !strings_has(&names, name))
        quit(EXIT_USAGE, "--finding %s: write one of %s", name, all);
}

static size_t find_limit(const struct job_options *options)
{
    bool is_ranking = options->sort || options->by;

    if (options->has_limit)
        return options->limit;
    return is_ranking && !as_json && !options->as_csv ? RANKED_ROWS : 0;
}

static void find(struct answer *answer, struct job_options *options, const char *pattern)
{
    const struct strings *warnings = &answer->search.history.ledger.warnings;

    job_sources_read(&answer->search, options, pattern);
    ARRAY_FOREACH (warning, warnings->items, warnings->count)
        say("%s", *warning);
    if (options->by) {
        answer->rows = search_groups(&answer->search, options->by, options->sort);
        answer->n_rows = json_array_size(answer->rows);
        while (find_limit(options) > 0 && json_array_size(answer->rows) > find_limit(options))
            json_array_remove(answer->rows, json_array_size(answer->rows) - 1);
    } else if (options->html && !pattern) {
        answer->rows =
            search_rows(&answer->search, options->sort ? options->sort : "wasted",
                        options->has_limit ? options->limit : RANKED_ROWS, &answer->n_rows);
    } else {
        answer->rows =
            search_rows(&answer->search, options->sort, find_limit(options), &answer->n_rows);
    }
}

static const struct attempt *attempt_of(const struct answer *answer, const json_t *row)
{
    return &answer->search.attempts.items[(size_t) number_at(row, "job") - 1];
}

/* If the pattern picks one job, this is its last attempt. Otherwise NULL. */
static json_t *only_job(struct answer *answer, const struct job_options *options)
{
    const json_t *last = json_array_get(answer->rows, 0), *row;

    if (!options->pattern || options->by || !last)
        return NULL;
    for (size_t i = 0; (row = json_array_get(answer->rows, i)); i++) {
        if (!attempts_are_of_one_job(attempt_of(answer, row), attempt_of(answer, last)))
            return NULL;
        last = attempt_of(answer, row) > attempt_of(answer, last) ? row : last;
    }
    return search_job(&answer->search, last);
}

/* Returns the exit status. */
static int explain_absence(const struct answer *answer, const struct job_options *options)
{
    const struct search *search = &answer->search;

    if (search->attempts.count > 0 && !options->looks_back)
        say("there is no attempt %ju; without --attempt, all are listed",
            (uintmax_t) options->filter.attempt);
    else if (search->attempts.count > 0 || !search->is_of_ledger)
        say("no job fits those options");
    else
        job_sources_explain(search, options);
    return !options->pattern && (!search->is_of_ledger || search->history.ledger.has_job_metrics)
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}

static json_t *warnings_json(const struct answer *answer)
{
    return strings_json(&answer->search.history.ledger.warnings);
}

static json_t *answer_json(struct answer *answer, const struct job_options *options)
{
    json_t *jobs = options->by ? json_incref(answer->rows) : json_array();

    for (size_t i = 0; !options->by && i < json_array_size(answer->rows); i++)
        json_array_append_new(jobs, search_job(&answer->search, json_array_get(answer->rows, i)));
    return OBJECT({options->by ? "groups" : "jobs", jobs}, {"warnings", warnings_json(answer)});
}

static json_t *fleet_json(struct answer *answer, const struct job_options *options)
{
    AUTO(strings_clear) struct strings kinds = strings_split(group_kinds, ", ");
    struct search *search = &answer->search;
    json_t *fleet =
        OBJECT({"all", search_groups(search, NULL, NULL)}, {"course", search_course(search)},
               {"by", text_json(options->by)}, {"warnings", warnings_json(answer)},
               {"files", strings_json(&options->files)}, {"archives", text_json(options->places)});
    size_t n_jobs = answer->n_rows;

    ARRAY_FOREACH (kind, kinds.items, kinds.count)
        set_at(fleet, *kind,
               search_groups(search, *kind, text_equal(*kind, options->by) ? options->sort : NULL));
    set_at(fleet, "jobs",
           options->by ? search_rows(search, "wasted", RANKED_ROWS, &n_jobs)
                       : json_incref(answer->rows));
    set_at(fleet, "n_jobs", whole_json(n_jobs));
    set_at(fleet, "sort", text_json(options->by || !options->sort ? "wasted" : options->sort));
    return fleet;
}

static void write_text(struct answer *answer, const struct job_options *options, const json_t *job)
{
    AUTO(printer_close) struct printer printer = printer_open_wide(stdout);
    size_t n_shown = json_array_size(answer->rows);

    if (job) {
        answer_write(&printer, job);
        print_newline(&printer);
        details_write(&printer, job);
    }
    if (job && n_shown > 1) {
        print_newline(&printer);
        print_line(&printer, 0, TONE_PLAIN,
                   "It ran %zu times. --attempt N shows another:", n_shown);
    }
    if (options->by)
        groups_write_table(&printer, answer->rows, options->by);
    else if (!job || n_shown > 1)
        jobs_write_table(&printer, answer->rows, options->sort);
    if (n_shown < answer->n_rows)
        print_line(&printer, 0, TONE_PLAIN, "These are the first %zu of %s. --limit 0 shows all.",
                   n_shown, NUMBER(answer->n_rows, STYLE_COUNT));
    if (!answer->search.is_of_ledger)
        print_line(&printer, 0, TONE_PLAIN, "The history has jobs up to %s.",
                   NUMBER(search_last_time(&answer->search), STYLE_DATE));
}

static int show(struct answer *answer, const struct job_options *options)
{
    json_auto_t *job = only_job(answer, options);

    if (as_json)
        write_json(stdout, answer_json(answer, options));
    else if (options->as_csv)
        csv_write_rows(stdout, options->by ? GROUP_COLUMNS : JOB_COLUMNS, answer->rows);
    if (options->html && job)
        page_write_job(options->html, job);
    else if (options->html && (answer->n_rows > 0 || !options->pattern))
        page_write_fleet(options->html, fleet_json(answer, options));
    if (answer->n_rows == 0)
        return explain_absence(answer, options);
    if (!options->html && !as_json && !options->as_csv)
        write_text(answer, options, job);
    return EXIT_SUCCESS;
}

static json_t *need_one_job(struct answer *answer, const struct job_options *options)
{
    json_t *job = only_job(answer, options);

    if (answer->n_rows == 0)
        exit(explain_absence(answer, options));
    if (!job)
        quit(EXIT_FAILURE, "'%s' fits several jobs, and --against needs one; give its id or path",
             answer->search.history.ledger.pattern);
    return job;
}

/* --attempt and the filters pick the first job. The second is its id's last attempt. */
static void compare(struct answer *answer, struct job_options options)
{
    AUTO(answer_clear) struct answer other = {.search.history.rules = answer->search.history.rules};
    json_auto_t *job = need_one_job(answer, &options), *base = NULL, *changes = NULL;

    options.filter = (struct filter){-INFINITY, INFINITY};
    find(&other, &options, options.against);
    base = need_one_job(&other, &options);
    changes = changes_json(job, base);
    if (as_json) {
        write_json(stdout,
                   OBJECT({"jobs", json_pack("[OO]", job, base)}, {"changes", json_incref(changes)},
                          {"warnings", warnings_json(answer)}));
    } else if (options.as_csv) {
        csv_write_rows(stdout, "name, before, after, seconds", changes);
    } else if (options.html) {
        page_write_changes(options.html, job, base, changes);
    } else {
        AUTO(printer_close) struct printer printer = printer_open_wide(stdout);

        changes_write(&printer, job, base, changes);
    }
}

static int run(int argc, char **argv)
{
    static struct job_options options; /* These last as long as the program. */
    static struct rules rules;
    static struct answer answer = {.search.history.rules = &rules};

    job_options_parse(argc, argv, &options);
    rules = rules_of_site(options.rules);
    check_finding(&rules, options.filter.finding);
    find(&answer, &options, options.pattern);
    if (!options.against)
        return show(&answer, &options);
    compare(&answer, options);
    return EXIT_SUCCESS;
}

const struct subcommand job_subcommand = {
    "job",
    "say why a job was slow, or list and rank jobs",
    "Usage: pcp perfevent job [options] [ID or PATTERN]\n"
    "Says where a job's time went, why, and what to do. Without an id, it lists the\n"
    "jobs that run now or, with a filter, --sort or --by, those in the history.\n"
    "\n"
    "  --against ID   compare it with that job\n"
    "  --attempt N    of a job that was requeued or restarted, show that run\n"
    "  --since T, --until T   a date, or a span such as 7d\n"
    "  --user U, --program P, --node N, --finding F\n"
    "  --sort KEY     rank by wasted, used, efficiency, elapsed, energy, ...\n"
    "  --by WHAT      add up by user, program, node or finding\n"
    "  --limit N      show so many rows, or with 0 all\n"
    "  --html FILE    write a page; --json and --csv write those\n"
    "  --db FILE      read that history; repeat it for more\n"
    "  -a ARCHIVE     read an archive, or a folder of them; repeat it for more\n"
    "  -h HOST        ask pmcd on HOST, and not on this host\n"
    "  --rules FILE   take the site's rules from FILE\n"
    "\n"
    "Example: pcp perfevent job --since 30d --by user\n",
    run,
    .reads_pcp = true,
};
