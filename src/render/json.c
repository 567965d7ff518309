// SPDX-License-Identifier: GPL-2.0-or-later
#include "render/json.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "render/number.h"

json_t *object_json(const struct json_pair *pairs)
{
    json_t *object = json_object();

    for (; pairs->key; pairs++)
        json_object_set_new(object, pairs->key, pairs->value);
    return object;
}

json_t *whole_json(uint64_t number)
{
    return json_integer((json_int_t) number);
}

json_t *text_json(const char *text)
{
    json_t *string = text ? json_string(text) : json_null();
    AUTO_FREE char *escaped = string ? NULL : text_printable(text);

    return string ? string : json_string(escaped);
}

json_t *cpus_json(const struct cpuset *cpus)
{
    AUTO_FREE char *list = cpuset_format(cpus);

    return json_string(cpus->n_ranges > 0 ? list : "");
}

json_t *time_json(time_t time)
{
    return json_string(NUMBER(time, STYLE_UTC));
}

json_t *number_json(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *count_json(long double count)
{
    return fabsl(count) < 0x1p63L ? json_integer(llroundl(count)) : number_json((double) count);
}

json_t *strings_json(const struct strings *list)
{
    json_t *array = json_array();

    ARRAY_FOREACH (item, list->items, list->count)
        json_array_append_new(array, text_json(*item));
    return array;
}

/* No key that a path leads through is longer than the buffer. */
const json_t *value_at(const json_t *object, const char *key)
{
    for (const char *slash; (slash = strchr(key, '/')); key = slash + 1) {
        char outer[64] = {0};

        memcpy(outer, key, MIN((size_t) (slash - key), sizeof(outer) - 1));
        object = json_object_get(object, outer);
    }
    return json_object_get(object, key);
}

const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(value_at(object, key));
}

static long double number_of(const json_t *value)
{
    if (json_is_integer(value))
        return json_integer_value(value);
    return json_is_real(value) ? json_real_value(value) : NAN;
}

long double number_at(const json_t *object, const char *key)
{
    return number_of(value_at(object, key));
}

double real_at(const json_t *object, const char *key)
{
    return (double) number_at(object, key);
}

long double number_in(const json_t *array, size_t index)
{
    return number_of(json_array_get(array, index));
}

bool flag_at(const json_t *object, const char *key)
{
    return json_is_true(value_at(object, key));
}

char *joined_at(const json_t *object, const char *key, const char *separator)
{
    const json_t *array = value_at(object, key);
    char *text = NULL;

    for (size_t i = 0; i < json_array_size(array); i++)
        text_append(&text, separator, "%s", json_string_value(json_array_get(array, i)));
    return text;
}

json_t *inner_object(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

void set_at(json_t *object, const char *key, json_t *value)
{
    for (const char *slash; (slash = strchr(key, '/')); key = slash + 1) {
        AUTO_FREE char *outer = xstrndup(key, (size_t) (slash - key));

        object = inner_object(object, outer);
    }
    json_object_set_new(object, key, value);
}

void write_json(FILE *out, json_t *value)
{
    AUTO(printer_close) struct printer printer = printer_open(out);

    json_dumpf(value, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    print_newline(&printer);
    json_decref(value);
}
