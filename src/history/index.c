// SPDX-License-Identifier: GPL-2.0-or-later
/* One run of the index: it reads what is new, and then sums up the jobs that have changed. */
#include "history/history.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "history/workers.h"
#include "render/message.h"

/* A connection must not cross a fork, so each process opens its own. */
struct indexing {
    const char *path;
    struct history history;
    struct archives archives; /* Those that are new, by folder. */
    size_t *folders;          /* The index of each folder's first, and then their count. */
    size_t n_folders;
    int64_t *late_nodes;
    size_t n_late_nodes;
};

static struct store *connect_to(struct indexing *indexing)
{
    if (indexing->history.n_stores == 0)
        history_add_store(&indexing->history, indexing->path, STORE_WRITE);
    return indexing->history.stores;
}

static void disconnect(void *context)
{
    struct history *history = &((struct indexing *) context)->history;

    history_close(history);
    *history = (struct history){.rules = history->rules};
}

/* A second run waits for the first. Closing the file itself would drop SQLite's own locks. */
static int lock(const char *path)
{
    AUTO_FREE char *name = xasprintf("%s-lock", path);
    int fd = open(name, O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

    if (fd < 0 || flock(fd, LOCK_EX) < 0)
        quit(EXIT_FAILURE, "cannot write the history %s: %m", path);
    return fd;
}

/* Only those who can read every archive may read the file. It is never opened up again. */
static void restrict_access(const char *path, const struct archives *archives)
{
    static const char *const endings[] = {"", "-wal", "-shm"};
    bool is_new = mknod(path, S_IFREG | 0600, 0) == 0;
    mode_t allowed = 0777, mask = umask(0);
    struct stat status;

    umask(mask);
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    if (is_new)
        status.st_mode = 0644 & ~mask;
    ARRAY_FOREACH (archive, archives->items, archives->count)
        if (archive->size > 0 && !(archive->readers & S_IROTH))
            allowed &= archive->readers != 0 && archive->group == status.st_gid ? 0770 : 0700;
    ARRAY_FOREACH (ending, endings, ARRAY_SIZE(endings)) {
        AUTO_FREE char *name = xasprintf("%s%s", path, *ending);
        mode_t mode = status.st_mode & allowed;
        struct stat now;

        if (stat(name, &now) == 0 && (now.st_mode & 0777) != mode && chmod(name, mode) < 0)
            quit(EXIT_FAILURE, "cannot make %s as private as the archives: %m", name);
    }
}

static size_t folder_length(const struct archive *archive)
{
    return (size_t) (strrchr(archive->path, '/') - archive->path);
}

static void divide_by_folder(struct indexing *indexing)
{
    const struct archives *archives = &indexing->archives;

    for (size_t i = 0; i <= archives->count; i++) {
        const struct archive *archive = i < archives->count ? &archives->items[i] : NULL;

        if (!archive || i == 0 || folder_length(archive) != folder_length(archive - 1) ||
            strncmp(archive->path, archive[-1].path, folder_length(archive)) != 0)
            *ARRAY_APPEND(indexing->folders, indexing->n_folders) = i;
    }
    indexing->n_folders--;
}

/* An archive that cannot be read is put down to a node, so the others come first. */
static void read_folder(void *context, size_t index)
{
    struct indexing *indexing = context;
    struct archive *archives = &indexing->archives.items[indexing->folders[index]];
    size_t count = indexing->folders[index + 1] - indexing->folders[index];

    connect_to(indexing);
    ARRAY_FOREACH (archive, archives, count)
        archive_open(archive);
    archives_sort(archives, count);
    for (int can_be_read = 1; can_be_read >= 0; can_be_read--) {
        ARRAY_FOREACH (archive, archives, count) {
            if (archive->can_be_read == can_be_read) {
                history_ingest(&indexing->history, archive);
                workers_count_step();
            }
        }
    }
}

static void reread_node(void *context, size_t index)
{
    struct indexing *indexing = context;

    connect_to(indexing);
    history_reread_node(&indexing->history, indexing->late_nodes[index]);
    workers_count_step();
}

static void forget_deleted(struct store *store, const struct archives *archives)
{
    AUTO(map_clear) struct map listed = {0};
    AUTO(strings_clear) struct strings gone = {0};

    ARRAY_FOREACH (archive, archives->items, archives->count)
        map_add(&listed, archive->path, archive);
    STORE_FOREACH (row, store, "SELECT path FROM archives", "") {
        AUTO(archives_clear) struct archives found = {0};

        if (map_get(&listed, column_text(row, 0)))
            continue;
        archives_list(&found, column_text(row, 0));
        if (found.count == 1 && found.items[0].signature == 0)
            strings_take(&gone, xstrdup(column_text(row, 0)));
    }
    ARRAY_FOREACH (path, gone.items, gone.count)
        STORE_RUN(store, "DELETE FROM archives WHERE path = ?", "t", *path);
}

static bool read_new(struct indexing *indexing, const struct strings *places)
{
    struct store *store = connect_to(indexing);
    bool is_well;

    STORE_RUN(store, "BEGIN IMMEDIATE", "");
    ARRAY_FOREACH (place, places->items, places->count)
        STORE_RUN(store, "INSERT OR IGNORE INTO places VALUES (?)", "t", *place);
    forget_deleted(store, &indexing->archives);
    history_keep_new(&indexing->history, &indexing->archives);
    STORE_RUN(store, "COMMIT", "");
    disconnect(indexing);
    divide_by_folder(indexing);
    is_well = workers_run(&(struct tasks){indexing->n_folders, indexing->archives.count, "archives",
                                          indexing, read_folder, disconnect});

    store = connect_to(indexing);
    STORE_FOREACH (row, store, "SELECT node FROM nodes WHERE has_late_samples", "")
        *ARRAY_APPEND(indexing->late_nodes, indexing->n_late_nodes) = sqlite3_column_int64(row, 0);
    disconnect(indexing);
    return workers_run(&(struct tasks){indexing->n_late_nodes, indexing->n_late_nodes,
                                       "nodes with late archives", indexing, reread_node,
                                       disconnect}) &&
           is_well;
}

static size_t sum_up(struct indexing *indexing)
{
    struct store *store = connect_to(indexing);
    struct strings *warnings = &indexing->history.ledger.warnings;
    AUTO(map_clear) struct map said = {0};
    bool may_ask_slurm = true;
    size_t total, done = 0;

    store_mark_stale_jobs(store, indexing->history.rules);
    total = (size_t) STORE_RUN(store, "SELECT count(*) FROM stale_keys", "");
    for (size_t count; (count = history_refresh(&indexing->history, store, &may_ask_slurm)) > 0;) {
        progress_show("jobs", done += count, total);
        ARRAY_FOREACH (warning, warnings->items, warnings->count)
            if (map_mark(&said, "%s", *warning))
                say("%s", *warning);
        strings_clear(warnings);
    }
    return done;
}

/* A life goes with its job, so that no job is left with only some of its nodes. */
static void drop_key(struct history *history, const char *key, double time)
{
    AUTO(attempts_clear) struct attempts attempts = {0};

    history_load_key(history, key);
    history->ledger.sacct.was_asked = true;
    attempts = attempts_join(&history->ledger);
    ARRAY_FOREACH (attempt, attempts.items, attempts.count)
        if (attempt->record.to < time && !attempt->record.is_running)
            ARRAY_FOREACH (life, attempt->lives, attempt->n_lives)
                STORE_RUN(history->stores, "DELETE FROM lives WHERE life = ?", "i", (*life)->row);
    ledger_drop_lives(&history->ledger);
}

static size_t drop_old(struct indexing *indexing, double time)
{
    struct store *store = connect_to(indexing);
    size_t count;

    STORE_RUN(store, "BEGIN IMMEDIATE", "");
    history_load_nodes(&indexing->history);
    STORE_FOREACH (row, store, "SELECT key FROM jobs WHERE ended < ?", "d", time)
        drop_key(&indexing->history, column_text(row, 0), time);
    STORE_RUN(store, "DELETE FROM jobs WHERE ended < ? AND NOT running", "d", time);
    count = (size_t) sqlite3_changes(store->db);
    STORE_RUN(store, "DELETE FROM slurm_jobs WHERE end < ?", "d", time - DAY);
    STORE_RUN(store,
              "REPLACE INTO settings SELECT 'dropped_before', max(?1, coalesce(max(value), ?1)) "
              "FROM settings WHERE name = 'dropped_before'",
              "d", time);
    STORE_RUN(store, "COMMIT", "");
    return count;
}

json_t *index_archives(const struct index_request *request, const struct rules *rules)
{
    struct indexing indexing = {request->path, {.rules = rules}};
    int locked = lock(request->path);
    size_t n_archives, n_changed, n_dropped = 0;
    json_t *figures = NULL;
    bool is_well;

    ARRAY_FOREACH (place, request->places.items, request->places.count)
        archives_list(&indexing.archives, *place);
    n_archives = indexing.archives.count;
    restrict_access(request->path, &indexing.archives);
    is_well = read_new(&indexing, &request->places);
    n_changed = sum_up(&indexing);
    if (!isnan(request->drop_before))
        n_dropped = drop_old(&indexing, request->drop_before);
    if (is_well)
        figures = OBJECT({"db", text_json(request->path)}, {"archives", whole_json(n_archives)},
                         {"archives_read", whole_json(indexing.archives.count)},
                         {"jobs_changed", whole_json(n_changed)},
                         {"jobs_dropped", whole_json(n_dropped)});
    disconnect(&indexing);
    archives_clear(&indexing.archives);
    free(indexing.folders);
    free(indexing.late_nodes);
    close(locked);
    return figures;
}
