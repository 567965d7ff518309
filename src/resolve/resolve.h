// SPDX-License-Identifier: GPL-2.0-or-later
/* From any spelling of an event to its one encoding. */
#pragma once

#include "config/config.h"
#include "host/rapl.h"
#include "resolve/tables.h"

struct encoding {
    char *spelling; /* As typed; a sysfs event as the kernel spells it, with the user's terms. */
    char *description;
    enum {
        ENCODING_PERF, /* `attr` describes it. */
        ENCODING_RAPL, /* `rapl` does. */
    } kind;
    union perf_attr attr;
    enum rapl_kind rapl;
    const struct pmu *pmu;         /* NULL if sysfs has none of this type. */
    const struct pmu_event *named; /* Set if it is one of the PMU's named events. */
    bool follows_pmu;              /* Its default CPUs are the PMU's, not all. */
    bool is_gauge;
    uint32_t counters; /* A bit for each that the vendor's tables allow it; 0 if they do not say. */
    double scale;      /* 0 if sysfs gives none. */
    char *scale_unit;  /* What the count times the scale is in, or NULL. */
};

struct encoding encoding_copy(const struct encoding *encoding);
void encoding_clear(struct encoding *encoding);

extern const char *const encoding_config_names[PERF_CONFIG_WORDS];

/* The modes that it leaves out, such as "kernel" and "guest". */
struct strings encoding_exclusions(const struct encoding *encoding);

/* As in "type=1 config=0x2 exclude=kernel,hv". */
char *encoding_text(const struct encoding *encoding);

/* Whether both count the same thing in the same way. */
bool encoding_equal(const struct encoding *a, const struct encoding *b);

/* Whether it uses the counters in the CPU's cores. */
bool encoding_is_core(const struct encoding *encoding, const struct host *host);

/* Whether it measures more than a CPU, so that no task or cgroup can have a share of it. */
bool encoding_is_uncore(const struct encoding *encoding);

/* Whether it is one of Intel's top-down events, which are read from the slots counter. */
bool encoding_needs_slots(const struct encoding *encoding);
bool encoding_is_slots(const struct encoding *encoding);

/* As host_cache_level(), for cache-references or cache-misses in any spelling. Otherwise NULL. */
const char *encoding_cache_level(const struct encoding *encoding, const struct host *host);

/*
 * Events compete for hardware counters if they are of one pool: PERF_TYPE_RAW for the cores', or an
 * uncore PMU's type. 0 is for an event that takes no counter.
 */
uint32_t encoding_pool(const struct encoding *encoding, const struct host *host);

/* The pool's bit in a 64-bit mask. Two pools may collide. */
uint64_t encoding_pool_bit(const struct encoding *encoding, const struct host *host);

/* Remembers what it has read and matched, so that a long file costs no more than it must. */
struct resolver {
    const struct host *host;
    const char *tables_path; /* NULL for none. It is read only once a name needs it. */
    bool ignores_tables;
    struct tables tables;
    int tables_error;
    char *tables_fault; /* Why they are not used, and the remedy. */

    struct map files;         /* sysfs paths, to their text. */
    struct map patterns;      /* Spellings, to the PMUs that they match. */
    struct strings texts;     /* Those of `files`. */
    struct strings spellings; /* Every valid one, gathered at the first unknown event. */
    size_t n_compared;
};

void resolver_clear(struct resolver *resolver);

/* NULL if there are none that can be used. */
const struct tables *resolver_tables(struct resolver *resolver);

/* The tables' event of that name for the PMU, or NULL. */
const struct table_entry *vendor_find(struct resolver *resolver, const struct pmu *pmu,
                                      const char *name);

/* 0 if the tables' event fits its PMU's formats here. -ENODEV means that the host lacks the PMU. */
int vendor_check(struct resolver *resolver, const struct table_entry *entry);

/* Whether a spelling with no slashes means something to one of the other sources. */
bool resolves_without_tables(struct resolver *resolver, const char *spelling);

/* The spelling of the host's that this one may be a typing error for, or NULL. */
const char *resolve_nearest(struct resolver *resolver, const char *spelling);

struct lookup {
    struct resolver *resolver;
    const struct config_line *line;
    const char *spelling;         /* The line's event, with a pattern's PMU filled in. */
    bool prefers_sysfs;           /* To libpfm4, for a name that both know. */
    const struct pmu *leader_pmu; /* In a group, the PMU that a bare name means first. */
    struct diags *notes;          /* If NULL, nothing is noted or suggested. */
};

enum resolution {
    RESOLVE_FOUND,
    RESOLVE_NOT_MINE,    /* Only a single source says this; resolve() never does. */
    RESOLVE_UNAVAILABLE, /* This host lacks the event. */
    RESOLVE_DENIED,      /* Finding it takes a privilege that we lack. */
    RESOLVE_INVALID,     /* The line is wrong. */
};

/* The spelling is set whatever the result, and the caller clears the encoding. */
enum resolution resolve(const struct lookup *lookup, struct encoding *ret, char **why);

/* The scale in sysfs of the event, or of a named event with the same encoding; 0 if none. */
double resolve_scale(struct resolver *resolver, const struct encoding *encoding);

struct pmu_list {
    size_t count;
    const struct pmu *items[];
};

/*
 * A pattern is an event whose PMU is a glob or, in perf's spelling, the common start of several
 * PMUs' names; or a name that the vendor's tables give to several PMUs. The list is empty for any
 * other event, and belongs to the resolver.
 */
const struct pmu_list *pattern_match(struct resolver *resolver, const char *spelling);

/* The spelling for one of those PMUs. */
char *pattern_expand(const char *spelling, const struct pmu *pmu);

/* Whether the PMU fits a glob, or is a numbered form of the name. */
bool pattern_matches_pmu(const char *pattern, const struct pmu *pmu);

/* The tracepoints that a glob such as syscalls:sys_enter_get* stands for, in order. None for
 * another spelling. */
struct strings tracepoint_expand(const struct sysroot *root, const char *spelling);

struct listing {
    struct resolver resolver;
    const char *glob;
    void (*add)(void *context, const char *source, const char *spelling, const char *description);
    void *context;
    struct map taken;         /* The spellings so far, since two of libpfm4's PMUs may share one. */
    char *why_no_tracepoints; /* Or NULL. The caller frees it, and clears the resolver. */
};

/* Calls add() for each event whose spelling or description matches the glob, in any letter case. */
void resolve_list(struct listing *listing);

/* Whatever needs libpfm4 loads it. Calling this first tells why that would fail. */
int libpfm_load(char **why);
void libpfm_unload(void);

/* The names of the PMUs that libpfm4 finds. It looks at the real CPU, whatever the sysroot. */
const struct strings *libpfm_pmus(void);

/* Those that it could find, on any CPU of this architecture. */
struct strings libpfm_known_pmus(void);

/* Makes libpfm4 answer for these PMUs, if called before its first use. It takes over the list. */
void libpfm_assume(struct strings pmus);
