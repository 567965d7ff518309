// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * At each context switch, gives what the CPU's counters have gained to the cgroup of the task that
 * ran. Each CPU collects the gains of its last few cgroups by itself, so that the CPUs of a large
 * job do not fight over its entry. A slice is the time between two readings on one CPU, and belongs
 * to the cgroup that it began in.
 */
#include "cgroup.bpf.h"

#include <linux/errno.h>

enum {
    N_CACHED = 8,
    N_DEPTHS = 2 * CGROUP_BPF_DEPTH, /* The power of two that holds depths 0 to the deepest. */

    /* The agent never flushes a CPU that it skips, or one that it has not heard of. */
    UNFLUSHED_GAPS = 1 << JOB_SKIPPED | 1 << JOB_LOST,
};

/* The gains of one task's cgroup that the entries do not have yet. */
struct cached {
    __u64 cputime;
    __u64 missed;
    __u32 gaps;
    __u32 depths;           /* A bit for each of `owners` that is set. */
    __u64 owners[N_DEPTHS]; /* The ids of its ancestors that have an entry, by depth. */
    struct cgroup_count counts[CGROUP_BPF_SLOTS];
};

struct cpu_state {
    __u64 slice_began_at;
    __u32 slice_gaps; /* The CPU's, when the slice began. */
    __u32 current;    /* The running task's place in `cached`. */
    __u32 next_victim;
    volatile __u32 is_busy; /* A program that interrupts another must leave the state alone. */
    __u32 has_last;         /* A bit for each slot that `last` holds a reading of. */
    __u32 has_gain;         /* A bit for each slot that counted in the last slice. */
    __u64 keys[N_CACHED];   /* From enter(); 0 where the place is free. */
    struct bpf_perf_event_value last[CGROUP_BPF_SLOTS];
    struct cached cached[N_CACHED];
};

/* Indexed by cpu * CGROUP_BPF_SLOTS + slot. The agent sets its size. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} counters SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct cpu_state);
} states SEC(".maps");

/* Who a CPU's slice began with. Other CPUs read it, so each has a cache line of its own. */
struct runner {
    const struct cgroup *cgroup;
    int pid, tgid;
} __attribute__((aligned(64)));

/* Indexed by CPU. The agent sets its size. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __type(key, __u32);
    __type(value, struct runner);
} runners SEC(".maps");

__u32 n_slots;
__u32 sees_resumes; /* catch_up() runs after every context switch too. */
__u32 has_flushed;  /* The agent clears it. */
struct cgroup_cpu cpus[CGROUP_BPF_CPUS];

/* What a loop's body needs. Each loop sets only some of it. */
struct ctx {
    struct cpu_state *state;
    struct cached *cached;
    struct cgroup_entry *entry;
    const struct cgroup *cgroup;
    __u32 root_level;
    __u32 cpu;
};

static __always_inline struct cached *cached_at(struct cpu_state *state, __u32 place)
{
    return &state->cached[bounded(place, N_CACHED)];
}

static __always_inline void mark(struct cgroup_entry *entry, __u32 gaps)
{
    for (int gap = 0; gap < N_AGENT_GAPS; gap++)
        if (gaps >> gap & 1)
            entry->has_gap[gap] = 1;
}

static long read_slot(__u32 index, struct ctx *ctx)
{
    __u64 slot = bounded(index, CGROUP_BPF_SLOTS);
    struct cpu_state *state = ctx->state;
    struct bpf_perf_event_value *last = &state->last[slot];
    struct cgroup_count *count = &ctx->cached->counts[slot];
    struct bpf_perf_event_value now;
    long r = bpf_perf_event_read_value(&counters, (__u64) ctx->cpu * CGROUP_BPF_SLOTS + slot, &now,
                                       sizeof(now));

    if (r == -ENOENT)
        state->has_last &= ~(1U << slot);
    if (r < 0)
        return 0;
    if ((state->has_last & 1U << slot) && now.enabled != last->enabled) {
        __u64 running = now.running - last->running;

        count->value += now.counter - last->counter;
        count->running += running;
        count->waiting += now.enabled - last->enabled - running;
        state->has_gain |= 1U << slot;
    }
    *last = now;
    state->has_last |= 1U << slot;
    return 0;
}

