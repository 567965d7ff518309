// SPDX-License-Identifier: GPL-2.0-or-later
/* Tells nodes apart, and keeps what belongs to a node and not to one job. */
#include "jobs/ledger.h"

/* The grounds for taking an archive to be of a known node, the weakest first. */
enum likeness {
    UNLIKE,
    SAME_NAME,
    SAME_MACHINE,
    SAME_AGENT,
    SAME_AGENT_AND_NAME,
};

/* As node7 and node7.cluster are. */
static bool are_named_alike(const char *a, const char *b)
{
    const char *rest = strlen(a) < strlen(b) ? text_after(b, a) : text_after(a, b);

    return rest && (*rest == '\0' || *rest == '.');
}

bool node_has_had_agent(const struct job_node *node, double agent)
{
    ARRAY_FOREACH (known, node->agents, node->n_agents)
        if (*known == agent)
            return true;
    return false;
}

/*
 * An agent's start is known to the microsecond, so it tells a node under any name. A machine id
 * alone does not: clones of one image share theirs, and a stateless node gets one at each boot.
 */
static enum likeness compare_node(const struct job_node *node, const struct reader *reader,
                                  const char *machine, double agent)
{
    bool is_same_machine = machine && text_equal(machine, node->machine);
    bool is_other_machine = machine && node->machine && !is_same_machine;
    bool is_named_alike = are_named_alike(reader->host, node->name);

    if (node_has_had_agent(node, agent) && !is_other_machine) {
        if (strcmp(reader->host, node->name) == 0)
            return SAME_AGENT_AND_NAME;

        /* A copy of an archive that pmlogrewrite gave to another host is taken at its word. */
        return is_named_alike || node->archive_start != reader->start ? SAME_AGENT : UNLIKE;
    }

    /* Two agents that run at the same time are on two nodes, whatever their names. */
    if (periods_find(&node->read, reader->time) &&
        (is_other_machine || (agent > 0 && node->agent > 0)))
        return UNLIKE;
    if (is_same_machine && is_named_alike)
        return SAME_MACHINE;
    return strcmp(reader->host, node->name) == 0 ? SAME_NAME : UNLIKE;
}

const char *node_name(struct job_node *node, const char *name)
{
    size_t index = strings_find_or_add(&node->names, name);

    return node->names.items[index];
}

struct job_node *node_add(struct ledger *ledger)
{
    struct job_node *node = xcalloc(1, sizeof(*node));

    node->idle_watts = node->n_cpus = NAN;
    *ARRAY_APPEND(ledger->nodes, ledger->n_nodes) = node;
    return node;
}

struct job_node *node_identify(struct ledger *ledger, const struct reader *reader, double agent)
{
    AUTO_FREE char *machine = reader_host_label(reader, "machineid");
    enum likeness best = UNLIKE;
    struct job_node *found = NULL;

    ARRAY_FOREACH (node, ledger->nodes, ledger->n_nodes) {
        enum likeness likeness = compare_node(*node, reader, machine, agent);

        if (likeness > best) {
            best = likeness;
            found = *node;
        }
    }
    if (!found)
        found = node_add(ledger);
    if (found->last_time <= reader->time) {
        found->name = node_name(found, reader->host);
        found->archive_start = reader->start;
    }
    if (machine) {
        free(found->machine);
        found->machine = take_pointer(&machine);
    }
    return found;
}

/* If several nodes have that name, it is a node of its own that is never watched. */
struct job_node *node_named(struct ledger *ledger, const char *name)
{
    struct job_node *found = NULL;
    size_t n_found = 0;

    ARRAY_FOREACH (node, ledger->nodes, ledger->n_nodes) {
        if (are_named_alike(name, (*node)->name) || strings_has(&(*node)->names, name)) {
            found = *node;
            n_found++;
        }
    }
    if (n_found != 1) {
        found = node_add(ledger);
        found->name = node_name(found, name);
    }
    return found;
}

bool nodes_are_same(const struct job_node *a, const struct job_node *b)
{
    bool is_copy = a->archive_start == b->archive_start && !are_named_alike(a->name, b->name) &&
                   !strings_has(&a->names, b->name) && !strings_has(&b->names, a->name);

    if (is_copy || (a->machine && b->machine && strcmp(a->machine, b->machine) != 0))
        return false;
    ARRAY_FOREACH (agent, a->agents, a->n_agents)
        if (node_has_had_agent(b, *agent))
            return true;
    return false;
}

/* The state that a scan goes on from. What the node had is left for the other to free. */
static void take_state(struct job_node *node, struct job_node *other)
{
    struct job_node old = *node;

    node->name = node_name(node, other->name);
    node->agent = other->agent;
    node->last_time = other->last_time;
    node->interval = other->interval;
    node->forgot_at = other->forgot_at;
    node->archive_start = other->archive_start;
    node->is_share_of_jobs = other->is_share_of_jobs;
    memcpy(node->listed, other->listed, sizeof(old.listed));
    memcpy(other->listed, old.listed, sizeof(old.listed));
    memcpy(node->tracks, other->tracks, sizeof(old.tracks));
    memcpy(other->tracks, old.tracks, sizeof(old.tracks));
}

static int compare_dates(const void *a, const void *b)
{
    const struct dated_definition *one = a, *other = b;
    int order = COMPARE(one->since, other->since);

    return order != 0 ? order : strverscmp(one->definition->name, other->definition->name);
}

