// SPDX-License-Identifier: GPL-2.0-or-later
/* The events that a machine offers, from every source. */
#pragma once

#include "cli/record.h"
#include "host/host.h"

/* An array of those whose names hold the pattern, in any case. It may be a glob, or NULL. */
json_t *offers_find(const struct host *host, const char *pattern);
