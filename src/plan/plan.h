// SPDX-License-Identifier: GPL-2.0-or-later
/* What to count and where, and why each other line is left out. A plan opens nothing. */
#pragma once

#include "ids/ids.h"
#include "resolve/resolve.h"

enum {
    PLAN_MAX_EVENTS = 10000,
    PLAN_MAX_EXPANSIONS = 50000, /* Events, counted again for each line that places them. */
    PLAN_MAX_MEMBERS = 1000000,  /* Of all derived events together. */
    PLAN_MAX_FORMULAS = 1000,
    PLAN_MAX_REFERENCES = 32, /* A formula that uses one that uses another, and so on. */
    PLAN_MAX_NODES = 1000000, /* Of all formulas together, each with those that it uses. */
    PLAN_MAX_SUGGESTIONS = 100,
};

/* What one total covers. */
enum scope {
    SCOPE_CPU,
    SCOPE_TASK,
    SCOPE_CGROUP,
    SCOPE_PACKAGE, /* These two have no counters, and add up the CPUs'. */
    SCOPE_HOST,
    N_SCOPES,
};

enum naming {
    NAMES_STRICT, /* Anything but letters, digits, '_' and '.' becomes '_'. */
    NAMES_OLD,    /* The -C option: ':' becomes '-', and the rest stays. */
};

enum verdict {
    PLAN_COUNT,
    PLAN_UNAVAILABLE,
    PLAN_INVALID,
};

/* Which of its physical units an event's CPUs measure. */
struct coverage {
    struct cpuset distinct; /* Of the event's CPUs, one for each unit. */
    struct cpuset measured; /* All the CPUs of those units. */
    struct cpuset missed;   /* The CPUs of the units that none of them measures. */
    bool spans_packages;    /* A unit does, so that no package has a count of its own. */
};

/* One metric name, from one line or several. */
struct plan_event {
    char *name;
    char *alias; /* A second name for the same counters, or NULL. */
    struct origin origin;
    enum verdict verdict;
    char *reason; /* Why it is not counted, or not on every CPU asked for; else NULL. */
    enum resolution resolution; /* Unless it was found, `encoding` has only a spelling. */
    struct encoding encoding;
    struct plan_group *group;
    struct coverage coverage;

    /* For an event of [cgroup] that counts: the event whose CPUs' counts it takes a share of. */
    const struct plan_event *source;
    bool is_source;

    unsigned n_namesakes;  /* The last number that a repeat of it has tried, as in cycles_2. */
    bool has_syntax_error; /* The parser has reported it. */
    bool was_named;
    bool was_placed;
    bool has_cpu_list;
    bool is_from_pattern;
    bool is_for_formula; /* No line lists it. */
    bool is_if_cheap;    /* Jobs go without it if it makes a context switch slow. */
};

/* Events that count together, or not at all. A lone event is a group of one. */
struct plan_group {
    char *key; /* The members' names, which tell one group from another. */
    enum scope scope;
    struct plan_event **members; /* The leader comes first. */
    size_t n_members;
    struct cpuset cpus;
    struct meter *meters; /* For a RAPL event, one for each of its CPUs. */
    size_t n_meters;
    char *written_key; /* The key before a repeated member was renamed; or NULL. */
    unsigned n_copies; /* In kernel_cgroup_events: how many nested jobs have counters for it. */
};

/* Both arrays are in the file's order. */
struct plan_events {
    struct plan_event **items;
    size_t count;
    struct plan_group **groups;
    size_t n_groups;
    struct map by_name;
};

struct plan_member {
    const struct plan_event *event;
    double scale;
    bool is_from_pattern; /* Its line stands for the sum of several events. */
    bool starts_line;
};

struct plan_alternative {
    char *flaw;      /* Why it can never be used, or NULL. */
    bool is_partial; /* It fills a built-in name on only some CPUs, and so gives no totals. */
    struct plan_member *members;
    size_t n_members;
};

struct plan_derived {
    char *name;
    struct origin origin;
    bool is_builtin;
    bool has_error;
    bool is_per_cgroup; /* It is listed for cgroups too. */
    bool is_uncore;     /* It has the name of a built-in one that no core counts, such as joules. */
    struct plan_alternative *alternatives;
    size_t n_alternatives;
};

/* What a word of a formula stands for: a derived event, or the sum of one event on each PMU. */
struct plan_operand {
    char *derived;
    const struct plan_event **events;
    size_t n_events;
};

struct plan_formula {
    char *name;
    struct origin origin;
    bool is_requested; /* By a line. The rest are the built-in ones that every host has. */
    enum verdict verdict;
    char *reason; /* Why it is not served, or not for cgroups; else NULL. */
    char *description;
    char *unit;             /* Or NULL. */
    unsigned scopes;        /* A bit for each where it means something. The host's is always set. */
    struct formula formula; /* Each word has its operand's index, and is its metrics' names. */
    struct plan_operand *operands;
    size_t n_operands;
};

