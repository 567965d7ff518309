// SPDX-License-Identifier: GPL-2.0-or-later
/* The last two samples of some metrics, from a host or an archive. */
#pragma once

#include "cli/pcp.h"
#include "cli/record.h"

struct value {
    int instance;
    long double number; /* Holds a 64-bit count exactly. */
    char *text;
};

struct sample {
    double time; /* 0 if there is none. */
    struct value *values;
    size_t count;
};

struct series {
    pmDesc desc;
    struct sample older;
    struct sample newer;
};

struct source {
    const char *archive; /* NULL for a host. */
    struct timespec end; /* Of an archive: nothing later is read. */
    struct timespec gap; /* For a host: between the samples. */
    struct series **series;
    size_t n_series;
};

/* Takes `pcp`'s options from the environment. These functions exit if PCP fails. */
void source_open(struct source *source);
void source_close(struct source *source);

/* Adds perfevent.NAME to what source_read() reads. NULL if there is no such metric. */
struct series *source_want(struct source *source, const char *name, ...) PRINTF_LIKE(2, 3);
void source_read(struct source *source);

/* Reads just the newer sample of one series, at once. */
void source_read_latest(const struct source *source, struct series *series);

/* NULL if the sample, which may be of no series at all, lacks it. */
const struct value *latest_value(const struct series *series, int instance);
const struct value *sample_value(const struct sample *sample, int instance);

char *series_instance_name(const struct source *source, const struct series *series, int instance);

/* An object, which is empty if there are none. */
json_t *series_labels(const struct series *series);
