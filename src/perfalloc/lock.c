// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfalloc/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/text.h"

enum {
    MAX_HOLDERS = 64,

    /* Each query walks the file's locks. Past this many, the rest of a range is taken as held. */
    MAX_QUERIES = 2048,

    /*
     * How many lines of /proc/locks are read. The kernel walks its list of locks from the start
     * for each page that is read, so reading 100,000 lines takes seconds.
     */
    MAX_TABLE_LINES = 4096,
};

int lock_open(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

    return fd < 0 ? -errno : fd;
}

static int lock_bytes(int fd, off_t start, off_t length)
{
    struct flock lock = {
        .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = length};

    return fcntl(fd, F_SETLK, &lock) < 0 ? -errno : 0;
}

int lock_take(int fd, const struct cpuset *cpus)
{
    int r = 0;

    if (cpuset_is_whole_machine(cpus))
        return lock_bytes(fd, 0, 1);
    ARRAY_FOREACH (range, cpus->ranges, cpus->n_ranges)
        if (r == 0)
            r = lock_bytes(fd, 1 + range->first, 1 + range->last - range->first);
    return r;
}

/* Finds any one lock of another process on these bytes. A length of 0 reaches to the end. */
static bool find_held(int fd, off_t start, off_t length, struct flock *ret)
{
    *ret =
        (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
    return fcntl(fd, F_GETLK, ret) == 0 && ret->l_type != F_UNLCK;
}

bool lock_is_held(int fd, pid_t *ret_pid)
{
    struct flock lock;

    if (!find_held(fd, 0, 1 + MAX_CPUS, &lock))
        return false;
    *ret_pid = lock.l_pid;
    return true;
}

/* The kernel names one lock at a time, so the bytes on both sides of it need further queries. */
void lock_add_held(int fd, struct cpuset *held)
{
    AUTO(cpuset_clear) struct cpuset unasked = {0};
    struct flock lock;

    if (!find_held(fd, 0, 1 + MAX_CPUS, &lock))
        return;
    if (find_held(fd, 0, 1, &lock)) {
        cpuset_add_all(held, &whole_machine);
        return;
    }
    cpuset_add_range(&unasked, (struct cpu_range){0, MAX_CPUS - 1});
    for (int n_queries = 0; unasked.n_ranges > 0 && n_queries < MAX_QUERIES; n_queries++) {
        AUTO(cpuset_clear) struct cpuset before = unasked;
        struct cpu_range range = before.ranges[0];

        if (find_held(fd, 1 + range.first, 1 + range.last - range.first, &lock)) {
            range.first = (int) MAX(range.first, lock.l_start - 1);
            if (lock.l_len > 0)
                range.last = (int) MIN(range.last, lock.l_start - 2 + lock.l_len);
            cpuset_add_range(held, range);
        }
        unasked = cpuset_without(&before, &(struct cpuset){&range, 1});
    }
    cpuset_add_all(held, &unasked);
}

bool is_file_at(int fd, const char *path)
{
    struct stat held, named;

    return fstat(fd, &held) == 0 && stat(path, &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

char *holder_describe(pid_t pid)
{
    AUTO_FREE char *path = xasprintf("/proc/%d", pid);
    struct stat status;

    if (pid <= 0)
        return xstrdup("an unknown process");
    if (stat(path, &status) < 0)
        return xasprintf("pid %d", pid);
    return xasprintf("pid %d uid %u", pid, status.st_uid);
}

/* A line of /proc/locks. */
struct table_lock {
    pid_t pid;     /* 0 for an open file description's lock, which has no pid. */
    char file[64]; /* MAJOR:MINOR:INODE */
};

struct holders {
    pid_t *pids;
    size_t count;
};

/*
 * Whether a line such as "1: POSIX ADVISORY READ 4242 fe:00:1234 0 0" is for a byte of this inode
 * that can ask for a pause. On btrfs and overlayfs, its device is not the one that stat() gives.
 */
static bool parse_lock(const char *line, uint64_t inode, struct table_lock *ret)
{
    AUTO_FREE char *ending = xasprintf(":%" PRIu64, inode);
    char type[16], pid[16], start[24];
    uint64_t number;

    if (sscanf(line, "%*s %15s %*s %*s %15s %63s %23s", type, pid, ret->file, start) != 4 ||
        !text_equal(strrchr(ret->file, ':'), ending) || parse_u64(start, &number) < 0 ||
        number > MAX_CPUS || (strcmp(type, "POSIX") != 0 && strcmp(type, "OFDLCK") != 0))
        return false;
    ret->pid = parse_u64(pid, &number) == 0 ? (pid_t) number : 0;
    return true;
}

/* A process has a lock for each range of its CPUs. Locks without a pid all count as different. */
static void add_holder(struct holders *holders, pid_t pid)
{
    ARRAY_FOREACH (known, holders->pids, holders->count)
        if (pid > 0 && *known == pid)
            return;
    *ARRAY_APPEND(holders->pids, holders->count) = pid;
}

/* Adds those who lock the same file as `pid`, by /proc/locks. Returns whether that is all of them.
 */
static bool add_other_holders(struct holders *holders, uint64_t inode, pid_t pid)
{
    FILE *table = fopen("/proc/locks", "re");
    AUTO_FREE struct table_lock *locks = NULL;
    struct table_lock parsed, *first = NULL;
    size_t n_locks = 0;
    bool is_complete;
    char line[256];

    if (!table)
        return false;
    for (int n = 0; n < MAX_TABLE_LINES && fgets(line, sizeof(line), table); n++)
        if (parse_lock(line, inode, &parsed))
            *ARRAY_APPEND(locks, n_locks) = parsed;
    is_complete = feof(table);
    fclose(table);

    ARRAY_FOREACH (lock, locks, n_locks)
        if (!first && lock->pid == MAX(pid, 0))
            first = lock;
    ARRAY_FOREACH (lock, locks, n_locks)
        if (first && lock != first && strcmp(lock->file, first->file) == 0)
            add_holder(holders, lock->pid);
    return first && is_complete;
}

char *lock_list_holders(const int *fds, size_t n_fds)
{
    struct holders holders = {0};
    bool is_partial = false;
    char *text = NULL;

    ARRAY_FOREACH (fd, fds, n_fds) {
        struct stat status;
        pid_t pid;

        if (!lock_is_held(*fd, &pid))
            continue;
        add_holder(&holders, pid);
        if (fstat(*fd, &status) < 0 || !add_other_holders(&holders, status.st_ino, pid))
            is_partial = true;
    }
    ARRAY_FOREACH (pid, holders.pids, MIN(holders.count, MAX_HOLDERS)) {
        AUTO_FREE char *holder = holder_describe(*pid);

        text_append(&text, ", ", "%s", holder);
    }
    if (holders.count > MAX_HOLDERS)
        text_append(&text, ", ", "and %zu more", holders.count - MAX_HOLDERS);
    if (is_partial)
        text_append(&text, ", ", "and possibly others");
    free(holders.pids);
    return text ? text : xstrdup("");
}
