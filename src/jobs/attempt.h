// SPDX-License-Identifier: GPL-2.0-or-later
/* An attempt is one run of a job: the lives that belong together, on one node or on many. */
#pragma once

#include "jobs/ledger.h"

/* It borrows from the ledger. */
struct attempt {
    unsigned number;         /* From 1, among the attempts of one job that were read. */
    struct job_life **lives; /* By node, and then by time. */
    size_t n_lives;
    size_t n_nodes;
    struct job_record record;
    bool may_resume;    /* The samples end so soon after its last step that another may follow. */
    size_t n_unwatched; /* Nodes on which it may have run unseen. */
    const char *first_unwatched;
    const struct sacct_job *slurm; /* NULL unless sacct has this very run. */
    struct strings missing_nodes;  /* Those that Slurm gave it, and that the ledger lacks. */
};

struct attempts {
    struct attempt *items; /* In the order that they started. */
    size_t count;
};

/* From all that has been read so far. It finishes the ledger's lives. */
struct attempts attempts_join(struct ledger *ledger);
void attempts_clear(struct attempts *attempts);

/* How many of its lives, from `first` on, are on the same node. */
size_t attempt_count_on_node(const struct attempt *attempt, size_t first);

/* Whether they have one kind and id and, for a kind that stays on one node, one node. */
bool attempts_are_of_one_job(const struct attempt *a, const struct attempt *b);

/* An entry of `jobs`. Each of several nodes has its own figures too. */
json_t *attempt_json(const struct attempt *attempt, bool with_timeline);

/* One of which nothing is known, and which so shows what keys there are. */
json_t *attempt_blank_json(void);

/* slurm.c */

/* Before anything is read, this finds the other ids of the job that the ledger's pattern names. */
void slurm_find_aliases(struct ledger *ledger);

/* Sets each one's `slurm`, and drops any that an alias has found by mistake. */
void slurm_match(struct ledger *ledger, struct attempts *attempts);

/* The ledger's nodes that Slurm gave it, in an array to be freed. Sets its `missing_nodes`. */
struct job_node **slurm_find_nodes(const struct ledger *ledger, struct attempt *attempt,
                                   size_t *ret_count);
