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
#include "os/caller.h"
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

/* The kernel cuts an affinity down to the cpuset, which works where cgroups are hidden too. */
struct cpuset client_allowed_cpus(void)
{
    AUTO(cpuset_clear) struct cpuset before = {0};
    struct cpuset allowed;

    if (getuid() == 0 && !caller_describe().is_in_user_namespace)
        return cpuset_copy(&whole_machine);
    before = affinity_get();
    affinity_set(&whole_machine);
    allowed = affinity_get();
    affinity_restore(&before);
    widen_if_all_online(&allowed);
    return allowed;
}

static int take_lock(int fd, bool locks_byte_0, const struct cpuset *cpus)
{
    return lock_take(fd, locks_byte_0 ? &whole_machine : cpus);
}

int client_lock(const char *lock_path, const struct cpuset *wanted, struct perfalloc_client *ret,
                char **why)
{
    AUTO(cpuset_clear) struct cpuset allowed = client_allowed_cpus();
    AUTO(cpuset_clear) struct cpuset cpus = cpuset_common(wanted, &allowed);
    enum agent_state state = client_read_status(lock_path, NULL).state;

    /* An agent whose page is not ours may know only the whole machine's byte. */
    bool locks_byte_0 = state == AGENT_ABSENT || state == AGENT_TOO_NEW;

    if (cpus.n_ranges == 0)
        return fail(why, -EPERM, "only root may pause CPUs outside its cpuset, which is CPU %s",
                    CPU_LIST(&allowed));
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        AUTO_CLOSE int lock_fd = client_open_lock_file(lock_path, why);
        AUTO_CLOSE int wake_fd = -1;
        int r;

        if (lock_fd < 0)
            return lock_fd;
        r = take_lock(lock_fd, locks_byte_0, &cpus);
        if (r < 0)
            return fail(why, r, "cannot lock %s: %s", lock_path, strerror(-r));
        atomic_thread_fence(memory_order_seq_cst); /* Pairs with the fence in test_locks(). */

        /* Each open of the lock file wakes the agent, which will now find the lock taken. */
        wake_fd = lock_open(lock_path);
        if (wake_fd >= 0 && is_file_at(lock_fd, lock_path)) {
            *ret = (struct perfalloc_client){lock_path, cpuset_copy(&cpus), locks_byte_0,
                                             take_fd(&lock_fd), take_fd(&wake_fd)};
            return 0;
        }
    }
    return fail(why, -EAGAIN, "%s keeps being replaced, or no descriptors are left", lock_path);
}

void client_unlock(struct perfalloc_client *client)
{
    close_fd(&client->lock_fd);
    close_fd(&client->wake_fd);
    cpuset_clear(&client->cpus);
}

int client_lock_again(const struct perfalloc_client *client)
{
    return take_lock(client->lock_fd, client->locks_byte_0, &client->cpus);
}

enum client_result client_wait(const struct perfalloc_client *client, uint64_t timeout_ns)
{
    AUTO_FREE char *path = status_page_path(client->lock_path);
    struct stat lock_file;
    uid_t owner = fstat(client->lock_fd, &lock_file) == 0 ? lock_file.st_uid : 0;
    uint64_t start = clock_now();
    uint64_t give_up_at = NEVER;

    for (;;) {
        AUTO(cpuset_clear) struct cpuset paused = {0};
        uint64_t now = clock_now();
        enum agent_state state = status_page_read(path, owner, &paused).state;
        bool can_confirm = state == AGENT_COUNTING || state == AGENT_PAGE_DAMAGED;

        if (cpuset_has_all(&paused, &client->cpus))
            return CLIENT_CONFIRMED;
        if (now - start >= timeout_ns)
            return can_confirm ? CLIENT_TIMED_OUT : CLIENT_NO_AGENT;

        /* One look is not enough, since it may fall just as the agent replaces its page. */
        if (can_confirm)
            give_up_at = NEVER;
        else if (give_up_at == NEVER)
            give_up_at = clock_now() + NO_AGENT_WAIT;
        else if (now >= give_up_at)
            return CLIENT_NO_AGENT;
        status_page_wait(path, state, MIN(POLL_INTERVAL, timeout_ns - (now - start)));
    }
}
