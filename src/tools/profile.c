// SPDX-License-Identifier: GPL-2.0-or-later
#include "tools/profile.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/file.h"
#include "render/message.h"

void profile_clear(struct profile *profile)
{
    ARRAY_FOREACH (function, profile->functions, profile->n_functions) {
        free(function->name);
        free(function->file);
    }
    ARRAY_FOREACH (stack, profile->stacks, profile->n_stacks) {
        free(stack->process);
        free(stack->frames);
    }
    free(profile->functions);
    free(profile->stacks);
    json_decref(profile->record);
}

static void write_line(FILE *out, json_t *value)
{
    json_dumpf(value, out, JSON_COMPACT);
    fputc('\n', out);
    json_decref(value);
}

static json_t *stack_json(const struct stack *stack)
{
    json_t *frames = json_array();

    ARRAY_FOREACH (frame, stack->frames, stack->depth)
        json_array_append_new(frames, whole_json(*frame));
    return OBJECT({"process", text_json(stack->process)}, {"samples", whole_json(stack->samples)},
                  {"weight", whole_json(stack->weight)}, {"frames", frames});
}

void profile_format(struct profile *profile, char **ret_record, char **ret_stacks)
{
    size_t length;
    FILE *out = xopen_memstream(ret_stacks, &length);

    ARRAY_FOREACH (function, profile->functions, profile->n_functions)
        write_line(out, OBJECT({"function", text_json(function->name)},
                               {"file", text_json(function->file)},
                               {"kernel", json_boolean(function->is_kernel)},
                               {"changed", json_boolean(function->was_changed)}));
    ARRAY_FOREACH (stack, profile->stacks, profile->n_stacks)
        write_line(out, stack_json(stack));
    xclose_memstream(out);
    json_object_update_new(profile->record, OBJECT({"format", whole_json(PROFILE_FORMAT)},
                                                   {"samples", whole_json(profile->samples)},
                                                   {"weight", whole_json(profile->weight)},
                                                   {"lost", whole_json(profile->lost)},
                                                   {"throttled", whole_json(profile->throttled)}));
    *ret_record = json_dumps(profile->record, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    if (!*ret_record)
        out_of_memory();
    text_append(ret_record, "", "\n");
}

static bool get_count(const json_t *value, uint64_t *ret)
{
    *ret = (uint64_t) json_integer_value(value);
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

static bool parse_function(const json_t *line, struct profile *profile)
{
    *ARRAY_APPEND(profile->functions, profile->n_functions) =
        (struct function){text_copy(text_at(line, "function")), text_copy(text_at(line, "file")),
                          flag_at(line, "kernel"), flag_at(line, "changed")};
    return json_object_get(line, "function") != NULL;
}

static bool parse_stack(const json_t *line, struct profile *profile)
{
    struct stack *stack = ARRAY_APPEND(profile->stacks, profile->n_stacks);
    const json_t *frames = json_object_get(line, "frames");
    uint64_t index;

    for (size_t i = 0; i < json_array_size(frames); i++) {
        if (!get_count(json_array_get(frames, i), &index) || index >= profile->n_functions)
            return false;
        *ARRAY_APPEND(stack->frames, stack->depth) = (size_t) index;
    }
    stack->process = text_copy(text_at(line, "process"));
    return stack->process && stack->depth > 0 &&
           get_count(json_object_get(line, "samples"), &stack->samples) && stack->samples > 0 &&
           get_count(json_object_get(line, "weight"), &stack->weight) && stack->weight > 0;
}

static int parse_record(const char *text, struct profile *profile, char **why)
{
    json_t *record = profile->record = json_loads(text, 0, NULL);
    uint64_t format;

    if (!get_count(json_object_get(record, "format"), &format) || format == 0)
        return fail(why, -EINVAL, PROFILE_RECORD " is damaged, or is not from record");
    if (format > PROFILE_FORMAT)
        return fail(why, -EINVAL, "it has format %ju, which needs a later pcp perfevent",
                    (uintmax_t) format);
    if (!get_count(json_object_get(record, "samples"), &profile->samples) ||
        !get_count(json_object_get(record, "weight"), &profile->weight) ||
        !get_count(json_object_get(record, "lost"), &profile->lost) ||
        !get_count(json_object_get(record, "throttled"), &profile->throttled))
        return fail(why, -EINVAL, PROFILE_RECORD " is damaged: it lacks a total");
    return 0;
}

static bool adds_up(const struct profile *profile)
{
    uint64_t samples = profile->samples, weight = profile->weight;

    ARRAY_FOREACH (stack, profile->stacks, profile->n_stacks) {
        if (stack->samples > samples || stack->weight > weight)
            return false;
        samples -= stack->samples;
        weight -= stack->weight;
    }
    return samples == 0 && weight == 0;
}

int profile_parse(const char *record, const char *stacks, struct profile *profile, char **why)
{
    int r = parse_record(record, profile, why);

    if (r < 0)
        return r;
    for (size_t number = 1; *stacks != '\0'; number++) {
        size_t length = strcspn(stacks, "\n");
        json_t *line = json_loadb(stacks, length, 0, NULL);
        bool is_valid =
            (json_object_get(line, "frames") ? parse_stack : parse_function)(line, profile);

        json_decref(line);
        if (!is_valid)
            return fail(why, -EINVAL, PROFILE_STACKS " is damaged at line %zu", number);
        stacks += length + (stacks[length] == '\n');
    }
    if (!adds_up(profile))
        return fail(why, -EINVAL,
                    PROFILE_STACKS " is cut short or damaged: its samples do not add up to those "
                                   "in " PROFILE_RECORD);
    return 0;
}

static void write_file(const char *folder, const char *name, const char *text)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    int r = file_replace(path, text);

    if (r < 0)
        quit(EXIT_FAILURE, UNFINISHED "cannot write %s: %s", folder, path, strerror(-r));
}

void profile_write(struct profile *profile, const char *folder)
{
    AUTO_FREE char *record = NULL, *stacks = NULL;

    profile_format(profile, &record, &stacks);
    write_file(folder, PROFILE_STACKS, stacks);
    write_file(folder, PROFILE_RECORD, record);
}

static int read_file(const char *folder, const char *name, char **ret)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

    return file_read(path, FILE_NO_WAIT, INT_MAX, ret, NULL);
}

void profile_read(const char *folder, struct profile *profile)
{
    AUTO_FREE char *log = xasprintf("%s/" PROFILE_PERF_LOG, folder);
    AUTO_FREE char *record = NULL, *stacks = NULL, *why = NULL;
    int r = read_file(folder, PROFILE_RECORD, &record);

    if (r == -ENOENT && access(log, F_OK) == 0)
        set_reason(&why, "it is unfinished: record is still running, or failed, or was killed");
    else if (r < 0)
        set_reason(&why, PROFILE_RECORD ": %s; give a folder that 'pcp perfevent record' has made",
                   strerror(-r));
    else if ((r = read_file(folder, PROFILE_STACKS, &stacks)) == 0)
        profile_parse(record, stacks, profile, &why);
    else if (parse_record(record, profile, &why) == 0) /* A later format may have other files. */
        set_reason(&why, PROFILE_STACKS ": %s", strerror(-r));
    if (why)
        quit(EXIT_FAILURE, "cannot read %s: %s", folder, why);
}
