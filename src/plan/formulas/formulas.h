// SPDX-License-Identifier: GPL-2.0-or-later
/* The steps of planning a formula: link it, find its events, and put those in groups. */
#pragma once

#include "plan/planner.h"

/* One event on one PMU that a formula needs. */
struct part {
    int operand; /* -1 for the leader that its neighbours need. */
    struct encoding encoding;
    char *name;
    const struct plan_event *event; /* The event that counts it, once that is decided. */
    const struct part *same_as;     /* Or else another part, whose event it shares. */
    bool is_placed;
    bool names_guests; /* A modifier says whether to count them. */
};

struct parts {
    struct part *items;
    size_t count;
};

/* A formula while it is being planned. */
struct draft {
    struct plan_formula *formula;
    struct parts parts;
    bool forbids_groups; /* The vendor says that its events cannot be one group. */
};

/* Where a formula's text comes from: a line of the file, or else an entry. */
struct definition {
    const struct config_line *line;
    const struct table_entry *entry;
    bool is_builtin;
    int index; /* For POWER's ?, which stands for a chip's or a core's number. */
};

/* formulas.c */

/* Names to suggest: those that a formula can use or, with groups, that a line can ask for. */
struct strings planner_formula_names(struct planner *planner, bool with_groups);

/* link.c */

/*
 * Fills in the draft from the definition, and from all that this uses. `own` has the file's
 * definitions by name. -EINVAL means that the file is wrong, and -ENOENT that the host lacks
 * something.
 */
int formula_link(struct planner *planner, const struct map *own, struct definition definition,
                 struct draft *draft, char **why);

/* The vendor's metrics that a name stands for: NAME, or PMU.NAME for one kind of core. */
struct vendor_table metrics_named(struct planner *planner, const char *name);

/* operands.c */

/* Appends what a word of the definition stands for. On failure it appends nothing. */
int parts_find(struct planner *planner, const struct definition *definition, const char *word,
               struct parts *parts, char **why);
void parts_clear(struct parts *parts);

/* literals.c */

/* NaN, with a cause, if the host does not tell. It narrows *scopes to where the value holds. */
double literal_value(const struct planner *planner, const struct node *literal, unsigned *scopes,
                     char **why);

/* How many chips or cores a POWER metric with a ? has a value for. */
unsigned count_indexes(const struct host *host, const char *expression);

/* grouping.c */

/* Whether the file's events and these drafts' leave the core's counters that users need. */
bool drafts_spare_counters(const struct plan *plan, const struct draft *drafts, size_t n_drafts);

/* Gives each part an event: one of the file's, or one in a new group. */
void drafts_group(struct planner *planner, struct draft *drafts, size_t n_drafts);

/* builtin.c */

/* The one of builtin_formulas() that has that name, or NULL. */
const struct table_entry *builtin_entry(const char *name);

/* The text for this host, or NULL. It also has the formulas that only other built-in ones use. */
const char *builtin_definition(const struct host *host, const char *name, enum topdown_kind kind);

#define TOPDOWN_ADVICE                                                                             \
    "topdown needs an Intel CPU from Ice Lake, Zen 4 or 5, or a Neoverse whose kernel names "      \
    "stall_slot; elsewhere, see 'pcp perfevent list topdown' for the vendor's own"
