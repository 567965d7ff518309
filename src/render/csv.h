// SPDX-License-Identifier: GPL-2.0-or-later
/* Rows as RFC 4180 has them. */
#pragma once

#include "render/json.h"

/* `keys` has commas between. Unknown is an empty field, and a text is always in quotes. */
void csv_write_rows(FILE *out, const char *keys, const json_t *rows);
