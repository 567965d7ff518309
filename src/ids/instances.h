// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The saved instance numbers of cgroups. A number comes from the name's hash, and two names may
 * hash alike. So each number is kept from other names for a day after it was last listed.
 */
#pragma once

#include <time.h>

#include "base/diag.h"

/* Under $PCP_VAR_DIR. */
#define INSTANCES_PATH "config/pmda/perfevent.instances"

/* A name that is still listed must be given its number again this often. */
enum {
    INSTANCE_RENEWAL_SECONDS = 3600
};

struct instance_file {
    int fd;
    int error; /* Of the latest read or write that failed, or 0. */
};

/* Never fails: without its file, it keeps the numbers in memory, and says so. */
struct instance_file instance_file_open(const char *path, struct diags *diags);

/* The number that the name has had, or else one that no other has had for a day. */
int instance_file_assign(struct instance_file *file, const char *name, time_t now);
