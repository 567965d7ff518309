// SPDX-License-Identifier: GPL-2.0-or-later
/* Narrows, ranks and adds up jobs. Wherever they came from, it asks one table of their rows. */
#pragma once

#include "history/history.h"

/* A job fits if it ran at any time between the two. A NULL text, or attempt 0, fits all. */
struct filter {
    double since, until;
    const char *user, *program, *node, *finding;
    uint64_t attempt;
};

#define JOB_COLUMNS                                                                                \
    "id, attempt, kind, user, program, name, state, started, ended, elapsed, cpus, nodes, host, "  \
    "allocated, used, wasted, efficiency, joules, ipc, memory_peak, memory_limit, finding, gaps, " \
    "running, path"

#define FILTER_SQL                                                                                 \
    " WHERE ended >= ?1 AND started <= ?2 AND (?3 IS NULL OR user = ?3)"                           \
    " AND (?4 IS NULL OR program = ?4) AND (?5 IS NULL OR EXISTS (SELECT 1 FROM job_nodes m"       \
    " WHERE m.job = jobs.job AND (m.host = ?5 OR substr(m.host, 1, length(?5) + 1) = ?5 || '.')))" \
    " AND (?6 IS NULL OR EXISTS (SELECT 1 FROM findings g WHERE g.job = jobs.job AND g.name = "    \
    "?6))"                                                                                         \
    " AND (?7 = 0 OR attempt = ?7)"

/* For a statement that has FILTER_SQL. */
#define FILTER_FOREACH(row, search, sql)                                                           \
    STORE_FOREACH (row, (search)->table, sql, "ddtttti", (search)->filter.since,                   \
                   (search)->filter.until, (search)->filter.user, (search)->filter.program,        \
                   (search)->filter.node, (search)->filter.finding,                                \
                   (int64_t) (search)->filter.attempt)

struct search {
    struct history history;
    struct filter filter;
    struct store *table; /* The one with the rows. */
    struct store merged; /* That, if no single file will do. */

    bool is_of_ledger;
    struct attempts attempts; /* If so, its jobs, by their numbers. */
    json_t *jobs;             /* Their JSON, if there was a pattern. */
};

/* One of these two must come first. They search what the ledger has read, or the history. */
void search_ledger(struct search *search);
void search_history(struct search *search);
void search_clear(struct search *search);

/* With commas between, the keys that jobs or groups can be sorted by. */
extern const char job_sort_keys[], group_sort_keys[];

/* With no key, in the order that they started. A limit of 0 is none. */
json_t *search_rows(struct search *search, const char *sort, size_t limit, size_t *ret_total);

/* When the last job that it could find was last seen. */
double search_last_time(struct search *search);

/* The whole JSON of the job that has this row. */
json_t *search_job(struct search *search, const json_t *row);

/* groups.c */

extern const char group_kinds[];

/* With no kind, all the jobs are one group. */
json_t *search_groups(struct search *search, const char *by, const char *sort);

/* The CPUs that the jobs used and wasted over time, or null. */
json_t *search_course(struct search *search);
