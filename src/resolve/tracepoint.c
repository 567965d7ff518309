// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel's tracepoints, from tracefs, spelled SUBSYSTEM:NAME. */
#include "resolve/source.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/spell.h"
#include "os/caller.h"

static enum resolution find_events(const struct sysroot *root, const char **ret_directory,
                                   char **why)
{
    static const char *const places[] = {"/sys/kernel/tracing/events",
                                         "/sys/kernel/debug/tracing/events"};
    bool was_denied = false;

    ARRAY_FOREACH (place, places, ARRAY_SIZE(places)) {
        int r = sysroot_enter(root, *place);

        *ret_directory = *place;
        if (r == 0)
            return RESOLVE_FOUND;
        if (r == -EACCES)
            was_denied = true;
    }
    if (was_denied && caller_describe().is_root && selinux_is_enforcing(root))
        return ANSWER(why, RESOLVE_DENIED, "a tracepoint needs tracefs; " SELINUX_ADVICE);
    if (was_denied && caller_describe().is_root)
        return ANSWER(
            why, RESOLVE_DENIED,
            "a tracepoint needs tracefs, which a container or a security module keeps from root");
    if (was_denied)
        return ANSWER(why, RESOLVE_DENIED,
                      "a tracepoint needs tracefs, which only root may read; run as root");
    return ANSWER(why, RESOLVE_UNAVAILABLE,
                  "a tracepoint needs tracefs; run 'mount -t tracefs tracefs "
                  "/sys/kernel/tracing'%s",
                  root->prefix[0] != '\0' ? " on the machine that the sysroot describes" : "");
}

enum resolution tracepoint_resolve(const struct lookup *lookup, struct encoding *ret, char **why)
{
    const struct sysroot *root = lookup->resolver->host->root;
    AUTO(strings_clear) struct strings names = {0};
    AUTO_FREE char *subsystem = xstrdup(lookup->spelling);
    char *name = strchr(subsystem, ':');
    const char *directory, *nearest;
    enum resolution answer;
    uint64_t id;
    int r;

    /* libpfm4's EVENT:UMASK looks the same, but is written in capitals. */
    if (!name || isupper((unsigned char) subsystem[0]))
        return RESOLVE_NOT_MINE;
    *name++ = '\0';
    if (!text_made_of(subsystem, WORD_CHARACTERS "-") || !text_made_of(name, WORD_CHARACTERS))
        return RESOLVE_NOT_MINE;
    answer = find_events(root, &directory, why);
    if (answer != RESOLVE_FOUND)
        return answer;

    r = sysroot_read_u64(root, &id, "%s/%s/%s/id", directory, subsystem, name);
    if (r == 0) {
        ret->attr.fields.type = PERF_TYPE_TRACEPOINT;
        ret->attr.fields.config = id;
        ret->attr.fields.exclude_guest = 1;
        ret->description = xasprintf("Hits of the kernel's tracepoint %s", lookup->spelling);
        return RESOLVE_FOUND;
    }
    if (r != -ENOENT && r != -ENOTDIR)
        return ANSWER(why, RESOLVE_UNAVAILABLE, "cannot read %s/%s/%s/id: %s", directory, subsystem,
                      name, strerror(-r));
    if (sysroot_list(root, &names, "%s/%s", directory, subsystem) < 0)
        return RESOLVE_NOT_MINE;
    nearest = spell_mistyped(name, &names);
    if (nearest)
        return ANSWER(why, RESOLVE_UNAVAILABLE,
                      "there is no such tracepoint; the nearest spelling is %s:%s", subsystem,
                      nearest);
    return ANSWER(why, RESOLVE_UNAVAILABLE, "there is no such tracepoint; choose one from %s/%s",
                  directory, subsystem);
}

void tracepoint_list(struct listing *listing)
{
    const struct sysroot *root = listing->resolver.host->root;
    AUTO(strings_clear) struct strings subsystems = {0};
    const char *directory;

    if (find_events(root, &directory, &listing->why_no_tracepoints) == RESOLVE_FOUND)
        sysroot_list(root, &subsystems, "%s", directory);
    ARRAY_FOREACH (subsystem, subsystems.items, subsystems.count) {
        AUTO(strings_clear) struct strings names = {0};

        /* ftrace's are its own records, and cannot be counted. */
        if (strcmp(*subsystem, "ftrace") != 0)
            sysroot_list(root, &names, "%s/%s", directory, *subsystem);
        ARRAY_FOREACH (name, names.items, names.count) {
            AUTO_FREE char *spelling = xasprintf("%s:%s", *subsystem, *name);

            if (strcmp(*name, "enable") != 0 && strcmp(*name, "filter") != 0 &&
                listing_wants(listing, spelling, ""))
                listing_add(listing, "tracepoint", spelling, "Hits of this tracepoint");
        }
    }
}
