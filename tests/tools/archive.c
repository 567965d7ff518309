// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writes PCP archives from lines on standard input, with tabs between the words:
 *
 *     archive PATH HOST MACHINE ZONE
 *     metric  NAME TYPE counter|instant DOMAIN    where the instance domain 0 is none
 *     label   NAME KEY VALUE
 *     record  SECONDS
 *     NAME    [INSTANCE VALUE]...                 one for each of the record's metrics
 *     NAME    dead                                what pmcd gives for an agent that has died
 */
#include <pcp/pmapi.h>

#include <err.h>
#include <pcp/import.h>

#include "base/map.h"
#include "base/text.h"

enum {
    MAX_METRICS = 256,
    DOMAIN = 127,
};

static struct map metrics, instances;
static pmResult *record;
static unsigned n_metrics;
static bool has_new_label; /* Only pmiWrite() writes one. */

static void check(int r, const char *what)
{
    if (r < 0)
        errx(EXIT_FAILURE, "%s: %s", what, pmiErrStr(r));
}

static void finish_record(void)
{
    pmValueSet **sets;

    if (!record)
        return;
    check(pmiPutResult(record), "record");
    sets = record->vset;
    ARRAY_FOREACH (set, sets, record->numpmid) {
        pmValue *values = (*set)->vlist;

        ARRAY_FOREACH (value, values, (*set)->numval)
            if ((*set)->valfmt != PM_VAL_INSITU)
                free(value->value.pval);
        free(*set);
    }
    free_pointer(&record);
}

static void finish_archive(void)
{
    finish_record();
    if (n_metrics > 0)
        check(pmiEnd(), "end");
    map_clear(&metrics);
    map_clear(&instances);
    n_metrics = 0;
}

static void start_archive(char **words)
{
    finish_archive();
    check(pmiStart(words[0], 0), words[0]);
    check(pmiSetHostname(words[1]), words[1]);
    check(pmiPutLabel(PM_LABEL_CONTEXT, PM_ID_NULL, PM_IN_NULL, "machineid", words[2]), words[2]);
    has_new_label = true;
    check(pmiSetTimezone(words[3]), words[3]);
}

static void add_metric(char **words)
{
    pmDesc *desc = map_make(&metrics, words[0], sizeof(*desc));
    int indom = (int) strtol(words[3], NULL, 10);

    *desc = (pmDesc){pmiID(DOMAIN, 1, (int) n_metrics++), 0,
                     indom > 0 ? pmiInDom(DOMAIN, indom) : PM_INDOM_NULL,
                     text_equal(words[2], "counter") ? PM_SEM_COUNTER : PM_SEM_INSTANT};
    while (desc->type < PM_TYPE_STRING && strcasecmp(pmTypeStr(desc->type), words[1]) != 0)
        desc->type++;
    check(pmiAddMetric(words[0], desc->pmid, desc->type, desc->indom, desc->sem, desc->units),
          words[0]);
}

static void add_label(char **words)
{
    const pmDesc *desc = map_get(&metrics, words[0]);

    check(desc ? pmiPutLabel(PM_LABEL_ITEM, desc->pmid, PM_IN_NULL, words[1], words[2])
               : PM_ERR_NAME,
          words[0]);
}

static void start_record(const char *seconds)
{
    finish_record();
    if (has_new_label) /* NOLINTNEXTLINE(bugprone-narrowing-conversions): PCP 7 takes 64 bits. */
        check(pmiWrite(strtol(seconds, NULL, 10) & INT32_MAX, 0), "label");
    has_new_label = false;
    record = xcalloc(1, sizeof(*record) + MAX_METRICS * sizeof(pmValueSet *));
#ifdef PMAPI_VERSION_4
    pmtimespecFromReal(strtod(seconds, NULL), &record->timestamp);
#else
    pmtimevalFromReal(strtod(seconds, NULL), &record->timestamp);
#endif
}

/* libpcp_import mixes up the names unless their numbers ascend. */
static int number_of(pmInDom indom, const char *name)
{
    static int last_number;
    AUTO_FREE char *key = xasprintf("%u %s", indom, name);
    int *number = map_make(&instances, key, sizeof(*number));

    if (indom == PM_INDOM_NULL)
        return (int) PM_IN_NULL;
    if (*number == 0) {
        *number = ++last_number;
        check(pmiAddInstance(indom, name, *number), name);
    }
    return *number;
}

static void set_value(pmValue *value, int type, const char *text)
{
    pmAtomValue atom = {.ull = strtoull(text, NULL, 10)};
    size_t size = type == PM_TYPE_FLOAT ? sizeof(float) : sizeof(atom.ull);
    pmValueBlock *block;

    if (type <= PM_TYPE_U32) {
        value->value.lval = (int) atom.ll;
        return;
    }
    if (type == PM_TYPE_FLOAT)
        atom.f = strtof(text, NULL);
    if (type == PM_TYPE_DOUBLE)
        atom.d = strtod(text, NULL);
    if (type == PM_TYPE_STRING)
        size = strlen(text) + 1;
    block = value->value.pval = xcalloc(1, sizeof(*block) + size);
    block->vtype = (unsigned) type & 0xff;
    block->vlen = (PM_VAL_HDR_SIZE + size) & PM_VAL_VLEN_MAX;
    memcpy((char *) block + PM_VAL_HDR_SIZE, type == PM_TYPE_STRING ? (void *) text : &atom, size);
}

static void add_values(char **words, size_t n_words)
{
    const pmDesc *desc = map_get(&metrics, words[0]);
    pmValueSet *set = xcalloc(1, sizeof(*set) + n_words * sizeof(pmValue)), **sets;
    pmValue *values = set->vlist;

    if (!desc || !record || record->numpmid == MAX_METRICS)
        errx(EXIT_FAILURE, "%s is no metric, or does not fit in a record", words[0]);
    *set = (pmValueSet){desc->pmid, n_words == 2 ? PM_ERR_NOAGENT : (int) n_words / 2,
                        desc->type <= PM_TYPE_U32 ? PM_VAL_INSITU : PM_VAL_DPTR};
    for (size_t i = 1; i + 1 < n_words; i += 2) {
        values[i / 2].inst = number_of(desc->indom, words[i]);
        set_value(&values[i / 2], desc->type, words[i + 1]);
    }
    sets = record->vset;
    sets[record->numpmid++] = set;
}

int main(void)
{
    AUTO_FREE char *line = NULL;

    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        AUTO_FREE char **words = NULL;
        size_t count = 0;

        line[strcspn(line, "\n")] = '\0';
        for (char *rest = line; rest;)
            *ARRAY_APPEND(words, count) = strsep(&rest, "\t");
        if (count == 5 && text_equal(line, "archive"))
            start_archive(&words[1]);
        else if (count == 5 && text_equal(line, "metric"))
            add_metric(&words[1]);
        else if (count == 4 && text_equal(line, "label"))
            add_label(&words[1]);
        else if (count == 2 && text_equal(line, "record"))
            start_record(words[1]);
        else
            add_values(words, count);
    }
    finish_archive();
    return EXIT_SUCCESS;
}
