// SPDX-License-Identifier: GPL-2.0-or-later
/* check's report, for people. */
#include "tools/check/check.h"

#include <string.h>

#include "render/table.h"
#include "tools/describe.h"

enum {
    MAX_QUOTED = 100
};

/* An interval with a duty of 1% or less has no value, and the duty varies. */
#define LOW_DUTY 0.05

static void quote_line(const struct config_files *files, struct origin origin)
{
    const struct config_file *file = config_files_find(files, origin.file);
    AUTO_FREE char *copy = NULL;
    AUTO_FREE char *text = NULL;
    char *rest, *line;

    if (!file || origin.line == 0)
        return;
    copy = xstrndup(file->bytes, file->length);
    rest = copy;
    for (unsigned number = 1; number < origin.line; number++)
        config_cut_line(&rest);
    line = config_cut_line(&rest);
    for (char *tab = line; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    text = text_printable(line);
    fprintf(stderr, "%6u | %.70s\n", origin.line, text);
}

void check_write_messages(const struct config_files *files, const struct diags *diags)
{
    AUTO(map_clear) struct map told = {0};
    unsigned n_quoted = 0;

    ARRAY_FOREACH (diag, diags->items, diags->count) {
        AUTO_FREE char *place = origin_format(diag->origin);
        AUTO_FREE char *text = diag_text(diag, &told);
        bool is_error = diag->severity == DIAG_ERROR;

        text_append(&place, "", ":");
        print_message(place, is_error ? TONE_BAD : TONE_DOUBT, check_severities[diag->severity],
                      text);
        if (is_error && n_quoted++ < MAX_QUOTED)
            quote_line(files, diag->origin);
    }
}

static void write_sections(struct printer *printer, const struct config_files *files,
                           const struct plan *plan)
{
    AUTO_FREE char *pmus = strings_join(libpfm_pmus(), " ");

    if (files->count > 1)
        ARRAY_FOREACH (file, files->items, files->count)
            print_item(printer, file == files->items ? "Files" : NULL, TONE_PLAIN, "%s",
                       file->path);
    ARRAY_FOREACH (section, plan->sections, plan->n_sections)
        print_item(printer, section == plan->sections ? "Section" : NULL, TONE_PLAIN,
                   "%s, the first to name a PMU of this machine (%s)", LINE_WORDS(section->origin),
                   section->pmu);
    if (plan->n_sections == 0)
        print_item(printer, "Section", TONE_PLAIN, "none names a PMU of this machine (%s)",
                   pmus ? pmus : "it has none");
    if (plan->has_dynamic)
        print_item(printer, NULL, TONE_PLAIN, "[dynamic] is always used");
    if (plan->n_left_out > 0)
        print_item(printer, NULL, TONE_PLAIN, "if= keeps %zu of the lines for other hosts",
                   plan->n_left_out);
    print_newline(printer);
}

static char *describe_formula(const json_t *row)
{
    AUTO_FREE char *scopes = joined_at(row, "scopes", ", ");
    char *text = xasprintf("for %s; duty %s", scopes, NUMBER(number_at(row, "duty"), STYLE_DUTY));

    if (flag_at(row, "split"))
        text_append(&text, "; ", "its events take turns, so a changing load can skew it");
    if (number_at(row, "duty") < LOW_DUTY)
        text_append(&text, "; ", "with so little, it may often have no value");
    return text;
}

static char *describe_entry(const struct check_entry *entry)
{
    const struct series *series = entry->series;
    char *text = NULL;

    if (entry->state != STATE_COUNTING)
        return xasprintf("%s%s", LINE_WORDS(entry->origin),
                         entry->origin.is_optional ? ", which is optional" : "");
    if (series->formula)
        return describe_formula(entry->json);
    if (text_at(entry->json, "source"))
        return xasprintf("each cgroup's share of %s", text_at(entry->json, "source"));
    if (series->event)
        text = encoding_text(&series->event->encoding);
    if (text_at(entry->json, "leader"))
        text_append(&text, ", ", "in the group of %s", text_at(entry->json, "leader"));
    ARRAY_FOREACH (member, series->members, series->n_members)
        text_append(&text, " + ", "%s x %g", member->event->name, member->scale);
    return text;
}

static struct cell state_cell(const json_t *row)
{
    const char *state = text_at(row, "state"), *cpus = text_at(row, "cpus");

    if (text_equal(state, "counting") && cpus[0] != '\0')
        return (struct cell){xasprintf("CPU %s", cpus), TONE_GOOD};
    return (struct cell){xstrdup(state), tone_of_state(state)};
}

static char *detail_note(const json_t *row)
{
    return text_copy(text_at(row, "detail"));
}

static void write_entries(struct printer *printer, const struct check_report *report)
{
    static const struct column columns[] = {
        {NULL, "metric", .is_text = true, .fit = FIT_OWN_LINE},
        {NULL, .is_text = true, .fit = FIT_WRAP, .cell = state_cell},
    };

    ARRAY_FOREACH (entry, report->entries, report->n_entries) {
        AUTO_FREE char *detail = describe_entry(entry);

        json_object_set_new(entry->json, "detail", text_json(detail));
    }
    table_write(printer, &(struct table){columns, ARRAY_SIZE(columns), .note = detail_note},
                json_object_get(report->json, "events"));
    if (report->n_entries > 0)
        print_newline(printer);
}

static struct cell members_cell(const json_t *group)
{
    return (struct cell){joined_at(group, "events", " ")};
}

static void write_groups(struct printer *printer, const json_t *groups)
{
    static const struct column columns[] = {
        {NULL, "duty", STYLE_DUTY},
        {NULL, .is_text = true, .fit = FIT_WRAP, .cell = members_cell},
    };

    if (json_array_size(groups) == 0)
        return;
    print_item(printer, "Groups", TONE_PLAIN, "the formulas use these, with the duty to expect:");
    table_write(printer, &(struct table){columns, ARRAY_SIZE(columns), ITEM_COLUMN}, groups);
}

static void write_multiplexing(struct printer *printer, const json_t *pools)
{
    const char *heading = "Multiplexed";
    const json_t *pool;
    size_t index;

    json_array_foreach (pools, index, pool)
        if (!text_equal(text_at(pool, "multiplexed"), "no"))
            print_item(printer, take_pointer(&heading), TONE_DOUBT,
                       "%s: %s events%s share the counters of PMU %s", text_at(pool, "multiplexed"),
                       NUMBER(number_at(pool, "events"), STYLE_COUNT),
                       flag_at(pool, "watchdog") ? " and the NMI watchdog" : "",
                       text_at(pool, "pmu"));
    print_item(printer, heading, TONE_PLAIN, "%s",
               heading ? "no"
                       : "events that take turns give estimates; for exact counts, use fewer");
}

static void write_crowded(struct printer *printer, const json_t *events)
{
    AUTO_FREE char *for_all = NULL;
    AUTO_FREE char *for_inner = NULL;
    const json_t *event;
    size_t index;

    json_array_foreach (events, index, event)
        text_append(number_at(event, "levels") > 0 ? &for_inner : &for_all, ", ", "%s",
                    text_at(event, "name"));
    if (for_all)
        print_item(printer, NULL, TONE_DOUBT, "without BPF, no counter is left for jobs' %s",
                   for_all);
    if (for_inner)
        print_item(printer, NULL, TONE_DOUBT,
                   "without BPF, a job inside other followed cgroups may lack %s", for_inner);
}

void check_write_text(const struct config_files *files, const struct check_report *report)
{
    AUTO(printer_close) struct printer printer = printer_open(stdout);
    const json_t *json = report->json;
    bool has_passed = flag_at(json, "passed");

    check_write_messages(files, &report->diags);
    if (report->plan->is_refused)
        return;
    write_sections(&printer, files, report->plan);
    write_entries(&printer, report);
    print_item(&printer, "Descriptors", TONE_PLAIN, "%s, one for each counter",
               NUMBER(number_at(json, "descriptors"), STYLE_COUNT));
    if (number_at(json, "job_descriptors") > 0)
        print_item(&printer, NULL, TONE_PLAIN, "without BPF, %s more for each job, up to max=%u",
                   NUMBER(number_at(json, "job_descriptors"), STYLE_COUNT),
                   report->plan->cgroups.max);
    write_groups(&printer, json_object_get(json, "groups"));
    write_multiplexing(&printer, json_object_get(json, "counters"));
    print_free_counters(&printer, number_at(json, "free_counters"), !flag_at(json, "opened"));
    if (number_at(json, "free_counters_without_bpf") < number_at(json, "free_counters"))
        print_item(&printer, NULL, TONE_DOUBT, "without BPF, %.0Lf while a followed job runs",
                   number_at(json, "free_counters_without_bpf"));
    write_crowded(&printer, json_object_get(json, "crowded_without_bpf"));
    print_item(&printer, "Result", has_passed ? TONE_GOOD : TONE_BAD,
               "%s; lines with errors: %s, unavailable: %s, warnings: %s%s",
               has_passed ? "passed" : "failed", NUMBER(number_at(json, "errors"), STYLE_COUNT),
               NUMBER(number_at(json, "unavailable"), STYLE_COUNT),
               NUMBER(number_at(json, "warnings"), STYLE_COUNT),
               flag_at(json, "opened") ? "" : "; no counter was tried");
}
