// SPDX-License-Identifier: GPL-2.0-or-later
/* The text that check prints. */
#pragma once

#include "cli/record.h"

/* The record's messages, on standard error, as a compiler's. */
void check_show_messages(const json_t *record);

record_shower check_show;
