// SPDX-License-Identifier: GPL-2.0-or-later
#include "views/words.h"

#include "findings/judge.h"
#include "jobs/record.h"

/* A reason that holds for more topics than this is not followed by a list of them. */
enum {
    MAX_TOPICS_NAMED = 5
};

const struct time_part time_parts[N_TIME_PARTS] = {
    {"used", "used", '#'},
    {"own", "waiting for its own threads", 'o'},
    {"others", "waiting for other tasks", 'x'},
    {"throttled", "throttled by a quota", 't'},
    {"io", "waiting for I/O", 'i'},
    {"memory", "waiting for memory", 'm'},
    {"idle", "idle", '.'},
};

/* A user's id is a number, as a batch job's is, so it needs a word. */
char *job_label(const char *kind, const char *id, const char *path)
{
    return xasprintf("%s%s", text_equal(kind, "users") ? "uid " : "", id ? id : path);
}

char *job_title(const json_t *job)
{
    const char *id = text_at(job, "slurm/id") ? text_at(job, "slurm/id") : text_at(job, "id");
    AUTO_FREE char *label = job_label(text_at(job, "kind"), id, text_at(job, "path"));
    char *title = xasprintf("Job %s", label);

    if (number_at(job, "attempt") > 1)
        text_append(&title, " ", "#%s", NUMBER(number_at(job, "attempt"), STYLE_DIGITS));
    return title;
}

char *job_extent(const json_t *job)
{
    const json_t *nodes = json_object_get(job, "nodes");
    long double elapsed = number_at(job, "elapsed"), cpus = number_at(job, "cpus");
    char *text = isnan(elapsed) ? NULL : xstrdup(NUMBER(elapsed, STYLE_SECONDS));

    text_append(&text, " ", "on");
    if (!isnan(cpus))
        text_append(&text, " ", "%s of", NUMBER(cpus, STYLE_CPUS));
    if (json_array_size(nodes) > 1)
        text_append(&text, " ", "%s nodes", NUMBER(json_array_size(nodes), STYLE_COUNT));
    else
        text_append(&text, " ", "%s", text_at(json_array_get(nodes, 0), "host"));
    return text;
}

static char *describe_use(const json_t *job)
{
    const char *verb = flag_at(job, "running") ? "has used" : "used";
    long double seconds = number_at(job, "cpu_seconds"), elapsed = number_at(job, "elapsed");
    long double held = number_at(job, "time/allocated") / elapsed, used = seconds / elapsed;
    bool is_steady = held > 0.99 * number_at(job, "cpus");
    AUTO_FREE char *remark = NULL;

    if (isnan(seconds))
        return xstrdup("Its CPU time is unknown.");
    if (!isfinite(used))
        return xasprintf("It %s %s of CPU time.", verb, NUMBER(seconds, STYLE_SECONDS));
    if (!isfinite(held))
        return xasprintf("It %s %s, of an unknown allocation.", verb, NUMBER(used, STYLE_CPUS));
    if (is_steady && number_at(job, "cores") < held - 0.5)
        remark = xasprintf(", which are the threads of %s core%s",
                           NUMBER(number_at(job, "cores"), STYLE_COUNT),
                           number_at(job, "cores") == 1 ? "" : "s");
    return xasprintf("It %s %s of %s%s%s%s.", verb,
                     NUMBER(used, held < 1.5 || used < 0.095 ? STYLE_FIXED : STYLE_TENTHS),
                     is_steady ? "its " : "", NUMBER(held, STYLE_CPUS),
                     is_steady ? "" : " on average", remark ? remark : "");
}

char *job_sentence(const json_t *job)
{
    long double times_usual = number_at(job, "elapsed") / number_at(job, "usual/elapsed");
    char *text = describe_use(job);

    if (times_usual > 1.25)
        text_append(&text, " ", "It took %.1Lf times as long as usual.", times_usual);
    return text;
}

struct cell job_verdict(const json_t *job)
{
    if (json_is_false(json_object_get(job, "complete")))
        return (struct cell){xstrdup("partial"), TONE_BAD};
    if (!flag_at(job, "complete"))
        return (struct cell){xstrdup("in doubt"), TONE_DOUBT};
    return (struct cell){
        xstrdup(flag_at(job, "running") || flag_at(job, "may_resume") ? "whole so far" : "whole"),
        TONE_GOOD};
}

struct cell verdict_cell(const json_t *row)
{
    const char *gaps = text_at(row, "gaps");

