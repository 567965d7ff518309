// SPDX-License-Identifier: GPL-2.0-or-later
/* The check of a cgroup's counts, in a scratch cgroup that the agent will follow. */
#include "tools/verify/verify.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plan/plan.h"

#define MARK "pcp-verify-"
#define TIME_TO_NOTICE (2 * SECOND)

/* The scratch cgroup's. quit() removes it too. */
static char *directory;

/* A cgroup that is followed or has processes may be someone's job, and its counts are theirs. */
static bool is_safe_parent(const struct host *host, const struct strings *globs, const char *parent)
{
    AUTO_FREE char *processes = NULL;

    if (parent[0] == '\0')
        return true;
    ARRAY_FOREACH (glob, globs->items, globs->count)
        if (fnmatch(*glob, parent, FNM_NOESCAPE | FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return false;
    return sysroot_read(host->root, &processes, "%s%s/cgroup.procs", host->cgroup_mount, parent) ==
               0 &&
           processes[0] == '\0';
}

/*
 * Fills the first * of the glob's last level, so that job_* gives job_pcp-verify-PID, which cannot
 * pass for a real job. NULL if the glob needs more than that, or if its parent is not safe.
 */
static char *path_for(const struct host *host, const struct strings *globs, const char *glob)
{
    const char *leaf = strrchr(glob, '/');
    const char *star = leaf ? strchr(leaf, '*') : NULL;
    AUTO_FREE char *parent = NULL;
    char *path;

    if (!star || strpbrk(glob, "?[") || strchr(glob, '*') != star)
        return NULL;
    parent = xstrndup(glob, (size_t) (leaf - glob));
    if (!is_safe_parent(host, globs, parent))
        return NULL;
    path = xasprintf("%.*s%s%d", (int) (star - glob), glob, strstr(leaf, MARK) ? "" : MARK,
                     (int) getpid());
    for (const char *rest = star; *rest != '\0'; rest++)
        if (*rest != '*')
            text_append(&path, "", "%c", *rest);
    return path;
}

/* A glob that was written for this purpose is better than a place among the jobs. */
static char *choose_path(const struct host *host, const struct strings *globs)
{
    char *path = NULL;

    ARRAY_FOREACH (glob, globs->items, globs->count)
        if (!path && strstr(*glob, MARK))
            path = path_for(host, globs, *glob);
    ARRAY_FOREACH (glob, globs->items, globs->count)
        if (!path)
            path = path_for(host, globs, *glob);
    return path;
}

/* The agent does not serve its globs, so they come from its file. */
static int scratch_path(const struct check *check, char **ret, char **why)
{
    AUTO(diags_clear) struct diags diags = {0};
    struct config *config = config_load(check->config_path, FILE_WAIT, &diags);
    const struct plan *plan = plan_build(config, check->host, &(struct plan_options){0}, &diags);
    int r = 0;

    if (!check->host->cgroup_mount)
        r = fail(why, -ENOENT, "cgroup v2 is not mounted; mount it at /sys/fs/cgroup");
    else if (config->error)
        r = fail(why, -ENOENT, "%s: %s; name the agent's file with -c", check->config_path,
                 config->error);
    else if (!(*ret = choose_path(check->host, &plan->cgroups.globs)))
        r = fail(why, -ENOENT,
                 "no path in [cgroup] has room for a scratch cgroup; add the line /" MARK
                 "* to [cgroup] in %s, and reload",
                 check->config_path);
    plan_free(plan);
    config_free(config);
    return r;
}

static void remove_scratch(void)
{
    if (rmdir(directory) < 0 && errno != ENOENT)
        say("cannot remove %s: %s", directory, strerror(errno));
    before_quitting = NULL;
}

/* For the child. Entering a cgroup can change the CPUs that it may run on. */
static int work_inside(const void *workload)
{
    AUTO(cpuset_clear) struct cpuset cpu = affinity_get();
    AUTO_FREE char *file = xasprintf("%s/cgroup.procs", directory);
    AUTO_CLOSE int fd = open(file, O_WRONLY | O_CLOEXEC);
    int r = fd < 0 || write(fd, "0", 1) < 0 ? -errno : affinity_set(&cpu);

    return r < 0 ? r : run_steps(workload, NULL);
}

/* The same work is then done outside the cgroup, on the same CPU, and must not be counted. */
int run_in_cgroup(const struct workload *workload, char **why)
{
    struct child child;
    int r = child_spawn(&(struct child_options){.prepare = work_inside, workload}, &child);

    if (r < 0)
        return fail(why, r, "cannot run a job in %s: %s%s", workload->cgroup, strerror(-r),
                    geteuid() != 0 ? "; run this as root" : "");
    if (child_finish(&child) != 0)
        return fail(why, -ECHILD, "the job in %s ended early: %s", workload->cgroup,
                    strsignal(WTERMSIG(child.status)));
    return run_steps(workload, why);
}

/* Leaves the tap open on the cgroups' metric. A job is counted only on the CPUs given. */
static const struct workload *choose_workload(struct tap *tap, struct cpuset *ret_cpus)
{
    const struct workload *workloads[] = {&instructions_workload, &page_faults_workload,
                                          &cycles_workload};

    ARRAY_FOREACH (workload, workloads, ARRAY_SIZE(workloads)) {
        if (tap_open_workload(tap, "", *workload, NULL) < 0)
            continue;
        cpuset_clear(ret_cpus);
        *ret_cpus = tap_cpus(tap);
        if (tap_open_workload(tap, "cgroup.", *workload, NULL) == 0)
            return *workload;
    }
    return NULL;
}

/* The cgroup's instance, or a negative number. */
static int wait_for_instance(const struct tap *tap, const char *path)
{
    uint64_t deadline = clock_now() + TIME_TO_NOTICE;
    int instance;

    while ((instance = reader_instance_named(&tap->reader, tap->value, path)) < 0 &&
           clock_now() < deadline && !signals_caught())
        clock_sleep(20 * MILLISECOND);
    return instance;
}

static void check_job(struct check *check, struct workload workload, const char *path,
                      const struct cpuset *cpus)
{
    AUTO_FREE char *description =
        xasprintf("%s, in %s and then outside it", workload.description, path);

    workload.description = description;
    workload.cgroup = path;
    workload.other_load = LOAD_NONE;
    workload.instance = wait_for_instance(&check->tap, path);
    if (workload.instance >= 0)
        run_trials(check, &workload, cpus);
    else
        check->reason = xasprintf("the agent did not follow %s; reload it if %s has changed, or "
                                  "raise max= if perfevent.cgroup.omitted is above 0",
                                  path, check->config_path);
}

void check_cgroup(struct check *check)
{
    AUTO(cpuset_clear) struct cpuset cpus = {0};
    const struct workload *workload = choose_workload(&check->tap, &cpus);
    AUTO_FREE char *path = NULL;

    if (!workload) {
        check->reason = xstrdup("the agent counts no instructions, cycles or page faults for "
                                "cgroups; add the lines /" MARK "* and software.page-faults to "
                                "[cgroup] in perfevent.conf, and reload");
        return;
    }
    if (scratch_path(check, &path, &check->reason) < 0)
        return;
    directory = xasprintf("%s%s", check->host->cgroup_mount, path);
    if (mkdir(directory, 0755) < 0) {
        set_reason(&check->reason, "cannot make %s: %s%s", directory, strerror(errno),
                   errno == EACCES ? "; run this as root" : "");
        return;
    }
    before_quitting = remove_scratch;
    check_job(check, *workload, path, &cpus);
    remove_scratch();
}
