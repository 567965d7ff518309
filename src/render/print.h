// SPDX-License-Identifier: GPL-2.0-or-later
/* Text in columns, 80 wide, and coloured only on a terminal. Nothing unprintable gets through. */
#pragma once

#include <stdio.h>

#include "base/alloc.h"

enum tone {
    TONE_PLAIN,
    TONE_BOLD,
    TONE_GOOD,
    TONE_DOUBT,
    TONE_BAD,
};

enum {
    ITEM_COLUMN = 12
};

struct printer {
    FILE *out;
    bool has_colour;
    int width;
    int column;
    bool keeps_utf8; /* For prose that a site has written. Otherwise only ASCII is printable. */
};

/* From here on, a closed pipe ends the program without a word. */
struct printer printer_open(FILE *out);

/* As printer_open(), but as wide as the terminal or, with none, as $COLUMNS says. */
struct printer printer_open_wide(FILE *out);

/* Exits if any of the output was lost. */
void printer_close(struct printer *printer);

/* Starts at that column, on the next line if need be, and wraps to it. A word is never broken. */
void print_at(struct printer *printer, int column, enum tone tone, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* As print_at(), and then ends the line. */
void print_line(struct printer *printer, int column, enum tone tone, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* A line of a report: a heading, or NULL for none, and the text at ITEM_COLUMN. */
void print_item(struct printer *printer, const char *heading, enum tone tone, const char *format,
                ...) PRINTF_LIKE(4, 5);

void print_newline(struct printer *printer);

/* Does nothing at the start of a line. */
void print_end_line(struct printer *printer);

/* The escape sequence that starts the tone, or NULL for TONE_PLAIN. */
const char *tone_escape(enum tone tone);

/* "PLACE KIND TEXT" on standard error. Off a terminal it stays one line, for editors and grep. */
void print_message(const char *place, enum tone tone, const char *kind, const char *text);

/* The tone of a state, as perfevent.event.state names it. */
enum tone tone_of_state(const char *state);
