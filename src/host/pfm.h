// SPDX-License-Identifier: GPL-2.0-or-later
/* libpfm4's event names. */
#pragma once

#include "base/text.h"
#include "os/perf.h"

/*
 * The library looks at the real CPU, whatever the sysroot. Before any other call, this makes it
 * answer for a machine with these PMUs instead. The list must outlive every call.
 */
void libpfm_assume(const struct strings *pmus);

/* The names of the PMUs that libpfm4 finds on this host. */
void libpfm_list_pmus(struct strings *names);

/* Visits each event of those PMUs, and each EVENT:UMASK. Not all of them can stand alone. */
typedef void libpfm_visitor(const char *spelling, const char *description, void *context);
void libpfm_visit_events(libpfm_visitor *visit, void *context);

/*
 * Encodes an event for user and kernel mode. -ENOENT means that libpfm4 has never heard of it,
 * and leaves `why` alone.
 */
int libpfm_encode(const char *spelling, union perf_attr *ret_attr, char **ret_description,
                  char **why);
