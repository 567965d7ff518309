// SPDX-License-Identifier: GPL-2.0-or-later
/* Whole files, as bytes with a NUL added. One longer than `limit` gives -EFBIG. */
#pragma once

#include <stddef.h>

/* Whether to wait for a pipe's writer. The agent never may, or pmcd would drop it. */
enum file_wait {
    FILE_NO_WAIT,
    FILE_WAIT,
};

/* `ret_length` may be NULL. */
int file_read(const char *path, enum file_wait wait, size_t limit, char **ret_bytes,
              size_t *ret_length);
int file_read_fd(int fd, size_t limit, char **ret_bytes, size_t *ret_length);

/* The file has all of the old text or all of the new, whatever happens. Anyone may read a new one.
 */
int file_replace(const char *path, const char *text);
