// SPDX-License-Identifier: GPL-2.0-or-later
/* The check of a cgroup's counts. */
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "cli/verify/affinity.h"
#include "cli/verify/experiment.h"
#include "cli/verify/interrupt.h"
#include "cli/verify/scratch.h"

#define TIME_TO_NOTICE (2 * SECOND)

struct job {
    const struct workload *workload;
    const struct scratch *scratch;
};

/* For the child. Entering a cgroup can change the CPUs that it may run on. */
static int work_inside(const struct job *job)
{
    AUTO(cpuset_clear) struct cpuset cpu = affinity_get();
    int r;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    r = scratch_enter(job->scratch);
    if (r == 0)
        r = affinity_set(&cpu);
    return r < 0 ? r : job->workload->run(NULL, NULL);
}

/* The same work is then done outside the cgroup, on the same CPU, and must not be counted. */
static int run_job(void *ctx, char **why)
{
    const struct job *job = ctx;
    pid_t pid = fork();
    int status = 0;

    if (pid < 0)
        return fail(why, -errno, "cannot start a job: %s", strerror(errno));
    if (pid == 0)
        _exit(-work_inside(job));
    waitpid(pid, &status, 0);
    if (status != 0)
        return fail(why, -ECHILD, "cannot run a job in %s: %s%s", job->scratch->path,
                    WIFEXITED(status) ? strerror(WEXITSTATUS(status)) : strsignal(WTERMSIG(status)),
                    geteuid() != 0 ? "; run this as root" : "");
    return job->workload->run(NULL, why);
}

/* `scope` is "cgroup." or "". The metric is the one that the workload has a known count of. */
static bool open_metric(struct reader *reader, const char *scope, const struct workload *workload)
{
    AUTO_FREE char *name = NULL;

    if (workload == &page_faults_workload) {
        name = xasprintf("%shwcounters", scope);
        return reader_open_page_faults(reader, name, NULL) == 0;
    }
    name =
        xasprintf("%sderived.%s", scope, workload == cycles_workload ? "cycles" : "instructions");
    return count_reader_open(reader, name, NULL) == 0;
}

/* Leaves the reader open on the cgroups' metric. A job is counted only on the CPUs given. */
static const struct workload *choose_workload(struct reader *reader, struct cpuset *ret_cpus)
{
    const struct workload *workloads[] = {instructions_workload, &page_faults_workload,
                                          cycles_workload};

    ARRAY_FOREACH (workload, workloads, ARRAY_SIZE(workloads)) {
        if (!*workload || !open_metric(reader, "", *workload))
            continue;
        cpuset_clear(ret_cpus);
        *ret_cpus = reader_cpus(reader);
        if (open_metric(reader, "cgroup.", *workload))
            return *workload;
    }
    return NULL;
}

/* The cgroup's instance, or a negative number. */
static int wait_for_instance(const struct reader *reader, const char *path)
{
    uint64_t deadline = clock_now() + TIME_TO_NOTICE;
    int instance;

    while ((instance = pmLookupInDom(reader->value->desc.indom, path)) < 0 &&
           clock_now() < deadline && !is_interrupted())
        clock_sleep(20 * MILLISECOND);
    return instance;
}

void check_cgroup(const struct verify_setup *setup, struct check *check)
{
    AUTO(count_reader_close) struct reader reader = {0};
    AUTO(scratch_remove) struct scratch scratch = {0};
    AUTO(cpuset_clear) struct cpuset cpus = {0};
    AUTO_FREE char *description = NULL;
    struct job job = {choose_workload(&reader, &cpus), &scratch};
    struct workload workload;
    int instance;

    if (!job.workload) {
        check->reason = xstrdup("the agent counts no instructions, cycles or page faults for "
                                "cgroups; add the lines /pcp-verify-* and software.page-faults to "
                                "[cgroup] in perfevent.conf, and reload");
        return;
    }
    if (scratch_make(setup, &scratch, &check->reason) < 0)
        return;
    instance = wait_for_instance(&reader, scratch.path);
    if (instance < 0) {
        check->reason = xasprintf("the agent did not follow %s; reload it if %s has changed, or "
                                  "raise max= if perfevent.cgroup.omitted is above 0",
                                  scratch.path, setup->config_path);
        return;
    }

    description =
        xasprintf("%s, in %s and then outside it", job.workload->description, scratch.path);
    workload = *job.workload;
    workload.run = run_job;
    workload.description = description;
    run_trials(
        &(struct experiment){setup->host, &workload, &job, &reader, LOAD_NONE, instance, &cpus},
        check);
}
