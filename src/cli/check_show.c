// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/check_show.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cli/encoding.h"
#include "config/config.h"

enum {
    VALUE_COLUMN = 14,
    CPUS_COLUMN = 4,
    DETAIL_COLUMN = 18,
};

/* A pipe cannot be read again, and then no line is quoted. */
static struct strings read_lines(const char *path)
{
    AUTO_FREE char *bytes = NULL;
    struct strings lines = {0};
    struct stat status;
    size_t length;

    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        file_read(path, CONFIG_MAX_FILE, &bytes, &length) == 0)
        for (char *rest = bytes; *rest != '\0';)
            strings_take(&lines, xstrdup(config_cut_line(&rest)));
    return lines;
}

static void quote_line(const struct strings *lines, size_t number)
{
    AUTO_FREE char *text = NULL;

    if (number == 0 || number > lines->count)
        return;
    for (char *tab = lines->items[number - 1]; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    text = text_printable(lines->items[number - 1]);
    fprintf(stderr, "%6zu | %.70s\n", number, text);
}

void check_show_messages(const json_t *record)
{
    AUTO(strings_clear) struct strings lines = read_lines(text_at(record, "file"));

    RECORD_FOREACH (message, record, "messages") {
        size_t line = (size_t) number_at(message, "line");
        const char *severity = text_at(message, "severity");
        bool is_error = strcmp(severity, "error") == 0;
        AUTO_FREE char *place = xasprintf("%s:", text_at(record, "file"));

        if (line > 0)
            text_append(&place, "", "%zu:", line);
        print_message(place, is_error ? TONE_BAD : TONE_DOUBT, severity, text_at(message, "text"));
        if (is_error)
            quote_line(&lines, line);
    }
}

static void show_section(struct printer *printer, const json_t *section)
{
    AUTO_FREE char *pmus = NULL;

    RECORD_FOREACH (pmu, section, "host_pmus")
        text_append(&pmus, " ", "%s", json_string_value(pmu));
    print_at(printer, 0, TONE_BOLD, "Section");
    if (is_set(section, "pmu"))
        print_at(printer, VALUE_COLUMN, TONE_PLAIN,
                 "line %.0f, the first to name a PMU of this machine (%s)",
                 number_at(section, "line"), text_at(section, "pmu"));
    else
        print_at(printer, VALUE_COLUMN, TONE_PLAIN, "none names a PMU of this machine (%s)",
                 pmus ? pmus : "it has none");
    if (is_set(section, "dynamic"))
        print_at(printer, VALUE_COLUMN, TONE_PLAIN, "[dynamic] is always used");
    print_newline(printer);
}

static char *describe_row(const json_t *row)
{
    char *text = NULL;

    if (is_set(row, "source"))
        return xasprintf("each cgroup's share of %s", text_at(row, "source"));
    if (is_set(row, "encoding"))
        text = encoding_text(json_object_get(row, "encoding"));
    if (is_set(row, "leader"))
        text_append(&text, ", ", "in the group of %s", text_at(row, "leader"));
    RECORD_FOREACH (member, row, "members")
        text_append(&text, " + ", "%s x %g", text_at(member, "name"), number_at(member, "scale"));
    return text;
}

static void show_row(struct printer *printer, const json_t *row)
{
    AUTO_FREE char *detail = describe_row(row);
    const char *state = text_at(row, "state");

    print_at(printer, 0, TONE_PLAIN, "%s", text_at(row, "metric"));
    if (strcmp(state, "counting") == 0) {
        print_at(printer, CPUS_COLUMN, TONE_GOOD, "CPU %s", text_at(row, "cpus"));
        print_at(printer, DETAIL_COLUMN, TONE_PLAIN, "%s", detail);
    } else {
        print_at(printer, CPUS_COLUMN, tone_of_state(state), "%s", state);
        print_at(printer, DETAIL_COLUMN, TONE_PLAIN, "line %.0f", number_at(row, "line"));
    }
    print_newline(printer);
}

static void show_multiplexing(struct printer *printer, const json_t *record)
{
    bool is_crowded = false;

    print_at(printer, 0, TONE_BOLD, "Multiplexed");
    RECORD_FOREACH (pool, record, "counters") {
        const char *verdict = text_at(pool, "multiplexed");

        if (strcmp(verdict, "no") == 0)
            continue;
        print_at(printer, VALUE_COLUMN, TONE_DOUBT,
                 "%s: %.0f events%s share the counters of PMU %s", verdict,
                 number_at(pool, "events"), is_set(pool, "watchdog") ? " and the NMI watchdog" : "",
                 text_at(pool, "pmu"));
        is_crowded = true;
    }
    if (is_crowded)
        print_at(printer, VALUE_COLUMN, TONE_PLAIN,
                 "events that take turns give estimates; for exact counts, use fewer");
    else
        print_at(printer, VALUE_COLUMN, TONE_PLAIN, "no");
    print_newline(printer);
}

void check_show(struct printer *printer, const json_t *record)
{
    show_section(printer, json_object_get(record, "section"));
    print_newline(printer);
    RECORD_FOREACH (row, record, "events")
        show_row(printer, row);
    if (json_array_size(json_object_get(record, "events")) > 0)
        print_newline(printer);

    print_at(printer, 0, TONE_BOLD, "Descriptors");
    print_at(printer, VALUE_COLUMN, TONE_PLAIN, "%.0f, one for each counter",
             number_at(record, "descriptors"));
    print_newline(printer);
    show_multiplexing(printer, record);
    print_at(printer, 0, TONE_BOLD, "Result");
    print_at(printer, VALUE_COLUMN, is_set(record, "passed") ? TONE_GOOD : TONE_BAD,
             "%s; lines with errors: %.0f, unavailable: %.0f%s",
             is_set(record, "passed") ? "passed" : "failed", number_at(record, "errors"),
             number_at(record, "unavailable"),
             is_set(record, "opened") ? "" : "; no counter was tried");
    print_newline(printer);
}
