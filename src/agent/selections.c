// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * pmlogger can name a subtree, but not one leaf of each event. A selection is a name that no
 * listing shows, and whose traversal gives such leaves, under their usual names.
 */
#include "agent/serve.h"

#include <fnmatch.h>

#define SELECTIONS "perfevent.host.log_"

/* The first glob that fits a name decides. */
static const struct {
    const char *glob;
    const char *selection;
} rules[] = {
    {"perfevent.hwcounters.*.value", "often"},
    {"perfevent.hwcounters.*", "seldom"},
    {"perfevent.times.*", "seldom"},

    /* These four only repeat an event's values, and the totals have their ratios at each sample. */
    {"perfevent.derived.branches.value", "seldom"},
    {"perfevent.derived.branch_misses.value", "seldom"},
    {"perfevent.derived.cache_references.value", "seldom"},
    {"perfevent.derived.cache_misses.value", "seldom"},
    {"perfevent.derived.*", "often"},

    {"perfevent.formula.*.expression", "expressions"},
    {"perfevent.formula.*.interval", "often"},
    {"perfevent.formula.*", "seldom"},
};

const char *selection_named(const char *name)
{
    const char *rest = text_after(name, SELECTIONS);

    ARRAY_FOREACH (rule, rules, ARRAY_SIZE(rules))
        if (text_equal(rule->selection, rest))
            return rule->selection;
    return NULL;
}

bool selection_has(const char *selection, const char *metric)
{
    ARRAY_FOREACH (rule, rules, ARRAY_SIZE(rules))
        if (fnmatch(rule->glob, metric, 0) == 0)
            return strcmp(rule->selection, selection) == 0;
    return false;
}
