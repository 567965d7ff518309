// SPDX-License-Identifier: GPL-2.0-or-later
/* Asks the kernel what it would accept. The counters stay off, and so disturb no one. */
#pragma once

#include "os/perf.h"

/* Opens these as one group, and closes them. */
int trial_open(const union perf_attr *attrs, size_t count, struct perf_target target);

/* Whether this process may count a whole CPU. */
bool trial_may_count_cpu(int cpu);

bool is_denial(int error);
