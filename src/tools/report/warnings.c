// SPDX-License-Identifier: GPL-2.0-or-later
/* The ways in which a profile can mislead, each with its remedy. */
#include "tools/report/report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define SLOW_DOWN "record again with a lower -F or a higher -c"

/* Smaller shares than these are not worth a warning. Every program has some such samples. */
#define MIN_UNNAMED 0.02
#define MIN_BROKEN 0.10
#define MIN_UNSAMPLED 0.02

/* With so many, a share is within 5 points of the truth 19 times in 20. */
enum {
    ENOUGH_SAMPLES = 400
};

PRINTF_LIKE(3, 4)
static void warn(json_t *warnings, const char *kind, const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);

    json_array_append_new(warnings, OBJECT({"kind", text_json(kind)}, {"text", text_json(text)}));
}

static void check_samples(const struct profile *profile, json_t *warnings)
{
    double samples = (double) profile->samples, lost = (double) profile->lost;
    bool has_every_event = number_at(profile->record, "period") == 1;

    if (profile->lost > 0)
        warn(warnings, "lost",
             "%" PRIu64 " samples (%.1f%%) were lost because perf could not keep up, so the "
             "busiest code may be under-counted; " SLOW_DOWN ", or to a faster disk",
             profile->lost, 100 * lost / (lost + samples));
    if (profile->throttled > 0)
        warn(warnings, "throttled",
             "the kernel throttled sampling %" PRIu64 " time%s, so the busiest code may be "
             "under-counted; " SLOW_DOWN ", or raise kernel.perf_event_max_sample_rate",
             profile->throttled, profile->throttled == 1 ? "" : "s");
    if (profile->samples == 0)
        warn(warnings, "few_samples",
             "there are no samples; record a longer run, with a higher -F or a lower -c, or an "
             "event that the command causes");
    else if (profile->samples < ENOUGH_SAMPLES && !has_every_event)
        warn(warnings, "few_samples",
             "too few samples to mean much: with %" PRIu64 ", a share may be off by %.0f points; "
             "for %d or more, record a longer run, with a higher -F or a lower -c",
             profile->samples, 100 * 1.96 * sqrt(0.25 / samples), ENOUGH_SAMPLES);
    if (flag_at(profile->record, "partial"))
        warn(warnings, "partial",
             "only one kind of core has this event, and time on the others was not sampled; keep "
             "the command on that kind with taskset, or record a generic event such as cycles");
    else if (number_at(profile->record, "duty") <= 1 - MIN_UNSAMPLED)
        warn(warnings, "multiplexed",
             "the event had a counter for only %.0Lf%% of the time, and the rest was not sampled; "
             "record again while no other program is using the counters",
             100 * number_at(profile->record, "duty"));
}

static const char *remedy_for_unnamed(const struct function *function)
{
    if (function->was_changed)
        return "it had been changed or removed when the run ended; record again, and leave it in "
               "place until record has finished";
    if (function->is_kernel)
        return "record again as root, with kernel.kptr_restrict below 2";
    if (!function->file || text_after(function->file, "/tmp/perf-") ||
        text_after(function->file, "//anon"))
        return "for code from a JIT compiler, have it write /tmp/perf-PID.map, and record again";
    if (function->file[0] == '[')
        return "the kernel supplies that code; --callers shows what called it";
    return "build it without stripping, or install its debug symbols, and record again";
}

static void check_symbols(const struct profile *profile, json_t *warnings)
{
    AUTO_FREE uint64_t *weights = xcalloc(profile->n_functions, sizeof(*weights));

    ARRAY_FOREACH (stack, profile->stacks, profile->n_stacks)
        weights[stack->frames[0]] += stack->weight;
    ARRAY_FOREACH (function, profile->functions, profile->n_functions) {
        double share = share_of(profile, weights[function - profile->functions]);

        if (!function->name && share >= MIN_UNNAMED)
            warn(warnings, "no_symbols", "symbols are missing for %.1f%% of the profile, in %s; %s",
                 100 * share, function_file(function), remedy_for_unnamed(function));
    }
}

/* As _start, start_thread, clone3 and runtime.goexit are. */
static bool may_begin_a_thread(const struct function *function)
{
    const char *name = function->name;

    return !name || text_equal(name, "main") || strstr(name, "start") || strstr(name, "clone") ||
           strstr(name, "goexit");
}

/*
 * The index of the function in user mode whose callers are missing, or -1. A chain without frame
 * pointers either ends at once or, if the C library has them, leaps to the frame that calls main.
 * A dwarf chain can end anywhere, since perf copies only the top of the stack.
 */
static ssize_t find_break(const struct profile *profile, const struct stack *stack, bool is_dwarf)
{
    const struct function *functions = profile->functions;
    size_t outermost = stack->frames[stack->depth - 1];
    const char *name, *caller;
    size_t i = 0;

    while (i < stack->depth && functions[stack->frames[i]].is_kernel)
        i++;
    if (i == stack->depth || !functions[stack->frames[i]].file)
        return -1;
    if (i + 1 == stack->depth || (is_dwarf && !may_begin_a_thread(&functions[outermost])))
        return (ssize_t) outermost;
    name = function_name(&functions[stack->frames[i]]);
    caller = function_name(&functions[stack->frames[i + 1]]);
    return text_after(caller, "__libc_start_main") && !text_equal(name, "main")
               ? (ssize_t) stack->frames[i]
               : -1;
}

static void check_callers(const struct profile *profile, json_t *warnings)
{
    bool is_dwarf = text_equal(text_at(profile->record, "call_graph"), "dwarf");
    AUTO_FREE uint64_t *weights = xcalloc(profile->n_functions, sizeof(*weights));
    long double max_depth = number_at(profile->record, "max_stack");
    uint64_t broken = 0, cut = 0;
    size_t worst = 0;

    ARRAY_FOREACH (stack, profile->stacks, profile->n_stacks) {
        ssize_t at = find_break(profile, stack, is_dwarf);

        if (stack->depth == max_depth)
            cut += stack->weight;
        if (at < 0 || stack->depth == max_depth)
            continue;
        broken += stack->weight;
        weights[at] += stack->weight;
        if (weights[at] > weights[worst])
            worst = (size_t) at;
    }
    if (share_of(profile, broken) >= MIN_BROKEN)
        warn(warnings, "no_frame_pointers",
             "callers are missing for %.1f%% of the profile, so totals are too low; %s %s",
             100 * share_of(profile, broken), function_file(&profile->functions[worst]),
             is_dwarf ? "could not be unwound: build it with -fasynchronous-unwind-tables or, if "
                        "its stack is deep, record with --call-graph dwarf,65528 or --call-graph fp"
                      : "seems to lack frame pointers: build it with -fno-omit-frame-pointer, or "
                        "record with --call-graph dwarf");
    if (share_of(profile, cut) >= MIN_BROKEN)
        warn(warnings, "deep_stacks",
             "call chains were cut at %.0Lf frames for %.1f%% of the profile, so the outer "
             "functions' totals are too low; raise kernel.perf_event_max_stack, and record again",
             max_depth, 100 * share_of(profile, cut));
}

json_t *warnings_json(const struct profile *profile)
{
    json_t *warnings = json_array();

    check_samples(profile, warnings);
    check_symbols(profile, warnings);
    check_callers(profile, warnings);
    return warnings;
}
