// SPDX-License-Identifier: GPL-2.0-or-later
/* An experiment from its start to its report. */
#include "tools/stat/stat.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "tools/host.h"
#include "tools/reserve.h"

static void add_place(struct experiment *experiment, const char *name, int number,
                      const struct cpuset *cpus)
{
    *ARRAY_APPEND(experiment->places, experiment->n_places) =
        (struct place){name, number, cpuset_copy(cpus)};
}

static void add_places(struct experiment *experiment)
{
    const struct topology *topology = &experiment->host->topology;
    const struct cpu_domains *packages = &topology->units[UNIT_PACKAGE];

    add_place(experiment, "all", -1, &topology->online);
    if (experiment->options->breakdown == SCOPE_CPU)
        CPUSET_FOREACH (cpu, &topology->online)
            add_place(experiment, xasprintf("cpu%d", cpu), cpu,
                      &(struct cpuset){&(struct cpu_range){cpu, cpu}, 1});
    if (experiment->options->breakdown == SCOPE_PACKAGE)
        ARRAY_FOREACH (package, packages->items, packages->count)
            add_place(experiment, xasprintf("package%d", package->id), package->id, &package->cpus);
}

/* Events that this user cannot open would pause the agent for nothing. Trying them takes longer. */
static bool reserve(const struct experiment *experiment)
{
    const struct plan_events *events = &experiment->plan->events;
    enum stat_mode mode = experiment->options->mode;
    AUTO(cpuset_clear) struct cpuset cpus = {0};
    uint64_t planned = 0;
    bool all_open;

    ARRAY_FOREACH (event, events->items, events->count)
        if ((*event)->verdict == PLAN_COUNT)
            planned |= encoding_pool_bit(&(*event)->encoding, experiment->host);
    if (!agent_uses_pools(planned) || !agent_uses_pools(probe_plan(experiment->plan, &all_open)))
        return false;

    /* A command inherits our CPUs, and needs no others. */
    cpus = mode == MODE_PROCESS ? threads_affinity(experiment) : affinity_get();
    return reserve_counters(mode == MODE_SYSTEM ? &whole_machine : &cpus);
}

/* Returns the status of the run that was interrupted, or else of the first that failed. */
static int repeat(struct experiment *experiment)
{
    const struct command_run *run = &experiment->command.run;
    int status = 0;

    signals_hold();
    while (experiment->n_runs < MAX(experiment->options->n_runs, 1)) {
        if (experiment->n_runs > 0 && signals_await(0))
            return W_EXITCODE(0, signals_await(0));
        experiment_run(experiment);
        if (!run->was_interrupted || experiment->n_runs == 1)
            experiment->n_summarized++;
        if (run->was_interrupted)
            return run->status;
        if (status == 0)
            status = run->status;
    }
    return status;
}

static void write_report(const struct experiment *experiment, const json_t *baseline)
{
    const struct stat_options *options = experiment->options;
    json_t *record = experiment->record;

    if (experiment->may_lack_threads)
        say("threads started faster than they could be attached to, so some may be missing; run it "
            "again");
    if (options->separator && experiment->command.run.was_interrupted)
        say("the last run was cut short");
    if (options->as_json || baseline)
        complete_record(experiment);
    if (baseline)
        json_object_set_new(record, "against", comparison_json(options->against, baseline, record));
    if (options->as_json)
        write_json(experiment->out, json_incref(record));
    else if (baseline)
        comparison_write_text(json_object_get(record, "against"), experiment->out);
    else if (!options->separator)
        text_write(experiment, NULL);
    else if (options->interval == 0)
        csv_write(experiment, NULL);
}

int stat_command(struct stat_options *options, char **argv)
{
    static const char *const modes[] = {
        [MODE_COMMAND] = "command", [MODE_PROCESS] = "process", [MODE_SYSTEM] = "system"};
    static struct experiment experiment;
    json_auto_t *baseline = options->against ? baseline_read(options->against) : NULL;
    int status;

    experiment = (struct experiment){options, .command = command_new(argv)};
    if (baseline)
        baseline_complete_options(baseline, options);
    experiment.host = open_host(NULL);
    use_agents_tables();
    threads_find(&experiment);
    add_places(&experiment);
    experiment_plan(&experiment);
    experiment_add_measures(&experiment);
    if (argv[0])
        command_find(&experiment.command);
    experiment.out = options->as_json ? stdout : stderr;
    if (options->output && !(experiment.out = fopen(options->output, "we")))
        quit(EXIT_USAGE, "cannot write %s: %s", options->output, strerror(errno));
    experiment.command.yields_stdout = experiment.out == stdout;
    experiment.record =
        command_record_json(&experiment.command, experiment.host, modes[options->mode],
                            !options->shares_counters && reserve(&experiment));
    set_at(experiment.record, "intervals", json_array());

    status = repeat(&experiment);
    write_report(&experiment, baseline);
    return status;
}
