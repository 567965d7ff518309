// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent stat. The letters mean what they do in perf stat. */
#include "tools/stat/stat.h"

#include <limits.h>
#include <string.h>

#include "base/child.h"
#include "base/clock.h"
#include "cli/cli.h"

enum {
    MAX_RUNS = 100000,
    MIN_INTERVAL = 10, /* Milliseconds. */
    MAX_INTERVAL = 86400000,

    OPTION_AGAINST = OPTION_OWN,
    OPTION_NO_RESERVE,
    OPTION_PER_SOCKET,
};

static void add_pids(struct stat_options *options, const char *list)
{
    AUTO_FREE char *copy = xstrdup(list);

    for (char *rest = copy; rest;) {
        pid_t pid = (pid_t) option_number('p', strsep(&rest, ","), "a process id", 1, INT_MAX);

        *ARRAY_APPEND(options->pids, options->n_pids) = pid;
    }
}

static void set_mode(struct stat_options *options, enum stat_mode mode)
{
    if (options->mode != MODE_COMMAND && options->mode != mode)
        quit(EXIT_USAGE, "give -a or -p, not both");
    options->mode = mode;
}

static void set_breakdown(struct stat_options *options, enum scope scope)
{
    if (options->breakdown != SCOPE_HOST && options->breakdown != scope)
        quit(EXIT_USAGE, "give -A or --per-socket, not both");
    options->breakdown = scope;
}

static void take_option(struct stat_options *options, int option)
{
    switch (option) {
    case 'a':
        set_mode(options, MODE_SYSTEM);
        break;
    case 'p':
        set_mode(options, MODE_PROCESS);
        add_pids(options, optarg);
        break;
    case 'A':
    case OPTION_PER_SOCKET:
        set_breakdown(options, option == 'A' ? SCOPE_CPU : SCOPE_PACKAGE);
        break;
    case 'e':
    case 'M':
        strings_take(option == 'e' ? &options->events : &options->formulas, xstrdup(optarg));
        break;
    case 'I':
        options->interval =
            MILLISECOND * option_number(option, optarg, "milliseconds", MIN_INTERVAL, MAX_INTERVAL);
        break;
    case 'r':
        options->n_runs = option_number(option, optarg, "a number of runs", 1, MAX_RUNS);
        break;
    case 'o':
        options->output = optarg;
        break;
    case 'x':
        options->separator = strcmp(optarg, "\\t") == 0 ? "\t" : optarg;
        break;
    case OPTION_AGAINST:
        options->against = optarg;
        break;
    case OPTION_NO_RESERVE:
        options->shares_counters = true;
    }
}

static void check_options(const struct stat_options *options, bool has_command)
{
    if (!has_command && (options->mode == MODE_COMMAND || options->n_runs > 1 || options->against))
        quit(EXIT_USAGE, "stat needs a command%s",
             options->mode == MODE_COMMAND
                 ? "; or count a running process with -p, or the system with -a"
                 : " to repeat or to compare, such as sleep 5");
    if (options->breakdown != SCOPE_HOST && options->mode != MODE_SYSTEM)
        quit(EXIT_USAGE, "-A and --per-socket count the whole system; add -a");
    if (options->interval > 0 && options->n_runs > 1)
        quit(EXIT_USAGE, "give -I or -r, not both");
    if (options->separator && (options->as_json || options->against))
        quit(EXIT_USAGE, "-x cannot go with %s",
             options->as_json ? "--json" : "--against; use --json");
    if (options->separator &&
        (options->separator[0] == '\0' || strpbrk(options->separator, DIGITS ".\"\n")))
        quit(EXIT_USAGE, "-x needs a separator that is no part of a number, such as a comma");
}

static int run(int argc, char **argv)
{
    static const struct option long_options[] = {
        COMMON_OPTIONS,
        {"against", required_argument, NULL, OPTION_AGAINST},
        {"no-reserve", no_argument, NULL, OPTION_NO_RESERVE},
        {"per-socket", no_argument, NULL, OPTION_PER_SOCKET},
        {0},
    };
    static struct stat_options options = {.breakdown = SCOPE_HOST};

    /* The + stops at the command, whose options are its own. */
    for (int option; (option = next_option(argc, argv, "+aAe:I:M:o:p:r:x:", long_options)) != -1;)
        take_option(&options, option);
    options.as_json = as_json;
    check_options(&options, optind < argc);
    end_like(stat_command(&options, &argv[optind]));
}

const struct subcommand stat_subcommand = {
    "stat",
    "count a command, a process or the system, and compare with an earlier run",
    "Usage: pcp perfevent stat [options] [--] COMMAND [ARGUMENT ...]\n"
    "       pcp perfevent stat [options] -p PID,... | -a [[--] COMMAND ...]\n"
    "Counts a command and its children, and exits as it does. If the agent has the\n"
    "hardware counters that this needs, it is paused meanwhile.\n"
    "\n"
    "  -e EVENT,...      events, spelled as in perfevent.conf, or standard names\n"
    "  -M FORMULA,...    formulas or groups, such as topdown; or one NAME = FORMULA\n"
    "  -p PID,...        count these processes, until the command or they end\n"
    "  -a                count the whole system, until the command ends or Ctrl-C\n"
    "  -A, --per-socket  with -a, show each CPU, or each socket\n"
    "  -I MS             also show the counts of each interval\n"
    "  -r N              run it N times, and give the median and the spread\n"
    "  --against RECORD  compare with what --json wrote earlier\n"
    "  --no-reserve      share the counters with the agent, and leave it counting\n"
    "  -o FILE           write the report to FILE, not to standard error\n"
    "  -x SEPARATOR      write perf stat's columns\n"
    "  --json            write a full record of the experiment, to standard output\n"
    "\n"
    "Example: pcp perfevent stat -r 5 -e '{cycles,instructions},page-faults' ./job\n",
    run,
};
