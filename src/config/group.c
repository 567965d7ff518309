// SPDX-License-Identifier: GPL-2.0-or-later
/* A line that starts with a brace: {MEMBER,MEMBER,...}:MODIFIERS, and then a placement. */
#include "config/line.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config/spelling.h"

/* As in perf, the group's modifiers become each member's, but only its leader is pinned. */
static int add_member(struct config_line *group, char *text, const char *modifiers,
                      struct diags *diags)
{
    struct config_line *member = ARRAY_APPEND(group->members, group->n_members);
    AUTO_FREE char *letters = xstrdup(modifiers);
    AUTO_FREE char *bare = NULL;

    member->number = group->number;
    config_event_parse(member, text, false, diags);
    if (member->error)
        return fail(&group->error, -EINVAL, "%s", member->error);
    if (member->placement != PLACE_DEFAULT)
        return fail(&group->error, -EINVAL, "%s has a placement of its own; put one after the }",
                    member->event);

    for (char *pin; (pin = strchr(letters, 'D')); memmove(pin, pin + 1, strlen(pin)))
        member->is_pinned = group->n_members == 1;
    bare = member->event;
    member->event = spelling_with_modifiers(bare, letters);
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

void config_group_parse(struct config_line *line, char *text, bool is_member, struct diags *diags)
{
    char *close = strchr(text, '}');
    char *rest = close ? close + strcspn(close, " ") : text + strlen(text);
    AUTO_FREE char *modifiers = NULL;

    line->event = xstrndup(text, (size_t) (rest - text));
    config_options_parse(line, rest, is_member, diags);
    if (line->error || config_check_ascii(line->event, &line->error) < 0)
        return;

    if (!close) {
        fail(&line->error, -EINVAL, "'%s' lacks its closing }; a group stays on one line",
             line->event);
    } else if (is_member) {
        fail(&line->error, -EINVAL, "a group cannot be a member; list its events one on each line");
    } else if (line->name || line->n_terms > 0 || line->has_rawcode) {
        fail(&line->error, -EINVAL,
             "put name= and other options inside the braces, after a member");
    } else {
        *close++ = '\0';
        close += *close == ':';
        modifiers = xstrndup(close, (size_t) (rest - close));
        parse_members(line, text + 1, modifiers, diags);
    }
}
