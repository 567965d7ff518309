// SPDX-License-Identifier: GPL-2.0-or-later
/* Goes through the agent's own steps for one machine, but switches no counter on. */
#include "tools/check/check.h"

#include "client/pcp.h"
#include "render/message.h"
#include "tools/host.h"

const char *const check_severities[] = {[DIAG_ERROR] = "error",
                                        [DIAG_UNAVAILABLE] = "unavailable",
                                        [DIAG_WARNING] = "warning",
                                        [DIAG_NOTE] = "note"};
static const char *const multiplexing_words[] = {"no", "maybe", "yes"};

static bool may_open(const struct host *host)
{
    union perf_attr dummy = {.fields = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY}};
    AUTO_FREE char *why = NULL;

    if (!perf_is_denial(engine_probe(&dummy, 1, cpuset_next(&host->topology.online, -1))))
        return true;
    why = engine_explain_denial(host, SCOPE_CPU, false);
    say("no counter is tried: %s", why);
    return false;
}

/* The saved ids are this host's, so they have no say in another machine's plan. */
static const struct plan *build_plan(const struct check_input *input, const char *sysroot,
                                     struct diags *diags)
{
    const struct host *host = open_host(sysroot);
    AUTO_FREE char *path = xasprintf("%s/" IDS_PATH, pmGetConfig("PCP_VAR_DIR"));
    AUTO(diags_clear) struct diags about_ids = {0};
    struct ids *ids = sysroot ? NULL : ids_read(path, &about_ids);
    struct plan_options options = {input->naming, ids};
    const struct plan *plan;

    if (!sysroot && may_open(host))
        options.probe = engine_probe;
    plan = plan_build(input->config, host, &options, diags);
    ids_free(ids);
    return plan;
}

static json_t *section_json(const struct plan *plan, struct origin file)
{
    const struct plan_section *used = plan_section_in(plan, file);

    return OBJECT({"line", used ? whole_json(used->origin.line) : json_null()},
                  {"pmu", text_json(used ? used->pmu : NULL)});
}

static json_t *files_json(const struct config_files *files, const struct plan *plan)
{
    json_t *section = section_json(plan, plan->origin), *drop_ins = json_array();

    json_object_update_new(section, OBJECT({"host_pmus", strings_json(libpfm_pmus())},
                                           {"dynamic", json_boolean(plan->has_dynamic)}));
    for (unsigned i = 1; i < files->count; i++)
        json_array_append_new(
            drop_ins, OBJECT({"file", text_json(files->items[i].path)},
                             {"section", section_json(plan, (struct origin){.rank = i + 1})}));
    return OBJECT({"file", text_json(plan->origin.file)}, {"section", section},
                  {"drop_ins", drop_ins});
}

static size_t count_descriptors(const struct claims *claims)
{
    size_t count = 0;

    ARRAY_FOREACH (claim, claims->items, claims->count)
        if (claim->group->members[0]->encoding.kind == ENCODING_PERF)
            count += claim->group->n_members * cpuset_count(&claim->cpus);
    return count;
}

static json_t *free_json(const struct check_report *report)
{
    int count = counters_count_free(report->plan, &report->claims);

    return count < 0 ? json_null() : json_integer(count);
}

/* The jobs' events that lack a counter without BPF, each with the nested jobs that do get one. */
static json_t *crowded_json(const struct plan *plan)
{
    json_t *rows = json_array();

    ARRAY_FOREACH (group, plan->kernel_cgroup_events.groups, plan->kernel_cgroup_events.n_groups)
        if ((*group)->n_copies < plan->cgroups.max_nesting)
            ARRAY_FOREACH (member, (*group)->members, (*group)->n_members)
                json_array_append_new(rows, OBJECT({"name", text_json((*member)->name)},
                                                   {"levels", whole_json((*group)->n_copies)}));
    return rows;
}

