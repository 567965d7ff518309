// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent stat. The options mean what they do in perf stat. */
#include "tools/stat/stat.h"

#include <limits.h>
#include <string.h>

#include "cli/perf_options.h"

enum {
    MAX_RUNS = 100000,
    MIN_INTERVAL = 10, /* Milliseconds. */

    OPTION_AGAINST = OPTION_OWN,
    OPTION_APPEND,
    OPTION_INTERVAL_COUNT,
    OPTION_LOG_FD,
    OPTION_NO_RESERVE,
    OPTION_POST,
    OPTION_PRE,
    OPTION_TIMEOUT,
    OPTION_TOPDOWN,
    OPTION_USUAL, /* It asks for what stat always does. */
    OPTION_PER,   /* Plus an enum breakdown. */
};

static const struct option long_options[] = {
    COMMON_OPTIONS,
    {"against", required_argument, NULL, OPTION_AGAINST},
    {"all-cpus", no_argument, NULL, 'a'},
    {"append", no_argument, NULL, OPTION_APPEND},
    {"big-num", no_argument, NULL, 'B'},
    {"cpu", required_argument, NULL, 'C'},
    {"delay", required_argument, NULL, 'D'},
    {"detailed", no_argument, NULL, 'd'},
    {"event", required_argument, NULL, 'e'},
    {"field-separator", required_argument, NULL, 'x'},
    {"interval-count", required_argument, NULL, OPTION_INTERVAL_COUNT},
    {"interval-print", required_argument, NULL, 'I'},
    {"log-fd", required_argument, NULL, OPTION_LOG_FD},
    {"metrics", required_argument, NULL, 'M'},
    {"no-aggr", no_argument, NULL, 'A'},
    {"no-merge", no_argument, NULL, OPTION_USUAL},
    {"no-reserve", no_argument, NULL, OPTION_NO_RESERVE},
    {"null", no_argument, NULL, 'n'},
    {"output", required_argument, NULL, 'o'},
    {"per-core", no_argument, NULL, OPTION_PER + BY_CORE},
    {"per-die", no_argument, NULL, OPTION_PER + BY_DIE},
    {"per-node", no_argument, NULL, OPTION_PER + BY_NODE},
    {"per-socket", no_argument, NULL, OPTION_PER + BY_SOCKET},
    {"pid", required_argument, NULL, 'p'},
    {"post", required_argument, NULL, OPTION_POST},
    {"pre", required_argument, NULL, OPTION_PRE},
    {"repeat", required_argument, NULL, 'r'},
    {"scale", no_argument, NULL, OPTION_USUAL},
    {"sync", no_argument, NULL, 'S'},
    {"tid", required_argument, NULL, 't'},
    {"timeout", required_argument, NULL, OPTION_TIMEOUT},
    {"topdown", no_argument, NULL, OPTION_TOPDOWN},
    {"verbose", no_argument, NULL, 'v'},
    {0},
};

static const struct refusal refusals[] = {
    {"-G --cgroup --for-each-cgroup",
     "list the cgroup under [cgroup] in perfevent.conf, and run 'pcp perfevent job' or 'top'"},
    {"-g --group", "write the events in braces, as in -e '{cycles,instructions}'"},
    {"-j --json-output", "--json writes one record of the whole experiment"},
    {"--all-user", "write :u after each event"},
    {"--all-kernel", "write :k after each event"},
    {"--cputype --pmu-filter", "name the PMU in each event, as in cpu_core/cycles/"},
    {"--hybrid-merge", "leave it out: a generic event is added up over the kinds of core"},
    {"--interval-clear", "'pcp perfevent top' redraws the screen"},
    {"--metric-no-group --metric-no-merge --metric-no-threshold",
     "leave it out: a formula's events are grouped as they fit"},
    {"--metric-only", "with -x, a formula's lines are those that have no event"},
    {"--no-big-num", "-x writes plain numbers"},
    {"--no-scale", "--json has each count unscaled too, as \"raw\""},
    {"--per-cache --per-cluster --percore-show-thread", "use --per-core, --per-die or -A"},
    {"--per-thread", "count a thread with -t"},
    {"--quiet", "use -o /dev/null"},
    {"--summary --no-csv-summary", "with -I, the text and --json end with the whole run"},
    {"--table", "--json has each run"},
    {"--td-level", "name the vendor's group with -M, such as TopdownL2"},
    {"-i --no-inherit -T --transaction -b --bpf-prog --bpf-counters --bpf-attr-map --control "
     "--filter --iostat --pfm-events --smi-cost"},
    {0},
};

static void set_breakdown(struct stat_options *options, enum breakdown breakdown)
{
    if (options->breakdown != BY_NOTHING && options->breakdown != breakdown)
        quit(EXIT_USAGE, "give %s or %s, not both", breakdown_options[options->breakdown],
             breakdown_options[breakdown]);
    options->breakdown = breakdown;
}

