// SPDX-License-Identifier: GPL-2.0-or-later
/* What a line of a rules file may say. Once it has passed, judging a job cannot fail. */
#include "findings/rules.h"

#include <errno.h>

#include "base/spell.h"
#include "config/config.h"
#include "config/presets.h"
#include "findings/fields.h"
#include "findings/template.h"

enum content {
    CONTENT_FORMULA,
    CONTENT_SENTENCE,
    CONTENT_NAMES,
};

static const struct {
    const char *name;
    enum content content;
} rule_keys[] = {
    {"when", CONTENT_FORMULA},    {"only", CONTENT_FORMULA},     {"lost", CONTENT_FORMULA},
    {"want", CONTENT_FORMULA},    {"shortest", CONTENT_FORMULA}, {"unless", CONTENT_NAMES},
    {"topic", CONTENT_SENTENCE},  {"unknown", CONTENT_SENTENCE}, {"evidence", CONTENT_SENTENCE},
    {"advice", CONTENT_SENTENCE},
};

/* The names that a setting may use, beside the job's fields. None can lead back to itself. */
struct scope {
    const struct rules *rules;
    size_t n_values, n_words;
    bool has_results; /* lost and want. */
};

static void add_keys(struct strings *names, const struct rule_section *section, size_t count)
{
    ARRAY_FOREACH (setting, section->settings, count)
        strings_take(names, xstrndup(setting->key, strcspn(setting->key, ".")));
}

/* How many of its settings come before the first that has this name, for any kind. */
static size_t count_before(const struct rule_section *section, const char *name)
{
    size_t count = 0;

    while (count < section->n_settings &&
           (!text_after(section->settings[count].key, name) ||
            strcspn(section->settings[count].key, ".") != strlen(name)))
        count++;
    return count;
}

static int check_word(const struct scope *scope, const char *word, bool may_be_words, char **why)
{
    const struct rules *rules = scope->rules;
    size_t n_words = may_be_words ? scope->n_words : 0;
    AUTO(strings_clear) struct strings names = {0};
    const char *nearest;

    if (count_before(&rules->values, word) < scope->n_values ||
        count_before(&rules->words, word) < n_words ||
        (scope->has_results && (text_equal(word, "lost") || text_equal(word, "want"))))
        return 0;
    if (section_find(&rules->values, word, NULL))
        return fail(why, -ENOENT, "'%s' is defined here or later, so this line cannot use it",
                    word);
    if (field_exists(rules->blank_job, word))
        return 0;
    add_keys(&names, &rules->values, scope->n_values);
    add_keys(&names, &rules->words, n_words);
    fields_list(rules->blank_job, &names);
    nearest = spell_nearest(word, &names);
    return fail(why, -ENOENT, "'%s' is not a field of a job, or a value that is defined above%s%s",
                word, nearest ? "; the nearest is " : "", nearest ? nearest : "");
}

static int check_formula(const struct scope *scope, const struct formula *formula,
                         bool is_in_sentence, char **why)
{
    ARRAY_FOREACH (node, formula->nodes, formula->n_nodes) {
        if (node->kind == NODE_WORD || node->kind == NODE_HAS_EVENT) {
            if (check_word(scope, node->word, is_in_sentence && formula->n_nodes == 1, why) < 0)
                return -ENOENT;
        } else if (node->kind != NODE_NUMBER && syntaxes[node->kind].n_args == 0) {
            return fail(why, -EINVAL, "%s is for a host's formulas, and means nothing for a job",
                        node->kind == NODE_LITERAL ? node->word : syntaxes[node->kind].text);
        }
    }
    return 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is a template_lookup_fn. */
static int check_figure(const struct formula *formula, void *scope, char **ret_text, double *number,
                        char **why)
{
    (void) ret_text;
    (void) number;
    return check_formula(scope, formula, true, why);
}

/* Makes the setting's lines one. A formula's may each end in a comment, and a sentence's not. */
static void join_lines(struct setting *setting, enum content content)
{
    bool is_sentence = content == CONTENT_SENTENCE;
    AUTO(strings_clear)
    struct strings pieces = strings_split(setting->text, is_sentence ? " \n" : "\n");
    AUTO_FREE char *joined = NULL;

    ARRAY_FOREACH (piece, pieces.items, pieces.count)
        text_append(&joined, " ", "%s", is_sentence ? *piece : config_clean(*piece, true));
    free(setting->text);
    setting->text = xstrdup(joined ? config_unquote(joined) : "");
}

static int check_content(struct scope *scope, struct setting *setting, enum content content,
                         char **why)
{
    AUTO(strings_clear) struct strings names = {0};
    AUTO_FREE char *filled = NULL;

    join_lines(setting, content);
    if (content == CONTENT_SENTENCE)
        return template_fill(setting->text, check_figure, scope, &filled, why);
    if (content == CONTENT_FORMULA)
        return formula_parse(setting->text, 1, &setting->formula, why) < 0
                   ? -EINVAL
                   : check_formula(scope, &setting->formula, false, why);
    names = strings_split(setting->text, " ,");
    ARRAY_FOREACH (name, names.items, names.count)
        if (strchr(*name, '.') || !rules_find(scope->rules, *name))
            return fail(why, -ENOENT, "there is no rule [%s] above", *name);
    return 0;
}

int rules_check_setting(const struct rules *rules, const struct rule_section *section,
                        struct setting *setting, char **why)
{
    struct scope scope = {rules, rules->values.n_settings, rules->words.n_settings};
    AUTO_FREE char *name = xstrndup(setting->key, strcspn(setting->key, "."));
    const char *kind = strchr(setting->key, '.');
    bool is_result = text_equal(name, "lost") || text_equal(name, "want");
    AUTO(strings_clear) struct strings globs = {0};
    AUTO_FREE char *known = NULL;
    unsigned presets = 0;

    if (kind && presets_add(kind + 1, &presets, &globs, why) < 0)
        return -ENOENT;
    if ((section == &rules->values || section == &rules->words) &&
        (field_exists(rules->blank_job, name) || is_result))
        return fail(why, -EEXIST, "'%s' already has a meaning; choose another name", name);
    if (section == &rules->values) {
        scope.n_values = count_before(section, name);
        return check_content(&scope, setting, CONTENT_FORMULA, why);
    }
    if (section == &rules->words) {
        scope = (struct scope){rules, scope.n_values, 0, true};
        return check_content(&scope, setting, CONTENT_SENTENCE, why);
    }
    scope.has_results = !is_result;
    ARRAY_FOREACH (key, rule_keys, ARRAY_SIZE(rule_keys)) {
        if (strcmp(key->name, name) == 0)
            return check_content(&scope, setting, key->content, why);
        text_append(&known, ", ", "%s", key->name);
    }
    return fail(why, -EINVAL, "'%s' is not a key of a rule; write one of %s", name, known);
}