static __always_inline void end_slice(struct cpu_state *state, __u32 cpu, __u64 now)
{
    const struct cgroup_cpu *expected = &cpus[bounded(cpu, CGROUP_BPF_CPUS)];
    struct cached *cached = cached_at(state, state->current);
    struct ctx ctx = {state, cached, .cpu = cpu};
    __u64 key = state->keys[bounded(state->current, N_CACHED)];
    __u64 length = now - state->slice_began_at;
    __u32 gaps = state->slice_gaps | expected->gaps;

    state->has_gain = 0;
    bpf_loop(n_slots, read_slot, &ctx, 0);
    state->slice_began_at = now;
    state->slice_gaps = expected->gaps;

    /* The CPU has been offline, or has lost a counter, and the agent has not caught up. */
    if (gaps == 0 && (expected->slots == 0 || (expected->slots & ~state->has_gain)))
        gaps = 1 << JOB_LOST;

    /* The slice before the program's first run is nobody's, like the idle task's. */
    if (key == 0 || key & 1)
        return;
    cached->gaps |= gaps;
    if (gaps == 0)
        cached->cputime += length;
    else
        cached->missed += length;
}

static long add_count(__u32 index, struct ctx *ctx)
{
    __u64 slot = bounded(index, CGROUP_BPF_SLOTS);
    const struct cgroup_count *gain = &ctx->cached->counts[slot];
    struct cgroup_count *count = &ctx->entry->counts[slot];

    __sync_fetch_and_add(&count->value, gain->value);
    __sync_fetch_and_add(&count->running, gain->running);
    __sync_fetch_and_add(&count->waiting, gain->waiting);
    return 0;
}

static long credit_owner(__u32 depth, struct ctx *outer)
{
    struct ctx ctx = {.cached = outer->cached};

    if (!(ctx.cached->depths >> depth & 1))
        return ctx.cached->depths >> depth == 0;
    ctx.entry = bpf_map_lookup_elem(&entries, &ctx.cached->owners[bounded(depth, N_DEPTHS)]);
    if (!ctx.entry)
        return 0;
    mark(ctx.entry, ctx.cached->gaps);
    __sync_fetch_and_add(&ctx.entry->cputime, ctx.cached->cputime);
    __sync_fetch_and_add(&ctx.entry->missed, ctx.cached->missed);
    bpf_loop(n_slots, add_count, &ctx, 0);
    return 0;
}

static long clear_count(__u32 slot, struct ctx *ctx)
{
    ctx->cached->counts[bounded(slot, CGROUP_BPF_SLOTS)] = (struct cgroup_count){0};
    return 0;
}

static long evict(__u32 place, struct ctx *outer)
{
    __u64 *key = &outer->state->keys[bounded(place, N_CACHED)];
    struct cached *cached = cached_at(outer->state, place);
    struct ctx ctx = {.cached = cached};

    if (*key == 0)
        return 0;
    bpf_loop(N_DEPTHS, credit_owner, &ctx, 0);
    bpf_loop(n_slots, clear_count, &ctx, 0);
    cached->cputime = cached->missed = *key = 0;
    cached->gaps = cached->depths = 0;
    return 0;
}

static long find_owner(__u32 depth, struct ctx *ctx)
{
    __u32 depths = current_filter()->depths >> depth;
    struct cgroup_entry *entry;
    __u64 id;

    if (!(depths & 1))
        return depths == 0;
    id = ancestor_id(ctx->cgroup, ctx->root_level + depth);
    entry = bpf_map_lookup_elem(&entries, &id);
    if (!entry)
        return 0;
    ctx->cached->owners[bounded(depth, N_DEPTHS)] = id;
    ctx->cached->depths |= 1U << depth;
    if (entry->first_ran_at == 0)
        entry->first_ran_at = ctx->state->slice_began_at;

    /* The task may keep such a CPU for hours. */
    mark(entry, ctx->state->slice_gaps & UNFLUSHED_GAPS);
    return 0;
}

