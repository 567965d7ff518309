// SPDX-License-Identifier: GPL-2.0-or-later
/* The formulas that a line of [formulas] can name. */
#pragma once

#include "render/json.h"
#include "resolve/resolve.h"

struct listed_formula {
    char *name;
    const struct table_entry *entry;
    bool is_builtin;
};

struct formula_listing {
    struct listed_formula *items;
    size_t count;
};

/* Those whose name, groups, description or text matches. It borrows from the events' listing. */
struct formula_listing formulas_list(struct listing *listing);
void formula_listing_clear(struct formula_listing *formulas);

void formulas_write_text(struct printer *printer, const struct formula_listing *formulas,
                         int column);
json_t *formulas_json(const struct formula_listing *formulas);
