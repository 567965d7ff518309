// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/metrics.h"

#include <math.h>
#include <sys/param.h>

#include "base/gap.h"
#include "base/lack.h"
#include "base/version.h"

/* A getter for a metric that has a value whenever the condition holds. */
#define GETTER_IF(name, condition, field, value)                                                   \
    static bool name(const struct query *query __attribute__((unused)), pmAtomValue *ret)          \
    {                                                                                              \
        if (!(condition))                                                                          \
            return false;                                                                          \
        ret->field = (value);                                                                      \
        return true;                                                                               \
    }

#define GETTER(name, field, value) GETTER_IF(name, true, field, value)

/* A getter that is one call, which fills in `ret` and says whether there is a value. */
#define GETTER_BY(name, call)                                                                      \
    static bool name(const struct query *query __attribute__((unused)), pmAtomValue *ret)          \
    {                                                                                              \
        return (call);                                                                             \
    }

/* With no series, the instance stands for a file that has no events. */
static enum state state_of(const struct series *series)
{
    return series ? series_state(series) : STATE_UNAVAILABLE;
}

static char *reason_of(const struct series *series)
{
    return series ? follow_reason(the_agent.follower, series)
                  : xasprintf("%s: %s", the_agent.config_path, the_agent.plan->why_empty);
}

static struct perf_reading times_of(const struct series *series)
{
    bool has_counters = series && series->scope == SCOPE_CPU && series->kind == SERIES_EVENT;

    return has_counters ? series_raw(series) : (struct perf_reading){0};
}

static const struct tally *tally_of(const struct query *query)
{
    return series_tally(query->series, query->instance);
}

static unsigned count_active(int client)
{
    uint64_t *mark = &the_agent.clients[client].pause_mark;

    return pause_was_missed(&the_agent.pause, mark) ? 0
                                                    : engine_summarize(the_agent.engine).n_counters;
}

static char *list_paused_cpus(void)
{
    AUTO(cpuset_clear)
    struct cpuset cpus = cpuset_common(&the_agent.pause.cpus, &the_agent.host->topology.online);

    return cpus.n_ranges > 0 ? cpuset_format(&cpus) : xstrdup("");
}

static char *list_members(const struct series *sum)
{
    AUTO(strings_clear) struct strings names = {0};

    ARRAY_FOREACH (member, sum->members, sum->n_members)
        strings_take(&names, xstrdup(member->event->name));
    return strings_join(&names, "\n");
}

GETTER(get_version, cp, xstrdup(PERFEVENT_VERSION))
GETTER(get_active, ul, count_active(query->client))
GETTER(get_config_errors, ul, the_agent.reading.n_errors)
GETTER(get_config_stale, ul, the_agent.reading.n_stale)
GETTER(get_config_reason, cp, xstrdup(the_agent.reading.reason ? the_agent.reading.reason : ""))
GETTER(get_config_differs, cp, reload_list_differences(&the_agent))
GETTER(get_reload, ul, agent_is_changing(&the_agent) || follow_is_busy(the_agent.follower))
GETTER(get_refused, ull, the_agent.limits.n_refused)
GETTER(get_state, cp, xstrdup(state_name(state_of(query->series))))
GETTER(get_reason, cp, reason_of(query->series))
GETTER(get_counting, ul, state_of(query->series) == STATE_COUNTING)
GETTER(get_optional, ul, query->series &&series_origin(query->series).is_optional)
GETTER(get_total_enabled, ull, times_of(query->series).enabled)
GETTER(get_total_running, ull, times_of(query->series).running)
GETTER(get_lost, ull, query->series ? query->series->gaps.length : 0)
GETTER(get_paused, ul, the_agent.pause.n_changes % 2)
GETTER(get_pauses, ull, (the_agent.pause.n_changes + 1) / 2)
GETTER(get_paused_cpus, cp, list_paused_cpus())
GETTER(get_paused_time, ull, pause_time(&the_agent.pause))
GETTER(get_holders, cp, server_list_holders(the_agent.pause.server))
GETTER(get_bpf_reads, ul, engine_reads_with_bpf(the_agent.engine))
GETTER(get_bpf_jobs, ul, follow_bpf_use(the_agent.follower).counts_jobs)
GETTER(get_bpf_lost, ul, follow_bpf_use(the_agent.follower).is_lost)
GETTER(get_bpf_reason, cp, xstrdup(follow_bpf_use(the_agent.follower).reason))
GETTER(get_resctrl_reason, cp, resctrl_explain(&the_agent.resctrl))
GETTER(get_derived_active, ul, engine_summarize(the_agent.engine).n_derived)
GETTER(get_followed, ul, follow_report(the_agent.follower).n_followed)
GETTER(get_omitted, ul, follow_report(the_agent.follower).n_omitted)
GETTER(get_since, d, the_agent.start_date)
GETTER(get_dropped, ull, follow_report(the_agent.follower).n_dropped)

GETTER(get_expression, cp, formula_format(&query->series->formula->formula))

GETTER_IF(get_rmids, the_agent.resctrl.n_rmids > 0, ul, (unsigned) the_agent.resctrl.n_rmids)
GETTER_IF(get_encoding, query->series && query->series->group, cp,
          encoding_text(&query->series->event->encoding))
GETTER_IF(get_members, query->series->n_members > 0, cp, list_members(query->series))
GETTER_IF(get_enabled, tally_of(query), ull, tally_of(query)->raw.enabled)
GETTER_IF(get_running, tally_of(query), ull, tally_of(query)->raw.running)

GETTER_BY(get_watched_since, follow_watched_since(the_agent.follower, &ret->d))
GETTER_BY(get_free_counters, spare_count(&the_agent, &ret->ul))
GETTER_BY(get_result, series_value(query->series, query->instance, &ret->d))
GETTER_BY(get_interval, engine_interval(the_agent.engine, query->series, query->client, &ret->d))

static bool get_cgroup_reason(const struct query *query, pmAtomValue *ret)
{
    char *reason = follow_describe_scan(the_agent.follower);

    (void) query;
    ret->cp = reason ? reason : xstrdup("");
    return true;
}

