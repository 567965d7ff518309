// SPDX-License-Identifier: GPL-2.0-or-later
/* JSON, with jansson. */
#pragma once

#include <jansson.h>
#include <time.h>

#include "base/cpuset.h"
#include "base/text.h"
#include "render/print.h"

/* An object, from pairs such as {"line", whole_json(7)}. It takes over the values. */
#define OBJECT(...) object_json((struct json_pair[]){__VA_ARGS__, {0}})

struct json_pair {
    const char *key;
    json_t *value;
};

json_t *object_json(const struct json_pair *pairs);
json_t *whole_json(uint64_t number);

/* Both are null unless it is finite. */
json_t *number_json(double number);
json_t *count_json(long double count);

/* NULL becomes null. Text that is not UTF-8 is written with \xNN, as in the agent's log. */
json_t *text_json(const char *text);
json_t *strings_json(const struct strings *list);
json_t *cpus_json(const struct cpuset *cpus);

json_t *time_json(time_t time);

/* A key may lead into inner objects, as "formulas/ipc" does. These give NULL, NAN or false for a
 * value that is absent, or of another type. */
const json_t *value_at(const json_t *object, const char *key);
const char *text_at(const json_t *object, const char *key);
long double number_at(const json_t *object, const char *key);
double real_at(const json_t *object, const char *key); /* number_at(), as a double. */
bool flag_at(const json_t *object, const char *key);
long double number_in(const json_t *array, size_t index);

/* The strings of the array at that key, or NULL if there are none. */
char *joined_at(const json_t *object, const char *key, const char *separator);

/* The object under that key, which is added if it is absent. */
json_t *inner_object(json_t *object, const char *key);

/* Takes over the value. The key may lead into inner objects. */
void set_at(json_t *object, const char *key, json_t *value);

/* Writes the value, and frees it. */
void write_json(FILE *out, json_t *value);
