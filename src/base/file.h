// SPDX-License-Identifier: GPL-2.0-or-later
/* Whole files, as bytes with a NUL added. One longer than `limit` gives -EFBIG. */
#pragma once

#include <stddef.h>

int file_read(const char *path, size_t limit, char **ret_bytes, size_t *ret_length);
int file_read_fd(int fd, size_t limit, char **ret_bytes, size_t *ret_length);
