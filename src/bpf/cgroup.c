// SPDX-License-Identifier: GPL-2.0-or-later
#include "bpf/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/cgroup_glob.h"
#include "base/clock.h"
#include "cgroup.skel.h"

#define TRIAL_OF_SWITCHES (600 * SECOND)
#define HELPER_OF_6_1 209 /* bpf_user_ringbuf_drain(), which older headers lack. */

enum {
    MAX_TRIES = 20,
    MAX_HOOKS = 3,
    N_TIMINGS = 5,

    /* The threads of jobs whose last slices are remembered. */
    THREADS_AT_LEAST = 16384,
    THREADS_FOR_EACH_CPU = 512,
    THREADS_FOR_EACH_BLOCK = 4,
};

struct cgroup_bpf {
    struct cgroup_skeleton *skeleton;
    struct bpf_link *hooks[MAX_HOOKS];
    size_t n_hooks;
    struct bpf_link *resumes;
    bool wants_resumes;
    uint64_t trial_ends_at;
    struct ring_buffer *ring;
    struct cgroup_notice notice;
};

#define MAP_FD(bpf, name) bpf_map__fd((bpf)->skeleton->maps.name)

/* An error makes libbpf stop after this record. */
static int take_notice(void *context, void *record, size_t size)
{
    struct cgroup_notice *notice = context;

    notice->path[0] = '\0';
    memcpy(notice, record, MIN(size, sizeof(*notice)));
    return -EINTR;
}

static bool hook(struct cgroup_bpf *bpf, const struct bpf_program *program, const char *tracepoint)
{
    struct bpf_link *link = bpf_program__attach_raw_tracepoint(program, tracepoint);

    if (link)
        bpf->hooks[bpf->n_hooks++] = link;
    return link != NULL;
}

/*
 * Some patched kernels report no sched_switch away from certain tasks. A second hook on each switch
 * makes up for that, so it stays only on a kernel that has shown the need.
 */
static void review_resumes(struct cgroup_bpf *bpf)
{
    __typeof__(bpf->skeleton->bss) shared = bpf->skeleton->bss;
    bool is_needed = shared->has_missed_switch || clock_now() < bpf->trial_ends_at;

    if (is_needed == bpf->wants_resumes)
        return;
    bpf->wants_resumes = is_needed;
    shared->sees_resumes = 0;
    bpf_link__destroy(take_pointer(&bpf->resumes));
    if (is_needed)
        bpf->resumes =
            bpf_program__attach_raw_tracepoint(bpf->skeleton->progs.catch_up, "sched_exit_tp");
    shared->sees_resumes = bpf->resumes != NULL;
}

static int attach(struct cgroup_bpf *bpf)
{
    const struct bpf_program *catch_up = bpf->skeleton->progs.catch_up;
    int r;

    /* A tracepoint runs its programs in this order, and on_attach() must come last. */
    if (!hook(bpf, catch_up, "cgroup_attach_task") ||
        !hook(bpf, bpf->skeleton->progs.end_slice, "task_rename"))
        return -errno;
    r = cgroup_skeleton__attach(bpf->skeleton);

    /* Any CPU's interrupts from Linux 6.5, or x86's, or Arm's. With none, more jobs are marked. */
    if (r == 0 && !hook(bpf, catch_up, "csd_function_entry") &&
        !hook(bpf, catch_up, "call_function_single_entry"))
        hook(bpf, catch_up, "ipi_entry");
    bpf->trial_ends_at = clock_now() + TRIAL_OF_SWITCHES;
    review_resumes(bpf);
    return r;
}

static size_t details_size(const struct cgroup_bpf *bpf)
{
    return sizeof(struct cgroup_details) +
           bpf->skeleton->rodata->setup.n_rows * sizeof(struct cgroup_row);
}

