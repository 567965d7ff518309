// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel's tracepoints, from tracefs. */
#pragma once

#include "os/perf.h"
#include "os/sysroot.h"

/* For SUBSYSTEM:NAME. -ENOENT means that there is no such subsystem, and leaves `why` alone. */
int tracepoint_encode(const struct sysroot *root, const char *spelling, union perf_attr *ret_attr,
                      char **why);

/* Each as SUBSYSTEM:NAME. */
int tracepoints_list(const struct sysroot *root, struct strings *spellings, char **why);
