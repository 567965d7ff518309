// SPDX-License-Identifier: GPL-2.0-or-later
/* Attempts as text for people. */
#pragma once

#include "jobs/attempt.h"
#include "render/table.h"

/* One line for each. */
void attempts_write_table(struct printer *printer, const struct attempt *attempts, size_t count);

/* One screen. */
void attempt_write_report(struct printer *printer, const struct attempt *attempt, bool is_live);

/* What a table calls the job: its id if it has one, or else the path. */
char *job_label(const char *kind, const char *id, const char *path);