static void take_option(struct stat_options *options, int option)
{
    switch (option) {
    case 'A':
        set_breakdown(options, BY_CPU);
        break;
    case 'D':
        options->delay = option_milliseconds(0);
        break;
    case 'd':
        options->detail++;
        break;
    case 'e':
    case 'n':
        strings_take(&options->events, xstrdup(option == 'e' ? optarg : "duration_time"));
        break;
    case 'I':
        options->interval = option_milliseconds(MIN_INTERVAL);
        break;
    case 'M':
    case OPTION_TOPDOWN:
        strings_take(&options->formulas, xstrdup(option == 'M' ? optarg : "topdown"));
        break;
    case 'o':
        options->output.path = optarg;
        break;
    case 'r':
        options->n_runs = option_number(optarg, "a number of runs", 1, MAX_RUNS);
        break;
    case 'S':
        options->syncs = true;
        break;
    case 'x':
        options->separator = strcmp(optarg, "\\t") == 0 ? "\t" : optarg;
        break;
    case OPTION_AGAINST:
        options->against = optarg;
        break;
    case OPTION_APPEND:
        options->output.appends = true;
        break;
    case OPTION_INTERVAL_COUNT:
        options->n_intervals = option_number(optarg, "a number of intervals", 1, INT_MAX);
        break;
    case OPTION_LOG_FD:
        options->output.fd = (int) option_number(optarg, "a descriptor", 1, INT_MAX);
        break;
    case OPTION_NO_RESERVE:
        options->shares_counters = true;
        break;
    case OPTION_POST:
        options->post = optarg;
        break;
    case OPTION_PRE:
        options->pre = optarg;
        break;
    case OPTION_TIMEOUT:
        options->timeout = option_milliseconds(MIN_INTERVAL);
        break;
    default:
        if (option > OPTION_PER)
            set_breakdown(options, (enum breakdown)(option - OPTION_PER));
    }
}

static void check_options(const struct stat_options *options, bool has_command)
{
    enum target_mode mode = options->target.mode;

    if (!has_command && mode == MODE_COMMAND)
        quit(EXIT_USAGE,
             "stat needs a command; or count a running process with -p, or the system with -a");
    if (!has_command && !options->timeout && (options->n_runs > 1 || options->against))
        quit(EXIT_USAGE, "stat needs a command to repeat or to compare, such as sleep 5");
    if (options->breakdown != BY_NOTHING && mode != MODE_SYSTEM)
        quit(EXIT_USAGE, "%s divides the whole system; add -a",
             breakdown_options[options->breakdown]);
    if (options->interval > 0 && options->n_runs > 1)
        quit(EXIT_USAGE, "give -I or -r, not both");
    if (options->n_intervals > 0 && options->interval == 0)
        quit(EXIT_USAGE, "--interval-count needs -I");
    if (options->output.path && options->output.fd > 0)
        quit(EXIT_USAGE, "give -o or --log-fd, not both");
    if (options->separator && (options->as_json || options->against))
        quit(EXIT_USAGE, "-x cannot go with %s",
             options->as_json ? "--json" : "--against; use --json");
    if (options->separator &&
        (options->separator[0] == '\0' || strpbrk(options->separator, DIGITS ".\"\n")))
        quit(EXIT_USAGE, "-x needs a separator that is no part of a number, such as a comma");
}

static int run(int argc, char **argv)
{
    static const struct perf_syntax syntax = {"stat", long_options, "", refusals};
    static struct stat_options options;

    for (int option; (option = next_perf_option(argc, argv, &syntax, &options.target)) != -1;)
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
    "  -d                add the data caches' events; repeat it for more\n"
    "  -p PID,...        count these processes, until the command or they end\n"
    "  -t TID,...        or these threads\n"
    "  -a                count the whole system, until the command ends or Ctrl-C\n"
    "  -C CPUS           or these CPUs, such as 0-3,8\n"
    "  -A                show each CPU; or --per-core, -die, -socket or -node\n"
    "  -I MS             also show the counts of each interval\n"
    "  -D MS             leave out the start of the run\n"
    "  --timeout MS      end the run, and the command, after that time\n"
    "  -r N              run it N times, and give the median and the spread\n"
    "  --pre CMD         run a shell command before each run; --post, after it\n"
    "  --against RECORD  compare with what --json wrote earlier\n"
    "  --no-reserve      share the counters with the agent, and leave it counting\n"
    "  -o FILE           write the report to FILE, not to standard error\n"
    "  -x SEPARATOR      write perf stat's columns\n"
    "  --json            write a full record of the experiment, to standard output\n"
    "perf stat's long forms work too. 'man pcp-perfevent-stat' has the other options.\n"
    "\n"
    "Example: pcp perfevent stat -r 5 -e '{cycles,instructions},page-faults' ./job\n",
    run,
};
