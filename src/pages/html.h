// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Fills the templates in this folder from JSON. All markup is in them, and every value is escaped.
 *
 *   {{key}}, {{key as STYLE}}   a value, looked for in each enclosing section; {{.}} is the item
 *   {{#key}}...{{/key}}         for each item of a list, or once for any other true value
 *   {{?key}}...{{/key}}         once, unless that would be never
 *   {{^key}}...{{/key}}         once, if it would
 *   {{>name}}                   another template
 */
#pragma once

#include "render/json.h"

/* Writes page.html around the named template. It frees the model, and exits on a failure. */
void html_write(const char *path, const char *template, json_t *model);

/* These free what they are given. */
json_t *taken_text_json(char *text);
json_t *taken_strings_json(struct strings list);
