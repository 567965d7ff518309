// SPDX-License-Identifier: GPL-2.0-or-later
/* Tables. Their rows are the objects that --json writes, so the text is a view of the same data. */
#pragma once

#include "render/json.h"
#include "render/number.h"

/* What becomes of a column when the table is too wide. */
enum fit {
    FIT_WHOLE,
    FIT_DROP,     /* It is left out, starting from the right. */
    FIT_CUT,      /* Its cells are shortened, but different ones stay different. */
    FIT_OWN_LINE, /* A cell that is too long goes on a line before its row. */
    FIT_WRAP,     /* It goes on below. Only the last column can. */
};

struct cell {
    char *text; /* The table frees it. NULL is an empty cell. */
    enum tone tone;
};

/* At most one column of a table has FIT_CUT or FIT_OWN_LINE. */
struct column {
    const char *heading; /* If the first column has none, the table has no line of headings. */
    const char *key;     /* In each row: "ipc", or "formulas/ipc" for one in an inner object. */
    enum style style;    /* For a number. A string is shown as it is. */
    bool is_text;        /* So it is aligned to the left. */
    enum fit fit;
    int min_width;                          /* For tables that must line up with each other. */
    struct cell (*cell)(const json_t *row); /* For a cell that is more than the key's value. */
    bool may_be_blank; /* A row without the number has an empty cell, and no dash. */
    bool is_optional;  /* It is left out if no row has a value for its key. */
    int name_width;    /* For FIT_CUT: other columns are dropped before it is cut to less. */
};

struct table {
    const struct column *columns;
    size_t n_columns;
    int indent;

    /*
     * Gives text to go under a row, or NULL. A repeated note refers to the first row that had it:
     * by its "name" or, if it has none, by its first column's key.
     */
    char *(*note)(const json_t *row);
};

/* `rows` is an array of objects. */
void table_write(struct printer *printer, const struct table *table, const json_t *rows);
