// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/pattern.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define GLOB_CHARACTERS "*?["

static size_t pmu_length(const char *spelling)
{
    return strcspn(spelling, strchr(spelling, '/') ? "/" : ".");
}

bool pattern_is_dotted_glob(const char *spelling)
{
    size_t length = pmu_length(spelling);

    return spelling[length] == '.' && strcspn(spelling, GLOB_CHARACTERS) < length;
}

static const char *without_uncore(const char *name)
{
    const char *rest = text_after(name, "uncore_");

    return rest ? rest : name;
}

/* perf's rule: imc stands for uncore_imc_0, but not for uncore_imc_free_running_0. */
static bool is_numbered_form(const char *name, const char *stem)
{
    const char *rest = text_after(name, stem);

    if (!rest || rest[0] == '\0')
        return rest != NULL;

    /* perf would take imc_1 to mean imc_10 as well. */
    if (rest[0] != '_' && rest > name && strchr(DIGITS, rest[-1]))
        return false;
    rest += rest[0] == '_';
    return text_made_of(rest, DIGITS) || (strlen(rest) >= 3 && text_made_of(rest, DIGITS "abcdef"));
}

static bool name_matches(const char *name, const char *pattern)
{
    if (!name)
        return false;
    if (!strpbrk(pattern, GLOB_CHARACTERS))
        return is_numbered_form(without_uncore(name), without_uncore(pattern));
    return fnmatch(pattern, name, FNM_CASEFOLD) == 0 ||
           fnmatch(pattern, without_uncore(name), FNM_CASEFOLD) == 0;
}

/* Whether any word after the PMU is one of its named events. */
static bool has_named_event(const struct pmu *pmu, const char *after_pmu)
{
    AUTO_FREE char *copy = xstrdup(after_pmu + 1);

    for (char *rest = copy, *word; (word = strsep(&rest, ",/:"));)
        if (pmu_find_event(pmu, word))
            return true;
    return false;
}

struct pmu_list pattern_match(const struct pmus *pmus, const char *spelling)
{
    const char *after_pmu = spelling + pmu_length(spelling);
    AUTO_FREE char *pattern = xstrndup(spelling, pmu_length(spelling));
    struct pmu_list list = {0};
    bool is_named = false;

    if (*after_pmu == '/' ? pmus_find_name(pmus, pattern) != NULL
                          : !pattern_is_dotted_glob(spelling))
        return list;

    /* A named event narrows the match to the PMUs that have it, or cannot be asked. */
    for (int pass = 0; pass < 2; pass++) {
        ARRAY_FOREACH (pmu, pmus->items, pmus->count) {
            if (!name_matches(pmu->name, pattern) && !name_matches(pmu->alias, pattern))
                continue;
            if (pass == 0)
                is_named |= has_named_event(pmu, after_pmu);
            else if (!is_named || pmu->fault || has_named_event(pmu, after_pmu))
                *ARRAY_APPEND(list.items, list.count) = pmu;
        }
    }
    return list;
}

void pmu_list_clear(struct pmu_list *list)
{
    free(list->items);
    *list = (struct pmu_list){0};
}

void instance_make(struct instance *instance, const struct config_line *line, const struct pmu *pmu)
{
    *instance = (struct instance){.line = *line};
    if (!pmu)
        return;
    instance->event = xasprintf("%s%s", pmu->name, line->event + pmu_length(line->event));
    instance->name = line->name ? xasprintf("%s.%s", line->name, pmu->name) : NULL;
    instance->line.event = instance->event;
    instance->line.name = instance->name;
}

void instance_clear(struct instance *instance)
{
    free(instance->event);
    free(instance->name);
}

int pattern_explain_miss(const struct host *host, const char *pattern, char **why)
{
    AUTO_FREE char *list = NULL;
    const char *previous = "";

    if (!host->has_core_pmu && text_after(pattern, "cpu"))
        return fail(why, -ENODEV, NO_HARDWARE_PMU);

    /* A server has hundreds, in a few numbered series. */
    ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count) {
        size_t stem = strcspn(pmu->name, DIGITS);

        if (stem != strcspn(previous, DIGITS) || strncmp(pmu->name, previous, stem) != 0)
            text_append(&list, ", ", "%s", pmu->name);
        previous = pmu->name;
    }
    return fail(why, -ENODEV, "no PMU on this host matches '%s'; among those it has are %s",
                pattern, list);
}