static void set_up(struct cgroup_bpf *bpf, bool reads_counters, uint32_t n_cpus)
{
    struct cgroup_skeleton *skeleton = bpf->skeleton;
    uint32_t n_known = MIN(n_cpus, CGROUP_MAX_ROWS);
    uint32_t n_threads = THREADS_AT_LEAST + n_cpus * THREADS_FOR_EACH_CPU;

    skeleton->rodata->setup = (struct cgroup_setup){reads_counters, MAX(n_known, CGROUP_MIN_ROWS),
                                                    (n_known + 63) / 64, (uint32_t) getpagesize()};
    bpf_map__set_value_size(skeleton->maps.details, (uint32_t) details_size(bpf));
    bpf_map__set_max_entries(skeleton->maps.counters, n_cpus * CGROUP_BPF_SLOTS);
    bpf_map__set_max_entries(skeleton->maps.runners, n_cpus);
    bpf_map__set_max_entries(skeleton->maps.threads, n_threads);
    bpf_map__set_max_entries(skeleton->maps.blocks, n_threads / THREADS_FOR_EACH_BLOCK);
    bpf_map__set_max_entries(skeleton->maps.swap_reads, n_threads / THREADS_FOR_EACH_BLOCK);

    /* Before Linux 6.1, a tracing program with a map that allocates makes the kernel WARN. */
    if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, HELPER_OF_6_1, NULL) == 0) {
        bpf_map__set_map_flags(skeleton->maps.entries, 0);
        bpf_map__set_map_flags(skeleton->maps.details, 0);
    }
}

static int load(struct cgroup_bpf *bpf, bool reads_counters)
{
    int r = libbpf_num_possible_cpus();

    if (r < 0)
        return r;

    /* An old kernel would log a warning about the maps before it refused the programs. */
    if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_loop, NULL) == 0)
        return -EOPNOTSUPP;
    libbpf_set_strict_mode(LIBBPF_STRICT_CLEAN_PTRS); /* A failure gives NULL before 1.0 too. */
    bpf->skeleton = cgroup_skeleton__open();
    if (!bpf->skeleton)
        return -errno;
    set_up(bpf, reads_counters, (uint32_t) r);
    r = cgroup_skeleton__load(bpf->skeleton);
    if (r < 0)
        return r;
    bpf->ring = ring_buffer__new(MAP_FD(bpf, notices), take_notice, &bpf->notice, NULL);
    return bpf->ring ? attach(bpf) : -errno;
}

int cgroup_bpf_load(bool reads_counters, struct cgroup_bpf **ret)
{
    struct cgroup_bpf *bpf = xcalloc(1, sizeof(*bpf));
    int r;

    bpf_start_listening();
    r = load(bpf, reads_counters);
    if (r < 0)
        cgroup_bpf_free(bpf);
    else
        *ret = bpf;
    return r;
}

void cgroup_bpf_free(struct cgroup_bpf *bpf)
{
    if (!bpf)
        return;
    bpf_link__destroy(bpf->resumes);
    while (bpf->n_hooks > 0)
        bpf_link__destroy(bpf->hooks[--bpf->n_hooks]);
    ring_buffer__free(bpf->ring);
    cgroup_skeleton__destroy(bpf->skeleton);
    free(bpf);
}

/* The program knows no [...], so from one to the end of its level, anything passes. */
static char *widen(const char *glob)
{
    char *wide = xstrdup(glob);
    char *end = wide;

    while (*glob != '\0') {
        bool is_bracket = *glob == '[';

        *end++ = (char) (is_bracket ? '*' : *glob);
        glob += is_bracket ? strcspn(glob, "/") : 1;
    }
    *end = '\0';
    return wide;
}

