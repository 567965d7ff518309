// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent verify */
#include "tools/verify/verify.h"

#include <stdlib.h>

#include "cli/cli.h"

static int run(int argc, char **argv)
{
    static const struct option options[] = {COMMON_OPTIONS, {0}};
    AUTO_FREE char *usual = agents_config_path();
    const char *config_path = usual;
    struct strings names;

    while (next_option(argc, argv, "c:", options) != -1)
        config_path = optarg;
    names = (struct strings){&argv[optind], (size_t) (argc - optind)};
    return verify_agent(&names, config_path, as_json) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct subcommand verify_subcommand = {
    "verify",
    "test the running agent's counts on workloads of known size",
    "Usage: pcp perfevent verify [options] [CHECK...]\n"
    "Runs short workloads of known size, and compares what the running agent counts\n"
    "with the truth. It takes under a minute, and exits with 1 if any check failed.\n"
    "The checks are instructions, cycles, page-faults, cgroup, memory and energy.\n"
    "Of those, cgroup and energy need root.\n"
    "\n"
    "  -c FILE  the agent's perfevent.conf, if it is not the usual one\n"
    "  --json   write JSON, with what a bug report needs\n"
    "\n"
    "Example: pcp perfevent verify instructions cycles\n",
    run,
};
