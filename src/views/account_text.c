// SPDX-License-Identifier: GPL-2.0-or-later
/* The part of a job's report that shows its account, from the attempt's JSON. */
#include "views/text.h"

enum {
    MAX_NAMES_SHOWN = 4
};

struct phrase {
    const char *key;
    const char *words;
};

static const struct phrase waits[] = {
    {"own", "for its own threads"}, {"others", "for other tasks"},
    {"throttled", "throttled"},     {"io", "for I/O"},
    {"memory", "for memory"},
};

/* A whole group comes before its members, and is named in their place if all share one reason. */
static const struct phrase subjects[] = {
    {"user", "owner"},
    {"cpus", "allocation"},
    {"time/allocated", "efficiency"},
    {"waits", "waits"},
    {"waits/own", "waits for its own threads"},
    {"waits/others", "waits for other tasks"},
    {"waits/throttled", "throttling"},
    {"waits/io", "waits for I/O"},
    {"waits/memory", "waits for memory"},
    {"memory", "memory"},
    {"memory/peak", "peak memory"},
    {"io", "I/O"},
    {"steps", "steps"},
    {"ranks", "ranks"},
    {"programs", "programs"},
    {"neighbours", "neighbours"},
};

/* Takes over the text, which may be NULL. A line of figures that lack a part says so. */
static void show_line(struct printer *printer, const char *heading, const json_t *job,
                      const char *key, char *text)
{
    if (text)
        print_item(printer, heading, TONE_PLAIN, "%s%s",
                   value_at(value_at(job, "partial"), key) ? "(partial) " : "", text);
    free(text);
}

static char *describe_waits(const json_t *job)
{
    bool is_any_known = false;
    char *text = NULL;

    ARRAY_FOREACH (wait, waits, ARRAY_SIZE(waits)) {
        long double seconds = number_at(value_at(job, "waits"), wait->key);

        is_any_known |= !isnan(seconds);
        if (seconds > 0)
            text_append(&text, ", ", "%s %s", NUMBER(seconds, STYLE_SECONDS), wait->words);
    }
    if (text)
        text_append(&text, ", ", "summed over its threads");
    else if (is_any_known)
        text = xstrdup(value_at(job, "unknown/waits") ? "none of those measured" : "none");
    return text;
}

static char *describe_memory(const json_t *job)
{
    long double peak = number_at(job, "memory/peak"), limit = number_at(job, "memory/limit");
    long double kills = number_at(job, "memory/oom_kills");
    char *text = NULL;

    if (!isnan(peak))
        text = xasprintf("peak %s, including the page cache", NUMBER_IN(peak, STYLE_SCALED, "B"));
    if (!isnan(limit))
        text_append(&text, "; ", "limit %s", NUMBER_IN(limit, STYLE_SCALED, "B"));
    if (text && json_array_size(value_at(job, "nodes")) > 1)
        text_append(&text, "; ", "summed over its nodes");
    if (kills > 0)
        text_append(&text, "; ", "%s killed for lack of memory", NUMBER(kills, STYLE_COUNT));
    return text;
}

static char *describe_io(const json_t *job)
{
    long double read = number_at(job, "io/read_bytes"), written = number_at(job, "io/write_bytes");

    if (isnan(read) && isnan(written))
        return NULL;
    return xasprintf("%s read, %s written", NUMBER_IN(read, STYLE_SCALED, "B"),
                     NUMBER_IN(written, STYLE_SCALED, "B"));
}

static char *describe_largest(const json_t *list)
{
    long double rest = 0;
    size_t n_shown = 0;
    char *text = NULL;

    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        const char *kind = text_at(entry, "kind"), *name = text_at(entry, "name");

        if (text_equal(name, "*") || n_shown++ >= MAX_NAMES_SHOWN)
            rest += number_at(entry, "used");
        else
            text_append(&text, ", ", "%s%s%s%s %s", name, kind ? " (" : "", kind ? kind : "",
                        kind ? ")" : "", NUMBER(number_at(entry, "used"), STYLE_SECONDS));
    }
    if (rest > 0)
        text_append(&text, ", ", "%s %s", text ? "the rest" : "unnamed",
                    NUMBER(rest, STYLE_SECONDS));
    return text;
}

static char *describe_spread(const json_t *spread, const char *noun)
{
    if (!(number_at(spread, "count") > 1))
        return NULL;
    return xasprintf(
        "%s, which used from %s (%s %s) to %s (%s %s)",
        NUMBER(number_at(spread, "count"), STYLE_COUNT),
        NUMBER(number_at(spread, "least"), STYLE_SECONDS), noun, text_at(spread, "least_name"),
        NUMBER(number_at(spread, "most"), STYLE_SECONDS), noun, text_at(spread, "most_name"));
}

/* Of a key, or of a group whose members all have the same one. Otherwise NULL. */
static const char *find_reason(const json_t *job, const char *key)
{
    json_t *reasons = (json_t *) value_at(value_at(job, "unknown"), key), *reason;
    const char *member, *common = NULL;

    if (json_object_size(reasons) != json_object_size(value_at(job, key)))
        return NULL;
    json_object_foreach (reasons, member, reason) {
        if (common && !text_equal(common, json_string_value(reason)))
            return NULL;
        common = json_string_value(reason);
    }
    return common ? common : json_string_value(reasons);
}

struct strings job_unknown_facts(const json_t *job)
{
    AUTO(strings_clear) struct strings reasons = {0};
    struct strings lines = {0};
    char *names[ARRAY_SIZE(subjects)] = {0};
    const char *named = NULL;

    ARRAY_FOREACH (subject, subjects, ARRAY_SIZE(subjects)) {
        const char *reason = find_reason(job, subject->key);

        if (!reason || (named && text_after(subject->key, named)))
            continue;
        named = subject->key;
        text_append(&names[strings_find_or_add(&reasons, reason)], ", ", "%s", subject->words);
    }
    for (size_t i = 0; i < reasons.count; i++) {
        strings_take(&lines, xasprintf("%s: %s", names[i], reasons.items[i]));
        free(names[i]);
    }
    return lines;
}

void account_write(struct printer *printer, const json_t *job)
{
    show_line(printer, "Waits", job, "waits", describe_waits(job));
    show_line(printer, "Memory", job, "memory", describe_memory(job));
    show_line(printer, "I/O", job, "io", describe_io(job));
    show_line(printer, "Steps", job, "steps", describe_largest(value_at(job, "steps")));
    show_line(printer, "Ranks", job, "ranks",
              describe_spread(value_at(job, "spread/ranks"), "rank"));
    show_line(printer, "CPUs", job, "cpu_use",
              describe_spread(value_at(job, "spread/cpus"), "CPU"));
    show_line(printer, "Programs", job, "programs", describe_largest(value_at(job, "programs")));
    show_line(printer, "Neighbours", job, "neighbours",
              describe_largest(value_at(job, "neighbours")));
}
