// SPDX-License-Identifier: GPL-2.0-or-later
/* Asks the sources of event names in turn. The two smallest are here too. */
#include "resolve/source.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/spell.h"
#include "config/spelling.h"

#define RAPL_PREFIX "RAPL:"

/* The exclusions are those that libpfm4 gives the same event written as rNNNN. */
static enum resolution raw_resolve(const struct lookup *lookup, struct encoding *ret, char **why)
{
    unsigned long long code = lookup->line->rawcode;

    (void) why;
    if (!text_after(lookup->spelling, "RAW:"))
        return RESOLVE_NOT_MINE;
    ret->attr.fields.type = PERF_TYPE_RAW;
    ret->attr.fields.config = code;
    ret->attr.fields.exclude_hv = ret->attr.fields.exclude_guest = 1;
    ret->description = xasprintf("Raw core event %#llx", code);
    return RESOLVE_FOUND;
}

/* Whether it is our RAPL:NAME, and not libpfm4's rapl::NAME. */
static bool is_rapl(const char *spelling)
{
    return text_after(spelling, RAPL_PREFIX) && !text_after(spelling, RAPL_PREFIX ":");
}

static enum resolution rapl_resolve(const struct lookup *lookup, struct encoding *ret, char **why)
{
    AUTO_FREE char *valid = NULL;

    if (!is_rapl(lookup->spelling))
        return RESOLVE_NOT_MINE;
    for (enum rapl_kind kind = 0; kind < N_RAPL_KINDS; kind++) {
        text_append(&valid, ", ", "%s", rapl_name(kind));
        if (!spelled_alike(text_after(lookup->spelling, RAPL_PREFIX), rapl_name(kind)))
            continue;
        ret->kind = ENCODING_RAPL;
        ret->rapl = kind;
        ret->is_gauge = kind >= RAPL_THERMAL_SPEC;
        ret->scale_unit = xstrdup(ret->is_gauge ? "mW" : "mJ");
        ret->description = rapl_describe(&lookup->resolver->host->cpu, kind);
        return RESOLVE_FOUND;
    }
    return ANSWER(why, RESOLVE_UNAVAILABLE, "there is no such RAPL event; choose from %s", valid);
}

static void rapl_list(struct listing *listing)
{
    const struct cpu_model *cpu = &listing->resolver.host->cpu;

    if (cpu->vendor == VENDOR_OTHER)
        return;
    for (enum rapl_kind kind = 0; kind < N_RAPL_KINDS; kind++) {
        AUTO_FREE char *description = rapl_describe(cpu, kind);
        AUTO_FREE char *spelling = xasprintf(RAPL_PREFIX "%s", rapl_name(kind));

        if (listing_wants(listing, spelling, description))
            listing_add(listing, "rapl", spelling, description);
    }
}

static enum resolution sysfs_resolve_if_preferred(const struct lookup *lookup, struct encoding *ret,
                                                  char **why)
{
    return lookup->prefers_sysfs ? sysfs_resolve_dotted(lookup, ret, why) : RESOLVE_NOT_MINE;
}

/* Users' files depend on this order, so a new source goes last. */
static resolve_fn *const sources[] = {
    raw_resolve,          rapl_resolve,       sysfs_resolve_if_preferred, libpfm_resolve,
    sysfs_resolve_dotted, tracepoint_resolve, sysfs_resolve_bare,         vendor_resolve,
};

static list_fn *const listers[] = {libpfm_list, sysfs_list, rapl_list, tracepoint_list,
                                   vendor_list};

/* The first source to find the event, or to find the line wrong, wins; else the first complaint. */
static enum resolution ask_sources(const struct lookup *lookup, struct encoding *ret, char **why)
{
    enum resolution best = RESOLVE_NOT_MINE;

    ARRAY_FOREACH (source, sources, ARRAY_SIZE(sources)) {
        struct encoding encoding = {xstrdup(lookup->spelling)};
        AUTO_FREE char *cause = NULL;
        enum resolution answer = (*source)(lookup, &encoding, &cause);
        bool is_final = answer == RESOLVE_FOUND || answer == RESOLVE_INVALID;

        if (answer == RESOLVE_NOT_MINE || (!is_final && best != RESOLVE_NOT_MINE)) {
            encoding_clear(&encoding);
            continue;
        }
        encoding_clear(ret);
        *ret = encoding;
        best = cause ? ANSWER(why, answer, "%s", cause) : answer;
        if (is_final)
            break;
    }
    return best;
}

/* The rules are perf's, down to its counting guests under a bare k, h or D. */
void modifiers_apply(const char *letters, struct perf_event_attr *attr)
{
    bool has_level = attr->exclude_user || attr->exclude_kernel;

    if (letters[0] == '\0')
        return;

    /* Letters add to a level that is chosen already, as by libpfm4's own :k. */
    if (!has_level) {
        bool chooses = strpbrk(letters, "ukh") != NULL;

        attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = chooses;
        attr->exclude_guest = attr->exclude_guest && strchr(letters, 'u');
    }
    attr->exclude_user = attr->exclude_user && !strchr(letters, 'u');
    attr->exclude_kernel = attr->exclude_kernel && !strchr(letters, 'k');
    attr->exclude_hv = attr->exclude_hv && !strchr(letters, 'h');
    if (strpbrk(letters, "GH")) {
        attr->exclude_guest = !strchr(letters, 'G');
        attr->exclude_host = !strchr(letters, 'H');
    }
    attr->pinned = attr->pinned || strchr(letters, 'D');
}

