// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The engine keeps the counters in step with a plan, and keeps their totals.
 *
 * Opening or switching a counter takes up to a millisecond, and there may be many thousands. So
 * the calls that do that take a deadline, and are repeated until the work is done.
 */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "engine/tally.h"
#include "plan/plan.h"

enum series_kind {
    SERIES_EVENT,
    SERIES_DERIVED,
    SERIES_FORMULA,
    N_SERIES_KINDS,
};

/* An event's running total for one instance: the number of a CPU or cgroup, or else 0. */
struct total {
    int instance;
    bool is_live; /* The last read succeeded and, for a cgroup, covered every CPU. */
    struct tally tally;
};

/* What a sum or a formula comes to for one instance, which may be a package too. */
struct result {
    int instance;
    bool is_defined;     /* For a formula, which has only this and its latest value. */
    bool had_addends;    /* New addends then start from their present counts. */
    bool is_interrupted; /* It has lost its addends, and has a gap when they return. */
    double value;
    uint64_t count; /* The sum without the scales, which is exact. */
    struct addend *addends;
    size_t n_addends;
};

struct series_member {
    struct series *event;
    double scale;
};

/*
 * An event, a derived event or a formula, at one scope. It outlives its plans, so that its totals
 * go on. A derived event is a sum of other series, and so is an event of a package or the host.
 */
struct series {
    /* A fetch of an event needs only these, which share a cache line. */
    struct total *totals; /* In the order of their instances. */
    size_t n_totals;
    struct group *group; /* NULL unless it is an event that the plan in force counts. */
    enum scope scope;
    enum series_kind kind;
    bool is_gauge;

    struct result *results; /* A sum or a formula has these, and no totals. */
    size_t n_results;
    uint64_t last_planned; /* The number of the last plan that had it. */
    struct {
        enum gap_cause cause; /* Of the latest gap. */
        uint64_t found_at;    /* When the latest gap was found, or 0. */
        uint64_t broken_at;   /* When the latest gap other than starvation was found, or 0. */
        uint64_t logged_at;
        uint64_t stopped_at; /* Since when it has lacked a counter, or 0. */
        uint64_t length;     /* Of all gaps, over all instances. */
    } gaps;

    /* For an event that has counters. */
    const struct plan_event *event; /* NULL if the plan in force lacks it. */
    struct series *source;          /* The CPUs' event whose counts are split among the cgroups. */
    int slot;                       /* For cgroups, its place in the follower's slots, or -1. */
    bool is_user_only;              /* For a task, kernel mode was not allowed. */
    bool is_partial;                /* For a task, only one kind of core counts it. */

    /* For a sum. */
    const struct plan_derived *derived; /* NULL if the plan in force lacks it. */
    struct series *per_cpu; /* What a package's or the host's adds up, if the plan has that. */
    struct series_member *members;
    size_t n_members;
    char *why_unusable;   /* Why some or all of its totals have no addends. */
    struct cpuset usable; /* The plan's CPUs when the addends were chosen. */
    bool lacks_cpus;      /* More are usable now. */
    bool is_on_some_cpus; /* The alternative in use fills a built-in name on only some CPUs. */

    /* For a formula. It has members and why_unusable too: the events behind its operands. */
    const struct plan_formula *formula; /* NULL if the plan in force lacks it. */
    struct evaluation *evaluation;

    char name[];
};

struct engine_options {
    bool may_use_bpf;
    bool starts_paused;
    bool is_probe;   /* Open the counters, and switch none on. */
    bool is_dry_run; /* Open nothing, and assume that every event with a PMU would open. */
    pid_t task;      /* For a plan of SCOPE_TASK. Its counters start at its next exec. */

    /* Or the task runs already, and has these threads. Their counters start when unpaused. */
    const pid_t *threads;
    size_t n_threads;
};

struct engine *engine_new(struct engine_options options);
void engine_free(struct engine *engine);

/*
 * Starts to keep the counters that are unchanged, close those that the plan lacks, and open the
 * rest. The plan must live until the next call has returned.
 */
void engine_apply(struct engine *engine, const struct plan *plan);

/* When engine_work() next has something to do. */
uint64_t engine_deadline(const struct engine *engine);

/* Works until the deadline, and reports what cannot be counted. True if it finished a plan. */
bool engine_work(struct engine *engine, uint64_t deadline, struct diags *diags);

/* Whether the latest plan has been applied in full. */
bool engine_is_settled(const struct engine *engine);

/*
 * Stops the counters of these CPUs, or of whole_machine, and starts the rest. Energy never stops.
 * False if the deadline came first; then call it again.
 */
bool engine_pause(struct engine *engine, const struct cpuset *cpus, uint64_t deadline);

/* These CPUs have been offline, so the next plan reopens whatever that may have harmed. */
void engine_cpus_changed(struct engine *engine, const struct cpuset *cpus);

