// SPDX-License-Identifier: GPL-2.0-or-later
#include "client/sample.h"

#include <math.h>
#include <sys/param.h>

#include "base/keyed.h"

enum {
    FEW = 16
};

struct value_place {
    int instance;
    const pmValue *value;
};

struct pcp_record *record_new(pmResult *result)
{
    struct pcp_record *record = xcalloc(1, sizeof(*record));

    *record = (struct pcp_record){result, pcp_seconds(&result->timestamp), 1};
    return record;
}

void record_release(struct pcp_record **record)
{
    if (*record && --(*record)->n_users == 0) {
        pmFreeResult((*record)->result);
        free(*record);
    }
    *record = NULL;
}

struct sample sample_of(struct pcp_record *record, const pmValueSet *set, int type)
{
    record->n_users++;
    return (struct sample){
        record->time, MIN(set->numval, 0), (size_t) MAX(set->numval, 0), type, set, record};
}

void sample_clear(struct sample *sample)
{
    record_release(&sample->record);
    free(sample->index);
    *sample = (struct sample){0};
}

int sample_instance(const struct sample *sample, size_t index)
{
    return key_at(sample->set->vlist, index, sizeof(pmValue));
}

static void make_index(struct sample *sample)
{
    const pmValue *values = sample->set->vlist;

    sample->index = xcalloc(sample->count, sizeof(*sample->index));
    for (size_t i = 0; i < sample->count; i++)
        sample->index[i] = (struct value_place){values[i].inst, &values[i]};
    array_sort(sample->index, sample->count, sizeof(*sample->index), keyed_compare);
}

/* The index changes none of the sample's values, so its callers may treat it as constant. */
static const pmValue *find_value(const struct sample *constant, int instance)
{
    struct sample *sample = (struct sample *) constant;
    const pmValue *values = sample->count > 0 ? sample->set->vlist : NULL;
    const struct value_place *place;

    if (sample->count <= FEW || sample->n_searches++ < FEW) {
        ARRAY_FOREACH (value, values, sample->count)
            if (value->inst == instance)
                return value;
        return NULL;
    }
    if (!sample->index)
        make_index(sample);
    place = keyed_find(sample->index, sample->count, sizeof(*place), instance);
    return place ? place->value : NULL;
}

long double sample_number(const struct sample *sample, int instance)
{
    const pmValue *value = find_value(sample, instance);
    int type =
        sample->type == PM_TYPE_64 || sample->type == PM_TYPE_U64 ? sample->type : PM_TYPE_DOUBLE;
    pmAtomValue atom;

    if (!value || pmExtractValue(sample->set->valfmt, value, sample->type, &atom, type) < 0)
        return NAN;
    if (type == PM_TYPE_DOUBLE)
        return atom.d;
    return type == PM_TYPE_64 ? (long double) atom.ll : (long double) atom.ull;
}

const char *sample_text(const struct sample *sample, int instance)
{
    const pmValue *value = find_value(sample, instance);
    const pmValueBlock *block;

    if (!value || sample->type != PM_TYPE_STRING || sample->set->valfmt == PM_VAL_INSITU)
        return NULL;
    block = value->value.pval;
    if (block->vlen <= PM_VAL_HDR_SIZE)
        return NULL;
    return memchr(block->vbuf, '\0', (size_t) block->vlen - PM_VAL_HDR_SIZE) ? block->vbuf : NULL;
}
