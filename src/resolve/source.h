// SPDX-License-Identifier: GPL-2.0-or-later
/* What the sources of event names share. resolve.c has the order in which they are asked. */
#pragma once

#include "resolve/resolve.h"
#include "resolve/terms.h"

/* `ret` comes zeroed but for its spelling. `why` is set unless the answer is found or not mine. */
typedef enum resolution resolve_fn(const struct lookup *lookup, struct encoding *ret, char **why);
typedef void list_fn(struct listing *listing);

resolve_fn libpfm_resolve, tracepoint_resolve, vendor_resolve;
resolve_fn sysfs_resolve_slashed; /* PMU/TERMS/MODIFIERS */
resolve_fn sysfs_resolve_dotted;  /* PMU.EVENT */
resolve_fn sysfs_resolve_bare;    /* EVENT alone, as perf takes "slots". */
list_fn libpfm_list, sysfs_list, tracepoint_list, vendor_list;

/* As fail(), but it gives an enum resolution. */
#define ANSWER(why, answer, ...) (set_reason(why, __VA_ARGS__), (enum resolution)(answer))

/* Whether the glob matches the spelling or the description, and a file could hold the spelling. */
bool listing_wants(const struct listing *listing, const char *spelling, const char *description);
void listing_add(struct listing *listing, const char *source, const char *spelling,
                 const char *description);

/* perf's modifiers: u, k and h for the level, G and H for guests and the host, and D to pin. */
void modifiers_apply(const char *letters, struct perf_event_attr *attr);

/* Adds each event of libpfm4's PMUs, and each EVENT:UMASK. Not all of them can stand alone. */
void libpfm_add_spellings(struct strings *spellings);

/* For PMU.EVENT. *ret_pmu is set, or made NULL, even when the PMU lacks the event. */
const struct pmu_event *sysfs_find(const struct pmus *pmus, const char *spelling,
                                   const struct pmu **ret_pmu);

/*
 * Encodes the tables' event or else encoding->named, if either is set, on encoding->pmu.
 * `overrides` replace or add to its terms, and the line's own terms fill in those left open.
 */
enum resolution sysfs_encode(const struct lookup *lookup, const struct table_entry *vendor,
                             const struct terms *overrides, struct encoding *encoding, char **why);

/* Gives the encoding what the tables know of the event, beside its terms. */
void vendor_describe(const struct table_entry *entry, const char *terms, struct encoding *encoding);

/* Whether the PMU of a spelling without slashes is a glob. */
bool pattern_is_dotted_glob(const char *spelling);

/* What to say of a PMU name or pattern that matches nothing, and of an event that no source has. */
enum resolution no_such_pmu(const struct host *host, const char *pattern, char **why);
char *suggest_event(const struct lookup *lookup);

/* Adds to a reason that the tables are missing or unusable, if they might have had the name. */
void suggest_tables(const struct lookup *lookup, char **why);
