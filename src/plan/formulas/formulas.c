// SPDX-License-Identifier: GPL-2.0-or-later
/* From the lines of [formulas] to the plan's formulas. */
#include "plan/formulas/formulas.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/spell.h"

#define ALL_SCOPES (1U << SCOPE_CPU | 1U << SCOPE_CGROUP | 1U << SCOPE_PACKAGE | 1U << SCOPE_HOST)
#define UNCORE_SCOPES (1U << SCOPE_PACKAGE | 1U << SCOPE_HOST)

struct formulas {
    struct planner *planner;
    struct map own; /* The file's definitions, by name. */
    struct map by_name;
    struct draft *drafts;
    size_t n_drafts;
    bool is_full;
};

static void withdraw(struct planner *planner, struct plan_formula *formula, int error,
                     const char *why)
{
    formula->verdict = error == -EINVAL ? PLAN_INVALID : PLAN_UNAVAILABLE;
    set_reason(&formula->reason, "%s", why);
    if (formula->is_requested)
        diag_add(planner->diags, error == -EINVAL ? DIAG_ERROR : DIAG_UNAVAILABLE, formula->origin,
                 "%s: %s", formula->name, why);
}

static int check_name(const struct plan *plan, const char *name, char **why)
{
    AUTO_FREE char *row = xasprintf("formula.%s", name);
    AUTO_FREE char *dotted = xasprintf("%s.", name);

    if (map_get(&plan->events.by_name, row))
        return fail(why, -EINVAL, "an event has the name %s; give one another", row);
    if (strstr(dotted, ".interval.") || strstr(dotted, ".expression."))
        return fail(why, -EINVAL, "the name could hide another formula's metric; choose another");
    return name_check(name, why);
}

/* NULL if the name is invalid or taken, or there is no room. `line` is NULL for a built-in one. */
static struct draft *add_draft(struct formulas *formulas, const char *spelling,
                               const struct config_line *line)
{
    struct plan *plan = formulas->planner->plan;
    AUTO_FREE char *name = name_from(spelling, NAMES_STRICT);
    AUTO_FREE char *why = NULL;
    struct draft *draft;

    if (map_get(&formulas->by_name, name))
        return NULL;
    if (line && check_name(plan, name, &why) < 0) {
        if (!line->error)
            diag_add(formulas->planner->diags, DIAG_ERROR, line->origin, "%s: %s", name, why);
        return NULL;
    }
    if (line && plan->n_formulas >= PLAN_MAX_FORMULAS) {
        if (!formulas->is_full)
            diag_add(formulas->planner->diags, DIAG_ERROR, line->origin,
                     "from here on, the formulas are past the limit of %d", PLAN_MAX_FORMULAS);
        formulas->is_full = true;
        return NULL;
    }
    draft = ARRAY_APPEND(formulas->drafts, formulas->n_drafts);
    draft->formula = xcalloc(1, sizeof(*draft->formula));
    *draft->formula = (struct plan_formula){take_pointer(&name), line ? line->origin : plan->origin,
                                            .is_requested = line != NULL, .scopes = ALL_SCOPES};
    *ARRAY_APPEND(plan->formulas, plan->n_formulas) = draft->formula;
    map_add(&formulas->by_name, draft->formula->name, draft->formula);
    return draft;
}

static void define(struct formulas *formulas, const char *name, const struct config_line *line,
                   struct definition definition)
{
    struct planner *planner = formulas->planner;
    struct draft *draft = add_draft(formulas, name, line);
    AUTO_FREE char *why = NULL;
    int r;

    if (!draft)
        return;
    draft->formula->description = xstrdup(definition.entry ? definition.entry->description : "");
    r = formula_link(planner, &formulas->own, definition, draft, &why);
    if (r < 0) {
        parts_clear(&draft->parts);
        withdraw(planner, draft->formula, r, why);
    }
}

