// SPDX-License-Identifier: GPL-2.0-or-later
#include "history/store.h"

#include <math.h>
#include <string.h>

#include "render/message.h"

#define APPLICATION_ID 1346712146 /* "PEFR" */
#define SCHEMA_VERSION 1

#define TEXT_OF(number) #number
#define SET_PRAGMA(name, number) "PRAGMA " name " = " TEXT_OF(number) ";"

/* Only writers ever wait, and for each other. */
enum {
    PATIENCE_MILLISECONDS = 600 * 1000
};

EMBED(schema_text, "src/history/schema.sql");

void store_fail(const struct store *store, const char *cause)
{
    quit(EXIT_FAILURE, "the history %s: %s", store->path, cause);
}

static void check(const struct store *store, int result)
{
    AUTO_FREE char *cause = NULL;

    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return;
    cause = xstrdup(sqlite3_errmsg(store->db));
    if (result == SQLITE_CANTOPEN || result == SQLITE_IOERR)
        text_append(&cause, ": ", "%s", strerror(sqlite3_system_errno(store->db)));
    if ((result == SQLITE_FULL || result == SQLITE_IOERR) &&
        sqlite3_db_readonly(store->db, "main") == 0)
        text_append(&cause, "; ", "what it had is safe, and the next run goes on from there");
    store_fail(store, cause);
}

static void run_script(struct store *store, const char *sql)
{
    check(store, sqlite3_exec(store->db, sql, NULL, NULL, NULL));
}

static void make_tables(struct store *store)
{
    run_script(store, "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE");
    run_script(store, schema_text);
    run_script(store, SET_PRAGMA("application_id", APPLICATION_ID)
                          SET_PRAGMA("user_version", SCHEMA_VERSION) "COMMIT");
}

static void check_version(struct store *store, enum store_mode mode)
{
    double version = STORE_RUN(store, "PRAGMA user_version", "");
    bool is_ours = STORE_RUN(store, "PRAGMA application_id", "") == APPLICATION_ID;
    bool is_empty = !is_ours && STORE_RUN(store, "SELECT count(*) FROM sqlite_master", "") == 0;

    if (is_empty && mode == STORE_WRITE)
        make_tables(store);
    else if (is_empty)
        store_fail(store, "it is empty; 'pcp perfevent index' fills it");
    else if (!is_ours)
        store_fail(store, "this database is not a history of jobs; name another file");
    else if (version > SCHEMA_VERSION)
        quit(EXIT_FAILURE,
             "the history %s has version %.0f, and this release knows only up to %d; upgrade it",
             store->path, version, SCHEMA_VERSION);
}

struct store store_open(const char *path, enum store_mode mode)
{
    struct store store = {.path = xstrdup(path ? path : "in temporary space")};
    int flags =
        mode == STORE_READ ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;

    /* SQLite gives names such as ":memory:" and "file:x" meanings of their own. */
    AUTO_FREE char *file = path ? xasprintf("%s%s", path[0] == '/' ? "" : "./", path) : xstrdup("");

    check(&store, sqlite3_open_v2(file, &store.db, flags | SQLITE_OPEN_NOMUTEX, NULL));
    sqlite3_busy_timeout(store.db, PATIENCE_MILLISECONDS);

    /* A reader who may not write in its folder needs the files beside it to stay. */
    sqlite3_file_control(store.db, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    check_version(&store, mode);
    run_script(&store, "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL;"
                       "PRAGMA cache_size = -16384; PRAGMA journal_size_limit = 0");
    return store;
}

void store_close(struct store *store)
{
    for (sqlite3_stmt *statement; store->db && (statement = sqlite3_next_stmt(store->db, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(store->db);
    map_clear(&store->statements);
    free(store->nodes);
    free(store->path);
    *store = (struct store){0};
}

static int bind(sqlite3_stmt *statement, int place, char type, va_list *arguments)
{
    const void *bytes;

    if (type == 'i')
        return sqlite3_bind_int64(statement, place, va_arg(*arguments, int64_t));
    if (type == 'd')
        return sqlite3_bind_double(statement, place, va_arg(*arguments, double));
    bytes = va_arg(*arguments, const void *);

    /* NOLINTBEGIN(performance-no-int-to-ptr): SQLITE_TRANSIENT is one. */
    if (type == 't')
        return sqlite3_bind_text(statement, place, bytes, -1, SQLITE_TRANSIENT);
    return sqlite3_bind_blob64(statement, place, bytes, va_arg(*arguments, size_t),
                               SQLITE_TRANSIENT);
    /* NOLINTEND(performance-no-int-to-ptr) */
}

sqlite3_stmt *store_query(struct store *store, const char *sql, const char *types, ...)
{
    sqlite3_stmt **statement = map_make(&store->statements, sql, sizeof(sqlite3_stmt *));
    int n_places;
    va_list arguments;

    if (!*statement)
        check(store, sqlite3_prepare_v2(store->db, sql, -1, statement, NULL));
    sqlite3_reset(*statement);
    n_places = sqlite3_bind_parameter_count(*statement);
    va_start(arguments, types);
    for (int i = 0; types[i] != '\0' && i < n_places; i++)
        check(store, bind(*statement, i + 1, types[i], &arguments));
    va_end(arguments);
    return *statement;
}

bool store_next(struct store *store, sqlite3_stmt *statement)
{
    int result = sqlite3_step(statement);

    check(store, result);
    return result == SQLITE_ROW;
}

double store_finish(struct store *store, sqlite3_stmt *statement)
{
    double value = NAN;

    while (store_next(store, statement))
        value = column_number(statement, 0);
    return value;
}

const char *column_text(sqlite3_stmt *row, int column)
{
    return (const char *) sqlite3_column_text(row, column);
}

double column_number(sqlite3_stmt *row, int column)
{
    sqlite3_value *value = sqlite3_column_value(row, column);

    return sqlite3_value_type(value) == SQLITE_NULL ? NAN : sqlite3_value_double(value);
}

json_t *columns_json(sqlite3_stmt *row)
{
    json_t *object = json_object();

    for (int i = 0; i < sqlite3_column_count(row); i++) {
        int type = sqlite3_column_type(row, i);

        json_object_set_new_nocheck(object, sqlite3_column_name(row, i),
                                    type == SQLITE_INTEGER
                                        ? json_integer(sqlite3_column_int64(row, i))
                                    : type == SQLITE_TEXT ? text_json(column_text(row, i))
                                                          : number_json(column_number(row, i)));
    }
    return object;
}
