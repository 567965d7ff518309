// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfalloc/status_page.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "perfalloc/lock.h"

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
    VERSION = 1,
    MAX_WOKEN = 1024, /* Any user can wait on the page. Clients that are not woken poll. */
};

static const char magic[12] = "perfcpus\n";

char *status_page_path(const char *lock_path)
{
    return xasprintf("%s.cpus", lock_path);
}

/* A futex in a file is known by the file and the offset, so no mapping need be kept. */
static int futex(int fd, int operation, uint32_t value, const struct timespec *timeout)
{
    struct page_contents *page = mmap(NULL, sizeof(*page), PROT_READ, MAP_SHARED, fd, 0);
    int r;

    if (page == MAP_FAILED)
        return -EFAULT;
    r = syscall(SYS_futex, &page->state, operation, value, timeout, NULL, 0) < 0 ? -errno : 0;
    munmap(page, sizeof(*page));
    return r;
}

int status_page_write(int fd, const struct cpuset *paused, uint64_t pmu_mask)
{
    bool is_whole = cpuset_is_whole_machine(paused);
    struct page_contents contents = {"", VERSION, is_whole ? AGENT_PAUSED : AGENT_COUNTING,
                                     getpid(), pmu_mask};
    ssize_t written;

    memcpy(contents.magic, magic, sizeof(magic));
    if (!is_whole)
        CPUSET_FOREACH (cpu, paused)
            contents.paused_cpus[cpu / CHAR_BIT] |= (uint8_t) (1 << cpu % CHAR_BIT);
    written = pwrite(fd, &contents, sizeof(contents), 0);
    if (written != (ssize_t) sizeof(contents))
        return written < 0 ? -errno : -ENOSPC;
    futex(fd, FUTEX_WAKE, MAX_WOKEN, NULL);
    return 0;
}

static int fill_new_page(int fd, const struct cpuset *paused, uint64_t pmu_mask)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

    /* Lock the page before making it readable, or any user's read lock could block this lock. */
    if (fcntl(fd, F_OFD_SETLK, &lock) < 0 || fchmod(fd, 0644) < 0)
        return -errno;
    return status_page_write(fd, paused, pmu_mask);
}

int status_page_create(const char *path, const struct cpuset *paused, uint64_t pmu_mask)
{
    AUTO_FREE char *temporary = xasprintf("%s.new", path);
    AUTO_CLOSE int fd = -1;
    int r;

    unlink(temporary);
    fd = open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    r = fill_new_page(fd, paused, pmu_mask);
    if (r == 0 && rename(temporary, path) < 0)
        r = -errno;
    if (r < 0)
        unlink(temporary);
    return r < 0 ? r : take_fd(&fd);
}

static void add_paused(const struct page_contents *contents, struct cpuset *paused)
{
    if (contents->state == AGENT_PAUSED)
        cpuset_add_all(paused, &whole_machine);
    for (int cpu = 0; cpu < MAX_CPUS; cpu++)
        if (contents->paused_cpus[cpu / CHAR_BIT] >> cpu % CHAR_BIT & 1)
            cpuset_add(paused, cpu);
}

struct agent_status status_page_read(const char *path, uid_t owner, struct cpuset *paused)
{
    AUTO_CLOSE int fd = lock_open(path);
    struct flock probe = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    struct page_contents contents = {0};
    struct stat status;
    ssize_t got;

    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
        (status.st_uid != 0 && status.st_uid != owner))
        return (struct agent_status){AGENT_ABSENT};

    /* Read first and test the agent's lock second, so that a dead agent's state is never used. */
    got = pread(fd, &contents, sizeof(contents), 0);
    if (fcntl(fd, F_OFD_GETLK, &probe) < 0 || probe.l_type == F_UNLCK)
        return (struct agent_status){AGENT_ABSENT};

    if (memcmp(contents.magic, magic, sizeof(magic)) != 0)
        return (struct agent_status){AGENT_PAGE_DAMAGED, .pmu_mask = UINT64_MAX};
    if (contents.version > VERSION)
        return (struct agent_status){AGENT_TOO_NEW, .pmu_mask = UINT64_MAX};
    if (got != (ssize_t) sizeof(contents) || contents.version != VERSION ||
        (contents.state != AGENT_COUNTING && contents.state != AGENT_PAUSED))
        return (struct agent_status){AGENT_PAGE_DAMAGED, .pmu_mask = UINT64_MAX};
    if (paused)
        add_paused(&contents, paused);
    return (struct agent_status){contents.state, contents.agent_pid, contents.pmu_mask};
}

void status_page_wait(const char *path, enum agent_state seen, uint64_t timeout_ns)
{
    AUTO_CLOSE int fd = seen == AGENT_COUNTING ? lock_open(path) : -1;
    struct timespec timeout = clock_span(timeout_ns);

    if (fd < 0 || futex(fd, FUTEX_WAIT, AGENT_COUNTING, &timeout) == -EFAULT)
        clock_sleep(timeout_ns);
}
