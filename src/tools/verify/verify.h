// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests the running agent's counts on workloads of known size. An unknown number is NAN. */
#pragma once

#include <math.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/diag.h"
#include "client/breaks.h"
#include "host/host.h"
#include "render/json.h"
#include "render/message.h"
#include "tools/pmcd.h"

/* Runs the named checks, or all, and writes what they found. False if any failed. */
bool verify_agent(const struct strings *names, const char *config_path, bool as_json);
void verify_write_text(const json_t *report);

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
    json_t *found; /* What --json writes of the check, but for the reason. */
    char *reason;
};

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

/* Fails with the agent's own explanation of a missing value. */
int tap_explain_absence(const struct tap *tap, char **why);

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
    int (*step)(void *context); /* NULL on an architecture that it is not written for. */
    unsigned n_steps;           /* A signal ends the workload between two of them. */
    void *context;
    const char *cgroup; /* If set, the steps run in this scratch cgroup, and then outside it. */

    double expected;
    double below, above; /* The true count may differ from `expected` by these shares of it. */
    double tolerance;
    enum other_load other_load;
    double others_speed;  /* How many times faster than the workload other code can count. */
    int instance;         /* The metric's, unless that is the CPU. */
    bool outlasts_pauses; /* The metric may go on while perfalloc holds the counters. */

    /* In place of `expected`: a running total of the truth, or NAN. */
    double (*read_reference)(void *context);
};

int run_steps(const struct workload *workload, char **why);

/* Runs the workload on one of these CPUs, as often as it takes to be sure of the result. */
void run_trials(struct check *check, const struct workload *workload, const struct cpuset *cpus);

int affinity_pin(int cpu);

/* Watches the candidates for a moment. An isolated CPU is taken only if all of them are. */
int find_idlest_cpu(const struct host *host, const struct cpuset *candidates);

/* cpu.c, cgroup.c, memory.c and energy.c */

extern const struct workload instructions_workload, cycles_workload, page_faults_workload;

/* Opens the metric that one of those three has a known count of. `scope` is "cgroup." or "". */
int tap_open_workload(struct tap *tap, const char *scope, const struct workload *workload,
                      char **why);

/* Each leaves the check skipped, with a reason, unless it can tell. */
void check_cpu(struct check *check, const struct workload *workload);
void check_cgroup(struct check *check);
void check_memory(struct check *check);
void check_energy(struct check *check);

/* As run_steps(), for a workload that has a cgroup. */
int run_in_cgroup(const struct workload *workload, char **why);

/* judge.c */

/* A workload's run, between two idle spells that show the other load. */
struct observation {
    struct growth before, during, after;
    double seconds;
    double cpu_seconds;
    double min, max; /* The workload's own count is between these two. */
};

/* Leaves the check skipped, and without trials. */
void check_reset(struct check *check);

/* Adds a trial that is unclear, and has no figures. */
json_t *add_trial(struct check *check);

/* Sets the trial's figures and its outcome. If that stays unclear, it returns the reason. */
char *judge_trial(json_t *trial, const struct workload *workload, const struct observation *seen);

/* Whether more trials would be a waste of time. */
bool is_settled(const json_t *trials);

/* Sets the result, the reason and the figures. There must be a trial. */
void judge_check(struct check *check);

/* How many of the array's objects have that text at the key. */
size_t count_with(const json_t *array, const char *key, const char *text);
