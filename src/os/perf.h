// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel's perf_event calls. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PERF_CONFIG_WORDS = 5, /* config, and config1 to config4 */
    PERF_LARGEST_GROUP = 64,
};

/* The kernel's attribute structure has outgrown the headers that we may be built with. */
union perf_attr {
    struct perf_event_attr fields;
    uint64_t words[18];
};

struct perf_reading {
    uint64_t value;
    uint64_t enabled; /* Nanoseconds for which the event was switched on, */
    uint64_t running; /* and for which it had a counter. */
};

/* The address of config (0) or of configN. */
static inline uint64_t *perf_attr_config(union perf_attr *attr, unsigned n)
{
    static const unsigned position[PERF_CONFIG_WORDS] = {1, 7, 8, 16, 17};

    return &attr->words[position[n]];
}

/* Whose activity a counter counts, and where. */
struct perf_target {
    enum {
        PERF_MACHINE,
        PERF_CGROUP, /* `which` is its directory's descriptor. */
        PERF_TASK,   /* `which` is its pid. It counts from the next exec, and later children too. */
    } kind;
    int which;
    int cpu;
};

/*
 * Opens a counter, and returns its descriptor. With a leader it runs when that does. With -1 it is
 * switched off, and needs PERF_FORMAT_GROUP if its group is to be read at once.
 */
int perf_open(const union perf_attr *attr, struct perf_target target, int leader_fd);

int perf_enable(int fd, bool on);

/* Reads a leader and its group. -ENODATA means that it was pinned, and has lost its counter. */
int perf_read(int fd, struct perf_reading *ret, size_t n_members);

/* The descriptors that perf_open() leaves free for the rest of the program. */
enum {
    PERF_SPARE_FDS = 4
};

/* The limit on open files, after raising it as far as the hard limit. */
uint64_t perf_raise_fd_limit(void);
