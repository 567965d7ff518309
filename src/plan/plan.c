// SPDX-License-Identifier: GPL-2.0-or-later
/* Chooses the sections, and takes their lines through each step of planning. */
#include "plan/planner.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

char *line_key(const struct config_line *line)
{
    char *key = xasprintf("%s %s", line->event, line->name ? line->name : "");

    ARRAY_FOREACH (term, line->terms, line->n_terms)
        text_append(&key, " ", "%s:%" PRIu64, term->name, term->value);
    return key;
}

/* Whether a pattern's line only says again what an earlier one did, CPUs and all. */
static bool is_repeat(struct planner *planner, struct map *seen,
                      const struct config_section *section, const struct config_line *line)
{
    AUTO_FREE char *events = NULL;

    if (line->stands_alone || line_pmus(planner, line)->count == 0 ||
        line->placement == PLACE_CPU_RR || line->placement == PLACE_NODE_RR)
        return false;
    events = line_key(line);
    return !map_mark(seen, "%d %d %s %s", section->kind, line->placement, CPU_LIST(&line->cpus),
                     events);
}

const struct plan_section *plan_section_in(const struct plan *plan, struct origin origin)
{
    ARRAY_FOREACH (section, plan->sections, plan->n_sections)
        if (section->origin.rank == origin.rank)
            return section;
    return NULL;
}

const struct plan_derived *plan_find_derived(const struct plan *plan, const char *name)
{
    return map_get(&plan->derived_by_name, name);
}

static bool has_events(const struct plan *plan, const struct config_section *section)
{
    const struct plan_section *used = plan_section_in(plan, section->origin);

    return section->kind == SECTION_DYNAMIC || section->kind == SECTION_CGROUP ||
           (used && section->origin.line == used->origin.line);
}

/* Counts the events before any is resolved, so that a file with too many is refused at once. */
static void check_size(struct planner *planner, char **why)
{
    AUTO(map_clear) struct map lines = {0};
    AUTO(map_clear) struct map events = {0};
    size_t n_events = 0, n_expansions = 0;

    ARRAY_FOREACH (section, planner->config->sections, planner->config->n_sections) {
        if (!has_events(planner->plan, section))
            continue;
        ARRAY_FOREACH (line, section->lines, section->n_lines) {
            size_t count = MAX(line_pmus(planner, line)->count, 1) * MAX(line->n_members, 1);
            AUTO_FREE char *key = line_key(line);

            if (map_mark(&events, "%s", key))
                n_events += count;
            if (!is_repeat(planner, &lines, section, line))
                n_expansions += count;
            if (n_events <= PLAN_MAX_EVENTS && n_expansions <= PLAN_MAX_EXPANSIONS)
                continue;
            set_reason(
                why,
                "by %s, the file is past the limit of %d events%s; remove some, or narrow the "
                "globs",
                LINE_WORDS(line->origin),
                n_events > PLAN_MAX_EVENTS ? PLAN_MAX_EVENTS : PLAN_MAX_EXPANSIONS,
                n_events > PLAN_MAX_EVENTS ? "" : " and repeats of them");
            diag_add(planner->diags, DIAG_ERROR,
                     (struct origin){line->origin.file, .rank = line->origin.rank}, "%s", *why);
            return;
        }
    }
}

static void plan_line(struct planner *planner, const struct config_line *line,
                      enum section_kind section, unsigned position)
{
    const struct pmu_list *pmus = line_pmus(planner, line);

    for (size_t i = 0; i < MAX(pmus->count, 1); i++) {
        struct plan_group *group = plan_group_from_line(planner, line, section, position,
                                                        pmus->count > 0 ? pmus->items[i] : NULL);

        if (!group)
            continue;
        if (section == SECTION_CGROUP && line->is_if_cheap && !line->error)
            cgroups_plan_if_cheap(planner, group);
        else if (section == SECTION_CGROUP)
            cgroups_plan_group(planner, group);
        else
            events_merge(&planner->plan->events, group, planner->diags);
    }
}

/* cpu_rr and node_rr deal CPUs from the last line upwards, whether or not a line's event exists. */
/* Each pass may use the events of those before it. */
enum pass {
    PASS_HOST,
    PASS_CGROUPS,
    PASS_IF_CHEAP,
};

static void plan_sections(struct planner *planner, enum pass pass)
{
    AUTO(map_clear) struct map lines = {0};

    ARRAY_FOREACH (section, planner->config->sections, planner->config->n_sections) {
        unsigned lines_left[PLACE_LIST + 1] = {0};

        if (!has_events(planner->plan, section) ||
            (section->kind == SECTION_CGROUP) == (pass == PASS_HOST))
            continue;
        ARRAY_FOREACH (line, section->lines, section->n_lines)
            lines_left[line->placement]++;
        ARRAY_FOREACH (line, section->lines, section->n_lines)
            if ((pass == PASS_HOST || line->is_if_cheap == (pass == PASS_IF_CHEAP)) &&
                !is_repeat(planner, &lines, section, line))
                plan_line(planner, line, section->kind, --lines_left[line->placement]);
    }
}

