// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/presets.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "base/diag.h"

enum preset {
    SLURM,
    KUBERNETES,
    SERVICES,
    USERS,
};

static const char *const names[] = {"slurm", "kubernetes", "services", "users"};

/* The job's id is the last part of the path, after `before` and without `after`. */
static const struct layout {
    enum preset preset;
    const char *glob;
    const char *before;
    const char *after;
} layouts[] = {
    /* Debian's and Ubuntu's builds put the node's name in front of the scope's. */
    {SLURM, "/system.slice/*slurmstepd.scope/job_*", "job_", ""},
    /* From 26.05 it is an id such as sAB12CD34EF500. Slurm's own cgroup there is "system". */
    {SLURM, "/system.slice/*slurmstepd.scope/s[[:upper:][:digit:]]*", "", ""},

    /* For each of the kubelet's two drivers: guaranteed pods, and then the other classes. */
    {KUBERNETES, "/kubepods.slice/kubepods-pod*.slice", "-pod", ".slice"},
    {KUBERNETES, "/kubepods.slice/kubepods-b*.slice/kubepods-*-pod*.slice", "-pod", ".slice"},
    {KUBERNETES, "/kubepods/pod*", "pod", ""},
    {KUBERNETES, "/kubepods/b*/pod*", "pod", ""},

    /* The instances of a template, such as getty@tty1.service, have a slice between. */
    {SERVICES, "/system.slice/*.service", "", ""},
    {SERVICES, "/system.slice/*.slice/*.service", "", ""},
    {USERS, "/user.slice/user-*.slice", "user-", ".slice"},
};

int presets_add(const char *name, unsigned *presets, struct strings *globs, char **why)
{
    unsigned preset = 0;

    while (preset < ARRAY_SIZE(names) && strcasecmp(name, names[preset]) != 0)
        preset++;
    if (preset == ARRAY_SIZE(names))
        return fail(why, -EINVAL,
                    "preset=%s: write slurm, kubernetes, services or users, one on each line",
                    name);
    ARRAY_FOREACH (layout, layouts, ARRAY_SIZE(layouts))
        if (layout->preset == preset && !(*presets >> preset & 1))
            strings_take(globs, xstrdup(layout->glob));
    *presets |= 1U << preset;
    return 0;
}

static const struct layout *find_layout(unsigned presets, const char *path)
{
    ARRAY_FOREACH (layout, layouts, ARRAY_SIZE(layouts))
        if ((presets >> layout->preset & 1) && fnmatch(layout->glob, path, FNM_PATHNAME) == 0)
            return layout;
    return NULL;
}

const char *presets_find_kind(const char *path)
{
    const struct layout *layout = find_layout(ALL_PRESETS, path);

    return layout ? names[layout->preset] : NULL;
}

bool kind_spans_nodes(const char *kind)
{
    return !kind || kind == names[SLURM];
}

char *presets_find_job(unsigned presets, const char *path)
{
    const struct layout *layout = find_layout(presets, path);
    const char *start;
    char *id;

    if (!layout)
        return NULL;
    start = strstr(strrchr(path, '/') + 1, layout->before) + strlen(layout->before);
    id = xstrndup(start, strlen(start) - strlen(layout->after));

    /* To systemd a dash means a parent slice, so the kubelet writes a uid's dashes as _. */
    if (layout->preset == KUBERNETES)
        for (char *dash; (dash = strchr(id, '_'));)
            *dash = '-';
    return id;
}

bool path_is_cgroup_v1(const char *path)
{
    static const char *const hierarchies[] = {
        "blkio",   "cpu",    "cpuacct", "cpuset",     "devices", "freezer",
        "hugetlb", "memory", "net_cls", "perf_event", "pids",    "systemd",
    };
    const char *below_mount = text_after(path, "/sys/fs/cgroup/");

    /* Controllers that are mounted together are named as in cpu,cpuacct. */
    ARRAY_FOREACH (name, hierarchies, ARRAY_SIZE(hierarchies))
        if (below_mount && text_after(below_mount, *name) &&
            strchr("/,", below_mount[strlen(*name)]))
            return true;
    return fnmatch("/slurm*/uid_*", path, 0) == 0;
}
