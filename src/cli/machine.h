// SPDX-License-Identifier: GPL-2.0-or-later
/* The machine that a subcommand is about: this one, or another's captured description. */
#pragma once

#include "plan/plan.h"

struct machine {
    struct sysroot root;
    struct strings libpfm_pmus; /* Those that the description gives, if any. */
    struct host *host;
};

/* `sysroot` may be NULL. It exits if the machine cannot be read. */
void machine_open(struct machine *machine, const char *sysroot);
void machine_close(struct machine *machine);

/* Plans one line of a file, as under [dynamic]. */
struct plan *machine_plan_line(const struct host *host, const char *line, struct diags *diags);
