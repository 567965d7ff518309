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

/* It leaves a folder that has other files than ours. */
static void remove_folder(const char *folder)
{
    static const char *const names[] = {PROFILE_RECORD, PROFILE_STACKS, PROFILE_PERF_DATA,
                                        PROFILE_PERF_LOG};

    ARRAY_FOREACH (name, names, ARRAY_SIZE(names)) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, *name);

        unlink(path);
    }
    rmdir(folder);
}

/* Until the command has run, the folder has nothing worth keeping, and would block a retry. */
static const char *unused_folder;

static void remove_unused_folder(void)
{
    remove_folder(unused_folder);
}

/* As perf does with perf.data, it keeps one earlier recording of the default name. */
static const char *clear_default_folder(void)
{
    struct stat old;

    if (access(PROFILE_FOLDER, F_OK) == 0 && lstat(PROFILE_FOLDER ".old", &old) == 0 &&
        S_ISDIR(old.st_mode))
        remove_folder(PROFILE_FOLDER ".old");
    rename(PROFILE_FOLDER, PROFILE_FOLDER ".old");
    return PROFILE_FOLDER;
}

static void make_folder(struct sampling *sampling)
{
    if (!sampling->folder)
        sampling->folder = clear_default_folder();
    if (mkdir(sampling->folder, 0777) < 0)
        quit(EXIT_USAGE, "cannot make the folder %s: %s", sampling->folder,
             errno == EEXIST ? "it exists, and record never overwrites; give a new name"
                             : strerror(errno));
    sampling->data = xasprintf("%s/" PROFILE_PERF_DATA, sampling->folder);
    sampling->log = xasprintf("%s/" PROFILE_PERF_LOG, sampling->folder);
    unused_folder = sampling->folder;
    before_quitting = remove_unused_folder;
}

/* Uncore counters are never needed. */
static bool reserve(const struct sampling *sampling)
{
    AUTO(cpuset_clear) struct cpuset mine = target_cpus(&sampling->target);
    AUTO(cpuset_clear)
    struct cpuset needed = cpuset_common(
        &sampling->served, sampling->target.mode == MODE_SYSTEM ? sampling->wanted : &mine);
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

static json_t *sampling_json(const struct sampling *sampling)
{
    AUTO_FREE char *title = target_title(&sampling->target);
    json_t *events = json_array();
    uint64_t max_stack = PERF_MAX_STACK_DEPTH;

    sysroot_read_u64(sampling->host->root, &max_stack, "/proc/sys/kernel/perf_event_max_stack");
    ARRAY_FOREACH (sampler, sampling->samplers, sampling->n_samplers)
        json_array_append_new(events, sampler_json(sampler));
    return OBJECT(
        {"event", text_json(sampling->name)}, {"events", events},
        {"partial", json_boolean(!cpuset_has_all(&sampling->served, sampling->wanted))},
        {"frequency", rate_json(sampling->frequency)}, {"period", rate_json(sampling->period)},
        {"call_graph", text_json(sampling->stack_bytes > 0 ? "dwarf" : "fp")},
        {"stack_bytes", rate_json(sampling->stack_bytes)},
        {"pids", target_pids_json(&sampling->target)}, {"target", text_json(title)},
        {"max_stack", whole_json(max_stack)}, {"perf", text_json(sampling->perf_version)});
}

/* Leaves the samples in perf.data, and returns the event's duty. */
static double sample(const struct sampling *sampling, struct command *command)
{
    char own_name[16] = "";
    struct counter_copies copies;
    struct child perf;

    prctl(PR_GET_NAME, own_name);
    prctl(PR_SET_NAME, WAITING_NAME);
    command_fork(command);
    prctl(PR_SET_NAME, own_name);

    perf = perf_record_start(sampling, command->child.pid);
    copies = copy_counters(perf.pid);
    command_start(command);
    before_quitting = NULL;
    while (!target_await_end(&sampling->target, command, NEVER))
        continue;
    command_end(command, clock_now());
    perf_stop(sampling, &perf);
    return take_duty(&copies, sampling);
}

int record_command(struct sampling *sampling, char **argv, bool as_json)
{
    static struct command command;
    AUTO(profile_clear) struct profile profile = {0};
    AUTO_FREE char *lost = NULL;
    bool has_reserved;

    command = command_new(argv);
    command.yields_stdout = as_json;
    sampling->host = open_host(NULL);
    use_agents_tables();
    target_check(&sampling->target, sampling->host);
    if (argv[0])
        command_find(&command);
    if (command.gains_privilege && sampling->target.mode == MODE_COMMAND)
        quit(EXIT_FAILURE, PRIVILEGED_COMMAND);
    sampling->perf_version = perf_version();
    sampling_prepare(sampling);
    signals_hold();
    make_folder(sampling);
    has_reserved = reserve(sampling);
    profile.record = command_record_json(&command, sampling->host,
                                         target_mode_name(&sampling->target), has_reserved);
    json_object_update_new(profile.record, sampling_json(sampling));
    set_at(profile.record, "duty", number_json(sample(sampling, &command)));
    set_at(profile.record, "runs", json_pack("[o]", command_run_json(&command, &command.run)));

    /* Finding the symbols takes a while. A signal may end that, and the agent need not wait. */
    signals_release();
    if (has_reserved)
        release_counters();
    perf_collect(sampling, &profile);
    profile_write(&profile, sampling->folder);
    lost = profile.lost > 0 ? xasprintf(", and lost %" PRIu64, profile.lost) : xstrdup("");
    if (!sampling->is_quiet)
        say("took %" PRIu64 " sample%s of %s%s; see 'pcp perfevent report %s'", profile.samples,
            profile.samples == 1 ? "" : "s", sampling->name, lost, sampling->folder);
    if (as_json)
        write_json(stdout, json_incref(profile.record));
    return command.child.status;
}
