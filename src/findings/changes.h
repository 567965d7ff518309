// SPDX-License-Identifier: GPL-2.0-or-later
/* What explains the difference between two jobs. */
#pragma once

#include "render/json.h"

/*
 * Each change has a `name`, a `before` from the base and an `after` from the job. Those that have
 * `seconds` come first, the largest first, and add up to the change in elapsed time.
 */
json_t *changes_json(const json_t *job, const json_t *base);
