// SPDX-License-Identifier: GPL-2.0-or-later
/* What check says of each event, derived event and formula, and of the formulas' groups. */
#include "tools/check/check.h"

#include <math.h>

#include "tools/describe.h"

static void add_entry(struct check_report *report, struct check_entry entry, const char *name,
                      const char *metric, const struct cpuset *cpus)
{
    AUTO_FREE char *reason = series_fault(entry.series);
    json_t *own_keys = entry.json;

    entry.json =
        OBJECT({"name", text_json(name)}, {"metric", text_json(metric)},
               {"file", text_json(entry.origin.file)}, {"line", whole_json(entry.origin.line)},
               {"state", text_json(state_name(entry.state))},
               {"optional", json_boolean(entry.origin.is_optional)}, {"reason", text_json(reason)},
               {"cpus", cpus_json(cpus)});
    json_object_update_new(entry.json, own_keys);
    json_array_append_new(json_object_get(report->json, "events"), entry.json);
    *ARRAY_APPEND(report->entries, report->n_entries) = entry;
}

/* NULL for a lone event. In a group that is written wrongly, each member stands alone. */
static const char *leader_of(const struct plan_event *event)
{
    if (event->group->n_members == 1)
        return NULL;
    return event->verdict == PLAN_INVALID ? event->name : event->group->members[0]->name;
}

static json_t *counter_keys(const struct series *series)
{
    const struct plan_event *event = series->event;
    json_t *members;

    if (series->scope == SCOPE_CGROUP)
        return OBJECT({"source", text_json(event->source ? event->source->name : NULL)});
    if (event)
        return OBJECT(
            {"event", text_json(event->encoding.spelling)}, {"leader", text_json(leader_of(event))},
            {"encoding",
             event->resolution == RESOLVE_FOUND ? encoding_json(&event->encoding) : json_null()});
    members = json_array();
    ARRAY_FOREACH (member, series->members, series->n_members)
        json_array_append_new(members, OBJECT({"name", text_json(member->event->name)},
                                              {"scale", json_real(member->scale)}));
    return OBJECT({"members", members});
}

/* An event or a derived event counts if it has CPUs. For cgroups, it needs all of its source's. */
static void add_counter(struct check_report *report, const struct series *series, const char *name,
                        enum family family, struct origin origin)
{
    static const char *const prefixes[N_FAMILIES] = {
        [FAMILY_EVENT] = "", [FAMILY_DERIVED] = "derived.", [FAMILY_CGROUP_EVENT] = "cgroup."};
    AUTO_FREE char *instance = xasprintf("%s%s", prefixes[family], name);
    AUTO_FREE char *metric = xasprintf("perfevent.%s%s.value", family_prefixes[family], name);
    AUTO(cpuset_clear) struct cpuset cpus = series_cpus(series);
    struct check_entry entry = {series, origin, STATE_COUNTING, counter_keys(series)};

    if (family == FAMILY_CGROUP_EVENT && !cpuset_equal(&cpus, &series->event->group->cpus))
        cpuset_clear(&cpus);
    if (cpus.n_ranges == 0)
        entry.state = series_state(series) == STATE_INVALID ? STATE_INVALID : STATE_UNAVAILABLE;
    add_entry(report, entry, instance, metric, &cpus);
}

static double duty_of(const struct check_report *report, const struct plan_group *group)
{
    ARRAY_FOREACH (claim, report->claims.items, report->claims.count)
        if (claim->group == group && claim->cpus.n_ranges > 0)
            return claim->duty;
    return 0;
}

/* Adds the event's group to "groups", unless it is there already or takes no hardware counter. */
static void list_group(const struct check_report *report, const struct plan_event *event,
                       struct map *listed)
{
    const struct plan_group *group = event->group;
    json_t *names;

    if (encoding_pool(&event->encoding, report->plan->host) == 0 ||
        !map_mark(listed, "%s", group->key))
        return;
    names = json_array();
    ARRAY_FOREACH (member, group->members, group->n_members)
        json_array_append_new(names, text_json((*member)->name));
    json_array_append_new(json_object_get(report->json, "groups"),
                          OBJECT({"events", names}, {"duty", number_json(duty_of(report, group))}));
}

