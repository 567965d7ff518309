// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * At each context switch, gives the time of the task that ran to its cgroup. That time is a slice,
 * and belongs to the cgroup that it began in. Reading the counters takes far longer, so that is
 * done only when the job changes. The time between two readings is a stint.
 */
#include "waits.bpf.h"

#include <linux/errno.h>

enum {
    N_TIMED_READS = 8
};

/* Indexed by cpu * CGROUP_BPF_SLOTS + slot. The agent sets its size. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} counters SEC(".maps");

__u32 n_online;
__u32 has_missed_switch;
__u32 sees_resumes; /* catch_up() runs after every context switch too. */
__u32 has_flushed;  /* The agent clears it. */

static __always_inline void read_slot(struct cpu_state *state, struct cached *cached, __u64 cpu,
                                      __u64 slot)
{
    struct bpf_perf_event_value *last = &state->last[slot];
    struct cgroup_count *count = &cached->counts[slot];
    struct bpf_perf_event_value now;
    long r = -ENOENT;

    if (setup.reads_counters)
        r = bpf_perf_event_read_value(&counters, cpu * CGROUP_BPF_SLOTS + slot, &now, sizeof(now));
    if (r == -ENOENT)
        state->has_last &= ~(1U << slot);
    if (r < 0)
        return;
    if ((state->has_last & 1U << slot) && now.enabled != last->enabled) {
        __u64 running = now.running - last->running;

        if (cached->job != 0) {
            count->value += now.counter - last->counter;
            count->running += running;
            count->waiting += now.enabled - last->enabled - running;
        }
        state->has_gain |= 1U << slot;
    }
    *last = now;
    state->has_last |= 1U << slot;
}

/* Gives what the counters have gained to the cgroup at that place. */
__noinline int end_stint(__u32 place, __u32 cpu, __u64 now)
{
    const struct cgroup_cpu *expected = &cpus[bounded(cpu, CGROUP_BPF_CPUS)];
    struct cpu_state *state = this_state();
    struct cached *cached;
    __u32 gaps;

    if (!state)
        return 0;
    cached = cached_at(state, place);
    gaps = state->stint_gaps | expected->gaps;
    state->has_gain = 0;
    for (__u64 slot = 0; slot < CGROUP_BPF_SLOTS && slot < n_slots; slot++)
        read_slot(state, cached, cpu, slot);

    /* The CPU has been offline, or has lost a counter, and the agent has not caught up. */
    if (gaps == 0 && (expected->slots & ~state->has_gain))
        gaps = 1 << JOB_LOST;
    if (cached->job != 0) {
        cached->gaps |= gaps;
        cached->sums[gaps == 0 ? SUM_CPUTIME : SUM_MISSED] += now - state->stint_began_at;
    }
    state->stint_began_at = now;
    state->stint_gaps = expected->gaps;
    return 0;
}

static __always_inline struct tally tally_of(const struct task_struct *task)
{
    struct tally tally = {run_delay_of(task)};

    if (bpf_core_field_exists(task->ioac.read_bytes)) {
        tally.read_bytes = task->ioac.read_bytes;
        tally.write_bytes = task->ioac.write_bytes;
    }
    return tally;
}

enum ending {
    RUNS_ON,
    SLEEPS,
    IS_PREEMPTED,
};

/* What a job's task has done in its slice, and why it ends. */
static __always_inline void account(const struct cpu_state *state, struct cached *cached,
                                    const struct runner *runner, const struct task_struct *task,
                                    enum ending ending, __u64 now)
{
    const __u64 *name = (const void *) task->group_leader->comm;
    __u32 uid = task->real_cred->uid.val, n_allowed = (__u32) task->nr_cpus_allowed;
    __u32 is_confined =
        n_allowed < n_online &&
        n_allowed != cpus[bounded(bpf_get_smp_processor_id(), CGROUP_BPF_CPUS)].n_usual;
    struct note note = {
        now - runner->began_at, {name[0], name[1]}, NOTE_PROGRAM + is_confined + 2 * (uid != 0)};
    struct tally tally = tally_of(task);
    struct thread *thread;

    cached->sums[SUM_READ] += tally.read_bytes - state->before.read_bytes;
    cached->sums[SUM_WRITTEN] += tally.write_bytes - state->before.write_bytes;
    if (add_note(cached, note, (__u64) uid << 32 | n_allowed))
        introduce(uid, is_confined ? address_of(&task->cpus_mask) : 0);
    thread = settle(state, cached, runner, task);
    if (!thread || ending == RUNS_ON)
        return;
    thread->blocked_on = find_blocker(task, ending == IS_PREEMPTED);
    if (thread->blocked_on == SUM_HELD) {
        thread->holders = (__u32) find_holders(address_of(&task->se));
        cached->holders |= thread->holders;
        cached->held = (struct span){now, ~0ULL};
    } else if (is_block(thread->blocked_on)) {
        begin_block(cached, task, thread->blocked_on == SUM_MEMORY, now);
    }
}

