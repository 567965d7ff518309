// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfalloc/gate.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

/* Stock's perfalloc opens the file and locks it a moment later, and locking makes no event. */
#define CLOSE_WATCH (200 * MILLISECOND)
#define CLOSE_WATCH_STEP (5 * MILLISECOND)

/* Unlocking makes no event either. */
#define PAUSED_STEP (100 * MILLISECOND)

/* The mode of a file that exists is the site's choice of who may pause. */
static void create_lock_file(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

    if (fd >= 0)
        fchmod(fd, 0644);
}

/* Those who hold a file that has been deleted were promised a pause, so it is kept. */
static int follow_lock_file(struct gate *gate)
{
    if (gate->lock_fd >= 0 && is_file_at(gate->lock_fd, gate->path))
        return 0;
    if (gate->lock_fd >= 0)
        *ARRAY_APPEND(gate->deleted_fds, gate->n_deleted) = gate->lock_fd;
    gate->lock_fd = lock_open(gate->path);
    if (gate->lock_fd < 0)
        return take_fd(&gate->lock_fd);
    inotify_add_watch(gate->notify_fd, gate->path, IN_OPEN | IN_CLOSE | IN_ATTRIB);
    return 0;
}

/* Mends the page if it is damaged, and replaces it if it is gone, unless by another agent's. */
static void publish(struct gate *gate)
{
    AUTO(page_close) struct page other = PAGE_CLOSED;
    struct page_agent agent;

    if (gate->page.fd >= 0)
        page_store(&gate->page, gate->state, gate->pools);
    if (is_file_at(gate->page.fd, gate->page_path) ||
        page_read(gate->page_path, geteuid(), &other, &agent) != PAGE_ABANDONED)
        return;
    page_close(&gate->page);
    page_create(gate->page_path, gate->state, gate->pools, &gate->page);
}

static int watch_directory(struct gate *gate)
{
    AUTO_FREE char *copy = xstrdup(gate->path);
    AUTO_CLOSE int fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);

    if (fd < 0 || inotify_add_watch(fd, dirname(copy), IN_CREATE | IN_DELETE | IN_MOVE) < 0)
        return -errno;
    gate->notify_fd = take_fd(&fd);
    return 0;
}

struct gate *gate_open(const char *lock_path, struct diags *diags)
{
    struct gate *gate = xcalloc(1, sizeof(*gate));
    int r;

    *gate = (struct gate){
        .path = xstrdup(lock_path),
        .page_path = page_path(lock_path),
        .lock_fd = -1,
        .page = PAGE_CLOSED,
        .state = PAGE_COUNTING,
        .pools = UINT64_MAX,
        .notify_fd = -1,
        .watch_closely = clock_now() + CLOSE_WATCH,
    };
    create_lock_file(lock_path);
    r = watch_directory(gate);
    if (r < 0)
        diag_add(diags, DIAG_WARNING, 0, "cannot watch for perfalloc: %s; looking every 100 ms",
                 strerror(-r));
    r = follow_lock_file(gate);
    if (r < 0)
        diag_add(diags, DIAG_WARNING, 0, "perfalloc cannot work until this file is readable: %s",
                 strerror(-r));
    r = page_create(gate->page_path, gate->state, gate->pools, &gate->page);
    if (r < 0)
        diag_add(diags, DIAG_WARNING, 0, "perfalloc will get no confirmation: cannot write %s: %s",
                 gate->page_path, strerror(-r));
    return gate;
}

void gate_free(struct gate *gate)
{
    if (!gate)
        return;
    ARRAY_FOREACH (fd, gate->deleted_fds, gate->n_deleted)
        close_fd(fd);
    free(gate->deleted_fds);
    close_fd(&gate->notify_fd);
    close_fd(&gate->lock_fd);
    page_close(&gate->page);
    free(gate->page_path);
    free(gate->path);
    free(gate);
}

/* Other files in the directory are no concern, least of all our own draft of a page. */
static bool is_relevant(const struct gate *gate, const struct inotify_event *event)
{
    return event->len == 0 || strcmp(event->name, strrchr(gate->path, '/') + 1) == 0 ||
           strcmp(event->name, strrchr(gate->page_path, '/') + 1) == 0;
}

/* One read, so that a flood of opens cannot keep the agent from pmcd. */
void gate_notice(struct gate *gate)
{
    _Alignas(struct inotify_event) char buffer[4096];
    ssize_t length = read(gate->notify_fd, buffer, sizeof(buffer));
    bool matters = false;

    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *) &buffer[at];

        matters |= is_relevant(gate, event);
        if (is_relevant(gate, event) && (event->mask & IN_CLOSE) == 0)
            gate->watch_closely = clock_now() + CLOSE_WATCH;
        at += (ssize_t) (sizeof(*event) + event->len);
    }
    if (!matters)
        return;
    gate->last_test = 0;
    follow_lock_file(gate);
    publish(gate);
}

void gate_announce(struct gate *gate, uint64_t pools)
{
    gate->pools = pools;
    publish(gate);
}

uint64_t gate_deadline(const struct gate *gate)
{
    if (gate->last_test == 0)
        return 0;
    if (gate->state == PAGE_COUNTING && gate->last_test < gate->watch_closely)
        return gate->last_test + CLOSE_WATCH_STEP;
    if (gate->state == PAGE_PAUSED || gate->notify_fd < 0)
        return gate->last_test + PAUSED_STEP;
    return NEVER;
}

bool gate_is_held(struct gate *gate, pid_t *ret_holder)
{
    gate->last_test = clock_now();
    if (gate->notify_fd < 0)
        follow_lock_file(gate);
    while (gate->n_deleted > 0) {
        if (lock_is_held(gate->deleted_fds[gate->n_deleted - 1], ret_holder))
            return true;
        close_fd(&gate->deleted_fds[--gate->n_deleted]);
    }
    return gate->lock_fd >= 0 && lock_is_held(gate->lock_fd, ret_holder);
}

void gate_confirm(struct gate *gate)
{
    gate->state = PAGE_PAUSED;
    publish(gate);
}

/*
 * A client locks and then reads the page; we write the page and then test the lock. So one of us
 * sees the other, and no client can act on a PAGE_PAUSED that we are about to withdraw.
 */
bool gate_release(struct gate *gate)
{
    enum page_state before = gate->state;
    pid_t holder;

    gate->state = PAGE_COUNTING;
    if (gate->page.fd >= 0 && page_store(&gate->page, gate->state, gate->pools) < 0)
        page_close(&gate->page);               /* Better no answer than a stale one. */
    atomic_thread_fence(memory_order_seq_cst); /* Pairs with the one in reservation_take(). */
    follow_lock_file(gate); /* The event for a new file may not have been read yet. */
    if (!gate_is_held(gate, &holder))
        return true;
    gate->state = before;
    publish(gate);
    return false;
}

char *gate_list_holders(const struct gate *gate)
{
    char *list = NULL;

    ARRAY_FOREACH (fd, gate->deleted_fds, gate->n_deleted)
        lock_list_holders(*fd, &list);
    lock_list_holders(gate->lock_fd, &list);
    return list ? list : xstrdup("");
}
