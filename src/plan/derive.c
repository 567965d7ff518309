// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the members of each derived event among the planned events. */
#include "plan/planner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct deriver {
    struct planner *planner;
    bool is_builtin; /* The section in hand is one of builtin.conf's. */
    struct map by_spelling;
    size_t n_members;

    /* A match is an alternative of one line. It is kept, since many sums may have that line. */
    struct map matches_by_key; /* It owns the matches, but not what they hold. */
    struct plan_alternative **matches;
    size_t n_matches;
};

static bool counts_all_modes(const struct plan_event *event)
{
    const struct perf_event_attr *attr = &event->encoding.attr.fields;

    return !attr->exclude_user && !attr->exclude_kernel && !attr->exclude_host;
}

static bool have_one_code(const struct encoding *a, const struct encoding *b)
{
    if (a->kind != b->kind || a->rapl != b->rapl || a->attr.fields.type != b->attr.fields.type)
        return false;
    for (unsigned n = 0; n < PERF_CONFIG_WORDS; n++)
        if (perf_attr_config(&a->attr, n) != perf_attr_config(&b->attr, n))
            return false;
    return true;
}

/*
 * Ranks the events that could be a built-in one's member; higher is better. A core event scores its
 * CPUs, and one more if it serves the cgroups too. An uncore event is best if on each unit once.
 */
static size_t rank_of(const struct plan_event *event)
{
    if (!event)
        return 0;
    if (encoding_is_uncore(&event->encoding) && event->verdict == PLAN_COUNT)
        return plan_has_repeats(event) || event->coverage.missed.n_ranges > 0 ? 1 : 2;
    return cpuset_count(&event->group->cpus) + (event->is_source && !event->is_for_formula);
}

static const struct plan_event *find_by_code(const struct plan *plan,
                                             const struct encoding *encoding)
{
    const struct plan_event *best = NULL;

    ARRAY_FOREACH (event, plan->events.items, plan->events.count)
        if (have_one_code(&(*event)->encoding, encoding) && counts_all_modes(*event) &&
            rank_of(*event) > rank_of(best))
            best = *event;
    return best;
}

static const struct plan_event *find_event(struct deriver *deriver, const struct config_line *line,
                                           const char *spelling, const char *given_name)
{
    struct planner *planner = deriver->planner;
    const struct plan *plan = planner->plan;
    struct lookup lookup = {&planner->resolver, line, spelling, .prefers_sysfs = true};
    AUTO(encoding_clear) struct encoding encoding = {0};
    AUTO_FREE char *name = NULL;
    AUTO_FREE char *why = NULL;
    const struct plan_event *found = NULL, *for_cgroups;

    if (resolve(&lookup, &encoding, &why) == RESOLVE_FOUND && deriver->is_builtin)
        found = find_by_code(plan, &encoding);
    name = name_from(given_name ? given_name : encoding.spelling, planner->options->naming);
    if (!found)
        found = map_get(&plan->events.by_name, name);
    if (!found && (for_cgroups = map_get(&plan->cgroup_events.by_name, name)))
        found = for_cgroups->source;

    /* The event's line may have given it another name. */
    return found ? found : map_get(&deriver->by_spelling, encoding.spelling);
}

static void match_add(struct plan_alternative *match, const struct plan_event *event,
                      bool is_from_pattern)
{
    struct plan_member member = {event, 0, is_from_pattern, .starts_line = match->n_members == 0};

    *ARRAY_APPEND(match->members, match->n_members) = member;
}

/* A pattern means every PMU that it matches, so each of their events must be configured. */
static void fill_match(struct deriver *deriver, const struct config_line *line,
                       const struct pmu_list *pmus, struct plan_alternative *match)
{
    for (size_t i = 0; i < MAX(pmus->count, 1); i++) {
        const struct pmu *pmu = pmus->count > 0 ? pmus->items[i] : NULL;
        AUTO_FREE char *spelling = pmu ? pattern_expand(line->event, pmu) : xstrdup(line->event);
        AUTO_FREE char *given =
            pmu && line->name ? xasprintf("%s.%s", line->name, pmu->name) : NULL;
        const struct plan_event *event =
            find_event(deriver, line, spelling, given ? given : line->name);

        if (!event) {
            set_reason(&match->flaw,
                       "%s is not configured; add it to [dynamic] or to this host's section%s",
                       pmu ? spelling : "it",
                       text_after(spelling, "RAPL:") ? ", with 'package'" : "");
            return;
        }
        match_add(match, event, pmu != NULL);
    }
}