struct pair {
    const struct cgroup *one, *other;
};

static __always_inline void mark_lost(__u64 id)
{
    struct cgroup_entry *entry = bpf_map_lookup_elem(&entries, &id);

    if (entry)
        entry->has_gap[JOB_LOST] = 1;
}

static long mark_level(__u32 level, struct pair *pair)
{
    __u64 one = ancestor_id(pair->one, level);
    __u64 other = ancestor_id(pair->other, level);

    if (one != other) {
        mark_lost(one);
        mark_lost(other);
    }
    return one == 0 && other == 0;
}

/* One slice holds work of both cgroups. That is a gap for each job that has only one of them. */
static __noinline void mark_mixed(const struct cgroup *one, const struct cgroup *other)
{
    bpf_loop(MAX_LEVELS, mark_level, &(struct pair){one, other}, 0);
}

static __always_inline void show_runner(struct runner *runner, const struct task_struct *task,
                                        const struct cgroup *cgroup)
{
    runner->pid = task->pid;
    runner->tgid = task->tgid;
    runner->cgroup = cgroup;
}

static long evict_each(__u32 place, void *context __attribute__((unused)))
{
    return evict(place) < 0;
}

/* Ends the slice that `ran` was in, and begins one for `next`. NULL if the state is in use. */
static __always_inline struct cpu_state *split(const struct task_struct *ran, enum ending ending,
                                               const struct task_struct *next, int must_flush)
{
    struct cpu_state *state = this_state();
    __u32 cpu = bpf_get_smp_processor_id(), place, is_unflushed;
    struct runner *runner = runner_on(cpu);
    const struct cgroup *cgroup;
    struct cached *cached;
    __u64 now;

    if (!state || !runner || state->is_busy)
        return NULL;
    state->is_busy = 1;

    /* The kernel has not reported the switch to this task, so nothing tells when that was. */
    if (ran->pid != runner->pid && runner->cgroup) {
        has_missed_switch = 1;
        if (!sees_resumes)
            mark_mixed(runner->cgroup, ran->cgroups->dfl_cgrp);
    }
    place = state->current;
    cached = cached_at(state, place);
    is_unflushed = cpus[bounded(cpu, CGROUP_BPF_CPUS)].gaps & UNFLUSHED_GAPS;
    cgroup = next->cgroups->dfl_cgrp;

    /* There is nothing to time without jobs, or between the threads of a program outside them. */
    if (runner->job == 0 && !must_flush &&
        (n_added_here + n_added_by_agent == 0 ||
         (!is_unflushed && is_current(state, key_of(cgroup, next)) &&
          goes_on(runner, run_of(cached, next))))) {
        show_runner(runner, next, cgroup);
        state->is_busy = 0;
        return state;
    }
    now = bpf_ktime_get_ns();
    if (cached->job != 0) {
        cached->used += now - runner->began_at;
        runner->jobs_time += now - runner->began_at;
        if (ran->pid == runner->pid)
            account(state, cached, runner, ran, ending, now);
    }
    runner->began_at = now;
    must_flush |= is_unflushed != 0;
    if (must_flush) {
        runner->flushed_jobs_time = runner->jobs_time;
        end_stint(place, cpu, now);
        bpf_loop(N_CACHED, evict_each, NULL, 0);
    }
    show_runner(runner, next, cgroup);
    cached = enter(state, cgroup, key_of(cgroup, next));
    if (cached->job != runner->job && !must_flush)
        end_stint(place, cpu, now);
    runner->job = cached->job;
    add_run(runner, run_of(cached, next));
    if (cached->job != 0) {
        state->before = tally_of(next);
        if (cached->held.until == ~0ULL)
            cached->held.until = now;

        /* A new task may have waited on another CPU already. */
        if (next != ran && switches_of(next) == 0)
            state->before.run_delay = 0;
    }
    state->is_busy = 0;
    return state;
}

struct switch_args {
    __u64 is_preempted;
    const struct task_struct *prev;
    const struct task_struct *next;
};

/*
 * Nothing can flush a CPU that is offline. The last task to run on one is the kernel's stopper
 * thread, which has the highest priority, so a switch to any such task flushes.
 */
SEC("tp_btf/sched_switch")
int on_switch(const struct switch_args *args)
{
    split(args->prev, args->is_preempted & 1 ? IS_PREEMPTED : SLEEPS, args->next,
          args->next->prio == 0);
    return 0;
}

/*
 * To move a running task, the kernel interrupts its CPU, for the sake of perf's cgroup events. The
 * agent attaches this to such interrupts, so that the slice ends within the move.
 */
