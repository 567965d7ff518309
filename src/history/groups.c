// SPDX-License-Identifier: GPL-2.0-or-later
/* Sums of jobs. They are made here and not by SQL, which would first sort a million rows. */
#include "history/search.h"

#include "base/median.h"

enum {
    LEAST_COMPARED = 3, /* Runs on a node, for it to have a slowdown. */
    COURSE_STEPS = 84,
};

const char group_kinds[] = "user, program, node, finding";
const char group_sort_keys[] =
    "wasted, used, allocated, efficiency, jobs, joules, lost, slowdown, name";

/* The columns that each kind's statement gives. */
enum {
    NAME,
    GAPS,
    ALLOCATED,
    USED,
    JOULES,
    LOST,
    PACE,
    WORKLOAD,
};

#define FIGURES "gaps, allocated, used, joules"

/* A run's pace is its instructions a second or, on one node with no counts, its runs a second. */
static const char *const statements[][2] = {
    {"user", "SELECT user, " FIGURES " FROM jobs" FILTER_SQL},
    {"program", "SELECT program, " FIGURES " FROM jobs" FILTER_SQL},
    {"finding",
     "SELECT f.name, " FIGURES ", lost FROM jobs JOIN findings f USING (job)" FILTER_SQL},
    {"node", "SELECT n.host, gaps, n.allocated, n.used, n.joules, NULL, "
             "coalesce(speed, CASE WHEN nodes = 1 AND NOT running THEN 1 / elapsed END), "
             "(speed IS NULL) || ' ' || cpus || ' ' || user || ' ' || program "
             "FROM jobs JOIN job_nodes n USING (job)" FILTER_SQL},
    {NULL, "SELECT NULL, " FIGURES " FROM jobs" FILTER_SQL},
};

struct numbers {
    double *items;
    size_t count;
};

struct group {
    char *name;
    size_t n_jobs, n_apart, n_in_doubt, n_with_energy;
    double allocated, used, joules, lost, used_apart;
    struct numbers slowdowns;
};

/* One user's runs of one program at one size. */
struct workload {
    struct numbers paces;
    struct group **nodes; /* For each pace. */
};

struct tally {
    struct map groups_by_name, workloads_by_name;
    struct group **groups;
    size_t n_groups;
    struct workload **workloads;
    size_t n_workloads;
};

static void add_run(struct tally *tally, struct group *node, sqlite3_stmt *row)
{
    struct workload *workload;
    size_t count;

    if (!column_text(row, WORKLOAD) || !(column_number(row, PACE) > 0))
        return;
    workload = map_make(&tally->workloads_by_name, column_text(row, WORKLOAD), sizeof(*workload));
    count = workload->paces.count;
    if (count == 0)
        *ARRAY_APPEND(tally->workloads, tally->n_workloads) = workload;
    *ARRAY_APPEND(workload->nodes, count) = node;
    *ARRAY_APPEND(workload->paces.items, workload->paces.count) = column_number(row, PACE);
}

static void add_row(struct tally *tally, sqlite3_stmt *row)
{
    const char *name = column_text(row, NAME);
    struct group *group = map_make(&tally->groups_by_name, name ? name : "", sizeof(*group));
    double allocated = column_number(row, ALLOCATED), used = column_number(row, USED);
    double joules = column_number(row, JOULES);

    if (group->n_jobs + group->n_apart == 0) {
        group->name = text_copy(name);
        *ARRAY_APPEND(tally->groups, tally->n_groups) = group;
    }
    if (sqlite3_column_bytes(row, GAPS) > 0 || isnan(allocated + used)) {
        group->n_apart++;
        group->used_apart += fmax(used, 0);
        return;
    }
    group->n_jobs++;
    group->n_in_doubt += sqlite3_column_type(row, GAPS) == SQLITE_NULL;
    group->allocated += allocated;
    group->used += used;
    group->joules += fmax(joules, 0);
    group->n_with_energy += joules >= 0;
    if (sqlite3_column_count(row) > LOST)
        group->lost += column_number(row, LOST);
    if (sqlite3_column_count(row) > PACE)
        add_run(tally, group, row);
}

/* A workload that only ever ran on one node says nothing of that node. */
static void compare_nodes(struct workload *workload)
{
    size_t count = workload->paces.count;
    AUTO_FREE double *sorted = array_copy(workload->paces.items, count, sizeof(*sorted));
    double usual = median_of(sorted, count);
    bool has_moved = false;

    for (size_t i = 0; i < count; i++)
        has_moved |= workload->nodes[i] != workload->nodes[0];
    for (size_t i = 0; has_moved && i < count; i++) {
        struct numbers *slowdowns = &workload->nodes[i]->slowdowns;

        *ARRAY_APPEND(slowdowns->items, slowdowns->count) = usual / workload->paces.items[i] - 1;
    }
    free(workload->paces.items);
    free(workload->nodes);
}

