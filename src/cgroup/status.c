// SPDX-License-Identifier: GPL-2.0-or-later
#include "cgroup/status.h"

#include <inttypes.h>
#include <string.h>

static size_t count_failures(const struct cgroup_set *set, const struct cgroup_event *event,
                             const struct cgroup **ret_one)
{
    size_t count = 0;

    ARRAY_FOREACH (cgroup, set->followed.items, set->followed.count) {
        if ((*cgroup)->counters[event->index].error < 0) {
            *ret_one = *cgroup;
            count++;
        }
    }
    return count;
}

enum state cgroup_event_state(const struct cgroup_set *set, const struct cgroup_event *event)
{
    const struct cgroup *failed = NULL;
    size_t n_failed = count_failures(set, event, &failed);
    enum state state = event->source ? event_state(event->source) : STATE_UNAVAILABLE;

    if (event->plan->is_invalid)
        return STATE_INVALID;
    if (state == STATE_COUNTING &&
        (!cgroup_event_is_whole(event) || (failed && n_failed == set->followed.count)))
        return STATE_UNAVAILABLE;
    return state;
}

static char *explain(const struct cgroup_set *set, const struct cgroup_event *event, int error)
{
    if (error == -EMEDIUMTYPE)
        return xstrdup("its directory is not on a cgroup v2 file system; check --sysroot");
    if (error == -ENOENT && !set->share)
        return xstrdup(
            "the kernel has no perf events for it; unmount the cgroup v1 controller "
            "perf_event, or enable any controller in cgroup.subtree_control, and reload");
    return counter_explain(set->machine->plan, &event->source->attr, error);
}

char *cgroup_event_reason(const struct cgroup_set *set, const struct cgroup_event *event)
{
    AUTO_FREE char *omission = cgroup_set_describe_omission(set);
    AUTO_FREE char *scan = cgroup_set_describe_scan(set);
    const struct cgroup *failed = NULL;
    size_t n_failed = count_failures(set, event, &failed);
    char *text;

    if (event->plan->reason)
        return xstrdup(event->plan->reason);
    if (!event->source || !event->source->plan)
        return xstrdup(STILL_OPENING);

    text = event_reason(set->machine->plan, event->source);
    if (text[0] == '\0')
        free_pointer(&text);
    if (event->error < 0)
        text_append(&text, "; ", "BPF cannot read this event: %s; start the agent with --no-bpf",
                    strerror(-event->error));
    if (failed) {
        AUTO_FREE char *cause = explain(set, event, failed->counters[event->index].error);
        AUTO_FREE char *path = text_printable(failed->path);

        text_append(&text, "; ", "for %s and %zu more, %s", path, n_failed - 1, cause);
    }
    if (omission)
        text_append(&text, "; ", "%s", omission);
    if (scan)
        text_append(&text, "; ", "%s", scan);
    if (!text && set->followed.count == 0)
        return xstrdup("no cgroup matches the paths in [cgroup] now");
    return text ? text : xstrdup("");
}

char *cgroup_set_describe_method(const struct cgroup_set *set)
{
    const char *cause = batch_why_plain(&set->machine->batch);

    if (set->refusal < 0)
        cause = batch_explain_refusal(set->refusal);
    if (!cgroup_set_is_used(set))
        return NULL;
    if (set->share)
        return xstrdup("counting cgroups with BPF, on the whole machine's counters");
    return xasprintf(
        "counting cgroups with the kernel's cgroup events, which take a descriptor for "
        "each cgroup, event and CPU, and hardware counters of their own: %s",
        cause ? cause : "BPF was not ready when the first was followed");
}

char *cgroup_set_describe_omission(const struct cgroup_set *set)
{
    if (set->n_omitted == 0)
        return NULL;
    if (set->shortage == -E2BIG)
        return xasprintf("cgroups are left out, past the limit of %d cgroups times events; count "
                         "fewer",
                         SHARE_COUNTS);
    if (set->shortage < 0)
        return xasprintf("cgroups are left out, past the limit of %" PRIu64 " open files; raise "
                         "pmcd's hard limit (LimitNOFILE= in pmcd.service), or count fewer events",
                         perf_raise_fd_limit());
    return xasprintf(
        "cgroups are left out, past max=%u; raise that in [cgroup], or narrow the paths",
        set->machine->plan->cgroups.most);
}

char *cgroup_set_describe_scan(const struct cgroup_set *set)
{
    if (set->scan_error == 0)
        return NULL;
    return xasprintf("cannot read or watch the cgroups: %s; the agent looks again each second, and "
                     "may miss a job's start; check their modes, and sysctl fs.inotify",
                     set->scan_error == -ENOSPC ? "no inotify watch is left"
                                                : strerror(-set->scan_error));
}
