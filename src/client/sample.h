// SPDX-License-Identifier: GPL-2.0-or-later
/* One metric's values at one time. They stay in PCP's result until someone asks for one. */
#pragma once

#include "base/text.h"
#include "client/pcp.h"

/* The instance of a metric that has no instance domain. */
#define NO_INSTANCE ((int) PM_IN_NULL)

/* A fetch's or an archive's result, which several samples share. */
struct pcp_record {
    pmResult *result;
    double time;
    unsigned n_users;
};

/* All zeroes is no sample. */
struct sample {
    double time;
    int error;    /* What PCP gave in place of values, or 0. */
    size_t count; /* Of its values. */

    int type;
    const pmValueSet *set;
    struct pcp_record *record;

    /* Most samples are searched seldom or never, so only the others get an index. */
    unsigned n_searches;
    struct value_place *index;
};

/* Takes over the result. The caller is the record's first user. */
struct pcp_record *record_new(pmResult *result);
void record_release(struct pcp_record **record);

struct sample sample_of(struct pcp_record *record, const pmValueSet *set, int type);
void sample_clear(struct sample *sample);

/* For an index below the count. */
int sample_instance(const struct sample *sample, size_t index);

/* NAN and NULL if the instance has no such value. A long double holds 64 bits exactly. */
long double sample_number(const struct sample *sample, int instance);
const char *sample_text(const struct sample *sample, int instance);
