// SPDX-License-Identifier: GPL-2.0-or-later
/* A set of bits as text, such as "late paused". Bit N has the word at index N of a table. */
#pragma once

struct word {
    const char *word;    /* As in "late". */
    const char *meaning; /* As in "it ran before the agent counted it". */
};

/* It is empty for no bits. */
char *words_format(const struct word *table, unsigned count, unsigned bits);

/* A word that the table lacks, such as a later agent's, gives the bits in `unknown`. */
unsigned words_parse(const struct word *table, unsigned count, const char *text, unsigned unknown);
