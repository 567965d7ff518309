// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/feed.h"

#include <math.h>
#include <signal.h>

#include "base/keyed.h"
#include "cli/cli.h"

int feed_open(struct feed *feed, const char *archive, char **why)
{
    pmLogLabel label;
    int r = open_context(archive, why);

    *feed = (struct feed){archive, .end = INFINITY, .context = r};
    if (r < 0)
        return r;
    if (archive && (r = pmGetArchiveLabel(&label)) < 0)
        return fail(why, r, "cannot open the archive %s: %s", archive, pmErrStr(r));
    feed->host = xstrdup(pmGetContextHostName(feed->context));
    if (archive) {
        feed->start = pcp_seconds(&pcp_label_start(label));
        pmSetMode(PM_MODE_FORW, &pcp_label_start(label), 0);
    }
    return 0;
}

static void forget_names(struct feed *feed)
{
    ARRAY_FOREACH (name, feed->names, feed->n_names)
        free(name->name);
    free_pointer(&feed->names);
    feed->n_names = 0;
}

void feed_close(struct feed *feed)
{
    ARRAY_FOREACH (metric, feed->metrics, feed->n_metrics) {
        old_sample_clear(&(*metric)->history.older);
        old_sample_clear(&(*metric)->history.newer);
        free((*metric)->name);
        free(*metric);
    }
    free(feed->metrics);
    forget_names(feed);
    free(feed->host);
    if (feed->pending)
        pmFreeResult(feed->pending);
    if (feed->context >= 0)
        pmDestroyContext(feed->context);
    *feed = (struct feed){.context = -1};
}

void feed_take_window(struct feed *feed)
{
    pcp_time origin, end;

    archive_window(feed->archive, &origin, &end);
    pmSetMode(PM_MODE_FORW, &origin, 0);
    feed->end = pcp_seconds(&end);
}

struct feed_metric *feed_want(struct feed *feed, const char *name, ...)
{
    AUTO_FREE char *full = NULL;
    struct feed_metric *metric;
    va_list args;
    pmDesc desc;

    va_start(args, name);
    full = xvasprintf(name, args);
    va_end(args);
    if (!look_up_metric(full, &desc))
        return NULL;
    ARRAY_FOREACH (known, feed->metrics, feed->n_metrics)
        if ((*known)->pmid == (int) desc.pmid)
            return *known;
    metric = xcalloc(1, sizeof(*metric));
    *metric = (struct feed_metric){(int) desc.pmid, take_pointer(&full), {desc}};
    *ARRAY_APPEND(feed->metrics, feed->n_metrics) = metric;
    return metric;
}

void feed_want_all(struct feed *feed, const char *subtree, const char *ending)
{
    AUTO(strings_clear) struct strings names = list_metrics(subtree, ending);

    ARRAY_FOREACH (name, names.items, names.count)
        feed_want(feed, "%s", *name);
}

static int compare_pmids(const void *a, const void *b)
{
    return COMPARE((*(struct feed_metric *const *) a)->pmid,
                   (*(struct feed_metric *const *) b)->pmid);
}

static int compare_keys(const void *a, const void *b)
{
    return COMPARE(key_at(a, 0, 0), key_at(b, 0, 0));
}

static struct feed_metric *metric_of(const struct feed *feed, const pmValueSet *set)
{
    const struct feed_metric *key = &(struct feed_metric){(int) set->pmid};
    struct feed_metric **found =
        array_search(&key, feed->metrics, feed->n_metrics, sizeof(key), compare_pmids);

    return found ? *found : NULL;
}

/* Returns how many of the metrics it had. */
static size_t take_record(struct feed *feed, const pmResult *result)
{
    size_t count = 0;

    for (int i = 0; i < result->numpmid; i++) {
        pmValueSet *const *sets = result->vset;
        struct feed_metric *metric = metric_of(feed, sets[i]);
        struct history *history = metric ? &metric->history : NULL;

        if (!metric)
            continue;
        old_sample_clear(&history->older);
        history->older = history->newer;
        history->newer = (struct sample){0};
        sample_take(&history->newer, &history->desc, result, (size_t) i);
        array_sort(history->newer.values, history->newer.count, sizeof(struct value), compare_keys);
        metric->is_fresh = true;
        feed->time = history->newer.time;
        count++;
    }
    return count;
}