static bool get_fault(const struct query *query, pmAtomValue *ret)
{
    ret->cp = series_fault(query->series);
    return ret->cp != NULL;
}

static struct fact *fact_in(const struct facts *facts, const struct metric_def *def)
{
    return (struct fact *) ((const char *) facts + def->fact);
}

static struct fact merged(const struct metric_def *def, const struct facts *earlier,
                          const struct facts *life)
{
    struct fact first = *fact_in(earlier, def), latest = *fact_in(life, def);
    bool are_known = first.is_known && latest.is_known;

    if (def->merge == MERGE_SUM)
        return (struct fact){are_known, .number = first.number + latest.number};
    if (def->merge == MERGE_OR)
        return (struct fact){are_known, .number = first.number | latest.number};
    if (def->merge == MERGE_MAX)
        return (struct fact){are_known, .number = MAX(first.number, latest.number)};
    return def->merge == MERGE_FIRST ? first : latest;
}

void merge_facts(struct facts *earlier, const struct facts *life)
{
    const struct facts before = *earlier;

    ARRAY_FOREACH (def, metric_defs, n_metric_defs)
        if (def->merge != MERGE_NONE)
            *fact_in(earlier, def) = merged(def, &before, life);
}

static struct fact fact_of(const struct query *query)
{
    const struct job *job = query->job;

    return job->earlier ? merged(query->def, job->earlier, job->facts)
                        : *fact_in(job->facts, query->def);
}

static bool get_fact(const struct query *query, pmAtomValue *ret)
{
    struct fact fact = fact_of(query);

    if (!fact.is_known)
        return false;
    if (query->def->type == PM_TYPE_STRING)
        ret->cp = xstrdup(fact.text);
    else if (query->def->type == PM_TYPE_DOUBLE)
        ret->d = fact.real;
    else if (query->def->type == PM_TYPE_U32)
        ret->ul = (uint32_t) fact.number;
    else
        ret->ull = fact.number;
    return true;
}

GETTER(get_complete, ul, fact_of(query).number == 0)
GETTER(get_gaps, cp, gaps_format((unsigned) fact_of(query).number))

static bool may_see(const struct query *query, struct fact owner)
{
    return client_may_see(&the_agent.clients[query->client], owner);
}

static char *list_lacks(const struct query *query)
{
    unsigned hidden = may_see(query, query->job->facts->sole_user) ? 0 : 1U << LACK_HIDDEN;

    return words_format(lack_kinds, N_LACKS, (unsigned) fact_of(query).number | hidden);
}

GETTER_BY(get_uid, may_see(query, query->job->facts->uid) && get_fact(query, ret))
GETTER_BY(get_programs, may_see(query, query->job->facts->sole_user) && get_fact(query, ret))
GETTER(get_lacks, cp, list_lacks(query))

/* A neighbour's program may be anyone's, so the job's owner has no claim to its name. */
static bool get_neighbours(const struct query *query, pmAtomValue *ret)
{
    const struct facts *facts = query->job->facts;
    bool has_programs = may_see(query, (struct fact){0});

    ret->cp = text_copy(has_programs ? facts->neighbours.text : facts->neighbour_jobs.text);
    return ret->cp != NULL;
}

/* The last part of the metric's name is the file's. */
static bool get_resctrl_file(const struct query *query, pmAtomValue *ret)
{
    const struct metric_def *def = query->def;
    const struct resctrl_file file = {strrchr(def->name, '.') + 1, def->type == PM_TYPE_DOUBLE,
                                      def->semantics == PM_SEM_INSTANT};
    long double value;

    if (!resctrl_read(&the_agent.resctrl, query->domain, &file, &value))
        return false;
    if (file.is_fraction)
        ret->d = (double) value;
    else
        ret->ull = (uint64_t) fmodl(value, 0x1p64L);
    return true;
}

/* A path adds its earlier lives to each total, and has a value if its latest life has one. */
static bool get_count(const struct query *query, pmAtomValue *ret)
{
    bool is_known = series_count(query->series, query->instance, &ret->ull);
    uint64_t earlier = 0;

    if (query->job && query->job->earlier)
        series_count(query->series, query->job->earlier_instance, &earlier);
    ret->ull += earlier;
    return is_known;
}

static bool get_sum(const struct query *query, pmAtomValue *ret)
{
    bool is_known = series_sum(query->series, query->instance, &ret->d);
    double earlier = 0;

    if (query->job && query->job->earlier)
        series_sum(query->series, query->job->earlier_instance, &earlier);
    ret->d += earlier;
    return is_known && isfinite(ret->d);
}

static bool get_duty(const struct query *query, pmAtomValue *ret)
{
    struct perf_reading times, earlier = {0};
    bool is_known = series_times(query->series, query->instance, &times);

    if (query->job && query->job->earlier)
        series_times(query->series, query->job->earlier_instance, &earlier);
    perf_reading_add(&times, &earlier);
    if (!is_known || times.enabled == 0)
        return false;
    ret->d = (double) times.running / (double) times.enabled;
    return true;
}

/* A new metric avoids items 0 and 1, which may be an event's in stock's archives. */
#define FIXED(cluster, item) N_FAMILIES, PMDA_PMID(cluster, item)

/* Ends the row of a job's fact: its field in struct facts, and how a path merges its lives'. */
#define FACT(field, merge) merge, offsetof(struct facts, field)

/* The same for a fact of the account, and for a list. */
#define ACCOUNT(field, merge) FACT(field, merge), NEEDS_ACCOUNT
#define LIST(field) FACT(field, MERGE_LATEST), NEEDS_LISTS

