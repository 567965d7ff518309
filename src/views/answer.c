// SPDX-License-Identifier: GPL-2.0-or-later
/* The top of a job's report. */
#include "views/text.h"

#include "findings/judge.h"

enum {
    BAR_WIDTH = 40
};

void print_items(struct printer *printer, const char *heading, struct strings lines)
{
    ARRAY_FOREACH (line, lines.items, lines.count)
        print_item(printer, line == lines.items ? heading : NULL, TONE_PLAIN, "%s", *line);
    strings_clear(&lines);
}

void title_write(struct printer *printer, int column, const json_t *job)
{
    static const char *const keys[] = {"user", "program"};
    AUTO_FREE char *title = job_title(job);
    AUTO_FREE char *extent = job_extent(job);
    struct cell verdict = job_verdict(job);

    ARRAY_FOREACH (key, keys, ARRAY_SIZE(keys))
        if (text_at(job, *key))
            text_append(&title, "  ", "%s", text_at(job, *key));
    print_at(printer, column, TONE_BOLD, "%s  %s", title, extent);
    if (printer->column + (int) (strlen("    Counts are ") + strlen(verdict.text)) <=
        printer->width)
        column = printer->column + 4;
    print_line(printer, column, verdict.tone, "Counts are %s", verdict.text);
    free(verdict.text);
}

/* Each part ends where the running total does, so the bar is always full. */
static void show_bar(struct printer *printer, const json_t *job)
{
    const json_t *time = value_at(job, "time");
    long double allocated = number_at(time, "allocated"), sum = 0;
    long width = printer->width - ITEM_COLUMN - (long) strlen("used 100%    idle 100%"), length = 0;
    AUTO_FREE char *waits = NULL;
    char bar[BAR_WIDTH + 1] = {0};

    if (!(allocated > 0))
        return;
    width = width < BAR_WIDTH ? width : BAR_WIDTH;
    ARRAY_FOREACH (part, time_parts, N_TIME_PARTS) {
        long double share = fmaxl(number_at(time, part->key), 0) / allocated;

        sum += share;
        while (length < lroundl(width * fminl(sum, 1)))
            bar[length++] = part->mark;
        if (!strchr("#.", part->mark) && (share >= 0.005 || strchr(bar, part->mark)))
            text_append(&waits, ", ", "%c %s %s", part->mark, part->words,
                        NUMBER(share, STYLE_SHARE));
    }
    print_item(printer, "Time", TONE_PLAIN, "used %s  %s  idle %s",
               NUMBER(number_at(time, "used") / allocated, STYLE_SHARE), bar,
               NUMBER(fmaxl(number_at(time, "idle"), 0) / allocated, STYLE_SHARE));
    if (waits)
        print_item(printer, NULL, TONE_PLAIN, "%s", waits);
    if (text_at(job, "partial/time/allocated"))
        print_item(printer, NULL, TONE_PLAIN, "(partial) %s",
                   text_at(job, "partial/time/allocated"));
    if (text_at(job, "partial/time/idle") && strchr(bar, '.'))
        print_item(printer, NULL, TONE_PLAIN, "idle includes any waits that were not measured");
}

static void show_findings(struct printer *printer, const json_t *job)
{
    const json_t *findings = json_object_get(job, "findings"), *finding;

    for (size_t i = 0; finding_is_found(finding = json_array_get(findings, i)); i++) {
        if (i == MAX_FINDINGS_SHOWN) {
            print_item(printer, NULL, TONE_PLAIN, "--json has more findings, which cost less.");
            break;
        }
        print_item(printer, i == 0 ? "Found" : NULL, TONE_DOUBT, "%s: %s", text_at(finding, "name"),
                   text_at(finding, "evidence"));
        if (text_at(finding, "advice"))
            print_item(printer, NULL, TONE_PLAIN, "%s", text_at(finding, "advice"));
    }
}

void answer_write(struct printer *printer, const json_t *job)
{
    AUTO_FREE char *sentence = job_sentence(job);
    AUTO_FREE char *fine = job_fine_topics(job);

    title_write(printer, 0, job);
    print_newline(printer);
    print_line(printer, 0, TONE_PLAIN, "%s", sentence);
    print_newline(printer);
    show_bar(printer, job);
    printer->keeps_utf8 = true;
    show_findings(printer, job);
    if (fine)
        print_item(printer, "Fine", TONE_GOOD, "%s", fine);
    print_items(printer, "Unknown", job_unknown_topics(job));
    printer->keeps_utf8 = false;
    print_items(printer, "Counts", job_caveats(job));
}