void cgroup_bpf_set_filter(struct cgroup_bpf *bpf, uint64_t root, const struct strings *globs)
{
    uint32_t unused = !bpf->skeleton->bss->filter_in_use;
    struct cgroup_filter *filter = &bpf->skeleton->bss->filters[unused];
    size_t length = 0;

    *filter = (struct cgroup_filter){root};
    ARRAY_FOREACH (glob, globs->items, globs->count) {
        const char *tail = cgroup_glob_tail(*glob);
        AUTO_FREE char *levels = widen(tail ? tail : *glob);
        AUTO_FREE char *wide =
            tail ? xasprintf("%c%s", CGROUP_BPF_ANY_ROOT, levels) : xstrdup(levels);
        size_t size = strlen(wide) + 1;
        uint32_t least = 1U << cgroup_depth(levels);

        filter->depths |= tail ? (2U << CGROUP_BPF_DEPTH) - least : least;
        filter->users_depths |= tail ? 0 : least;
        if (length + size <= sizeof(filter->globs))
            memcpy(&filter->globs[length], wide, size);
        length += size;
    }
    filter->length = length <= sizeof(filter->globs) ? (uint32_t) length : 0;
    atomic_thread_fence(memory_order_release);
    bpf->skeleton->bss->filter_in_use = unused;
}

void cgroup_bpf_set_online(struct cgroup_bpf *bpf, size_t n_cpus)
{
    bpf->skeleton->bss->n_online = (uint32_t) n_cpus;
}

int cgroup_bpf_add_counter(struct cgroup_bpf *bpf, unsigned slot, int cpu, int fd)
{
    uint32_t index = (uint32_t) cpu * CGROUP_BPF_SLOTS + slot;

    if (bpf->skeleton->bss->n_slots <= slot)
        bpf->skeleton->bss->n_slots = slot + 1;
    return bpf_map_update_elem(MAP_FD(bpf, counters), &index, &fd, BPF_ANY);
}

void cgroup_bpf_remove_counter(struct cgroup_bpf *bpf, unsigned slot, int cpu)
{
    uint32_t index = (uint32_t) cpu * CGROUP_BPF_SLOTS + slot;

    bpf_map_delete_elem(MAP_FD(bpf, counters), &index);
}

uint32_t cgroup_bpf_time_slot(struct cgroup_bpf *bpf, unsigned slot, int cpu)
{
    uint64_t index = (uint64_t) cpu * CGROUP_BPF_SLOTS + slot;
    LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &index, .ctx_size_in = sizeof(index),
                .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = (uint32_t) cpu);
    uint32_t least = UINT32_MAX;

    /* Whatever else happens on that CPU can only add to it. */
    for (int tries = 0; tries < N_TIMINGS; tries++) {
        if (bpf_prog_test_run_opts(bpf_program__fd(bpf->skeleton->progs.time_slot), &options) < 0)
            return 0;
        least = MIN(least, options.retval);
    }
    return least;
}

void cgroup_bpf_clear_slot(struct cgroup_bpf *bpf, unsigned slot)
{
    uint64_t argument = slot;
    LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &argument, .ctx_size_in = sizeof(argument));

    bpf_prog_test_run_opts(bpf_program__fd(bpf->skeleton->progs.clear_slot), &options);
}

struct cgroup_cpu *cgroup_bpf_cpus(struct cgroup_bpf *bpf)
{
    return bpf->skeleton->bss->cpus;
}

uint32_t cgroup_bpf_flush(struct cgroup_bpf *bpf, int cpu)
{
    LIBBPF_OPTS(bpf_test_run_opts, options, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = (uint32_t) cpu);

    review_resumes(bpf);

    /* The program does nothing if it has interrupted one of the others. */
    bpf->skeleton->bss->has_flushed = 0;
    for (int tries = 0; tries < MAX_TRIES && !bpf->skeleton->bss->has_flushed; tries++) {
        if (tries > 0)
            usleep(100);
        if (bpf_prog_test_run_opts(bpf_program__fd(bpf->skeleton->progs.flush), &options) < 0)
            return 0;
    }
    return options.retval;
}