/* Archives hold these numbers and descriptors, so none may ever change. */
static const struct metric_def rows[] = {
    {"version", FIXED(0, 0), INDOM_NONE, PM_TYPE_STRING, PM_SEM_DISCRETE, UNITS_NONE, get_version,
     "Version of the perfevent agent",
     "The version of pmdaperfevent, as its --version option prints it."},
    {"active", FIXED(0, 1), INDOM_NONE, PM_TYPE_32, PM_SEM_DISCRETE, UNITS_NONE, get_active,
     "Perf counters that are counting now",
     "One for each event on each CPU that it is counted on. RAPL events use none.\n"
     "\n"
     "It is 0 if perfalloc(1) has paused them at any time since this client last\n"
     "fetched it or, for a client's first fetch, since any client did. So a series\n"
     "with no 0 in it has no gap."},
    {"counters.free", FIXED(12, 2), INDOM_NONE, PM_TYPE_U32, PM_SEM_INSTANT, UNITS_NONE,
     get_free_counters, "General counters left for other programs, on the CPU with the fewest",
     "The core's general counters, less those of the agent and the NMI watchdog. At 0,\n"
     "users' perf and PAPI count nothing without perfalloc(1). Without BPF, the events\n"
     "of the followed jobs are taken off too. A paused or skipped CPU has none of ours.\n"
     "\n"
     "It has no value without a PMU, if the kernel's driver does not tell, while\n"
     "counters are being opened or switched, or from a change of kernel.nmi_watchdog\n"
     "until the next reload."},
    {"config.errors", FIXED(0, 2), INDOM_NONE, PM_TYPE_U32, PM_SEM_DISCRETE, UNITS_NONE,
     get_config_errors, "Lines of perfevent.conf that were not understood",
     "The agent's log gives each as FILE:LINE: cause. A file that cannot be read\n"
     "at all counts as one. An event that this host lacks is not an error: see\n"
     "perfevent.event.state."},
    {"config.stale", FIXED(0, 15), INDOM_NONE, PM_TYPE_U32, PM_SEM_DISCRETE, UNITS_NONE,
     get_config_stale, "Files whose new text the last reload refused",
     "Each keeps its last good text, or is left out if it has had none. The others'\n"
     "changes apply. perfevent.config.reason has the errors."},
    {"config.reason", FIXED(0, 16), INDOM_NONE, PM_TYPE_STRING, PM_SEM_DISCRETE, UNITS_NONE,
     get_config_reason, "What was wrong with the files when they were last read",
     "The first 20 errors, each on a line as FILE:LINE: cause; or empty."},
    {"config.differs", FIXED(0, 17), INDOM_NONE, PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE,
     get_config_differs, "The files whose text on disk is not the one in force",
     "One path on each line, or empty. A file is here if it was edited, added or\n"
     "removed since the last reload, or if that refused it. A fetch reads the files."},
    {"control.reload", FIXED(0, 9), INDOM_NONE, PM_TYPE_U32, PM_SEM_INSTANT, UNITS_NONE, get_reload,
     "Root stores 1 here to reload perfevent.conf",
     "It does what SIGHUP does, and does not wait; 'pcp perfevent reload' does. The\n"
     "metric reads 1 while the agent is still opening or closing counters, and\n"
     "otherwise 0."},
    {"refused", FIXED(15, 5), INDOM_NONE, PM_TYPE_U64, PM_SEM_COUNTER, UNITS_COUNT, get_refused,
     "Requests that were refused because a user was past a limit",
     "Each user but root gets 20 readings a second of energy, 100 of other counts,\n"
     "and a share of the agent's time. The agent's log names one user a minute."},
    {"event.state", FIXED(0, 3), INDOM_EVENTS, PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE,
     get_state, "What each configured event is doing",
     "    counting     it counts, on the CPUs where it opened\n"
     "    starved      on some CPU it is open, but gets no time on a counter\n"
     "    paused       perfalloc(1) holds the counters\n"
     "    unavailable  this host cannot count it\n"
     "    invalid      its line in perfevent.conf is wrong\n"
     "perfevent.event.reason says why."},
    {"event.reason", FIXED(0, 4), INDOM_EVENTS, PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE,
     get_reason, "Why an event is not counting, and the remedy",
     "Empty when the event counts on every CPU that perfevent.conf asks for, and has\n"
     "had no gap for a day. If the file gives no events at all, the one instance is\n"
     "perfevent.conf."},
    {"event.counting", FIXED(0, 5), INDOM_EVENTS, PM_TYPE_U32, PM_SEM_INSTANT, UNITS_NONE,
     get_counting, "1 if the event's state is counting, and otherwise 0",
     "The same fact as perfevent.event.state, for tools that take only numbers."},
    {"event.optional", FIXED(0, 18), INDOM_EVENTS, PM_TYPE_U32, PM_SEM_DISCRETE, UNITS_NONE,
     get_optional, "1 if perfevent.conf says that a host may lack the event, and otherwise 0",
     "An alert on perfevent.event.counting can leave these events out."},
    {"event.enabled", FIXED(0, 10), INDOM_EVENTS, PM_TYPE_U64, PM_SEM_COUNTER, UNITS_NANOSECONDS,
     get_total_enabled, "Time for which the event has been switched on, over all its CPUs",
     "With perfevent.event.running, it lets one rule watch the duty of every event.\n"
     "It is 0 for a derived or a cgroup's event, which has no counters of its own."},
    {"event.running", FIXED(0, 11), INDOM_EVENTS, PM_TYPE_U64, PM_SEM_COUNTER, UNITS_NANOSECONDS,
     get_total_running, "Time for which the event has had a counter, over all its CPUs",
     "If it grows more slowly than perfevent.event.enabled, the event is multiplexed."},
    {"event.lost", FIXED(0, 12), INDOM_EVENTS, PM_TYPE_U64, PM_SEM_COUNTER, UNITS_NANOSECONDS,
     get_lost, "Time for which the event's count may lack a part, over all its CPUs",
     "A rate is too low over any interval in which this grew; perfevent.event.reason\n"
     "says why. A pause is not included. It is 0 for a derived or a cgroup's event:\n"
     "see the events that those are made of."},
    {"about.encoding", FIXED(15, 2), INDOM_EVENTS, PM_TYPE_STRING, PM_SEM_DISCRETE, UNITS_NONE,
     get_encoding, "What the kernel is asked to count for each event",
     "As 'pcp perfevent check' shows it: type=1 config=0x2 exclude=kernel,hv."},
    {"about.members", FIXED(15, 3), INDOM_DERIVED, PM_TYPE_STRING, PM_SEM_DISCRETE, UNITS_NONE,
     get_members, "The events that a derived event adds up now",
     "One name on each line. It has no value if no alternative can be used."},
    {"about.fault", FIXED(15, 4), INDOM_DERIVED, PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE,
     get_fault, "Why a derived event has no values at a scope, and the remedy",
     "It has no value if the derived event is in order. A member may still be in\n"
     "trouble: see perfevent.event.reason."},
    {"perfalloc.paused", FIXED(0, 6), INDOM_NONE, PM_TYPE_U32, PM_SEM_INSTANT, UNITS_NONE,
     get_paused, "1 while perfalloc holds any of the counters, and otherwise 0",
     "During a pause each event keeps the count that it had reached. Energy goes on."},
    {"perfalloc.pauses", FIXED(0, 7), INDOM_NONE, PM_TYPE_U64, PM_SEM_COUNTER, UNITS_COUNT,
     get_pauses, "Times that perfalloc has paused the counters",
     "Holders that overlap make one pause."},
    {"perfalloc.holders", FIXED(0, 8), INDOM_NONE, PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE,
     get_holders, "The processes that hold perfalloc's lock",
     "A list such as \"pid 4242 uid 1000, pid 4243 uid 1000\", or empty. A command\n"
     "that runs under perfalloc is listed beside it. It names at most 64, and ends\n"
     "with \"and possibly others\" if the host has too many file locks to search."},
    {"perfalloc.cpus", FIXED(0, 13), INDOM_NONE, PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE,
     get_paused_cpus, "The CPUs whose counters perfalloc holds",
     "A list such as 0-3,8, or empty. An ordinary user gets only the CPUs of that\n"
     "user's cpuset. The uncore counters stop only with the whole machine."},
    {"perfalloc.time", FIXED(0, 14), INDOM_NONE, PM_TYPE_U64, PM_SEM_COUNTER, UNITS_NANOSECONDS,
     get_paused_time, "Time for which perfalloc has held any of the counters",
     "A package's or the host's total is too low over any interval in which this grew."},
    {"bpf.reads", FIXED(9, 2), INDOM_NONE, PM_TYPE_U32, PM_SEM_INSTANT, UNITS_NONE, get_bpf_reads,
     "1 if BPF reads the counters",
     "It reads all of a CPU's counters in one interrupt. Without it, the values are\n"
     "the same, and each counter takes an interrupt of its own."},
    {"bpf.jobs", FIXED(9, 3), INDOM_NONE, PM_TYPE_U32, PM_SEM_INSTANT, UNITS_NONE, get_bpf_jobs,
     "1 if BPF counts the jobs",
     "It is 0 if the kernel's cgroup events count them, or if [cgroup] has nothing to\n"
     "count. Without BPF, a job that starts fast is late, and gets only the events\n"
     "that fit beside the host's."},
    {"bpf.lost", FIXED(9, 4), INDOM_NONE, PM_TYPE_U32, PM_SEM_INSTANT, UNITS_NONE, get_bpf_lost,
     "1 if the agent would use BPF, and cannot",
     "It is 0 under --no-bpf, and in a build without BPF. The alerts watch it."},
    {"bpf.reason", FIXED(9, 5), INDOM_NONE, PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE,
     get_bpf_reason, "Why BPF is not in use, and the remedy",
     "If the kernel refused a program, this quotes its verifier, or else libbpf. It is\n"
     "empty if BPF is in use wherever the agent has a use for it."},
    {"resctrl.reason", FIXED(3, 2), INDOM_NONE, PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE,
     get_resctrl_reason, "Why resctrl's metrics have no values, and the remedy",
     "Empty when the energy, perf and L3 files are all there."},
    {"resctrl.rmids", FIXED(3, 3), INDOM_NONE, PM_TYPE_U32, PM_SEM_DISCRETE, UNITS_NONE, get_rmids,
     "Resctrl groups that can be monitored at once",
     "The smaller of the kernel's num_rmids files. The root group takes one."},
    {"resctrl.energy.core_energy", FIXED(4, 2), INDOM_RESCTRL_PACKAGES, PM_TYPE_DOUBLE,
     PM_SEM_COUNTER, UNITS_JOULES, get_resctrl_file,
     "Joules used by the cores that ran the group's tasks",
     "From Intel's Application Energy Telemetry, for each package. It leaves out the\n"
     "L3 cache, memory and I/O. A control group includes its monitor groups. A new\n"
     "group need not start at 0."},
    {"resctrl.energy.activity", FIXED(4, 3), INDOM_RESCTRL_PACKAGES, PM_TYPE_DOUBLE, PM_SEM_COUNTER,
     UNITS_FARADS, get_resctrl_file, "Work done by the group's tasks, in farads",
     "The capacitance switched, for each package. Unlike energy, it does not depend\n"
     "on the cores' frequency and voltage."},
    {"resctrl.perf.stalls_llc_hit", FIXED(4, 4), INDOM_RESCTRL_PACKAGES, PM_TYPE_U64,
     PM_SEM_COUNTER, UNITS_COUNT, get_resctrl_file,
     "The group's stalls on loads that hit the last-level cache",
     "For each package. The kernel gives no unit."},
    {"resctrl.perf.stalls_llc_miss", FIXED(4, 5), INDOM_RESCTRL_PACKAGES, PM_TYPE_U64,
     PM_SEM_COUNTER, UNITS_COUNT, get_resctrl_file,
     "The group's stalls on loads that missed the last-level cache",
     "For each package. The kernel gives no unit."},
    {"resctrl.perf.c1_res", FIXED(4, 6), INDOM_RESCTRL_PACKAGES, PM_TYPE_U64, PM_SEM_COUNTER,
     UNITS_COUNT, get_resctrl_file, "The group's residency in the cores' C1 state",
     "For each package. The kernel gives no unit."},
    {"resctrl.perf.c6_res", FIXED(4, 7), INDOM_RESCTRL_PACKAGES, PM_TYPE_U64, PM_SEM_COUNTER,
     UNITS_COUNT, get_resctrl_file, "The group's residency in the cores' C6 state",
     "For each package. The kernel gives no unit."},
    {"resctrl.perf.unhalted_core_cycles", FIXED(4, 8), INDOM_RESCTRL_PACKAGES, PM_TYPE_U64,
     PM_SEM_COUNTER, UNITS_COUNT, get_resctrl_file, "Core cycles used by the group's tasks",
     "For each package, at the cores' own frequency."},
    {"resctrl.perf.unhalted_ref_cycles", FIXED(4, 9), INDOM_RESCTRL_PACKAGES, PM_TYPE_U64,
     PM_SEM_COUNTER, UNITS_COUNT, get_resctrl_file, "Reference cycles used by the group's tasks",
     "For each package, at a constant frequency."},
    {"resctrl.perf.uops_retired", FIXED(4, 10), INDOM_RESCTRL_PACKAGES, PM_TYPE_U64, PM_SEM_COUNTER,
     UNITS_COUNT, get_resctrl_file, "Micro-operations retired by the group's tasks",
     "For each package."},
    {"resctrl.l3.llc_occupancy", FIXED(4, 11), INDOM_RESCTRL_CACHES, PM_TYPE_U64, PM_SEM_INSTANT,
     UNITS_BYTES, get_resctrl_file, "Bytes of the L3 cache that the group holds now",
     "For each cache. A control group includes its monitor groups."},
    {"resctrl.l3.mbm_total_bytes", FIXED(4, 12), INDOM_RESCTRL_CACHES, PM_TYPE_U64, PM_SEM_COUNTER,
     UNITS_BYTES, get_resctrl_file, "The group's traffic between the L3 cache and all memory",
     "For each cache. A control group includes its monitor groups."},
    {"resctrl.l3.mbm_local_bytes", FIXED(4, 13), INDOM_RESCTRL_CACHES, PM_TYPE_U64, PM_SEM_COUNTER,
     UNITS_BYTES, get_resctrl_file, "The group's traffic between the L3 cache and local memory",
     "For each cache. A control group includes its monitor groups."},

    {"hwcounters.*.value", FAMILY_EVENT, 0, INDOM_EVERY_CPU, PM_TYPE_64, PM_SEM_COUNTER,
     UNITS_COUNT, get_count},
    {"hwcounters.*.dutycycle", FAMILY_EVENT, 1, INDOM_EVERY_CPU, PM_TYPE_DOUBLE, PM_SEM_INSTANT,
     UNITS_NONE, get_duty, "Share of the time since the start for which the event had a counter"},
    {"derived.active", FIXED(1, 0), INDOM_NONE, PM_TYPE_32, PM_SEM_DISCRETE, UNITS_NONE,
     get_derived_active, "Derived events that are in force",
     "The [NAME:derived] sections of perfevent.conf that have a usable\n"
     "alternative."},
    {"derived.*.value", FAMILY_DERIVED, 0, INDOM_EVERY_CPU, PM_TYPE_DOUBLE, PM_SEM_COUNTER,
     UNITS_COUNT, get_sum},
    {"times.*.enabled", FAMILY_EVENT, 2, INDOM_EVERY_CPU, PM_TYPE_U64, PM_SEM_COUNTER,
     UNITS_NANOSECONDS, get_enabled, "Time for which the event has been switched on"},
    {"times.*.running", FAMILY_EVENT, 3, INDOM_EVERY_CPU, PM_TYPE_U64, PM_SEM_COUNTER,
     UNITS_NANOSECONDS, get_running, "Time for which the event has had a counter"},

    {"formula.*.value", FAMILY_FORMULA, 0, INDOM_EVERY_CPU, PM_TYPE_DOUBLE, PM_SEM_INSTANT,
     UNITS_NONE, get_result},
    {"formula.*.interval", FAMILY_FORMULA, 1, INDOM_NONE, PM_TYPE_DOUBLE, PM_SEM_INSTANT,
     UNITS_SECONDS, get_interval,
     "Length of the interval of this client's latest value of the formula"},
    {"formula.*.expression", FAMILY_FORMULA, 2, INDOM_NONE, PM_TYPE_STRING, PM_SEM_DISCRETE,
     UNITS_NONE, get_expression, "The formula, over the growth of the metrics that it names"},
    {"package.formula.*.value", FAMILY_FORMULA, 4, INDOM_PACKAGES, PM_TYPE_DOUBLE, PM_SEM_INSTANT,
     UNITS_NONE, get_result},
    {"host.formula.*.value", FAMILY_FORMULA, 5, INDOM_NONE, PM_TYPE_DOUBLE, PM_SEM_INSTANT,
     UNITS_NONE, get_result},
    {"cgroup.formula.*.value", FAMILY_FORMULA, 6, INDOM_CGROUPS, PM_TYPE_DOUBLE, PM_SEM_INSTANT,
     UNITS_NONE, get_result},

    {"package.hwcounters.*.value", FAMILY_EVENT, 4, INDOM_PACKAGES, PM_TYPE_U64, PM_SEM_COUNTER,
     UNITS_COUNT, get_count},
    {"package.derived.*.value", FAMILY_DERIVED, 4, INDOM_PACKAGES, PM_TYPE_DOUBLE, PM_SEM_COUNTER,
     UNITS_COUNT, get_sum},
    {"host.hwcounters.*.value", FAMILY_EVENT, 5, INDOM_NONE, PM_TYPE_U64, PM_SEM_COUNTER,
     UNITS_COUNT, get_count},
    {"host.derived.*.value", FAMILY_DERIVED, 5, INDOM_NONE, PM_TYPE_DOUBLE, PM_SEM_COUNTER,
     UNITS_COUNT, get_sum},

    {"cgroup.followed", FIXED(2, 2), INDOM_NONE, PM_TYPE_U32, PM_SEM_INSTANT, UNITS_NONE,
     get_followed, "Cgroups that are being counted",
     "Those that exist now and match a path in perfevent.conf's [cgroup] section."},
    {"cgroup.omitted", FIXED(2, 3), INDOM_NONE, PM_TYPE_U32, PM_SEM_INSTANT, UNITS_NONE,
     get_omitted, "Cgroups that match [cgroup], and are left out",
     "They are past max=, or past the limit on open files. Each is taken up, oldest\n"
     "first, when another ends. With BPF it has been counted all along. Without\n"
     "it, thousands that a user makes at once may be missing here for some minutes."},
    {"cgroup.dropped", FIXED(2, 4), INDOM_NONE, PM_TYPE_U64, PM_SEM_COUNTER, UNITS_COUNT,
     get_dropped, "Ended cgroups that were forgotten before keep= had passed",
     "The agent remembers 1,024 that have ended, or max= if that is more. A logger\n"
     "may have missed the final totals of those that it forgot."},
    {"cgroup.since", FIXED(2, 11), INDOM_NONE, PM_TYPE_DOUBLE, PM_SEM_DISCRETE, UNITS_SECONDS,
     get_since, "When the agent started, in seconds since the epoch",
     "Where this changes, every total has started again from 0."},
    {"cgroup.watched_since", FIXED(2, 12), INDOM_NONE, PM_TYPE_DOUBLE, PM_SEM_INSTANT,
     UNITS_SECONDS, get_watched_since,
     "Since when no cgroup is missing, in seconds since the epoch",
     "Every cgroup that matches [cgroup], and has existed at any moment since then, is\n"
     "an instance in this fetch, as a path or as a life. While one may be missing, it\n"
     "is the present time. It has no value if perfevent.conf names no cgroups."},
    {"cgroup.reason", FIXED(2, 16), INDOM_NONE, PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE,
     get_cgroup_reason, "Why some jobs cannot be found, and the remedy",
     "A scheduler uses cgroup v1, or a part of the hierarchy cannot be read or watched.\n"
     "Otherwise it is empty."},
    {"cgroup.id", FIXED(2, 13), INDOM_CGROUPS, PM_TYPE_U64, PM_SEM_INSTANT, UNITS_NONE, get_fact,
     "The kernel's id of the cgroup",
     "It is the inode number of the path's latest directory. It has no value if that\n"
     "was removed before the agent could see it.",
     FACT(id, MERGE_LATEST)},
    {"cgroup.lives", FIXED(2, 14), INDOM_CGROUPS, PM_TYPE_U32, PM_SEM_INSTANT, UNITS_NONE, get_fact,
     "Cgroups that the path's totals cover",
     "It grows each time that the path is made again. While it is above 1,\n"
     "perfevent.cgroup.life has each cgroup's own values.",
     FACT(lives, MERGE_SUM)},
    {"cgroup.first_child", FIXED(2, 15), INDOM_CGROUPS, PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE,
     get_fact, "The name of the first cgroup that was made in the cgroup",
     "For Slurm it is a step, such as step_batch. It is empty if there has been none,\n"
     "and has no value if that is unknown. It is cut at 63 bytes, and then escaped as\n"
     "an instance's name is.",
     FACT(first_child, MERGE_LATEST), NEEDS_CHILD},
    {"cgroup.complete", FIXED(2, 5), INDOM_CGROUPS, PM_TYPE_U32, PM_SEM_INSTANT, UNITS_NONE,
     get_complete, "1 if the cgroup's totals lack nothing, and otherwise 0",
     "It is 1 only if all the events of [cgroup] have counted for all the time that\n"
     "the cgroup has run since it was made. perfevent.cgroup.gaps says why not.\n"
     "Multiplexing is no gap: each event's dutycycle tells that.",
     FACT(gaps, MERGE_OR)},
    {"cgroup.gaps", FIXED(2, 6), INDOM_CGROUPS, PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE,
     get_gaps, "Why the cgroup's totals may lack a part",
     "Empty, or some of these words, with a space between:\n"
     "    late     it ran before the agent counted it\n"
     "    paused   it ran on a CPU that perfalloc(1) held\n"
     "    skipped  it ran on a CPU in skip_cpus\n"
     "    reload   a reload added or reopened one of its events\n"
     "    lost     an event was not counting, as when a CPU has just come online",
     FACT(gaps, MERGE_OR)},
    {"cgroup.cputime", FIXED(2, 7), INDOM_CGROUPS, PM_TYPE_U64, PM_SEM_COUNTER, UNITS_NANOSECONDS,
     get_fact, "CPU time that the cgroup ran while it was counted",
     "With perfevent.cgroup.missed, it adds up to about usage_usec in its cpu.stat.",
     FACT(cputime, MERGE_SUM)},
    {"cgroup.missed", FIXED(2, 8), INDOM_CGROUPS, PM_TYPE_U64, PM_SEM_COUNTER, UNITS_NANOSECONDS,
     get_fact, "CPU time that the cgroup ran while it was not counted",
     "It has no value if the cgroup was removed before that could be measured. An\n"
     "event that was added later, or that never counts, adds nothing here.",
     FACT(missed, MERGE_SUM)},
    {"cgroup.started", FIXED(2, 9), INDOM_CGROUPS, PM_TYPE_DOUBLE, PM_SEM_INSTANT, UNITS_SECONDS,
     get_fact, "When the cgroup was made, in seconds since the epoch",
     "It has no value for one that is older than the agent. If the path is made\n"
     "again, its totals go on, and this stays.",
     FACT(started, MERGE_FIRST)},
    {"cgroup.ended", FIXED(2, 10), INDOM_CGROUPS, PM_TYPE_DOUBLE, PM_SEM_INSTANT, UNITS_SECONDS,
     get_fact, "When the cgroup was removed, in seconds since the epoch",
     "It has no value before then. Without BPF, it is when the agent heard of it.",
     FACT(ended, MERGE_LATEST)},
    {"cgroup.lacks", FIXED(2, 20), INDOM_CGROUPS, PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE,
     get_lacks, "Why some facts about the cgroup have no value",
     "Empty, or some of these words, with a space between:\n"
     "    bpf     the agent cannot use BPF; perfevent.bpf.reason says why\n"
     "    kernel  this kernel does not keep them, or has over 1,024 CPUs\n"
     "    memcg   the cgroup has no memory controller of version 2\n"
     "    psi     the kernel does not track waits for memory; boot with psi=1\n"
     "    gone    the cgroup was removed before its files were read\n"
     "    unrun   it has not run since the agent began to follow it\n"
     "    shared  it could use the whole machine, and other jobs ran too\n"
     "    nested  it is inside one followed cgroup, and holds another\n"
     "    room    the agent had no room for its lists\n"
     "    hidden  this client may not learn its owner and programs",
     ACCOUNT(lacks, MERGE_OR)},
    {"cgroup.uid", FIXED(2, 21), INDOM_CGROUPS, PM_TYPE_U32, PM_SEM_INSTANT, UNITS_NONE, get_uid,
     "The cgroup's owner",
     "The first user other than root that ran there, or else 0. Where /proc hides\n"
     "users from each other, only root and that user get it.",
     ACCOUNT(uid, MERGE_LATEST)},
    {"cgroup.cpus", FIXED(2, 22), INDOM_CGROUPS, PM_TYPE_DOUBLE, PM_SEM_INSTANT, UNITS_NONE,
     get_fact, "The CPUs that the cgroup was allocated",
     "Its cpuset or its quota, whichever is less. Without a cpuset, the CPUs that its\n"
     "tasks were allowed stand in. It has no value for a cgroup that could use the\n"
     "whole machine while other jobs ran.",
     ACCOUNT(cpus, MERGE_LATEST)},
    {"cgroup.cpuset", FIXED(2, 23), INDOM_CGROUPS, PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE,
     get_fact, "Which CPUs the cgroup was allocated",
     "A list such as 0-3,8. Under a quota, perfevent.cgroup.cpus may be fewer.",
     ACCOUNT(cpuset, MERGE_LATEST)},
    {"cgroup.cores", FIXED(2, 41), INDOM_CGROUPS, PM_TYPE_U32, PM_SEM_INSTANT, UNITS_NONE, get_fact,
     "The physical cores that the cgroup's CPUs are on",
     "With SMT it may be fewer than perfevent.cgroup.cpus. It has no value where that\n"
     "has none, or is a quota of less than perfevent.cgroup.cpuset.",
     ACCOUNT(cores, MERGE_LATEST)},
    {"cgroup.wait.own", FIXED(2, 24), INDOM_CGROUPS, PM_TYPE_U64, PM_SEM_COUNTER, UNITS_NANOSECONDS,
     get_fact, "Time that its threads were ready to run, while its own had the CPU",
     "It is a sum over the threads, and includes the time that an idle CPU takes to\n"
     "wake. A wait is added once the thread has run again.",
     ACCOUNT(wait_own, MERGE_SUM)},
    {"cgroup.wait.others", FIXED(2, 25), INDOM_CGROUPS, PM_TYPE_U64, PM_SEM_COUNTER,
     UNITS_NANOSECONDS, get_fact,
     "Time that its threads were ready to run, while other tasks had the CPU",
     "It is a sum over the threads. perfevent.cgroup.neighbours names those tasks.",
     ACCOUNT(wait_others, MERGE_SUM)},
    {"cgroup.wait.throttled", FIXED(2, 26), INDOM_CGROUPS, PM_TYPE_U64, PM_SEM_COUNTER,
     UNITS_NANOSECONDS, get_fact, "Time that its threads were held back by a CPU quota",
     "For its own quota it is throttled_usec in its cpu.stat. With BPF, the quotas of\n"
     "the cgroups above and below it count too.",
     ACCOUNT(wait_throttled, MERGE_SUM)},
    {"cgroup.wait.io", FIXED(2, 27), INDOM_CGROUPS, PM_TYPE_U64, PM_SEM_COUNTER, UNITS_NANOSECONDS,
     get_fact, "Time that its threads were blocked on I/O",
     "It is a sum over the threads, of iowait and of uninterruptible or killable\n"
     "sleeps, as for a journal or a file server. vfork, a freezer and the lock of a\n"
     "memory map are left out. It grows while the sleeps last.",
     ACCOUNT(wait_io, MERGE_SUM)},
    {"cgroup.wait.memory", FIXED(2, 28), INDOM_CGROUPS, PM_TYPE_U64, PM_SEM_COUNTER,
     UNITS_NANOSECONDS, get_fact, "Time that its threads were blocked on reclaim or swap",
     "It is a sum over the threads, of the sleeps that the kernel calls memory stalls\n"
     "and of those for a page to come back from swap. Without the kernel's pressure\n"
     "information it has no value, and waits for swap count as I/O.",
     ACCOUNT(wait_memory, MERGE_SUM)},
    {"cgroup.memory.current", FIXED(2, 29), INDOM_CGROUPS, PM_TYPE_U64, PM_SEM_INSTANT, UNITS_BYTES,
     get_fact, "The memory that the cgroup holds",
     "Its memory.current, which includes the page cache.", ACCOUNT(memory_current, MERGE_LATEST)},
    {"cgroup.memory.anon", FIXED(2, 40), INDOM_CGROUPS, PM_TYPE_U64, PM_SEM_INSTANT, UNITS_BYTES,
     get_fact, "The memory that the cgroup holds, and that no file backs",
     "The sum of anon and shmem in its memory.stat, which only swap can reclaim. It has\n"
     "no value once the cgroup has been removed.",
     FACT(memory_anon, MERGE_LATEST), NEEDS_ACCOUNT | NEEDS_ANON},
    {"cgroup.memory.peak", FIXED(2, 30), INDOM_CGROUPS, PM_TYPE_U64, PM_SEM_INSTANT, UNITS_BYTES,
     get_fact, "The most memory that the cgroup has held",
     "Its memory.peak, which includes the page cache.", ACCOUNT(memory_peak, MERGE_MAX)},
    {"cgroup.memory.limit", FIXED(2, 31), INDOM_CGROUPS, PM_TYPE_U64, PM_SEM_INSTANT, UNITS_BYTES,
     get_fact, "The most memory that the cgroup may hold",
     "Its memory.max. It has no value if there is no limit.", ACCOUNT(memory_limit, MERGE_LATEST)},
    {"cgroup.memory.oom_kills", FIXED(2, 32), INDOM_CGROUPS, PM_TYPE_U64, PM_SEM_COUNTER,
     UNITS_COUNT, get_fact, "Its processes that were killed for lack of memory",
     "oom_kill in its memory.events.", ACCOUNT(oom_kills, MERGE_SUM)},
    {"cgroup.io.read_bytes", FIXED(2, 33), INDOM_CGROUPS, PM_TYPE_U64, PM_SEM_COUNTER, UNITS_BYTES,
     get_fact, "Bytes that its tasks had read from storage",
     "The sum of their read_bytes in /proc/PID/io, which includes network file systems.",
     ACCOUNT(read_bytes, MERGE_SUM)},
    {"cgroup.io.write_bytes", FIXED(2, 34), INDOM_CGROUPS, PM_TYPE_U64, PM_SEM_COUNTER, UNITS_BYTES,
     get_fact, "Bytes that its tasks have sent to storage, or to its cache",
     "The sum of their write_bytes in /proc/PID/io.", ACCOUNT(write_bytes, MERGE_SUM)},
    {"cgroup.used.programs", FIXED(2, 35), INDOM_CGROUPS, PM_TYPE_STRING, PM_SEM_INSTANT,
     UNITS_NONE, get_programs, "Seconds of CPU time of the cgroup's largest programs",
     "Such as \"gmx=81.5 python3=2.25 *=0.02\", where * is all the rest. Where /proc\n"
     "hides users from each other, only root and the cgroup's owner get it.",
     LIST(programs)},
    {"cgroup.used.steps", FIXED(2, 36), INDOM_CGROUPS, PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE,
     get_fact, "Seconds of CPU time of the cgroup's largest children",
     "Such as \"step_0=81.5 step_batch=0.02\", where * is all the rest.", LIST(steps)},
    {"cgroup.used.ranks", FIXED(2, 37), INDOM_CGROUPS, PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE,
     get_fact, "Seconds of CPU time of each of Slurm's tasks",
     "Such as \"0=40.7 1=40.8\". Each is a sum over the job's numbered steps.", LIST(ranks)},
    {"cgroup.used.cpus", FIXED(2, 38), INDOM_CGROUPS, PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE,
     get_fact, "Seconds that the cgroup ran on each of its CPUs",
     "Such as \"4=81.5 5=0\". It has no value unless the cgroup has CPUs of its own.",
     LIST(each_cpu)},
    {"cgroup.neighbours", FIXED(2, 39), INDOM_CGROUPS, PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE,
     get_neighbours, "Seconds for which others had a CPU that the cgroup was waiting for",
     "Such as \"/batch/job7=12.5 rsync=0.4 *=0.1\": jobs by their paths, other tasks by\n"
     "their programs, and the rest. Where /proc hides users from each other, only root\n"
     "gets the programs.",
     LIST(neighbours)},
    {"cgroup.hwcounters.*.value", FAMILY_CGROUP_EVENT, 0, INDOM_CGROUPS, PM_TYPE_64, PM_SEM_COUNTER,
     UNITS_COUNT, get_count},
    {"cgroup.hwcounters.*.dutycycle", FAMILY_CGROUP_EVENT, 1, INDOM_CGROUPS, PM_TYPE_DOUBLE,
     PM_SEM_INSTANT, UNITS_NONE, get_duty,
     "Share of the cgroup's CPU time for which the event had a counter"},
    {"cgroup.derived.*.value", FAMILY_CGROUP_DERIVED, 0, INDOM_CGROUPS, PM_TYPE_DOUBLE,
     PM_SEM_COUNTER, UNITS_COUNT, get_sum},
};

