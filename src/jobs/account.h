// SPDX-License-Identifier: GPL-2.0-or-later
/* A job's account: its owner, where its allocation went, and why a part of that is unknown. */
#pragma once

#include "jobs/record.h"

/* Divides one life's allocation. That is done before lives are merged, so a wait on one node never
 * explains idle time on another. */
void account_settle(struct job_record *record);

/* Adds its keys to the record's JSON. */
void account_add_json(json_t *object, const struct job_record *record);

/* The user's name or, if this host has none, the number as text. Null for NAN. */
json_t *user_json(long double uid);
