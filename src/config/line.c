// SPDX-License-Identifier: GPL-2.0-or-later
/* The words of one line: an event or a group, and then its options. */
#include "config/config.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config/spelling.h"

static const char *const placement_words[PLACE_LIST] = {[PLACE_DEFAULT] = "cpu",
                                                        [PLACE_NODE] = "node",
                                                        [PLACE_PACKAGE] = "package",
                                                        [PLACE_CPU_RR] = "cpu_rr",
                                                        [PLACE_NODE_RR] = "node_rr"};

char *config_unquote(char *value)
{
    size_t length = strlen(value);

    if (length < 2 || !strchr("\"'", value[0]) || value[length - 1] != value[0])
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

/* Returns 1 if the word is a placement, and 0 if it is something else. */
static int parse_placement(struct config_line *line, const char *word, char **why)
{
    for (enum placement placement = 0; placement < PLACE_LIST; placement++) {
        if (strcasecmp(word, placement_words[placement]) == 0) {
            line->placement = placement;
            return 1;
        }
    }
    if (!isdigit((unsigned char) word[0]) || !text_made_of(word, DIGITS ",-"))
        return 0;
    cpuset_clear(&line->cpus);
    if (cpuset_parse(word, &line->cpus) < 0)
        return fail(why, -EINVAL, "'%s' is not a CPU list; write one like 0-3,8, with no blanks",
                    word);
    line->placement = PLACE_LIST;
    return 1;
}

/* For name= or alias=. */
static int parse_name(const char *option, const char *name, char **ret, char **why)
{
    if (*ret)
        return fail(why, -EINVAL, "%s= is given twice", option);
    if (!isalpha((unsigned char) name[0]) || !text_made_of(name, WORD_CHARACTERS ".-:"))
        return fail(why, -EINVAL,
                    "%s=%s: a name starts with a letter and holds letters, digits, '_' and '.'",
                    option, name);
    *ret = xstrdup(name);
    return 0;
}

/* Without 0x, rawcode=11 could mean either of two events. */
static int parse_rawcode(struct config_line *line, const char *code, char **why)
{
    if (!text_after(code, "0x") || parse_u64(code, &line->rawcode) < 0)
        return fail(why, -EINVAL, "rawcode=%s: write up to 16 hexadecimal digits after 0x", code);
    line->has_rawcode = true;
    return 0;
}

static int parse_term(struct config_line *line, const char *word, size_t name_length, char **why)
{
    uint64_t value;

    if (parse_u64(word + name_length + 1, &value) < 0)
        return fail(why, -EINVAL,
                    "'%s' is not a term with a number, such as chip:1; each event needs a line of "
                    "its own",
                    word);
    *ARRAY_APPEND(line->terms, line->n_terms) =
        (struct config_term){xstrndup(word, name_length), value};
    return 0;
}

static int parse_scale(struct config_line *line, const char *word, char **why)
{
    int r = parse_double(word, &line->scale);

    if (r == -ERANGE)
        return fail(why, -EINVAL, "the scale %s is too large or too small for a double", word);
    if (r < 0)
        return fail(
            why, -EINVAL,
            "unknown option '%s'; an event may be followed by cpu, node, package, cpu_rr, "
            "node_rr, a CPU list, name=NAME, alias=NAME, if=HOST, optional, rawcode=0xN, TERM:N, "
            "perf_scale or a scale such as 0.5",
            word);
    if (word[0] == '-')
        return fail(why, -EINVAL, "'%s' is negative, which neither a CPU nor a scale can be", word);
    line->scaling = SCALE_NUMBER;
    return 0;
}

static int parse_option(struct config_line *line, const char *word, char **why)
{
    size_t name_length = strspn(word, WORD_CHARACTERS);
    AUTO_FREE char *copy = xstrdup(word + name_length + (word[name_length] == '='));
    const char *value = config_unquote(copy);

    if (text_after(word, "name="))
        return parse_name("name", value, &line->name, why);
    if (text_after(word, "alias="))
        return parse_name("alias", value, &line->alias, why);
    if (text_after(word, "if=")) {
        strings_take(&line->conditions, xstrdup(value));
        return 0;
    }
    if (text_after(word, "rawcode="))
        return parse_rawcode(line, value, why);
    if (strcasecmp(word, "optional") == 0) {
        line->origin.is_optional = true;
        return 0;
    }
    if (strcasecmp(word, "if_cheap") == 0) {
        line->is_if_cheap = line->origin.is_optional = true;
        return 0;
    }
    if (name_length > 0 && word[name_length] == ':')
        return parse_term(line, word, name_length, why);
    if (strcasecmp(word, "perf_scale") != 0)
        return parse_scale(line, word, why);
    line->scaling = SCALE_SYSFS;
    return 0;
}

static void parse_options(struct config_line *line, char *text, bool is_derived,
                          struct diags *diags)
{
    const char *placed = NULL;
    char *rest;

    /* Words after a fault still matter: they give the line its name, and cpu_rr its order. */
    for (const char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        AUTO_FREE char *why = NULL;
        int r = spelling_check_ascii(word, &why);

        if (r == 0)
            r = parse_placement(line, word, &why);
        if (r == 0)
            r = parse_option(line, word, &why);
        if (r < 0 && !line->error)
            line->error = take_pointer(&why);
        if (r > 0 && placed && !is_derived)
            diag_add(diags, DIAG_NOTE, line->origin,
                     "'%s' replaces the placement '%s'; write several CPUs like 0-3,8", word,
                     placed);
        if (r > 0)
            placed = word;
    }
    if (line->scaling != SCALE_NONE && !is_derived && !line->error)
        diag_add(diags, DIAG_NOTE, line->origin,
                 "the scale is ignored: only a member of a derived event takes one");
}

static int check_event(struct config_line *line, char **why)
{
    AUTO_FREE char *name = NULL;

    if (spelling_check_ascii(line->event, why) < 0 || spelling_check(line->event, &name, why) < 0)
        return -EINVAL;
    return name ? parse_name("name", name, &line->name, why) : 0;
}

static void parse_event(struct config_line *line, char *text, bool is_derived, struct diags *diags)
{
    line->event = spelling_take(&text);
    if (!line->error)
        check_event(line, &line->error);
    parse_options(line, text, is_derived, diags);
    if (line->error)
        return;

    if (is_derived && line->alias)
        fail(&line->error, -EINVAL, "alias= belongs on the event's own line");
    if (!is_derived && text_after(line->event, "RAW:") && !line->has_rawcode)
        fail(&line->error, -EINVAL, "%s needs its code, as in rawcode=0x01c2", line->event);
    if (line->has_rawcode && !text_after(line->event, "RAW:"))
        diag_add(diags, DIAG_NOTE, line->origin,
                 "rawcode= is ignored: only an event written RAW:NAME takes one");
}

/* As in perf, the group's modifiers become each member's, but only its leader is pinned. */
static int add_member(struct config_line *group, char *text, const char *modifiers,
                      struct diags *diags)
{
    struct config_line *member = ARRAY_APPEND(group->members, group->n_members);
    AUTO_FREE char *letters = xstrdup(modifiers);

    member->origin = group->origin;
    member->origin.is_optional = false;
    parse_event(member, text, false, diags);
    if (member->error)
        return fail(&group->error, -EINVAL, "%s", member->error);
    if (member->placement != PLACE_DEFAULT)
        return fail(&group->error, -EINVAL, "%s has a placement of its own; put one after the }",
                    member->event);
    if (member->conditions.count > 0 || member->origin.is_optional)
        return fail(&group->error, -EINVAL, "a group counts whole; put %s after the }",
                    member->origin.is_optional ? "optional" : "if=");
    member->origin = group->origin;

    for (char *pin; (pin = strchr(letters, 'D')); memmove(pin, pin + 1, strlen(pin)))
        member->is_pinned = group->n_members == 1;
    if (letters[0] != '\0')
        text_append(&member->event, strchr(member->event, '/') ? "" : ":", "%s", letters);
    return 0;
}

static int parse_members(struct config_line *group, char *inside, const char *modifiers,
                         struct diags *diags)
{
    if (spelling_check_modifiers(modifiers, &group->error) < 0)
        return -EINVAL;
    while (inside) {
        if (group->n_members == CONFIG_MAX_MEMBERS)
            return fail(&group->error, -EINVAL, "a group has at most %d members",
                        CONFIG_MAX_MEMBERS);
        if (add_member(group, spelling_take_member(&inside), modifiers, diags) < 0)
            return -EINVAL;
    }
    return 0;
}

/* {MEMBER,MEMBER,...}:MODIFIERS */
static void parse_group(struct config_line *line, char *text, bool is_derived, struct diags *diags)
{
    char *close = strchr(text, '}');
    char *rest = close ? close + strcspn(close, " ") : text + strlen(text);
    AUTO_FREE char *modifiers = NULL;

    line->event = xstrndup(text, (size_t) (rest - text));
    parse_options(line, rest, is_derived, diags);
    if (line->error || spelling_check_ascii(line->event, &line->error) < 0)
        return;

    if (!close) {
        fail(&line->error, -EINVAL, "'%s' lacks its closing }; a group stays on one line",
             line->event);
    } else if (is_derived) {
        fail(&line->error, -EINVAL, "a group cannot be a member; list its events one on each line");
    } else if (line->name || line->alias || line->n_terms > 0 || line->has_rawcode) {
        fail(&line->error, -EINVAL,
             "put name= and other options inside the braces, after a member");
    } else {
        *close++ = '\0';
        if (*close == ':')
            close++;
        modifiers = xstrndup(close, (size_t) (rest - close));
        parse_members(line, text + 1, modifiers, diags);
    }
}

void config_line_parse(struct config_line *line, char *text, bool is_derived, struct diags *diags)
{
    if (text[0] == '{')
        parse_group(line, text, is_derived, diags);
    else
        parse_event(line, text, is_derived, diags);
}

bool config_line_has_alias(const struct config_line *line)
{
    ARRAY_FOREACH (member, line->members, line->n_members)
        if (member->alias)
            return true;
    return line->alias != NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): a member has no members. */
void config_line_clear(struct config_line *line)
{
    ARRAY_FOREACH (member, line->members, line->n_members)
        config_line_clear(member);
    free(line->members);
    ARRAY_FOREACH (term, line->terms, line->n_terms)
        free(term->name);
    free(line->terms);
    cpuset_clear(&line->cpus);
    free(line->name);
    free(line->alias);
    strings_clear(&line->conditions);
    formula_clear(&line->formula);
    free(line->error);
    free(line->event);
}
