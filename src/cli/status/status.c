// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent status */
#include "cli/status/status.h"

#include <math.h>

#include "cli/cli.h"
#include "cli/format.h"
#include "render/json.h"

enum {
    VALUE_COLUMN = 11,
    STATE_COLUMN = 40,
    RATE_END = 72,
    DUTY_END = 80,
    REASON_COLUMN = 4,
};

static void show_event(struct printer *printer, const struct event_status *event, struct map *told)
{
    bool is_excused = event->is_optional && text_equal(event->state, "unavailable");
    AUTO_FREE char *figure = NULL;

    if (isfinite(event->rate))
        figure = format_figure(event->rate, event->unit, "/s");
    else if (isfinite(event->level))
        figure = format_figure(event->level, event->unit, "");
    print_at(printer, 0, TONE_PLAIN, "%s", event->name);
    print_at(printer, STATE_COLUMN, is_excused ? TONE_PLAIN : tone_of_state(event->state), "%s%s",
             event->state ? event->state : "-", is_excused ? " (optional)" : "");
    print_before(printer, RATE_END, TONE_PLAIN, "%s", figure ? figure : "-");
    if (isfinite(event->duty))
        print_before(printer, DUTY_END, event->duty < 1 ? TONE_DOUBT : TONE_PLAIN, "%.1f%%",
                     floor(event->duty * 1000) / 10);
    else
        print_before(printer, DUTY_END, TONE_PLAIN, "-");

    /* The heading has said who paused it. */
    if (event->reason && !text_equal(event->state, "paused"))
        print_reason(printer, REASON_COLUMN, event->name, event->reason, told);
    print_newline(printer);
}

static void show_holders(struct printer *printer, const struct status_report *report)
{
    print_at(printer, 0, TONE_BOLD, "Counters");
    if (report->paused > 0)
        print_at(printer, VALUE_COLUMN, TONE_DOUBT, "paused; held by %s",
                 report->holders ? report->holders : "an unknown process");
    else if (report->was_paused)
        print_at(printer, VALUE_COLUMN, TONE_DOUBT,
                 "held by the agent, but paused in the interval, so there are no rates");
    else
        print_at(printer, VALUE_COLUMN, TONE_PLAIN, "%s",
                 isnan(report->paused) ? "no word of who holds them" : "held by the agent");
    print_newline(printer);
}

static void show_files(struct printer *printer, const struct status_report *report)
{
    bool is_stale = report->n_stale > 0;

    if (report->n_errors > 0 || is_stale || report->differing.count > 0)
        print_at(printer, 0, TONE_BOLD, "File");
    if (is_stale || report->differing.count > 0)
        print_at(printer, VALUE_COLUMN, TONE_BAD,
                 "the running configuration is not the one on disk: %s",
                 is_stale ? "a reload was refused, and the last good text stays"
                          : "run 'pcp perfevent reload' on that host");
    ARRAY_FOREACH (path, report->differing.items, report->differing.count)
        print_at(printer, VALUE_COLUMN + 2, TONE_PLAIN, "%s", *path);
    if (report->n_errors > 0)
        print_at(printer, VALUE_COLUMN, TONE_BAD,
                 "lines with errors: %.0f; run 'pcp perfevent check' on that host",
                 report->n_errors);
    if (report->errors.count > 0)
        print_at(printer, VALUE_COLUMN + 2, TONE_PLAIN, "%s", report->errors.items[0]);
}

static void write_text(const struct status_report *report)
{
    AUTO(printer_close) struct printer printer = printer_open(stdout);
    AUTO(map_clear) struct map told = {0};
    AUTO_FREE char *time = time_text(report->time);

    print_at(&printer, 0, TONE_BOLD, "Agent");
    print_at(&printer, VALUE_COLUMN, TONE_PLAIN, "%s on %s, at %s",
             report->version ? report->version : "unknown version", report->host, time);
    show_files(&printer, report);
    show_holders(&printer, report);
    print_newline(&printer);

    print_at(&printer, 0, TONE_BOLD, "Event");
    print_at(&printer, STATE_COLUMN, TONE_BOLD, "State");
    if (isfinite(report->interval))
        print_before(&printer, RATE_END, TONE_BOLD, "Rate over %.3g s", report->interval);
    else
        print_before(&printer, RATE_END, TONE_BOLD, "Rate");
    print_before(&printer, DUTY_END, TONE_BOLD, "Duty");
    print_newline(&printer);
    ARRAY_FOREACH (event, report->events, report->n_events)
        show_event(&printer, event, &told);
}

static json_t *report_json(const struct status_report *report)
{
    json_t *events = json_array();

    ARRAY_FOREACH (event, report->events, report->n_events)
        json_array_append_new(
            events, OBJECT({"name", text_json(event->name)}, {"state", text_json(event->state)},
                           {"reason", text_json(event->reason)}, {"rate", number_json(event->rate)},
                           {"level", number_json(event->level)}, {"unit", text_json(event->unit)},
                           {"duty", number_json(event->duty)},
                           {"optional", json_boolean(event->is_optional)}));
    return OBJECT(
        {"host", text_json(report->host)}, {"archive", text_json(report->archive)},
        {"time", time_json(report->time)}, {"interval", number_json(report->interval)},
        {"version", text_json(report->version)}, {"errors", count_json(report->n_errors)},
        {"stale", count_json(report->n_stale)}, {"differs", strings_json(&report->differing)},
        {"perfalloc",
         OBJECT({"paused", isnan(report->paused) ? json_null() : json_boolean(report->paused > 0)},
                {"pauses", count_json(report->n_pauses)}, {"holders", text_json(report->holders)},
                {"in_interval", json_boolean(report->was_paused)})},
        {"events", events});
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {COMMON_OPTIONS, {0}};
    struct status_report report;
    struct source source;
    bool as_json = false;

    for (int option; (option = next_option(argc, argv, "a:h:O:t:", options)) != -1;) {
        if (option == OPTION_JSON)
            as_json = true;
        else
            take_pcp_option(option, optarg);
    }
    if (optind < argc)
        quit(EXIT_USAGE, "status takes no '%s'; name a host with -h, or an archive with -a",
             argv[optind]);

    source_open(&source);
    report = status_gather(&source);
    if (as_json)
        write_json(stdout, report_json(&report));
    else
        write_text(&report);
    status_report_clear(&report);
    source_close(&source);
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
    .reads_pcp = true,
};