SEC("raw_tp")
int catch_up(void *context __attribute__((unused)))
{
    const struct task_struct *task = bpf_get_current_task_btf();
    const struct runner *runner = runner_on(bpf_get_smp_processor_id());

    if (runner && (runner->pid != task->pid || runner->cgroup != task->cgroups->dfl_cgrp))
        split(task, RUNS_ON, task, 0);
    return 0;
}

/* The agent attaches this where a task may have moved itself, or is about to run another program.
 */
SEC("raw_tp")
int end_slice(void *context __attribute__((unused)))
{
    const struct task_struct *task = bpf_get_current_task_btf();

    split(task, RUNS_ON, task, 0);
    return 0;
}

struct move {
    const struct cgroup *cgroup;
    int pid, tgid; /* The second is 0 if only one thread has moved. */
};

static long check_runner(__u32 cpu, struct move *move)
{
    const struct runner *runner = runner_on(cpu);

    if (!runner)
        return 1;
    if (runner->pid != 0 && (runner->pid == move->pid || runner->tgid == move->tgid))
        mark_mixed(runner->cgroup, move->cgroup);
    return 0;
}

struct attach_args {
    const struct cgroup *cgroup;
    const char *path;
    const struct task_struct *task;
    __u64 is_whole_process;
};

/* A move has finished. A CPU whose slice has not ended for it now mixes two cgroups' work. */
SEC("tp_btf/cgroup_attach_task")
int on_attach(const struct attach_args *args)
{
    struct move move = {args->cgroup, args->task->pid};

    if (args->cgroup->root->hierarchy_id != 0)
        return 0;
    if (args->is_whole_process)
        move.tgid = args->task->tgid;
    expect_thread(args->task);
    bpf_loop(CGROUP_BPF_CPUS, check_runner, &move, 0);
    return 0;
}

/* The agent runs this on each CPU, to update the entries. Returns the slots that counted. */
SEC("raw_tp")
int flush(void *context __attribute__((unused)))
{
    const struct task_struct *task = bpf_get_current_task_btf();
    const struct cpu_state *state = split(task, RUNS_ON, task, 1);

    has_flushed = state != NULL;
    return state ? (int) state->has_gain : 0;
}

/* The agent fills in the first. It gets only the slots below n_slots in the second. */
__u64 batch_ids[CGROUP_BPF_BATCH];
struct cgroup_entry batch_entries[CGROUP_BPF_BATCH];

struct batch {
    __u64 all_jobs_time;
    __u32 found;
};

static long copy_entry(__u32 index, struct batch *batch)
{
    __u64 place = bounded(index, CGROUP_BPF_BATCH);
    const struct cgroup_entry *entry = bpf_map_lookup_elem(&entries, &batch_ids[place]);
    const struct task_struct *task = NULL;
    struct cgroup_entry *copy = &batch_entries[place];
    __u64 size = cgroup_entry_size(bounded(n_slots - 1, CGROUP_BPF_SLOTS) + 1);

    if (!entry || bpf_probe_read_kernel(copy, (__u32) size, entry) < 0)
        return 0;
    batch->found |= 1U << place;
    copy->has_waits = bpf_core_field_exists(task->sched_info.run_delay);
    copy->has_io = bpf_core_field_exists(task->ioac.read_bytes);
    if (copy->removed_at == 0) {
        copy->controls.is_unread = 1;
        copy->all_jobs_time[1] = batch->all_jobs_time;
        if (copy->address != 0)
            read_controls((const void *) copy->address, &copy->controls);
    }
    return 0;
}

/* The agent runs this to read many entries at once. Returns a bit for each that was there. */
SEC("raw_tp")
int read_batch(const struct bpf_raw_tracepoint_args *context)
{
    struct batch batch = {all_jobs_time(1)};

    bpf_loop((__u32) context->args[0], copy_entry, &batch, 0);
    return (int) batch.found;
}

static long clear_entry(void *map __attribute__((unused)), const __u64 *id __attribute__((unused)),
                        struct cgroup_entry *entry, const __u64 *slot)
{
    entry->counts[bounded(*slot, CGROUP_BPF_SLOTS)] = (struct cgroup_count){0};
    return 0;
}

/* The agent runs this to make a slot ready for another event. */
SEC("raw_tp")
int clear_slot(const struct bpf_raw_tracepoint_args *context)
{
    __u64 slot = context->args[0];

    bpf_for_each_map_elem(&entries, clear_entry, &slot, 0);
    return 0;
}

/* The agent runs this to learn the nanoseconds that a reading of one counter takes. */
SEC("raw_tp")
int time_slot(const struct bpf_raw_tracepoint_args *context)
{
    __u64 began_at = bpf_ktime_get_ns();
    struct bpf_perf_event_value value;

    for (int i = 0; i < N_TIMED_READS && setup.reads_counters; i++)
        bpf_perf_event_read_value(&counters, context->args[0], &value, sizeof(value));
    return (int) ((bpf_ktime_get_ns() - began_at) / N_TIMED_READS);
}
