// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent top */
#include "tools/top/top.h"

#include <limits.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cli.h"
#include "cli/job_options.h"
#include "client/archives.h"
#include "render/screen.h"

struct display {
    bool is_screen;
    uint64_t gap;       /* Between two samples of a host, and two screens of an archive. */
    uint64_t n_samples; /* 0 for no limit. */
};

static void show(const struct top *top, const struct display *display, bool is_first)
{
    if (as_json) {
        write_json(stdout, json_incref(top->interval));
    } else if (display->is_screen) {
        top_write_text(top, screen_clear());
    } else {
        fputs(is_first ? "" : "\n", stdout);
        top_write_text(top, INT_MAX);
    }
}

/* False if the user has quit. */
static bool wait_until(const struct top *top, const struct display *display, uint64_t deadline)
{
    struct timespec moment = clock_span(deadline);
    enum screen_event event;

    if (!display->is_screen)
        return top->reader.archive ||
               clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &moment, NULL) == 0;
    while ((event = screen_wait(deadline)) == SCREEN_NEEDS_REDRAW)
        if (top->interval)
            show(top, display, false);
        else
            screen_clear();
    return event != SCREEN_QUIT;
}

static void follow(struct top *top, const struct display *display)
{
    AUTO_FREE char *why = NULL;
    uint64_t n_shown = 0;
    int r;

    while ((r = reader_next(&top->reader, &why)) > 0) {
        uint64_t deadline = clock_now() + display->gap;
        bool is_new = top_update(top);

        if (is_new)
            show(top, display, n_shown++ == 0);
        if (is_new && n_shown == display->n_samples)
            return;
        if ((is_new || !top->reader.archive) && !wait_until(top, display, deadline))
            return;
    }
    if (r < 0)
        quit(EXIT_FAILURE, "%s", why);
}

/* PCP passes over a lost volume without a word. */
static void check_archives(const char *list)
{
    AUTO(archives_clear) struct archives archives = {0};

    archives_find(list, &archives, NULL);
    ARRAY_FOREACH (archive, archives.items, archives.count)
        if (archive->fault)
            quit(EXIT_FAILURE, "%s", archive->fault);
}

static void watch(struct top *top, const struct display *display)
{
    top_start(top);
    if (display->is_screen) {
        screen_open();
        before_quitting = screen_close;
    }
    follow(top, display);
    screen_close();

    /* The second screen goes with the program, so the last table is put where it stays. */
    if (display->is_screen && top->interval && (display->n_samples > 0 || top->reader.archive))
        top_write_text(top, INT_MAX);
    if (top->reader.damage)
        quit(EXIT_FAILURE, "the archive is cut off or damaged: %s", top->reader.damage);
    check_archives(top->reader.archive);
    if (!top->interval && top->reader.archive)
        quit(EXIT_FAILURE, "the archive has fewer than two samples of these metrics");
}

static enum top_scope scope_named(const char *word)
{
    static const char *const words[N_TOP_SCOPES] = {"job", "cpu", "package"};

    for (enum top_scope scope = 0; scope < N_TOP_SCOPES; scope++)
        if (strcasecmp(word, words[scope]) == 0)
            return scope;
    quit(EXIT_USAGE, "--by %s: write job, cpu or package", word);
}

static int run(int argc, char **argv)
{
    enum {
        OPTION_BY = OPTION_OWN,
        OPTION_SORT
    };
    static const struct option options[] = {
        COMMON_OPTIONS,
        {"by", required_argument, NULL, OPTION_BY},
        {"sort", required_argument, NULL, OPTION_SORT},
        {0},
    };
    static struct rules rules; /* These last as long as the program. */
    static struct top top = {.rules = &rules};
    struct pcp_options pcp = pcp_options_inherit();
    struct display display = {0};

    for (int option; (option = next_option(argc, argv, "a:h:s:S:t:T:", options)) != -1;) {
        if (option == OPTION_BY)
            top.scope = scope_named(optarg);
        else if (option == OPTION_SORT)
            top.sort_name = optarg;
        else
            pcp_options_set(&pcp, option, optarg);
    }
    if (optind < argc)
        quit(EXIT_USAGE, "top takes no '%s'; see 'pcp perfevent top --help'", argv[optind]);
    if (pcp.samples && (parse_u64(pcp.samples, &display.n_samples) < 0 || display.n_samples == 0))
        quit(EXIT_USAGE, "-s %s: write a number of samples from 1", pcp.samples);
    display.gap = pcp_options_interval(&pcp);
    display.is_screen = !as_json && isatty(STDOUT_FILENO) && !text_equal(getenv("TERM"), "dumb");
    rules = rules_of_site(NULL);
    pcp_options_open(&pcp, &top.reader);
    watch(&top, &display);
    return EXIT_SUCCESS;
}

const struct subcommand top_subcommand = {
    "top",
    "show the busiest jobs, CPUs or packages",
    "Usage: pcp perfevent top [options]\n"
    "Shows the busiest jobs, CPUs or packages, with their IPC, cache misses and\n"
    "top-down shares, and marks a job that has a finding. On a terminal it redraws,\n"
    "and q quits.\n"
    "\n"
    "  --by WHAT    job (the default), cpu or package\n"
    "  --sort NAME  name, cpus, efficiency, waiting, clock, ipc, misses, or any\n"
    "               formula or event\n"
    "  -s SAMPLES   stop after so many\n"
    "  -t INTERVAL  the time between them (1 s)\n"
    "  -h HOST      ask pmcd on HOST\n"
    "  -a ARCHIVE   replay an archive; -S and -T give the times to start and stop\n"
    "  --json       write one JSON object for each sample\n"
    "\n"
    "Example: pcp -h node17 perfevent top --sort misses\n",
    run,
    .reads_pcp = true,
};
