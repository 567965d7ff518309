// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfalloc/client.h"

#include <errno.h>
#include <pcp/pmapi.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "perfalloc/lock.h"

/* PCP's own agent never confirms a pause, but tests the lock every 100 ms. */
#define NO_AGENT_WAIT (250 * MILLISECOND)

/* The futex does not wake a client when the agent dies or the status page is replaced. */
#define POLL_INTERVAL (20 * MILLISECOND)

enum {
    MAX_TRIES = 10
};

char *client_default_lock_path(void)
{
    size_t n_inherited = 0;
    const char *pmdas;
    char *path;

    while (environ[n_inherited])
        n_inherited++;
    pmdas = pmGetOptionalConfig("PCP_PMDAS_DIR");
    path = pmdas ? xasprintf("%s/perfevent/" LOCK_NAME, pmdas) : NULL;

    /* libpcp has appended all of pcp.conf to the environment, which a command must not inherit. */
    environ[n_inherited] = NULL;
    return path;
}

int client_open_lock_file(const char *lock_path, char **why)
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

struct agent_status client_read_status(const char *lock_path, struct cpuset *paused)
{
    AUTO_FREE char *path = status_page_path(lock_path);
    struct stat lock_file;

    return status_page_read(path, stat(lock_path, &lock_file) == 0 ? lock_file.st_uid : 0, paused);
}

int client_lock(const char *lock_path, const struct cpuset *cpus, struct perfalloc_client *ret,
                char **why)
{
    enum agent_state state = client_read_status(lock_path, NULL).state;

    /* An agent whose page is not ours may know only the whole machine's byte. */
    if (state == AGENT_ABSENT || state == AGENT_TOO_NEW)
        cpus = &whole_machine;
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        AUTO_CLOSE int lock_fd = client_open_lock_file(lock_path, why);
        AUTO_CLOSE int wake_fd = -1;
        int r;

        if (lock_fd < 0)
            return lock_fd;
        r = lock_take(lock_fd, cpus);
        if (r < 0)
            return fail(why, r, "cannot lock %s: %s", lock_path, strerror(-r));
        atomic_thread_fence(memory_order_seq_cst); /* Pairs with the fence in server_request(). */

        /* Each open of the lock file wakes the agent, which will now find the lock taken. */
        wake_fd = lock_open(lock_path);
        if (wake_fd >= 0 && is_file_at(lock_fd, lock_path)) {
            *ret = (struct perfalloc_client){lock_path, cpus, take_fd(&lock_fd), take_fd(&wake_fd)};
            return 0;
        }
    }
    return fail(why, -EAGAIN, "%s keeps being replaced, or no descriptors are left", lock_path);
}

void client_unlock(struct perfalloc_client *client)
{
    close_fd(&client->lock_fd);
    close_fd(&client->wake_fd);
}

enum client_result client_wait(const struct perfalloc_client *client, uint64_t timeout_ns)
{
    AUTO_FREE char *path = status_page_path(client->lock_path);
    struct stat lock_file;
    uid_t owner = fstat(client->lock_fd, &lock_file) == 0 ? lock_file.st_uid : 0;
    uint64_t start = clock_now();
    uint64_t last_alive = start;

    for (;;) {
        AUTO(cpuset_clear) struct cpuset paused = {0};
        enum agent_state state = status_page_read(path, owner, &paused).state;
        bool can_confirm = state == AGENT_COUNTING || state == AGENT_PAGE_DAMAGED;
        uint64_t now = clock_now();

        if (cpuset_has_all(&paused, client->cpus))
            return CLIENT_CONFIRMED;
        if (can_confirm)
            last_alive = now;
        if (now - start >= timeout_ns)
            return can_confirm ? CLIENT_TIMED_OUT : CLIENT_NO_AGENT;
        if (now - last_alive >= NO_AGENT_WAIT)
            return CLIENT_NO_AGENT;
        status_page_wait(path, state, MIN(POLL_INTERVAL, timeout_ns - (now - start)));
    }
}
