// SPDX-License-Identifier: GPL-2.0-or-later
#include "jobs/sacct.h"

#include <errno.h>
#include <math.h>
#include <regex.h>
#include <stdlib.h>

#include "base/child.h"
#include "base/clock.h"

/* The name comes last, since it may hold the separator. */
#define FIELDS "--format=JobIDRaw,JobID,State,Start,End,UID,NodeList,"
#define OLD_FORMAT FIELDS "JobName"
#define NEW_FORMAT FIELDS "SLUID,OriginalSLUID,JobName"

enum {
    PATIENCE_SECONDS = 3,
    MAX_NODES = 100000,
};

char *sacct_parse_id(const char *text)
{
    regmatch_t parts[2];
    regex_t form;
    bool is_id;

    if (regcomp(&form, "^([0-9]+([_+][0-9]+)?|s[0-9A-Z]{13})(\\.([0-9]+|batch|extern))?$",
                REG_EXTENDED) != 0)
        out_of_memory();
    is_id = regexec(&form, text, ARRAY_SIZE(parts), parts, 0) == 0;
    regfree(&form);
    return is_id ? xstrndup(text, (size_t) parts[1].rm_eo) : NULL;
}

/* A warning is no job, and one that has not started has no cgroup. Both are passed over. */
static void take_line(struct sacct *sacct, const char *line, bool has_sluids)
{
    AUTO_FREE char *copy = xstrdup(line);
    struct sacct_job job = {0};
    const char *start, *end, *uid;
    const char **fields[] = {&job.number, &job.id,    &job.state, &start,          &end,
                             &uid,        &job.nodes, &job.sluid, &job.first_sluid};
    char *rest = copy;

    ARRAY_FOREACH (field, fields + 0, ARRAY_SIZE(fields) - (has_sluids ? 0 : 2))
        **field = strsep(&rest, "|");
    job.name = rest;
    if (!rest || !text_made_of(job.number, DIGITS) || parse_double(start, &job.start) < 0 ||
        parse_u64(uid, &job.uid) < 0)
        return;
    if (text_equal(end, "Unknown"))
        job.end = INFINITY;
    else if (parse_double(end, &job.end) < 0)
        return;
    job.number = take_pointer(&copy);
    *ARRAY_APPEND(sacct->jobs, sacct->count) = job;
}

static int ask_for_epoch_seconds(const void *context)
{
    (void) context;
    return setenv("SLURM_TIME_FORMAT", "%s", 1) < 0 ? -errno : 0;
}

/* Returns 0, 1 if sacct failed, or -errno. */
static int run_sacct(const char *ids, const char *format, uint64_t deadline, char **ret_output)
{
    AUTO_FREE char *jobs = xasprintf("--jobs=%s", ids);
    const char *argv[] = {"sacct",       "--allocations", "--duplicates", "--noheader",
                          "--parsable2", format,          jobs,           NULL};
    int status;
    int r = child_capture((struct child_options){argv, .prepare = ask_for_epoch_seconds}, deadline,
                          ret_output, &status);

    return r < 0 ? r : status != 0;
}

/* Most hosts have no sacct, and a Slurm need not store accounts. Neither is a fault. */
static bool has_no_accounts(int r, const char *output)
{
    return r == -ENOENT || r == -EACCES ||
           (r > 0 && strstr(output, "accounting storage is disabled"));
}

static char *describe_failure(int r, const struct strings *lines)
{
    if (r == -ETIMEDOUT)
        return xasprintf("sacct did not answer in %d s", PATIENCE_SECONDS);
    if (r < 0)
        return xasprintf("sacct failed (%s)", strerror(-r));
    return xasprintf("sacct failed (%.200s)", lines->count > 0 ? lines->items[0] : "no message");
}

