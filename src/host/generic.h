// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel's generic events, which libpfm4 encodes but does not describe. */
#pragma once

#include "os/perf.h"

struct builtin_event {
    const char *name;
    const char *terms;
    const char *description;
};

enum {
    N_SOFTWARE_EVENTS = 9
};

/* In the order of enum perf_sw_ids. */
extern const struct builtin_event software_events[N_SOFTWARE_EVENTS];

/* NULL for any other event. */
char *generic_describe(const union perf_attr *attr);
