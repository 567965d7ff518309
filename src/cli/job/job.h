// SPDX-License-Identifier: GPL-2.0-or-later
/* Jobs, as archives or a live agent tell of them. A number that is not known is NAN. */
#pragma once

#include "base/text.h"
#include "bpf/maps.h"
#include "cli/feed.h"
#include "formula/formula.h"
#include "render/json.h"

/* A counter over time. Its total carries on across restarts. */
struct track {
    struct point {
        double time, total;
        bool follows_break; /* The growth since the last point lacks a part. */
    } * points;
    size_t count;
    double last_value;
};

/* What the node's tracks count. */
enum node_track {
    TRACK_JOULES,
    TRACK_BYTES,
    TRACK_BUSY,      /* Milliseconds of all CPUs, by the kernel. */
    TRACK_JOBS_TIME, /* Nanoseconds of all followed jobs. */
    TRACK_PAUSED,
    TRACK_LOST,
    N_NODE_TRACKS,
};

/* One text of a formula, and when the node began to use it. */
struct known_formula {
    char *name;
    char *unit;
    char *text;
    double since;
    struct formula formula;
};

struct node_record {
    char *name;
    bool follows_jobs;
    double last_time, interval; /* Of its latest sample of jobs. */
    double agent_start;         /* 0 until a sample says. */
    struct strings counts;      /* Such as hwcounters.cycles and derived.cycles. */
    struct track tracks[N_NODE_TRACKS];
    struct known_formula *formulas;
    size_t n_formulas;
};

/* The agent's gaps, and the two that only a reader can see. */
enum {
    GAP_WORD_RESTART = N_AGENT_GAPS,
    GAP_WORD_UNLOGGED,
    N_GAP_WORDS,
};

struct count {
    long double before; /* What earlier lives of the agent counted. */
    long double value;
    double duty, duty_before;
    bool has_value;
    bool is_stale;   /* The job has run since its latest value. */
    bool is_partial; /* It lacks a whole life of the agent, or the end of one. */
};

/* What a run's tracks count. They are kept only for a job that was asked for. */
enum run_track {
    TRACK_CPUTIME,
    TRACK_INSTRUCTIONS,
    TRACK_CYCLES,
    N_RUN_TRACKS,
};

/* One job on one node. */
struct run {
    const struct node_record *node;
    char *path;
    char *id; /* By a preset's layout, or NULL. */
    double started, ended, first_seen, last_seen;
    double agent_start; /* Of the agent that gave its latest values. */
    double cputime, missed, cputime_before;
    bool has_verdict; /* The first release gave none. */
    bool is_running;
    unsigned gaps;
    struct count *counts; /* As in the node's list. */
    size_t n_counts;
    struct track tracks[N_RUN_TRACKS];
};

struct records {
    const char *pattern; /* Or NULL for all jobs. */
    struct node_record **nodes;
    size_t n_nodes;
    struct run **runs;
    size_t n_runs;
    struct strings warnings;
    bool has_jobs_metrics;
};

struct figure {
    const char *name;
    long double value;
    double duty; /* Of an event. */
    const char *unit;
};

struct figures {
    struct figure *items;
    size_t count;
};

/* The runs of one job, added up. It borrows from them. */
struct job_total {
    struct run *const *runs;
    size_t n_runs;
    double started, ended, cputime, missed;
    double from, to; /* The same times or, where those are unknown, when it was seen. */
    bool has_verdict, is_running;
    unsigned gaps;
    struct figures events, derived, formulas;

    /* Other nodes that were given, and have no sample from which to tell whether it ran there. */
    size_t n_unseen;
    const struct node_record *first_unseen;
};

/* The node's use while a job ran, and the job's estimated share. */
struct node_use {
    double joules, bytes;
    double share;
    bool is_share_of_jobs; /* The node's CPU time is unknown, so it is of the followed jobs'. */
};

/* track.c */

void track_add(struct track *track, double time, double value, bool has_restarted);

/* By interpolation. NAN unless the track covers that time, without a break. */
double track_growth(const struct track *track, double from, double to);

bool track_has_point(const struct track *track, double from, double to);

/* archives.c */

/* The archives in these files, folders and lists of both, by host and then by time. */
struct strings archives_find(const struct strings *places, struct strings *warnings);

/* gather.c and runs.c */

/* Reads a whole feed. A host's feeds must come in order, and one after another. */
void records_read(struct records *records, struct feed *feed);
void records_finish(struct records *records);
void records_clear(struct records *records);

/* totals.c */

/* Sorts the runs, and gives the jobs in the order that they started. */
struct job_total *jobs_total(struct records *records, size_t *ret_count);
struct job_total job_total_of(struct run *const *runs, size_t n_runs);
void job_total_clear(struct job_total *job);
double figure_of(const struct figures *figures, const char *name);
struct node_use job_node_use(const struct job_total *job);

/* False if its events may cover different times, so that their ratios could be wrong. */
bool job_has_even_counts(const struct job_total *job);

const char *old_gap_word(unsigned gap);

/* As in "late paused". */
char *job_gap_words(const struct job_total *job);

/* table.c, report.c and json.c */

void jobs_write_table(const struct job_total *jobs, size_t count);
void job_write_report(const struct job_total *job, bool is_live);
json_t *jobs_json(const struct records *records, const struct job_total *jobs, size_t count);

/* One word for how far it can be trusted, and its tone. */
const char *job_verdict(const struct job_total *job, enum tone *ret_tone);