static const char *find_present_pmu(const struct config_section *section)
{
    const struct strings *pmus = libpfm_pmus();

    ARRAY_FOREACH (name, section->names.items, section->names.count)
        ARRAY_FOREACH (present, pmus->items, pmus->count)
            if (strcasecmp(*name, *present) == 0)
                return *present;
    return NULL;
}

static void choose_sections(struct plan *plan, const struct config *config, struct diags *diags)
{
    AUTO(strings_clear) struct strings known = libpfm_known_pmus();

    ARRAY_FOREACH (section, config->sections, config->n_sections) {
        const struct plan_section *used = plan_section_in(plan, section->origin);
        const char *pmu;

        if (section->kind == SECTION_DYNAMIC)
            plan->has_dynamic = true;
        if (section->kind != SECTION_PMU)
            continue;
        pmu = find_present_pmu(section);
        if (!pmu)
            advise_on_header(section, &known, diags);
        else if (used)
            diag_add(diags, DIAG_NOTE, section->origin,
                     "this section also matches, but only a file's first is used (line %u); to add "
                     "to that one, move this to a file in perfevent.conf.d",
                     used->origin.line);
        else
            *ARRAY_APPEND(plan->sections, plan->n_sections) =
                (struct plan_section){section->origin, pmu};
    }
}

int planner_reserve_id(struct planner *planner, enum family family, const char *name, char **why)
{
    const struct ids *ids = planner->options->ids;

    if (!ids || ids_in_family(ids, family, name))
        return 0;
    if (planner->n_new_ids == ids_room(ids))
        return fail(why, -ENOSPC,
                    "every metric id is used; use a name that is known already, or move %s aside "
                    "and restart the agent",
                    ids->path);
    planner->n_new_ids++;
    return 0;
}

/* Archives need a name to keep its id, its instance domain and its semantics. */
static int check_id(struct planner *planner, const struct plan_event *event, char **why)
{
    const struct ids *ids = planner->options->ids;
    const struct id *id = ids ? ids_in_family(ids, FAMILY_EVENT, event->name) : NULL;

    if (!id)
        return planner_reserve_id(planner, FAMILY_EVENT, event->name, why);
    if (!id->on_every_cpu && plan_is_on_every_cpu(planner->plan, event))
        diag_add(planner->diags, DIAG_NOTE, event->origin,
                 "%s keeps the instance domain that it got when it was on fewer CPUs; for PCP "
                 "to divide it by other events, give it a new name with name=",
                 event->name);
    if (id->is_gauge != event->encoding.is_gauge)
        return fail(
            why, -EEXIST,
            "archives know this name as a %s, and the event is a %s; give it another with name=",
            id->is_gauge ? "gauge" : "counter", id->is_gauge ? "counter" : "gauge");
    return 0;
}

static void finish_group(struct planner *planner, struct plan_group *group)
{
    place_finish(planner, group);
    ARRAY_FOREACH (member, group->members, group->n_members) {
        AUTO_FREE char *why = NULL;

        if ((*member)->verdict == PLAN_COUNT && check_id(planner, *member, &why) < 0) {
            plan_group_withdraw(*member, PLAN_UNAVAILABLE, why);
            event_report(*member, planner->diags);
        }
    }
}

static void add_unconfigured(struct plan *plan, const struct pmu *pmu, enum naming naming)
{
    AUTO_FREE bool *is_used = xcalloc(pmu->n_events, sizeof(*is_used));

    ARRAY_FOREACH (event, plan->events.items, plan->events.count)
        if ((*event)->encoding.named && (*event)->encoding.pmu == pmu)
            is_used[(*event)->encoding.named - pmu->events] = true;

    ARRAY_FOREACH (event, pmu->events, pmu->n_events) {
        AUTO_FREE char *spelling = xasprintf("%s.%s", pmu->name, event->name);
        AUTO_FREE char *name = name_from(spelling, naming);
        AUTO(cpuset_clear)
        struct cpuset cpus = place_by_pmu(plan, &(struct encoding){.pmu = pmu, .named = event});

        if (!is_used[event - pmu->events] && !event->terms &&
            !map_get(&plan->events.by_name, name) && name_check(name, NULL) == 0)
            *ARRAY_APPEND(plan->unconfigured, plan->n_unconfigured) = (struct plan_unconfigured){
                take_pointer(&name), pmu, event, cpuset_equal(&cpus, &plan->usable)};
    }
}

static char *explain_emptiness(const struct plan *plan)
{
    AUTO_FREE char *present = strings_join(libpfm_pmus(), ", ");

    if (plan->n_left_out > 0)
        return xstrdup("if= keeps its events for other hosts; add some for this one");
    if (plan->n_sections > 0)
        return xasprintf("the section for this host, at %s, has no events; add some",
                         LINE_WORDS(plan->sections[0].origin));
    return xasprintf("no section has events for this host; add them under [dynamic], or under one "
                     "of its PMUs: %s",
                     present ? present : "libpfm4 finds none");
}

