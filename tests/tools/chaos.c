// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: chaos SEED ROUNDS HOME PMCD-PID MOUNT PARENT EVENT [bpf] [floods] [hotplug]
 * In each round, some jobs run under MOUNT/PARENT while one thing disturbs the agent in HOME. EVENT
 * counts what tools/workload does. A job that is marked complete must be exact, and one that was
 * not disturbed must be marked complete. Hotplug is only for a guest.
 */
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/text.h"
#include "call.h"
#include "client.h"
#include "job.h"
#include "perfalloc/client.h"

enum {
    N_JOBS = 6,
    MORE_THAN_THE_MAP = 33000,
    MORE_THAN_THE_RING = 9000, /* With long names. It is more than inotify's queue holds, too. */
};

enum kind {
    NOTHING,
    RELOAD_OTHERS,
    STOP_AGENT,
    PAUSE_ONE_CPU,
    LOWER_MAX,
    PAUSE_ALL,
    REGROUP,
    RENAME,
    ADD_EVENT,
    RESTART,
    HOTPLUG,
    FILL_RING,
    FILL_MAP,
    N_KINDS,
};

static const char *const kind_names[N_KINDS] = {
    "nothing", "reload",    "stop",    "pause-cpu", "max",       "pause",    "regroup",
    "rename",  "add-event", "restart", "hotplug",   "full-ring", "full-map",
};

/* It is in shared memory, for the process that runs it. */
struct job {
    char *path;
    int cpu;
    bool is_made_early; /* The agent has followed it before anything happens. */
    unsigned delay, n_bursts, n_calls;
    uint64_t usage, elapsed;
};

static struct {
    const char *home, *mount, *parent, *event;
    pid_t pmcd;
    bool has_bpf, has_floods, has_hotplug;
} setup;

static struct {
    bool has_others, is_grouped, is_renamed, has_second, has_low_max;
} file;

static struct {
    unsigned n_jobs, n_complete, n_undisturbed, n_absent, n_short;
    uint64_t usage, seen;
} score;

static unsigned pick(unsigned count)
{
    return (unsigned) random() % count;
}

static void nap(void)
{
    usleep(pick(20000));
}

static char *in_home(const char *name)
{
    return xasprintf("%s/%s", setup.home, name);
}

static void signal_agent(int number)
{
    AUTO_FREE char *lock = in_home("perflock");
    pid_t pid = client_read_status(lock, NULL).pid;

    if (pid <= 0 || kill(pid, number) < 0)
        errx(1, "the agent has gone");
}

/* False if there is no value. The instance is a cgroup's path, or NULL. */
static bool fetch(const char *leaf, const char *instance, int type, pmAtomValue *ret)
{
    AUTO_FREE char *name = xasprintf("perfevent.%s", leaf);
    pmResult *result;
    bool is_found = false;
    pmDesc desc;
    pmID pmid;
    int number;

    if (pmLookupName(1, (const char **) &name, &pmid) < 0 || pmLookupDesc(pmid, &desc) < 0 ||
        pmFetch(1, &pmid, &result) < 0)
        return false;
    number = instance ? pmLookupInDom(desc.indom, instance) : (int) PM_IN_NULL;
    for (int i = 0; i < result->vset[0]->numval; i++) {
        const pmValue *values = result->vset[0]->vlist;

        if (values[i].inst == number)
            is_found =
                pmExtractValue(result->vset[0]->valfmt, &values[i], desc.type, ret, type) == 0;
    }
    pmFreeResult(result);
    return is_found;
}

static int64_t fetch_number(const char *leaf, const char *instance)
{
    pmAtomValue atom;

    return fetch(leaf, instance, PM_TYPE_64, &atom) ? atom.ll : -1;
}

static void settle(void)
{
    for (uint64_t deadline = clock_now() + 120 * SECOND;
         fetch_number("control.reload", NULL) != 0 || fetch_number("perfalloc.paused", NULL) != 0;
         usleep(2000))
        if (clock_now() > deadline)
            errx(1, "the agent does not settle");
}

static void reload(void)
{
    AUTO_FREE char *path = in_home("perfevent.conf");
    FILE *out = fopen(path, "we");

    if (!out)
        err(1, "cannot write %s", path);
    fprintf(out,
            file.is_grouped ? "[dynamic]\n{%s name=source,cs}\n" : "[dynamic]\n%s name=source\n",
            setup.event);
    for (int i = 0; i < (file.has_others ? 20 : 0); i++)
        fprintf(out, "alignment-faults name=other%d\n", i);
    fprintf(out, "[cgroup]\n%s/job*\nmax=%d\n%s name=%s\n%s\n", setup.parent,
            file.has_low_max ? 1 : 16, setup.event, file.is_renamed ? "b" : "a",
            file.has_second ? "faults" : "");
    fclose(out);
    signal_agent(SIGHUP);
}

static void toggle(bool *setting)
{
    *setting = !*setting;
    reload();
}

