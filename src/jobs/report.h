// SPDX-License-Identifier: GPL-2.0-or-later
/* Attempts as text for people. */
#pragma once

#include "jobs/attempt.h"
#include "render/table.h"

/* One line for each. */
void attempts_write_table(struct printer *printer, const struct attempt *attempts, size_t count);

/* One screen. */
void attempt_write_report(struct printer *printer, const struct attempt *attempt, bool is_live);

/* A word or two for whether a record's counts are whole, such as "partial: late". */
struct cell verdict_cell(const json_t *record);
