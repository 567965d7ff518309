// SPDX-License-Identifier: GPL-2.0-or-later
/* What the agent would make of a file, as a record. */
#pragma once

#include "cli/record.h"
#include "counter/set.h"

/*
 * Goes through the agent's own steps, but switches no counter on. Unless `may_open`, it opens none
 * either, and each planned event that the machine has a PMU for is taken to open.
 */
json_t *check_rehearse(struct plan *plan, bool may_open, struct diags *diags);
