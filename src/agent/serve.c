// SPDX-License-Identifier: GPL-2.0-or-later
/* The dispatch table, who a client is, and the one thing that root may store. */
#include "agent/metrics.h"

struct agent the_agent;

struct client *client_numbered(int number)
{
    size_t index = number > 0 ? (size_t) number : 0;

    while (the_agent.n_clients <= index)
        (void) ARRAY_APPEND(the_agent.clients, the_agent.n_clients);
    return &the_agent.clients[index];
}

int client_number(const struct client *client)
{
    return (int) (client - the_agent.clients);
}

void client_forget(struct client *client)
{
    engine_forget_client(the_agent.engine, client_number(client));
    free_pointer(&client->gaps_told);
    client->n_gaps_told = 0;
    client->kept = 0;
}

/* pmcd knows the uid only of a client on its Unix socket, or one that has authenticated. */
static int on_attribute(int client, int attribute, const char *value, int length, pmdaExt *pmda)
{
    AUTO_FREE char *text = length > 0 ? xstrndup(value, (size_t) length) : NULL;

    if (text)
        limits_identify(client_numbered(client), attribute, text);
    return pmdaAttribute(client, attribute, value, length, pmda);
}

/* The reload is only queued, since pmcd is waiting. */
static int store(pmdaResult *request, const struct client *client)
{
    pmValueSet **sets = request->vset;

    ARRAY_FOREACH (set, sets, request->numpmid) {
        struct metric metric;

        if (metric_from_pmid((*set)->pmid, &metric) < 0)
            return PM_ERR_PMID;
        if (strcmp(metric.def->name, "control.reload") != 0 || !client->is_root)
            return PM_ERR_PERMISSION;
        if ((*set)->numval != 1 || (*set)->valfmt != PM_VAL_INSITU ||
            (*set)->vlist[0].value.lval != 1)
            return PM_ERR_BADSTORE;
    }
    if (request->numpmid > 0)
        the_agent.wants_reload = true;
    return 0;
}

static int on_store(pmdaResult *request, pmdaExt *pmda)
{
    int r = store(request, client_numbered(pmda->e_context));

    pcp_free_stored_values(request);
    return r;
}

/* pmcd gives the number to its next client. */
static void on_client_end(int number)
{
    struct client *client = client_numbered(number);

    client_forget(client);
    *client = (struct client){0};
}

void serve_init(pmdaInterface *dispatch)
{
    pmdaIndom *indoms = the_agent.catalog.indoms.table;

    the_agent.pmda = dispatch->version.any.ext;
    metric_defs_init();
    serve_names(dispatch);
    serve_fetch(dispatch);
    serve_descriptions(dispatch);
    dispatch->version.seven.attribute = on_attribute;
    dispatch->version.seven.store = on_store;
    pmdaSetEndContextCallBack(dispatch, on_client_end);
    pmdaSetDoneCallBack(dispatch, limits_end_request);
    pmdaSetCommFlags(dispatch, PMDA_FLAG_AUTHORIZE);
    for (unsigned i = 0; i < N_INDOMS; i++)
        indoms[i].it_indom = FIRST_INDOM_SERIAL + i;

    /* Our own methods answer for every metric, so the library needs no table of them. */
    pmdaInit(dispatch, indoms, N_INDOMS, NULL, 0);
}
