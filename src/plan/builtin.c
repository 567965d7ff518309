// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/planner.h"

#include <string.h>

EMBED(builtin_text, "src/plan/builtin.conf");

struct config *builtin_config(void)
{
    AUTO(diags_clear) struct diags none = {0};

    return config_parse("builtin.conf", builtin_text, strlen(builtin_text), &none);
}

bool is_standard_name(const char *name)
{
    struct config *builtin = builtin_config();
    bool is_standard = config_has_derived(builtin, name);

    config_free(builtin);
    return is_standard;
}

struct strings standard_name_lines(const struct host *host, const char *name)
{
    struct config *builtin = builtin_config();
    AUTO(selection_clear)
    struct line_selection selection = select_lines(builtin, host, false, NULL);
    struct strings ways = {0};

    ARRAY_FOREACH (section, selection.config.sections, selection.config.n_sections) {
        if (strcmp(section->names.items[0], name) != 0)
            continue;
        ARRAY_FOREACH (line, section->lines, section->n_lines) {
            if (line == section->lines || line[-1].alternative != line->alternative)
                strings_take(&ways, NULL);
            text_append(&ways.items[ways.count - 1], "", "%s\n", line->event);
        }
    }
    config_free(builtin);
    return ways;
}
