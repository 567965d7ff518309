// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel's tracepoints, from tracefs, spelled SUBSYSTEM:NAME. */
#include "resolve/source.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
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
    if (!text_made_of(subsystem, WORD_CHARACTERS "-*?") ||
        !text_made_of(name, WORD_CHARACTERS "*?"))
        return RESOLVE_NOT_MINE;
    answer = find_events(root, &directory, why);
    if (answer != RESOLVE_FOUND)
        return answer;
    if (strpbrk(lookup->spelling, "*?"))
        return ANSWER(why, RESOLVE_UNAVAILABLE,
                      lookup->line->name || lookup->line->alias
                          ? "a glob's tracepoints cannot share a name"
                          : "no tracepoint matches; see 'pcp perfevent list'");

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

static struct strings match_tracepoints(const struct sysroot *root, const char *subsystem_glob,
                                        const char *name_glob, char **why)
{
    AUTO(strings_clear) struct strings subsystems = {0};
    struct strings spellings = {0};
    const char *directory;

    if (find_events(root, &directory, why) == RESOLVE_FOUND)
        sysroot_list(root, &subsystems, "%s", directory);
    ARRAY_FOREACH (subsystem, subsystems.items, subsystems.count) {
        AUTO(strings_clear) struct strings names = {0};

        /* ftrace's are its own records, and cannot be counted. */
        if (strcmp(*subsystem, "ftrace") != 0 && fnmatch(subsystem_glob, *subsystem, 0) == 0)
            sysroot_list(root, &names, "%s/%s", directory, *subsystem);
        ARRAY_FOREACH (name, names.items, names.count)
            if (strcmp(*name, "enable") != 0 && strcmp(*name, "filter") != 0 &&
                fnmatch(name_glob, *name, 0) == 0)
                strings_take(&spellings, xasprintf("%s:%s", *subsystem, *name));
    }
    return spellings;
}

struct strings tracepoint_expand(const struct sysroot *root, const char *spelling)
{
    AUTO(strings_clear) struct strings parts = {0};
    struct strings spellings = {0};

    if (strpbrk(spelling, "*?") && !strpbrk(spelling, "./{"))
        parts = strings_split(spelling, ":");
    if (parts.count == 2 || parts.count == 3)
        spellings = match_tracepoints(root, parts.items[0], parts.items[1], NULL);
    if (parts.count == 3)
        ARRAY_FOREACH (match, spellings.items, spellings.count)
            text_append(match, ":", "%s", parts.items[2]);
    return spellings;
}

void tracepoint_list(struct listing *listing)
{
    AUTO(strings_clear)
    struct strings spellings =
        match_tracepoints(listing->resolver.host->root, "*", "*", &listing->why_no_tracepoints);

    ARRAY_FOREACH (spelling, spellings.items, spellings.count)
        if (listing_wants(listing, *spelling, ""))
            listing_add(listing, "tracepoint", *spelling, "Hits of this tracepoint");
}