static bool repeats(const struct feed *feed, const pmResult *result)
{
    pmValueSet *const *sets = result->vset;

    ARRAY_FOREACH (set, sets, result->numpmid)
        if (metric_of(feed, *set) && metric_of(feed, *set)->is_fresh)
            return true;
    return false;
}

static bool read_archive(struct feed *feed)
{
    size_t count = 0;

    for (;;) {
        int r = feed->pending || feed->error ? 0 : pmFetchArchive(&feed->pending);

        if (r < 0) {
            feed->pending = NULL;
            feed->error = r == PM_ERR_EOL ? 0 : r;
        }
        if (!feed->pending || pcp_seconds(&feed->pending->timestamp) > feed->end ||
            repeats(feed, feed->pending))
            return count > 0;

        /* A record with no metrics marks a break in the logging. */
        if (feed->pending->numpmid == 0 && count > 0)
            return true;
        count += take_record(feed, feed->pending);
        pmFreeResult(take_pointer(&feed->pending));
    }
}

static void read_host(struct feed *feed)
{
    AUTO_FREE pmID *pmids = xcalloc(feed->n_metrics, sizeof(*pmids));
    pmResult *result;
    int r;

    for (size_t i = 0; i < feed->n_metrics; i++)
        pmids[i] = (pmID) feed->metrics[i]->pmid;

    /* A pmcd that has gone must be reported. Printing brings the signal back, for a closed pipe. */
    signal(SIGPIPE, SIG_IGN);
    r = pmFetch((int) feed->n_metrics, pmids, &result);
    if (r < 0)
        quit(EXIT_FAILURE, "cannot fetch from pmcd: %s", pmErrStr(r));
    take_record(feed, result);
    pmFreeResult(result);
}

bool feed_next(struct feed *feed)
{
    if (feed->time == 0)
        array_sort(feed->metrics, feed->n_metrics, sizeof(*feed->metrics), compare_pmids);
    ARRAY_FOREACH (metric, feed->metrics, feed->n_metrics)
        (*metric)->is_fresh = false;
    feed->has_fresh_names = false;
    if (feed->archive)
        return read_archive(feed);
    read_host(feed);
    return true;
}

static void add_names(struct feed *feed, int count, int *instances, char **names)
{
    for (int i = 0; i < count; i++)
        *ARRAY_APPEND(feed->names, feed->n_names) =
            (struct instance_name){instances[i], xstrdup(names[i])};
    array_sort(feed->names, feed->n_names, sizeof(*feed->names), compare_keys);
    if (count > 0) {
        free(instances);
        free(names);
    }
}

/* We read one record ahead, so an instance that has just gone is sought in the whole archive. */
const char *feed_instance_name(struct feed *feed, const struct feed_metric *metric, int instance)
{
    pmInDom indom = metric->history.desc.indom;
    struct instance_name *found;
    int *instances = NULL;
    char **names = NULL;
    char *name;

    if (!feed->has_fresh_names) {
        int count = pmGetInDom(indom, &instances, &names);

        forget_names(feed);
        add_names(feed, count, instances, names);
        feed->has_fresh_names = true;
    }
    found = keyed_find(feed->names, feed->n_names, sizeof(*found), instance);
    if (!found && feed->archive && pmNameInDomArchive(indom, instance, &name) >= 0) {
        found = keyed_add(&feed->names, &feed->n_names, sizeof(*found), instance);
        found->name = name;
    }
    return found ? found->name : NULL;
}

const struct value *feed_value(const struct feed_metric *metric, int instance)
{
    if (!metric || !metric->is_fresh)
        return NULL;
    return keyed_find(metric->history.newer.values, metric->history.newer.count,
                      sizeof(struct value), instance);
}

double feed_number(const struct feed_metric *metric, int instance)
{
    const struct value *value = feed_value(metric, instance);

    return value ? (double) value->number : NAN;
}
