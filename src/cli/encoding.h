// SPDX-License-Identifier: GPL-2.0-or-later
/* An event's perf_event_attr, as a record and as text. */
#pragma once

#include "cli/record.h"
#include "plan/event.h"

json_t *encoding_record(const struct event *event);
char *encoding_text(const json_t *encoding);
