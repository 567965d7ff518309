// SPDX-License-Identifier: GPL-2.0-or-later
/* Tables of jobs, and of groups of them. */
#include "views/text.h"

#include "config/presets.h"

enum {
    USER_WIDTH = 10
};

struct cell user_cell(const json_t *row)
{
    const char *name = text_at(row, "user");

    if (name && strlen(name) > USER_WIDTH)
        return (struct cell){xasprintf("%.*s+", USER_WIDTH - 1, name)};
    return (struct cell){xstrdup(name ? name : "-")};
}

static struct cell job_cell(const json_t *row)
{
    char *name = job_label(text_at(row, "kind"), text_at(row, "id"), text_at(row, "path"));

    if (flag_at(row, "needs_host") && !kind_spans_nodes(text_at(row, "kind")))
        text_append(&name, " ", "on %s", text_at(row, "host"));
    if (number_at(row, "attempt") > 1)
        text_append(&name, " ", "#%s", NUMBER(number_at(row, "attempt"), STYLE_DIGITS));
    if (number_at(row, "nodes") > 1)
        text_append(&name, " ", "(%s nodes)", NUMBER(number_at(row, "nodes"), STYLE_DIGITS));
    return (struct cell){name};
}

/* A job that is older than its agent started before it was first seen. */
static struct cell start_cell(const json_t *row)
{
    return (struct cell){xasprintf("%s%s", isnan(number_at(row, "elapsed")) ? "<" : "",
                                   NUMBER(number_at(row, "started"), STYLE_MINUTE))};
}

static struct cell finding_cell(const json_t *row)
{
    return (struct cell){text_copy(text_at(row, "finding")), TONE_DOUBT};
}

const struct column finding_column = {"Finding", "finding", .is_text = true, .is_optional = true,
                                      .cell = finding_cell};

static struct cell energy_cell(const json_t *row)
{
    return (struct cell){xasprintf(
        "%s%s",
        number_at(row, "joules") > 0 && number_at(row, "jobs_without_joules") > 0 ? ">" : "",
        NUMBER_IN(number_at(row, "joules") / 3600, STYLE_SCALED, "Wh"))};
}

static struct cell memory_cell(const json_t *row)
{
    return (struct cell){xstrdup(NUMBER_IN(number_at(row, "memory_peak"), STYLE_SCALED, "B"))};
}

void jobs_write_table(struct printer *printer, const json_t *rows, const char *sort)
{
    const struct column all[] = {
        {"Job", .is_text = true, .fit = FIT_CUT, .name_width = JOB_NAME_WIDTH, .cell = job_cell},
        {"User", "user", .is_text = true, .is_optional = true, .cell = user_cell},
        {"Started", "started", .fit = FIT_DROP, .cell = start_cell},
        {"Elapsed", "elapsed", STYLE_SECONDS},
        {"Program", "program", .is_text = true, .fit = FIT_DROP, .is_optional = true},
        {"CPU time", "used", STYLE_SECONDS, .fit = FIT_DROP},
        {"Used", "efficiency", STYLE_SHARE, .is_optional = true},
        {"IPC", "ipc", STYLE_FIXED, .fit = FIT_DROP, .is_optional = true},
        {"CPUs", "cpus", STYLE_ROUGH},
        {"Core-hours", "allocated", STYLE_HOURS},
        {"Wasted core-h", "wasted", STYLE_HOURS},
        {"Energy", "joules", .cell = energy_cell},
        {"Memory", "memory_peak", .cell = memory_cell},
        finding_column,
        {"Counts", .is_text = true, .fit = FIT_WRAP, .cell = verdict_cell},
    };
    struct column columns[ARRAY_SIZE(all)];
    bool has_several_hosts = false;
    size_t count = 0;
    json_t *row;

    ARRAY_FOREACH (column, all, ARRAY_SIZE(all)) {
        bool is_key = sort && text_equal(column->key, sort);

        /* These are shown only in a table that is sorted by them. */
        if (!is_key && text_is_listed(column->key, "cpus, allocated, wasted, joules, memory_peak"))
            continue;
        columns[count] = *column;
        columns[count++].fit = is_key ? FIT_WHOLE : column->fit;
    }
    for (size_t i = 0; (row = json_array_get(rows, i)); i++)
        has_several_hosts |=
            !text_equal(text_at(row, "host"), text_at(json_array_get(rows, 0), "host"));
    for (size_t i = 0; (row = json_array_get(rows, i)); i++)
        set_at(row, "needs_host", json_boolean(has_several_hosts));
    table_write(printer, &(struct table){columns, count}, rows);
}

static struct cell group_cell(const json_t *row)
{
    return (struct cell){xstrdup(text_at(row, "name") ? text_at(row, "name") : "(unknown)")};
}

void groups_write_table(struct printer *printer, const json_t *groups, const char *by)
{
    AUTO_FREE char *heading = xasprintf("%c%s", by[0] - 'a' + 'A', by + 1);
    const struct column columns[] = {
        {heading, .is_text = true, .fit = FIT_CUT, .name_width = JOB_NAME_WIDTH,
         .cell = group_cell},
        {"Slower by", "slowdown", STYLE_CHANGE, .is_optional = true},
        {"Cost", "lost", STYLE_HOURS, .is_optional = true},
        {"Jobs", "jobs", STYLE_COUNT},
        {"Allocated", "allocated", STYLE_HOURS},
        {"Used", "efficiency", STYLE_SHARE},
        {"Wasted", "wasted", STYLE_HOURS},
        {"Energy", "joules", .fit = FIT_DROP, .is_optional = true, .cell = energy_cell},
        {"Apart", "jobs_apart", STYLE_COUNT},
    };
    bool has_doubt = false;

    for (size_t i = 0; i < json_array_size(groups); i++)
        has_doubt |= number_at(json_array_get(groups, i), "jobs_in_doubt") > 0;
    table_write(printer, &(struct table){columns, ARRAY_SIZE(columns)}, groups);
    print_line(
        printer, 0, TONE_PLAIN,
        "Times are in core-hours. Jobs with gaps or no known allocation are apart, and in no sum.");
    if (has_doubt)
        print_line(printer, 0, TONE_DOUBT,
                   "The sums may be too low, since the counts of some jobs are in doubt, as when a "
                   "node was not watched. --csv says how many.");
}
