// SPDX-License-Identifier: GPL-2.0-or-later
/* An experiment from its start to its report. */
#include "tools/stat/experiment.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "tools/host.h"
#include "tools/reserve.h"

static void add_place(struct experiment *experiment, const char *stem, int number,
                      const struct cpuset *cpus)
{
    *ARRAY_APPEND(experiment->places, experiment->n_places) = (struct place){
        number < 0 ? xstrdup(stem) : xasprintf("%s%d", stem, number), number, cpuset_copy(cpus)};
}

static void add_places(struct experiment *experiment)
{
    const struct topology *topology = &experiment->host->topology;
    const struct cpu_domains *packages = &topology->units[UNIT_PACKAGE];

    add_place(experiment, "all", -1, &topology->online);
    if (experiment->options->breakdown == SCOPE_CPU)
        CPUSET_FOREACH (cpu, &topology->online)
            add_place(experiment, "cpu", cpu, &(struct cpuset){&(struct cpu_range){cpu, cpu}, 1});
    if (experiment->options->breakdown == SCOPE_PACKAGE)
        ARRAY_FOREACH (package, packages->items, packages->count)
            add_place(experiment, "package", package->id, &package->cpus);
}

/* Events that this user cannot open would pause the agent for nothing. Trying them takes longer. */
static bool needs_reservation(const struct experiment *experiment)
{
    const struct plan_events *events = &experiment->plan->events;
    uint64_t planned = 0;
    bool all_open;

    ARRAY_FOREACH (event, events->items, events->count)
        if ((*event)->verdict == PLAN_COUNT)
            planned |= encoding_pool_bit(&(*event)->encoding, experiment->host);
    return !experiment->options->shares_counters && agent_uses_pools(planned) &&
           agent_uses_pools(probe_plan(experiment->plan, &all_open));
}

/* A command inherits our CPUs, and needs no others. */
static struct cpuset cpus_in_use(const struct stat_options *options)
{
    AUTO(threads_clear) struct threads threads = threads_list(options);

    if (options->mode == MODE_SYSTEM)
        return cpuset_copy(&whole_machine);
    return options->mode == MODE_PROCESS ? threads_affinity(&threads) : affinity_get();
}

static FILE *open_output(const struct stat_options *options)
{
    FILE *out = options->as_json ? stdout : stderr;

    if (options->output && !(out = fopen(options->output, "we")))
        quit(EXIT_USAGE, "cannot write %s: %s", options->output, strerror(errno));
    return out;
}

static void experiment_clear(struct experiment *experiment)
{
    ARRAY_FOREACH (run, experiment->runs, experiment->n_runs)
        free(run->sheet.counts);
    ARRAY_FOREACH (place, experiment->places, experiment->n_places) {
        free(place->name);
        cpuset_clear(&place->cpus);
    }
    ARRAY_FOREACH (measure, experiment->measures, experiment->n_measures)
        measure_clear(measure);
    ARRAY_FOREACH (item, experiment->items, experiment->n_items)
        free(item->text);
    free(experiment->runs);
    free(experiment->places);
    free(experiment->measures);
    free(experiment->items);
    plan_free(experiment->plan);
    config_free(experiment->config);
    map_clear(&experiment->marks);
    strings_clear(&experiment->reasons);
    json_decref(experiment->intervals);
    command_clear(&experiment->command);
}

/* Returns the status of the run that was interrupted, or else of the first that failed. */
static int repeat(struct experiment *experiment)
{
    int status = 0;

    signals_hold();
    while (experiment->n_runs < MAX(experiment->options->n_runs, 1)) {
        const struct command_run *run;

        if (experiment->n_runs > 0 && signals_caught())
            return W_EXITCODE(0, signals_caught());
        run = experiment_run(experiment);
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
    json_auto_t *record = options->as_json || baseline ? experiment_json(experiment) : NULL;

    if (experiment->may_lack_threads)
        say("threads started faster than they could be attached to, so some may be missing; run it "
            "again");
    if (options->separator && experiment->runs[experiment->n_runs - 1].command.was_interrupted)
        say("the last run was cut short");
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
    AUTO(experiment_clear) struct experiment experiment = {options, .command = command_new(argv)};
    json_auto_t *baseline = options->against ? baseline_read(options->against) : NULL;
    AUTO(cpuset_clear) struct cpuset cpus = cpus_in_use(options);
    int status;

    if (baseline)
        baseline_complete_options(baseline, options);
    experiment.host = open_host(NULL);
    use_agents_tables();
    add_places(&experiment);
    experiment_plan(&experiment);
    experiment_add_measures(&experiment);
    if (argv[0])
        command_find(&experiment.command);
    experiment.out = open_output(options);
    experiment.command.yields_stdout = experiment.out == stdout;
    experiment.has_reserved = needs_reservation(&experiment) && reserve_counters(&cpus);
    experiment.time = time(NULL);
    experiment.intervals = json_array();

    status = repeat(&experiment);
    write_report(&experiment, baseline);
    return status;
}
