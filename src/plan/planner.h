// SPDX-License-Identifier: GPL-2.0-or-later
/* The steps of plan_build(). */
#pragma once

#include "plan/plan.h"

/* Which formulas give top-down. If the files ask for several kinds, the last of these is used. */
enum topdown_kind {
    TOPDOWN_UNASKED,
    TOPDOWN_SPARE,
    TOPDOWN_PLAIN,
    TOPDOWN_CORRECTED,
};

struct planner {
    struct plan *plan;
    const struct plan_options *options;
    struct resolver resolver;
    struct diags *diags;
    const struct config *config;
    size_t n_new_ids;
    size_t n_nodes; /* Of the formulas so far. */
    size_t n_suggestions;
    struct map given_names; /* From name= and alias=, while later lines may still take them. */
    enum topdown_kind topdown;
};

/* plan.c */

/* Text that is the same for two lines if they stand for the same events. */
char *line_key(const struct config_line *line);

/* Sets a metric id aside for a name. It fails if the name is new and none is left. */
int planner_reserve_id(struct planner *planner, enum family family, const char *name, char **why);

/* conditions.c */

/* A config without the lines that if= keeps from this host. It borrows from the whole one. */
struct line_selection {
    struct config config;
    struct strings texts; /* Those that the lines have beside the config's own. */
    size_t n_expanded;    /* The events that globs of tracepoints have added. */
    size_t n_left_out;
};

/* Whether the text after one if= fits the host: 1 or 0, or -EINVAL for an unknown word. */
int condition_holds(const struct host *host, const char *condition, char **why);

struct line_selection select_lines(const struct config *config, const struct host *host,
                                   bool is_events_only, struct diags *diags);
void selection_clear(struct line_selection *selection);

/* events.c */

/* The PMUs that a line's patterns match. The line gives a group for each, or else just one. */
const struct pmu_list *line_pmus(struct planner *planner, const struct config_line *line);

/*
 * `position` counts the lines below this one that have the same placement. `pmu` may be NULL.
 * A line that gives no valid metric name is reported, and gives NULL, so that it is never listed.
 */
struct plan_group *plan_group_from_line(struct planner *planner, const struct config_line *line,
                                        enum section_kind section, unsigned position,
                                        const struct pmu *pmu);
void plan_group_free(struct plan_group *group);

struct plan_group *plan_group_new(enum scope scope);
void plan_group_append(struct plan_group *group, struct plan_event *event);

/* Appends the event, and narrows the group to the CPUs that it can use too. */
void plan_group_add(const struct plan *plan, struct plan_group *group, struct plan_event *event,
                    const struct config_line *line, unsigned position);

/* Gives the members one verdict. Returns the member that there is something to say about. */
const struct plan_event *plan_group_settle(struct plan_group *group);

/* NULL if no member has that name. */
struct plan_event *plan_group_member(const struct plan_group *group, const char *name);

/* Takes a group out of the count, because of one member. */
void plan_group_withdraw(struct plan_event *failed_member, enum verdict verdict, const char *why);

/* Takes over the group, and joins it to one with the same names. False if a name is taken. */
bool events_merge(struct plan_events *events, struct plan_group *group, struct diags *diags);

/* Takes over a group whose names are new. */
void events_add(struct plan_events *events, struct plan_group *group);
void events_clear(struct plan_events *events);

/* Makes the aliases known by name, and drops each that cannot be. [cgroup] has none of its own. */
void events_check_aliases(struct planner *planner);

/* Whether it came from a pattern with name=N. Such events are called N.PMU, and N stands for all.
 */
bool event_is_part_of(const struct plan_event *event, const char *name);

void event_report(const struct plan_event *event, struct diags *diags);

/* names.c */

/* Fills in the planner's given_names. */
void repeats_note_given_names(struct planner *planner);

/* The first free one of STEM, STEM_2, STEM_3... after the first *n_used, which it raises. */
char *unused_name(const struct planner *planner, const struct plan_group *group, const char *stem,
                  unsigned *n_used);

/*
 * Renames each member that the file already counts in another group: cycles becomes cycles_2. For a
 * line that stands alone, it renames each member whose name is taken.
 */
void repeats_rename(struct planner *planner, struct plan_group *group, bool stands_alone);

/* place.c */

/*
 * Sets *ret to the usable CPUs that the line asks for and the PMU serves. Fails if it had to leave
 * any out, and *ret then holds the rest.
 */
int place_event(const struct plan *plan, const struct encoding *encoding,
                const struct config_line *line, unsigned position, struct cpuset *ret, char **why);

/* Where a sysfs event goes when its line has no placement. */
struct cpuset place_by_pmu(const struct plan *plan, const struct encoding *encoding);

/* Once every line is placed: finds the group's meters, and the units that its CPUs measure. */
void place_finish(struct planner *planner, struct plan_group *group);

/* units.c */

/* An uncore event's physical units, each with its online CPUs. A core event gets none. */
struct cpu_domains units_of(const struct host *host, const struct encoding *encoding);

/* Sets the event's coverage, from its group's CPUs. */
void units_cover(const struct plan *plan, struct plan_event *event);
void coverage_clear(struct coverage *coverage);

/* How to place the event once on each of its units, as advice. */
char *units_advice(const struct plan *plan, const struct plan_event *event);

/* cgroups.c */

void cgroups_plan_paths(struct plan *plan, const struct config *config, enum bpf_lack lack);

/* Takes over a group of [cgroup]. These come last, to find the counters that they can share. */
void cgroups_plan_group(struct planner *planner, struct plan_group *group);
void cgroups_plan_if_cheap(struct planner *planner, struct plan_group *group);

/* Counts these events for cgroups too, or none. `why` stays NULL if the file follows no cgroups. */
int cgroups_plan_for_formula(struct plan *plan, const struct plan_event *const *sources,
                             size_t count, char **why);

/* Once the sources are final, gives the cgroups' events their encodings and groups. */
void cgroups_plan_finish(struct planner *planner);

/* copies.c */

/* Once the groups are final, decides how many copies of each job's group have room without BPF. */
void copies_plan(struct plan *plan);

/* derive.c */

/* Adds the file's derived events, and then the built-in ones that it does not define. */
void derive_all(struct planner *planner);
void derived_free(struct plan_derived *derived);

/* formulas/formulas.c */

/* Adds the formulas and their events. It comes after the file's own events. */
void formulas_plan(struct planner *planner);

/* Checks each formula's operands, once the events and the derived events are final. */
void formulas_finish(struct planner *planner);
void plan_formula_free(struct plan_formula *formula);

/* builtin.c */

/* The derived events that every host has, such as derived.instructions. */
struct config *builtin_config(void);

/* advice.c, for lines that are valid, but may not do what their author meant. */

void advise_on_header(const struct config_section *section, const struct strings *known_pmus,
                      struct diags *diags);
void advise_on_coverage(const struct plan *plan, const struct plan_event *event,
                        struct diags *diags);
void advise_on_events(const struct plan *plan, struct diags *diags);
