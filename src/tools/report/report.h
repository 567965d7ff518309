// SPDX-License-Identifier: GPL-2.0-or-later
/* What a profile shows, and what to doubt in it. */
#pragma once

#include "tools/profile.h"

/* The profile's record, with its "warnings" and its "functions", the hottest first. */
json_t *report_json(const struct profile *profile);
json_t *warnings_json(const struct profile *profile);

void report_write_text(const json_t *report, bool with_callers, FILE *out);

/* Lines such as "job;main;multiply 42", in order. */
struct strings fold_stacks(const struct profile *profile);

/* Shares go by weight, since at a fixed frequency the samples stand for unequal counts. */
static inline double share_of(const struct profile *profile, uint64_t weight)
{
    return profile->weight > 0 ? (double) weight / (double) profile->weight : 0;
}

/* Neither is ever NULL. */
const char *function_name(const struct function *function);
const char *function_file(const struct function *function);
