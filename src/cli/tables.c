// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent tables */
#include "cli/cli.h"
#include "tools/tables/import.h"

static int run(int argc, char **argv)
{
    enum {
        OPTION_FROM = OPTION_OWN,
        OPTION_SYSROOT
    };
    static const struct option long_options[] = {
        COMMON_OPTIONS,
        {"from", required_argument, NULL, OPTION_FROM},
        {"sysroot", required_argument, NULL, OPTION_SYSROOT},
        {0},
    };
    struct import_options options = {0};

    for (int option; (option = next_option(argc, argv, "o:", long_options)) != -1;) {
        if (option == OPTION_FROM)
            options.from = optarg;
        else if (option == OPTION_SYSROOT)
            options.sysroot = optarg;
        else
            options.output = optarg;
    }
    if (optind < argc)
        quit(EXIT_USAGE, "tables takes no argument; did you mean --from %s?", argv[optind]);
    options.as_json = as_json;
    import_tables(&options);
    return EXIT_SUCCESS;
}

const struct subcommand tables_subcommand = {
    "tables",
    "import the vendor's names for this CPU's events and metrics",
    "Usage: pcp perfevent tables [options]\n"
    "Imports this CPU's events and metrics, so that the names in 'perf list' work in\n"
    "perfevent.conf, list and stat.\n"
    "\n"
    "  --from PERF    from this perf program; by default, the one on PATH\n"
    "  --from DIR     from a copy of the kernel's tools/perf/pmu-events/arch\n"
    "  --sysroot DIR  for the machine that perfevent-capture put in DIR, and into DIR\n"
    "  -o FILE        write this file, and not the agent's\n"
    "  --json         write JSON\n"
    "\n"
    "Example: sudo pcp perfevent tables && pcp perfevent list l3_miss\n",
    run,
};
