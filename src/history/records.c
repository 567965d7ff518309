// SPDX-License-Identifier: GPL-2.0-or-later
#include "history/history.h"

#include "config/presets.h"
#include "history/pack.h"

#define SELECT_LIVES "SELECT life, node, data FROM lives "
#define SLURM_COLUMNS "number, id, sluid, first_sluid, name, state, nodes, start, end, uid"

void history_add_store(struct history *history, const char *path, enum store_mode mode)
{
    struct store *store = ARRAY_APPEND(history->stores, history->n_stores);

    *store = store_open(path, mode);

    /* A reader sees it as of one moment, whatever is being added meanwhile. */
    if (mode == STORE_READ)
        STORE_RUN(store, "BEGIN", "");
}

void history_close(struct history *history)
{
    ARRAY_FOREACH (store, history->stores, history->n_stores)
        store_close(store);
    free(history->stores);
    ledger_clear(&history->ledger);
}

char *path_key(const char *path)
{
    char *id = presets_find_job(ALL_PRESETS, path);

    return id ? id : xstrdup(path_last_part(path));
}

char *life_key(const struct job_life *life)
{
    char *key = life->id ? xstrdup(life->id) : path_key(life->path);

    if (!kind_spans_nodes(life->kind))
        text_append(&key, " ", "%s", life->node->names.items[0]);
    return key;
}

static void drop_node(struct ledger *ledger, struct job_node *node)
{
    size_t index = 0;

    while (ledger->nodes[index] != node)
        index++;
    ledger->nodes[index] = ledger->nodes[--ledger->n_nodes];
    node_free(node);
}

static struct job_node **node_slot(struct store *store, int64_t row)
{
    if (row < 0 || row > INT_MAX / 8)
        store_fail(store, "the number of a node is damaged");
    while (store->n_nodes <= (size_t) row)
        (void) ARRAY_APPEND(store->nodes, store->n_nodes);
    return &store->nodes[row];
}

/* A node's own history and its collector's both have it. */
static struct job_node *join_with_known(struct history *history, const struct store *store,
                                        struct job_node *node)
{
    ARRAY_FOREACH (earlier, history->stores, store - history->stores) {
        ARRAY_FOREACH (known, earlier->nodes, earlier->n_nodes) {
            if (*known && nodes_are_same(*known, node)) {
                node_absorb(*known, node);
                drop_node(&history->ledger, node);
                return *known;
            }
        }
    }
    return node;
}

static void load_node(struct history *history, struct store *store, sqlite3_stmt *row)
{
    struct ledger *ledger = &history->ledger;
    struct job_node **slot = node_slot(store, sqlite3_column_int64(row, 0)), *node;
    const void *data = sqlite3_column_blob(row, 3);

    if (*slot)
        drop_node(ledger, *slot);
    node = node_unpack(ledger, data, (size_t) sqlite3_column_bytes(row, 3));
    if (!node)
        store_fail(store, "the record of a node is damaged");
    node->row = sqlite3_column_int64(row, 0);
    node->has_late_samples = sqlite3_column_int(row, 2);
    store->revision = sqlite3_column_int64(row, 1);
    ledger->last_time = fmax(ledger->last_time, node->reached);
    ledger->has_job_metrics = ledger->follows_jobs = true;
    *slot = join_with_known(history, store, node);
}

void history_load_nodes(struct history *history)
{
    ARRAY_FOREACH (store, history->stores, history->n_stores)
        STORE_FOREACH (row, store,
                       "SELECT node, revision, has_late_samples, data FROM nodes "
                       "WHERE revision > ? ORDER BY revision",
                       "i", store->revision)
            load_node(history, store, row);
}

/* Of a life that two stores have, the one that was followed for longer stays. */
static void drop_double(struct ledger *ledger, size_t first, size_t end)
{
    struct job_life **added = &ledger->lives[ledger->n_lives - 1];

    ARRAY_FOREACH (known, ledger->lives + first, end - first) {
        struct job_life *spare = *added;

        if (!lives_are_same(*known, *added))
            continue;
        if ((*added)->latest.to - (*added)->first_seen >
            (*known)->latest.to - (*known)->first_seen) {
            spare = *known;
            *known = *added;
        }
        life_free(spare);
        ledger->n_lives--;
        return;
    }
}

static struct job_life *load_life(struct ledger *ledger, struct store *store, sqlite3_stmt *row)
{
    struct job_node *node = *node_slot(store, sqlite3_column_int64(row, 1));
    const void *data = sqlite3_column_blob(row, 2);
    struct job_life *life =
        node ? life_unpack(ledger, node, data, (size_t) sqlite3_column_bytes(row, 2)) : NULL;

