// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/job_options.h"

#include <unistd.h>

#include "cli/cli.h"

enum {
    OPTION_ATTEMPT = OPTION_OWN,
    OPTION_AGAINST,
    OPTION_RULES,
    OPTION_HTML,
    OPTION_CSV,
    OPTION_LIMIT,

    /* These ask about the past. */
    OPTION_DB,
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_USER,
    OPTION_PROGRAM,
    OPTION_NODE,
    OPTION_FINDING,
    OPTION_SORT,
    OPTION_BY,
};

static double parse_span(const char *text)
{
    static const struct {
        const char *names;
        double seconds;
    } units[] = {{"s, sec, second, seconds", 1}, {"m, min, minute, minutes", 60},
                 {"h, hour, hours", 3600},       {"d, day, days", DAY},
                 {"w, week, weeks", 7 * DAY},    {"y, year, years", 365 * DAY}};
    size_t length = strspn(text, DIGITS ".");
    AUTO_FREE char *digits = xstrndup(text, length);
    double number;

    ARRAY_FOREACH (unit, units, ARRAY_SIZE(units))
        if (parse_double(digits, &number) == 0 &&
            text_is_listed(text + length + (text[length] == ' '), unit->names))
            return number * unit->seconds;
    return NAN;
}

static double parse_date(const char *text)
{
    static const char *const forms[] = {"%F",    "%F %R",   "%F %T",    "%FT%R",
                                        "%FT%T", "%F %R%z", "%F %T %z", "%FT%T%z"};

    ARRAY_FOREACH (form, forms, ARRAY_SIZE(forms)) {
        struct tm parts = {.tm_isdst = -1}, given;
        const char *rest = strptime(text, *form, &parts);
        double time;

        if (!rest || *rest != '\0')
            continue;
        given = parts;
        time = (double) (strchr(*form, 'z') ? timegm(&parts) - given.tm_gmtoff : mktime(&parts));
        return parts.tm_mday == given.tm_mday ? time : NAN;
    }
    return NAN;
}

double option_time(const char *option, const char *text)
{
    double moment = fmax((double) time(NULL) - parse_span(text), parse_date(text));

    if (isnan(moment))
        quit(EXIT_USAGE,
             "%s %s: write a date such as 2026-01-31 or '2026-01-31 09:00', or a span such as 7d, "
             "12h or 30m",
             option, text);
    return moment;
}

struct rules rules_of_site(const char *path)
{
    AUTO_FREE char *usual = xasprintf("%s/perfevent/rules.conf", pmGetConfig("PCP_SYSCONF_DIR"));
    AUTO(diags_clear) struct diags diags = {0};
    struct rules rules;

    if (path && access(path, R_OK) < 0)
        quit(EXIT_FAILURE, "cannot read the rules %s: %m", path);
    rules = rules_load(path ? path : usual, &diags);
    ARRAY_FOREACH (diag, diags.items, diags.count) {
        AUTO_FREE char *origin = origin_format(diag->origin);
        AUTO_FREE char *place = xasprintf("%s:", origin);

        print_message(place, TONE_BAD, "error", diag->text);
    }
    return rules;
}

char *usual_history(void)
{
    return xasprintf("%s/perfevent/jobs.db", pmGetConfig("PCP_LOG_DIR"));
}

static void take_option(struct job_options *options, int option)
{
    const char **texts[] = {[OPTION_AGAINST - OPTION_OWN] = &options->against,
                            [OPTION_RULES - OPTION_OWN] = &options->rules,
                            [OPTION_HTML - OPTION_OWN] = &options->html,
                            [OPTION_USER - OPTION_OWN] = &options->filter.user,
                            [OPTION_PROGRAM - OPTION_OWN] = &options->filter.program,
                            [OPTION_NODE - OPTION_OWN] = &options->filter.node,
                            [OPTION_FINDING - OPTION_OWN] = &options->filter.finding,
                            [OPTION_SORT - OPTION_OWN] = &options->sort,
                            [OPTION_BY - OPTION_OWN] = &options->by};

    options->looks_back |= option >= OPTION_DB;
    switch (option) {
    case 'a':
        text_append(&options->places, ",", "%s", optarg);
        break;
    case 'h':
        options->pcp.host = optarg;
        break;
    case OPTION_ATTEMPT:
        if (parse_u64(optarg, &options->filter.attempt) < 0 || options->filter.attempt == 0)
            quit(EXIT_USAGE, "--attempt %s: write a number from 1", optarg);
        break;
    case OPTION_LIMIT:
        if (parse_u64(optarg, &options->limit) < 0 || options->limit > INT_MAX)
            quit(EXIT_USAGE, "--limit %s: write a number of rows, or 0 for all", optarg);
        options->has_limit = true;
        break;
    case OPTION_CSV:
        options->as_csv = true;
        break;
    case OPTION_DB:
        strings_take(&options->files, xstrdup(optarg));
        break;
    case OPTION_SINCE:
        options->filter.since = option_time("--since", optarg);
        break;
    case OPTION_UNTIL:
        options->filter.until = option_time("--until", optarg);
        break;
    default:
        *texts[option - OPTION_OWN] = optarg;
    }
}

