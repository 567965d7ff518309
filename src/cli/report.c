// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent report */
#include "tools/report/report.h"

#include <stdlib.h>

#include "cli/cli.h"

enum {
    OPTION_CALLERS = OPTION_OWN,
    OPTION_FOLDED,
};

static int run(int argc, char **argv)
{
    static const struct option options[] = {COMMON_OPTIONS,
                                            {"callers", no_argument, NULL, OPTION_CALLERS},
                                            {"folded", no_argument, NULL, OPTION_FOLDED},
                                            {0}};
    struct report_options chosen = {0};

    for (int option; (option = next_option(argc, argv, "", options)) != -1;) {
        if (option == OPTION_JSON)
            chosen.as_json = true;
        else if (option == OPTION_CALLERS)
            chosen.with_callers = true;
        else if (option == OPTION_FOLDED)
            chosen.is_folded = true;
    }
    if (chosen.with_callers && chosen.is_folded)
        quit(EXIT_USAGE, "give --callers or --folded, not both");
    if (argc - optind != 1)
        quit(EXIT_USAGE, "report takes one folder, which 'pcp perfevent record' has made");
    report_folder(argv[optind], &chosen);
    return EXIT_SUCCESS;
}

const struct subcommand report_subcommand = {
    "report",
    "show where the samples of a recording fell",
    "Usage: pcp perfevent report [--callers | --folded] [--json] DIR\n"
    "Shows the hottest functions in a folder that 'pcp perfevent record' has made. It\n"
    "needs only that folder, and warns of whatever makes the figures doubtful.\n"
    "\n"
    "  --callers     also show which functions call each one\n"
    "  --folded      write a line for each call chain, for a flame graph viewer\n"
    "  --json        write every function, with the record of the experiment\n"
    "\n"
    "Example: pcp perfevent report --callers before\n",
    run,
};