static void pause_cpus(const struct cpuset *cpus)
{
    AUTO_FREE char *lock = in_home("perflock");
    AUTO_FREE char *why = NULL;
    struct perfalloc_client client;

    if (client_lock(lock, cpus, &client, &why) < 0 ||
        client_wait(&client, 60 * SECOND) != CLIENT_CONFIRMED)
        errx(1, "no pause was confirmed");
    nap();
    client_unlock(&client);
}

static void restart(void)
{
    signal_agent(SIGKILL);
    for (int tries = 0; tries == 0 || fetch_number("control.reload", NULL) < 0; tries++) {
        if (tries == 300)
            errx(1, "pmcd does not start the agent again");
        usleep(tries == 0 ? 5000 : 100000);
        kill(setup.pmcd, SIGHUP);
    }
}

static void set_online(int cpu, bool is_online)
{
    AUTO_FREE char *path = xasprintf("/sys/devices/system/cpu/cpu%d/online", cpu);
    FILE *out = fopen(path, "we");

    if (!out || fprintf(out, "%d", is_online) < 0 || fclose(out) != 0)
        err(1, "cannot write %s", path);
}

static void flood(int count, int name_length, bool makes, bool removes)
{
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *path =
            xasprintf("%s%s/job.%0*d", setup.mount, setup.parent, name_length, i);

        if (makes)
            job_make(path);
        if (removes && rmdir(path) < 0)
            err(1, "cannot remove %s", path);
    }
}

static void before_jobs(enum kind kind)
{
    if (kind == STOP_AGENT || kind == FILL_RING)
        signal_agent(SIGSTOP);
    if (kind == FILL_RING)
        flood(MORE_THAN_THE_RING, 240, true, true);
    if (kind == FILL_MAP)
        flood(MORE_THAN_THE_MAP, 1, true, false);
}

static void during_jobs(enum kind kind, int cpu)
{
    bool *const settings[N_KINDS] = {
        [RELOAD_OTHERS] = &file.has_others, [LOWER_MAX] = &file.has_low_max,
        [REGROUP] = &file.is_grouped,       [RENAME] = &file.is_renamed,
        [ADD_EVENT] = &file.has_second,
    };

    nap();
    if (settings[kind])
        toggle(settings[kind]);
    if (kind == STOP_AGENT || kind == FILL_RING)
        signal_agent(SIGCONT);
    if (kind == PAUSE_ONE_CPU)
        pause_cpus(&(struct cpuset){&(struct cpu_range){cpu, cpu}, 1});
    if (kind == PAUSE_ALL)
        pause_cpus(&whole_machine);
    if (kind == RESTART)
        restart();
    if (kind == HOTPLUG) {
        set_online(cpu, false);
        nap();
        set_online(cpu, true);
    }
    fetch_number("cgroup.complete", NULL);
}

/* A job whose CPU goes offline goes elsewhere, and comes back as soon as it can. */
static _Noreturn void run(struct job *job, enum kind kind)
{
    AUTO_FREE char *directory = xasprintf("%s%s", setup.mount, job->path);
    uint64_t start;
    int pid;

    usleep(job->delay);
    start = clock_now();
    if (!job->is_made_early)
        job_make(directory);
    pid = job_fork(directory, kind == HOTPLUG ? 0 : job->cpu);
    for (unsigned i = 0; pid == 0 && i < job->n_bursts; i++) {
        if (kind == HOTPLUG)
            affinity_set(&(struct cpuset){&(struct cpu_range){job->cpu, job->cpu}, 1});
        if (i > 0)
            usleep(kind == HOTPLUG ? 100000 : 2000);
        make_calls(job->n_calls);
    }
    if (pid > 0) {
        job->usage = job_remove(directory, pid);
        job->elapsed = clock_now() - start;
    }
    _exit(0);
}

static bool is_undisturbed(const struct job *job, enum kind kind, int cpu)
{
    if (!setup.has_bpf && !job->is_made_early)
        return false;
    if (kind == PAUSE_ONE_CPU || (kind == HOTPLUG && setup.has_bpf))
        return job->cpu != cpu;
    if (kind == FILL_RING || kind == FILL_MAP)
        return job->is_made_early && setup.has_bpf;
    return kind <= STOP_AGENT || (kind == LOWER_MAX && setup.has_bpf);
}

/*
 * cpu.stat also has the time that an idle CPU takes to wake, which under emulation is long, and up
 * to a tick from before a process moved in. So a job may fall short of it now and then.
 */
static bool falls_short(const struct job *job, uint64_t seen)
{
    return !setup.has_hotplug && seen + seen / 10 + MILLISECOND < job->usage;
}

