// SPDX-License-Identifier: GPL-2.0-or-later
/* Obeys perfalloc, and tells clients of the pauses that they missed. */
#include "agent/agent.h"

#include <inttypes.h>
#include <sys/param.h>

/* Any user can pause the agent in a loop, so after a burst only one pause a minute is logged. */
#define LOG_GAP (60 * SECOND)
#define LOG_BURST 20

static void log_pause(struct pause *pause)
{
    AUTO_FREE char *holder = take_pointer(&pause->waiting_holder);
    uint64_t now;

    if (!holder)
        return;
    now = clock_now();
    if (pause->log_due > now + (LOG_BURST - 1) * LOG_GAP) {
        if (pause->n_unlogged++ == 0)
            pmNotifyErr(LOG_INFO, "pauses are frequent, so only one a minute is logged; "
                                  "perfevent.perfalloc.pauses counts them all");
        return;
    }
    pause->log_due = MAX(pause->log_due, now) + LOG_GAP;
    if (pause->n_unlogged > 0)
        pmNotifyErr(LOG_INFO, "%" PRIu64 " pauses were not logged", pause->n_unlogged);
    pmNotifyErr(LOG_INFO, "paused by %s", holder);
    pause->n_unlogged = 0;
}

void pause_update(struct agent *agent)
{
    struct pause *pause = &agent->pause;
    bool was_paused = pause->cpus.n_ranges > 0;

    cpuset_clear(&pause->cpus);
    pause->cpus = server_request(pause->server);
    if (pause->cpus.n_ranges > 0 && !was_paused) {
        /* The holder is described now, since it may have ended by the time of logging. */
        pause->waiting_holder = holder_describe(server_find_holder(pause->server));
        pause->began_at = clock_now();
        pause->n_changes++;
    } else if (pause->cpus.n_ranges == 0 && was_paused) {
        log_pause(pause);
        if (pause->n_unlogged == 0)
            pmNotifyErr(LOG_INFO, "counting again");
        pause->time_before += clock_now() - pause->began_at;
        pause->n_changes++;
    }

    pause->is_switching = !follow_pause(agent->follower, &pause->cpus, clock_now() + agent->slice);
    if (!pause->is_switching) {
        server_confirm(pause->server, &pause->cpus);
        log_pause(pause);
    }
}

uint64_t pause_time(const struct pause *pause)
{
    return pause->time_before + (pause->cpus.n_ranges > 0 ? clock_now() - pause->began_at : 0);
}

uint64_t pause_deadline(const struct pause *pause)
{
    return pause->is_switching ? 0 : server_deadline(pause->server);
}

/*
 * `mark` is the client's: 0 at first, and then 1 more than n_changes at its last fetch. A new
 * client is told of the pauses since any client last fetched. n_changes is odd during a pause.
 */
bool pause_was_missed(struct pause *pause, uint64_t *mark)
{
    uint64_t since = *mark > 0 ? *mark - 1 : pause->anyone_told;

    pause->anyone_told = pause->n_changes;
    *mark = pause->n_changes + 1;
    return pause->n_changes % 2 == 1 || pause->n_changes != since;
}
