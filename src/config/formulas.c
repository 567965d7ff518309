// SPDX-License-Identifier: GPL-2.0-or-later
/* A line of [formulas]: NAME = FORMULA, or the name of a known one or a group; then its options. */
#include "config/config.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "config/spelling.h"

#define HOW_TO_WRITE "write NAME = FORMULA, or the name of one formula or group, such as topdown"

static bool ends_with_word(const char *text, size_t length, const char *word)
{
    size_t start = length - strlen(word);

    return length > strlen(word) && strncmp(text + start, word, strlen(word)) == 0 &&
           !strchr(WORD_CHARACTERS ".", text[start - 1]);
}

/* Whether a formula that is so far that long needs an operand next. */
static bool needs_operand(const char *text, size_t length)
{
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return length > 0 &&
           (strchr("=(,+-*/%<>|^&", text[length - 1]) || ends_with_word(text, length, "if") ||
            ends_with_word(text, length, "else"));
}

size_t config_formula_length(const char *text)
{
    size_t length = strcspn(text, "#;");

    while (text[length] == '#' && isalpha((unsigned char) text[length + 1]) &&
           needs_operand(text, length))
        length += 1 + strcspn(text + length + 1, "#;");
    return length;
}

/* Where an operand must follow, "optional" is the name of one. */
static void take_options(struct config_line *line, char *text)
{
    for (char *space; (space = strrchr(text, ' ')); *space = '\0') {
        if (text_after(space, " if="))
            strings_take(&line->conditions, xstrdup(config_unquote(space + strlen(" if="))));
        else if (strcasecmp(space, " optional") == 0 &&
                 !needs_operand(text, (size_t) (space - text)))
            line->origin.is_optional = true;
        else if (space[1] != '\0')
            return;
    }
}

static int check_name(const char *name, bool is_definition, char **why)
{
    if (name[0] == '\0')
        return fail(why, -EINVAL, "the formula has no name; write NAME = FORMULA");
    if (spelling_check_ascii(name, why) < 0)
        return -EINVAL;
    if (!text_made_of(name, WORD_CHARACTERS ".-"))
        return fail(why, -EINVAL, HOW_TO_WRITE);
    if (is_definition && !isalpha((unsigned char) name[0]))
        return fail(why, -EINVAL, "the name '%s' must start with a letter", name);
    if (is_definition && strchr(name, '-'))
        return fail(why, -EINVAL,
                    "in a formula, the name '%s' would be a subtraction; write _ for -", name);
    return 0;
}

void config_formula_parse(struct config_line *line, char *text, unsigned column)
{
    AUTO_FREE char *why = NULL;
    char *rest;

    take_options(line, text);
    line->event = xstrndup(text, strcspn(text, " ="));
    rest = text + strlen(line->event);
    rest += strspn(rest, " ");
    if (check_name(line->event, rest[0] == '=', line->error ? NULL : &line->error) < 0) {
        line->event[0] = '\0';
        return;
    }
    line->is_definition = rest[0] == '=';
    if (line->error || rest[0] == '\0')
        return;
    if (!line->is_definition) {
        line->error = xstrdup(HOW_TO_WRITE);
        return;
    }
    rest = config_unquote(rest + 1 + strspn(rest + 1, " "));
    if (formula_parse(rest, column + (unsigned) (rest - text), &line->formula, &why) < 0)
        fail(&line->error, -EINVAL, "%s: %s", line->event, why);
}
