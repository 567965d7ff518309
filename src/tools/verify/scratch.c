// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds room, among the cgroups that the agent follows, for one of our own. */
#include "tools/verify/verify.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "plan/plan.h"

#define MARK "pcp-verify-"

/* A cgroup that is followed or has processes may be someone's job, and its counts are theirs. */
static bool is_safe_parent(const struct host *host, const struct strings *globs, const char *parent)
{
    AUTO_FREE char *processes = NULL;

    if (parent[0] == '\0')
        return true;
    ARRAY_FOREACH (glob, globs->items, globs->count)
        if (fnmatch(*glob, parent, FNM_NOESCAPE | FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return false;
    return sysroot_read(host->root, &processes, "%s%s/cgroup.procs", host->cgroup_mount, parent) ==
               0 &&
           processes[0] == '\0';
}

/*
 * Fills the first * of the glob's last level, so that job_* gives job_pcp-verify-PID, which cannot
 * pass for a real job. NULL if the glob needs more than that, or if its parent is not safe.
 */
static char *path_for(const struct host *host, const struct strings *globs, const char *glob)
{
    const char *leaf = strrchr(glob, '/');
    const char *star = leaf ? strchr(leaf, '*') : NULL;
    AUTO_FREE char *parent = NULL;
    char *path;

    if (!star || strpbrk(glob, "?[") || strchr(glob, '*') != star)
        return NULL;
    parent = xstrndup(glob, (size_t) (leaf - glob));
    if (!is_safe_parent(host, globs, parent))
        return NULL;
    path = xasprintf("%.*s%s%d", (int) (star - glob), glob, strstr(leaf, MARK) ? "" : MARK,
                     (int) getpid());
    for (const char *rest = star; *rest != '\0'; rest++)
        if (*rest != '*')
            text_append(&path, "", "%c", *rest);
    return path;
}

/* A glob that was written for this purpose is better than a place among the jobs. */
static char *choose_path(const struct host *host, const struct strings *globs)
{
    char *path = NULL;

    ARRAY_FOREACH (glob, globs->items, globs->count)
        if (!path && strstr(*glob, MARK))
            path = path_for(host, globs, *glob);
    ARRAY_FOREACH (glob, globs->items, globs->count)
        if (!path)
            path = path_for(host, globs, *glob);
    return path;
}

/* The agent does not serve its globs, so they come from its file. */
int scratch_path(const struct check *check, char **ret, char **why)
{
    AUTO(diags_clear) struct diags diags = {0};
    struct config *config = config_load(check->config_path, FILE_WAIT, &diags);
    const struct plan *plan = plan_build(config, check->host, &(struct plan_options){0}, &diags);
    int r = 0;

    if (!check->host->cgroup_mount)
        r = fail(why, -ENOENT, "cgroup v2 is not mounted; mount it at /sys/fs/cgroup");
    else if (config->error)
        r = fail(why, -ENOENT, "%s: %s; name the agent's file with -c", check->config_path,
                 config->error);
    else if (!(*ret = choose_path(check->host, &plan->cgroups.globs)))
        r = fail(why, -ENOENT,
                 "no path in [cgroup] has room for a scratch cgroup; add the line /" MARK
                 "* to [cgroup] in %s, and reload",
                 check->config_path);
    plan_free(plan);
    config_free(config);
    return r;
}
