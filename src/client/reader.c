// SPDX-License-Identifier: GPL-2.0-or-later
#include "client/reader.h"

#include <math.h>
#include <signal.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/keyed.h"

/* A logger writes each group of metrics as a record of its own, within so many seconds. */
#define SAME_SAMPLE 0.05

/* A record's time, as a double, may be just before or after the record. */
#define ROUNDING 2e-6

/* How a client waits for an agent that says to try again. */
#define RETRY_GAP (10 * MILLISECOND)
#define PATIENCE (3 * SECOND)

/* pmcd refuses a request of more than 64 KiB. */
enum {
    MAX_FETCHED = 8000
};

struct known_pmid {
    int pmid;
    struct pcp_metric *metric; /* NULL for one that an archive has, and nobody wants. */
};

struct instance_name {
    int instance;
    char *name;
};

struct instance_names {
    int indom;
    double read_at; /* The reader's time then. */
    struct instance_name *items;
    size_t count;
};

int reader_open(struct reader *reader, const char *archive, const char *host, char **why)
{
    pmLogLabel label;
    int r = archive ? pmNewContext(PM_CONTEXT_ARCHIVE, archive)
                    : pmNewContext(PM_CONTEXT_HOST, host ? host : "local:");

    *reader = (struct reader){.end = INFINITY, .context = r};
    if (r < 0 && !archive)
        return fail(why, r, "cannot reach pmcd on %s: %s; check that it is running",
                    host ? host : "this host", pmErrStr(r));
    if (r < 0)
        return fail(why, r, "cannot open the archive %s: %s", archive, pmErrStr(r));
    reader->host = xstrdup(pmGetContextHostName(reader->context));
    reader->archive = text_copy(archive);
    if (archive && pmGetArchiveLabel(&label) >= 0) {
        reader->start = reader->reached = pcp_seconds(&pcp_label_start(label));
        pmSetMode(PM_MODE_FORW, &pcp_label_start(label), 0);
    }
    return 0;
}

static void forget_names(struct instance_names *names)
{
    ARRAY_FOREACH (item, names->items, names->count)
        free(item->name);
    free_pointer(&names->items);
    names->count = 0;
}

void reader_close(struct reader *reader)
{
    ARRAY_FOREACH (metric, reader->metrics, reader->n_metrics) {
        sample_clear(&(*metric)->older);
        sample_clear(&(*metric)->newer);
        free((*metric)->name);
        free(*metric);
    }
    ARRAY_FOREACH (names, reader->indoms, reader->n_indoms)
        forget_names(names);
    record_release(&reader->pending);
    if (reader->host)
        pmDestroyContext(reader->context);
    free(reader->metrics);
    free(reader->pmids);
    free(reader->indoms);
    free(reader->archive);
    free(reader->host);
    free(reader->damage);
    *reader = (struct reader){0};
}

static bool look_up(const struct reader *reader, const char *name, pmDesc *ret)
{
    pmID pmid;

    return pmUseContext(reader->context) >= 0 &&
           pmLookupName(1, (const char *[]){name}, &pmid) >= 0 && pmLookupDesc(pmid, ret) >= 0;
}

struct pcp_metric *reader_want(struct reader *reader, const char *name, ...)
{
    AUTO_FREE char *full = FORMATTED(name);
    struct known_pmid *known;
    pmDesc desc;

    if (!look_up(reader, full, &desc))
        return NULL;
    known = keyed_add(&reader->pmids, &reader->n_pmids, sizeof(*known), (int) desc.pmid);
    if (!known->metric) {
        known->metric = xcalloc(1, sizeof(*known->metric));
        *known->metric = (struct pcp_metric){take_pointer(&full), desc};
        *ARRAY_APPEND(reader->metrics, reader->n_metrics) = known->metric;
    }
    return known->metric;
}

static void add_name(const char *name, void *names)
{
    strings_take(names, xstrdup(name));
}

struct strings reader_list(const struct reader *reader, const char *prefix, const char *leaf)
{
    AUTO(strings_clear) struct strings all = {0};
    struct strings middles = {0};

    pmUseContext(reader->context);
    pmTraversePMNS_r(prefix, add_name, &all);
    ARRAY_FOREACH (name, all.items, all.count) {
        const char *middle = *name + strlen(prefix) + 1, *dot = strrchr(*name, '.');

        if (dot > middle && strcmp(dot + 1, leaf) == 0)
            strings_take(&middles, xstrndup(middle, (size_t) (dot - middle)));
    }
    return middles;
}

