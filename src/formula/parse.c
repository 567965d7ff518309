// SPDX-License-Identifier: GPL-2.0-or-later
/* From a formula's text to its nodes, by recursive descent. */
#include "formula/formula.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/diag.h"
#include "base/spell.h"

static const char *const literals[N_LITERALS] = {
    [LITERAL_SMT_ON] = "#smt_on",
    [LITERAL_CORE_WIDE] = "#core_wide",
    [LITERAL_TARGET_CPU] = "#target_cpu",
    [LITERAL_HAS_PMEM] = "#has_pmem",
    [LITERAL_SLOTS] = "#slots",
    [LITERAL_SYSTEM_TSC_FREQ] = "#system_tsc_freq",
    [LITERAL_NUM_PACKAGES] = "#num_packages",
    [LITERAL_NUM_DIES] = "#num_dies",
    [LITERAL_NUM_CORES] = "#num_cores",
    [LITERAL_NUM_CPUS] = "#num_cpus",
    [LITERAL_NUM_CPUS_ONLINE] = "#num_cpus_online",
};

struct formula_parser {
    struct formula *formula;
    const char *text;
    unsigned first_column;
    const char *token; /* The next token. */
    size_t length;     /* The token's length, or 0 at the end. */
    bool is_number;
    unsigned nesting;
    char **why;
};

static unsigned column_of(const struct formula_parser *parser)
{
    return parser->first_column + (unsigned) (parser->token - parser->text);
}

/* Between two @, the backslashes may be left out, as some of Intel's tables do. */
static size_t span_word(const char *text)
{
    size_t length = 0;

    for (;;) {
        const char *rest = text + length;
        size_t inside = rest[0] == '@' ? strspn(rest + 1, WORD_CHARACTERS ".:?\\-,=") : 0;

        if (inside > 0 && rest[1 + inside] == '@')
            length += inside + 2;
        else if (rest[0] == '\\' && rest[1] != '\0' && strchr("-,=", rest[1]))
            length += 2;
        else if (rest[0] != '\0' && strchr(WORD_CHARACTERS ".:@?", rest[0]))
            length++;
        else
            return length;
    }
}

/* strtod() would take 0x410fd493 too, which is a word here. */
static size_t span_number(const char *text)
{
    size_t length = strspn(text, DIGITS);
    size_t sign;

    if (text[length] == '.')
        length += 1 + strspn(text + length + 1, DIGITS);
    if (strcspn(text, DIGITS) >= length)
        return 0;
    if (tolower((unsigned char) text[length]) != 'e')
        return length;
    sign = text[length + 1] == '-' || text[length + 1] == '+';
    if (isdigit((unsigned char) text[length + 1 + sign]))
        length += 1 + sign + strspn(text + length + 1 + sign, DIGITS);
    return length;
}

/* As in perf, the longer of a number and a word wins, so 4k_pages is a word. */
static void advance(struct formula_parser *parser)
{
    const char *next = parser->token + parser->length;
    size_t number, word;

    next += strspn(next, " \t\n");
    number = next[0] == '.' || isdigit((unsigned char) next[0]) ? span_number(next) : 0;
    word = next[0] == '#' ? 1 + strspn(next + 1, WORD_CHARACTERS) : span_word(next);
    parser->token = next;
    parser->is_number = number > 0 && number >= word;
    parser->length = parser->is_number ? number : word;
    if (parser->length == 0)
        parser->length = next[0] != '\0';
}

static bool is_at(const struct formula_parser *parser, const char *text)
{
    return text && parser->length == strlen(text) &&
           strncmp(parser->token, text, parser->length) == 0;
}

static bool is_at_word(const struct formula_parser *parser)
{
    return !parser->is_number && span_word(parser->token) > 0 && !is_at(parser, "if") &&
           !is_at(parser, "else");
}

static int refuse(const struct formula_parser *parser, const char *expected)
{
    if (parser->length == 0)
        return fail(parser->why, -EINVAL, "column %u: the formula ends where %s must follow",
                    column_of(parser), expected);
    if ((unsigned char) parser->token[0] > '~')
        return fail(parser->why, -EINVAL, "column %u: this character is not plain ASCII; retype it",
                    column_of(parser));
    return fail(parser->why, -EINVAL, "column %u: '%.*s' stands where %s must%s", column_of(parser),
                (int) parser->length, parser->token, expected,
                strchr("=!", parser->token[0]) ? "; the only comparisons are < and >, and an "
                                                 "event's terms are written as in cpu@event=0x3c@"
                                               : "");
}

static int expect(struct formula_parser *parser, const char *text)
{
    AUTO_FREE char *quoted = xasprintf("'%s'", text);

    if (!is_at(parser, text))
        return refuse(parser, quoted);
    advance(parser);
    return 0;
}

static int add(const struct formula_parser *parser, struct node node)
{
    AUTO_FREE char *why = NULL;
    int place = formula_append(parser->formula, node, &why);

    return place < 0 ? fail(parser->why, place, "column %u: %s", node.column, why) : place;
}

static char *take_word(struct formula_parser *parser)
{
    char *word = xstrndup(parser->token, parser->length);

    advance(parser);
    return word;
}

static int refuse_name(const struct formula_parser *parser, const struct node *node,
                       const char *kind, const struct strings *known)
{
    const char *nearest = spell_nearest(node->word, known);

    return fail(parser->why, -EINVAL, "column %u: '%s' is not a %s%s%s", node->column, node->word,
                kind, nearest ? "; the nearest is " : "", nearest ? nearest : "");
}

