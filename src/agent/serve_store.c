// SPDX-License-Identifier: GPL-2.0-or-later
/* Who a client is, and the one thing that root may store. */
#include "agent/clients.h"
#include "agent/metrics.h"
#include "agent/serve.h"

/* pmcd knows the uid only of a client on its Unix socket, or one that has authenticated. */
static int on_attribute(int client, int attribute, const char *value, int length, pmdaExt *pmda)
{
    if (attribute == PMDA_ATTR_USERID)
        client_numbered(client)->is_root = length > 0 && strncmp(value, "0", (size_t) length) == 0;
    return pmdaAttribute(client, attribute, value, length, pmda);
}

/* The reload is only queued, since pmcd is waiting. */
static int on_store(pmdaResult *request, pmdaExt *pmda)
{
    pmValueSet **sets = request->vset;

    ARRAY_FOREACH (set, sets, request->numpmid) {
        struct metric metric;

        if (metric_from_pmid(&the_agent, (*set)->pmid, &metric) < 0)
            return PM_ERR_PMID;
        if (metric.kind != METRIC_RELOAD || !client_numbered(pmda->e_context)->is_root)
            return PM_ERR_PERMISSION;
        if ((*set)->numval != 1 || (*set)->valfmt != PM_VAL_INSITU ||
            (*set)->vlist[0].value.lval != 1)
            return PM_ERR_BADSTORE;
    }
    the_agent.wants_reload |= request->numpmid > 0;
    return 0;
}

void serve_store(pmdaInterface *dispatch)
{
    dispatch->version.seven.attribute = on_attribute;
    dispatch->version.seven.store = on_store;
    pmdaSetEndContextCallBack(dispatch, client_forget);
    pmdaSetCommFlags(dispatch, PMDA_FLAG_AUTHORIZE);
}
