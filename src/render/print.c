// SPDX-License-Identifier: GPL-2.0-or-later
#include "render/print.h"

#include <err.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/text.h"

enum {
    WIDTH = 80,
    MIN_WIDTH = 40,
    MAX_WIDTH = 1000,
    MESSAGE_INDENT = 4,
};

static struct printer printer_for(FILE *out)
{
    const char *no_colour = getenv("NO_COLOR");
    bool is_wanted = (!no_colour || no_colour[0] == '\0') && !text_equal(getenv("TERM"), "dumb");

    return (struct printer){out, is_wanted && isatty(fileno(out)), WIDTH};
}

struct printer printer_open(FILE *out)
{
    signal(SIGPIPE, SIG_DFL);
    return printer_for(out);
}

struct printer printer_open_wide(FILE *out)
{
    struct printer printer = printer_open(out);
    struct winsize size = {0};
    uint64_t columns = 0;

    if (ioctl(fileno(out), TIOCGWINSZ, &size) == 0)
        columns = size.ws_col;
    else if (getenv("COLUMNS"))
        parse_u64(getenv("COLUMNS"), &columns);
    if (columns > 0)
        printer.width = (int) MIN(MAX(columns, MIN_WIDTH), MAX_WIDTH);
    return printer;
}

void printer_close(struct printer *printer)
{
    if (fflush(printer->out) != 0 || ferror(printer->out))
        err(EXIT_FAILURE, "cannot write the output");
}

void print_newline(struct printer *printer)
{
    fputc('\n', printer->out);
    printer->column = 0;
}

void print_end_line(struct printer *printer)
{
    if (printer->column > 0)
        print_newline(printer);
}

const char *tone_escape(enum tone tone)
{
    static const char *const escapes[] = {[TONE_BOLD] = "\033[1m",
                                          [TONE_GOOD] = "\033[32m",
                                          [TONE_DOUBT] = "\033[33m",
                                          [TONE_BAD] = "\033[31m"};

    return escapes[tone];
}

static void move_to(struct printer *printer, int column)
{
    if (printer->column > 0 && printer->column >= column)
        print_newline(printer);
    printer->column += fprintf(printer->out, "%*s", column - printer->column, "");
}

/* Goes on from where the printer is. */
static void print_words(struct printer *printer, int indent, enum tone tone, const char *text)
{
    AUTO_FREE char *printable =
        printer->keeps_utf8 ? text_without_controls(text) : text_printable(text);
    bool is_painted = printer->has_colour && tone != TONE_PLAIN;

    if (is_painted)
        fputs(tone_escape(tone), printer->out);
    for (const char *word = printable; *word != '\0';) {
        int n_spaces = (int) strspn(word, " ");
        int length = n_spaces + (int) strcspn(word + n_spaces, " ");

        if (printer->column > indent && length > printer->width - printer->column) {
            move_to(printer, indent);
            word += n_spaces;
            length -= n_spaces;
        }
        printer->column += fprintf(printer->out, "%.*s", length, word);
        word += length;
    }
    if (is_painted)
        fputs("\033[0m", printer->out);
}

void print_at(struct printer *printer, int column, enum tone tone, const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);

    move_to(printer, column);
    print_words(printer, column, tone, text);
}

void print_line(struct printer *printer, int column, enum tone tone, const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);

    print_at(printer, column, tone, "%s", text);
    print_newline(printer);
}

void print_item(struct printer *printer, const char *heading, enum tone tone, const char *format,
                ...)
{
    AUTO_FREE char *text = FORMATTED(format);

    if (heading)
        print_at(printer, 0, TONE_BOLD, "%s", heading);
    print_line(printer, ITEM_COLUMN, tone, "%s", text);
}

void print_message(const char *place, enum tone tone, const char *kind, const char *text)
{
    struct printer printer = printer_for(stderr);
    AUTO_FREE char *label = kind ? xasprintf(" %s:", kind) : xstrdup("");
    AUTO_FREE char *rest = xasprintf(" %s", text);

    if (!isatty(STDERR_FILENO))
        printer.width = INT_MAX;
    print_words(&printer, MESSAGE_INDENT, TONE_BOLD, place);
    print_words(&printer, MESSAGE_INDENT, tone, label);
    print_words(&printer, MESSAGE_INDENT, TONE_PLAIN, rest);
    print_newline(&printer);
}

enum tone tone_of_state(const char *state)
{
    if (text_equal(state, "counting"))
        return TONE_GOOD;
    return text_equal(state, "invalid") || text_equal(state, "starved") ? TONE_BAD : TONE_DOUBT;
}
