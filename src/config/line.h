// SPDX-License-Identifier: GPL-2.0-or-later
/* The words of one event line. Each function cuts `text` up, and leaves a fault in line->error. */
#pragma once

#include "config/config.h"

/* An event and its options. `is_member` is true in a derived section. */
void config_event_parse(struct config_line *line, char *text, bool is_member, struct diags *diags);
void config_group_parse(struct config_line *line, char *text, bool is_member, struct diags *diags);

/* What follows the event or the group. */
void config_options_parse(struct config_line *line, char *text, bool is_member,
                          struct diags *diags);

void config_line_clear(struct config_line *line);

/* Fails if `text` holds anything but printable ASCII. */
int config_check_ascii(const char *text, char **why);
