// SPDX-License-Identifier: GPL-2.0-or-later
/* Jobs as a table, one on each line. */
#include "cli/job/job.h"

#include <math.h>

#include "cli/format.h"

/* Where each column ends or starts, counted from the end of the names. */
enum {
    STARTED = 2,
    ELAPSED_END = 23,
    CPU_END = 33,
    IPC_END = 39,
    VERDICT = 41,
    FIGURES_WIDTH = 52,
};

static void write_row(struct printer *printer, int left, const char *name,
                      const struct job_total *job)
{
    AUTO_FREE char *started = format_date(job->from, "%m-%d %H:%M");
    AUTO_FREE char *elapsed = format_seconds(job->to - job->started);
    AUTO_FREE char *cputime = format_seconds(job->cputime / 1e9);
    AUTO_FREE char *ipc = format_fixed(figure_of(&job->formulas, "ipc"));
    AUTO_FREE char *gaps = job_gap_words(job);
    enum tone tone;
    const char *verdict = job_verdict(job, &tone);

    print_at(printer, 0, TONE_PLAIN, "%s", name);
    print_at(printer, left + STARTED - isnan(job->started), TONE_PLAIN, "%s%s",
             isnan(job->started) ? "<" : "", started);
    print_before(printer, left + ELAPSED_END, TONE_PLAIN, "%s", elapsed);
    print_before(printer, left + CPU_END, TONE_PLAIN, "%s", cputime);
    print_before(printer, left + IPC_END, TONE_PLAIN, "%s", ipc);
    print_at(printer, left + VERDICT, tone, "%s%s%s", verdict, gaps[0] ? ": " : "", gaps);
    print_newline(printer);
}

void jobs_write_table(const struct job_total *jobs, size_t count)
{
    AUTO(printer_close) struct printer printer = printer_open_wide(stdout);
    AUTO(strings_clear) struct strings names = {0};
    int left;

    ARRAY_FOREACH (job, jobs, count) {
        const struct run *run = job->runs[0];
        char *name = text_printable(run->id ? run->id : run->path);

        if (job->n_runs > 1)
            text_append(&name, " ", "(%zu nodes)", job->n_runs);
        strings_take(&names, name);
    }
    left = old_shorten_names(&names, printer.width - FIGURES_WIDTH);
    print_at(&printer, 0, TONE_BOLD, "Job");
    print_at(&printer, left + STARTED, TONE_BOLD, "Started");
    print_before(&printer, left + ELAPSED_END, TONE_BOLD, "Elapsed");
    print_before(&printer, left + CPU_END, TONE_BOLD, "CPU time");
    print_before(&printer, left + IPC_END, TONE_BOLD, "IPC");
    print_at(&printer, left + VERDICT, TONE_BOLD, "Complete");
    print_newline(&printer);
    for (size_t i = 0; i < count; i++)
        write_row(&printer, left, names.items[i], &jobs[i]);
}
