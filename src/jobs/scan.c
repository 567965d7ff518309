// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads one archive or host sample by sample, and hands each value to its node or its life. */
#include "jobs/ledger.h"

#include "base/keyed.h"
#include "render/number.h"

#define JOBS "perfevent.cgroup"

/* An agent that does not say how long it shows an ended job is taken to have the default. */
#define USUAL_KEEP 300.0

enum {
    /* A job is charged from its start, which for one that max= left out may be long past. */
    NODE_POINTS_KEPT = 1024,
    N_BUSY_MODES = 4,
};

struct scan {
    struct ledger *ledger;
    struct reader *reader;
    struct job_node *node; /* NULL until a sample tells which it is. */
    struct job_metrics domains[N_JOB_DOMAINS];
    const struct pcp_metric *since, *watched_since, *reason, *omitted, *dropped;
    const struct pcp_metric *agent_status, *n_cpus, *cpu_model;
    const struct pcp_metric *node_counters[N_NODE_TRACKS], *busy[N_BUSY_MODES];
    const struct pcp_metric **expressions;
    size_t n_expressions;

    bool has_checked_names; /* Instance numbers from an earlier archive may have other names. */
    bool may_run_jobs;
    double last_time; /* Of the last sample of jobs in this archive. */
    bool has_skipped; /* It overlaps an earlier archive, which has other data for that time. */
};

static void want_counts(struct scan *scan, struct job_metrics *metrics, const char *prefix,
                        const char *family)
{
    AUTO_FREE char *subtree = xasprintf("%s.%s", prefix, family);
    AUTO(strings_clear) struct strings names = reader_list(scan->reader, subtree, "value");

    array_sort(names.items, names.count, sizeof(*names.items), compare_versions);
    ARRAY_FOREACH (name, names.items, names.count) {
        AUTO_FREE char *full = xasprintf("%s.%s", family, *name);
        struct count_metrics count = {ledger_name(scan->ledger, full)};
        AUTO_FREE char *level = NULL;

        count.value = reader_want(scan->reader, "%s.%s.value", prefix, full);
        count.duty = reader_want(scan->reader, "%s.%s.dutycycle", prefix, full);
        level = reader_cache_level(scan->reader, count.value);
        count.cache_level = ledger_name(scan->ledger, level);
        if (count.value)
            *ARRAY_APPEND(metrics->counts, metrics->n_counts) = count;
    }
}

static void want_domain(struct scan *scan, enum job_domain domain, const char *prefix)
{
    struct job_metrics *metrics = &scan->domains[domain];
    struct reader *reader = scan->reader;

    metrics->facts = xcalloc(n_job_fields, sizeof(*metrics->facts));
    for (size_t i = 0; i < n_job_fields; i++)
        if (job_fields[i].metric)
            metrics->facts[i] = reader_want(reader, "%s.%s", prefix, job_fields[i].metric);
    for (enum job_list list = 0; list < N_JOB_LISTS; list++)
        metrics->lists[list] = reader_want(reader, "%s.%s", prefix, job_lists[list].metric);
    metrics->lacks = reader_want(reader, "%s.lacks", prefix);
    metrics->id = reader_want(reader, "%s.id", prefix);
    metrics->lives = reader_want(reader, "%s.lives", prefix);
    metrics->first_child = reader_want(reader, "%s.first_child", prefix);
    metrics->complete = reader_want(reader, "%s.complete", prefix);
    metrics->gaps = reader_want(reader, "%s.gaps", prefix);
    want_counts(scan, metrics, prefix, "hwcounters");
    want_counts(scan, metrics, prefix, "derived");
}

