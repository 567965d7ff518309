// SPDX-License-Identifier: GPL-2.0-or-later
/* Whether an event counts and, in words, why not. All as of its latest read. */
#pragma once

#include "counter/sum.h"

enum state {
    STATE_COUNTING,
    STATE_STARVED,
    STATE_PAUSED,
    STATE_UNAVAILABLE,
    STATE_INVALID,
};

#define STILL_OPENING "the agent is still opening its counters"

const char *state_name(enum state state);

/* Why a counter with these attributes failed with -errno, and the remedy. */
char *counter_explain(const struct plan *plan, const union perf_attr *attr, int error);

/* The same for the member at which opening a group failed, which may be a lone event. */
char *group_explain(const struct plan *plan, const struct plan_event *culprit, int error);

enum state event_state(const struct counted_event *event);
enum state sum_state(const struct sum *sum);

/* What has gone wrong with its counters, and the remedy; NULL if nothing has. */
char *event_trouble(const struct plan *plan, const struct counted_event *event);

/* That, and what the plan had to leave out. Empty if all is well. */
char *event_reason(const struct plan *plan, const struct counted_event *event);
char *sum_reason(const struct sum *sum);
