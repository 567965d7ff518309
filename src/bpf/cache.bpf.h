// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each CPU collects the gains of its last few cgroups by itself, so that the CPUs of a large job do
 * not fight over its entry. They reach the entries when the cache is full or flushed.
 *
 * The functions that are not static take only numbers, so the verifier checks each just once. What
 * each switch does is inlined, since the kernel's mitigations make a call cost about 10 ns.
 */
#pragma once

#include "controls.bpf.h"

enum {
    N_CACHED = 16,
    N_NOTES = 8,
    N_OWNERS = 8, /* A job that is inside more jobs than this is marked. */

    /* The agent never flushes a CPU that it skips, or one that it has not heard of. */
    UNFLUSHED_GAPS = 1 << JOB_SKIPPED | 1 << JOB_LOST,
};

/* Who had the CPU while a thread waited. Kin are in the outermost of its jobs, but not the
 * innermost. */
struct blame {
    __u64 own, kin, others, idle;
};

struct span {
    __u64 from, until;
};

/* Time that is for one name in a list. */
struct note {
    __u64 time;
    __u64 name[2];
    enum note_kind {
        NOTE_NEIGHBOUR,
        NOTE_KIN,
        NOTE_PROGRAM, /* Add 1 for a confined task, and 2 for one that is not root's. */
    } kind;
};

/* The gains of one task's cgroup that the entries do not have yet. */
struct cached {
    __u64 job, top; /* The innermost and the outermost of its owners, or 0. */
    __u64 used;
    __u64 sums[N_CGROUP_SUMS];
    struct blame waits[2]; /* The second began with a quota's holding the thread back. */
    __u32 holders;         /* A bit for each owner whose own quota that was. */
    struct span held;      /* The latest time for which a quota held all its threads back here. */
    __u32 gaps;
    __u32 next_note;
    __u32 n_owners;
    __u64 rank_plus_1;
    __u64 note_keys[N_NOTES];
    struct note notes[N_NOTES];

    /* Its ancestors that have an entry, the outermost first, and the child of each that it is in.
     */
    __u64 owners[N_OWNERS];
    struct cgroup_name steps[N_OWNERS];
    struct cgroup_count counts[CGROUP_BPF_SLOTS];
};

struct cpu_state {
    volatile __u32 is_busy; /* A program that interrupts another must leave the state alone. */
    __u32 current;          /* The running task's place in `cached`. */
    __u32 next_victim;
    __u32 stint_gaps; /* The CPU's, when the counters were last read. */
    __u64 stint_began_at;
    __u32 has_last; /* A bit for each slot that `last` holds a reading of. */
    __u32 has_gain; /* A bit for each slot that counted in the last stint. */
    struct tally {
        __u64 run_delay, read_bytes, write_bytes;
    } before;             /* The running task's, when its slice began. */
    __u64 keys[N_CACHED]; /* From key_of(); 0 where the place is free. */
    struct bpf_perf_event_value last[CGROUP_BPF_SLOTS];
    struct cached cached[N_CACHED];

    /* Arguments that are too large for the stack. */
    struct cgroup_name name;
    struct cgroup_mask mask;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct cpu_state);
} states SEC(".maps");

__u32 n_slots;
struct cgroup_cpu cpus[CGROUP_BPF_CPUS];

/* What a loop's body needs. It is small, since nested calls share 512 bytes of stack. */
struct ctx {
    struct cached *cached;
    union {
        struct cpu_state *state;
        struct cgroup_entry *entry;
        struct cgroup_details *details;
        const struct note *note;
        const struct cgroup *cgroup;
    };
    __u32 number;
};

/* The pointer as a plain number, which to the verifier a cast is not. */
static __always_inline __u64 address_of(const void *pointer)
{
    return read_word(&pointer, 0);
}

static __always_inline struct cpu_state *this_state(void)
{
    return bpf_map_lookup_elem(&states, &(__u32){0});
}

static __always_inline struct cached *cached_at(struct cpu_state *state, __u32 place)
{
    return &state->cached[bounded(place, N_CACHED)];
}

