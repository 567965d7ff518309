// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Any bytes, as perf script's output, give a folder that reads back. As a folder's two files,
 * parted by a form feed, they are refused or give a report.
 */
#include "fuzz.h"

#include "tools/record/record.h"
#include "tools/report/report.h"

static void check_report(const struct profile *profile)
{
    static FILE *out;
    AUTO(strings_clear) struct strings lines = fold_stacks(profile);
    json_t *report = report_json(profile, true), *function;
    long double samples = 0;
    size_t i;

    json_array_foreach (json_object_get(report, "functions"), i, function) {
        REQUIRE(number_at(function, "self") <= number_at(function, "total"));
        REQUIRE(number_at(function, "total") <= profile->samples);
        samples += number_at(function, "self");
    }
    REQUIRE(samples == profile->samples);
    ARRAY_FOREACH (line, lines.items, lines.count)
        REQUIRE(!strpbrk(*line, "\n\033"));
    out = out ? out : fopen("/dev/null", "we");
    report_write_text(report, true, out);
    write_json(out, report);
}

static void read_as_script(char *bytes, size_t size)
{
    AUTO(profile_clear) struct profile written = {json_object()};
    AUTO(profile_clear) struct profile read = {0};
    AUTO_FREE char *record = NULL;
    AUTO_FREE char *stacks = NULL;
    AUTO_FREE char *why = NULL;
    FILE *in = fmemopen(bytes, size, "r");

    REQUIRE(script_parse(in, 0, &written) >= written.samples);
    rewind(in);
    REQUIRE(perf_data_count(in, &(struct profile){0}) <= (int64_t) size);
    fclose(in);
    profile_format(&written, &record, &stacks);
    REQUIRE(profile_parse(record, stacks, &read, &why) == 0);
    REQUIRE(read.samples == written.samples && read.n_stacks == written.n_stacks);
    check_report(&read);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *bytes = memcpy(xcalloc(size + 1, 1), data, size);
    AUTO(profile_clear) struct profile profile = {0};
    AUTO_FREE char *why = NULL;
    char *stacks = bytes;

    read_as_script(bytes, size + 1);
    strsep(&stacks, "\f");
    if (profile_parse(bytes, stacks ? stacks : "", &profile, &why) == 0)
        check_report(&profile);
    else
        REQUIRE(why);
    return 0;
}