static void plan_events(struct planner *planner)
{
    struct plan *plan = planner->plan;
    const struct config_section *for_cgroups = NULL;

    repeats_note_given_names(planner);
    plan_sections(planner, PASS_HOST);
    events_check_aliases(planner);
    plan_sections(planner, PASS_CGROUPS);
    plan_sections(planner, PASS_IF_CHEAP);
    map_clear(&planner->given_names);
    if (!planner->options->is_events_only)
        formulas_plan(planner);
    ARRAY_FOREACH (group, plan->events.groups, plan->events.n_groups)
        finish_group(planner, *group);
    cgroups_plan_finish(planner);
    copies_plan(plan);

    ARRAY_FOREACH (section, planner->config->sections, planner->config->n_sections)
        if (section->kind == SECTION_CGROUP)
            for_cgroups = section;
    if (for_cgroups && plan->cgroup_events.count == 0 &&
        (plan->cgroups.has_own_paths || planner->config->cgroups.cheap_presets.count == 0))
        diag_add(planner->diags, DIAG_WARNING, for_cgroups->origin,
                 "[cgroup] has no events, so jobs get only their time and memory, and only with "
                 "BPF; list the events to count for each");
}

static void add_extras(struct planner *planner)
{
    struct plan *plan = planner->plan;

    derive_all(planner);
    formulas_finish(planner);
    if (plan->has_dynamic)
        ARRAY_FOREACH (pmu, plan->host->pmus.items, plan->host->pmus.count)
            add_unconfigured(plan, pmu, planner->options->naming);
    if (!planner->options->omits_advice)
        advise_on_events(plan, planner->diags);
    if (!plan->is_refused && plan->events.count + plan->cgroup_events.count == 0 &&
        !plan->formulas[0]->is_requested) {
        plan->why_empty = explain_emptiness(plan);
        diag_add(planner->diags, DIAG_WARNING, plan->origin, "%s", plan->why_empty);
    }
}

const struct plan *plan_build(const struct config *whole, const struct host *host,
                              const struct plan_options *options, struct diags *diags)
{
    static const struct config empty;
    struct plan *plan = xcalloc(1, sizeof(*plan));
    AUTO(selection_clear)
    struct line_selection selection = select_lines(whole, host, options->is_events_only, diags);
    const struct config *config = &selection.config;
    struct planner planner = {
        plan, options, {host, whole->tables ? whole->tables : host->root->tables}, diags, config};

    *plan = (struct plan){host,
                          options->probe,
                          config->origin,
                          cpuset_copy(&config->skipped_cpus),
                          .why_empty = text_copy(config->error),
                          .n_left_out = selection.n_left_out};
    if (config->skips_isolated)
        cpuset_add_all(&plan->skipped, &host->topology.isolated);
    plan->usable = cpuset_without(&host->topology.online, &plan->skipped);
    cgroups_plan_paths(plan, config, options->bpf_lack);
    choose_sections(plan, config, diags);
    check_size(&planner, &plan->why_empty);

    /* A file that is refused still gets the built-in names. */
    plan->is_refused = plan->why_empty != NULL;
    if (plan->is_refused)
        planner.config = &empty;
    plan_events(&planner);
    if (!options->is_events_only)
        add_extras(&planner);
    resolver_clear(&planner.resolver);
    return plan;
}

void plan_free(const struct plan *finished)
{
    struct plan *plan = (struct plan *) finished;

    if (!plan)
        return;
    ARRAY_FOREACH (event, plan->unconfigured, plan->n_unconfigured)
        free(event->name);
    free(plan->unconfigured);
    ARRAY_FOREACH (derived, plan->derived, plan->n_derived)
        derived_free(*derived);
    free(plan->derived);
    map_clear(&plan->derived_by_name);
    ARRAY_FOREACH (formula, plan->formulas, plan->n_formulas)
        plan_formula_free(*formula);
    free(plan->formulas);
    ARRAY_FOREACH (group, plan->kernel_cgroup_events.groups, plan->kernel_cgroup_events.n_groups)
        (*group)->n_members = 0; /* They are those of cgroup_events. */
    events_clear(&plan->kernel_cgroup_events);
    events_clear(&plan->cgroup_events);
    events_clear(&plan->events);
    strings_clear(&plan->cgroups.globs);
    free(plan->cgroups.mount);
    cpuset_clear(&plan->skipped);
    cpuset_clear(&plan->usable);
    free(plan->sections);
    free(plan->why_empty);
    free(plan);
}

size_t plan_count_counters(const struct plan_events *events)
{
    size_t count = 0;

    ARRAY_FOREACH (event, events->items, events->count)
        if ((*event)->encoding.kind == ENCODING_PERF)
            count += cpuset_count(&(*event)->group->cpus);
    return count;
}

bool plan_is_on_every_cpu(const struct plan *plan, const struct plan_event *event)
{
    return cpuset_equal(&event->group->cpus, &plan->usable);
}
