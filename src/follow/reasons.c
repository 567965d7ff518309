// SPDX-License-Identifier: GPL-2.0-or-later
/* How jobs are counted and, in words, why some are not. */
#include "follow/internal.h"

#include <string.h>

#include "os/caller.h"

/* NULL if BPF is in use wherever there is a use for it. */
static const char *why_no_bpf(const struct follower *follower)
{
    const char *for_reading = engine_why_no_bpf(follower->engine);

    if (for_reading || follower->bpf_counts || !follower->wants_bpf)
        return for_reading;
    if (follower->bpf_refusal || follower->known.count == 0)
        return follower->bpf_refusal;
    return "BPF was not ready when the first job was followed; restart the agent";
}

struct bpf_use follow_bpf_use(const struct follower *follower)
{
    const char *reason = why_no_bpf(follower);
    bool is_wanted = bpf_is_built && follower->engine->options.may_use_bpf;

    return (struct bpf_use){follower->bpf_counts, is_wanted && reason, reason ? reason : ""};
}

char *follow_describe_method(const struct follower *follower)
{
    if (follower->events->n_groups == 0)
        return follower->bpf ? xstrdup("following cgroups with BPF, with no event to count") : NULL;
    if (follower->bpf_counts)
        return xstrdup("counting cgroups with BPF, on the whole machine's counters");
    return xasprintf(
        "counting cgroups with the kernel's cgroup events, which take a descriptor for "
        "each cgroup, event and CPU, and hardware counters of their own: %s",
        follow_bpf_use(follower).reason);
}

char *follow_describe_omission(const struct follower *follower)
{
    const struct plan *plan = follower->engine->plan;

    if (follower->report.n_omitted == 0)
        return NULL;
    if (follower->n_unfitting > 0 && !follower->bpf)
        return xstrdup("cgroups are left out, since users have made too many; narrow the paths in "
                       "[cgroup]");
    if (follower->n_unfitting > 0)
        return xasprintf("cgroups are left out, past the %d that BPF can hold, or half that for "
                         "those that users make; narrow the paths in [cgroup]",
                         CGROUP_BPF_CGROUPS);
    if (follower->limit_error < 0) {
        AUTO_FREE char *cause = explain_fd_limit(plan, !follower->bpf_counts);

        return xasprintf("cgroups are left out, since %s", cause);
    }
    return xasprintf(
        "cgroups are left out, past max=%u; raise that in [cgroup], or narrow the paths",
        plan->cgroups.max);
}

char *follow_describe_scan(const struct follower *follower)
{
    const struct cgroup_finder *finder = &follower->finder;
    AUTO_FREE char *path = finder->error < 0 ? text_printable(finder->error_path) : NULL;

    if (!path)
        return text_copy(follower->why_v1);
    if (finder->error == -E2BIG)
        return xasprintf("users have made too many cgroups to search, so jobs below %s may be "
                         "absent; narrow the paths in [cgroup]",
                         path);
    if (finder->error == -ENOSPC)
        return xasprintf("no inotify watch is left for %s, so jobs there are found late; raise "
                         "sysctl fs.inotify.max_user_watches",
                         path);
    return xasprintf("cannot read%s %s: %s; jobs there %s, and others are not affected; %s",
                     finder->may_watch ? " or watch" : "", path, strerror(-finder->error),
                     finder->may_watch ? "may be late or absent"
                                       : "are absent if older than the agent",
                     selinux_may_have_denied(follower->engine->plan->host->root, finder->error)
                         ? "unless its mode forbids that, " SELINUX_ADVICE
                         : "check its mode, and any security module");
}

static char *explain_failure(const struct follower *follower, const struct series *event,
                             const struct counter *failed)
{
    const struct life *life = life_of(event->group, failed);

    if (group_lacks_room(event->group, life->n_outer))
        return xstrdup("it is inside another followed cgroup, whose events take the last hardware "
                       "counters; follow only one of them, or see perfevent.bpf.reason");
    if (life->directory == -EACCES)
        return xstrdup("the agent may not read its directory; let it use BPF, or run it as root");
    if (failed->error == -EMEDIUMTYPE)
        return xstrdup("its directory is not on a cgroup v2 file system; check --sysroot");
    if (failed->error == -ENOENT && !follower->bpf_counts)
        return xstrdup(
            "the kernel has no perf events for it; unmount the cgroup v1 controller "
            "perf_event, or enable any controller in cgroup.subtree_control, and reload");
    return series_explain(event, failed->error);
}

/* Names one cgroup whose counter has failed, or gives NULL. */
static char *describe_failures(const struct follower *follower, const struct series *event)
{
    const struct counter *failed;
    size_t n_failed = group_count_failures(event->group, &failed);
    AUTO_FREE char *path = NULL;
    AUTO_FREE char *cause = NULL;

    if (n_failed == 0 || group_lacks_room(event->group, 0))
        return NULL;
    path = text_printable(life_of(event->group, failed)->path);
    cause = explain_failure(follower, event, failed);
    return xasprintf("for %s and %zu more, %s", path, n_failed - 1, cause);
}

/* Takes over the part, which may be NULL or empty. */
static void add_part(char **text, char *part)
{
    if (part && part[0] != '\0')
        text_append(text, "; ", "%s", part);
    free_pointer(&part);
}

char *follow_reason(const struct follower *follower, const struct series *series)
{
    char *text = NULL;

    if (!series->group || !series->source)
        return series_reason(series);
    add_part(&text, describe_failures(follower, series));
    add_part(&text, series_reason(series));
    add_part(&text, follow_describe_omission(follower));
    add_part(&text, follow_describe_scan(follower));
    if (text)
        return text;
    return xstrdup(follower->followed.count == 0 ? "no cgroup matches the paths in [cgroup] now"
                                                 : "");
}
