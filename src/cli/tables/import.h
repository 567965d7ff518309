// SPDX-License-Identifier: GPL-2.0-or-later
/* The two sources of a CPU's tables. Each exits, with the remedy, if it cannot be used. */
#pragma once

#include "host/cpu_id.h"
#include "render/json.h"
#include "tables/tables.h"

struct import {
    const struct host *host;
    struct cpu_id id;
    struct tables tables;
    struct strings left_out; /* Each is a name, a colon and the cause. */
};

#define KERNEL_REMEDY "--from the folder tools/perf/pmu-events/arch of a recent kernel's source"

void import_from_perf(struct import *import, const char *program);
void import_from_folder(struct import *import, const char *folder);
