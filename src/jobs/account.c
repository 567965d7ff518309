// SPDX-License-Identifier: GPL-2.0-or-later
#include "jobs/account.h"

#include <pwd.h>

#include "base/lack.h"
#include "base/map.h"
#include "config/presets.h"

/* A launcher may run outside the job's CPUs, and a quota is enforced only once in each period. */
#define MOST_OVERUSE 1.1L
#define QUOTA_PERIOD 1e8L

#define LACK(name) (1U << LACK_##name)
#define BPF_LACKS (LACK(BPF) | LACK(KERNEL))
#define CPUS_LACKS (BPF_LACKS | LACK(GONE) | LACK(UNRUN) | LACK(SHARED) | LACK(SIDE_BY_SIDE))
#define MEMORY_LACKS (LACK(MEMCG) | LACK(GONE))
#define LIST_LACKS (LACK(BPF) | LACK(ROOM))

static const char *const reader_lacks[N_READER_LACKS] = {
    [LACK_NO_LIMIT] = "it has no limit",
    [LACK_NO_START] = "the time for which it ran is unknown",
    [LACK_OVERUSED] = "it used more than its last allocation, so that must have changed",
    [LACK_SIDE_BY_SIDE] = "its cgroups ran side by side on one node, and may share CPUs",
    [LACK_PER_NODE] = "each of its nodes has its own",
};

static const struct explained_key {
    const char *key;
    unsigned lacks;  /* Those that can leave it without a value. */
    bool is_watched; /* It has only what happened while an agent followed the job. */
} explained_keys[] = {
    {"user", LACK(BPF) | LACK(UNRUN) | LACK(HIDDEN)},
    {"cpus", CPUS_LACKS},
    {"time/allocated", CPUS_LACKS | LACK(NO_START) | LACK(OVERUSED)},
    {"waits/own", BPF_LACKS | LACK(GONE) | LACK(NESTED), true},
    {"waits/others", BPF_LACKS | LACK(GONE) | LACK(NESTED), true},
    {"waits/throttled", BPF_LACKS | LACK(GONE), true},
    {"waits/io", BPF_LACKS, true},
    {"waits/memory", BPF_LACKS | LACK(PSI), true},
    {"memory/peak", MEMORY_LACKS | LACK(KERNEL)},
    {"memory/limit", MEMORY_LACKS | LACK(NO_LIMIT)},
    {"memory/oom_kills", MEMORY_LACKS},
    {"io/read_bytes", BPF_LACKS, true},
    {"io/write_bytes", BPF_LACKS, true},
    {"steps", LIST_LACKS, true},
    {"ranks", LIST_LACKS, true},
    {"cpu_use", LIST_LACKS | LACK(SHARED) | LACK(PER_NODE), true},
    {"programs", LIST_LACKS | LACK(HIDDEN), true},
    {"neighbours", LIST_LACKS, true},
};

/* In nanoseconds, and never less than the job used. */
static long double find_allocated(struct job_record *record)
{
    long double cpus = record->facts[FIELD_CPUS], used = job_record_cpu_time(record);
    long double allocated = roundl(cpus * record->elapsed * 1e9L);

    if (isnan(record->elapsed))
        record->lacks |= LACK(NO_START);
    if (isnan(allocated + used) || (record->gaps != 0 && isnan(record->facts[FIELD_MISSED])))
        return NAN;
    if (used <= allocated * MOST_OVERUSE + ceill(cpus) * QUOTA_PERIOD)
        return fmaxl(allocated, used);
    record->lacks |= LACK(OVERUSED);
    return NAN;
}

/* An unknown one counts as none. */
static long double add_up_waits(const long double *waits)
{
    long double sum = 0;

    ARRAY_FOREACH (wait, waits, N_WAITS)
        sum += fmaxl(*wait, 0);
    return sum;
}

void account_settle(struct job_record *record)
{
    long double *facts = record->facts;
    long double waited = add_up_waits(&facts[FIELD_WAITS]), unused, scale;

    if (record->lacks & LACK(SHARED))
        facts[FIELD_CPUS] = NAN;
    if (isnan(facts[FIELD_LIMIT]) && !isnan(facts[FIELD_OOM_KILLS]))
        record->lacks |= LACK(NO_LIMIT);
    facts[FIELD_ALLOCATED] = find_allocated(record);
    unused = facts[FIELD_ALLOCATED] - job_record_cpu_time(record);
    scale = waited <= unused ? 1 : unused / waited;
    for (size_t i = 0; i < N_WAITS; i++)
        facts[FIELD_UNUSED + i] = floorl(facts[FIELD_WAITS + i] * scale);
}

/* The part of its allocation that it used, or NAN. */
static double account_efficiency(const struct job_record *record)
{
    return (double) (job_record_cpu_time(record) / record->facts[FIELD_ALLOCATED]);
}

