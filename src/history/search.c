// SPDX-License-Identifier: GPL-2.0-or-later
#include "history/search.h"

#define COLUMNS JOB_COLUMNS ", key"

/* In a table that is merged from several files, the file's place is in each job's number. */
#define FILE_BIT "40"

const char job_sort_keys[] = "wasted, used, allocated, efficiency, elapsed, cpus, nodes, joules, "
                             "memory_peak, ipc, started, ended, user, program";

void search_ledger(struct search *search)
{
    struct history *history = &search->history;

    search->is_of_ledger = true;
    search->attempts = attempts_join(&history->ledger);
    search->jobs = history->ledger.pattern ? json_array() : NULL;
    history_add_store(history, NULL, STORE_WRITE);
    search->table = &history->stores[history->n_stores - 1];
    STORE_RUN(search->table, "BEGIN", "");
    ARRAY_FOREACH (attempt, search->attempts.items, search->attempts.count) {
        json_auto_t *job = history_judge(history, attempt, search->jobs != NULL);

        summary_add(search->table, attempt, job);
        json_array_append(search->jobs, job);
    }
}

static void copy_rows(struct search *search, struct store *source, int64_t place)
{
#define SHIFTED "job + (?1 << " FILE_BIT ")"
#define COPIED " WHERE " SHIFTED " IN (SELECT job FROM main.jobs)"
    struct store *table = search->table;
    AUTO_FREE char *path = realpath(source->path, NULL);

    STORE_RUN(table, "ATTACH ? AS other", "t", path);
    STORE_RUN(table, "BEGIN", "");
    STORE_RUN(table,
              "INSERT INTO main.jobs (job, " COLUMNS ") SELECT " SHIFTED ", " COLUMNS
              " FROM other.jobs WHERE ended >= ?2 AND started <= ?3",
              "idd", place, search->filter.since, search->filter.until);
    STORE_RUN(table,
              "INSERT INTO main.job_nodes SELECT " SHIFTED
              ", place, host, allocated, used, joules, "
              "speed FROM other.job_nodes" COPIED,
              "i", place);
    STORE_RUN(table,
              "INSERT INTO main.findings SELECT " SHIFTED ", name, lost FROM other.findings" COPIED,
              "i", place);
    STORE_RUN(table, "INSERT OR IGNORE INTO main.stale_keys SELECT * FROM other.stale_keys", "");
    if (!store_is_judged_by(source, search->history.rules))
        STORE_RUN(table,
                  "INSERT OR IGNORE INTO main.stale_keys SELECT key, started FROM main.jobs "
                  "WHERE job >> " FILE_BIT " = ?",
                  "i", place);
    STORE_RUN(table, "COMMIT", "");
    STORE_RUN(table, "DETACH other", "");
}

/* A job that is in two files, or was judged by other rules, is summed up anew from its lives. */
void search_history(struct search *search)
{
    struct history *history = &search->history;
    bool may_ask_slurm = false;

    search->table = history->stores;
    if (history->n_stores == 1 && store_is_judged_by(history->stores, history->rules))
        return;
    search->merged = store_open(NULL, STORE_WRITE);
    search->table = &search->merged;
    ARRAY_FOREACH (source, history->stores, history->n_stores)
        copy_rows(search, source, source - history->stores);
    STORE_RUN(search->table,
              "INSERT OR IGNORE INTO stale_keys SELECT key, min(started) FROM jobs GROUP BY key "
              "HAVING min(job) >> " FILE_BIT " < max(job) >> " FILE_BIT,
              "");
    while (history_refresh(history, search->table, &may_ask_slurm) > 0)
        continue;
}

void search_clear(struct search *search)
{
    json_decref(search->jobs);
    attempts_clear(&search->attempts);
    store_close(&search->merged);
    history_close(&search->history);
}

json_t *search_rows(struct search *search, const char *sort, size_t limit, size_t *ret_total)
{
    const char *key = sort ? sort : "started";
    bool is_rising = text_is_listed(key, "efficiency, ipc, started, ended, user, program");
    AUTO_FREE char *sql = xasprintf(
        "SELECT " COLUMNS ", job FROM jobs" FILTER_SQL " ORDER BY %s IS NULL, %s %s, started, job "
        "LIMIT %jd",
        key, key, is_rising ? "ASC" : "DESC", limit > 0 ? (intmax_t) limit : -1);
    json_t *rows = json_array();

    FILTER_FOREACH (row, search, sql)
        json_array_append_new(rows, columns_json(row));
    *ret_total = json_array_size(rows);
    if (*ret_total == limit)
        FILTER_FOREACH (row, search, "SELECT count(*) FROM jobs" FILTER_SQL)
            *ret_total = (size_t) sqlite3_column_int64(row, 0);
    return rows;
}

double search_last_time(struct search *search)
{
    double time = NAN;

    ARRAY_FOREACH (store, search->history.stores, search->history.n_stores)
        time = fmax(time, STORE_RUN(store, "SELECT max(ended) FROM jobs", ""));
    return time;
}

/* In seconds. It is 0 for the row's own attempt, unless that has gone on since. */
static double distance(const struct attempt *attempt, const json_t *row)
{
    ARRAY_FOREACH (life, attempt->lives, attempt->n_lives)
        if (text_equal((*life)->path, text_at(row, "path")) &&
            strings_has(&(*life)->node->names, text_at(row, "host")))
            return fabs(attempt->record.from - real_at(row, "started")) +
                   1e-3 * fabs(attempt->record.to - real_at(row, "ended"));
    return INFINITY;
}

static json_t *load_job(struct history *history, const json_t *row)
{
    AUTO(attempts_clear) struct attempts attempts = {0};
    const struct attempt *nearest = NULL;

    ledger_drop_lives(&history->ledger);
    sacct_clear(&history->ledger.sacct);
    history->ledger.sacct.was_asked = true;
    history_load_nodes(history);
    history_load_key(history, text_at(row, "key"));
    history_load_slurm(history, text_at(row, "key"));
    attempts = attempts_join(&history->ledger);
    ARRAY_FOREACH (attempt, attempts.items, attempts.count)
        if (distance(attempt, row) < (nearest ? distance(nearest, row) : INFINITY))
            nearest = attempt;
    return nearest ? history_judge(history, nearest, false) : NULL;
}

json_t *search_job(struct search *search, const json_t *row)
{
    size_t index = (size_t) number_at(row, "job") - 1;

    if (search->jobs)
        return json_incref(json_array_get(search->jobs, index));
    if (search->is_of_ledger)
        return history_judge(&search->history, &search->attempts.items[index], false);
    return load_job(&search->history, row);
}