static void check_order(struct job_options *options)
{
    const char *keys = options->by ? group_sort_keys : job_sort_keys;

    if (text_equal(options->sort, "energy"))
        options->sort = "joules";
    if (options->by && !text_is_listed(options->by, group_kinds))
        quit(EXIT_USAGE, "--by %s: write one of %s", options->by, group_kinds);
    if (options->sort && !text_is_listed(options->sort, keys))
        quit(EXIT_USAGE, "--sort %s: write one of %s", options->sort, keys);
    if ((text_equal(options->sort, "lost") && !text_equal(options->by, "finding")) ||
        (text_equal(options->sort, "slowdown") && !text_equal(options->by, "node")))
        quit(EXIT_USAGE, "--sort lost is for --by finding, and --sort slowdown for --by node");
    if (options->filter.since > options->filter.until)
        quit(EXIT_USAGE, "--since is later than --until");
}

static void check(struct job_options *options)
{
    const struct pcp_options *pcp = &options->pcp;

    if (options->places && pcp->host)
        quit(EXIT_USAGE, "give a host or archives, not both");
    if (pcp->start || pcp->finish || pcp->origin)
        quit(EXIT_USAGE,
             "job reads whole archives, so that no job is cut; leave out -S, -T and -O, "
             "and use --since and --until");
    if (options->against && (!options->pattern || options->by))
        quit(EXIT_USAGE, "--against compares two jobs, as in: job 1235 --against 1234");
    if (as_json + options->as_csv + (options->html != NULL) > 1)
        quit(EXIT_USAGE, "give only one of --json, --csv and --html");
    check_order(options);
}

void job_options_parse(int argc, char **argv, struct job_options *ret)
{
    static const struct option options[] = {
        COMMON_OPTIONS,
        {"attempt", required_argument, NULL, OPTION_ATTEMPT},
        {"against", required_argument, NULL, OPTION_AGAINST},
        {"rules", required_argument, NULL, OPTION_RULES},
        {"html", required_argument, NULL, OPTION_HTML},
        {"csv", no_argument, NULL, OPTION_CSV},
        {"limit", required_argument, NULL, OPTION_LIMIT},
        {"db", required_argument, NULL, OPTION_DB},
        {"since", required_argument, NULL, OPTION_SINCE},
        {"until", required_argument, NULL, OPTION_UNTIL},
        {"user", required_argument, NULL, OPTION_USER},
        {"program", required_argument, NULL, OPTION_PROGRAM},
        {"node", required_argument, NULL, OPTION_NODE},
        {"finding", required_argument, NULL, OPTION_FINDING},
        {"sort", required_argument, NULL, OPTION_SORT},
        {"by", required_argument, NULL, OPTION_BY},
        {0},
    };

    *ret = (struct job_options){pcp_options_inherit(), .filter = {-INFINITY, INFINITY}};
    ret->places = text_copy(ret->pcp.archive);
    if (ret->pcp.zone)
        setenv("TZ", ret->pcp.zone, true);
    for (int option; (option = next_option(argc, argv, "a:h:", options)) != -1;)
        take_option(ret, option);
    ret->pattern = argv[optind];
    if (argc - optind > 1)
        quit(EXIT_USAGE,
             "job takes one id or pattern; put quotes around a glob, and -a before each archive");
    check(ret);
}
