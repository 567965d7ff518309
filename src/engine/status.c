// SPDX-License-Identifier: GPL-2.0-or-later
/* Whether a series counts and, in words, why not. */
#include "engine/internal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "os/caller.h"

enum {
    OTHER_FDS = 32, /* For pmcd's connection, the log, the id file and the like, and some more. */
    STARVATION = 1, /* Not an errno: the counter is open, but gets no time. */
};

const char *state_name(enum state state)
{
    static const char *const names[] = {
        [STATE_COUNTING] = "counting",       [STATE_STARVED] = "starved", [STATE_PAUSED] = "paused",
        [STATE_UNAVAILABLE] = "unavailable", [STATE_INVALID] = "invalid",
    };

    return names[state];
}

static int trouble_of(const struct group *group, const struct counter *counter)
{
    const struct tally *tally = series_tally(group->members[0], counter->instance);

    if (counter->error == -ENODATA || (counter->is_open && tally && tally_is_starved(tally)))
        return STARVATION;
    return counter->error;
}

static enum state group_state(const struct group *group)
{
    enum state state = STATE_UNAVAILABLE;

    ARRAY_FOREACH (counter, group->counters, group->n_counters) {
        if (counter->is_open && !counter->is_on)
            return STATE_PAUSED;
        if (trouble_of(group, counter) == STARVATION)
            return STATE_STARVED;
        if (counter->is_open && counter->error == 0)
            state = STATE_COUNTING;
    }
    return state;
}

size_t group_count_failures(const struct group *group, const struct counter **ret_one)
{
    size_t count = 0;

    ARRAY_FOREACH (counter, group->counters, group->n_counters) {
        if (counter->error < 0) {
            *ret_one = counter;
            count++;
        }
    }
    return count;
}

static enum state event_state(const struct series *event)
{
    const struct group *group = event->group;
    const struct counter *failed;
    bool has_only_failures;
    enum state state;

    if (!group)
        return event->event && event->event->verdict == PLAN_INVALID ? STATE_INVALID
                                                                     : STATE_UNAVAILABLE;
    if (!event->source)
        return group_state(group);
    if (group_lacks_room(group, 0))
        return STATE_UNAVAILABLE;

    /* A cgroup's count adds up the CPUs, so it needs them all. */
    state = group_state(event->source->group);
    has_only_failures =
        group_count_failures(group, &failed) > 0 && group_state(group) == STATE_UNAVAILABLE;
    if (state == STATE_COUNTING && (has_only_failures || !group_is_whole(group)))
        return STATE_UNAVAILABLE;
    return state;
}

static const struct series *first_idle_member(const struct series *sum)
{
    ARRAY_FOREACH (member, sum->members, sum->n_members)
        if (event_state(member->event) != STATE_COUNTING)
            return member->event;
    return NULL;
}

enum state series_state(const struct series *series)
{
    const struct series *idle = first_idle_member(series);

    if (series->formula && series->formula->verdict != PLAN_COUNT)
        return series->formula->verdict == PLAN_INVALID ? STATE_INVALID : STATE_UNAVAILABLE;
    if (series->formula && !idle)
        return series->why_unusable || !series->evaluation ? STATE_UNAVAILABLE : STATE_COUNTING;
    if (series->kind == SERIES_EVENT || idle)
        return event_state(idle ? idle : series);
    if (series->n_members > 0)
        return STATE_COUNTING;
    return series->derived && series->derived->has_error ? STATE_INVALID : STATE_UNAVAILABLE;
}

char *explain_fd_limit(const struct plan *plan, bool jobs_have_counters)
{
    size_t for_jobs =
        jobs_have_counters ? plan->cgroups.max * plan_count_counters(&plan->cgroup_events) : 0;
    AUTO_FREE char *jobs = xasprintf(" for max=%u cgroups", plan->cgroups.max);

    return xasprintf("the limit of %" PRIu64 " open files is too low; raise the hard limit to "
                     "%zu%s (for the agent, LimitNOFILE= in pmcd.service), or count fewer events",
                     perf_raise_fd_limit(),
                     plan_count_counters(&plan->events) + for_jobs + OTHER_FDS,
                     for_jobs > 0 ? jobs : "");
}

