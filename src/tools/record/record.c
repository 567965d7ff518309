// SPDX-License-Identifier: GPL-2.0-or-later
/* One recording, from the new folder to the finished profile. */
#include "tools/record/record.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "render/message.h"
#include "tools/command.h"
#include "tools/describe.h"
#include "tools/host.h"
#include "tools/reserve.h"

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
    AUTO(cpuset_clear) struct cpuset served = sampling_served_cpus(sampling);
    AUTO(cpuset_clear)
    struct cpuset needed =
        cpuset_common(&served, sampling->is_system_wide ? sampling_wanted_cpus(sampling) : &mine);
    uint64_t pools = 0;

    ARRAY_FOREACH (sampler, sampling->samplers, sampling->n_samplers)
        pools |= encoding_pool_bit(&sampler->event->encoding, sampling->host);
    return needed.n_ranges > 0 && agent_uses_pools(pools) && reserve_counters(&needed);
}

static json_t *sampler_json(const struct sampler *sampler)
{
    struct encoding as_opened = sampler->event->encoding;
    AUTO_FREE char *for_perf = sampler_spell(sampler);

    as_opened.attr = sampler->attr;
    as_opened.pmu = sampler->pmu ? sampler->pmu : as_opened.pmu;
    return OBJECT({"event", text_json(as_opened.spelling)}, {"encoding", encoding_json(&as_opened)},
                  {"perf_event", text_json(for_perf)},
                  {"cpus", cpus_json(&sampler->event->group->cpus)},
                  {"user_only", json_boolean(sampler->is_user_only)});
}

static json_t *rate_json(uint64_t rate)
{
    return rate > 0 ? whole_json(rate) : json_null();
}

static json_t *sampling_json(const struct sampling *sampling, const char *version)
{
    AUTO(cpuset_clear) struct cpuset served = sampling_served_cpus(sampling);
    json_t *events = json_array();
    uint64_t max_stack = PERF_MAX_STACK_DEPTH;

    sysroot_read_u64(sampling->host->root, &max_stack, "/proc/sys/kernel/perf_event_max_stack");
    ARRAY_FOREACH (sampler, sampling->samplers, sampling->n_samplers)
        json_array_append_new(events, sampler_json(sampler));
    return OBJECT(
        {"event", text_json(sampling->name)}, {"events", events},
        {"partial", json_boolean(!cpuset_has_all(&served, sampling_wanted_cpus(sampling)))},
        {"frequency", rate_json(sampling->frequency)}, {"period", rate_json(sampling->period)},
        {"call_graph", text_json(sampling->call_graph)}, {"max_stack", whole_json(max_stack)},
        {"perf", text_json(version)});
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
    struct command_run run = {0};
    struct child perf;
    uint64_t start;

    fork_as_waiting(command);
    if (perf_record_start(sampling, command->child.pid, folder, &perf, why) < 0)
        quit(EXIT_FAILURE, "%s", *why);
    getloadavg(run.load, ARRAY_SIZE(run.load));
    start = clock_now();
    command_start(command);
    before_quitting = NULL;
    child_wait(&command->child, NEVER);
    run.elapsed = clock_now() - start;
    run.status = command->child.status;
    run.was_interrupted = command_was_interrupted(command);
    json_object_set_new(record, "runs", json_pack("[o]", command_run_json(command, &run)));
    return perf_record_stop(&perf, folder, why);
}

int record_command(struct sampling *sampling, char **argv, const char *folder, bool as_json)
{
    AUTO(command_clear) struct command command = command_new(argv);
    AUTO(profile_clear) struct profile profile = {0};
    AUTO_FREE char *version = NULL;
    AUTO_FREE char *lost = NULL;
    AUTO_FREE char *why = NULL;
    bool has_reserved;
    int r;

    command.yields_stdout = as_json;
    sampling->host = open_host(NULL);
    use_agents_tables();
    command_find(&command);
    if (command.gains_privilege && !sampling->is_system_wide)
        quit(EXIT_FAILURE, PRIVILEGED_COMMAND);
    version = perf_version();
    sampling_prepare(sampling);
    signals_hold();
    make_folder(folder);
    has_reserved = reserve(sampling);
    profile.record =
        command_record_json(&command, sampling->host, time(NULL),
                            sampling->is_system_wide ? "system" : "command", has_reserved);
    json_object_update_new(profile.record, sampling_json(sampling, version));
    r = sample(sampling, &command, folder, profile.record, &why);

    /* Finding the symbols takes a while. A signal may end that, and the agent need not wait. */
    signals_release();
    if (has_reserved)
        release_counters();
    if (r < 0 || perf_collect(sampling, folder, &profile, &why) < 0 ||
        profile_write(&profile, folder, &why) < 0)
        quit(EXIT_FAILURE, "%s is unfinished: %s", folder, why);
    lost = profile.lost > 0 ? xasprintf(", and lost %" PRIu64, profile.lost) : xstrdup("");
    say("took %" PRIu64 " sample%s of %s%s; see 'pcp perfevent report %s'", profile.samples,
        profile.samples == 1 ? "" : "s", sampling->name, lost, folder);
    if (as_json)
        write_json(stdout, json_incref(profile.record));
    sampling_clear(sampling);
    return command.child.status;
}
