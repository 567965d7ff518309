// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: fetch N METRIC...
 * Fetches all the metrics under the names N times, in one context. Prints the median and the 99th
 * percentile in microseconds, and the number of values in the last fetch.
 */
#include <pcp/pmapi.h>

static pmID *pmids;
static int n_pmids;

static int check(int r, const char *what)
{
    if (r < 0) {
        fprintf(stderr, "fetch: %s: %s\n", what, pmErrStr(r));
        exit(1);
    }
    return r;
}

static void add_metric(const char *name)
{
    pmID *grown = reallocarray(pmids, (size_t) n_pmids + 1, sizeof(*pmids));

    if (!grown)
        abort();
    pmids = grown;
    check(pmLookupName(1, &name, &pmids[n_pmids++]), name);
}

static double now_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double) now.tv_sec * 1e6 + (double) now.tv_nsec / 1e3;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *) a > *(const double *) b) -
           (*(const double *) a < *(const double *) b);
}

int main(int argc, char **argv)
{
    size_t count = argc > 2 ? strtoul(argv[1], NULL, 10) : 0;
    double *times;
    int n_values = 0;

    if (count == 0)
        return 2;
    check(pmNewContext(PM_CONTEXT_HOST, "local:"), "pmcd");
    for (int i = 2; i < argc; i++)
        check(pmTraversePMNS(argv[i], add_metric), argv[i]);

    times = calloc(count, sizeof(*times));
    for (size_t i = 0; i < count; i++) {
        double start = now_us();
        pmResult *result;

        check(pmFetch(n_pmids, pmids, &result), "pmFetch");
        times[i] = now_us() - start;
        n_values = 0;
        for (int m = 0; m < result->numpmid; m++)
            n_values += check(result->vset[m]->numval, "a metric");
        pmFreeResult(result);
    }
    qsort(times, count, sizeof(*times), compare_times);
    printf("%.0f %.0f %d\n", times[count / 2], times[count * 99 / 100], n_values);
    free(times);
    return 0;
}
