// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfalloc/lock.h"

#include <errno.h>
#include <fcntl.h>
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

struct table_lock {
    pid_t pid;     /* 0 for an open file description's lock, which has no pid. */
    char file[64]; /* MAJOR:MINOR:INODE */
};

/* The locks in /proc/locks that are on a byte which can ask for a pause. */
struct lock_table {
    struct table_lock *locks;
    size_t n_locks;
    bool is_complete; /* Whether /proc/locks was read to its end. */
};

struct holder_list {
    char *text;
    size_t count; /* All holders found, of which `text` names at most MAX_HOLDERS. */
    bool is_partial;
};

/* Parses a line such as "1: POSIX ADVISORY READ 4242 fe:00:1234 0 0". */
static bool parse_lock(const char *line, struct table_lock *ret)
{
    char type[16], pid[16], start[24];
    uint64_t number;

    if (sscanf(line, "%*s %15s %*s %*s %15s %63s %23s", type, pid, ret->file, start) != 4 ||
        parse_u64(start, &number) < 0 || number > MAX_CPUS ||
        (strcmp(type, "POSIX") != 0 && strcmp(type, "OFDLCK") != 0))
        return false;
    ret->pid = parse_u64(pid, &number) == 0 ? (pid_t) number : 0;
    return true;
}

static struct lock_table read_lock_table(void)
{
    FILE *file = fopen("/proc/locks", "re");
    struct lock_table table = {0};
    struct table_lock lock;
    char line[256];

    if (!file)
        return table;
    for (int n = 0; n < MAX_TABLE_LINES && fgets(line, sizeof(line), file); n++)
        if (parse_lock(line, &lock))
            *ARRAY_APPEND(table.locks, table.n_locks) = lock;
    table.is_complete = feof(file);
    fclose(file);
    return table;
}

/*
 * Finds the lock that `pid` holds on the open file. Only the inode is compared, because stat() and
 * /proc/locks give different devices for a file on btrfs or overlayfs.
 */
static const struct table_lock *find_lock(const struct lock_table *table, int fd, pid_t pid)
{
    struct stat status;
    uint64_t inode;

    if (fstat(fd, &status) < 0)
        return NULL;
    ARRAY_FOREACH (lock, table->locks, table->n_locks) {
        const char *colon = strrchr(lock->file, ':');

        if (lock->pid == MAX(pid, 0) && colon && parse_u64(colon + 1, &inode) == 0 &&
            inode == status.st_ino)
            return lock;
    }
    return NULL;
}

static void add_holder(struct holder_list *list, pid_t pid)
{
    AUTO_FREE char *holder = NULL;

    if (++list->count > MAX_HOLDERS)
        return;
    holder = holder_describe(pid);
    text_append(&list->text, ", ", "%s", holder);
}

/* A process has a lock for each range of its CPUs. Locks without a pid all count as different. */
static bool is_repeat(const struct lock_table *table, const struct table_lock *lock)
{
    for (const struct table_lock *other = table->locks; other < lock && lock->pid > 0; other++)
        if (other->pid == lock->pid && strcmp(other->file, lock->file) == 0)
            return true;
    return false;
}

/* fcntl() names one holder of a file. The other holders are the table's locks on the same file. */
char *lock_list_holders(const int *fds, size_t n_fds)
{
    struct holder_list list = {0};
    struct lock_table table = {0};

    ARRAY_FOREACH (fd, fds, n_fds) {
        const struct table_lock *first;
        pid_t pid;

        if (!lock_is_held(*fd, &pid))
            continue;
        if (list.count == 0)
            table = read_lock_table();
        add_holder(&list, pid);
        first = find_lock(&table, *fd, pid);
        if (!first || !table.is_complete)
            list.is_partial = true;
        ARRAY_FOREACH (lock, table.locks, table.n_locks)
            if (first && lock != first && strcmp(lock->file, first->file) == 0 &&
                !is_repeat(&table, lock))
                add_holder(&list, lock->pid);
    }
    free(table.locks);
    if (list.count > MAX_HOLDERS)
        text_append(&list.text, ", ", "and %zu more", list.count - MAX_HOLDERS);
    if (list.is_partial)
        text_append(&list.text, ", ", "and possibly others");
    return list.text ? list.text : xstrdup("");
}
