// SPDX-License-Identifier: GPL-2.0-or-later
/* check with several machines: a row for each, each message once, and lines that none counts. */
#include "tools/check/check.h"

#include <unistd.h>

#include "render/message.h"
#include "render/table.h"
#include "tools/host.h"

/* The machines that have one message. */
struct machine_names {
    char *text;
    size_t count;
};

/* An entry that one machine cannot count. */
struct uncounted {
    struct origin origin;
    const char *sysroot;
    const char *reason;
    const bool *counts_elsewhere;
};

struct fleet {
    json_t *machines;      /* Each machine's JSON. */
    struct diags messages; /* Each only once. */
    struct map machines_by_message;
    struct map counted_entries; /* By name and spelling: whether some machine counts it. */
    struct map counted_lines;
    struct uncounted *uncounted;
    size_t n_uncounted;
};

static struct machine_names *machines_with(struct fleet *fleet, const struct diag *diag)
{
    AUTO_FREE char *place = origin_format(diag->origin);
    AUTO_FREE char *key = xasprintf("%s %d %s", place, diag->severity, diag->text);

    return map_make(&fleet->machines_by_message, key, sizeof(struct machine_names));
}

/* Returns whether the line had no mark yet. */
static bool mark_line(struct fleet *fleet, struct origin origin)
{
    return map_mark(&fleet->counted_lines, "%s:%u", origin.file, origin.line);
}

static void take_entry(struct fleet *fleet, const char *sysroot, const struct check_entry *entry)
{
    const struct plan_event *event = entry->series->event;
    AUTO_FREE char *key =
        xasprintf("%s %s", text_at(entry->json, "name"), event ? event->encoding.spelling : "");
    bool *counts = map_make(&fleet->counted_entries, key, sizeof(*counts));

    if (entry->origin.line == 0 || entry->state == STATE_INVALID ||
        (event && event->is_for_formula))
        return;
    if (entry->state == STATE_COUNTING) {
        mark_line(fleet, entry->origin);
        *counts = true;
        return;
    }
    *ARRAY_APPEND(fleet->uncounted, fleet->n_uncounted) =
        (struct uncounted){entry->origin, sysroot, text_at(entry->json, "reason"), counts};
}

static void take_machine(struct fleet *fleet, const char *sysroot,
                         const struct check_report *report)
{
    ARRAY_FOREACH (diag, report->diags.items, report->diags.count) {
        struct machine_names *machines = machines_with(fleet, diag);

        if (machines->count++ == 0)
            diag_add(&fleet->messages, diag->severity, diag->origin, "%s", diag->text);
        text_append(&machines->text, ", ", "%s", sysroot);
    }
    ARRAY_FOREACH (entry, report->entries, report->n_entries)
        take_entry(fleet, sysroot, entry);
    json_array_append(fleet->machines, report->json);
}

/* An event on two lines has its entry under the first, so a line counts if its event does. */
static struct diags take_uncounted_lines(struct fleet *fleet)
{
    struct diags errors = {0};

    ARRAY_FOREACH (entry, fleet->uncounted, fleet->n_uncounted)
        if (*entry->counts_elsewhere)
            mark_line(fleet, entry->origin);
    ARRAY_FOREACH (entry, fleet->uncounted, fleet->n_uncounted)
        if (mark_line(fleet, entry->origin))
            diag_add(&errors, DIAG_ERROR, entry->origin,
                     "none of the machines can count this line; on %s, %s", entry->sysroot,
                     entry->reason ? entry->reason : "it is unavailable");
    free(fleet->uncounted);
    map_clear(&fleet->counted_entries);
    map_clear(&fleet->counted_lines);
    return errors;
}

