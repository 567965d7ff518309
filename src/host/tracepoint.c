// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/tracepoint.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/diag.h"
#include "base/spell.h"

static int find_events(const struct sysroot *root, const char **ret_directory, char **why)
{
    static const char *const places[] = {"/sys/kernel/tracing/events",
                                         "/sys/kernel/debug/tracing/events"};
    bool was_denied = false;

    ARRAY_FOREACH (place, places, ARRAY_SIZE(places)) {
        int r = sysroot_enter(root, *place);

        *ret_directory = *place;
        if (r == 0)
            return 0;
        was_denied |= r == -EACCES;
    }
    if (was_denied)
        return fail(why, -EACCES,
                    "a tracepoint needs tracefs, which only root may read; run as root");
    return fail(why, -ENODEV,
                "a tracepoint needs tracefs; run 'mount -t tracefs tracefs "
                "/sys/kernel/tracing'%s",
                root->prefix[0] != '\0' ? " on the machine that the sysroot describes" : "");
}

int tracepoint_encode(const struct sysroot *root, const char *spelling, union perf_attr *ret_attr,
                      char **why)
{
    AUTO(strings_clear) struct strings names = {0};
    AUTO_FREE char *subsystem = xstrdup(spelling);
    char *name = strchr(subsystem, ':');
    const char *directory, *nearest;
    uint64_t id;
    int r;

    /* libpfm4's EVENT:UMASK looks the same, but is written in capitals. */
    if (!name || isupper((unsigned char) subsystem[0]))
        return -ENOENT;
    *name++ = '\0';
    if (!text_made_of(subsystem, WORD_CHARACTERS "-") || !text_made_of(name, WORD_CHARACTERS))
        return -ENOENT;
    r = find_events(root, &directory, why);
    if (r < 0)
        return r;

    r = sysroot_read_u64(root, &id, "%s/%s/%s/id", directory, subsystem, name);
    if (r == 0) {
        *ret_attr = (union perf_attr){.words = {0}};
        ret_attr->fields.type = PERF_TYPE_TRACEPOINT;
        ret_attr->fields.config = id;
        ret_attr->fields.exclude_guest = 1;
        return 0;
    }
    if (r != -ENOENT && r != -ENOTDIR)
        return fail(why, -EIO, "cannot read %s/%s/%s/id: %s", directory, subsystem, name,
                    strerror(-r));
    if (sysroot_list(root, &names, "%s/%s", directory, subsystem) < 0)
        return -ENOENT;
    nearest = spell_nearest(name, &names);
    if (nearest)
        return fail(why, -ENODEV, "there is no such tracepoint; the nearest spelling is %s:%s",
                    subsystem, nearest);
    return fail(why, -ENODEV, "there is no such tracepoint; choose one from %s/%s", directory,
                subsystem);
}

int tracepoints_list(const struct sysroot *root, struct strings *spellings, char **why)
{
    AUTO(strings_clear) struct strings subsystems = {0};
    const char *directory;
    int r = find_events(root, &directory, why);

    if (r < 0)
        return r;
    sysroot_list(root, &subsystems, "%s", directory);
    ARRAY_FOREACH (subsystem, subsystems.items, subsystems.count) {
        AUTO(strings_clear) struct strings names = {0};

        /* ftrace's are its own records, and cannot be counted. */
        if (strcmp(*subsystem, "ftrace") != 0)
            sysroot_list(root, &names, "%s/%s", directory, *subsystem);
        ARRAY_FOREACH (name, names.items, names.count)
            if (strcmp(*name, "enable") != 0 && strcmp(*name, "filter") != 0)
                strings_take(spellings, xasprintf("%s:%s", *subsystem, *name));
    }
    return 0;
}
