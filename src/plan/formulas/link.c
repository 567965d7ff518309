// SPDX-License-Identifier: GPL-2.0-or-later
/* Joins a formula and those that it uses into one, whose words are all operands. */
#include "plan/formulas/formulas.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/spell.h"

struct linker {
    struct planner *planner;
    const struct map *own;
    struct draft *draft;
    struct formula linked;
    struct map places; /* Of each formula and operand in `linked`, so that each is linked once. */
    unsigned depth;
    const struct definition *folding;
    char *why_unknown; /* Of the latest constant that had no value. */
};

/* Where each socket has PMUs of its own, their number on the host is not a package's. */
static bool serves_every_package(const struct plan *plan, const struct part *part,
                                 const struct cpuset *cpus)
{
    const struct cpu_domains *packages = &plan->host->topology.units[UNIT_PACKAGE];

    ARRAY_FOREACH (package, packages->items, packages->count)
        if (cpuset_count_common(&package->cpus, cpus) == 0)
            return false;
    return encoding_is_uncore(&part->encoding);
}

static double count_parts(struct linker *linker, const struct node *node)
{
    AUTO(parts_clear) struct parts parts = {0};
    AUTO_FREE char *why = NULL;
    size_t count = 0;
    bool is_even = true;

    if (parts_find(linker->planner, linker->folding, node->word, &parts, &why) < 0) {
        if (node->kind != NODE_HAS_EVENT)
            set_reason(&linker->why_unknown, "%s: %s", node->word, why);
        return node->kind == NODE_HAS_EVENT ? 0 : NAN;
    }
    ARRAY_FOREACH (part, parts.items, parts.count) {
        AUTO(cpuset_clear)
        struct cpuset cpus = place_by_pmu(linker->planner->plan, &part->encoding);

        if (part->operand < 0)
            continue;
        count += node->kind == NODE_AGGR_NR ? cpuset_count(&cpus) : 1;
        is_even = is_even && serves_every_package(linker->planner->plan, part, &cpus);
    }
    if (node->kind == NODE_AGGR_NR || (node->kind != NODE_HAS_EVENT && count > 1 && !is_even))
        linker->draft->formula->scopes &= 1U << SCOPE_HOST;
    return node->kind == NODE_HAS_EVENT ? 1 : (double) count;
}

static double constant_of(const struct node *node, void *context)
{
    struct linker *linker = context;
    const struct plan *plan = linker->planner->plan;
    struct cpu_id id;

    if (node->kind == NODE_LITERAL)
        return literal_value(linker->planner, node, &linker->draft->formula->scopes,
                             &linker->why_unknown);
    if (node->kind != NODE_CPU_IS)
        return count_parts(linker, node);
    id = cpu_id_of_host(plan->host);
    return cpu_id_matches(&id, node->word);
}

struct vendor_table metrics_named(struct planner *planner, const char *name)
{
    const struct tables *tables = resolver_tables(&planner->resolver);
    const char *dot = strchr(name, '.');
    struct vendor_table found = tables_find(tables, TABLE_METRIC, name);

    if (found.count > 0 || !dot)
        return found;
    found = tables_find(tables, TABLE_METRIC, dot + 1);
    ARRAY_FOREACH (entry, found.items, found.count)
        if (text_after(name, entry->pmu) == dot)
            return (struct vendor_table){entry, 1};
    return (struct vendor_table){0};
}

/* In a vendor's formula: another metric for the same PMU, or else one for any. */
static const struct table_entry *find_neighbour(struct linker *linker,
                                                const struct table_entry *user, const char *name)
{
    struct vendor_table found = metrics_named(linker->planner, name);
    const struct table_entry *general = NULL;

    ARRAY_FOREACH (entry, found.items, found.count) {
        if (entry != user && strcmp(entry->pmu, user->pmu) == 0)
            return entry;
        if (entry != user && entry->pmu[0] == '\0')
            general = entry;
    }

    /* In an older perf's list, a hybrid CPU's metric that is made only of metrics has no PMU. */
    if (!general && user->pmu[0] == '\0' && found.count == 1 && found.items != user)
        return found.items;
    return general;
}

