// SPDX-License-Identifier: GPL-2.0-or-later
/* From -e and -M, or the usual events, to one configuration and its plan. */
#include "tools/stat/stat.h"

#include <string.h>
#include <unistd.h>

#include "config/spelling.h"
#include "tools/host.h"

static struct plan_options plan_options_of(const struct experiment *experiment)
{
    enum scope scope = experiment->options->target.mode == MODE_SYSTEM ? SCOPE_CPU : SCOPE_TASK;

    return (struct plan_options){.scope = scope, .avoids_repeats = true, .omits_advice = true};
}

/* We add up and evaluate for ourselves, since the engine does that only for CPUs and cgroups. */
static struct plan only_events_of(const struct plan *plan)
{
    struct plan narrowed = *plan;

    narrowed.n_derived = narrowed.n_formulas = 0;
    return narrowed;
}

uint64_t probe_plan(const struct plan *plan, bool *ret_all)
{
    AUTO(diags_clear) struct diags ignored = {0};
    struct plan narrowed = only_events_of(plan);
    enum scope scope = plan->events.count > 0 ? plan->events.groups[0]->scope : SCOPE_CPU;
    struct engine *engine = engine_new((struct engine_options){
        .starts_paused = true, .is_probe = true, .task = scope == SCOPE_TASK ? getpid() : 0});
    uint64_t pools = 0;

    *ret_all = true;
    engine_apply(engine, &narrowed);
    engine_work(engine, NEVER, &ignored);
    ARRAY_FOREACH (event, plan->events.items, plan->events.count) {
        if (series_state(engine_find(engine, scope, SERIES_EVENT, (*event)->name)) <= STATE_PAUSED)
            pools |= encoding_pool_bit(&(*event)->encoding, plan->host);
        else
            *ret_all = false;
    }
    engine_free(engine);
    return pools;
}

const struct plan_alternative *find_alternative(const struct plan *plan, const char *name)
{
    const struct plan_derived *derived = plan_find_derived(plan, name);

    if (derived)
        ARRAY_FOREACH (alternative, derived->alternatives, derived->n_alternatives)
            if (!alternative->flaw)
                return alternative;
    return NULL;
}

static void quit_at_error(const struct diags *diags, const char *file)
{
    ARRAY_FOREACH (diag, diags->items, diags->count)
        if (diag->severity == DIAG_ERROR && text_equal(diag->origin.file, file))
            quit(EXIT_USAGE, "%s", diag->text);
}

/* -C leaves out the other CPUs, as skip_cpus does for the agent. */
static void skip_other_cpus(const struct experiment *experiment, struct config *config)
{
    cpuset_clear(&config->skipped_cpus);
    config->skipped_cpus =
        cpuset_without(&experiment->host->topology.online, &experiment->places->cpus);
}

/* A plan that only asks what this host has. Nothing is counted by it. */
static const struct plan *plan_trial(const struct experiment *experiment, const char *lines,
                                     bool is_events_only)
{
    AUTO_FREE char *text = xasprintf("[dynamic]\n%s", lines);
    AUTO(diags_clear) struct diags ignored = {0};
    struct config *config = config_parse("", text, strlen(text), &ignored);
    struct plan_options options = plan_options_of(experiment);
    const struct plan *plan;

    options.is_events_only = is_events_only;
    skip_other_cpus(experiment, config);
    plan = plan_build(config, experiment->host, &options, &ignored);
    config_free(config);
    return plan;
}

/* The lines of the first way to count a standard name. NULL, perhaps with why, if there is none. */
static char *find_standard_lines(const struct experiment *experiment, const char *name, char **why)
{
    AUTO(strings_clear) struct strings ways = standard_name_lines(experiment->host, name);

    ARRAY_FOREACH (lines, ways.items, ways.count) {
        const struct plan *plan = plan_trial(experiment, *lines, false);
        bool is_usable = find_alternative(plan, name);

        ARRAY_FOREACH (event, plan->events.items, plan->events.count) {
            if ((*event)->verdict != PLAN_COUNT)
                is_usable = false;
            if (!*why && (*event)->reason)
                *why = xasprintf("%s: %s", (*event)->encoding.spelling, (*event)->reason);
        }
        plan_free(plan);
        if (is_usable)
            return take_pointer(lines);
    }
    return NULL;
}

