// SPDX-License-Identifier: GPL-2.0-or-later
/* What the engine's files share with each other, and with follow/, which adds two methods. */
#pragma once

#include "base/keyed.h"
#include "bpf/loader.h"
#include "engine/engine.h"
#include "host/drivers.h"

/* What counts a group's members for one instance. */
struct counter {
    int instance;
    int error; /* From the latest open or read; -ESTALE if the kernel has stopped it. */
    bool is_open;
    bool is_on;
    bool needs_reopen;
    int leader_fd;             /* For a CPU's, a copy that saves each fetch a look at the handle. */
    uint64_t open_serial;      /* engine->n_changes when it last opened. */
    uint64_t on_since;         /* When it was last opened or switched on. */
    uint64_t compared_at;      /* When its time enabled was last compared with the clock. */
    uint64_t compared_enabled; /* Its time enabled at compared_at. */
    void *handle;              /* The method's own. */
};

/* A planned group, with its counters. */
struct group {
    const struct driver *driver; /* NULL if nothing is known of it. */
    size_t failed_member;        /* The member at which opening last failed. */
    uint64_t change_serial;      /* engine->n_changes when a counter last opened or closed. */
    int mirror_error;            /* Why BPF would not take the source's counters. */
    uint64_t max_gap;            /* The longest that it may go unread. */

    /* What a fetch needs comes last, to share cache lines with the members. */
    struct engine *engine;
    const struct method *method;
    const struct plan_group *plan; /* NULL once a plan has dropped or changed it. */
    enum scope scope;
    bool is_core; /* It takes some of the core's counters. */
    bool is_uncore;
    bool is_wanted;
    uint64_t gauges;          /* A bit for each member that is one. */
    struct counter *counters; /* In the order of their instances. */
    size_t n_counters;
    size_t n_members;
    struct series *members[];
};

/* One way of counting. Only `open` and `read` must be set. */
struct method {
    /* Opens the counter, switched off. A cgroup's is opened again when its CPUs change. */
    int (*open)(struct group *group, struct counter *counter);

    /* Gives each member's growth since the counter was opened. */
    int (*read)(struct group *group, struct counter *counter, struct perf_reading *ret);
    void (*close)(struct group *group, struct counter *counter);

    /* Without this, the counter is always on. */
    int (*enable)(struct counter *counter, bool on);

    /* Comes before the reads of a fetch, to gather them into the batch. */
    void (*queue)(struct group *group, struct counter *counter);

    /* Whether a plan that keeps the group must reopen this counter. */
    bool (*is_outdated)(const struct group *group, const struct counter *counter);

    /* For cgroups: it reads the source's own counters, so each event is a group of one. */
    bool reads_source;

    /* For cgroups: each has counters of its own, for which there may be no room. */
    bool makes_copies;
};

extern const struct method cpu_method, meter_method, task_method, threads_method, dry_run_method;

/* One instance of the series at SCOPE_CGROUP: a cgroup's share of what the CPUs count. */
struct share {
    int instance;          /* -1 until it has been added. */
    uint64_t id;           /* Tells it from the others that have had its instance. */
    uint64_t n_breaks;     /* It grows whenever the totals miss a part. */
    uint64_t first_ran_at; /* 0 if it has not run. */
    uint64_t gone_by;      /* When it was known to have been removed, or 0. */
    bool has_gap;          /* The engine has found one in a total. */
};

/* The engine's calls to the follower, which owns the shares and opens their counters. */
struct follower;
struct follower_calls {
    void (*before_reading_shares)(struct follower *follower);
    void (*before_closing)(struct follower *follower, struct group *group, int instance);
    void (*after_opening_cpus)(struct follower *follower, struct diags *diags);
};

/* The groups and series of one scope. */
struct scope_state {
    struct group **groups; /* The groups that wait to be closed, and then the plan's. */
    size_t n_groups;
    struct series **series;
    size_t n_series;
    struct map by_name[N_SERIES_KINDS];
    struct group **wanted;
    size_t n_wanted;
};

