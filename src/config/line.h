// SPDX-License-Identifier: GPL-2.0-or-later
/* The words of one event line. */
#pragma once

#include "config/config.h"

/* `text` holds words separated by spaces, and is cut up. A fault is left in line->error. */
void config_line_parse(struct config_line *line, char *text, bool is_member, struct diags *diags);
void config_line_clear(struct config_line *line);

/* Fails if `text` holds anything but printable ASCII. */
int config_check_ascii(const char *text, char **why);
