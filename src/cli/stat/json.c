// SPDX-License-Identifier: GPL-2.0-or-later
/* The record of an experiment, for --json. */
#include "cli/stat/stat.h"

#include "tools/describe.h"

static json_t *value_json(long double value, bool is_count)
{
    return is_count ? whole_json((uint64_t) value) : number_json((double) value);
}

/* Without a value, its keys are null. */
static json_t *range_json(const struct summary *summary, bool is_count)
{
    if (summary->reason || summary->is_absent)
        return OBJECT({"median", json_null()}, {"min", json_null()}, {"max", json_null()},
                      {"spread", json_null()});
    return OBJECT({"median", value_json(summary->median, is_count)},
                  {"min", value_json(summary->min, is_count)},
                  {"max", value_json(summary->max, is_count)},
                  {"spread", number_json(summary->spread)});
}

static json_t *summary_json(const struct experiment *experiment, size_t place, size_t row)
{
    struct summary summary = summarize_row(experiment, place, row);
    bool is_event = row < experiment->n_events, has_value = !summary.reason && !summary.is_absent;
    json_t *object = range_json(&summary, is_event);

    json_object_update_new(
        object,
        OBJECT({"duty", has_value ? json_real(summary.duty) : json_null()},
               {"estimated", json_boolean(has_value && summary.duty < 1 &&
                                          !(is_event && experiment->events[row].is_partial))},
               {"reason", text_json(summary.reason)}));
    return object;
}

static json_t *opened_json(const struct stat_event *event, const struct part *part)
{
    struct encoding as_opened = part->event->encoding;

    if (event->is_user_only)
        attr_leave_out_kernel(&as_opened.attr);
    return encoding_json(&as_opened);
}

static json_t *event_json(const struct stat_event *event)
{
    const struct part *first = event->sum.parts;
    json_t *object =
        OBJECT({"event", text_json(event->standard_name ? event->standard_name
                                                        : first->event->encoding.spelling)},
               {"name", text_json(event_name(event))}, {"encoding", opened_json(event, first)},
               {"cpus", cpus_json(&first->event->group->cpus)},
               {"scale", event->sum.scale > 0 ? json_real(event->sum.scale) : json_null()},
               {"unit", text_json(event_unit(event))},
               {"user_only", json_boolean(event_lacks_kernel(event))},
               {"partial", json_boolean(event->is_partial)});
    json_t *members = json_array();

    ARRAY_FOREACH (part, event->sum.parts, event->standard_name ? event->sum.n_parts : 0)
        json_array_append_new(members, OBJECT({"event", text_json(part->event->encoding.spelling)},
                                              {"encoding", opened_json(event, part)},
                                              {"weight", json_real(part->weight)}));
    json_object_set_new(object, "members", members);
    return object;
}

static json_t *formula_json(const struct stat_formula *formula)
{
    AUTO_FREE char *expression = formula_format(&formula->formula);

    return OBJECT({"name", text_json(formula->name)}, {"expression", text_json(expression)},
                  {"unit", text_json(formula->unit)},
                  {"user_only", json_boolean(formula->is_user_only)});
}

/* The whole has each row's description too. */
static json_t *summaries_json(const struct experiment *experiment, size_t place)
{
    json_t *events = json_array(), *formulas = json_array();

    for (size_t row = 0; row < count_rows(experiment); row++) {
        bool is_event = row < experiment->n_events;
        json_t *object = place > 0 ? json_object()
                         : is_event
                             ? event_json(&experiment->events[row])
                             : formula_json(&experiment->formulas[row - experiment->n_events]);

        json_object_update_new(object, summary_json(experiment, place, row));
        json_array_append_new(is_event ? events : formulas, object);
    }
    return OBJECT({"events", events}, {"formulas", formulas});
}

static json_t *cell_json(const struct count *count)
{
    const struct perf_reading *raw = &count->raw;

    if (count->reason || count->is_absent)
        return OBJECT({"value", json_null()}, {"raw", json_null()}, {"enabled", json_null()},
                      {"running", json_null()}, {"reason", text_json(count->reason)});
    return OBJECT({"value", value_json(count->value, true)}, {"raw", whole_json(raw->value)},
                  {"enabled", whole_json(raw->enabled)}, {"running", whole_json(raw->running)},
                  {"reason", json_null()});
}

static json_t *result_json(const struct count *count)
{
    bool has_value = !count->reason && !count->is_absent;

    return OBJECT({"value", has_value ? value_json(count->value, false) : json_null()},
                  {"duty", has_value ? json_real(count->duty) : json_null()},
                  {"reason", text_json(count->reason)});
}

static json_t *counts_json(const struct experiment *experiment, const struct sheet *sheet,
                           size_t place)
{
    json_t *counts = json_array(), *formulas = json_array();

    for (size_t row = 0; row < count_rows(experiment); row++) {
        const struct count *count = count_at(experiment, sheet, place, row);

        if (row < experiment->n_events)
            json_array_append_new(counts, cell_json(count));
        else
            json_array_append_new(formulas, result_json(count));
    }
    return OBJECT({"counts", counts}, {"formulas", formulas});
}

/* Adds the totals, and each CPU's or socket's under "places". A NULL sheet means the summaries. */
static json_t *with_figures(json_t *object, const struct experiment *experiment,
                            const struct sheet *sheet)
{
    json_t *places = json_array();

    for (size_t place = 0; place < experiment->n_places; place++) {
        json_t *owner =
            place == 0 ? object : OBJECT({"name", text_json(experiment->places[place].name)});

        json_object_update_new(owner, sheet ? counts_json(experiment, sheet, place)
                                            : summaries_json(experiment, place));
        if (place > 0)
            json_array_append_new(places, owner);
    }
    json_object_set_new(object, "places", places);
    return object;
}

json_t *interval_json(const struct experiment *experiment, const struct sheet *sheet)
{
    return with_figures(OBJECT({"time", whole_json(sheet->time)}), experiment, sheet);
}

static json_t *run_json(const struct experiment *experiment, const struct run *run)
{
    json_t *object = command_run_json(&experiment->command, run->status, run->was_interrupted,
                                      run->sheet.time, run->load);

    return with_figures(object, experiment, &run->sheet);
}

json_t *record_json(const struct experiment *experiment)
{
    static const char *const modes[] = {
        [MODE_COMMAND] = "command", [MODE_PROCESS] = "process", [MODE_SYSTEM] = "system"};
    const struct stat_options *options = experiment->options;
    struct summary elapsed = summarize_elapsed(experiment);
    json_t *record = command_record_json(&experiment->command, experiment->host, experiment->time,
                                         modes[options->mode], experiment->has_reserved);
    json_t *pids = json_array(), *runs = json_array();

    ARRAY_FOREACH (pid, options->pids, options->n_pids)
        json_array_append_new(pids, json_integer(*pid));
    ARRAY_FOREACH (run, experiment->runs, experiment->n_runs)
        json_array_append_new(runs, run_json(experiment, run));
    json_object_update_new(
        with_figures(record, experiment, NULL),
        OBJECT({"runs", runs}, {"summarized", whole_json(experiment->n_summarized)},
               {"elapsed", range_json(&elapsed, true)},
               {"intervals", json_incref(experiment->intervals)}, {"pids", pids},
               {"may_lack_threads", json_boolean(experiment->may_lack_threads)},
               {"request", OBJECT({"events", strings_json(&options->events)},
                                  {"formulas", strings_json(&options->formulas)})}));
    return record;
}
