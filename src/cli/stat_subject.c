// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/stat_subject.h"

#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/machine.h"
#include "cli/stat_system.h"
#include "plan/place.h"

/* Up to the first comma that is not within braces, between slashes, or in a list of CPUs. */
static size_t item_length(const char *list)
{
    bool is_in_slashes = false, is_in_braces = false;
    size_t length = 0;

    for (; list[length] != '\0'; length++) {
        char c = list[length];

        if (c == ',' && !is_in_slashes && !is_in_braces && !strspn(&list[length + 1], DIGITS))
            break;
        is_in_slashes ^= c == '/';
        is_in_braces = c == '{' || (is_in_braces && c != '}');
    }
    return length;
}

static void check_event(const struct plan *plan, const struct plan_event *planned,
                        bool is_system_wide)
{
    const struct event *event = &planned->event;

    if (!planned->is_resolved && !planned->was_denied)
        quit(EXIT_USAGE, "%s: %s", event->spelling, planned->reason);
    if (event->is_gauge)
        quit(EXIT_USAGE, "%s is a gauge, and stat counts; the agent can serve it", event->spelling);
    if (!is_system_wide && event_is_package_wide(event))
        quit(EXIT_USAGE, "%s measures a whole package, not a command; add -a", event->spelling);
    if (!is_system_wide && planned->was_placed)
        quit(EXIT_USAGE, "%s: a command is counted on every CPU; remove the placement, or add -a",
             event->spelling);
    if (planned->was_placed && place_has_repeats(plan, planned))
        quit(EXIT_USAGE, "%s: those CPUs share one count; remove the placement", event->spelling);
    if (planned->reason && (planned->verdict == PLAN_COUNT || planned->was_placed))
        quit(EXIT_USAGE, "%s: %s", event->spelling, planned->reason);
}

static void add_subject(struct subjects *subjects, const struct host *host, const char *item,
                        bool is_system_wide)
{
    AUTO(diags_clear) struct diags diags = {0};
    struct plan *plan;

    if (strpbrk(item, "#;|\r\n") || item[strspn(item, " \t")] == '[')
        quit(EXIT_USAGE, "'%s' is not an event; 'pcp perfevent list' shows them", item);
    plan = machine_plan_line(host, item, &diags);
    *ARRAY_APPEND(subjects->items, subjects->count) =
        (struct subject){plan, xcalloc(plan->n_events, sizeof(struct count))};
    ARRAY_FOREACH (diag, diags.items, diags.count) {
        if (diag->severity == DIAG_ERROR)
            quit(EXIT_USAGE, "%s", diag->text);
        if (diag->severity == DIAG_NOTE)
            say("%s: %s", item, diag->text);
    }
    if (plan->n_events == 0)
        quit(EXIT_USAGE, "-e lacks an event, or has a comma too many");
    ARRAY_FOREACH (event, plan->events, plan->n_events)
        check_event(plan, *event, is_system_wide);
    if (is_system_wide)
        system_drop_repeats(plan);
}

void subjects_add(struct subjects *subjects, const struct host *host, const char *list,
                  bool is_system_wide)
{
    do {
        AUTO_FREE char *item = xstrndup(list, item_length(list));

        add_subject(subjects, host, item, is_system_wide);
        list += strlen(item);
    } while (*list++ == ',');
}

void count_close(struct count *count)
{
    ARRAY_FOREACH (fd, count->fds, count->n_fds)
        close_fd(fd);
    free_pointer(&count->fds);
    count->n_fds = 0;
}

void subjects_reset(struct subjects *subjects)
{
    ARRAY_FOREACH (subject, subjects->items, subjects->count) {
        counter_set_clear(&subject->machine);
        ARRAY_FOREACH (count, subject->counts, subject->plan->n_events) {
            count_close(count);
            free(count->reason);
            *count = (struct count){0};
        }
    }
}

void subjects_clear(struct subjects *subjects)
{
    subjects_reset(subjects);
    ARRAY_FOREACH (subject, subjects->items, subjects->count) {
        free(subject->counts);
        plan_free(subject->plan);
    }
    free(subjects->items);
}

uint64_t subjects_pools(const struct subjects *subjects)
{
    uint64_t pools = 0;

    ARRAY_FOREACH (subject, subjects->items, subjects->count)
        ARRAY_FOREACH (event, subject->plan->events, subject->plan->n_events)
            if ((*event)->verdict == PLAN_COUNT)
                pools |=
                    pool_bit(host_pool_of(subject->plan->host, (*event)->event.attr.fields.type));
    return pools;
}