static const struct plan_alternative *match_line(struct deriver *deriver,
                                                 const struct config_line *line)
{
    struct planner *planner = deriver->planner;
    const struct pmu_list *pmus = pattern_match(&planner->resolver, line->event);
    AUTO_FREE char *name = name_from(line->event, planner->options->naming);
    AUTO_FREE char *key = line_key(line);
    struct plan_alternative *match;

    text_append(&key, " ", "%d %d", deriver->is_builtin, line->scaling);
    match = map_make(&deriver->matches_by_key, key, sizeof(*match));
    if (match->n_members > 0 || match->flaw)
        return match;
    *ARRAY_APPEND(deriver->matches, deriver->n_matches) = match;
    fill_match(deriver, line, pmus, match);
    if (match->flaw && pmus->count == 0) {
        ARRAY_FOREACH (event, planner->plan->events.items, planner->plan->events.count)
            if (event_is_part_of(*event, name))
                match_add(match, *event, true);
        if (match->n_members > 0)
            free_pointer(&match->flaw);
    }
    if (line->scaling == SCALE_SYSFS)
        ARRAY_FOREACH (member, match->members, match->n_members)
            member->scale = resolve_scale(&planner->resolver, &member->event->encoding);
    return match;
}

/* A placement selects nothing here, so a number in its place was most likely meant as a scale. */
static int check_placement(const struct config_line *line, const struct plan_event *event,
                           struct diags *diags, char **why)
{
    if (line->placement != PLACE_LIST)
        return 0;
    if (cpuset_count(&line->cpus) > 1 && !cpuset_has_all(&event->group->cpus, &line->cpus))
        return fail(why, -EINVAL,
                    "%s is read as a list of CPUs, and not the event's own; write a scale with a "
                    "point, as in 0.5",
                    CPU_LIST(&line->cpus));
    if (cpuset_count(&line->cpus) == 1 && line->scaling == SCALE_NONE &&
        !cpuset_equal(&line->cpus, &event->group->cpus))
        diag_add(diags, DIAG_WARNING, line->origin,
                 "%s is read as a CPU, which selects nothing here; remove it or, if you meant a "
                 "scale, write %s.0",
                 CPU_LIST(&line->cpus), CPU_LIST(&line->cpus));
    return 0;
}

static int check_member(const struct deriver *deriver, const struct config_line *line,
                        const struct plan_member *member, char **why)
{
    const struct plan_event *event = member->event;

    /* A PMU that lost a CPU would leave the others' sum on that CPU short. */
    if (event->verdict != PLAN_COUNT || (member->is_from_pattern && event->reason))
        return fail(why, -ENOENT, "%s", event->reason);
    if (member->is_from_pattern && event->encoding.pmu && event->encoding.pmu->may_lack_siblings)
        return fail(why, -ENOENT, MAY_LACK_SIBLINGS);
    if (event->encoding.is_gauge)
        return fail(why, -EINVAL, "it is a gauge, and a derived event adds up counters only");
    if (deriver->is_builtin && !counts_all_modes(event))
        return fail(why, -ENOENT, "%s leaves out user mode, the kernel or the host",
                    LINE_WORDS(event->origin));
    if (deriver->is_builtin && encoding_is_uncore(&event->encoding) &&
        (plan_has_repeats(event) || event->coverage.missed.n_ranges > 0)) {
        AUTO_FREE char *advice =
            event->reason ? xstrdup(event->reason) : units_advice(deriver->planner->plan, event);

        return fail(why, -ENOENT, "%s %s; %s", LINE_WORDS(event->origin),
                    plan_has_repeats(event) ? "puts a package's count on several CPUs"
                                            : "counts only some of its units",
                    advice);
    }
    if (member->starts_line && check_placement(line, event, deriver->planner->diags, why) < 0)
        return -EINVAL;
    if (line->scaling == SCALE_SYSFS && member->scale <= 0)
        return fail(why, -ENOENT,
                    "sysfs has no scale for it; write a number in place of perf_scale");
    return 0;
}

/* A built-in name stands for the whole host, so each of its lines must reach every CPU. */
static int check_reach(const struct plan *plan, const struct plan_alternative *match,
                       struct plan_alternative *alternative, char **why)
{
    AUTO(cpuset_clear) struct cpuset measured = {0};
    AUTO(cpuset_clear) struct cpuset unreached = {0};
    bool is_uncore = encoding_is_uncore(&match->members[0].event->encoding);

    ARRAY_FOREACH (member, match->members, match->n_members)
        cpuset_add_all(&measured, &member->event->coverage.measured);
    unreached = cpuset_without(is_uncore ? &plan->host->topology.online : &plan->usable, &measured);

