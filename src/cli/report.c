// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent report */
#include "tools/report/report.h"

#include <stdlib.h>

#include "cli/cli.h"
#include "pages/pages.h"

enum {
    OPTION_CALLERS = OPTION_OWN,
    OPTION_FOLDED,
    OPTION_HTML,
};

/* A flame graph viewer reads standard output, so the warnings go to standard error. */
static void write_folded(const struct strings *lines, const json_t *warnings)
{
    AUTO(printer_close) struct printer printer = printer_open(stdout);

    for (size_t i = 0; i < json_array_size(warnings); i++)
        say("%s", text_at(json_array_get(warnings, i), "text"));
    ARRAY_FOREACH (line, lines->items, lines->count)
        fprintf(printer.out, "%s\n", *line);
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {COMMON_OPTIONS,
                                            {"callers", no_argument, NULL, OPTION_CALLERS},
                                            {"folded", no_argument, NULL, OPTION_FOLDED},
                                            {"html", required_argument, NULL, OPTION_HTML},
                                            {0}};
    const char *html = NULL;
    bool with_callers = false, is_folded = false;
    AUTO(profile_clear) struct profile profile = {0};
    AUTO(strings_clear) struct strings lines = {0};
    json_auto_t *report = NULL;

    for (int option; (option = next_option(argc, argv, "", options)) != -1;) {
        if (option == OPTION_CALLERS)
            with_callers = true;
        else if (option == OPTION_FOLDED)
            is_folded = true;
        else
            html = optarg;
    }
    if (with_callers && is_folded)
        quit(EXIT_USAGE, "give --callers or --folded, not both");
    if (html && (with_callers || is_folded || as_json))
        quit(EXIT_USAGE, "--html writes a page, so leave out --callers, --folded and --json");
    if (argc - optind > 1)
        quit(EXIT_USAGE, "report takes one folder, which 'pcp perfevent record' has made");

    profile_read(optind < argc ? argv[optind] : PROFILE_FOLDER, &profile);
    report = report_json(&profile, as_json);
    if (is_folded || html) {
        lines = fold_stacks(&profile);
        set_at(report, "folded", strings_json(&lines));
    }
    if (html)
        page_write_flame(html, report, &lines);
    else if (as_json)
        write_json(stdout, json_incref(report));
    else if (is_folded)
        write_folded(&lines, value_at(report, "warnings"));
    else
        report_write_text(report, with_callers, stdout);
    return EXIT_SUCCESS;
}

const struct subcommand report_subcommand = {
    "report",
    "show where the samples of a recording fell",
    "Usage: pcp perfevent report [--callers | --folded | --html FILE] [--json] [DIR]\n"
    "Shows the hottest functions in a folder that 'pcp perfevent record' has made,\n"
    "by default " PROFILE_FOLDER ". It needs only that folder, and warns of whatever\n"
    "makes the figures doubtful.\n"
    "\n"
    "  --callers     also show which functions call each one\n"
    "  --folded      write a line for each call chain, for a flame graph viewer\n"
    "  --html FILE   write a page with a flame graph\n"
    "  --json        write every function, with the record of the experiment\n"
    "\n"
    "Example: pcp perfevent report --callers before\n",
    run,
};
