// SPDX-License-Identifier: GPL-2.0-or-later
/* An event whose PMU is a glob or, in perf's spelling, the common start of several PMUs' names. */
#pragma once

#include "plan/event.h"

struct pmu_list {
    const struct pmu **items;
    size_t count;
};

/* The PMUs that it stands for. None if it names just one, or matches nothing. */
struct pmu_list pattern_match(const struct pmus *pmus, const char *spelling);
void pmu_list_clear(struct pmu_list *list);

/* A line as it would be written for one PMU. It borrows all else from the original. */
struct instance {
    struct config_line line;
    char *event;
    char *name; /* name=N becomes N.PMU. */
};

/* With no PMU, the line as it is. */
void instance_make(struct instance *instance, const struct config_line *line,
                   const struct pmu *pmu);
void instance_clear(struct instance *instance);

/* Whether the PMU of a spelling without slashes is a glob. */
bool pattern_is_dotted_glob(const char *spelling);

/* For a PMU name or pattern that matches nothing. Returns -ENODEV. */
int pattern_explain_miss(const struct host *host, const char *pattern, char **why);
