// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds Slurm's record of each attempt. An id alone will not do, since clusters reuse them. */
#include "jobs/attempt.h"

/* Slurm's times are whole seconds, by another host's clock. */
#define CLOCK_SKEW 6.0

/* A batch script starts within this time of its job, however slow the prolog. */
#define LONGEST_PROLOG 3600.0

/* A longer table would be a burden on Slurm's database. */
enum {
    MAX_ASKED = 500
};

static void add_alias(struct ledger *ledger, const char *id)
{
    if (id)
        strings_find_or_add(&ledger->aliases, id);
}

void slurm_find_aliases(struct ledger *ledger)
{
    AUTO_FREE char *id = ledger->pattern ? sacct_parse_id(ledger->pattern) : NULL;

    if (!id)
        return;
    add_alias(ledger, id);
    if (text_equal(id, getenv("SLURM_JOB_ID")))
        add_alias(ledger, getenv("SLURM_JOB_SLUID"));
    if (!ledger->sacct.was_asked)
        sacct_ask(&ledger->sacct, id, &ledger->warnings);
    ARRAY_FOREACH (job, ledger->sacct.jobs, ledger->sacct.count) {
        if (sacct_job_has_id(job, id)) {
            add_alias(ledger, job->number);
            add_alias(ledger, job->sluid);
            add_alias(ledger, job->first_sluid);
        }
    }
}

static const char *slurm_id(const struct attempt *attempt)
{
    return text_equal(attempt->lives[0]->kind, "slurm") ? attempt->lives[0]->id : NULL;
}

static void ask_about(struct ledger *ledger, const struct attempts *attempts)
{
    AUTO(strings_clear) struct strings ids = {0};
    AUTO_FREE char *list = NULL;

    ARRAY_FOREACH (attempt, attempts->items, attempts->count) {
        AUTO_FREE char *id = slurm_id(attempt) ? sacct_parse_id(slurm_id(attempt)) : NULL;

        if (id && strings_find_or_add(&ids, id) == MAX_ASKED)
            return;
    }
    list = strings_join(&ids, ",");
    if (list)
        sacct_ask(&ledger->sacct, list, &ledger->warnings);
}

/* Slurm usually knows a node without its domain. */
static char *short_name(const char *host)
{
    return xstrndup(host, strcspn(host, "."));
}

static bool is_listed(const struct map *listed, const struct job_node *node)
{
    ARRAY_FOREACH (name, node->names.items, node->names.count) {
        AUTO_FREE char *key = short_name(*name);

        if (map_get(listed, key))
            return true;
    }
    return false;
}

/* Returns whether it is new to the set. */
static bool mark_host(struct map *set, const char *host)
{
    AUTO_FREE char *key = short_name(host);

    return map_mark(set, "%s", key);
}

static struct map set_of(const struct strings *hosts)
{
    struct map set = {0};

    ARRAY_FOREACH (host, hosts->items, hosts->count)
        mark_host(&set, *host);
    return set;
}

static bool fits(const struct sacct_job *job, const struct attempt *attempt)
{
    AUTO(strings_clear) struct strings hosts = sacct_job_nodes(job);
    AUTO(map_clear) struct map listed = set_of(&hosts);
    double from = fmin(attempt->record.from, attempt->record.to);
    long double uid = attempt->record.facts[FIELD_UID];

    if (from < job->start - CLOCK_SKEW || from > job->end + CLOCK_SKEW ||
        (uid > 0 && uid != job->uid))
        return false;
    ARRAY_FOREACH (life, attempt->lives, attempt->n_lives)
        if (!is_listed(&listed, (*life)->node) ||
            ((*life)->first_step == STEP_BATCH &&
             (*life)->record.facts[FIELD_STARTED] > job->start + LONGEST_PROLOG))
            return false;
    return true;
}

static double overlap(const struct sacct_job *job, const struct attempt *attempt)
{
    return fmin(job->end, attempt->record.to) - fmax(job->start, attempt->record.from);
}

/* Returns whether sacct has any job with its id. */
static bool match(const struct sacct *sacct, struct attempt *attempt)
{
    bool has_namesake = false;

    ARRAY_FOREACH (job, sacct->jobs, sacct->count) {
        if (!sacct_job_has_id(job, slurm_id(attempt)))
            continue;
        has_namesake = true;
        if (fits(job, attempt) &&
            (!attempt->slurm || overlap(job, attempt) > overlap(attempt->slurm, attempt)))
            attempt->slurm = job;
    }
    return has_namesake;
}

/* As when 8_2 was asked for, and sacct said that this is job 10. Another job may have had 10 too.
 */
static bool was_found_by_number(const struct ledger *ledger, const struct attempt *attempt)
{
    const char *id = slurm_id(attempt);

    return ledger->aliases.count > 0 && text_made_of(id, DIGITS) &&
           !text_equal(id, ledger->aliases.items[0]);
}

/* From Slurm 26.05, each attempt's cgroup has another name. */
static void renumber(struct attempt *first, struct attempt *attempt)
{
    ARRAY_FOREACH (earlier, first, attempt - first)
        if (attempts_are_of_one_job(earlier, attempt) && earlier->number >= attempt->number)
            attempt->number = earlier->number + 1;
}

void slurm_match(struct ledger *ledger, struct attempts *attempts)
{
    bool has_stranger = false;
    size_t n_kept = 0;

    if (!ledger->sacct.was_asked)
        ask_about(ledger, attempts);
    ARRAY_FOREACH (attempt, attempts->items, attempts->count) {
        if (match(&ledger->sacct, attempt) && !attempt->slurm) {
            has_stranger = true;
            if (was_found_by_number(ledger, attempt)) {
                job_record_clear(&attempt->record);
                free(attempt->lives);
                continue;
            }
        }
        attempts->items[n_kept++] = *attempt;
        if (attempt->slurm)
            renumber(attempts->items, &attempts->items[n_kept - 1]);
    }
    attempts->count = n_kept;
    if (has_stranger)
        strings_take(&ledger->warnings,
                     xstrdup("sacct has other times, nodes or owners for some of these ids, so "
                             "those are taken to be other jobs"));
}

struct job_node **slurm_find_nodes(const struct ledger *ledger, struct attempt *attempt,
                                   size_t *ret_count)
{
    AUTO(strings_clear) struct strings hosts = sacct_job_nodes(attempt->slurm);
    AUTO(map_clear) struct map listed = set_of(&hosts), found = {0};
    struct job_node **nodes = NULL;
    size_t count = 0;

    ARRAY_FOREACH (node, ledger->nodes, ledger->n_nodes) {
        if (!is_listed(&listed, *node))
            continue;
        *ARRAY_APPEND(nodes, count) = *node;
        ARRAY_FOREACH (name, (*node)->names.items, (*node)->names.count)
            mark_host(&found, *name);
    }
    ARRAY_FOREACH (host, hosts.items, hosts.count)
        if (mark_host(&found, *host))
            strings_take(&attempt->missing_nodes, xstrdup(*host));
    *ret_count = count;
    return nodes;
}