static char *privilege_remedy(const struct caller *caller, long level)
{
    const char *capability = level >= PARANOID_ADMIN_ONLY ? "CAP_SYS_ADMIN" : "CAP_PERFMON";

    if (caller->is_in_user_namespace)
        return xstrdup("run outside this container's user namespace");
    if (caller->is_root)
        return xasprintf("give this container or service %s", capability);
    return xasprintf("run as root or with %s", capability);
}

/* The highest level of perf_event_paranoid at which the caller could count. */
static const char *level_needed(const struct caller *caller, enum scope scope, long level)
{
    if (caller->has_perfmon)
        return "2";
    if (scope != SCOPE_TASK)
        return "0";
    return level >= PARANOID_ADMIN_ONLY ? "2, or to 1 for kernel mode too" : "1";
}

/* It names only what is possible for this process. */
char *engine_explain_denial(const struct host *host, enum scope scope, bool is_hardware)
{
    struct caller caller = caller_describe();
    long level = host->paranoid ? strtol(host->paranoid, NULL, 10) : 2;
    int enough = scope == SCOPE_TASK ? 1 : 0;
    AUTO_FREE char *remedy = privilege_remedy(&caller, level);
    char *causes;

    if (level > enough && !caller.has_sys_admin &&
        (!caller.has_perfmon || level >= PARANOID_ADMIN_ONLY))
        return xasprintf(
            "permission denied (kernel.perf_event_paranoid is %s); %s, or set that to %s",
            host->paranoid ? host->paranoid : "unknown", remedy,
            level_needed(&caller, scope, level));

    causes = xstrdup("permission denied, though this process has the privilege");
    if (selinux_is_enforcing(host->root))
        text_append(&causes, "; ", SELINUX_ADVICE);
    if (caller.is_filtered)
        text_append(&causes, "; ",
                    "its seccomp filter may forbid perf_event_open; allow that in the container's "
                    "or the service's profile");
    if (is_hardware && host->cpu.is_virtual)
        text_append(&causes, "; ", "the hypervisor may keep this PMU to itself");
    if (!strchr(causes, ';'))
        text_append(&causes, "; ",
                    "the driver or a security module forbids it; see the kernel's log with dmesg");
    return causes;
}

char *engine_explain(const struct plan *plan, const struct plan_event *event, int error)
{
    const struct host *host = plan->host;
    bool is_core = encoding_is_core(&event->encoding, host);

    if (is_core && !host->has_core_pmu && (error == -ENOENT || error == -EOPNOTSUPP))
        return xstrdup(NO_HARDWARE_PMU);
    if (event->encoding.kind == ENCODING_RAPL)
        return xasprintf("cannot read the meter: %s; check that the CPU is online and the driver "
                         "loaded",
                         strerror(-error));
    switch (error) {
    case STARVATION:
    case -ENODATA:
        return xasprintf("it gets no time on a hardware counter; count fewer events, %sor stop "
                         "whatever has pinned the counters",
                         is_core && host->has_watchdog
                             ? "free the NMI watchdog's with 'sysctl kernel.nmi_watchdog=0', "
                             : "");
    case -ESTALE:
        return xstrdup("the kernel has stopped the counter, as it does when a CPU goes offline; "
                       "the agent is about to open it again");
    case -EMFILE:
        return explain_fd_limit(plan, false);
    case -EACCES:
    case -EPERM:
        return engine_explain_denial(host, event->group->scope,
                                     encoding_pool(&event->encoding, host) != 0);
    case -EOPNOTSUPP:
        if (is_core && !event->encoding.attr.fields.exclude_guest)
            return xstrdup("the PMU does not support this event, or KVM has lent the counters to a "
                           "guest; add the modifier :H, to count the host alone");
        /* fall through */
    case -ENOENT:
        return xstrdup("the PMU does not support this event; choose another");
    case -EINVAL:
    case -E2BIG:
        return xstrdup("the kernel rejects the encoding; check the event's terms and modifiers");
    case -ENODEV:
        return xstrdup("the CPU is offline or lacks the feature; bring it online, or choose "
                       "another event");
    case -EXDEV:
        return xstrdup("it must be read on its own CPU, where the agent may not run; widen "
                       "pmcd.service's AllowedCPUs=, or let the agent use BPF");
    case -EBUSY:
        return xstrdup("another program has the PMU to itself; stop it and reload the agent");
    case -ENOSYS:
        return xstrdup("this kernel has no perf events; use one built with CONFIG_PERF_EVENTS");
    default:
        return xasprintf("the kernel says \"%s\"; see its log with dmesg", strerror(-error));
    }
}

