// SPDX-License-Identifier: GPL-2.0-or-later
/* A fetch reads each counter that it needs once, and then answers from what it read. */
#include "agent/metrics.h"
#include "agent/serve.h"
#include "base/version.h"
#include "counter/status.h"

/* Found once for each fetch, since asking marks the client as told. */
static bool was_paused;

static int give_string(char *text, pmAtomValue *atom)
{
    atom->cp = text;
    return PMDA_FETCH_DYNAMIC;
}

static int give_status(enum metric_kind kind, const struct row *row, pmAtomValue *atom)
{
    const struct plan *plan = the_agent.plan;
    enum state state = STATE_UNAVAILABLE;

    if (!row)
        return PMDA_FETCH_NOVALUES;
    if (kind == METRIC_REASON) {
        if (row->event)
            return give_string(event_reason(plan, row->event), atom);
        if (row->sum)
            return give_string(sum_reason(row->sum), atom);
        return give_string(xasprintf("%s: %s", the_agent.config_path, plan->why_empty), atom);
    }

    if (row->event)
        state = event_state(row->event);
    else if (row->sum)
        state = sum_state(row->sum);
    if (kind == METRIC_STATE)
        return give_string(xstrdup(state_name(state)), atom);
    atom->ul = state == STATE_COUNTING;
    return PMDA_FETCH_STATIC;
}

static bool give_counter(enum metric_kind kind, const struct counted_event *event, int cpu,
                         pmAtomValue *atom)
{
    const struct counter *counter = event ? counted_event_on(event, cpu) : NULL;
    uint64_t value;

    if (!counter || !counter_is_live(counter) ||
        (kind == METRIC_DUTYCYCLE && counter->tally.enabled == 0))
        return false;
    if (kind == METRIC_DUTYCYCLE)
        atom->d = (double) counter->tally.running / (double) counter->tally.enabled;
    else if (kind == METRIC_ENABLED)
        atom->ull = counter->tally.enabled;
    else if (kind == METRIC_RUNNING)
        atom->ull = counter->tally.running;
    else if (counter_value(event, counter, &value))
        atom->ll = (int64_t) value;
    else
        return false;
    return true;
}

static int on_value(pmdaMetric *wanted, unsigned instance, pmAtomValue *atom)
{
    struct metric metric;
    int r = metric_from_pmid(&the_agent, wanted->m_desc.pmid, &metric);

    if (r < 0)
        return r;
    switch (metric.kind) {
    case METRIC_VERSION:
        return give_string(xstrdup(PERFEVENT_VERSION), atom);
    case METRIC_ACTIVE:
        atom->l = was_paused ? 0 : (int32_t) counter_set_live_counters(&the_agent.counters);
        return PMDA_FETCH_STATIC;
    case METRIC_DERIVED_ACTIVE:
        atom->l = (int32_t) counter_set_live_sums(&the_agent.counters);
        return PMDA_FETCH_STATIC;
    case METRIC_CONFIG_ERRORS:
        atom->ul = the_agent.config_errors;
        return PMDA_FETCH_STATIC;
    case METRIC_STATE:
    case METRIC_REASON:
    case METRIC_COUNTING:
        return give_status(metric.kind, catalog_find_row(&the_agent.catalog, (int) instance), atom);
    case METRIC_PAUSED:
        atom->ul = the_agent.counters.is_paused;
        return PMDA_FETCH_STATIC;
    case METRIC_PAUSES:
        atom->ull = pause_count(&the_agent.pause);
        return PMDA_FETCH_STATIC;
    case METRIC_HOLDERS:
        return give_string(gate_list_holders(the_agent.pause.gate), atom);
    case METRIC_SUM:
        return metric.entry && sum_value(metric.entry->sum, (int) instance, &atom->d);
    default:
        return metric.entry && give_counter(metric.kind, metric.entry->event, (int) instance, atom);
    }
}

static void want(struct counter_set *counters, const struct metric *metric)
{
    if (metric->kind == METRIC_STATE || metric->kind == METRIC_REASON ||
        metric->kind == METRIC_COUNTING)
        counter_set_want_all(counters);
    else if (metric->entry && metric->entry->event)
        counter_set_want_event(counters, metric->entry->event);
    else if (metric->entry && metric->entry->sum)
        counter_set_want_sum(counters, metric->entry->sum);
}

static int on_fetch(int n_pmids, pmID *pmids, pmdaResult **ret, pmdaExt *pmda)
{
    bool wants_active = false;

    pause_update(&the_agent.pause, &the_agent.counters);
    ARRAY_FOREACH (pmid, pmids, n_pmids) {
        struct metric metric;

        if (metric_from_pmid(&the_agent, *pmid, &metric) < 0)
            continue;
        want(&the_agent.counters, &metric);
        wants_active |= metric.kind == METRIC_ACTIVE;
    }
    was_paused = wants_active && pause_tell(&the_agent.pause, pmda->e_context);
    counter_set_read(&the_agent.counters);
    return pmdaFetch(n_pmids, pmids, ret, pmda);
}

static void on_end_of_client(int client)
{
    pause_forget(&the_agent.pause, client);
}

void serve_values(pmdaInterface *dispatch)
{
    pmdaSetEndContextCallBack(dispatch, on_end_of_client);
    dispatch->version.seven.fetch = on_fetch;
    pmdaSetFetchCallBack(dispatch, on_value);
}