static json_t *counters_json(struct check_report *report)
{
    const struct plan *plan = report->plan;
    struct claims *claims = &report->claims;
    struct pools pools;
    json_t *rows = json_array(), *totals;

    engine_add_claims(report->engine, &plan->events, claims);
    totals = OBJECT({"descriptors", whole_json(count_descriptors(claims))},
                    {"job_descriptors", whole_json(plan_count_counters(&plan->cgroup_events))},
                    {"free_counters", free_json(report)});
    engine_add_job_claims(report->engine, plan, 1, claims);
    set_at(totals, "free_counters_without_bpf", free_json(report));
    set_at(totals, "crowded_without_bpf", crowded_json(plan));
    pools = counters_share_out(plan, claims->items, plan->events.n_groups);
    ARRAY_FOREACH (pool, pools.items, pools.count) {
        const char *word = multiplexing_words[pool->multiplexing];

        json_array_append_new(rows, OBJECT({"pmu", text_json(pool->name)},
                                           {"events", whole_json(pool->n_events)},
                                           {"watchdog", json_boolean(pool->has_watchdog)},
                                           {"multiplexed", text_json(word)},
                                           {"multiplexed_without_bpf", text_json(word)}));
    }
    free(pools.items);
    set_at(totals, "counters", rows);
    return totals;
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

static json_t *result_json(const struct check_report *report, enum severity fail_on)
{
    const struct diags *diags = &report->diags;
    bool has_passed = fail_on == DIAG_ERROR || !report->plan->why_empty;

    ARRAY_FOREACH (diag, diags->items, diags->count)
        if (diag->severity <= fail_on)
            has_passed = false;
    return OBJECT({"messages", check_messages_json(diags)},
                  {"errors", whole_json(diags_count(diags, DIAG_ERROR))},
                  {"unavailable", whole_json(diags_count(diags, DIAG_UNAVAILABLE))},
                  {"warnings", whole_json(diags_count(diags, DIAG_WARNING))},
                  {"passed", json_boolean(has_passed)});
}

/* A scheduler may start after the agent, so this is no part of planning. */
static void report_v1(struct check_report *report)
{
    AUTO_FREE char *why = plan_explain_v1(report->plan);

    if (why)
        diag_add(&report->diags, DIAG_UNAVAILABLE, report->plan->origin, "%s", why);
}

struct check_report check_machine(const struct check_input *input, const char *sysroot)
{
    struct check_report report = {0};

    ARRAY_FOREACH (diag, input->diags.items, input->diags.count)
        diag_add(&report.diags, diag->severity, diag->origin, "%s", diag->text);
    report.plan = build_plan(input, sysroot, &report.diags);
    report_v1(&report);
    report.engine = engine_new((struct engine_options){
        .starts_paused = true, .is_probe = true, .is_dry_run = !report.plan->probe});
    engine_apply(report.engine, report.plan);
    engine_work(report.engine, NEVER, &report.diags);

    report.json =
        OBJECT({"sysroot", text_json(sysroot)}, {"opened", json_boolean(report.plan->probe)});
    json_object_update_new(report.json, files_json(&input->config->files, report.plan));
    json_object_update_new(report.json, counters_json(&report));
    check_add_entries(&report);
    json_object_update_new(report.json, result_json(&report, input->fail_on));
    return report;
}

void check_report_clear(struct check_report *report)
{
    claims_clear(&report->claims);
    free(report->entries);
    json_decref(report->json);
    engine_free(report->engine);
    diags_clear(&report->diags);
    plan_free(report->plan);
}

bool check_one(const struct check_input *input)
{
    const char *sysroot = input->sysroots.count > 0 ? input->sysroots.items[0] : NULL;
    AUTO(check_report_clear) struct check_report report = check_machine(input, sysroot);

    if (input->as_json)
        write_json(stdout, json_incref(report.json));
    else
        check_write_text(&input->config->files, &report);
    return flag_at(report.json, "passed");
}
