// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: spin TURNS GAP METRIC...
 * Runs a loop of two instructions, TURNS times, and prints how much each metric grew. Meanwhile it
 * fetches every GAP milliseconds, if that is not 0, and fails if any counter ever falls.
 */
#include <err.h>
#include <sys/wait.h>

#include "../tools/client.h"

static void spin(uint64_t turns)
{
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
}

/* Only 64-bit counters are followed, and one without a value keeps its last. */
static void fetch(const struct metrics *metrics, uint64_t *counts)
{
    pmResult *result = client_fetch(metrics);

    for (size_t i = 0; i < metrics->count; i++) {
        const pmValueSet *set = result->vset[i];
        pmAtomValue atom;

        if (set->numval < 1 || set->vlist[0].value.pval->vtype != PM_TYPE_64)
            continue;
        pmExtractValue(set->valfmt, set->vlist, PM_TYPE_64, &atom, PM_TYPE_64);
        if (atom.ull < counts[i])
            errx(1, "a value fell");
        counts[i] = atom.ull;
    }
    pmFreeResult(result);
}

int main(int argc, char **argv)
{
    const struct metrics *metrics = client_start(&argv[3], argc - 3);
    AUTO_FREE uint64_t *before = xcalloc(metrics->count, sizeof(*before));
    AUTO_FREE uint64_t *after = xcalloc(metrics->count, sizeof(*after));
    useconds_t gap = 1000 * (useconds_t) strtoul(argv[2], NULL, 10);

    fetch(metrics, before);
    if (fork() == 0) {
        spin(strtoull(argv[1], NULL, 10));
        _exit(0);
    }
    while (waitpid(-1, NULL, gap > 0 ? WNOHANG : 0) == 0) {
        usleep(gap);
        fetch(metrics, after);
    }
    fetch(metrics, after);
    for (size_t i = 0; i < metrics->count; i++)
        printf("%s%" PRIu64, i > 0 ? " " : "", after[i] - before[i]);
    putchar('\n');
    return 0;
}
