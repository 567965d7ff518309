// SPDX-License-Identifier: GPL-2.0-or-later
/* What one -e asks for: an event, a group, or those of each PMU that a glob matches. */
#pragma once

#include "counter/set.h"

/* One event in one run. */
struct count {
    char *reason; /* Why it has no value, or NULL. */
    bool was_denied;
    bool is_user_only; /* Kernel mode was not allowed. */
    bool is_partial;   /* Its PMU serves only some CPUs, so it is not scaled. */
    struct perf_reading raw;
    uint64_t value; /* Corrected for multiplexing. */
    int *fds;       /* For a command: one, or one for each kind of core. */
    size_t n_fds;
};

struct subject {
    struct plan *plan;
    struct count *counts;       /* One for each of the plan's events. */
    struct counter_set machine; /* With -a. */
};

struct subjects {
    struct subject *items;
    size_t count;
};

#define NEVER_RAN "it got no time on a hardware counter; count fewer events, or run for longer"

void count_close(struct count *count);

/* Adds each of a list such as "a,{b,c}". It exits if any is wrong. */
void subjects_add(struct subjects *subjects, const struct host *host, const char *list,
                  bool is_system_wide);

/* Closes the counters of a run, and forgets its counts. */
void subjects_reset(struct subjects *subjects);
void subjects_clear(struct subjects *subjects);

/* The pool_bit() of each pool of counters that they need. */
uint64_t subjects_pools(const struct subjects *subjects);
