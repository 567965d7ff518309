// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes check's report, as text or as JSON. */
#include "cli/check/check.h"

#include <string.h>

#include "tools/describe.h"

enum {
    VALUE_COLUMN = 14,
    CPUS_COLUMN = 4,
    DETAIL_COLUMN = 18,
    MAX_QUOTED = 100,
};

const char *const check_severities[] = {[DIAG_ERROR] = "error",
                                        [DIAG_UNAVAILABLE] = "unavailable",
                                        [DIAG_WARNING] = "warning",
                                        [DIAG_NOTE] = "note"};
const char *const check_multiplexing_words[] = {"no", "maybe", "yes"};

static void quote_line(const struct config_files *files, struct origin origin)
{
    const struct config_file *file = config_files_find(files, origin.file);
    AUTO_FREE char *copy = file && origin.line > 0 ? xstrndup(file->bytes, file->length) : NULL;
    AUTO_FREE char *text = NULL;
    char *rest = copy, *line = NULL;

    for (unsigned number = 0; copy && number < origin.line; number++)
        line = config_cut_line(&rest);
    if (!line)
        return;
    for (char *tab = line; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    text = text_printable(line);
    fprintf(stderr, "%6u | %.70s\n", origin.line, text);
}

void check_show_messages(const struct config_files *files, const struct diags *diags)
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

static void show_files(struct printer *printer, const struct config_files *files)
{
    if (files->count == 1)
        return;
    print_at(printer, 0, TONE_BOLD, "Files");
    ARRAY_FOREACH (file, files->items, files->count)
        print_at(printer, VALUE_COLUMN, TONE_PLAIN, "%s", file->path);
    print_newline(printer);
}

static void show_section(struct printer *printer, const struct plan *plan)
{
    AUTO_FREE char *pmus = strings_join(libpfm_pmus(), " ");

    print_at(printer, 0, TONE_BOLD, "Section");
    ARRAY_FOREACH (section, plan->sections, plan->n_sections)
        print_at(printer, VALUE_COLUMN, TONE_PLAIN,
                 "%s, the first to name a PMU of this machine (%s)", LINE_WORDS(section->origin),
                 section->pmu);
    if (plan->n_sections == 0)
        print_at(printer, VALUE_COLUMN, TONE_PLAIN, "none names a PMU of this machine (%s)",
                 pmus ? pmus : "it has none");
    if (plan->has_dynamic)
        print_at(printer, VALUE_COLUMN, TONE_PLAIN, "[dynamic] is always used");
    if (plan->n_left_out > 0)
        print_at(printer, VALUE_COLUMN, TONE_PLAIN, "if= keeps %zu of the lines for other hosts",
                 plan->n_left_out);
    print_newline(printer);
}

/* NULL for a lone event. In a group that is written wrongly, each member stands alone. */
static const char *leader_of(const struct plan_event *event)
{
    if (event->group->n_members == 1)
        return NULL;
    return event->verdict == PLAN_INVALID ? event->name : event->group->members[0]->name;
}

static char *describe_series(const struct series *series)
{
    char *text = NULL;

    if (series->source)
        return xasprintf("each cgroup's share of %s", series->source->name);
    if (series->event)
        text = encoding_text(&series->event->encoding);
    if (series->event && leader_of(series->event))
        text_append(&text, ", ", "in the group of %s", leader_of(series->event));
    ARRAY_FOREACH (member, series->members, series->n_members)
        text_append(&text, " + ", "%s x %g", member->event->name, member->scale);
    return text;
}

static void show_row(struct printer *printer, const struct plan *plan, const struct check_row *row)
{
    AUTO_FREE char *detail = row->series->formula ? check_describe_formula(plan, row->series)
                                                  : describe_series(row->series);
    AUTO_FREE char *cpus = cpuset_format(&row->cpus);

    print_at(printer, 0, TONE_PLAIN, "%s", row->metric);
    if (row->state == STATE_COUNTING) {
        print_at(printer, CPUS_COLUMN, TONE_GOOD, "CPU %s", cpus);
        print_at(printer, DETAIL_COLUMN, TONE_PLAIN, "%s", detail);
    } else {
        print_at(printer, CPUS_COLUMN, tone_of_state(state_name(row->state)), "%s",
                 state_name(row->state));
        print_at(printer, DETAIL_COLUMN, TONE_PLAIN, "%s%s", LINE_WORDS(row->origin),
                 row->origin.is_optional ? ", which is optional" : "");
    }
    print_newline(printer);
}

static void show_multiplexing(struct printer *printer, const struct check_report *report)
{
    bool is_crowded = false;

    print_at(printer, 0, TONE_BOLD, "Multiplexed");
    ARRAY_FOREACH (pool, report->pools, report->n_pools) {
        if (pool->multiplexing == MULTIPLEXED_NO)
            continue;
        print_at(printer, VALUE_COLUMN, TONE_DOUBT, "%s: %zu events%s share the counters of PMU %s",
                 check_multiplexing_words[pool->multiplexing], pool->n_events,
                 pool->has_watchdog ? " and the NMI watchdog" : "", pool->pmu);
        is_crowded = true;
    }
    print_at(printer, VALUE_COLUMN, TONE_PLAIN, "%s",
             is_crowded ? "events that take turns give estimates; for exact counts, use fewer"
                        : "no");
    ARRAY_FOREACH (pool, report->pools, report->n_pools)
        if (pool->without_bpf > pool->multiplexing)
            print_at(printer, VALUE_COLUMN, TONE_DOUBT,
                     "without BPF, %s: a running job's events take counters of their own",
                     check_multiplexing_words[pool->without_bpf]);
    print_newline(printer);
}

void check_write_text(const struct check_report *report)
{
    AUTO(printer_close) struct printer printer = printer_open(stdout);

    check_show_messages(&report->config->files, &report->diags);
    if (report->plan->is_refused)
        return;
    show_files(&printer, &report->config->files);
    show_section(&printer, report->plan);
    print_newline(&printer);
    ARRAY_FOREACH (row, report->rows, report->n_rows)
        show_row(&printer, report->plan, row);
    if (report->n_rows > 0)
        print_newline(&printer);

    print_at(&printer, 0, TONE_BOLD, "Descriptors");
    print_at(&printer, VALUE_COLUMN, TONE_PLAIN, "%zu, one for each counter",
             report->n_descriptors);
    if (plan_count_job_counters(report->plan) > 0)
        print_at(&printer, VALUE_COLUMN, TONE_PLAIN,
                 "without BPF, %zu more for each job, up to max=%u",
                 plan_count_job_counters(report->plan), report->plan->cgroups.max);
    print_newline(&printer);
    check_show_groups(&printer, report, VALUE_COLUMN);
    show_multiplexing(&printer, report);
    print_at(&printer, 0, TONE_BOLD, "Result");
    print_at(&printer, VALUE_COLUMN, report->has_passed ? TONE_GOOD : TONE_BAD,
             "%s; lines with errors: %u, unavailable: %u, warnings: %u%s",
             report->has_passed ? "passed" : "failed", report->n_errors, report->n_unavailable,
             report->n_warnings, report->was_opened ? "" : "; no counter was tried");
    print_newline(&printer);
}

/* The keys that only its kind of row has. */
static json_t *series_json(const struct series *series)
{
    const struct plan_event *event = series->event;
    json_t *members;

    if (series->scope == SCOPE_CGROUP)
        return OBJECT({"source", text_json(series->source ? series->source->name : NULL)});
    if (event)
        return OBJECT(
            {"event", text_json(event->encoding.spelling)}, {"leader", text_json(leader_of(event))},
            {"encoding",
             event->resolution == RESOLVE_FOUND ? encoding_json(&event->encoding) : json_null()});
    members = json_array();
    ARRAY_FOREACH (member, series->members, series->n_members)
        json_array_append_new(members, OBJECT({"name", text_json(member->event->name)},
                                              {"scale", json_real(member->scale)}));
    return OBJECT({"members", members});
}

static json_t *section_json(const struct plan *plan, struct origin file)
{
    const struct plan_section *used = plan_section_in(plan, file);

    return OBJECT({"line", used ? whole_json(used->origin.line) : json_null()},
                  {"pmu", text_json(used ? used->pmu : NULL)});
}

static json_t *drop_ins_json(const struct check_report *report)
{
    const struct config_files *files = &report->config->files;
    json_t *list = json_array();

    for (unsigned i = 1; i < files->count; i++)
        json_array_append_new(
            list, OBJECT({"file", text_json(files->items[i].path)},
                         {"section", section_json(report->plan, (struct origin){.rank = i + 1})}));
    return list;
}

json_t *check_messages_json(const struct diags *diags)
{
    json_t *messages = json_array();

    ARRAY_FOREACH (diag, diags->items, diags->count) {
        AUTO_FREE char *text = text_printable(diag->text);

        json_array_append_new(messages,
                              OBJECT({"file", text_json(diag->origin.file)},
                                     {"line", whole_json(diag->origin.line)},
                                     {"severity", text_json(check_severities[diag->severity])},
                                     {"text", text_json(text)}));
    }
    return messages;
}

json_t *check_json(const struct check_report *report)
{
    const struct plan *plan = report->plan;
    json_t *events = json_array(), *pools = json_array();
    json_t *section = section_json(plan, plan->origin);

    json_object_update_new(section, OBJECT({"host_pmus", strings_json(libpfm_pmus())},
                                           {"dynamic", json_boolean(plan->has_dynamic)}));
    ARRAY_FOREACH (row, report->rows, report->n_rows) {
        json_t *event =
            OBJECT({"name", text_json(row->name)}, {"metric", text_json(row->metric)},
                   {"file", text_json(row->origin.file)}, {"line", whole_json(row->origin.line)},
                   {"state", text_json(state_name(row->state))},
                   {"optional", json_boolean(row->origin.is_optional)},
                   {"reason", text_json(row->reason)}, {"cpus", cpus_json(&row->cpus)});

        json_object_update_new(event, row->series->formula ? check_formula_json(plan, row->series)
                                                           : series_json(row->series));
        json_array_append_new(events, event);
    }
    ARRAY_FOREACH (pool, report->pools, report->n_pools)
        json_array_append_new(
            pools, OBJECT({"pmu", text_json(pool->pmu)}, {"events", whole_json(pool->n_events)},
                          {"watchdog", json_boolean(pool->has_watchdog)},
                          {"multiplexed", text_json(check_multiplexing_words[pool->multiplexing])},
                          {"multiplexed_without_bpf",
                           text_json(check_multiplexing_words[pool->without_bpf])}));
    return OBJECT(
        {"file", text_json(plan->origin.file)}, {"sysroot", text_json(report->sysroot)},
        {"opened", json_boolean(report->was_opened)}, {"section", section},
        {"drop_ins", drop_ins_json(report)}, {"events", events},
        {"descriptors", whole_json(report->n_descriptors)},
        {"job_descriptors", whole_json(plan_count_job_counters(plan))}, {"counters", pools},
        {"groups", check_groups_json(report)}, {"messages", check_messages_json(&report->diags)},
        {"errors", whole_json(report->n_errors)},
        {"unavailable", whole_json(report->n_unavailable)},
        {"warnings", whole_json(report->n_warnings)}, {"passed", json_boolean(report->has_passed)});
}
