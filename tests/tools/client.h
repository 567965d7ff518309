// SPDX-License-Identifier: GPL-2.0-or-later
/* A PCP client for the test programs. Any failure ends the program. */
#pragma once

#include <pcp/pmapi.h>

#include "base/alloc.h"
#include "base/clock.h"

struct metrics {
    pmID *pmids;
    size_t count;
};

/* Waits for pmcd, and looks up every metric under the names. */
const struct metrics *client_start(char **names, int n_names);

pmResult *client_fetch(const struct metrics *metrics);
