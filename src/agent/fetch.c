// SPDX-License-Identifier: GPL-2.0-or-later
/* A fetch reads each counter that it needs once, and then answers from what it read. */
#include "agent/metrics.h"

#include "agent/reply.h"
#include "base/keyed.h"

#define RECONNECTION_SPAN (900 * SECOND)

enum {
    MAX_VALUES = 4000000
};

/* The instances of one domain that the client's profile lets through. */
struct selection {
    bool is_made;
    struct instances instances;
};

/* One metric of a fetch. */
struct request {
    pmID pmid;
    int error;
    const struct request *first; /* If the fetch has named the metric before. */
    struct metric metric;
    struct instances instances;
};

struct fetch {
    struct client *client;
    struct request *requests;
    size_t n_requests;
    struct selection selections[INDOM_NONE + 1];
    size_t n_values;   /* The most that there can be. */
    unsigned refusals; /* The allowances for want of which some metrics are refused. */
};

static struct instances select_instances(struct selection *selections, enum indom indom)
{
    struct selection *selection = &selections[indom];

    if (selection->is_made)
        return selection->instances;

    /* One refresh serves both of the jobs' domains, so that they show the same moment. */
    if (indom_is_of_jobs(indom) && !selections[INDOM_CGROUPS].is_made &&
        !selections[INDOM_LIVES].is_made)
        agent_refresh(&the_agent, indom);
    *selection = (struct selection){
        true, indoms_select(&the_agent.catalog.indoms, indom, the_agent.pmda->e_prof)};
    return selection->instances;
}

/* Clients take rates between samples, so a sample with no value keeps one from spanning a gap. */
static bool must_show_gap(const struct fetch *fetch, unsigned key, uint64_t found_at)
{
    struct client *client = fetch->client;
    struct gap_told *told;

    if (client->first_fetch == 0 || found_at <= client->first_fetch)
        return false;
    told = keyed_add(&client->gaps_told, &client->n_gaps_told, sizeof(*told), (int) key);
    if (told->found_at == found_at)
        return false;

    /* A client that is refused a part may throw the rest away, and fetch it all again. */
    if (fetch->refusals == 0)
        told->found_at = found_at;
    return true;
}

static bool series_has_new_gap(const struct fetch *fetch, const struct request *request)
{
    const struct metric *metric = &request->metric;

    return engine_last_gap(the_agent.engine) > fetch->client->first_fetch && metric->series &&
           !metric->def->summary && !metric->series->formula &&
           must_show_gap(fetch, request->pmid, series_last_gap(metric->series));
}

/* Each of resctrl's instances has gaps of its own. No PMID has the key's top bit. */
static bool domain_has_new_gap(const struct fetch *fetch, pmID pmid, const struct query *query)
{
    return query->domain &&
           must_show_gap(fetch, 1U << 31 | (pmid ^ (unsigned) query->instance),
                         resctrl_last_gap(query->domain, strrchr(query->def->name, '.') + 1));
}

static void answer(const struct fetch *fetch, const struct request *request)
{
    const struct instances *instances = &request->instances;
    const struct metric_def *def = request->metric.def;
    pmValueSet *set = reply_add_metric(request->pmid, request->error < 0 ? request->error
                                                                         : (int) instances->count);
    struct query query = {def, client_number(fetch->client), request->metric.series};
    pmAtomValue atom;

    if (request->error < 0 || series_has_new_gap(fetch, request))
        return;
    ARRAY_FOREACH (instance, instances->items, instances->count) {
        query.instance = def->indom == INDOM_NONE ? 0 : instance->number;
        if (indom_is_of_jobs(def->indom)) {
            query.job = instance->item;
            query.instance = query.job->instance;
        } else if (def->indom == INDOM_EVENTS || def->indom == INDOM_DERIVED) {
            query.series = instance->item;
        } else {
            query.domain = instance->item;
        }
        if (def->get(&query, &atom) && !domain_has_new_gap(fetch, request->pmid, &query))
            reply_add_value(set, instance->number, def->type, &atom);
    }
}

static int give_nothing(pmdaMetric *metric, unsigned instance, pmAtomValue *atom)
{
    (void) metric, (void) instance, (void) atom;
    return PMDA_FETCH_NOVALUES;
}

/* News of changed names travels in a result's time stamp, in a form that only pmdaFetch() knows. */
static void announce_changes(pmdaResult *reply, pmdaExt *pmda)
{
    pmID any = metric_pmid(&(struct metric){metric_defs});
    pmdaResult *carrier;

    if (pmdaFetch(1, &any, &carrier, pmda) < 0)
        return;
    reply->timestamp = carrier->timestamp;
    free(carrier->vset[0]);
}