static __always_inline __u64 *owner_at(struct cached *cached, __u32 index)
{
    return &cached->owners[bounded(index, N_OWNERS)];
}

static __always_inline void add(__u64 *total, __u64 gain)
{
    if (gain != 0)
        __sync_fetch_and_add(total, gain);
}

static __always_inline void mark(struct cgroup_entry *entry, __u32 gaps)
{
    for (int gap = 0; gap < N_AGENT_GAPS; gap++)
        if (gaps >> gap & 1)
            entry->has_gap[gap] = 1;
}

/* Adds time to state->name in one of the job's lists. A race can only lose some of it. */
__noinline int add_share(__u64 job, __u64 list, __u64 time)
{
    struct cgroup_details *parts = bpf_map_lookup_elem(&details, &job);
    const struct cpu_state *state = this_state();
    struct cgroup_share *shares, *share;
    __u64 key, lightest = ~0ULL;

    if (!parts || !state || list >= N_CGROUP_LISTS)
        return 0;
    shares = parts->shares[list];
    key = cgroup_name_hash(&state->name);

    /* The low bits carry the place, which spares the verifier a path for each. */
    for (__u64 i = 0; i < CGROUP_SHARES; i++) {
        __u64 weight = shares[i].key == key ? 0 : shares[i].weight + 1;

        if (weight * CGROUP_SHARES + i < lightest)
            lightest = weight * CGROUP_SHARES + i;
    }
    share = &shares[bounded(lightest, CGROUP_SHARES)];
    if (share->key != key) {
        __u64 old_key = share->key;

        if (old_key != key && __sync_val_compare_and_swap(&share->key, old_key, key) == old_key) {
            share->name = state->name;
            share->time = 0;
        }
    }
    if (share->key == key) {
        add(&share->time, time);
        add(&share->weight, time);
    }
    return 0;
}

static long credit_note(__u32 index, struct ctx *ctx)
{
    const struct note *note = ctx->note;
    __u64 *job = owner_at(ctx->cached, index);
    __u32 sort = note->kind - NOTE_PROGRAM;
    struct cgroup_entry *entry;

    if (note->kind < NOTE_PROGRAM) {
        if (note->kind == NOTE_NEIGHBOUR || index > 0)
            add_share(*job, LIST_NEIGHBOURS, note->time);
        return 0;
    }
    add_share(*job, LIST_PROGRAMS, note->time);
    entry = bpf_map_lookup_elem(&entries, job);
    if (entry)
        add(&entry->affinity[bounded(sort >> 1, 2)].time[bounded(sort, 2)], note->time);
    return 0;
}

__noinline int evict_note(__u32 place, __u32 index)
{
    struct cpu_state *state = this_state();
    struct cached *cached;
    struct note *note;

    if (!state)
        return 0;
    cached = cached_at(state, place);
    note = &cached->notes[bounded(index, N_NOTES)];
    if (note->time > 0) {
        state->name = (struct cgroup_name){{note->name[0], note->name[1]}};
        bpf_loop(cached->n_owners, credit_note, &(struct ctx){cached, .note = note}, 0);
    }
    note->time = cached->note_keys[bounded(index, N_NOTES)] = 0;
    return 0;
}

__noinline int replace_note(__u64 key, __u32 kind, __u64 name_start, __u64 name_end, __u64 time)
{
    struct cpu_state *state = this_state();
    struct cached *cached;
    __u64 index;

    if (!state)
        return 0;
    cached = cached_at(state, state->current);
    index = bounded(cached->next_note++, N_NOTES);
    evict_note(state->current, (__u32) index);
    cached->note_keys[index] = key;
    cached->notes[index] = (struct note){time, {name_start, name_end}, kind};
    return 0;
}

/* Adds time to a name of the current cgroup. True if the name was not cached. */
static __always_inline int add_note(struct cached *cached, struct note note, __u64 variant)
{
    __u64 key =
        cgroup_name_hash(&(struct cgroup_name){{note.name[0], note.name[1], note.kind, variant}});

    for (int i = 0; i < N_NOTES; i++) {
        if (cached->note_keys[i] == key) {
            cached->notes[i].time += note.time;
            return 0;
        }
    }
    replace_note(key, note.kind, note.name[0], note.name[1], note.time);
    return 1;
}

