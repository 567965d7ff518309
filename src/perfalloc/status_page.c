// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfalloc/status_page.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"

/* The page's contents, in native byte order. Later versions must keep `magic` and `version`. */
struct page_contents {
    char magic[12];
    uint32_t version;
    uint32_t state;
    int32_t agent_pid;
    uint64_t pmu_mask;
    uint8_t paused_cpus[MAX_CPUS / CHAR_BIT];
};

enum {
    VERSION = 1
};

static const char magic[12] = "perfcpus\n";

char *status_page_path(const char *lock_path)
{
    return xasprintf("%s.cpus", lock_path);
}

static int map_page(struct status_page *page)
{
    void *map = mmap(NULL, sizeof(struct page_contents), PROT_READ, MAP_SHARED, page->fd, 0);

    if (map == MAP_FAILED)
        return -errno;
    page->map = map;
    return 0;
}

static long futex(const struct status_page *page, int operation, uint32_t value,
                  const struct timespec *timeout)
{
    return syscall(SYS_futex, (char *) page->map + offsetof(struct page_contents, state), operation,
                   value, timeout, NULL, 0);
}

void status_page_close(struct status_page *page)
{
    if (page->map)
        munmap(take_pointer(&page->map), sizeof(struct page_contents));
    close_fd(&page->fd);
}

int status_page_write(const struct status_page *page, const struct cpuset *paused,
                      uint64_t pmu_mask)
{
    bool is_whole = cpuset_is_whole_machine(paused);
    struct page_contents contents = {"", VERSION, is_whole ? AGENT_PAUSED : AGENT_COUNTING,
                                     getpid(), pmu_mask};
    ssize_t written;

    memcpy(contents.magic, magic, sizeof(magic));
    if (!is_whole)
        CPUSET_FOREACH (cpu, paused)
            contents.paused_cpus[cpu / CHAR_BIT] |= (uint8_t) (1 << cpu % CHAR_BIT);
    written = pwrite(page->fd, &contents, sizeof(contents), 0);
    if (written != (ssize_t) sizeof(contents))
        return written < 0 ? -errno : -ENOSPC;
    futex(page, FUTEX_WAKE, INT_MAX, NULL);
    return 0;
}

static int fill_new_page(struct status_page *page, const struct cpuset *paused, uint64_t pmu_mask)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    int r;

    /* Lock the page before making it readable, or any user's read lock could block this lock. */
    if (fcntl(page->fd, F_OFD_SETLK, &lock) < 0 || fchmod(page->fd, 0644) < 0)
        return -errno;
    r = map_page(page);
    return r < 0 ? r : status_page_write(page, paused, pmu_mask);
}

int status_page_create(const char *path, const struct cpuset *paused, uint64_t pmu_mask,
                       struct status_page *page)
{
    AUTO_FREE char *temporary = xasprintf("%s.new", path);
    int r;

    status_page_close(page);
    unlink(temporary);
    page->fd = open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (page->fd < 0)
        return -errno;
    r = fill_new_page(page, paused, pmu_mask);
    if (r == 0 && rename(temporary, path) < 0)
        r = -errno;
    if (r < 0) {
        unlink(temporary);
        status_page_close(page);
    }
    return r;
}

static void add_paused(const struct page_contents *contents, struct cpuset *paused)
{
    if (contents->state == AGENT_PAUSED)
        cpuset_add_all(paused, &whole_machine);
    for (int cpu = 0; cpu < MAX_CPUS; cpu++)
        if (contents->paused_cpus[cpu / CHAR_BIT] >> cpu % CHAR_BIT & 1)
            cpuset_add(paused, cpu);
}

struct agent_status status_page_read(const char *path, uid_t owner, struct status_page *page,
                                     struct cpuset *paused)
{
    struct flock probe = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    struct page_contents contents = {0};
    struct stat status;
    ssize_t got;

    page->fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (page->fd < 0 || fstat(page->fd, &status) < 0 || !S_ISREG(status.st_mode) ||
        (status.st_uid != 0 && status.st_uid != owner))
        return (struct agent_status){AGENT_ABSENT};

    /* Read first and test the agent's lock second, so that a dead agent's state is never used. */
    got = pread(page->fd, &contents, sizeof(contents), 0);
    if (fcntl(page->fd, F_OFD_GETLK, &probe) < 0 || probe.l_type == F_UNLCK)
        return (struct agent_status){AGENT_ABSENT};

    if (memcmp(contents.magic, magic, sizeof(magic)) != 0)
        return (struct agent_status){AGENT_PAGE_DAMAGED, .pmu_mask = UINT64_MAX};
    if (contents.version > VERSION)
        return (struct agent_status){AGENT_TOO_NEW, .pmu_mask = UINT64_MAX};
    if (got != (ssize_t) sizeof(contents) || contents.version != VERSION ||
        (contents.state != AGENT_COUNTING && contents.state != AGENT_PAUSED))
        return (struct agent_status){AGENT_PAGE_DAMAGED, .pmu_mask = UINT64_MAX};
    map_page(page);
    if (paused)
        add_paused(&contents, paused);
    return (struct agent_status){contents.state, contents.agent_pid, contents.pmu_mask};
}

void status_page_wait(const struct status_page *page, enum agent_state seen, uint64_t timeout_ns)
{
    struct timespec timeout = clock_span(timeout_ns);

    if (seen == AGENT_COUNTING && page->map &&
        (futex(page, FUTEX_WAIT, AGENT_COUNTING, &timeout) == 0 || errno != EFAULT))
        return;
    nanosleep(&timeout, NULL);
}
