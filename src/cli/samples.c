// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/samples.h"

#include <jansson.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/cli.h"

/* pmcd refuses a request of more than 64 KiB. */
enum {
    MAX_FETCHED = 8000
};

void use_pcp_timezone(void)
{
    const char *zone = getenv("PCP_TIMEZONE");

    if (zone)
        setenv("TZ", zone, true);
}

void take_pcp_option(int letter, const char *value)
{
    static const char *const variables[] = {
        ['a'] = "PCP_ARCHIVE",    ['h'] = "PCP_HOST",       ['O'] = "PCP_ORIGIN_TIME",
        ['s'] = "PCP_SAMPLES",    ['S'] = "PCP_START_TIME", ['t'] = "PCP_INTERVAL",
        ['T'] = "PCP_FINISH_TIME"};

    setenv(variables[letter], value, true);
}

uint64_t pcp_interval(void)
{
    const char *interval = getenv("PCP_INTERVAL");
    pcp_time gap = {1, 0};
    char *error;

    if (interval && (pmParseInterval(interval, &gap, &error) < 0 || pcp_seconds(&gap) == 0))
        quit(EXIT_USAGE, "-t %s is not an interval; write one like 5 or 200msec", interval);
    return (uint64_t) (pcp_seconds(&gap) * SECOND);
}

void archive_window(const char *archive, pcp_time *ret_origin, pcp_time *ret_end)
{
    const char *origin = getenv("PCP_ORIGIN_TIME");
    pcp_time last, start;
    pmLogLabel label;
    char *error;
    int r = pmGetArchiveLabel(&label);

    if (r < 0 || (r = pmGetArchiveEnd(&last)) < 0)
        quit(EXIT_FAILURE, "cannot read the archive %s: %s", archive, pmErrStr(r));
    if (getenv("PCP_HOSTZONE"))
        pmNewContextZone();
    else if (getenv("PCP_TIMEZONE"))
        pmNewZone(getenv("PCP_TIMEZONE"));
    if (pmParseTimeWindow(getenv("PCP_START_TIME"), getenv("PCP_FINISH_TIME"), NULL, origin,
                          &pcp_label_start(label), &last, &start, ret_end, ret_origin, &error) < 0)
        quit(EXIT_USAGE,
             "-O %s, -S or -T is not a time in the archive; write one like @13:30 or -10min",
             origin ? origin : "TIME");
}

int open_context(const char *archive, char **why)
{
    const char *host = getenv("PCP_HOST");
    int r = archive ? pmNewContext(PM_CONTEXT_ARCHIVE, archive)
                    : pmNewContext(PM_CONTEXT_HOST, host ? host : "local:");

    if (r < 0 && !archive)
        quit(EXIT_FAILURE, "cannot reach pmcd on %s: %s; check that it is running",
             host ? host : "this host", pmErrStr(r));
    return r < 0 ? fail(why, r, "cannot open the archive %s: %s", archive, pmErrStr(r)) : r;
}

bool look_up_metric(const char *name, pmDesc *ret)
{
    pmID pmid;

    return pmLookupName(1, (const char *[]){name}, &pmid) >= 0 && pmLookupDesc(pmid, ret) >= 0;
}

static void add_name(const char *name, void *names)
{
    strings_take(names, xstrdup(name));
}

struct strings list_metrics(const char *subtree, const char *ending)
{
    AUTO(strings_clear) struct strings all = {0};
    struct strings names = {0};

    pmTraversePMNS_r(subtree, add_name, &all);
    ARRAY_FOREACH (name, all.items, all.count)
        if (strcmp(strrchr(*name, '.'), ending) == 0)
            strings_take(&names, take_pointer(name));
    return names;
}

void source_open(struct source *source)
{
    AUTO_FREE char *why = NULL;
    pcp_time origin;

    *source = (struct source){getenv("PCP_ARCHIVE"), .gap = pcp_interval()};
    if (!source->archive && getenv("PCP_ORIGIN_TIME"))
        quit(EXIT_USAGE, "-O is for an archive; name one with -a");
    if (getenv("PCP_HOST") && source->archive)
        quit(EXIT_USAGE, "give a host or an archive, not both");

    if (open_context(source->archive, &why) < 0)
        quit(EXIT_FAILURE, "%s", why);
    if (!source->archive)
        return;
    archive_window(source->archive, &origin, &source->end);
    if (getenv("PCP_ORIGIN_TIME"))
        source->end = origin;
}

void old_sample_clear(struct sample *sample)
{
    ARRAY_FOREACH (value, sample->values, sample->count)
        free(value->text);
    free(sample->values);
    *sample = (struct sample){0};
}

void source_close(struct source *source)
{
    ARRAY_FOREACH (history, source->histories, source->n_histories) {
        old_sample_clear(&(*history)->older);
        old_sample_clear(&(*history)->newer);
        free(*history);
    }
    free(source->histories);
    pmDestroyContext(pmWhichContext());
}

struct history *source_want(struct source *source, const char *name, ...)
{
    AUTO_FREE char *tail = NULL;
    AUTO_FREE char *full = NULL;
    struct history *history;
    va_list args;
    pmDesc desc;

    va_start(args, name);
    tail = xvasprintf(name, args);
    va_end(args);
    full = xasprintf("perfevent.%s", tail);
    if (!look_up_metric(full, &desc))
        return NULL;
    history = xcalloc(1, sizeof(*history));
    history->desc = desc;
    *ARRAY_APPEND(source->histories, source->n_histories) = history;
    return history;
}