/* The row with that index, or NULL. The barrier keeps the test before the arithmetic. */
static __always_inline struct cgroup_row *row_at(struct cgroup_details *parts, __u64 index)
{
    index = bounded(index, CGROUP_BPF_CPUS);
    if (index >= setup.n_rows)
        return NULL;
    asm volatile("" : "+r"(index));
    return &parts->rows[index];
}

static long add_to_rank(__u32 index, struct ctx *ctx)
{
    __u64 rank = ctx->cached->rank_plus_1;
    struct cgroup_row *row = row_at(ctx->details, (rank + index) % setup.n_rows);

    if (!row)
        return 1;
    if (row->rank_plus_1 == 0)
        __sync_val_compare_and_swap(&row->rank_plus_1, 0, rank);
    if (row->rank_plus_1 == rank)
        add(&row->rank_time, ctx->cached->used);
    else if (index == setup.n_rows - 1)
        ctx->details->lacks_ranks = 1;
    return row->rank_plus_1 == rank;
}

static long credit_details(__u32 index, struct ctx *outer)
{
    struct cached *cached = outer->cached;
    struct cgroup_details *parts = bpf_map_lookup_elem(&details, owner_at(cached, index));
    const struct cgroup_name *step = &cached->steps[bounded(index, N_OWNERS)];
    struct cgroup_row *row;

    if (!parts || cached->used == 0)
        return 0;
    row = row_at(parts, bpf_get_smp_processor_id());
    if (row)
        row->cpu_time += cached->used;
    if (cached->rank_plus_1 > 0)
        bpf_loop(setup.n_rows, add_to_rank, &(struct ctx){.cached = cached, .details = parts}, 0);
    outer->state->name = *step;
    if (step->words[0] != 0)
        add_share(*owner_at(cached, index), LIST_STEPS, cached->used);
    return 0;
}

static long add_count(__u32 index, struct ctx *ctx)
{
    __u64 slot = bounded(index, CGROUP_BPF_SLOTS);
    const struct cgroup_count *gain = &ctx->cached->counts[slot];
    struct cgroup_count *count = &ctx->entry->counts[slot];

    __sync_fetch_and_add(&count->value, gain->value);
    __sync_fetch_and_add(&count->running, gain->running);
    add(&count->waiting, gain->waiting);
    return 0;
}

static long add_sum(__u32 index, struct ctx *ctx)
{
    __u64 sum = bounded(index, 16);

    if (sum < N_CGROUP_SUMS)
        add(&ctx->entry->sums[sum], ctx->cached->sums[sum]);
    return 0;
}

static __noinline void add_waits(struct cgroup_entry *entry, const struct blame *waits, __u32 owner)
{
    add(&entry->sums[SUM_OWN], waits->own + (owner == 0 ? waits->kin : 0));
    add(&entry->sums[SUM_OTHERS], waits->others + (owner == 0 ? 0 : waits->kin));
    add(&entry->sums[SUM_IDLE], waits->idle);
}

static long credit_entry(__u32 index, struct ctx *outer)
{
    struct cached *cached = outer->cached;
    struct cgroup_entry *entry = bpf_map_lookup_elem(&entries, owner_at(cached, index));
    struct ctx ctx = {.cached = cached, .entry = entry};
    const struct blame *held = &cached->waits[1];

    if (!entry)
        return 0;
    mark(entry, cached->gaps);
    bpf_loop(N_CGROUP_SUMS, add_sum, &ctx, 0);
    bpf_loop(n_slots, add_count, &ctx, 0);
    add_waits(entry, &cached->waits[0], index);

    /* The kernel has its own figure for a cgroup's own quota, which the agent takes out of these.
     */
    if (cached->holders >> index & 1)
        add_waits(entry, held, index);
    else
        add(&entry->sums[SUM_HELD], held->own + held->kin + held->others + held->idle);
    return 0;
}

