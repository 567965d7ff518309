// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent index */
#include <grp.h>
#include <libgen.h>
#include <pwd.h>
#include <sys/stat.h>
#include <time.h>

#include "cli/cli.h"
#include "cli/job_options.h"
#include "render/number.h"

/* The history keeps them, so they must hold from any folder. An archive is no file itself. */
static void add_places(struct strings *places, const char *list)
{
    AUTO(strings_clear) struct strings names = strings_split(list, ",");

    if (names.count == 0)
        quit(EXIT_USAGE, "the name of the archive is empty");
    ARRAY_FOREACH (name, names.items, names.count) {
        AUTO(archives_clear) struct archives found = {0};
        AUTO_FREE char *copy = xstrdup(*name);
        AUTO_FREE char *folder = realpath(dirname(copy), NULL);
        char *path = realpath(*name, NULL);

        if (!path && folder)
            archives_list(&found, *name);
        if (!path && (found.count == 0 || found.items[0].signature == 0))
            quit(EXIT_FAILURE, "there is no archive or folder %s", *name);
        strings_take(places,
                     path ? path : xasprintf("%s/%s", folder, path_last_part(found.items[0].path)));
    }
}

/* The usual file belongs to whoever owns PCP's logs, so that the timer can go on writing it. */
static char *make_usual_folder(void)
{
    char *path = usual_history();
    AUTO_FREE char *folder = xstrdup(path);
    const struct passwd *owner = NULL;
    struct stat logs;

    if (geteuid() == 0 && stat(pmGetConfig("PCP_LOG_DIR"), &logs) == 0 && logs.st_uid != 0)
        owner = getpwuid(logs.st_uid);
    if (owner && (initgroups(owner->pw_name, owner->pw_gid) < 0 || setgid(owner->pw_gid) < 0 ||
                  setuid(owner->pw_uid) < 0))
        quit(EXIT_FAILURE, "cannot become the user %s: %m", owner->pw_name);
    if (mkdir(dirname(folder), 0755) < 0 && errno != EEXIST)
        quit(EXIT_FAILURE, "cannot make the folder of %s: %m; use sudo, or name a file with --db",
             path);
    return path;
}

/* Nothing brings dropped jobs back, and 6m looks like six months. */
static double parse_drop_time(const char *text)
{
    double moment = option_time("--drop-before", text);

    if (moment > (double) time(NULL) - DAY)
        quit(EXIT_USAGE,
             "--drop-before %s would drop even the last day's jobs; write an earlier date, or a "
             "span in days or years, such as 180d",
             text);
    return moment;
}

static void show(json_t *figures)
{
    AUTO(printer_close) struct printer printer = printer_open_wide(stdout);
    AUTO_FREE char *dropped = NULL;

    if (number_at(figures, "jobs_dropped") > 0)
        dropped =
            xasprintf(", and dropped %s", NUMBER(number_at(figures, "jobs_dropped"), STYLE_COUNT));
    print_line(&printer, 0, TONE_PLAIN, "Archives read: %s of %s. Jobs added or changed: %s%s.",
               NUMBER(number_at(figures, "archives_read"), STYLE_COUNT),
               NUMBER(number_at(figures, "archives"), STYLE_COUNT),
               NUMBER(number_at(figures, "jobs_changed"), STYLE_COUNT), dropped ? dropped : "");
    json_decref(figures);
}

static int run(int argc, char **argv)
{
    enum {
        OPTION_DB = OPTION_OWN,
        OPTION_RULES,
        OPTION_DROP
    };
    static const struct option options[] = {
        COMMON_OPTIONS,
        {"db", required_argument, NULL, OPTION_DB},
        {"rules", required_argument, NULL, OPTION_RULES},
        {"drop-before", required_argument, NULL, OPTION_DROP},
        {0},
    };
    /* These two last as long as the program. */
    static struct index_request request = {.drop_before = NAN};
    static struct rules rules;
    struct pcp_options pcp = pcp_options_inherit();
    const char *rules_path = NULL;
    json_t *figures;

    for (int option; (option = next_option(argc, argv, "a:", options)) != -1;) {
        if (option == 'a')
            add_places(&request.places, optarg);
        else if (option == OPTION_RULES)
            rules_path = optarg;
        else if (option == OPTION_DROP)
            request.drop_before = parse_drop_time(optarg);
        else if (request.path)
            quit(EXIT_USAGE, "index writes one file; give --db once");
        else
            request.path = optarg;
    }
    if (optind < argc)
        quit(EXIT_USAGE, "index takes no '%s'; put -a before each archive or folder", argv[optind]);
    if (pcp.host || pcp.start || pcp.finish || pcp.origin)
        quit(EXIT_USAGE, "index reads whole archives; leave out -h, -S, -T and -O");
    if (pcp.archive || request.places.count == 0)
        add_places(&request.places, pcp.archive ? pcp.archive : pmGetConfig("PCP_ARCHIVE_DIR"));
    rules = rules_of_site(rules_path);
    if (!request.path)
        request.path = make_usual_folder();
    figures = index_archives(&request, &rules);
    if (!figures)
        return EXIT_FAILURE;
    if (as_json)
        write_json(stdout, figures);
    else
        show(figures);
    return EXIT_SUCCESS;
}

const struct subcommand index_subcommand = {
    "index",
    "add what is new in the archives to the history of jobs",
    "Usage: pcp perfevent index [options]\n"
    "Adds what is new in the archives to the history of jobs, which is a SQLite file.\n"
    "It can be run at any time, and a timer runs it every ten minutes.\n"
    "\n"
    "  -a ARCHIVE       read an archive, or a folder of them, and not pmlogger's\n"
    "  --db FILE        write FILE, and not $PCP_LOG_DIR/perfevent/jobs.db\n"
    "  --drop-before T  drop the jobs that ended before a date, or a span such as 2y\n"
    "  --rules FILE     take the site's rules from FILE\n"
    "  --json           write JSON\n"
    "\n"
    "Example: sudo pcp perfevent index\n",
    run,
    .reads_pcp = true,
};
