// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfalloc/page.h"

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

/* In the machine's own byte order. Any later version must keep the first two fields. */
struct layout {
    char magic[12];
    uint32_t version;
    uint32_t state;
    int32_t agent_pid;
    uint64_t pools;
};

static const struct layout blank = {.magic = "perfalloc\n", .version = 1};

char *page_path(const char *lock_path)
{
    return xasprintf("%s.status", lock_path);
}

static int map_page(struct page *page)
{
    void *map = mmap(NULL, sizeof(struct layout), PROT_READ, MAP_SHARED, page->fd, 0);

    if (map == MAP_FAILED)
        return -errno;
    page->map = map;
    return 0;
}

static long futex(const struct page *page, int operation, uint32_t value,
                  const struct timespec *timeout)
{
    return syscall(SYS_futex, (char *) page->map + offsetof(struct layout, state), operation, value,
                   timeout, NULL, 0);
}

void page_close(struct page *page)
{
    if (page->map)
        munmap(take_pointer(&page->map), sizeof(struct layout));
    close_fd(&page->fd);
}

int page_store(const struct page *page, enum page_state state, uint64_t pools)
{
    struct layout contents = blank;
    ssize_t written;

    contents.state = state;
    contents.agent_pid = getpid();
    contents.pools = pools;
    written = pwrite(page->fd, &contents, sizeof(contents), 0);
    if (written != sizeof(contents))
        return written < 0 ? -errno : -ENOSPC;
    futex(page, FUTEX_WAKE, INT_MAX, NULL);
    return 0;
}

static int fill_new_page(struct page *page, enum page_state state, uint64_t pools)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    int r;

    /* Locked while it is still private, or anyone could get in first with a read lock. */
    if (fcntl(page->fd, F_OFD_SETLK, &lock) < 0 || fchmod(page->fd, 0644) < 0)
        return -errno;
    r = map_page(page);
    return r < 0 ? r : page_store(page, state, pools);
}

int page_create(const char *path, enum page_state state, uint64_t pools, struct page *ret)
{
    AUTO_FREE char *draft = xasprintf("%s.new", path);
    struct page page = PAGE_CLOSED;
    int r;

    unlink(draft);
    page.fd = open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (page.fd < 0)
        return -errno;
    r = fill_new_page(&page, state, pools);
    if (r == 0 && rename(draft, path) < 0)
        r = -errno;
    if (r < 0) {
        unlink(draft);
        page_close(&page);
        return r;
    }
    *ret = page;
    return 0;
}

enum page_state page_read(const char *path, uid_t owner, struct page *page,
                          struct page_agent *ret_agent)
{
    struct flock probe = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    struct layout contents = {0};
    struct stat status;
    ssize_t got;

    *page = PAGE_CLOSED;
    page->fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (page->fd < 0 || fstat(page->fd, &status) < 0 || !S_ISREG(status.st_mode) ||
        (status.st_uid != 0 && status.st_uid != owner))
        return PAGE_ABANDONED;

    /* In this order: an agent that is alive afterwards was alive to write what we read. */
    got = pread(page->fd, &contents, sizeof(contents), 0);
    if (fcntl(page->fd, F_OFD_GETLK, &probe) < 0 || probe.l_type == F_UNLCK)
        return PAGE_ABANDONED;

    if (memcmp(contents.magic, blank.magic, sizeof(blank.magic)) != 0)
        return PAGE_DAMAGED;
    if (contents.version > blank.version)
        return PAGE_TOO_NEW;
    if (got != sizeof(contents) || contents.version != blank.version ||
        (contents.state != PAGE_COUNTING && contents.state != PAGE_PAUSED))
        return PAGE_DAMAGED;
    map_page(page);
    *ret_agent = (struct page_agent){contents.agent_pid, contents.pools};
    return contents.state;
}

void page_wait(const struct page *page, enum page_state seen, uint64_t span)
{
    struct timespec timeout = clock_span(span);

    if (seen == PAGE_COUNTING && page->map &&
        (futex(page, FUTEX_WAIT, PAGE_COUNTING, &timeout) == 0 || errno != EFAULT))
        return;
    nanosleep(&timeout, NULL);
}
