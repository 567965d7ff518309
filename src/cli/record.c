// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent record. The options mean what they do in perf record. */
#include "tools/record/record.h"

#include "cli/perf_options.h"

#define MAX_PERIOD UINT32_MAX /* The most that older perfs take. */

enum {
    DEFAULT_STACK_BYTES = 8192,
    MAX_STACK_BYTES = 65528, /* The most that a sample can hold. */

    OPTION_CALL_GRAPH = OPTION_OWN,
    OPTION_USUAL, /* It asks for what record always does. */
};

static const struct option long_options[] = {
    COMMON_OPTIONS,
    {"all-cpus", no_argument, NULL, 'a'},
    {"call-graph", required_argument, NULL, OPTION_CALL_GRAPH},
    {"count", required_argument, NULL, 'c'},
    {"cpu", required_argument, NULL, 'C'},
    {"delay", required_argument, NULL, 'D'},
    {"event", required_argument, NULL, 'e'},
    {"freq", required_argument, NULL, 'F'},
    {"mmap-pages", required_argument, NULL, 'm'},
    {"no-buildid-cache", no_argument, NULL, 'N'},
    {"output", required_argument, NULL, 'o'},
    {"period", no_argument, NULL, 'P'},
    {"pid", required_argument, NULL, 'p'},
    {"quiet", no_argument, NULL, 'q'},
    {"strict-freq", no_argument, NULL, OPTION_USUAL},
    {"tid", required_argument, NULL, 't'},
    {"timestamp", no_argument, NULL, 'T'},
    {"verbose", no_argument, NULL, 'v'},
    {0},
};

static const struct refusal refusals[] = {
    {"--all-user", "write :u after the event"},
    {"--all-kernel", "write :k after the event"},
    {"--group", ONE_EVENT},
    {"-s --stat -n --no-samples", "'pcp perfevent stat' counts events"},
    {"-u --uid", "give the user's processes to -p, as in -p \"$(pgrep -d, -u USER)\""},
    {"-B --no-buildid --buildid-all --buildid-mmap -k --clockid -R --raw-samples --running-time "
     "--sample-cpu --sample-identifier -z --compression-level",
     "leave it out: record chooses what perf.data holds"},
    {"-b --branch-any -j --branch-filter -d --data -G --cgroup -I --intr-regs -i --no-inherit "
     "-r --realtime -S --snapshot -W --weight --affinity --aio --all-cgroups --aux-sample "
     "--clang-opt --clang-path --code-page-size --control --data-mmap --data-page-size "
     "--debuginfod --dry-run --exclude-perf --filter --kcore --kernel-callchains --latency "
     "--max-size --mmap-flush --namespaces --no-bpf-event --no-buffering --num-thread-synthesize "
     "--off-cpu --off-cpu-thresh --overwrite --per-thread --pfm-events --phys-data "
     "--proc-map-timeout --sample-mem-info --setup-filter --switch-events --switch-max-files "
     "--switch-output --switch-output-event --synth --tail-synthesize --threads "
     "--timestamp-boundary --timestamp-filename --transaction --user-callchains --user-regs "
     "--vmlinux"},
    {0},
};

static void set_call_graph(struct sampling *sampling)
{
    const char *size = text_after(optarg, "dwarf,");

    sampling->stack_bytes = 0;
    if (size)
        sampling->stack_bytes = option_number(size, "a stack size", 1, MAX_STACK_BYTES);
    else if (text_equal(optarg, "dwarf"))
        sampling->stack_bytes = DEFAULT_STACK_BYTES;
    else if (!text_equal(optarg, "fp"))
        quit(EXIT_USAGE, "--call-graph %s: give fp, dwarf or dwarf,BYTES", optarg);
}

static void take_option(struct sampling *sampling, int option)
{
    switch (option) {
    case 'c':
        sampling->period =
            option_number(optarg, "a number of events for each sample", 1, MAX_PERIOD);
        break;
    case 'D':
        sampling->delay = option_milliseconds(0);
        break;
    case 'e':
        if (sampling->event)
            quit(EXIT_USAGE, ONE_EVENT);
        sampling->event = optarg;
        break;
    case 'F':
        sampling->frequency =
            text_equal(optarg, "max")
                ? HIGHEST_FREQUENCY
                : option_number(optarg, "a number of samples a second", 1, MAX_PERIOD);
        break;
    case 'm':
        sampling->buffer_size = optarg;
        break;
    case 'o':
        sampling->folder = optarg;
        break;
    case 'q':
        sampling->is_quiet = true;
        break;
    case OPTION_CALL_GRAPH:
        set_call_graph(sampling);
        break;
    default:
        break;
    }
}

static int run(int argc, char **argv)
{
    static const struct perf_syntax syntax = {"record", long_options, "g", refusals};
    static struct sampling sampling;

    for (int option; (option = next_perf_option(argc, argv, &syntax, &sampling.target)) != -1;)
        take_option(&sampling, option);
    if (sampling.frequency > 0 && sampling.period > 0)
        quit(EXIT_USAGE, "give -F or -c, not both");
    if (optind == argc && sampling.target.mode == MODE_COMMAND)
        quit(EXIT_USAGE,
             "record needs a command; or sample a running process with -p, or the system with -a");
    end_like(record_command(&sampling, &argv[optind], as_json));
}

const struct subcommand record_subcommand = {
    "record",
    "sample a command, a process or the system",
    "Usage: pcp perfevent record [options] [--] COMMAND [ARGUMENT ...]\n"
    "       pcp perfevent record [options] -p PID,... | -a [[--] COMMAND ...]\n"
    "Samples a command and its children with Linux's perf, and exits as it does. The\n"
    "new folder has the call chains and their symbols, for 'pcp perfevent report'.\n"
    "\n"
    "  -o DIR        the folder to make; by default " PROFILE_FOLDER "\n"
    "  -e EVENT      spelled as in perfevent.conf; by default cycles, or cpu-clock\n"
    "  -F HZ         take so many samples a second; by default 1999\n"
    "  -c PERIOD     or take one in so many events; for a tracepoint, by default 1\n"
    "  -p PID,...    sample these processes, until the command or they end\n"
    "  -t TID,...    or these threads\n"
    "  -a            sample the whole system, until the command ends or Ctrl-C\n"
    "  -C CPUS       or these CPUs, such as 0-3,8\n"
    "  -D MS         leave out the start of the run\n"
    "  --call-graph fp|dwarf[,BYTES]\n"
    "                find callers by frame pointers, or from copies of the stack\n"
    "  --json        write the record of the experiment to standard output too\n"
    "perf record's long forms work too. 'man pcp-perfevent-record' has the others.\n"
    "\n"
    "Example: pcp perfevent record -e cache-misses -o before ./job\n",
    run,
};
