// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/result.h"

/* A pmValueBlock that holds 64 bits, padded so that what follows is aligned. */
enum {
    NUMBER_BLOCK = 16
};

static void *carve(struct result *result, size_t size)
{
    result->free_space += size;
    return result->free_space - size;
}

void result_start(struct result *result, size_t n_metrics, size_t n_values)
{
    size_t head = sizeof(pmdaResult) + n_metrics * sizeof(pmValueSet *);
    size_t body = n_metrics * sizeof(pmValueSet) + n_values * (sizeof(pmValue) + NUMBER_BLOCK);

    *result = (struct result){.free_space = xreallocarray(NULL, 1, head + body)};
    result->pcp = carve(result, head);
    *result->pcp = (pmdaResult){.numpmid = 0};
}

void result_clear(struct result *result)
{
    free_pointer(&result->pcp);
    strings_clear(&result->texts);
}

pmValueSet *result_add_metric(struct result *result, pmID pmid, int n_values)
{
    pmValueSet **sets = result->pcp->vset;
    pmValueSet *set =
        carve(result, sizeof(*set) + (n_values > 0 ? (size_t) n_values : 0) * sizeof(pmValue));

    *set = (pmValueSet){.pmid = pmid, .numval = n_values < 0 ? n_values : 0};
    sets[result->pcp->numpmid++] = set;
    return set;
}

static pmValueBlock *fill_block(void *space, int type, const void *bytes, size_t size)
{
    pmValueBlock *block = space;

    block->vtype = (unsigned) type & 0xff;
    block->vlen = (PM_VAL_HDR_SIZE + size) & PM_VAL_VLEN_MAX;
    memcpy((char *) space + PM_VAL_HDR_SIZE, bytes, size);
    return block;
}

void result_add_value(struct result *result, pmValueSet *set, int instance, int type,
                      const pmAtomValue *atom)
{
    pmValue *values = set->vlist;
    pmValue *value = &values[set->numval++];

    value->inst = instance;
    set->valfmt = type == PM_TYPE_32 || type == PM_TYPE_U32 ? PM_VAL_INSITU : PM_VAL_DPTR;
    if (set->valfmt == PM_VAL_INSITU) {
        value->value.lval = atom->l;
    } else if (type == PM_TYPE_STRING) {
        size_t size = strlen(atom->cp) + 1;
        char *space = xcalloc(1, sizeof(pmValueBlock) + size);

        value->value.pval = fill_block(space, type, atom->cp, size);
        strings_take(&result->texts, space);
        free(atom->cp);
    } else {
        value->value.pval = fill_block(carve(result, NUMBER_BLOCK), type, atom, sizeof(atom->ull));
    }
}
