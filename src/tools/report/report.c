// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a folder, and writes its report in the form that was asked for. */
#include "tools/report/report.h"

#include <stdlib.h>

#include "render/message.h"

/* A flame graph viewer reads standard output, so the warnings go to standard error. */
static void write_folded(const struct strings *lines, const json_t *warnings)
{
    AUTO(printer_close) struct printer printer = printer_open(stdout);

    for (size_t i = 0; i < json_array_size(warnings); i++)
        say("%s", text_at(json_array_get(warnings, i), "text"));
    ARRAY_FOREACH (line, lines->items, lines->count)
        fprintf(printer.out, "%s\n", *line);
}

void report_folder(const char *folder, const struct report_options *options)
{
    AUTO(profile_clear) struct profile profile = {0};
    AUTO(strings_clear) struct strings lines = {0};
    AUTO_FREE char *why = NULL;
    json_auto_t *report = NULL;

    if (profile_read(folder, &profile, &why) < 0)
        quit(EXIT_FAILURE, "cannot read %s: %s", folder, why);
    report = report_json(&profile);
    if (options->is_folded)
        lines = fold_stacks(&profile);
    if (options->is_folded && options->as_json)
        json_object_set_new(report, "folded", strings_json(&lines));

    if (options->as_json)
        write_json(stdout, json_incref(report));
    else if (options->is_folded)
        write_folded(&lines, json_object_get(report, "warnings"));
    else
        report_write_text(report, options->with_callers, stdout);
}
