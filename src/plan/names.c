// SPDX-License-Identifier: GPL-2.0-or-later
/* The part of a metric's name that stands for an event: its form, and that it is free. */
#include "plan/planner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/spell.h"

enum {
    MAX_NAME = 512
};

char *name_from(const char *spelling, enum naming naming)
{
    char *name = xstrdup(spelling);

    for (char *c = name; *c != '\0'; c++) {
        bool is_kept =
            naming == NAMES_OLD ? *c > ' ' && *c <= '~' : strchr(WORD_CHARACTERS ".", *c) != NULL;

        if (!is_kept)
            *c = '_';
        else if (*c == ':')
            *c = '-';
    }
    return name;
}

int name_check(const char *name, char **why)
{
    static const char *const leaves[] = {".value.", ".dutycycle.", ".enabled.", ".running."};
    AUTO_FREE char *dotted = xasprintf(".%s.", name);

    if (strlen(name) > MAX_NAME)
        return fail(why, -EINVAL, "the name is longer than the limit of %d; choose a shorter one",
                    MAX_NAME);
    if (strstr(dotted, ".."))
        return fail(why, -EINVAL, "the name '%s' has a dot with nothing on one side", name);
    ARRAY_FOREACH (leaf, leaves, ARRAY_SIZE(leaves))
        if (strstr(dotted + 1, *leaf))
            return fail(
                why, -EINVAL,
                "the name '%s' could hide another event's metric; choose one without '%.*s'", name,
                (int) strlen(*leaf) - 1, *leaf);
    return 0;
}

static bool is_same_event(const struct plan_event *a, const struct plan_event *b)
{
    if (a->resolution == RESOLVE_FOUND && b->resolution == RESOLVE_FOUND)
        return encoding_equal(&a->encoding, &b->encoding);
    return !a->has_syntax_error && !b->has_syntax_error &&
           spelled_alike(a->encoding.spelling, b->encoding.spelling);
}

static void add_given_names(struct map *names, const struct config_line *line)
{
    if (line->name)
        map_add(names, line->name, line);
    if (line->alias)
        map_add(names, line->alias, line);
}

void repeats_note_given_names(struct planner *planner)
{
    ARRAY_FOREACH (section, planner->config->sections, planner->config->n_sections) {
        ARRAY_FOREACH (line, section->lines, section->n_lines) {
            add_given_names(&planner->given_names, line);
            ARRAY_FOREACH (member, line->members, line->n_members)
                add_given_names(&planner->given_names, member);
        }
    }
}

char *unused_name(const struct planner *planner, const struct plan_group *group, const char *stem,
                  unsigned *n_used)
{
    for (;;) {
        AUTO_FREE char *name = ++*n_used == 1 ? xstrdup(stem) : xasprintf("%s_%u", stem, *n_used);

        if (!map_get(&planner->plan->events.by_name, name) && !plan_group_member(group, name) &&
            !map_get(&planner->given_names, name))
            return take_pointer(&name);
    }
}

/* The same group on an earlier line, perhaps with other CPUs; or NULL. */
static const struct plan_group *find_twin(const struct plan_events *events,
                                          const struct plan_group *group)
{
    ARRAY_FOREACH (other, events->groups, events->n_groups)
        if (text_equal((*other)->written_key, group->key))
            return *other;
    return NULL;
}

/* Whether another group counts one of this group's events already. */
static bool has_repeat(const struct plan_events *events, const struct plan_group *group)
{
    ARRAY_FOREACH (member, group->members, group->n_members) {
        const struct plan_event *first = map_get(&events->by_name, (*member)->name);

        if (first && strcmp(first->group->key, group->key) != 0 && is_same_event(first, *member))
            return true;
    }
    return false;
}

/* Vendors' lists have cycles and instructions in every group, and each needs a name of its own. */
void repeats_rename(struct planner *planner, struct plan_group *group, bool stands_alone)
{
    const struct plan_events *events = &planner->plan->events;
    const struct plan_group *twin = NULL;

    if (!stands_alone) {
        if (!has_repeat(events, group))
            return;
        twin = find_twin(events, group);
        group->written_key = xstrdup(group->key);
    }
    free_pointer(&group->key);
    for (size_t i = 0; i < group->n_members; i++) {
        struct plan_event *member = group->members[i];
        struct plan_event *first = map_get(&events->by_name, member->name);

        if (first && (stands_alone || is_same_event(first, member))) {
            char *name = twin ? xstrdup(twin->members[i]->name)
                              : unused_name(planner, group, first->name, &first->n_namesakes);

            free(member->name);
            member->name = name;
        }
        text_append(&group->key, " ", "%s", member->name);
    }
}
