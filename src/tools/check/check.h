// SPDX-License-Identifier: GPL-2.0-or-later
/* What the agent would make of a file. */
#pragma once

#include "engine/claims.h"
#include "render/json.h"

/* The file under test, parsed once for all machines, and how to check it. */
struct check_input {
    struct config *config;
    struct diags diags;      /* The parser's. */
    struct strings sysroots; /* Empty for this host. */
    enum naming naming;
    enum severity fail_on; /* A message of this severity, or a worse one, fails the check. */
    bool as_json;
};

extern const char *const check_severities[];

/* Both write the result, and return whether the file passed. The second takes several machines. */
bool check_one(const struct check_input *input);
bool check_fleet(const struct check_input *input);

/* The rest is shared by the files of this folder. */

/* An instance of perfevent.event.state, or a built-in derived event that has members. */
struct check_entry {
    const struct series *series;
    struct origin origin; /* Its line is 0 for a built-in derived event. */
    enum state state;
    json_t *json;
};

/* The result for one machine. */
struct check_report {
    const struct plan *plan;
    struct engine *engine;
    struct diags diags;
    struct claims claims; /* The plan's groups, and then the groups that a job adds without BPF. */
    struct check_entry *entries;
    size_t n_entries;
    json_t *json; /* What --json writes. */
};

/* check.c */

/* The report must be cleared before the next machine is checked. NULL stands for this host. */
struct check_report check_machine(const struct check_input *input, const char *sysroot);
void check_report_clear(struct check_report *report);
json_t *check_messages_json(const struct diags *diags);

/* entries.c */

/* Fills in the report's entries, and adds "events" and "groups" to its JSON. */
void check_add_entries(struct check_report *report);

/* text.c */

/* The messages go to standard error, as a compiler's do. */
void check_write_messages(const struct config_files *files, const struct diags *diags);
void check_write_text(const struct config_files *files, const struct check_report *report);
