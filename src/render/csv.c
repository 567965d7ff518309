// SPDX-License-Identifier: GPL-2.0-or-later
#include "render/csv.h"

#include <string.h>

/* A spreadsheet would take a text that starts with one of these for a formula. */
#define FORMULA_STARTS "=+-@ "

static void write_field(FILE *out, const json_t *value)
{
    AUTO_FREE char *text =
        json_is_string(value) ? text_without_controls(json_string_value(value)) : NULL;

    if (json_is_number(value))
        fprintf(out, "%.15g", json_number_value(value));
    if (!text)
        return;
    fputs(text[0] != '\0' && strchr(FORMULA_STARTS, text[0]) ? "\"'" : "\"", out);
    for (const char *c = text; *c != '\0'; c++) {
        if (*c == '"')
            fputc('"', out);
        fputc(*c, out);
    }
    fputc('"', out);
}

void csv_write_rows(FILE *out, const char *keys, const json_t *rows)
{
    AUTO(printer_close) struct printer printer = printer_open(out);
    AUTO(strings_clear) struct strings names = strings_split(keys, ", ");
    AUTO_FREE char *headings = strings_join(&names, ",");
    const json_t *row;

    fprintf(printer.out, "%s\n", headings);
    for (size_t i = 0; (row = json_array_get(rows, i)); i++) {
        ARRAY_FOREACH (name, names.items, names.count) {
            write_field(out, json_object_get(row, *name));
            fputc(name + 1 < names.items + names.count ? ',' : '\n', out);
        }
    }
}
