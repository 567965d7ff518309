// SPDX-License-Identifier: GPL-2.0-or-later
/* What a profile shows, and what to doubt in it. */
#pragma once

#include "tools/profile.h"

/*
 * The profile's record, with its "warnings" and its "functions", the hottest first. Callers take
 * most of the time, so those of the functions that are not shown may be left out.
 */
json_t *report_json(const struct profile *profile, bool wants_all_callers);
json_t *warnings_json(const struct profile *profile);

/* Whether the text has a function. The hottest has the rank 0. */
bool is_shown(size_t rank, long double self_share, long double total_share);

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