static void note_damage(struct reader *reader, const char *cause)
{
    if (reader->damage)
        return;
    reader->damage = xstrdup(cause);
    reader->damaged_at = reader->reached;
}

/* NULL if nobody wants it. An archive describes each metric before its first value. */
static struct pcp_metric *find_metric(struct reader *reader, pmID pmid)
{
    const struct known_pmid *known =
        keyed_find(reader->pmids, reader->n_pmids, sizeof(*known), (int) pmid);
    pmDesc desc;

    if (known)
        return known->metric;
    keyed_add(&reader->pmids, &reader->n_pmids, sizeof(*known), (int) pmid);
    if (pmLookupDesc(pmid, &desc) < 0)
        note_damage(reader, "its .meta file lacks some of its metrics");
    return NULL;
}

/* True if the record had any metric that is wanted. */
static bool take_record(struct reader *reader, struct pcp_record *record)
{
    pmValueSet *const *sets = record->result->vset;
    bool has_any = false;

    ARRAY_FOREACH (set, sets, record->result->numpmid) {
        struct pcp_metric *metric = find_metric(reader, (*set)->pmid);

        if (!metric)
            continue;
        sample_clear(&metric->older);
        metric->older = metric->newer;
        metric->newer = sample_of(record, *set, metric->desc.type);
        metric->is_fresh = has_any = true;
        reader->time = record->time;
    }
    return has_any;
}

/* A record with no metrics marks a break in the logging. */
static bool starts_new_sample(struct reader *reader, const struct pcp_record *record)
{
    pmValueSet *const *sets = record->result->vset;

    if (record->result->numpmid == 0 || record->time > reader->reached + SAME_SAMPLE)
        return true;
    ARRAY_FOREACH (set, sets, record->result->numpmid) {
        const struct pcp_metric *metric = find_metric(reader, (*set)->pmid);

        if (metric && metric->is_fresh)
            return true;
    }
    return false;
}

/* NULL at the end of what can or should be read. */
static struct pcp_record *peek_record(struct reader *reader)
{
    if (!reader->pending && !reader->has_ended) {
        pmResult *result;
        int r = pmFetchArchive(&result);

        reader->has_ended = r < 0;
        if (r >= 0)
            reader->pending = record_new(result);
        else if (r != PM_ERR_EOL)
            note_damage(reader, pmErrStr(r));
    }
    return reader->pending && reader->pending->time <= reader->end ? reader->pending : NULL;
}

static int read_archive(struct reader *reader)
{
    bool has_any = false;

    for (struct pcp_record *record; (record = peek_record(reader));) {
        if (has_any && starts_new_sample(reader, record))
            break;
        has_any |= take_record(reader, record);
        reader->reached = record->time;
        record_release(&reader->pending);
    }
    return has_any;
}

/* The error for which the agent has refused one of the metrics, or 0. */
static int find_refusal(const pmResult *result)
{
    pmValueSet *const *sets = result->vset;

    ARRAY_FOREACH (set, sets, result->numpmid)
        if ((*set)->numval == PM_ERR_AGAIN || (*set)->numval == PM_ERR_TOOBIG)
            return (*set)->numval;
    return 0;
}

/* A result that lacks a refused part is thrown away, so that the sample is of one moment. */
static int fetch_patiently(pmID *pmids, size_t count, pmResult **ret, char **why)
{
    for (uint64_t deadline = clock_now() + PATIENCE;; clock_sleep(RETRY_GAP)) {
        int r = pmFetch((int) count, pmids, ret);

        if (r < 0)
            return fail(why, r, "cannot fetch from pmcd: %s", pmErrStr(r));
        r = find_refusal(*ret);
        if (r == 0)
            return 0;
        pmFreeResult(*ret);
        if (r == PM_ERR_TOOBIG)
            return fail(why, r,
                        "the agent has too many values for one fetch; lower max= in [cgroup]");
        if (clock_now() >= deadline)
            return fail(why, r,
                        "the agent limits each user's readings, and other clients are taking all "
                        "of yours; stop them, or run this as root on that host");
    }
}

