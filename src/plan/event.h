// SPDX-License-Identifier: GPL-2.0-or-later
/* From any spelling of an event to its one encoding. */
#pragma once

#include "config/config.h"
#include "host/rapl.h"

/* No PMU has this type. The config of such an event is its enum rapl_kind. */
#define EVENT_TYPE_RAPL (UINT32_MAX - 1)

struct event {
    char *spelling; /* As typed; a sysfs event as the kernel spells it, with the user's terms. */
    union perf_attr attr;
    const struct pmu *pmu;          /* NULL if sysfs has none of this type. */
    const struct pmu_event *listed; /* Set if it is one of the PMU's named events. */
    bool follows_pmu;               /* Its default CPUs are the PMU's, not all. */
    bool is_gauge;
    double scale; /* 0 if sysfs gives none. */
    char *unit;
    char *description;
};

/* What the lines of one file share while they are resolved. */
struct resolver {
    const struct host *host;
    struct diags *diags;      /* For notes. If NULL, nothing is said or suggested. */
    struct strings spellings; /* All valid ones, gathered at the first miss. */
    size_t n_compared;
    const struct pmu *leader_pmu; /* In a group, the PMU that a bare name means first. */
};

/*
 * -EINVAL means that the line is wrong, and any other error that this host lacks the event.
 * The spelling is set in either case, and the caller clears the event.
 */
int event_resolve(struct resolver *resolver, const struct config_line *line, bool sysfs_first,
                  struct event *event, char **why);
void event_clear(struct event *event);

/* Whether it measures more than a CPU, so that no task or cgroup can have a share of it. */
bool event_is_package_wide(const struct event *event);

void resolver_clear(struct resolver *resolver);
