// SPDX-License-Identifier: GPL-2.0-or-later
/* The events, formulas and PMU names that a file can use on a host. */
#pragma once

#include "host/host.h"

/* `pattern` may be NULL. Returns whether anything matches it. */
bool list_events(const struct host *host, const char *pattern, bool probes, bool as_json);

void list_pmus(const struct host *host, bool as_json);
