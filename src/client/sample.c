// SPDX-License-Identifier: GPL-2.0-or-later
#include "client/sample.h"

#include <math.h>

#include "base/keyed.h"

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

static int compare_instances(const void *a, const void *b)
{
    return COMPARE(((const pmValue *) a)->inst, ((const pmValue *) b)->inst);
}

struct sample sample_of(struct pcp_record *record, pmValueSet *set, int type)
{
    struct sample sample = {record->time, .type = type, set, record};
    pmValue *values = set->vlist;

    record->n_users++;
    if (set->numval < 0)
        sample.error = set->numval;
    else
        sample.count = (size_t) set->numval;
    for (size_t i = 1; i < sample.count; i++) {
        if (values[i].inst < values[i - 1].inst) {
            array_sort(values, sample.count, sizeof(*values), compare_instances);
            break;
        }
    }
    return sample;
}

void sample_clear(struct sample *sample)
{
    record_release(&sample->record);
    *sample = (struct sample){0};
}

int sample_instance(const struct sample *sample, size_t index)
{
    return key_at(sample->set->vlist, index, sizeof(pmValue));
}

static const pmValue *find_value(const struct sample *sample, int instance)
{
    if (sample->count == 0)
        return NULL;
    return keyed_find(sample->set->vlist, sample->count, sizeof(pmValue), instance);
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
