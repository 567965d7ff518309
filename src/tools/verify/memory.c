// SPDX-License-Identifier: GPL-2.0-or-later
/* The check of memory traffic. */
#include "tools/verify/verify.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>

#define MIB (UINT64_C(1) << 20)
#define STEP_BYTES (16 * MIB)

/* Many Arm servers do not describe their last cache, so none is taken to be smaller than this. */
#define MIN_CACHE_BYTES (128 * MIB)

enum {
    N_STEPS = 512,
    LINE_BYTES = 64,
    TIMES_THE_CACHES = 8,
};

struct stream {
    uint64_t *words;
    size_t size; /* In bytes, and a whole number of steps. */
    size_t at;
};

/* The number that follows `label` in the text, or 0. */
static uint64_t number_after(const char *text, const char *label)
{
    const char *at = text ? strstr(text, label) : NULL;

    return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

/* All levels, since a line need not be in more than one. The kernel writes sizes as in 32768K. */
static uint64_t cache_bytes(const struct host *host, int cpu)
{
    uint64_t total = 0;

    for (int index = 0;; index++) {
        AUTO_FREE char *size = NULL;

        if (sysroot_read(host->root, &size, "/sys/devices/system/cpu/cpu%d/cache/index%d/size", cpu,
                         index) < 0)
            return MAX(total, MIN_CACHE_BYTES);
        total += number_after(size, "") * 1024;
    }
}

/* What the machine has to spare, or less if a cgroup above this process sets a limit. */
static uint64_t available_bytes(const struct host *host)
{
    AUTO_FREE char *meminfo = NULL;
    AUTO_FREE char *cgroups = NULL;
    uint64_t available;
    char *path;

    sysroot_read(host->root, &meminfo, "/proc/meminfo");
    available = number_after(meminfo, "MemAvailable:") * 1024;
    if (!host->cgroup_mount || sysroot_read(host->root, &cgroups, "/proc/self/cgroup") < 0 ||
        !(path = strstr(cgroups, "0::/")))
        return available;

    path += strlen("0::");
    path[strcspn(path, "\n")] = '\0';
    for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
        const char *mount = host->cgroup_mount;
        uint64_t limit, used;

        *end = '\0';
        if (sysroot_read_u64(host->root, &limit, "%s%s/memory.max", mount, path) == 0 &&
            sysroot_read_u64(host->root, &used, "%s%s/memory.current", mount, path) == 0)
            available = MIN(available, limit - MIN(used, limit));
    }
    return available;
}

static int stream_open(const struct host *host, int cpu, struct stream *stream, char **why)
{
    size_t size = roundup(TIMES_THE_CACHES * cache_bytes(host, cpu), STEP_BYTES);
    uint64_t available = available_bytes(host);
    void *words;

    if (size > available / 2)
        return fail(why, -ENOMEM,
                    "outrunning the caches takes %" PRIu64 " MiB, which is over half of the "
                    "%" PRIu64 " MiB available; try again when more memory is free",
                    size / MIB, available / MIB);
    words = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (words == MAP_FAILED)
        return fail(why, -errno, "cannot map %" PRIu64 " MiB: %s; raise 'ulimit -v'", size / MIB,
                    strerror(errno));
    *stream = (struct stream){words, size};

    /* Pages that are unwritten or alike can share one page of memory, which would stay cached. */
    madvise(words, size, MADV_HUGEPAGE);
    for (size_t at = 0; at < size; at += 4096) {
        if (at % STEP_BYTES == 0 && signals_caught())
            return fail(why, -EINTR, "interrupted");
        stream->words[at / sizeof(uint64_t)] = at + 1;
    }
    return 0;
}

static void stream_close(struct stream *stream)
{
    if (stream->words)
        munmap(stream->words, stream->size);
}

/* It only reads, since what a write costs in traffic differs from one CPU to the next. */
static int read_stream(void *context)
{
    struct stream *stream = context;
    const volatile uint64_t *words = &stream->words[stream->at / sizeof(*words)];

    for (size_t at = 0; at < STEP_BYTES; at += LINE_BYTES)
        (void) words[at / sizeof(*words)];
    stream->at = (stream->at + STEP_BYTES) % stream->size;
    return 0;
}

/* One CPU fills the buffer and reads it: a read from another socket can cause writes too. */
static void check_package(struct check *check, const struct cpu_domain *package)
{
    AUTO(stream_close) struct stream stream = {0};
    AUTO(cpuset_clear) struct cpuset allowed = affinity_get();
    AUTO(cpuset_clear) struct cpuset candidates = cpuset_common(&allowed, &package->cpus);
    const struct workload workload = {
        .description = "a stream of reads from memory",
        .unit = "bytes",
        .step = read_stream,
        .n_steps = N_STEPS,
        .context = &stream,
        .expected = (double) (N_STEPS * STEP_BYTES),
        .below = 1 / (double) TIMES_THE_CACHES, /* The caches may keep the rest. */
        .above = 0.25, /* Prefetching, page tables and coherence add some. */
        .tolerance = 0.05,
        .other_load = LOAD_OF_HOST,
        .instance = NO_INSTANCE,
    };
    int cpu;

    if (candidates.n_ranges == 0) {
        check->reason = xasprintf(
            "this process may not run on package %d; start it with no taskset", package->id);
        return;
    }
    cpu = find_idlest_cpu(check->host, &candidates);
    affinity_pin(cpu);
    if (stream_open(check->host, cpu, &stream, &check->reason) == 0)
        run_trials(check, &workload, &CPUSET_OF(cpu));
    affinity_set(&allowed);
}

/* Each package has controllers of its own. The first that does not pass stands for the check. */
void check_memory(struct check *check)
{
    const struct cpu_domains *packages = &check->host->topology.units[UNIT_PACKAGE];

    if (tap_open_host_total(&check->tap, check->host, "memory_bytes", &check->reason) < 0)
        return;
    ARRAY_FOREACH (package, packages->items, packages->count) {
        check_reset(check);
        check_package(check, package);
        if (!text_equal(text_at(check->found, "result"), "passed"))
            return;
    }
}
