// SPDX-License-Identifier: GPL-2.0-or-later
/* Building and reading the JSON records. */
#pragma once

#include <jansson.h>
#include <stdint.h>
#include <time.h>

#include "base/cpuset.h"
#include "cli/print.h"

#define AUTO_JSON AUTO(record_release)

/* An object, from pairs such as {"line", record_whole(7)}. It takes over the values. */
#define RECORD(...) record_of((struct field[]){__VA_ARGS__, {0}})

/* Declares `item` and points it at each element of the array under that key. */
#define RECORD_FOREACH(item, record, key)                                                          \
    for (size_t item##_index = 0; item##_index == 0;)                                              \
        for (const json_t *item;                                                                   \
             (item = json_array_get(json_object_get(record, key), item##_index++));)

struct field {
    const char *key;
    json_t *value;
};

json_t *record_of(const struct field *fields);
void record_release(json_t **record);

json_t *record_whole(uint64_t number);

/* NULL becomes null. Text that is not UTF-8 is written with \xNN, as in the agent's log. */
json_t *record_text(const char *text);

json_t *record_cpus(const struct cpuset *cpus);

/* As in 2026-01-31T09:00:00Z. */
json_t *record_time(time_t time);

/* Null unless it is finite. */
json_t *record_number(double number);

/* NULL, 0 and false for a key that is absent or null. */
const char *text_at(const json_t *record, const char *key);
double number_at(const json_t *record, const char *key);
bool is_set(const json_t *record, const char *key);

/* Prints an event's reason or, if the object `told` has it already, who had it first. */
void record_show_reason(struct printer *printer, int column, const json_t *event, json_t *told);

/* Writes the record itself if `as_json`, and otherwise what `show` makes of it. */
typedef void record_shower(struct printer *printer, const json_t *record);
void record_print(const json_t *record, FILE *out, bool as_json, record_shower *show);
