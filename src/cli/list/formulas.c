// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/list/formulas.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "plan/plan.h"

static bool matches(const char *glob, const char *name, const struct table_entry *entry)
{
    const char *texts[] = {name, entry->groups, entry->description, entry->definition};

    ARRAY_FOREACH (text, texts, ARRAY_SIZE(texts))
        if (fnmatch(glob, *text, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static void add_table(const struct listing *listing, struct vendor_table table, bool is_builtin,
                      struct formula_listing *formulas)
{
    ARRAY_FOREACH (entry, table.items, table.count) {
        AUTO_FREE char *name =
            is_builtin ? xstrdup(entry->name) : plan_metric_name(listing->resolver.host, entry);

        if (matches(listing->glob, name, entry))
            *ARRAY_APPEND(formulas->items, formulas->count) =
                (struct listed_formula){take_pointer(&name), entry, is_builtin};
    }
}

struct formula_listing formulas_list(struct listing *listing)
{
    struct formula_listing formulas = {0};

    add_table(listing, builtin_formulas(), true, &formulas);
    add_table(listing, tables_find(resolver_tables(&listing->resolver), TABLE_METRIC, NULL), false,
              &formulas);
    return formulas;
}

void formula_listing_clear(struct formula_listing *formulas)
{
    ARRAY_FOREACH (formula, formulas->items, formulas->count)
        free(formula->name);
    free(formulas->items);
}

/* Indented, so that every line that starts with a word is still an event. */
void formulas_write_text(struct printer *printer, const struct formula_listing *formulas,
                         int column)
{
    if (formulas->count == 0)
        return;
    print_newline(printer);
    print_at(printer, 1, TONE_PLAIN, "For [formulas]:");
    print_newline(printer);
    ARRAY_FOREACH (formula, formulas->items, formulas->count) {
        const struct table_entry *entry = formula->entry;
        AUTO(strings_clear) struct strings groups = entry_groups(entry);
        AUTO_FREE char *list = strings_join(&groups, ", ");

        print_at(printer, 1, TONE_BOLD, "%s", formula->name);
        print_at(printer, column, TONE_PLAIN, "%s",
                 entry->description[0] != '\0' ? entry->description : entry->definition);
        if (list)
            print_at(printer, column, TONE_PLAIN, "in %s", list);
        print_newline(printer);
    }
}

json_t *formulas_json(const struct formula_listing *formulas)
{
    json_t *array = json_array();

    ARRAY_FOREACH (formula, formulas->items, formulas->count) {
        const struct table_entry *entry = formula->entry;
        AUTO(strings_clear) struct strings groups = entry_groups(entry);

        json_array_append_new(
            array,
            OBJECT({"formula", text_json(formula->name)},
                   {"source", text_json(formula->is_builtin ? "builtin" : "tables")},
                   {"groups", strings_json(&groups)},
                   {"expression", text_json(entry->definition[0] ? entry->definition : NULL)},
                   {"description", text_json(entry->description)}));
    }
    return array;
}
