// SPDX-License-Identifier: GPL-2.0-or-later
#include "os/sysroot.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

/* /proc/cpuinfo is the largest, at some 2 KiB for each CPU. */
enum {
    MAX_FILE = 32 << 20
};

int sysroot_read(const struct sysroot *root, char **ret, const char *path, ...)
{
    AUTO_FREE char *inner = FORMATTED(path);
    AUTO_FREE char *full = xasprintf("%s%s", root->prefix, inner);
    size_t length;
    int r;

    r = file_read(full, FILE_NO_WAIT, MAX_FILE, ret, &length);
    if (r < 0)
        return r;
    while (length > 0 && isspace((unsigned char) (*ret)[length - 1]))
        (*ret)[--length] = '\0';
    return 0;
}

int sysroot_read_u64(const struct sysroot *root, uint64_t *ret, const char *path, ...)
{
    AUTO_FREE char *inner = FORMATTED(path);
    AUTO_FREE char *text = NULL;
    int r = sysroot_read(root, &text, "%s", inner);

    return r < 0 ? r : parse_u64(text, ret);
}

int sysroot_read_cpus(const struct sysroot *root, struct cpuset *ret, const char *path, ...)
{
    AUTO_FREE char *inner = FORMATTED(path);
    AUTO_FREE char *text = NULL;
    int r = sysroot_read(root, &text, "%s", inner);

    return r < 0 ? r : cpuset_parse(text, ret);
}

/* Opened for each read, since the device goes and comes with its CPU. */
int sysroot_read_msr(const struct sysroot *root, int cpu, uint32_t number, uint64_t *ret)
{
    AUTO_FREE char *path = xasprintf("%s/dev/cpu/%d/msr", root->prefix, cpu);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    uint64_t value;
    ssize_t got;

    if (fd < 0)
        return -errno;
    got = pread(fd, &value, sizeof(value), number);
    if (got != sizeof(value))
        return got < 0 ? -errno : -EIO;

    *ret = value;
    return 0;
}

uint64_t sysroot_inode(const struct sysroot *root, const char *path)
{
    AUTO_FREE char *full = xasprintf("%s%s", root->prefix, path);
    struct stat status;

    return stat(full, &status) == 0 ? status.st_ino : 0;
}

int sysroot_enter(const struct sysroot *root, const char *path)
{
    AUTO_FREE char *full = xasprintf("%s%s", root->prefix, path);
    AUTO_CLOSE int fd = open(full, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return fd < 0 ? -errno : 0;
}

static int is_child(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

int sysroot_list(const struct sysroot *root, struct strings *ret, const char *path, ...)
{
    AUTO_FREE struct dirent **entries = NULL;
    AUTO_FREE char *inner = FORMATTED(path);
    AUTO_FREE char *directory = xasprintf("%s%s", root->prefix, inner);
    int count = scandir(directory, &entries, is_child, compare_entries);

    if (count < 0)
        return -errno;

    *ret = (struct strings){0};
    for (int i = 0; i < count; i++) {
        strings_take(ret, xstrdup(entries[i]->d_name));
        free(entries[i]);
    }
    return 0;
}
