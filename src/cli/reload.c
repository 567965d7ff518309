// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent reload */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cli.h"
#include "cli/samples.h"
#include "render/json.h"

/* Opening the most counters that a file may have takes a fraction of this. */
#define PATIENCE (300 * SECOND)

enum {
    NAME_COLUMN = 11,
    STATE_COLUMN = 50,
};

struct event {
    char *name;
    char *state;
    char *reason;
};

/* What the agent says at one moment. An older agent lacks the files and the errors' text. */
struct snapshot {
    struct event *events;
    size_t n_events;
    struct map by_name;
    struct strings differing;
    struct strings errors;
    bool has_faults;
};

static const struct value *read_value(struct source *source, const char *name)
{
    struct history *history = source_want(source, "%s", name);

    if (history)
        source_read_latest(source, history);
    return latest_value(history, (int) PM_IN_NULL);
}

static bool is_nonzero(const struct value *value)
{
    return value && value->number > 0;
}

static struct snapshot take_snapshot(struct source *source)
{
    struct history *states = source_want(source, "event.state");
    struct history *reasons = source_want(source, "event.reason");
    struct snapshot snapshot = {
        .differing = value_lines(read_value(source, "config.differs")),
        .errors = value_lines(read_value(source, "config.reason")),
        .has_faults = is_nonzero(read_value(source, "config.errors")) ||
                      is_nonzero(read_value(source, "config.stale")),
    };

    if (!states || !reasons)
        quit(EXIT_FAILURE, "the agent has stopped answering; see its log");
    source_read_latest(source, states);
    source_read_latest(source, reasons);
    ARRAY_FOREACH (state, states->newer.values, states->newer.count) {
        const struct value *reason = latest_value(reasons, state->instance);
        char *name = history_instance_name(source, states, state->instance);

        if (name)
            *ARRAY_APPEND(snapshot.events, snapshot.n_events) =
                (struct event){name, state->text, reason && reason->text[0] ? reason->text : NULL};
    }
    ARRAY_FOREACH (event, snapshot.events, snapshot.n_events)
        map_add(&snapshot.by_name, event->name, event);
    return snapshot;
}

static void snapshot_clear(struct snapshot *snapshot)
{
    map_clear(&snapshot->by_name);
    ARRAY_FOREACH (event, snapshot->events, snapshot->n_events)
        free(event->name);
    free(snapshot->events);
    strings_clear(&snapshot->differing);
    strings_clear(&snapshot->errors);
}

static void reload_and_wait(const struct source *source, struct history *control)
{
    uint64_t deadline = clock_now() + PATIENCE;
    pmValueSet set = {control->desc.pmid, 1, PM_VAL_INSITU, {{(int) PM_IN_NULL, {.lval = 1}}}};
    int r = pmStore(&(pmResult){.numpmid = 1, .vset = {&set}});

    if (r < 0)
        quit(EXIT_FAILURE, "cannot reload: %s%s", pmErrStr(r),
             r != PM_ERR_PERMISSION ? ""
             : geteuid() != 0       ? "; run this as root"
                              : "; pmcd.conf's [access] must allow a store on pmcd's Unix socket");
    for (;; clock_sleep(20 * MILLISECOND)) {
        const struct value *is_busy;

        source_read_latest(source, control);
        is_busy = latest_value(control, (int) PM_IN_NULL);
        if (!is_busy)
            quit(EXIT_FAILURE, "the agent has stopped answering; see its log");
        if (is_busy->number == 0)
            return;
        if (clock_now() > deadline)
            quit(EXIT_FAILURE, "the agent is still opening counters after 5 minutes; see its log");
    }
}

struct change {
    const char *kind; /* "added", "removed" or "changed". */
    const struct event *event;
    const char *former_state;
};

struct outcome {
    struct strings applied;
    const struct snapshot *after;
    struct change *changes;
    size_t n_changes;
    bool is_in_force;
};

static struct outcome compare(const struct snapshot *before, const struct snapshot *after)
{
    struct outcome outcome = {.after = after,
                              .is_in_force = !after->has_faults && after->differing.count == 0};

    ARRAY_FOREACH (path, before->differing.items, before->differing.count)
        if (!strings_has(&after->differing, *path))
            strings_take(&outcome.applied, xstrdup(*path));
    ARRAY_FOREACH (event, after->events, after->n_events) {
        const struct event *old = map_get(&before->by_name, event->name);

        if (!old || strcmp(old->state, event->state) != 0)
            *ARRAY_APPEND(outcome.changes, outcome.n_changes) =
                (struct change){old ? "changed" : "added", event, old ? old->state : NULL};
    }
    ARRAY_FOREACH (event, before->events, before->n_events)
        if (!map_get(&after->by_name, event->name))
            *ARRAY_APPEND(outcome.changes, outcome.n_changes) =
                (struct change){"removed", event, event->state};
    return outcome;
}

