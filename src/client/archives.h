// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the archives in files and folders. Each is read by itself: PCP joins only one host's. */
#pragma once

#include "base/text.h"

struct archive {
    char *path;
    char *folder; /* The name of its folder, which on a collector is the host's. */
    double start;
    double written_at; /* When its files last changed. */
    bool can_be_read;
    char *fault; /* Why it cannot be read, or what it lacks; or NULL. */
};

struct archives {
    struct archive *items; /* The earliest first. A folder that cannot be read is one too. */
    size_t count;
};

/*
 * Each place in the list, which has commas between, is an archive, a folder of them, or a folder of
 * such folders. It fails if one has nothing that can be read. The archives are never freed.
 */
int archives_find(const char *list, struct archives *archives, char **why);
