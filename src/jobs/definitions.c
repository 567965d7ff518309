// SPDX-License-Identifier: GPL-2.0-or-later
#include "jobs/definitions.h"

#include "base/map.h"
#include "plan/plan.h"

/* "perfevent.derived.cycles.value" and "derived.cycles" both give the second. */
static char *operand_name(const char *word)
{
    AUTO_FREE char *name = formula_spelling(word);
    const char *rest = text_after(name, "perfevent.");

    return rest && strchr(rest, '.') ? xstrndup(rest, (size_t) (strrchr(rest, '.') - rest))
                                     : take_pointer(&name);
}

const struct definition *definition_of(const char *name, const char *text, const char *unit)
{
    static struct map by_text;
    AUTO_FREE char *key = xasprintf("%s\n%s\n%s", name, text, unit ? unit : "");
    struct definition *definition = map_make(&by_text, key, sizeof(*definition));

    if (definition->name)
        return definition;
    *definition = (struct definition){xstrdup(name), xstrdup(text), text_copy(unit)};
    if (formula_parse(text, 1, &definition->formula, NULL) < 0)
        formula_clear(&definition->formula);
    ARRAY_FOREACH (node, definition->formula.nodes, definition->formula.n_nodes) {
        AUTO_FREE char *operand = node->kind == NODE_WORD ? operand_name(node->word) : NULL;

        if (operand)
            node->index = (unsigned) strings_find_or_add(&definition->operands, operand);
    }
    return definition;
}

/* A formula that the agent does not serve at a scope, as with #num_cpus, would be wrong there. */
const struct definition *definition_read(const struct reader *reader, const char *scope,
                                         const struct pcp_metric *expression)
{
    const char *text = metric_text(expression, NO_INSTANCE), *start;
    json_auto_t *labels = NULL;
    AUTO_FREE char *name = NULL;

    if (!text)
        return NULL;
    start = expression->name + strlen("perfevent.formula.");
    name = xstrndup(start, strlen(start) - strlen(".expression"));
    labels = reader_labels(reader, "%s.formula.%s.value", scope, name);
    return definition_of(name, labels ? text : "",
                         json_string_value(json_object_get(labels, "unit")));
}

const struct definition *definition_builtin(const char *name)
{
    ARRAY_FOREACH (entry, builtin_formulas().items, builtin_formulas().count)
        if (strcmp(entry->name, name) == 0 && entry->definition[0] != '\0')
            return definition_of(name, entry->definition, NULL);
    return NULL;
}

struct figure definition_evaluate(const struct definition *definition, operand_fn *operand_named,
                                  const void *context, double seconds)
{
    AUTO_FREE struct figure *operands = xcalloc(definition->operands.count, sizeof(*operands));

    if (definition->formula.n_nodes == 0)
        return figure_of(NAN);
    for (size_t i = 0; i < definition->operands.count; i++)
        operands[i] = operand_named(definition->operands.items[i], context);
    return figure_evaluate(&definition->formula, operands, seconds);
}
