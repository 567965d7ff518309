// SPDX-License-Identifier: GPL-2.0-or-later
/* Two jobs side by side. */
#include "views/text.h"

#include "findings/judge.h"

/* A smaller share of the longer job's time is noise. */
#define LEAST_CHANGE 0.02

static const struct change_words {
    const char *name, *label;
    enum style style;
    const char *unit;
    const char *slower, *faster; /* What it did, if this made it so. */
} change_words[] = {
    {"instructions", "Instructions", STYLE_SHORT, NULL, "did more work", "did less work"},
    {"cpu_time", "CPU time", STYLE_SECONDS, NULL, "needed more CPU time", "needed less CPU time"},
    {"ipc", "Instructions a cycle", STYLE_FIXED, NULL, "ran its instructions more slowly",
     "ran its instructions faster"},
    {"clock", "Clock, in GHz", STYLE_FIXED, NULL, "ran at a lower clock", "ran at a higher clock"},
    {"own", "Waits for its threads", STYLE_SECONDS, NULL, "waited more for its own threads",
     "waited less for its own threads"},
    {"others", "Waits for other tasks", STYLE_SECONDS, NULL, "lost more CPU time to other tasks",
     "lost less CPU time to other tasks"},
    {"throttled", "Throttling", STYLE_SECONDS, NULL, "was throttled more", "was throttled less"},
    {"io", "Waits for I/O", STYLE_SECONDS, NULL, "waited more for I/O", "waited less for I/O"},
    {"memory", "Waits for memory", STYLE_SECONDS, NULL, "waited more for memory",
     "waited less for memory"},
    {"parallelism", "CPUs at work", STYLE_FIXED, NULL, "had fewer CPUs at work",
     "had more CPUs at work"},
    {"program", "Program"},
    {"cpus", "CPUs allocated", STYLE_ROUGH},
    {"memory_limit", "Memory limit", STYLE_SCALED, "B"},
    {"cpu_model", "CPU model"},
    {"neighbours", "Neighbours"},
    {"nodes", "Nodes"},
};

static const struct change_words *words_for(const json_t *change)
{
    ARRAY_FOREACH (words, change_words, ARRAY_SIZE(change_words))
        if (text_equal(words->name, text_at(change, "name")))
            return words;
    return NULL;
}

static json_t *value_json(const json_t *change, const char *key)
{
    const struct change_words *words = words_for(change);

    if (json_is_number(value_at(change, key)))
        return text_json(NUMBER_IN(number_at(change, key), words->style, words->unit));
    return text_json(text_at(change, key) ? text_at(change, key) : "-");
}

static json_t *effect_json(long double seconds)
{
    AUTO_FREE char *text =
        xasprintf("%c%s", seconds < 0 ? '-' : '+', NUMBER(fabsl(seconds), STYLE_SECONDS));

    return text_json(isnan(seconds) ? NULL : fabsl(seconds) < 1e-3 ? "0 s" : text);
}

json_t *change_rows(const json_t *job, const json_t *base, const json_t *changes)
{
    long double before = number_at(base, "elapsed"), after = number_at(job, "elapsed");
    json_t *rows = json_array();
    const json_t *change;

    json_array_append_new(rows, OBJECT({"label", text_json("Elapsed")},
                                       {"before", text_json(NUMBER(before, STYLE_SECONDS))},
                                       {"after", text_json(NUMBER(after, STYLE_SECONDS))},
                                       {"effect", effect_json(after - before)}));
    for (size_t i = 0; (change = json_array_get(changes, i)); i++)
        json_array_append_new(rows,
                              OBJECT({"label", text_json(words_for(change)->label)},
                                     {"before", value_json(change, "before")},
                                     {"after", value_json(change, "after")},
                                     {"effect", effect_json(number_at(change, "seconds"))},
                                     {"seconds", json_deep_copy(value_at(change, "seconds"))}));
    return rows;
}

/* It names the causes that each explain a quarter of the change or more. */
char *changes_sentence(const json_t *job, const json_t *base, const json_t *changes)
{
    long double before = number_at(base, "elapsed"), after = number_at(job, "elapsed");
    AUTO_FREE char *causes = NULL;
    const json_t *change;

    if (flag_at(job, "running") || flag_at(base, "running"))
        return xstrdup(
            "One is still running, so these figures compare only what it has done so far.");
    if (isnan(number_at(json_array_get(changes, 0), "seconds")))
        return xstrdup(
            "They cannot be compared, since the time or the CPU time of one is unknown.");
    if (fabsl(after - before) < LEAST_CHANGE * fmaxl(before, after))
        return xstrdup("It took about as long.");
    for (size_t i = 0; (change = json_array_get(changes, i)); i++)
        if (number_at(change, "seconds") / (after - before) >= 0.25)
            text_append(&causes, ", and ", "%s",
                        after > before ? words_for(change)->slower : words_for(change)->faster);
    return xasprintf("It took %s %s (%s). It %s.", NUMBER(fabsl(after - before), STYLE_SECONDS),
                     after > before ? "longer" : "less", NUMBER(after / before - 1, STYLE_CHANGE),
                     causes ? causes : "has no one main cause");
}

static void show_job(struct printer *printer, const char *heading, const json_t *job)
{
    const json_t *finding = findings_first(job);

    print_at(printer, 0, TONE_BOLD, "%s", heading);
    title_write(printer, ITEM_COLUMN, job);
    if (finding)
        print_item(printer, NULL, TONE_DOUBT, "%s: %s", text_at(finding, "name"),
                   text_at(finding, "evidence"));
    print_items(printer, NULL, job_caveats(job));
}

void changes_write(struct printer *printer, const json_t *job, const json_t *base,
                   const json_t *changes)
{
    static const struct column columns[] = {
        {"", "label", .is_text = true},
        {"Before", "before"},
        {"After", "after"},
        {"Explains", "effect"},
    };
    AUTO_FREE char *sentence = changes_sentence(job, base, changes);
    json_auto_t *rows = change_rows(job, base, changes), *parts = json_array();
    const char *heading = "Also";
    json_t *row;

    show_job(printer, "After", job);
    show_job(printer, "Before", base);
    print_newline(printer);
    print_line(printer, 0, TONE_PLAIN, "%s", sentence);
    print_newline(printer);
    for (size_t i = 0; (row = json_array_get(rows, i)); i++)
        if (text_at(row, "effect"))
            json_array_append(parts, row);
    if (json_array_size(parts) > 0)
        table_write(printer, &(struct table){columns, ARRAY_SIZE(columns)}, parts);
    for (size_t i = 1; (row = json_array_get(rows, i)); i++) {
        if (text_at(row, "effect"))
            continue;
        if (heading)
            print_newline(printer);
        print_item(printer, heading, TONE_PLAIN, "%s: %s before, and %s after",
                   text_at(row, "label"), text_at(row, "before"), text_at(row, "after"));
        heading = NULL;
    }
}
