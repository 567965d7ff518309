// SPDX-License-Identifier: GPL-2.0-or-later
/* Holds a job to the rules. */
#pragma once

#include "findings/rules.h"

/* Adds `findings` to an attempt's JSON, with the costliest found one first, and its `roofline`. */
void findings_add(const struct rules *rules, json_t *job);

static inline bool finding_is_found(const json_t *finding)
{
    return text_equal(text_at(finding, "state"), "found");
}

/* The costliest finding that was found, or NULL. */
const json_t *findings_first(const json_t *job);
