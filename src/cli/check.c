// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent check */
#include <string.h>
#include <sys/param.h>

#include "cli/cli.h"
#include "tools/check/check.h"
#include "tools/host.h"

static enum severity parse_severity(const char *word)
{
    for (enum severity severity = DIAG_ERROR; severity < DIAG_NOTE; severity++)
        if (strcmp(word, check_severities[severity]) == 0)
            return severity;
    quit(EXIT_USAGE, "--fail-on takes error, unavailable or warning, not '%s'", word);
}

static int run(int argc, char **argv)
{
    enum {
        OPTION_STRICT = OPTION_OWN,
        OPTION_FAIL_ON,
        OPTION_SYSROOT
    };
    static const struct option long_options[] = {
        COMMON_OPTIONS,
        {"strict", no_argument, NULL, OPTION_STRICT},
        {"fail-on", required_argument, NULL, OPTION_FAIL_ON},
        {"sysroot", required_argument, NULL, OPTION_SYSROOT},
        {0},
    };
    AUTO_FREE char *usual = agents_config_path();
    static struct check_input input = {.fail_on = DIAG_ERROR};
    const char *path = usual;
    bool has_passed;
    int n_files = 0;

    for (int option; (option = next_option(argc, argv, "c:C", long_options)) != -1;) {
        if (option == OPTION_STRICT) {
            input.fail_on = MAX(input.fail_on, DIAG_UNAVAILABLE);
        } else if (option == OPTION_FAIL_ON) {
            input.fail_on = MAX(input.fail_on, parse_severity(optarg));
        } else if (option == OPTION_SYSROOT) {
            strings_take(&input.sysroots, xstrdup(optarg));
        } else if (option == 'C') {
            input.naming = NAMES_OLD;
        } else {
            path = optarg;
            n_files++;
        }
    }
    if (n_files + argc - optind > 1)
        quit(EXIT_USAGE, "check takes one file; its drop-ins are read with it");
    if (optind < argc)
        path = argv[optind];

    input.as_json = as_json;
    input.config = config_load(path, FILE_WAIT, &input.diags);
    has_passed = input.sysroots.count > 1 ? check_fleet(&input) : check_one(&input);
    return has_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct subcommand check_subcommand = {
    "check",
    "show what the agent would make of a perfevent.conf",
    "Usage: pcp perfevent check [options] [[-c] FILE]\n"
    "Shows what the agent would count and where, and what is wrong with the file.\n"
    "It exits with 1 if there is an error. The default is the agent's own file.\n"
    "\n"
    "  --strict           also fail if an event is unavailable, or there is none\n"
    "  --fail-on warning  as --strict, and also fail on a warning\n"
    "  --sysroot DIR      check for the machine that perfevent-capture put in DIR;\n"
    "                     with several, a line that none can count is an error\n"
    "  -C                 use the old metric names, as the agent's -C does\n"
    "  --json             write JSON\n"
    "\n"
    "Example: pcp perfevent check --fail-on warning --sysroot a --sysroot b new.conf\n",
    run,
};
