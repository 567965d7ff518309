// SPDX-License-Identifier: GPL-2.0-or-later
/* The host and an event's encoding, as several subcommands show them. */
#pragma once

#include "render/json.h"
#include "render/print.h"
#include "resolve/resolve.h"

json_t *host_json(const struct host *host);
json_t *encoding_json(const struct encoding *encoding);

/* The count is NAN if it is unknown. A forecast is for the fewest counters that such a CPU has. */
void print_free_counters(struct printer *printer, long double count, bool is_forecast);
