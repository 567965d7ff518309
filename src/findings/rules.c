// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads files of rules. A later file's key replaces an earlier one's. */
#include "findings/rules.h"

#include <errno.h>
#include <unistd.h>

#include "config/config.h"
#include "jobs/attempt.h"

#define FORMAT "1"

enum {
    MAX_LINES = 5000
};

EMBED(shipped_rules, "share/rules.conf");

struct rules_parser {
    struct rules *rules;
    struct diags *diags;
    struct rule_section section; /* As this file has it. It has no name before the first header. */
    bool is_bad;
};

const struct setting *section_find(const struct rule_section *section, const char *key,
                                   const char *kind)
{
    const struct setting *plain = NULL, *own = NULL;
    size_t length = strlen(key);

    ARRAY_FOREACH (setting, section->settings, section->n_settings) {
        if (setting->key[0] != key[0] || strncmp(setting->key, key, length) != 0)
            continue;
        if (setting->key[length] == '\0')
            plain = setting;
        else if (setting->key[length] == '.' && text_equal(&setting->key[length + 1], kind))
            own = setting;
    }
    return own && !(plain && plain->origin.rank > own->origin.rank) ? own : plain;
}

const struct rule_section *rules_find(const struct rules *rules, const char *name)
{
    ARRAY_FOREACH (section, rules->sections, rules->n_sections)
        if (strcmp(section->name, name) == 0)
            return section;
    return NULL;
}

static void setting_clear(struct setting *setting)
{
    free(setting->key);
    free(setting->text);
    formula_clear(&setting->formula);
    *setting = (struct setting){0};
}

static void section_clear(struct rule_section *section)
{
    ARRAY_FOREACH (setting, section->settings, section->n_settings)
        setting_clear(setting);
    free(section->settings);
    free(section->name);
    *section = (struct rule_section){0};
}

/* Takes over the setting. */
static void set(struct rule_section *section, struct setting *setting)
{
    struct setting *place = (struct setting *) section_find(section, setting->key, NULL);

    if (!place)
        place = ARRAY_APPEND(section->settings, section->n_settings);
    setting_clear(place);
    *place = *setting;
    *setting = (struct setting){0};
}

/* Each line of [values] and of [words] stands alone. */
static void take_lines(struct rules_parser *parser, struct rule_section *known)
{
    ARRAY_FOREACH (setting, parser->section.settings, parser->section.n_settings) {
        AUTO_FREE char *why = NULL;

        if (rules_check_setting(parser->rules, known, setting, &why) < 0)
            diag_add(parser->diags, DIAG_ERROR, setting->origin, "%s; the line is left out", why);
        else
            set(known, setting);
    }
}

static void spoil(struct rules_parser *parser, struct origin origin, const char *why)
{
    diag_add(parser->diags, DIAG_ERROR, origin, "%s; the section is left out", why);
    parser->is_bad = true;
}

static int check_new_section(const struct rules *rules, const struct rule_section *section,
                             char **why)
{
    AUTO_FREE char *rule = xstrndup(section->name, strcspn(section->name, "."));
    bool is_case = strcmp(rule, section->name) != 0;

    if (is_case && !rules_find(rules, rule))
        return fail(why, -ENOENT, "there is no rule [%s] before this case of it", rule);
    if (!section_find(section, "when", NULL))
        return fail(why, -EINVAL, "[%s] is new, so it needs a line when = CONDITION",
                    section->name);
    if (!is_case && !section_find(section, "evidence", NULL))
        return fail(why, -EINVAL, "[%s] is new, so it needs a line evidence = TEXT", rule);
    return 0;
}

static void take_rule(struct rules_parser *parser)
{
    struct rules *rules = parser->rules;
    struct rule_section *section = &parser->section;
    struct rule_section *known = (struct rule_section *) rules_find(rules, section->name);
    AUTO_FREE char *why = NULL;

    ARRAY_FOREACH (setting, section->settings, section->n_settings)
        if (rules_check_setting(rules, section, setting, &why) < 0)
            spoil(parser, setting->origin, why);
    if (!parser->is_bad && !known && check_new_section(rules, section, &why) < 0)
        spoil(parser, section->origin, why);
    if (parser->is_bad)
        return;
    if (!known) {
        known = ARRAY_APPEND(rules->sections, rules->n_sections);
        *known = (struct rule_section){xstrdup(section->name)};
    }
    ARRAY_FOREACH (setting, section->settings, section->n_settings)
        set(known, setting);
}

/* False if the rest of the file must not be read. */
static bool take_preamble(struct rules_parser *parser)
{
    ARRAY_FOREACH (setting, parser->section.settings, parser->section.n_settings) {
        if (strcmp(setting->key, "format") != 0) {
            diag_add(parser->diags, DIAG_ERROR, setting->origin,
                     "'%s' comes before any section; put a line such as [values] above it",
                     setting->key);
        } else if (strcmp(config_clean(setting->text, false), FORMAT) != 0) {
            diag_add(parser->diags, DIAG_ERROR, setting->origin,
                     "this release reads only format " FORMAT "; the file is left out");
            return false;
        }
    }
    return true;
}