/* Whether another of the formula's groups competes with this operand's. */
static bool has_rival(const struct plan *plan, const struct series *formula,
                      const struct plan_event *operand)
{
    ARRAY_FOREACH (member, formula->members, formula->n_members) {
        const struct plan_event *other = member->event->event;

        if (other->group != operand->group &&
            counters_are_shared(plan->host, &operand->encoding, &other->encoding))
            return true;
    }
    return false;
}

static json_t *formula_keys(const struct check_report *report, const struct series *series,
                            struct map *listed_groups)
{
    static const char *const scope_names[N_SCOPES] = {[SCOPE_CPU] = "cpu",
                                                      [SCOPE_CGROUP] = "cgroup",
                                                      [SCOPE_PACKAGE] = "package",
                                                      [SCOPE_HOST] = "host"};
    const struct plan_formula *formula = series->formula;
    bool is_served = formula->verdict == PLAN_COUNT, is_split = false;
    AUTO_FREE char *expression = is_served ? formula_format(&formula->formula) : NULL;
    json_t *scopes = json_array(), *operands = json_array();
    double lowest = 1;

    for (enum scope scope = 0; scope < N_SCOPES; scope++)
        if (is_served && formula->scopes >> scope & 1)
            json_array_append_new(scopes, text_json(scope_names[scope]));
    ARRAY_FOREACH (member, series->members, series->n_members) {
        const struct plan_event *operand = member->event->event;
        double duty = duty_of(report, operand->group);

        json_array_append_new(operands, text_json(operand->name));
        list_group(report, operand, listed_groups);
        lowest = fmin(lowest, duty);
        if (duty < 1 && has_rival(report->plan, series, operand))
            is_split = true;
    }
    return OBJECT({"expression", text_json(expression)}, {"scopes", scopes}, {"operands", operands},
                  {"duty", number_json(is_served ? lowest : NAN)},
                  {"split", json_boolean(is_split)});
}

/* check's engine is paused, so a formula that is only paused would count. */
static void add_formula(struct check_report *report, const struct plan_formula *formula,
                        struct map *listed_groups)
{
    const struct series *series = engine_find_formula(report->engine, formula);
    AUTO_FREE char *instance = xasprintf("formula.%s", formula->name);
    AUTO_FREE char *metric =
        xasprintf("perfevent.%s%s.value", series->scope == SCOPE_HOST ? "host." : "", instance);
    AUTO(cpuset_clear) struct cpuset cpus = {0};
    struct check_entry entry = {series, formula->origin, series_state(series),
                                formula_keys(report, series, listed_groups)};

    if (series->scope == SCOPE_CPU)
        cpus = series_cpus(series);
    if (entry.state == STATE_PAUSED && !series->why_unusable)
        entry.state = STATE_COUNTING;
    add_entry(report, entry, instance, metric, &cpus);
}

void check_add_entries(struct check_report *report)
{
    const struct plan *plan = report->plan;
    const struct engine *engine = report->engine;
    AUTO(map_clear) struct map listed_groups = {0};

    json_object_update_new(report->json,
                           OBJECT({"events", json_array()}, {"groups", json_array()}));
    ARRAY_FOREACH (event, plan->events.items, plan->events.count) {
        const struct series *series = engine_find(engine, SCOPE_CPU, SERIES_EVENT, (*event)->name);

        add_counter(report, series, (*event)->name, FAMILY_EVENT, (*event)->origin);
        if ((*event)->alias)
            add_counter(report, series, (*event)->alias, FAMILY_EVENT, (*event)->origin);
    }
    ARRAY_FOREACH (derived, plan->derived, plan->n_derived) {
        const struct series *sum = engine_find(engine, SCOPE_CPU, SERIES_DERIVED, (*derived)->name);

        if (!(*derived)->is_builtin || sum->n_members > 0)
            add_counter(report, sum, sum->name, FAMILY_DERIVED, (*derived)->origin);
    }
    ARRAY_FOREACH (event, plan->cgroup_events.items, plan->cgroup_events.count)
        add_counter(report, engine_find(engine, SCOPE_CGROUP, SERIES_EVENT, (*event)->name),
                    (*event)->name, FAMILY_CGROUP_EVENT, (*event)->origin);
    ARRAY_FOREACH (formula, plan->formulas, plan->n_formulas)
        if ((*formula)->is_requested)
            add_formula(report, *formula, &listed_groups);
}