char *series_explain(const struct series *event, int trouble)
{
    const struct group *group = event->group;
    const struct plan_event *failed = group->plan->members[group->failed_member];
    AUTO_FREE char *cause = NULL;

    if (trouble == -EMFILE && group->scope == SCOPE_TASK)
        return xasprintf("each thread takes a descriptor for each event, and the limit of %" PRIu64
                         " open files is too low; raise it with ulimit -n, or count fewer events",
                         perf_raise_fd_limit());
    if (trouble == -EMFILE)
        return explain_fd_limit(group->engine->plan, !group->engine->share_method->reads_source);
    if (group->n_members == 1 || trouble == STARVATION || trouble == -ESTALE)
        return engine_explain(group->engine->plan, event->event, trouble);

    if (group->failed_member > 0 && trouble == -EINVAL)
        cause = xstrdup("it does not fit beside the members before it, is of another PMU, or is "
                        "wrongly encoded; split the group");
    else
        cause = engine_explain(group->engine->plan, failed, trouble);
    return xasprintf("the group breaks at its member %s: %s", failed->name, cause);
}

/* Each cause once, with the CPUs that it holds for unless that is all. */
static void add_cpu_troubles(const struct series *event, char **text)
{
    const struct group *group = event->group;
    AUTO(cpuset_clear) struct cpuset told = {0};

    ARRAY_FOREACH (counter, group->counters, group->n_counters) {
        AUTO(cpuset_clear) struct cpuset cpus = {0};
        AUTO_FREE char *cause = NULL;
        AUTO_FREE char *list = NULL;
        int trouble = trouble_of(group, counter);

        if (trouble == 0 || cpuset_has(&told, counter->instance))
            continue;
        ARRAY_FOREACH (other, group->counters, group->n_counters)
            if (trouble_of(group, other) == trouble)
                cpuset_add(&cpus, other->instance);
        cpuset_add_all(&told, &cpus);
        cause = series_explain(event, trouble);
        list = cpuset_format(&cpus);
        if (group->scope == SCOPE_TASK || cpuset_equal(&cpus, &group->plan->cpus))
            text_append(text, "; ", "%s", cause);
        else
            text_append(text, "; ", "on CPU %s, %s", list, cause);
    }
}

/* No line lists a formula's events, so its own reason tells of the first that is in trouble. */
static char *describe_member_trouble(const struct series *formula)
{
    ARRAY_FOREACH (member, formula->members, formula->n_members) {
        AUTO_FREE char *trouble = NULL;

        if (member->event->group && !member->event->source)
            add_cpu_troubles(member->event, &trouble);
        if (trouble)
            return xasprintf("%s: %s", member->event->name, trouble);
    }
    return NULL;
}

