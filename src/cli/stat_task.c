// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/stat_task.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/trial.h"
#include "counter/status.h"

/* On a hybrid CPU, a generic event's config names its kind of core from this bit up. */
enum {
    PMU_TYPE_SHIFT = 32
};

/* One try at opening a group. */
struct attempt {
    const struct plan_event *leader;
    struct count *counts; /* The leader's, and then each member's. */
    pid_t pid;
    bool is_user_only;
    const struct plan_event *culprit;
};

bool task_leave_out_kernel(union perf_attr *attr)
{
    struct perf_event_attr *fields = &attr->fields;
    bool is_scheduler =
        fields->type == PERF_TYPE_SOFTWARE && (fields->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                               fields->config == PERF_COUNT_SW_CPU_MIGRATIONS);

    if (fields->exclude_user || is_scheduler || fields->type == PERF_TYPE_TRACEPOINT)
        return false;
    fields->exclude_kernel = fields->exclude_hv = 1;
    return true;
}

static bool is_generic(const struct event *event)
{
    return event->attr.fields.type == PERF_TYPE_HARDWARE ||
           event->attr.fields.type == PERF_TYPE_HW_CACHE;
}

static bool serves_only_some(const struct host *host, const struct pmu *pmu)
{
    AUTO(cpuset_clear) struct cpuset others = {0};

    if (!pmu || pmu->reach != PMU_CORE || pmu->cpus.n_ranges == 0)
        return false;
    others = cpuset_without(&host->topology.online, &pmu->cpus);
    return others.n_ranges > 0;
}

/* `core` is the kind of core that it is to count on, or NULL if there is only one kind. */
static int open_on(struct attempt *attempt, const struct pmu *core)
{
    const struct count *first = attempt->counts;
    struct count *count = attempt->counts;

    for (const struct plan_event *member = attempt->leader; member;
         member = member->next, count++) {
        union perf_attr attr = member->event.attr;
        int fd = -EACCES;

        if (core && is_generic(&member->event))
            attr.fields.config =
                (uint64_t) core->type << PMU_TYPE_SHIFT | (uint32_t) attr.fields.config;
        count->is_user_only = attempt->is_user_only && !attr.fields.exclude_kernel;
        if (!attempt->is_user_only || task_leave_out_kernel(&attr))
            fd = perf_open(&attr, (struct perf_target){PERF_TASK, attempt->pid, -1},
                           count == first ? -1 : first->fds[first->n_fds - 1]);
        attempt->culprit = member;
        if (fd < 0)
            return fd;
        *ARRAY_APPEND(count->fds, count->n_fds) = fd;
    }
    return 0;
}

/* A task's counter follows it on one kind of core only, so a generic group needs one for each. */
static int open_group(const struct host *host, struct attempt *attempt)
{
    const struct pmu *own_core = NULL;
    bool has_generic = false;
    int r = 0;

    for (const struct plan_event *member = attempt->leader; member; member = member->next) {
        has_generic |= is_generic(&member->event);
        if (serves_only_some(host, member->event.pmu))
            own_core = member->event.pmu;
    }
    attempt->counts->is_partial = own_core != NULL;
    if (has_generic && !own_core)
        ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count)
            if (r == 0 && serves_only_some(host, pmu))
                r = open_on(attempt, pmu);
    return r == 0 && attempt->counts->n_fds == 0 ? open_on(attempt, own_core) : r;
}

static char *explain(const struct plan *plan, const struct plan_event *culprit, int error)
{
    const char *paranoid = plan->host->paranoid;

    if (!is_denial(error))
        return group_explain(plan, culprit, error);
    return xasprintf(
        "permission denied (kernel.perf_event_paranoid is %s); run as root, or set that to 1",
        paranoid ? paranoid : "unknown");
}

static void open_or_explain(const struct plan *plan, struct attempt *attempt)
{
    int r = open_group(plan->host, attempt);
    struct count *count = attempt->counts;

    if (is_denial(r)) {
        for (const struct plan_event *member = attempt->leader; member; member = member->next)
            count_close(count++);
        attempt->is_user_only = true;
        r = open_group(plan->host, attempt);

        /* Some PMUs cannot tell the modes apart. */
        if (r == -EINVAL &&
            !host_is_core_type(plan->host, attempt->culprit->event.attr.fields.type))
            r = -EACCES;
    }

    count = attempt->counts;
    for (const struct plan_event *member = attempt->leader; member;
         member = member->next, count++) {
        count->is_partial = attempt->counts->is_partial;
        if (r == 0)
            continue;
        count_close(count);
        *count = (struct count){explain(plan, attempt->culprit, r), is_denial(r)};
    }
}

void task_open(struct subject *subject, pid_t pid)
{
    for (size_t i = 0; i < subject->plan->n_events; i++) {
        const struct plan_event *event = subject->plan->events[i];

        if (event->verdict != PLAN_COUNT)
            subject->counts[i].reason = xstrdup(event->reason);
        else if (event->leader == event)
            open_or_explain(subject->plan, &(struct attempt){event, &subject->counts[i], pid});
    }
}

/* Each kind of core's counter was enabled throughout, and ran while the task was on that kind. */
static void read_count(struct count *count)
{
    ARRAY_FOREACH (fd, count->fds, count->n_fds) {
        struct perf_reading reading;

        if (perf_read(*fd, &reading, 1) < 0) {
            count->raw = (struct perf_reading){0};
            return;
        }
        count->raw.value += reading.value;
        count->raw.running += reading.running;
        count->raw.enabled = MAX(count->raw.enabled, reading.enabled);
    }
}

void task_read(struct subject *subject)
{
    const struct count *leader = NULL;

    for (size_t i = 0; i < subject->plan->n_events; i++) {
        const struct plan_event *event = subject->plan->events[i];
        struct count *count = &subject->counts[i];
        struct tally tally = {0};

        leader = !leader || event->leader == event ? count : leader;
        if (count->reason)
            continue;
        read_count(count);
        count->raw =
            (struct perf_reading){count->raw.value, leader->raw.enabled, leader->raw.running};
        if (count->raw.running == 0)
            count->reason =
                xstrdup(count->is_partial
                            ? "the command never ran on this kind of core, or got no counter there"
                            : NEVER_RAN);

        /* Time on another kind of core looks the same as time spent waiting for a counter. */
        tally_add(&tally, &count->raw);
        tally_finish(&tally);
        count->value = count->is_partial ? count->raw.value : tally_count(&tally);
    }
}
