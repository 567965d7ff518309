// SPDX-License-Identifier: GPL-2.0-or-later
/* A file's lines as they are for one host: if= leaves some out, and globs of tracepoints add some.
 */
#include "plan/planner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* PMU.EVENT, or an event of the cores'. */
static bool kernel_names(const struct host *host, const char *event)
{
    AUTO_FREE char *head = xstrndup(event, strcspn(event, "."));
    const struct pmu *pmu = strchr(event, '.') ? pmus_find_name(&host->pmus, head) : NULL;

    return pmu ? pmu_find_event(pmu, strchr(event, '.') + 1) != NULL : host_cores_name(host, event);
}

static int host_is(const struct host *host, const char *word, char **why)
{
    AUTO(strings_clear) struct strings cpus = cpu_model_names();
    AUTO_FREE char *known = NULL;
    const char *pmu = text_after(word, "pmu:");
    const char *event = text_after(word, "event:");

    if (pmu && pmu[0] != '\0' && text_made_of(pmu, WORD_CHARACTERS))
        return pmus_have(&host->pmus, pmu);
    if (event && text_made_of(event, WORD_CHARACTERS ".-"))
        return kernel_names(host, event);
    if (strcasecmp(word, "watchdog") == 0)
        return host->has_watchdog;
    ARRAY_FOREACH (cpu, cpus.items, cpus.count) {
        if (strcasecmp(word, *cpu) == 0)
            return cpu_model_is(&host->cpu, word);
        text_append(&known, ", ", "%s", *cpu);
    }
    return fail(why, -EINVAL, "if= does not know '%s'; it takes pmu:NAME, event:NAME, watchdog, %s",
                word, known);
}

/* A condition holds if any of its words does or, after a !, if none does. */
int condition_holds(const struct host *host, const char *condition, char **why)
{
    bool is_negated = condition[0] == '!', has_any = false;
    AUTO_FREE char *words = xstrdup(condition + is_negated);

    for (char *rest = words, *word; (word = strsep(&rest, ","));) {
        int r = host_is(host, word, why);

        if (r < 0)
            return r;
        has_any = has_any || r == 1;
    }
    return has_any != is_negated;
}

/* 1 or 0, or -EINVAL. A faulty line applies everywhere, so that it is reported. */
static int line_applies(const struct config_line *line, const struct host *host,
                        bool is_events_only, char **why)
{
    bool applies = true;

    if (line->error)
        return true;
    if (is_events_only &&
        (line->conditions.count > 0 || line->origin.is_optional || config_line_has_alias(line)))
        return fail(why, -EINVAL, "optional, if= and alias= are for perfevent.conf");
    ARRAY_FOREACH (condition, line->conditions.items, line->conditions.count) {
        int r = condition_holds(host, *condition, why);

        if (r < 0)
            return r;
        applies = applies && r == 1;
    }
    return applies;
}

/* Past the limit the file is refused anyway, so globs then stay as they are. */
static void add_expanded(struct line_selection *selection, const struct host *host,
                         struct config_line line, struct config_line **lines, size_t *count)
{
    AUTO(strings_clear) struct strings matches = {0};

    if (!line.error && !line.name && !line.alias && selection->n_expanded <= PLAN_MAX_EXPANSIONS)
        matches = tracepoint_expand(host->root, line.event);
    selection->n_expanded += matches.count;
    if (matches.count == 0)
        *ARRAY_APPEND(*lines, *count) = line;
    ARRAY_FOREACH (match, matches.items, matches.count) {
        line.event = strings_take(&selection->texts, take_pointer(match));
        *ARRAY_APPEND(*lines, *count) = line;
    }
}

static void add_line(struct line_selection *selection, const struct host *host,
                     struct config_section *section, struct config_line line, struct diags *diags)
{
    struct config_line *members = NULL;
    size_t n_members = 0;

    if (section->kind == SECTION_FORMULAS) {
        *ARRAY_APPEND(section->lines, section->n_lines) = line;
        return;
    }
    ARRAY_FOREACH (member, line.members, line.n_members)
        add_expanded(selection, host, *member, &members, &n_members);
    line.members = members;
    line.n_members = n_members;
    if (n_members > CONFIG_MAX_MEMBERS && !line.error) {
        line.error = strings_take(
            &selection->texts,
            xasprintf("a group has at most %d members; narrow the glob", CONFIG_MAX_MEMBERS));
        diag_add(diags, DIAG_ERROR, line.origin, "%s", line.error);
    }
    add_expanded(selection, host, line, &section->lines, &section->n_lines);
}

struct line_selection select_lines(const struct config *config, const struct host *host,
                                   bool is_events_only, struct diags *diags)
{
    struct line_selection selection = {*config};
    struct config *selected = &selection.config;

    selected->sections = NULL;
    selected->n_sections = 0;
    ARRAY_FOREACH (section, config->sections, config->n_sections) {
        struct config_section kept = {section->kind, section->origin, section->names};

        ARRAY_FOREACH (line, section->lines, section->n_lines) {
            struct config_line copy = *line;
            int r = line_applies(line, host, is_events_only, &copy.error);

            if (r >= 0 && !copy.error && line->is_if_cheap && section->kind != SECTION_CGROUP)
                r = fail(&copy.error, -EINVAL, "if_cheap is for [cgroup]; write optional");

            if (r < 0) {
                diag_add(diags, DIAG_ERROR, line->origin, "%s", copy.error);
                strings_take(&selection.texts, copy.error);
            }
            if (r == 0)
                selection.n_left_out++;
            else
                add_line(&selection, host, &kept, copy, diags);
        }

        /* A derived event that is only for other hosts must not hide a built-in one. */
        if (section->kind != SECTION_DERIVED || kept.n_lines > 0 || section->n_lines == 0)
            *ARRAY_APPEND(selected->sections, selected->n_sections) = kept;
    }
    return selection;
}

void selection_clear(struct line_selection *selection)
{
    ARRAY_FOREACH (section, selection->config.sections, selection->config.n_sections) {
        ARRAY_FOREACH (line, section->lines, section->n_lines)
            free(line->members);
        free(section->lines);
    }
    free(selection->config.sections);
    strings_clear(&selection->texts);
}
