// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A job's fields as rules name them: time.idle is "idle" under "time" in its JSON. Each has a
 * range, which allows for all that was not seen of the job.
 */
#pragma once

#include "formula/range.h"
#include "render/json.h"

/* What a job's figures may lack, each as a share of what they have. Either may be infinite. */
struct unseen {
    double waits; /* Time for which its CPU time is known, and its waits are not. */
    double rest;  /* Other nodes, or time after its last sample. */
    const char *why_waits, *why_rest;
};

struct unseen unseen_of(const json_t *job);

/* NULL or null if the job has no value for it. */
const json_t *field_value(const json_t *job, const char *name);

/* A list stands for its length. With no `unseen`, a value is taken as it is. */
struct range field_range(const json_t *job, const struct unseen *unseen, const char *name);

bool field_exists(const json_t *blank_job, const char *name);
void fields_list(const json_t *blank_job, struct strings *names);
