// SPDX-License-Identifier: GPL-2.0-or-later
/* What the open counters ask of the hardware, in the terms of the model of counters. */
#pragma once

#include "engine/engine.h"
#include "plan/counters.h"

/* Each group of the applied plan's events claims the CPUs on which it has opened. */
void engine_add_claims(const struct engine *engine, const struct plan_events *events,
                       struct claims *claims);

/* Appends the claims that a task makes without BPF, if it is in so many followed cgroups. */
void engine_add_job_claims(const struct engine *engine, const struct plan *plan, unsigned n_nested,
                           struct claims *claims);