static void want_node_counters(struct scan *scan)
{
    static const char *const counters[N_NODE_TRACKS] = {
        [TRACK_JOULES] = "host.derived.joules.value",
        [TRACK_BYTES] = "host.derived.memory_bytes.value",
        [TRACK_PAUSED] = "perfalloc.time",
        [TRACK_LOST] = "event.lost"};
    static const char *const modes[N_BUSY_MODES] = {"user", "nice", "sys", "intr"};

    for (size_t i = 0; i < N_NODE_TRACKS; i++)
        if (counters[i])
            scan->node_counters[i] = reader_want(scan->reader, "perfevent.%s", counters[i]);
    for (size_t i = 0; i < N_BUSY_MODES; i++)
        scan->busy[i] = reader_want(scan->reader, "kernel.all.cpu.%s", modes[i]);
    scan->n_cpus = reader_want(scan->reader, "hinv.ncpu");
    scan->cpu_model = reader_want(scan->reader, "hinv.cpu.model_name");
    scan->agent_status = reader_want(scan->reader, "pmcd.agent.status");
}

static void want_metrics(struct scan *scan)
{
    struct reader *reader = scan->reader;
    AUTO(strings_clear)
    struct strings names = reader_list(reader, "perfevent.formula", "expression");

    want_domain(scan, DOMAIN_PATHS, JOBS);
    scan->ledger->has_job_metrics |= reader->n_metrics > 0;
    want_domain(scan, DOMAIN_LIVES, JOBS ".life");
    scan->since = reader_want(reader, JOBS ".since");
    scan->reason = reader_want(reader, JOBS ".reason");
    scan->watched_since = reader_want(reader, JOBS ".watched_since");
    scan->omitted = reader_want(reader, JOBS ".omitted");
    scan->dropped = reader_want(reader, JOBS ".dropped");
    ARRAY_FOREACH (name, names.items, names.count)
        *ARRAY_APPEND(scan->expressions, scan->n_expressions) =
            reader_want(reader, "perfevent.formula.%s.expression", *name);
    want_node_counters(scan);
}

static bool has_been_sampled(const struct pcp_metric *metric)
{
    return metric && metric->newer.time > 0;
}

/* The metric whose instances are the sample's cgroups, or NULL if this sample has none. */
static const struct pcp_metric *find_lead(const struct job_metrics *metrics)
{
    const struct pcp_metric *cputime = metrics->facts[FIELD_CPUTIME], *widest = NULL;

    if (has_been_sampled(cputime))
        return cputime->is_fresh ? cputime : NULL;

    /* Version 2.0 has only counts. */
    ARRAY_FOREACH (count, metrics->counts, metrics->n_counts)
        if (count->value->is_fresh &&
            (!widest || metric_count(count->value) > metric_count(widest)))
            widest = count->value;
    return widest;
}

/* A life's instance is named PATH#NUMBER. The path stays NULL if the archive has lost the name. */
static struct listed_cgroup list_cgroup(struct scan *scan, enum job_domain domain,
                                        const struct pcp_metric *lead, int instance)
{
    const char *name = reader_instance_name(scan->reader, lead, instance);
    const char *end = name && domain == DOMAIN_LIVES ? strrchr(name, '#') : NULL;
    const char *pattern = scan->ledger->pattern;
    struct listed_cgroup listed = {instance, .cputime = NAN};

    if (name) {
        listed.path = xstrndup(name, end ? (size_t) (end - name) : strlen(name));
        listed.is_wanted = !pattern || ledger_asks_for(scan->ledger, listed.path);
    }
    return listed;
}

/* Replaces the node's list with the sample's. Returns whether any of its cgroups is new. */
static bool list_cgroups(struct scan *scan, enum job_domain domain, const struct pcp_metric *lead)
{
    AUTO_FREE struct listed_cgroup *olds = scan->node->listed[domain].items;
    size_t n_old = scan->node->listed[domain].count, count = metric_count(lead);
    struct listed_cgroup *items = xcalloc(count, sizeof(*items));
    bool has_new = false;

    for (size_t i = 0; i < count; i++) {
        int instance = sample_instance(&lead->newer, i);
        struct listed_cgroup *old = keyed_find(olds, n_old, sizeof(*olds), instance);

        if (old && old->path && scan->has_checked_names) {
            items[i] = *old;
            old->path = NULL;
            continue;
        }
        items[i] = list_cgroup(scan, domain, lead, instance);
        if (old && text_equal(old->path, items[i].path))
            items[i].cputime = old->cputime;
        has_new = true;
    }
    ARRAY_FOREACH (old, olds, n_old)
        free(old->path);
    array_sort(items, count, sizeof(*items), keyed_compare);
    scan->node->listed[domain].items = items;
    scan->node->listed[domain].count = count;
    return has_new;
}

