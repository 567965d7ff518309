// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reads what perf script prints. A sample is a heading, a line for each frame, and an empty line:
 *
 *     job 14546.672695406:     500250
 *     <tab>            114b multiply (/home/ann/job)
 *
 * perf quotes nothing, and any of the three names may hold brackets or line breaks.
 */
#include "tools/record/record.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"

#define UNKNOWN "[unknown]"

struct script {
    FILE *in;
    char *line; /* The next one, unless is_at_end. */
    size_t capacity;
    bool is_at_end;

    struct profile *profile;
    struct map functions, stacks; /* Keys, to their indexes in the profile. */
    struct map files;             /* Paths, to whether the file has changed. */
};

static void advance(struct script *script)
{
    script->is_at_end = getline(&script->line, &script->capacity, script->in) < 0;
}

static void take_line(struct script *script, char **text)
{
    text_append(text, "", "%s", script->line);
    advance(script);
}

/* Moves back over these characters. False unless there were from `min` to `max` of them. */
static bool go_back(const char *text, size_t *at, const char *characters, size_t min, size_t max)
{
    size_t end = *at;

    while (*at > 0 && end - *at < max && strchr(characters, text[*at - 1]))
        (*at)--;
    return end - *at >= min;
}

/*
 * A heading's end is longer than a process's name can be, so no name can pass for it. Gives the
 * process, or NULL if the text has no such end.
 */
static char *parse_heading(const char *text, uint64_t *ret_time, uint64_t *ret_period)
{
    size_t at = strlen(text);
    char *rest;

    if (!go_back(text, &at, "\n", 1, 1))
        return NULL;
    go_back(text, &at, " ", 0, SIZE_MAX);
    if (go_back(text, &at, DIGITS, 1, 15) && !go_back(text, &at, " ", 1, SIZE_MAX))
        return NULL;
    if (!go_back(text, &at, ":", 1, 1) || !go_back(text, &at, DIGITS, 9, 9) ||
        !go_back(text, &at, ".", 1, 1) || !go_back(text, &at, DIGITS, 1, 10) ||
        !go_back(text, &at, " ", 1, SIZE_MAX))
        return NULL;
    *ret_time = strtoull(text + at, &rest, 10) * SECOND;
    *ret_time += strtoull(rest + 1, &rest, 10);
    *ret_period = strtoull(rest + 1, NULL, 10);
    return xstrndup(text, at);
}

/* Gives the process, and the sample's time and period. NULL at the end. */
static char *read_heading(struct script *script, uint64_t *ret_time, uint64_t *ret_period)
{
    AUTO_FREE char *text = NULL;
    char *process = NULL;

    while (!process && !script->is_at_end) {
        take_line(script, &text);
        process = parse_heading(text, ret_time, ret_period);
    }
    return process;
}

/* Without its last bracket. NULL at the end of the sample. */
static char *read_frame(struct script *script)
{
    AUTO_FREE char *text = NULL;

    if (script->is_at_end || script->line[0] != '\t')
        return NULL;
    while (!script->is_at_end) {
        size_t length;

        take_line(script, &text);
        length = strlen(text);
        if (length > 2 && strcmp(text + length - 2, ")\n") == 0 &&
            (script->is_at_end || strspn(script->line, "\t\n") > 0)) {
            text[length - 2] = '\0';
            return take_pointer(&text);
        }
    }
    return NULL;
}

/* Where the file starts in "f<void (int)> (/a (old)/b": perf's files start with / or [. */
static char *find_file(char *text)
{
    char *last = NULL;

    for (char *at = text; (at = strstr(at, " (")); at++) {
        if (at[2] == '/' || at[2] == '[')
            return at;
        last = at;
    }
    return last;
}

/*
 * perf reads a file's symbols after the run, and those of a file that was rebuilt meanwhile would
 * be wrong. The samples come in order, so `time` is the first at which the file was seen in use.
 * The map that a JIT compiler writes is meant to grow.
 */
static bool has_changed(struct script *script, const char *file, uint64_t time)
{
    const bool *known = map_get(&script->files, file);
    struct stat status;
    bool is_newer;

    if (known)
        return *known;
    is_newer = file[0] == '/' && !text_after(file, "/tmp/perf-") && stat(file, &status) == 0 &&
               (double) status.st_ctim.tv_sec + (double) status.st_ctim.tv_nsec / (double) SECOND >
                   clock_date(time);
    *(bool *) map_make(&script->files, file, sizeof(bool)) = is_newer;
    return is_newer;
}

