// SPDX-License-Identifier: GPL-2.0-or-later
/* Events that stand for several PMUs. */
#include "resolve/source.h"

#include <fnmatch.h>
#include <string.h>

#include "config/spelling.h"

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
    if (rest[0] == '_')
        rest++;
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

bool pattern_matches_pmu(const char *pattern, const struct pmu *pmu)
{
    return name_matches(pmu->name, pattern) || name_matches(pmu->alias, pattern);
}

/* Whether any word after the PMU is an event that the kernel names, or else the tables. */
static bool has_named_event(struct resolver *resolver, const struct pmu *pmu, const char *after_pmu,
                            bool in_tables)
{
    AUTO_FREE char *copy = xstrdup(after_pmu + 1);

    /* Flags and modifiers have no _ or dot, and are no reason to read the tables. */
    for (char *rest = copy, *word; (word = strsep(&rest, ",/:"));)
        if (in_tables
                ? strpbrk(word, "_.") && !strchr(word, '=') && vendor_find(resolver, pmu, word)
                : pmu_find_event(pmu, word) != NULL)
            return true;
    return false;
}

/* A named event narrows the match to the PMUs that have it, or cannot be asked. */
static bool narrow(struct resolver *resolver, struct pmu_list *list, const char *after_pmu,
                   bool in_tables)
{
    size_t n_kept = 0;
    bool is_named = false;

    ARRAY_FOREACH (pmu, list->items + 0, list->count)
        is_named = is_named || has_named_event(resolver, *pmu, after_pmu, in_tables);
    ARRAY_FOREACH (pmu, list->items + 0, list->count)
        if (!is_named || (*pmu)->fault || has_named_event(resolver, *pmu, after_pmu, in_tables))
            list->items[n_kept++] = *pmu;
    list->count = n_kept;
    return is_named;
}

static bool has_pmu(const char *spelling)
{
    return strchr(spelling, '/') || pattern_is_dotted_glob(spelling);
}

static void match_by_pmu(struct resolver *resolver, const char *spelling, struct pmu_list *list)
{
    const struct pmus *pmus = &resolver->host->pmus;
    const char *after_pmu = spelling + pmu_length(spelling);
    AUTO_FREE char *pattern = xstrndup(spelling, pmu_length(spelling));

    if (*after_pmu != '.' && pmus_find_name(pmus, pattern))
        return;
    ARRAY_FOREACH (pmu, pmus->items, pmus->count)
        if (pattern_matches_pmu(pattern, pmu))
            list->items[list->count++] = pmu;
    if (!narrow(resolver, list, after_pmu, false))
        narrow(resolver, list, after_pmu, true);
}

/* The tables have a name only if no other source does. */
static void match_in_tables(struct resolver *resolver, const char *spelling, struct pmu_list *list)
{
    const struct pmus *pmus = &resolver->host->pmus;
    const char *colon = strrchr(spelling, ':');
    bool has_modifiers = colon && text_made_of(colon + 1, MODIFIERS);
    AUTO_FREE char *name =
        xstrndup(spelling, has_modifiers ? (size_t) (colon - spelling) : strlen(spelling));

    if (resolves_without_tables(resolver, spelling))
        return;
    ARRAY_FOREACH (pmu, pmus->items, pmus->count)
        if (vendor_find(resolver, pmu, name))
            list->items[list->count++] = pmu;
    if (list->count == 1)
        list->count = 0;
}

const struct pmu_list *pattern_match(struct resolver *resolver, const char *spelling)
{
    static const struct pmu_list none;
    const struct pmu_list *known;
    AUTO_FREE struct pmu_list *list = NULL;
    size_t size;

    if (!has_pmu(spelling) &&
        (spelling[0] == '\0' || resolver->ignores_tables || !resolver->tables_path))
        return &none;
    known = map_get(&resolver->patterns, spelling);
    if (known)
        return known;

    list = xcalloc(1, sizeof(*list) + resolver->host->pmus.count * sizeof(list->items[0]));
    (has_pmu(spelling) ? match_by_pmu : match_in_tables)(resolver, spelling, list);
    size = sizeof(*list) + list->count * sizeof(list->items[0]);
    return memcpy(map_make(&resolver->patterns, spelling, size), list, size);
}

char *pattern_expand(const char *spelling, const struct pmu *pmu)
{
    return has_pmu(spelling) ? xasprintf("%s%s", pmu->name, spelling + pmu_length(spelling))
                             : xasprintf("%s.%s", pmu->name, spelling);
}
