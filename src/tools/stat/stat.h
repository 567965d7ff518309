// SPDX-License-Identifier: GPL-2.0-or-later
/* Counts a command, a process or the system. */
#pragma once

#include "engine/engine.h"
#include "formula/figure.h"
#include "render/message.h"
#include "render/table.h"
#include "tools/target.h"

enum breakdown {
    BY_NOTHING,
    BY_CPU,
    BY_CORE,
    BY_DIE,
    BY_SOCKET,
    BY_NODE,
};

/* The option that asks for each. */
extern const char *const breakdown_options[];

/* Where the report goes. The options fill in the first part. */
struct output {
    const char *path;
    bool appends;
    int fd; /* Of --log-fd, or 0. */

    FILE *stream;
    bool is_held; /* The stream fills `text`, which is to replace the file. */
    char *text;
    size_t length;
};

/* A number is 0 if its option was not given. */
struct stat_options {
    struct strings events;   /* Each -e. */
    struct strings formulas; /* Each -M. */
    unsigned detail;         /* How often -d was given. */
    struct target target;
    enum breakdown breakdown;
    uint64_t n_runs, n_intervals;
    uint64_t interval, delay, timeout;
    const char *pre, *post;
    bool syncs;
    struct output output;
    const char *separator; /* For -x. */
    const char *against;
    bool as_json;
    bool shares_counters; /* --no-reserve */
};

/* The plan knows no scope between a CPU and a package, so what is not a package is like a CPU. */
static inline enum scope breakdown_scope(enum breakdown breakdown)
{
    if (breakdown == BY_NOTHING)
        return SCOPE_HOST;
    return breakdown == BY_SOCKET ? SCOPE_PACKAGE : SCOPE_CPU;
}

/* Counts, reports, and returns the command's status as from waitpid(). `argv` may have no words. */
int stat_command(struct stat_options *options, char **argv);

/* The files that the plan's lines say they are from. */
#define FROM_EVENTS "-e"
#define FROM_STANDARD_NAMES "-e NAME"
#define FROM_FORMULAS "-M"

/* In FROM_EVENTS, each item of -e has a line, from here on. A standard name's line is empty. */
enum {
    FIRST_ITEM_LINE = 2
};

/* The sum of events, each times its own scale. The sum's scale turns it into its unit. */
struct stat_sum {
    struct plan_member *members;
    size_t n_members;
    double scale; /* 0 for none. */
};

/* perf takes these as events, but no counter gives them. */
enum timer {
    TIMER_NONE,
    TIMER_ELAPSED,
    TIMER_USER,
    TIMER_SYSTEM,
};

/* What the report gives figures for: an event, which is one sum, or a formula over some sums. */
struct measure {
    const char *name;
    const char *unit; /* Or NULL. */
    struct stat_sum *sums;
    size_t n_sums;
    enum timer timer;
    struct formula formula;  /* Empty for an event. */
    const char *cache_level; /* NULL unless it uses the generic cache events. */
    bool is_standard;        /* -e asked for it by a standard name. */
    bool is_user_only;       /* Kernel mode was not allowed. */
    bool lacks_kernel;       /* It is user-only, and is no clock. */
    bool is_partial;         /* Only one kind of core counts the event, so it is not scaled. */
};

/* What a figure covers. The first place is always the whole. */
struct place {
    const char *name;  /* Such as cpu3 or package0. */
    const char *label; /* perf's name for it, such as CPU3 or S0. */
    struct cpuset cpus;
};

/* One measure, at one place, over one span of time. */
struct count {
    struct figure figure; /* Corrected for multiplexing. */
    struct perf_reading raw;
};

/* The counts of a run, or of one interval: for each place, those of each measure. */
struct sheet {
    uint64_t time; /* At its end, since the run began. */
    struct count *counts;
    struct command_run run; /* Unless it is an interval's. */
};

/* Where an interval or a run starts. */
struct mark {
    uint64_t time;       /* By the clock. 0 is the moment when the counters started. */
    struct map readings; /* By each event's name, one for each instance. */
};

/* Watches a command's descendants for an exec at which the kernel takes their counters away. */
struct exec_watch {
    struct exec_ring *rings;
    size_t n_rings;
    struct exec_history *processes;
    size_t n_processes;
    bool has_lost; /* Some of the kernel's records were dropped. */
};

/* It lives as long as the program, so its parts borrow freely from each other. */
struct experiment {
    const struct stat_options *options;
    const struct host *host;
    struct command command;
    FILE *out;
    json_t *record; /* What --json writes. The figures are added at the end. */
    struct threads threads;
    bool may_lack_threads; /* The process started them faster than we could attach. */
    char *lacks_program;   /* The name of a descendant that lost its counters, or NULL. */