/* AMD's and Arm's frontend_bound is a percentage, and must not pass for ours. */
char *plan_metric_name(const struct host *host, const struct table_entry *metric)
{
    const struct pmu *pmu = pmus_find_name(&host->pmus, metric->pmu);

    if (pmu && pmu_is_core(pmu) && host_is_hybrid(host))
        return xasprintf("%s.%s", pmu->name, metric->name);
    return xasprintf("%s%s", builtin_entry(metric->name) ? "vendor." : "", metric->name);
}

static void define_vendors(struct formulas *formulas, const struct table_entry *metric,
                           const struct config_line *line)
{
    const struct host *host = formulas->planner->plan->host;
    AUTO_FREE char *usual = plan_metric_name(host, metric);
    AUTO_FREE char *name =
        xasprintf("%s%s", map_get(&formulas->own, usual) ? "vendor." : "", usual);

    if (!strchr(metric->definition, '?')) {
        define(formulas, name, line, (struct definition){.entry = metric});
        return;
    }
    for (int index = 0, count = (int) count_indexes(host, metric->definition); index < count;
         index++) {
        AUTO_FREE char *numbered = xasprintf("%s_%d", name, index);

        define(formulas, numbered, line, (struct definition){.entry = metric, .index = index});
    }
}

struct strings planner_formula_names(struct planner *planner, bool with_groups)
{
    struct vendor_table tables[] = {
        builtin_formulas(), tables_find(resolver_tables(&planner->resolver), TABLE_METRIC, NULL)};
    struct strings names = {0};

    /* A long file of unknown names must not delay the start by seconds. */
    if (++planner->n_suggestions > PLAN_MAX_SUGGESTIONS)
        return names;
    ARRAY_FOREACH (table, tables + 0, ARRAY_SIZE(tables)) {
        ARRAY_FOREACH (entry, table->items, table->count) {
            AUTO(strings_clear) struct strings groups = entry_groups(entry);

            strings_take(&names, xstrdup(entry->name));
            if (with_groups)
                ARRAY_FOREACH (group, groups.items, groups.count)
                    strings_take(&names, take_pointer(group));
        }
    }
    if (with_groups)
        return names;
    ARRAY_FOREACH (section, planner->config->sections, planner->config->n_sections) {
        ARRAY_FOREACH (line, section->lines, section->n_lines)
            if (line->is_definition)
                strings_take(&names, xstrdup(line->event));
        if (section->kind == SECTION_DERIVED)
            strings_take(&names, xstrdup(section->names.items[0]));
    }
    return names;
}

static void refuse_unknown(struct formulas *formulas, const struct config_line *line)
{
    struct planner *planner = formulas->planner;
    struct draft *draft = add_draft(formulas, line->event, line);
    AUTO(strings_clear) struct strings names = planner_formula_names(planner, true);
    const char *nearest = spell_nearest(line->event, &names);
    AUTO_FREE char *why = xstrdup("there is no formula or group of this name");

    if (nearest)
        text_append(&why, "; ", "the nearest is %s", nearest);
    if (planner->resolver.tables_fault)
        text_append(&why, "; ", "%s", planner->resolver.tables_fault);
    else if (!nearest)
        text_append(&why, "; ", "see 'pcp perfevent list'");
    if (draft)
        withdraw(planner, draft->formula, -ENOENT, why);
}

/* A built-in formula or group, or else the vendor's. */
static void define_known(struct formulas *formulas, const struct config_line *line)
{
    const char *word = line->event;
    const char *name = text_after(word, "vendor.") ? text_after(word, "vendor.") : word;
    struct definition builtin = {.is_builtin = true};
    struct vendor_table named, all;
    bool is_known = map_get(&formulas->own, word) != NULL;

    ARRAY_FOREACH (entry, builtin_formulas().items, builtin_formulas().count) {
        if (strcmp(entry->name, word) != 0 && !entry_is_in_group(entry, word))
            continue;
        is_known = true;
        builtin.entry = entry;
        if (!map_get(&formulas->own, entry->name))
            define(formulas, entry->name, line, builtin);
    }
    if (is_known)
        return;
    named = metrics_named(formulas->planner, name);
    all = tables_find(resolver_tables(&formulas->planner->resolver), TABLE_METRIC, NULL);
    ARRAY_FOREACH (entry, all.items, all.count) {
        if (!entry_is_in_group(entry, name) &&
            (named.count == 0 || entry < named.items || entry >= named.items + named.count))
            continue;
        is_known = true;
        define_vendors(formulas, entry, line);
    }
    if (!is_known)
        refuse_unknown(formulas, line);
}

