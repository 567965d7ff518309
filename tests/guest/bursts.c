// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: bursts METRIC CGROUP BURSTS TURNS
 * A child in the cgroup runs bursts of a loop of two instructions, and rests three times as long
 * after each. This prints how much the metric grew meanwhile, or "absent" if it lacked a value.
 */
#include <err.h>
#include <fcntl.h>
#include <sys/wait.h>

#include "../tools/client.h"
#include "base/clock.h"

static void work(const char *cgroup, long n_bursts, uint64_t n_turns)
{
    AUTO_FREE char *procs = xasprintf("%s/cgroup.procs", cgroup);

    if (write(open(procs, O_WRONLY | O_CLOEXEC), "0", 1) != 1)
        err(1, "cannot enter %s", cgroup);
    for (; n_bursts > 0; n_bursts--) {
        uint64_t start = clock_now(), left = n_turns;

        __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(left) : : "cc");
        clock_sleep(3 * (clock_now() - start));
    }
}

static bool fetch(const struct metrics *metrics, pmAtomValue *ret)
{
    pmResult *result = client_fetch(metrics);
    const pmValueSet *set = result->vset[0];
    bool has_value = set->numval == 1 &&
                     pmExtractValue(set->valfmt, set->vlist, PM_TYPE_U64, ret, PM_TYPE_U64) == 0;

    pmFreeResult(result);
    return has_value;
}

int main(int argc, char **argv)
{
    const struct metrics *metrics;
    pmAtomValue before, after;
    int status;

    if (argc != 5)
        return 2;
    metrics = client_start(&argv[1], 1);
    if (!fetch(metrics, &before))
        errx(1, "%s has no value", argv[1]);
    if (fork() == 0) {
        work(argv[2], strtol(argv[3], NULL, 10), strtoull(argv[4], NULL, 10));
        _exit(0);
    }
    if (wait(&status) < 0 || status != 0)
        return 1;
    if (fetch(metrics, &after))
        printf("%" PRIu64 "\n", after.ull - before.ull);
    else
        puts("absent");
    return 0;
}
