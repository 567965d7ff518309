// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * At each context switch, gives what the CPU's counters have gained since the last to the outgoing
 * task's cgroup and its ancestors. The agent also runs it on each CPU, to bring the counts up to
 * date. It is never interrupted by itself, so its state needs no lock.
 */
#include "share.h"

#include <bpf/bpf_helpers.h>
#include <linux/errno.h>

enum {
    DEEPEST_LEVEL = 64
};

struct cpu_state {
    __u32 has_last; /* A bit for each column, */
    __u32 has_gain; /* likewise. */
    struct bpf_perf_event_value last[SHARE_COLUMNS];
    struct share_count gain[SHARE_COLUMNS];
};

/* Indexed by cpu * SHARE_COLUMNS + column. The agent sets its size. */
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

/* Only the agent adds to these two. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, SHARE_CGROUPS);
    __type(key, __u64);
    __type(value, __u8);
} followed SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, SHARE_COUNTS);
    __type(key, struct share_key);
    __type(value, struct share_count);
} counts SEC(".maps");

__u32 n_columns;
__u32 event_in_column[SHARE_COLUMNS];

struct turn {
    struct cpu_state *state;
    __u32 first_counter;
    __u64 cgroup;
};

static long read_column(__u32 column, struct turn *turn)
{
    struct cpu_state *state = turn->state;
    struct bpf_perf_event_value now;
    struct bpf_perf_event_value *last;
    __u64 index = column;
    long r;

    if (index >= SHARE_COLUMNS)
        return 1;
    r = bpf_perf_event_read_value(&counters, turn->first_counter + index, &now, sizeof(now));
    if (r == -ENOENT)
        state->has_last &= ~(1U << index);
    if (r < 0)
        return 0;

    last = &state->last[index];
    if ((state->has_last & 1U << index) && now.enabled != last->enabled) {
        __u64 running = now.running - last->running;

        state->gain[index] = (struct share_count){now.counter - last->counter, running,
                                                  now.enabled - last->enabled - running};
        state->has_gain |= 1U << index;
    }
    *last = now;
    state->has_last |= 1U << index;
    return 0;
}

static long credit_column(__u32 column, struct turn *turn)
{
    struct share_key key = {turn->cgroup, 0};
    const struct share_count *gain;
    struct share_count *count;
    __u64 index = column;

    if (index >= SHARE_COLUMNS || !(turn->state->has_gain & 1U << index))
        return 0;
    gain = &turn->state->gain[index];
    key.event = event_in_column[index];
    count = bpf_map_lookup_elem(&counts, &key);
    if (count) {
        count->value += gain->value;
        count->running += gain->running;
        count->waiting += gain->waiting;
    }
    return 0;
}

static long credit_level(__u32 level, struct turn *outer)
{
    struct turn turn = {outer->state, 0, bpf_get_current_ancestor_cgroup_id((int) level)};
    __u64 cgroup = turn.cgroup;

    if (bpf_map_lookup_elem(&followed, &cgroup))
        bpf_loop(n_columns, credit_column, &turn, 0);
    return cgroup == 0;
}

/* Returns the columns whose counters are alive. */
SEC("raw_tp/sched_switch")
int credit_task(void *context __attribute__((unused)))
{
    __u32 zero = 0;
    struct cpu_state *state = bpf_map_lookup_elem(&states, &zero);
    struct turn turn = {state, bpf_get_smp_processor_id() * SHARE_COLUMNS, 0};

    if (!state)
        return 0;
    state->has_gain = 0;
    bpf_loop(n_columns, read_column, &turn, 0);
    if (state->has_gain != 0)
        bpf_loop(DEEPEST_LEVEL, credit_level, &turn, 0);
    return (int) state->has_gain;
}

char LICENSE[] SEC("license") = "GPL";
