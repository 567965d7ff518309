// SPDX-License-Identifier: GPL-2.0-or-later
/* The host that a subcommand is about. */
#pragma once

#include "plan/plan.h"

/* In a captured description, the PMUs that libpfm4 found. */
#define CAPTURED_PMUS "libpfm-pmus"

/* This host or, with a sysroot, another's captured description. It exits if that cannot be read. */
const struct host *open_host(const char *sysroot);

/* From here on, that host has the tables that the agent's file names, if it names any. */
void use_agents_tables(void);

/* The path of the agent's own perfevent.conf. */
char *agents_config_path(void);

/* Adds each event or group of a list such as "a,{b,c}". It exits if one is more than that. */
void split_events(const char *list, struct strings *items);

/* Cuts these letters out of the modifiers that end an event or a group, and returns them. */
char *take_modifiers(char *item, const char *letters);

/* Plans one event or group, as a line under [dynamic]. It exits if the text is more than that. */
const struct plan *plan_one(const struct host *host, const char *text, struct plan_options options,
                            struct diags *diags);