static void take_line(struct formulas *formulas, const struct config_line *line)
{
    const struct config_line *first = map_get(&formulas->own, line->event);
    struct draft *draft;

    if (line->error) {
        draft = !first || first == line ? add_draft(formulas, line->event, line) : NULL;
        if (!draft)
            return;
        draft->formula->verdict = PLAN_INVALID; /* The parser has reported it. */
        draft->formula->reason = xstrdup(line->error);
    } else if (!line->is_definition) {
        define_known(formulas, line);
    } else if (first == line) {
        define(formulas, line->event, line, (struct definition){line});
    } else {
        diag_add(formulas->planner->diags, DIAG_ERROR, line->origin,
                 "%s is defined on %s already; remove one, or keep them apart with if=",
                 line->event, LINE_WORDS(first->origin));
    }
}

static enum topdown_kind topdown_asked_by(const struct config_line *line)
{
    static const char *const words[] = {[TOPDOWN_SPARE] = "topdown_spare",
                                        [TOPDOWN_PLAIN] = "topdown",
                                        [TOPDOWN_CORRECTED] = "topdown_corrected"};

    for (enum topdown_kind kind = TOPDOWN_SPARE; kind < ARRAY_SIZE(words); kind++)
        if (!line->error && !line->is_definition && strcasecmp(line->event, words[kind]) == 0)
            return kind;
    return TOPDOWN_UNASKED;
}

/* Adds the shares that no other line has, the most telling first, while they leave users room. */
static void take_spare_line(struct formulas *formulas, const struct config_line *line)
{
    static const char *const shares[] = {"backend_bound", "frontend_bound", "bad_speculation",
                                         "retiring"};
    struct planner *planner = formulas->planner;

    ARRAY_FOREACH (name, shares, ARRAY_SIZE(shares)) {
        size_t index = formulas->n_drafts;
        struct draft *draft;

        define(formulas, *name, line, (struct definition){.entry = builtin_entry(*name), true});
        if (formulas->n_drafts == index)
            continue;
        draft = &formulas->drafts[index];
        if (draft->formula->verdict != PLAN_COUNT ||
            drafts_spare_counters(planner->plan, formulas->drafts, formulas->n_drafts))
            continue;
        parts_clear(&draft->parts);
        withdraw(planner, draft->formula, -ENOSPC,
                 "it would leave profilers fewer than two counters; to count it anyway, "
                 "add topdown to [formulas]");
    }
}

static void take_events(struct planner *planner, const struct draft *draft)
{
    struct plan_formula *formula = draft->formula;
    AUTO_FREE const struct plan_event **all = NULL;
    AUTO_FREE char *why = NULL;
    size_t count = 0;

    ARRAY_FOREACH (part, draft->parts.items, draft->parts.count) {
        struct plan_operand *operand = part->operand < 0 ? NULL : &formula->operands[part->operand];

        if (!part->event) {
            withdraw(planner, formula, -ENOENT, "the file is past its limit of events");
            return;
        }
        if (operand)
            *ARRAY_APPEND(operand->events, operand->n_events) = part->event;
        if (encoding_is_uncore(&part->encoding))
            formula->scopes &= UNCORE_SCOPES;
        *ARRAY_APPEND(all, count) = part->event;
    }
    if (count == 0 || !(formula->scopes & 1U << SCOPE_CGROUP) ||
        cgroups_plan_for_formula(planner->plan, all, count, &why) == 0)
        return;
    formula->scopes &= ~(1U << SCOPE_CGROUP);
    if (why) {
        set_reason(&formula->reason, "it is not served for cgroups: %s", why);
        diag_add(planner->diags, DIAG_WARNING, formula->origin, "%s: %s", formula->name,
                 formula->reason);
    }
}

