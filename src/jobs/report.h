// SPDX-License-Identifier: GPL-2.0-or-later
/* Attempts as text for people. */
#pragma once

#include "jobs/attempt.h"
#include "render/table.h"

enum {
    JOB_NAME_WIDTH = 18
};

/* One line for each. */
void attempts_write_table(struct printer *printer, const struct attempt *attempts, size_t count);

/* One screen. */
void attempt_write_report(struct printer *printer, const struct attempt *attempt, bool is_live);

/* account_text.c has these two parts of it. `job` is the attempt's JSON. */
void account_write(struct printer *printer, const json_t *job);
void account_write_unknown(struct printer *printer, const json_t *job);

/* The row's "user". A long name is cut, and ends in a plus sign. */
struct cell user_cell(const json_t *row);

/* What a table calls the job: its id if it has one, or else the path. */
char *job_label(const char *kind, const char *id, const char *path);
