// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent record. The letters mean what they do in perf record. */
#include "tools/record/record.h"

#include "cli/cli.h"

#define MAX_PERIOD UINT32_MAX /* The most that older perfs take. */

enum {
    OPTION_CALL_GRAPH = OPTION_OWN
};

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        COMMON_OPTIONS, {"call-graph", required_argument, NULL, OPTION_CALL_GRAPH}, {0}};
    static struct sampling sampling = {.call_graph = "fp"};

    /* The + stops at the command, whose options are its own. -g is typed by habit. */
    for (int option; (option = next_option(argc, argv, "+ac:e:F:go:", options)) != -1;) {
        if (option == 'a')
            sampling.is_system_wide = true;
        else if (option == 'e' && sampling.event)
            quit(EXIT_USAGE, ONE_EVENT);
        else if (option == 'e')
            sampling.event = optarg;
        else if (option == 'o')
            sampling.folder = optarg;
        else if (option == 'F')
            sampling.frequency =
                option_number(option, optarg, "a number of samples a second", 1, MAX_PERIOD);
        else if (option == 'c')
            sampling.period =
                option_number(option, optarg, "a number of events for each sample", 1, MAX_PERIOD);
        else if (option == OPTION_CALL_GRAPH)
            sampling.call_graph = optarg;
    }
    if (!text_equal(sampling.call_graph, "fp") && !text_equal(sampling.call_graph, "dwarf"))
        quit(EXIT_USAGE, "--call-graph %s: give fp or dwarf", sampling.call_graph);
    if (sampling.frequency > 0 && sampling.period > 0)
        quit(EXIT_USAGE, "give -F or -c, not both");
    if (!sampling.folder)
        quit(EXIT_USAGE, "record needs -o and the name of a new folder");
    if (optind == argc)
        quit(EXIT_USAGE,
             "record needs a command; to sample the system for a while, add -a -- sleep 5");
    end_like(record_command(&sampling, &argv[optind], as_json));
}

const struct subcommand record_subcommand = {
    "record",
    "sample a command, or the system while it runs",
    "Usage: pcp perfevent record [options] -o DIR [--] COMMAND [ARGUMENT ...]\n"
    "Samples a command and its children with Linux's perf, and exits as it does. The\n"
    "new folder has the call chains and their symbols, for 'pcp perfevent report'.\n"
    "\n"
    "  -o DIR        the folder to make\n"
    "  -e EVENT      spelled as in perfevent.conf; by default cycles, or cpu-clock\n"
    "  -F HZ         take so many samples a second; by default 1999\n"
    "  -c PERIOD     or take one in so many events; for a tracepoint, by default 1\n"
    "  -a            sample the whole system while the command runs\n"
    "  --call-graph fp|dwarf\n"
    "                find callers by frame pointers, or from copies of the stack\n"
    "  --json        write the record of the experiment to standard output too\n"
    "\n"
    "Example: pcp perfevent record -e cache-misses -o before ./job\n",
    run,
};
