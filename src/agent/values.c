// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/values.h"

#include "base/version.h"
#include "counter/status.h"

void value_want(struct agent *agent, const struct metric *metric)
{
    const struct catalog_entry *entry = metric->entry;

    if (entry && entry->event)
        counter_set_want_event(&agent->counters, entry->event);
    else if (entry && entry->sum)
        counter_set_want_sum(&agent->counters, entry->sum);
    else if (metric_indom(metric) == INDOM_EVENTS)
        counter_set_want_all(&agent->counters);
}

static enum state state_of(const struct row *row)
{
    if (row->event)
        return event_state(row->event);
    return row->sum ? sum_state(row->sum) : STATE_UNAVAILABLE;
}

static char *reason_of(const struct agent *agent, const struct row *row)
{
    if (row->event)
        return event_reason(agent->plan, row->event);
    if (row->sum)
        return sum_reason(row->sum);
    return xasprintf("%s: %s", agent->config_path, agent->plan->why_empty);
}

static bool counter_metric(enum metric_kind kind, const struct counted_event *event, int cpu,
                           pmAtomValue *ret)
{
    const struct counter *counter = event ? counted_event_on(event, cpu) : NULL;

    if (!counter || !counter_is_live(counter))
        return false;
    if (kind == METRIC_VALUE)
        return counter_value(event, counter, &ret->ull);
    if (kind == METRIC_DUTYCYCLE && counter->tally.enabled == 0)
        return false;
    if (kind == METRIC_DUTYCYCLE)
        ret->d = (double) counter->tally.running / (double) counter->tally.enabled;
    else
        ret->ull = kind == METRIC_ENABLED ? counter->tally.enabled : counter->tally.running;
    return true;
}

bool value_of(const struct agent *agent, const struct metric *metric, int instance,
              pmAtomValue *ret)
{
    switch (metric->kind) {
    case METRIC_VERSION:
        ret->cp = xstrdup(PERFEVENT_VERSION);
        return true;
    case METRIC_ACTIVE:
        ret->ul = agent->pause.client_missed_some ? 0 : counter_set_live_counters(&agent->counters);
        return true;
    case METRIC_DERIVED_ACTIVE:
        ret->ul = counter_set_live_sums(&agent->counters);
        return true;
    case METRIC_CONFIG_ERRORS:
        ret->ul = agent->config_errors;
        return true;
    case METRIC_STATE:
        ret->cp = xstrdup(state_name(state_of(catalog_find_row(&agent->catalog, instance))));
        return true;
    case METRIC_REASON:
        ret->cp = reason_of(agent, catalog_find_row(&agent->catalog, instance));
        return true;
    case METRIC_COUNTING:
        ret->ul = state_of(catalog_find_row(&agent->catalog, instance)) == STATE_COUNTING;
        return true;
    case METRIC_PAUSED:
        ret->ul = agent->counters.is_paused;
        return true;
    case METRIC_PAUSES:
        ret->ull = pause_count(&agent->pause);
        return true;
    case METRIC_HOLDERS:
        ret->cp = gate_list_holders(agent->pause.gate);
        return true;
    case METRIC_RELOAD:
        ret->ul = agent_is_changing(agent);
        return true;
    case METRIC_SUM:
        return metric->entry && sum_value(metric->entry->sum, instance, &ret->d);
    default:
        return metric->entry && counter_metric(metric->kind, metric->entry->event, instance, ret);
    }
}
