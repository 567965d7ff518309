// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/record.h"

#include <math.h>

#include "base/text.h"

json_t *record_of(const struct field *fields)
{
    json_t *record = json_object();

    for (; fields->key; fields++)
        json_object_set_new(record, fields->key, fields->value);
    return record;
}

json_t *record_whole(uint64_t number)
{
    return json_integer((json_int_t) number);
}

void record_release(json_t **record)
{
    json_decref(*record);
}

json_t *record_text(const char *text)
{
    json_t *string = text ? json_string(text) : json_null();
    AUTO_FREE char *escaped = string ? NULL : text_printable(text);

    return string ? string : json_string(escaped);
}

json_t *record_cpus(const struct cpuset *cpus)
{
    AUTO_FREE char *list = cpuset_format(cpus);

    return json_string(cpus->n_ranges > 0 ? list : "");
}

json_t *record_time(time_t time)
{
    char text[64];
    struct tm parts;

    strftime(text, sizeof(text), "%FT%TZ", gmtime_r(&time, &parts));
    return json_string(text);
}

json_t *record_number(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

const char *text_at(const json_t *record, const char *key)
{
    return json_string_value(json_object_get(record, key));
}

double number_at(const json_t *record, const char *key)
{
    return json_number_value(json_object_get(record, key));
}

bool is_set(const json_t *record, const char *key)
{
    const json_t *value = json_object_get(record, key);

    return value && !json_is_null(value) && !json_is_false(value);
}

void record_show_reason(struct printer *printer, int column, const json_t *event, json_t *told)
{
    const char *reason = text_at(event, "reason");

    if (is_set(told, reason)) {
        print_at(printer, column, TONE_PLAIN, "the same as for %s", text_at(told, reason));
        return;
    }
    print_at(printer, column, TONE_PLAIN, "%s", reason);
    json_object_set(told, reason, json_object_get(event, "name"));
}

void record_print(const json_t *record, FILE *out, bool as_json, record_shower *show)
{
    AUTO(printer_close) struct printer printer = printer_open(out);

    if (!as_json) {
        show(&printer, record);
        return;
    }
    json_dumpf(record, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    print_newline(&printer);
}
