// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/check_record.h"

#include "base/clock.h"
#include "cli/check_fit.h"
#include "cli/encoding.h"
#include "counter/status.h"

struct rehearsal {
    const struct plan *plan;
    const struct map *opened; /* The counted events, or NULL if none were opened. */
    json_t *rows;
    size_t n_descriptors;
};

/* `name` is the instance of perfevent.event.state. It counts if it has CPUs. */
static json_t *add_row(struct rehearsal *rehearsal, const char *prefix, const char *name,
                       const char *subtree, unsigned line, const struct cpuset *cpus,
                       bool is_invalid, const char *reason)
{
    enum state idle = is_invalid ? STATE_INVALID : STATE_UNAVAILABLE;
    json_t *row =
        RECORD({"name", json_sprintf("%s%s", prefix, name)},
               {"metric", json_sprintf("perfevent.%s.%s.value", subtree, name)},
               {"line", record_whole(line)},
               {"state", record_text(state_name(cpus->n_ranges > 0 ? STATE_COUNTING : idle))},
               {"reason", record_text(reason)}, {"cpus", record_cpus(cpus)});

    json_array_append_new(rehearsal->rows, row);
    return row;
}

static char *reason_for(const struct rehearsal *rehearsal, const struct plan_event *event)
{
    char *text = NULL;

    if (rehearsal->opened)
        text = event_trouble(rehearsal->plan, map_get(rehearsal->opened, event->name));
    if (event->reason)
        text_append(&text, "; ", "%s", event->reason);
    return text;
}

static void add_event(struct rehearsal *rehearsal, const struct plan_event *event)
{
    AUTO(cpuset_clear) struct cpuset cpus = open_cpus_of(event, rehearsal->opened);
    AUTO_FREE char *reason = reason_for(rehearsal, event);
    json_t *row = add_row(rehearsal, "", event->name, "hwcounters", event->line, &cpus,
                          event->verdict == PLAN_INVALID, reason);

    json_object_set_new(row, "event", record_text(event->event.spelling));
    json_object_set_new(row, "leader", record_text(event->group ? event->leader->name : NULL));
    json_object_set_new(row, "encoding",
                        event->is_resolved ? encoding_record(&event->event) : json_null());
    if (event->n_meters == 0)
        rehearsal->n_descriptors += cpuset_count(&cpus);
}

static void add_sum(struct rehearsal *rehearsal, const struct plan_derived *derived,
                    struct diags *diags)
{
    AUTO(cpuset_clear) struct cpuset cpus = {0};
    AUTO_FREE char *reason = NULL;
    const struct plan_alternative *alternative =
        sum_choose(derived, rehearsal->opened, &cpus, &reason);
    json_t *row, *members;

    if (!alternative && derived_is_built_in(derived))
        return;
    row = add_row(rehearsal, "derived.", derived->name, "derived", derived->line, &cpus,
                  derived->has_error, reason);
    members = json_array();
    json_object_set_new(row, "members", members);
    if (alternative)
        ARRAY_FOREACH (member, alternative->members, alternative->n_members)
            json_array_append_new(members, RECORD({"name", record_text(member->event->name)},
                                                  {"scale", json_real(member->scale)}));
    else if (!rehearsal->opened)
        plan_report_derived(derived, reason, diags);
}

static void add_cgroup_event(struct rehearsal *rehearsal, const struct plan_cgroup_event *event)
{
    const struct plan_event *source = event->source;
    AUTO(cpuset_clear)
    struct cpuset cpus = source ? open_cpus_of(source, rehearsal->opened) : (struct cpuset){0};
    AUTO_FREE char *reason = source ? reason_for(rehearsal, source) : xstrdup(event->reason);
    json_t *row;

    if (source && !cpuset_equal(&cpus, &source->cpus))
        cpuset_clear(&cpus);
    row = add_row(rehearsal, "cgroup.", event->name, "cgroup.hwcounters", event->line, &cpus,
                  event->is_invalid, reason);
    json_object_set_new(row, "source", record_text(source ? source->name : NULL));
}

/* The one refusal that can be foreseen. */
static void withdraw_without_pmu(struct plan *plan, struct diags *diags)
{
    ARRAY_FOREACH (event, plan->events, plan->n_events)
        if ((*event)->verdict == PLAN_COUNT && !plan->host->has_core_pmu &&
            host_is_core_type(plan->host, (*event)->event.attr.fields.type))
            plan_withdraw(*event, NO_HARDWARE_PMU, diags);
}

static json_t *describe_section(const struct plan *plan)
{
    json_t *pmus = json_array();

    ARRAY_FOREACH (name, plan->host->libpfm_pmus.items, plan->host->libpfm_pmus.count)
        json_array_append_new(pmus, record_text(*name));
    return RECORD({"line", plan->section_pmu ? json_integer(plan->section_line) : json_null()},
                  {"pmu", record_text(plan->section_pmu)}, {"host_pmus", pmus},
                  {"dynamic", json_boolean(plan->has_dynamic)});
}

json_t *check_rehearse(struct plan *plan, bool may_open, struct diags *diags)
{
    AUTO(counter_set_clear) struct counter_set counters = {.is_paused = true};
    struct rehearsal rehearsal = {plan, may_open ? &counters.events_by_name : NULL, json_array()};

    if (may_open) {
        counter_set_begin(&counters, plan);
        counter_set_advance(&counters, NEVER, diags);
    } else {
        withdraw_without_pmu(plan, diags);
    }
    ARRAY_FOREACH (event, plan->events, plan->n_events)
        add_event(&rehearsal, *event);
    ARRAY_FOREACH (derived, plan->derived, plan->n_derived)
        add_sum(&rehearsal, derived, diags);
    ARRAY_FOREACH (event, plan->cgroups.events, plan->cgroups.n_events)
        add_cgroup_event(&rehearsal, event);

    return RECORD({"opened", json_boolean(may_open)}, {"section", describe_section(plan)},
                  {"events", rehearsal.rows},
                  {"descriptors", record_whole(rehearsal.n_descriptors)},
                  {"counters", fit_judge(plan, rehearsal.opened)});
}
