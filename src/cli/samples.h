// SPDX-License-Identifier: GPL-2.0-or-later
/* The last two samples of some metrics, from a host or an archive. */
#pragma once

#include "base/text.h"
#include "client/pcp.h"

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

/* One metric's last two samples. */
struct history {
    pmDesc desc;
    struct sample older;
    struct sample newer;
};

struct source {
    const char *archive; /* NULL for a host. */
    pcp_time end;        /* Of an archive: nothing later is read. */
    uint64_t gap;        /* For a host: between the samples. */
    struct history **histories;
    size_t n_histories;
};

/* Puts an option that follows the subcommand in the environment, as `pcp` does with its own. */
void take_pcp_option(int letter, const char *value);

/* Dates are then written in the zone of `pcp -Z`, if that was given. */
void use_pcp_timezone(void);

/* What -t gives, or a second, in nanoseconds. */
uint64_t pcp_interval(void);

/* Where -S and -O put the start in the open archive, and -T the end. */
void archive_window(const char *archive, pcp_time *ret_origin, pcp_time *ret_end);

/* Returns a context for the archive or, for NULL, `pcp -h`'s host. It exits if pmcd is down. */
int open_context(const char *archive, char **why);
bool look_up_metric(const char *name, pmDesc *ret);

/* The full names of the subtree's metrics whose last part is `ending`, such as ".value". */
struct strings list_metrics(const char *subtree, const char *ending);

/* Replaces the sample with one metric's part of a result. */
void sample_take(struct sample *sample, const pmDesc *desc, const pmResult *result, size_t index);
void old_sample_clear(struct sample *sample);

/* Takes `pcp`'s options from the environment. These functions exit if PCP fails. */
void source_open(struct source *source);
void source_close(struct source *source);

/* Adds perfevent.NAME to what source_read() reads. NULL if there is no such metric. */
struct history *source_want(struct source *source, const char *name, ...) PRINTF_LIKE(2, 3);
void source_read(struct source *source);

/* For a host: each newer sample becomes the older, and another is fetched at once. */
void source_read_next(struct source *source);

/* Reads just the newer sample of one history, at once. */
void source_read_latest(const struct source *source, struct history *history);

/* NULL if the sample lacks the instance. The history may be NULL too. */
const struct value *latest_value(const struct history *history, int instance);
const struct value *sample_value(const struct sample *sample, int instance);

/* NAN if either sample lacks the instance, or if the count fell, as at a restart of the agent. */
double history_growth(const struct history *history, int instance);

/* From perfevent.perfalloc.paused and .pauses, either of which may be NULL. */
bool was_paused_between(const struct history *paused, const struct history *pauses);

/* The lines of a text. There are none for NULL, or for an empty one. */
struct strings value_lines(const struct value *value);

char *history_instance_name(const struct source *source, const struct history *history,
                            int instance);

/* The labels that give the metric's unit, or NULL, and what to multiply it by for that. */
char *history_unit(const struct history *history, double *ret_scale);

/* Whether several of its instances show one unit's count, and so must not be added up. */
bool history_is_shared(const struct history *history);
