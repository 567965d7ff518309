// SPDX-License-Identifier: GPL-2.0-or-later
/* perf takes the samples and finds their symbols. We choose the event, and keep the result. */
#pragma once

#include "base/child.h"
#include "plan/plan.h"
#include "tools/profile.h"

/* The command's name until its exec. Samples from before then are not the command's. */
#define WAITING_NAME "perfevent-wait"

#define ONE_EVENT "record samples one event; make a folder for each"

/* The event on one PMU. A hybrid CPU has one for each kind of core. */
struct sampler {
    const struct plan_event *event;
    const struct pmu *pmu; /* NULL if perf is to be given the type as a number. */
    union perf_attr attr;
    bool is_user_only; /* Kernel mode was not allowed. */
};

/* What to sample, and how often. The options fill in the first part. It lives to the end. */
struct sampling {
    const char *event; /* NULL for the default one. */
    bool is_system_wide;
    uint64_t frequency, period; /* One of them is 0. */
    const char *call_graph;     /* fp or dwarf */
    const char *folder;

    char *data, *log; /* The paths of perf's files in the folder. */
    const struct host *host;
    const char *name;
    const struct plan *plan;
    struct sampler *samplers;
    size_t n_samplers;
    struct cpuset placement;     /* Empty unless the event has one. */
    const struct cpuset *wanted; /* The placement, or else every CPU. */
    struct cpuset served;        /* The CPUs whose kind of core has the event. */
};

/* Samples the command into a new folder, and returns its status as from waitpid(). */
int record_command(struct sampling *sampling, char **argv, bool as_json);

/* Resolves the event, settles the rate, and exits unless the kernel agrees to sample it. */
void sampling_prepare(struct sampling *sampling);

/* The encoding, in words that every release of perf takes to mean the same. NULL if it has none. */
char *sampler_spell(const struct sampler *sampler);

/* These run perf, and exit if it fails. */
char *perf_version(void);

/* Returns once perf is sampling the process or, for -a, the system. */
struct child perf_record_start(const struct sampling *sampling, pid_t pid);
void perf_stop(const struct sampling *sampling, struct child *perf, const char *tool);

/* Fills in all of the profile but its record. */
void perf_collect(const struct sampling *sampling, struct profile *profile);

/* Adds the losses and the throttling to the profile. Returns the number of samples, or -EINVAL. */
int64_t perf_data_count(FILE *in, struct profile *profile);

/*
 * Adds what perf script prints to the profile. With a period of 0, each sample gives its own.
 * Returns how many samples there were, with those that the profile leaves out.
 */
uint64_t script_parse(FILE *in, uint64_t period, struct profile *profile);