static int read_host(struct reader *reader, char **why)
{
    AUTO_FREE pmID *pmids = xcalloc(reader->n_metrics, sizeof(*pmids));

    for (size_t i = 0; i < reader->n_metrics; i++)
        pmids[i] = reader->metrics[i]->desc.pmid;

    /* A pmcd that has gone must be reported. Printing brings the signal back, for a closed pipe. */
    signal(SIGPIPE, SIG_IGN);
    for (size_t done = 0; done < reader->n_metrics; done += MAX_FETCHED) {
        AUTO(record_release) struct pcp_record *record = NULL;
        pmResult *result;
        int r =
            fetch_patiently(&pmids[done], MIN(reader->n_metrics - done, MAX_FETCHED), &result, why);

        if (r < 0)
            return r;
        record = record_new(result);
        take_record(reader, record);
        reader->reached = record->time;
    }
    return 1;
}

int reader_next(struct reader *reader, char **why)
{
    pmUseContext(reader->context);
    ARRAY_FOREACH (metric, reader->metrics, reader->n_metrics)
        (*metric)->is_fresh = false;
    return reader->archive ? read_archive(reader) : read_host(reader, why);
}

int reader_limit(struct reader *reader, const char *start, const char *finish, const char *origin,
                 char **why)
{
    AUTO_FREE char *error = NULL;
    pcp_time last, from, to, first;
    pmLogLabel label;
    int r;

    pmUseContext(reader->context);
    if ((r = pmGetArchiveLabel(&label)) < 0 || (r = pmGetArchiveEnd(&last)) < 0)
        return fail(why, r, "cannot read the archive %s: %s", reader->archive, pmErrStr(r));
    if (getenv("TZ"))
        pmNewZone(getenv("TZ"));
    if (pmParseTimeWindow(start, finish, NULL, origin, &pcp_label_start(label), &last, &from, &to,
                          &first, &error) < 0)
        return fail(why, -EINVAL,
                    "-O %s, -S or -T is not a time in the archive; write one like @13:30 or -10min",
                    origin ? origin : "TIME");
    pmSetMode(PM_MODE_FORW, &first, 0);
    reader->start = pcp_seconds(&first);
    reader->end = pcp_seconds(&to);
    return 0;
}

/* Each metric may have an interval of its own. A mark is a gap, and no rate may span it. */
static void look_back(struct pcp_metric *metric, const pcp_time *time)
{
    pmResult *result;

    sample_clear(&metric->older);
    sample_clear(&metric->newer);
    pmSetMode(PM_MODE_BACK, time, 0);
    while (pmFetch(1, &metric->desc.pmid, &result) >= 0) {
        AUTO(record_release) struct pcp_record *record = record_new(result);
        bool has_newer = metric->newer.time > 0;

        if (result->numpmid > 0)
            *(has_newer ? &metric->older : &metric->newer) =
                sample_of(record, result->vset[0], metric->desc.type);
        if (has_newer || (result->numpmid > 0 && metric->desc.type == PM_TYPE_STRING))
            break;
    }
    metric->is_fresh = metric->newer.time > 0;
}

void reader_look_back(struct reader *reader, double time)
{
    pcp_time moment;

    pmUseContext(reader->context);
    if (isfinite(time))
        pcp_time_from(time + ROUNDING, &moment);
    else if (pmGetArchiveEnd(&moment) < 0)
        return;
    reader->time = 0;
    ARRAY_FOREACH (metric, reader->metrics, reader->n_metrics) {
        look_back(*metric, &moment);
        reader->time = fmax(reader->time, (*metric)->newer.time);
    }

    /* Labels and instances' names are looked up as of this position. */
    pmSetMode(PM_MODE_FORW, &moment, 0);
}

double reader_find_end(const struct reader *reader)
{
    pcp_time end;

    pmUseContext(reader->context);
    return pmGetArchiveEnd(&end) < 0 ? INFINITY : pcp_seconds(&end) + ROUNDING;
}

void reader_skip_to(struct reader *reader, double time)
{
    pcp_time moment;

    if (reader->has_ended || time <= reader->reached + SAME_SAMPLE)
        return;
    record_release(&reader->pending);
    pcp_time_from(time, &moment);
    pmUseContext(reader->context);
    pmSetMode(PM_MODE_FORW, &moment, 0);
}

int reader_store(const struct reader *reader, const struct pcp_metric *metric, int value)
{
    pmValueSet set = {metric->desc.pmid, 1, PM_VAL_INSITU, {{NO_INSTANCE, {.lval = value}}}};

    pmUseContext(reader->context);
    return pmStore(&(pmResult){.numpmid = 1, .vset = {&set}});
}