/* Which cgroups to follow. */
struct plan_cgroups {
    char *mount; /* With the sysroot; NULL without cgroup v2. */
    struct strings globs;
    unsigned presets;
    unsigned max;
    uint64_t keep;        /* Nanoseconds. */
    unsigned max_nesting; /* The most followed cgroups that one task may be in. */
    bool has_own_paths;   /* Some are not from a line with if_cheap. */
    bool shares_cheaply;  /* Jobs can have the host's counts with BPF. */
    bool has_core_copies; /* Without BPF, a running job takes some of the core's counters. */
};

/* One of the kernel's named events that the file does not ask for. It is listed without values. */
struct plan_unconfigured {
    char *name;
    const struct pmu *pmu;
    const struct pmu_event *event;
    bool on_every_cpu;
};

/* The first section of a file that names a PMU of this host. */
struct plan_section {
    struct origin origin;
    const char *pmu;
};

/* Asks the kernel whether the events could be a group on that CPU, and gives 0 or -errno. */
typedef int probe_fn(const union perf_attr *attrs, size_t count, int cpu);

struct plan {
    const struct host *host;
    probe_fn *probe; /* From the options. */
    struct origin origin;
    struct cpuset skipped;
    struct cpuset usable; /* Online, and not skipped. */
    char *why_empty;      /* Set if there is no event at all. */
    bool is_refused;      /* The whole file is unusable, and why_empty says why. */

    struct plan_section *sections;
    size_t n_sections;
    bool has_dynamic;
    size_t n_left_out; /* Lines that if= keeps for other hosts. */

    struct plan_events events;
    struct plan_events cgroup_events; /* Each is a group of one, which is how BPF counts them. */
    /* Only groups: the same events, grouped as their sources are, for counting without BPF. */
    struct plan_events kernel_cgroup_events;
    struct plan_cgroups cgroups;
    struct plan_derived **derived;
    size_t n_derived;
    struct map derived_by_name;
    struct plan_formula **formulas;
    size_t n_formulas;
    struct plan_unconfigured *unconfigured; /* Only with a [dynamic] section. */
    size_t n_unconfigured;
};

/* What BPF cannot do for jobs here. The lines with if_cheap need it. */
enum bpf_lack {
    BPF_LACKS_NOTHING,
    BPF_LACKS_COUNTS,
    BPF_LACKS_ALL,
};

struct plan_options {
    enum naming naming;
    const struct ids *ids; /* The names that archives know already, or NULL. */
    enum scope scope;      /* Of the events outside [cgroup]: CPUs, or a task. */
    bool is_events_only;   /* No derived or unconfigured events, formulas or advice. */
    bool avoids_repeats;   /* An event with no placement takes one CPU for each unit. */
    bool omits_advice;     /* The advice on the events is for the agent's administrator. */
    probe_fn *probe;       /* NULL if the kernel is not to be asked. */
    enum bpf_lack bpf_lack;
};

/* The host must outlive the plan, and so must a config that was read from files. */
const struct plan *plan_build(const struct config *whole, const struct host *host,
                              const struct plan_options *options, struct diags *diags);
void plan_free(const struct plan *finished);

/* The section that is used in the file that `origin` is in, or NULL. */
const struct plan_section *plan_section_in(const struct plan *plan, struct origin origin);

/* NULL if the plan has no derived event of that name. */
const struct plan_derived *plan_find_derived(const struct plan *plan, const char *name);

/* The perf counters that these events ask for. Without BPF, each job takes the cgroups' again. */
size_t plan_count_counters(const struct plan_events *events);

/* Whether it takes any of the core's counters. */
bool plan_group_is_core(const struct plan_group *group, const struct host *host);

bool plan_is_on_every_cpu(const struct plan *plan, const struct plan_event *event);

/* Whether several of the event's CPUs show the count of one physical unit. */
bool plan_has_repeats(const struct plan_event *event);

/* The formulas that need no tables. Those in no group exist on every host. */
struct vendor_table builtin_formulas(void);

/* Whether it is the name of a derived event that every host has, such as joules. */
bool is_standard_name(const char *name);

/* Each way of counting a standard name on this host, the best first, as lines for [dynamic]. */
struct strings standard_name_lines(const struct host *host, const char *name);

/* The name that a metric of the vendor's is served under. */
char *plan_metric_name(const struct host *host, const struct table_entry *metric);

/* The part of a metric's name that stands for an event. */
char *name_from(const char *spelling, enum naming naming);

/* Fails for a name that PCP's namespace cannot hold beside the others. */
int name_check(const char *name, char **why);

/* Whether a cgroup's path is that of a rootless container, of which any user can make any number.
 */
bool plan_is_rootless(const char *path);

/* Whether it has a preset, on a host that has both versions of cgroups. */
bool plan_may_meet_v1(const struct plan *plan);

/* Says which preset's scheduler is using cgroup v1 now, and the remedy; or gives NULL. */
char *plan_explain_v1(const struct plan *plan);
