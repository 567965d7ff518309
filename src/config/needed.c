// SPDX-License-Identifier: GPL-2.0-or-later
/* Narrows the agent's configuration to what some formulas need, so that stat can use the site's. */
#include "config/config.h"

#include "base/spell.h"

static bool has_word(const struct strings *words, const char *word)
{
    ARRAY_FOREACH (other, words->items, words->count)
        if (word && spelled_alike(*other, word))
            return true;
    return false;
}

static void add_word(struct strings *words, const char *word)
{
    const char *derived = text_after(word, "derived.");

    if (!has_word(words, derived ? derived : word))
        strings_take(words, xstrdup(derived ? derived : word));
}

static bool is_named(const struct config_line *line, const struct strings *words)
{
    return has_word(words, line->name) || has_word(words, line->alias) ||
           has_word(words, line->event);
}

static bool is_needed(const struct config *config, const struct config_section *section,
                      const struct config_line *line, const struct strings *words)
{
    if (line->origin.rank == config->files.count)
        return true;
    if (section->kind == SECTION_DERIVED)
        return has_word(words, section->names.items[0]);
    if (section->kind == SECTION_CGROUP ||
        (section->kind == SECTION_FORMULAS && !line->is_definition))
        return false;
    ARRAY_FOREACH (member, line->members, line->n_members)
        if (is_named(member, words))
            return true;
    return is_named(line, words);
}

static void add_uses(const struct config_section *section, const struct config_line *line,
                     struct strings *words)
{
    if (section->kind == SECTION_DERIVED || section->kind == SECTION_FORMULAS)
        add_word(words, line->event);
    ARRAY_FOREACH (node, line->formula.nodes, line->formula.n_nodes) {
        AUTO_FREE char *spelling = node->kind == NODE_WORD ? formula_spelling(node->word) : NULL;

        if (spelling)
            add_word(words, spelling);
    }
}

void config_keep_needed(struct config *config, const struct strings *wanted)
{
    AUTO(strings_clear) struct strings words = {0};
    size_t n_before;

    ARRAY_FOREACH (word, wanted->items, wanted->count)
        add_word(&words, *word);
    do {
        n_before = words.count;
        ARRAY_FOREACH (section, config->sections, config->n_sections)
            ARRAY_FOREACH (line, section->lines, section->n_lines)
                if (is_needed(config, section, line, &words))
                    add_uses(section, line, &words);
    } while (words.count > n_before);

    ARRAY_FOREACH (section, config->sections, config->n_sections) {
        size_t n_kept = 0;

        ARRAY_FOREACH (line, section->lines, section->n_lines) {
            if (is_needed(config, section, line, &words))
                section->lines[n_kept++] = *line;
            else
                config_line_clear(line);
        }
        section->n_lines = n_kept;
        if (n_kept == 0 && section->kind != SECTION_PMU)
            section->kind = SECTION_IGNORED;
    }
    strings_clear(&config->cgroups.globs);
    strings_clear(&config->cgroups.cheap_presets);
    cpuset_clear(&config->skipped_cpus);
    config->skips_isolated = false;
}