static void mark_inner_cgroups(struct job_node *node)
{
    AUTO(map_clear) struct map paths = {0};

    ARRAY_FOREACH (listed, node->listed[DOMAIN_PATHS].items, node->listed[DOMAIN_PATHS].count)
        if (listed->path)
            map_add(&paths, listed->path, listed);
    for (enum job_domain domain = 0; domain < N_JOB_DOMAINS; domain++)
        ARRAY_FOREACH (listed, node->listed[domain].items, node->listed[domain].count)
            listed->is_inner = listed->path && map_has_ancestor(&paths, listed->path);
}

/* Where the archive lacks the kernel's CPU time, that of the outermost jobs stands in for it. */
static void add_up_jobs_time(struct scan *scan, const struct pcp_metric *lead)
{
    const struct job_metrics *metrics = &scan->domains[DOMAIN_PATHS];
    struct job_node *node = scan->node;
    struct listed_cgroup *items = node->listed[DOMAIN_PATHS].items;
    long double total = node->tracks[TRACK_BUSY].last_value;

    ARRAY_FOREACH (listed, items, metric_count(lead)) {
        long double cputime =
            metric_number(metrics->facts[FIELD_CPUTIME], listed->instance) +
            fmaxl(metric_number(metrics->facts[FIELD_MISSED], listed->instance), 0);

        if (isnan(listed->cputime) &&
            metric_number(metrics->facts[FIELD_STARTED], listed->instance) > node->last_time)
            listed->cputime = 0;
        if (!listed->is_inner)
            total += fmaxl(cputime - listed->cputime, 0);
        listed->cputime = cputime;
    }
    track_add(&node->tracks[TRACK_BUSY], lead->newer.time, (double) total);
}

/* A path that has had several lives is read through those, if the archive has them. */
static bool is_served_apart(const struct scan *scan, enum job_domain domain, int instance)
{
    const struct pcp_metric *life_times = scan->domains[DOMAIN_LIVES].facts[FIELD_CPUTIME];

    return life_times && metric_number(scan->domains[domain].lives, instance) > 1;
}

/* Without a lead, the sample has at most some counts that were logged apart. */
static void take_lives(struct scan *scan, enum job_domain domain, const struct pcp_metric *lead)
{
    struct job_node *node = scan->node;

    ARRAY_FOREACH (listed, node->listed[domain].items, node->listed[domain].count) {
        struct sighting sighting = {&scan->domains[domain], listed->instance,
                                    lead ? lead->newer.time : scan->reader->time};

        if (!listed->is_wanted || is_served_apart(scan, domain, listed->instance)) {
            listed->life = NULL;
            continue;
        }
        if (lead) {
            listed->life = life_sighted(scan->ledger, node, listed->path, &sighting);
            life_take_facts(listed->life, &sighting);
        }
        if (listed->life)
            life_take_counts(listed->life, &sighting);
        if (lead)
            life_extend_timeline(listed->life);
    }
}

/* In nanoseconds: its growth since the last sample, or else all of it. */
static long double find_cpu_time(const struct job_metrics *metrics, int instance, bool is_growth)
{
    long double (*get)(const struct pcp_metric *, int) = is_growth ? metric_growth : metric_number;

    return get(metrics->facts[FIELD_CPUTIME], instance) +
           fmaxl(get(metrics->facts[FIELD_MISSED], instance), 0);
}