static void add_standard_lines(const struct experiment *experiment, const char *name, char **text)
{
    AUTO_FREE char *why = NULL;
    AUTO_FREE char *lines = find_standard_lines(experiment, name, &why);

    if (!lines)
        quit(EXIT_USAGE, "this host has no events for %s%s%s", name, why ? "; " : "",
             why ? why : "");
    text_append(text, "", "%s", lines);
}

/* A word such as cycles is an event's own spelling too, and stays that. */
static bool means_standard_name(const struct experiment *experiment, const char *text)
{
    const struct plan *plan;
    bool is_spelling;

    if (!is_standard_name(text))
        return false;
    plan = plan_trial(experiment, text, true);
    is_spelling = plan->events.count == 1 && plan->events.items[0]->resolution == RESOLVE_FOUND;
    plan_free(plan);
    return !is_spelling;
}

static bool add_if_it_opens(struct experiment *experiment, const char *text)
{
    AUTO_FREE char *why = NULL;
    AUTO_FREE char *lines =
        is_standard_name(text) ? find_standard_lines(experiment, text, &why) : xstrdup(text);
    const struct plan *plan = lines ? plan_trial(experiment, lines, true) : NULL;
    bool opens = false;

    if (plan)
        probe_plan(plan, &opens);
    if (opens)
        strings_take(&experiment->items, xstrdup(text));
    plan_free(plan);
    return opens;
}

/* Whether a place may be a part of a package, and yet pass for the owner of its counts. */
static bool divides_packages(const struct stat_options *options)
{
    return options->breakdown == BY_CORE || options->breakdown == BY_DIE ||
           options->breakdown == BY_NODE;
}

static void add_default_events(struct experiment *experiment)
{
    const struct host *host = experiment->host;
    bool is_system_wide = experiment->options->target.mode == MODE_SYSTEM;

    /* If even the clock will not open, the run says why. */
    strings_take(&experiment->items, xstrdup(is_system_wide ? "cpu-clock" : "task-clock"));
    add_if_it_opens(experiment, "context-switches");
    add_if_it_opens(experiment, "cpu-migrations");
    add_if_it_opens(experiment, "page-faults");
    if (!add_if_it_opens(experiment, "{cycles,instructions}") && !host->has_core_pmu &&
        !experiment->options->separator)
        say("there is no IPC, since %s", NO_HARDWARE_PMU);
    add_if_it_opens(experiment, host_cores_name(host, "br_mis_pred_retired")
                                    ? "{r21 name=branches,r22 name=branch_misses}"
                                    : "{branches,branch-misses}");

    /* Beside the watchdog, a third pair would make all three take turns. */
    if (!host->has_watchdog)
        add_if_it_opens(experiment, "{cache-references,cache-misses}");
    if (is_system_wide && experiment->options->target.cpus.n_ranges == 0 &&
        !divides_packages(experiment->options)) {
        add_if_it_opens(experiment, "memory_bytes");
        add_if_it_opens(experiment, "joules");
    }
}

static void add_detailed_events(struct experiment *experiment)
{
    static const char *const levels[] = {
        "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
        ("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,"
         "iTLB-load-misses"),
        "L1-dcache-prefetches,L1-dcache-prefetch-misses"};

    for (size_t i = 0; i < experiment->options->detail && i < ARRAY_SIZE(levels); i++)
        split_events(levels[i], &experiment->items);
}

/* A weak group that does not open is counted as its members, each with the group's modifiers. */
static void add_listed_event(struct experiment *experiment, char *item)
{
    AUTO_FREE char *taken = take_modifiers(item, "WpP");
    char *close = strchr(item, '}');

    if (!strchr(taken, 'W') || item[0] != '{' || !close) {
        strings_take(&experiment->items, xstrdup(item));
    } else if (!add_if_it_opens(experiment, item)) {
        *close++ = '\0';
        for (char *rest = item + 1; rest;)
            strings_take(&experiment->items,
                         xasprintf("{%s}%s", spelling_take_member(&rest), close));
    }
}

/* A definition may have commas of its own, so it takes an option to itself. */
static char *formula_lines(const struct strings *lists)
{
    char *text = xstrdup("[formulas]\n");

    ARRAY_FOREACH (list, lists->items, lists->count) {
        AUTO_FREE char *copy = xstrdup(*list);

        if (strpbrk(copy, "[\r\n"))
            quit(EXIT_USAGE, "'%s' is not a formula; 'pcp perfevent list' shows them", copy);
        for (char *rest = copy, *item; (item = strsep(&rest, strchr(*list, '=') ? "" : ","));) {
            if (item[strspn(item, " ")] == '\0')
                quit(EXIT_USAGE, "-M lacks a formula, or has a comma too many");
            text_append(&text, "", "%s\n", item);
        }
    }
    return text;
}