/* A message that only some machines have starts with their names. */
static void take_messages(struct fleet *fleet, struct diags *diags)
{
    ARRAY_FOREACH (diag, fleet->messages.items, fleet->messages.count) {
        struct machine_names *machines = machines_with(fleet, diag);

        if (machines->count >= json_array_size(fleet->machines))
            diag_add(diags, diag->severity, diag->origin, "%s", diag->text);
        else
            diag_add(diags, diag->severity, diag->origin, "on %s, %s", machines->text, diag->text);
        free(machines->text);
    }
    map_clear(&fleet->machines_by_message);
    diags_clear(&fleet->messages);
}

/* Built-in derived events, whose line is 0, are left out. */
static struct cell counting_cell(const json_t *machine)
{
    const json_t *entry;
    size_t index, count = 0;

    json_array_foreach (json_object_get(machine, "events"), index, entry)
        if (number_at(entry, "line") > 0 && text_equal(text_at(entry, "state"), "counting"))
            count++;
    return (struct cell){xstrdup(NUMBER(count, STYLE_COUNT))};
}

static struct cell multiplexed_cell(const json_t *machine)
{
    const char *worst = "no";
    const json_t *pool;
    size_t index;

    json_array_foreach (json_object_get(machine, "counters"), index, pool)
        if (!text_equal(worst, "yes") && !text_equal(text_at(pool, "multiplexed"), "no"))
            worst = text_at(pool, "multiplexed");
    return (struct cell){xstrdup(worst)};
}

static struct cell result_cell(const json_t *row)
{
    if (flag_at(row, "passed"))
        return (struct cell){xstrdup("passed"), TONE_GOOD};
    return (struct cell){xstrdup("failed"), TONE_BAD};
}

static void write_table(const json_t *rows, bool has_passed)
{
    static const struct column columns[] = {
        {"Machine", "sysroot", .is_text = true, .fit = FIT_OWN_LINE},
        {"Counting", .cell = counting_cell},
        {"Unavailable", "unavailable", STYLE_COUNT},
        {"Warnings", "warnings", STYLE_COUNT},
        {"Multiplexed", .is_text = true, .cell = multiplexed_cell},
        {"Free", "free_counters", STYLE_COUNT},
        {"Result", .is_text = true, .cell = result_cell},
    };
    AUTO(printer_close) struct printer printer = printer_open(stdout);

    table_write(&printer, &(struct table){columns, ARRAY_SIZE(columns)}, rows);
    print_item(&printer, "All", has_passed ? TONE_GOOD : TONE_BAD, "%s",
               has_passed ? "passed" : "failed");
}

/* libpfm4 cannot be made to answer for this host again, once it has for another. */
static void require_captures(const struct strings *sysroots)
{
    ARRAY_FOREACH (sysroot, sysroots->items, sysroots->count) {
        AUTO_FREE char *path = xasprintf("%s/" CAPTURED_PMUS, *sysroot);

        if (access(path, R_OK) < 0)
            quit(EXIT_USAGE,
                 "cannot read %s; --sysroot takes a directory that perfevent-capture has made",
                 path);
    }
}

bool check_fleet(const struct check_input *input)
{
    AUTO(diags_clear) struct diags diags = {0};
    struct fleet fleet = {json_array()};
    json_t *whole;
    bool has_passed = true;

    require_captures(&input->sysroots);
    ARRAY_FOREACH (sysroot, input->sysroots.items, input->sysroots.count) {
        AUTO(check_report_clear) struct check_report report = check_machine(input, *sysroot);

        take_machine(&fleet, *sysroot, &report);
        has_passed = has_passed && flag_at(report.json, "passed");
    }
    diags = take_uncounted_lines(&fleet);
    has_passed = has_passed && diags.count == 0;
    whole = OBJECT({"file", text_json(input->config->origin.file)}, {"machines", fleet.machines},
                   {"messages", check_messages_json(&diags)}, {"passed", json_boolean(has_passed)});
    take_messages(&fleet, &diags);

    if (input->as_json) {
        write_json(stdout, json_incref(whole));
    } else {
        write_table(fleet.machines, has_passed);
        check_write_messages(&input->config->files, &diags);
    }
    json_decref(whole);
    return has_passed;
}
