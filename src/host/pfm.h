// SPDX-License-Identifier: GPL-2.0-or-later
/* libpfm4's event names. The library looks at the real CPU, whatever the sysroot. */
#pragma once

#include "base/text.h"
#include "os/perf.h"

/* The names of the PMUs that libpfm4 finds on this host. */
void libpfm_list_pmus(struct strings *names);

/* Each event of those PMUs, and each EVENT:UMASK. */
void libpfm_list_events(struct strings *spellings);

/*
 * Encodes an event for user and kernel mode. -ENOENT means that libpfm4 has never heard of it,
 * and leaves `why` alone.
 */
int libpfm_encode(const char *spelling, union perf_attr *ret_attr, char **ret_description,
                  char **why);
