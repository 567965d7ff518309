// SPDX-License-Identifier: GPL-2.0-or-later
/* Strings: building, quoting and strict numbers. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

#define DIGITS "0123456789"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

/* Declares a string that holds a file's text. Link-time optimization needs the symbol global. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name                    \
            ": .incbin \"" path "\"\n.byte 0\n.popsection");                                       \
    extern const char name[] __attribute__((visibility("hidden")))

struct strings {
    char **items;
    size_t count;
};

/* Appends the item, which the list then owns, and returns it. */
char *strings_take(struct strings *list, char *item);
void strings_clear(struct strings *list);
bool strings_has(const struct strings *list, const char *text);

/* The text's index. A copy is appended if the list lacks it. */
size_t strings_find_or_add(struct strings *list, const char *text);

/* The non-empty pieces between any of the separators. A NULL text has none. */
struct strings strings_split(const char *text, const char *separators);

/* NULL for an empty list. */
char *strings_join(const struct strings *list, const char *separator);

/* For sorting an array of strings, with x2 before x10. */
int compare_versions(const void *a, const void *b);

/* As xstrdup(), but NULL gives NULL. */
char *text_copy(const char *text);

/* Appends to *text, which may be NULL. The separator is left out before the first piece. */
void text_append(char **text, const char *separator, const char *format, ...) PRINTF_LIKE(3, 4);

/* Appends a space, and the word as a shell must be given it. */
void text_append_quoted(char **text, const char *word);

/* Either text may be NULL, which equals only NULL. */
bool text_equal(const char *a, const char *b);

/* Whether text has at least one character, and only those given. */
bool text_made_of(const char *text, const char *characters);

/* Whether it is one of the words of a list such as "a, b, c". NULL is not. */
bool text_is_listed(const char *text, const char *list);

/* What follows the prefix, in any letter case, or NULL. */
const char *text_after(const char *text, const char *prefix);

/* What follows the last slash, or all of it. With PCP's headers, basename() may alter a path. */
const char *path_last_part(const char *path);

/* A copy, in lower case. */
char *text_lowered(const char *text);

/* Cuts the spaces off both ends, in place. */
char *text_trim(char *text);

/* A copy that is safe in a log: any byte but printable ASCII becomes \xNN. */
char *text_printable(const char *text);

/* A copy of valid UTF-8 that is safe on a terminal: it lacks only the control characters. */
char *text_without_controls(const char *text);

/* As a distinct PCP instance name: a space, a double quote or a byte outside ASCII becomes \xNN. */
char *text_as_instance(const char *text);

/* FNV-1a. Saved metric ids depend on it, so it can never change. */
uint32_t text_hash(const char *text);

/* Decimal, or hexadecimal after 0x. A leading zero does not mean octal. */
int parse_u64(const char *text, uint64_t *ret);

/* A finite decimal number, such as 0.5 or 1e-9. */
int parse_double(const char *text, double *ret);
