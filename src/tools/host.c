// SPDX-License-Identifier: GPL-2.0-or-later
#include "tools/host.h"

#include <string.h>

#include "client/pcp.h"
#include "config/spelling.h"
#include "render/message.h"

static struct sysroot the_root;

/* Returns whether the description names any of libpfm4's PMUs. */
static bool assume_libpfm_pmus(const struct sysroot *root)
{
    AUTO_FREE char *text = NULL;

    if (sysroot_read(root, &text, "/" CAPTURED_PMUS) < 0)
        return false;
    libpfm_assume(strings_split(text, " \r\n"));
    return libpfm_pmus()->count > 0;
}

/* Counting needs no PCP. Without pcp.conf, the agent's files are simply not found. */
static const char *pcp_directory(const char *variable)
{
    const char *directory = pmGetOptionalConfig(variable);

    return directory ? directory : "/nonexistent";
}

const struct host *open_host(const char *sysroot)
{
    static struct host *host;
    AUTO_FREE char *why = NULL;

    if (sysroot && sysroot[0] == '\0')
        quit(EXIT_USAGE, "--sysroot needs a directory");
    free_pointer(&the_root.tables);
    the_root.prefix = sysroot ? sysroot : "";
    the_root.tables = tables_default_path(the_root.prefix, pcp_directory("PCP_VAR_DIR"));
    host_free(host);
    host = host_scan(&the_root);
    if (host->fault)
        quit(sysroot ? EXIT_USAGE : 1, "%s%s", host->fault,
             sysroot ? "; --sysroot takes a directory that perfevent-capture has made" : "");
    if (libpfm_load(&why) < 0)
        quit(1, "%s", why);
    if (sysroot && !assume_libpfm_pmus(&the_root))
        say("%s has no file libpfm-pmus, so libpfm4 answers for this host's CPU", sysroot);
    return host;
}

char *agents_config_path(void)
{
    return xasprintf("%s/perfevent/perfevent.conf", pcp_directory("PCP_PMDAS_DIR"));
}

void use_agents_tables(void)
{
    AUTO_FREE char *path = agents_config_path();
    AUTO(diags_clear) struct diags ignored = {0};
    struct config *config = config_load(path, FILE_NO_WAIT, &ignored);

    if (config->tables) {
        free_pointer(&the_root.tables);
        the_root.tables = take_pointer(&config->tables);
    }
    config_free(config);
}

static void refuse_other_lines(const char *text)
{
    if (strpbrk(text, "#;|\r\n") || text[strspn(text, " \t")] == '[')
        quit(EXIT_USAGE, "'%s' is not an event; 'pcp perfevent list' shows them", text);
}

/* Whether the comma is inside a placement, as in "cs 0,2-3". An event may start with a digit too.
 */
static bool is_in_cpu_list(const char *item, const char *comma)
{
    size_t length = strspn(comma + 1, DIGITS "-");

    return length > 0 && strchr(", ", comma[1 + length]) &&
           memchr(item, ' ', (size_t) (comma - item));
}

/* Up to the first comma that is not within braces, between slashes, or in a list of CPUs. */
static size_t item_length(const char *list)
{
    bool is_in_slashes = false, is_in_braces = false;
    size_t length = 0;

    for (; list[length] != '\0'; length++) {
        char c = list[length];

        if (c == '/')
            is_in_slashes = !is_in_slashes;
        else if (c == '{' || c == '}')
            is_in_braces = c == '{';
        else if (c == ',' && !is_in_slashes && !is_in_braces &&
                 !is_in_cpu_list(list, &list[length]))
            break;
    }
    return length;
}

void split_events(const char *list, struct strings *items)
{
    do {
        char *item = xstrndup(list, item_length(list));

        strings_take(items, item);
        refuse_other_lines(item);
        list += strlen(item);
    } while (*list++ == ',');
}

char *take_modifiers(char *item, const char *letters)
{
    char *end = item + strlen(item), *start = end, *taken = xstrdup("");

    while (start > item && (strchr(MODIFIERS, start[-1]) || strchr(letters, start[-1])))
        start--;
    if (start == item || !strchr(":/}", start[-1]))
        return taken;
    end = start;
    for (const char *c = start; *c != '\0'; c++)
        if (strchr(letters, *c))
            text_append(&taken, "", "%c", *c);
        else
            *end++ = *c;
    if (taken[0] != '\0' && end[-1] == ':')
        end--;
    *end = '\0';
    return taken;
}

const struct plan *plan_one(const struct host *host, const char *text, struct plan_options options,
                            struct diags *diags)
{
    struct config *config;
    const struct plan *plan;

    refuse_other_lines(text);
    config = config_of_event(text, diags);
    options.is_events_only = true;
    plan = plan_build(config, host, &options, diags);
    config_free(config);
    return plan;
}
