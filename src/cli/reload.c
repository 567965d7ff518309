// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent reload */
#include "cli/cli.h"
#include "tools/status/status.h"

static int run(int argc, char **argv)
{
    static const struct option options[] = {COMMON_OPTIONS, {0}};
    AUTO(reader_close) struct reader reader = {0};
    json_auto_t *outcome = NULL;

    next_option(argc, argv, "", options);
    if (optind < argc)
        quit(EXIT_USAGE, "reload takes no '%s'; the agent reads its own files", argv[optind]);
    connect_or_quit(&reader);
    outcome = reload_agent(&reader);
    if (as_json)
        write_json(stdout, json_incref(outcome));
    else
        reload_write_text(outcome);
    return flag_at(outcome, "in_force") ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct subcommand reload_subcommand = {
    "reload",
    "make the agent read its files again, and show what changed",
    "Usage: pcp perfevent reload [--json]\n"
    "Has the agent read perfevent.conf and its drop-ins again, waits, and shows what\n"
    "changed. A file with an error keeps its last good text. It needs root, and exits\n"
    "with 0 only if every file is now in force.\n"
    "\n"
    "Example: pcp perfevent check --strict && sudo pcp perfevent reload\n",
    run,
};