void sample_take(struct sample *sample, const pmDesc *desc, const pmResult *result, size_t index)
{
    const pmValueSet *set = result->vset[index];

    old_sample_clear(sample);
    sample->time = pcp_seconds(&result->timestamp);
    for (int i = 0; i < set->numval; i++) {
        struct value *value = ARRAY_APPEND(sample->values, sample->count);
        bool is_integer = desc->type <= PM_TYPE_U64;
        pmAtomValue atom = {0};

        value->instance = set->vlist[i].inst;
        pmExtractValue(set->valfmt, &set->vlist[i], desc->type, &atom, desc->type);
        if (desc->type == PM_TYPE_STRING)
            value->text = atom.cp;
        else if (desc->type <= PM_TYPE_U32)
            value->number = atom.ul;
        else
            value->number = is_integer ? (long double) atom.ull : atom.d;
    }
}

static void fetch_live(struct history **history, size_t count, bool is_newer)
{
    for (size_t n; count > 0; history += n, count -= n) {
        AUTO_FREE pmID *pmids = xcalloc(n = MIN(count, MAX_FETCHED), sizeof(*pmids));
        pmResult *result;
        int r;

        for (size_t i = 0; i < n; i++)
            pmids[i] = history[i]->desc.pmid;
        r = pmFetch((int) n, pmids, &result);
        if (r < 0)
            quit(EXIT_FAILURE, "cannot fetch from pmcd: %s", pmErrStr(r));
        for (size_t i = 0; i < n; i++)
            sample_take(is_newer ? &history[i]->newer : &history[i]->older, &history[i]->desc,
                        result, i);
        pmFreeResult(result);
    }
}

/* Each metric may have an interval of its own. A mark is a gap, and no rate may span it. */
static void fetch_backwards(const struct source *source, struct history *history, bool wants_older)
{
    pmResult *result;

    old_sample_clear(&history->newer);
    pmSetMode(PM_MODE_BACK, &source->end, 0);
    while (pmFetch(1, &history->desc.pmid, &result) >= 0) {
        bool has_newer = history->newer.time > 0;
        bool is_mark = result->numpmid == 0;

        if (!is_mark)
            sample_take(has_newer ? &history->older : &history->newer, &history->desc, result, 0);
        pmFreeResult(result);
        if (has_newer || (!is_mark && !wants_older))
            break;
    }
}

void source_read_latest(const struct source *source, struct history *history)
{
    if (source->archive)
        fetch_backwards(source, history, false);
    else
        fetch_live(&history, 1, true);
}

void source_read(struct source *source)
{
    if (source->archive) {
        ARRAY_FOREACH (history, source->histories, source->n_histories)
            fetch_backwards(source, *history, (*history)->desc.type != PM_TYPE_STRING);
        return;
    }
    fetch_live(source->histories, source->n_histories, false);
    clock_sleep(source->gap);
    fetch_live(source->histories, source->n_histories, true);
}

void source_read_next(struct source *source)
{
    ARRAY_FOREACH (history, source->histories, source->n_histories) {
        old_sample_clear(&(*history)->older);
        (*history)->older = (*history)->newer;
        (*history)->newer = (struct sample){0};
    }
    fetch_live(source->histories, source->n_histories, true);
}

const struct value *sample_value(const struct sample *sample, int instance)
{
    ARRAY_FOREACH (value, sample->values, sample->count)
        if (value->instance == instance)
            return value;
    return NULL;
}

const struct value *latest_value(const struct history *history, int instance)
{
    return history ? sample_value(&history->newer, instance) : NULL;
}

double history_growth(const struct history *history, int instance)
{
    const struct value *older = history ? sample_value(&history->older, instance) : NULL;
    const struct value *newer = latest_value(history, instance);

    return older && newer && newer->number >= older->number
               ? (double) (newer->number - older->number)
               : NAN;
}

bool was_paused_between(const struct history *paused, const struct history *pauses)
{
    const int none = (int) PM_IN_NULL;
    const struct value *before = paused ? sample_value(&paused->older, none) : NULL;

    return (before && before->number > 0) || history_growth(pauses, none) > 0;
}

struct strings value_lines(const struct value *value)
{
    return strings_split(value ? value->text : NULL, "\n");
}

char *history_instance_name(const struct source *source, const struct history *history,
                            int instance)
{
    char *name;
    int r = source->archive ? pmNameInDomArchive(history->desc.indom, instance, &name)
                            : pmNameInDom(history->desc.indom, instance, &name);

    return r < 0 ? NULL : name;
}

/* The metric's own labels, or NULL. */
static json_t *labels_of(const struct history *history)
{
    pmLabelSet *sets = NULL;
    int count = pmGetItemLabels(history->desc.pmid, &sets);
    json_t *labels =
        count > 0 && sets->json ? json_loadb(sets->json, sets->jsonlen, 0, NULL) : NULL;

    if (count > 0)
        pmFreeLabelSets(sets, count);
    return labels;
}

bool history_is_shared(const struct history *history)
{
    json_t *labels = labels_of(history);
    bool is_shared = json_is_true(json_object_get(labels, "shared"));

    json_decref(labels);
    return is_shared;
}

char *history_unit(const struct history *history, double *ret_scale)
{
    json_t *labels = labels_of(history);
    const json_t *scale = json_object_get(labels, "scale");
    const char *label = json_string_value(json_object_get(labels, "unit"));
    char *unit = text_copy(label);

    *ret_scale = json_is_number(scale) ? json_number_value(scale) : 1;
    json_decref(labels);
    return unit;
}