/* The text becomes a last drop-in, so that it can use the site's own formulas and names. */
static struct config *configure(const struct config_files *site, const char *text,
                                const struct strings *derived)
{
    AUTO(diags_clear) struct diags diags = {0};
    struct config_files files = config_files_copy(site);
    struct config *config;

    *ARRAY_APPEND(files.items, files.count) =
        (struct config_file){xstrdup(FROM_FORMULAS), xstrdup(text), strlen(text)};
    config = config_of_files(files, &diags);
    quit_at_error(&diags, FROM_FORMULAS);
    config_keep_needed(config, derived);
    return config;
}

/* Only a plan knows which derived events the built-in and the vendor's formulas use. */
static struct strings find_derived(const struct experiment *experiment,
                                   const struct config_files *site, const char *text)
{
    AUTO(diags_clear) struct diags diags = {0};
    struct plan_options options = plan_options_of(experiment);
    struct strings names = {0};
    struct config *config = configure(site, text, &names);
    const struct plan *plan = plan_build(config, experiment->host, &options, &diags);

    quit_at_error(&diags, FROM_FORMULAS);
    ARRAY_FOREACH (formula, plan->formulas, plan->n_formulas)
        ARRAY_FOREACH (operand, (*formula)->operands, (*formula)->n_operands)
            if ((*formula)->is_requested && operand->derived)
                strings_find_or_add(&names, operand->derived);
    plan_free(plan);
    config_free(config);
    return names;
}

/* The agent fills a standard name from what it counts anyway. Here its events must be added. */
static struct config *configure_formulas(const struct experiment *experiment)
{
    AUTO_FREE char *path = agents_config_path();
    AUTO(config_files_clear) struct config_files site = config_files_read(path, FILE_NO_WAIT);
    AUTO_FREE char *text = formula_lines(&experiment->options->formulas);
    AUTO(strings_clear) struct strings derived = {0};
    struct config *config;

    /* A host without the agent has no file, which is no news. */
    ARRAY_FOREACH (file, site.items, site.count)
        if (file->error && access(file->path, F_OK) == 0)
            say("the formulas in %s are unknown: %s", file->path, file->error);
    derived = find_derived(experiment, &site, text);
    config = configure(&site, text, &derived);
    text_append(&text, "", "[dynamic]\n");
    ARRAY_FOREACH (name, derived.items, derived.count)
        if (is_standard_name(*name) && !config_has_derived(config, *name))
            add_standard_lines(experiment, *name, &text);
    config_free(config);
    return configure(&site, text, &derived);
}

/* Adds the sections of a text to the configuration, and returns the first. */
static struct config_section *add_sections(struct config *config, const char *file,
                                           const char *text, struct diags *diags)
{
    struct config *more = config_parse(file, text, strlen(text), diags);
    size_t first = config->n_sections;

    quit_at_error(diags, file);
    ARRAY_FOREACH (section, more->sections, more->n_sections)
        *ARRAY_APPEND(config->sections, config->n_sections) = *section;
    more->n_sections = 0;
    config_free(more);
    return &config->sections[first];
}

/* As in perf, each event of -e has a counter of its own. Those come last, so nothing joins them. */
static void add_items(struct experiment *experiment, struct diags *diags)
{
    AUTO_FREE char *standard = xstrdup("[dynamic]\n");
    AUTO_FREE char *events = xstrdup("[dynamic]\n");
    struct config_section *section;

    ARRAY_FOREACH (item, experiment->items.items, experiment->items.count) {
        bool is_standard = means_standard_name(experiment, *item);

        if (is_standard) {
            add_standard_lines(experiment, *item, &standard);
            strings_find_or_add(&experiment->standard_names, *item);
        }

        /* A timer takes its place in the plan as an event that counts nothing. */
        if (timer_named(*item) != TIMER_NONE)
            text_append(&events, "", "software/config=%d/ name=%s\n", PERF_COUNT_SW_DUMMY, *item);
        else
            text_append(&events, "", "%s\n", is_standard ? "" : *item);
    }
    add_sections(experiment->config, FROM_STANDARD_NAMES, standard, diags);
    section = add_sections(experiment->config, FROM_EVENTS, events, diags);
    ARRAY_FOREACH (line, section->lines, section->n_lines)
        line->stands_alone = true;
}

