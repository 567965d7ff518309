// SPDX-License-Identifier: GPL-2.0-or-later
/* The cgroup v2 hierarchy. A cgroup's path is relative to the mount, and starts with a slash. */
#pragma once

#include <dirent.h>

#include "os/sysroot.h"
#include "os/watch.h"

/* Where a host that also has cgroup v1 mounts it. */
#define CGROUP_HYBRID_MOUNT "/sys/fs/cgroup/unified"

/* Where the hierarchy is under the sysroot, or NULL. */
const char *cgroups_find_mount(const struct sysroot *root);

/* The kernel's id, which is the directory's inode number. A later cgroup's is higher. */
int cgroup_read_id(const char *mount, const char *path, uint64_t *ret);

/* A file in the cgroup's directory, without its last newline; or NULL. */
char *cgroup_read_text(int directory, const char *file);

/* The number after `key`, which must start a line of such a file. */
int cgroup_read_number(int directory, const char *file, const char *key, uint64_t *ret);

/* NULL at the end, and then errno is 0 unless reading failed. */
const struct dirent *cgroup_next_child(DIR *directory);

/*
 * The name of the cgroup's child with the lowest id, cut to fit. -ENOENT if it has no child or has
 * gone, and -E2BIG if it has too many to look at.
 */
int cgroup_read_first_child(const char *mount, const char *path, uint64_t id, char *ret,
                            size_t size);

/* What has happened to one cgroup that matches. */
struct cgroup_news {
    enum {
        CGROUP_NO_NEWS,
        CGROUP_MADE,
        CGROUP_FOUND, /* It was there already. */
        CGROUP_REMOVED,
        CGROUP_NEWS_LOST, /* Only a walk can tell what has happened. */
    } kind;
    char *path;       /* NULL if only the id is known. */
    uint64_t id;      /* 0 if it had gone before it could be read. */
    bool is_users;    /* An ordinary user made it. */
    double date;      /* When it happened, in seconds since the epoch; or 0. */
    uint64_t gone_by; /* For a removal, a time on clock_now() that is no earlier. */
};

/* Finds the cgroups that match some globs, a small step at a time. */
struct cgroup_finder {
    char *mount;
    struct strings globs;
    struct strings parents; /* Each glob's leading parts. Only what matches these is listed. */
    bool may_watch;
    struct watch watch;

    struct cgroup_listing {
        char *path;
        bool is_new;     /* So is all that it holds. */
        bool is_in_time; /* No job can have come and gone there before it was watched. */
    } * unlisted, listing;
    size_t n_unlisted;
    DIR *directory; /* That of `listing`. */

    int error; /* The first since the walk began, so some cgroups may be missing or unwatched. */
    char *error_path;
};

#define FINDER_OF_NOTHING ((struct cgroup_finder){.watch.fd = -1})

/* False if it has these settings already. Otherwise it forgets everything, and needs a walk. */
bool finder_configure(struct cgroup_finder *finder, const char *mount, const struct strings *globs,
                      bool may_watch);
void finder_clear(struct cgroup_finder *finder);

bool finder_matches(const struct cgroup_finder *finder, const char *path);

/* Whether inotify was refused for the path's parent, as by SELinux or for lack of watches. */
bool finder_misses(const struct cgroup_finder *finder, const char *path);

/* After lost news the watches may be stale, so `renews_watches` drops them first. */
struct cgroup_news finder_start_walk(struct cgroup_finder *finder, bool renews_watches);
bool finder_is_walking(const struct cgroup_finder *finder);

/* Looks at one entry of one directory. */
struct cgroup_news finder_walk(struct cgroup_finder *finder);

/* Takes one event of inotify's. False if none is waiting. */
bool finder_hear(struct cgroup_finder *finder, struct cgroup_news *ret);
