// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/presets.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "base/cgroup_glob.h"
#include "base/diag.h"

/* A container's id. Its length tells a container's scope from that of its monitor, conmon. */
#define ID "????????????????????????????????????????????????????????????????"

#define ROOTLESS "/user.slice/user-*.slice/user@*.service"
#define POD "/*kubepods*-pod*.slice"

/* With the kubelet's systemd driver and the runtime's cgroupfs, a container is not in its pod. */
#define STRAY_CONTAINER ANY_ROOT POD ":*:*"

#define SLURM_V2 ", and set CgroupPlugin=autodetect in cgroup.conf"

enum preset {
    SLURM,
    PBS,
    LSF,
    HTCONDOR,
    KUBERNETES,
    CONTAINERS,
    SERVICES,
    USERS,
};

static const char *const names[] = {"slurm",      "pbs",        "lsf",      "htcondor",
                                    "kubernetes", "containers", "services", "users"};

/* The job's id is in the path's last part: from the last `before`, up to any `after`. */
static const struct layout {
    enum preset preset;
    const char *glob;
    const char *before;
    const char *after;
} layouts[] = {
    /* Debian's and Ubuntu's builds put the node's name in front of the scope's. */
    {SLURM, ANY_ROOT "/*slurmstepd.scope/job_*", "job_"},
    /* From 26.05 it is an id such as sAB12CD34EF500. Slurm's own cgroup there is "system". */
    {SLURM, ANY_ROOT "/*slurmstepd.scope/s[[:upper:][:digit:]]*"},

    /* jobs/1234.1 with PBS Professional, and jobid/1234.server with the cgroups hook. */
    {PBS, ANY_ROOT "/pbs_jobs.service/jobs/[0-9]*"},
    {PBS, ANY_ROOT "/pbs_jobs.service/jobid/[0-9]*", NULL, "."},

    /* The cluster's name, and then job.ID.PID.TIME. */
    {LSF, ANY_ROOT "/lsf/*/job.[0-9]*", "job.", "."},

    /* The execute directory and the slot, as in condor_var_lib_condor_execute_slot1_2@node. */
    {HTCONDOR, ANY_ROOT "/htcondor/*_slot*", "_slot", ".slice"},

    /* The systemd driver puts the name of --cgroup-root in front. Then come cgroupfs's two. */
    {KUBERNETES, ANY_ROOT POD, "-pod", ".slice"},
    {KUBERNETES, ANY_ROOT "/kubepods/pod*", "pod"},
    {KUBERNETES, ANY_ROOT "/kubepods/b*/pod*", "pod"},
    {KUBERNETES, STRAY_CONTAINER, "-pod", ".slice"},

    /* Each with the systemd driver and with cgroupfs. A payload is that of Podman in a service. */
    {CONTAINERS, ANY_ROOT "/docker-" ID ".scope", "-", "."},
    {CONTAINERS, ANY_ROOT "/docker/" ID},
    {CONTAINERS, ANY_ROOT "/libpod-" ID ".scope", "-", "."},
    {CONTAINERS, ANY_ROOT "/libpod-" ID, "-"},
    {CONTAINERS, ANY_ROOT "/libpod-payload-" ID, "-"},
    {CONTAINERS, ROOTLESS "/user.slice/docker-" ID ".scope", "-", "."},
    {CONTAINERS, ROOTLESS "/user.slice/libpod-" ID ".scope", "-", "."},
    {CONTAINERS, ROOTLESS "/user.slice/user-libpod_pod_*.slice/libpod-" ID ".scope", "-", "."},
    {CONTAINERS, ROOTLESS "/app.slice/*.service/libpod-payload-" ID, "-"},

    /* The instances of a template, such as getty@tty1.service, have a slice between. */
    {SERVICES, "/system.slice/*.service"},
    {SERVICES, "/system.slice/*.slice/*.service"},
    {USERS, "/user.slice/user-*.slice", "user-", ".slice"},
};

int presets_add(const char *name, unsigned *presets, struct strings *globs, char **why)
{
    unsigned preset = 0;

    while (preset < ARRAY_SIZE(names) && strcasecmp(name, names[preset]) != 0)
        preset++;
    if (preset == ARRAY_SIZE(names))
        return fail(why, -EINVAL,
                    "preset=%s: write slurm, pbs, lsf, htcondor, kubernetes, containers, "
                    "services or users, one on each line",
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
        if ((presets >> layout->preset & 1) && cgroup_glob_matches(layout->glob, path))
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
    return !kind || text_equal(kind, names[SLURM]) || text_equal(kind, names[PBS]) ||
           text_equal(kind, names[LSF]);
}

bool kind_is_pod(const char *kind)
{
    return text_equal(kind, names[KUBERNETES]);
}

bool path_is_stray_container(const char *path)
{
    return cgroup_glob_matches(STRAY_CONTAINER, path);
}

static char *cut_out_id(const struct layout *layout, const char *name)
{
    const char *end;

    while (layout->before && strstr(name, layout->before))
        name = strstr(name, layout->before) + strlen(layout->before);
    end = layout->after ? strstr(name, layout->after) : NULL;
    return end ? xstrndup(name, (size_t) (end - name)) : xstrdup(name);
}

/* 1234.1 is job 1234, and 1234.3 is the subjob 1234[2]. */
static char *spell_pbs_id(const char *id)
{
    int length = (int) strcspn(id, ".");
    uint64_t number;

    if (id[length] == '.' && parse_u64(&id[length + 1], &number) == 0 && number > 1)
        return xasprintf("%.*s[%ju]", length, id, (uintmax_t) number - 1);
    return xstrndup(id, (size_t) length);
}

char *presets_find_job(unsigned presets, const char *path)
{
    const struct layout *layout = find_layout(presets, path);
    AUTO_FREE char *id = layout ? cut_out_id(layout, strrchr(path, '/') + 1) : NULL;

    if (!id)
        return NULL;
    if (layout->preset == PBS)
        return spell_pbs_id(id);
    if (layout->preset == HTCONDOR)
        return xasprintf("slot%s", id);

    /* To systemd a dash means a parent slice, so the kubelet writes a uid's dashes as _. */
    if (layout->preset == KUBERNETES)
        for (char *dash; (dash = strchr(id, '_'));)
            *dash = '-';
    return take_pointer(&id);
}

const struct v1_tree *presets_find_v1_tree(unsigned presets, const char *name)
{
    static const struct {
        enum preset preset;
        const char *glob;
        struct v1_tree tree;
    } trees[] = {
        {SLURM, "slurm", {"Slurm", SLURM_V2}},
        {SLURM, "slurm_*", {"Slurm", SLURM_V2}},
        {PBS, "pbs_jobs.service", {"PBS", ""}},
        {PBS, "pbspro*", {"PBS", ""}},
        {LSF, "lsf", {"LSF", ""}},
        {HTCONDOR, "htcondor", {"HTCondor", ""}},
        {KUBERNETES, "kubepods*", {"the kubelet", "", .may_use_both = true}},
        {CONTAINERS, "docker", {"Docker", "", .may_use_both = true}},
        {CONTAINERS, "libpod_parent", {"Podman", "", .may_use_both = true}},
    };

    ARRAY_FOREACH (row, trees, ARRAY_SIZE(trees))
        if ((presets >> row->preset & 1) && fnmatch(row->glob, name, 0) == 0)
            return &row->tree;
    return NULL;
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