static bool end_section(struct rules_parser *parser)
{
    bool goes_on = true;

    if (!parser->section.name)
        goes_on = take_preamble(parser);
    else if (strcmp(parser->section.name, "values") == 0)
        take_lines(parser, &parser->rules->values);
    else if (strcmp(parser->section.name, "words") == 0)
        take_lines(parser, &parser->rules->words);
    else if (!parser->is_bad)
        take_rule(parser);
    section_clear(&parser->section);
    parser->is_bad = false;
    return goes_on;
}

static bool is_name(const char *text)
{
    return text_made_of(text, WORD_CHARACTERS ".") && !strchr(DIGITS ".", text[0]);
}

static void start_section(struct rules_parser *parser, char *line, struct origin origin)
{
    char *name = config_clean(line, false) + 1, *end = strchr(name, ']');
    bool is_closed = end && end[1] == '\0';

    name[strcspn(name, "]")] = '\0';
    name = text_trim(name);
    parser->section = (struct rule_section){text_lowered(name), .origin = origin};
    if (!is_closed || !is_name(name))
        spoil(parser, origin, "write a header like [my_rule], with letters, digits and '_'");
}

/* An indented line goes on from the one above, unless it has a key of its own. */
static void parse_setting(struct rules_parser *parser, char *line, struct origin origin)
{
    struct rule_section *section = &parser->section;
    const char *start = line + strspn(line, " ");
    size_t length = strspn(start, WORD_CHARACTERS ".");
    const char *rest = start + length + strspn(start + length, " ");
    AUTO_FREE char *key = xstrndup(start, length);

    if (rest[0] == '=' && is_name(key))
        *ARRAY_APPEND(section->settings, section->n_settings) = (struct setting){
            text_lowered(key), xstrdup(text_trim((char *) rest + 1)), .origin = origin};
    else if (start > line && section->n_settings > 0)
        text_append(&section->settings[section->n_settings - 1].text, "\n", "%s", text_trim(line));
    else if (section->name && !text_equal(section->name, "values") &&
             !text_equal(section->name, "words"))
        spoil(parser, origin, "write KEY = TEXT, or indent a line that goes on from the last");
    else
        diag_add(parser->diags, DIAG_ERROR, origin, "write NAME = TEXT; the line is left out");
}

void rules_add(struct rules *rules, const char *path, const char *bytes, size_t length,
               struct diags *diags)
{
    AUTO_FREE char *text = xstrndup(bytes, length);
    struct rules_parser parser = {rules, diags};
    struct origin origin = {strings_take(&rules->paths, xstrdup(path)),
                            .rank = (unsigned) rules->paths.count};

    rules->hash = rules->hash * 31 + text_hash(text);
    if (memchr(bytes, '\0', length)) {
        diag_add(diags, DIAG_ERROR, origin, CONFIG_NOT_TEXT);
        return;
    }
    for (char *rest = text; *rest != '\0';) {
        char *line = config_spaced(config_cut_line(&rest));
        char first = line[strspn(line, " ")];

        if (++origin.line > MAX_LINES) {
            spoil(&parser, origin, "the file is past the limit of 5,000 lines here");
            break;
        }
        if (first == '[' && (line[0] == '[' || !strchr(line, '{'))) {
            if (!end_section(&parser))
                return;
            start_section(&parser, line, origin);
        } else if (first != '\0' && first != '#' && first != ';') {
            parse_setting(&parser, line, origin);
        }
    }
    end_section(&parser);
}

struct rules rules_load(const char *site_path, struct diags *diags)
{
    struct rules rules = {.blank_job = attempt_blank_json()};
    AUTO(config_files_clear) struct config_files files = config_files_read(site_path, FILE_WAIT);

    rules_add(&rules, "the shipped rules.conf", shipped_rules, strlen(shipped_rules), diags);
    ARRAY_FOREACH (file, files.items, files.count) {
        if (!file->error)
            rules_add(&rules, file->path, file->bytes, file->length, diags);
        else if (file > files.items || access(site_path, F_OK) == 0)
            diag_add(diags, DIAG_ERROR,
                     (struct origin){strings_take(&rules.paths, xstrdup(file->path))}, "%s",
                     file->error);
    }
    return rules;
}

void rules_clear(struct rules *rules)
{
    section_clear(&rules->values);
    section_clear(&rules->words);
    ARRAY_FOREACH (section, rules->sections, rules->n_sections)
        section_clear(section);
    free(rules->sections);
    strings_clear(&rules->paths);
    json_decref(rules->blank_job);
    *rules = (struct rules){0};
}
