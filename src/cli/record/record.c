// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent record */
#include "cli/record/record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cli.h"
#include "cli/command.h"
#include "cli/reserve.h"
#include "tools/describe.h"

#define MAX_PERIOD UINT32_MAX /* The most that older perfs take. */

enum {
    OPTION_CALL_GRAPH = OPTION_OWN
};

struct options {
    const char *event;
    const char *folder;
    bool as_json;
};

static uint64_t parse_rate(int letter, const char *what)
{
    uint64_t rate;

    if (parse_u64(optarg, &rate) < 0 || rate < 1 || rate > MAX_PERIOD)
        quit(EXIT_USAGE, "-%c %s: give a number of %s, from 1 to %" PRIu32, letter, optarg, what,
             MAX_PERIOD);
    return rate;
}

static void parse_options(int argc, char **argv, struct options *options, struct sampling *sampling)
{
    static const struct option long_options[] = {
        COMMON_OPTIONS, {"call-graph", required_argument, NULL, OPTION_CALL_GRAPH}, {0}};

    /* The + stops at the command, whose options are its own. -g is typed by habit. */
    for (int option; (option = next_option(argc, argv, "+ac:e:F:go:", long_options)) != -1;) {
        options->as_json |= option == OPTION_JSON;
        sampling->is_system_wide |= option == 'a';
        if (option == 'e' && options->event)
            quit(EXIT_USAGE, ONE_EVENT);
        if (option == 'e')
            options->event = optarg;
        if (option == 'o')
            options->folder = optarg;
        if (option == 'F')
            sampling->frequency = parse_rate(option, "samples a second");
        if (option == 'c')
            sampling->period = parse_rate(option, "events for each sample");
        if (option == OPTION_CALL_GRAPH)
            sampling->call_graph = optarg;
    }
    if (!text_equal(sampling->call_graph, "fp") && !text_equal(sampling->call_graph, "dwarf"))
        quit(EXIT_USAGE, "--call-graph %s: give fp or dwarf", sampling->call_graph);
    if (sampling->frequency > 0 && sampling->period > 0)
        quit(EXIT_USAGE, "give -F or -c, not both");
    if (!options->folder)
        quit(EXIT_USAGE, "record needs -o and the name of a new folder");
    if (optind == argc)
        quit(EXIT_USAGE,
             "record needs a command; to sample the system for a while, add -a -- sleep 5");
}

/* Until the command has run, the folder has nothing worth keeping, and would block a retry. */
static const char *unused_folder;

static void remove_unused_folder(void)
{
    AUTO_FREE char *data = xasprintf("%s/" PROFILE_PERF_DATA, unused_folder);
    AUTO_FREE char *log = xasprintf("%s/" PROFILE_PERF_LOG, unused_folder);

    unlink(data);
    unlink(log);
    rmdir(unused_folder);
}

static void make_folder(const char *folder)
{
    if (mkdir(folder, 0777) < 0)
        quit(EXIT_USAGE, "cannot make the folder %s: %s", folder,
             errno == EEXIST ? "it exists, and record never overwrites; give a new name"
                             : strerror(errno));
    unused_folder = folder;
    before_quitting = remove_unused_folder;
}

/* A command inherits our CPUs, and needs no others. Uncore counters are never needed. */
static bool reserve(const struct sampling *sampling)
{
    AUTO(cpuset_clear) struct cpuset mine = affinity_get();
    AUTO(cpuset_clear) struct cpuset served = {0};
    AUTO(cpuset_clear) struct cpuset needed = {0};
    const struct cpuset *online = &sampling->host->topology.online;
    const struct cpuset *system = sampling->placement.n_ranges > 0 ? &sampling->placement : online;
    uint64_t pools = 0;

    ARRAY_FOREACH (source, sampling->sources, sampling->n_sources) {
        bool has_cpus = source->pmu && source->pmu->cpus.n_ranges > 0;

        pools |= encoding_pool_bit(&source->event->encoding, sampling->host);
        cpuset_add_all(&served, has_cpus ? &source->pmu->cpus : online);
    }
    needed = cpuset_common(&served, sampling->is_system_wide ? system : &mine);
    return needed.n_ranges > 0 && agent_uses_pools(pools) && reserve_counters(&needed);
}

static json_t *source_json(const struct source *source)
{
    struct encoding as_opened = source->event->encoding;
    AUTO_FREE char *for_perf = source_spell(source);

    as_opened.attr = source->attr;
    as_opened.pmu = source->pmu ? source->pmu : as_opened.pmu;
    return OBJECT({"event", text_json(as_opened.spelling)}, {"encoding", encoding_json(&as_opened)},
                  {"perf_event", text_json(for_perf)},
                  {"cpus", cpus_json(&source->event->group->cpus)},
                  {"user_only", json_boolean(source->is_user_only)});
}

