// SPDX-License-Identifier: GPL-2.0-or-later
#include "jobs/ledger.h"

#include <fnmatch.h>

#include "config/presets.h"
#include "render/number.h"

/* pmlogger_daily starts a new one each day. */
#define LONGEST_ARCHIVE (2 * DAY)

const char *ledger_name(struct ledger *ledger, const char *name)
{
    size_t index = name ? strings_find_or_add(&ledger->names, name) : 0;

    return name ? ledger->names.items[index] : NULL;
}

/* The pattern may have the name as it really is, or as its instance shows it. */
bool ledger_asks_for(const struct ledger *ledger, const char *path)
{
    const char *pattern = ledger->pattern;
    AUTO_FREE char *id = presets_find_job(ALL_PRESETS, path);
    AUTO_FREE char *escaped = text_as_instance(pattern);
    const char *names[] = {path, path_last_part(path), id ? id : path};

    ARRAY_FOREACH (name, names, ARRAY_SIZE(names))
        if (strcmp(pattern, *name) == 0 || strcmp(escaped, *name) == 0 ||
            fnmatch(pattern, *name, 0) == 0 || fnmatch(escaped, *name, FNM_NOESCAPE) == 0)
            return true;
    return id && text_equal(presets_find_kind(path), "slurm") && strings_has(&ledger->aliases, id);
}

/*
 * The part of an archive that is lost may be of any time until its files were last written. What
 * the node's other samples cover is still watched. A history has months of other jobs, and sees
 * each archive as it is written, so there the loss is no longer than a logger makes one.
 */
struct job_node *ledger_read_archive(struct ledger *ledger, const struct archive *archive)
{
    AUTO(reader_close) struct reader reader = {0};
    AUTO_FREE char *why = text_copy(archive->fault);
    struct job_node *node;

    if (!archive->can_be_read || reader_open(&reader, archive->path, NULL, &why) < 0) {
        strings_take(&ledger->warnings, xasprintf("%s; it is passed over", why));
        node = node_named(ledger, archive->folder);
        periods_add(&node->heard,
                    ledger->recall ? archive->written_at - LONGEST_ARCHIVE : -INFINITY,
                    archive->written_at);
        return node;
    }
    reader.end = archive->end;
    node = scan_samples(ledger, &reader, NULL);
    if (why)
        strings_take(&ledger->warnings, xasprintf("%s; some jobs may be missing", why));
    else if (reader.damage)
        strings_take(&ledger->warnings,
                     xasprintf("the archive %s is cut off or damaged after %s, and some jobs may "
                               "be missing: %s",
                               archive->path, NUMBER(reader.damaged_at, STYLE_DATE),
                               reader.damage));
    if (why || reader.damage)
        periods_add(&node->heard, reader.start, archive->written_at);
    return node;
}

void ledger_read_archives(struct ledger *ledger, const struct archives *archives)
{
    /* An archive that cannot be read is put down to a node, so the nodes must be known first. */
    ARRAY_FOREACH (archive, archives->items, archives->count)
        if (archive->can_be_read)
            ledger_read_archive(ledger, archive);
    ARRAY_FOREACH (archive, archives->items, archives->count)
        if (!archive->can_be_read)
            ledger_read_archive(ledger, archive);
}

void ledger_drop_lives(struct ledger *ledger)
{
    ARRAY_FOREACH (node, ledger->nodes, ledger->n_nodes)
        node_forget_lives(*node);
    ARRAY_FOREACH (life, ledger->lives, ledger->n_lives)
        life_free(*life);
    free_pointer(&ledger->lives);
    ledger->n_lives = 0;
}

void ledger_clear(struct ledger *ledger)
{
    ledger_drop_lives(ledger);
    ARRAY_FOREACH (node, ledger->nodes, ledger->n_nodes)
        node_free(*node);
    free(ledger->nodes);
    free(ledger->why_blind);
    sacct_clear(&ledger->sacct);
    strings_clear(&ledger->aliases);
    strings_clear(&ledger->names);
    strings_clear(&ledger->warnings);
    *ledger = (struct ledger){0};
}
