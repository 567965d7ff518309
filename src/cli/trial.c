// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/trial.h"

#include <errno.h>

#include "base/alloc.h"

int trial_open(const union perf_attr *attrs, size_t count, struct perf_target target)
{
    AUTO_FREE int *fds = xcalloc(count, sizeof(*fds));
    size_t n_open = 0;
    int r = 0;

    while (n_open < count && r >= 0) {
        union perf_attr attr = attrs[n_open];

        if (n_open == 0)
            attr.fields.read_format = PERF_FORMAT_GROUP;
        r = perf_open(&attr, target, n_open == 0 ? -1 : fds[0]);
        if (r >= 0)
            fds[n_open++] = r;
    }

    /* Without their leader the rest would start to count, so it goes last. */
    while (n_open > 0)
        close_fd(&fds[--n_open]);
    return r < 0 ? r : 0;
}

bool trial_may_count_cpu(int cpu)
{
    union perf_attr attr = {.words = {0}};

    attr.fields.type = PERF_TYPE_SOFTWARE;
    attr.fields.config = PERF_COUNT_SW_DUMMY;
    return !is_denial(trial_open(&attr, 1, (struct perf_target){PERF_MACHINE, .cpu = cpu}));
}

bool is_denial(int error)
{
    return error == -EACCES || error == -EPERM;
}
