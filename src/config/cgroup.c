// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/cgroup.h"

#include <errno.h>
#include <string.h>

static int parse_path(struct config_cgroups *cgroups, const char *text, char **why)
{
    AUTO_FREE char *copy = xstrdup(text);
    AUTO_FREE char *glob = NULL;
    unsigned depth = 0;
    char *rest;

    for (char *part = strtok_r(copy, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
        if (strstr(part, "**") || strcmp(part, ".") == 0 || strcmp(part, "..") == 0)
            return fail(why, -EINVAL,
                        "'%s' cannot be part of a cgroup's path; write a name or a * for each "
                        "level, and a cgroup's descendants count with it",
                        part);
        if (++depth > CONFIG_MAX_CGROUP_DEPTH)
            return fail(why, -EINVAL, "the path is deeper than the limit of %d levels",
                        CONFIG_MAX_CGROUP_DEPTH);
        text_append(&glob, "", "/%s", part);
    }
    strings_take(&cgroups->globs, xstrdup(glob ? glob : "/"));
    return 1;
}

/* What follows "KEY=", or NULL. Blanks may stand on either side of the sign. */
static const char *value_for(const char *text, const char *key)
{
    const char *rest = text_after(text, key);

    if (rest)
        rest = text_after(rest + strspn(rest, " "), "=");
    return rest ? rest + strspn(rest, " ") : NULL;
}

static int parse_bounded(const char *text, uint64_t least, uint64_t most, unsigned *ret)
{
    uint64_t value;

    if (parse_u64(text, &value) < 0 || value < least || value > most)
        return -EINVAL;
    *ret = (unsigned) value;
    return 0;
}

int config_cgroup_parse(struct config_cgroups *cgroups, char *text, char **why)
{
    const char *most = value_for(text, "max");
    const char *keep = value_for(text, "keep");

    if (text[0] == '/')
        return parse_path(cgroups, text, why);
    if (most && parse_bounded(most, 1, CONFIG_MAX_CGROUPS, &cgroups->most) < 0)
        return fail(why, -EINVAL, "max=%s: write a number of cgroups from 1 to %d", most,
                    CONFIG_MAX_CGROUPS);
    if (keep && parse_bounded(keep, 0, CONFIG_MAX_KEEP, &cgroups->keep) < 0)
        return fail(why, -EINVAL, "keep=%s: write whole seconds up to %d, with no unit", keep,
                    CONFIG_MAX_KEEP);
    return most || keep;
}
