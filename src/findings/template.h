// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Sentences with figures in them: "it waited {waits.io as time}[ in {program}]". A part in square
 * brackets is left out if any of its figures is unknown.
 */
#pragma once

#include "formula/formula.h"

/* Gives the formula's value as text, or else as a number. It may leave both unknown. */
typedef int template_lookup_fn(const struct formula *formula, void *context, char **ret_text,
                               double *ret_number, char **why);

/* Fails if the text is malformed, or if the lookup does. It returns 1 if no figure was unknown. */
int template_fill(const char *text, template_lookup_fn *look_up, void *context, char **ret,
                  char **why);
