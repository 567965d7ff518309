// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: fetch N METRIC...
 * Waits for pmcd, and then fetches all the metrics under the names N times, in one context.
 * Prints the median and 99th percentile in microseconds, the function call interrupts for each
 * fetch, and the number of values in the last.
 */
#include <pcp/pmapi.h>

#include "timing.h"

static pmID *pmids;
static size_t n_pmids;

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
    check(pmLookupName(1, &name, ARRAY_APPEND(pmids, n_pmids)), name);
}

static void connect_to_pmcd(void)
{
    uint64_t deadline = clock_now() + 20 * SECOND;
    int r;

    while ((r = pmNewContext(PM_CONTEXT_HOST, "unix:")) < 0 && clock_now() < deadline)
        usleep(500);
    check(r, "pmcd");
}

static uint64_t count_interrupts(void)
{
    FILE *table = fopen("/proc/interrupts", "re");
    AUTO_FREE char *line = NULL;
    uint64_t total = 0;
    size_t size = 0;

    while (table && getline(&line, &size, table) > 0) {
        char *next = strchr(line, ':');

        if (!next || !strstr(line, "Function call interrupts"))
            continue;
        for (char *number = next + 1; total += strtoull(number, &next, 10), next > number;)
            number = next;
    }
    if (table)
        fclose(table);
    return total;
}

int main(int argc, char **argv)
{
    size_t count = argc > 2 ? strtoul(argv[1], NULL, 10) : 0;
    AUTO_FREE uint64_t *times = xcalloc(count, sizeof(*times));
    uint64_t interrupts;
    int n_values = 0;

    if (count == 0)
        return 2;
    connect_to_pmcd();
    for (int i = 2; i < argc; i++)
        check(pmTraversePMNS(argv[i], add_metric), argv[i]);

    interrupts = count_interrupts();
    for (size_t i = 0; i < count; i++) {
        uint64_t start = clock_now();
        pmResult *result;

        check(pmFetch((int) n_pmids, pmids, &result), "pmFetch");
        times[i] = clock_now() - start;
        n_values = 0;
        for (int m = 0; m < result->numpmid; m++)
            n_values += check(result->vset[m]->numval, "a metric");
        pmFreeResult(result);
    }
    interrupts = count_interrupts() - interrupts;
    print_percentiles(times, count);
    printf(" %.1f %d\n", (double) interrupts / (double) count, n_values);
    return 0;
}
