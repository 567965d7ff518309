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
#include <sys/sysmacros.h>

#include "os/sysroot.h"

enum {
    MAX_HOLDERS = 64,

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
    ARRAY_FOREACH (range, cpuset_ranges(cpus), cpus->n_ranges)
        if (r == 0)
            r = lock_bytes(fd, 1 + range->first, 1 + range->last - range->first);
    return r;
}

/* Finds the oldest lock of another process on any of these bytes. */
static bool find_held(int fd, struct cpu_range bytes, struct lock *ret)
{
    struct flock lock = {.l_type = F_WRLCK,
                         .l_whence = SEEK_SET,
                         .l_start = bytes.first,
                         .l_len = 1 + bytes.last - bytes.first};

    if (fcntl(fd, F_GETLK, &lock) < 0 || lock.l_type == F_UNLCK)
        return false;
    *ret = (struct lock){lock.l_pid, {(int) lock.l_start, MAX_CPUS}};
    if (lock.l_len > 0) /* A length of 0 reaches to the end. */
        ret->bytes.last = (int) MIN(MAX_CPUS, lock.l_start - 1 + lock.l_len);
    return true;
}

bool lock_is_held(int fd, pid_t *ret_pid)
{
    struct lock lock;

    if (!find_held(fd, (struct cpu_range){0, MAX_CPUS}, &lock))
        return false;
    *ret_pid = lock.pid;
    return true;
}

/* The kernel names one lock at a time, so the bytes on both sides of it need further queries. */
bool lock_find_next(int fd, struct cpuset *unasked, struct lock *ret)
{
    bool is_found = false;

    while (!is_found && unasked->n_ranges > 0) {
        AUTO(cpuset_clear) struct cpuset before = *unasked;
        struct cpu_range first = cpuset_ranges(&before)[0];

        is_found = find_held(fd, first, ret);
        *unasked =
            cpuset_without(&before, &(struct cpuset){.one = is_found ? ret->bytes : first, 1});
    }
    return is_found;
}

struct cpuset lock_cpus(const struct lock *lock, int last_cpu)
{
    struct cpu_range range = {lock->bytes.first - 1, MIN(lock->bytes.last - 1, last_cpu)};

    if (lock->bytes.first == 0)
        return cpuset_copy(&whole_machine);
    return (struct cpuset){.one = range, range.first <= range.last ? 1 : 0};
}

void widen_if_all_online(struct cpuset *allowed)
{
    AUTO(cpuset_clear) struct cpuset online = {0};

    if (sysroot_read_cpus(&(struct sysroot){""}, &online, "/sys/devices/system/cpu/online") == 0 &&
        cpuset_has_all(allowed, &online))
        cpuset_add_all(allowed, &whole_machine);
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
struct table_line {
    struct lock lock;
    char file[64]; /* MAJOR:MINOR:INODE */
};

struct holders {
    pid_t *pids;
    size_t count;
};

/*
 * Whether a line such as "1: POSIX ADVISORY READ 4242 fe:00:1234 0 EOF" is for a byte of this inode
 * that can ask for a pause.
 */
static bool parse_line(const char *text, uint64_t inode, struct table_line *ret)
{
    AUTO_FREE char *ending = xasprintf(":%" PRIu64, inode);
    char type[16], pid[16], start[24], end[24];
    uint64_t first, last, number;

    if (sscanf(text, "%*s %15s %*s %*s %15s %63s %23s %23s", type, pid, ret->file, start, end) != 5)
        return false;
    if (!text_equal(strrchr(ret->file, ':'), ending) || parse_u64(start, &first) < 0 ||
        first > MAX_CPUS || (strcmp(type, "POSIX") != 0 && strcmp(type, "OFDLCK") != 0))
        return false;
    if (parse_u64(end, &last) < 0 || last > MAX_CPUS)
        last = MAX_CPUS;
    ret->lock =
        (struct lock){parse_u64(pid, &number) == 0 ? (pid_t) number : 0, {(int) first, (int) last}};
    return true;
}

/*
 * The table's name for our file, or NULL. On btrfs and overlayfs, its device is not the one that
 * stat() gives, so it is taken from a line of a known holder.
 */
static const char *find_file(const struct table_line *lines, size_t n_lines, dev_t device,
                             pid_t holder)
{
    AUTO_FREE char *prefix = xasprintf("%02x:%02x:", major(device), minor(device));

    ARRAY_FOREACH (line, lines, n_lines)
        if (text_after(line->file, prefix))
            return line->file;
    ARRAY_FOREACH (line, lines, n_lines)
        if (line->lock.pid == MAX(holder, 0))
            return line->file;
    return NULL;
}

struct lock_table lock_table_read(int fd)
{
    AUTO_FREE struct table_line *lines = NULL;
    struct lock_table table = {0};
    struct table_line parsed;
    struct stat status;
    size_t n_lines = 0;
    const char *file;
    char text[256];
    pid_t holder;
    FILE *stream;

    if (fstat(fd, &status) < 0 || !lock_is_held(fd, &holder))
        return table;
    stream = fopen("/proc/locks", "re");
    if (!stream)
        return table;
    for (int n = 0; n < MAX_TABLE_LINES && fgets(text, sizeof(text), stream); n++)
        if (parse_line(text, status.st_ino, &parsed))
            *ARRAY_APPEND(lines, n_lines) = parsed;
    file = find_file(lines, n_lines, status.st_dev, holder);
    table.is_whole = file && feof(stream);
    fclose(stream);

    ARRAY_FOREACH (line, lines, n_lines)
        if (text_equal(line->file, file))
            *ARRAY_APPEND(table.locks, table.count) = line->lock;
    return table;
}

void lock_table_clear(struct lock_table *table)
{
    free(table->locks);
    *table = (struct lock_table){0};
}

/* A process has a lock for each range of its CPUs. Locks without a pid count as one holder. */
static void add_holder(struct holders *holders, pid_t pid)
{
    ARRAY_FOREACH (known, holders->pids, holders->count)
        if (*known == MAX(pid, 0))
            return;
    *ARRAY_APPEND(holders->pids, holders->count) = MAX(pid, 0);
}

char *lock_list_holders(const int *fds, size_t n_fds)
{
    struct holders holders = {0};
    bool is_partial = false;
    char *text = NULL;

    ARRAY_FOREACH (fd, fds, n_fds) {
        AUTO(lock_table_clear) struct lock_table table = {0};
        pid_t pid;

        if (!lock_is_held(*fd, &pid))
            continue;
        add_holder(&holders, pid);
        table = lock_table_read(*fd);
        ARRAY_FOREACH (lock, table.locks, table.count)
            add_holder(&holders, lock->pid);
        if (!table.is_whole)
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
