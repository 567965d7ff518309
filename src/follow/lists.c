// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The parts of a life's time, as text such as "gmx=81.5 sh=0.002": by program, step, rank and CPU,
 * and what its neighbours took. Text costs an archive far less than an instance for each part.
 */
#include "follow/internal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/lack.h"

enum {
    MAX_SHOWN = 8,
    MAX_NEIGHBOURS_SHOWN = 4,
    LEAST_REST_PARTS = 1000, /* A smaller rest is only the difference between two readings. */
};

struct part {
    char *name; /* NULL for one that belongs to the rest. */
    uint64_t time;
};

struct parts {
    struct part items[CGROUP_SHARES];
    size_t count;
};

static void parts_clear(struct parts *parts)
{
    ARRAY_FOREACH (part, parts->items + 0, parts->count)
        free(part->name);
}

static void add_text(char **text, const char *name, uint64_t time)
{
    text_append(text, " ", "%s=%.5g", name, (double) time / (double) SECOND);
}

/* A name cannot pass for the rest, which is *, or for a job, which starts with a slash. */
static char *quote_name(const struct cgroup_name *name)
{
    AUTO_FREE char *text = xstrndup((const char *) name, sizeof(*name));
    bool is_special = text[0] == '\0' || strchr("*/", text[0]);
    AUTO_FREE char *tail = text_as_instance(text + (is_special && text[0] != '\0'));

    return is_special ? xasprintf("\\x%02x%s", text[0], tail) : take_pointer(&tail);
}

static char *find_path(const struct follower *follower, uint64_t id)
{
    const struct life *found = lives_search(&follower->known, id);

    for (size_t i = follower->ended.count; i-- > 0 && (!found || found->share.id != id);)
        found = follower->ended.items[i];
    return found && found->share.id == id ? text_as_instance(found->path) : NULL;
}

/* A neighbour's path is kept, since its own life may be forgotten long before this one. */
static char *name_neighbour(const struct follower *follower, struct neighbour *known, uint64_t id)
{
    if (known->id != id || !known->path) {
        free_pointer(&known->path);
        known->id = id;
        known->path = find_path(follower, id);
    }
    return text_copy(known->path);
}

/* Takes over the name. Two CPUs may each have given one name a place. */
static void add_part(struct parts *parts, char *name, uint64_t time)
{
    struct part *part = parts->items;

    while (part < parts->items + parts->count && !text_equal(part->name, name))
        part++;
    if (part == parts->items + parts->count)
        parts->items[parts->count++].name = take_pointer(&name);
    part->time += time;
    free(name);
}

static int compare_parts(const void *a, const void *b)
{
    return COMPARE(((const struct part *) b)->time, ((const struct part *) a)->time);
}

static struct parts gather(const struct follower *follower, struct life *life,
                           const struct cgroup_details *details, enum cgroup_list list,
                           bool hides_programs)
{
    struct parts parts = {0};

    for (size_t i = 0; i < CGROUP_SHARES; i++) {
        const struct cgroup_share *share = &details->shares[list][i];
        const __u64 *words = share->name.words;
        char *name = NULL;

        /* A place may be changing hands just now. */
        if (share->key != cgroup_name_hash(&share->name) || share->time == 0)
            continue;
        if (list == LIST_NEIGHBOURS && words[0] == 0)
            name = name_neighbour(follower, &life->neighbours[i], words[1]);
        else if (!hides_programs)
            name = quote_name(&share->name);
        add_part(&parts, name, share->time);
    }
    array_sort(parts.items, parts.count, sizeof(*parts.items), compare_parts);
    return parts;
}

/* The largest parts, and the rest as one. Takes over the parts. */
static char *format_parts(struct parts parts, size_t most, uint64_t whole)
{
    uint64_t all = 0, shown = 0;
    char *text = NULL;

    ARRAY_FOREACH (part, parts.items + 0, parts.count) {
        all += part->time;
        if (part->name && most > 0) {
            add_text(&text, part->name, part->time);
            shown += part->time;
            most--;
        }
    }
    whole = MAX(whole, all);
    if (parts.count > 0 && whole - shown > whole / LEAST_REST_PARTS)
        add_text(&text, "*", whole - shown);
    parts_clear(&parts);
    return text ? text : xstrdup("");
}

static int compare_ranks(const void *a, const void *b)
{
    return COMPARE(((const struct cgroup_row *) a)->rank_plus_1,
                   ((const struct cgroup_row *) b)->rank_plus_1);
}

static void add_numbered(char **text, uint64_t number, uint64_t time)
{
    AUTO_FREE char *name = xasprintf("%ju", (uintmax_t) number);

    add_text(text, name, time);
}

/* This sorts the rows, so that they are no longer in the order of the CPUs. */
static char *format_ranks(struct cgroup_row *rows, size_t n_rows)
{
    char *text = NULL;

    array_sort(rows, n_rows, sizeof(*rows), compare_ranks);
    ARRAY_FOREACH (row, rows, n_rows)
        if (row->rank_plus_1 > 0)
            add_numbered(&text, row->rank_plus_1 - 1, row->rank_time);
    return text ? text : xstrdup("");
}

/* A job that shares the machine has no CPUs of its own, and would list them all. */
static char *format_cpus(const struct life *life, const struct cgroup_row *rows, size_t n_rows)
{
    AUTO(cpuset_clear) struct cpuset cpus = {0};
    char *text = NULL;

    if (life->has_own_cpus && cpuset_parse(life->facts.cpuset.text, &cpus) == 0)
        CPUSET_FOREACH (cpu, &cpus)
            if ((size_t) cpu < n_rows)
                add_numbered(&text, (uint64_t) cpu, rows[cpu].cpu_time);
    return text;
}

void lists_update(const struct follower *follower, struct life *life)
{
    struct facts *facts = &life->facts;
    uint64_t used = life->sums[SUM_CPUTIME] + life->sums[SUM_MISSED];
    size_t n_rows;
    AUTO_FREE struct cgroup_details *details =
        cgroup_bpf_read_details(follower->bpf, life->share.id, &n_rows);

    if (!details || details->lacks_ranks)
        facts->lacks.number |= 1U << LACK_ROOM;
    if (!details)
        return;
    if (!life->neighbours)
        life->neighbours = xcalloc(CGROUP_SHARES, sizeof(*life->neighbours));
    fact_set_text(
        &facts->programs,
        format_parts(gather(follower, life, details, LIST_PROGRAMS, false), MAX_SHOWN, used));
    fact_set_text(&facts->steps, format_parts(gather(follower, life, details, LIST_STEPS, false),
                                              MAX_SHOWN, used));
    fact_set_text(&facts->neighbours,
                  format_parts(gather(follower, life, details, LIST_NEIGHBOURS, false),
                               MAX_NEIGHBOURS_SHOWN, 0));
    fact_set_text(&facts->neighbour_jobs,
                  format_parts(gather(follower, life, details, LIST_NEIGHBOURS, true),
                               MAX_NEIGHBOURS_SHOWN, 0));
    fact_set_text(&facts->each_cpu, format_cpus(life, details->rows, n_rows));
    fact_set_text(&facts->ranks, details->lacks_ranks ? NULL : format_ranks(details->rows, n_rows));
}

void lists_forget_neighbours(struct life *life)
{
    ARRAY_FOREACH (neighbour, life->neighbours, CGROUP_SHARES)
        free(neighbour->path);
    free_pointer(&life->neighbours);
}
