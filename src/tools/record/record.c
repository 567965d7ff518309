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
static const struct sampling *unused;

static void remove_unused_folder(void)
{
    unlink(unused->data);
    unlink(unused->log);
    rmdir(unused->folder);
}

static void make_folder(struct sampling *sampling)
{
    if (mkdir(sampling->folder, 0777) < 0)
        quit(EXIT_USAGE, "cannot make the folder %s: %s", sampling->folder,
             errno == EEXIST ? "it exists, and record never overwrites; give a new name"
                             : strerror(errno));
    sampling->data = xasprintf("%s/" PROFILE_PERF_DATA, sampling->folder);
    sampling->log = xasprintf("%s/" PROFILE_PERF_LOG, sampling->folder);
    unused = sampling;
    before_quitting = remove_unused_folder;
}

/* A command inherits our CPUs, and needs no others. Uncore counters are never needed. */
static bool reserve(const struct sampling *sampling)
{
    AUTO(cpuset_clear) struct cpuset mine = affinity_get();
    AUTO(cpuset_clear)
    struct cpuset needed =
        cpuset_common(&sampling->served, sampling->is_system_wide ? sampling->wanted : &mine);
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
    json_t *events = json_array();
    uint64_t max_stack = PERF_MAX_STACK_DEPTH;

    sysroot_read_u64(sampling->host->root, &max_stack, "/proc/sys/kernel/perf_event_max_stack");
    ARRAY_FOREACH (sampler, sampling->samplers, sampling->n_samplers)
        json_array_append_new(events, sampler_json(sampler));
    return OBJECT({"event", text_json(sampling->name)}, {"events", events},
                  {"partial", json_boolean(!cpuset_has_all(&sampling->served, sampling->wanted))},
                  {"frequency", rate_json(sampling->frequency)},
                  {"period", rate_json(sampling->period)},
                  {"call_graph", text_json(sampling->call_graph)},
                  {"max_stack", whole_json(max_stack)}, {"perf", text_json(version)});
}

/* Leaves the samples in perf.data. */
static void sample(const struct sampling *sampling, struct command *command)
{
    char own_name[16] = "";
    struct child perf;

    prctl(PR_GET_NAME, own_name);
    prctl(PR_SET_NAME, WAITING_NAME);
    command_fork(command);
    prctl(PR_SET_NAME, own_name);

    perf = perf_record_start(sampling, command->child.pid);
    command_start(command);
    before_quitting = NULL;
    child_wait(&command->child, NEVER);
    command_end(command);
    perf_stop(sampling, &perf, "record");
}

int record_command(struct sampling *sampling, char **argv, bool as_json)
{
    static struct command command;
    AUTO(profile_clear) struct profile profile = {0};
    AUTO_FREE char *version = NULL;
    AUTO_FREE char *lost = NULL;
    bool has_reserved;

    command = command_new(argv);
    command.yields_stdout = as_json;
    sampling->host = open_host(NULL);
    use_agents_tables();
    command_find(&command);
    if (command.gains_privilege && !sampling->is_system_wide)
        quit(EXIT_FAILURE, PRIVILEGED_COMMAND);
    version = perf_version();
    sampling_prepare(sampling);
    signals_hold();
    make_folder(sampling);
    has_reserved = reserve(sampling);
    profile.record = command_record_json(
        &command, sampling->host, sampling->is_system_wide ? "system" : "command", has_reserved);
    json_object_update_new(profile.record, sampling_json(sampling, version));
    sample(sampling, &command);
    set_at(profile.record, "runs", json_pack("[o]", command_run_json(&command, &command.run)));

    /* Finding the symbols takes a while. A signal may end that, and the agent need not wait. */
    signals_release();
    if (has_reserved)
        release_counters();
    perf_collect(sampling, &profile);
    profile_write(&profile, sampling->folder);
    lost = profile.lost > 0 ? xasprintf(", and lost %" PRIu64, profile.lost) : xstrdup("");
    say("took %" PRIu64 " sample%s of %s%s; see 'pcp perfevent report %s'", profile.samples,
        profile.samples == 1 ? "" : "s", sampling->name, lost, sampling->folder);
    if (as_json)
        write_json(stdout, json_incref(profile.record));
    return command.child.status;
}
