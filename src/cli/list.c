// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent list */
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/list_offers.h"
#include "cli/machine.h"
#include "cli/stat_task.h"
#include "cli/trial.h"
#include "counter/status.h"

enum {
    /* The kernel takes tens of milliseconds to let go of each. */
    MOST_PROBED_TRACEPOINTS = 100,

    DESCRIPTION_COLUMN = 34,
};

static bool opens_for_own_task(const struct event *event)
{
    union perf_attr attr = event->attr;
    struct perf_target self = {PERF_TASK, getpid(), -1};

    return !event_is_package_wide(event) &&
           (trial_open(&attr, 1, self) == 0 ||
            (task_leave_out_kernel(&attr) && trial_open(&attr, 1, self) == 0));
}

/* On one CPU, which stands for the rest. */
static const char *try_event(const struct plan *plan, const struct plan_event *planned, char **why)
{
    struct perf_target target = {PERF_MACHINE, .cpu = cpuset_next(&planned->cpus, -1)};
    int r;

    if (planned->verdict != PLAN_COUNT) {
        *why = xstrdup(planned->reason);
        return "no";
    }
    r = planned->n_meters > 0 ? 0 : trial_open(&planned->event.attr, 1, target);
    if (r == 0)
        return "yes";
    *why = counter_explain(plan, &planned->event.attr, r);
    return is_denial(r) && opens_for_own_task(&planned->event) ? "user" : "no";
}

static void probe(const struct host *host, json_t *offers)
{
    size_t n_tracepoints = 0, i;
    json_t *offer;

    json_array_foreach (offers, i, offer)
        n_tracepoints += text_equal(text_at(offer, "source"), "tracepoint");
    if (n_tracepoints > MOST_PROBED_TRACEPOINTS)
        say("%zu tracepoints would take minutes to try; give a pattern that matches at most %d",
            n_tracepoints, MOST_PROBED_TRACEPOINTS);

    json_array_foreach (offers, i, offer) {
        AUTO(diags_clear) struct diags diags = {0};
        AUTO_FREE char *why = NULL;
        const char *opens = "untried";

        if (n_tracepoints <= MOST_PROBED_TRACEPOINTS ||
            !text_equal(text_at(offer, "source"), "tracepoint")) {
            struct plan *plan = machine_plan_line(host, text_at(offer, "event"), &diags);

            opens = try_event(plan, plan->events[0], &why);
            plan_free(plan);
        }
        json_object_set_new(offer, "opens", json_string(opens));
        json_object_set_new(offer, "reason", record_text(why));
    }
}

/* Hundreds of events can fail for one reason, so the reasons are numbered and come last. */
static void show_probe(struct printer *printer, const json_t *offer, json_t *reasons)
{
    const char *opens = text_at(offer, "opens");
    const char *reason = text_at(offer, "reason");
    const char *verdict =
        text_equal(opens, "user") ? "opens for your own commands" : "does not open";

    if (!reason) {
        print_at(printer, DESCRIPTION_COLUMN, text_equal(opens, "yes") ? TONE_GOOD : TONE_DOUBT,
                 "%s", text_equal(opens, "yes") ? "opens" : "not tried");
        return;
    }
    if (!is_set(reasons, reason))
        json_object_set_new(reasons, reason, record_whole(json_object_size(reasons) + 1));
    print_at(printer, DESCRIPTION_COLUMN, text_equal(opens, "user") ? TONE_DOUBT : TONE_BAD,
             "%s [%.0f]", verdict, number_at(reasons, reason));
}

static void show_events(struct printer *printer, const json_t *record)
{
    AUTO_JSON json_t *reasons = json_object();
    const char *reason;
    json_t *number;

    RECORD_FOREACH (offer, record, "events") {
        print_at(printer, 0, TONE_BOLD, "%s", text_at(offer, "event"));
        print_at(printer, DESCRIPTION_COLUMN, TONE_PLAIN, "%s", text_at(offer, "description"));
        if (is_set(offer, "opens"))
            show_probe(printer, offer, reasons);
        print_newline(printer);
    }
    json_object_foreach (reasons, reason, number) {
        print_newline(printer);
        print_at(printer, 2, TONE_PLAIN, "[%.0f]", json_number_value(number));
        print_at(printer, 8, TONE_PLAIN, "%s", reason);
        print_newline(printer);
    }
}

static void show_pmus(struct printer *printer, const json_t *record)
{
    RECORD_FOREACH (pmu, record, "pmus") {
        print_at(printer, 0, TONE_PLAIN, "%s", json_string_value(pmu));
        print_newline(printer);
    }
}

static int list_pmus(const struct host *host, bool as_json)
{
    json_t *names = json_array();
    AUTO_JSON json_t *record = RECORD({"pmus", names});

    ARRAY_FOREACH (name, host->libpfm_pmus.items, host->libpfm_pmus.count)
        json_array_append_new(names, record_text(*name));
    record_print(record, stdout, as_json, show_pmus);
    return EXIT_SUCCESS;
}

static int list_events(const struct host *host, const char *pattern, bool probes, bool as_json)
{
    json_t *offers = offers_find(host, pattern);
    AUTO_JSON json_t *record = RECORD({"events", offers});

    if (probes)
        probe(host, offers);
    record_print(record, stdout, as_json, show_events);
    if (json_array_size(offers) > 0)
        return EXIT_SUCCESS;
    say("no event's name matches '%s'", pattern);
    return EXIT_FAILURE;
}

static int run(int argc, char **argv)
{
    enum {
        OPTION_PROBE = OPTION_OWN,
        OPTION_PMUS,
        OPTION_SYSROOT
    };
    static const struct option options[] = {
        COMMON_OPTIONS,
        {"probe", no_argument, NULL, OPTION_PROBE},
        {"pmus", no_argument, NULL, OPTION_PMUS},
        {"sysroot", required_argument, NULL, OPTION_SYSROOT},
        {0},
    };
    AUTO(machine_close) struct machine machine = {0};
    bool as_json = false, probes = false, wants_pmus = false;
    const char *sysroot = NULL;

    for (int option; (option = next_option(argc, argv, "", options)) != -1;) {
        as_json |= option == OPTION_JSON;
        probes |= option == OPTION_PROBE;
        wants_pmus |= option == OPTION_PMUS;
        sysroot = option == OPTION_SYSROOT ? optarg : sysroot;
    }
    if (argc - optind > 1)
        quit(EXIT_USAGE, "list takes one pattern; put quotes around a glob");
    if (wants_pmus && (probes || optind < argc))
        quit(EXIT_USAGE, "--pmus takes no pattern, and no --probe");
    if (probes && sysroot)
        quit(EXIT_USAGE, "--probe asks this machine's kernel, so it cannot go with --sysroot");

    machine_open(&machine, sysroot);
    if (wants_pmus)
        return list_pmus(machine.host, as_json);
    return list_events(machine.host, argv[optind], probes, as_json);
}

const struct subcommand list_subcommand = {
    "list",
    "show the events that this machine has",
    "Usage: pcp perfevent list [options] [PATTERN]\n"
    "Shows this machine's events, spelled as perfevent.conf and stat take them.\n"
    "PATTERN is any part of a name, in any letter case, and may hold * and ?.\n"
    "\n"
    "  --probe        say whether each event opens here\n"
    "  --pmus         show the PMU names that a section's header can use instead\n"
    "  --sysroot DIR  answer for the machine that perfevent-capture put in DIR\n"
    "  --json         write JSON\n"
    "\n"
    "Example: pcp perfevent list --probe 'cache*miss'\n",
    run,
};
