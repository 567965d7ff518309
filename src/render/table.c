// SPDX-License-Identifier: GPL-2.0-or-later
#include "render/table.h"

#include <libsmartcols/libsmartcols.h>
#include <string.h>
#include <sys/param.h>

#include "base/map.h"

#define CUT ".."

enum {
    GUTTER = 2,
    NOTE_INDENT = 4,
    MIN_NAME_WIDTH = 12,
    MIN_WRAP_WIDTH = 20,
};

/* A column's cells, from the heading down. */
struct strip {
    const struct column *column;
    struct strings texts;
    enum tone *tones;
    int width;
    bool is_dropped;
};

static struct cell cell_at(const struct column *column, const json_t *row)
{
    if (column->cell)
        return column->cell(row);
    if (column->is_text || text_at(row, column->key))
        return (struct cell){text_copy(text_at(row, column->key))};
    if (column->may_be_blank && !json_is_number(value_at(row, column->key)))
        return (struct cell){0};
    return (struct cell){xstrdup(NUMBER(number_at(row, column->key), column->style))};
}

static struct strip fill_strip(const struct column *column, const json_t *rows)
{
    size_t n_lines = 1 + json_array_size(rows);
    struct strip strip = {column, .tones = xcalloc(n_lines, sizeof(enum tone)), column->min_width};

    for (size_t i = 0; i < n_lines; i++) {
        struct cell cell = i == 0 ? (struct cell){text_copy(column->heading), TONE_BOLD}
                                  : cell_at(column, json_array_get(rows, i - 1));

        strings_take(&strip.texts, text_printable(cell.text ? cell.text : ""));
        strip.tones[i] = cell.tone;
        strip.width = MAX(strip.width, (int) strlen(strip.texts.items[i]));
        free(cell.text);
    }
    return strip;
}

/* The part that ends `back` characters before the name does. */
static char *cut(const char *name, size_t width, size_t back)
{
    size_t length = strlen(name), room = width - strlen(CUT) * (back > 0 ? 2 : 1);

    if (length <= width)
        return xstrdup(name);
    if (length <= back + room)
        return xasprintf("%.*s" CUT, (int) (width - strlen(CUT)), name);
    return xasprintf(CUT "%.*s%s", (int) room, name + length - back - room, back > 0 ? CUT : "");
}

static bool are_distinct(const struct strings *names, const struct strings *cuts)
{
    AUTO(map_clear) struct map seen = {0};

    for (size_t i = 0; i < cuts->count; i++) {
        const char *other = map_get(&seen, cuts->items[i]);

        if (other && strcmp(other, names->items[i]) != 0)
            return false;
        map_add(&seen, cuts->items[i], names->items[i]);
    }
    return true;
}

/* The end of a path says the most. If no part tells the names apart, they stay whole. */
static void shorten_names(struct strings *names, size_t width)
{
    size_t longest = 0;

    ARRAY_FOREACH (name, names->items, names->count)
        longest = MAX(longest, strlen(*name));
    if (longest <= width)
        return;
    for (size_t back = 0; back < longest; back += width / 4) {
        struct strings cuts = {0};

        ARRAY_FOREACH (name, names->items, names->count)
            strings_take(&cuts, cut(*name, width, back));
        if (are_distinct(names, &cuts)) {
            strings_clear(names);
            *names = cuts;
            return;
        }
        strings_clear(&cuts);
    }
}

static bool holds_names(const struct strip *strip)
{
    return strip->column->fit == FIT_CUT || strip->column->fit == FIT_OWN_LINE;
}

static int least_name_width(const struct strip *strip)
{
    return MAX(MIN_NAME_WIDTH, strip->column->name_width);
}

/* Drops columns until the rest can fit. The names and a wrapped column share what is left over. */
static void fit_strips(struct strip *strips, size_t count, int room)
{
    int wrapped_excess = 0;

    room += GUTTER;
    ARRAY_FOREACH (strip, strips, count) {
        if (strip->column->fit == FIT_WRAP) {
            wrapped_excess = MAX(strip->width - MIN_WRAP_WIDTH, 0);
            strip->width -= wrapped_excess;
        }
        room -= GUTTER +
                (holds_names(strip) ? MIN(strip->width, least_name_width(strip)) : strip->width);
    }
    for (size_t i = count; i-- > 0 && room < 0;) {
        strips[i].is_dropped = strips[i].column->fit == FIT_DROP;
        if (strips[i].is_dropped)
            room += GUTTER + strips[i].width;
    }
    room -= MIN(wrapped_excess, room / 2);
    ARRAY_FOREACH (strip, strips, count) {
        if (holds_names(strip))
            strip->width = MIN(strip->width, least_name_width(strip) + MAX(room, 0));
        if (strip->column->fit == FIT_CUT)
            shorten_names(&strip->texts, (size_t) strip->width);
    }
}

static bool is_too_long(const struct strip *strip, size_t line)
{
    return holds_names(strip) && (int) strlen(strip->texts.items[line]) > strip->width;
}

