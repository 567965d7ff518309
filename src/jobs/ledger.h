// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * All that has been read of some nodes: the lives of the jobs that were asked for, and when each
 * node was watched. It keeps no samples, so its size follows the jobs and the nodes. It lasts as
 * long as the program does.
 */
#pragma once

#include "base/map.h"
#include "client/archives.h"
#include "jobs/record.h"
#include "jobs/sacct.h"
#include "jobs/track.h"

/* What a life's timeline has. */
enum life_track {
    TRACK_CPUTIME,
    TRACK_INSTRUCTIONS,
    TRACK_CYCLES,
    N_LIFE_TRACKS,
};

/* A node's own counters, whose growth is charged to the lives on it. */
enum node_track {
    TRACK_JOULES,
    TRACK_BYTES,
    TRACK_BUSY, /* Nanoseconds of CPU time. */
    TRACK_PAUSED,
    TRACK_LOST,
    N_NODE_TRACKS,
};

/* What a Slurm job's cgroup was made for. A number from 0 means just for that step. */
enum {
    STEP_UNKNOWN = -3,
    STEP_BATCH = -2,
    STEP_WHOLE_JOB = -1, /* Every other kind of job has this. */
};

/* What a life has earned of its node's power. */
struct energy_sums {
    double seconds;               /* For which the power was divided. */
    double by_use, by_allocation; /* Its share of the node, times the seconds. */
    double joules_by_use;         /* Its energy, if all the power went by CPU time. */
};

/* One cgroup, from its mkdir to its rmdir. */
struct job_life {
    struct job_node *node;
    const char *host; /* The node's name at the time. */
    char *path;       /* As its instance has it, with \xNN for odd bytes. */
    const char *kind; /* The preset that has such paths, or NULL. */
    char *id;         /* By that preset, or NULL. */
    int first_step;
    struct job_record record;
    struct track timeline[N_LIFE_TRACKS]; /* Kept only if the ledger has a pattern. */

    /* While it is being read, `record` has only what the present agent has counted. */
    struct job_record earlier; /* What the agents before it counted. */
    double agent;              /* When the present agent started, or 0 if that is unknown. */
    long double cgroup_id;
    double last_seen;
    double ran_until; /* A count from before this time may lack its end. */
    struct {
        double growth, until;
    } charged[N_NODE_TRACKS];
    struct energy_sums energy;
    struct job_life *namesake; /* An earlier life of the same path that may still be shown. */
};

/* An instance in a node's latest sample. */
struct listed_cgroup {
    int instance;
    char *path;
    struct job_life *life; /* NULL if it was not asked for. */
    bool is_wanted;
    bool is_inner; /* A followed cgroup holds it, and has its CPU time too. */
    long double cputime;
};

/* The agent serves paths, and apart from them the lives of any path that has had several. */
enum job_domain {
    DOMAIN_PATHS,
    DOMAIN_LIVES,
    N_JOB_DOMAINS,
};

struct job_node {
    const char *name; /* The latest of its names. */
    struct strings names;
    char *machine;  /* Its machine id, or NULL. */
    double *agents; /* When each of its agents started. */
    size_t n_agents;
    double archive_start; /* Of its latest archive. */

    struct periods watched; /* Any job that existed then is in one of its samples. */
    struct periods heard;   /* It could have run jobs then. */

    const struct attempt *latest_attempt; /* The last one that was found to have run on it. */

    double agent;               /* When its present agent started, or 0 if that is unknown. */
    double last_time, interval; /* Of its latest sample of jobs. */
    double forgot_at;           /* When its agent last said that it had dropped a job. */
    struct {
        struct listed_cgroup *items;
        size_t count;
    } listed[N_JOB_DOMAINS];
    struct map by_path; /* The latest life of each. */

    struct track tracks[N_NODE_TRACKS];
    bool is_share_of_jobs; /* TRACK_BUSY has the followed jobs' time, for want of the kernel's. */
    double idle_watts;     /* The least power that it has drawn, or NAN. */
    double n_cpus;         /* Or NAN. */
    struct job_life **uncharged;
    size_t n_uncharged;

    struct dated_definition {
        const struct definition *definition;
        double since;
    } * formulas;
    size_t n_formulas;
};

struct ledger {
    const char *pattern;    /* The jobs that are asked for, or NULL for all. */
    struct strings aliases; /* If that is a Slurm job: the id as given, and then its others. */
    struct sacct sacct;
    bool wants_lists; /* A table has no use for them. */
    struct job_node **nodes;
    size_t n_nodes;
    struct job_life **lives;
    size_t n_lives;
    struct strings count_names; /* And their cache levels. */
    struct strings warnings;
    double last_time; /* Of any record of any node. */

    /* These explain why a job is absent. */
    bool has_job_metrics;
    bool follows_jobs;
    char *why_blind;          /* Why some host could not find its jobs, or NULL. */
    const char *crowded_host; /* One that left jobs out, or NULL. */
};

/* ledger.c */

void ledger_read_archives(struct ledger *ledger, const struct archives *archives);

/* scan.c */

/* Reads an archive, or one sample of a host. Returns its node, or NULL if pmcd fails. */
struct job_node *scan_samples(struct ledger *ledger, struct reader *reader, char **why);

/* node.c */

/* The node that the reader is of, which is added if it is new. `agent` is its start, or 0. */
struct job_node *node_identify(struct ledger *ledger, const struct reader *reader, double agent);

/* For an archive of which only the folder is known. */
struct job_node *node_named(struct ledger *ledger, const char *name);

bool node_has_had_agent(const struct job_node *node, double agent);

/* A new agent counts from 0 again. */
void node_set_agent(struct job_node *node, double agent);
void node_define(struct job_node *node, const struct definition *definition, double since);

/* Gives each life its part of the node's counters so far, and keeps so many of their points. */
void node_charge_lives(struct job_node *node, size_t n_points_kept);

/* Whether a job of that time could have run on it unseen. */
bool node_may_hide_job(const struct job_node *node, double from, double to);

/* energy.c */

/* A cgroup between two samples. */
struct tenant {
    double from, to;
    double used, held; /* In CPUs. With no known allocation, it holds what it uses. */
    bool is_inner;
    struct job_life *life; /* Or NULL. */
};

/* For the time from the node's last sample of jobs until this one. */
void energy_divide(struct job_node *node, const struct tenant *tenants, size_t count, double time);

/* The life's part of its FIELD_JOULES, or NAN. */
long double energy_estimate(const struct job_life *life);

/* life.c */

/* One instance domain's metrics. Any of them may be NULL. */
struct job_metrics {
    const struct pcp_metric **facts; /* One for each of job_fields. */
    const struct pcp_metric *id, *lives, *first_child, *complete, *gaps, *lacks;
    const struct pcp_metric *lists[N_JOB_LISTS];
    struct count_metrics {
        const char *name;
        const char *cache_level; /* Or NULL. The ledger owns it, as it does the name. */
        const struct pcp_metric *value, *duty;
    } * counts;
    size_t n_counts;
};

/* One instance in one sample. */
struct sighting {
    const struct job_metrics *metrics;
    int instance;
    double time;
};

/* The life that the instance stands for now, which is added if it is new. */
struct job_life *life_sighted(struct ledger *ledger, struct job_node *node, const char *path,
                              const struct sighting *sighting);
void life_take_facts(struct job_life *life, const struct sighting *sighting);
void life_take_counts(struct job_life *life, const struct sighting *sighting);
void life_extend_timeline(struct job_life *life);

/* Once all has been read, this makes its record whole. */
void life_finish(struct ledger *ledger, struct job_life *life);