    struct strings items; /* The events, groups and standard names that -e lists. */
    struct strings standard_names;
    struct config *config;
    const struct plan *plan;
    struct plan events_only; /* What the engine gets. */

    /* These are for the run in progress. */
    struct engine *engine;
    struct exec_watch watch;
    struct mark run_mark, interval_mark;
    bool ended_in_delay;

    struct measure *measures; /* The events, and then the formulas. */
    size_t n_measures;
    struct place *places;
    size_t n_places;
    struct strings reasons; /* The figures borrow these. */

    struct sheet *runs;
    size_t n_runs;
    size_t n_summarized; /* The first so many runs. One that was cut short is unlike the others. */
};

static inline struct count *count_at(const struct experiment *experiment, const struct sheet *sheet,
                                     const struct place *place, const struct measure *measure)
{
    return &sheet->counts[(size_t) (place - experiment->places) * experiment->n_measures +
                          (size_t) (measure - experiment->measures)];
}

/* Whether a measure does not apply at a place, as an uncore event does not to most CPUs. */
static inline bool is_absent(struct figure figure)
{
    return isnan(figure.value) && !figure.reason;
}

static inline bool is_event(const struct measure *measure)
{
    return measure->formula.n_nodes == 0;
}

/* An event's first member, or its only one. */
static inline const struct plan_event *event_of(const struct measure *measure)
{
    return measure->sums->members->event;
}

/* plan.c and measures.c. These exit if the user has asked for something wrong. */

void experiment_plan(struct experiment *experiment);

/* A bit for the pool of each event that this user can open, and whether that is all of them. */
uint64_t probe_plan(const struct plan *plan, bool *ret_all);

/* The first alternative of a derived event that can be used, or NULL. */
const struct plan_alternative *find_alternative(const struct plan *plan, const char *name);

void experiment_add_measures(struct experiment *experiment);
bool is_clock(const struct plan_event *event);
enum timer timer_named(const char *name);

/* execs.c */

/* Call it before the command's own exec. */
void watch_open(struct exec_watch *watch, pid_t pid);

/* Returns the time at which to call it again. */
uint64_t watch_drain(struct exec_watch *watch);

/* Gives the name of a program that lost its counters, or NULL. */
char *watch_close(struct exec_watch *watch);

/* output.c. Both exit if they fail. */

FILE *output_open(struct stat_options *options);
void output_close(struct output *output);

/* counts.c */

struct series *series_of(const struct experiment *experiment, const struct plan_event *event);

/* From a mark to the engine's latest read, which was at the time `ended`. */
struct sheet take_sheet(struct experiment *experiment, const struct mark *since, uint64_t ended);

/* Moves the mark to the engine's latest read. */
void mark_set(struct mark *mark, const struct experiment *experiment, uint64_t time);

/* run.c */

/* Adds one run. The first warns of what cannot be counted. */
void experiment_run(struct experiment *experiment);

/* summary.c */

/* Over the runs. If one of them has no value, these have none: the other runs may be biased. */
struct summary {
    struct figure median; /* With the lowest duty of any run. */
    long double min, max;
    double spread; /* The range over the median, which may be infinite. */
    double error;  /* The standard error of the mean, over the mean. */
    uint64_t running;
};

/* It sorts the values. */
struct summary summarize(long double *values, size_t count);
struct summary summarize_elapsed(const struct experiment *experiment);

/* Of one interval or, for NULL, of the runs. */
struct summary summarize_measure(const struct experiment *experiment, const struct sheet *interval,
                                 const struct place *place, const struct measure *measure);

/* The chance that two samples differ as much by luck, by the Mann-Whitney test. Both are sorted. */
double chance_of_difference(const long double *a, size_t n_a, const long double *b, size_t n_b);

/* text.c, csv.c and json.c */

/* Both write one interval or, for NULL, the summary. */
void text_write(const struct experiment *experiment, const struct sheet *interval);
void csv_write(const struct experiment *experiment, const struct sheet *interval);

/* The number at the key, as the row's "kind" (time, event or formula) and "scale" have it shown. */
struct cell value_cell(const json_t *row, const char *key);

/* Adds the median, the range and the spread, which are null if there is no value. */
json_t *with_range(json_t *object, struct summary summary, bool is_count);

json_t *interval_json(const struct experiment *experiment, const struct sheet *sheet);
void complete_record(const struct experiment *experiment);

/* against.c */

/* It exits if the file is no record of stat's. */
json_t *baseline_read(const char *path);

/* Fills in the events, the formulas and the number of runs, where the user gave none. */
void baseline_complete_options(const json_t *baseline, struct stat_options *options);

/* Takes two records. */
json_t *comparison_json(const char *path, const json_t *before, const json_t *after);
void comparison_write_text(const json_t *comparison, FILE *out);