static int add_literal(const struct formula_parser *parser, struct node node)
{
    for (node.index = 0; node.index < N_LITERALS; node.index++)
        if (strcasecmp(node.word, literals[node.index]) == 0)
            return add(parser, node);
    return refuse_name(parser, &node, "literal", &(struct strings){(char **) literals, N_LITERALS});
}

static int add_number(const struct formula_parser *parser, struct node node)
{
    if (parse_double(node.word, &node.number) < 0)
        return fail(parser->why, -EINVAL, "column %u: %s is too large or too small for a double",
                    node.column, node.word);
    node.word = NULL;
    return add(parser, node);
}

/* NOLINTBEGIN(misc-no-recursion): `nesting` bounds it. */
static int parse_expression(struct formula_parser *parser, unsigned precedence);

/* Parses the node's next argument, and the text that must follow it. */
static int parse_argument(struct formula_parser *parser, unsigned precedence, const char *end,
                          unsigned *ret)
{
    int r = parse_expression(parser, precedence);

    *ret = (unsigned) r;
    return r < 0 || !end ? r : expect(parser, end);
}

/* The function's name is the node's word, and the next token is its opening parenthesis. */
static int parse_call(struct formula_parser *parser, struct node node)
{
    AUTO(strings_clear) struct strings functions = {0};
    AUTO_FREE char *event = NULL;

    for (enum node_kind kind = NODE_HAS_EVENT; kind < N_NODE_KINDS; kind++) {
        if (syntaxes[kind].precedence > 0)
            continue;
        strings_take(&functions, xstrdup(syntaxes[kind].text));
        if (strcmp(node.word, syntaxes[kind].text) == 0)
            node.kind = kind;
    }
    if (node.kind == NODE_WORD)
        return refuse_name(parser, &node, "function", &functions);
    advance(parser);
    if (syntaxes[node.kind].n_args == 0) {
        if (!is_at_word(parser))
            return refuse(parser, "a name");
        event = take_word(parser);
        node.word = event;
        return expect(parser, ")") < 0 ? -EINVAL : add(parser, node);
    }
    node.word = NULL;
    if (parse_argument(parser, 0, ",", &node.args[0]) < 0 ||
        parse_argument(parser, 0, ")", &node.args[1]) < 0)
        return -EINVAL;
    return add(parser, node);
}

static int parse_operand(struct formula_parser *parser)
{
    struct node node = {NODE_NEGATE, .column = column_of(parser)};
    AUTO_FREE char *word = NULL;

    if (is_at(parser, "(")) {
        advance(parser);
        return parse_argument(parser, 0, ")", node.args) < 0 ? -EINVAL : (int) node.args[0];
    }
    if (is_at(parser, "-")) {
        advance(parser);
        return parse_argument(parser, syntaxes[NODE_NEGATE].precedence, NULL, node.args) < 0
                   ? -EINVAL
                   : add(parser, node);
    }
    if (!parser->is_number && !is_at_word(parser) && parser->token[0] != '#')
        return refuse(parser, "a name, a number or '('");

    node.kind = parser->is_number ? NODE_NUMBER : NODE_WORD;
    node.word = word = take_word(parser);
    if (node.kind == NODE_NUMBER)
        return add_number(parser, node);
    if (word[0] == '#')
        return add_literal(parser,
                           (struct node){NODE_LITERAL, .word = word, .column = node.column});
    if (strcmp(word, "NaN") == 0)
        return add(parser, (struct node){NODE_NUMBER, .number = NAN, .column = node.column});
    if (strcmp(word, syntaxes[NODE_DURATION].text) == 0)
        return add(parser, (struct node){NODE_DURATION, .column = node.column});
    return is_at(parser, "(") ? parse_call(parser, node) : add(parser, node);
}

/* The operator that comes next, if it binds at least so tightly; or else N_NODE_KINDS. */
static enum node_kind next_operator(const struct formula_parser *parser, unsigned precedence)
{
    for (enum node_kind kind = NODE_OR; kind < N_NODE_KINDS; kind++)
        if (syntaxes[kind].precedence > 0 && syntaxes[kind].precedence >= precedence &&
            is_at(parser, syntaxes[kind].text))
            return kind;
    return N_NODE_KINDS;
}

static int parse_expression(struct formula_parser *parser, unsigned precedence)
{
    int left;

    if (++parser->nesting > FORMULA_MAX_DEPTH)
        return fail(parser->why, -E2BIG, "column %u: it is nested deeper than the limit of %d",
                    column_of(parser), FORMULA_MAX_DEPTH);
    left = parse_operand(parser);
    while (left >= 0 && next_operator(parser, precedence) < N_NODE_KINDS) {
        struct node node = {
            next_operator(parser, precedence), {(unsigned) left}, .column = column_of(parser)};
        bool is_if = node.kind == NODE_IF;

        advance(parser);
        if (parse_argument(parser, syntaxes[node.kind].precedence + 1, is_if ? "else" : NULL,
                           &node.args[1]) < 0 ||
            (is_if && parse_argument(parser, 0, NULL, &node.args[2]) < 0))
            return -EINVAL;
        left = add(parser, node);
    }
    parser->nesting--;
    return left;
}
/* NOLINTEND(misc-no-recursion) */

int formula_parse(const char *text, unsigned column, struct formula *ret, char **why)
{
    struct formula_parser parser = {ret, text, column, text, .why = why};

    *ret = (struct formula){0};
    advance(&parser);
    if (parse_expression(&parser, 0) < 0)
        return -EINVAL;
    return parser.length == 0 ? 0 : refuse(&parser, "an operator");
}
