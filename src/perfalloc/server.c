// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfalloc/server.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

/* Locking raises no inotify event, and PCP's own perfalloc locks only after opening the file. */
#define FAST_POLL_DURATION (200 * MILLISECOND)
#define FAST_POLL_INTERVAL (5 * MILLISECOND)

/* Unlocking raises no inotify event, so a paused agent polls. So does an agent without inotify. */
#define SLOW_POLL_INTERVAL (100 * MILLISECOND)

/* Any user can make work here, so past a burst the server rests for ten times its CPU time. */
#define REST_FACTOR 10
#define BURST SECOND

/* Added to the measured CPU time: the cost of waking, and the time that /proc/locks blocks for. */
#define WAKE_COST (MILLISECOND / 10)
#define TABLE_COST (10 * MILLISECOND)

static void charge(struct perfalloc_server *server, uint64_t cost)
{
    uint64_t now = clock_now();

    server->rest_until = MAX(server->rest_until, now - MIN(now, BURST)) + REST_FACTOR * cost;
    server->is_resting = server->rest_until > now;
}

/* An existing lock file keeps its mode, which is the site's choice of who may pause the agent. */
static void create_lock_file(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

    if (fd >= 0)
        fchmod(fd, 0644);
}

/* Reopens a replaced lock file. The old file stays open, since its holders still need the pause. */
static int follow_lock_file(struct perfalloc_server *server)
{
    int old_fd = server->lock_fds[0];

    if (is_file_at(old_fd, server->path))
        return 0;
    if (old_fd >= 0)
        *ARRAY_APPEND(server->lock_fds, server->n_lock_fds) = old_fd;
    server->lock_fds[0] = lock_open(server->path);
    if (server->lock_fds[0] < 0)
        return server->lock_fds[0];
    inotify_add_watch(server->notify_fd, server->path, IN_OPEN | IN_CLOSE | IN_ATTRIB);
    return 0;
}

/* A page that cannot be written is closed, so that no client goes on believing it. */
static void write_page(struct perfalloc_server *server)
{
    if (server->page_fd >= 0 &&
        status_page_write(server->page_fd, &server->confirmed, server->pmu_mask) < 0)
        close_fd(&server->page_fd);
}

/* Writes the page, and creates it again if it is gone, unless another agent has made one. */
static void publish(struct perfalloc_server *server)
{
    AUTO_FREE char *path = status_page_path(server->path);

    write_page(server);
    if (is_file_at(server->page_fd, path) ||
        status_page_read(path, geteuid(), NULL).state != AGENT_ABSENT)
        return;
    close_fd(&server->page_fd);
    server->page_fd = status_page_create(path, &server->confirmed, server->pmu_mask);
}

static int watch_directory(struct perfalloc_server *server)
{
    AUTO_FREE char *copy = xstrdup(server->path);
    AUTO_CLOSE int fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);

    if (fd < 0 || inotify_add_watch(fd, dirname(copy), IN_CREATE | IN_DELETE | IN_MOVE) < 0)
        return -errno;
    server->notify_fd = take_fd(&fd);
    return 0;
}

struct perfalloc_server *server_open(const char *lock_path, struct diags *diags)
{
    struct perfalloc_server *server = xcalloc(1, sizeof(*server));
    AUTO_FREE char *page_path = status_page_path(lock_path);
    int r;

    *server = (struct perfalloc_server){
        .path = xstrdup(lock_path),
        .pmu_mask = UINT64_MAX,
        .notify_fd = -1,
        .fast_poll_until = clock_now() + FAST_POLL_DURATION,
    };
    server->grantor = grantor_make(strrchr(server->path, '/') + 1);
    *ARRAY_APPEND(server->lock_fds, server->n_lock_fds) = -1;
    create_lock_file(lock_path);
    r = watch_directory(server);
    if (r < 0)
        diag_add(diags, DIAG_WARNING, (struct origin){lock_path},
                 "cannot watch for perfalloc: %s; looking every 100 ms", strerror(-r));
    r = follow_lock_file(server);
    if (r < 0)
        diag_add(diags, DIAG_WARNING, (struct origin){lock_path},
                 "perfalloc cannot work until this file is readable: %s", strerror(-r));
    server->page_fd = status_page_create(page_path, &server->confirmed, server->pmu_mask);
    if (server->page_fd < 0)
        diag_add(diags, DIAG_WARNING, (struct origin){lock_path},
                 "perfalloc will get no confirmation: cannot write %s: %s", page_path,
                 strerror(-server->page_fd));
    return server;
}