/*
 * libpfm4 goes first, since stock's files depend on it. But it reads :H as its own :h, and on the
 * kernel's generic and raw events, which people copy from perf, that would count something else.
 */
static bool prefers_perf_modifiers(const char *spelling, const struct encoding *by_libpfm)
{
    const char *colon = strrchr(spelling, ':');
    uint32_t type = by_libpfm->attr.fields.type;
    bool is_raw_code =
        spelling[0] == 'r' && spelling[1 + strspn(spelling + 1, DIGITS "abcdefABCDEF")] == ':';

    return colon && strcmp(colon, ":H") == 0 && (type < PERF_TYPE_RAW || is_raw_code);
}

/* Tries the spelling as it stands, and then as an event with perf's modifiers after a colon. */
static enum resolution resolve_unslashed(const struct lookup *lookup, struct encoding *ret,
                                         char **why)
{
    const char *colon = strrchr(lookup->spelling, ':');
    enum resolution whole = ask_sources(lookup, ret, why), answer;
    AUTO(encoding_clear) struct encoding modified = {0};
    AUTO_FREE char *stem = NULL;
    AUTO_FREE char *cause = NULL;
    struct lookup bare = *lookup;

    if (!colon || !text_made_of(colon + 1, MODIFIERS) || is_rapl(lookup->spelling) ||
        (whole == RESOLVE_FOUND && !prefers_perf_modifiers(lookup->spelling, ret)))
        return whole;
    stem = xstrndup(lookup->spelling, (size_t) (colon - lookup->spelling));
    bare.spelling = stem;
    answer = ask_sources(&bare, &modified, &cause);
    if (answer != RESOLVE_FOUND && (whole != RESOLVE_NOT_MINE || answer == RESOLVE_NOT_MINE))
        return whole;

    text_append(&modified.spelling, "", "%s", colon);
    modifiers_apply(colon + 1, &modified.attr.fields);
    encoding_clear(ret);
    *ret = encoding_copy(&modified);
    return answer == RESOLVE_FOUND ? answer : ANSWER(why, answer, "%s", cause);
}

bool resolves_without_tables(struct resolver *resolver, const char *spelling)
{
    struct lookup lookup = {resolver, &(struct config_line){.event = NULL}, spelling,
                            .prefers_sysfs = true};
    AUTO(encoding_clear) struct encoding encoding = {0};
    enum resolution answer;

    resolver->ignores_tables = true;
    answer = resolve_unslashed(&lookup, &encoding, NULL);
    resolver->ignores_tables = false;
    return answer == RESOLVE_FOUND || answer == RESOLVE_INVALID;
}

enum resolution resolve(const struct lookup *lookup, struct encoding *ret, char **why)
{
    const struct config_line *line = lookup->line;
    const struct host *host = lookup->resolver->host;
    enum resolution answer;

    *ret = (struct encoding){xstrdup(lookup->spelling)};
    if (line->error)
        return ANSWER(why, RESOLVE_INVALID, "%s", line->error);
    if (host->fault)
        return ANSWER(why, RESOLVE_UNAVAILABLE, "%s", host->fault);
    if (strchr(lookup->spelling, '/'))
        answer = sysfs_resolve_slashed(lookup, ret, why);
    else
        answer = resolve_unslashed(lookup, ret, why);
    if (line->is_pinned)
        ret->attr.fields.pinned = 1;

    if (answer == RESOLVE_FOUND && !ret->follows_pmu) {
        if (ret->kind == ENCODING_PERF)
            ret->pmu = pmus_find_type(&host->pmus, ret->attr.fields.type);
        if (lookup->notes && line->n_terms > 0)
            diag_add(lookup->notes, DIAG_NOTE, line->origin,
                     "%s: is ignored: only a sysfs event takes such terms", line->terms[0].name);
    }
    if (answer == RESOLVE_NOT_MINE) {
        AUTO_FREE char *suggestion = suggest_event(lookup);

        answer = ANSWER(why, RESOLVE_UNAVAILABLE, "%s", suggestion);
    }
    if (answer == RESOLVE_UNAVAILABLE)
        suggest_tables(lookup, why);
    return answer;
}

void resolver_clear(struct resolver *resolver)
{
    map_clear(&resolver->files);
    map_clear(&resolver->patterns);
    strings_clear(&resolver->texts);
    strings_clear(&resolver->spellings);
    tables_clear(&resolver->tables);
    free(resolver->tables_fault);
}

bool listing_wants(const struct listing *listing, const char *spelling, const char *description)
{
    AUTO_FREE char *copy = xstrdup(spelling);
    AUTO_FREE char *name = NULL;

    return (fnmatch(listing->glob, spelling, FNM_CASEFOLD) == 0 ||
            fnmatch(listing->glob, description, FNM_CASEFOLD) == 0) &&
           !strpbrk(spelling, " #;[]/*?") && spelling_check_ascii(spelling, NULL) == 0 &&
           spelling_check(copy, &name, NULL) == 0;
}

void listing_add(struct listing *listing, const char *source, const char *spelling,
                 const char *description)
{
    if (map_get(&listing->taken, spelling))
        return;
    map_make(&listing->taken, spelling, 0);
    listing->add(listing->context, source, spelling, description);
}

void resolve_list(struct listing *listing)
{
    ARRAY_FOREACH (list, listers, ARRAY_SIZE(listers))
        (*list)(listing);
    map_clear(&listing->taken);
}
