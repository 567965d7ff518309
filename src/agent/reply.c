// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/reply.h"

#include "base/text.h"

enum {
    SET_HEAD = offsetof(pmValueSet, vlist),
    NUMBER_BLOCK = 16, /* A pmValueBlock that holds 64 bits, padded so that the next is aligned. */
    MAX_REPEATED = 4 << 20,
};

static struct {
    pmdaResult *pcp;
    char *free_space;
    struct strings texts; /* The blocks of string values, whose size is not known beforehand. */
    size_t repeated;      /* Bytes of values that are sent more than once. */
} reply;

void reply_free(pmdaResult *sent)
{
    (void) sent;
    free_pointer(&reply.pcp);
    strings_clear(&reply.texts);
}

static void *carve(size_t size)
{
    reply.free_space += size;
    return reply.free_space - size;
}

pmdaResult *reply_start(size_t n_metrics, size_t n_values)
{
    size_t head = sizeof(pmdaResult) + n_metrics * sizeof(pmValueSet *);
    size_t body = n_metrics * SET_HEAD + n_values * (sizeof(pmValue) + NUMBER_BLOCK);

    reply_free(NULL); /* In case the library has not called it for the last one. */
    reply.free_space = xreallocarray(NULL, 1, head + body);
    reply.pcp = carve(head);
    *reply.pcp = (pmdaResult){.numpmid = 0};
    reply.repeated = 0;
    return reply.pcp;
}

pmValueSet *reply_add_metric(pmID pmid, int n_values)
{
    pmValueSet **sets = reply.pcp->vset;
    pmValueSet *set = carve(SET_HEAD + (n_values > 0 ? (size_t) n_values : 0) * sizeof(pmValue));

    memcpy(set, &(pmValueSet){.pmid = pmid, .numval = n_values < 0 ? n_values : 0}, SET_HEAD);
    sets[reply.pcp->numpmid++] = set;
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

void reply_add_value(pmValueSet *set, int instance, int type, const pmAtomValue *atom)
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
        strings_take(&reply.texts, space);
        free(atom->cp);
    } else {
        value->value.pval = fill_block(carve(NUMBER_BLOCK), type, atom, sizeof(atom->ull));
    }
}

static size_t size_of_values(const pmValueSet *set)
{
    const pmValue *values = set->vlist;
    size_t size = 0;

    for (int i = 0; i < set->numval; i++)
        size += sizeof(pmValue) + (set->valfmt == PM_VAL_INSITU ? 0 : values[i].value.pval->vlen);
    return size;
}

/* A repeat shares the first one's values, but the library still copies them for pmcd. */
void reply_repeat_metric(int index)
{
    pmValueSet **sets = reply.pcp->vset;

    if (reply.repeated <= MAX_REPEATED)
        reply.repeated += size_of_values(sets[index]);
    if (reply.repeated <= MAX_REPEATED)
        sets[reply.pcp->numpmid++] = sets[index];
    else
        reply_add_metric(sets[index]->pmid, PM_ERR_TOOBIG);
}