/* The steps of applying a plan. Closing is first, to free descriptors and count nothing twice. */
enum phase {
    PHASE_SETTLED,
    PHASE_CLOSING,
    PHASE_OPENING,
    PHASE_BINDING, /* The sums choose their members. */
};

struct engine {
    struct engine_options options;
    const struct plan *plan;
    uint64_t n_plans;
    uint64_t n_changes; /* Opens and closes of counters, which puts them in order. */
    struct scope_state scopes[N_SCOPES];
    struct cpuset packages; /* The number of each that has ever been online. */
    int offline_package;    /* The lowest of those that has no CPU online now, or -1. */

    enum phase phase;
    enum scope scope; /* The one that the phase has reached. */
    size_t n_done;    /* Its groups or series that the phase has dealt with. */

    struct cpuset paused;
    bool is_switching;
    bool has_stopped;
    uint64_t next_poll; /* When the groups with a max_gap are to be read. */
    uint64_t last_gap;
    struct strings gap_reports;
    struct batch *batch; /* NULL without BPF. */
    size_t batch_size;
    char *batch_refusal; /* Why its latest load failed, or NULL. */
    uint64_t n_reads;
    uint64_t read_at;

    struct series **formulas; /* Those that have an evaluation. */
    size_t n_formulas;

    struct follower *follower; /* NULL if no cgroup is counted. */
    const struct follower_calls *follower_calls;
    const struct method *share_method;
    struct share **shares; /* By instance; NULL where one is free. */
    size_t n_shares;
};

/* series.c */

/* Inline, since each value of a fetch comes through it. */
static inline struct total *series_total(const struct series *series, int instance)
{
    return keyed_find(series->totals, series->n_totals, sizeof(struct total), instance);
}

static inline struct result *series_result(const struct series *series, int instance)
{
    return keyed_find(series->results, series->n_results, sizeof(struct result), instance);
}

struct total *series_add_total(struct series *series, int instance);
struct result *series_add_result(struct series *series, int instance);
struct series *series_named(struct engine *engine, enum scope scope, enum series_kind kind,
                            const char *name);
void series_forget(struct series *series, int instance);
void series_free(struct series *series);

/* Frees the oldest of the series that no plan has now, if there are too many. */
void series_prune(struct scope_state *state, uint64_t plan_number, size_t max);

/* Gives the share an instance, or frees that and its totals. */
void engine_add_share(struct engine *engine, struct share *share);
void engine_remove_share(struct engine *engine, const struct share *share);

/* Adds an ended share's totals to those of a share that has no counters. */
void engine_merge_share(struct engine *engine, struct share *sum, const struct share *ended);

/* group.c */

struct group *group_new(struct engine *engine, const struct plan_group *plan);

/* Whether the group's counters count what the new plan's group asks for. */
bool group_suits(const struct group *group, const struct plan_group *plan);
void group_free(struct group *group);

/* Closes the counters that are unplanned or no longer work. False if the deadline came first. */
bool group_trim(struct group *group, uint64_t deadline);

/* Opens a group of CPUs or of a task, wherever it is not open yet. */
void group_open(struct group *group);

/* Reopens the counters that would soon saturate. */
void group_renew(struct group *group);

/* Switches each counter to suit the pause. False if the deadline came first. */
bool group_switch(struct group *group, uint64_t deadline);
void group_want(struct group *group);
void group_read(struct group *group);

/* The CPUs' group whose counts are split among the cgroups, or NULL. */
struct group *group_source(const struct group *group);

/* For cgroups, whether the source counts on every CPU that it should. Any other group is whole. */
bool group_is_whole(const struct group *group);

/* Whether a job inside so many other followed cgroups can have no counters for the group. */
bool group_lacks_room(const struct group *group, unsigned n_outer);

