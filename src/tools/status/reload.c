// SPDX-License-Identifier: GPL-2.0-or-later
#include "tools/status/status.h"

#include <unistd.h>

#include "base/clock.h"
#include "render/message.h"

/* Opening the most counters that a file may have takes a fraction of this. */
#define PATIENCE (300 * SECOND)
#define SILENT "the agent has stopped answering; see its log"

/* What the agent says now. A reader of its own spares it the fetches that wait for the reload. */
static json_t *read_agent(void)
{
    AUTO(reader_close) struct reader reader;
    const struct pcp_metric *states, *reasons, *differs, *faults, *errors, *stale;
    json_t *events;

    if (reader_open(&reader, NULL, NULL, NULL) < 0 ||
        !(states = reader_want(&reader, "perfevent.event.state")))
        quit(EXIT_FAILURE, SILENT);
    reasons = reader_want(&reader, "perfevent.event.reason");
    differs = reader_want(&reader, "perfevent.config.differs");
    faults = reader_want(&reader, "perfevent.config.reason");
    errors = reader_want(&reader, "perfevent.config.errors");
    stale = reader_want(&reader, "perfevent.config.stale");
    fetch_or_quit(&reader);
    events = json_object();
    for (size_t i = 0; i < metric_count(states); i++) {
        int instance = sample_instance(&states->newer, i);
        const char *name = reader_instance_name(&reader, states, instance);

        if (name)
            json_object_set_new(events, name,
                                OBJECT({"state", text_json(metric_text(states, instance))},
                                       {"reason", text_json(nonempty_text(reasons, instance))}));
    }
    return OBJECT({"events", events}, {"differs", lines_json(differs)},
                  {"errors", lines_json(faults)},
                  {"has_faults", json_boolean(metric_number(errors, NO_INSTANCE) > 0 ||
                                              metric_number(stale, NO_INSTANCE) > 0)});
}

static void reload_and_wait(struct reader *reader, const struct pcp_metric *control)
{
    uint64_t deadline = clock_now() + PATIENCE;
    int r = reader_store(reader, control, 1);

    if (r == PM_ERR_PERMISSION)
        quit(EXIT_FAILURE, "cannot reload: %s; %s", pmErrStr(r),
             geteuid() != 0 ? "run this as root"
                            : "pmcd.conf's [access] must allow a store on pmcd's Unix socket");
    if (r < 0)
        quit(EXIT_FAILURE, "cannot reload: %s", pmErrStr(r));
    for (;; clock_sleep(20 * MILLISECOND)) {
        fetch_or_quit(reader);
        if (metric_count(control) == 0)
            quit(EXIT_FAILURE, SILENT);
        if (metric_number(control, NO_INSTANCE) == 0)
            return;
        if (clock_now() > deadline)
            quit(EXIT_FAILURE, "the agent is still opening counters after 5 minutes; see its log");
    }
}

/* Either side is NULL for an event that is only on the other. */
static json_t *change_json(const char *name, const json_t *before, const json_t *after)
{
    const char *change = before ? "changed" : "added";

    return OBJECT({"name", text_json(name)}, {"change", text_json(after ? change : "removed")},
                  {"before", text_json(text_at(before, "state"))},
                  {"state", text_json(text_at(after, "state"))},
                  {"reason", text_json(text_at(after, "reason"))});
}

static json_t *changes_json(json_t *before, json_t *after)
{
    json_t *changes = json_array(), *event;
    const char *name;

    json_object_foreach (after, name, event)
        if (!text_equal(text_at(json_object_get(before, name), "state"), text_at(event, "state")))
            json_array_append_new(changes, change_json(name, json_object_get(before, name), event));
    json_object_foreach (before, name, event)
        if (!json_object_get(after, name))
            json_array_append_new(changes, change_json(name, event, NULL));
    return changes;
}

static json_t *without(const json_t *array, const json_t *unwanted)
{
    json_t *rest = json_array();

    for (size_t i = 0; i < json_array_size(array); i++) {
        bool is_wanted = true;

        for (size_t k = 0; k < json_array_size(unwanted); k++)
            is_wanted &= !json_equal(json_array_get(array, i), json_array_get(unwanted, k));
        if (is_wanted)
            json_array_append(rest, json_array_get(array, i));
    }
    return rest;
}

json_t *reload_agent(struct reader *reader)
{
    const struct pcp_metric *control = reader_want(reader, "perfevent.control.reload");
    json_auto_t *before = NULL;
    json_auto_t *after = NULL;
    json_t *refused;

    if (!control)
        quit_without_agent("pmcd is not running this agent");
    before = read_agent();
    reload_and_wait(reader, control);
    after = read_agent();
    refused = json_object_get(after, "differs");
    return OBJECT(
        {"in_force", json_boolean(!flag_at(after, "has_faults") && json_array_size(refused) == 0)},
        {"applied", without(json_object_get(before, "differs"), refused)},
        {"refused", json_incref(refused)},
        {"errors", json_incref(json_object_get(after, "errors"))},
        {"events",
         changes_json(json_object_get(before, "events"), json_object_get(after, "events"))});
}
