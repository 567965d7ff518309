// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the archives in files and folders. Each is read by itself: PCP joins only one host's. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

struct archive {
    char *path;
    char *folder;       /* The name of its folder, which on a collector is the host's. */
    double written_at;  /* When its files last changed. */
    uint64_t size;      /* Of all its files. */
    uint64_t signature; /* It changes when one of its files does. */
    mode_t readers;     /* S_IRGRP and S_IROTH, for those who may read all its files. */
    gid_t group;
    char *fault; /* Why it cannot be read, or what it lacks; or NULL. */

    /* archive_open() finds these. */
    bool can_be_read;
    double start;
    double end; /* Of one that may still be growing, as it was then. Otherwise INFINITY. */
};

struct archives {
    struct archive *items; /* A folder that cannot be read is one too. */
    size_t count;
};

/*
 * Adds the archive, or those of a folder or of a folder of such folders. It opens none of them,
 * and so is quick.
 */
void archives_list(struct archives *archives, const char *place);
void archive_open(struct archive *archive);

/* The earliest first, once they have been opened. */
void archives_sort(struct archive *items, size_t count);

/* All of those, for places with commas between. It fails if one has nothing that can be read. */
int archives_find(const char *list, struct archives *archives, char **why);
void archives_clear(struct archives *archives);
