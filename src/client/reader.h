// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The command line's one way to read PCP. It gives a host's or an archive's samples as they were
 * taken, since PCP's interpolation would blur a job's last total.
 */
#pragma once

#include <jansson.h>

#include "client/sample.h"

/* A metric that is being read. */
struct pcp_metric {
    char *name;
    pmDesc desc;
    struct sample older, newer; /* Its last two samples. */
    bool is_fresh;              /* The latest read brought `newer`. */
};

struct reader {
    char *archive; /* NULL for a host. */
    char *host;
    double start, end; /* Of the part of an archive that is read. */
    double time;       /* Of the latest read. */
    double reached;    /* The time of the last record that was seen, whatever its metrics. */
    char *damage;      /* What is wrong with the archive, as far as it has been read; or NULL. */
    double damaged_at; /* How far it had been read when that was found. */
    struct pcp_metric **metrics; /* In the order that they were wanted. */
    size_t n_metrics;

    int context;
    struct known_pmid *pmids;
    size_t n_pmids;
    struct instance_names *indoms;
    size_t n_indoms;
    struct pcp_record *pending; /* The record that the next read starts with. */
    bool has_ended;
};

/* With no archive it opens the host or, with neither, this one. Close it even after a failure. */
int reader_open(struct reader *reader, const char *archive, const char *host, char **why);
void reader_close(struct reader *reader);

/* Adds the metric to what is read. NULL if there is no such metric. */
struct pcp_metric *reader_want(struct reader *reader, const char *name, ...) PRINTF_LIKE(2, 3);

/* The middle parts of the names PREFIX.*.LEAF, such as "cycles" from PREFIX.cycles.value. */
struct strings reader_list(const struct reader *reader, const char *prefix, const char *leaf);

/*
 * Reads the next sample: one fetch from a host, or the records that a logger wrote together.
 * Returns 1, or 0 at the end of an archive. Only a host fails: a bad archive has `damage`.
 */
int reader_next(struct reader *reader, char **why);

/* Keeps reader_next() to the times that -S and -T give. -O replaces the start. Any may be NULL. */
int reader_limit(struct reader *reader, const char *start, const char *finish, const char *origin,
                 char **why);

/* Gives each metric its last two samples up to that time. reader_next() goes on from there. */
void reader_look_back(struct reader *reader, double time);

/* The time of an archive's last record, or INFINITY if that cannot be found. */
double reader_find_end(const struct reader *reader);

/* reader_next() passes over an archive's records before that time. */
void reader_skip_to(struct reader *reader, double time);

int reader_store(const struct reader *reader, const struct pcp_metric *metric, int value);

/* NULL if there is no such instance. The name is borrowed until the next read. */
const char *reader_instance_name(struct reader *reader, const struct pcp_metric *metric,
                                 int instance);

/* Negative if there is no such instance. The metric may be NULL. */
int reader_instance_named(const struct reader *reader, const struct pcp_metric *metric,
                          const char *name);

/* The metric's own labels as an object, or NULL if there is no such metric. */
json_t *reader_labels(const struct reader *reader, const char *name, ...) PRINTF_LIKE(2, 3);

/* The same for a metric that is known already, which spares pmcd two requests. */
json_t *reader_labels_of(const struct reader *reader, const pmDesc *desc);

/* The metric's label cache_level, or NULL. The metric may be NULL too. */
char *reader_cache_level(const struct reader *reader, const struct pcp_metric *metric);

/* One of the host's labels, such as "machineid", or NULL. */
char *reader_host_label(const struct reader *reader, const char *key);

/* The host's time zone, as $TZ would have it, or NULL. */
char *reader_zone(const struct reader *reader);

/* These are as of the metric's newer sample. The metric may be NULL, and then has no values. */

static inline bool metric_is_fresh(const struct pcp_metric *metric)
{
    return metric && metric->is_fresh;
}

static inline size_t metric_count(const struct pcp_metric *metric)
{
    return metric ? metric->newer.count : 0;
}

long double metric_number(const struct pcp_metric *metric, int instance);
const char *metric_text(const struct pcp_metric *metric, int instance);

/* Over all its instances. NAN if it has none. */
long double metric_sum(const struct pcp_metric *metric);

/* NAN if either sample lacks the instance, or if the count fell, as at a restart of the agent. */
long double metric_growth(const struct pcp_metric *metric, int instance);

/* The seconds between its two samples, or NAN. */
double metric_span(const struct pcp_metric *metric);
