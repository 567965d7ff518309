// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Follows the cgroups that the plan names, and has the engine count each. A life is one cgroup,
 * from its mkdir to its rmdir. A path that is made again has several lives, and adds them up.
 */
#pragma once

#include "engine/engine.h"

struct fact {
    bool is_known;
    union {
        uint64_t number;
        double real;
        char *text; /* A life owns its text, so a path can show only its latest life's. */
    };
};

/* What is known of a life, beside its events' totals. agent/metrics.c has a row for each. */
struct facts {
    struct fact id, lives, gaps, cputime, missed, started, ended;
    struct fact sole_user; /* Its uid, or 0 if other users have run there too. */
    struct fact lacks, uid, cpus, cores, read_bytes, write_bytes;
    struct fact wait_own, wait_others, wait_throttled, wait_io, wait_memory;
    struct fact memory_current, memory_anon, memory_peak, memory_limit, oom_kills;

    /* The texts come last. */
    struct fact first_child, cpuset, programs, steps, ranks, each_cpu, neighbours;
    struct fact neighbour_jobs; /* The neighbours, with no program named. */
};

/* The facts that take work to bring up to date. The others come with the counts. */
enum fact_need {
    NEEDS_CHILD = 1,
    NEEDS_ACCOUNT = 2,
    NEEDS_LISTS = 4,
    NEEDS_ANON = 8, /* It goes with NEEDS_ACCOUNT. */
};

/* A path or a life, as it is shown. */
struct job {
    const char *path;
    uint64_t serial; /* Of the life. No other life has it while the agent runs. */
    const struct facts *facts;
    int instance;                /* Of the life's totals, in the series at SCOPE_CGROUP. */
    int earlier_instance;        /* Of the sums of a path's earlier lives. */
    const struct facts *earlier; /* NULL for a life, and for a path with only one. */
    bool is_followed;            /* False once it has ended, even if the date of that is unknown. */
};

struct jobs {
    struct job *items;
    size_t count;
};

struct follow_report {
    unsigned n_followed;
    unsigned n_omitted;   /* Cgroups that match, and are not followed. */
    uint64_t n_dropped;   /* Lives that were forgotten before `keep` had passed. */
    uint64_t n_changes;   /* A list of jobs is valid until this changes. */
    bool may_have_missed; /* News has been lost, so a short job may be absent. */
};

/* Adds a life's facts to those of the lives before it. */
typedef void merge_fn(struct facts *earlier, const struct facts *life);

/* A follower is made before the engine's first plan, and lives until the process ends. */
struct follower *follower_new(struct engine *engine, merge_fn *merge);

/* Comes before each plan. It loads the BPF programs if there may be paths to follow. */
enum bpf_lack follow_prepare(struct follower *follower, const struct host *host, bool has_paths);

/* A descriptor to poll, or -1. When it is readable, call follow_notice_news(). */
int follow_fd(const struct follower *follower);
void follow_notice_news(struct follower *follower);

/* A CPU has come or gone. */
void follow_notice_hotplug(struct follower *follower);

/* When follow_work() next has something to do. It waits until the engine has settled. */
uint64_t follow_deadline(const struct follower *follower);
void follow_work(struct follower *follower, uint64_t deadline);

/* Whether some cgroups are not yet followed, or counted, as the plan requires. */
bool follow_is_busy(const struct follower *follower);

/* As engine_pause(), for the jobs' counters too. */
bool follow_pause(struct follower *follower, const struct cpuset *cpus, uint64_t deadline);

/* As engine_read(), and brings every life's facts up to date, for a set of needs. */
void follow_read(struct follower *follower, unsigned needs);

/* Making the report first stops showing the lives whose `keep` has passed. */
struct follow_report follow_report(struct follower *follower);

/* Appends the paths that are shown, and the lives of the paths that have had several. */
void follow_list(const struct follower *follower, struct jobs *paths, struct jobs *lives);

/* Since which date every cgroup that matches is shown. False if the plan names no cgroups. */
bool follow_watched_since(const struct follower *follower, double *ret);

/* As series_reason(), with what keeps jobs from being counted. */
char *follow_reason(const struct follower *follower, const struct series *series);

struct bpf_use {
    bool counts_jobs;
    bool is_lost;       /* The agent would use it, for reading or for jobs, and cannot. */
    const char *reason; /* Empty if BPF is in use wherever there is a use for it. */
};

struct bpf_use follow_bpf_use(const struct follower *follower);

/* For the log. Each is NULL if there is nothing to say. */
char *follow_describe_method(const struct follower *follower);
char *follow_describe_omission(const struct follower *follower);
char *follow_describe_scan(const struct follower *follower);
