// SPDX-License-Identifier: GPL-2.0-or-later
/* A fetch reads each counter that it needs once, and then answers from what it read. */
#include "agent/metrics.h"

#include "base/keyed.h"

#define RECONNECTION_SPAN (900 * SECOND)

/*
 * The result is built in one block. pmdaFetch() allocates each value by itself and walks each
 * metric's instances twice, which takes longer than reading the counters. libpcp_pmda sends it
 * after on_fetch() has returned, and then calls on_sent().
 */
static struct {
    pmdaResult *pcp;
    char *free_space;
    struct strings texts; /* The blocks of string values, whose size is not known beforehand. */
} reply;

/* The instances of one domain that the client's profile lets through. */
struct selection {
    bool is_made;
    struct instance *instances;
    size_t count;
};

struct request {
    struct metric metric;
    const struct selection *selection; /* NULL for an unknown PMID. */
};

/* A pmValueBlock that holds 64 bits, padded so that what follows is aligned. */
enum {
    NUMBER_BLOCK = 16
};

static void on_sent(pmdaResult *sent)
{
    (void) sent;
    free_pointer(&reply.pcp);
    strings_clear(&reply.texts);
}

static void *carve(size_t size)
{
    reply.free_space += size;
    return reply.free_space - size;
}

/* There is then room for that many metrics, with that many values in all. */
static void reply_start(size_t n_metrics, size_t n_values)
{
    size_t head = sizeof(pmdaResult) + n_metrics * sizeof(pmValueSet *);
    size_t body = n_metrics * sizeof(pmValueSet) + n_values * (sizeof(pmValue) + NUMBER_BLOCK);

    on_sent(NULL); /* In case the library has not called it for the last one. */
    reply.free_space = xreallocarray(NULL, 1, head + body);
    reply.pcp = carve(head);
    *reply.pcp = (pmdaResult){.numpmid = 0};
}

/* A negative `n_values` is the metric's error. */
static pmValueSet *reply_add_metric(pmID pmid, int n_values)
{
    pmValueSet **sets = reply.pcp->vset;
    pmValueSet *set =
        carve(sizeof(*set) + (n_values > 0 ? (size_t) n_values : 0) * sizeof(pmValue));

    *set = (pmValueSet){.pmid = pmid, .numval = n_values < 0 ? n_values : 0};
    sets[reply.pcp->numpmid++] = set;
    return set;
}

static pmValueBlock *fill_block(void *space, int type, const void *bytes, size_t size)
{
    pmValueBlock *block = space;

    block->vtype = (unsigned) type & 0xff;
    block->vlen = (PM_VAL_HDR_SIZE + size) & PM_VAL_VLEN_MAX;
    memcpy((char *) space + PM_VAL_HDR_SIZE, bytes, size);
    return block;
}

/* A string is freed. */
static void reply_add_value(pmValueSet *set, int instance, int type, const pmAtomValue *atom)
{
    pmValue *values = set->vlist;
    pmValue *value = &values[set->numval++];

    value->inst = instance;
    set->valfmt = type == PM_TYPE_32 || type == PM_TYPE_U32 ? PM_VAL_INSITU : PM_VAL_DPTR;
    if (set->valfmt == PM_VAL_INSITU) {
        value->value.lval = atom->l;
    } else if (type == PM_TYPE_STRING) {
        size_t size = strlen(atom->cp) + 1;
        char *space = xcalloc(1, sizeof(pmValueBlock) + size);

        value->value.pval = fill_block(space, type, atom->cp, size);
        strings_take(&reply.texts, space);
        free(atom->cp);
    } else {
        value->value.pval = fill_block(carve(NUMBER_BLOCK), type, atom, sizeof(atom->ull));
    }
}

static const struct selection *select_instances(struct selection *selections, enum indom indom,
                                                pmdaExt *pmda)
{
    const struct indoms *indoms = &the_agent.catalog.indoms;
    struct selection *selection = &selections[indom];
    int number;

    if (selection->is_made)
        return selection;

    /* One refresh serves both of the jobs' domains, so that they show the same moment. */
    if (indom_is_of_jobs(indom) && !selections[INDOM_CGROUPS].is_made &&
        !selections[INDOM_LIVES].is_made)
        agent_refresh(&the_agent, indom);
    selection->is_made = true;
    if (indom == INDOM_NONE) {
        ARRAY_APPEND(selection->instances, selection->count)->number = (int) PM_IN_NULL;
        return selection;
    }
    __pmdaStartInst(indoms->table[indom].it_indom, pmda);
    while (__pmdaNextInst(&number, pmda)) {
        const struct instance *instance = indoms_find(indoms, indom, number);

        if (instance)
            *ARRAY_APPEND(selection->instances, selection->count) = *instance;
    }
    return selection;
}

/* Clients take rates between samples, so a sample with no value keeps one from spanning a gap. */
static bool must_show_gap(struct client *client, const struct metric *metric, pmID pmid)
{
    struct gap_told *told;
    uint64_t found_at;

    if (client->first_fetch == 0 || engine_last_gap(the_agent.engine) <= client->first_fetch ||
        !metric->series || metric->def->summary || metric->series->formula)
        return false;
    found_at = series_last_gap(metric->series);
    if (found_at <= client->first_fetch)
        return false;
    told = keyed_add(&client->gaps_told, &client->n_gaps_told, sizeof(*told), (int) pmid);
    if (told->found_at == found_at)
        return false;
    told->found_at = found_at;
    return true;
}

static int number_of(const struct client *client)
{
    return (int) (client - the_agent.clients);
}

