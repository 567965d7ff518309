// SPDX-License-Identifier: GPL-2.0-or-later
/* The part of a metric's name that stands for an event. */
#pragma once

#include <stdbool.h>

enum naming {
    NAMES_STRICT, /* Anything but letters, digits, '_' and '.' becomes '_'. */
    NAMES_OLD,    /* The -C option: ':' becomes '-', and the rest stays. */
};

char *name_from(const char *spelling, enum naming naming);

/* Fails for a name that PCP's namespace cannot hold beside the others. */
int name_check(const char *name, char **why);
