// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What a job's threads waited for. The kernel says how long each was ready to run, and a CPU's list
 * of its last runs says who had it meanwhile. A wait is settled when the thread's next slice ends.
 */
#pragma once

#include "blocks.bpf.h"
#include "sleeps.bpf.h"

enum {
    SCALE_BITS = 10,
    MAX_QUOTA_LEVELS = 8,
};

/* A thread of a job, as it was when its last slice ended. */
struct thread {
    __u64 n_switches;
    __u64 run_delay;
    __u64 job, top;
    struct blame elsewhere; /* Its wait since then, on the CPUs that it was taken from. */
    __u64 n_blamed;         /* The part of run_delay's growth that this covers. */
    __u32 blocked_on;       /* SUM_IO, SUM_MEMORY, SUM_HELD, or 0. */
    __u32 holders;
};

/*
 * By pid. The agent sets its size. Task storage would allocate under the run queue's lock, which
 * before Linux 6.4 can deadlock by waking kswapd.
 */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __type(key, int);
    __type(value, struct thread);
} threads SEC(".maps");

static const struct thread no_thread;

static __always_inline struct run run_of(const struct cached *cached,
                                         const struct task_struct *task)
{
    struct run run = {0, cached->job, {cached->top}};

    if (run.job == 0 && task->pid != 0) {
        const __u64 *name = (const void *) task->group_leader->comm;

        if (task->flags & PF_KTHREAD)
            __builtin_memcpy(run.who, "kernel", 6);
        else
            run = (struct run){0, 0, {name[0] ?: '?', name[1]}};
    }
    return run;
}

static __always_inline int goes_on(const struct runner *runner, struct run run)
{
    const struct run *latest = &runner->runs[bounded(runner->latest, N_RUNS)];

    return run.job == latest->job && run.who[0] == latest->who[0] && run.who[1] == latest->who[1];
}

static __always_inline void add_run(struct runner *runner, struct run run)
{
    if (goes_on(runner, run))
        return;
    run.began_at = runner->began_at;
    runner->runs[bounded(runner->latest + 1, N_RUNS)] = run;
    runner->latest++;
}

/* A look back over a CPU's runs, for one wait. */
struct walk {
    const struct runner *runner;
    struct blame *blame;
    __u64 job, top;
    __u64 from, until;
    struct span held; /* The part of the wait that is within this goes to n_held. */
    __u64 n_held;
    __u64 scale;
    __u32 latest;
    struct cached *cached; /* It takes the neighbours' names. */

    /*
     * It is true as a job's id, and not as 1. Before Linux 6.7 the verifier looks at only the first
     * turn of a loop, and would take a constant for one that never changes.
     */
    __u64 names_neighbours;
};

static __always_inline __u64 overlap(struct span one, struct span other)
{
    __u64 from = one.from > other.from ? one.from : other.from;
    __u64 until = one.until < other.until ? one.until : other.until;

    return until > from ? until - from : 0;
}

/* The thread that ends a time without its job names the neighbours, so that none counts twice. */
static __always_inline long blame_run(__u32 index, struct walk *walk)
{
    const struct run *run = &walk->runner->runs[bounded(walk->latest - index, N_RUNS)];
    __u64 from = run->began_at > walk->from ? run->began_at : walk->from;
    __u64 held = overlap((struct span){from, walk->until}, walk->held);
    __u64 time = (walk->until - from - held) * walk->scale >> SCALE_BITS;
    int is_kin = run->job != 0 && run->who[0] == walk->top;

    if (from >= walk->until)
        return 0;
    walk->until = from;
    walk->n_held += held * walk->scale >> SCALE_BITS;
    if (run->job == walk->job) {
        walk->blame->own += time;
        walk->names_neighbours = 0;
    } else if (run->who[0] == 0) {
        walk->blame->idle += time;
    } else {
        *(is_kin ? &walk->blame->kin : &walk->blame->others) += time;
        if (walk->names_neighbours && time > 0)
            add_note(walk->cached,
                     (struct note){time,
                                   {run->job ? 0 : run->who[0], run->job ?: run->who[1]},
                                   is_kin ? NOTE_KIN : NOTE_NEIGHBOUR},
                     0);
    }
    return from == walk->from;
}

/* If the wait began before the oldest run, the runs that are known stand for all of it. */
static __always_inline void blame_wait(struct walk *walk, __u64 length)
{
    const struct runner *runner = walk->runner;
    __u64 oldest;

    walk->latest = runner->latest;
    walk->from = walk->until - length;
    walk->scale = 1 << SCALE_BITS;
    oldest = runner->runs[bounded(walk->latest + 1, N_RUNS)].began_at;
    if (oldest > walk->from && oldest < walk->until) {
        walk->scale = (length << SCALE_BITS) / (walk->until - oldest);
        walk->from = oldest;
    }

    /* The latest run is often the thread's own, and the one before it covers most waits. */
    if (runner->runs[bounded(walk->latest, N_RUNS)].began_at >= walk->until)
        walk->latest--;
    if (blame_run(0, walk) == 0)
        bpf_loop(N_RUNS, blame_run, walk, 0);
}

