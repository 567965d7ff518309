// SPDX-License-Identifier: GPL-2.0-or-later
/* What a running agent counts, and what a reload changes of that. Each is as --json writes it. */
#pragma once

#include "render/json.h"
#include "tools/pmcd.h"

/* gather.c. These exit if the reader has nothing of a perfevent agent's. */

/* From two samples: a host's, `gap` nanoseconds apart, or an archive's last up to that time. */
json_t *status_gather(struct reader *reader, uint64_t gap, double time);

/* The lines of a text metric, as an array. */
json_t *lines_json(const struct pcp_metric *metric);

/* NULL for an empty text too. */
const char *nonempty_text(const struct pcp_metric *metric, int instance);

/* reload.c */

/* Has the agent reload, and waits for that. It exits if the agent will not. */
json_t *reload_agent(struct reader *reader);

/* text.c */

void status_write_text(const json_t *status);
void reload_write_text(const json_t *outcome);