/* Gives a line of text for each line of cells. A wrapped column is left out. */
static char *lay_out(const struct strip *strips, size_t count, bool has_colour)
{
    struct libscols_table *layout = scols_new_table();
    char *text = NULL;

    /* The headings are an ordinary line, since the library's own cannot be left empty. */
    scols_table_enable_noheadings(layout, true);
    scols_table_enable_noencoding(layout, true);
    scols_table_enable_colors(layout, has_colour);
    scols_table_set_termforce(layout, SCOLS_TERMFORCE_NEVER);
    scols_table_set_column_separator(layout, "  ");
    ARRAY_FOREACH (strip, strips, count)
        if (!strip->is_dropped && strip->column->fit != FIT_WRAP)
            scols_table_new_column(layout, "", strip->width,
                                   strip->column->is_text ? 0 : SCOLS_FL_RIGHT);
    for (size_t i = 0; i < strips->texts.count; i++) {
        struct libscols_line *line = scols_table_new_line(layout, NULL);
        size_t place = 0;

        ARRAY_FOREACH (strip, strips, count) {
            struct libscols_cell *cell;

            if (strip->is_dropped || strip->column->fit == FIT_WRAP)
                continue;
            cell = scols_line_get_cell(line, place++);
            scols_cell_set_data(cell, is_too_long(strip, i) ? "" : strip->texts.items[i]);
            scols_cell_set_color(cell, tone_escape(strip->tones[i]));
        }
    }
    if (scols_print_table_to_string(layout, &text) < 0)
        out_of_memory();
    scols_unref_table(layout);
    return text;
}

/* Without the escape sequences of its colours. */
static int visible_width(const char *line, int length)
{
    int width = length;

    for (const char *escape = line; (escape = strchr(escape, '\033')); escape++)
        width -= (int) strcspn(escape, "m") + 1;
    return width;
}

static void write_line(struct printer *printer, const struct table *table,
                       const struct strip *strips, size_t index, const char *line)
{
    const struct strip *last = &strips[table->n_columns - 1];
    int length = (int) strlen(line), width = 0;

    ARRAY_FOREACH (strip, strips, table->n_columns) {
        if (is_too_long(strip, index))
            print_line(printer, table->indent + width, strip->tones[index], "%s",
                       strip->texts.items[index]);
        if (!strip->is_dropped && strip->column->fit != FIT_WRAP)
            width += strip->width + GUTTER;
    }
    while (length > 0 && line[length - 1] == ' ')
        length--;
    fprintf(printer->out, "%*s%.*s", table->indent, "", length, line);
    printer->column = table->indent + visible_width(line, length);
    if (last->column->fit == FIT_WRAP && last->texts.items[index][0] != '\0')
        print_at(printer, table->indent + width, last->tones[index], "%s",
                 last->texts.items[index]);
    print_newline(printer);
}

static void write_note(struct printer *printer, const struct table *table, const json_t *row,
                       struct map *told)
{
    AUTO_FREE char *note = table->note ? table->note(row) : NULL;
    int indent = table->indent + NOTE_INDENT;
    const char **first;

    if (!note)
        return;
    first = map_make(told, note, sizeof(*first));
    if (*first && strlen(note) > strlen("the same as for ") + strlen(*first))
        print_line(printer, indent, TONE_PLAIN, "the same as for %s", *first);
    else
        print_line(printer, indent, TONE_PLAIN, "%s", note);
    if (!*first)
        *first = text_at(row, "name");
    if (!*first && table->columns->key)
        *first = text_at(row, table->columns->key);
}

static bool is_shown(const struct column *column, const json_t *rows)
{
    if (!column->is_optional)
        return true;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *value = value_at(json_array_get(rows, i), column->key);

        if (value && !json_is_null(value))
            return true;
    }
    return false;
}

static void write_columns(struct printer *printer, const struct table *table, const json_t *rows)
{
    AUTO_FREE struct strip *strips = xcalloc(table->n_columns, sizeof(*strips));
    AUTO(map_clear) struct map told = {0};
    AUTO_FREE char *text = NULL;
    char *rest;

    for (size_t i = 0; i < table->n_columns; i++)
        strips[i] = fill_strip(&table->columns[i], rows);
    fit_strips(strips, table->n_columns, printer->width - table->indent);
    text = lay_out(strips, table->n_columns, printer->has_colour);
    rest = text;
    print_end_line(printer);
    for (size_t i = 0; rest && i < strips->texts.count; i++) {
        const char *line = strsep(&rest, "\n");

        if (i > 0 || table->columns->heading)
            write_line(printer, table, strips, i, line);
        if (i > 0)
            write_note(printer, table, json_array_get(rows, i - 1), &told);
    }
    ARRAY_FOREACH (strip, strips, table->n_columns) {
        strings_clear(&strip->texts);
        free(strip->tones);
    }
}

void table_write(struct printer *printer, const struct table *table, const json_t *rows)
{
    AUTO_FREE struct column *columns = xcalloc(table->n_columns, sizeof(*columns));
    struct table shown = {columns, 0, table->indent, table->note};

    ARRAY_FOREACH (column, table->columns, table->n_columns)
        if (is_shown(column, rows))
            columns[shown.n_columns++] = *column;
    write_columns(printer, &shown, rows);
}