static void read_names(struct instance_names *names)
{
    AUTO_FREE int *instances = NULL;
    AUTO_FREE char **texts = NULL;
    int count;

    /* Without its name a job would be left out, so this waits for as long as it takes. */
    while ((count = pmGetInDom((pmInDom) names->indom, &instances, &texts)) == PM_ERR_AGAIN)
        clock_sleep(RETRY_GAP);
    forget_names(names);
    for (int i = 0; i < count; i++)
        *ARRAY_APPEND(names->items, names->count) =
            (struct instance_name){instances[i], xstrdup(texts[i])};
    array_sort(names->items, names->count, sizeof(*names->items), keyed_compare);
}

const char *reader_instance_name(struct reader *reader, const struct pcp_metric *metric,
                                 int instance)
{
    struct instance_names *names =
        keyed_add(&reader->indoms, &reader->n_indoms, sizeof(*names), (int) metric->desc.indom);
    struct instance_name *found;
    char *name;

    pmUseContext(reader->context);
    if (names->read_at != reader->time)
        read_names(names);
    names->read_at = reader->time;
    found = keyed_find(names->items, names->count, sizeof(*found), instance);
    if (found || !reader->archive)
        return found ? found->name : NULL;

    /* The reader is one record ahead, so an instance that has just gone needs a wider search. */
    if (pmNameInDomArchive(metric->desc.indom, instance, &name) < 0) {
        note_damage(reader, "its .meta file lacks the names of some instances");
        return NULL;
    }
    found = keyed_add(&names->items, &names->count, sizeof(*found), instance);
    found->name = name;
    return name;
}

int reader_instance_named(const struct reader *reader, const struct pcp_metric *metric,
                          const char *name)
{
    if (!metric)
        return PM_ERR_INST;
    pmUseContext(reader->context);
    return reader->archive ? pmLookupInDomArchive(metric->desc.indom, name)
                           : pmLookupInDom(metric->desc.indom, name);
}

/* Frees the sets. */
static json_t *parse_labels(pmLabelSet *sets, int count)
{
    json_t *labels = NULL;

    if (count > 0) {
        labels = sets->json ? json_loadb(sets->json, sets->jsonlen, 0, NULL) : NULL;
        pmFreeLabelSets(sets, count);
    }
    return labels ? labels : json_object();
}

json_t *reader_labels_of(const struct reader *reader, const pmDesc *desc)
{
    pmLabelSet *sets = NULL;
    int count;

    pmUseContext(reader->context);
    count = pmGetItemLabels(desc->pmid, &sets);
    return parse_labels(sets, count);
}

json_t *reader_labels(const struct reader *reader, const char *name, ...)
{
    AUTO_FREE char *full = FORMATTED(name);
    pmDesc desc;

    return look_up(reader, full, &desc) ? reader_labels_of(reader, &desc) : NULL;
}

char *reader_cache_level(const struct reader *reader, const struct pcp_metric *metric)
{
    json_auto_t *labels = metric ? reader_labels_of(reader, &metric->desc) : NULL;

    return text_copy(json_string_value(json_object_get(labels, "cache_level")));
}

char *reader_host_label(const struct reader *reader, const char *key)
{
    pmLabelSet *sets = NULL;
    int count = pmUseContext(reader->context) < 0 ? 0 : pmGetContextLabels(&sets);
    json_auto_t *labels = parse_labels(sets, count);

    return text_copy(json_string_value(json_object_get(labels, key)));
}

char *reader_zone(const struct reader *reader)
{
    char *zone;

    if (pmUseContext(reader->context) < 0 || pmNewContextZone() < 0 || pmWhichZone(&zone) < 0)
        return NULL;
    return xstrdup(zone);
}

long double metric_number(const struct pcp_metric *metric, int instance)
{
    return metric ? sample_number(&metric->newer, instance) : NAN;
}

const char *metric_text(const struct pcp_metric *metric, int instance)
{
    return metric ? sample_text(&metric->newer, instance) : NULL;
}

long double metric_sum(const struct pcp_metric *metric)
{
    long double sum = metric_count(metric) > 0 ? 0 : NAN;

    for (size_t i = 0; i < metric_count(metric); i++)
        sum += metric_number(metric, sample_instance(&metric->newer, i));
    return sum;
}

long double metric_growth(const struct pcp_metric *metric, int instance)
{
    long double growth =
        metric ? metric_number(metric, instance) - sample_number(&metric->older, instance) : NAN;

    return growth >= 0 ? growth : NAN;
}

double metric_span(const struct pcp_metric *metric)
{
    return metric && metric->older.time > 0 ? metric->newer.time - metric->older.time : NAN;
}
