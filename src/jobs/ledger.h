// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * All that has been read of some nodes: the lives of the jobs that were asked for, and when each
 * node was watched. It keeps no samples, so its size follows the jobs and the nodes.
 */
#pragma once

#include "base/map.h"
#include "client/archives.h"
#include "jobs/record.h"
#include "jobs/sacct.h"
#include "jobs/timeline.h"

/* A node that has been silent for so long is taken to be down. */
#define DAY 86400.0

/* A node's counters may be logged this much more seldom than its jobs. */
#define LONGEST_INTERVAL 3600.0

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
    const char *cpu_model; /* The ledger owns it. NULL if the samples lack it. */
    struct timeline timeline;
    struct job_record record; /* All that is known of it, as of the last life_finish(). */

    struct job_record latest;  /* What the present agent has counted. */
    struct job_record earlier; /* What the agents before it counted, if there were any. */
    double unwatched;          /* The seconds between those agents. */
    double agent;              /* When the present agent started, or 0 if that is unknown. */
    long double cgroup_id;
    double first_seen, last_seen;
    double ran_until; /* A count from before this time may lack its end. */
    struct {
        double growth, until;
    } charged[N_NODE_TRACKS];
    struct energy_sums energy;
    int64_t row;               /* In the history, or 0. */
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
    struct periods read;    /* Its samples of that time have been taken. */
    double reached;         /* The time of its last record, whatever the metrics. */
    bool has_late_samples;  /* Some came after later ones had been taken, and were passed over. */
    int64_t row;            /* In the history, or 0. */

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
    const char *cpu_model; /* The ledger owns it. Or NULL. */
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
    struct job_node **nodes;
    size_t n_nodes;
    struct job_life **lives;
    size_t n_lives;
    struct strings names; /* Of counts, cache levels and CPU models, which records borrow. */
    struct strings warnings;
    double last_time; /* Of any record of any node. */

    /* If set, its nodes are from a history, and a scan calls this before it adds to one. */
    void (*recall)(struct ledger *ledger, struct job_node *node);
    void *history;

    /* These explain why a job is absent. */
    bool has_job_metrics;
    bool follows_jobs;
    char *why_blind;          /* Why some host could not find its jobs, or NULL. */
    const char *crowded_host; /* One that left jobs out, or NULL. */
};

/* ledger.c */

/* The ledger's own copy of the name. NULL gives NULL. */
const char *ledger_name(struct ledger *ledger, const char *name);

/* Whether its pattern fits the path, the path's last part or its id. */
bool ledger_asks_for(const struct ledger *ledger, const char *path);

/* Returns the node that it is of. */
struct job_node *ledger_read_archive(struct ledger *ledger, const struct archive *archive);
void ledger_read_archives(struct ledger *ledger, const struct archives *archives);

/* Frees the lives, and leaves the nodes without any. */
void ledger_drop_lives(struct ledger *ledger);
void ledger_clear(struct ledger *ledger);

/* scan.c */

/* A scan asks the reader for its metrics, and then takes each sample that the reader reads. */
struct scan *scan_open(struct ledger *ledger, struct reader *reader);
void scan_take(struct scan *scan);

struct job_node *scan_node(const struct scan *scan); /* NULL until a sample has told which. */

/* A whole scan, of an archive or of one sample of a host. Returns NULL if pmcd fails. */
struct job_node *scan_samples(struct ledger *ledger, struct reader *reader, char **why);

/* node.c */

/* The node that the reader is of, which is added if it is new. `agent` is its start, or 0. */
struct job_node *node_identify(struct ledger *ledger, const struct reader *reader, double agent);

/* For an archive of which only the folder is known. */
struct job_node *node_named(struct ledger *ledger, const char *name);

/* A node of which nothing is known. It has no name yet. */
struct job_node *node_add(struct ledger *ledger);

/* The node's own copy of one of its names. */
const char *node_name(struct job_node *node, const char *name);

/* Whether two that were read apart are one node. If so, the first can take all that both know. */
bool nodes_are_same(const struct job_node *a, const struct job_node *b);
void node_absorb(struct job_node *node, struct job_node *other);

/* Later samples may add to the life. Its namesakes must be given the earliest first. */
void node_resume_life(struct job_node *node, struct job_life *life);
void node_forget_lives(struct job_node *node);
void node_free(struct job_node *node);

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

/* A life of which nothing is known yet but its path. */
struct job_life *ledger_add_life(struct ledger *ledger, struct job_node *node, const char *path);

/* The life that the instance stands for now, which is added if it is new. */
struct job_life *life_sighted(struct ledger *ledger, struct job_node *node, const char *path,
                              const struct sighting *sighting);
void life_take_facts(struct job_life *life, const struct sighting *sighting);
void life_take_counts(struct job_life *life, const struct sighting *sighting);
void life_extend_timeline(struct job_life *life);
bool life_has_ended(const struct job_life *life);

/* Makes its record from all that has been read so far. */
void life_finish(struct ledger *ledger, struct job_life *life);

/* Whether two that were read apart, on one node, are one life. */
bool lives_are_same(const struct job_life *a, const struct job_life *b);
void life_free(struct job_life *life);