/*
 * pmcd tells of new names only the clients that it has at that moment. After its own restart, a
 * logger comes back at its next sample, and does not look for any by itself.
 */
static void greet(struct client *client, pmdaExt *pmda)
{
    client->first_fetch = clock_now();
    if (client->first_fetch - the_agent.started_at < RECONNECTION_SPAN)
        pmdaExtSetFlags(pmda, PMDA_EXT_NAMES_CHANGE);
}

/* An event that a reload has dropped still has the last totals of the jobs that had ended. */
static struct series *find_dropped(const struct id *id)
{
    struct series *series = engine_find(the_agent.engine, SCOPE_CGROUP, SERIES_EVENT,
                                        id->name + strlen(family_prefixes[id->family]));

    return series && !series->group ? series : NULL;
}

/* Fetching a formula's interval or its text reads nothing, and starts no new interval. */
static bool is_result(const struct metric *metric)
{
    return metric->series && metric->series->kind == SERIES_FORMULA && !metric->def->summary;
}

/* A job's formula needs the facts too, since it has no value over a gap. */
static bool needs_facts(const struct metric *metric)
{
    return indom_is_of_jobs(metric->def->indom) && (!metric->id || is_result(metric));
}

static bool needs_series(const struct metric *metric)
{
    return metric->series && (metric->series->kind != SERIES_FORMULA || is_result(metric));
}

/* An event's state and times come from its counters. What is discrete comes from the plan. */
static bool needs_every_event(const struct metric *metric)
{
    return metric->def->indom == INDOM_EVENTS && metric->def->semantics != PM_SEM_DISCRETE;
}

/* The rest of the name of one of resctrl's metrics; or NULL. */
static const char *resctrl_name(const struct metric *metric)
{
    return metric->id ? NULL : text_after(metric->def->name, "resctrl.");
}

/* The allowances that a fetch of the metric draws on. */
static unsigned cost_of(const struct metric *metric)
{
    const char *resctrl = resctrl_name(metric);
    unsigned cost = needs_series(metric) ? limits_cost_of(metric->series) : 0;

    if (resctrl)
        return 1U << (text_after(resctrl, "energy.") ? ALLOWANCE_ENERGY : ALLOWANCE_COUNTS);
    if (needs_facts(metric) || needs_every_event(metric))
        cost |= 1U << ALLOWANCE_COUNTS;
    return cost;
}

static bool is_to_be_read(const struct request *request)
{
    return request->error == 0 && !request->first;
}

/* Links each repeat to the first request for its PMID, through a hash table that is half empty. */
static void find_repeats(struct fetch *fetch)
{
    size_t size = 2 * fetch->n_requests;
    AUTO_FREE const struct request **table = xcalloc(size, sizeof(void *));

    ARRAY_FOREACH (request, fetch->requests, fetch->n_requests) {
        size_t slot = (size_t) ((uint64_t) (request->pmid * 0x9e3779b1U) * size >> 32);

        if (request->error < 0)
            continue;
        while (table[slot] && table[slot]->pmid != request->pmid)
            slot = slot + 1 < size ? slot + 1 : 0;
        request->first = table[slot];
        if (!request->first)
            table[slot] = request;
    }
}

/*
 * Between fetches, the agent's data leaves the CPU's caches. So this pass and choose_instances()
 * ask memory for what the next will need, and the waits overlap.
 */
static void look_up(struct fetch *fetch, const pmID *pmids)
{
    ARRAY_FOREACH (request, fetch->requests, fetch->n_requests) {
        request->pmid = *pmids++;
        request->error = metric_from_pmid(request->pmid, &request->metric);
        __builtin_prefetch(request->metric.series);
    }
    find_repeats(fetch);
}

/* A fetch is one reading of counts, and one of energy, however many of each it names. */
static void apply_limits(struct fetch *fetch)
{
    unsigned exhausted = limits_exhausted(fetch->client), used = 0;

    ARRAY_FOREACH (request, fetch->requests, fetch->n_requests) {
        unsigned cost = is_to_be_read(request) ? cost_of(&request->metric) : 0;

        fetch->refusals |= cost & exhausted;
        if (cost & exhausted)
            request->error = PM_ERR_AGAIN;
        else
            used |= cost;
    }
    limits_charge_reading(fetch->client, used);
    if (fetch->refusals != 0)
        limits_note_refusal(fetch->client, fetch->refusals);
}

