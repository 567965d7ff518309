// SPDX-License-Identifier: GPL-2.0-or-later
/* One interval's jobs, CPUs or packages, the busiest first. */
#pragma once

#include "base/map.h"
#include "client/breaks.h"
#include "findings/judge.h"
#include "jobs/attempt.h"
#include "render/table.h"

enum top_scope {
    BY_JOB,
    BY_CPU,
    BY_PACKAGE,
    N_TOP_SCOPES,
};

struct top {
    struct reader reader;
    enum top_scope scope;
    const char *sort_name; /* As --sort gave it, or NULL. */
    const char *sort_key;  /* The key of the rows that this means, or NULL for their names. */
    json_t *interval;      /* As --json writes it. NULL before the first. */

    struct map metrics; /* By name. One that is absent is there too, as NULL. */
    struct breaks breaks;
    struct map in_force; /* The definition of each formula that this interval has used. */

    /* For the jobs' findings. */
    const struct rules *rules;
    struct ledger ledger;
    struct scan *scan;
    struct job_node *node; /* NULL before the first sample of jobs. */
};

/* rows.c */

/* Once the reader is open. It exits if that has nothing to show. */
void top_start(struct top *top);

/* Makes the interval that the reader's latest sample ends. False if it ends none. */
bool top_update(struct top *top);

/* marks.c */

/* After each of the reader's samples. */
void top_take_jobs(struct top *top);

/* Its name, or null. */
json_t *top_finding_json(struct top *top, const char *path);

/* text.c */

/* The figures of a row. The one without a heading is for a --sort that names none of the rest. */
#define N_TOP_COLUMNS 12
extern const struct column top_columns[N_TOP_COLUMNS];

void top_write_text(const struct top *top, int max_lines);
