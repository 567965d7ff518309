// SPDX-License-Identifier: GPL-2.0-or-later
/* The record of an experiment: all that is needed to judge it, or to repeat it. */
#pragma once

#include "cli/record.h"
#include "cli/stat_run.h"

json_t *experiment_begin(const struct host *host, const struct command *command,
                         bool is_system_wide, bool has_reserved);

/* The first run also tells how each event was encoded. */
void experiment_add_run(json_t *record, const struct subjects *subjects, const struct run *run);

/* Adds the medians and spreads. */
void experiment_end(json_t *record);
