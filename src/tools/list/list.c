// SPDX-License-Identifier: GPL-2.0-or-later
#include "tools/list/list.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "engine/engine.h"
#include "render/message.h"
#include "render/table.h"
#include "tools/host.h"

/* The kernel takes tens of milliseconds to let go of each tracepoint. */
enum {
    MAX_PROBED_TRACEPOINTS = 100
};

static bool opens_for_own_task(const struct host *host, const char *spelling)
{
    AUTO(diags_clear) struct diags diags = {0};
    const struct plan *plan =
        plan_one(host, spelling, (struct plan_options){.scope = SCOPE_TASK}, &diags);
    struct engine *engine = engine_new((struct engine_options){.task = getpid()});
    bool opens;

    engine_apply(engine, plan);
    engine_work(engine, NEVER, &diags);
    opens = series_state(engine_find(engine, SCOPE_TASK, SERIES_EVENT,
                                     plan->events.items[0]->name)) == STATE_COUNTING;
    engine_free(engine);
    plan_free(plan);
    return opens;
}

/* Tries the plan's one event on one CPU, and gives the word for the key "opens". */
static const char *try_event(const struct plan *plan, const char *spelling, char **why)
{
    const struct plan_event *event = plan->events.items[0];
    int r = 0;

    if (event->verdict != PLAN_COUNT) {
        *why = xstrdup(event->reason);
        return "no";
    }
    if (event->encoding.kind == ENCODING_PERF)
        r = engine_probe(&event->encoding.attr, 1, cpuset_next(&event->group->cpus, -1));
    if (r == 0)
        return "yes";
    *why = engine_explain(plan, event, r);
    if (perf_is_denial(r) && !encoding_is_uncore(&event->encoding) &&
        opens_for_own_task(plan->host, spelling))
        return "user";
    return "no";
}

static bool is_tracepoint(const json_t *row)
{
    return text_equal(text_at(row, "source"), "tracepoint");
}

static void probe(const struct host *host, json_t *rows)
{
    size_t n_tracepoints = 0, index;
    json_t *row;

    json_array_foreach (rows, index, row)
        if (is_tracepoint(row))
            n_tracepoints++;
    if (n_tracepoints > MAX_PROBED_TRACEPOINTS)
        say("%zu tracepoints would take minutes to try; give a pattern that matches at most %d",
            n_tracepoints, MAX_PROBED_TRACEPOINTS);

    json_array_foreach (rows, index, row) {
        AUTO(diags_clear) struct diags diags = {0};
        AUTO_FREE char *why = NULL;
        const char *spelling = text_at(row, "event"), *opens = "untried";

        if (n_tracepoints <= MAX_PROBED_TRACEPOINTS || !is_tracepoint(row)) {
            const struct plan *plan = plan_one(host, spelling, (struct plan_options){0}, &diags);

            opens = try_event(plan, spelling, &why);
            plan_free(plan);
        }
        json_object_update_new(row,
                               OBJECT({"opens", text_json(opens)}, {"reason", text_json(why)}));
    }
}

/* The kernel allows names that PCP's namespace cannot hold, and those are left out. */
static void add_event(void *rows, const char *source, const char *spelling, const char *description)
{
    AUTO_FREE char *without_terms = xstrndup(spelling, strcspn(spelling, " "));
    AUTO_FREE char *name = name_from(without_terms, NAMES_STRICT);

    if (name_check(name, NULL) == 0)
        json_array_append_new(rows,
                              OBJECT({"event", text_json(spelling)}, {"source", text_json(source)},
                                     {"description", text_json(description)}));
}

/* Adds the formula if its name, groups, description or text matches the glob. */
static void add_formula(json_t *rows, const char *glob, const char *name, const char *source,
                        const struct table_entry *entry)
{
    const char *texts[] = {name, entry->groups, entry->description, entry->definition};
    AUTO(strings_clear) struct strings groups = entry_groups(entry);

    ARRAY_FOREACH (text, texts, ARRAY_SIZE(texts)) {
        if (fnmatch(glob, *text, FNM_CASEFOLD) != 0)
            continue;
        json_array_append_new(
            rows, OBJECT({"formula", text_json(name)}, {"source", text_json(source)},
                         {"groups", strings_json(&groups)},
                         {"expression", text_json(entry->definition[0] ? entry->definition : NULL)},
                         {"description", text_json(entry->description)}));
        return;
    }
}

static void add_formulas(json_t *rows, struct listing *listing)
{
    struct vendor_table metrics =
        tables_find(resolver_tables(&listing->resolver), TABLE_METRIC, NULL);

    ARRAY_FOREACH (entry, builtin_formulas().items, builtin_formulas().count)
        add_formula(rows, listing->glob, entry->name, "builtin", entry);
    ARRAY_FOREACH (entry, metrics.items, metrics.count) {
        AUTO_FREE char *name = plan_metric_name(listing->resolver.host, entry);

        add_formula(rows, listing->glob, name, "tables", entry);
    }
}