/* What has gone wrong with the series' counters, or NULL. */
static char *describe_trouble(const struct series *series)
{
    char *text = series->why_unusable ? xstrdup(series->why_unusable) : NULL;

    if (series->formula && !text)
        return describe_member_trouble(series);
    if (!series->group)
        return text;
    add_cpu_troubles(series->source ? series->source : series, &text);
    if (!text && group_lacks_room(series->group, 0))
        text = xstrdup("without BPF, a job's count takes a hardware counter of its own, and none "
                       "is left; count fewer events, or see perfevent.bpf.reason");
    if (series->group->mirror_error == -ETIME)
        text_append(&text, "; ",
                    "with this event, a switch between jobs would take over 2 us here; to count it "
                    "even so, list it in [cgroup] without if_cheap");
    else if (series->group->mirror_error < 0)
        text_append(&text, "; ", "BPF cannot read this event: %s; start the agent with --no-bpf",
                    strerror(-series->group->mirror_error));
    return text;
}

struct origin series_origin(const struct series *series)
{
    if (series->formula)
        return series->formula->origin;
    if (series->derived)
        return series->derived->origin;
    return series->event ? series->event->origin : (struct origin){""};
}

void series_report(const struct series *series, struct diags *diags)
{
    const struct plan_event *event = series->event;
    AUTO_FREE char *trouble = describe_trouble(series);

    if (!trouble || (event && event->is_for_formula && series->scope == SCOPE_CPU))
        return;
    diag_add(diags, DIAG_UNAVAILABLE, series_origin(series), "%s%s: %s",
             series->derived ? "derived." : "", event ? event->encoding.spelling : series->name,
             trouble);
}

char *series_fault(const struct series *series)
{
    const struct plan_event *event = series->source ? series->source->event : series->event;
    char *text = describe_trouble(series);

    if (event && event->reason)
        text_append(&text, "; ", "%s", event->reason);
    if (series->formula && series->formula->reason)
        text_append(&text, "; ", "%s", series->formula->reason);
    return text;
}

char *series_reason(const struct series *series)
{
    const struct series *idle = first_idle_member(series);
    enum state state = series_state(series);
    AUTO_FREE char *gap = series_describe_gap(series->source ? series->source : series);
    char *text = series_fault(series);

    if (gap && state != STATE_STARVED)
        text_append(&text, "; ", "%s", gap);
    if (idle && !(series->formula && text))
        text_append(&text, "; ", "%s is %s; see its own reason", idle->name, state_name(state));
    else if (state == STATE_PAUSED)
        text_append(&text, "; ",
                    "perfalloc holds the counters of the CPUs in perfevent.perfalloc.cpus; "
                    "counting resumes when those in perfevent.perfalloc.holders end");
    else if (state >= STATE_UNAVAILABLE &&
             (series->group ? !engine_is_settled(series->group->engine) : !text))
        text_append(&text, "; ", "the agent is still opening its counters");
    return text ? text : xstrdup("");
}

bool series_is_denied(const struct series *event)
{
    if (event->group)
        ARRAY_FOREACH (counter, event->group->counters, event->group->n_counters)
            if (perf_is_denial(counter->error))
                return true;
    return event->event->resolution == RESOLVE_DENIED;
}

struct engine_summary engine_summarize(const struct engine *engine)
{
    const struct scope_state *state = &engine->scopes[SCOPE_CPU];
    struct engine_summary summary = {0};

    ARRAY_FOREACH (item, state->series, state->n_series) {
        const struct series *series = *item;
        bool is_open = false;

        if (series->derived && !series->derived->is_builtin && series->n_members > 0)
            summary.n_derived++;
        if (!series->group || series->group->method != &cpu_method)
            continue;
        ARRAY_FOREACH (counter, series->group->counters, series->group->n_counters) {
            if (counter->is_on && counter->error == 0)
                summary.n_counters++;
            is_open |= counter->is_open;
        }
        if (is_open)
            summary.pool_mask |= encoding_pool_bit(&series->event->encoding, engine->plan->host);
    }
    return summary;
}
