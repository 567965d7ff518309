// SPDX-License-Identifier: GPL-2.0-or-later
#include "os/share.h"

#include <bpf/bpf.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "share.skel.h"

enum {
    MOST_TRIES = 20,
    BATCH = 64, /* Entries read by one system call. */
};

struct total {
    struct share_key key;
    struct perf_reading reading;
};

struct share {
    struct share_bpf *skeleton;
    struct share_count *per_cpu; /* Room for a batch of values of a per-CPU map. */
    size_t n_cpus;

    /* A system call for each count would be most of a fetch, so the first read copies them all. */
    bool has_totals;
    struct total *totals; /* In the order of their keys. */
    size_t n_totals;
};

#define MAP_FD(share, name) bpf_map__fd((share)->skeleton->maps.name)

static int load(struct share *share)
{
    int r = libbpf_num_possible_cpus();

    if (r < 0)
        return r;
    share->n_cpus = (size_t) r;
    share->per_cpu = xcalloc(BATCH * share->n_cpus, sizeof(*share->per_cpu));
    share->skeleton = share_bpf__open();
    if (!share->skeleton)
        return -errno;
    bpf_map__set_max_entries(share->skeleton->maps.counters, (uint32_t) r * SHARE_COLUMNS);
    r = share_bpf__load(share->skeleton);
    return r < 0 ? r : share_bpf__attach(share->skeleton);
}

int share_load(struct share **ret)
{
    struct share *share = xcalloc(1, sizeof(*share));
    int r = load(share);

    if (r < 0)
        share_free(share);
    else
        *ret = share;
    return r;
}

void share_free(struct share *share)
{
    if (!share)
        return;
    share_bpf__destroy(share->skeleton);
    free(share->per_cpu);
    free(share->totals);
    free(share);
}

void share_name_column(struct share *share, unsigned column, unsigned event)
{
    share->skeleton->bss->event_in_column[column] = event;
    if (share->skeleton->bss->n_columns <= column)
        share->skeleton->bss->n_columns = column + 1;
}

int share_add_counter(struct share *share, unsigned column, int cpu, int fd)
{
    uint32_t index = (uint32_t) cpu * SHARE_COLUMNS + column;

    return bpf_map_update_elem(MAP_FD(share, counters), &index, &fd, BPF_ANY);
}

void share_remove_counter(struct share *share, unsigned column, int cpu)
{
    uint32_t index = (uint32_t) cpu * SHARE_COLUMNS + column;

    bpf_map_delete_elem(MAP_FD(share, counters), &index);
}

uint32_t share_flush(struct share *share, int cpu)
{
    LIBBPF_OPTS(bpf_test_run_opts, options, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = (uint32_t) cpu);

    share->has_totals = false;
    if (bpf_prog_test_run_opts(bpf_program__fd(share->skeleton->progs.credit_task), &options) < 0)
        return 0;
    return options.retval;
}

/* These maps take memory from a small pool, which the kernel refills in the background. */
static int insert(int map_fd, const void *key, const void *value)
{
    int r;

    for (int tries = 1;
         (r = bpf_map_update_elem(map_fd, key, value, BPF_ANY)) == -ENOMEM && tries < MOST_TRIES;
         tries++)
        usleep(100);
    return r;
}

int share_follow(struct share *share, uint64_t cgroup)
{
    return insert(MAP_FD(share, followed), &cgroup, &(uint8_t){0});
}

void share_unfollow(struct share *share, uint64_t cgroup)
{
    bpf_map_delete_elem(MAP_FD(share, followed), &cgroup);
}

int share_add_count(struct share *share, struct share_key key)
{
    share->has_totals = false;
    memset(share->per_cpu, 0, share->n_cpus * sizeof(*share->per_cpu));
    return insert(MAP_FD(share, counts), &key, share->per_cpu);
}

void share_remove_count(struct share *share, struct share_key key)
{
    bpf_map_delete_elem(MAP_FD(share, counts), &key);
}

static int compare_totals(const void *a, const void *b)
{
    const struct share_key *one = a, *other = b;

    return one->cgroup != other->cgroup ? COMPARE(one->cgroup, other->cgroup)
                                        : COMPARE(one->event, other->event);
}

static struct perf_reading add_up(const struct share_count *per_cpu, size_t n_cpus)
{
    struct perf_reading sum = {0};

    ARRAY_FOREACH (count, per_cpu, n_cpus) {
        sum.value += count->value;
        sum.running += count->running;
        sum.enabled += count->running + count->waiting;
    }
    return sum;
}

static int copy_totals(struct share *share)
{
    uint32_t place = 0;
    int r = 0;

    free_pointer(&share->totals);
    share->n_totals = 0;
    while (r == 0) {
        struct share_key keys[BATCH];
        uint32_t count = BATCH;

        r = bpf_map_lookup_batch(MAP_FD(share, counts), &place, &place, keys, share->per_cpu,
                                 &count, NULL);
        if (r < 0 && r != -ENOENT) /* That one comes with the last batch. */
            return r;
        for (size_t i = 0; i < count; i++)
            *ARRAY_APPEND(share->totals, share->n_totals) =
                (struct total){keys[i], add_up(&share->per_cpu[i * share->n_cpus], share->n_cpus)};
    }
    array_sort(share->totals, share->n_totals, sizeof(*share->totals), compare_totals);
    share->has_totals = true;
    return 0;
}

int share_read_count(struct share *share, struct share_key key, struct perf_reading *ret)
{
    int r = share->has_totals ? 0 : copy_totals(share);
    const struct total *total;

    if (r < 0)
        return r;
    total = array_search(&key, share->totals, share->n_totals, sizeof(*total), compare_totals);
    if (!total)
        return -ENOENT;
    *ret = total->reading;
    return 0;
}
