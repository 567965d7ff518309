// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfalloc/grant.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/keyed.h"
#include "os/sysroot.h"
#include "perfalloc/lock.h"

/* Users decide how many locks there are, and each query walks them all. */
#define MAX_SEARCH (50 * MILLISECOND)

/* A process can be moved to another cpuset, and its pid can be used again. */
#define HOLDER_LIFETIME (2 * SECOND)

struct holder {
    pid_t pid;
    struct cpuset allowed;
    const char *limit; /* Why that is not the whole machine. */
};

struct grantor grantor_make(const char *lock_name)
{
    AUTO(cpuset_clear) struct cpuset possible = {0};

    sysroot_read_cpus(&(struct sysroot){""}, &possible, "/sys/devices/system/cpu/possible");
    return (struct grantor){lock_name,
                            possible.n_ranges > 0 ? cpuset_last(&possible) : MAX_CPUS - 1,
                            cpuset_mount_find()};
}

static bool is_root(pid_t pid)
{
    uid_t uid;

    return process_read_uid(pid, &uid) == 0 && uid == 0;
}

/* An affinity is always within the cpuset, and the kernel tells it even where /proc is hidden. */
static struct holder look_up(const struct grantor *grantor, pid_t pid)
{
    struct holder holder = {pid, .limit = "the rest is outside its cpuset"};

    if (pid <= 0)
        return (struct holder){pid, .limit = "the kernel names no process for an open file "
                                             "description's lock, or outside the agent's pid "
                                             "namespace"};

    /* A lock outlives its process if that shared its descriptors, and the pid may be reused. */
    if (process_lacks_file(pid, grantor->lock_name))
        return (struct holder){pid, .limit = "that process does not have the lock file open"};
    if (is_root(pid))
        return (struct holder){pid, cpuset_copy(&whole_machine)};
    if (process_read_cpuset(&grantor->mount, pid, &holder.allowed) < 0) {
        holder.allowed = affinity_of(pid);
        holder.limit = "its cpuset cannot be read, so its CPU affinity is the limit";
    }
    widen_if_all_online(&holder.allowed);
    return holder;
}

/* A refusal is not kept, since the process may have been caught just as it closed the file. */
static const struct holder *find_holder(struct grantor *grantor, pid_t pid)
{
    struct holder *holder = keyed_add(&grantor->holders, &grantor->n_holders, sizeof(*holder), pid);

    if (holder->allowed.n_ranges == 0)
        *holder = look_up(grantor, pid);
    return holder;
}

static void forget_holders(struct grantor *grantor)
{
    ARRAY_FOREACH (holder, grantor->holders, grantor->n_holders)
        cpuset_clear(&holder->allowed);
    free_pointer(&grantor->holders);
    grantor->n_holders = 0;
    grantor->forget_at = clock_now() + HOLDER_LIFETIME;
}

/* Returns whether the lock gets all that it asks for. */
static bool add_lock(struct grant *grant, struct grantor *grantor, const struct lock *lock)
{
    const struct holder *holder = find_holder(grantor, lock->pid);
    AUTO(cpuset_clear) struct cpuset asked = lock_cpus(lock, grantor->last_cpu);
    AUTO(cpuset_clear) struct cpuset given = cpuset_common(&asked, &holder->allowed);
    bool gets_all = cpuset_equal(&given, &asked);

    cpuset_add_all(&grant->cpus, &given);
    if (given.n_ranges > 0 && grant->holder == 0)
        grant->holder = lock->pid;
    if (!gets_all && !grant->refusal) {
        AUTO_FREE char *name = holder_describe(lock->pid);
        AUTO_FREE char *list = cpuset_format(&given);

        grant->refusal = given.n_ranges > 0
                             ? xasprintf("%s pauses only CPU %s: %s", name, list, holder->limit)
                             : xasprintf("a lock of %s pauses nothing: %s", name, holder->limit);
    }
    return gets_all;
}

static bool is_finished(struct grant *grant, uint64_t deadline)
{
    if (cpuset_is_whole_machine(&grant->cpus))
        return true;
    if (clock_cpu_time() < deadline)
        return false;
    free(grant->refusal);
    grant->refusal = xstrdup("the lock file has too many locks to search, so some pause nothing");
    return true;
}

/*
 * A query names only the oldest lock on a byte. If that one gets less than it asks for, it may hide
 * a lock that would get more, which only the slower /proc/locks can show.
 */
static void add_file(struct grant *grant, struct grantor *grantor, int fd, uint64_t deadline)
{
    AUTO(cpuset_clear) struct cpuset unasked = {0};
    AUTO(lock_table_clear) struct lock_table table = {0};
    bool may_hide_locks = false;
    struct lock lock;

    cpuset_add_range(&unasked, (struct cpu_range){0, 1 + grantor->last_cpu});
    while (lock_find_next(fd, &unasked, &lock)) {
        if (!add_lock(grant, grantor, &lock))
            may_hide_locks = true;
        if (is_finished(grant, deadline))
            return;
    }
    if (!may_hide_locks)
        return;
    table = lock_table_read(fd);
    grant->has_read_table = true;
    ARRAY_FOREACH (listed, table.locks, table.count) {
        add_lock(grant, grantor, listed);
        if (is_finished(grant, deadline))
            return;
    }
}

void grant_add(struct grant *grant, struct grantor *grantor, const int *fds, size_t n_fds)
{
    uint64_t deadline = clock_cpu_time() + MAX_SEARCH;

    if (clock_now() >= grantor->forget_at)
        forget_holders(grantor);
    ARRAY_FOREACH (fd, fds, n_fds)
        add_file(grant, grantor, *fd, deadline);
}

void grant_clear(struct grant *grant)
{
    cpuset_clear(&grant->cpus);
    free(grant->refusal);
    *grant = (struct grant){0};
}