static long clear_count(__u32 slot, struct ctx *ctx)
{
    ctx->cached->counts[bounded(slot, CGROUP_BPF_SLOTS)] = (struct cgroup_count){0};
    return 0;
}

__noinline int evict(__u32 place)
{
    struct cpu_state *state = this_state();
    struct ctx ctx = {.state = state};

    if (!state)
        return 0;
    state->keys[bounded(place, N_CACHED)] = 0;
    ctx.cached = cached_at(state, place);
    if (ctx.cached->job == 0)
        return 0;
    bpf_loop(ctx.cached->n_owners, credit_entry, &ctx, 0);
    bpf_loop(ctx.cached->n_owners, credit_details, &ctx, 0);
    for (__u32 i = 0; i < N_NOTES; i++)
        evict_note(place, i);
    bpf_loop(n_slots, clear_count, &ctx, 0);
    __builtin_memset(ctx.cached, 0, __builtin_offsetof(struct cached, note_keys));
    return 0;
}

/* The name of the cgroup's ancestor so many levels up, which is empty for a negative number. */
static __noinline void read_name(const struct cgroup *cgroup, int n_up, struct cgroup_name *ret)
{
    *ret = (struct cgroup_name){0};
    if (n_up < 0 || n_up > CGROUP_BPF_DEPTH)
        return;
    for (int i = 0; i < CGROUP_BPF_DEPTH && i < n_up; i++)
        cgroup = (const void *) BPF_CORE_READ(cgroup, self.parent);
    bpf_probe_read_kernel_str(ret, sizeof(*ret), BPF_CORE_READ(cgroup, kn, name));
}

/* One more than the number in a name such as task_12, or 0 if it is not the word and a number. */
static __noinline __u64 number_after(const struct cgroup_name *name, const char word[static 5])
{
    const char *text = (const char *) name;
    __u64 number = 0;

    for (int i = 0; i < 5; i++)
        if (text[i] != word[i])
            return 0;
    for (int i = 5; i < 15; i++) {
        if (text[i] < '0' || text[i] > '9')
            return text[i] == '\0' && i > 5 ? number + 1 : 0;
        number = 10 * number + (__u64) (text[i] - '0');
    }
    return 0;
}

/* Slurm keeps a rank in step_N/user/task_M. Its batch script has a task_0 too, but is no rank. */
__noinline int find_rank(__u64 address)
{
    const struct cgroup *cgroup = (const void *) address;
    struct cpu_state *state = this_state();
    __u64 rank_plus_1;

    if (!state)
        return 0;
    read_name(cgroup, 0, &state->name);
    rank_plus_1 = number_after(&state->name, "task_");
    if (rank_plus_1 == 0)
        return 0;
    read_name(cgroup, 2, &state->name);
    if (number_after(&state->name, "step_") > 0)
        cached_at(state, state->current)->rank_plus_1 = rank_plus_1;
    return 0;
}

static __always_inline void meet_owner(struct cgroup_entry *entry, const struct cgroup *cgroup,
                                       int n_up, __u64 now)
{
    if (entry->first_ran_at != 0)
        return;
    entry->first_ran_at = now;
    entry->all_jobs_time[0] = all_jobs_time(0);
    for (int i = 0; i < CGROUP_BPF_DEPTH && i < n_up; i++)
        cgroup = (const void *) BPF_CORE_READ(cgroup, self.parent);
    if (n_up <= CGROUP_BPF_DEPTH)
        entry->address = (__u64) cgroup;
}