void formulas_plan(struct planner *planner)
{
    struct formulas formulas = {planner};
    AUTO_FREE const struct config_line **lines = NULL;
    size_t n_lines = 0;

    ARRAY_FOREACH (section, planner->config->sections, planner->config->n_sections)
        if (section->kind == SECTION_FORMULAS)
            ARRAY_FOREACH (line, section->lines, section->n_lines)
                *ARRAY_APPEND(lines, n_lines) = line;
    ARRAY_FOREACH (line, lines, n_lines)
        if ((*line)->is_definition)
            map_add(&formulas.own, (*line)->event, *line);
        else
            planner->topdown = MAX(planner->topdown, topdown_asked_by(*line));
    ARRAY_FOREACH (line, lines, n_lines)
        if (topdown_asked_by(*line) != TOPDOWN_SPARE)
            take_line(&formulas, *line);
    ARRAY_FOREACH (line, lines, n_lines)
        if (topdown_asked_by(*line) == TOPDOWN_SPARE)
            take_spare_line(&formulas, *line);
    ARRAY_FOREACH (entry, builtin_formulas().items, builtin_formulas().count)
        if (entry->groups[0] == '\0')
            define(&formulas, entry->name, NULL, (struct definition){.entry = entry, true});

    drafts_group(planner, formulas.drafts, formulas.n_drafts);
    ARRAY_FOREACH (draft, formulas.drafts, formulas.n_drafts) {
        take_events(planner, draft);
        parts_clear(&draft->parts);
    }
    free(formulas.drafts);
    map_clear(&formulas.own);
    map_clear(&formulas.by_name);
}

static bool derived_is_uncore(const struct plan_derived *derived)
{
    ARRAY_FOREACH (alternative, derived->alternatives, derived->n_alternatives)
        ARRAY_FOREACH (member, alternative->members, alternative->n_members)
            if (!alternative->flaw && encoding_is_uncore(&member->event->encoding))
                return true;
    return derived->is_uncore;
}

/* The CPUs that an operand is meant for. A derived event is meant for all. */
static struct cpuset reach_of(const struct plan *plan, const struct plan_operand *operand)
{
    AUTO(cpuset_clear) struct cpuset reached = {0};

    ARRAY_FOREACH (event, operand->events, operand->n_events) {
        cpuset_add_all(&reached, &(*event)->coverage.measured);
        cpuset_add_all(&reached, &(*event)->coverage.missed);
    }
    return cpuset_common(&plan->usable, operand->derived ? &plan->usable : &reached);
}

/* An uncore operand must reach every package, or a part would pass for the host's sum. */
static int check_events(const struct plan *plan, const struct plan_operand *operand, char **why)
{
    AUTO(cpuset_clear) struct cpuset reached = reach_of(plan, operand);
    AUTO(cpuset_clear) struct cpuset unreached = cpuset_without(&plan->usable, &reached);

    ARRAY_FOREACH (event, operand->events, operand->n_events) {
        const struct pmu *pmu = (*event)->encoding.pmu;

        if ((*event)->verdict != PLAN_COUNT)
            return fail(why, -ENOENT, "%s: %s", (*event)->name, (*event)->reason);
        if (operand->n_events > 1 && pmu && pmu->may_lack_siblings)
            return fail(why, -ENOENT, MAY_LACK_SIBLINGS);
    }
    if (unreached.n_ranges == 0 || !encoding_is_uncore(&operand->events[0]->encoding))
        return 0;
    return fail(
        why, -ENOENT,
        "%s: the kernel has no such PMU for CPU %s; reload its driver with every CPU online",
        operand->events[0]->name, CPU_LIST(&unreached));
}

