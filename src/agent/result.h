// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Builds a fetch's result in one block. pmdaFetch() allocates each value by itself and walks each
 * metric's instances twice, which took longer than reading the counters.
 */
#pragma once

#include "agent/pcp.h"
#include "base/text.h"

struct result {
    pmdaResult *pcp;
    char *free_space;
    struct strings texts; /* The blocks of string values, whose size is not known beforehand. */
};

/* There is then room for that many metrics, with that many values in all. */
void result_start(struct result *result, size_t n_metrics, size_t n_values);
void result_clear(struct result *result);

/* A negative `n_values` is the metric's error. */
pmValueSet *result_add_metric(struct result *result, pmID pmid, int n_values);

/* A string is freed. */
void result_add_value(struct result *result, pmValueSet *set, int instance, int type,
                      const pmAtomValue *atom);
