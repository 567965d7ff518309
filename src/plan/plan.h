// SPDX-License-Identifier: GPL-2.0-or-later
/* What to count and where, and why each other line is left out. A plan opens nothing. */
#pragma once

#include "base/map.h"
#include "plan/event.h"
#include "plan/name.h"

enum verdict {
    PLAN_COUNT,
    PLAN_UNAVAILABLE,
    PLAN_INVALID,
};

/* One metric name, from one line or several. */
struct plan_event {
    char *name;
    unsigned line;
    enum verdict verdict;
    char *reason;     /* Why it is not counted, or not on every CPU asked for; else NULL. */
    bool is_resolved; /* If not, only the spelling of `event` holds. */
    bool was_denied;  /* Resolving it takes a privilege that we lack. */
    bool is_misread;  /* The parser found fault with its line, and has said so. */
    bool was_named;
    bool was_placed;
    bool is_from_pattern;
    struct event event;

    /* A lone event leads itself. */
    struct plan_event *leader;
    struct plan_event *next;
    char *group; /* The members' names, which tell one group from another; NULL if alone. */

    struct cpuset cpus;
    struct meter *meters; /* For a RAPL event, one for each of its CPUs. */
    size_t n_meters;
};

struct plan_member {
    const struct plan_event *event;
    double scale;
    unsigned line;
    bool is_one_of_many; /* Its line is a pattern, which stands for the sum of its events. */
};

struct plan_alternative {
    char *flaw; /* Why it can never be used, or NULL. */
    struct plan_member *members;
    size_t n_members;
};

/* An event of [cgroup]. It takes its encoding and CPUs from one that counts the whole machine. */
struct plan_cgroup_event {
    char *name;
    unsigned line;
    const struct plan_event *source; /* NULL if it cannot be counted for a cgroup, */
    char *reason;                    /* for this reason. */
    bool is_invalid;
};

struct plan_cgroups {
    char *mount; /* With the sysroot; NULL without cgroup v2. */
    struct strings globs;
    unsigned most;
    uint64_t keep; /* Nanoseconds. */
    struct plan_cgroup_event *events;
    size_t n_events;
};

struct plan_derived {
    char *name;
    unsigned line; /* 0 if it is built in. */
    bool has_error;
    bool
        is_per_cgroup; /* It is standard, or an alternative has only members that [cgroup] lists. */
    bool is_package_wide; /* It has a standard name that is meant to be. */
    struct plan_alternative *alternatives;
    size_t n_alternatives;
};

static inline bool derived_is_built_in(const struct plan_derived *derived)
{
    return derived->line == 0;
}

/* One of the kernel's named events that the file does not ask for. */
struct plan_spare {
    char *name;
    const struct pmu *pmu;
    const struct pmu_event *event;
    bool on_every_cpu;
};

struct plan {
    const struct host *host;
    enum naming naming;
    struct cpuset skipped;
    struct cpuset usable; /* Online, and not skipped. */
    char *why_empty;      /* Set if there is no event at all. */

    unsigned section_line;   /* Of the PMU section that is used, or 0; */
    const char *section_pmu; /* and the host's PMU that it names. */
    bool has_dynamic;

    struct plan_event **events; /* In the file's order. */
    size_t n_events;
    struct map by_name;

    struct plan_derived *derived;
    size_t n_derived;

    struct plan_cgroups cgroups;

    struct plan_spare *spares; /* Only with a [dynamic] section. */
    size_t n_spares;
};

/* The host must outlive the plan; the config need not. */
struct plan *plan_build(const struct config *config, const struct host *host, enum naming naming,
                        struct diags *diags);

/* The events alone: no derived events, no spares and no advice. */
struct plan *plan_build_bare(const struct config *config, const struct host *host,
                             enum naming naming, struct diags *diags);
void plan_free(struct plan *plan);

/* The perf counters that it asks for, and so the descriptors. */
size_t plan_count_counters(const struct plan *plan);

bool plan_is_on_every_cpu(const struct plan *plan, const struct plan_event *event);

/* Puts an event's reason into `diags`. */
void plan_report(const struct plan_event *event, struct diags *diags);
void plan_report_derived(const struct plan_derived *derived, const char *why, struct diags *diags);

/* Takes an event and its group out of the count, for a cause that only the caller can know. */
void plan_withdraw(struct plan_event *event, const char *why, struct diags *diags);
