// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds one job in the history, and adds what the archives have gained since it was indexed. */
#include "history/history.h"

#include <unistd.h>

static void load_once(struct history *history, struct map *loaded, const char *name)
{
    AUTO_FREE char *escaped = text_as_instance(name);
    AUTO_FREE char *key = escaped[0] == '/' ? path_key(escaped) : xstrdup(escaped);

    if (map_mark(loaded, "%s", key))
        history_load_path_key(history, key);
}

/* A glob, or the last part of a path that has an id, is not what the lives are sorted by. */
static void search_paths(struct history *history, struct map *loaded)
{
    AUTO(strings_clear) struct strings paths = {0};

    ARRAY_FOREACH (store, history->stores, history->n_stores)
        STORE_FOREACH (row, store, "SELECT path FROM jobs", "")
            if (ledger_asks_for(&history->ledger, column_text(row, 0)))
                strings_take(&paths, xstrdup(column_text(row, 0)));
    ARRAY_FOREACH (path, paths.items, paths.count)
        load_once(history, loaded, *path);
}

static int compare_sightings(const void *a, const void *b)
{
    return COMPARE((*(struct job_life *const *) a)->first_seen,
                   (*(struct job_life *const *) b)->first_seen);
}

/* The lives that were asked for are all in the ledger already. */
static void recall_nothing(struct ledger *ledger, struct job_node *node)
{
    (void) ledger;
    (void) node;
}

void history_find(struct history *history)
{
    struct ledger *ledger = &history->ledger;
    AUTO_FREE char *id = sacct_parse_id(ledger->pattern);
    AUTO(map_clear) struct map loaded = {0};

    if (id && !ledger->sacct.was_asked)
        sacct_ask(&ledger->sacct, id, &ledger->warnings);
    if (id)
        history_load_slurm(history, id);
    slurm_find_aliases(ledger);
    history_load_nodes(history);
    ledger->recall = recall_nothing;

    load_once(history, &loaded, ledger->pattern);
    ARRAY_FOREACH (alias, ledger->aliases.items, ledger->aliases.count)
        load_once(history, &loaded, *alias);
    if (strpbrk(ledger->pattern, "*?[") || (ledger->n_lives == 0 && !id))
        search_paths(history, &loaded);
    array_sort(ledger->lives, ledger->n_lives, sizeof(*ledger->lives), compare_sightings);
    ARRAY_FOREACH (life, ledger->lives, ledger->n_lives)
        node_resume_life((*life)->node, *life);
}

void history_catch_up(struct history *history, const char *place, double since)
{
    AUTO(archives_clear) struct archives all = {0}, recent = {0};

    ARRAY_FOREACH (store, history->stores, history->n_stores)
        STORE_FOREACH (row, store, "SELECT path FROM places", "")
            if (access(column_text(row, 0), R_OK) == 0)
                archives_list(&all, column_text(row, 0));
    if (history->n_stores == 0 && access(place, R_OK) == 0)
        archives_list(&all, place);
    history_keep_new(history, &all);
    ARRAY_FOREACH (archive, all.items, all.count) {
        if (archive->written_at >= since) {
            archive_open(archive);
            *ARRAY_APPEND(recent.items, recent.count) = *archive;
            *archive = (struct archive){0};
        }
    }
    archives_sort(recent.items, recent.count);
    ledger_read_archives(&history->ledger, &recent);
}
