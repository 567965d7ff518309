// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent list */
#include "tools/list/list.h"
#include <stdlib.h>

#include "cli/cli.h"
#include "tools/host.h"

static int run(int argc, char **argv)
{
    enum {
        OPTION_PROBE = OPTION_OWN,
        OPTION_PMUS,
        OPTION_SYSROOT
    };
    static const struct option options[] = {
        COMMON_OPTIONS,
        {"probe", no_argument, NULL, OPTION_PROBE},
        {"pmus", no_argument, NULL, OPTION_PMUS},
        {"sysroot", required_argument, NULL, OPTION_SYSROOT},
        {0},
    };
    const struct host *host;
    bool probes = false, wants_pmus = false;
    const char *sysroot = NULL;

    for (int option; (option = next_option(argc, argv, "", options)) != -1;) {
        if (option == OPTION_PROBE)
            probes = true;
        else if (option == OPTION_PMUS)
            wants_pmus = true;
        else
            sysroot = optarg;
    }
    if (argc - optind > 1)
        quit(EXIT_USAGE, "list takes one pattern; put quotes around a glob");
    if (wants_pmus && (probes || optind < argc))
        quit(EXIT_USAGE, "--pmus takes no pattern, and no --probe");
    if (probes && sysroot)
        quit(EXIT_USAGE, "--probe asks this machine's kernel, so it cannot go with --sysroot");

    host = open_host(sysroot);
    if (!sysroot)
        use_agents_tables();
    if (wants_pmus)
        list_pmus(host, as_json);
    else if (!list_events(host, argv[optind], probes, as_json))
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

const struct subcommand list_subcommand = {
    "list",
    "show the events and formulas that this machine has",
    "Usage: pcp perfevent list [options] [PATTERN]\n"
    "Shows this machine's events and formulas, as perfevent.conf and stat take them.\n"
    "PATTERN is any part of a name, a description or a formula, in any letter case.\n"
    "It may hold * and ?.\n"
    "\n"
    "  --probe        say whether each event opens here\n"
    "  --pmus         show the PMU names that a section's header can use instead\n"
    "  --sysroot DIR  answer for the machine that perfevent-capture put in DIR\n"
    "  --json         write JSON\n"
    "\n"
    "Example: pcp perfevent list --probe 'cache*miss'\n",
    run,
};
