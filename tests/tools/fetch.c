// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: fetch N METRIC...
 * Waits for pmcd, and then fetches all the metrics under the names N times, in one context.
 * Prints the median and 99th percentile in microseconds, the function call interrupts for each
 * fetch, and the number of values in the last.
 */
#include "client.h"
#include "timing.h"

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
    const struct metrics *metrics;
    uint64_t interrupts;
    int n_values = 0;

    if (count == 0)
        return 2;
    metrics = client_start(&argv[2], argc - 2);

    interrupts = count_interrupts();
    for (size_t i = 0; i < count; i++) {
        uint64_t start = clock_now();
        pmResult *result = client_fetch(metrics);

        times[i] = clock_now() - start;
        n_values = 0;
        for (int m = 0; m < result->numpmid; m++)
            n_values += result->vset[m]->numval;
        pmFreeResult(result);
    }
    interrupts = count_interrupts() - interrupts;
    print_percentiles(times, count);
    printf(" %.1f %d\n", (double) interrupts / (double) count, n_values);
    return 0;
}