/* A sum of no jobs is unknown, and not zero. It frees what the group has. */
static json_t *group_json(struct group *group, const char *by)
{
    double none = group->n_jobs > 0 ? 0 : NAN;
    size_t n_compared = group->slowdowns.count;
    json_t *object = OBJECT(
        {"name", text_json(group->name)}, {"jobs", whole_json(group->n_jobs)},
        {"allocated", number_json(none + group->allocated)},
        {"used", number_json(none + group->used)},
        {"wasted", number_json(none + group->allocated - group->used)},
        {"efficiency", number_json(group->used / group->allocated)},
        {"joules", number_json(group->n_with_energy > 0 ? group->joules : NAN)},
        {"jobs_without_joules", whole_json(group->n_jobs - group->n_with_energy)},
        {"jobs_apart", whole_json(group->n_apart)}, {"used_apart", number_json(group->used_apart)},
        {"jobs_in_doubt", whole_json(group->n_in_doubt)});

    if (text_equal(by, "finding"))
        set_at(object, "lost", number_json(none + group->lost));
    if (text_equal(by, "node")) {
        set_at(object, "slowdown",
               number_json(n_compared >= LEAST_COMPARED
                               ? median_of(group->slowdowns.items, n_compared)
                               : NAN));
        set_at(object, "runs_compared", whole_json(n_compared));
    }
    free(group->slowdowns.items);
    free(group->name);
    return object;
}

struct ranked {
    long double first, second;
    json_t *group;
};

static int compare_ranked(const void *a, const void *b)
{
    const struct ranked *one = a, *other = b;
    const char *names[] = {text_at(one->group, "name"), text_at(other->group, "name")};
    int order = COMPARE(other->first, one->first);

    if (order == 0)
        order = COMPARE(other->second, one->second);
    return order != 0 ? order : strverscmp(names[0] ? names[0] : "~", names[1] ? names[1] : "~");
}

static struct ranked rank(json_t *group, const char *by, const char *sort)
{
    const char *usual = text_equal(by, "node") ? "slowdown" : "lost";
    const char *key = sort ? sort : value_at(group, usual) ? usual : "wasted";
    long double value = number_at(group, key) * (text_equal(key, "efficiency") ? -1 : 1);

    return (struct ranked){fmaxl(value, -INFINITY),
                           text_equal(key, "name") ? 0 : fmaxl(number_at(group, "wasted"), -1),
                           group};
}

json_t *search_groups(struct search *search, const char *by, const char *sort)
{
    struct tally tally = {0};
    AUTO_FREE struct ranked *ranked = NULL;
    json_t *groups = json_array();
    size_t count = 0;

    ARRAY_FOREACH (statement, statements, ARRAY_SIZE(statements))
        if (text_equal((*statement)[0], by))
            FILTER_FOREACH (row, search, (*statement)[1])
                add_row(&tally, row);
    ARRAY_FOREACH (workload, tally.workloads, tally.n_workloads)
        compare_nodes(*workload);
    ARRAY_FOREACH (group, tally.groups, tally.n_groups)
        *ARRAY_APPEND(ranked, count) = rank(group_json(*group, by), by, sort);
    array_sort(ranked, count, sizeof(*ranked), compare_ranked);
    ARRAY_FOREACH (item, ranked, count)
        json_array_append_new(groups, item->group);
    map_clear(&tally.groups_by_name);
    map_clear(&tally.workloads_by_name);
    free(tally.groups);
    free(tally.workloads);
    return groups;
}

static json_t *steps_json(const double *sums, double step)
{
    json_t *array = json_array();

    for (size_t i = 0; i < COURSE_STEPS; i++)
        json_array_append_new(array, number_json(sums[i] / step));
    return array;
}

/* Each job's core-seconds are spread evenly over its time. */
json_t *search_course(struct search *search)
{
    double used[COURSE_STEPS] = {0}, wasted[COURSE_STEPS] = {0}, from = NAN, step = NAN;

    FILTER_FOREACH (row, search,
                    "SELECT max(min(started), ?1), min(max(ended), ?2) FROM jobs" FILTER_SQL) {
        from = column_number(row, 0);
        step = (column_number(row, 1) - from) / COURSE_STEPS;
    }
    if (!(step > 0))
        return json_null();
    FILTER_FOREACH (row, search,
                    "SELECT started, ended, used, wasted FROM jobs" FILTER_SQL
                    " AND wasted IS NOT NULL AND ended > started AND coalesce(gaps, '') = ''") {
        double first = (column_number(row, 0) - from) / step,
               last = (column_number(row, 1) - from) / step;

        for (size_t i = (size_t) fmax(first, 0); i < COURSE_STEPS && (double) i < last; i++) {
            double share = (fmin(last, (double) i + 1) - fmax(first, (double) i)) / (last - first);

            used[i] += share * column_number(row, 2);
            wasted[i] += share * column_number(row, 3);
        }
    }
    return OBJECT({"from", number_json(from)}, {"step", number_json(step)},
                  {"used", steps_json(used, step)}, {"wasted", steps_json(wasted, step)});
}
