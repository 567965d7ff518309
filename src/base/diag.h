// SPDX-License-Identifier: GPL-2.0-or-later
/* What there is to tell the user about the lines of a file. */
#pragma once

#include "base/alloc.h"
#include "base/map.h"

enum severity {
    DIAG_ERROR,       /* The line cannot be understood. */
    DIAG_UNAVAILABLE, /* It is well formed, but this host cannot count it, or not everywhere. */
    DIAG_WARNING,     /* It counts, but the numbers are easy to misread. */
    DIAG_NOTE,
};

struct diag {
    enum severity severity;
    unsigned line; /* 0 for the file as a whole. */
    char *text;
};

/* In line order. */
struct diags {
    struct diag *items;
    size_t count;
};

void diag_add(struct diags *diags, enum severity severity, unsigned line, const char *format, ...)
    PRINTF_LIKE(4, 5);
void diags_clear(struct diags *diags);

/* The number of lines that have one of this severity. */
unsigned diags_count(const struct diags *diags, enum severity severity);

/* Its text, safe to print. A cause that events share is spelled out once for each `told`. */
char *diag_text(const struct diag *diag, struct map *told);

/* Puts a cause into words and returns `error`: return fail(why, -ENOENT, "no CPU %d", cpu); */
int fail(char **why, int error, const char *format, ...) PRINTF_LIKE(3, 4);
