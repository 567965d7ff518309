// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The answer: a status page beside the lock file, which only the agent writes. It holds a write
 * lock on the page as proof of life.
 *
 * Both sides map the page only to have an address for a futex, and use pread() and pwrite() on it.
 * So no one can make either crash by truncating it.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum page_state {
    PAGE_COUNTING = 1,
    PAGE_PAUSED = 2,

    /* Never in a page: what a reader makes of one that it cannot use. */
    PAGE_DAMAGED,   /* Its agent is alive, and will mend it. */
    PAGE_TOO_NEW,   /* Its agent is alive, but of a later release. */
    PAGE_ABANDONED, /* No agent that answers is behind it, or there is none. */
};

/* What a page tells, beside its state. */
struct page_agent {
    pid_t pid;
    uint64_t pools; /* A bit for each pool of hardware counters that the agent uses. */
};

struct page {
    int fd;
    void *map;
};

#define PAGE_CLOSED ((struct page){.fd = -1})

char *page_path(const char *lock_path);
void page_close(struct page *page);

/* For the agent. A new page appears whole and locked. */
int page_create(const char *path, enum page_state state, uint64_t pools, struct page *ret);
int page_store(const struct page *page, enum page_state state, uint64_t pools);

/* For a client. The page is believed only if root or `owner` owns it. Close it afterwards. */
enum page_state page_read(const char *path, uid_t owner, struct page *page,
                          struct page_agent *ret_agent);

/* Returns when the page no longer says PAGE_COUNTING, or after `span` nanoseconds at most. */
void page_wait(const struct page *page, enum page_state seen, uint64_t span);
