// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent status */
#include <math.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/status_record.h"

enum {
    VALUE_COLUMN = 11,
    STATE_COLUMN = 40,
    RATE_END = 72,
    DUTY_END = 80,
    REASON_COLUMN = 4,
};

static char *format_figure(double figure, const char *unit, const char *per)
{
    const char *prefix = " kMGTPE";
    char *text;

    for (; figure >= 999.5 && prefix[1] != '\0' && !unit; prefix++)
        figure /= 1000;
    text = unit && figure >= 999.5 ? xasprintf("%.0f", figure) : xasprintf("%.3g", figure);
    if (unit)
        text_append(&text, " ", "%s", unit);
    text_append(&text, "", "%.*s%s", *prefix != ' ', prefix, per);
    return text;
}

static void show_event(struct printer *printer, const json_t *event, json_t *told)
{
    const char *state = text_at(event, "state");
    AUTO_FREE char *figure = NULL;

    if (is_set(event, "rate"))
        figure = format_figure(number_at(event, "rate"), text_at(event, "unit"), "/s");
    if (is_set(event, "level"))
        figure = format_figure(number_at(event, "level"), text_at(event, "unit"), "");
    print_at(printer, 0, TONE_PLAIN, "%s", text_at(event, "name"));
    print_at(printer, STATE_COLUMN, tone_of_state(state), "%s", state ? state : "-");
    print_before(printer, RATE_END, TONE_PLAIN, "%s", figure ? figure : "-");
    if (is_set(event, "duty"))
        print_before(printer, DUTY_END, number_at(event, "duty") < 1 ? TONE_DOUBT : TONE_PLAIN,
                     "%.1f%%", floor(number_at(event, "duty") * 1000) / 10);
    else
        print_before(printer, DUTY_END, TONE_PLAIN, "-");

    /* The heading has said who paused it. */
    if (is_set(event, "reason") && !text_equal(state, "paused"))
        record_show_reason(printer, REASON_COLUMN, event, told);
    print_newline(printer);
}

static void show_holders(struct printer *printer, const json_t *perfalloc)
{
    const char *holders = text_at(perfalloc, "holders");

    print_at(printer, 0, TONE_BOLD, "Counters");
    if (is_set(perfalloc, "paused"))
        print_at(printer, VALUE_COLUMN, TONE_DOUBT, "paused; held by %s",
                 holders ? holders : "an unknown process");
    else if (is_set(perfalloc, "in_interval"))
        print_at(printer, VALUE_COLUMN, TONE_DOUBT,
                 "held by the agent, but paused in the interval, so there are no rates");
    else if (json_is_false(json_object_get(perfalloc, "paused")))
        print_at(printer, VALUE_COLUMN, TONE_PLAIN, "held by the agent");
    else
        print_at(printer, VALUE_COLUMN, TONE_PLAIN, "no word of who holds them");
    print_newline(printer);
}

static void show(struct printer *printer, const json_t *record)
{
    AUTO_JSON json_t *told = json_object();

    print_at(printer, 0, TONE_BOLD, "Agent");
    print_at(printer, VALUE_COLUMN, TONE_PLAIN, "%s on %s, at %s",
             is_set(record, "version") ? text_at(record, "version") : "unknown version",
             text_at(record, "host"), text_at(record, "time"));
    if (number_at(record, "errors") > 0) {
        print_at(printer, 0, TONE_BOLD, "File");
        print_at(printer, VALUE_COLUMN, TONE_BAD,
                 "lines with errors: %.0f; run 'pcp perfevent check' on that host",
                 number_at(record, "errors"));
    }
    show_holders(printer, json_object_get(record, "perfalloc"));
    print_newline(printer);

    print_at(printer, 0, TONE_BOLD, "Event");
    print_at(printer, STATE_COLUMN, TONE_BOLD, "State");
    if (is_set(record, "interval"))
        print_before(printer, RATE_END, TONE_BOLD, "Rate over %.3g s",
                     number_at(record, "interval"));
    else
        print_before(printer, RATE_END, TONE_BOLD, "Rate");
    print_before(printer, DUTY_END, TONE_BOLD, "Duty");
    print_newline(printer);
    RECORD_FOREACH (event, record, "events")
        show_event(printer, event, told);
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {COMMON_OPTIONS, {0}};
    static const char *const variables[] = {['a'] = "PCP_ARCHIVE",
                                            ['h'] = "PCP_HOST",
                                            ['O'] = "PCP_ORIGIN_TIME",
                                            ['t'] = "PCP_INTERVAL"};
    AUTO_JSON json_t *record = NULL;
    struct source source;
    bool as_json = false;

    /* These are `pcp`'s own, and it hands them over in the environment. */
    for (int option; (option = next_option(argc, argv, "a:h:O:t:", options)) != -1;) {
        if (option == OPTION_JSON)
            as_json = true;
        else
            setenv(variables[option], optarg, true);
    }
    if (optind < argc)
        quit(EXIT_USAGE, "status takes no '%s'; name a host with -h, or an archive with -a",
             argv[optind]);

    source_open(&source);
    record = status_gather(&source);
    source_close(&source);
    record_print(record, stdout, as_json, show);
    return EXIT_SUCCESS;
}

const struct subcommand status_subcommand = {
    "status",
    "show what a running agent counts, or an archive's did",
    "Usage: pcp perfevent status [options]\n"
    "Shows each event's state, rate and duty, why any is not counting, and who holds\n"
    "the counters. The short options may also come straight after pcp.\n"
    "\n"
    "  -h HOST      ask pmcd on HOST\n"
    "  -t INTERVAL  the time between the two samples from a host (1 s)\n"
    "  -a ARCHIVE   read the last two samples of an archive\n"
    "  -O TIME      or the last two up to TIME\n"
    "  --json       write JSON\n"
    "\n"
    "Example: pcp -h node17 perfevent status\n",
    run,
};