static void judge(const struct job *job, enum kind kind, int cpu)
{
    const char *value = file.is_renamed ? "cgroup.hwcounters.b.value" : "cgroup.hwcounters.a.value";
    int64_t complete = fetch_number("cgroup.complete", job->path);
    int64_t count = fetch_number(value, job->path), truth = (int64_t) job->n_bursts * job->n_calls;
    int64_t missed = fetch_number("cgroup.missed", job->path);
    uint64_t seen = (uint64_t) (fetch_number("cgroup.cputime", job->path) + missed);
    const char *fault = NULL;
    pmAtomValue gaps = {.cp = NULL};

    if (complete == 1 && count != truth)
        fault = "it is marked complete, and is not exact";
    else if (count > truth)
        fault = "its count is too high";
    else if (complete != 1 && is_undisturbed(job, kind, cpu))
        fault = "it was not disturbed, and is not marked complete";
    else if (complete < 0 && kind != RESTART && kind < FILL_RING)
        fault = "it is absent";
    else if (missed >= 0 && seen > job->elapsed + job->elapsed / 10)
        fault = "its times are longer than its life";
    if (fault) {
        fetch("cgroup.gaps", job->path, PM_TYPE_STRING, &gaps);
        errx(1,
             "%s, %s on CPU %d: %s: on CPU %d, early %d, gaps [%s], count %" PRId64 " of %" PRId64
             ", %" PRIu64 " ns with %" PRId64 " missed, of %" PRIu64,
             job->path, kind_names[kind], cpu, fault, job->cpu, job->is_made_early,
             gaps.cp ? gaps.cp : "", count, truth, seen, missed, job->usage);
    }
    score.n_jobs++;
    score.n_complete += complete == 1;
    score.n_undisturbed += is_undisturbed(job, kind, cpu);
    score.n_absent += complete < 0;
    score.n_short += missed >= 0 && falls_short(job, seen);
    score.usage += missed >= 0 ? job->usage : 0;
    score.seen += missed >= 0 ? seen : 0;
}

static void play(struct job *jobs, unsigned round, enum kind kind)
{
    unsigned n_cpus = sysconf(_SC_NPROCESSORS_ONLN) > 2 ? 3 : 2;
    int cpu = kind == HOTPLUG ? 1 + (int) pick(n_cpus - 1) : (int) pick(n_cpus);
    int status;

    ARRAY_FOREACH (job, jobs, N_JOBS) {
        AUTO_FREE char *directory = NULL;

        *job = (struct job){xasprintf("%s/job%u-%td", setup.parent, round, job - jobs)};
        job->cpu = (int) pick(n_cpus);
        job->is_made_early = pick(2);
        job->delay = pick(20000);
        job->n_bursts = pick(3) == 0 ? 1 : 1 + pick(kind == RESTART ? 150 : 20);
        job->n_calls = 1 + pick(2000);
        directory = xasprintf("%s%s", setup.mount, job->path);
        if (job->is_made_early)
            job_make(directory);
    }
    settle();
    before_jobs(kind);
    ARRAY_FOREACH (job, jobs, N_JOBS)
        if (fork() == 0)
            run(job, kind);
    during_jobs(kind, cpu);
    while (wait(&status) > 0)
        if (status != 0)
            errx(1, "a job failed");
    settle();
    ARRAY_FOREACH (job, jobs, N_JOBS) {
        judge(job, kind, cpu);
        free(job->path);
    }
    if (kind == FILL_MAP)
        flood(MORE_THAN_THE_MAP, 1, false, true);
    if (kind == LOWER_MAX)
        toggle(&file.has_low_max);
    settle();
}

/* The floods are slow, so each comes once, last but for one round. */
static enum kind choose_kind(unsigned round, unsigned n_rounds)
{
    if (setup.has_floods && n_rounds - round <= 3)
        return (enum kind[]){NOTHING, FILL_MAP, FILL_RING}[n_rounds - round - 1];
    if (setup.has_hotplug && pick(3) == 0)
        return HOTPLUG;
    return (enum kind) pick(HOTPLUG);
}

int main(int argc, char **argv)
{
    struct job *jobs = mmap(NULL, N_JOBS * sizeof(*jobs), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    unsigned n_rounds;

    if (argc < 8 || jobs == MAP_FAILED)
        return 2;
    srandom((unsigned) strtoul(argv[1], NULL, 10));
    n_rounds = (unsigned) strtoul(argv[2], NULL, 10);
    setup.home = argv[3];
    setup.pmcd = (pid_t) strtol(argv[4], NULL, 10);
    setup.mount = argv[5];
    setup.parent = argv[6];
    setup.event = argv[7];
    for (int i = 8; i < argc; i++) {
        setup.has_bpf |= text_equal(argv[i], "bpf");
        setup.has_floods |= text_equal(argv[i], "floods");
        setup.has_hotplug |= text_equal(argv[i], "hotplug");
    }
    client_start(NULL, 0);
    reload();
    settle();
    for (unsigned round = 0; round < n_rounds; round++)
        play(jobs, round, choose_kind(round, n_rounds));

    printf("%u jobs: %u complete and exact, of which %u undisturbed; %u marked; %u absent. "
           "Their times are %.3f of cpu.stat's, and %u fall short.\n",
           score.n_jobs, score.n_complete, score.n_undisturbed,
           score.n_jobs - score.n_complete - score.n_absent, score.n_absent,
           (double) score.seen / (double) score.usage, score.n_short);
    if (score.n_short > score.n_jobs / 50)
        errx(1, "the times of %u jobs fall short of cpu.stat's", score.n_short);

    /* A run in which no job was marked, or none had to be complete, has tested nothing. */
    return score.n_undisturbed == 0 || score.n_complete + score.n_absent == score.n_jobs;
}
