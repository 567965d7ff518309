// SPDX-License-Identifier: GPL-2.0-or-later
/* The rows that sum jobs up, and what they tell of how long a job usually takes. */
#include "history/history.h"

#include <sys/param.h>

#include "base/median.h"

enum {
    LEAST_RUNS = 5,
    MOST_RUNS = 20,
    KEYS_AT_ONCE = 400,
};

struct run {
    double ended, elapsed;
    char *id;
};

static int compare_ends(const void *a, const void *b)
{
    return COMPARE(((const struct run *) b)->ended, ((const struct run *) a)->ended);
}

/* The latest first. Two stores may have the same run. */
static struct run *find_runs(struct history *history, const json_t *job, size_t *ret_count)
{
    struct run *runs = NULL;
    size_t count = 0, n_kept = 0;

    ARRAY_FOREACH (store, history->stores, history->n_stores)
        STORE_FOREACH (row, store,
                       "SELECT ended, elapsed, coalesce(id, path) FROM jobs "
                       "WHERE user = ? AND program = ? AND cpus = ? AND ended <= ? "
                       "AND elapsed > 0 AND NOT running AND gaps IS NOT 'unlogged' "
                       "AND coalesce(state, 'COMPLETED') = 'COMPLETED' AND finding IS NOT 'oom' "
                       "ORDER BY ended DESC LIMIT ?",
                       "ttddi", text_at(job, "user"), text_at(job, "program"), real_at(job, "cpus"),
                       real_at(job, "from"), (int64_t) MOST_RUNS)
            *ARRAY_APPEND(runs, count) = (struct run){column_number(row, 0), column_number(row, 1),
                                                      xstrdup(column_text(row, 2))};
    array_sort(runs, count, sizeof(*runs), compare_ends);
    ARRAY_FOREACH (run, runs, count) {
        if (n_kept == MOST_RUNS || (n_kept > 0 && runs[n_kept - 1].ended == run->ended &&
                                    strcmp(runs[n_kept - 1].id, run->id) == 0))
            free(run->id);
        else
            runs[n_kept++] = *run;
    }
    *ret_count = n_kept;
    return runs;
}

static void add_usual(struct history *history, json_t *job)
{
    size_t count;
    AUTO_FREE struct run *runs = find_runs(history, job, &count);
    const struct run *like = runs;
    double times[MOST_RUNS], median;

    for (size_t i = 0; i < count; i++)
        times[i] = runs[i].elapsed;
    median = median_of(times, count);
    ARRAY_FOREACH (run, runs, count)
        if (fabs(run->elapsed - median) < fabs(like->elapsed - median))
            like = run;
    if (count >= LEAST_RUNS) {
        set_at(job, "usual",
               OBJECT({"runs", whole_json(count)}, {"elapsed", number_json(median)},
                      {"deviation", number_json(deviation_of(times, count))},
                      {"like", text_json(like->id)}));
        json_object_del(json_object_get(job, "unknown"), "usual");
    }
    ARRAY_FOREACH (run, runs, count)
        free(run->id);
}

json_t *history_judge(struct history *history, const struct attempt *attempt, bool with_timeline)
{
    json_t *job = attempt_json(attempt, with_timeline);

    add_usual(history, job);
    findings_add(history->rules, job);
    return job;
}

static void add_parts(struct store *store, int64_t number, const json_t *job)
{
    const json_t *nodes = json_object_get(job, "nodes"),
                 *findings = json_object_get(job, "findings");
    const json_t *item;

    for (size_t i = 0; (item = json_array_get(nodes, i)); i++) {
        const json_t *part = json_array_size(nodes) > 1 ? item : job;

        STORE_RUN(store, "INSERT INTO job_nodes VALUES (?, ?, ?, ?, ?, ?, ?)", "iitdddd", number,
                  (int64_t) i, text_at(item, "host"), real_at(part, "time/allocated"),
                  real_at(part, "time/used"), real_at(part, "node/estimated_joules"),
                  real_at(part, "derived/instructions") / real_at(part, "cputime") * 1e9);
    }
    for (size_t i = 0; finding_is_found(item = json_array_get(findings, i)); i++)
        STORE_RUN(store, "INSERT INTO findings VALUES (?, ?, ?)", "itd", number,
                  text_at(item, "name"), real_at(item, "lost"));
}

void summary_add(struct store *store, const struct attempt *attempt, const json_t *job)
{
    AUTO_FREE char *key = life_key(attempt->lives[0]);
    double allocated = attempt->missing_nodes.count > 0 ? NAN : real_at(job, "time/allocated");
    double used = real_at(job, "time/used");

    STORE_RUN(store,
              "INSERT INTO jobs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
              "?, ?, ?, ?, ?, ?, ?, ?, ?)",
              "ddtttddddddd"
              "iiddd"
              "tttittttt",
              attempt->record.from, attempt->record.to, text_at(job, "user"),
              text_at(job, "program"), text_at(job, "gaps"), allocated, used,
              real_at(job, "node/estimated_joules"), allocated - used, real_at(job, "efficiency"),
              real_at(job, "elapsed"), real_at(job, "cpus"), (int64_t) attempt->n_nodes,
              (int64_t) (attempt->record.is_running || attempt->may_resume),
              real_at(job, "formulas/ipc"), real_at(job, "memory/peak"),
              real_at(job, "memory/limit"), text_at(findings_first(job), "name"),
              text_at(job, "kind"), text_at(job, attempt->slurm ? "slurm/id" : "id"),
              (int64_t) attempt->number, text_at(job, "slurm/name"), text_at(job, "slurm/state"),
              text_at(json_array_get(json_object_get(job, "nodes"), 0), "host"),
              text_at(job, "path"), key);
    add_parts(store, sqlite3_last_insert_rowid(store->db), job);
}