static struct tenant tenant_of(const struct job_metrics *metrics,
                               const struct listed_cgroup *listed, double from, double to)
{
    int instance = listed->instance;
    double started = (double) metric_number(metrics->facts[FIELD_STARTED], instance);
    double ended = (double) metric_number(metrics->facts[FIELD_ENDED], instance);
    double cpus = (double) metric_number(metrics->facts[FIELD_CPUS], instance);
    struct tenant tenant = {fmax(from, started), fmin(to, ended), .is_inner = listed->is_inner,
                            .life = listed->life};
    long double used = find_cpu_time(metrics, instance, true) / (tenant.to - from);

    if (started > from || isnan(used))
        used = find_cpu_time(metrics, instance, false) / (tenant.to - started);
    tenant.used = fmax((double) used / 1e9, 0);
    tenant.held = isnan(cpus) ? tenant.used : cpus;
    return tenant;
}

static void divide_energy(struct scan *scan, double time)
{
    struct job_node *node = scan->node;
    AUTO_FREE struct tenant *tenants = NULL;
    size_t count = 0;

    for (enum job_domain domain = 0; domain < N_JOB_DOMAINS; domain++) {
        ARRAY_FOREACH (listed, node->listed[domain].items, node->listed[domain].count) {
            struct tenant tenant = tenant_of(&scan->domains[domain], listed, node->last_time, time);

            if (tenant.from < tenant.to && !is_served_apart(scan, domain, listed->instance))
                *ARRAY_APPEND(tenants, count) = tenant;
        }
    }
    energy_divide(node, tenants, count, time);
}

/* Since when the sample shows every job, or NAN if the agent follows none. */
static double find_watched_since(const struct scan *scan, double time)
{
    struct job_node *node = scan->node;

    if (has_been_sampled(scan->watched_since))
        return (double) metric_number(scan->watched_since, NO_INSTANCE);

    /* Version 2.1 does not say, but it counts the jobs that it leaves out or forgets. */
    if (metric_growth(scan->dropped, NO_INSTANCE) > 0)
        node->forgot_at = time;
    if (metric_number(scan->omitted, NO_INSTANCE) > 0)
        return time;
    return fmax(fmax(node->agent, node->forgot_at), time - USUAL_KEEP);
}

static bool has_every_name(const struct job_node *node)
{
    for (enum job_domain domain = 0; domain < N_JOB_DOMAINS; domain++)
        ARRAY_FOREACH (listed, node->listed[domain].items, node->listed[domain].count)
            if (!listed->path)
                return false;
    return true;
}

/* Notes what a sample of the jobs says of the node itself. */
static void take_watch(struct scan *scan, double time)
{
    struct job_node *node = scan->node;
    double watched_since = find_watched_since(scan, time);
    const char *reason = metric_text(scan->reason, NO_INSTANCE);

    if (reason && reason[0] != '\0' && !scan->ledger->why_blind)
        scan->ledger->why_blind = xasprintf("on %s, %s", node->name, reason);
    if (metric_number(scan->omitted, NO_INSTANCE) > 0)
        scan->ledger->crowded_host = node->name;
    if (!isnan(watched_since))
        scan->may_run_jobs = scan->ledger->follows_jobs = true;
    if (!has_every_name(node))
        return;
    if (scan->reader->archive && scan->has_checked_names &&
        watched_since > fmax(node->last_time, node->agent + 1) &&
        time - node->last_time > 2 * node->interval && node->interval > 0)
        strings_take(
            &scan->ledger->warnings,
            xasprintf(
                "the archive %s has no samples of jobs from %s to %s; some jobs may be missing",
                scan->reader->archive, NUMBER(node->last_time, STYLE_DATE),
                NUMBER(time, STYLE_DATE)));

    /* An older value of watched_since says nothing of this sample. */
    if (metric_is_fresh(scan->watched_since) || !has_been_sampled(scan->watched_since))
        periods_add(&node->watched, watched_since, time);
    node->interval = node->last_time > 0 ? time - node->last_time : 0;
    node->last_time = time;
}

