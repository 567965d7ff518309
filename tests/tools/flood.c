// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: flood [-h HOST] [-c CONNECTIONS] [-n ANSWERS] [-q REFUSALS] [-r REPEATS] [-p INSTANCES]
 *              fetch|instances|labels|store METRIC...
 * Sends that request about the metrics as fast as it can, from each connection. It ends at SIGTERM,
 * after so many answers on each connection or refusals in all, or after a minute. -r names each
 * metric that many times, and -p excludes that many made-up instances in a profile.
 *
 * It prints how many requests were answered, refused in some part, and too big; the milliseconds
 * that it took; and how many answers had the first metric's first value no higher than the last
 * answer's.
 */
#include "client.h"

#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/text.h"

static const char *host = "unix:", *request;
static unsigned n_connections = 1, n_repeats = 1, n_excluded;
static unsigned max_answers = UINT32_MAX, max_refusals = UINT32_MAX;
static struct metrics metrics;
static pmDesc first;

static pthread_mutex_t connecting = PTHREAD_MUTEX_INITIALIZER; /* pmcd has a short backlog. */
static pthread_barrier_t barrier;
static atomic_uint n_answered, n_refused, n_too_big, n_old;
static atomic_bool must_stop;

static int check(int r, const char *what)
{
    if (r < 0)
        errx(1, "%s: %s", what, pmErrStr(r));
    return r;
}

static void add_metric(const char *name)
{
    pmID pmid;

    check(pmLookupName(1, &name, &pmid), name);
    for (unsigned i = 0; i < n_repeats; i++)
        *ARRAY_APPEND(metrics.pmids, metrics.count) = pmid;
}

static int fetch(void)
{
    static _Thread_local double last;
    pmValueSet **sets;
    pmResult *result;
    pmAtomValue atom;
    int r = 0;

    check(pmFetch((int) metrics.count, metrics.pmids, &result), "pmFetch");
    sets = result->vset;
    ARRAY_FOREACH (set, sets, result->numpmid)
        if ((*set)->numval < 0)
            r = (*set)->numval;
    if (sets[0]->numval > 0 &&
        pmExtractValue(sets[0]->valfmt, sets[0]->vlist, first.type, &atom, PM_TYPE_DOUBLE) == 0) {
        n_old += atom.d <= last;
        last = atom.d;
    }
    pmFreeResult(result);
    return r;
}

static int list_instances(void)
{
    AUTO_FREE int *numbers = NULL;
    AUTO_FREE char **names = NULL;

    return pmGetInDom(first.indom, &numbers, &names);
}

static int list_labels(void)
{
    pmLabelSet *sets;
    int count = pmGetInstancesLabels(first.indom, &sets);

    if (count > 0)
        pmFreeLabelSets(sets, count);
    return count;
}

/* The agent's only answer to a user is no. */
static int store(void)
{
    AUTO_FREE pmResult *result = xcalloc(1, sizeof(*result) + metrics.count * sizeof(void *));
    pmValueSet set = {first.pmid, 1, PM_VAL_INSITU, {{(int) PM_IN_NULL, {.lval = 1}}}};
    pmValueSet **sets = result->vset;
    int r;

    while (result->numpmid < (int) metrics.count)
        sets[result->numpmid++] = &set;
    r = pmStore(result);
    return r == PM_ERR_PERMISSION ? 0 : r;
}

static int send_request(void)
{
    if (text_equal(request, "instances"))
        return list_instances();
    if (text_equal(request, "labels"))
        return list_labels();
    return text_equal(request, "store") ? store() : fetch();
}

static void *flood(void *unused)
{
    AUTO_FREE int *excluded = xcalloc(n_excluded, sizeof(int));

    pthread_mutex_lock(&connecting);
    check(pmNewContext(PM_CONTEXT_HOST, host), host);
    pthread_mutex_unlock(&connecting);
    for (unsigned i = 0; i < n_excluded; i++)
        excluded[i] = INT32_MAX - (int) i;
    if (n_excluded > 0)
        check(pmDelProfile(first.indom, (int) n_excluded, excluded), "pmDelProfile");
    pthread_barrier_wait(&barrier);
    for (unsigned n = 0; !must_stop && n_refused < max_refusals && n < max_answers;) {
        int r = send_request();

        n += r != PM_ERR_AGAIN;
        if (r == PM_ERR_AGAIN)
            n_refused++;
        else if (r == PM_ERR_TOOBIG)
            n_too_big++;
        else
            n_answered += check(r, request) >= 0;
    }
    return unused;
}

static void stop(int signal)
{
    must_stop = signal != 0;
}

static void parse_options(int argc, char **argv)
{
    static const char letters[] = "cnqrp";
    unsigned *const numbers[] = {&n_connections, &max_answers, &max_refusals, &n_repeats,
                                 &n_excluded};

    for (int option; (option = getopt(argc, argv, "h:c:n:q:r:p:")) != -1;) {
        if (option == 'h')
            host = optarg;
        else if (strchr(letters, option))
            *numbers[strchr(letters, option) - letters] = (unsigned) strtoul(optarg, NULL, 10);
        else
            exit(2);
    }
    if (optind + 2 > argc)
        exit(2);
    request = argv[optind++];
}

int main(int argc, char **argv)
{
    const struct sigaction action = {.sa_handler = stop, .sa_flags = SA_RESTART};
    AUTO_FREE pthread_t *threads = NULL;
    uint64_t start = clock_now();
    sigset_t signals;

    parse_options(argc, argv);
    check(pmNewContext(PM_CONTEXT_HOST, host), host);
    for (int i = optind; i < argc; i++)
        check(pmTraversePMNS(argv[i], add_metric), argv[i]);
    check(pmLookupDesc(metrics.pmids[0], &first), argv[optind]);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
    alarm(60);

    /* Only this thread takes the signals, so that they break off no request. */
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    pthread_barrier_init(&barrier, NULL, n_connections);
    threads = xcalloc(n_connections, sizeof(*threads));
    ARRAY_FOREACH (thread, threads, n_connections)
        if (pthread_create(thread, NULL, flood, NULL) != 0)
            errx(1, "cannot start a thread");
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    ARRAY_FOREACH (thread, threads, n_connections)
        pthread_join(*thread, NULL);
    printf("%u %u %u %u %u\n", n_answered, n_refused, n_too_big,
           (unsigned) ((clock_now() - start) / MILLISECOND) + 1, n_old);
    return 0;
}