/* On a hybrid CPU, a total must not set one kind of core's count against that of both kinds. */
static int check_kinds_of_core(struct planner *planner, struct plan_formula *formula, char **why)
{
    const struct plan *plan = planner->plan;
    const struct plan_event *narrow = NULL;
    AUTO(cpuset_clear) struct cpuset first = reach_of(plan, formula->operands);
    bool is_alike = true;

    ARRAY_FOREACH (operand, formula->operands, formula->n_operands) {
        AUTO(cpuset_clear) struct cpuset reached = reach_of(plan, operand);

        is_alike = is_alike && cpuset_equal(&reached, &first);
        if (!cpuset_equal(&reached, &plan->usable) && operand->events[0]->encoding.pmu)
            narrow = operand->events[0];
    }
    if (!narrow || (is_alike && text_after(formula->name, narrow->encoding.pmu->name)))
        return 0;
    if (!is_alike)
        return fail(why, -ENOENT, "%s counts on one kind of core; take every operand from its PMU",
                    narrow->name);
    set_reason(&formula->reason,
               "%s counts on one kind of core, so the totals leave out the other kind",
               narrow->name);
    diag_add(planner->diags, DIAG_WARNING, formula->origin, "%s: %s", formula->name,
             formula->reason);
    return 0;
}

/* Also narrows the formula's scopes to those that its derived events have. */
static int check_operands(const struct plan *plan, struct plan_formula *formula, char **why)
{
    size_t n_uncore = 0;

    ARRAY_FOREACH (operand, formula->operands, formula->n_operands) {
        const struct plan_derived *derived =
            operand->derived ? plan_find_derived(plan, operand->derived) : NULL;

        if (operand->derived && !derived)
            return fail(why, -ENOENT, "there is no derived event %s", operand->derived);
        if (!derived && check_events(plan, operand, why) < 0)
            return -ENOENT;
        if (derived && !derived->is_per_cgroup)
            formula->scopes &= ~(1U << SCOPE_CGROUP);
        if (derived ? derived_is_uncore(derived)
                    : encoding_is_uncore(&operand->events[0]->encoding)) {
            formula->scopes &= UNCORE_SCOPES;
            n_uncore++;
        }
    }
    if (plan->skipped.n_ranges > 0 && n_uncore > 0 && n_uncore < formula->n_operands)
        return fail(why, -ENOENT,
                    "its uncore events include the CPUs in skip_cpus, and the rest do not");
    return 0;
}

static void add_metric_name(char **text, const char *family, const char *name)
{
    text_append(text, " + ", "perfevent.%s.", family);
    for (; *name != '\0'; name++)
        text_append(text, "", "%s%c", strchr("-,=", *name) ? "\\" : "", *name);
    text_append(text, "", ".value");
}

static char *name_operand(const struct plan_operand *operand)
{
    AUTO_FREE char *text = NULL;

    if (operand->derived)
        add_metric_name(&text, "derived", operand->derived);
    ARRAY_FOREACH (event, operand->events, operand->n_events)
        add_metric_name(&text, "hwcounters", (*event)->name);
    return xasprintf(operand->n_events > 1 ? "(%s)" : "%s", text);
}

static int finish(struct planner *planner, struct plan_formula *formula, char **why)
{
    if (!formula->operands) {
        formula->scopes = 1U << SCOPE_HOST;
        return planner_reserve_id(planner, FAMILY_FORMULA, formula->name, why);
    }
    if (check_operands(planner->plan, formula, why) < 0 ||
        check_kinds_of_core(planner, formula, why) < 0)
        return -ENOENT;
    ARRAY_FOREACH (node, formula->formula.nodes, formula->formula.n_nodes) {
        if (node->kind != NODE_WORD)
            continue;
        free(node->word);
        node->word = name_operand(&formula->operands[node->index]);
    }
    return planner_reserve_id(planner, FAMILY_FORMULA, formula->name, why);
}

void formulas_finish(struct planner *planner)
{
    ARRAY_FOREACH (formula, planner->plan->formulas, planner->plan->n_formulas) {
        AUTO_FREE char *why = NULL;

        if ((*formula)->verdict == PLAN_COUNT && finish(planner, *formula, &why) < 0)
            withdraw(planner, *formula, -ENOENT, why);
    }
}

void plan_formula_free(struct plan_formula *formula)
{
    ARRAY_FOREACH (operand, formula->operands, formula->n_operands) {
        free(operand->derived);
        free(operand->events);
    }
    free(formula->operands);
    formula_clear(&formula->formula);
    free(formula->description);
    free(formula->unit);
    free(formula->reason);
    free(formula->name);
    free(formula);
}