void cgroup_bpf_charge_blocks(struct cgroup_bpf *bpf)
{
    LIBBPF_OPTS(bpf_test_run_opts, options);

    bpf_prog_test_run_opts(bpf_program__fd(bpf->skeleton->progs.charge_blocks), &options);
}

/* A map takes memory from a small pool, which the kernel refills in the background. */
static int insert(int map, uint64_t id, const void *value)
{
    int r = bpf_map_update_elem(map, &id, value, BPF_NOEXIST);

    for (int tries = 1; r == -ENOMEM && tries < MAX_TRIES; tries++) {
        usleep(100);
        r = bpf_map_update_elem(map, &id, value, BPF_NOEXIST);
    }
    return r;
}

int cgroup_bpf_add(struct cgroup_bpf *bpf, uint64_t id, bool is_users)
{
    __typeof__(bpf->skeleton->bss) shared = bpf->skeleton->bss;
    AUTO_FREE void *details = xcalloc(1, details_size(bpf));
    int64_t n_entries = shared->n_added_here + shared->n_added_by_agent;
    struct cgroup_entry entry = {.is_users = is_users};
    int r;

    if (cgroup_bpf_read(bpf, id, &entry) == 0)
        return -EEXIST;
    if (n_entries >= CGROUP_BPF_CGROUPS >> is_users)
        return -E2BIG;
    r = insert(MAP_FD(bpf, entries), id, &entry);
    if (r == 0 && cgroup_gets_details(is_users, n_entries))
        insert(MAP_FD(bpf, details), id, details);
    if (r == 0)
        shared->n_added_by_agent++;
    return r;
}

void cgroup_bpf_remove(struct cgroup_bpf *bpf, uint64_t id)
{
    bpf_map_delete_elem(MAP_FD(bpf, details), &id);
    if (bpf_map_delete_elem(MAP_FD(bpf, entries), &id) == 0)
        bpf->skeleton->bss->n_added_by_agent--;
}

int cgroup_bpf_read(const struct cgroup_bpf *bpf, uint64_t id, struct cgroup_entry *ret)
{
    return bpf_map_lookup_elem(MAP_FD(bpf, entries), &id, ret);
}

uint32_t cgroup_bpf_read_batch(struct cgroup_bpf *bpf, const uint64_t *ids, size_t count,
                               struct cgroup_entry *const *ret)
{
    __typeof__(bpf->skeleton->bss) shared = bpf->skeleton->bss;
    uint64_t argument = count;
    LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &argument, .ctx_size_in = sizeof(argument));

    memcpy(shared->batch_ids, ids, count * sizeof(*ids));
    if (bpf_prog_test_run_opts(bpf_program__fd(bpf->skeleton->progs.read_batch), &options) < 0)
        return 0;
    for (size_t i = 0; i < count; i++)
        if (options.retval >> i & 1)
            memcpy(ret[i], &shared->batch_entries[i], cgroup_entry_size(shared->n_slots));
    return options.retval;
}

struct cgroup_details *cgroup_bpf_read_details(const struct cgroup_bpf *bpf, uint64_t id,
                                               size_t *ret_n_rows)
{
    AUTO_FREE struct cgroup_details *details = xcalloc(1, details_size(bpf));

    *ret_n_rows = bpf->skeleton->rodata->setup.n_rows;
    return bpf_map_lookup_elem(MAP_FD(bpf, details), &id, details) < 0 ? NULL
                                                                       : take_pointer(&details);
}

int cgroup_bpf_notice_fd(const struct cgroup_bpf *bpf)
{
    return MAP_FD(bpf, notices);
}

const struct cgroup_notice *cgroup_bpf_next_notice(struct cgroup_bpf *bpf)
{
    if (ring_buffer__consume(bpf->ring) != -EINTR)
        return NULL;
    if (bpf->notice.id == 0)
        bpf->skeleton->bss->has_lost = 0;
    return &bpf->notice;
}