static bool is_removal(const struct change *change)
{
    return strcmp(change->kind, "removed") == 0;
}

static void show_line(struct printer *printer, enum tone tone, const char *kind, const char *text)
{
    print_at(printer, 0, tone, "%s", kind);
    print_at(printer, NAME_COLUMN, TONE_PLAIN, "%s", text);
}

static void write_text(const struct outcome *outcome)
{
    AUTO(printer_close) struct printer printer = printer_open(stdout);
    AUTO(map_clear) struct map told = {0};
    const struct snapshot *after = outcome->after;

    ARRAY_FOREACH (error, after->errors.items, after->errors.count)
        fprintf(stderr, "%s\n", *error);
    ARRAY_FOREACH (path, outcome->applied.items, outcome->applied.count)
        show_line(&printer, TONE_GOOD, "applied", *path);
    ARRAY_FOREACH (path, after->differing.items, after->differing.count)
        show_line(&printer, TONE_BAD, "refused", *path);
    ARRAY_FOREACH (change, outcome->changes, outcome->n_changes) {
        const struct event *event = change->event;

        show_line(&printer, TONE_PLAIN, change->kind, event->name);
        if (is_removal(change))
            continue;
        print_at(&printer, STATE_COLUMN, tone_of_state(event->state), "%s", event->state);
        if (event->reason)
            print_reason(&printer, NAME_COLUMN + 2, event->name, event->reason, &told);
    }
    print_at(&printer, 0, outcome->is_in_force ? TONE_GOOD : TONE_BAD, "%s",
             outcome->is_in_force         ? "Every file is in force."
             : after->differing.count > 0 ? "A refused file keeps its last good text."
                                          : "The lines with errors are not in force.");
    print_newline(&printer);
}

static json_t *outcome_json(const struct outcome *outcome)
{
    const struct snapshot *after = outcome->after;
    json_t *events = json_array();

    ARRAY_FOREACH (change, outcome->changes, outcome->n_changes)
        json_array_append_new(
            events,
            OBJECT({"name", text_json(change->event->name)}, {"change", text_json(change->kind)},
                   {"before", text_json(change->former_state)},
                   {"state", text_json(is_removal(change) ? NULL : change->event->state)},
                   {"reason", text_json(is_removal(change) ? NULL : change->event->reason)}));
    return OBJECT({"in_force", json_boolean(outcome->is_in_force)},
                  {"applied", strings_json(&outcome->applied)},
                  {"refused", strings_json(&after->differing)},
                  {"errors", strings_json(&after->errors)}, {"events", events});
}

static bool reload(struct source *source, struct history *control, bool as_json)
{
    AUTO(snapshot_clear) struct snapshot before = take_snapshot(source);
    AUTO(snapshot_clear) struct snapshot after = {0};
    struct outcome outcome;

    reload_and_wait(source, control);
    after = take_snapshot(source);
    outcome = compare(&before, &after);
    if (as_json)
        write_json(stdout, outcome_json(&outcome));
    else
        write_text(&outcome);
    strings_clear(&outcome.applied);
    free(outcome.changes);
    return outcome.is_in_force;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {COMMON_OPTIONS, {0}};
    AUTO(source_close) struct source source = {0};
    struct history *control;
    bool as_json = false;

    for (int option; (option = next_option(argc, argv, "", options)) != -1;)
        as_json |= option == OPTION_JSON;
    if (optind < argc)
        quit(EXIT_USAGE, "reload takes no '%s'; the agent reads its own files", argv[optind]);

    source_open(&source);
    control = source_want(&source, "control.reload");
    if (!control)
        quit(EXIT_FAILURE,
             "pmcd is not running this agent; see its log, or run ./Install in %s/perfevent",
             pmGetConfig("PCP_PMDAS_DIR"));
    return reload(&source, control, as_json) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct subcommand reload_subcommand = {
    "reload",
    "make the agent read its files again, and show what changed",
    "Usage: pcp perfevent reload [--json]\n"
    "Has the agent read perfevent.conf and its drop-ins again, waits, and shows what\n"
    "changed. A file with an error keeps its last good text. It needs root, and exits\n"
    "with 0 only if every file is now in force.\n"
    "\n"
    "Example: pcp perfevent check --strict && sudo pcp perfevent reload\n",
    run,
};
