// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Adds archives to the history. An archive's lives, its node and the note that it has been read
 * are stored in one transaction, so nothing is lost or counted twice if the program is killed.
 */
#include "history/history.h"

#include "render/message.h"

/* The node that is being read, as it was before. */
struct visit {
    struct history *history;
    double last_time, idle_watts;
};

static bool has_been_read(struct store *store, const struct archive *archive)
{
    return STORE_RUN(store, "SELECT 1 FROM archives WHERE path = ? AND signature = ?", "ti",
                     archive->path, (int64_t) archive->signature) == 1;
}

/* A logger that has only just started has empty files. */
void history_keep_new(struct history *history, struct archives *archives)
{
    AUTO(archives_clear) struct archives known = {0};
    size_t n_kept = 0;

    ARRAY_FOREACH (archive, archives->items, archives->count) {
        bool is_known = archive->size == 0 && archive->signature != 0;

        ARRAY_FOREACH (store, history->stores, history->n_stores)
            is_known = is_known || has_been_read(store, archive);
        if (is_known)
            *ARRAY_APPEND(known.items, known.count) = *archive;
        else
            archives->items[n_kept++] = *archive;
    }
    archives->count = n_kept;
}

static void recall(struct ledger *ledger, struct job_node *node)
{
    struct visit *visit = ledger->history;

    visit->last_time = node->last_time;
    visit->idle_watts = node->idle_watts;
    history_load_open_lives(visit->history, node);
}

static void say_warnings(struct ledger *ledger)
{
    ARRAY_FOREACH (warning, ledger->warnings.items, ledger->warnings.count)
        say("%s", *warning);
    strings_clear(&ledger->warnings);
}

/* A renamed host has two folders, and another process may have stored it since it was loaded. */
static bool has_changed_meanwhile(struct history *history, const struct job_node *node)
{
    struct store view = *history->stores;
    struct history changed = {&view, 1};
    bool has_changed = false;

    view.nodes = NULL;
    view.n_nodes = 0;
    history_load_nodes(&changed);
    history->stores->statements = view.statements;
    ARRAY_FOREACH (other, changed.ledger.nodes, changed.ledger.n_nodes)
        has_changed |=
            (*other)->row == node->row || (node->row == 0 && nodes_are_same(*other, node));
    ledger_clear(&changed.ledger);
    free(view.nodes);
    return has_changed;
}

static void mark_stale_since(struct store *store, double since, bool is_only_in_doubt)
{
    STORE_RUN(store, "INSERT INTO stale_times VALUES (?, ?)", "di", since,
              (int64_t) is_only_in_doubt);
}

/* Each job's energy is worked out from the least power that its node has ever drawn. */
static void save_node(struct store *store, struct job_node *node, double old_idle_watts)
{
    if (node->idle_watts < old_idle_watts)
        STORE_RUN(store,
                  "INSERT OR IGNORE INTO stale_keys SELECT key, started FROM jobs "
                  "WHERE key IN (SELECT key FROM lives WHERE node = ?)",
                  "i", node->row);
    store_save_node(store, node);
}

static void forget_nodes(struct history *history)
{
    ledger_clear(&history->ledger);
    free_pointer(&history->stores->nodes);
    history->stores->n_nodes = 0;
    history->stores->revision = 0;
}

/* Jobs on other nodes may have been in doubt for want of these samples, or may be so now. */
static void save(struct store *store, const struct visit *visit, struct job_node *node,
                 const struct archive *archive)
{
    const struct ledger *ledger = &visit->history->ledger;
    bool is_news = node->row == 0 || archive->fault || ledger->warnings.count > 0;

    if (is_news && node->heard.count > 0)
        mark_stale_since(store, (archive->can_be_read ? archive->start : -INFINITY) - DAY, false);
    if (node->last_time > visit->last_time)
        mark_stale_since(store, visit->last_time - LONGEST_INTERVAL, true);
    save_node(store, node, visit->idle_watts);
    ARRAY_FOREACH (life, ledger->lives, ledger->n_lives)
        if ((*life)->last_seen > visit->last_time ||
            fmax((*life)->charged[TRACK_JOULES].until, (*life)->charged[TRACK_BYTES].until) >
                visit->last_time - 2 * node->interval)
            store_save_life(store, *life);
    STORE_RUN(store, "REPLACE INTO archives VALUES (?, ?, ?)", "tii", archive->path,
              (int64_t) archive->signature, node->row);
}