__noinline int add_owner(__u64 address, __u32 level, __u64 id)
{
    const struct cgroup *cgroup = (const void *) address;
    struct cgroup_entry *entry = bpf_map_lookup_elem(&entries, &id), *outer;
    struct cpu_state *state = this_state();
    int n_up = BPF_CORE_READ(cgroup, level) - (int) level;
    struct cached *cached;

    if (!entry || !state)
        return 0;
    cached = cached_at(state, state->current);
    meet_owner(entry, cgroup, n_up, bpf_ktime_get_ns());

    /* The task may keep such a CPU for hours. */
    mark(entry, cpus[bounded(bpf_get_smp_processor_id(), CGROUP_BPF_CPUS)].gaps & UNFLUSHED_GAPS);
    if (cached->n_owners >= N_OWNERS) {
        mark(entry, 1 << JOB_LOST);
        return 0;
    }
    outer = cached->n_owners > 1 ? bpf_map_lookup_elem(&entries, &cached->job) : NULL;
    if (outer)
        outer->is_between = 1;
    read_name(cgroup, n_up - 1, &cached->steps[bounded(cached->n_owners, N_OWNERS)]);
    cached->job = *owner_at(cached, cached->n_owners++) = id;
    cached->top = cached->owners[0];
    return 0;
}

static long find_owner(__u32 depth, struct ctx *ctx)
{
    __u32 depths = current_filter()->depths >> depth;
    __u64 id;

    if (!(depths & 1))
        return depths == 0;
    id = ancestor_id(ctx->cgroup, ctx->number + depth);
    add_owner((__u64) ctx->cgroup, ctx->number + depth, id);
    return id == 0;
}

/* Gives a cgroup that is not cached a place, and makes it the current one. */
__noinline int fill(__u64 key, __u64 address)
{
    struct cpu_state *state = this_state();
    struct ctx ctx = {.cgroup = (const void *) address};

    if (!state)
        return 0;
    if (state->next_victim % N_CACHED == state->current)
        state->next_victim++;
    state->current = state->next_victim++ % N_CACHED;
    evict(state->current);
    state->keys[bounded(state->current, N_CACHED)] = key;
    ctx.number = root_level(ctx.cgroup, current_filter());

    /* The idle task is in the root cgroup, but its time is no CPU time. */
    if (ctx.number < MAX_ROOT_LEVEL && key != 1)
        bpf_loop(CGROUP_BPF_DEPTH + 1, find_owner, &ctx, 0);
    if (cached_at(state, state->current)->job != 0)
        find_rank(address);
    return 0;
}

static __always_inline __u64 key_of(const struct cgroup *cgroup, const struct task_struct *task)
{
    return task->pid == 0 ? 1 : cgroup->kn->id << 1;
}

static __always_inline int is_current(const struct cpu_state *state, __u64 key)
{
    return state->keys[bounded(state->current, N_CACHED)] == key;
}

/* Makes the cgroup the current one. The one that was current stays cached. */
static __always_inline struct cached *enter(struct cpu_state *state, const struct cgroup *cgroup,
                                            __u64 key)
{
    __u32 place = 0;

    while (place < N_CACHED && state->keys[place] != key)
        place++;
    if (place < N_CACHED)
        state->current = place;
    else
        fill(key, address_of(cgroup));
    return cached_at(state, state->current);
}

static long introduce_to_owner(__u32 index, struct ctx *ctx)
{
    struct cgroup_entry *entry = bpf_map_lookup_elem(&entries, owner_at(ctx->cached, index));
    __u64 *known;

    if (!entry)
        return 0;
    if (entry->uid == 0)
        entry->uid = ctx->number;
    if (entry->uid != ctx->number && ctx->number != 0)
        entry->has_other_users = 1;
    known = entry->affinity[bounded(ctx->number != 0, 2)].cpus.words;
    for (__u32 i = 0; i < CGROUP_MASK_WORDS && i < setup.n_mask_words; i++)
        __sync_fetch_and_or(&known[i], ctx->state->mask.words[i]);
    return 0;
}

/* Tells the current cgroup's owners of a task's user and, if it is confined, of its CPUs. */
__noinline int introduce(__u32 uid, __u64 mask_address)
{
    struct cpu_state *state = this_state();
    struct ctx ctx = {.state = state, .number = uid};

    if (!state)
        return 0;
    ctx.cached = cached_at(state, state->current);
    state->mask = (struct cgroup_mask){0};
    if (mask_address != 0)
        read_mask((const void *) mask_address, &state->mask);
    bpf_loop(ctx.cached->n_owners, introduce_to_owner, &ctx, 0);
    return 0;
}
