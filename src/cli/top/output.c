// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes one interval, as a table or as JSON. */
#include "cli/top/top.h"

#include <math.h>
#include <sys/param.h>

#include "cli/format.h"

enum {
    N_HEADING_LINES = 3,
    MIN_NAME_WIDTH = 14,
};

static const struct {
    const char *heading;
    int width;
} columns[N_COLUMNS] = {{"CPUs", 7}, {"GHz", 7},   {"IPC", 6}, {"Misses/s", 9}, {"Retire", 7},
                        {"Back", 5}, {"Front", 6}, {"Bad", 5}, {"", 11}};

static char *format_cell(enum column column, double figure)
{
    if (column <= COLUMN_IPC || isnan(figure))
        return format_fixed(figure);
    if (column == COLUMN_MISSES || column == COLUMN_EXTRA)
        return format_figure(figure, NULL, "");
    return xasprintf("%.0f%%", 100 * figure);
}

/* A narrow terminal loses the last columns, but never the one that is sorted by. */
static int choose_columns(const struct top *top, int room, bool *is_shown)
{
    int used = top->sorted_by < N_COLUMNS ? columns[top->sorted_by].width : 0;

    for (enum column column = 0; column < N_COLUMNS; column++) {
        is_shown[column] = column == top->sorted_by;
        if (is_shown[column] || (!top->columns[column] && column != COLUMN_IPC) ||
            used + columns[column].width > room)
            continue;
        is_shown[column] = true;
        used += columns[column].width;
    }
    return used;
}

static void write_heading(struct printer *printer, const struct top *top)
{
    AUTO_FREE char *time = format_date(top->time, "%F %T");
    AUTO_FREE char *interval = format_seconds(top->interval);
    AUTO_FREE char *watts = format_scaled(top->watts, "W");
    AUTO_FREE char *bandwidth = format_scaled(top->bandwidth, "B/s");

    print_at(printer, 0, TONE_BOLD, "%s, %s, over %s", top->feed.host, time, interval);
    print_at(printer, 0, TONE_PLAIN, "Power %s   Memory %s%s", watts, bandwidth,
             top->was_paused ? "   perfalloc has held counters" : "");
    print_newline(printer);
}

static void write_cells(struct printer *printer, const struct top *top, const struct top_row *row,
                        int end, const bool *is_shown)
{
    for (enum column column = 0; column < N_COLUMNS; column++) {
        AUTO_FREE char *text =
            row ? format_cell(column, row->figures[column])
                : xstrndup(column == COLUMN_EXTRA && is_shown[column] ? top->sort_name
                                                                      : columns[column].heading,
                           (size_t) columns[column].width - 1);

        end += is_shown[column] ? columns[column].width : 0;
        if (is_shown[column])
            print_before(printer, end, row ? TONE_PLAIN : TONE_BOLD, "%s", text);
    }
    print_newline(printer);
}

void top_write_text(const struct top *top, int max_lines)
{
    static const char *const nouns[N_TOP_SCOPES] = {"Job", "CPU", "Package"};
    AUTO(printer_close) struct printer printer = printer_open_wide(stdout);
    AUTO(strings_clear) struct strings names = {0};
    size_t max_rows = (size_t) MAX(max_lines - N_HEADING_LINES - 2, 1);
    size_t count = MIN(top->n_rows, max_rows);
    bool is_shown[N_COLUMNS], has_marks = false;
    int used = choose_columns(top, printer.width - MIN_NAME_WIDTH, is_shown), left;

    ARRAY_FOREACH (row, top->rows, top->n_rows)
        strings_take(&names, text_printable(row->id ? row->id : row->path));
    left = old_shorten_names(&names, printer.width - used - 1) + 1;
    write_heading(&printer, top);
    print_at(&printer, 0, TONE_BOLD, "%s", nouns[top->scope]);
    write_cells(&printer, top, NULL, left, is_shown);
    for (size_t i = 0; i < count; i++) {
        print_at(&printer, 0, TONE_PLAIN, "%s%s", names.items[i],
                 top->rows[i].is_incomplete ? "*" : "");
        write_cells(&printer, top, &top->rows[i], left, is_shown);
        has_marks |= top->rows[i].is_incomplete;
    }
    if (top->n_rows == 0)
        print_at(&printer, 0, TONE_DOUBT, "%s",
                 top->scope == BY_JOB ? "no job is followed now; --by cpu shows the CPUs"
                                      : "cycles are not counted; see 'pcp perfevent status'");
    else if (count < top->n_rows)
        print_at(&printer, 0, TONE_PLAIN, "and %zu more%s", top->n_rows - count,
                 has_marks ? "; * incomplete" : "");
    else if (has_marks)
        print_at(&printer, 0, TONE_DOUBT, "* its totals are incomplete");
    if (printer.column > 0)
        print_newline(&printer);
}

json_t *top_json(const struct top *top)
{
    json_t *rows = json_array();

    ARRAY_FOREACH (row, top->rows, top->n_rows) {
        json_t *object =
            OBJECT({"name", text_json(row->path)}, {"id", text_json(row->id)},
                   {"complete", top->complete ? json_boolean(!row->is_incomplete) : json_null()});

        for (enum column column = 0; column < N_COLUMNS; column++)
            json_object_set_new(object, column_names[column],
                                number_json(column == COLUMN_EXTRA && top->sorted_by < N_COLUMNS
                                                ? row->key
                                                : row->figures[column]));
        json_array_append_new(rows, object);
    }
    return OBJECT({"host", text_json(top->feed.host)}, {"time", number_json(top->time)},
                  {"interval", number_json(top->interval)}, {"watts", number_json(top->watts)},
                  {"memory_bandwidth", number_json(top->bandwidth)},
                  {"paused", json_boolean(top->was_paused)}, {"rows", rows});
}
