// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/stat_record.h"

#include <sha2.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/version.h"
#include "cli/encoding.h"
#include "cli/stat_task.h"

static json_t *describe_host(const struct host *host)
{
    struct utsname names = {0};

    uname(&names);
    return RECORD({"name", record_text(names.nodename)}, {"kernel", record_text(names.release)},
                  {"architecture", record_text(names.machine)},
                  {"cpu_model", record_text(host->cpu.name)},
                  {"cpus", record_cpus(&host->topology.online)},
                  {"nmi_watchdog", json_boolean(host->has_watchdog)},
                  {"perf_event_paranoid", record_text(host->paranoid)});
}

json_t *experiment_begin(const struct host *host, const struct command *command,
                         bool is_system_wide, bool has_reserved)
{
    AUTO_FREE char *path = realpath(command->path, NULL);
    char digest[SHA256_DIGEST_STRING_LENGTH];
    json_t *words = json_array();

    for (char **word = command->argv; *word; word++)
        json_array_append_new(words, record_text(*word));
    return RECORD(
        {"version", record_text(PERFEVENT_VERSION)}, {"time", record_time(time(NULL))},
        {"host", describe_host(host)}, {"mode", record_text(is_system_wide ? "system" : "command")},
        {"reserved", json_boolean(has_reserved)}, {"command", words},
        {"executable", RECORD({"path", record_text(path)},
                              {"sha256", record_text(SHA256File(command->path, digest))})},
        {"events", json_array()}, {"runs", json_array()});
}

static json_t *describe_event(const struct plan_event *planned, const struct count *count)
{
    struct event as_opened = planned->event;

    /* These run on in the kernel, whatever is excluded. */
    bool is_clock = as_opened.attr.fields.type == PERF_TYPE_SOFTWARE &&
                    as_opened.attr.fields.config <= PERF_COUNT_SW_TASK_CLOCK;

    if (count->is_user_only)
        task_leave_out_kernel(&as_opened.attr);
    return RECORD(
        {"event", record_text(planned->event.spelling)},
        {"name", record_text(planned->was_named ? planned->name : planned->event.spelling)},
        {"encoding", encoding_record(&as_opened)}, {"cpus", record_cpus(&planned->cpus)},
        {"scale", as_opened.scale > 0 ? json_real(as_opened.scale) : json_null()},
        {"unit", record_text(is_clock && !as_opened.unit ? "ns" : as_opened.unit)},
        {"user_only", json_boolean(count->is_user_only && !is_clock)},
        {"partial", json_boolean(count->is_partial)});
}

static json_t *describe_count(const struct count *count)
{
    const struct perf_reading *raw = &count->raw;

    if (count->reason)
        return RECORD({"value", json_null()}, {"raw", json_null()}, {"enabled", json_null()},
                      {"running", json_null()}, {"reason", record_text(count->reason)});
    return RECORD({"value", record_whole(count->value)}, {"raw", record_whole(raw->value)},
                  {"enabled", record_whole(raw->enabled)}, {"running", record_whole(raw->running)},
                  {"reason", json_null()});
}

void experiment_add_run(json_t *record, const struct subjects *subjects, const struct run *run)
{
    json_t *runs = json_object_get(record, "runs");
    json_t *counts = json_array();
    bool has_exited = WIFEXITED(run->status);

    ARRAY_FOREACH (subject, subjects->items, subjects->count) {
        for (size_t i = 0; i < subject->plan->n_events; i++) {
            json_array_append_new(counts, describe_count(&subject->counts[i]));
            if (json_array_size(runs) == 0)
                json_array_append_new(
                    json_object_get(record, "events"),
                    describe_event(subject->plan->events[i], &subject->counts[i]));
        }
    }
    json_array_append_new(
        runs,
        RECORD({"interrupted", json_boolean(run->was_interrupted)},
               {"elapsed", record_whole(run->elapsed)},
               {"load", json_pack("[fff]", run->load[0], run->load[1], run->load[2])},
               {"exit_status", has_exited ? json_integer(WEXITSTATUS(run->status)) : json_null()},
               {"signal", has_exited ? json_null() : json_integer(WTERMSIG(run->status))},
               {"counts", counts}));
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const json_int_t *) a, *(const json_int_t *) b);
}

/* Sorts the numbers. */
static json_t *summarize(json_int_t *numbers, size_t count)
{
    json_int_t low, median, range;

    array_sort(numbers, count, sizeof(*numbers), compare_numbers);
    low = numbers[(count - 1) / 2];
    median = low + (numbers[count / 2] - low) / 2;
    range = numbers[count - 1] - numbers[0];
    return RECORD({"median", json_integer(median)}, {"min", json_integer(numbers[0])},
                  {"max", json_integer(numbers[count - 1])},
                  {"spread", record_number(range == 0 ? 0 : (double) range / (double) median)});
}

/* A run that was cut short is unlike the others, if there are any. */
static bool is_summarized(const json_t *record, const json_t *run)
{
    return !is_set(run, "interrupted") || json_array_size(json_object_get(record, "runs")) == 1;
}

/* The runs that did count it could be unlike the rest, so one miss costs the median. */
static void summarize_event(json_t *event, size_t index, const json_t *record, json_int_t *numbers)
{
    const char *reason = NULL;
    double duty = 1;
    size_t n = 0;

    RECORD_FOREACH (run, record, "runs") {
        const json_t *count = json_array_get(json_object_get(run, "counts"), index);

        if (!is_summarized(record, run))
            continue;
        reason = reason ? reason : text_at(count, "reason");
        numbers[n++] = json_integer_value(json_object_get(count, "value"));
        if (number_at(count, "running") < duty * number_at(count, "enabled"))
            duty = number_at(count, "running") / number_at(count, "enabled");
    }
    json_object_update_new(event, reason ? RECORD({"median", json_null()}, {"min", json_null()},
                                                  {"max", json_null()}, {"spread", json_null()})
                                         : summarize(numbers, n));
    json_object_update_new(
        event, RECORD({"duty", reason ? json_null() : json_real(duty)},
                      {"estimated", json_boolean(!reason && duty < 1 && !is_set(event, "partial"))},
                      {"reason", record_text(reason)}));
}

void experiment_end(json_t *record)
{
    AUTO_FREE json_int_t *numbers =
        xcalloc(json_array_size(json_object_get(record, "runs")), sizeof(*numbers));
    json_t *event;
    size_t n = 0;

    RECORD_FOREACH (run, record, "runs")
        if (is_summarized(record, run))
            numbers[n++] = json_integer_value(json_object_get(run, "elapsed"));
    json_object_set_new(record, "summarized", record_whole(n));
    json_object_set_new(record, "elapsed", summarize(numbers, n));
    json_array_foreach (json_object_get(record, "events"), n, event)
        summarize_event(event, n, record, numbers);
}
