// SPDX-License-Identifier: GPL-2.0-or-later
/* A fetch reads each counter that it needs once, and then answers from what it read. */
#include "agent/clients.h"
#include "agent/result.h"
#include "agent/serve.h"
#include "agent/values.h"

/* The instances of a domain that the client's profile lets through. */
struct selection {
    bool is_made;
    int *instances;
    size_t count;
};

struct request {
    struct metric metric;
    const struct selection *selection; /* NULL for an unknown PMID. */
};

/* libpcp_pmda sends it after on_fetch() has returned, and then calls on_sent(). */
static struct result result;

static const struct selection *select_instances(struct selection *selections, enum indom indom,
                                                pmdaExt *pmda)
{
    struct selection *selection = &selections[indom];
    int instance;

    if (selection->is_made)
        return selection;
    selection->is_made = true;
    if (indom == INDOM_CGROUPS)
        agent_refresh(&the_agent, indom);
    if (indom == INDOM_NONE) {
        *ARRAY_APPEND(selection->instances, selection->count) = (int) PM_IN_NULL;
        return selection;
    }
    __pmdaStartInst(the_agent.catalog.indoms.table[indom].it_indom, pmda);
    while (__pmdaNextInst(&instance, pmda))
        *ARRAY_APPEND(selection->instances, selection->count) = instance;
    return selection;
}

static void answer(const struct request *request, pmID pmid)
{
    const struct selection *selection = request->selection;
    pmValueSet *set =
        result_add_metric(&result, pmid, selection ? (int) selection->count : PM_ERR_PMID);
    int type = metric_type(&request->metric);
    pmAtomValue atom;

    if (selection)
        ARRAY_FOREACH (instance, selection->instances, selection->count)
            if (value_of(&the_agent, &request->metric, *instance, &atom))
                result_add_value(&result, set, *instance, type, &atom);
}

static int give_nothing(pmdaMetric *metric, unsigned instance, pmAtomValue *atom)
{
    (void) metric, (void) instance, (void) atom;
    return PMDA_FETCH_NOVALUES;
}

/* The news travels in a result's time stamp, in a form that only pmdaFetch() knows. */
static void announce_changes(pmdaExt *pmda)
{
    pmID any = metric_pmid(&the_agent, &(struct metric){.kind = METRIC_VERSION});
    pmdaResult *carrier;

    if (pmdaFetch(1, &any, &carrier, pmda) < 0)
        return;
    result.pcp->timestamp = carrier->timestamp;
    free(carrier->vset[0]);
}

static int on_fetch(int n_pmids, pmID *pmids, pmdaResult **ret, pmdaExt *pmda)
{
    AUTO_FREE struct request *requests = xcalloc((size_t) n_pmids, sizeof(*requests));
    struct selection selections[INDOM_NONE + 1] = {0};
    bool wants_active = false, has_resctrl = false;
    size_t n_values = 0;

    pause_update(&the_agent.pause, &the_agent.cgroups, clock_now() + SLICE);
    ARRAY_FOREACH (request, requests, n_pmids) {
        if (metric_from_pmid(&the_agent, pmids[request - requests], &request->metric) < 0)
            continue;
        if (metric_needs_resctrl(&request->metric) && !has_resctrl) {
            agent_refresh(&the_agent, INDOM_RESCTRL_PACKAGES);
            has_resctrl = true;
        }
        request->selection = select_instances(selections, metric_indom(&request->metric), pmda);
        n_values += request->selection->count;
        wants_active |= request->metric.kind == METRIC_ACTIVE;
        value_want(&the_agent, &request->metric);
    }
    if (wants_active)
        pause_tell(&the_agent.pause, &client_numbered(pmda->e_context)->pause_mark);
    cgroup_set_read(&the_agent.cgroups);
    counter_set_read(&the_agent.counters);

    result_clear(&result);
    result_start(&result, (size_t) n_pmids, n_values);
    for (int i = 0; i < n_pmids; i++)
        answer(&requests[i], pmids[i]);
    for (size_t i = 0; i < ARRAY_SIZE(selections); i++)
        free(selections[i].instances);
    if (pmda->e_flags & PMDA_EXT_NAMES_CHANGE)
        announce_changes(pmda);
    *ret = result.pcp;
    return 0;
}

static void on_sent(pmdaResult *sent)
{
    (void) sent;
    result_clear(&result);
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
