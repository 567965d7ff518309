// SPDX-License-Identifier: GPL-2.0-or-later
/* Directories whose subdirectories come and go, by inotify. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/map.h"

struct watch {
    int fd;             /* To poll; -1 until there is something to watch. */
    struct map numbers; /* From each directory to its watch's number. */
    struct map paths;   /* From each number, in decimal, to its directory. */
    size_t count;

    /* read() fails unless the next event fits, and a cgroup's name can be as long as a path. */
    _Alignas(int) char events[2 * PATH_MAX];
    size_t next, end; /* The part of `events` that is still to be told. */
    uint64_t read_at;
};

#define WATCH_NOTHING ((struct watch){.fd = -1})

enum watch_event {
    WATCH_NONE,
    WATCH_MADE,
    WATCH_REMOVED,
    WATCH_OVERFLOW, /* Some events have been lost. */
};

/* Watches whichever directory has this path now. */
int watch_add(struct watch *watch, const char *directory);

bool watch_has(const struct watch *watch, const char *directory);

/* The kernel does not drop the watch on a cgroup that is removed, and that pins its memory. */
void watch_remove(struct watch *watch, const char *directory);

/* Never waits. *ret_path is set for a directory that was made or removed. */
enum watch_event watch_next(struct watch *watch, char **ret_path);

void watch_clear(struct watch *watch);
