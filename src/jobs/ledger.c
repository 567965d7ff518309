// SPDX-License-Identifier: GPL-2.0-or-later
#include "jobs/ledger.h"

#include "render/number.h"

/*
 * The part of an archive that is lost may be of any time until its files were last written. What
 * the node's other samples cover is still watched.
 */
static void read_archive(struct ledger *ledger, const struct archive *archive)
{
    AUTO(reader_close) struct reader reader = {0};
    AUTO_FREE char *why = text_copy(archive->fault);
    struct job_node *node;

    if (!archive->can_be_read || reader_open(&reader, archive->path, NULL, &why) < 0) {
        strings_take(&ledger->warnings, xasprintf("%s; it is passed over", why));
        periods_add(&node_named(ledger, archive->folder)->heard, -INFINITY, archive->written_at);
        return;
    }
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
}

void ledger_read_archives(struct ledger *ledger, const struct archives *archives)
{
    /* An archive that cannot be read is put down to a node, so the nodes must be known first. */
    ARRAY_FOREACH (archive, archives->items, archives->count)
        if (archive->can_be_read)
            read_archive(ledger, archive);
    ARRAY_FOREACH (archive, archives->items, archives->count)
        if (!archive->can_be_read)
            read_archive(ledger, archive);
}
