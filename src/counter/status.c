// SPDX-License-Identifier: GPL-2.0-or-later
#include "counter/status.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* For pmcd's connection, the log, the id file and the like, with room to spare. */
enum {
    OTHER_FDS = 32
};

/* Not an errno: the counter is open, but gets no time. */
enum {
    STARVATION = 1
};

const char *state_name(enum state state)
{
    static const char *const names[] = {
        [STATE_COUNTING] = "counting",       [STATE_STARVED] = "starved", [STATE_PAUSED] = "paused",
        [STATE_UNAVAILABLE] = "unavailable", [STATE_INVALID] = "invalid",
    };

    return names[state];
}

static int trouble_of(const struct counter *counter)
{
    if (counter->error == -ENODATA ||
        (counter_is_live(counter) && tally_is_starved(&counter->tally)))
        return STARVATION;
    return counter->error;
}

enum state event_state(const struct counted_event *event)
{
    bool is_invalid = event->plan && event->plan->verdict == PLAN_INVALID;
    enum state state = is_invalid ? STATE_INVALID : STATE_UNAVAILABLE;

    ARRAY_FOREACH (counter, event->counters, event->n_counters) {
        if (counter->fd >= 0 && !counter->is_on)
            return STATE_PAUSED;
        if (trouble_of(counter) == STARVATION)
            return STATE_STARVED;
        if (counter_is_live(counter))
            state = STATE_COUNTING;
    }
    return state;
}

static char *explain_fd_limit(const struct plan *plan)
{
    size_t needed = plan_count_counters(plan) + OTHER_FDS;

    return xasprintf("the limit of %" PRIu64 " open files is too low; raise the hard limit to "
                     "%zu (for the agent, LimitNOFILE= in pmcd.service), or count fewer events",
                     perf_raise_fd_limit(), needed);
}

char *counter_explain(const struct plan *plan, const union perf_attr *attr, int error)
{
    const struct host *host = plan->host;
    bool is_core = host_is_core_type(host, attr->fields.type);

    if (is_core && !host->has_core_pmu && (error == -ENOENT || error == -EOPNOTSUPP))
        return xstrdup(NO_HARDWARE_PMU);
    if (attr->fields.type == EVENT_TYPE_RAPL)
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
        return explain_fd_limit(plan);
    case -EACCES:
    case -EPERM:
        return xasprintf("permission denied (kernel.perf_event_paranoid is %s); run as root or "
                         "with CAP_PERFMON, or set that to 0; if it is root already, a "
                         "container, a security module or the hypervisor forbids counting",
                         host->paranoid ? host->paranoid : "unknown");
    case -ENOENT:
    case -EOPNOTSUPP:
        return xstrdup("the PMU does not support this event; choose another");
    case -EINVAL:
    case -E2BIG:
        return xstrdup("the kernel rejects the encoding; check the event's terms and modifiers");
    case -ENODEV:
        return xstrdup("the CPU is offline or lacks the feature; bring it online, or choose "
                       "another event");
    case -EBUSY:
        return xstrdup("another program has the PMU to itself; stop it and reload the agent");
    case -ENOSYS:
        return xstrdup("this kernel has no perf events; use one built with CONFIG_PERF_EVENTS");
    default:
        return xasprintf("the kernel says \"%s\"; see its log with dmesg", strerror(-error));
    }
}

char *group_explain(const struct plan *plan, const struct plan_event *culprit, int error)
{
    AUTO_FREE char *cause = NULL;

    if (culprit != culprit->leader && error == -EINVAL)
        cause = xstrdup("it does not fit beside the members before it, is of another PMU, or is "
                        "wrongly encoded; split the group");
    else
        cause = counter_explain(plan, &culprit->event.attr, error);
    if (!culprit->group)
        return take_pointer(&cause);
    return xasprintf("the group breaks at its member %s: %s", culprit->name, cause);
}

static char *explain_for_group(const struct plan *plan, const struct counted_event *event,
                               int trouble)
{
    const struct counted_event *culprit = event->leader->culprit;

    if (!event->group || !culprit || !culprit->plan || trouble == STARVATION || trouble == -ESTALE)
        return counter_explain(plan, &event->attr, trouble);
    return group_explain(plan, culprit->plan, trouble);
}

char *event_trouble(const struct plan *plan, const struct counted_event *event)
{
    AUTO(cpuset_clear) struct cpuset told = {0};
    char *text = NULL;

    ARRAY_FOREACH (counter, event->counters, event->n_counters) {
        AUTO(cpuset_clear) struct cpuset cpus = {0};
        AUTO_FREE char *cause = NULL;
        AUTO_FREE char *list = NULL;

        if (trouble_of(counter) == 0 || cpuset_has(&told, counter->cpu))
            continue;
        ARRAY_FOREACH (other, event->counters, event->n_counters)
            if (trouble_of(other) == trouble_of(counter))
                cpuset_add(&cpus, other->cpu);
        cpuset_add_all(&told, &cpus);
        cause = explain_for_group(plan, event, trouble_of(counter));
        list = cpuset_format(&cpus);
        if (cpuset_equal(&cpus, &event->plan->cpus))
            text_append(&text, "; ", "%s", cause);
        else
            text_append(&text, "; ", "on CPU %s, %s", list, cause);
    }
    return text;
}

char *event_reason(const struct plan *plan, const struct counted_event *event)
{
    char *text = event_trouble(plan, event);

    if (event_state(event) == STATE_PAUSED)
        text_append(&text, "; ", "%s",
                    "perfalloc holds the counters; counting resumes when those in "
                    "perfevent.perfalloc.holders end");
    if (!event->is_filled && event->plan->verdict == PLAN_COUNT &&
        event_state(event) == STATE_UNAVAILABLE)
        text_append(&text, "; ", STILL_OPENING);
    if (event->plan->reason)
        text_append(&text, "; ", "%s", event->plan->reason);
    return text ? text : xstrdup("");
}

static const struct counted_event *first_idle_member(const struct sum *sum)
{
    ARRAY_FOREACH (member, sum->members, sum->n_members)
        if (event_state(member->event) != STATE_COUNTING)
            return member->event;
    return NULL;
}

enum state sum_state(const struct sum *sum)
{
    const struct counted_event *idle = first_idle_member(sum);

    if (sum->n_members == 0)
        return sum->plan->has_error ? STATE_INVALID : STATE_UNAVAILABLE;
    return idle ? event_state(idle) : STATE_COUNTING;
}

char *sum_reason(const struct sum *sum)
{
    const struct counted_event *idle = first_idle_member(sum);

    if (idle)
        return xasprintf("%s is %s; see its own reason", idle->name, state_name(event_state(idle)));
    if (sum->n_members == 0)
        return xstrdup(sum->reason ? sum->reason : STILL_OPENING);
    return xstrdup("");
}
