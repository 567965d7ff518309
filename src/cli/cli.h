// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent. Each subcommand builds a JSON record, and prints that or text made from it. */
#pragma once

#include <getopt.h>

#include "base/alloc.h"

enum {
    EXIT_USAGE = 2,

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
};

extern const struct subcommand list_subcommand, check_subcommand, status_subcommand,
    stat_subcommand;

/* As getopt_long(), but it deals with --help and with a wrong option. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

/* A line on standard error. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);

/* The same, and then exits. */
_Noreturn void quit(int status, const char *format, ...) PRINTF_LIKE(2, 3);