static void answer(struct client *client, const struct request *request, pmID pmid)
{
    const struct selection *selection = request->selection;
    const struct metric *metric = &request->metric;
    const struct metric_def *def = metric->def;
    pmValueSet *set = reply_add_metric(pmid, selection ? (int) selection->count : PM_ERR_PMID);
    struct query query = {def, number_of(client), metric->series};
    pmAtomValue atom;

    if (!selection || (metric->id && !query.series) || must_show_gap(client, metric, pmid))
        return;
    ARRAY_FOREACH (instance, selection->instances, selection->count) {
        query.instance = def->indom == INDOM_NONE ? 0 : instance->number;
        if (indom_is_of_jobs(def->indom)) {
            query.job = instance->item;
            query.instance = query.job->instance;
        } else if (def->indom == INDOM_EVENTS || def->indom == INDOM_DERIVED) {
            query.series = instance->item;
        } else {
            query.domain = instance->item;
        }
        if (def->get(&query, &atom))
            reply_add_value(set, instance->number, def->type, &atom);
    }
}

static int give_nothing(pmdaMetric *metric, unsigned instance, pmAtomValue *atom)
{
    (void) metric, (void) instance, (void) atom;
    return PMDA_FETCH_NOVALUES;
}

/* News of changed names travels in a result's time stamp, in a form that only pmdaFetch() knows. */
static void announce_changes(pmdaExt *pmda)
{
    pmID any = metric_pmid(&(struct metric){metric_defs});
    pmdaResult *carrier;

    if (pmdaFetch(1, &any, &carrier, pmda) < 0)
        return;
    reply.pcp->timestamp = carrier->timestamp;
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

/*
 * Between fetches, the agent's data leaves the CPU's caches. So each of these passes asks memory
 * for what the next will need, and the waits overlap. Returns the most values that there can be.
 */
static size_t look_up(struct request *requests, const pmID *pmids, int count,
                      struct selection *selections, pmdaExt *pmda)
{
    bool has_resctrl = false;
    size_t n_values = 0;

    for (int i = 0; i < count; i++)
        if (metric_from_pmid(pmids[i], &requests[i].metric) == 0)
            __builtin_prefetch(requests[i].metric.series);
    ARRAY_FOREACH (request, requests, count) {
        const struct metric *metric = &request->metric;

        if (!metric->def)
            continue;
        if (metric->series)
            series_prefetch(metric->series);
        if (!metric->id && !has_resctrl && text_after(metric->def->name, "resctrl.")) {
            agent_refresh(&the_agent, INDOM_RESCTRL_PACKAGES);
            has_resctrl = true;
        }
        request->selection = select_instances(selections, metric_indom(metric), pmda);
        n_values += request->selection->count;
    }
    return n_values;
}

static void want(struct metric *metric)
{
    if (metric->series && (metric->series->kind != SERIES_FORMULA || is_result(metric)))
        series_want(metric->series);
    else if (metric->id && metric->id->family == FAMILY_CGROUP_EVENT)
        metric->series = find_dropped(metric->id);
    else if (metric->def && metric->def->fact == offsetof(struct facts, first_child))
        follow_seek_children(the_agent.follower);
}

/* A job's formula needs the facts too, since it has no value over a gap. */
static bool needs_facts(const struct metric *metric)
{
    return metric->def && indom_is_of_jobs(metric->def->indom) &&
           (!metric->id || is_result(metric));
}

static int on_fetch(int n_pmids, pmID *pmids, pmdaResult **ret, pmdaExt *pmda)
{
    AUTO_FREE struct request *requests = xcalloc((size_t) n_pmids, sizeof(*requests));
    struct selection selections[INDOM_NONE + 1] = {0};
    struct client *client = client_numbered(pmda->e_context);
    bool has_facts = false;
    size_t n_values;

    pause_update(&the_agent);
    n_values = look_up(requests, pmids, n_pmids, selections, pmda);
    ARRAY_FOREACH (request, requests, n_pmids) {
        want(&request->metric);
        has_facts |= needs_facts(&request->metric);
    }
    if (selections[INDOM_EVENTS].is_made)
        engine_want_all(the_agent.engine, SCOPE_CPU);
    if (has_facts)
        follow_read(the_agent.follower);
    else
        engine_read(the_agent.engine);
    ARRAY_FOREACH (request, requests, n_pmids)
        if (is_result(&request->metric))
            engine_evaluate(the_agent.engine, request->metric.series, number_of(client));

    reply_start((size_t) n_pmids, n_values);
    for (int i = 0; i < n_pmids; i++)
        answer(client, &requests[i], pmids[i]);
    if (client->first_fetch == 0)
        greet(client, pmda);
    for (size_t i = 0; i < ARRAY_SIZE(selections); i++)
        free(selections[i].instances);
    if (pmda->e_flags & PMDA_EXT_NAMES_CHANGE)
        announce_changes(pmda);
    *ret = reply.pcp;
    return 0;
}

static int on_instance(pmInDom indom, int instance, char *name, pmInResult **ret, pmdaExt *pmda)
{
    agent_refresh(&the_agent, indoms_identify(&the_agent.catalog.indoms, indom));
    return pmdaInstance(indom, instance, name, ret, pmda);
}

void serve_fetch(pmdaInterface *dispatch)
{
    dispatch->version.seven.instance = on_instance;
    dispatch->version.seven.fetch = on_fetch;
    pmdaSetResultCallBack(dispatch, on_sent);
    pmdaSetFetchCallBack(dispatch, give_nothing);
}