    if (unreached.n_ranges == 0)
        return 0;
    alternative->is_partial = true;
    if (!is_uncore)
        return 0; /* Each CPU's own count is whole, whatever the others lack. */
    return fail(why, -ENOENT,
                "the kernel has no such PMU for CPU %s; reload its driver with every CPU online",
                CPU_LIST(&unreached));
}

/* -EINVAL means that the line is wrong, and any other error that this host cannot fill it. */
static int add_line(struct deriver *deriver, const struct config_line *line,
                    struct plan_alternative *alternative, char **why)
{
    const struct plan_alternative *match;
    int r = 0;

    if (line->error)
        return fail(why, -EINVAL, "%s", line->error);
    match = match_line(deriver, line);
    if (!deriver->is_builtin && (deriver->n_members += match->n_members) > PLAN_MAX_MEMBERS)
        return fail(why, -EINVAL, "the derived events are past the limit of %d members in all",
                    PLAN_MAX_MEMBERS);
    if (match->flaw)
        r = fail(why, -ENOENT, "%s", match->flaw);
    ARRAY_FOREACH (found, match->members, match->n_members) {
        struct plan_member *member = ARRAY_APPEND(alternative->members, alternative->n_members);

        *member = *found;
        if (line->scaling != SCALE_SYSFS)
            member->scale = line->scaling == SCALE_NUMBER ? line->scale : 1;
        if (r == 0)
            r = check_member(deriver, line, member, why);
    }
    if (r < 0 || !deriver->is_builtin)
        return r;
    return check_reach(deriver->planner->plan, match, alternative, why);
}

/* A built-in event has alternatives for every kind of CPU. Drop those that match no event. */
static void drop_if_unmatched(struct plan_derived *derived)
{
    struct plan_alternative *last = &derived->alternatives[derived->n_alternatives - 1];

    if (derived->is_builtin && derived->n_alternatives > 1 && last->n_members == 0) {
        free(last->flaw);
        derived->n_alternatives--;
    }
}

/* The built-in events for energy and memory traffic have alternatives only for Intel and AMD. */
static void set_flaw(const struct host *host, const struct plan_derived *derived,
                     const struct config_line *line, const char *why, char **flaw)
{
    if (!derived->is_builtin)
        set_reason(flaw, "%s (%s): %s", line->event, LINE_WORDS(line->origin), why);
    else if (derived->is_uncore && host->cpu.vendor == VENDOR_OTHER)
        set_reason(flaw,
                   "no event is known to give it on this CPU; define it in a section [%s:derived]",
                   derived->name);
    else
        set_reason(flaw, "%s: %s", line->event, why);
}

static void add_section(struct deriver *deriver, const struct config_section *section,
                        struct plan_derived *derived)
{
    struct plan_alternative *alternative = NULL;

    ARRAY_FOREACH (line, section->lines, section->n_lines) {
        AUTO_FREE char *why = NULL;
        int r;

        if (!alternative)
            alternative = ARRAY_APPEND(derived->alternatives, derived->n_alternatives);
        r = add_line(deriver, line, alternative, &why);
        if (r < 0 && !alternative->flaw)
            set_flaw(deriver->planner->plan->host, derived, line, why, &alternative->flaw);
        if (r == -EINVAL && !line->error && !deriver->is_builtin)
            diag_add(deriver->planner->diags, DIAG_ERROR, line->origin, "%s: %s", line->event, why);
        if (r == -EINVAL)
            derived->has_error = true;
        if (line->origin.is_optional)
            derived->origin.is_optional = true;
        if (line + 1 == section->lines + section->n_lines ||
            line[1].alternative != line->alternative) {
            drop_if_unmatched(derived);
            alternative = NULL;
        }
    }
}

static int check_name(const struct plan *plan, const char *name, char **why)
{
    AUTO_FREE char *as_event = xasprintf("derived.%s", name);

    if (strcmp(name, "active") == 0 || strncmp(name, "active.", strlen("active.")) == 0)
        return fail(why, -EINVAL, "the name 'active' is taken by perfevent.derived.active");
    if (map_get(&plan->events.by_name, as_event))
        return fail(why, -EINVAL, "the name %s is taken already", as_event);
    return name_check(name, why);
}

/* Finds the one of that name, or adds it with no alternatives. */
static struct plan_derived *derived_named(struct deriver *deriver, const char *name,
                                          struct origin origin)
{
    struct plan *plan = deriver->planner->plan;
    struct plan_derived *derived = map_get(&plan->derived_by_name, name);

    if (derived)
        return derived;
    derived = xcalloc(1, sizeof(*derived));
    *derived = (struct plan_derived){xstrdup(name), origin, deriver->is_builtin};
    *ARRAY_APPEND(plan->derived, plan->n_derived) = derived;
    map_add(&plan->derived_by_name, derived->name, derived);
    return derived;
}