static bool is_gone(const char *file)
{
    struct stat status;

    return file && file[0] == '/' && file[1] != '/' && !text_after(file, "/tmp/perf-") &&
           stat(file, &status) < 0 && errno == ENOENT;
}

/* The function's texts point into the frame's. */
static struct function parse_frame(struct script *script, char *text, uint64_t time)
{
    struct function function = {.is_kernel = strtoull(text, &text, 16) > INT64_MAX};
    char *file = find_file(text);

    if (file) {
        *file = '\0';
        function.file = text_equal(file + 2, UNKNOWN) ? NULL : file + 2;
    }
    if (*text == ' ')
        text++;
    function.was_changed = function.file && has_changed(script, function.file, time);
    if (!function.was_changed && *text != '\0' && !text_equal(text, UNKNOWN))
        function.name = text;
    return function;
}

static size_t add_function(struct script *script, struct function function)
{
    struct profile *profile = script->profile;
    const char *name = function.name ? function.name : "";
    AUTO_FREE char *key = xasprintf("%d %zu %s%s", function.is_kernel, strlen(name), name,
                                    function.file ? function.file : "");
    const size_t *known = map_get(&script->functions, key);

    if (known)
        return *known;
    function.was_changed |= !function.name && is_gone(function.file);
    function.name = text_copy(function.name);
    function.file = text_copy(function.file);
    *(size_t *) map_make(&script->functions, key, sizeof(size_t)) = profile->n_functions;
    *ARRAY_APPEND(profile->functions, profile->n_functions) = function;
    return profile->n_functions - 1;
}

/*
 * Without frame pointers, the kernel takes other data for return addresses. So a chain ends at the
 * first caller that is in no mapping.
 */
static void read_frames(struct script *script, uint64_t time, struct stack *stack)
{
    bool is_in_user_mode = false, has_left_chain = false;

    for (char *text; (text = read_frame(script)); free(text)) {
        struct function function = parse_frame(script, text, time);

        has_left_chain |= is_in_user_mode && (function.is_kernel || !function.file);
        is_in_user_mode |= !function.is_kernel;
        if (!has_left_chain)
            *ARRAY_APPEND(stack->frames, stack->depth) = add_function(script, function);
    }
    if (stack->depth == 0)
        *ARRAY_APPEND(stack->frames, stack->depth) = add_function(script, (struct function){0});
    if (!script->is_at_end && script->line[0] == '\n')
        advance(script);
}

/* It takes over the sample's memory. */
static void add_sample(struct script *script, struct stack sample)
{
    struct profile *profile = script->profile;
    size_t room = sample.depth * sizeof("ffffffffffffffff") + strlen(sample.process) + 2;
    AUTO_FREE char *key = xcalloc(room, 1);
    const size_t *known;
    size_t length = 0;

    ARRAY_FOREACH (frame, sample.frames, sample.depth)
        length += (size_t) snprintf(key + length, room - length, "%zx ", *frame);
    snprintf(key + length, room - length, ":%s", sample.process);
    profile->samples++;
    profile->weight += sample.weight;
    known = map_get(&script->stacks, key);
    if (!known) {
        *(size_t *) map_make(&script->stacks, key, sizeof(size_t)) = profile->n_stacks;
        *ARRAY_APPEND(profile->stacks, profile->n_stacks) = sample;
        return;
    }
    profile->stacks[*known].samples++;
    profile->stacks[*known].weight += sample.weight;
    free(sample.process);
    free(sample.frames);
}

uint64_t script_parse(FILE *in, uint64_t period, struct profile *profile)
{
    struct script script = {in, .profile = profile};
    uint64_t n_parsed = 0, time, own_period;

    advance(&script);
    for (char *process; (process = read_heading(&script, &time, &own_period)); n_parsed++) {
        struct stack sample = {process, .samples = 1, .weight = MAX(MAX(period, own_period), 1)};

        if (text_equal(process, WAITING_NAME)) {
            for (char *text; (text = read_frame(&script));)
                free(text);
            advance(&script);
            free(process);
            continue;
        }
        read_frames(&script, time, &sample);
        add_sample(&script, sample);
    }

    map_clear(&script.functions);
    map_clear(&script.stacks);
    map_clear(&script.files);
    free(script.line);
    return n_parsed;
}
