// SPDX-License-Identifier: GPL-2.0-or-later
/* One run: it opens the counters, waits for the end, and reports each interval on the way. */
#include "tools/stat/stat.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

/* Linux 4.18 cannot announce the end of a process that is not our child. */
#define PROCESS_POLL (10 * MILLISECOND)

enum {
    MAX_ATTACH_TRIES = 20
};

static void quit_denied(const struct experiment *experiment, const char *reason)
{
    ARRAY_FOREACH (pid, experiment->options->pids, experiment->options->n_pids)
        if (kill(*pid, 0) < 0 && errno == EPERM)
            quit(EXIT_FAILURE,
                 "nothing can be counted: process %d is another user's; run as that user, or as "
                 "root",
                 *pid);
    quit(EXIT_FAILURE, "nothing can be counted: %s", reason);
}

static void warn_of_losses(const struct experiment *experiment)
{
    const struct plan_events *events = &experiment->plan->events;
    AUTO_FREE char *lost = NULL;
    AUTO_FREE char *reason = NULL;
    size_t n_denied = 0;

    ARRAY_FOREACH (event, events->items, events->count) {
        free(reason);
        reason = series_fault(series_of(experiment, *event));
        if (reason)
            text_append(&lost, ", ", "%s", (*event)->encoding.spelling);
        if (series_is_denied(series_of(experiment, *event)))
            n_denied++;
    }
    if (n_denied > 0 && n_denied == events->count)
        quit_denied(experiment, reason);
    if (lost)
        say("cannot count %s; the report says why", lost);
}

/* Returns the time at which to call it again, since energy meters wrap within minutes. */
static uint64_t run_engine(struct engine *engine)
{
    AUTO(diags_clear) struct diags ignored = {0};

    engine_work(engine, NEVER, &ignored);
    return engine_deadline(engine);
}

static void open_engine(struct experiment *experiment, struct engine_options options)
{
    options.starts_paused = true;
    experiment->engine = engine_new(options);
    engine_apply(experiment->engine, &experiment->events_only);
    run_engine(experiment->engine);
}

/*
 * A thread that starts meanwhile inherits its creator's counters only if those were open by then.
 * Nothing tells whether they were, so we start again until no thread has come.
 */
static void attach(struct experiment *experiment)
{
    for (unsigned n_tries = 1;; n_tries++) {
        threads_find(experiment);
        open_engine(experiment, (struct engine_options){.task = experiment->options->pids[0],
                                                        .threads = experiment->threads.items,
                                                        .n_threads = experiment->threads.count});
        experiment->may_lack_threads = threads_have_grown(experiment);
        if (!experiment->may_lack_threads || n_tries == MAX_ATTACH_TRIES)
            return;
        engine_free(take_pointer(&experiment->engine));
    }
}

/* A clock runs on in the kernel, whatever is excluded. */
static void note_modes(const struct experiment *experiment, struct measure *measure)
{
    ARRAY_FOREACH (sum, measure->sums, measure->n_sums) {
        const struct series *series = series_of(experiment, sum->members->event);

        if (series->is_user_only)
            measure->is_user_only = true;
        if (series->is_user_only && !is_clock(sum->members->event))
            measure->lacks_kernel = true;
        if (series->is_partial && is_event(measure))
            measure->is_partial = true;
    }
}

/* A command's counters start at its exec, and any others when they are unpaused. */
static void start_counting(struct experiment *experiment)
{
    if (experiment->options->mode == MODE_PROCESS)
        attach(experiment);
    else if (experiment->options->mode == MODE_COMMAND)
        open_engine(experiment, (struct engine_options){.task = experiment->command.child.pid});
    else
        open_engine(experiment, (struct engine_options){0});
    if (experiment->n_runs == 0)
        warn_of_losses(experiment);
    ARRAY_FOREACH (measure, experiment->measures, experiment->n_measures)
        note_modes(experiment, measure);
    engine_reset(experiment->engine);
    engine_pause(experiment->engine, &(struct cpuset){0}, NEVER);
}

static void report_interval(struct experiment *experiment, uint64_t began, uint64_t ended)
{
    struct sheet sheet = take_sheet(experiment, began, ended);

    if (experiment->options->as_json)
        json_array_append_new(json_object_get(experiment->record, "intervals"),
                              interval_json(experiment, &sheet));
    else if (experiment->options->separator)
        csv_write(experiment, &sheet);
    else
        text_write(experiment, &sheet);
    free(sheet.counts);
    mark_interval(experiment);
}

/* Without a command, a run ends with a signal, or with the processes of -p. */
static bool await_end(struct experiment *experiment, uint64_t deadline)
{
    if (experiment->command.argv[0])
        return child_wait(&experiment->command.child, deadline);
    if (experiment->options->mode != MODE_PROCESS)
        return signals_await(deadline);
    return signals_await(MIN(deadline, clock_now() + PROCESS_POLL)) ||
           count_ended_processes(experiment) == experiment->options->n_pids;
}

/* Returns the start of the last interval. A late report does not delay the later intervals. */
static uint64_t follow(struct experiment *experiment)
{
    const uint64_t run_began = experiment->command.began;
    uint64_t interval = experiment->options->interval, began = run_began;

    for (;;) {
        uint64_t due = interval > 0 ? began + interval - (began - run_began) % interval : NEVER;
        uint64_t upkeep = run_engine(experiment->engine), now;

        if (await_end(experiment, MIN(due, upkeep)))
            return began;
        now = clock_now();
        if (now < due)
            continue;
        engine_want_all(experiment->engine,
                        experiment->options->mode == MODE_SYSTEM ? SCOPE_CPU : SCOPE_TASK);
        engine_read(experiment->engine);
        report_interval(experiment, began, now);
        began = now;
    }
}

void experiment_run(struct experiment *experiment)
{
    struct command *command = &experiment->command;
    uint64_t began, ended;
    struct sheet sheet;

    command_fork(command);
    start_counting(experiment);
    command_start(command);
    began = follow(experiment);
    command_end(command);
    ended = command->began + command->run.elapsed;

    engine_pause(experiment->engine, &whole_machine, NEVER);
    engine_finish(experiment->engine);
    if (experiment->options->interval > 0)
        report_interval(experiment, began, ended);
    if (experiment->options->n_runs > 1 && count_ended_processes(experiment) > 0)
        command->run.was_interrupted = true;
    sheet = take_sheet(experiment, 0, ended);
    sheet.run = command->run;
    *ARRAY_APPEND(experiment->runs, experiment->n_runs) = sheet;
    engine_free(take_pointer(&experiment->engine));
}
