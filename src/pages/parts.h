// SPDX-License-Identifier: GPL-2.0-or-later
/* The pictures on a job's page, laid out for the templates. Each is null if it has no data. */
#pragma once

#include "pages/chart.h"

/* heat.c */
json_t *node_map_json(const json_t *job);
json_t *cpu_map_json(const json_t *job);

/* roofline.c */
json_t *roofline_json(const json_t *job);
