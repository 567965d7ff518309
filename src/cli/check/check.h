// SPDX-License-Identifier: GPL-2.0-or-later
/* What the agent would make of a file. */
#pragma once

#include "engine/engine.h"
#include "render/json.h"

/* An instance of perfevent.event.state, or a built-in derived event that has members. */
struct check_row {
    const struct series *series;
    char *name;
    char *metric;
    struct origin origin; /* Its line is 0 for a built-in one. */
    enum state state;
    char *reason;
    struct cpuset cpus;
};

/* From best to worst. */
enum multiplexing {
    MULTIPLEXED_NO,
    MULTIPLEXED_MAYBE,
    MULTIPLEXED_YES,
};

/* Whether the events of one pool of hardware counters fit it. */
struct check_pool {
    uint32_t id;
    const char *pmu;
    size_t n_events; /* The most on any CPU. */
    bool has_watchdog;
    enum multiplexing multiplexing;
    enum multiplexing without_bpf; /* While a job runs, whose events then take counters too. */
};

struct check_options {
    struct config_files files;
    enum naming naming;
    enum severity fail_on; /* A message of this severity, or a worse one, fails the check. */
    bool as_json;
};

struct check_report {
    const char *sysroot; /* NULL for this host. */
    struct config *config;
    struct engine *engine;
    const struct plan *plan;
    struct diags diags;
    bool was_opened; /* The kernel was asked. If not, the verdicts are estimates. */
    struct check_row *rows;
    size_t n_rows;
    struct check_pool *pools;
    size_t n_pools;
    size_t n_descriptors;
    unsigned n_errors;
    unsigned n_unavailable;
    unsigned n_warnings;
    bool has_passed;
};

/* It must be cleared before the next machine is checked. */
struct check_report check_machine(const struct check_options *options, const char *sysroot);
void check_report_clear(struct check_report *report);

/* Checks several machines, writes the result, and returns whether it passed. */
bool check_fleet(const struct check_options *options, const struct strings *sysroots);

/* Fills in the pools, from the rows. */
void check_fit(struct check_report *report);

/* formulas.c */

/* Each group that a formula uses, and the share of the time that it will have its counters. */
void check_show_groups(struct printer *printer, const struct check_report *report, int column);
json_t *check_groups_json(const struct check_report *report);

/* For a row that is a formula's. */
char *check_describe_formula(const struct plan *plan, const struct series *formula);
json_t *check_formula_json(const struct plan *plan, const struct series *formula);

/* output.c */

extern const char *const check_severities[];
extern const char *const check_multiplexing_words[];

/* The messages go to standard error, as a compiler's do. */
void check_show_messages(const struct config_files *files, const struct diags *diags);
json_t *check_messages_json(const struct diags *diags);

void check_write_text(const struct check_report *report);
json_t *check_json(const struct check_report *report);
