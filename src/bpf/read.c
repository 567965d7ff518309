// SPDX-License-Identifier: GPL-2.0-or-later
#include "bpf/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sched.h>
#include <sys/mman.h>

#include "read.skel.h"

/* A slot's error while it holds no result. */
enum {
    NOT_READ = 1
};

struct batch {
    struct read_skeleton *skeleton;
    struct read_slot *slots; /* By descriptor. */
    size_t n_slots;
    uint32_t *chains; /* By CPU, the first slot that is queued. */
    size_t n_cpus;
    bool has_queued;
    bool is_added[]; /* By descriptor. */
};

/* Reads the chain of slots that starts at `first`, on that CPU. */
static int run_chain(const struct batch *batch, int cpu, uint32_t first)
{
    uint64_t args[] = {first, batch->n_slots};
    LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = args, .ctx_size_in = sizeof(args),
                .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = (uint32_t) cpu);

    return bpf_prog_test_run_opts(bpf_program__fd(batch->skeleton->progs.read_chain), &options);
}

static int load(struct batch *batch)
{
    struct read_skeleton *skeleton = batch->skeleton = read_skeleton__open();
    void *slots;
    int r;

    if (!skeleton)
        return -errno;
    bpf_map__set_max_entries(skeleton->maps.counters, (uint32_t) batch->n_slots);
    bpf_map__set_max_entries(skeleton->maps.slots, (uint32_t) batch->n_slots);
    r = read_skeleton__load(skeleton);
    if (r < 0)
        return r;
    slots = mmap(NULL, batch->n_slots * sizeof(struct read_slot), PROT_READ | PROT_WRITE,
                 MAP_SHARED, bpf_map__fd(skeleton->maps.slots), 0);
    if (slots == MAP_FAILED)
        return -errno;
    batch->slots = slots;

    /* A security module may allow the load and forbid the run. */
    return run_chain(batch, sched_getcpu(), READ_SLOT_NONE);
}

int batch_load(size_t n_slots, struct batch **ret)
{
    struct batch *batch = xcalloc(1, sizeof(*batch) + n_slots * sizeof(bool));
    int r;

    bpf_start_listening();
    batch->n_slots = n_slots;
    r = load(batch);
    if (r < 0)
        batch_free(batch);
    else
        *ret = batch;
    return r;
}

void batch_free(struct batch *batch)
{
    if (!batch)
        return;
    if (batch->slots)
        munmap(batch->slots, batch->n_slots * sizeof(struct read_slot));
    read_skeleton__destroy(batch->skeleton);
    free(batch->chains);
    free(batch);
}

static bool has(const struct batch *batch, int fd)
{
    return batch && (size_t) fd < batch->n_slots && batch->is_added[fd];
}

void batch_add(struct batch *batch, int fd)
{
    if (!batch || (size_t) fd >= batch->n_slots)
        return;
    batch->is_added[fd] =
        bpf_map_update_elem(bpf_map__fd(batch->skeleton->maps.counters), &fd, &fd, BPF_ANY) == 0;
    batch->slots[fd].error = NOT_READ;
}

bool batch_remove(struct batch *batch, int fd)
{
    if (!has(batch, fd))
        return false;
    bpf_map_delete_elem(bpf_map__fd(batch->skeleton->maps.counters), &fd);
    batch->is_added[fd] = false;
    return true;
}

void batch_queue(struct batch *batch, int fd, int cpu)
{
    if (!has(batch, fd))
        return;
    while (batch->n_cpus <= (size_t) cpu)
        *ARRAY_APPEND(batch->chains, batch->n_cpus) = READ_SLOT_NONE;
    batch->slots[fd].next = batch->chains[cpu];
    batch->chains[cpu] = (uint32_t) fd;
    batch->has_queued = true;
}

/* A run that fails, as on an offline CPU, leaves its slots without results. */
void batch_run(struct batch *batch)
{
    if (!batch || !batch->has_queued)
        return;
    for (size_t cpu = 0; cpu < batch->n_cpus; cpu++) {
        if (batch->chains[cpu] != READ_SLOT_NONE)
            run_chain(batch, (int) cpu, batch->chains[cpu]);
        batch->chains[cpu] = READ_SLOT_NONE;
    }
    batch->has_queued = false;
}

bool batch_take(struct batch *batch, int fd, struct perf_reading *ret)
{
    struct read_slot *slot = has(batch, fd) ? &batch->slots[fd] : NULL;

    if (!slot || slot->error != 0)
        return false;
    slot->error = NOT_READ;
    *ret = (struct perf_reading){slot->value.counter, slot->value.enabled, slot->value.running};
    return true;
}
