// SPDX-License-Identifier: GPL-2.0-or-later
/* What is known of a job: of one life, one node's part, or a whole attempt. Unknown is NAN. */
#pragma once

#include "base/lack.h"
#include "jobs/definitions.h"
#include "render/json.h"

enum field_unit {
    FIELD_WHOLE, /* An exact count, of nanoseconds say. */
    FIELD_REAL,
    FIELD_SECONDS, /* It is kept in nanoseconds, and written in seconds. */
};

/* How two records of one job stand to each other. */
enum meeting {
    MEET_RESTART, /* One life, by a later agent and then an earlier one. */
    MEET_IN_TURN, /* Lives on one node, one after the other. */
    MEET_SIDE_BY_SIDE,
    MEET_NODES,
};

/* How two facts make one. If either is unknown, so is the result, unless this says otherwise. */
enum field_merge {
    MERGE_SUM,
    MERGE_MIN,
    MERGE_MAX,
    MERGE_TOTAL, /* A sum, but the kernel keeps it through a restart, so either agent's will do. */
    MERGE_LEVEL, /* The latest that is known of a life, the most of lives in turn, or else a sum. */
    MERGE_OWNER, /* Any that is known, and a user before root. */
};

struct job_field {
    const char *key;    /* In the JSON, or NULL. "node/joules" is in an inner object. */
    const char *metric; /* Under perfevent.cgroup, or NULL for one that the reader works out. */
    enum field_unit unit;
    enum field_merge merge;
};

extern const struct job_field job_fields[];
extern const size_t n_job_fields;

enum {
    N_WAITS = 5,
    N_CPU_WAITS = 3, /* The first of them, in which a thread was ready to run. */
};

/* The fields that code needs by name come first in the table. */
enum {
    FIELD_STARTED,
    FIELD_ENDED,
    FIELD_CPUTIME,
    FIELD_MISSED,
    FIELD_JOULES,
    FIELD_BYTES,
    FIELD_BUSY,
    FIELD_OWN_JOULES,
    FIELD_UID,
    FIELD_CPUS,
    FIELD_ALLOCATED,
    FIELD_LIMIT,
    FIELD_OOM_KILLS,
    FIELD_ANON,
    FIELD_NODE_CPUS,
    FIELD_UNWATCHED,
    FIELD_WAITS,
    FIELD_UNUSED = FIELD_WAITS + N_WAITS, /* The part of the allocation that each wait explains. */
};

/* The parts of a job's time, by name. */
enum job_list {
    JOB_STEPS,
    JOB_RANKS,
    JOB_CPU_USE,
    JOB_PROGRAMS,
    JOB_NEIGHBOURS,
    N_JOB_LISTS,
};

extern const struct job_field job_lists[N_JOB_LISTS];

/* These go on from the agent's lacks, in the same set. */
enum reader_lack {
    LACK_NO_LIMIT = N_LACKS,
    LACK_NO_START,
    LACK_OVERUSED,
    LACK_SIDE_BY_SIDE,
    LACK_PER_NODE,
    N_READER_LACKS,
};

/* Why counts that have no known gap may still not be the job's whole. A set has a bit for each.
 * The history stores those bits, so a new doubt goes at the end. */
enum doubt {
    DOUBT_NO_VERDICT,
    DOUBT_MIXED,
    DOUBT_SPLIT,
    DOUBT_EARLIER_STEPS,
    DOUBT_CONTAINERS,
    DOUBT_UNWATCHED,
    DOUBT_MISSING_NODES,
    N_DOUBTS,
};

extern const char *const doubt_meanings[N_DOUBTS];

struct job_count {
    const char *name; /* Such as hwcounters.cycles or derived.cycles. It is borrowed. */
    struct figure figure;
    double time;             /* Of the sample that it came from. */
    const char *cache_level; /* NULL unless it is a cache event's. It is borrowed. */
};

/* The level of a count whose nodes count different caches. Such a count has no value. */
#define MIXED_CACHES "mixed"

struct job_record {
    long double *facts;       /* One for each of job_fields. */
    double from, to;          /* Its start and end or, where those are unknown, when it was seen. */
    double elapsed;           /* The time for which it existed. */
    char *lists[N_JOB_LISTS]; /* As the agent writes them, but a name may repeat. Or NULL. */
    unsigned gaps, doubts, lacks;
    bool is_running;
    bool is_share_of_jobs; /* FIELD_BUSY is the followed jobs' CPU time, and not the node's. */
    struct job_count *counts;
    size_t n_counts;
    const struct definition **formulas;
    size_t n_formulas;
};

/* It knows nothing yet. */
struct job_record job_record_new(void);
struct job_record job_record_copy(const struct job_record *record);
void job_record_clear(struct job_record *record);

/* The count of that name, which is added if it is new. */
struct job_count *job_record_count(struct job_record *record, const char *name);

struct figure job_record_figure(const struct job_record *record, const char *name);

/* Counted or not, in nanoseconds. If the missed time is unknown, it is only the counted. */
long double job_record_cpu_time(const struct job_record *record);

/* A count or a formula that only one of them has is left without a value. `elapsed` is not set. */
void job_record_merge(struct job_record *whole, const struct job_record *part,
                      enum meeting meeting);

/* The part of a time for which a job's events were counted, by its counted and missed CPU time. */
double seconds_counted(double seconds, long double cputime, long double missed);

/* Cycles for each nanosecond of CPU time, which is GHz. */
struct figure job_clock(struct figure cycles, long double cputime);

/* The one form from which text, JSON and tables are all written. */
json_t *job_record_json(const struct job_record *record);
