// SPDX-License-Identifier: GPL-2.0-or-later
/* The check of a cgroup's counts. */
#include "tools/verify/internal.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_TO_NOTICE (2 * SECOND)

struct scratch_job {
    const struct workload *workload;
    char *path;
};

/* For the child. Entering a cgroup can change the CPUs that it may run on. */
static int work_inside(const void *context)
{
    const struct scratch_job *job = context;
    AUTO(cpuset_clear) struct cpuset cpu = affinity_get();
    int r = scratch_enter();

    if (r == 0)
        r = affinity_set(&cpu);
    return r < 0 ? r : job->workload->run(NULL, NULL);
}

/* The same work is then done outside the cgroup, on the same CPU, and must not be counted. */
static int run_job(void *context, char **why)
{
    const struct scratch_job *job = context;
    struct child child;
    int r = child_spawn(&(struct child_options){.prepare = work_inside, job}, &child);

    if (r < 0)
        return fail(why, r, "cannot run a job in %s: %s%s", job->path, strerror(-r),
                    geteuid() != 0 ? "; run this as root" : "");
    if (child_finish(&child) != 0)
        return fail(why, -ECHILD, "the job in %s ended early: %s", job->path,
                    strsignal(WTERMSIG(child.status)));
    return job->workload->run(NULL, why);
}

/* `scope` is "cgroup." or "". The metric is the one that the workload has a known count of. */
static bool open_metric(struct tap *tap, const char *scope, const struct workload *workload)
{
    AUTO_FREE char *name = xasprintf("%sderived.%s", scope, workload->unit);

    if (workload == &page_faults_workload)
        return tap_open_page_faults(tap, scope, NULL) == 0;
    return tap_open(tap, name, NULL) == 0;
}

/* Leaves the tap open on the cgroups' metric. A job is counted only on the CPUs given. */
static const struct workload *choose_workload(struct tap *tap, struct cpuset *ret_cpus)
{
    const struct workload *workloads[] = {instructions_workload, &page_faults_workload,
                                          cycles_workload};

    ARRAY_FOREACH (workload, workloads, ARRAY_SIZE(workloads)) {
        if (!*workload || !open_metric(tap, "", *workload))
            continue;
        cpuset_clear(ret_cpus);
        *ret_cpus = tap_cpus(tap);
        if (open_metric(tap, "cgroup.", *workload))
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

static void check_job(struct check *check, struct scratch_job *job, const struct cpuset *cpus)
{
    struct workload workload = *job->workload;
    AUTO_FREE char *description =
        xasprintf("%s, in %s and then outside it", workload.description, job->path);

    workload.description = description;
    workload.run = run_job;
    workload.context = job;
    workload.other_load = LOAD_NONE;
    workload.instance = wait_for_instance(&check->tap, job->path);
    if (workload.instance >= 0)
        run_trials(check, &workload, cpus);
    else
        check->reason = xasprintf("the agent did not follow %s; reload it if %s has changed, or "
                                  "raise max= if perfevent.cgroup.omitted is above 0",
                                  job->path, check->config_path);
}

void check_cgroup(struct check *check)
{
    AUTO(cpuset_clear) struct cpuset cpus = {0};
    struct scratch_job job = {choose_workload(&check->tap, &cpus)};

    if (!job.workload) {
        check->reason = xstrdup("the agent counts no instructions, cycles or page faults for "
                                "cgroups; add the lines /pcp-verify-* and software.page-faults to "
                                "[cgroup] in perfevent.conf, and reload");
    } else if (scratch_make(check, &job.path, &check->reason) == 0) {
        check_job(check, &job, &cpus);
        scratch_remove();
        free(job.path);
    }
}
