// SPDX-License-Identifier: GPL-2.0-or-later
/* Importing a CPU's tables. Each function exits, with the remedy, if its source cannot be used. */
#pragma once

#include "render/json.h"
#include "resolve/resolve.h"

struct import_options {
    const char *from;    /* A perf program or a folder. NULL is the perf on PATH. */
    const char *sysroot; /* NULL for this host. */
    const char *output;  /* NULL for the file that the machine's agent reads. */
    bool as_json;
};

/* Writes the file, and reports what it holds. */
void import_tables(const struct import_options *options);

struct import {
    const struct host *host;
    struct cpu_id id;
    struct tables tables;
    struct strings left_out; /* Each is a name, a colon and the cause. */

    /* What the host can make of the events. */
    size_t n_usable, n_without_pmu;
    struct strings absent_pmus;
    struct strings unfitting; /* Their terms do not fit this kernel's formats. */
};

#define KERNEL_REMEDY "--from the folder tools/perf/pmu-events/arch of a recent kernel's source"

void import_from_perf(struct import *import, const char *program);
void import_from_folder(struct import *import, const char *path);
