// SPDX-License-Identifier: GPL-2.0-or-later
/* One SQLite file of jobs. A failure ends the program, and SQLite undoes the open transaction. */
#pragma once

#include <sqlite3.h>

#include "base/map.h"
#include "render/json.h"

enum store_mode {
    STORE_READ,
    STORE_WRITE, /* It is made if it does not exist. */
};

struct store {
    sqlite3 *db;
    char *path;
    struct map statements; /* By their text. */

    struct job_node **nodes; /* By row, those that have been loaded. */
    size_t n_nodes;
    int64_t revision; /* The latest of those nodes'. */
};

/* With no path, it is a temporary one. */
struct store store_open(const char *path, enum store_mode mode);
void store_close(struct store *store);

/*
 * The statement, with an argument for each letter of `types`: i for an int64_t, d for a double,
 * t for a text, and b for bytes and their size_t. NAN and NULL are SQL's NULL. Texts are copied.
 * The same text gives the same statement, so that must have been read to its end.
 */
sqlite3_stmt *store_query(struct store *store, const char *sql, const char *types, ...);

/* False after the last row. */
bool store_next(struct store *store, sqlite3_stmt *statement);

/* Runs it to its end, and returns the first column of its last row, or NAN. */
double store_finish(struct store *store, sqlite3_stmt *statement);

#define STORE_RUN(store, ...) store_finish(store, store_query(store, __VA_ARGS__))
#define STORE_FOREACH(row, store, ...)                                                             \
    for (sqlite3_stmt *row = store_query(store, __VA_ARGS__); store_next(store, row);)

/* NULL and NAN stand for SQL's NULL. The text lasts until the next row. */
const char *column_text(sqlite3_stmt *row, int column);
double column_number(sqlite3_stmt *row, int column);

/* An object with a key for each column. */
json_t *columns_json(sqlite3_stmt *row);

_Noreturn void store_fail(const struct store *store, const char *cause);