/* The idle task is in the root cgroup, but its time is no CPU time. So it has a key of its own. */
static __always_inline void enter(struct cpu_state *state, const struct cgroup *cgroup, int is_idle)
{
    struct ctx ctx = {state, .cgroup = cgroup};
    __u64 key = cgroup->kn->id << 1 | (is_idle != 0);
    __u32 place = state->next_victim;

    for (__u32 i = 0; i < N_CACHED; i++) {
        if (state->keys[i] == key) {
            state->current = i;
            return;
        }
    }
    evict(place, &ctx);
    state->next_victim = (place + 1) % N_CACHED;
    state->current = place;
    state->keys[bounded(place, N_CACHED)] = key;
    ctx.cached = cached_at(state, place);
    ctx.root_level = root_level(ctx.cgroup, current_filter());
    if (ctx.root_level < MAX_ROOT_LEVEL)
        bpf_loop(N_DEPTHS, find_owner, &ctx, 0);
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
static __always_inline void mark_mixed(const struct cgroup *one, const struct cgroup *other)
{
    bpf_loop(MAX_LEVELS, mark_level, &(struct pair){one, other}, 0);
}

static __always_inline struct runner *runner_on(__u32 cpu)
{
    return bpf_map_lookup_elem(&runners, &cpu);
}

/* Ends the slice that `ran` was in, and begins one for `next`. NULL if the state is in use. */
static __always_inline struct cpu_state *split(const struct task_struct *ran,
                                               const struct task_struct *next, int must_flush)
{
    struct cpu_state *state = bpf_map_lookup_elem(&states, &(__u32){0});
    __u32 cpu = bpf_get_smp_processor_id();
    struct runner *runner = runner_on(cpu);
    const struct cgroup *cgroup;

    if (!state || !runner || state->is_busy)
        return NULL;
    state->is_busy = 1;

    /* The kernel has not reported the switch to this task, so nothing tells when that was. */
    if (ran->pid != runner->pid && runner->cgroup && !sees_resumes)
        mark_mixed(runner->cgroup, ran->cgroups->dfl_cgrp);
    end_slice(state, cpu, bpf_ktime_get_ns());
    if (must_flush || (state->slice_gaps & UNFLUSHED_GAPS))
        bpf_loop(N_CACHED, evict, &(struct ctx){.state = state}, 0);
    runner->pid = next->pid;
    runner->tgid = next->tgid;
    runner->cgroup = cgroup = next->cgroups->dfl_cgrp;
    enter(state, cgroup, next->pid == 0);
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
    split(args->prev, args->next, args->next->prio == 0);
    return 0;
}

static __always_inline void split_if_changed(void)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    const struct runner *runner = runner_on(bpf_get_smp_processor_id());

    if (runner && (runner->pid != task->pid || runner->cgroup != task->cgroups->dfl_cgrp))
        split(task, task, 0);
}

/*
 * To move a running task, the kernel interrupts its CPU, for the sake of perf's cgroup events. The
 * agent attaches this to such interrupts, so that the slice ends within the move.
 */
SEC("raw_tp")
int catch_up(void *context __attribute__((unused)))
{
    split_if_changed();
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
    split_if_changed();
    bpf_loop(CGROUP_BPF_CPUS, check_runner, &move, 0);
    return 0;
}

/* The agent runs this on each CPU, to update the entries. Returns the slots that counted. */
SEC("raw_tp")
int flush(void *context __attribute__((unused)))
{
    const struct task_struct *task = bpf_get_current_task_btf();
    const struct cpu_state *state = split(task, task, 1);

    has_flushed = state != NULL;
    return state ? (int) state->has_gain : 0;
}

/* The agent fills in the first. It gets only the slots below n_slots in the second. */
__u64 batch_ids[CGROUP_BPF_BATCH];
struct cgroup_entry batch_entries[CGROUP_BPF_BATCH];

static long copy_entry(__u32 index, __u32 *found)
{
    __u64 place = bounded(index, CGROUP_BPF_BATCH);
    const struct cgroup_entry *entry = bpf_map_lookup_elem(&entries, &batch_ids[place]);
    __u64 size = cgroup_entry_size(bounded(n_slots - 1, CGROUP_BPF_SLOTS) + 1);

    if (entry && bpf_probe_read_kernel(&batch_entries[place], (__u32) size, entry) == 0)
        *found |= 1U << place;
    return 0;
}

/* The agent runs this to read many entries at once. Returns a bit for each that was there. */
SEC("raw_tp")
int read_batch(const struct bpf_raw_tracepoint_args *context)
{
    __u32 found = 0;

    bpf_loop((__u32) context->args[0], copy_entry, &found, 0);
    return (int) found;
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