bool store_is_judged_by(struct store *store, const struct rules *rules)
{
    return STORE_RUN(store, "SELECT value FROM settings WHERE name = 'rules'", "") == rules->hash;
}

/* Slurm may give a job's last state only some time after its end. */
void store_mark_stale_jobs(struct store *store, const struct rules *rules)
{
#define MARK "INSERT OR IGNORE INTO stale_keys SELECT key, started FROM jobs "
    STORE_RUN(store, "BEGIN IMMEDIATE", "");
    if (!store_is_judged_by(store, rules))
        STORE_RUN(store, MARK, "");
    if (STORE_RUN(store, "SELECT count(*) FROM stale_times", "") > 0)
        STORE_RUN(store, MARK "WHERE running", "");
    STORE_RUN(store,
              MARK "WHERE ended >= (SELECT min(since) FROM stale_times WHERE NOT only_in_doubt)",
              "");
    STORE_RUN(store,
              MARK "WHERE ended >= (SELECT min(since) FROM stale_times) "
                   "AND (gaps IS NOT '' OR state IN ('RUNNING', 'COMPLETING'))",
              "");
    STORE_RUN(store, "DELETE FROM stale_times", "");
    STORE_RUN(store, "REPLACE INTO settings VALUES ('rules', ?)", "i", (int64_t) rules->hash);
    STORE_RUN(store, "COMMIT", "");
}

/* Every node may have a history, so sacct is asked only at a job's start and at its end. */
static bool needs_sacct(struct store *store, const struct job_life *life)
{
    double end = STORE_RUN(store,
                           "SELECT end FROM slurm_jobs WHERE (number = ?1 OR first_sluid = ?1) "
                           "AND start <= ?2 + 60 AND end >= ?2 ORDER BY start",
                           "td", life->id, life->latest.from);

    return isnan(end) || (isinf(end) && life_has_ended(life));
}

/* One failure is enough, since sacct takes seconds to fail. */
static void ask_slurm(struct history *history, bool *may_ask)
{
    struct ledger *ledger = &history->ledger;
    AUTO(map_clear) struct map seen = {0}, asked = {0};
    AUTO(strings_clear) struct strings ids = {0};
    AUTO_FREE char *list = NULL;
    size_t n_warnings = ledger->warnings.count;

    ARRAY_FOREACH (item, ledger->lives, ledger->n_lives) {
        const struct job_life *life = *item;

        if (!text_equal(life->kind, "slurm") || !life->id)
            continue;
        if (map_mark(&seen, "%s", life->id))
            strings_take(&ids, xstrdup(life->id));
        if (*may_ask && !map_get(&asked, life->id) && needs_sacct(history->stores, life)) {
            map_add(&asked, life->id, life);
            text_append(&list, ",", "%s", life->id);
        }
    }
    if (list) {
        sacct_ask(&ledger->sacct, list, &ledger->warnings);
        *may_ask = ledger->warnings.count == n_warnings;
    }
    ledger->sacct.was_asked = true;
    ARRAY_FOREACH (id, ids.items, ids.count)
        history_load_slurm(history, *id);
}

size_t history_refresh(struct history *history, struct store *store, bool *may_ask_slurm)
{
    AUTO(strings_clear) struct strings keys = {0};
    struct attempts attempts;

    STORE_FOREACH (row, store, "SELECT key FROM stale_keys ORDER BY started LIMIT ?", "i",
                   (int64_t) KEYS_AT_ONCE)
        strings_take(&keys, xstrdup(column_text(row, 0)));
    if (keys.count == 0)
        return 0;
    history_load_nodes(history);
    ARRAY_FOREACH (key, keys.items, keys.count)
        history_load_key(history, *key);
    ask_slurm(history, may_ask_slurm);
    attempts = attempts_join(&history->ledger);

    STORE_RUN(store, "SAVEPOINT refresh", "");
    ARRAY_FOREACH (key, keys.items, keys.count) {
        STORE_RUN(store, "DELETE FROM jobs WHERE key = ?", "t", *key);
        STORE_RUN(store, "DELETE FROM stale_keys WHERE key = ?", "t", *key);
    }
    ARRAY_FOREACH (attempt, attempts.items, attempts.count) {
        json_auto_t *job = history_judge(history, attempt, false);

        summary_add(store, attempt, job);
        if (attempt->slurm)
            store_save_slurm(store, attempt->slurm);
    }
    STORE_RUN(store, "RELEASE refresh", "");
    attempts_clear(&attempts);
    ledger_drop_lives(&history->ledger);
    sacct_clear(&history->ledger.sacct);
    return keys.count;
}
