// SPDX-License-Identifier: GPL-2.0-or-later
/* Jobs as text for people. `job` is an attempt's JSON, with its findings. */
#pragma once

#include "jobs/attempt.h"
#include "views/words.h"

enum {
    JOB_NAME_WIDTH = 18
};

/* answer.c: why it was slow, what to do, and whether to believe it. */
void answer_write(struct printer *printer, const json_t *job);

void title_write(struct printer *printer, int column, const json_t *job);

/* The first line has the heading. It frees them all. */
void print_items(struct printer *printer, const char *heading, struct strings lines);

/* details.c: the figures below the answer. account_text.c has a part of them. */
void details_write(struct printer *printer, const json_t *job);
void account_write(struct printer *printer, const json_t *job);

/* against.c */
void changes_write(struct printer *printer, const json_t *job, const json_t *base,
                   const json_t *changes);

/* lists.c. `rows` has each job's summary, and `sort` is the key that they are in the order of. */
void jobs_write_table(struct printer *printer, const json_t *rows, const char *sort);
void groups_write_table(struct printer *printer, const json_t *groups, const char *by);

/* The row's "user". A long name is cut, and ends in a plus sign. */
struct cell user_cell(const json_t *row);

/* The row's "finding". It is left out of a table in which no row has one. */
extern const struct column finding_column;