struct counter *group_counter(const struct group *group, int instance);
int counter_open(struct group *group, int instance);

/* Reads one counter by itself. */
void counter_update(struct group *group, struct counter *counter);

/* Takes a last reading, and scales the interval that is still open. */
void counter_finish(struct group *group, struct counter *counter);

/* Closes the counter, and leaves its totals' values as they are. */
void counter_release(struct group *group, struct counter *counter);

/* sum.c */

/* One event's total, as a part of a sum. */
struct addend {
    const struct series *event;
    int instance;
    double scale;
    uint64_t seen; /* The part of its count that is in the sum already. */
};

/* The series that counts a planned event for the CPUs or, at that scope, for cgroups; or NULL. */
struct series *series_of_event(const struct engine *engine, enum scope scope,
                               const struct plan_event *event);

/* Chooses the members and the addends anew, or sets why_unusable. */
void sum_bind(struct engine *engine, struct series *sum);

/* Adds what the addends have gained, as of their latest reads. False unless every one is known. */
bool sum_update(const struct series *sum, struct result *result);

/* Gives each of the CPUs' series in the plan one for the packages and one for the host. */
void aggregates_adopt(struct engine *engine);

/* formulas.c */

/* Comes after the sums are bound. Formulas have no values while a plan is being applied. */
void formulas_bind(struct engine *engine);

/* Starts the first interval of the new formulas, at each scope whose bit is set. */
void formulas_start(struct engine *engine, unsigned scopes);
void evaluation_free(struct evaluation *evaluation);

/* gaps.c */

/* Does nothing for GAP_NONE. */
void series_add_gap(struct engine *engine, struct series *series, struct gap gap);

/* How long a CPU's counter has stood still since the last call, given its time enabled. */
uint64_t counter_time_stopped(struct counter *counter, uint64_t enabled);

/* Once a plan's counters are open, gives a gap to each event that counts in full again. */
void gaps_note_outages(struct engine *engine);

/* Prepares a tally for a reading from a driver that may have got it wrong. */
struct gap repair_reading(const struct driver *driver, uint64_t time_stopped, struct tally *tally,
                          const struct perf_reading *reading);

/* perf.c */

/* A leader and its members, open for one target. */
struct perf_group {
    size_t count;
    bool is_read_at_once;
    int read_on; /* The CPU that must do the reading, or -1 for any. */
    int fds[];
};

/* Opens the group switched off. On failure, *ret_failed is the member that would not open. */
int perf_group_open(const union perf_attr *attrs, size_t count, struct perf_target target,
                    struct perf_group **ret, size_t *ret_failed);
int perf_group_read(const struct perf_group *perf, struct perf_reading *ret);
void perf_group_close(struct perf_group *perf);

/* Makes the batch large enough for the plan's counters, if BPF may be used. */
void engine_reserve_batch(struct engine *engine);

/* Copies the members' attributes into an array of PERF_MAX_GROUP. */
void group_attrs(const struct group *group, union perf_attr *ret);

/* engine.c */

/* Reads the groups of one scope that have been wanted. */
void engine_read_scope(struct engine *engine, enum scope scope);

/* The method may change only while no share has a counter. */
void engine_set_share_method(struct engine *engine, const struct method *method);

/* status.c */

/* *ret_one is set if the count is not 0. */
size_t group_count_failures(const struct group *group, const struct counter **ret_one);

/* Why the event's group failed with -errno, and the remedy. */
char *series_explain(const struct series *event, int trouble);
char *explain_fd_limit(const struct plan *plan, bool jobs_have_counters);

/* Reports what has gone wrong in opening the series. */
void series_report(const struct series *series, struct diags *diags);

/* no_bpf.c */

/* Why the latest load failed with -errno, and the remedy. */
char *engine_explain_no_bpf(const struct sysroot *root, int error);

/* Why counters are not read with BPF. NULL if they are, or if there has been none to read. */
const char *engine_why_no_bpf(const struct engine *engine);
