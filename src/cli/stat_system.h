// SPDX-License-Identifier: GPL-2.0-or-later
/* Counting the whole system, with the agent's own counters. */
#pragma once

#include "cli/stat_subject.h"

/* The CPUs are to be added up, so this leaves one for each thing that several of them measure. */
void system_drop_repeats(struct plan *plan);

void system_open(struct subject *subject);
void system_start(struct subject *subject);
void system_stop(struct subject *subject);