    if (!life)
        store_fail(store, "the record of a job is damaged");
    life->row = sqlite3_column_int64(row, 0);
    return life;
}

static void load_lives(struct history *history, const char *sql, const char *key)
{
    struct ledger *ledger = &history->ledger;
    size_t first = ledger->n_lives;

    ARRAY_FOREACH (store, history->stores, history->n_stores) {
        size_t end = ledger->n_lives;

        STORE_FOREACH (row, store, sql, "t", key) {
            struct job_life *life = load_life(ledger, store, row);

            if (ledger->pattern && !ledger_asks_for(ledger, life->path))
                life_free(ledger->lives[--ledger->n_lives]);
            else
                drop_double(ledger, first, end);
        }
    }
}

void history_load_key(struct history *history, const char *key)
{
    load_lives(history, SELECT_LIVES "WHERE key = ?", key);
}

/* A path has no space, and no character before '!' but that. */
void history_load_path_key(struct history *history, const char *key)
{
    load_lives(history, SELECT_LIVES "WHERE key >= ?1 AND key < ?1 || '!'", key);
}

void history_load_open_lives(struct history *history, struct job_node *node)
{
    STORE_FOREACH (row, history->stores,
                   SELECT_LIVES "WHERE node = ? AND open_until >= ? ORDER BY +life", "id",
                   node->row, node->last_time)
        node_resume_life(node, load_life(&history->ledger, history->stores, row));
}

static bool has_run(const struct sacct *sacct, const char *number, double start)
{
    ARRAY_FOREACH (job, sacct->jobs, sacct->count)
        if (job->start == start && text_equal(job->number, number))
            return true;
    return false;
}

static struct sacct_job sacct_job_of(sqlite3_stmt *row)
{
    struct sacct_job job = {.start = column_number(row, 7),
                            .end = column_number(row, 8),
                            .uid = (uint64_t) sqlite3_column_int64(row, 9)};
    const char **texts[] = {&job.number, &job.id,    &job.sluid, &job.first_sluid,
                            &job.name,   &job.state, &job.nodes};
    size_t size = 0;
    char *block;

    for (int i = 0; i < (int) ARRAY_SIZE(texts); i++)
        size += (size_t) sqlite3_column_bytes(row, i) + 1;
    block = xcalloc(size, 1);
    for (int i = 0; i < (int) ARRAY_SIZE(texts); i++) {
        if (column_text(row, i)) {
            *texts[i] = block;
            block = stpcpy(block, column_text(row, i)) + 1;
        }
    }
    return job;
}

void history_load_slurm(struct history *history, const char *id)
{
    struct sacct *sacct = &history->ledger.sacct;

    ARRAY_FOREACH (store, history->stores, history->n_stores)
        STORE_FOREACH (row, store,
                       "SELECT " SLURM_COLUMNS " FROM slurm_jobs "
                       "WHERE number = ?1 OR id = ?1 OR first_sluid = ?1",
                       "t", id)
            if (!has_run(sacct, column_text(row, 0), column_number(row, 7)))
                *ARRAY_APPEND(sacct->jobs, sacct->count) = sacct_job_of(row);
}

void store_save_slurm(struct store *store, const struct sacct_job *job)
{
    STORE_RUN(store,
              "REPLACE INTO slurm_jobs (" SLURM_COLUMNS ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
              "tttttttddi", job->number, job->id, job->sluid, job->first_sluid, job->name,
              job->state, job->nodes, job->start, job->end, (int64_t) job->uid);
}

void store_save_node(struct store *store, struct job_node *node)
{
    struct bytes packed = node_pack(node);

    STORE_RUN(store,
              "REPLACE INTO nodes VALUES "
              "(nullif(?, 0), (SELECT coalesce(max(revision), 0) + 1 FROM nodes), ?, ?)",
              "iib", node->row, (int64_t) node->has_late_samples, packed.data, packed.size);
    node->row = sqlite3_last_insert_rowid(store->db);
    *node_slot(store, node->row) = node;
    free(packed.data);
}

void store_save_life(struct store *store, struct job_life *life)
{
    double open_until = life_has_ended(life) ? life->last_seen + LONGEST_INTERVAL : INFINITY;
    struct bytes packed = life_pack(life);
    AUTO_FREE char *key = life_key(life);

    STORE_RUN(store, "REPLACE INTO lives VALUES (nullif(?, 0), ?, ?, ?, ?)", "itidb", life->row,
              key, life->node->row, open_until, packed.data, packed.size);
    STORE_RUN(store, "INSERT OR IGNORE INTO stale_keys VALUES (?, ?)", "td", key,
              life->latest.from);
    free(packed.data);
}