/* A look-up may ask a server, so each is done once. */
json_t *user_json(long double uid)
{
    static struct map names;
    AUTO_FREE char *number = NULL;
    json_t **name;

    if (!(uid >= 0 && uid <= UINT32_MAX))
        return json_null();
    number = xasprintf("%.0Lf", uid);
    name = map_make(&names, number, sizeof(*name));
    if (!*name) {
        const struct passwd *user = getpwuid((uid_t) uid);

        *name = text_json(user ? user->pw_name : number);
    }
    return json_incref(*name);
}

static json_t *entry_json(enum job_list list, const char *name)
{
    bool is_job = list == JOB_NEIGHBOURS && name[0] == '/';
    AUTO_FREE char *id = is_job ? presets_find_job(ALL_PRESETS, name) : NULL;
    json_t *entry = OBJECT({"name", text_json(id ? id : name)}, {"used", number_json(0)});

    if (list == JOB_NEIGHBOURS)
        json_object_update_new(
            entry, OBJECT({"path", text_json(is_job ? name : NULL)},
                          {"kind", text_json(is_job ? presets_find_kind(name) : NULL)}));
    return entry;
}

static int compare_entries(const void *a, const void *b)
{
    const json_t *one = *(json_t *const *) a, *other = *(json_t *const *) b;
    int order = COMPARE(number_at(other, "used"), number_at(one, "used"));

    return order != 0 ? order : strverscmp(text_at(one, "name"), text_at(other, "name"));
}

/* Adds up the words that have one name. A word that is not NAME=SECONDS is passed over. */
static json_t *list_json(enum job_list list, const char *text)
{
    AUTO(strings_clear) struct strings words = strings_split(text, " ");
    AUTO(map_clear) struct map by_name = {0};
    AUTO_FREE json_t **entries = NULL;
    json_t *array = text ? json_array() : json_null();
    size_t count = 0;

    ARRAY_FOREACH (word, words.items, words.count) {
        char *equals = strrchr(*word, '=');
        json_t *entry;
        double seconds;

        if (!equals || parse_double(equals + 1, &seconds) < 0)
            continue;
        *equals = '\0';
        entry = map_get(&by_name, *word);
        if (!entry) {
            entry = *ARRAY_APPEND(entries, count) = entry_json(list, *word);
            map_add(&by_name, *word, entry);
        }
        set_at(entry, "used", number_json(real_at(entry, "used") + seconds));
    }
    array_sort(entries, count, sizeof(*entries), compare_entries);
    ARRAY_FOREACH (entry, entries, count)
        json_array_append_new(array, *entry);
    return array;
}

/* The later lacks are the more specific, but psi=1 is no remedy without BPF. */
static const char *explain_lack(unsigned lacks)
{
    if (lacks & LACK(BPF))
        lacks &= ~LACK(PSI);
    for (unsigned lack = N_READER_LACKS; lack-- > 0;)
        if (lacks >> lack & 1)
            return lack < N_LACKS ? lack_kinds[lack].meaning : reader_lacks[lack];
    return "the samples do not have it";
}

/* NULL if its value lacks nothing. An agent goes on following a job through a pause. */
static const char *explain_part(const struct job_record *record, const struct explained_key *row)
{
    if (text_equal(row->key, "user"))
        return NULL;
    if (row->is_watched && (record->gaps >> JOB_LATE & 1))
        return "it ran before the agent followed it";
    if (row->is_watched && (record->gaps >> JOB_RESTART & 1))
        return "the agent was restarted while it ran";
    if (record->doubts >> DOUBT_MISSING_NODES & 1)
        return doubt_meanings[DOUBT_MISSING_NODES];
    return record->gaps >> JOB_UNLOGGED & 1 ? "no sample has its end" : NULL;
}

static void add_reasons(json_t *object, const struct job_record *record)
{
    json_t *unknown = inner_object(object, "unknown"), *partial = inner_object(object, "partial");
    bool lacks_waits;

    ARRAY_FOREACH (row, explained_keys, ARRAY_SIZE(explained_keys)) {
        const char *why_part = explain_part(record, row);

        if (json_is_null(value_at(object, row->key)))
            set_at(unknown, row->key, text_json(explain_lack(record->lacks & row->lacks)));
        else if (why_part)
            set_at(partial, row->key, text_json(why_part));
    }
    lacks_waits =
        value_at(unknown, "waits") || (record->gaps & (1U << JOB_LATE | 1U << JOB_RESTART));
    if (lacks_waits && !isnan(record->facts[FIELD_ALLOCATED]))
        set_at(partial, "time/idle", text_json("it includes the waits that were not measured"));
}

void account_add_json(json_t *object, const struct job_record *record)
{
    const long double *facts = record->facts;
    long double used = job_record_cpu_time(record);
    long double idle = facts[FIELD_ALLOCATED] - used - add_up_waits(&facts[FIELD_UNUSED]);

    set_at(object, "user", user_json(facts[FIELD_UID]));
    set_at(object, "efficiency", number_json(account_efficiency(record)));
    set_at(object, "time/used", number_json((double) (used / 1e9)));
    set_at(object, "time/idle", number_json((double) (idle / 1e9)));
    for (enum job_list list = 0; list < N_JOB_LISTS; list++)
        set_at(object, job_lists[list].key, list_json(list, record->lists[list]));
    add_reasons(object, record);
}
