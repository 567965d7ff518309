// SPDX-License-Identifier: GPL-2.0-or-later
/* The record of an experiment, for --json. */
#include "tools/stat/stat.h"

#include "tools/describe.h"

static json_t *value_json(long double value, bool is_count)
{
    return is_count ? count_json(floorl(value)) : number_json((double) value);
}

static json_t *duty_json(struct figure figure)
{
    return isnan(figure.value) ? json_null() : json_real(figure.duty);
}

json_t *with_range(json_t *object, struct summary summary, bool is_count)
{
    set_at(object, "median", value_json(summary.median.value, is_count));
    set_at(object, "min", value_json(summary.min, is_count));
    set_at(object, "max", value_json(summary.max, is_count));
    set_at(object, "spread", number_json(summary.spread));
    return object;
}

static json_t *opened_json(const struct measure *measure, const struct plan_event *event)
{
    struct encoding as_opened = event->encoding;

    if (measure->is_user_only)
        attr_leave_out_kernel(&as_opened.attr);
    return encoding_json(&as_opened);
}

static json_t *event_json(const struct measure *measure)
{
    const struct plan_event *first = event_of(measure);
    const struct stat_sum *sum = measure->sums;
    json_t *members = json_array();

    if (measure->is_standard)
        ARRAY_FOREACH (member, sum->members, sum->n_members)
            json_array_append_new(members,
                                  OBJECT({"event", text_json(member->event->encoding.spelling)},
                                         {"encoding", opened_json(measure, member->event)},
                                         {"weight", json_real(member->scale)}));
    return OBJECT(
        {"event", text_json(measure->is_standard ? measure->name : first->encoding.spelling)},
        {"name", text_json(measure->name)}, {"encoding", opened_json(measure, first)},
        {"cpus", cpus_json(&first->group->cpus)},
        {"scale", sum->scale > 0 ? json_real(sum->scale) : json_null()},
        {"unit", text_json(measure->unit)}, {"user_only", json_boolean(measure->lacks_kernel)},
        {"partial", json_boolean(measure->is_partial)},
        {"cache_level", text_json(measure->cache_level)}, {"members", members});
}

static json_t *formula_json(const struct measure *measure)
{
    AUTO_FREE char *expression = formula_format(&measure->formula);

    return OBJECT({"name", text_json(measure->name)}, {"expression", text_json(expression)},
                  {"unit", text_json(measure->unit)},
                  {"cache_level", text_json(measure->cache_level)},
                  {"user_only", json_boolean(measure->lacks_kernel)});
}

/* The whole has the measure's description too. */
static json_t *summary_json(const struct experiment *experiment, const struct place *place,
                            const struct measure *measure)
{
    struct summary summary = summarize_measure(experiment, NULL, place, measure);
    struct figure median = summary.median;
    bool is_estimate = !isnan(median.value) && median.duty < 1 && !measure->is_partial;
    json_t *object = json_object();

    if (place == experiment->places)
        json_object_update_new(object,
                               is_event(measure) ? event_json(measure) : formula_json(measure));
    with_range(object, summary, is_event(measure));
    set_at(object, "duty", duty_json(median));
    set_at(object, "estimated", json_boolean(is_estimate));
    set_at(object, "reason", text_json(median.reason));
    return object;
}

static json_t *raw_json(const struct count *count, uint64_t raw)
{
    return isnan(count->figure.value) ? json_null() : whole_json(raw);
}

static json_t *measured_json(const struct measure *measure, const struct count *count)
{
    struct figure figure = count->figure;

    if (!is_event(measure))
        return OBJECT({"value", value_json(figure.value, false)}, {"duty", duty_json(figure)},
                      {"reason", text_json(figure.reason)});
    return OBJECT(
        {"value", value_json(figure.value, true)}, {"raw", raw_json(count, count->raw.value)},
        {"enabled", raw_json(count, count->raw.enabled)},
        {"running", raw_json(count, count->raw.running)}, {"reason", text_json(figure.reason)});
}

/* Adds the totals, and each CPU's or socket's under "places". A NULL sheet means the summaries. */
static json_t *with_figures(json_t *object, const struct experiment *experiment,
                            const struct sheet *sheet)
{
    json_t *places = json_array();

    ARRAY_FOREACH (place, experiment->places, experiment->n_places) {
        json_t *events = json_array(), *formulas = json_array(), *owner = object;

        ARRAY_FOREACH (measure, experiment->measures, experiment->n_measures)
            json_array_append_new(
                is_event(measure) ? events : formulas,
                sheet ? measured_json(measure, count_at(experiment, sheet, place, measure))
                      : summary_json(experiment, place, measure));
        if (place != experiment->places) {
            owner = OBJECT({"name", text_json(place->name)});
            json_array_append_new(places, owner);
        }
        json_object_set_new(owner, sheet ? "counts" : "events", events);
        json_object_set_new(owner, "formulas", formulas);
    }
    json_object_set_new(object, "places", places);
    return object;
}

json_t *interval_json(const struct experiment *experiment, const struct sheet *sheet)
{
    return with_figures(OBJECT({"time", whole_json(sheet->time)}), experiment, sheet);
}

void complete_record(const struct experiment *experiment)
{
    const struct stat_options *options = experiment->options;
    json_t *runs = json_array();

    ARRAY_FOREACH (sheet, experiment->runs, experiment->n_runs)
        json_array_append_new(
            runs,
            with_figures(command_run_json(&experiment->command, &sheet->run), experiment, sheet));
    json_object_update_new(
        with_figures(experiment->record, experiment, NULL),
        OBJECT({"runs", runs}, {"summarized", whole_json(experiment->n_summarized)},
               {"elapsed", with_range(json_object(), summarize_elapsed(experiment), true)},
               {"pids", target_pids_json(&options->target)},
               {"lacks_program", text_json(experiment->lacks_program)},
               {"may_lack_threads", json_boolean(experiment->may_lack_threads)},
               {"request", OBJECT({"events", strings_json(&options->events)},
                                  {"formulas", strings_json(&options->formulas)},
                                  {"detail", whole_json(options->detail)})}));
}
