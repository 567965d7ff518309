// SPDX-License-Identifier: GPL-2.0-or-later
/* What to tell someone whose event this host has never heard of. */
#pragma once

#include "plan/event.h"

/* Returns -ENOENT. */
int suggest_event(struct resolver *resolver, const char *spelling, char **why);
