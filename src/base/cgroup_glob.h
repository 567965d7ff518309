// SPDX-License-Identifier: GPL-2.0-or-later
/* Globs for cgroups' paths. A preset's may start with ANY_ROOT, which a site's never does. */
#pragma once

#include <stdbool.h>

/* Stands for any number of levels, or none, in which a scheduler may have its tree. */
#define ANY_ROOT "/**"

enum {
    CGROUP_MAX_DEPTH = 16 /* No glob matches a deeper path. */
};

/* What follows ANY_ROOT, or NULL if the glob starts at the root of the hierarchy. */
const char *cgroup_glob_tail(const char *glob);

bool cgroup_glob_matches(const char *glob, const char *path);

/* The levels of a path or a glob. The root has none. */
unsigned cgroup_depth(const char *path);