/* Whether a read has found a counter that the kernel stopped. Applying a plan reopens it. */
bool engine_has_stopped(const struct engine *engine);

/* The usable CPUs, the packages that have a CPU online, or for any other scope just 0. */
struct cpuset engine_instances(const struct engine *engine, enum scope scope);

/* NULL for a name that no plan has had. */
struct series *engine_find(const struct engine *engine, enum scope scope, enum series_kind kind,
                           const char *name);

/* Starts to bring what a read of the series will need into the CPU's cache. */
void series_prefetch(const struct series *series);

/* Queue what is needed, in any order and as often as is handy; then read each counter once. */
void series_want(const struct series *series);
void engine_want_all(struct engine *engine, enum scope scope);
void engine_read(struct engine *engine);

/*
 * After a read that wanted the formula, works out its values since the client's last time, or else
 * over the latest second or more. Clients are numbered from 0.
 */
void engine_evaluate(struct engine *engine, struct series *series, int client);

/* The length of the client's latest interval of the formula, at any scope, or of its first. */
bool engine_interval(const struct engine *engine, const struct series *formula, int client,
                     double *ret_seconds);

/* The bytes that are kept for the client's intervals. Forgetting the client frees them. */
size_t engine_client_memory(const struct engine *engine, int client);
void engine_forget_client(struct engine *engine, int client);

/* Sets every total to 0, at the start of a measurement. */
void engine_reset(struct engine *engine);

/* Takes the last readings of a measurement. */
void engine_finish(struct engine *engine);

/* The rest is as of the latest read. */

/* NULL unless that instance of an event is live. Its times are then right. */
const struct tally *series_tally(const struct series *event, int instance);

static inline bool series_is_sum(const struct series *series)
{
    return series->kind == SERIES_DERIVED ||
           (series->kind == SERIES_EVENT && series->scope >= SCOPE_PACKAGE);
}

/* These are false when the value is unknown or a part, and still give what has been counted. */
bool series_times(const struct series *event, int instance, struct perf_reading *ret);
bool series_count(const struct series *event, int instance, uint64_t *ret);
bool series_sum(const struct series *derived, int instance, double *ret);

/* As of engine_evaluate(). False if the result is undefined. */
bool series_value(const struct series *formula, int instance, double *ret);

/* The series whose state stands for a formula's: the CPUs' if it has that, or else the host's. */
struct series *engine_find_formula(const struct engine *engine, const struct plan_formula *formula);

/* An event's unscaled count and times, over all its instances. A closed counter keeps its part. */
struct perf_reading series_raw(const struct series *event);

/* When a gap was last found in the series or in one of its members; 0 if never. */
uint64_t series_last_gap(const struct series *series);

/* When a gap was last found in any series; 0 if never. */
uint64_t engine_last_gap(const struct engine *engine);

/* The cause of the series' own latest gap, and the remedy; NULL if it has had none for a day. */
char *series_describe_gap(const struct series *series);

/* The CPUs that the series, or any of its members, is open on. */
struct cpuset series_cpus(const struct series *series);

enum state {
    STATE_COUNTING,
    STATE_STARVED,
    STATE_PAUSED,
    STATE_UNAVAILABLE,
    STATE_INVALID,
};

const char *state_name(enum state state);
enum state series_state(const struct series *series);

/* What is wrong with the series, and the remedy; or NULL. */
char *series_fault(const struct series *series);

/* For EACCES or EPERM. `is_hardware` is false for a software event or a tracepoint. */
char *engine_explain_denial(const struct host *host, enum scope scope, bool is_hardware);

/* The line that asks for it. */
struct origin series_origin(const struct series *series);

/* The fault, and passing causes such as a pause. Empty if all is well. */
char *series_reason(const struct series *series);

/* Whether the kernel refused an event for want of a privilege. */
bool series_is_denied(const struct series *event);

struct engine_summary {
    unsigned n_counters; /* Perf counters that are counting on a CPU. */
    unsigned n_derived;  /* The file's own derived events that have an alternative in use. */
    uint64_t pool_mask;  /* The encoding_pool_bit() of each event that is open. */
};

struct engine_summary engine_summarize(const struct engine *engine);

bool engine_reads_with_bpf(const struct engine *engine);

/* For the log; or NULL. */
char *engine_describe_reading(const struct engine *engine);

/* What the log should say of the gaps found since the last call. The caller clears it. */
struct strings engine_take_gap_reports(struct engine *engine);

/* Opens the events as one group that is switched off, and closes it again. */
int engine_probe(const union perf_attr *attrs, size_t count, int cpu);

/* Why an event failed with -errno, and the remedy. */
char *engine_explain(const struct plan *plan, const struct plan_event *event, int error);

/* Limits an event to user mode. False if it would then count nothing. */
bool attr_leave_out_kernel(union perf_attr *attr);
