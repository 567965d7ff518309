// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of jobs. */
#include "jobs/report.h"

#include "config/presets.h"

struct cell verdict_cell(const json_t *record)
{
    const char *gaps = text_at(record, "gaps");

    if (!gaps)
        return (struct cell){xstrdup("unknown"), TONE_DOUBT};
    if (gaps[0] != '\0')
        return (struct cell){xasprintf("partial: %s", gaps), TONE_BAD};
    if (flag_at(record, "running") || flag_at(record, "may_resume"))
        return (struct cell){xstrdup("so far"), TONE_GOOD};
    return (struct cell){xstrdup("whole"), TONE_GOOD};
}

/* A user's id is a number, as a batch job's is, so it needs a word. */
char *job_label(const json_t *job, const char *path)
{
    const char *id = text_at(job, "id");

    return xasprintf("%s%s", text_equal(text_at(job, "kind"), "users") ? "uid " : "",
                     id ? id : path);
}

static struct cell name_cell(const json_t *job)
{
    size_t n_nodes = json_array_size(json_object_get(job, "nodes"));
    char *name = job_label(job, text_at(job, "path"));

    if (text_at(job, "host"))
        text_append(&name, " ", "on %s", text_at(job, "host"));
    if (number_at(job, "attempt") > 1)
        text_append(&name, " ", "#%.0Lf", number_at(job, "attempt"));
    if (n_nodes > 1)
        text_append(&name, " ", "(%zu nodes)", n_nodes);
    return (struct cell){name};
}

static struct cell start_cell(const json_t *job)
{
    return (struct cell){xasprintf("%s%s", isnan(number_at(job, "started")) ? "<" : "",
                                   NUMBER(number_at(job, "from"), STYLE_MINUTE))};
}

void attempts_write_table(struct printer *printer, const struct attempt *attempts, size_t count)
{
    static const struct column columns[] = {
        {"Job", .is_text = true, .fit = FIT_CUT, .cell = name_cell},
        {"Started", .cell = start_cell},
        {"Elapsed", "elapsed", STYLE_SECONDS},
        {"CPU time", "cpu_seconds", STYLE_SECONDS},
        {"IPC", "formulas/ipc", STYLE_FIXED, .fit = FIT_DROP},
        {"Counts", .is_text = true, .fit = FIT_WRAP, .cell = verdict_cell},
    };
    json_auto_t *rows = json_array();
    bool has_several_nodes = false;

    ARRAY_FOREACH (attempt, attempts, count)
        has_several_nodes |= attempt->lives[0]->node != attempts->lives[0]->node;
    ARRAY_FOREACH (attempt, attempts, count) {
        json_t *row = attempt_json(attempt, false);

        json_object_set_new(row, "from", number_json(attempt->record.from));
        if (has_several_nodes && !kind_spans_nodes(attempt->lives[0]->kind))
            json_object_set_new(row, "host", text_json(attempt->lives[0]->host));
        json_array_append_new(rows, row);
    }
    table_write(printer, &(struct table){columns, ARRAY_SIZE(columns)}, rows);
}