void sacct_ask(struct sacct *sacct, const char *ids, struct strings *warnings)
{
    uint64_t deadline = clock_now() + PATIENCE_SECONDS * SECOND;
    AUTO(strings_clear) struct strings lines = {0};
    AUTO_FREE char *output = NULL;
    int r = run_sacct(ids, NEW_FORMAT, deadline, &output);

    /* An older sacct names the field that it does not know. */
    bool has_sluids = !(r > 0 && strstr(output, "SLUID"));

    if (!has_sluids) {
        free_pointer(&output);
        r = run_sacct(ids, OLD_FORMAT, deadline, &output);
    }
    sacct->was_asked = true;
    lines = strings_split(output, "\n");
    if (r == 0) {
        ARRAY_FOREACH (line, lines.items, lines.count)
            take_line(sacct, *line, has_sluids);
    } else if (!has_no_accounts(r, output)) {
        AUTO_FREE char *failure = describe_failure(r, &lines);

        strings_take(warnings,
                     xasprintf("%s; Slurm's names, nodes and other ids are left out", failure));
    }
}

void sacct_clear(struct sacct *sacct)
{
    ARRAY_FOREACH (job, sacct->jobs, sacct->count)
        free((char *) job->number);
    free(sacct->jobs);
    *sacct = (struct sacct){0};
}

bool sacct_job_has_id(const struct sacct_job *job, const char *id)
{
    return id && (text_equal(id, job->number) || text_equal(id, job->id) ||
                  text_equal(id, job->sluid) || text_equal(id, job->first_sluid));
}

/* Replaces each name with one for each number in ranges such as 01-04,7. */
static bool append_numbers(struct strings *names, const char *text)
{
    AUTO(strings_clear) struct strings ranges = strings_split(text, ","), stems = *names;

    *names = (struct strings){0};
    ARRAY_FOREACH (range, ranges.items, ranges.count) {
        char *dash = strchr(*range, '-');
        uint64_t first, last;

        if (dash)
            *dash = '\0';
        if (parse_u64(*range, &first) < 0 || parse_u64(dash ? dash + 1 : *range, &last) < 0 ||
            last - first >= MAX_NODES ||
            names->count + (last - first + 1) * stems.count > MAX_NODES)
            return false;
        for (uint64_t i = 0; i <= last - first; i++)
            ARRAY_FOREACH (stem, stems.items, stems.count)
                strings_take(names, xasprintf("%s%0*ju", *stem, (int) strlen(*range),
                                              (uintmax_t) (first + i)));
    }
    return names->count > 0;
}

/* Adds the names of the list's first item, such as r[1-2]n[01-04], and moves past its comma. */
static bool expand_item(const char **list, struct strings *nodes)
{
    AUTO(strings_clear) struct strings names = {0};
    const char *at = *list;

    strings_take(&names, xstrdup(""));
    while (*at != '\0' && *at != ',') {
        bool has_ranges = *at == '[';
        size_t length = strcspn(at + has_ranges, has_ranges ? "]" : "[,");
        AUTO_FREE char *piece = xstrndup(at + has_ranges, length);

        at += has_ranges + length;
        if (has_ranges && (*at++ != ']' || !append_numbers(&names, piece)))
            return false;
        if (!has_ranges)
            ARRAY_FOREACH (name, names.items, names.count)
                text_append(name, "", "%s", piece);
    }
    ARRAY_FOREACH (name, names.items, names.count)
        strings_take(nodes, take_pointer(name));
    *list = at + (*at == ',');
    return nodes->count <= MAX_NODES;
}

struct strings sacct_job_nodes(const struct sacct_job *job)
{
    struct strings nodes = {0};

    for (const char *list = job->nodes; *list != '\0';) {
        if (!expand_item(&list, &nodes)) {
            strings_clear(&nodes);
            break;
        }
    }
    return nodes;
}

json_t *sacct_job_json(const struct sacct_job *job)
{
    if (!job)
        return json_null();
    return OBJECT({"name", text_json(job->name)}, {"state", text_json(job->state)},
                  {"id", text_json(job->id)}, {"number", text_json(job->number)},
                  {"sluid", text_json(job->sluid)}, {"nodes", text_json(job->nodes)});
}
