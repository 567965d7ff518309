// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the word that a user most likely meant. */
#pragma once

#include "base/text.h"

/* Equal but for letter case and for '_' in the place of '-'. */
bool spelled_alike(const char *a, const char *b);

/* The nearest candidate, or NULL if more than half of the word would have to change. */
const char *spell_nearest(const char *word, const struct strings *candidates);