/* A bit for each of the current cgroup's owners whose quota has run out on this CPU. */
__noinline int find_holders(__u64 address)
{
    const struct sched_entity *entity = (const void *) address;
    struct cpu_state *state = this_state();
    __u32 holders = 0;

    if (!state || !bpf_core_field_exists(entity->cfs_rq->throttle_count))
        return 0;
    for (int level = 0; level < MAX_QUOTA_LEVELS && entity; level++) {
        const struct cfs_rq *queue = BPF_CORE_READ(entity, cfs_rq);
        __u64 id = BPF_CORE_READ(queue, tg, css.cgroup, kn, id);
        const __u64 *owners = cached_at(state, state->current)->owners;

        /* Ids are unique only within a hierarchy, and the cpu controller may be on version 1's. */
        if (BPF_CORE_READ_BITFIELD_PROBED(queue, throttled) &&
            BPF_CORE_READ(queue, tg, css.cgroup, root, hierarchy_id) == 0)
            for (int i = 0; i < N_OWNERS; i++)
                holders |= (__u32) (((owners[i] ^ id) - 1) >> 63) << i;
        entity = BPF_CORE_READ(entity, parent);
    }
    return (int) holders;
}

static __always_inline __u32 find_blocker(const struct task_struct *task, int was_preempted)
{
    if (bpf_core_field_exists(task->se.cfs_rq->throttle_count) &&
        task->se.cfs_rq->throttle_count > 0 && task->__state == 0)
        return SUM_HELD;
    return was_preempted ? 0 : cause_of_sleep(task);
}

static __always_inline int is_block(__u32 blocker)
{
    return blocker == SUM_IO || blocker == SUM_MEMORY;
}

/* Settles the wait before the slice that has just ended. Returns the thread's record, or NULL. */
static __always_inline struct thread *settle(const struct cpu_state *state, struct cached *cached,
                                             const struct runner *runner,
                                             const struct task_struct *task)
{
    int pid = task->pid;
    struct thread *thread = bpf_map_lookup_elem(&threads, &pid);
    __u64 run_delay = run_delay_of(task), waited = run_delay - state->before.run_delay;
    struct walk walk = {runner,
                        cached->waits,
                        cached->job,
                        cached->top,
                        .until = runner->began_at,
                        .held = cached->held,
                        .cached = cached,
                        .names_neighbours = runner->job};

    if (!thread || is_block(thread->blocked_on))
        end_block(cached, task, runner->began_at);

    /* The record is of no use if the thread has run outside all jobs since, or is another's. */
    if (thread && switches_of(task) - thread->n_switches <= 1 &&
        run_delay >= thread->run_delay + thread->n_blamed) {
        if (thread->blocked_on == SUM_HELD) {
            walk.blame = &cached->waits[1];
            walk.held.until = walk.names_neighbours = 0;
            cached->holders |= thread->holders;
        }
        waited = run_delay - thread->run_delay - thread->n_blamed;
        walk.blame->own += thread->elsewhere.own;
        walk.blame->kin += thread->elsewhere.kin;
        walk.blame->others += thread->elsewhere.others;
        walk.blame->idle += thread->elsewhere.idle;
    }
    if (waited > 0)
        blame_wait(&walk, waited);
    cached->waits[1].idle += walk.n_held;

    /* The records of ended threads would push out those of sleeping ones. */
    if (task->exit_state != 0) {
        bpf_map_delete_elem(&threads, &pid);
        return NULL;
    }
    if (!thread && bpf_map_update_elem(&threads, &pid, &no_thread, BPF_NOEXIST) == 0)
        thread = bpf_map_lookup_elem(&threads, &pid);
    if (thread)
        *thread = (struct thread){switches_of(task), run_delay, cached->job, cached->top};
    return thread;
}

/* A task that is moved into a job may wait on other CPUs before its first slice there. */
static __always_inline void expect_thread(const struct task_struct *task)
{
    struct thread thread = {switches_of(task), run_delay_of(task)};

    bpf_map_update_elem(&threads, &(int){task->pid}, &thread, BPF_NOEXIST);
}

struct migrate_args {
    const struct task_struct *task;
};

/* The kernel has just added the wait on the old CPU to run_delay, so that CPU's runs explain it. */
SEC("tp_btf/sched_migrate_task")
int on_migrate(const struct migrate_args *args)
{
    const struct task_struct *task = args->task;
    struct thread *thread = bpf_map_lookup_elem(&threads, &(int){task->pid});
    struct walk walk = {runner_on(task->thread_info.cpu)};
    __u64 waited;

    if (!thread || thread->job == 0 || !walk.runner || switches_of(task) != thread->n_switches ||
        run_delay_of(task) <= thread->run_delay + thread->n_blamed)
        return 0;
    waited = run_delay_of(task) - thread->run_delay - thread->n_blamed;
    walk.blame = &thread->elsewhere;
    walk.job = thread->job;
    walk.top = thread->top;
    walk.until = bpf_ktime_get_ns();
    blame_wait(&walk, waited);
    thread->n_blamed += waited;
    return 0;
}
