// SPDX-License-Identifier: GPL-2.0-or-later
/* Picks the subcommand, and has what they share in talking to the user. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/version.h"
#include "cli/cli.h"
#include "render/print.h"

static const struct subcommand *const subcommands[] = {
    &list_subcommand,   &check_subcommand,  &reload_subcommand, &status_subcommand,
    &stat_subcommand,   &record_subcommand, &report_subcommand, &verify_subcommand,
    &tables_subcommand, &job_subcommand,    &index_subcommand,  &top_subcommand};
static const struct subcommand *chosen;
bool as_json;

static int show_text(const char *text)
{
    AUTO(printer_close) struct printer printer = printer_open(stdout);

    fputs(text, printer.out);
    return EXIT_SUCCESS;
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
    int option;

    while ((option = getopt_long(argc, argv, letters, options, NULL)) == OPTION_JSON)
        as_json = true;
    if (option == OPTION_HELP)
        exit(show_text(chosen->help));
    if (option == '?')
        quit(EXIT_USAGE, "see '" PROGRAM " %s --help'", chosen->name);
    return option;
}

static int show_usage(FILE *out, int status)
{
    AUTO(printer_close) struct printer printer = printer_open(out);

    fputs("Usage: " PROGRAM " SUBCOMMAND [--help] [--json] ...\n"
          "       " PROGRAM " --version\n\n",
          out);
    ARRAY_FOREACH (subcommand, subcommands, ARRAY_SIZE(subcommands))
        fprintf(out, "  %-8s%s\n", (*subcommand)->name, (*subcommand)->summary);
    fputs("\nExample: " PROGRAM " list cache\nManual:  man pcp-perfevent-SUBCOMMAND\n",
          printer.out);
    return status;
}

int main(int argc, char **argv)
{
    static char program[] = PROGRAM;

    if (argc < 2)
        return show_usage(stderr, EXIT_USAGE);
    if (strcmp(argv[1], "--help") == 0)
        return show_usage(stdout, EXIT_SUCCESS);
    if (strcmp(argv[1], "--version") == 0)
        return show_text("pcp-perfevent " PERFEVENT_VERSION "\n");

    ARRAY_FOREACH (subcommand, subcommands, ARRAY_SIZE(subcommands))
        if (strcmp(argv[1], (*subcommand)->name) == 0)
            chosen = *subcommand;
    if (!chosen) {
        say("there is no subcommand '%s'", argv[1]);
        return show_usage(stderr, EXIT_USAGE);
    }
    if (!chosen->reads_pcp && (getenv("PCP_HOST") || getenv("PCP_ARCHIVE")))
        quit(EXIT_USAGE,
             "%s is for this machine; only status, job, index and top take -h HOST or -a ARCHIVE",
             chosen->name);

    argv[1] = program; /* For getopt's own messages. */
    return chosen->run(argc - 1, argv + 1);
}
