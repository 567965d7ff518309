// SPDX-License-Identifier: GPL-2.0-or-later
/* What the text and the pages both say of a job, from its JSON. The caller frees each text. */
#pragma once

#include "render/table.h"

enum {
    N_TIME_PARTS = 7,
    N_TOPDOWN = 4,
    MAX_FINDINGS_SHOWN = 3,
};

/* The parts of `time`, in the order of the bar. */
extern const struct time_part {
    const char *key, *words;
    char mark;
} time_parts[N_TIME_PARTS];

/* What a table calls the job: its id if it has one, or else the path. */
char *job_label(const char *kind, const char *id, const char *path);

/* "Job 8_2", or "Job 8_2 #2" for its second attempt. */
char *job_title(const json_t *job);

/* "2:10:05 on 32 CPUs of n13" */
char *job_extent(const json_t *job);

/* "It used 1.0 of its 32 CPUs." */
char *job_sentence(const json_t *job);

/* "whole", "whole so far", "partial" or "in doubt", and the reasons for the last two. */
struct cell job_verdict(const json_t *job);
struct strings job_caveats(const json_t *job);

/* The verdict in a row of a table: "whole", "so far", "unknown" or "partial: GAPS". */
struct cell verdict_cell(const json_t *row);

/* The topics that no finding doubts, or NULL. */
char *job_fine_topics(const json_t *job);

/* "TOPIC, TOPIC: REASON" for the findings that are unknown. */
struct strings job_unknown_topics(const json_t *job);

/* account_text.c: "FACT, FACT: REASON" for the facts that are unknown. */
struct strings job_unknown_facts(const json_t *job);

/* details.c: its events and formulas, each with a "name" and a "value" as text. */
json_t *job_counter_rows(const json_t *job);
extern const char *const topdown_names[N_TOPDOWN];

/* against.c: each row has a "label", and "before", "after" and any "effect" as text. */
char *changes_sentence(const json_t *job, const json_t *base, const json_t *changes);
json_t *change_rows(const json_t *job, const json_t *base, const json_t *changes);
