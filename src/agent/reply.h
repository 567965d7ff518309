// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The result of a fetch, built in one block. pmdaFetch() allocates each value by itself and walks
 * each metric's instances twice, which takes longer than reading the counters.
 */
#pragma once

#include "agent/pcp.h"

/* There is then room for that many metrics, with that many values in all. */
pmdaResult *reply_start(size_t n_metrics, size_t n_values);

/* Adds a metric with room for so many values. A negative number is the metric's error. */
pmValueSet *reply_add_metric(pmID pmid, int n_values);

/* A string is freed. */
void reply_add_value(pmValueSet *set, int instance, int type, const pmAtomValue *atom);

/* Adds the metric that is at this index again or, past the limit on repeats, PM_ERR_TOOBIG. */
void reply_repeat_metric(int index);

/* libpcp_pmda calls this once it has sent the result. */
void reply_free(pmdaResult *sent);
