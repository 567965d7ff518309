// SPDX-License-Identifier: GPL-2.0-or-later
/* perf's modifiers: u, k and h for the level, G and H for guests and the host, and D to pin. */
#pragma once

#include "os/perf.h"

void modifiers_apply(const char *letters, struct perf_event_attr *attr);
