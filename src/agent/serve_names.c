// SPDX-License-Identifier: GPL-2.0-or-later
/* Names, PMIDs and descriptors. Every name that has an id resolves, but not all are listed. */
#include "agent/metrics.h"
#include "agent/serve.h"

static int on_pmid(const char *name, pmID *ret, pmdaExt *pmda)
{
    struct metric metric;
    int r = metric_from_name(&the_agent, name, &metric);

    (void) pmda;
    if (r == 0)
        *ret = metric_pmid(&the_agent, &metric);

    /* It may be among those that are still being opened. */
    return r < 0 && agent_is_changing(&the_agent) ? PM_ERR_AGAIN : r;
}

static int on_desc(pmID pmid, pmDesc *ret, pmdaExt *pmda)
{
    struct metric metric;
    int r = metric_from_pmid(&the_agent, pmid, &metric);

    (void) pmda;
    if (r == 0)
        *ret = metric_desc(&the_agent, &metric);
    return r;
}

/* libpcp_pmda frees a list of names as one block. */
static int give_one_name(const struct metric *metric, char ***ret)
{
    AUTO_FREE char *name = metric_name(metric);
    char **list = xcalloc(1, sizeof(*list) + strlen(name) + 1);

    list[0] = memcpy(&list[1], name, strlen(name) + 1);
    *ret = list;
    return 1;
}

static int on_name(pmID pmid, char ***ret, pmdaExt *pmda)
{
    struct metric metric;
    int r = metric_from_pmid(&the_agent, pmid, &metric);

    (void) pmda;
    return r < 0 ? r : give_one_name(&metric, ret);
}

static void insert(pmdaNameSpace *tree, const struct metric *metric)
{
    AUTO_FREE char *name = metric_name(metric);

    if (pmdaTreeInsert(tree, metric_pmid(&the_agent, metric), name) == -ENOMEM)
        out_of_memory();
}

static int compare_backwards(const void *a, const void *b)
{
    return strverscmp(((const struct catalog_entry *) b)->id->name,
                      ((const struct catalog_entry *) a)->id->name);
}

/* The tree lists its names in the reverse of the order that they are put in. */
static pmdaNameSpace *build_tree(const struct catalog *catalog)
{
    static const enum metric_kind fixed[] = {METRIC_DERIVED_ACTIVE, METRIC_DROPPED, METRIC_OMITTED,
                                             METRIC_FOLLOWED};
    AUTO_FREE struct catalog_entry *entries = xcalloc(catalog->n_entries, sizeof(*entries));
    pmdaNameSpace *tree;

    if (pmdaTreeCreate(&tree) < 0)
        out_of_memory();
    for (size_t i = 0; i < catalog->n_entries; i++)
        entries[i] = catalog->entries[i];
    array_sort(entries, catalog->n_entries, sizeof(*entries), compare_backwards);
    ARRAY_FOREACH (entry, entries, catalog->n_entries)
        for (enum metric_kind kind = N_METRIC_KINDS; kind-- > 0;)
            if (metric_is_listed(entry, kind))
                insert(tree, &(struct metric){kind, entry->id, entry});
    ARRAY_FOREACH (kind, fixed, ARRAY_SIZE(fixed))
        insert(tree, &(struct metric){*kind});

    /* This also links each node to its parent, which listings need. */
    pmdaTreeRebuildHash(tree, pmdaTreeSize(tree));
    return tree;
}

static int on_children(const char *name, int traverse, char ***ret_names, int **ret_status,
                       pmdaExt *pmda)
{
    struct metric metric;
    int r;

    (void) pmda;
    if (metric_from_name(&the_agent, name, &metric) == 0)
        return traverse ? give_one_name(&metric, ret_names) : 0;
    if (!the_agent.tree)
        the_agent.tree = build_tree(&the_agent.catalog);
    r = pmdaTreeChildren(the_agent.tree, name, traverse, ret_names, ret_status);

    /* A subtree that the pmns file declares exists even while it is empty. */
    if (r == PM_ERR_NAME &&
        (strcmp(name, "perfevent.hwcounters") == 0 || strcmp(name, "perfevent.times") == 0))
        return 0;
    return r;
}

void serve_names(pmdaInterface *dispatch)
{
    dispatch->version.seven.pmid = on_pmid;
    dispatch->version.seven.name = on_name;
    dispatch->version.seven.children = on_children;
    dispatch->version.seven.desc = on_desc;
}
