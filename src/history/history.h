// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The history keeps what a ledger has read, so that the same code joins and judges a job from
 * either. Beside that, each attempt has a row that sums it up, for tables and rankings.
 */
#pragma once

#include "findings/judge.h"
#include "history/store.h"
#include "jobs/attempt.h"

struct history {
    struct store *stores; /* One for each file. There may be none. */
    size_t n_stores;
    const struct rules *rules;
    struct ledger ledger;
};

/* records.c: nodes and lives, to and from the ledger. */

void history_add_store(struct history *history, const char *path, enum store_mode mode);
void history_close(struct history *history);

/* The lives of one job have one key. Other jobs may have it too. */
char *path_key(const char *path);
char *life_key(const struct job_life *life);

/* Loads those that have changed since the last call. The ledger must have no lives. */
void history_load_nodes(struct history *history);

/* The first takes every node's lives of such a path, and the second those of a life's key. */
void history_load_path_key(struct history *history, const char *key);
void history_load_key(struct history *history, const char *key);

/* Those of the first store that a later sample may add to. */
void history_load_open_lives(struct history *history, struct job_node *node);

/* Adds Slurm's records of that id to the ledger's, unless sacct has given them. */
void history_load_slurm(struct history *history, const char *id);

void store_save_node(struct store *store, struct job_node *node);
void store_save_life(struct store *store, struct job_life *life);
void store_save_slurm(struct store *store, const struct sacct_job *job);

/* summaries.c */

/* The attempt's JSON, with how long such a job usually takes, and with its findings. */
json_t *history_judge(struct history *history, const struct attempt *attempt, bool with_timeline);

/* Adds its rows to the tables jobs, job_nodes and findings. */
void summary_add(struct store *store, const struct attempt *attempt, const json_t *job);

/* Whether its rows have the findings of these rules. */
bool store_is_judged_by(struct store *store, const struct rules *rules);
void store_mark_stale_jobs(struct store *store, const struct rules *rules);

/* Writes the rows of some of the store's stale keys anew, and returns how many keys those were. */
size_t history_refresh(struct history *history, struct store *store, bool *may_ask_slurm);

/* ingest.c */

/* Removes the archives that every store has read as they now are. */
void history_keep_new(struct history *history, struct archives *archives);

/* These add to the first store. The archives have been opened. */
void history_ingest(struct history *history, const struct archive *archive);
void history_reread_node(struct history *history, int64_t row);

/* index.c */

struct index_request {
    const char *path;
    struct strings places;
    double drop_before; /* Or NAN. */
};

/* Returns the figures of the run, or NULL if a part of it failed. */
json_t *index_archives(const struct index_request *request, const struct rules *rules);

/* lookup.c */

/* Loads the lives that the ledger's pattern asks for. Later samples can add to them. */
void history_find(struct history *history);

/* Reads what the stores' archives, or else those in `place`, have gained since that time. */
void history_catch_up(struct history *history, const char *place, double since);