static struct cell event_cell(const json_t *row)
{
    return (struct cell){xstrdup(text_at(row, "event")), TONE_BOLD};
}

static struct cell opens_cell(const json_t *row)
{
    const char *opens = text_at(row, "opens");

    if (text_equal(opens, "yes"))
        return (struct cell){xstrdup(opens), TONE_GOOD};
    if (text_equal(opens, "no"))
        return (struct cell){xstrdup(opens), TONE_BAD};
    return (struct cell){xstrdup(text_equal(opens, "user") ? "for your own commands" : "not tried"),
                         TONE_DOUBT};
}

static char *reason_note(const json_t *row)
{
    return text_copy(text_at(row, "reason"));
}

static struct cell meaning_cell(const json_t *row)
{
    const char *description = text_at(row, "description");
    AUTO_FREE char *groups = joined_at(row, "groups", ", ");
    char *text = text_copy(description[0] != '\0' ? description : text_at(row, "expression"));

    if (groups)
        text_append(&text, " ", "(in %s)", groups);
    return (struct cell){text};
}

/* The formulas are indented, so that shell completion can take each other line for an event. */
static void write_text(const json_t *events, const json_t *formulas, bool probes)
{
    static const struct column plain[] = {
        {NULL, "event", .is_text = true, .fit = FIT_OWN_LINE, .cell = event_cell},
        {NULL, "description", .is_text = true, .fit = FIT_WRAP},
    };
    static const struct column probed[] = {
        {"Event", "event", .is_text = true, .fit = FIT_OWN_LINE, .cell = event_cell},
        {"Opens", .is_text = true, .cell = opens_cell},
        {"Description", "description", .is_text = true, .fit = FIT_WRAP},
    };
    static const struct column of_formulas[] = {
        {NULL, "formula", .is_text = true, .fit = FIT_OWN_LINE},
        {NULL, .is_text = true, .fit = FIT_WRAP, .cell = meaning_cell},
    };
    AUTO(printer_close) struct printer printer = printer_open(stdout);
    struct table table = {plain, ARRAY_SIZE(plain)};

    if (probes && json_array_size(events) > 0)
        table = (struct table){probed, ARRAY_SIZE(probed), .note = reason_note};
    table_write(&printer, &table, events);
    if (json_array_size(formulas) == 0)
        return;
    print_newline(&printer);
    print_line(&printer, 1, TONE_BOLD, "For [formulas]:");
    table_write(&printer, &(struct table){of_formulas, ARRAY_SIZE(of_formulas), .indent = 1},
                formulas);
}

bool list_events(const struct host *host, const char *pattern, bool probes, bool as_json)
{
    AUTO_FREE char *glob = xasprintf("*%s*", pattern ? pattern : "");
    json_t *events = json_array(), *formulas = json_array();
    json_t *whole = OBJECT({"events", events}, {"formulas", formulas});
    struct listing listing = {{host, host->root->tables}, glob, add_event, events};
    bool wants_more, has_any;

    resolve_list(&listing);
    add_formulas(formulas, &listing);
    wants_more = !pattern || json_array_size(events) == 0;
    has_any = json_array_size(events) + json_array_size(formulas) > 0;
    if (listing.why_no_tracepoints && wants_more)
        say("no tracepoints are listed: %s", listing.why_no_tracepoints);
    if (listing.resolver.tables_fault && host->has_core_pmu &&
        (wants_more || listing.resolver.tables_error != -ENOENT))
        say("%s", listing.resolver.tables_fault);
    free(listing.why_no_tracepoints);
    resolver_clear(&listing.resolver);
    if (probes)
        probe(host, events);
    if (as_json)
        write_json(stdout, json_incref(whole));
    else
        write_text(events, formulas, probes);
    json_decref(whole);
    if (!has_any)
        say("no event or formula matches '%s'", pattern);
    return has_any;
}

/* perfevent-capture learns from the JSON where the tables are. */
void list_pmus(const struct host *host, bool as_json)
{
    AUTO(printer_close) struct printer printer = printer_open(stdout);
    const struct strings *pmus = libpfm_pmus();

    if (as_json)
        write_json(stdout,
                   OBJECT({"pmus", strings_json(pmus)}, {"tables", text_json(host->root->tables)}));
    else
        ARRAY_FOREACH (name, pmus->items, pmus->count)
            print_line(&printer, 0, TONE_PLAIN, "%s", *name);
}
