// SPDX-License-Identifier: GPL-2.0-or-later
/* One interval's jobs, CPUs or packages, the busiest first. A number that is not known is NAN. */
#pragma once

#include "cli/feed.h"
#include "render/json.h"

enum top_scope {
    BY_JOB,
    BY_CPU,
    BY_PACKAGE,
    N_TOP_SCOPES,
};

enum column {
    COLUMN_CPUS, /* Only jobs have this. */
    COLUMN_GHZ,
    COLUMN_IPC,
    COLUMN_MISSES,
    COLUMN_RETIRING,
    COLUMN_BACKEND,
    COLUMN_FRONTEND,
    COLUMN_SPECULATION,
    COLUMN_EXTRA, /* An event or a formula that --sort names. */
    N_COLUMNS,
};

struct top_row {
    char *path; /* The instance's name. */
    char *id;   /* A job's, or NULL. */
    double figures[N_COLUMNS];
    double key;
    bool is_incomplete;
};

struct top {
    struct feed feed;
    enum top_scope scope;
    const char *sort_name;
    enum column sorted_by; /* N_COLUMNS for the name. */
    const struct feed_metric *columns[N_COLUMNS], *instructions, *missed, *complete, *started,
        *ended;
    const struct feed_metric *joules, *bytes, *since, *pauses, *paused;

    double time, interval;
    double watts, bandwidth;
    bool was_paused;
    struct top_row *rows;
    size_t n_rows;
};

/* As --sort and JSON have them. */
extern const char *const column_names[N_COLUMNS];

/* rows.c */

/* Once the feed is open. It exits if that has nothing to show. */
void top_start(struct top *top);

/* Makes the rows of the feed's latest frame. False if that is no interval of these metrics. */
bool top_update(struct top *top);
void top_clear_rows(struct top *top);

/* output.c */

void top_write_text(const struct top *top, int max_lines);
json_t *top_json(const struct top *top);
