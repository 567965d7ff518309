// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: chaos SEED ROUNDS HOME PMCD-PID MOUNT PARENT EVENT [bpf] [floods] [hotplug] [moves]
 * In each round, some jobs run under MOUNT/PARENT while one thing disturbs the agent in HOME. EVENT
 * counts what tools/workload does. A job that is marked complete must be exact, and one that was
 * not disturbed must be marked complete. Some tasks move between two jobs, a child of the first,
 * and no job. With `moves` all do, and nothing else happens. Hotplug is only for a guest.
 */
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/text.h"
#include "call.h"
#include "client.h"
#include "job.h"
#include "perfalloc/client.h"

enum {
    N_TASKS = 6,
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

enum mover {
    NOBODY,
    ITSELF,
    ANOTHER, /* Its parent, while the task spins. */
    N_MOVERS,
};

static const char *const mover_names[N_MOVERS] = {"nobody", "itself", "another"};

struct job {
    char *path;
    int64_t n_calls; /* The truth. */
    uint64_t usage;
};

/* It is in shared memory, for the process that runs it. */
struct task {
    struct job jobs[2]; /* The second is only for a task that moves. */
    enum mover mover;
    int cpu;
    bool is_made_early; /* The agent has followed its jobs before anything happens. */
    unsigned delay, n_bursts, n_calls;
    atomic_uint n_moves, n_done;
    uint64_t elapsed;
};

static struct {
    const char *home, *mount, *parent, *event;
    pid_t pmcd;
    bool has_bpf, has_floods, has_hotplug, has_only_moves;
} setup;

static struct {
    bool has_others, is_grouped, is_renamed, has_second, has_low_max;
} file;

static struct {
    unsigned n_jobs, n_complete, n_undisturbed, n_absent, n_short, n_moved, n_moved_complete;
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
            file.has_low_max ? 1 : 32, setup.event, file.is_renamed ? "b" : "a",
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
        pause_cpus(&CPUSET_OF(cpu));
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

static size_t count_jobs(const struct task *task)
{
    return task->mover == NOBODY ? 1 : 2;
}

static char *directory_of(const struct job *job, const char *child)
{
    return xasprintf("%s%s%s", setup.mount, job->path, child);
}

static void make_jobs(struct task *task)
{
    ARRAY_FOREACH (job, task->jobs, count_jobs(task)) {
        AUTO_FREE char *directory = directory_of(job, "");
        AUTO_FREE char *child = directory_of(job, "/child");

        job_make(directory);
        if (task->mover != NOBODY)
            job_make(child);
    }
}

static void remove_jobs(struct task *task)
{
    ARRAY_FOREACH (job, task->jobs, count_jobs(task)) {
        AUTO_FREE char *directory = directory_of(job, "");
        AUTO_FREE char *child = directory_of(job, "/child");

        if (task->mover != NOBODY)
            job_remove(child);
        job->usage = job_remove(directory);
    }
}

/* Chooses where the next burst is made, and adds it to the truth. */
static void place_burst(struct task *task, int pid)
{
    struct job outside = {(char *) setup.parent};
    struct job *job = task->mover == NOBODY ? &task->jobs[0]
                      : pick(5) == 0        ? &outside
                                            : &task->jobs[pick(2)];
    AUTO_FREE char *directory = directory_of(job, job != &outside && pick(2) ? "/child" : "");

    if (task->mover != NOBODY)
        job_enter(directory, pid);
    job->n_calls += task->n_calls;
}

/* A task whose CPU goes offline goes elsewhere, and comes back as soon as it can. */
static void make_bursts(struct task *task, enum kind kind)
{
    for (unsigned i = 0; i < task->n_bursts; i++) {
        if (kind == HOTPLUG)
            affinity_set(&CPUSET_OF(task->cpu));
        if (i > 0 && task->mover == NOBODY)
            usleep(kind == HOTPLUG ? 100000 : 2000);
        task->n_done = i + 1;
        while (task->mover == ANOTHER && task->n_moves == i)
            continue;
        if (task->mover != ANOTHER)
            place_burst(task, 0);
        make_calls(task->n_calls);
    }
}

static void move_child(struct task *task, int pid)
{
    int other = task->cpu == 0;

    affinity_set(&CPUSET_OF(other));
    for (; task->n_moves < task->n_bursts; task->n_moves++) {
        while (task->n_done == task->n_moves)
            usleep(50);
        place_burst(task, pid);
    }
}

static _Noreturn void run(struct task *task, enum kind kind)
{
    AUTO_FREE char *directory = directory_of(&task->jobs[0], "");
    uint64_t start;
    int pid;

    usleep(task->delay);
    srandom(task->delay);
    start = clock_now();
    if (!task->is_made_early)
        make_jobs(task);
    pid = job_fork(directory, kind == HOTPLUG ? 0 : task->cpu);
    if (pid == 0) {
        make_bursts(task, kind);
        _exit(0);
    }
    if (task->mover == ANOTHER)
        move_child(task, pid);
    job_wait(pid);
    remove_jobs(task);
    task->elapsed = clock_now() - start;
    _exit(0);
}

/* BPF marks a move by another process if it has not seen the kernel's interrupt. */
static bool is_undisturbed(const struct task *task, enum kind kind, int cpu)
{
    if (setup.has_bpf ? task->mover == ANOTHER : !task->is_made_early)
        return false;
    if (kind == PAUSE_ONE_CPU || (kind == HOTPLUG && setup.has_bpf))
        return task->cpu != cpu;
    if (kind == FILL_RING || kind == FILL_MAP)
        return task->is_made_early && setup.has_bpf;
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

static void judge(const struct task *task, const struct job *job, enum kind kind, int cpu)
{
    const char *value = file.is_renamed ? "cgroup.hwcounters.b.value" : "cgroup.hwcounters.a.value";
    int64_t complete = fetch_number("cgroup.complete", job->path);
    int64_t count = fetch_number(value, job->path), truth = job->n_calls;
    int64_t missed = fetch_number("cgroup.missed", job->path);
    uint64_t seen = (uint64_t) (fetch_number("cgroup.cputime", job->path) + missed);
    const char *fault = NULL;
    pmAtomValue gaps = {.cp = NULL};

    if (complete == 1 && count != truth)
        fault = "it is marked complete, and is not exact";
    else if (count > truth && task->mover != ANOTHER)
        fault = "its count is too high";
    else if (complete != 1 && is_undisturbed(task, kind, cpu))
        fault = "it was not disturbed, and is not marked complete";
    else if (complete < 0 && kind != RESTART && kind < FILL_RING)
        fault = "it is absent";
    else if (missed >= 0 && seen > task->elapsed + task->elapsed / 10)
        fault = "its times are longer than its life";
    if (fault) {
        fetch("cgroup.gaps", job->path, PM_TYPE_STRING, &gaps);
        errx(1,
             "%s, %s on CPU %d: %s: on CPU %d, moved by %s, early %d, gaps [%s], count %" PRId64
             " of %" PRId64 ", %" PRIu64 " ns with %" PRId64 " missed, of %" PRIu64,
             job->path, kind_names[kind], cpu, fault, task->cpu, mover_names[task->mover],
             task->is_made_early, gaps.cp ? gaps.cp : "", count, truth, seen, missed, job->usage);
    }
    score.n_jobs++;
    score.n_complete += complete == 1;
    score.n_undisturbed += is_undisturbed(task, kind, cpu);
    score.n_absent += complete < 0;
    score.n_moved += task->mover == ANOTHER;
    score.n_moved_complete += task->mover == ANOTHER && complete == 1;
    if (missed >= 0 && task->mover == NOBODY) {
        score.n_short += falls_short(job, seen);
        score.usage += job->usage;
        score.seen += seen;
    }
}

static void play(struct task *tasks, unsigned round, enum kind kind)
{
    unsigned n_cpus = sysconf(_SC_NPROCESSORS_ONLN) > 2 ? 3 : 2;
    int cpu = kind == HOTPLUG ? 1 + (int) pick(n_cpus - 1) : (int) pick(n_cpus);
    int status;

    ARRAY_FOREACH (task, tasks, N_TASKS) {
        *task = (struct task){.mover = pick(2) ? NOBODY : (enum mover) pick(N_MOVERS)};
        if (setup.has_only_moves)
            task->mover = pick(2) ? ITSELF : ANOTHER;
        task->cpu = (int) pick(n_cpus);
        task->is_made_early = pick(2);
        task->delay = pick(20000);
        task->n_bursts = pick(3) == 0 ? 1 : 1 + pick(kind == RESTART ? 150 : 20);
        if (task->mover == ANOTHER && setup.has_hotplug)
            task->n_bursts = 1 + pick(3); /* A spinning CPU slows all of an emulated machine. */
        task->n_calls = 1 + pick(2000);
        for (size_t i = 0; i < count_jobs(task); i++)
            task->jobs[i].path =
                xasprintf("%s/job%u-%td-%zu", setup.parent, round, task - tasks, i);
        if (task->is_made_early)
            make_jobs(task);
    }
    settle();
    before_jobs(kind);
    ARRAY_FOREACH (task, tasks, N_TASKS)
        if (fork() == 0)
            run(task, kind);
    during_jobs(kind, cpu);
    while (wait(&status) > 0)
        if (status != 0)
            errx(1, "a job failed");
    settle();
    ARRAY_FOREACH (task, tasks, N_TASKS)
        ARRAY_FOREACH (job, task->jobs, count_jobs(task)) {
            judge(task, job, kind, cpu);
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
    if (setup.has_only_moves)
        return NOTHING;
    if (setup.has_floods && n_rounds - round <= 3)
        return (enum kind[]){NOTHING, FILL_MAP, FILL_RING}[n_rounds - round - 1];
    if (setup.has_hotplug && pick(3) == 0)
        return HOTPLUG;
    return (enum kind) pick(HOTPLUG);
}

int main(int argc, char **argv)
{
    struct task *tasks = mmap(NULL, N_TASKS * sizeof(*tasks), PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    unsigned n_rounds;

    if (argc < 8 || tasks == MAP_FAILED)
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
        setup.has_only_moves |= text_equal(argv[i], "moves");
    }
    client_start(NULL, 0);
    reload();
    settle();
    for (unsigned round = 0; round < n_rounds; round++)
        play(tasks, round, choose_kind(round, n_rounds));

    if (setup.has_only_moves) {
        printf("%u of %u jobs whose task another process moved are complete\n",
               score.n_moved_complete, score.n_moved);
        return 0;
    }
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
