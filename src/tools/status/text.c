// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes the agent's status, and the outcome of a reload, for people. */
#include "tools/status/status.h"

#include <math.h>

#include "render/table.h"
#include "tools/describe.h"

static struct cell state_cell(const json_t *event)
{
    const char *state = text_at(event, "state");

    if (flag_at(event, "optional") && text_equal(state, "unavailable"))
        return (struct cell){xasprintf("%s (optional)", state)};
    return (struct cell){xstrdup(state ? state : "-"), tone_of_state(state)};
}

static struct cell rate_cell(const json_t *event)
{
    long double rate = number_at(event, "rate");
    const char *unit = text_at(event, "unit");

    if (isnan(rate))
        return (struct cell){xstrdup(NUMBER_IN(number_at(event, "level"), STYLE_SHORT, unit))};
    return (struct cell){xasprintf("%s/s", NUMBER_IN(rate, STYLE_SHORT, unit))};
}

static struct cell duty_cell(const json_t *event)
{
    long double duty = number_at(event, "duty");

    return (struct cell){xstrdup(NUMBER(duty, STYLE_DUTY)), duty < 1 ? TONE_DOUBT : TONE_PLAIN};
}

/* The status has said above who paused the events. */
static char *reason_note(const json_t *event)
{
    return text_equal(text_at(event, "state"), "paused") ? NULL
                                                         : text_copy(text_at(event, "reason"));
}

static void show_paths(struct printer *printer, const json_t *paths, size_t max)
{
    for (size_t i = 0; i < json_array_size(paths) && i < max; i++)
        print_line(printer, ITEM_COLUMN + 2, TONE_PLAIN, "%s",
                   json_string_value(json_array_get(paths, i)));
}

static void show_files(struct printer *printer, const json_t *status)
{
    const json_t *differing = json_object_get(status, "differs");
    bool is_stale = number_at(status, "stale") > 0;
    bool differs = is_stale || json_array_size(differing) > 0;

    if (differs)
        print_item(printer, "File", TONE_BAD,
                   "the running configuration is not the one on disk: %s",
                   is_stale ? "a reload was refused, and the last good text stays"
                            : "run 'pcp perfevent reload' on that host");
    show_paths(printer, differing, SIZE_MAX);
    if (number_at(status, "errors") > 0)
        print_item(printer, differs ? NULL : "File", TONE_BAD,
                   "lines with errors: %.0Lf; run 'pcp perfevent check' on that host",
                   number_at(status, "errors"));
    show_paths(printer, json_object_get(status, "faults"), 1);
}

static void show_holders(struct printer *printer, const json_t *perfalloc)
{
    const char *holders = text_at(perfalloc, "holders");

    if (flag_at(perfalloc, "paused"))
        print_item(printer, "Counters", TONE_DOUBT, "paused; held by %s",
                   holders ? holders : "an unknown process");
    else if (flag_at(perfalloc, "in_interval"))
        print_item(printer, "Counters", TONE_DOUBT,
                   "held by the agent, but paused in the interval, so there are no rates");
    else if (json_is_null(json_object_get(perfalloc, "paused")))
        print_item(printer, "Counters", TONE_PLAIN, "no word of who holds them");
    else
        print_item(printer, "Counters", TONE_PLAIN, "held by the agent");
}

static void show_bpf(struct printer *printer, const json_t *bpf)
{
    if (text_at(bpf, "reason"))
        print_item(printer, "BPF", flag_at(bpf, "lost") ? TONE_BAD : TONE_PLAIN, "not in use%s: %s",
                   flag_at(bpf, "reads") ? " for jobs" : "", text_at(bpf, "reason"));
}

void status_write_text(const json_t *status)
{
    AUTO(printer_close) struct printer printer = printer_open(stdout);
    long double interval = number_at(status, "interval");
    const char *version = text_at(status, "version");
    AUTO_FREE char *rate = isnan(interval)
                               ? xstrdup("Rate")
                               : xasprintf("Rate over %s", NUMBER(interval, STYLE_SECONDS));
    const struct column columns[] = {
        {"Event", "name", .is_text = true, .fit = FIT_OWN_LINE},
        {"State", .is_text = true, .cell = state_cell},
        {rate, .cell = rate_cell},
        {"Duty", .cell = duty_cell},
    };

    print_item(&printer, "Agent", TONE_PLAIN, "%s on %s, at %s",
               version ? version : "unknown version", text_at(status, "host"),
               text_at(status, "time"));
    show_files(&printer, status);
    show_holders(&printer, json_object_get(status, "perfalloc"));
    show_bpf(&printer, json_object_get(status, "bpf"));
    print_free_counters(&printer, number_at(status, "free_counters"), false);
    print_newline(&printer);
    table_write(&printer, &(struct table){columns, ARRAY_SIZE(columns), .note = reason_note},
                json_object_get(status, "events"));
}

static struct cell new_state_cell(const json_t *change)
{
    return text_at(change, "state") ? state_cell(change) : (struct cell){0};
}

static void show_outcomes(struct printer *printer, const json_t *outcome, const char *key,
                          enum tone tone)
{
    const json_t *paths = json_object_get(outcome, key);

    for (size_t i = 0; i < json_array_size(paths); i++) {
        print_at(printer, 0, tone, "%s", key);
        print_item(printer, NULL, TONE_PLAIN, "%s", json_string_value(json_array_get(paths, i)));
    }
}

void reload_write_text(const json_t *outcome)
{
    static const struct column columns[] = {
        {.key = "change", .is_text = true, .min_width = ITEM_COLUMN - 2},
        {.key = "name", .is_text = true, .fit = FIT_OWN_LINE},
        {.is_text = true, .cell = new_state_cell},
    };
    AUTO(printer_close) struct printer printer = printer_open(stdout);
    const json_t *errors = json_object_get(outcome, "errors");

    for (size_t i = 0; i < json_array_size(errors); i++)
        fprintf(stderr, "%s\n", json_string_value(json_array_get(errors, i)));
    show_outcomes(&printer, outcome, "applied", TONE_GOOD);
    show_outcomes(&printer, outcome, "refused", TONE_BAD);
    table_write(&printer, &(struct table){columns, ARRAY_SIZE(columns), .note = reason_note},
                json_object_get(outcome, "events"));
    if (flag_at(outcome, "in_force"))
        print_line(&printer, 0, TONE_GOOD, "Every file is in force.");
    else if (json_array_size(json_object_get(outcome, "refused")) > 0)
        print_line(&printer, 0, TONE_BAD, "A refused file keeps its last good text.");
    else
        print_line(&printer, 0, TONE_BAD, "The lines with errors are not in force.");
}
