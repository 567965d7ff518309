// SPDX-License-Identifier: GPL-2.0-or-later
/* The lines that are not events: those of [options], and [cgroup]'s paths and settings. */
#include "config/config.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config/presets.h"

/* The agent and the command line run in different directories. */
static int parse_tables(struct config *config, const char *path, char **why)
{
    if (path[0] != '/')
        return fail(why, -EINVAL, "tables=%s: write the file's whole path, from the /", path);
    free(config->tables);
    config->tables = xstrdup(path);
    return 0;
}

static int parse_show_owners(struct config *config, const char *value, char **why)
{
    static const char *const words[] = {
        [OWNERS_AS_PROC] = "auto", [OWNERS_SHOWN] = "yes", [OWNERS_HIDDEN] = "no"};

    for (enum show_owners setting = 0; setting < ARRAY_SIZE(words); setting++) {
        if (strcasecmp(value, words[setting]) == 0) {
            config->show_owners = setting;
            return 0;
        }
    }

    /* A site that wrote anything here may have meant no. */
    config->show_owners = OWNERS_HIDDEN;
    return fail(why, -EINVAL, "show_owners=%s: write yes, no or auto", value);
}

int settings_parse_option(struct config *config, char *text, char **why)
{
    AUTO(cpuset_clear) struct cpuset cpus = {0};
    const char *key = text_trim(strsep(&text, "="));
    const char *value = text ? config_unquote(text_trim(text)) : "";

    if (strcasecmp(key, "tables") == 0)
        return parse_tables(config, value, why);
    if (strcasecmp(key, "show_owners") == 0)
        return parse_show_owners(config, value, why);
    if (strcasecmp(key, "skip_cpus") != 0)
        return fail(
            why, -EINVAL,
            "'%s' is not an option; [options] takes skip_cpus=, show_owners= and tables=", key);
    if (strcasecmp(value, "isolated") == 0)
        config->skips_isolated = true;
    else if (value[0] == '\0' || cpuset_parse(value, &cpus) < 0)
        return fail(why, -EINVAL, "skip_cpus=%s: write 'isolated', or a CPU list like 0-3,8",
                    value);
    cpuset_add_all(&config->skipped_cpus, &cpus);
    return 0;
}

static int parse_path(struct config_cgroups *cgroups, const char *text, char **why)
{
    AUTO(strings_clear) struct strings parts = strings_split(text, "/");
    AUTO_FREE char *glob = strings_join(&parts, "/");

    if (strstr(text, " if="))
        return fail(why, -EINVAL, "a path takes no if=; put that on the events");
    ARRAY_FOREACH (part, parts.items, parts.count)
        if (strstr(*part, "**") || strcmp(*part, ".") == 0 || strcmp(*part, "..") == 0)
            return fail(why, -EINVAL,
                        "'%s' cannot be part of a cgroup's path; write a name or a * for each "
                        "level, and a cgroup's descendants count with it",
                        *part);
    if (parts.count > CONFIG_MAX_CGROUP_DEPTH)
        return fail(why, -EINVAL, "the path is deeper than the limit of %d levels",
                    CONFIG_MAX_CGROUP_DEPTH);
    strings_take(&cgroups->globs, xasprintf("/%s", glob ? glob : ""));
    return 1;
}

/* What follows "KEY=", or NULL. Spaces may stand on either side of the sign. */
static const char *value_for(char *text, const char *key)
{
    const char *rest = text_after(text, key);

    if (rest)
        rest = text_after(rest + strspn(rest, " "), "=");
    return rest ? config_unquote(text_trim(text + (rest - text))) : NULL;
}

static int parse_bounded(const char *text, uint64_t min, uint64_t max, unsigned *ret)
{
    uint64_t value;

    if (parse_u64(text, &value) < 0 || value < min || value > max)
        return -EINVAL;
    *ret = (unsigned) value;
    return 0;
}

static int parse_preset(struct config_cgroups *cgroups, const char *value, char **why)
{
    AUTO(strings_clear) struct strings words = strings_split(value, " "), unused = {0};
    const char *name;

    if (words.count != 2 || strcasecmp(words.items[1], "if_cheap") != 0)
        return presets_add(value, &cgroups->presets, &cgroups->globs, why);
    name = config_unquote(words.items[0]);
    if (presets_add(name, &(unsigned){0}, &unused, why) < 0)
        return -EINVAL;
    strings_find_or_add(&cgroups->cheap_presets, name);
    return 0;
}

int settings_parse_cgroup(struct config_cgroups *cgroups, char *text, char **why)
{
    const char *max = value_for(text, "max");
    const char *keep = value_for(text, "keep");
    const char *preset = value_for(text, "preset");

    if (text[0] == '/')
        return parse_path(cgroups, text, why);
    if (preset)
        return parse_preset(cgroups, preset, why) < 0 ? -EINVAL : 1;
    if (max && parse_bounded(max, 1, CONFIG_MAX_CGROUPS, &cgroups->max) < 0)
        return fail(why, -EINVAL, "max=%s: write a number of cgroups from 1 to %d", max,
                    CONFIG_MAX_CGROUPS);
    if (keep && parse_bounded(keep, 0, CONFIG_MAX_KEEP, &cgroups->keep) < 0)
        return fail(why, -EINVAL, "keep=%s: write whole seconds up to %d, with no unit", keep,
                    CONFIG_MAX_KEEP);
    return max || keep;
}
