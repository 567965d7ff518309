// SPDX-License-Identifier: GPL-2.0-or-later
/* What an agent counts, or counted, as a record. */
#pragma once

#include "cli/status_samples.h"

/* It exits if the source has nothing of a perfevent agent's. */
json_t *status_gather(struct source *source);