struct metric_def *metric_defs;
size_t n_metric_defs;

static bool has_twin(const struct metric_def *row)
{
    return row->indom == INDOM_CGROUPS && row->family != FAMILY_FORMULA &&
           !text_equal(row->name, "cgroup.lives");
}

/* A fixed metric's twin has the same item in cluster 5, and an event's has the leaf two higher. */
static struct metric_def twin_of(const struct metric_def *row)
{
    struct metric_def twin = *row;

    twin.name = xasprintf("cgroup.life.%s", text_after(row->name, "cgroup."));
    twin.number = row->family == N_FAMILIES ? PMDA_PMID(5, row->number & 1023) : row->number + 2;
    twin.indom = INDOM_LIVES;
    if (row->help)
        twin.help = xasprintf("As perfevent.%s, for each single cgroup of a path that\n"
                              "has been made more than once.",
                              row->name);
    return twin;
}

void metric_defs_init(void)
{
    if (metric_defs)
        return;
    ARRAY_FOREACH (row, rows, ARRAY_SIZE(rows))
        *ARRAY_APPEND(metric_defs, n_metric_defs) = *row;
    ARRAY_FOREACH (row, rows, ARRAY_SIZE(rows))
        if (has_twin(row))
            *ARRAY_APPEND(metric_defs, n_metric_defs) = twin_of(row);
}

enum scope metric_def_scope(const struct metric_def *def)
{
    if (indom_is_of_jobs(def->indom))
        return SCOPE_CGROUP;
    if (def->indom == INDOM_PACKAGES)
        return SCOPE_PACKAGE;
    return def->indom == INDOM_NONE ? SCOPE_HOST : SCOPE_CPU;
}

bool metric_name_is_dynamic(const char *name)
{
    size_t length = strcspn(name, ".");

    ARRAY_FOREACH (def, metric_defs, n_metric_defs)
        if (def->family != N_FAMILIES && strncmp(def->name, name, length) == 0 &&
            def->name[length] == '.')
            return true;
    return false;
}
