// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel's perf_event calls. */
#pragma once

#include <errno.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PERF_CONFIG_WORDS = 5, /* config, and config1 to config4 */
    PERF_MAX_GROUP = 64,
    PMU_TYPE_SHIFT = 32, /* On a hybrid CPU, a generic event's config names its PMU from here up. */
};

/* The kernel's attribute structure has outgrown the headers that we may be built with. */
union perf_attr {
    struct perf_event_attr fields;
    uint64_t words[18];
};

struct perf_reading {
    uint64_t value;
    uint64_t enabled; /* Nanoseconds for which the event was switched on. */
    uint64_t running; /* Nanoseconds for which it had a counter. */
};

static inline void perf_reading_add(struct perf_reading *sum, const struct perf_reading *more)
{
    sum->value += more->value;
    sum->enabled += more->enabled;
    sum->running += more->running;
}

/* The place in `words` of config (0) or of configN. */
static inline unsigned perf_config_word(unsigned n)
{
    static const unsigned places[PERF_CONFIG_WORDS] = {1, 7, 8, 16, 17};

    return places[n];
}

static inline uint64_t perf_attr_config(const union perf_attr *attr, unsigned n)
{
    return attr->words[perf_config_word(n)];
}

/* Whether the kernel chooses the core's event, as it does for cycles and LLC-loads. */
static inline bool perf_attr_is_generic(const union perf_attr *attr)
{
    return attr->fields.type == PERF_TYPE_HARDWARE || attr->fields.type == PERF_TYPE_HW_CACHE;
}

/* Whose activity a counter counts, and where. */
struct perf_target {
    enum {
        PERF_CPU,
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

static inline bool perf_is_denial(int error)
{
    return error == -EACCES || error == -EPERM;
}

int perf_enable(int fd, bool on);

/*
 * Reads a counter or, if n_members > 1, the group that it leads. Returns how many it read, which is
 * 1 for a group that a CPU dissolved by going offline. -ENODATA means that a pinned event has lost
 * its counter.
 */
int perf_read(int fd, struct perf_reading *ret, size_t n_members);

/* As perf_read(), while running on that CPU. -EXDEV if this process may not. */
int perf_read_on(int cpu, int fd, struct perf_reading *ret, size_t n_members);

/* Opens a cgroup's directory. -ESTALE means that it has gone, even if another has its path. */
int perf_open_cgroup(const char *path, uint64_t id);

/* The descriptors that perf_open() leaves free for the rest of the program. */
enum {
    PERF_RESERVED_FDS = 4
};

/* The limit on open files, after raising it as far as the hard limit. */
uint64_t perf_raise_fd_limit(void);
