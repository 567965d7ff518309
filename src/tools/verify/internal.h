// SPDX-License-Identifier: GPL-2.0-or-later
/* The parts of verify. A number that is not known is NAN, and a text NULL. */
#pragma once

#include <math.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/diag.h"
#include "client/breaks.h"
#include "host/host.h"
#include "render/json.h"
#include "render/message.h"

enum outcome {
    OUTCOME_UNCLEAR,
    OUTCOME_RIGHT,
    OUTCOME_LOW,
    OUTCOME_HIGH,
};

/* One run of a workload. */
struct trial {
    enum outcome outcome;
    char *reason; /* Why it is unclear. */
    int cpu;
    double seconds;
    double expected;
    double got; /* As the agent counted it, with nothing taken off. */
    double min; /* What would pass, with every allowance. */
    double max;
    double tolerance;
    double background; /* The part of `max` that allows for other load. */
    double duty;
};

#define TRIAL_WITHOUT_FIGURES                                                                      \
    ((struct trial){OUTCOME_UNCLEAR, NULL, -1, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN})

enum result {
    RESULT_SKIPPED,
    RESULT_PASSED,
    RESULT_FAILED,
};

/* Reads one count from the running agent, and whatever could make it misleading. */
struct tap {
    struct reader reader;
    char *name;            /* As in perfevent.NAME.value. */
    struct strings events; /* What it is counted from. */
    const struct pcp_metric *value;
    struct breaks breaks;
    struct event_times *times; /* One for each event. */
};

struct check {
    const struct host *host;
    const char *config_path;
    struct tap tap;

    enum result result;
    char *reason;
    char *workload; /* In words. It stays NULL if the check is skipped before it has a tap. */
    const char *unit;
    struct trial *trials;
    size_t n_trials;
    const struct trial *shown; /* The trial whose figures stand for the check, or NULL. */
};

/* Each leaves the check skipped, with a reason, unless it can tell. */
void check_instructions(struct check *check);
void check_cycles(struct check *check);
void check_page_faults(struct check *check);
void check_cgroup(struct check *check);
void check_memory(struct check *check);
void check_energy(struct check *check);

/* Forgets the trials and the result. */
void check_reset(struct check *check);

/* tap.c. These exit if pmcd cannot be reached. */

/* What happened between two fetches. */
struct growth {
    double count; /* NAN if either fetch had no value, or if the count fell. */
    double seconds;
    double enabled; /* The seconds for which every event was switched on. NAN for a cgroup. */
    double duty;    /* The lowest of any event. */
    bool was_paused;
};

/* The value of the string metric perfevent.NAME, or NULL. A lone value has the instance NULL. */
char *agent_text(const char *name, const char *instance);

/* Fails if the metric has no values. A cgroup's need have none yet. The tap may be open already. */
int tap_open(struct tap *tap, const char *name, char **why);
void tap_close(struct tap *tap);

/* Opens any event that counts a program's page faults. `scope` is "cgroup." or "". */
int tap_open_page_faults(struct tap *tap, const char *scope, char **why);

/* Opens host.derived.NAME, and fails if that leaves out any of the host's packages. */
int tap_open_host_total(struct tap *tap, const struct host *host, const char *name, char **why);

struct growth tap_fetch(struct tap *tap, int instance);

/* The CPUs that had a value at the last fetch. */
struct cpuset tap_cpus(const struct tap *tap);

/* The agent's own explanation of a missing value. */
char *tap_explain_absence(const struct tap *tap);

/* trial.c */

/* What else the metric counts, beside the workload. */
enum other_load {
    LOAD_OF_CPU,  /* Whatever runs on the same CPU. The instance is that CPU. */
    LOAD_OF_HOST, /* Whatever runs anywhere. */
    LOAD_NONE,    /* Nothing, or nothing that the reference does not count too. */
};

struct workload {
    const char *description;
    const char *unit;
    int (*run)(void *context, char **why);
    void *context;

    double expected;
    double min_ratio; /* The true count is between these two multiples of `expected`. */
    double max_ratio;
    double tolerance;
    enum other_load other_load;
    double others_speed;  /* How many times faster than the workload other code can count. */
    int instance;         /* The metric's, unless that is the CPU. */
    bool outlasts_pauses; /* The metric may go on while perfalloc holds the counters. */

    /* In place of `expected`: a running total of the truth, or NAN. */
    double (*read_reference)(void *context);
};

/* Each runs on one CPU. The loop is NULL on an architecture that it is not written for. */
extern const struct workload *const instructions_workload, *const cycles_workload;
extern const struct workload page_faults_workload;

/* Runs the workload on one of these CPUs, as often as it takes to be sure of the result. */
void run_trials(struct check *check, const struct workload *workload, const struct cpuset *cpus);

/* affinity.c */

int affinity_pin(int cpu);

/* Watches the candidates for a moment. An isolated CPU is taken only if all of them are. */
int find_idlest_cpu(const struct host *host, const struct cpuset *candidates);

/* scratch.c */

/* Makes a cgroup that the agent will follow, and gives its path. There is one at a time. */
int scratch_make(const struct check *check, char **ret_path, char **why);

/* Moves the calling process in. */
int scratch_enter(void);

/* This also happens at quit(). */
void scratch_remove(void);

/* judge.c, which is pure arithmetic. */

/* What is known of a trial's true count, and of the load beside it. */
struct truth {
    double min, max;    /* The workload's own count is between these two. */
    double lost_share;  /* Of the time, in which the workload did not have its CPU. */
    double likely_load; /* Two estimates of how much other load has added to the count. */
    double worst_load;
};

/* Takes a trial with its count, its seconds and its duty. Sets its outcome, and the figures behind
 * that. */
void judge_trial(struct trial *trial, const struct truth *truth, double tolerance);

/* Whether more trials would be a waste of time. */
bool is_settled(const struct check *check);

/* Sets the result, the reason and the trial to show. There must be a trial. */
void judge_check(struct check *check);

/* output.c */

json_t *verify_check_json(const char *name, const struct check *check);
void verify_write_text(const json_t *report);
