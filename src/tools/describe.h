// SPDX-License-Identifier: GPL-2.0-or-later
/* The host and an event's encoding, as several subcommands show them. */
#pragma once

#include "render/json.h"
#include "resolve/resolve.h"

json_t *host_json(const struct host *host);
json_t *encoding_json(const struct encoding *encoding);
