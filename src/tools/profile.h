// SPDX-License-Identifier: GPL-2.0-or-later
/* The folder that record writes and report reads. docs/architecture.md has its format. */
#pragma once

#include "render/json.h"

#define PROFILE_FOLDER "perfevent.data" /* Unless the user names one. */
#define PROFILE_RECORD "record.json"
#define PROFILE_STACKS "stacks.jsonl"
#define PROFILE_PERF_DATA "perf.data"
#define PROFILE_PERF_LOG "perf.log"

/* The start of a message, which takes the folder's name. */
#define UNFINISHED "%s is unfinished: "

enum {
    PROFILE_FORMAT = 1
};

struct function {
    char *name; /* NULL stands for all the code in the file that has no symbol. */
    char *file; /* NULL if the address was in no known mapping. */
    bool is_kernel;
    bool was_changed; /* The file was replaced or removed before its symbols could be read. */
};

/* All the samples with one call chain. */
struct stack {
    char *process;
    size_t *frames; /* Indexes of functions, the innermost first. There is at least one. */
    size_t depth;
    uint64_t samples;
    uint64_t weight; /* The events that those samples stand for. */
};

struct profile {
    json_t *record; /* The experiment, and the totals below. */
    uint64_t samples, weight;
    uint64_t lost;
    uint64_t throttled; /* How many times the kernel stopped sampling for a while. */
    struct function *functions;
    size_t n_functions;
    struct stack *stacks;
    size_t n_stacks;
};

void profile_clear(struct profile *profile);

/* Adds the format and the totals to the record, and gives the text of both files. */
void profile_format(struct profile *profile, char **ret_record, char **ret_stacks);

/* The caller clears the profile, whatever the result. */
int profile_parse(const char *record, const char *stacks, struct profile *profile, char **why);

/* Both exit if they fail. The record is written last, so a folder that has one is whole. */
void profile_write(struct profile *profile, const char *folder);
void profile_read(const char *folder, struct profile *profile);