/* The formula that a word stands for before it can be an event. Both pointers are NULL for none. */
static struct definition find_reference(struct linker *linker, const struct definition *user,
                                        const char *name, struct table_entry *builtin)
{
    struct definition found = {.index = user->index};
    bool may_be_builtin = user->is_builtin || builtin_entry(name);

    if (user->entry && !user->is_builtin) {
        found.entry = find_neighbour(linker, user->entry, name);
        return found;
    }
    found.line = user->line ? map_get(linker->own, name) : NULL;
    *builtin = (struct table_entry){name, "", .constraint = ""};
    found.is_builtin = !found.line && may_be_builtin &&
                       (user->line || builtin_definition(linker->planner->plan->host, name,
                                                         linker->planner->topdown));
    found.entry = found.is_builtin ? builtin : NULL;
    return found;
}

static int add_operand(struct linker *linker, const char *derived, size_t first_part, char **why)
{
    struct plan_formula *formula = linker->draft->formula;
    const struct parts *parts = &linker->draft->parts;
    struct node node = {NODE_WORD, .index = (unsigned) formula->n_operands};
    AUTO_FREE char *stand_in = xstrdup(derived ? derived : "");

    ARRAY_APPEND(formula->operands, formula->n_operands)->derived = text_copy(derived);
    for (size_t i = first_part; i < parts->count; i++) {
        if (parts->items[i].operand < 0)
            continue;
        parts->items[i].operand = (int) node.index;
        text_append(&stand_in, " + ", "perfevent.hwcounters.%s.value", parts->items[i].name);
    }
    node.word = stand_in; /* As long as the final text, so that the size limit is right. */
    return formula_append(&linker->linked, node, why);
}

static bool subtracts(const struct formula *formula)
{
    ARRAY_FOREACH (node, formula->nodes, formula->n_nodes)
        if (node->kind == NODE_SUBTRACT)
            return true;
    return false;
}

static void suggest_name(struct linker *linker, const struct config_line *line, const char *name,
                         char **why)
{
    struct planner *planner = linker->planner;
    struct strings names = planner_formula_names(planner, false);
    const char *nearest;

    ARRAY_FOREACH (event, planner->plan->events.items, planner->plan->events.count)
        strings_take(&names, xstrdup((*event)->name));
    strings_take(&names, xstrdup(syntaxes[NODE_DURATION].text));
    nearest = resolve_nearest(&planner->resolver, name);
    if (nearest)
        strings_take(&names, xstrdup(nearest));
    nearest = spell_nearest(name, &names);
    if (nearest)
        text_append(why, "; ", "the nearest name is %s", nearest);
    if (!nearest || strchr(nearest, '-') || subtracts(&line->formula))
        text_append(why, "; ", "in a formula, a - inside a name is written \\-");
    strings_clear(&names);
}

/* NOLINTBEGIN(misc-no-recursion): PLAN_MAX_REFERENCES bounds it. */
static int link_definition(struct linker *linker, const struct definition *definition, char **why);

/* A built-in derived event or a vendor's metric, for a word of the file's that is no event. */
static int link_last_resort(struct linker *linker, const struct config_line *line, const char *name,
                            char **why)
{
    const char *vendors = text_after(name, "vendor.");
    struct vendor_table metrics = metrics_named(linker->planner, vendors ? vendors : name);

    if (is_standard_name(name))
        return add_operand(linker, name, linker->draft->parts.count, why);
    if (metrics.count == 1 && strchr(metrics.items->definition, '?'))
        return fail(why, -ENOENT,
                    "it has a value for each chip or core; give it a line of its own");
    if (metrics.count == 1)
        return link_definition(linker, &(struct definition){.entry = metrics.items}, why);
    if (metrics.count > 1)
        return fail(why, -ENOENT, "several PMUs have this metric; write %s.%s for one",
                    metrics.items[1].pmu, name);
    suggest_name(linker, line, name, why);
    return -ENOENT;
}