    if (!gaps)
        return (struct cell){xstrdup("unknown"), TONE_DOUBT};
    if (gaps[0] != '\0')
        return (struct cell){xasprintf("partial: %s", gaps), TONE_BAD};
    return (struct cell){
        xstrdup(flag_at(row, "running") || number_at(row, "running") > 0 ? "so far" : "whole"),
        TONE_GOOD};
}

static char *describe_doubt(const json_t *job, const char *doubt)
{
    const json_t *missing = json_object_get(job, "missing_nodes");

    if (text_equal(doubt, doubt_meanings[DOUBT_UNWATCHED]))
        return xasprintf(
            "it may also have run on %s%s not watched then", text_at(job, "first_unseen_node"),
            number_at(job, "unseen_nodes") > 1 ? " and other nodes, which were" : ", which was");
    if (text_equal(doubt, doubt_meanings[DOUBT_MISSING_NODES]))
        return xasprintf("Slurm also gave it %s%s, of which no samples were read",
                         json_string_value(json_array_get(missing, 0)),
                         json_array_size(missing) > 1 ? " and other nodes" : "");
    return xstrdup(doubt);
}

struct strings job_caveats(const json_t *job)
{
    const json_t *doubts = json_object_get(job, "doubts");
    long double missed = number_at(job, "missed") / 1e9;
    unsigned gaps = gaps_parse(text_at(job, "gaps"));
    struct strings lines = {0};

    if (gaps != 0 && missed > 0)
        strings_take(&lines,
                     xasprintf("partial: they lack %s of CPU time, which is %s",
                               NUMBER(missed, STYLE_SECONDS),
                               NUMBER(missed / number_at(job, "cpu_seconds"), STYLE_PERCENT)));
    else if (gaps != 0)
        strings_take(&lines, xstrdup("partial: they may lack a part, of unknown size"));
    else if (json_array_size(doubts) > 0)
        strings_take(&lines, xstrdup("unknown: they may not be the whole job's"));
    else if (flag_at(job, "running"))
        strings_take(&lines, xstrdup("whole so far: it had not ended by the last sample"));
    else if (flag_at(job, "may_resume"))
        strings_take(&lines, xstrdup("whole so far: its steps have ended, but more may follow"));
    for (enum job_gap gap = 0; gap < N_GAPS; gap++)
        if (gaps >> gap & 1)
            strings_take(&lines, xasprintf("%s: %s", gap_kinds[gap].word, gap_kinds[gap].meaning));
    for (size_t i = 0; i < json_array_size(doubts); i++)
        strings_take(&lines, describe_doubt(job, json_string_value(json_array_get(doubts, i))));
    return lines;
}

char *job_fine_topics(const json_t *job)
{
    const json_t *findings = json_object_get(job, "findings"), *finding;
    AUTO(strings_clear) struct strings told = {0};
    char *text = NULL;

    for (size_t i = 0; (finding = json_array_get(findings, i)); i++)
        if (text_at(finding, "topic") && (!text_equal(text_at(finding, "state"), "ruled_out") ||
                                          text_at(finding, "explained_by")))
            strings_find_or_add(&told, text_at(finding, "topic"));
    for (size_t i = 0; (finding = json_array_get(findings, i)); i++) {
        const char *topic = text_at(finding, "topic");

        if (topic && !strings_has(&told, topic)) {
            strings_take(&told, xstrdup(topic));
            text_append(&text, "; ", "%s", topic);
        }
    }
    return text;
}

struct strings job_unknown_topics(const json_t *job)
{
    const json_t *findings = json_object_get(job, "findings"), *finding;
    AUTO_FREE struct strings *topics = xcalloc(json_array_size(findings) + 1, sizeof(*topics));
    AUTO(strings_clear) struct strings reasons = {0};
    struct strings lines = {0};
    char *last = NULL;

    for (size_t i = 0; (finding = json_array_get(findings, i)); i++) {
        const char *topic = text_at(finding, "topic"), *why = text_at(finding, "evidence");

        if (text_equal(text_at(finding, "state"), "unknown"))
            strings_find_or_add(&topics[strings_find_or_add(&reasons, why ? why : "")],
                                topic ? topic : text_at(finding, "name"));
    }
    for (size_t i = 0; i < reasons.count; i++) {
        AUTO_FREE char *names = strings_join(&topics[i], ", ");

        if (topics[i].count > MAX_TOPICS_NAMED && !last)
            last = xasprintf("all else: %s", reasons.items[i]);
        else
            strings_take(&lines, xasprintf("%s: %s", names, reasons.items[i]));
        strings_clear(&topics[i]);
    }
    if (last)
        strings_take(&lines, last);
    return lines;
}
