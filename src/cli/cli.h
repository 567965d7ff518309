// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent. Each subcommand fills in structures, and writes them as text or as JSON. */
#pragma once

#include <getopt.h>

#include "plan/plan.h"
#include "render/message.h"

enum {
    OPTION_HELP = 256,
    OPTION_JSON,
    OPTION_OWN, /* The first number for a subcommand's own long options. */
};

#define COMMON_OPTIONS                                                                             \
    {"help", no_argument, NULL, OPTION_HELP},                                                      \
    {                                                                                              \
        "json", no_argument, NULL, OPTION_JSON                                                     \
    }

struct subcommand {
    const char *name;
    const char *summary;
    const char *help;
    int (*run)(int argc, char **argv);
    bool reads_pcp; /* So it can be about another host, or an archive. */
};

extern const struct subcommand list_subcommand, check_subcommand, reload_subcommand,
    status_subcommand, stat_subcommand, verify_subcommand, tables_subcommand, job_subcommand,
    top_subcommand, record_subcommand, report_subcommand;

/* As getopt_long(), but it deals with --help and with a wrong option. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

/* In a captured description, the PMUs that libpfm4 found. */
#define CAPTURED_PMUS "libpfm-pmus"

/* This host or, with a sysroot, another's captured description. It exits if that cannot be read. */
const struct host *open_host(const char *sysroot);

/* From here on, that host has the tables that the agent's file names, if it names any. */
void use_agents_tables(void);

/* The path of the agent's own perfevent.conf. */
char *agents_config_path(void);

/* Plans one event or group, as a line under [dynamic]. It exits if the text is more than that. */
const struct plan *plan_one(const struct host *host, const char *text, struct plan_options options,
                            struct diags *diags);
