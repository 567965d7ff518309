// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent status */
#include "tools/status/status.h"

#include "cli/cli.h"
#include "cli/pcp_options.h"

static int run(int argc, char **argv)
{
    static const struct option options[] = {COMMON_OPTIONS, {0}};
    AUTO(reader_close) struct reader reader = {0};
    struct pcp_options pcp = pcp_options_inherit();
    json_auto_t *status = NULL;
    uint64_t gap;

    for (int option; (option = next_option(argc, argv, "a:h:O:t:", options)) != -1;)
        pcp_options_set(&pcp, option, optarg);
    if (optind < argc)
        quit(EXIT_USAGE, "status takes no '%s'; name a host with -h, or an archive with -a",
             argv[optind]);
    gap = pcp_options_interval(&pcp);
    pcp_options_open(&pcp, &reader);
    status = status_gather(&reader, gap, pcp.origin ? reader.start : reader.end);
    if (as_json)
        write_json(stdout, json_incref(status));
    else
        status_write_text(status);
    return EXIT_SUCCESS;
}

const struct subcommand status_subcommand = {
    "status",
    "show what a running agent counts, or an archive's did",
    "Usage: pcp perfevent status [options]\n"
    "Shows each event's state, rate and duty, why any is not counting, and who holds\n"
    "the counters. The short options may also come straight after pcp.\n"
    "\n"
    "  -h HOST      ask pmcd on HOST\n"
    "  -t INTERVAL  the time between the two samples from a host (1 s)\n"
    "  -a ARCHIVE   read the last two samples of an archive\n"
    "  -O TIME      or the last two up to TIME\n"
    "  --json       write JSON\n"
    "\n"
    "Example: pcp -h node17 perfevent status\n",
    run,
    .reads_pcp = true,
};