static json_t *rate_json(uint64_t rate)
{
    return rate > 0 ? whole_json(rate) : json_null();
}

static json_t *sampling_json(const struct sampling *sampling, const char *version)
{
    json_t *events = json_array();
    uint64_t max_stack = PERF_MAX_STACK_DEPTH;

    sysroot_read_u64(sampling->host->root, &max_stack, "/proc/sys/kernel/perf_event_max_stack");
    ARRAY_FOREACH (source, sampling->sources, sampling->n_sources)
        json_array_append_new(events, source_json(source));
    return OBJECT({"event", text_json(sampling->name)}, {"events", events},
                  {"partial", json_boolean(sampling_is_partial(sampling))},
                  {"frequency", rate_json(sampling->frequency)},
                  {"period", rate_json(sampling->period)},
                  {"call_graph", text_json(sampling->call_graph)},
                  {"max_stack", whole_json(max_stack)}, {"perf", text_json(version)});
}

/* Lets the command go, and waits for it. */
static json_t *run_command(struct command *command)
{
    struct child *child = &command->child;
    uint64_t start = clock_now();
    double load[3] = {0};

    getloadavg(load, ARRAY_SIZE(load));
    command_start(command);
    child_wait(child, NEVER);
    return command_run_json(command, child->status, child->signal != 0 || !WIFEXITED(child->status),
                            clock_now() - start, load);
}

static void fork_as_waiting(struct command *command)
{
    char name[16] = "";

    prctl(PR_GET_NAME, name);
    prctl(PR_SET_NAME, WAITING_NAME);
    command_fork(command);
    prctl(PR_SET_NAME, name);
}

/* Adds the run to the record, and leaves its samples in perf.data. */
static int sample(const struct sampling *sampling, struct command *command, const char *folder,
                  json_t *record, char **why)
{
    struct perf_process perf;
    int r;

    fork_as_waiting(command);
    if (perf_record_start(sampling, command->child.pid, folder, &perf, why) < 0)
        quit(EXIT_FAILURE, "%s", *why);
    json_object_set_new(record, "runs", json_pack("[o]", run_command(command)));
    r = perf_record_stop(&perf, folder, why);
    command_finish(command);
    before_quitting = NULL;

    /* Drop the signals that were for the command, and let a new one end the search for symbols. */
    child_is_interrupted(&command->child);
    sigprocmask(SIG_SETMASK, &command->child.mask_before, NULL);
    return r;
}

static int record(const struct options *options, struct sampling *sampling, struct command *command)
{
    const char *folder = options->folder;
    AUTO(profile_clear) struct profile profile = {0};
    AUTO_FREE char *version = NULL;
    AUTO_FREE char *lost = NULL;
    AUTO_FREE char *why = NULL;
    bool has_reserved;
    int r;

    sampling->host = open_host(NULL);
    use_agents_tables();
    command_find(command);
    if (command->gains_privilege && !sampling->is_system_wide)
        quit(EXIT_FAILURE, PRIVILEGED_COMMAND);
    child_prepare(&command->child);
    version = perf_version();
    sampling_prepare(sampling, options->event);
    make_folder(folder);
    has_reserved = reserve(sampling);
    profile.record =
        command_record_json(command, sampling->host, time(NULL),
                            sampling->is_system_wide ? "system" : "command", has_reserved);
    json_object_update_new(profile.record, sampling_json(sampling, version));

    r = sample(sampling, command, folder, profile.record, &why);
    if (has_reserved)
        release_counters(); /* The agent need not wait while the symbols are found. */
    if (r < 0 || perf_collect(sampling, folder, &profile, &why) < 0 ||
        profile_write(&profile, folder, &why) < 0)
        quit(EXIT_FAILURE, "%s is unfinished: %s", folder, why);
    lost = profile.lost > 0 ? xasprintf(", and lost %" PRIu64, profile.lost) : xstrdup("");
    say("took %" PRIu64 " sample%s of %s%s; see 'pcp perfevent report %s'", profile.samples,
        profile.samples == 1 ? "" : "s", sampling->name, lost, folder);
    if (options->as_json)
        write_json(stdout, json_incref(profile.record));
    return command->child.status;
}

static int run(int argc, char **argv)
{
    struct options options = {0};
    struct sampling sampling = {.call_graph = "fp"};
    struct command command;
    int status;

    parse_options(argc, argv, &options, &sampling);
    command = command_new(&argv[optind]);
    command.yields_stdout = options.as_json;
    status = record(&options, &sampling, &command);
    sampling_clear(&sampling);
    command_clear(&command);
    end_like(status);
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
