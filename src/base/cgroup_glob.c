// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/cgroup_glob.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"

const char *cgroup_glob_tail(const char *glob)
{
    return text_after(glob, ANY_ROOT);
}

unsigned cgroup_depth(const char *path)
{
    unsigned depth = 0;

    for (; *path != '\0'; path++)
        if (path[0] == '/' && path[1] != '\0')
            depth++;
    return depth;
}

/* A login or a batch job may be given its own subtree, so no name there can be trusted. */
static bool may_hold_scheduler(const char *path, size_t length)
{
    static const char *const barred[] = {
        "user.slice", "user@*.service", "*slurmstepd.scope", "pbs_jobs.service", "lsf",
        "htcondor",   "*.mount",        "*.socket",          "*.swap",
    };
    AUTO_FREE char *root = xstrndup(path, length);

    for (char *rest = root, *level; (level = strsep(&rest, "/"));)
        ARRAY_FOREACH (name, barred, ARRAY_SIZE(barred))
            if (fnmatch(*name, level, 0) == 0)
                return false;
    return true;
}

/* systemd's names are full of backslashes, so those stand for themselves. A * is not the root. */
bool cgroup_glob_matches(const char *glob, const char *path)
{
    const char *tail = cgroup_glob_tail(glob);
    const char *rest = path;

    if (strcmp(path, "/") == 0)
        return strcmp(glob, "/") == 0;
    if (!tail)
        return fnmatch(glob, path, FNM_PATHNAME | FNM_NOESCAPE) == 0;
    if (cgroup_depth(path) > CGROUP_MAX_DEPTH)
        return false;
    for (unsigned depth = cgroup_depth(path); depth > cgroup_depth(tail); depth--)
        rest = strchrnul(rest + 1, '/');
    return fnmatch(tail, rest, FNM_PATHNAME | FNM_NOESCAPE) == 0 &&
           may_hold_scheduler(path, (size_t) (rest - path));
}