/* Whether an inotify event is about the lock file or the status page, and not another file. */
static bool is_relevant(const struct perfalloc_server *server, const struct inotify_event *event)
{
    const char *lock_name = server->grantor.lock_name;
    AUTO_FREE char *page_name = status_page_path(lock_name);

    return event->len == 0 || strcmp(event->name, lock_name) == 0 ||
           strcmp(event->name, page_name) == 0;
}

int server_fd(const struct perfalloc_server *server)
{
    return server->is_resting ? -1 : server->notify_fd;
}

/* Reads inotify only once, so that a flood of opens cannot keep the agent from answering pmcd. */
void server_notice(struct perfalloc_server *server)
{
    _Alignas(struct inotify_event) char buffer[4096];
    uint64_t began = clock_cpu_time();
    ssize_t length = read(server->notify_fd, buffer, sizeof(buffer));
    bool has_changed = false;

    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *) &buffer[at];

        at += (ssize_t) (sizeof(*event) + event->len);
        if (!is_relevant(server, event))
            continue;
        has_changed = true;
        if ((event->mask & IN_CLOSE) == 0)
            server->fast_poll_until = clock_now() + FAST_POLL_DURATION;
    }
    if (has_changed) {
        server->last_test = 0;
        follow_lock_file(server);
        publish(server);
    }
    charge(server, clock_cpu_time() - began + WAKE_COST);
}

void server_announce(struct perfalloc_server *server, uint64_t pmu_mask)
{
    server->pmu_mask = pmu_mask;
    publish(server);
}

uint64_t server_deadline(const struct perfalloc_server *server)
{
    if (server->is_resting)
        return server->rest_until;
    if (server->last_test == 0)
        return 0;
    if (!cpuset_is_whole_machine(&server->confirmed) && server->last_test < server->fast_poll_until)
        return server->last_test + FAST_POLL_INTERVAL;
    if (server->confirmed.n_ranges > 0 || server->grant.refusal || server->notify_fd < 0)
        return server->last_test + SLOW_POLL_INTERVAL;
    return NEVER;
}

static void add_held(struct perfalloc_server *server)
{
    pid_t pid;

    while (server->n_lock_fds > 1 && !lock_is_held(server->lock_fds[server->n_lock_fds - 1], &pid))
        close_fd(&server->lock_fds[--server->n_lock_fds]);
    grant_add(&server->grant, &server->grantor, server->lock_fds, server->n_lock_fds);
}

/*
 * A client locks and then reads the page; the agent writes the page and then tests the lock again.
 * So at least one sees the other, and no client acts on a confirmation that is being withdrawn.
 */
static void test_locks(struct perfalloc_server *server)
{
    struct cpuset kept;

    if (server->notify_fd < 0)
        follow_lock_file(server);
    grant_clear(&server->grant);
    add_held(server);
    if (cpuset_has_all(&server->grant.cpus, &server->confirmed))
        return;

    kept = cpuset_common(&server->confirmed, &server->grant.cpus);
    cpuset_clear(&server->confirmed);
    server->confirmed = kept;
    write_page(server);
    atomic_thread_fence(memory_order_seq_cst); /* Pairs with the fence in client_lock(). */
    follow_lock_file(server); /* The inotify event for a new lock file may still be unread. */
    add_held(server);
}

const struct grant *server_request(struct perfalloc_server *server)
{
    uint64_t now = clock_now();
    uint64_t began = clock_cpu_time();

    if (now < server->rest_until)
        return &server->grant;
    server->last_test = now;
    test_locks(server);
    charge(server, clock_cpu_time() - began + (server->grant.has_read_table ? TABLE_COST : 0));
    return &server->grant;
}

void server_confirm(struct perfalloc_server *server, const struct cpuset *paused)
{
    if (cpuset_equal(paused, &server->confirmed))
        return;
    cpuset_clear(&server->confirmed);
    server->confirmed = cpuset_copy(paused);
    publish(server);
}

char *server_list_holders(const struct perfalloc_server *server)
{
    return lock_list_holders(server->lock_fds, server->n_lock_fds);
}