static void choose_instances(struct fetch *fetch)
{
    bool has_resctrl = false;

    ARRAY_FOREACH (request, fetch->requests, fetch->n_requests) {
        struct metric *metric = &request->metric;

        if (!is_to_be_read(request))
            continue;
        if (!metric->series && metric->id && metric->id->family == FAMILY_CGROUP_EVENT)
            metric->series = find_dropped(metric->id);
        if (metric->series)
            series_prefetch(metric->series);
        else if (metric->id)
            continue;
        if (!has_resctrl && resctrl_name(metric)) {
            agent_refresh(&the_agent, INDOM_RESCTRL_PACKAGES);
            has_resctrl = true;
        }
        request->instances = select_instances(fetch->selections, metric_indom(metric));
        if (fetch->n_values + request->instances.count > MAX_VALUES)
            request->error = PM_ERR_TOOBIG;
        else
            fetch->n_values += request->instances.count;
    }
}

static void read_counters(const struct fetch *fetch)
{
    bool has_series = false, has_every_event = false, has_facts = false;
    unsigned needs = 0;

    ARRAY_FOREACH (request, fetch->requests, fetch->n_requests) {
        const struct metric *metric = &request->metric;

        if (!is_to_be_read(request))
            continue;
        if (needs_series(metric)) {
            series_want(metric->series);
            has_series = true;
        }
        needs |= metric->def->needs;
        has_every_event |= needs_every_event(metric);
        has_facts |= needs_facts(metric);
    }
    if (has_every_event)
        engine_want_all(the_agent.engine, SCOPE_CPU);
    if (needs != 0 && !fetch->client->is_root)
        privacy_update(&the_agent);
    if (has_facts)
        follow_read(the_agent.follower, needs);
    else if (has_series || has_every_event)
        engine_read(the_agent.engine);
}

static pmdaResult *make_reply(const struct fetch *fetch)
{
    struct client *client = fetch->client;
    pmdaResult *reply = reply_start(fetch->n_requests, fetch->n_values);
    size_t n_gaps_told = client->n_gaps_told;
    bool has_formulas = false;

    ARRAY_FOREACH (request, fetch->requests, fetch->n_requests) {
        if (is_to_be_read(request) && is_result(&request->metric)) {
            engine_evaluate(the_agent.engine, request->metric.series, client_number(client));
            has_formulas = true;
        }
    }
    ARRAY_FOREACH (request, fetch->requests, fetch->n_requests) {
        if (request->first)
            reply_repeat_metric((int) (request->first - fetch->requests));
        else
            answer(fetch, request);
    }
    if (has_formulas || client->n_gaps_told > n_gaps_told)
        limits_trim_memory(client);
    return reply;
}

static void fetch_clear(struct fetch *fetch)
{
    free(fetch->requests);
    ARRAY_FOREACH (selection, fetch->selections + 0, ARRAY_SIZE(fetch->selections))
        free(selection->instances.items);
}

static int on_fetch(int n_pmids, pmID *pmids, pmdaResult **ret, pmdaExt *pmda)
{
    AUTO(fetch_clear) struct fetch fetch = {client_numbered(pmda->e_context)};

    if (!limits_begin_request(fetch.client))
        return PM_ERR_AGAIN;
    pause_update(&the_agent);
    fetch.n_requests = (size_t) n_pmids;
    fetch.requests = xcalloc(fetch.n_requests, sizeof(*fetch.requests));
    look_up(&fetch, pmids);
    if (!fetch.client->is_root)
        apply_limits(&fetch);
    choose_instances(&fetch);
    read_counters(&fetch);
    *ret = make_reply(&fetch);
    if (fetch.client->first_fetch == 0)
        greet(fetch.client, pmda);
    if (pmda->e_flags & PMDA_EXT_NAMES_CHANGE)
        announce_changes(*ret, pmda);
    return 0;
}

static int on_instance(pmInDom indom, int instance, char *name, pmInResult **ret, pmdaExt *pmda)
{
    bool is_listing = instance == (int) PM_IN_NULL && !name;

    if (is_listing && !limits_begin_request(client_numbered(pmda->e_context)))
        return PM_ERR_AGAIN;
    agent_refresh(&the_agent, indoms_identify(&the_agent.catalog.indoms, indom));
    return pmdaInstance(indom, instance, name, ret, pmda);
}

void serve_fetch(pmdaInterface *dispatch)
{
    dispatch->version.seven.instance = on_instance;
    dispatch->version.seven.fetch = on_fetch;
    pmdaSetResultCallBack(dispatch, reply_free);
    pmdaSetFetchCallBack(dispatch, give_nothing);
}
