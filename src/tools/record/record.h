// SPDX-License-Identifier: GPL-2.0-or-later
/* perf takes the samples and finds their symbols. We choose the event, and keep the result. */
#pragma once

#include "plan/plan.h"
#include "tools/profile.h"
#include "tools/target.h"

/* The command's name until its exec. Samples from before then are not the command's. */
#define WAITING_NAME "perfevent-wait"

#define ONE_EVENT "record samples one event; make a folder for each"

#define HIGHEST_FREQUENCY UINT64_MAX /* -F max */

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
    struct target target;
    uint64_t frequency, period; /* One of them is 0. */
    uint64_t stack_bytes;       /* To copy for dwarf. 0 is for frame pointers. */
    uint64_t delay;
    const char *buffer_size; /* perf's -m, or NULL. */
    const char *folder;      /* NULL for the default one. */
    bool is_quiet;

    char *data, *log; /* The paths of perf's files in the folder. */
    char *perf_version;
    const struct host *host;
    const char *name;
    const struct plan *plan;
    struct sampler *samplers;
    size_t n_samplers;
    bool wants_most_precise;     /* The event has the modifier P. */
    struct cpuset placement;     /* Empty unless -C or the event gives one. */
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

/* Returns once perf is sampling the target. `pid` is the command's. */
struct child perf_record_start(const struct sampling *sampling, pid_t pid);
void perf_stop(const struct sampling *sampling, struct child *perf);

/* Copies of perf's descriptors, which keep its counters' times after it has ended. */
struct counter_copies {
    int *fds;
    size_t count;
};

/* There are none before Linux 5.6, or if perf has privileges that we lack. */
struct counter_copies copy_counters(pid_t perf);

/* The part of the time for which the event had a counter, or NAN. It closes the copies. */
double take_duty(struct counter_copies *copies, const struct sampling *sampling);

/* Adds the id of each of the sampled event's counters to the set, in decimal, and counts them. */
size_t perf_data_ids(FILE *in, struct map *ids);

/* Fills in all of the profile but its record. */
void perf_collect(const struct sampling *sampling, struct profile *profile);

/* Adds the losses and the throttling to the profile. Returns the number of samples, or -EINVAL. */
int64_t perf_data_count(FILE *in, struct profile *profile);

/*
 * Adds what perf script prints to the profile. With a period of 0, each sample gives its own.
 * Returns how many samples there were, with those that the profile leaves out.
 */
uint64_t script_parse(FILE *in, uint64_t period, struct profile *profile);
