// SPDX-License-Identifier: GPL-2.0-or-later
/* The options that say what to read: those of `pcp` itself, and the same after a subcommand. */
#pragma once

#include "client/reader.h"

/* Each is NULL unless it was given. */
struct pcp_options {
    const char *archive, *host;
    const char *start, *finish, *origin;
    const char *interval, *samples;
    const char *zone, *host_zone;
};

/* `pcp` hands its own options to a subcommand in the environment. */
struct pcp_options pcp_options_inherit(void);
void pcp_options_set(struct pcp_options *options, int letter, const char *value);

/* The rest exit if an option is wrong, or if the source cannot be opened. */

/* In nanoseconds. It is a second by default. */
uint64_t pcp_options_interval(const struct pcp_options *options);

/* Opens the host, or the archive between -S or -O and -T. Dates then follow -Z or -z. */
void pcp_options_open(const struct pcp_options *options, struct reader *reader);