static void absorb_formulas(struct job_node *node, const struct job_node *other)
{
    AUTO_FREE struct dated_definition *all = take_pointer(&node->formulas);
    size_t count = node->n_formulas;

    node->n_formulas = 0;
    ARRAY_FOREACH (dated, other->formulas, other->n_formulas)
        *ARRAY_APPEND(all, count) = *dated;
    array_sort(all, count, sizeof(*all), compare_dates);
    ARRAY_FOREACH (dated, all, count)
        node_define(node, dated->definition, dated->since);
}

static void absorb_periods(struct periods *periods, const struct periods *more)
{
    ARRAY_FOREACH (period, more->items, more->count)
        periods_add(periods, period->from, period->to);
}

void node_absorb(struct job_node *node, struct job_node *other)
{
    if (other->last_time >= node->last_time)
        take_state(node, other);
    ARRAY_FOREACH (name, other->names.items, other->names.count)
        node_name(node, *name);
    ARRAY_FOREACH (agent, other->agents, other->n_agents)
        if (!node_has_had_agent(node, *agent))
            *ARRAY_APPEND(node->agents, node->n_agents) = *agent;
    absorb_periods(&node->watched, &other->watched);
    absorb_periods(&node->heard, &other->heard);
    absorb_periods(&node->read, &other->read);
    absorb_formulas(node, other);
    node->reached = fmax(node->reached, other->reached);
    node->idle_watts = fmin(node->idle_watts, other->idle_watts);
}

void node_resume_life(struct job_node *node, struct job_life *life)
{
    struct job_life **latest = map_make(&node->by_path, life->path, sizeof(*latest));

    life->namesake = *latest;
    *latest = *ARRAY_APPEND(node->uncharged, node->n_uncharged) = life;
}

void node_forget_lives(struct job_node *node)
{
    for (enum job_domain domain = 0; domain < N_JOB_DOMAINS; domain++)
        ARRAY_FOREACH (listed, node->listed[domain].items, node->listed[domain].count)
            listed->life = NULL;
    map_clear(&node->by_path);
    free_pointer(&node->uncharged);
    node->n_uncharged = 0;
    node->latest_attempt = NULL;
}

void node_free(struct job_node *node)
{
    node_forget_lives(node);
    for (enum job_domain domain = 0; domain < N_JOB_DOMAINS; domain++) {
        ARRAY_FOREACH (listed, node->listed[domain].items, node->listed[domain].count)
            free(listed->path);
        free(node->listed[domain].items);
    }
    ARRAY_FOREACH (track, node->tracks + 0, N_NODE_TRACKS)
        free(track->points);
    strings_clear(&node->names);
    periods_clear(&node->watched);
    periods_clear(&node->heard);
    periods_clear(&node->read);
    free(node->machine);
    free(node->agents);
    free(node->formulas);
    free(node);
}

void node_set_agent(struct job_node *node, double agent)
{
    if (agent == node->agent)
        return;
    if (agent > 0 && !node_has_had_agent(node, agent))
        *ARRAY_APPEND(node->agents, node->n_agents) = agent;
    if (node->agent > 0 || agent > node->last_time)
        for (enum node_track track = 0; track < N_NODE_TRACKS; track++)
            if (track != TRACK_BUSY || node->is_share_of_jobs)
                node->tracks[track].is_broken = true;
    node->agent = agent;
}

void node_define(struct job_node *node, const struct definition *definition, double since)
{
    const struct definition *latest = NULL;

    ARRAY_FOREACH (dated, node->formulas, node->n_formulas)
        if (strcmp(dated->definition->name, definition->name) == 0)
            latest = dated->definition;
    if (latest != definition)
        *ARRAY_APPEND(node->formulas, node->n_formulas) =
            (struct dated_definition){definition, since};
}

static void charge(struct job_life *life, enum node_track which)
{
    const struct track *track = &life->node->tracks[which];
    double from = fmax(life->charged[which].until, (double) life->latest.facts[FIELD_STARTED]);
    double until = fmin(life->latest.to, track_end(track));

    if (track->count == 0 || !(from <= until) || until == life->charged[which].until)
        return;
    life->charged[which].growth += track_growth(track, from, until);
    life->charged[which].until = until;
}

void node_charge_lives(struct job_node *node, size_t n_points_kept)
{
    size_t n_left = 0;

    ARRAY_FOREACH (item, node->uncharged, node->n_uncharged) {
        struct job_life *life = *item;

        for (enum node_track track = 0; track < N_NODE_TRACKS; track++)
            charge(life, track);
        if (!(life->latest.facts[FIELD_ENDED] < node->last_time - LONGEST_INTERVAL))
            node->uncharged[n_left++] = life;
    }
    node->n_uncharged = n_left;
    for (enum node_track track = 0; track < N_NODE_TRACKS; track++)
        track_forget(&node->tracks[track], n_points_kept);
}

bool node_may_hide_job(const struct job_node *node, double from, double to)
{
    const struct periods *heard = &node->heard;

    if (heard->count == 0 || periods_cover(&node->watched, from, to))
        return false;

    /* Its logger may have been started late, so the day before its first sample counts too. */
    if (to < heard->items[0].from)
        return to >= heard->items[0].from - DAY;
    return periods_touch(heard, from - DAY, to);
}
