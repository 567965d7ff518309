// SPDX-License-Identifier: GPL-2.0-or-later
/* One run: it opens the counters, waits for the end, and reports each interval on the way. */
#include "tools/stat/stat.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/keyed.h"

enum {
    MAX_ATTACH_TRIES = 20
};

static void quit_denied(const struct experiment *experiment, const char *reason)
{
    ARRAY_FOREACH (pid, experiment->options->target.pids, experiment->options->target.n_pids)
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

static bool has_new_thread(const struct target *target, struct threads known)
{
    struct threads now = target_threads(target);
    bool has_new = false;

    ARRAY_FOREACH (thread, now.items, now.count)
        if (!keyed_find(known.items, known.count, sizeof(pid_t), *thread))
            has_new = true;
    free(now.items);
    return has_new;
}

/*
 * A thread that starts meanwhile inherits its creator's counters only if those were open by then.
 * Nothing tells whether they were, so we start again until no thread has come.
 */
static void attach(struct experiment *experiment)
{
    const struct target *target = &experiment->options->target;
    struct threads *threads = &experiment->threads;

    for (unsigned n_tries = 1;; n_tries++) {
        free(threads->items);
        *threads = target_threads(target);
        open_engine(experiment, (struct engine_options){.task = target->pids[0],
                                                        .threads = threads->items,
                                                        .n_threads = threads->count});
        experiment->may_lack_threads = has_new_thread(target, *threads);
        if (!experiment->may_lack_threads || n_tries == MAX_ATTACH_TRIES)
            return;
        engine_free(take_pointer(&experiment->engine));
    }
}

/* A clock runs on in the kernel, whatever is excluded. */
static void note_modes(const struct experiment *experiment, struct measure *measure)
{
    if (measure->timer != TIMER_NONE)
        return;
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
    enum target_mode mode = experiment->options->target.mode;
    pid_t child = experiment->command.child.pid;

    if (mode == MODE_PROCESS)
        attach(experiment);
    else
        open_engine(experiment, (struct engine_options){.task = mode == MODE_COMMAND ? child : 0});
    if (mode == MODE_COMMAND && !experiment->command.gains_privilege)
        watch_open(&experiment->watch, child);
    if (experiment->n_runs == 0)
        warn_of_losses(experiment);
    ARRAY_FOREACH (measure, experiment->measures, experiment->n_measures)
        note_modes(experiment, measure);
    engine_reset(experiment->engine);
    engine_pause(experiment->engine, &(struct cpuset){0}, NEVER);
}

static void report_interval(struct experiment *experiment, uint64_t ended)
{
    struct sheet sheet = take_sheet(experiment, &experiment->interval_mark, ended);

    if (experiment->options->as_json)
        json_array_append_new(json_object_get(experiment->record, "intervals"),
                              interval_json(experiment, &sheet));
    else if (experiment->options->separator)
        csv_write(experiment, &sheet);
    else
        text_write(experiment, &sheet);
    free(sheet.counts);
    mark_set(&experiment->interval_mark, experiment, ended);
}

/* False if the deadline came before the run's end. */
static bool await_end(struct experiment *experiment, uint64_t deadline)
{
    do {
        uint64_t upkeep = run_engine(experiment->engine);
        uint64_t drain = watch_drain(&experiment->watch);

        if (target_await_end(&experiment->options->target, &experiment->command,
                             MIN(deadline, MIN(upkeep, drain))))
            return true;
    } while (clock_now() < deadline);
    return false;
}

/* Returns the time of the readings. */
static uint64_t read_counters(const struct experiment *experiment)
{
    uint64_t now = clock_now();

    engine_want_all(experiment->engine,
                    experiment->options->target.mode == MODE_SYSTEM ? SCOPE_CPU : SCOPE_TASK);
    engine_read(experiment->engine);
    return now;
}

/* A command's counters start at its exec, so -D moves the run's start. False if the run ended. */
static bool pass_delay(struct experiment *experiment)
{
    struct command *command = &experiment->command;

    experiment->run_mark.time = 0;
    if (experiment->options->delay > 0) {
        if (await_end(experiment, command->began + experiment->options->delay))
            return false;
        command->began = read_counters(experiment);
        mark_set(&experiment->run_mark, experiment, command->began);
    }
    mark_set(&experiment->interval_mark, experiment, experiment->run_mark.time);
    return true;
}

/* False if --timeout or --interval-count came first. A late report delays no later interval. */
static bool follow(struct experiment *experiment)
{
    const struct stat_options *options = experiment->options;
    uint64_t began = experiment->command.began, now = began, interval = options->interval;
    uint64_t limit = options->timeout > 0 ? began + options->timeout : NEVER;

    for (uint64_t n_intervals = 1;; n_intervals++) {
        uint64_t due = interval > 0 ? now + interval - (now - began) % interval : NEVER;

        if (await_end(experiment, MIN(due, limit)))
            return true;
        if (clock_now() >= limit || n_intervals == options->n_intervals)
            return false;
        now = read_counters(experiment);
        report_interval(experiment, now);
    }
}

/* As in perf, --timeout ends the command, which is no failure, and --interval-count lets it run. */
static void await_command(struct experiment *experiment)
{
    struct child *child = &experiment->command.child;
    bool is_stopped = experiment->options->timeout > 0;

    if (is_stopped)
        kill(child->pid, SIGTERM);
    child_wait(child, NEVER);
    if (is_stopped && WIFSIGNALED(child->status) && WTERMSIG(child->status) == SIGTERM)
        child->status = 0;
}

void experiment_run(struct experiment *experiment)
{
    const struct stat_options *options = experiment->options;
    struct command *command = &experiment->command;
    AUTO_FREE char *uncounted = NULL;
    struct sheet sheet;
    uint64_t ended;
    bool has_ended;

    command_fork(command);
    start_counting(experiment);
    command_start(command);
    experiment->ended_in_delay = !pass_delay(experiment);
    has_ended = experiment->ended_in_delay || follow(experiment);
    ended = clock_now();
    engine_pause(experiment->engine, &whole_machine, NEVER);
    engine_finish(experiment->engine);
    uncounted = watch_close(&experiment->watch);
    if (!experiment->lacks_program)
        experiment->lacks_program = take_pointer(&uncounted);

    if (options->interval > 0)
        report_interval(experiment, ended);
    if (!has_ended && command->argv[0])
        await_command(experiment);
    command_end(command, ended);
    if (options->n_runs > 1 && target_count_ended(&options->target) > 0)
        command->run.was_interrupted = true;
    sheet = take_sheet(experiment, &experiment->run_mark, ended);
    sheet.run = command->run;
    *ARRAY_APPEND(experiment->runs, experiment->n_runs) = sheet;
    engine_free(take_pointer(&experiment->engine));
}