static void check_event(const struct plan_event *event, const struct stat_options *options)
{
    bool is_system_wide = options->target.mode == MODE_SYSTEM;
    const struct encoding *encoding = &event->encoding;
    const char *spelling = encoding->spelling;

    if (event->resolution != RESOLVE_FOUND && event->resolution != RESOLVE_DENIED)
        quit(EXIT_USAGE, "%s: %s", spelling, event->reason);
    if (encoding->is_gauge)
        quit(EXIT_USAGE, "%s is a gauge, and stat counts; the agent can serve it", spelling);
    if (!is_system_wide && encoding_is_uncore(encoding))
        quit(EXIT_USAGE, "%s measures a whole package, not a command; add -a", spelling);
    if (encoding_is_uncore(encoding) && divides_packages(options))
        quit(EXIT_USAGE, "%s may measure a whole package; use --per-socket in place of %s",
             spelling, breakdown_options[options->breakdown]);
    if (event->reason && strstr(event->reason, "skip_cpus") && options->target.cpus.n_ranges > 0)
        quit(EXIT_USAGE, "%s needs a CPU that -C leaves out; use -a", spelling);
    if (!is_system_wide && event->was_placed)
        quit(EXIT_USAGE, "%s: a command is counted on every CPU; remove the placement, or add -a",
             spelling);
    if (plan_has_repeats(event))
        quit(EXIT_USAGE, "%s: those CPUs share one count; remove the placement", spelling);
    if (event->reason && (event->verdict == PLAN_COUNT || event->was_placed))
        quit(EXIT_USAGE, "%s: %s", spelling, event->reason);
}

static void check_formula(const struct experiment *experiment, const struct plan_formula *formula)
{
    const struct stat_options *options = experiment->options;

    if (formula->verdict != PLAN_COUNT)
        quit(EXIT_USAGE, "%s: %s", formula->name, formula->reason);
    if (options->target.mode != MODE_SYSTEM && !(formula->scopes >> SCOPE_CPU & 1) &&
        formula->n_operands > 0)
        quit(EXIT_USAGE, "%s is about a whole package or host, not a command; add -a",
             formula->name);
    if (!(formula->scopes >> breakdown_scope(options->breakdown) & 1))
        quit(EXIT_USAGE, "%s has no value for each %s; remove %s", formula->name,
             options->breakdown == BY_SOCKET ? "socket" : "CPU",
             breakdown_options[options->breakdown]);
    if (formula->reason)
        say("%s: %s", formula->name, formula->reason);
}

static void tell_remarks(const struct strings *items, const struct diags *diags)
{
    ARRAY_FOREACH (diag, diags->items, diags->count) {
        if (!text_equal(diag->origin.file, FROM_EVENTS) || diag->origin.line < FIRST_ITEM_LINE)
            continue;
        if (diag->severity == DIAG_NOTE)
            say("%s: %s", items->items[diag->origin.line - FIRST_ITEM_LINE], diag->text);
        if (diag->severity == DIAG_WARNING)
            say("%s", diag->text);
    }
}

void experiment_plan(struct experiment *experiment)
{
    const struct stat_options *options = experiment->options;
    struct plan_options plan_options = plan_options_of(experiment);
    AUTO(diags_clear) struct diags diags = {0};
    AUTO(strings_clear) struct strings listed = {0};
    bool has_formulas = options->formulas.count > 0;
    const struct plan *plan;

    ARRAY_FOREACH (list, options->events.items, options->events.count)
        split_events(*list, &listed);
    ARRAY_FOREACH (item, listed.items, listed.count)
        add_listed_event(experiment, *item);
    if (experiment->items.count == 0 && !has_formulas)
        add_default_events(experiment);
    add_detailed_events(experiment);
    experiment->config =
        has_formulas ? configure_formulas(experiment) : config_parse("", "", 0, &diags);
    skip_other_cpus(experiment, experiment->config);
    add_items(experiment, &diags);

    plan_options.is_events_only = !has_formulas && experiment->standard_names.count == 0;
    plan = experiment->plan =
        plan_build(experiment->config, experiment->host, &plan_options, &diags);
    experiment->events_only = only_events_of(plan);

    quit_at_error(&diags, FROM_EVENTS);
    quit_at_error(&diags, FROM_FORMULAS);
    ARRAY_FOREACH (formula, plan->formulas, plan->n_formulas)
        if ((*formula)->is_requested)
            check_formula(experiment, *formula);
    ARRAY_FOREACH (event, plan->events.items, plan->events.count)
        check_event(*event, options);
    tell_remarks(&experiment->items, &diags);
}
