// SPDX-License-Identifier: GPL-2.0-or-later
/* Tells nodes apart, and keeps what belongs to a node and not to one job. */
#include "jobs/ledger.h"

/* A node that has been silent for so long is taken to be down. */
#define DAY 86400.0

/* A node's counters may be logged this much more seldom than its jobs. */
#define LONGEST_INTERVAL 3600.0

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
    if (reader->time <= node->last_time && (is_other_machine || (agent > 0 && node->agent > 0)))
        return UNLIKE;
    if (is_same_machine && is_named_alike)
        return SAME_MACHINE;
    return strcmp(reader->host, node->name) == 0 ? SAME_NAME : UNLIKE;
}

static void set_name(struct job_node *node, const char *name)
{
    size_t index = strings_find_or_add(&node->names, name);

    node->name = node->names.items[index];
}

static struct job_node *add_node(struct ledger *ledger, const char *name)
{
    struct job_node *node = xcalloc(1, sizeof(*node));

    set_name(node, name);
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
        found = add_node(ledger, reader->host);
    set_name(found, reader->host);
    found->archive_start = reader->start;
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
    return n_found == 1 ? found : add_node(ledger, name);
}

void node_set_agent(struct job_node *node, double agent)
{
    if (agent == node->agent)
        return;
    if (agent > 0)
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
    double from = fmax(life->charged[which].until, (double) life->record.facts[FIELD_STARTED]);
    double until = fmin(life->record.to, track_end(track));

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
        if (!(life->record.facts[FIELD_ENDED] < node->last_time - LONGEST_INTERVAL))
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
