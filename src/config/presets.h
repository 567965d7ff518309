// SPDX-License-Identifier: GPL-2.0-or-later
/* preset= in [cgroup]: where each kind of job has its cgroups, and how those tell the job's id. */
#pragma once

#include "base/text.h"

#define ALL_PRESETS (~0U)

/* Adds the named preset's globs, and its bit to *presets. */
int presets_add(const char *name, unsigned *presets, struct strings *globs, char **why);

/* A scheduler's directory at the top of a hierarchy of cgroup v1. */
struct v1_tree {
    const char *scheduler;
    const char
        *advice;       /* It continues the advice to boot with cgroup v2 alone, and may be empty. */
    bool may_use_both; /* If cgroup v2 has that directory too, the jobs are in both. */
};

/* NULL unless one of those presets' schedulers has a directory of that name. */
const struct v1_tree *presets_find_v1_tree(unsigned presets, const char *name);

/* Whether a path, as written, is one that only cgroup v1 has. */
bool path_is_cgroup_v1(const char *path);

/* The name of the preset whose layout the path has, or NULL. */
const char *presets_find_kind(const char *path);

/* Whether one job of that kind can run on several nodes. A path of no kind can. */
bool kind_spans_nodes(const char *kind);

/* A pod may be several cgroups on its node: its own, and containers that are outside that. */
bool kind_is_pod(const char *kind);
bool path_is_stray_container(const char *path);

/* The id of the job that has this cgroup, if one of those presets follows it; else NULL. */
char *presets_find_job(unsigned presets, const char *path);