/* What hides a folder's archives is likely to pass, so it leaves no mark. lost+found has none. */
void history_ingest(struct history *history, const struct archive *archive)
{
    struct ledger *ledger = &history->ledger;
    struct store *store = history->stores;
    bool is_saved = false;

    if (!isfinite(archive->written_at)) {
        if (!isnan(archive->written_at))
            say("%s; it is passed over", archive->fault);
        return;
    }
    while (!is_saved) {
        struct visit visit = {history, INFINITY};
        struct job_node *node;

        STORE_RUN(store, "BEGIN", "");
        history_load_nodes(history);
        STORE_RUN(store, "COMMIT", "");
        ledger->recall = recall;
        ledger->history = &visit;
        node = ledger_read_archive(ledger, archive);
        ledger->history = NULL;

        STORE_RUN(store, "BEGIN IMMEDIATE", "");
        is_saved = !has_changed_meanwhile(history, node);
        if (is_saved)
            save(store, &visit, node, archive);
        STORE_RUN(store, "COMMIT", "");
        ledger_drop_lives(ledger);
        if (!is_saved)
            forget_nodes(history);
    }
    say_warnings(ledger);
}

/* The stored one stays if it has more, as when the archive with its start has been deleted. */
static void replace_life(struct history *history, struct job_life *life)
{
    AUTO_FREE char *key = life_key(life);
    struct ledger *ledger = &history->ledger;
    bool is_better = true;

    history_load_key(history, key);
    ARRAY_FOREACH (item, ledger->lives, ledger->n_lives) {
        const struct job_life *stored = *item;

        if (lives_are_same(stored, life) && is_better)
            is_better =
                life->latest.to > stored->latest.to ||
                (life->latest.to == stored->latest.to && life->first_seen <= stored->first_seen);
    }
    ARRAY_FOREACH (stored, ledger->lives, ledger->n_lives)
        if (is_better && lives_are_same(*stored, life))
            STORE_RUN(history->stores, "DELETE FROM lives WHERE life = ?", "i", (*stored)->row);
    if (is_better)
        store_save_life(history->stores, life);
    ledger_drop_lives(ledger);
}

static struct archives find_archives_of(struct store *store, int64_t node)
{
    struct archives archives = {0};

    STORE_FOREACH (row, store, "SELECT path FROM archives WHERE node = ?", "i", node)
        archives_list(&archives, column_text(row, 0));
    ARRAY_FOREACH (archive, archives.items, archives.count)
        archive_open(archive);
    archives_sort(archives.items, archives.count);
    return archives;
}

/* Samples must be taken in order, so an archive that came late has its node's all read again. */
void history_reread_node(struct history *history, int64_t row)
{
    struct store *store = history->stores;
    AUTO(archives_clear) struct archives archives = find_archives_of(store, row);
    AUTO(ledger_clear) struct ledger anew = {0};
    double idle_watts, dropped_before;
    struct job_node *node;

    ARRAY_FOREACH (archive, archives.items, archives.count)
        if (archive->can_be_read)
            ledger_read_archive(&anew, archive);
    STORE_RUN(store, "BEGIN IMMEDIATE", "");
    history_load_nodes(history);
    node = store->nodes[row];
    idle_watts = node->idle_watts;
    dropped_before =
        STORE_RUN(store, "SELECT value FROM settings WHERE name = 'dropped_before'", "");
    ARRAY_FOREACH (other, anew.nodes, anew.n_nodes) {
        node_forget_lives(*other);
        node_absorb(node, *other);
        if ((*other)->heard.count > 0)
            mark_stale_since(store, (*other)->heard.items[0].from - DAY, false);
    }
    node->has_late_samples = false;
    save_node(store, node, idle_watts);
    ARRAY_FOREACH (life, anew.lives, anew.n_lives) {
        (*life)->node = node;
        if (!((*life)->latest.to < dropped_before))
            replace_life(history, *life);
    }
    STORE_RUN(store, "COMMIT", "");
}
