// SPDX-License-Identifier: GPL-2.0-or-later
/* What Slurm's accounting says of jobs, to whoever runs this program. */
#pragma once

#include "render/json.h"

/* One run of a job. Its texts are in one block, which `number` starts. */
struct sacct_job {
    const char *number; /* As in $SLURM_JOB_ID. */
    const char *id;     /* As users see it: 8_2 in an array, or 8+1 in a heterogeneous job. */
    const char *sluid, *first_sluid; /* NULL before Slurm 26.05. Resizing gives a job a new one. */
    const char *name, *state;
    const char *nodes; /* Such as n[01-04,7]. */
    double start, end; /* The end is INFINITY while it runs. */
    uint64_t uid;
};

struct sacct {
    struct sacct_job *jobs;
    size_t count;
    bool was_asked;
};

/* The job's part of an id such as 7, 8_2, 8+1, 7.2 or a SLUID. NULL for any other text. */
char *sacct_parse_id(const char *text);

/* The ids have commas between. A failure adds a warning, unless no accounts are kept here. */
void sacct_ask(struct sacct *sacct, const char *ids, struct strings *warnings);

void sacct_clear(struct sacct *sacct);

bool sacct_job_has_id(const struct sacct_job *job, const char *id);

/* It is empty if the list is malformed, or too long. */
struct strings sacct_job_nodes(const struct sacct_job *job);

json_t *sacct_job_json(const struct sacct_job *job);
