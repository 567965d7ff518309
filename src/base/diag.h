// SPDX-License-Identifier: GPL-2.0-or-later
/* What there is to tell the user about the lines of a file. */
#pragma once

#include <limits.h>

#include "base/alloc.h"
#include "base/map.h"

enum severity {
    DIAG_ERROR,       /* The line cannot be understood. */
    DIAG_UNAVAILABLE, /* It is well formed, but this host cannot count it, or not everywhere. */
    DIAG_WARNING,     /* It counts, but the numbers are easy to misread. */
    DIAG_NOTE,
};

/* Where something was written. It borrows the file's name. */
struct origin {
    const char *file;
    unsigned line;    /* 0 for the file as a whole. */
    unsigned rank;    /* Among several files, from 1 in the order of reading. 0 for a lone file. */
    bool is_optional; /* A host may lack what the line asks for, so that is only a note. */
};

struct line_words {
    char text[NAME_MAX + 32];
};

/* For a message: "line 3" or, among several files, "line 3 of spr.conf". */
#define LINE_WORDS(origin) (origin_line_words(origin).text)
struct line_words origin_line_words(struct origin origin);

struct diag {
    enum severity severity;
    struct origin origin;
    char *text;
};

/* In the order of their files and lines. */
struct diags {
    struct diag *items;
    size_t count;
};

void diag_add(struct diags *diags, enum severity severity, struct origin origin, const char *format,
              ...) PRINTF_LIKE(4, 5);
void diags_clear(struct diags *diags);

/* The number of lines that have one of this severity. */
unsigned diags_count(const struct diags *diags, enum severity severity);

/* As diags_count(), for one file. */
unsigned diags_count_in(const struct diags *diags, enum severity severity, const char *file);

/* "FILE:LINE", or "FILE" for the file as a whole. */
char *origin_format(struct origin origin);

/* The text, safe to print. A cause that `told` has seen already becomes a reference to its line. */
char *diag_text(const struct diag *diag, struct map *told);

/*
 * Puts a cause into words and returns `error`: return fail(why, -ENOENT, "no CPU %d", cpu);
 * A NULL `why` means that the caller needs no words.
 */
int fail(char **why, int error, const char *format, ...) PRINTF_LIKE(3, 4);

/* As fail(), where there is a reason to record and no error to return. It frees the old reason. */
void set_reason(char **reason, const char *format, ...) PRINTF_LIKE(2, 3);
