// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent. Each subcommand fills in structures, and writes them as text or as JSON. */
#pragma once

#include <getopt.h>

#include "render/message.h"
#include "tools/host.h"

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
    index_subcommand, top_subcommand, record_subcommand, report_subcommand;

/* Whether --json was among the options that next_option() has read. */
extern bool as_json;

/* As getopt_long(), but it deals with --help, --json and a wrong option. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);