static int link_operand(struct linker *linker, const struct definition *user, const char *word,
                        char **why)
{
    struct parts *parts = &linker->draft->parts;
    size_t first_part = parts->count;
    const char *derived = user->line || user->is_builtin ? text_after(word, "derived.") : NULL;
    int r;

    if (!derived && user->line && config_has_derived(linker->planner->config, word))
        derived = word;
    r = derived ? 0 : parts_find(linker->planner, user, word, parts, why);
    if (r == -ENOENT && user->line)
        return link_last_resort(linker, user->line, word, why);
    return r < 0 ? -ENOENT : add_operand(linker, derived, first_part, why);
}

/* perfevent.hwcounters.E.value becomes E, so that a served expression can be pasted into a file. */
static char *without_metric_name(const char *word)
{
    const char *rest = text_after(word, "perfevent.");
    const char *leaf = strrchr(word, '.');

    if (!rest || leaf < rest || strcmp(leaf, ".value") != 0)
        return xstrdup(word);
    if (text_after(rest, "hwcounters.") && leaf > text_after(rest, "hwcounters."))
        rest = text_after(rest, "hwcounters.");
    return xstrndup(rest, (size_t) (leaf - rest));
}

static int link_word(struct linker *linker, const struct definition *user, const struct node *node,
                     char **why)
{
    AUTO_FREE char *word = without_metric_name(node->word);
    AUTO_FREE char *name = formula_spelling(word);
    AUTO_FREE char *key = xasprintf("%s %s", user->line ? "=" : user->entry->pmu, word);
    AUTO_FREE char *cause = NULL;
    struct table_entry builtin;
    struct definition reference = find_reference(linker, user, name, &builtin);
    const int *place = map_get(&linker->places, key);
    int r;

    if (reference.line || reference.entry) {
        r = link_definition(linker, &reference, &cause);
    } else if (place) {
        r = *place;
    } else {
        r = link_operand(linker, user, word, &cause);
        *(int *) map_make(&linker->places, key, sizeof(int)) = r;
    }
    if (r >= 0)
        return r;
    if (user->line && linker->depth == 1)
        return fail(why, r, "column %u: %s: %s", node->column, name, cause);
    return user->is_builtin && reference.entry ? fail(why, r, "%s", cause)
                                               : fail(why, r, "%s: %s", name, cause);
}

static int link_nodes(struct linker *linker, const struct definition *definition,
                      const struct formula *parsed, char **why)
{
    AUTO(formula_clear) struct formula folded = {0};
    AUTO_FREE int *places = NULL;

    linker->folding = definition;
    folded = formula_fold(parsed, constant_of, linker);
    places = xcalloc(folded.n_nodes, sizeof(*places));
    linker->planner->n_nodes += parsed->n_nodes;
    if (linker->planner->n_nodes > PLAN_MAX_NODES)
        return fail(why, -E2BIG,
                    "the formulas are past the limit of %d words and operations in all",
                    PLAN_MAX_NODES);
    for (size_t i = 0; i < folded.n_nodes; i++) {
        struct node node = folded.nodes[i];

        ARRAY_FOREACH (arg, node.args + 0, syntaxes[node.kind].n_args)
            *arg = (unsigned) places[*arg];
        places[i] = node.kind == NODE_WORD ? link_word(linker, definition, &node, why)
                                           : formula_append(&linker->linked, node, why);
        if (places[i] < 0)
            return places[i];
    }
    return places[folded.n_nodes - 1];
}

static bool forbids_groups(const struct host *host, const char *constraint)
{
    if (strcmp(constraint, "NO_GROUP_EVENTS_SMT") == 0)
        return host_has_smt(host);
    if (strcmp(constraint, "NO_GROUP_EVENTS_NMI") == 0 ||
        strcmp(constraint, "NO_NMI_WATCHDOG") == 0)
        return host->has_watchdog;
    return strcmp(constraint, "NO_GROUP_EVENTS") == 0;
}