static void take_jobs(struct scan *scan, const struct pcp_metric *lead)
{
    const struct pcp_metric *lives_lead = find_lead(&scan->domains[DOMAIN_LIVES]);
    bool has_new = lead && list_cgroups(scan, DOMAIN_PATHS, lead);

    if (lives_lead)
        has_new |= list_cgroups(scan, DOMAIN_LIVES, lives_lead);
    if (has_new)
        mark_inner_cgroups(scan->node);
    if (lead && scan->node->is_share_of_jobs)
        add_up_jobs_time(scan, lead);
    take_lives(scan, DOMAIN_PATHS, lead);
    take_lives(scan, DOMAIN_LIVES, lives_lead);
    if (lead) {
        if (scan->node_counters[TRACK_JOULES] && scan->node->last_time > 0)
            divide_energy(scan, lead->newer.time);
        take_watch(scan, lead->newer.time);
        scan->has_checked_names = true;
    }
}

/* Each counter has the time of its own record, which for a new metric is not the sample's. */
static void take_node_counters(struct scan *scan)
{
    struct track *tracks = scan->node->tracks;
    double milliseconds = 0;
    bool is_full = false;

    for (size_t i = 0; i < N_NODE_TRACKS; i++) {
        const struct pcp_metric *counter = scan->node_counters[i];

        if (counter && counter->newer.time > scan->node->agent - 1)
            track_add(&tracks[i], counter->newer.time, (double) metric_sum(counter));
        is_full |= tracks[i].count >= 2 * (size_t) NODE_POINTS_KEPT;
    }
    ARRAY_FOREACH (mode, scan->busy + 0, N_BUSY_MODES)
        milliseconds += (double) metric_sum(*mode);
    if (!isnan(milliseconds))
        track_add(&tracks[TRACK_BUSY], scan->busy[0]->newer.time, milliseconds * 1e6);
    if (is_full)
        node_charge_lives(scan->node, NODE_POINTS_KEPT);
}

/* A logger records these only at its start. */
static void take_hardware(struct scan *scan)
{
    const struct pcp_metric *model = scan->cpu_model;

    if (has_been_sampled(scan->n_cpus))
        scan->node->n_cpus = (double) metric_number(scan->n_cpus, NO_INSTANCE);
    if (metric_count(model) > 0 && (model->is_fresh || !scan->has_checked_names))
        scan->node->cpu_model =
            ledger_name(scan->ledger, metric_text(model, sample_instance(&model->newer, 0)));
}

static bool has_new_text(const struct pcp_metric *metric)
{
    return metric_is_fresh(metric) &&
           !text_equal(metric_text(metric, NO_INSTANCE), sample_text(&metric->older, NO_INSTANCE));
}

static void take_formulas(struct scan *scan, bool takes_all)
{
    ARRAY_FOREACH (expression, scan->expressions, scan->n_expressions) {
        const struct definition *definition = NULL;

        if (takes_all || has_new_text(*expression))
            definition = definition_read(scan->reader, JOBS, *expression);
        if (definition)
            node_define(scan->node, definition, (*expression)->newer.time);
    }
}

static void identify(struct scan *scan, double agent)
{
    struct job_node *node = node_identify(scan->ledger, scan->reader, agent);
    bool is_share_of_jobs = false;

    ARRAY_FOREACH (mode, scan->busy + 0, N_BUSY_MODES)
        is_share_of_jobs |= !*mode;
    node->tracks[TRACK_BUSY].is_broken |= is_share_of_jobs != node->is_share_of_jobs;
    node->is_share_of_jobs = is_share_of_jobs;
    scan->node = node;
    if (scan->ledger->recall)
        scan->ledger->recall(scan->ledger, node);
    take_formulas(scan, true);
}

/* pmcd gives an error for each metric of an agent that has died, and notes that it has. */
static bool is_agent_dead(const struct scan *scan, const struct pcp_metric *lead)
{
    const struct pcp_metric *status = scan->agent_status;

    if (lead && lead->newer.error < 0)
        return true;
    return metric_is_fresh(status) && !scan->since &&
           metric_number(status, reader_instance_named(scan->reader, status, "perfevent")) > 0;
}

