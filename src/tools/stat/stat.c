// SPDX-License-Identifier: GPL-2.0-or-later
/* An experiment from its start to its report. */
#include "tools/stat/stat.h"

#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/host.h"
#include "tools/reserve.h"

const char *const breakdown_options[] = {[BY_CPU] = "-A",
                                         [BY_CORE] = "--per-core",
                                         [BY_DIE] = "--per-die",
                                         [BY_SOCKET] = "--per-socket",
                                         [BY_NODE] = "--per-node"};

static struct place place_of(const struct topology *topology, enum breakdown breakdown, int cpu)
{
    int package = domain_of(&topology->units[UNIT_PACKAGE], cpu);
    int die = domain_of(&topology->units[UNIT_DIE], cpu);
    int core = domain_of(&topology->units[UNIT_CORE], cpu) & UINT16_MAX; /* Its die is above. */
    int node = domain_of(&topology->nodes, cpu);

    switch (breakdown) {
    case BY_CORE:
        return (struct place){xasprintf("package%d-die%d-core%d", package, die, core),
                              xasprintf("S%d-D%d-C%d", package, die, core)};
    case BY_DIE:
        return (struct place){xasprintf("package%d-die%d", package, die),
                              xasprintf("S%d-D%d", package, die)};
    case BY_SOCKET:
        return (struct place){xasprintf("package%d", package), xasprintf("S%d", package)};
    case BY_NODE:
        return (struct place){xasprintf("node%d", node), xasprintf("N%d", node)};
    default:
        return (struct place){xasprintf("cpu%d", cpu), xasprintf("CPU%d", cpu)};
    }
}

static void add_place(struct experiment *experiment, const struct cpuset *cpus)
{
    struct cpuset counted = cpuset_common(cpus, &experiment->places->cpus);
    struct place place;

    if (counted.n_ranges == 0)
        return;
    place = place_of(&experiment->host->topology, experiment->options->breakdown,
                     cpuset_nth(&counted, 0));
    place.cpus = counted;
    *ARRAY_APPEND(experiment->places, experiment->n_places) = place;
}

static void add_places(struct experiment *experiment)
{
    const struct topology *topology = &experiment->host->topology;
    const struct cpuset *chosen = &experiment->options->target.cpus;
    const struct cpu_domains *const domains[] = {[BY_CORE] = &topology->units[UNIT_CORE],
                                                 [BY_DIE] = &topology->units[UNIT_DIE],
                                                 [BY_SOCKET] = &topology->units[UNIT_PACKAGE],
                                                 [BY_NODE] = &topology->nodes};
    enum breakdown breakdown = experiment->options->breakdown;

    *ARRAY_APPEND(experiment->places, experiment->n_places) = (struct place){
        "all", .cpus = cpuset_copy(chosen->n_ranges > 0 ? chosen : &topology->online)};
    if (breakdown == BY_CPU)
        CPUSET_FOREACH (cpu, &topology->online)
            add_place(experiment, &CPUSET_OF(cpu));
    if (domains[breakdown])
        ARRAY_FOREACH (domain, domains[breakdown]->items, domains[breakdown]->count)
            add_place(experiment, &domain->cpus);
}

/* Events that this user cannot open would pause the agent for nothing. Trying them takes longer. */
static bool reserve(const struct experiment *experiment)
{
    const struct plan_events *events = &experiment->plan->events;
    AUTO(cpuset_clear) struct cpuset cpus = {0};
    uint64_t planned = 0;
    bool all_open;

    ARRAY_FOREACH (event, events->items, events->count)
        if ((*event)->verdict == PLAN_COUNT)
            planned |= encoding_pool_bit(&(*event)->encoding, experiment->host);
    if (!agent_uses_pools(planned) || !agent_uses_pools(probe_plan(experiment->plan, &all_open)))
        return false;
    cpus = target_cpus(&experiment->options->target);
    return reserve_counters(&cpus);
}

/* Runs --pre's or --post's text, as the command is run. Returns its status. */
static int run_hook(const struct experiment *experiment, const char *option, const char *text)
{
    struct command hook = experiment->command;

    if (!text)
        return 0;
    hook.argv = (char **) (const char *[]){"/bin/sh", "-c", text, NULL};
    hook.path = NULL;
    command_fork(&hook);
    command_start(&hook);
    child_wait(&hook.child, NEVER);
    if (hook.child.status != 0)
        say("%s failed, so there are no more runs", option);
    return hook.child.status;
}

/* Returns the status of the run that was interrupted, or else of the first that failed. */
static int repeat(struct experiment *experiment)
{
    const struct stat_options *options = experiment->options;
    const struct command_run *run = &experiment->command.run;
    int status = 0, of_hook;

    signals_hold();
    while (experiment->n_runs < MAX(options->n_runs, 1)) {
        if (experiment->n_runs > 0 && signals_await(0))
            return W_EXITCODE(0, signals_await(0));
        of_hook = run_hook(experiment, "--pre", options->pre);
        if (of_hook != 0)
            return of_hook;
        if (options->syncs)
            sync();
        experiment_run(experiment);
        if (!run->was_interrupted || experiment->n_runs == 1)
            experiment->n_summarized++;
        of_hook = run_hook(experiment, "--post", options->post);
        if (run->was_interrupted)
            return run->status;
        if (of_hook != 0)
            return of_hook;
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
    if (experiment->lacks_program)
        say("the counts lack %s and its children, since the kernel lets nobody count a program "
            "that "
            "is set-user-ID or has other privileges; -a counts it",
            experiment->lacks_program);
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
    static struct experiment experiment;
    json_auto_t *baseline = options->against ? baseline_read(options->against) : NULL;
    int status;

    experiment = (struct experiment){options, .command = command_new(argv)};
    if (baseline)
        baseline_complete_options(baseline, options);
    experiment.host = open_host(NULL);
    use_agents_tables();
    target_check(&options->target, experiment.host);
    add_places(&experiment);
    experiment_plan(&experiment);
    experiment_add_measures(&experiment);
    if (argv[0])
        command_find(&experiment.command);
    experiment.out = output_open(options);
    experiment.command.yields_stdout = experiment.out == stdout;
    experiment.record = command_record_json(&experiment.command, experiment.host,
                                            target_mode_name(&options->target),
                                            !options->shares_counters && reserve(&experiment));
    set_at(experiment.record, "intervals", json_array());

    status = repeat(&experiment);
    if (experiment.n_runs == 0)
        return status;
    write_report(&experiment, baseline);
    output_close(&options->output);
    return status;
}
