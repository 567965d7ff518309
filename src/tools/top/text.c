// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes one interval as a table. */
#include "tools/top/top.h"

#include <sys/param.h>

#include "views/text.h"

/* A smaller wait is shown as 0.00, and needs no cause. */
#define LEAST_WAIT 0.005

/* The two lines of the title, the headings, the footnote, and the cursor's. */
enum {
    N_OTHER_LINES = 5
};

const struct column top_columns[] = {
    {"CPUs", "cpus", STYLE_FIXED},           {"Used", "efficiency", STYLE_SHARE},
    {"Wait", "waiting", STYLE_FIXED},        {"GHz", "clock", STYLE_FIXED},
    {"Gcycles/s", "ghz", STYLE_FIXED},       {"IPC", "ipc", STYLE_FIXED},
    {"Misses/s", "misses", STYLE_SHORT},     {"Retire", "retiring", STYLE_SHARE},
    {"Back", "backend_bound", STYLE_SHARE},  {"Front", "frontend_bound", STYLE_SHARE},
    {"Bad", "bad_speculation", STYLE_SHARE}, {NULL, "sorted_by", STYLE_SHORT},
};

static bool is_partial(const json_t *row)
{
    return json_is_false(json_object_get(row, "complete"));
}

static struct cell name_cell(const json_t *row)
{
    AUTO_FREE char *label =
        job_label(text_at(row, "kind"), text_at(row, "id"), text_at(row, "name"));

    return (struct cell){xasprintf("%s%s", label, is_partial(row) ? "*" : "")};
}

/* The threads that waited, and what most of them waited for. */
static struct cell wait_cell(const json_t *row)
{
    json_t *waits = json_object_get(row, "waits"), *wait;
    const char *key, *cause = "";
    double most = LEAST_WAIT;

    json_object_foreach (waits, key, wait) {
        if (json_number_value(wait) >= most) {
            most = json_number_value(wait);
            cause = key;
        }
    }
    return (struct cell){xasprintf("%s%s%s", cause, cause[0] ? " " : "",
                                   NUMBER(number_at(row, "waiting"), STYLE_FIXED))};
}

/* A column in which no row has a value is left out. So are the cycles, where there is a clock. */
static bool is_shown(const struct top *top, const char *key, const json_t *rows)
{
    if (text_equal(key, top->sort_key))
        return true;
    if (strcmp(key, "sorted_by") == 0 || (strcmp(key, "ghz") == 0 && top->scope == BY_JOB))
        return false;
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!isnan(number_at(json_array_get(rows, i), key)))
            return true;
    return false;
}

/* A narrow terminal loses the last columns, but never the one that is sorted by. */
static void write_rows(struct printer *printer, const struct top *top, const json_t *rows)
{
    static const char *const nouns[N_TOP_SCOPES] = {"Job", "CPU", "Package"};
    struct column columns[3 + N_TOP_COLUMNS] = {
        {nouns[top->scope], .is_text = true, .fit = FIT_CUT, .cell = name_cell,
         .name_width = JOB_NAME_WIDTH},
        {"User", "user", .is_text = true, .is_optional = true, .cell = user_cell}};
    const char *level = text_at(top->interval, "cache_level");
    AUTO_FREE char *misses = level ? xasprintf("%s miss/s", level) : NULL;
    size_t count = 2;

    ARRAY_FOREACH (figure, top_columns, N_TOP_COLUMNS) {
        if (!is_shown(top, figure->key, rows))
            continue;
        columns[count] = *figure;
        columns[count].heading = figure->heading ? figure->heading : top->sort_name;
        if (strcmp(figure->key, "waiting") == 0)
            columns[count].cell = wait_cell;
        if (misses && strcmp(figure->key, "misses") == 0)
            columns[count].heading = misses;
        columns[count].min_width = 5; /* So that the columns stand still as the figures change. */
        columns[count++].fit = text_equal(figure->key, top->sort_key) ? FIT_WHOLE : FIT_DROP;
    }
    columns[count++] = finding_column;
    table_write(printer, &(struct table){columns, count}, rows);
}

void top_write_text(const struct top *top, int max_lines)
{
    AUTO(printer_close) struct printer printer = printer_open_wide(stdout);
    const json_t *interval = top->interval, *all = json_object_get(interval, "rows");
    size_t n_rows = json_array_size(all);
    size_t n_shown = MIN(n_rows, (size_t) MAX(max_lines - N_OTHER_LINES, 1));
    json_auto_t *rows = json_array();
    bool has_marks = false;

    for (size_t i = 0; i < n_shown; i++) {
        json_array_append(rows, json_array_get(all, i));
        has_marks |= is_partial(json_array_get(all, i));
    }
    print_line(&printer, 0, TONE_BOLD, "%s, %s, over %s", text_at(interval, "host"),
               NUMBER(number_at(interval, "time"), STYLE_DATE),
               NUMBER(number_at(interval, "interval"), STYLE_SECONDS));
    print_line(&printer, 0, TONE_PLAIN, "Power %s   Memory %s%s",
               NUMBER_IN(number_at(interval, "watts"), STYLE_SCALED, "W"),
               NUMBER_IN(number_at(interval, "memory_bandwidth"), STYLE_SCALED, "B/s"),
               flag_at(interval, "paused") ? "   perfalloc has held counters" : "");
    write_rows(&printer, top, rows);
    if (text_at(interval, "error"))
        print_line(&printer, 0, TONE_BAD, "the agent is not answering: %s",
                   text_at(interval, "error"));
    else if (n_rows == 0)
        print_line(&printer, 0, TONE_DOUBT, "%s",
                   top->scope == BY_JOB ? "no job is followed now; --by cpu shows the CPUs"
                                        : "cycles are not counted; see 'pcp perfevent status'");
    else if (n_shown < n_rows)
        print_line(&printer, 0, TONE_PLAIN, "and %zu more%s", n_rows - n_shown,
                   has_marks ? "; * partial counts" : "");
    else if (has_marks)
        print_line(&printer, 0, TONE_DOUBT, "* its counts are partial");
}