/* Another archive may yet have the samples of a longer silence. */
static void note_read(struct scan *scan, double time)
{
    double interval = scan->node->interval;
    bool is_next = scan->last_time > 0 && (interval == 0 || time - scan->last_time < 3 * interval);

    periods_add(&scan->node->read, is_next ? scan->last_time : time, time);
    scan->last_time = time;
}

/*
 * Archives may overlap, as a day's does with the pieces that it was made from. Of the samples that
 * are known, only the last few are read again, since rates need them.
 */
static void pass_over(struct scan *scan, double agent, double time)
{
    struct job_node *node = scan->node;
    const struct period *read = periods_find(&node->read, time);

    if (!node_has_had_agent(node, agent) || !(read || periods_cover(&node->watched, time, time)))
        scan->has_skipped = true;
    node->has_late_samples |= !read;
    if (read && scan->reader->archive) {
        reader_skip_to(scan->reader, read->to - 2 * fmax(node->interval, 1));
        note_read(scan, time);
    }
}

void scan_take(struct scan *scan)
{
    const struct pcp_metric *lead = find_lead(&scan->domains[DOMAIN_PATHS]);
    double agent = fmax((double) metric_number(scan->since, NO_INSTANCE), 0);
    double time = lead ? lead->newer.time : scan->reader->time;

    if (is_agent_dead(scan, lead)) {
        scan->may_run_jobs = true;
        lead = NULL;
    }
    if (!scan->node && !lead)
        return;
    if (!scan->node)
        identify(scan, agent);
    if (time <= scan->node->last_time) {
        if (lead)
            pass_over(scan, agent, time);
        return;
    }
    if (lead)
        note_read(scan, time);
    if (lead || agent > 0)
        node_set_agent(scan->node, agent);
    take_hardware(scan);
    take_node_counters(scan);
    take_formulas(scan, false);
    take_jobs(scan, lead);
}

/* Its last sample shows every job only from that very moment. */
static bool has_left_jobs_out(const struct job_node *node)
{
    const struct period *watched = periods_find(&node->watched, node->last_time);

    return watched && watched->from > node->last_time - 1;
}

static struct job_node *finish(struct scan *scan)
{
    const struct reader *reader = scan->reader;
    struct ledger *ledger = scan->ledger;

    if (!scan->node)
        identify(scan, 0);
    node_charge_lives(scan->node, has_left_jobs_out(scan->node) ? NODE_POINTS_KEPT : 2);
    if (scan->may_run_jobs)
        periods_add(&scan->node->heard, reader->archive ? reader->start : reader->time,
                    reader->reached);
    scan->node->reached = fmax(scan->node->reached, reader->reached);
    ledger->last_time = fmax(ledger->last_time, reader->reached);
    if (scan->has_skipped && !ledger->recall)
        strings_take(&ledger->warnings,
                     xasprintf("the archive %s overlaps another of the host %s, and its samples in "
                               "that time are left out; merge them with pmlogextract or, if they "
                               "are of two hosts, rename one with pmlogrewrite",
                               reader->archive, reader->host));
    return scan->node;
}

struct scan *scan_open(struct ledger *ledger, struct reader *reader)
{
    struct scan *scan = xcalloc(1, sizeof(*scan));

    *scan = (struct scan){ledger, reader};
    want_metrics(scan);
    return scan;
}

struct job_node *scan_node(const struct scan *scan)
{
    return scan->node;
}

static void scan_free(struct scan **scan)
{
    if (!*scan)
        return;
    ARRAY_FOREACH (metrics, (*scan)->domains + 0, N_JOB_DOMAINS) {
        free(metrics->facts);
        free(metrics->counts);
    }
    free((*scan)->expressions);
    free_pointer(scan);
}

struct job_node *scan_samples(struct ledger *ledger, struct reader *reader, char **why)
{
    AUTO(scan_free) struct scan *scan = scan_open(ledger, reader);
    int r;

    while ((r = reader_next(reader, why)) > 0) {
        scan_take(scan);
        if (!reader->archive)
            break;
    }
    return r < 0 ? NULL : finish(scan);
}