static int link_entry(struct linker *linker, const struct definition *definition, char **why)
{
    const struct host *host = linker->planner->plan->host;
    const struct table_entry *entry = definition->entry;
    const char *text = definition->is_builtin
                           ? builtin_definition(host, entry->name, linker->planner->topdown)
                           : entry->definition;
    AUTO(formula_clear) struct formula parsed = {0};

    if (!text)
        return fail(
            why, -ENOENT, "%s",
            linker->planner->topdown == TOPDOWN_CORRECTED &&
                    builtin_definition(host, entry->name, TOPDOWN_PLAIN)
                ? "the corrections for this CPU are not built in; write topdown, or TopdownL1"
                : TOPDOWN_ADVICE);
    if (formula_parse(text, 1, &parsed, why) < 0)
        return -ENOENT;
    linker->draft->forbids_groups |= forbids_groups(host, entry->constraint);
    return link_nodes(linker, definition, &parsed, why);
}

static int link_definition(struct linker *linker, const struct definition *definition, char **why)
{
    const struct config_line *line = definition->line;
    AUTO_FREE char *key = line ? xasprintf("own\t%s", line->event)
                               : xasprintf("%d\t%s\t%s", definition->is_builtin,
                                           definition->entry->pmu, definition->entry->name);
    int *place = map_get(&linker->places, key);

    if (place && *place < 0)
        return fail(why, line ? -EINVAL : -ENOENT, "it is defined in terms of itself");
    if (place)
        return *place;
    if (line && line->error)
        return fail(why, -ENOENT, "its definition on %s has an error", LINE_WORDS(line->origin));
    if (++linker->depth > PLAN_MAX_REFERENCES)
        return fail(why, -E2BIG, "formulas use formulas more deeply than the limit of %d",
                    PLAN_MAX_REFERENCES);
    place = map_make(&linker->places, key, sizeof(*place));
    *place = -1; /* It is being linked. */
    *place = line ? link_nodes(linker, definition, &line->formula, why)
                  : link_entry(linker, definition, why);
    linker->depth--;
    return *place;
}
/* NOLINTEND(misc-no-recursion) */

/* The vendor's scale applies to the result alone, and not where another formula uses it. */
static int add_scale(struct linker *linker, const struct table_entry *entry, int place, char **why)
{
    const char *unit;
    double scale = entry_scale(entry, &unit);
    int factor;

    if (unit[0] != '\0')
        linker->draft->formula->unit = xstrdup(unit);
    if (scale == 0 || scale == 1)
        return place;
    factor = formula_append(&linker->linked, (struct node){NODE_NUMBER, .number = scale}, why);
    return formula_append(&linker->linked,
                          (struct node){NODE_MULTIPLY, {(unsigned) place, (unsigned) factor}}, why);
}

int formula_link(struct planner *planner, const struct map *own, struct definition definition,
                 struct draft *draft, char **why)
{
    struct linker linker = {planner, own, draft};
    struct formula *result = &draft->formula->formula;
    int r = link_definition(&linker, &definition, why);

    if (r >= 0 && definition.entry)
        r = add_scale(&linker, definition.entry, r, why);
    if (r >= 0)
        *result = formula_fold(&linker.linked, NULL, NULL);
    if (r >= 0 && result->n_nodes == 1 && isnan(result->nodes->number))
        r = fail(why, -ENOENT, "%s",
                 linker.why_unknown ? linker.why_unknown
                                    : "it divides by zero, whatever is counted");
    formula_clear(&linker.linked);
    map_clear(&linker.places);
    free(linker.why_unknown);
    if (r == -E2BIG)
        return definition.line ? -EINVAL : -ENOENT;
    return r < 0 ? r : 0;
}