static void add_own(struct deriver *deriver, const struct config_section *section)
{
    AUTO_FREE char *name = name_from(section->names.items[0], deriver->planner->options->naming);
    AUTO_FREE char *why = NULL;
    const struct plan_derived *derived;

    if (check_name(deriver->planner->plan, name, &why) < 0) {
        diag_add(deriver->planner->diags, DIAG_ERROR, section->origin, "%s; the section is skipped",
                 why);
        return;
    }

    /* A second section of the same name gives further alternatives, as it does in stock. */
    derived = plan_find_derived(deriver->planner->plan, name);
    if (derived)
        diag_add(deriver->planner->diags, DIAG_NOTE, section->origin,
                 "derived.%s is defined at %s too; this is used only if that cannot be", name,
                 LINE_WORDS(derived->origin));
    add_section(deriver, section, derived_named(deriver, name, section->origin));
}

static size_t count_cpus(const struct plan_alternative *alternative)
{
    size_t count = 0;

    ARRAY_FOREACH (member, alternative->members, alternative->n_members)
        count += cpuset_count(&member->event->group->cpus);
    return alternative->flaw ? 0 : count;
}

static void add_builtin(struct deriver *deriver, const struct config_section *section)
{
    struct plan_derived *derived =
        derived_named(deriver, section->names.items[0], deriver->planner->plan->origin);

    derived->is_uncore = section->lines[0].placement == PLACE_PACKAGE;
    derived->is_per_cgroup = !derived->is_uncore;
    if (!derived->is_builtin)
        return;
    add_section(deriver, section, derived);

    /* The alternatives all count the same thing, so the one on the most CPUs goes first. */
    ARRAY_FOREACH (alternative, derived->alternatives, derived->n_alternatives) {
        struct plan_alternative other = *alternative;

        if (count_cpus(&other) > count_cpus(derived->alternatives)) {
            *alternative = derived->alternatives[0];
            derived->alternatives[0] = other;
        }
    }
}

static bool suits_cgroups(const struct plan_derived *derived)
{
    ARRAY_FOREACH (alternative, derived->alternatives, derived->n_alternatives) {
        bool suits = !alternative->flaw;

        ARRAY_FOREACH (member, alternative->members, alternative->n_members)
            suits = suits && member->event->is_source;
        if (suits)
            return true;
    }
    return false;
}

static void finish(struct planner *planner, struct plan_derived *derived)
{
    AUTO_FREE char *why = NULL;

    if (suits_cgroups(derived))
        derived->is_per_cgroup = true;
    if (planner_reserve_id(planner, FAMILY_DERIVED, derived->name, &why) == 0 &&
        (!derived->is_per_cgroup ||
         planner_reserve_id(planner, FAMILY_CGROUP_DERIVED, derived->name, &why) == 0))
        return;
    ARRAY_FOREACH (alternative, derived->alternatives, derived->n_alternatives)
        set_reason(&alternative->flaw, "%s", why);
}

void derive_all(struct planner *planner)
{
    struct plan *plan = planner->plan;
    struct deriver deriver = {planner};
    struct config *builtin = builtin_config();
    AUTO(selection_clear)
    struct line_selection selection = select_lines(builtin, plan->host, false, NULL);

    ARRAY_FOREACH (event, plan->events.items, plan->events.count)
        map_add(&deriver.by_spelling, (*event)->encoding.spelling, *event);
    ARRAY_FOREACH (section, planner->config->sections, planner->config->n_sections)
        if (section->kind == SECTION_DERIVED)
            add_own(&deriver, section);
    deriver.is_builtin = true;
    planner->resolver.ignores_tables = true; /* A vendor's event is found by its encoding. */
    ARRAY_FOREACH (section, selection.config.sections, selection.config.n_sections)
        add_builtin(&deriver, section);
    ARRAY_FOREACH (derived, plan->derived, plan->n_derived)
        finish(planner, *derived);

    map_clear(&deriver.by_spelling);
    ARRAY_FOREACH (match, deriver.matches, deriver.n_matches) {
        free((*match)->members);
        free((*match)->flaw);
    }
    free(deriver.matches);
    map_clear(&deriver.matches_by_key);
    config_free(builtin);
}

void derived_free(struct plan_derived *derived)
{
    ARRAY_FOREACH (alternative, derived->alternatives, derived->n_alternatives) {
        free(alternative->members);
        free(alternative->flaw);
    }
    free(derived->alternatives);
    free(derived->name);
    free(derived);
}
