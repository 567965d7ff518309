// SPDX-License-Identifier: GPL-2.0-or-later
/* Formulas as an agent defines them, for a reader to work out from its own sums. */
#pragma once

#include "client/reader.h"
#include "formula/figure.h"

/* Equal definitions are one object, so nodes agree on a formula if their pointers are equal. */
struct definition {
    char *name, *text;
    char *unit;              /* Or NULL. */
    struct formula formula;  /* It has no nodes if the agent does not serve it at this scope. */
    struct strings operands; /* By each word's index, such as "derived.cycles". */
};

const struct definition *definition_of(const char *name, const char *text, const char *unit);

/*
 * The definition in the latest sample of perfevent.formula.NAME.expression, or NULL. The scope is
 * that of its values, such as "perfevent.cgroup".
 */
const struct definition *definition_read(const struct reader *reader, const char *scope,
                                         const struct pcp_metric *expression);

/* For archives that do not have the agent's text. NULL unless every host has that formula. */
const struct definition *definition_builtin(const char *name);

typedef struct figure operand_fn(const char *name, const void *context);
struct figure definition_evaluate(const struct definition *definition, operand_fn *operand_named,
                                  const void *context, double seconds);
