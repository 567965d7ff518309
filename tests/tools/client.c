// SPDX-License-Identifier: GPL-2.0-or-later
#include "client.h"

#include <err.h>

static struct metrics found;

static void check(int r, const char *what)
{
    if (r < 0)
        errx(1, "%s: %s", what, pmErrStr(r));
}

static void add_metric(const char *name)
{
    check(pmLookupName(1, &name, ARRAY_APPEND(found.pmids, found.count)), name);
}

const struct metrics *client_start(char **names, int n_names)
{
    uint64_t deadline = clock_now() + 20 * SECOND;
    int r;

    while ((r = pmNewContext(PM_CONTEXT_HOST, "unix:")) < 0 && clock_now() < deadline)
        usleep(500);
    check(r, "pmcd");
    for (int i = 0; i < n_names; i++)
        check(pmTraversePMNS(names[i], add_metric), names[i]);
    return &found;
}

pmResult *client_fetch(const struct metrics *metrics)
{
    pmResult *result = NULL;

    check(pmFetch((int) metrics->count, metrics->pmids, &result), "pmFetch");
    for (size_t i = 0; i < metrics->count; i++)
        check(result->vset[i]->numval, "a metric");
    return result;
}
