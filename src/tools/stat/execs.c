// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * At an exec that gains a privilege, the kernel reports the new name, and then takes the counters
 * away as if the process had exited. Any other exec maps its program before it can exit.
 */
#include "tools/stat/stat.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/keyed.h"

#define DRAIN_PERIOD (100 * MILLISECOND)

enum {
    /* Each CPU's ring adds a microsecond to each fork and new thread, and that is counted too. */
    MAX_WATCHED_CPUS = 64,
    RING_BYTES = 128 << 10,
};

struct exec_ring {
    int fd;
    struct perf_event_mmap_page *page;
};

/* The times of a process's latest records. The rings give them in no order. */
struct exec_history {
    pid_t pid;
    uint64_t executed, mapped, exited;
    char name[16];
};

/* How the records that we ask for start. Each ends with its time. */
struct record_start {
    struct perf_event_header header;
    pid_t pid, tid;
    char name[16];
};

static size_t mapping_size(void)
{
    return RING_BYTES + (size_t) getpagesize();
}

void watch_open(struct exec_watch *watch, pid_t pid)
{
    AUTO(cpuset_clear) struct cpuset cpus = affinity_get();
    union perf_attr attr = {{.type = PERF_TYPE_SOFTWARE,
                             .config = PERF_COUNT_SW_DUMMY,
                             .sample_type = PERF_SAMPLE_TIME,
                             .exclude_kernel = 1,
                             .mmap = 1,
                             .comm = 1,
                             .task = 1,
                             .sample_id_all = 1,
                             .use_clockid = 1,
                             .clockid = CLOCK_MONOTONIC}};

    if (cpuset_count(&cpus) > MAX_WATCHED_CPUS)
        return;
    CPUSET_FOREACH (cpu, &cpus) {
        AUTO_CLOSE int fd = perf_open(&attr, (struct perf_target){PERF_TASK, pid, cpu}, -1);
        void *page = mmap(NULL, mapping_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

        if (page == MAP_FAILED)
            watch->has_lost = true;
        else
            *ARRAY_APPEND(watch->rings, watch->n_rings) = (struct exec_ring){take_fd(&fd), page};
    }
}

static void copy_out(const struct perf_event_mmap_page *page, uint64_t at, void *ret, size_t size)
{
    const char *data = (const char *) page + page->data_offset;

    for (size_t i = 0; i < size; i++)
        ((char *) ret)[i] = data[(at + i) % RING_BYTES];
}

static void take_record(struct exec_watch *watch, const struct record_start *record, uint64_t time)
{
    uint32_t type = record->header.type;
    bool is_exec = type == PERF_RECORD_COMM && record->header.misc & PERF_RECORD_MISC_COMM_EXEC;
    struct exec_history *process;

    if (!is_exec && type != PERF_RECORD_MMAP && type != PERF_RECORD_EXIT)
        return;
    process = keyed_add(&watch->processes, &watch->n_processes, sizeof(*process), record->pid);
    if (type == PERF_RECORD_MMAP)
        process->mapped = MAX(process->mapped, time);
    if (type == PERF_RECORD_EXIT)
        process->exited = MAX(process->exited, time);
    if (is_exec && time > process->executed) {
        process->executed = time;
        memcpy(process->name, record->name, sizeof(process->name) - 1);
    }
}

uint64_t watch_drain(struct exec_watch *watch)
{
    ARRAY_FOREACH (ring, watch->rings, watch->n_rings) {
        uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
        struct record_start record;
        uint64_t time;

        /* The kernel tells of a loss only once there is room again, which may be too late. */
        if (head - ring->page->data_tail > RING_BYTES - 2 * PATH_MAX)
            watch->has_lost = true;
        for (uint64_t at = ring->page->data_tail; at < head; at += record.header.size) {
            copy_out(ring->page, at, &record, sizeof(record));
            copy_out(ring->page, at + record.header.size - sizeof(time), &time, sizeof(time));
            take_record(watch, &record, time);
        }
        __atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
    }
    return watch->n_rings > 0 ? clock_now() + DRAIN_PERIOD : NEVER;
}

/* After a loss, a program's mappings may be among the records that are missing. */
char *watch_close(struct exec_watch *watch)
{
    char *name = NULL;

    watch_drain(watch);
    ARRAY_FOREACH (process, watch->processes, watch->n_processes)
        if (!name && !watch->has_lost && process->executed > process->mapped &&
            process->exited > process->executed)
            name = xstrdup(process->name);
    ARRAY_FOREACH (ring, watch->rings, watch->n_rings) {
        munmap(ring->page, mapping_size());
        close(ring->fd);
    }
    free(watch->rings);
    free(watch->processes);
    *watch = (struct exec_watch){0};
    return name;
}
