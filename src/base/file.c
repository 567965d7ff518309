// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

int file_read_fd(int fd, size_t limit, char **ret_bytes, size_t *ret_length)
{
    size_t capacity = 128;
    AUTO_FREE char *bytes = xcalloc(capacity + 1, 1);
    size_t length = 0;
    ssize_t got;

    while ((got = read(fd, bytes + length, capacity - length)) > 0) {
        length += (size_t) got;
        if (length > limit)
            return -EFBIG;
        if (length == capacity) {
            capacity *= 2;
            bytes = xreallocarray(bytes, capacity + 1, 1);
        }
    }
    if (got < 0)
        return -errno;

    bytes[length] = '\0';
    *ret_bytes = take_pointer(&bytes);
    if (ret_length)
        *ret_length = length;
    return 0;
}

int file_read(const char *path, enum file_wait wait, size_t limit, char **ret_bytes,
              size_t *ret_length)
{
    AUTO_CLOSE int fd =
        open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (wait == FILE_WAIT ? 0 : O_NONBLOCK));

    return fd < 0 ? -errno : file_read_fd(fd, limit, ret_bytes, ret_length);
}

int file_replace(const char *path, const char *text)
{
    AUTO_FREE char *target = realpath(path, NULL);
    AUTO_FREE char *temporary = xasprintf("%s.XXXXXX", target ? target : path);
    AUTO_CLOSE int fd = -1;
    struct stat status = {.st_mode = 0644};
    int r;

    /* A rename would put a plain file in the place of /dev/null. */
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;
    fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    if (dprintf(fd, "%s", text) >= 0 && fchmod(fd, status.st_mode & 0777) == 0 && fsync(fd) == 0 &&
        rename(temporary, target ? target : path) == 0)
        return 0;
    r = -errno;
    unlink(temporary);
    return r;
}
