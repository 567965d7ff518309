// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfalloc/reservation.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/diag.h"
#include "perfalloc/lock.h"

/* Stock's agent looks at the lock every 100 ms. */
#define WAIT_FOR_STOCK (250 * MILLISECOND)

/* A death, or a page that has been replaced, wakes no one. */
#define LOOK_AGAIN (20 * MILLISECOND)

enum {
    MOST_TRIES = 10
};

int reservation_open(const char *lock_path, char **why)
{
    int fd = lock_open(lock_path);

    if (fd == -ENOENT)
        return fail(why, fd,
                    "there is no lock file %s; the perfevent agent makes it when it starts, and -f "
                    "names another",
                    lock_path);
    if (fd < 0)
        return fail(why, fd, "cannot open %s: %s%s", lock_path, strerror(-fd),
                    fd == -EACCES ? "; only those who can read it may pause the counters" : "");
    return fd;
}

int reservation_take(const char *lock_path, struct reservation *ret, char **why)
{
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        AUTO_CLOSE int lock_fd = reservation_open(lock_path, why);
        AUTO_CLOSE int wake_fd = -1;
        int r;

        if (lock_fd < 0)
            return lock_fd;
        r = lock_take(lock_fd);
        if (r < 0)
            return fail(why, r, "cannot lock %s: %s", lock_path, strerror(-r));
        atomic_thread_fence(memory_order_seq_cst); /* Pairs with the one in gate_release(). */

        /* The agent wakes at each open, and this one comes after the lock. */
        wake_fd = lock_open(lock_path);
        if (wake_fd >= 0 && is_file_at(lock_fd, lock_path)) {
            *ret = (struct reservation){take_fd(&lock_fd), take_fd(&wake_fd)};
            return 0;
        }
    }
    return fail(why, -EAGAIN, "%s keeps being replaced, or no descriptors are left", lock_path);
}

enum page_state reservation_look(int lock_fd, const char *lock_path, struct page *page,
                                 struct page_agent *ret_agent)
{
    AUTO_FREE char *path = page_path(lock_path);
    struct stat status;

    return page_read(path, fstat(lock_fd, &status) == 0 ? status.st_uid : 0, page, ret_agent);
}

enum answer reservation_await(const struct reservation *reservation, const char *lock_path,
                              uint64_t timeout)
{
    uint64_t start = clock_now();
    uint64_t last_alive = start;

    for (;;) {
        AUTO(page_close) struct page page = PAGE_CLOSED;
        struct page_agent agent;
        enum page_state state = reservation_look(reservation->lock_fd, lock_path, &page, &agent);
        bool can_answer = state == PAGE_COUNTING || state == PAGE_DAMAGED;
        uint64_t now = clock_now();

        if (state == PAGE_PAUSED)
            return ANSWER_PAUSED;
        if (can_answer)
            last_alive = now;
        if (now - start >= timeout)
            return can_answer ? ANSWER_LATE : ANSWER_NOBODY;
        if (now - last_alive >= WAIT_FOR_STOCK)
            return ANSWER_NOBODY;
        page_wait(&page, state, MIN(LOOK_AGAIN, timeout - (now - start)));
    }
}
